"""History exported as perf.data tells stock perf the same story."""

import stat

import pytest

from support.command import run
from support.perf import Perf, samples_in
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("perf is slow to start under emulation")


def export(history, cgroup, path):
    history.settle()
    history.run("export", "--format", "perf.data", "--cgroup", cgroup.path, "-o", path)
    return path


def test_perf_finds_names_stacks_cgroups_and_build_ids(hindcast, history, cgroup, workload,
                                                       tmp_path):
    cgroup.child("a").run(workload("spin"), 200, "spinner")
    cgroup.child("b").run(workload("renames"), 100, "one", "two")
    cgroup.run(workload("read_zeros"), 200)
    path = export(history, cgroup, tmp_path / "perf.data")
    perf = Perf(tmp_path)
    ours = history.samples("cgroup,comm,symbol", "--cgroup", cgroup.path)
    report = run("perf", "report", "-i", path, "--stdio", "-n", "--no-children", "-g", "none",
                 "-F", "sample,cgroup,comm,sym", env=perf.env).stdout
    theirs = {(words[1], words[2], words[4]): int(words[0])
              for words in map(str.split, report.splitlines()) if words and words[0].isdigit()}
    in_kernel = history.samples("binary,cgroup,comm,symbol", "--cgroup", cgroup.path)
    hottest_in_kernel = max((key for key in in_kernel if key[0] == "[kernel]"), key=in_kernel.get)

    assert perf.samples_by_comm(path) == history.samples("comm", "--cgroup", cgroup.path)
    for key in (f"{cgroup.path}/a", "spinner", "spin_inner"), hottest_in_kernel[1:]:
        assert theirs[key] == ours[key]
    assert any(stack[-3:] == ("main", "spin_outer", "spin_inner") for _, stack in perf.stacks(path))
    assert str(workload("spin")) in run("perf", "buildid-list", "-i", path).stdout
    assert samples_in(hindcast, path, "cgroup,comm,symbol") == ours
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_standard_output_gets_the_pipe_form(hindcast, history, cgroup, workload, tmp_path):
    cgroup.run(workload("spin"), 200, "piped")
    history.settle()
    done = run("sh", "-c", f"{hindcast.path} export --config {history.config} --format perf.data "
               f"--cgroup {cgroup.path} | perf script -i - -G -F comm,ip,sym",
               env=Perf(tmp_path).env)

    assert (done.stdout.count(" spin_inner\n") ==
            history.samples("symbol", "--cgroup", cgroup.path)["spin_inner"])


def test_two_builds_at_one_path_are_kept_apart(history, cgroup, tmp_path):
    for name in "first", "second":
        cgroup.run(write_spinner(tmp_path / "program", name), 200, name)
        history.settle()
    stacks = Perf(tmp_path).stacks(export(history, cgroup, tmp_path / "perf.data"))
    leaves = {(comm, stack[-1]) for comm, stack in stacks if stack}

    assert ("second", "second") in leaves
    assert ("first", "[unknown]") in leaves and ("first", "second") not in leaves
