"""Triggers on throttling and memory pressure, which take controllers of our own to stage."""

import pytest

from support.cgroups import mounts
from support.counts import WITHOUT_BPF, keyed
from support.waiting import wait_until


@pytest.mark.guest_only("enables controllers at the root, and records the whole host")
def test_cgroups_at_their_limits_fire_and_monitors_need_no_history(daemon, scope, cgroup, workload):
    for directory in mounts()[1], scope.directories[0], cgroup.directories[0]:
        (directory / "cgroup.subtree_control").write_text("+cpu +memory")
    capped, cramped = cgroup.child("capped"), cgroup.child("cramped")
    (capped.directories[0] / "cpu.max").write_text("5000 100000")
    (cramped.directories[0] / "memory.high").write_text("4M")
    daemon.config.write_text(f"""[daemon]
        base = {daemon.base}
        [trigger-capped]
        when = cpu-throttled > 30%
        cgroup = {cgroup.path}/*
        [trigger-cramped]
        when = memory-pressure > 30%
        cgroup = {cgroup.path}/*
        [monitor-capped]
        cgroup = {capped.path}
        events = cs
        """)
    # BPF loads slowly under emulation.
    daemon.launcher = WITHOUT_BPF
    capped.start(workload("spin"), 60_000)
    cramped.start("dd", "if=/dev/zero", "of=/dev/null", "bs=64M")
    daemon.start()

    def fired():
        entries = daemon.json("status", status=None)["triggers"]
        return all(entry["firings"] for entry in entries) and [
            (entry["firings"][0]["cgroup"], entry["firings"][0]["reason"].split()[0])
            for entry in entries]

    assert wait_until(fired, "both triggers to fire") == [(capped.path, "cpu-throttled"),
                                                          (cramped.path, "memory-pressure")]
    daemon.stop()
    rows = keyed(daemon.json("stat"))
    assert rows[capped.path, "cs"]["total"] > 0
    assert rows[cramped.path, "memory-pressure"]["total"] > 0
    assert daemon.report("comm") == []
