"""A disk that fills, refuses writes or loses power, on real filesystems."""

import contextlib
import ctypes
import os
import re
import select
import subprocess
import time
from datetime import datetime

import pytest

from support.command import run
from support.disk import Disk
from support.expect import samples_for
from support.sessions import session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def move_to(daemon, base, *extra, **history):
    daemon.base, daemon.store = base, base / "history"
    daemon.configure(*extra, **history)


def status(daemon):
    return daemon.json("status", status=None)


def wait_for_failure(daemon):
    return wait_until(lambda: status(daemon)["history"]["failure"], "the writes to fail")


def check_outage(daemon, cgroup, workload, cause, mend):
    """Works while the disk refuses, mends it, and finds all of that work stored."""
    assert cause in wait_for_failure(daemon)
    cgroup.run(workload("spin"), 600, "during")
    wait_until(lambda: status(daemon)["history"]["held_ns"] > 2e9, "history to wait in memory")
    text = daemon.run("status", status=1).stdout
    assert re.search(f"history is not being written: .*{cause}", text)
    assert "waits in memory for the disk, and 0 samples have been dropped" in text
    assert "during" not in daemon.run("report", "--by", "comm", status=None).stdout
    assert cause in daemon.run("report", "--comm", "during").stderr

    mend()
    daemon.settle()
    wait_until(lambda: not status(daemon)["history"]["failure"], "the failure to clear")
    assert daemon.samples("comm")["during"] == samples_for(600)
    after = daemon.json("status")
    assert after["history"]["held_bytes"] == 0 and session(daemon, "history")["restarts"] == 0
    return after


def fill_with_no_reserve(daemon, disk):
    """Fills the disk, and then starts a daemon that has nothing to fall back on."""
    ballast = disk.fill()
    daemon.start()
    return ballast


def test_a_full_disk_costs_nothing_once_there_is_room(daemon, cgroup, workload, tmp_path):
    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path)
        ballast = fill_with_no_reserve(daemon, disk)

        after = check_outage(daemon, cgroup, workload, "No space left", ballast.unlink)
        assert after["history"]["gaps"] == []
        daemon.stop()


def test_a_long_outage_drops_the_oldest_and_counts_them(daemon, cgroup, workload, tmp_path):
    def dropped():
        found = re.search(r"(\d+) samples have been dropped", " ".join(status(daemon)["problems"]))
        return found and int(found[1])

    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path, max_size="256K", frequency=3999)
        ballast = fill_with_no_reserve(daemon, disk)
        cgroup.start(workload("wander"))
        told = wait_until(dropped, "memory to fill")
        assert status(daemon)["history"]["held_bytes"] < 384 << 10
        cgroup.kill()
        ballast.unlink()
        daemon.stop()

        losses = daemon.json("report")["losses"]
        assert sum(loss["count"] for loss in losses if loss["kind"] == "unwritten-samples") >= told
        assert "full-disk" in {loss["kind"] for loss in losses}


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_the_present_is_recorded_beside_a_runaway_writer(daemon, cgroup, workload, tmp_path, kind):
    with Disk.ext4(tmp_path / "disk") if kind == "ext4" else \
            Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path)
        daemon.start()
        daemon.settle()
        disk.fill()
        daemon.home.start("sh", "-c", f"while :; do yes >>{disk.path}/ballast; sleep 0.02; done",
                          stderr=subprocess.DEVNULL)
        wanderer = cgroup.start(workload("wander"))
        wait_until(lambda: "the disk is full" in " ".join(status(daemon)["problems"]), "a warning")
        # Two tasks of a cgroup on one CPU share its timer, and chance divides the samples.
        wanderer.kill()
        cgroup.run(workload("spin"), 300, "during")
        daemon.settle()

        assert daemon.samples("comm")["during"] == samples_for(300)
        assert status(daemon)["history"]["gaps"] == []
        daemon.kill()


def test_the_oldest_history_makes_room_and_is_counted(daemon, cgroup, workload, tmp_path):
    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path, waits="off")
        for name in "first", "second", "third":
            daemon.start()
            cgroup.run(workload("spin"), 100, name)
            daemon.stop()
            if name == "first":
                began = status(daemon)["history"]
        fill_with_no_reserve(daemon, disk)
        wanderer = cgroup.start(workload("wander"))
        wait_until(lambda: status(daemon)["history"]["freed_ns"], "history to be removed")
        wanderer.kill()
        cgroup.run(workload("spin"), 100, "during")
        daemon.wait_for_samples(5, "--comm", "during")

        now = status(daemon)
        assert now["history"]["freed_bytes"] >= 4096
        assert "removed to make room for the present" in " ".join(now["problems"])
        old = "--since", began["since"], "--until", began["until"], "--comm", "absent"
        wait_until(lambda: "removed to make room on a full disk" in daemon.run(
            "report", *old).stderr, "a query to say where it went")
        daemon.stop()


def test_a_query_says_that_the_disk_was_full(daemon, tmp_path):
    def remarks():
        return daemon.run("report", "--since", since).stderr

    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path, waits="off")
        since = f"@{time.time():.3f}"
        ballast = fill_with_no_reserve(daemon, disk)
        wait_for_failure(daemon)
        assert "could not be written, since the disk was full" in remarks()
        assert "No space left" in remarks()
        daemon.kill()
        assert "could not be written, since the disk was full" in remarks()

        ballast.unlink()
        daemon.start().settle()
        assert "Lost: full-disk" in daemon.run("report", "--since", since).stdout
        daemon.stop()


def test_a_store_that_is_read_only_at_the_start(daemon, cgroup, workload, tmp_path):
    (tmp_path / "base").mkdir()
    with Disk.in_memory(tmp_path / "base/history", "16M") as disk:
        move_to(daemon, disk.path.parent)
        daemon.start()
        cgroup.run(workload("spin"), 300, "before")
        daemon.settle()
        daemon.kill()
        disk.run("mount", "-o", "remount,ro", disk.point)
        daemon.start()

        check_outage(daemon, cgroup, workload, "Read-only file system",
                     lambda: disk.run("mount", "-o", "remount,rw", disk.point))
        assert daemon.samples("comm")["before"] == samples_for(300)
        daemon.stop()


def test_a_store_that_turns_unwritable_under_the_recorder(daemon, cgroup, workload, tmp_path):
    with Disk.ext4(tmp_path / "disk") as disk:
        move_to(daemon, disk.path)
        daemon.start()
        daemon.settle()
        disk.run("chattr", "-R", "+i", disk.point / "history")

        after = check_outage(daemon, cgroup, workload, "Operation not permitted",
                             lambda: disk.run("chattr", "-R", "-i", disk.point / "history"))
        assert after["history"]["gaps"] == []
        daemon.stop()


@pytest.mark.parametrize("victim", ["history/*", "history"])
def test_history_goes_on_after_its_files_are_removed_by_hand(daemon, victim):
    daemon.start().settle()
    run("rm", "-r", *daemon.base.glob(victim))

    wait_until(lambda: status(daemon)["history"]["until"], "history to be stored again")
    daemon.settle()
    assert status(daemon)["problems"] == []
    assert session(daemon, "history")["restarts"] == (victim == "history")


def test_stopping_during_an_outage_says_what_is_lost(daemon, tmp_path):
    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path)
        daemon.start()
        daemon.stop()
        disk.run("mount", "--bind", "-o", "ro", disk.point / "history", disk.point / "history")
        daemon.start()
        wait_for_failure(daemon)
        daemon.stop()

        assert re.search("the last .* of history is lost: .*Read-only", daemon.log.read_text())


def test_a_power_cut_spares_all_but_the_last_seconds(daemon, cgroup, workload, tmp_path):
    with Disk.ext4(tmp_path / "disk") as disk:
        move_to(daemon, disk.path)
        daemon.start()
        daemon.settle()
        cgroup.run(workload("spin"), 300, "witness")
        daemon.settle()
        # Twice the interval of the syncs, and a third of the kernel's own.
        stored = time.monotonic()
        wait_until(lambda: time.monotonic() > stored + 10, "the witness to be synced")
        disk.cut_power()
        cut = time.time()
        daemon.kill()
        disk.mount_again()

        assert daemon.samples("comm")["witness"] == samples_for(300)
        assert datetime.fromisoformat(status(daemon)["history"]["until"]).timestamp() < cut
        daemon.start()
        daemon.settle()
        assert daemon.samples("comm")["witness"] == samples_for(300)
        daemon.stop()


def test_history_keeps_within_a_filesystem_smaller_than_max_size(daemon, cgroup, workload,
                                                                 tmp_path):
    # Not by a query, which would keep the space of a file that it has open.
    def has_dropped():
        numbers = [int(file.name[:10]) for file in daemon.store.glob("*.segment")]
        return numbers and min(numbers) > 2

    with Disk.in_memory(tmp_path / "disk", "384K") as disk:
        move_to(daemon, disk.path, frequency=3999)
        daemon.start()
        cgroup.start(workload("wander"))
        wait_until(has_dropped, "the oldest samples to make room")

        assert status(daemon)["history"]["max_size_bytes"] == 336 << 10
        assert "too small for max-size" in daemon.logs()
        daemon.stop()
        assert "not being written" not in daemon.logs()
        assert "only-sums" in daemon.run("report", "--json").stdout


def test_a_session_that_fills_the_disk_leaves_its_file_readable(hindcast, daemon, cgroup, workload,
                                                                tmp_path):
    with Disk.in_memory(tmp_path / "disk", "16M") as disk:
        move_to(daemon, disk.path, "[session-big]\nrun = -e cpu-clock -F 1999 --call-graph dwarf "
                                   f"-G {cgroup.path} -a\n", unwind="fp")
        daemon.start()
        cgroup.start(workload("spin"), 600_000, "filler")
        wait_until(lambda: session(daemon, "big")["restarts"] >= 2, "the session to be retried")
        cgroup.kill()

        assert "disk" in " ".join(status(daemon)["problems"])
        done = hindcast.run("report", "--by", "comm", "-i", disk.path / "session-big/perf.data")
        assert "filler" in done.stdout
        assert (disk.path / "session-big/perf.data").stat().st_size > 12 << 20
        daemon.stop()


def test_a_hung_disk_under_the_log_does_not_stop_the_draining(daemon, cgroup, workload, tmp_path):
    with Disk.ext4(tmp_path / "disk") as disk:
        move_to(daemon, disk.path, frequency=3999)
        daemon.start()
        control = daemon.base / "session-history/control"
        disk.run("fsfreeze", "--freeze", disk.point)
        try:
            # History refuses the first with a line in its log, and the second with a file.
            control.write_text("enable\ncopy 1\n" + "enable\n" * 300)
            cgroup.run(workload("spin"), 500, "meanwhile")
            daemon.wait_until_recording()
        finally:
            disk.run("fsfreeze", "--unfreeze", disk.point)
        daemon.stop()

        assert not [loss for loss in daemon.json("report")["losses"] if "lost" in loss["kind"]]
        assert daemon.samples("comm")["meanwhile"] > 1000
        assert daemon.logs().count("always on") == 255 and "46 lines were dropped" in daemon.logs()


@contextlib.contextmanager
def opening_hangs(path):
    """Gives a function that says whether anyone waits to open the file."""
    fan_class_content, fan_mark_add, fan_open_perm, at_fdcwd = 4, 1, 0x10000, -100
    libc = ctypes.CDLL(None)
    group = libc.fanotify_init(fan_class_content, os.O_RDONLY)
    try:
        if libc.fanotify_mark(group, fan_mark_add, ctypes.c_uint64(fan_open_perm), at_fdcwd,
                              bytes(path)) < 0:
            pytest.skip("this kernel has no fanotify permission events")
        yield lambda: select.select([group], [], [], 0)[0]
    finally:
        if group >= 0:
            os.close(group)


def test_nor_does_one_under_the_file_of_monitors(daemon, cgroup, workload):
    daemon.configure(f"[monitor-all]\ncgroup = {cgroup.path}\nevents = cs\n")
    daemon.start()
    with opening_hangs(daemon.base / "session-history/monitors") as is_awaited:
        (daemon.base / "session-history/control").write_text("monitors\n")
        wait_until(is_awaited, "history to open the file")
        cgroup.run(workload("spin"), 200, "meanwhile")
        daemon.wait_for_samples(10, "--comm", "meanwhile")
