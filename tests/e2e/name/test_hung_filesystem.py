"""Binaries on a filesystem that stops answering."""

import itertools
import signal

import pytest

from support.expect import samples_for
from support.hanging_filesystem import HangingFilesystem
from support.live import losses_of
from support.processes import cpu_time_ms
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("the guest has no FUSE module")


@pytest.fixture
def remote(daemon, tmp_path):
    """Ends before the daemon, which nothing else could then kill."""
    with HangingFilesystem(tmp_path, tmp_path / "mount", only_for=daemon.home) as made:
        yield made


@pytest.fixture
def start_unseen(remote, scope, tmp_path):
    """Starts a new spinner from the filesystem, outside the daemon's cgroup."""
    def start(name):
        write_spinner(tmp_path / name, name)
        process = outside.start(*remote.command(name, "lightly"))
        wait_until(lambda: cpu_time_ms(process) >= 30, "it to spin")
        return process

    with scope.child() as outside:
        yield start


def wait_for_function(daemon, name):
    wait_until(lambda: name in daemon.samples("symbol"), f"{name} to have its name")


def test_whichever_request_hangs_others_are_named_and_so_is_the_binary_afterwards(
        daemon, cgroup, remote, start_unseen, tmp_path):
    daemon.start()
    daemon.settle()
    hung = []
    for step in itertools.count():
        process = start_unseen(f"far{step}")
        remote.hang(after=step)
        cgroup.adopt(process)
        wait_until(lambda: remote.waiting() or f"far{step}" in daemon.samples("symbol"),
                   "a request to hang, or the last to be answered")
        if not remote.waiting():
            break
        hung += remote.waiting()
        near = cgroup.start(write_spinner(tmp_path / f"near{step}", f"near{step}"), "lightly")
        wait_for_function(daemon, f"near{step}")
        near.kill()
        remote.recover()
        wait_for_function(daemon, f"far{step}")
        process.kill()

    assert {"getattr", "open", "flush", "read"} <= set(hung)
    assert daemon.json("status", status=None)["problems"] == []


def test_more_binaries_than_may_wait_for_it_are_all_named_afterwards(daemon, cgroup, remote,
                                                                     start_unseen):
    processes = {}
    for name in (f"far{number}" for number in range(20)):
        processes[name] = start_unseen(name)
        processes[name].send_signal(signal.SIGSTOP)
    daemon.start()
    remote.hang()
    for process in processes.values():
        cgroup.adopt(process)
        process.send_signal(signal.SIGCONT)
    wait_until(lambda: set(processes) <= set(daemon.samples("comm")), "samples of each")
    remote.recover()

    for name, process in processes.items():
        wait_for_function(daemon, name)
        process.kill()


def test_a_lasting_hang_is_named_and_counted_and_the_daemon_still_stops(
        daemon, cgroup, remote, start_unseen, tmp_path):
    processes = [start_unseen(f"far{number}") for number in range(3)]
    daemon.start()
    remote.hang()
    for process in processes:
        cgroup.adopt(process)
    wait_until(lambda: f"until it does: {remote.mount}/far" in daemon.logs(), "a warning")
    for process in processes:
        process.kill()
    cgroup.run(write_spinner(tmp_path / "near", "near"), 500)
    assert len(remote.waiting()) == 2

    daemon.run("daemon", "stop")
    assert "left a thread that waits for a hung filesystem" in daemon.logs()
    daemon.start()
    daemon.settle()

    answer = daemon.json("report", "--by", "comm")
    # A sample of a task that is exiting has only the kernel's frames, and waits for nothing.
    far = sum(count for frames, count in daemon.folded("--comm", "far*")
              if not all(frame.endswith("_[k]") for frame in frames[1:]))
    assert losses_of(answer, "late-names") >= far > 0
    assert daemon.samples_under("symbol")["near"] == samples_for(500)


def test_a_triggers_snapshot_has_the_samples_that_waited_for_names(daemon, cgroup, remote,
                                                                   start_unseen, hindcast):
    def saved():
        firings = daemon.json("status", status=None)["triggers"][0]["firings"]
        return firings and firings[0]["state"] == "saved" and firings[0]

    daemon.configure(f"[trigger-busy]\nwhen = cpu-usage > 1%\ncgroup = {cgroup.path}\nafter = 1s\n"
                     "frequency = 999\n")
    daemon.start()
    process = start_unseen("far")
    remote.hang()
    cgroup.adopt(process)
    firing = wait_until(saved, "the snapshot")
    remote.recover()
    process.kill()
    daemon.stop()

    for event in "cpu-clock", "off-cpu":
        question = "report", "--by", "comm", "--only-event", event
        stored = daemon.json(*question, "--since", firing["since"], "--until", firing["until"])
        assert hindcast.json(*question, "-i", firing["snapshot"])["rows"] == stored["rows"] != []
