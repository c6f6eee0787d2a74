"""`status`: health, coverage, gaps, losses and cost."""

import os
import signal

import pytest

from support import store
from support.sessions import listed, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def test_a_healthy_daemon_shows_its_limits_and_cost(daemon):
    daemon.configure(max_size="5M", max_age="2h")
    daemon.start().settle()
    status = daemon.json("status")
    [session] = status["sessions"]

    assert (status["health"], status["problems"]) == ("ok", [])
    assert {"daemon": status["daemon"]["pid"], "history": session["pid"]} == listed(daemon)
    for process in status["daemon"], session:
        assert process["cpu_ns"] > 0 and process["rss_bytes"] > 100_000
    assert status["history"]["max_size_bytes"] == 5 << 20
    assert status["history"]["max_age_ns"] == 7200 * 10**9
    assert " of 5 MiB" in daemon.run("status").stdout


def test_without_a_daemon_it_reads_the_disk_and_shows_the_gap(daemon):
    for _ in range(2):
        daemon.start().settle()
        daemon.stop()
    status = daemon.json("status", status=1)
    history = status["history"]
    [gap] = history["gaps"]

    assert status["daemon"] is None and "no daemon is running" in status["problems"][0]
    assert history["since"] < gap["since"] < gap["until"] < history["until"]
    assert history["size_bytes"] >= store.size(daemon.store) > 0
    assert history["max_size_bytes"] is None and history["reach_ns"] is None


def test_a_base_that_was_never_used_says_how_to_start(daemon):
    daemon.base.rmdir()
    output = daemon.run("status", status=1).stdout

    assert "hindcast daemon start" in output and "nothing is stored" in output


def test_a_failed_session_is_degraded_until_it_recovers(daemon, cgroup):
    daemon.start()
    daemon.configure(cgroup=f"{cgroup.path}/later")
    assert "/later" in daemon.run("daemon", "reload", status=1).stderr

    assert "/later" in daemon.json("status", status=1)["problems"][0]
    assert wait_for_session(daemon, "history", "failed")["cpu_ns"] is None
    cgroup.child("later")
    wait_for_session(daemon, "history")
    daemon.run("status")


def test_a_stuck_recorder_is_noticed_though_the_clock_was_once_ahead(daemon):
    daemon.start().settle()
    daemon.stop()
    for file in list(daemon.store.iterdir()):
        sequence, since, until, rest = file.name.split("_", 3)
        since, until = (int(time) + 30 * 86400 * 10**9 for time in (since, until))
        file.rename(file.with_name(f"{sequence}_{since}_{until}_{rest}"))
    daemon.start().settle()
    daemon.run("status")
    os.kill(listed(daemon)["history"], signal.SIGSTOP)

    wait_until(lambda: "history has stored nothing for" in daemon.run("status", status=None).stdout,
               "the silence to be noticed")


def test_damage_is_a_loss(daemon):
    daemon.start().settle()
    daemon.stop()
    segment = max(daemon.store.iterdir(), key=lambda file: file.stat().st_size)
    contents = bytearray(segment.read_bytes())
    contents[contents.index(store.ZSTD_MAGIC) + 20] ^= 0xff
    segment.write_bytes(contents)
    status = daemon.json("status", status=1)

    assert "damaged-blocks" in [loss["kind"] for loss in status["losses"]]
    assert any("damaged-blocks" in problem for problem in status["problems"])


def test_the_reach_follows_the_growth_so_far(daemon):
    def projected():
        history = daemon.json("status", status=None)["history"]
        return history["reach_ns"] and history

    daemon.configure(max_size="10M", max_age="1000d")
    daemon.start()
    history = wait_until(projected, "enough history to project from")

    assert history["reach_limit"] == "max-size"
    # A sixteenth is the reserve for a full disk.
    projected = history["recorded_ns"] * (10 << 20) * 15 / 16 / history["size_bytes"]
    assert abs(history["reach_ns"] - projected) < 9
