"""What history makes of the time in which its ring of task records was full."""

import contextlib
import os
import signal
import time

import pytest

from support.expect import samples_for
from support.place import PATIENCE_S
from support.processes import wait_for_name
from support.sessions import listed

# Renames are filtered beyond a rate, so they only fill what is too small for a mapping's record.
FILL_A_RING = "map", 8000, "rename", 10


@pytest.fixture
def overflow(daemon, cgroup, workload):
    """`with overflow(KEYS):` starts the daemon, which loses the records of all that we then do."""
    @contextlib.contextmanager
    def losing_records(**history):
        # Without copies of stacks, the ring of samples has room to spare.
        daemon.configure(unwind="fp", **history)
        daemon.start()
        recorder = listed(daemon)["history"]
        os.kill(recorder, signal.SIGSTOP)
        cgroup.run(workload("errands"), *FILL_A_RING)
        yield
        os.kill(recorder, signal.SIGCONT)
        # It answers only after a pass over its rings, so what comes next has room again.
        daemon.wait_until_recording()

    # Each CPU has its own ring.
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    yield losing_records
    os.sched_setaffinity(0, cpus)


def test_a_task_whose_fork_was_lost_is_named_from_its_first_sample(daemon, cgroup, workload,
                                                                   overflow):
    with overflow():
        process = cgroup.start(workload("spin"), 600_000, "unannounced")
        wait_for_name(process, "unannounced")
        # By then its first samples are older than the time that any may wait for a name.
        cgroup.run(workload("spin"), 200)
        time.sleep(1.6)
    daemon.wait_for_samples(100, "--pid", process.pid)

    answer = daemon.json("report", "--by", "comm", "--pid", process.pid)
    assert "lost-task-records" in {loss["kind"] for loss in answer["losses"]}
    assert [row["comm"] for row in answer["rows"]] == ["unannounced"]


def run_in_a_passing_cgroup(cgroup, workload):
    with cgroup.child("passing") as passing:
        process = passing.start(workload("spin"), 300)
        assert process.wait(PATIENCE_S) == 0
    return process


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_samples_of_a_cgroup_that_came_and_went_unseen_are_kept(daemon, cgroup, workload, overflow):
    with overflow():
        process = run_in_a_passing_cgroup(cgroup, workload)
    daemon.settle()

    assert daemon.samples("cgroup", "--pid", process.pid) == {None: samples_for(300)}


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_such_samples_are_counted_where_a_glob_may_not_have_matched(daemon, cgroup, workload,
                                                                    overflow):
    with overflow(cgroup=f"{cgroup.path}/fence-*"):
        run_in_a_passing_cgroup(cgroup, workload)
    daemon.settle()

    losses = daemon.json("report")["losses"]
    unplaced = sum(loss["count"] for loss in losses if loss["kind"] == "unplaced-samples")
    assert unplaced == samples_for(300)
