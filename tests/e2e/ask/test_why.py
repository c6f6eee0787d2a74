"""`why` on staged incidents, against the kernel's own accounts. One recording serves most tests."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.daemon import Daemon
from support.findings import fill_the_sums, wait_for_period, why
from support.instants import seconds
from support.live import losses_of
from support.place import IN_GUEST
from support.waiting import wait_until

MS = 1_000_000
ALIKE = "the kernel makes no difference"


class Waiter:
    """tests/workloads/waiter.c, pinned to one CPU."""

    def __init__(self, cgroup, program, name, *steps):
        self.cgroup = cgroup
        self.process = cgroup.start("taskset", "-c", max(os.sched_getaffinity(0)), program, name,
                                    *steps, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid

    def hear(self):
        """Waits for the step `say`."""
        assert self.process.stdout.readline()

    def release(self):
        """Ends the step `hang`."""
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def wait_until_in(self, function):
        def is_there():
            # There is a wchan only for a thread that is off its CPU and its queue.
            wchan, stack = (Path(f"/proc/{self.pid}/{name}").read_text()
                            for name in ("wchan", "stack"))
            return wchan != "0" and function in stack

        wait_until(is_there, f"{self.pid} to block in {function}")

    def accounts(self):
        """The kernel's running time, CPU wait and number of turns, once the step `hang` is on."""
        self.wait_until_in("pipe_read")
        return [int(word) for word in Path(f"/proc/{self.pid}/schedstat").read_text().split()]


def since_then(waiter, earlier):
    """What a waiter's accounts have gained. It must be hanging at both ends."""
    ran, waited, turns = (now - then for now, then in zip(waiter.accounts(), earlier))
    return SimpleNamespace(ran=ran, waited=waited, turns=turns, pid=waiter.pid)


def blocked_in(answer, function):
    return [row for row in answer["blocked"] if any(function in name for name in row["stack"])]


def wait_for_stack(daemon, waiter, function):
    """The answer for a waiter's first thread, once it shows that function."""
    def answer_if_shown():
        answer = why(daemon, "--tid", waiter.pid)
        return answer if blocked_in(answer, function) else None

    return wait_until(answer_if_shown, f"a wait in {function} to be stored")


@pytest.fixture(scope="module")
def trace(hindcast, scope, workload, tmp_path_factory):
    """Only `inside` is recorded. The hog and the lock's holder are outside it."""
    program, lock = workload("waiter"), tmp_path_factory.mktemp("why") / "lock"
    inside = scope.child("inside")
    sleeper = Waiter(inside.child("sleeper"), program, "sleeper", "say", "hang")
    holder = Waiter(scope.child("holder"), program, "holder", f"flock={lock}", "say", "hang")
    victim = Waiter(inside.child("api"), program, "victim", "say", "hang", "spin=300", "say",
                    f"flock={lock}", "say", "hang")
    napper = Waiter(inside.child("napper"), program, "napper", "say", "hang", "naps=50", "say",
                    "hang")
    for waiter in sleeper, holder, victim, napper:
        waiter.hear()
    earlier = {waiter: waiter.accounts() for waiter in (victim, napper)}

    with Daemon(inside) as daemon:
        daemon.configure(waits="on")
        daemon.start()
        first = time.time()
        # Until the survey has met a sleeper, its first wake-up would go uncounted.
        wait_until(lambda: why(daemon, "--pid", napper.pid)["blocked_ns"], "the first survey")
        start = time.time()
        kinds = Waiter(inside.child("kinds"), program, "kinds", "mutex=150", "condition=150",
                       "socket=150", "tcp=150", "volley=1000", "say", "hang")
        napper.release()
        kinds.hear()
        napper.hear()
        hog = Waiter(scope.child("batch"), program, "hog", "say", "spin=600000")
        hog.hear()
        victim.release()
        victim.hear()
        hog.cgroup.kill()
        victim.wait_until_in("lock_inode_wait")
        locked = time.time()
        hanging = wait_for_stack(daemon, victim, "take_lock")
        wait_for_period(daemon)
        unlocked = time.time()
        holder.release()
        victim.hear()
        result = SimpleNamespace(
            daemon=daemon, hanging=hanging, locked=locked, unlocked=unlocked, start=start,
            victim=since_then(victim, earlier[victim]),
            napper=since_then(napper, earlier[napper]),
            sleeper=sleeper, kinds=kinds, hog=hog, holder=holder, inside=inside, program=program,
            first=first)
        wait_for_period(daemon)
        result.answer = why(daemon, "--cgroup", victim.cgroup.path)
        yield result


def test_running_time_and_cpu_wait_agree_with_the_kernel(trace):
    assert trace.victim.waited > 150 * MS
    assert trace.answer["on_cpu_ns"] == pytest.approx(trace.victim.ran, rel=0.05)
    assert trace.answer["cpu_wait_ns"] == pytest.approx(trace.victim.waited, rel=0.10)
    assert trace.answer["throttled_ns"] == 0
    assert {loss["kind"] for loss in trace.answer["losses"]} <= {"late-names"}


def test_the_hog_outside_the_scope_is_named(trace):
    behind = {(row["cgroup"], row["comm"]): row["ns"] for row in trace.answer["cpu_wait"]}

    # The hog has an equal claim to the CPU, whatever else this machine runs.
    assert behind[trace.hog.cgroup.path, "hog"] > 0.5 * trace.victim.ran
    assert sum(row["ns"] for row in trace.answer["cpu_wait"]) == pytest.approx(
        trace.answer["cpu_wait_ns"], rel=0.05)


def test_the_lock_has_its_stack_its_waker_and_its_time(trace):
    [row] = blocked_in(trace.answer, "take_lock")
    [stall] = [stall for stall in trace.answer["stalls"] if stall["kind"] == "lock"]

    assert row["kind"] == "lock" and row["count"] == 1 and not row["ongoing"]
    assert "lock_inode_wait" in row["stack"][0] and "flock" in " ".join(row["stack"])
    assert (row["waker_cgroup"], row["waker_comm"]) == (trace.holder.cgroup.path, "holder")
    assert stall["ns"] == row["ns"] and stall["tid"] == trace.victim.pid
    assert trace.start < seconds(stall["start"]) < trace.locked
    assert seconds(stall["start"]) + stall["ns"] / 1e9 > trace.unlocked


def test_a_wait_that_is_still_going_on_is_reported(trace):
    [row] = blocked_in(trace.hanging, "take_lock")

    assert row["ongoing"] and row["kind"] == "lock" and row["waker_comm"] is None
    assert any(stall["ongoing"] and stall["kind"] == "lock" for stall in trace.hanging["stalls"])


def test_a_thread_that_slept_through_the_recording_has_its_stack(trace):
    answer = wait_for_stack(trace.daemon, trace.sleeper, "await_input")
    [row], [stall] = answer["blocked"], answer["stalls"]

    assert row["kind"] == "pipe" and "main" in row["stack"]
    assert stall["rough_start"] and stall["ongoing"] and answer["on_cpu_ns"] == 0


def test_kinds_of_wait_are_told_apart(trace):
    rows = why(trace.daemon, "--tid", trace.kinds.pid)["blocked"]
    long = {(row["kind"], row["waker_comm"]) for row in rows if row["ns"] > 100 * MS}
    [mutex] = [row for row in rows if row["waker_comm"] == "keeper" and row["ns"] > 100 * MS]

    assert {("wait", "[interrupt]"), ("network", "sender"), ("network", "peer")} <= long
    # Only the C library's debug file names the function that proves a futex to be a lock.
    assert mutex["kind"] == ("lock" if "lock_wait" in " ".join(mutex["stack"]) else "wait")
    assert mutex["waker_pid"] == trace.kinds.pid


def test_a_hang_after_a_burst_of_switches_still_has_its_stack(trace):
    [row] = blocked_in(wait_for_stack(trace.daemon, trace.kinds, "await_input"), "await_input")

    assert row["ongoing"] and "main" in row["stack"]


def test_counts_follow_the_real_wakeups_and_leave_out_the_idle_task(trace):
    answer = why(trace.daemon, "--pid", trace.napper.pid)
    naps = [row for row in answer["blocked"] if row["kind"] == "sleep"]

    assert sum(row["count"] for row in answer["cpu_wait_histogram"]) == trace.napper.turns
    assert [row["from_ns"] for row in answer["cpu_wait_histogram"]] + [None] == [
        0, *(row["below_ns"] for row in answer["cpu_wait_histogram"])]
    assert 45 <= sum(row["count"] for row in naps) <= 50
    assert max(naps, key=lambda row: row["count"])["waker_comm"] == "[interrupt]"
    assert why(trace.daemon, "--pid", 0)["blocked_ns"] == 0


@pytest.mark.host_only(ALIKE)
def test_all_of_a_threads_time_is_accounted_for(trace):
    for waiter in trace.victim, trace.napper, trace.kinds:
        answer = why(trace.daemon, "--tid", waiter.pid)
        born = seconds(trace.daemon.ps("--tid", waiter.pid)[0]["start"])
        lived = answer["watched_ns"]
        if born > trace.first:
            lived -= why(trace.daemon, "--until", f"@{born}")["watched_ns"]
        total = sum(answer[f"{part}_ns"] for part in ("on_cpu", "cpu_wait", "throttled", "blocked"))

        assert total == pytest.approx(lived, rel=0.1)
        assert sum(row["ns"] for row in answer["blocked"]) == answer["blocked_ns"]


@pytest.mark.host_only(ALIKE)
def test_a_range_inside_a_wait_gets_its_part_and_its_waker(trace):
    since = (trace.locked + trace.unlocked) / 2
    answer = why(trace.daemon, "--pid", trace.victim.pid, "--since", f"@{since:.3f}", "--until",
                 f"@{round(since, 3) + 0.25:.3f}")
    [row] = blocked_in(answer, "take_lock")

    assert row["ns"] == 250 * MS and row["waker_comm"] == "holder"
    assert answer["before"]["blocked_by_kind_ns"]["lock"] > 0


@pytest.mark.host_only(ALIKE)
def test_the_text_begins_with_the_finding(trace):
    text = trace.daemon.run("why", "--pid", trace.victim.pid, "--since", f"@{trace.locked}",
                            "--until", f"@{trace.unlocked}").stdout
    finding = " ".join(text.split("\n\n")[1].split())

    assert (f"blocked on a lock in take_lock, until woken by holder in {trace.holder.cgroup.path} "
            f"(pid {trace.holder.pid})") in finding
    assert "take_lock < main" in " ".join(text.split())


@pytest.mark.host_only(ALIKE)
def test_blocked_stacks_are_the_event_off_cpu(trace, tmp_path):
    daemon, [row] = trace.daemon, blocked_in(trace.answer, "take_lock")
    chosen = "--only-event", "off-cpu", "--pid", trace.victim.pid
    past = "--since", f"@{trace.start}", "--until", f"@{trace.unlocked}"
    steps = daemon.report("time:1s", *chosen, *past)
    reports = daemon.run("report", "-I", "500ms", "--json", *chosen, *past).stdout.splitlines()
    intervals = [sum(each["period"] for each in json.loads(line)["rows"]) for line in reports]
    daemon.run("flame", "-o", tmp_path / "f.svg", *chosen)

    assert [count for frames, count in daemon.folded(*chosen) if "take_lock" in frames] == [
        pytest.approx(row["ns"] / 1000, abs=1)]
    assert len(steps) > 1 and all(0 < step["period"] <= 1001 * MS for step in steps)
    assert len(intervals) > 1 and max(intervals) <= 501 * MS
    assert sum(intervals) == pytest.approx(sum(step["period"] for step in steps), abs=MS)
    assert "take_lock" in (tmp_path / "f.svg").read_text()
    assert set(daemon.samples("event")) == {"cpu-clock"}
    for form in "pprof", "perfetto", "speedscope", "perf.data":
        daemon.run("export", "--format", form, "-o", tmp_path / form, *chosen)
    assert "take_lock" in (tmp_path / "perfetto").read_text()
    assert "take_lock" in daemon.hindcast.run("export", "--format", "folded", "-i",
                                              tmp_path / "perf.data").stdout


@pytest.mark.host_only(ALIKE)
def test_a_snapshot_holds_the_waits_that_began_before_it(trace, tmp_path):
    chosen = "--since", f"@{(trace.locked + trace.unlocked) / 2}", "--until", f"@{trace.unlocked}"
    trace.daemon.run("snapshot", "-o", tmp_path / "snapshot", *chosen)

    for waiter, function in (trace.victim, "take_lock"), (trace.sleeper, "await_input"):
        [kept] = blocked_in(trace.daemon.hindcast.json("why", "-i", tmp_path / "snapshot", "--pid",
                                                       waiter.pid), function)
        assert kept["ns"] == pytest.approx((trace.unlocked - trace.locked) / 2 * 1e9, rel=0.1)
    assert {"event": "off-cpu", "comm": "victim"} in [
        {key: row[key] for key in ("event", "comm")} for row in trace.daemon.hindcast.json(
            "report", "-i", tmp_path / "snapshot", "--by", "event,comm")["rows"]]


@pytest.mark.host_only(ALIKE)
def test_a_stopped_thread_is_not_said_to_wait_for_its_last_call(trace):
    halted = Waiter(trace.inside.child("halted"), trace.program, "halted", "say", "hang")
    halted.hear()
    halted.process.send_signal(signal.SIGSTOP)
    answer = wait_for_stack(trace.daemon, halted, "do_signal_stop")
    # It may have been stopped for too short a time to be a finding, when its stack was stored.
    wait_for_period(trace.daemon)
    text = trace.daemon.run("why", "--tid", halted.pid).stdout

    assert "still blocked otherwise in do_signal_stop" in text
    assert blocked_in(answer, "do_signal_stop")[0]["kind"] == "other"


def limit_cpu(cgroup, pid):
    """Gives a process 20 ms in each 100, through whichever hierarchy has the controller."""
    if IN_GUEST:
        [root] = cgroup.roots
        for parent in reversed(Path(cgroup.path).parents):
            (root / parent.relative_to("/") / "cgroup.subtree_control").write_text("+cpu")
        (cgroup.directories[0] / "cpu.max").write_text("20000 100000")
        return cgroup.directories[0]
    directory = Path("/sys/fs/cgroup/cpu") / f"hindcast-test-{os.getpid()}"
    if not (directory.parent / "cpu.cfs_quota_us").exists():
        pytest.skip("the cpu controller has no hierarchy of its own here; the guest tests this")
    directory.mkdir()
    (directory / "cpu.cfs_quota_us").write_text("20000")
    (directory / "cgroup.procs").write_text(str(pid))
    return directory


def test_throttling_is_told_from_waiting_for_a_cpu(trace):
    limited = Waiter(trace.inside.child("limited"), trace.program, "limited", "say", "hang",
                     "spin=200", "say", "hang")
    limited.hear()
    directory = limit_cpu(limited.cgroup, limited.pid)
    try:
        limited.release()
        limited.hear()
        limited.accounts()
        stat = dict(line.split() for line in (directory / "cpu.stat").read_text().splitlines())
        wait_for_period(trace.daemon)
        answer = why(trace.daemon, "--pid", limited.pid)
    finally:
        limited.cgroup.kill()
        if not IN_GUEST:
            wait_until(lambda: not (directory / "tasks").read_text(), "the process to leave")
            directory.rmdir()
    throttled = int(stat.get("throttled_time", 0)) or int(stat["throttled_usec"]) * 1000

    assert throttled > 0
    assert answer["throttled_ns"] == pytest.approx(throttled, rel=0.15, abs=30 * MS)
    assert "throttled" in [stall["kind"] for stall in answer["stalls"]]


@pytest.mark.host_only(ALIKE)
def test_waits_under_the_threshold_count_but_keep_no_stack(daemon, cgroup, workload):
    daemon.configure(wait_threshold="5s")
    daemon.start()
    cgroup.run(workload("waiter"), "napper", "naps=20")
    daemon.stop()
    answer = why(daemon, "--comm", "napper")

    assert [(row["kind"], row["stack"]) for row in answer["blocked"]] == [("brief", [])]
    assert answer["blocked_ns"] > 150 * MS


@pytest.mark.host_only(ALIKE)
def test_a_sleeper_is_known_in_later_segments_and_after_an_overflow(daemon, cgroup, workload):
    sleeper, woken = (Waiter(cgroup, workload("waiter"), name, "say", "hang", "say", "naps=9000")
                      for name in ("sleeper", "woken"))
    sleeper.hear()
    woken.hear()
    daemon.configure(max_age="8s")
    daemon.start()
    wait_for_stack(daemon, woken, "await_input")
    with daemon.paused():
        # No one service may fill the ring with so few threads.
        for service in *(cgroup.child(f"other-{number}") for number in range(11)), cgroup:
            service.run(workload("waiter"), "storm", "threads=500")
        woken.release()
        woken.hear()
    wait_until(lambda: "lost-wait-records" in str(why(daemon)["losses"]), "the loss to be stored")
    wait_for_period(daemon)
    [current] = wait_until(lambda: sorted(daemon.store.glob("*.open"))[-1:], "an open segment")
    wait_until(lambda: not current.exists(), "the next segment")
    later = "--since", f"@{time.time()}"
    wait_for_period(daemon)
    asleep, awake = (why(daemon, "--pid", waiter.pid, *later) for waiter in (sleeper, woken))

    assert blocked_in(asleep, "await_input")[0]["ns"] == asleep["watched_ns"]
    assert awake["blocked_by_kind_ns"]["sleep"] > 0 == awake["blocked_by_kind_ns"]["pipe"]


@pytest.mark.host_only(ALIKE)
def test_waits_whose_sums_do_not_fit_are_counted_and_keep_their_time(daemon, cgroup, workload):
    daemon.configure(wait_threshold="10us")
    daemon.start()
    # While the recorder is stopped, its period does not end.
    with daemon.paused():
        room = fill_the_sums(cgroup, workload("waiter"))
        many = Waiter(cgroup, workload("waiter"), "many", f"aliases={room // 4}", "say")
        many.process.wait()
    daemon.stop()
    answer = why(daemon, "--pid", many.pid)
    [unexplained] = [row for row in answer["blocked"] if row["kind"] == "unexplained"]

    assert sum(row["count"] for row in answer["blocked"] if row["stack"]) <= room
    assert losses_of(answer, "unexplained-waits") > room / 8
    assert unexplained["ns"] > room / 8 * 20_000


@pytest.mark.host_only(ALIKE)
def test_without_bpf_the_cgroup_files_answer_and_the_rest_is_unknown(daemon, cgroup, workload):
    daemon.home.run("setpriv", "--bounding-set=-bpf,-sys_admin", daemon.hindcast.path, "daemon",
                    "start", "--config", daemon.config)
    daemon.wait_until_recording()
    for waiter in [Waiter(cgroup, workload("waiter"), "rival", "spin=200") for _ in range(2)]:
        waiter.process.wait()
    wait_until(lambda: (why(daemon)["on_cpu_ns"] or 0) > 390 * MS, "the readings to be stored")
    answer = why(daemon, "--cgroup", cgroup.path)

    assert answer["basis"] == "cgroup-files" and answer["blocked_ns"] is None
    assert answer["on_cpu_ns"] < 500 * MS and answer["cpu_wait_ns"] > 100 * MS
    assert "waits = on" in " ".join(daemon.run("why").stdout.split())
    assert "BPF is not permitted; run with CAP_BPF" in daemon.logs()
    assert why(daemon, "--comm", "rival")["on_cpu_ns"] is None
