"""The real daemon killed at random, and queries that retention overtakes.

tests/unit/fleet/test_kills.c aims its kills, and has exact answers.
"""

import json
import os
import random
import subprocess
import time

import pytest

from support.place import PATIENCE_S
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def kinds(answer):
    return {loss["kind"] for loss in answer["losses"]}


@pytest.mark.parametrize("round", range(int(os.environ.get("HINDCAST_KILL_ROUNDS", 1))))
def test_five_kills_change_nothing_that_could_be_read(daemon, cgroup, workload, round):
    chance = random.Random(round)
    daemon.configure(max_size="256K", frequency=1999, waits="off")
    cgroup.start(workload("wander"))
    daemon.start()
    daemon.settle()
    for _ in range(5):
        time.sleep(chance.uniform(0, 1.5))
        # Later blocks may yet bring samples of the last two seconds.
        past = ["--until", f"@{time.time() - 2:.6f}", "--since", "1h"]
        before = daemon.run("export", "--format", "folded", *past, status=None)
        daemon.kill()
        after = daemon.run("export", "--format", "folded", *past, status=None)

        assert after.stdout == before.stdout or "only-sums" in after.stderr
        assert "damaged-blocks" not in kinds(daemon.json("report"))
        daemon.start()
    daemon.settle()
    assert len(daemon.json("status", status=None)["history"]["gaps"]) >= 1


def test_every_query_works_while_retention_removes_a_segment_each_second(daemon, cgroup, workload,
                                                                         tmp_path):
    daemon.configure(max_age="2s")
    daemon.start()
    cgroup.start(workload("spin"), "lightly")
    daemon.settle()
    seen = set()
    while len(seen) < 8:
        seen |= {file.name for file in daemon.store.glob("*.segment")}
        for query in ["report"], ["ps"], ["stat"], ["why"]:
            assert "damaged-blocks" not in kinds(daemon.json(*query, "--since", "1m"))
        assert "damaged-blocks" not in daemon.run("events", "--since", "1m").stderr
        daemon.run("snapshot", "-o", tmp_path / "snapshot")


def test_a_query_that_retention_overtakes_says_what_it_missed(daemon, cgroup, workload):
    daemon.configure(max_age="8s", frequency=999)
    daemon.start()
    spinner = cgroup.start(workload("spin"), 600_000)
    daemon.wait_for_samples(200)
    early = set(daemon.store.glob("*.segment"))
    wait_until(lambda: len(set(daemon.store.glob("*.segment")) - early) >= 4,
               "more segments with samples than a query reads ahead")
    spinner.kill()
    listed = set(daemon.store.glob("*.segment"))
    # Nobody reads its output yet, so it stops early in its range.
    query = daemon.home.start(daemon.hindcast.path, "events", "--json", "--config", daemon.config,
                              stdout=subprocess.PIPE)
    wait_until(lambda: not any(file.exists() for file in listed), "retention to overtake it")
    lines = list(map(json.loads, query.communicate(timeout=PATIENCE_S)[0].splitlines()))

    assert query.returncode == 0 and any("event" in line for line in lines)
    assert any("expired-segments" in kinds(line) for line in lines if "losses" in line)
