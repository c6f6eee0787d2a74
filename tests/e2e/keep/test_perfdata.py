"""What stock perf records, hindcast reads."""

import json
import shlex
import shutil
import time
from pathlib import Path

import pytest

from support.command import run
from support.expect import share
from support.instants import seconds
from support.perf import Perf, samples_in
from support.waiting import wait_until
from support.workloads import write_spinner

on_host = pytest.mark.host_only("perf is slow to start under emulation")


@pytest.fixture
def perf(tmp_path):
    return Perf(tmp_path)


@on_host
@pytest.mark.parametrize("form", [["-g"], ["-z"], ["--threads"], ["--overwrite", "-m", "64"],
                                  ["--per-thread", "--no-timestamp"]], ids=" ".join)
def test_each_form_gives_perfs_counts(hindcast, perf, workload, form):
    path = perf.record("-B", "-N", *form, "--", workload("renames"), 40, "one", "two")
    ours = samples_in(hindcast, path, "comm")

    assert ours == perf.samples_by_comm(path)
    assert ours["one"] > 100 and ours["two"] > 100


@on_host
def test_a_pipe_is_read_from_standard_input(hindcast, perf, workload, tmp_path):
    record = shlex.join(perf.command("-o", "-", "--", workload("spin"), 50, "piped"))
    done = run("sh", "-c", f"{record} | tee copy | {hindcast.path} report -i - --by comm --json",
               cwd=tmp_path, env=perf.env)
    ours = {row["comm"]: row["samples"] for row in json.loads(done.stdout)["rows"]}

    assert ours == perf.samples_by_comm(tmp_path / "copy")
    assert ours["piped"] > 100


@on_host
def test_times_cgroups_stacks_and_tasks(hindcast, perf, cgroup, workload):
    before = time.time()
    path = perf.record("-N", "-g", "-k", "mono", "--all-cgroups", "--",
                       *cgroup.wrap(workload("spin"), 100, "worker"))
    after = time.time()
    done = hindcast.run("export", "-i", path, "--format", "folded", "--cgroup", cgroup.path)
    [task] = hindcast.json("ps", "-i", path, "--comm", "worker")["rows"]

    assert ";main;spin_outer;spin_inner " in done.stdout
    assert "clock data" not in done.stderr
    assert [name["name"] for name in task["names"]][-3:] == ["sh", "spin", "worker"]
    assert before < seconds(task["end"]) < after
    assert task["cgroup"] == cgroup.path


@on_host
def test_selecting_by_cgroup_in_a_file_without_any_names_the_option(hindcast, perf, workload):
    path = perf.record("-N", "--", workload("spin"), 20)

    assert "--all-cgroups" in hindcast.run("report", "-i", path, "--container", "web").stderr
    assert "--all-cgroups" not in hindcast.run("report", "-i", path, "--comm", "web").stderr


@on_host
def test_stack_copies_are_unwound(hindcast, perf, workload):
    path = perf.record("-N", "-F", 499, "--call-graph", "dwarf", "--", workload("spin"), 60)

    assert ";main;spin_outer;spin_inner " in hindcast.run("export", "-i", path, "--format",
                                                          "folded").stdout


@on_host
@pytest.mark.parametrize("known_by", [["-N"], ["--buildid-mmap"], ["-B", "-N"]],
                         ids=["listed build id", "mapped build id", "inode"])
def test_a_rebuilt_binary_lends_no_names(hindcast, perf, tmp_path, known_by):
    program = write_spinner(tmp_path / "program", "that_ran")
    path = perf.record(*known_by, "--", program, 50)
    assert share(samples_in(hindcast, path, "symbol", env=perf.env), "that_ran") > 0.5

    write_spinner(program, "impostor")
    done = hindcast.run("report", "-i", path, "--by", "symbol", env=perf.env)
    assert "impostor" not in done.stdout and "program+0x" in done.stdout
    assert f"no function names for {program}" in done.stderr


@on_host
def test_a_binary_that_has_gone_is_found_in_perfs_cache(hindcast, perf, tmp_path):
    program = write_spinner(tmp_path / "program", "cached")
    path = perf.record("--", program, 50)
    program.unlink()

    assert share(samples_in(hindcast, path, "symbol", env=perf.env), "cached") > 0.5
    shutil.rmtree(tmp_path / ".debug")
    assert "cached" not in samples_in(hindcast, path, "symbol", env=perf.env)


@on_host
def test_a_file_is_read_while_written_and_after_its_writer_is_killed(hindcast, perf, cgroup,
                                                                     workload, tmp_path):
    path = tmp_path / "perf.data"
    cgroup.start(*perf.command("-m", 8, "-o", path, "--", workload("spin"), 60000, "busy"),
                 env=perf.env)
    wait_until(lambda: path.exists() and path.stat().st_size > 40000, "perf to write samples")
    early = samples_in(hindcast, path, "comm")
    cgroup.kill()
    done = hindcast.run("report", "-i", path, "--by", "comm,symbol", "--json")
    answer = json.loads(done.stdout)

    assert answer["totals"][0]["samples"] >= early["busy"] > 100
    assert (answer["rows"][0]["comm"], answer["rows"][0]["symbol"]) == ("busy", "spin_inner")
    assert "incomplete-file" in [loss["kind"] for loss in answer["losses"]]
    assert "perf.data is unfinished" in done.stderr


@on_host
def test_lost_records_are_counted_once(hindcast, perf, workload):
    stall = f"kill -STOP $PPID; {workload('spin')} 100; kill -CONT $PPID; {workload('spin')} 100"
    # A ring tells of its loss with its next record, so both spins have to use the same one.
    path = perf.record("-B", "-N", "-m", 1, "--", "taskset", "-c", 0, "sh", "-c", stall)
    told = sum(int(line.split()[-1]) for line in perf.script(path, "--show-lost-events").split("\n")
               if "PERF_RECORD_LOST " in line)
    totals = sum(int(line.split(":")[-1]) for line in perf.script(path, "-D").split("\n")
                 if "lost samples :" in line)
    losses = hindcast.json("report", "-i", path)["losses"]

    assert told > 100 and totals > 100
    assert sum(loss["count"] for loss in losses if "lost" in loss["kind"]) == max(told, totals)


@pytest.mark.guest_only("records the whole machine, whose files come through the 9p module")
def test_older_processes_the_kernel_and_modules_have_names(hindcast, perf, cgroup, tmp_path):
    spinner = cgroup.start(write_spinner(tmp_path / "elder", "old_work"), 600000)
    wait_until(lambda: Path(f"/proc/{spinner.pid}/comm").read_text() == "elder\n", "the exec")
    path = perf.record("-N", "-a", "-g", "-F", 199, "--", "sh", "-c",
                       "ls -l /usr/bin/[a-g]* >/dev/null; sleep 0.5")
    cgroup.kill()
    rows = hindcast.json("report", "-i", path, "--by", "comm,binary,symbol", "--children")["rows"]
    ours = {(row["comm"], row["binary"], row["symbol"]): row["children_samples"] for row in rows}
    theirs = sum(count for (comm, stack), count in perf.stacks(path).items()
                 if comm == "elder" and "old_work" in stack)

    assert ours["elder", str(tmp_path / "elder"), "old_work"] == theirs > 10
    assert ("ls", "[9pnet]", "p9_client_rpc") in ours
    assert ("ls", "[kernel]", "do_syscall_64") in ours


def test_the_file_form_through_a_pipe_is_refused_with_the_way_out(hindcast):
    done = hindcast.run("report", "-i", "-", input="PERFILE2h\0\0\0\0\0\0\0", status=1)

    assert "name the file" in done.stderr
