"""The base, or part of it, is removed under a running daemon."""

import os
import stat

import pytest

from support.command import run
from support.expect import samples_for
from support.http import Client, free_port
from support.place import PATIENCE_S
from support.sessions import NOBODY, listed, run_as_nobody, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def remove(daemon, pattern):
    # The recorder may begin a new file in a directory that is being emptied.
    wait_until(lambda: run("rm", "-rf", *daemon.directory.glob(pattern),
                           status=None).returncode == 0, "rm to succeed")


def layout(daemon):
    paths = [daemon.base, *daemon.base.glob("*"), *daemon.base.glob("session-*/control")]
    return {path: (stat.filemode(path.stat().st_mode), path.stat().st_gid) for path in paths}


@pytest.mark.parametrize("victim", ["base", "base/*"])
def test_all_of_it_is_made_again(daemon, cgroup, workload, victim):
    client = Client(free_port())
    daemon.configure(f"[daemon]\ngroup = {NOBODY}\nlisten = 127.0.0.1:{client.port}\n"
                     f"[session-ring]\nrun = --overwrite --switch-output -e cpu-clock "
                     f"-G {cgroup.path} -a\n",
                     waits="off")
    daemon.base.rmdir()
    daemon.start_in_background()
    before, pids = layout(daemon), listed(daemon)
    remove(daemon, victim)

    assert daemon.json("status", status=None)["daemon"]["pid"] == pids["daemon"]
    for name in "history", "ring":
        wait_for_session(daemon, name, other_than=pids[name])
    cgroup.run(workload("spin"), 300, "after")
    daemon.settle()
    assert daemon.samples("comm")["after"] == samples_for(300)
    wait_until(lambda: client.status("/healthz") == 200, "the server")
    assert layout(daemon) == before
    assert (daemon.base / "lock").read_text() == str(pids["daemon"])
    assert "was removed or replaced" in (daemon.base / "output").read_text()
    assert "after" in run_as_nobody(daemon, "report", "--by", "comm").stdout
    assert os.path.isfile(daemon.run("daemon", "signal", "--session", "ring").stdout.split()[0])
    assert "another daemon" in daemon.start_in_background(status=1).stderr
    daemon.stop()


@pytest.mark.parametrize("victim", ["base", "base/*", "base/control"])
def test_stop_reaches_it_at_once(daemon, victim):
    daemon.configure(waits="off")
    daemon.start()
    remove(daemon, victim)
    daemon.stop()


def test_a_base_that_is_moved_away_keeps_its_history(daemon, hindcast, cgroup, workload):
    daemon.configure(waits="off")
    daemon.start()
    cgroup.run(workload("spin"), 100, "before")
    daemon.settle()
    first = listed(daemon)["history"]
    moved = daemon.base.rename(daemon.directory / "moved")

    wait_for_session(daemon, "history", other_than=first)
    daemon.settle()
    assert "before" not in daemon.samples("comm")
    assert "before" in hindcast.run("report", "--by", "comm", "--base", moved).stdout


def test_it_stops_and_says_why_if_the_base_cannot_be_made(daemon):
    daemon.configure(waits="off")
    daemon.start()
    with daemon.paused():
        remove(daemon, "base")
        daemon.base.touch()

    assert daemon.process.wait(PATIENCE_S) == 1
    assert "hindcast: the base was removed or replaced, and cannot" in daemon.log.read_text()
    wait_until(lambda: not daemon.home.pids(), "its sessions to end")


@pytest.mark.parametrize("victim", ["base", "base/**/lock"])
def test_it_gives_way_to_a_daemon_that_has_started_there(daemon, cgroup, workload, victim):
    daemon.configure(waits="off")
    first = daemon.start().process
    with daemon.paused():
        remove(daemon, victim)
        second = daemon.home.start(daemon.hindcast.path, "daemon", "start", "-f", "--config",
                                   daemon.config)
        wait_until(lambda: list(daemon.store.glob("lock")), "the second to take the store")

    assert first.wait(PATIENCE_S) == 1
    assert "another daemon has started there since" in daemon.log.read_text()
    daemon.process = second
    daemon.wait_until_recording()
    cgroup.run(workload("spin"), 300, "after")
    daemon.settle()
    assert daemon.samples("comm")["after"] == samples_for(300)
    daemon.stop()
