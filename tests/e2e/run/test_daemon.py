"""Starting, listing, stopping and supervising, with history as the session."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.sessions import NOBODY, listed, run_as_nobody, session, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def test_start_returns_once_history_records(daemon, cgroup, workload):
    daemon.base.rmdir()
    daemon.start_in_background()
    cgroup.run(workload("spin"), 100, "early")

    daemon.wait_for_samples(1, "--comm", "early")


def test_stop_returns_once_all_is_gone(daemon):
    daemon.start()
    history = listed(daemon)["history"]
    daemon.run("daemon", "stop")

    assert daemon.process.poll() == 0
    assert not Path(f"/proc/{history}").exists()
    assert "no daemon is running" in daemon.run("daemon", "ping", status=1).stderr


@pytest.mark.parametrize("mode", [[], ["-f"]], ids=["background", "foreground"])
def test_a_missing_cgroup_fails_the_start_and_leaves_nothing(daemon, cgroup, mode):
    daemon.configure(cgroup=f"{cgroup.path}/absent")
    done = daemon.home.run(daemon.hindcast.path, "daemon", "start", *mode, "--config",
                           daemon.config, status=1)

    assert re.search(f"history cannot start: .*{cgroup.path}/absent", done.stderr.splitlines()[-1])
    assert not daemon.home.pids()


def test_without_privileges_the_start_fails_and_leaves_nothing(daemon):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0:
        pytest.skip("this kernel lets every user sample every task")
    os.chown(daemon.base, NOBODY, NOBODY)
    done = run_as_nobody(daemon, "daemon", "start", status=1)

    assert re.search("history cannot start: .*perf_event_paranoid", done.stderr)
    assert not daemon.home.pids()


def test_a_second_daemon_is_refused(daemon):
    daemon.start()

    assert f"(pid {daemon.process.pid}) owns" in daemon.start_in_background(status=1).stderr
    assert (daemon.base / "lock").read_text() == str(daemon.process.pid)
    assert daemon.run("daemon", "ping").stdout == "OK   history\n"


def test_a_base_may_be_too_long_for_a_socket_address(daemon):
    daemon.base = daemon.base / ("long" * 30) / "base"
    daemon.configure()
    daemon.start()

    assert list(listed(daemon)) == ["daemon", "history"]


def test_a_session_that_does_not_answer_fails_its_ping(daemon):
    daemon.start()
    history = listed(daemon)["history"]
    os.kill(history, signal.SIGSTOP)

    assert daemon.run("daemon", "ping", status=1).stdout == "FAIL history\n"
    assert daemon.run("daemon", "ping", "--session=x", status=1).stdout == "FAIL x (not found)\n"
    os.kill(history, signal.SIGCONT)
    daemon.wait_until_recording()


def test_a_crashed_session_is_restarted(daemon):
    daemon.start()
    first = listed(daemon)["history"]
    os.kill(first, signal.SIGKILL)
    second = wait_for_session(daemon, "history", other_than=first)

    assert (second["restarts"], second["reason"]) == (1, "killed by signal 9 (SIGKILL)")


def test_a_killed_daemon_takes_its_sessions_along_and_can_be_restarted(daemon):
    daemon.start()
    daemon.process.kill()
    wait_until(lambda: not daemon.home.pids(), "the sessions to end")

    daemon.start_in_background()
    assert session(daemon, "history")["state"] == "running"


def test_the_log_is_appended_and_tells_each_start_and_stop(daemon):
    expected = []
    for _ in range(2):
        daemon.start_in_background()
        pids = listed(daemon)
        daemon.stop()
        expected += [f"daemon started, pid {pids['daemon']}: ",
                     f"session history started, pid {pids['history']}: cgroup={daemon.scope.path}",
                     "daemon stopping: a client asked",
                     f"session history stopping, pid {pids['history']}: ",
                     f"session history exited, pid {pids['history']}: exited with status 0",
                     "daemon stopped"]

    lines = (daemon.base / "output").read_text().splitlines()
    for line, start in zip(lines, expected, strict=True):
        assert re.match(r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}\] " + re.escape(start), line)


@pytest.mark.parametrize("arguments, message", [
    (["strat"], "did you mean start?"),
    (["stop", "-f"], "--foreground goes only with start"),
    (["start", "--session", "a"], "--session goes only with"),
])
def test_wrong_usage_is_named(daemon, arguments, message):
    assert message in daemon.run("daemon", *arguments, status=2).stderr
