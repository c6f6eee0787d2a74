"""History with too few descriptors, too little locked memory, or more samples than it can take."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from support.expect import samples_for
from support.live import losses_of
from support.sessions import listed
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def test_each_limit_on_descriptors_is_named_until_one_is_enough(daemon):
    for limit in range(8, 1024, 3):
        done = daemon.home.run("prlimit", f"--nofile={limit}", daemon.hindcast.path, "daemon",
                               "start", "--config", daemon.config, status=None)
        if done.returncode == 0:
            break
        assert done.returncode == 1 and "`ulimit -n`" in done.stderr, limit
        wait_until(lambda: not daemon.home.pids(), "the daemon to end")

    assert limit > 8
    daemon.settle()


def test_a_low_soft_limit_on_descriptors_is_raised(daemon, cgroup, tmp_path):
    daemon.launcher = ["prlimit", "--nofile=24:"]
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "roomy", "roomy"), 400)
    daemon.settle()

    assert daemon.samples_under("symbol")["roomy"] == samples_for(400)


def test_running_out_of_descriptors_costs_names_for_that_long_and_no_sample(daemon, cgroup,
                                                                            tmp_path):
    recorder = listed(daemon.start())["history"]
    cgroup.run(write_spinner(tmp_path / "before", "before"), 300)
    daemon.settle()
    usual = resource.prlimit(recorder, resource.RLIMIT_NOFILE)
    held = set(map(int, os.listdir(f"/proc/{recorder}/fd")))
    free = sorted(set(range(max(held) + 8)) - held)
    # Each step of loading a binary needs a descriptor or two more than the one before.
    for spare in range(6):
        resource.prlimit(recorder, resource.RLIMIT_NOFILE, (free[spare], usual[1]))
        cgroup.run(write_spinner(tmp_path / f"short{spare}", f"short{spare}"), 200)
    resource.prlimit(recorder, resource.RLIMIT_NOFILE, usual)
    daemon.settle()
    assert "short0" not in daemon.samples("symbol")
    assert losses_of(daemon.json("report"), "unreadable-binaries") > 0
    for spare in range(6):
        cgroup.run(tmp_path / f"short{spare}", 200, "again")
    daemon.settle()

    assert listed(daemon)["history"] == recorder
    samples = daemon.samples("comm")
    assert samples["before"] == samples_for(300)
    again = daemon.samples_under("symbol", "--comm", "again")
    for spare in range(6):
        assert samples[f"short{spare}"] == samples_for(200)
        assert again[f"short{spare}"] == samples_for(200)


def test_rings_shrink_to_what_may_be_locked(daemon, cgroup, tmp_path):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 0:
        pytest.skip("with kernel.perf_event_paranoid at -1, the kernel has no such limit")
    # The allowance is by real user, and root's is shared with every other test.
    daemon.launcher = ["prlimit", "--memlock=65536", "setpriv", "--ruid=54322",
                       "--bounding-set=-ipc_lock"]
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "cramped", "cramped"), 500)
    daemon.settle()

    assert re.search(r"rings of \d+ KiB, as \S+_mlock_kb and `ulimit -l`", daemon.logs())
    kept = daemon.samples_under("symbol")["cramped"]
    assert kept + losses_of(daemon.json("report"), "lost-records") == samples_for(500)


def test_in_a_flood_kept_plus_lost_is_sent(daemon, cgroup, workload):
    rate = 2000
    daemon.configure(frequency=rate)
    recorder = listed(daemon.start())["history"]
    os.kill(recorder, signal.SIGSTOP)
    cgroup.run(workload("spin"), 700)
    os.kill(recorder, signal.SIGCONT)
    cgroup.run(workload("spin"), 300)
    daemon.stop()

    answer = daemon.json("report", "--by", "event")
    lost = losses_of(answer, "lost-records")
    assert lost > rate / 4
    assert answer["rows"][0]["samples"] + lost == pytest.approx(rate, rel=0.1)
