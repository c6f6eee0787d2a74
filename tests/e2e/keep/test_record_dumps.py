"""Dumps lose nothing, and name what is long gone."""

import os
import re
import resource
import signal
import subprocess

import pytest

from support.daemon import samples_by
from support.processes import wait_for_name
from support.recorder import NUMBERED, Recorder, about, numbers, perf, perf_counts
from support.waiting import wait_until
from support.workloads import write_spinner

slow = pytest.mark.host_only("starts perf many times")

CLOCK = ["-e", "cpu-clock", "-c", "1000000"]
FLIGHT = ["--overwrite", "--switch-output"]
BOTH_DIRECTIONS = pytest.mark.parametrize("direction", [["--overwrite"], []],
                                          ids=["backward", "forward"])


@pytest.fixture
def recorder(scope, cgroup, tmp_path):
    """Starts a recording of `cgroup`."""
    with scope.child() as home:
        yield lambda *options: Recorder(home, tmp_path, *options, "-a", "-G", cgroup.path)


def losses(hindcast, file):
    return {loss["kind"] for loss in hindcast.json("report", "-i", file)["losses"]}


@slow
@BOTH_DIRECTIONS
def test_over_successive_dumps_every_event_appears_once(cgroup, recorder, workload, direction):
    recording = recorder(*NUMBERED, *direction, "--switch-output", "-m", "16M")
    source = cgroup.start(workload("numbered"), 100000, 300)
    wait_until(lambda: recording.dump() and not recording.log().endswith(" 0 samples ]\n"),
               "the first events")
    for _ in range(8):
        recording.dump()
    source.wait()
    recording.stop()

    parts = [numbers(dump) for dump in recording.dumps()]
    assert sum(map(bool, parts)) > 1
    assert sorted(sum(parts, [])) == list(range(100000))
    assert [len(part) for part in parts] == [
        int(count) for count in re.findall(r"covers \S+ to \S+, (\d+) samples", recording.log())]


@slow
def test_a_wrapped_ring_is_unbroken_up_to_its_newest_event(hindcast, cgroup, recorder, workload):
    recording = recorder(*NUMBERED, *FLIGHT, "-m", "64K")
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), workload("numbered")]
    cgroup.run(*pinned, 20000, 0)
    assert (recording.directory / "perf.data").stat().st_size == 0

    dump = recording.dump()

    kept = numbers(dump)
    assert len(kept) > 500
    assert kept == list(range(20000 - len(kept), 20000))
    assert "overwritten" in losses(hindcast, dump)

    cgroup.start(*pinned, 10**10, 0)
    wait_until(lambda: numbers(recording.dump()), "the flood to begin")
    for kept in [numbers(recording.dump()) for _ in range(3)]:
        assert all(later == earlier + 1 for earlier, later in zip(kept, kept[1:]))


@slow
def test_the_dead_keep_their_names_through_a_fork_storm(cgroup, recorder, workload):
    early = cgroup.start("sh", "-c", "read go; i=0; while [ $((i+=1)) -lt 50000 ]; do :; done",
                         stdin=subprocess.PIPE)
    wait_until(cgroup.pids, "the shell to join")
    recording = recorder(*CLOCK, *FLIGHT, "-m", "4M")
    early.communicate(b"\n")
    with cgroup.child("gone") as gone:
        gone.run(workload("renames"), 40, "first", "second")
    cgroup.run(workload("fork_storm"), 2000)

    counts = perf_counts(recording.dump(), "cgroup,comm,dso")

    assert counts[gone.path, "first", "renames"] == about(40)
    assert counts[gone.path, "second", "renames"] == about(80)
    assert counts[cgroup.path, "sh", "libc.so.6"] > 0
    # The kernel gives tid -1 to a task that is reaped while it still runs. A name that we lost
    # would show as ":" and a real tid.
    assert {comm for _, comm, _ in counts} <= {"sh", "renames", "first", "second", "fork_storm",
                                               ":-1"}


@slow
def test_each_holder_of_a_pid_keeps_its_own_name(cgroup, recorder, workload):
    recording = recorder(*CLOCK, *FLIGHT)
    first = cgroup.start(workload("spin"), 40, "former")
    first.wait()
    cgroup.run(workload("with_pid"), first.pid, workload("renames"), 80, "latter")

    counts = perf_counts(recording.dump(), "comm,dso")

    assert counts["former", "spin"] == about(40)
    assert counts["latter", "renames"] == about(80)


@slow
@pytest.mark.parametrize("stacks", [["-g"], ["--call-graph", "dwarf,2048"]], ids=["fp", "dwarf"])
def test_functions_are_named_after_their_containers_have_gone(hindcast, cgroup, recorder, tmp_path,
                                                              stacks):
    recording = recorder(*CLOCK, *FLIGHT, *stacks, "-m", "4M")
    (tmp_path / "root").mkdir()
    for function in ["in_first", "in_second"]:
        spinner = write_spinner(tmp_path / "build", function)
        cgroup.run("unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0"; mv "$1" "$0/app"; '
                   'exec "$0/app" 200', tmp_path / "root", spinner)

    dump = recording.dump()

    folded = hindcast.run("export", "--format", "folded", "-i", dump, "--comm", "app").stdout
    for function in ["in_first", "in_second"]:
        counts = re.findall(f";main;spin_outer;{function} (\\d+)$", folded, re.MULTILINE)
        assert sum(map(int, counts)) == about(200)
    assert perf_counts(dump, "dso")["app"] == about(400)


@slow
def test_a_binary_that_ran_before_the_recording_is_captured(hindcast, cgroup, recorder, tmp_path):
    spinner = write_spinner(tmp_path / "elder", "in_elder")
    process = cgroup.start(spinner, 900, "elder")
    wait_for_name(process, "elder")
    process.send_signal(signal.SIGSTOP)
    spinner.unlink()
    recording = recorder(*CLOCK, *FLIGHT)
    process.send_signal(signal.SIGCONT)
    process.wait()

    rows = hindcast.json("report", "-i", recording.dump(), "--by", "symbol")["rows"]

    assert rows[0]["symbol"] == "in_elder"


@slow
def test_a_rotated_file_names_tasks_born_before_it(cgroup, recorder, workload):
    recording = recorder(*CLOCK, "--switch-output")
    process = cgroup.start(workload("spin"), 300, "survivor")
    wait_for_name(process, "survivor")
    process.send_signal(signal.SIGSTOP)
    recording.dump()
    process.send_signal(signal.SIGCONT)
    process.wait()

    counts = perf_counts(recording.dump(), "cgroup,comm,sym")

    assert counts.most_common(1)[0][0] == (cgroup.path, "survivor", "spin_inner")


@slow
@BOTH_DIRECTIONS
def test_requests_in_a_row_each_leave_a_whole_file(recorder, direction):
    recording = recorder(*CLOCK, *direction, "--switch-output")
    recording.command("dump", "dump", "dump")
    recording.process.send_signal(signal.SIGUSR2)
    recording.stop()

    assert len(recording.dumps()) == len(list(recording.directory.glob("*perf.data*"))) == 5
    assert perf("evlist", "-i", recording.dumps()[1]).startswith("cpu-clock")


@slow
@pytest.mark.parametrize("options", [["--switch-output=200K"], ["--switch-output=1s"],
                                     ["--switch-output=200K", "--overwrite"]])
def test_size_and_time_rotate_without_loss(cgroup, recorder, workload, options):
    recording = recorder(*NUMBERED, *options, "-m", "1M", "--no-buffering")
    cgroup.run(workload("numbered"), 5000, 0)
    wait_until(recording.dumps, "a rotation")
    recording.command("dump")
    recording.stop()

    assert sorted(sum(map(numbers, recording.dumps()), [])) == list(range(5000))
    assert "cannot dump" in recording.log()


@slow
def test_an_event_dumps_and_is_not_recorded(hindcast, scope, workload, tmp_path):
    script = f"{workload('numbered')} 3 0; kill -0 $$; until ls perf.data.2*; do sleep 0.01; done"
    hindcast.run("record", *NUMBERED, "--overwrite", "--switch-output-event",
                 "syscalls:sys_enter_kill", "sh", "-c", script, cwd=tmp_path)

    assert [numbers(dump) for dump in sorted(tmp_path.iterdir())] == [[0, 1, 2], []]


@slow
def test_the_oldest_dumps_go_whoever_made_them(recorder, tmp_path):
    for name in ["perf.data.2020010100000000", "perf.data.2020", "other.2020010100000000"]:
        (tmp_path / name).touch()
    recording = recorder(*CLOCK, *FLIGHT, "--switch-max-files", 2)

    made = [recording.dump() for _ in range(3)]

    assert recording.dumps() == made[1:]
    assert (tmp_path / "perf.data.2020").exists() and (tmp_path / "other.2020010100000000").exists()


@slow
def test_a_dump_that_cannot_be_written_consumes_nothing(cgroup, recorder, workload):
    recording = recorder(*NUMBERED, *FLIGHT)
    cgroup.run(workload("numbered"), 2000, 0)
    limits = resource.prlimit(recording.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(recording.process.pid, resource.RLIMIT_FSIZE, (50000, limits[1]))
    recording.command("dump")
    resource.prlimit(recording.process.pid, resource.RLIMIT_FSIZE, limits)

    assert "cannot dump: cannot write perf.data" in recording.log()
    assert not recording.dumps()
    assert numbers(recording.dump()) == list(range(2000))


def start_sessions(daemon, **runs):
    daemon.configure("".join(f"[session-{name}]\nrun = {run}\n" for name, run in runs.items()))
    daemon.start()
    wait_until(lambda: "FAIL" not in daemon.run("daemon", "ping", status=None).stdout,
               "the sessions to answer")


def signalled_dump(daemon, session):
    daemon.run("daemon", "signal", "--session", session)
    return max((daemon.base / f"session-{session}").glob("perf.data.2*"))


@slow
def test_a_snapshot_has_the_whole_ring_and_consumes_nothing(daemon, cgroup, workload, tmp_path):
    events = f"{' '.join(NUMBERED)} -a -G {cgroup.path}"
    start_sessions(daemon, ring=f"{events} --overwrite --switch-output", plain=events)
    cgroup.run(workload("numbered"), 2, 0)
    assert numbers(signalled_dump(daemon, "ring")) == [0, 1]
    cgroup.run(workload("numbered"), 3, 0)

    daemon.run("snapshot", "--session", "ring", "-o", tmp_path / "copy")

    assert numbers(tmp_path / "copy") == [0, 1, 0, 1, 2]
    assert perf_counts(tmp_path / "copy", "comm") == {"numbered": 5}
    assert numbers(signalled_dump(daemon, "ring")) == [0, 1, 2]
    for session, reason in [("plain", "add --overwrite"), ("absent", "not running")]:
        done = daemon.run("snapshot", "--session", session, "-o", tmp_path / "none", status=1)
        assert reason in done.stderr
    assert not list(daemon.base.glob("*/copy*")) and not list(tmp_path.glob("none*"))


@pytest.mark.guest_only("records the whole machine")
def test_perf_s_example_sessions_run_as_written(hindcast, daemon, cgroup, workload):
    start_sessions(daemon, cycles="-m 10M -e cycles --overwrite --switch-output -a",
                   sched="-m 20M -e sched:* --overwrite --switch-output -a")
    cgroup.run(workload("spin"), 300, "worker")

    cycles, sched = signalled_dump(daemon, "cycles"), signalled_dump(daemon, "sched")

    count = perf_counts(cycles, "cgroup,comm,sym")[cgroup.path, "worker", "spin_inner"]
    rows = hindcast.json("report", "-i", cycles, "--by", "comm,symbol")["rows"]
    assert count > 0
    assert samples_by("comm,symbol", rows)["worker", "spin_inner"] == count
    assert re.search(r"worker +sched:sched_process_exit: comm=worker",
                     perf("script", "-i", sched, "-F", "comm,event,trace"))
