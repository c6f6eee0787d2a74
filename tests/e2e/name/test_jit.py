"""Code that is compiled at run time takes its names from its process's map file."""

import os
import time
from pathlib import Path

import pytest

from support.command import run
from support.daemon import samples_by
from support.expect import share
from support.recorder import Recorder
from support.stacks import from_main, user_stacks, wait_for_frame
from support.steps import resume, start_paused
from support.workloads import SOURCES

# Runs its arguments with a new /tmp. The program is opened first, since it may lie in the old one.
PRIVATE_TMP = 'exec 3<"$1" && mount -t tmpfs tmpfs /tmp && shift && exec /dev/fd/3 "$@"'
WRONG_LINE = "echo 10000000 b wrong"

slow = pytest.mark.host_only("slow under emulation, and alike on every kernel")


@pytest.fixture
def jit(workload):
    """A command line that runs the miniature compiler as a container would."""
    def command(*steps):
        return ["unshare", "--mount", "--pid", "--fork", "sh", "-c", PRIVATE_TMP, "sh",
                workload("jit"), *steps]
    return command


def anonymous_code(history, cgroup, comm):
    """Counts a thread's samples in anonymous memory by name; those without one are under None."""
    history.settle()
    names = {}
    for row in history.report("binary,symbol", "--cgroup", cgroup.path, "--comm", comm):
        if row["binary"] == "[anon]":
            name = None if row["symbol"] == "[unnamed JIT code]" else row["symbol"]
            names[name] = names.get(name, 0) + row["samples"]
    return names


def losses(history, kind):
    return sum(loss["count"] for loss in history.json("report")["losses"] if loss["kind"] == kind)


def test_two_containers_with_pid_1_each_keep_their_own_names(history, cgroup, jit):
    tenants = [cgroup.start(*jit(f"name={name} function", f"comm={name}", "spin=400"))
               for name in ("red", "blue")]
    assert [tenant.wait() for tenant in tenants] == [0, 0]

    assert anonymous_code(history, cgroup, "red").keys() == {"red function"}
    assert anonymous_code(history, cgroup, "blue").keys() == {"blue function"}
    (frames, _), = user_stacks(history, cgroup, "--comm", "red").most_common(1)
    assert from_main(frames) == ("main", "run_compiled", "red function")


@slow
def test_replaced_code_keeps_the_name_that_it_had_then(history, cgroup, jit):
    cgroup.run(*jit("name=old", "comm=before", "spin=700", "name=new", "comm=after", "spin=700",
                    "unlink", "name=newest", "comm=last", "spin=700"))

    assert share(anonymous_code(history, cgroup, "before"), "old") > 0.8
    assert share(anonymous_code(history, cgroup, "after"), "new") > 0.7
    assert share(anonymous_code(history, cgroup, "last"), "newest") > 0.8


@pytest.mark.host_only("under emulation the line may come after the samples have stopped waiting")
def test_samples_wait_for_a_line_that_is_half_written(history, cgroup, jit):
    cgroup.run(*jit("begin=half", "comm=early", "spin=25", "end= and whole", "comm=later",
                    "spin=300"))

    assert anonymous_code(history, cgroup, "early").keys() == {"half and whole"}


@slow
def test_the_file_of_an_earlier_program_is_not_believed(history, cgroup, jit):
    process = start_paused(cgroup, *jit("name=earlier", "pause", "exec", "comm=heir", "spin=300",
                                        "name=own", "comm=named", "spin=400"))
    # The file must be older than the program by more than a tick of the clock that stamps it.
    time.sleep(0.05)
    resume(process)

    assert "earlier" not in anonymous_code(history, cgroup, "heir")
    assert share(anonymous_code(history, cgroup, "named"), "own") > 0.5


@pytest.mark.host_only("an emulated recorder is late for other reasons")
@pytest.mark.parametrize("prepare", [
    ":",
    "mkfifo /tmp/perf-1.map",
    "mknod /tmp/perf-1.map c 1 5",
    f"{WRONG_LINE} >/tmp/other && ln -s other /tmp/perf-1.map",
    f"{WRONG_LINE} >/tmp/other && touch /tmp/perf-1.map && mount -B /tmp/other /tmp/perf-1.map",
    f"{WRONG_LINE} >/tmp/other && chown 12345 /tmp/other && mv /tmp/other /tmp/perf-1.map",
], ids=["no file", "fifo", "endless device", "link", "mount", "another user's"])
def test_without_a_proper_file_code_has_no_name_and_is_not_late(history, cgroup, jit, prepare):
    history.settle()
    late, unreadable = losses(history, "late-names"), losses(history, "unreadable-binaries")
    process = start_paused(cgroup, *jit("pause", "comm=nameless", "spin=200"))
    run("nsenter", "--mount", "--target", process.pid, "sh", "-c", prepare)
    resume(process)

    assert anonymous_code(history, cgroup, "nameless").keys() == {None}
    assert losses(history, "late-names") == late
    assert (losses(history, "unreadable-binaries") > unreadable) == (prepare != ":")


@slow
def test_a_process_older_than_the_recorder_is_named_and_nothing_is_left_open(daemon, cgroup, jit):
    process = start_paused(cgroup, *jit("name=veteran", "comm=old", "pause", "spin=400", "pause"))
    daemon.start()
    resume(process)

    assert anonymous_code(daemon, cgroup, "old").keys() == {"veteran"}
    tenant, = cgroup.pids() - {process.pid}
    device = os.stat(f"/proc/{tenant}/root/tmp").st_dev
    for pid in daemon.home.pids():
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            try:
                assert descriptor.stat().st_dev != device
            except FileNotFoundError:
                pass


@slow
def test_a_perf_data_file_takes_names_from_our_own_tmp(hindcast, cgroup, workload, tmp_path):
    recording = tmp_path / "perf.data"
    cgroup.run("perf", "record", "-B", "-N", "--no-bpf-event", "-k", "mono", "-e", "cpu-clock:u",
               "-F", 499, "-o", recording, workload("jit"), "name=old", "name=compiled", "spin=200")
    pid = hindcast.json("report", "-i", recording, "--by", "pid")["rows"][0]["pid"]
    try:
        rows = hindcast.json("report", "-i", recording, "--by", "symbol")["rows"]
    finally:
        os.unlink(f"/tmp/perf-{pid}.map")

    assert share(samples_by("symbol", rows), "compiled") > 0.8


@slow
def test_a_dump_carries_the_names_of_a_container_that_is_gone(hindcast, scope, cgroup, jit,
                                                              tmp_path):
    with scope.child() as home:
        recorder = Recorder(home, tmp_path, "-e", "cpu-clock", "-F", "199", "--overwrite",
                            "--switch-output", "-a", "-G", cgroup.path)
        cgroup.run(*jit("name=departed", "comm=tenant", "spin=1500"))
        dump = recorder.dump()
        recorder.stop()

    rows = hindcast.json("report", "-i", dump, "--by", "symbol", "--comm", "tenant")["rows"]
    assert share(samples_by("symbol", rows), "departed") > 0.8


def busiest_stack(history, cgroup):
    (frames, _), = user_stacks(history, cgroup).most_common(1)
    return frames


@slow
def test_node_is_named_and_unwound_to_its_entry(history, cgroup, tmp_path):
    wait_for_frame(history, "node::Start", "node", "-e", "for (let i = 0; i < 1e8; i++);")
    node = cgroup.start("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                        "--no-turbo-inlining", SOURCES / "languages/spin.js", 1500, cwd=tmp_path)
    assert node.wait() == 0
    os.unlink(f"/tmp/perf-{node.pid}.map")

    frames = busiest_stack(history, cgroup)
    assert "spinInner" in frames[-1] and "spinOuter" in frames[-2]
    assert "__libc_start_main" in frames[:2] and "node::Start" in frames


@slow
def test_a_jvm_is_named_from_when_it_is_asked_for_its_map(history, cgroup, tmp_path):
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, SOURCES / "languages/Spin.java")
    java = start_paused(cgroup, "java", "-XX:+PreserveFramePointer", "-Xbatch",
                        "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Spin::*",
                        "-cp", tmp_path, "Spin", 1500)
    run("jcmd", java.pid, "Compiler.perfmap")
    resume(java)
    os.unlink(f"/tmp/perf-{java.pid}.map")

    frames = busiest_stack(history, cgroup)
    assert frames[-2:] == ("Interpreter", "int Spin.spinInner(int, int)")
    assert "JavaMain" in frames
