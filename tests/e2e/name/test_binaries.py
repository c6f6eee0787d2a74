"""Functions keep their names, whatever becomes of the file that they were in."""

import time

import pytest

from support.expect import samples_for, share
from support.place import IN_GUEST
from support.processes import wait_for_name
from support.stacks import wait_for_libc
from support.waiting import wait_until
from support.workloads import write_spinner

# Copies program $1 to a new tmpfs at $2 and runs it there with the remaining arguments.
FROM_TMPFS = 'mount -t tmpfs tmpfs "$2" && cp "$1" "$2" && cd "$2" && p=./${1##*/} && ' \
             'shift 2 && exec "$p" "$@"'


@pytest.fixture(scope="module")
def history(history):
    """Under emulation, parsing libc takes all the time that a sample waits for its names."""
    return wait_for_libc(history) if IN_GUEST else history


def run_as_container(cgroup, program, *arguments):
    """Runs a program from a tmpfs in its own mount and pid namespaces, then removes every trace."""
    mount_point = program.parent / "private"
    mount_point.mkdir()
    # Each time that another test preempts it, it spends some of its time in the kernel.
    cgroup.run("nice", "-n", -20, "unshare", "--mount", "--pid", "--fork", "sh", "-c", FROM_TMPFS,
               "sh", program, mount_point, *arguments)
    program.unlink()
    mount_point.rmdir()
    cgroup.remove()


@pytest.mark.host_only("under emulation, interrupts take a share that varies with the host")
def test_a_container_that_is_gone_keeps_its_cgroup_name_and_function(history, cgroup, tmp_path):
    run_as_container(cgroup, write_spinner(tmp_path / "tenant", "do_billing"), 2000)
    history.settle()

    samples = history.samples("cgroup,comm,symbol", "--cgroup", cgroup.path, "--comm", "tenant")
    right = (cgroup.path, "tenant", "do_billing")
    assert sum(samples.values()) == samples_for(2000)
    assert share(samples, right) >= 0.93
    assert share(history.samples("cgroup,comm,symbol", "--cgroup", cgroup.path), right) >= 0.93


@pytest.mark.host_only("an emulated recorder may need longer than the process lives")
def test_a_process_that_lives_50_ms_on_a_tmpfs_gets_its_names(history, cgroup, tmp_path):
    run_as_container(cgroup, write_spinner(tmp_path / "mayfly", "brief_work"), 50)
    history.settle()

    assert history.samples("symbol", "--comm", "mayfly").get("brief_work", 0) >= 2


@pytest.mark.host_only("an emulated recorder may need longer than the process lives")
def test_a_50_ms_process_that_starts_in_a_lull_gets_its_names(history, cgroup, tmp_path):
    """Nothing forks or execs for a while before each, so on a quiet host the recorder dozes."""
    for name in "lull_a", "lull_b", "lull_c":
        write_spinner(tmp_path / name, f"{name}_f")
    script = "import os, subprocess, sys, time\n" \
             "for program in sys.argv[1:]:\n" \
             "    time.sleep(0.33); subprocess.run([program, '50']); os.unlink(program)"
    cgroup.run("/usr/bin/python3", "-c", script, *tmp_path.glob("lull_?"))
    history.settle()

    symbols = history.samples("symbol", "--cgroup", cgroup.path)
    assert {"lull_a_f", "lull_b_f", "lull_c_f"} <= symbols.keys()


def test_a_stack_names_each_caller_from_the_root_down(history, cgroup, workload):
    cgroup.run(workload("spin"), 400, "stacked")
    history.settle()

    frames, _ = max(history.folded("--comm", "stacked"), key=lambda line: line[1])
    assert frames[0] == "stacked"
    assert frames[-3:] == ["main", "spin_outer", "spin_inner"]


def test_kernel_frames_are_named(history, cgroup, workload):
    cgroup.run(workload("read_zeros"), 1000)
    history.settle()

    stacks = history.folded("--comm", "read_zeros")
    reading = sum(count for frames, count in stacks if "vfs_read_[k]" in frames)
    assert reading > 0.8 * sum(count for _, count in stacks)


@pytest.mark.parametrize("build_id", [True, False], ids=["build id", "no build id"])
def test_a_binary_overwritten_in_place_keeps_the_names_of_each_run(history, cgroup, tmp_path,
                                                                   build_id):
    program = tmp_path / "service"
    cgroup.run(write_spinner(program, "old_code", build_id), 400, "before")
    inode = program.stat().st_ino
    cgroup.run(write_spinner(program, "new_code", build_id), 400, "after")
    assert program.stat().st_ino == inode
    history.settle()

    samples = history.samples("comm,symbol", "--cgroup", cgroup.path)
    assert {("before", "old_code"), ("after", "new_code")} <= samples.keys()
    assert not {("before", "new_code"), ("after", "old_code")} & samples.keys()


@pytest.mark.host_only("under emulation, interrupts take a share that varies with the host")
def test_binaries_deleted_or_replaced_before_recording_began_keep_their_names(daemon, cgroup,
                                                                              tmp_path):
    for name in "deleted", "replaced":
        wait_for_name(cgroup.start(write_spinner(tmp_path / name, f"{name}_f"), 600_000), name)
    (tmp_path / "deleted").unlink()
    write_spinner(tmp_path / "next", "impostor").rename(tmp_path / "replaced")

    daemon.start().settle()
    for name in "deleted", "replaced":
        # On a slow machine the first samples cannot wait for the parser, and count as losses.
        wait_until(lambda: f"{name}_f" in daemon.samples("symbol", "--comm", name), "a name")
        parsed = "--comm", name, "--since", f"@{time.time()}"
        daemon.wait_for_samples(30, *parsed)
        assert share(daemon.samples("symbol", *parsed), f"{name}_f") > 0.8
        assert "impostor" not in daemon.samples("symbol", "--comm", name)
