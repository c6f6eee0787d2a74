"""CPUs that go offline and return. The guest has three, and boots with the last one offline."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest

from support.counts import keyed
from support.daemon import samples_by
from support.expect import samples_for
from support.live import losses_of
from support.recorder import Recorder
from support.sessions import listed
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.guest_only("takes CPUs offline")

FAULTS = "[monitor-all]\ncgroup = {}/*\nevents = page-faults\n"


def switch(cpu):
    return Path(f"/sys/devices/system/cpu/cpu{cpu}/online")


def plug(cpu, *states):
    for state in states:
        switch(cpu).write_text(str(state))


@pytest.fixture(autouse=True)
def cpus_as_at_boot():
    cpus = os.sched_getaffinity(0)
    yield
    plug(1, 1)
    plug(2, 0)
    os.sched_setaffinity(0, cpus)


@contextlib.contextmanager
def unseen_by(pid):
    os.kill(pid, signal.SIGSTOP)
    yield
    os.kill(pid, signal.SIGCONT)


def test_history_follows_cpus_and_counts_each_time_that_it_missed_one(daemon, cgroup, tmp_path):
    def wait_for_losses(count):
        wait_until(lambda: losses_of(daemon.json("report"), "unwatched-cpus") >= count,
                   f"{count} CPUs to be found unwatched")

    def spin_on_the_middle_cpu(name):
        cgroup.child(name).run("taskset", "-c", 1, write_spinner(tmp_path / name, name), 400)

    plug(2, 1)
    plug(1, 0)
    daemon.configure(FAULTS.format(cgroup.path), waits="on")
    recorder = listed(daemon.start())["history"]
    with unseen_by(recorder):
        plug(1, 1)
        cgroup.start("taskset", "-c", 1, write_spinner(tmp_path / "early", "early"), 600_000)
        wait_until(lambda: "early\n" in [Path(f"/proc/{pid}/comm").read_text()
                                         for pid in cgroup.pids()], "its exec")
    daemon.wait_for_samples(10, "--comm", "early")
    cgroup.kill()
    wait_for_losses(1)
    spin_on_the_middle_cpu("added")
    with unseen_by(recorder):
        plug(1, 0, 1)
    wait_for_losses(2)
    wait_until(lambda: losses_of(daemon.json("stat"), "cpus-changed") >= 2, "new counters")
    spin_on_the_middle_cpu("returned")
    with unseen_by(recorder):
        plug(2, 0, 1, 0)
    daemon.stop()

    answer = daemon.json("report", "--by", "comm,cpu,symbol")
    samples = samples_by("comm,cpu,symbol", answer["rows"])
    assert samples["added", 1, "added"] == samples_for(400)
    assert samples["returned", 1, "returned"] == samples_for(400)
    assert samples["early", 1, "early"]
    assert losses_of(answer, "unwatched-cpus") == 3
    returned = f"{cgroup.path}/returned"
    assert keyed(daemon.json("stat"))[returned, "page-faults"]["self"] > 50
    assert daemon.json("why", "--cgroup", returned)["on_cpu_ns"] > 350e6


def test_a_live_question_follows_and_a_recording_says_that_it_does_not(hindcast, scope, cgroup,
                                                                       workload, tmp_path):
    recorder = Recorder(scope, tmp_path, "-e", "cpu-clock", "-a", "-G", cgroup.path)
    script = (f"echo 1 >{switch(2)}; until grep -q 'CPU 2' output; do sleep 0.1; done; "
              f"exec taskset -c 2 {workload('spin')} 1000 pinned")
    answer = json.loads(hindcast.run("report", "-e", "cpu-clock/freq=99/", "--by", "comm,cpu",
                                     "--json", "--cgroup", cgroup.path, "--",
                                     *cgroup.wrap("sh", "-c", script), cwd=tmp_path).stdout)
    recorder.stop()

    assert samples_by("comm,cpu", answer["rows"])["pinned", 2] == samples_for(1000)
    assert losses_of(answer, "unwatched-cpus") == 1
    assert recorder.log().count("has come online and is not recorded") == 1
