"""Cache occupancy and bandwidth. No test here runs on real resctrl: see resctrl_simulator.py."""

import contextlib
import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.resctrl import Resctrl
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("is simulated, so alike on every kernel")

OCCUPANCY, TOTAL, LOCAL = "llc_occupancy", "mbm_total_bytes", "mbm_local_bytes"
MIB = 1 << 20


def by_key(answer):
    """Maps (cgroup or pid, event, domain or None) to its row."""
    return {(row.get("pid", row["cgroup"]), row["event"], row.get("domain")): row
            for row in answer["rows"]}


def values(row):
    return row["self"], row["total"]


class Stat:
    """A running `stat --cache`, and the intervals that it has printed."""

    def __init__(self, process, output, errors):
        self.process, self.output, self.errors = process, output, errors

    def answers(self):
        assert self.process.poll() in (None, 0), self.errors.read_text()
        return [json.loads(line) for line in self.output.read_text().split("\n")[:-1]]

    def next(self):
        """An interval that was read after this call."""
        count = len(self.answers()) + 2
        return wait_until(lambda: self.answers()[count - 1:], "another interval")[-1]

    def sum(self, key, field="self"):
        return sum(by_key(answer).get(key, {}).get(field) or 0 for answer in self.answers())

    def wait_for_loss(self, kind):
        def find():
            answers = self.answers()
            return answers and any(loss["kind"] == kind for loss in answers[-1]["losses"])

        wait_until(find, f"a loss of the kind {kind}")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait() == 0


@pytest.fixture
def resctrl(cgroup, tmp_path):
    with Resctrl(tmp_path / "resctrl", cgroup) as made:
        yield made
        assert made.state()["reallocated"] == []


@pytest.fixture
def stat(hindcast, scope, resctrl, tmp_path):
    def start(*cgroups, more=()):
        output, errors = tmp_path / "output", tmp_path / "errors"
        selectors = [word for each in cgroups for word in ("--cgroup", each.path)]
        with output.open("w") as stdout, errors.open("w") as stderr:
            process = home.start(hindcast.path, "stat", "--cache", "--resctrl", resctrl.path,
                                 "-I", "200ms", "--json", *selectors, *more,
                                 stdout=stdout, stderr=stderr)
        return Stat(process, output, errors)

    with scope.child() as home:
        yield start


@pytest.fixture
def sleeper(workload):
    """Starts a process with a leader and two more threads, which has its `tids`."""
    def start(cgroup):
        process = cgroup.start(workload("named_threads"), 0, "one", "two", stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"ready\n"
        process.tids = sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))
        return process

    return start


def wait_until_monitored(resctrl, *processes):
    def monitored():
        groups = dict(resctrl.state()["threads"])
        return all("hindcast-" in groups[tid] for each in processes for tid in each.tids)

    wait_until(monitored, "the threads to be in our groups")


def test_values_are_by_domain_and_summed_and_a_word_is_never_a_number(resctrl, stat, cgroup,
                                                                      sleeper):
    below = cgroup.child("unmonitored")
    inner = below.child("inner")
    outer_task, inner_task, watched = sleeper(below), sleeper(inner), sleeper(inner)
    running = stat(cgroup, inner, more=["--pid", watched.pid])
    wait_until_monitored(resctrl, outer_task, inner_task, watched)
    resctrl.run(outer_task.tids[1], 0, 1 * MIB, 1000)
    resctrl.run(inner_task.tids[1], 0, 2 * MIB, 200)
    resctrl.run(inner_task.tids[2], 2, 4 * MIB, 40)
    resctrl.run(watched.tids[2], 2, 8 * MIB, 8)
    rows = by_key(running.next())

    assert values(rows[cgroup.path, OCCUPANCY, None]) == (1 * MIB, 15 * MIB)
    assert values(rows[inner.path, OCCUPANCY, None]) == (6 * MIB, 14 * MIB)
    assert values(rows[inner.path, OCCUPANCY, 0]) == (2 * MIB, 2 * MIB)
    assert values(rows[inner.path, OCCUPANCY, 2]) == (4 * MIB, 12 * MIB)
    assert values(rows[watched.pid, OCCUPANCY, None]) == (8 * MIB, 8 * MIB)
    assert (below.path, OCCUPANCY, None) not in rows
    assert running.sum((cgroup.path, TOTAL, None), "total") == 1248
    assert running.sum((inner.path, LOCAL, 0)) == 100

    below.adopt(watched)
    rows = by_key(running.next())
    assert values(rows[inner.path, OCCUPANCY, None]) == (6 * MIB, 6 * MIB)
    assert values(rows[cgroup.path, OCCUPANCY, None]) == (1 * MIB, 15 * MIB)

    for event, word in (OCCUPANCY, "Unavailable"), (TOTAL, "Unassigned"), (LOCAL, "Error"):
        resctrl.answer(2, event, word)
    running.next()
    resctrl.run(inner_task.tids[1], 0, 3 * MIB, 5)
    resctrl.run(inner_task.tids[2], 2, 4 * MIB, 10**9)
    rows = by_key(running.next())

    assert [rows[inner.path, event, 2]["self"] for event in (OCCUPANCY, TOTAL, LOCAL)] == [None] * 3
    assert rows[inner.path, OCCUPANCY, 0]["self"] == rows[inner.path, OCCUPANCY, None]["self"]
    assert rows[inner.path, OCCUPANCY, None]["self"] == 3 * MIB
    assert rows[inner.path, OCCUPANCY, None]["partial"]
    assert not rows[inner.path, OCCUPANCY, 0]["partial"]
    assert "available_mbm_cntrs" in running.errors.read_text()

    resctrl.answer(2, TOTAL, None)
    running.next()
    resctrl.reset_counters()
    running.next()
    resctrl.run(inner_task.tids[2], 2, 4 * MIB, 3)
    running.stop()

    assert running.sum((inner.path, TOTAL, None)) == 200 + 40 + 5 + 3
    assert resctrl.groups() == set()


def test_every_thread_ends_up_in_the_group_of_its_lowest_monitor(resctrl, stat, cgroup, sleeper):
    chance = random.Random(5)
    top, outside = cgroup.child("top"), cgroup.child("outside")
    middle = top.child("middle")
    low = middle.child("low")
    owners = {top: top, middle: top, low: low, low.child("lowest"): low, outside: None}
    places = {sleeper(place): place for place in owners for _ in range(2)}
    gold, held = list(places)[::3], list(places)[1]
    for group in "gold", "mon_groups/cadvisor":
        resctrl.make(group)
    for tid in [tid for process in gold for tid in process.tids]:
        resctrl.move(tid, "gold")
    resctrl.move(held.tids[1], "mon_groups/cadvisor")
    running = stat(top, low)

    def is_settled():
        """Whether threads share a group just when they share a monitor and an allocation."""
        groups, pairs = dict(resctrl.state()["threads"]), set()
        assert groups[held.tids[1]] == "mon_groups/cadvisor"
        for process, place in places.items():
            for tid in set(process.tids) - {held.tids[1]}:
                assert groups[tid].startswith("gold") == (process in gold)
                is_monitored = "hindcast-" in groups[tid] and not groups[tid].endswith("-0")
                if is_monitored != bool(owners[place]):
                    return False
                if is_monitored:
                    pairs.add((groups[tid], (owners[place], process in gold)))
        return len(pairs) == len(dict(pairs)) == len({key for _, key in pairs})

    wait_until(is_settled, "the threads to be placed")
    running.wait_for_loss("cache-foreign-threads")
    assert by_key(running.next())[top.path, OCCUPANCY, None]["partial"]
    assert "mon_groups/cadvisor" in running.errors.read_text()
    for _ in range(2):
        for process in places:
            places[process] = chance.choice(list(owners))
            places[process].adopt(process)
        place = chance.choice(list(owners))
        places[sleeper(place)] = place
        wait_until(is_settled, "the threads to follow their cgroups")
    running.stop()
    assert resctrl.groups() == {"gold", "mon_groups/cadvisor"}


def test_without_an_id_the_ancestor_is_charged_until_there_is_one(resctrl, stat, cgroup, sleeper):
    inner = cgroup.child("inner")
    task, squatter = sleeper(inner), sleeper(cgroup)
    # The default group, this one, our anchor and one monitor.
    resctrl.set("id_count", 4)
    resctrl.make("mon_groups/squatter")
    resctrl.move(squatter.pid, "mon_groups/squatter")
    resctrl.run(squatter.pid, 0, MIB, 0)
    running = stat(cgroup, inner)
    wait_until_monitored(resctrl, task)
    resctrl.run(task.pid, 0, 2 * MIB, 0)
    rows = by_key(running.next())

    assert rows[cgroup.path, OCCUPANCY, None]["self"] == 2 * MIB
    assert rows.get((inner.path, OCCUPANCY, None), {}).get("self") is None
    assert "all 4 of resctrl's monitoring ids are in use" in running.errors.read_text()

    # The freed id is in limbo until its lines are evicted.
    resctrl.remove("mon_groups/squatter")
    wait_until_monitored(resctrl, squatter)
    running.wait_for_loss("no-cache-id")
    assert resctrl.group_of(task.pid) == resctrl.group_of(squatter.pid)
    resctrl.run(squatter.pid, 0, MIB, 0)
    wait_until(lambda: resctrl.group_of(task.pid) != resctrl.group_of(squatter.pid), "a retry")

    # Lines stay with the group that fetched them, so the total above does not jump.
    assert values(by_key(running.next())[cgroup.path, OCCUPANCY, None]) == (3 * MIB, 3 * MIB)
    resctrl.run(task.pid, 0, 2 * MIB, 0)
    assert values(by_key(running.next())[cgroup.path, OCCUPANCY, None]) == (MIB, 3 * MIB)

    steady = len(running.answers())
    cgroup.adopt(task)
    for directory in inner.directories:
        directory.rmdir()
    wait_until(lambda: resctrl.group_of(task.pid) == resctrl.group_of(squatter.pid),
               "the removed cgroup's monitor to hand back its threads")
    assert values(by_key(running.next())[cgroup.path, OCCUPANCY, None]) == (3 * MIB, 3 * MIB)
    assert {by_key(answer)[cgroup.path, OCCUPANCY, None]["total"]
            for answer in running.answers()[steady:]} == {3 * MIB}
    resctrl.run(task.pid, 0, 2 * MIB, 0)
    wait_until(lambda: len(resctrl.groups()) == 2, "its id to be freed once its lines are gone")


def test_a_process_waits_for_an_id_too_and_a_closed_pipe_leaves_no_group(hindcast, resctrl, cgroup,
                                                                         sleeper):
    task = sleeper(cgroup)
    resctrl.set("id_count", 2)
    process = cgroup.child().start(hindcast.path, "stat", "--cache", "--resctrl", resctrl.path,
                                   "--pid", task.pid, "-I", "100ms", stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE)

    assert b"charged to their ancestors" in process.stderr.readline()
    resctrl.set("id_count", 3)
    wait_until_monitored(resctrl, task)
    process.stdout.close()
    assert process.wait() == -signal.SIGPIPE
    assert resctrl.groups() == set()


@contextlib.contextmanager
def locked(directory):
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def test_history_keeps_cache_values_and_a_restart_removes_only_its_stale_groups(
        daemon, resctrl, cgroup, sleeper, workload):
    def stored(event, *selectors):
        done = daemon.run("stat", "--json", "--cgroup", cgroup.path, *selectors, status=None)
        rows = by_key(json.loads(done.stdout)) if done.stdout else {}
        return rows.get((cgroup.path, event, None), {}).get("total")

    def doctor():
        rows = daemon.json("doctor", "--resctrl", resctrl.path)["rows"]
        return next(row["detail"] for row in rows if row["check"] == "resctrl")

    task = sleeper(cgroup)
    resctrl.make("mon_groups/cadvisor")
    daemon.configure(f"[monitor-it]\ncgroup = {cgroup.path}\ncache = on\n")
    mounted_late = daemon.directory / "resctrl"
    daemon.start("--resctrl", mounted_late)
    assert "resctrl is not mounted" in daemon.logs()
    mounted_late.symlink_to(resctrl.path)
    wait_until_monitored(resctrl, task)
    resctrl.run(task.tids[2], 2, 4096, 700)
    wait_until(lambda: stored(OCCUPANCY) == 4096 and stored(TOTAL) == 700, "the values")
    assert doctor().endswith("in 2 cache domains; 12 of 16 monitoring ids are free")

    daemon.kill()
    assert len(resctrl.groups()) == 3
    resctrl.set("id_count", 2)
    restarted = f"@{time.time()}"
    with locked(resctrl.path):
        daemon.start("--resctrl", resctrl.path)
        wait_until(lambda: "holds the lock" in daemon.logs(), "the lock to be noticed")
        assert len(resctrl.groups()) == 3
    cgroup.run(workload("spin"), 50)

    wait_until(lambda: resctrl.groups() == {"mon_groups/cadvisor"}, "the stale groups to go")
    wait_until(lambda: stored("cpu-usage", "--since", restarted), "the other measures to go on")
    wait_until(lambda: "no-cache-id" in daemon.run("status", status=1).stdout, "status to say so")

    resctrl.set("id_count", 16)
    wait_until_monitored(resctrl, task)
    daemon.stop()
    assert resctrl.groups() == {"mon_groups/cadvisor"}


@pytest.mark.parametrize("tree", ["resctrl.full", "resctrl.nol3"])
def test_the_root_of_a_public_tree_is_the_sum_of_its_control_groups(hindcast, tree, tmp_path):
    if not os.environ.get("HINDCAST_CORPUS"):
        pytest.skip("HINDCAST_CORPUS is not set")
    copy = shutil.copytree(Path(os.environ["HINDCAST_CORPUS"], "resctrl", tree), tmp_path / tree)
    before = sorted(copy.rglob("*"))
    rows = by_key(hindcast.json("stat", "--cache", "--resctrl", copy, "--duration", "10ms"))

    for domain in 0, 1, 2, 3, None:
        pattern = f"mon_data/mon_L3_0{'?' if domain is None else domain}/{OCCUPANCY}"
        files = [*copy.glob(pattern), *copy.glob(f"*/{pattern}")]
        assert rows["/", OCCUPANCY, domain]["total"] == sum(int(f.read_text()) for f in files) > 0
        assert rows["/", TOTAL, domain]["total"] == 0
    assert sorted(copy.rglob("*")) == before


def test_history_without_resctrl_says_so_once_and_is_not_degraded(daemon, cgroup, tmp_path):
    daemon.configure(f"[monitor-it]\ncgroup = {cgroup.path}\ncache = on\n")
    daemon.start("--resctrl", tmp_path)
    daemon.settle()
    daemon.settle()

    assert daemon.logs().count("resctrl is not mounted") == 1
    assert daemon.json("status", status=None)["problems"] == []
    assert OCCUPANCY not in {row["event"] for row in daemon.json("stat")["rows"]}


def test_a_host_without_resctrl_is_told_so(hindcast, tmp_path):
    done = hindcast.run("stat", "--cache", "--resctrl", tmp_path, "--duration", "10ms", status=1)

    assert f"resctrl is not mounted at {tmp_path}" in done.stderr
