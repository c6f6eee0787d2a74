"""A trigger on throttling, which takes a cpu controller of our own to stage."""

import pytest

from support.cgroups import mounts
from support.waiting import wait_until


@pytest.mark.guest_only("enables a controller at the root")
def test_a_throttled_cgroup_fires(daemon, scope, cgroup, workload):
    for directory in mounts()[1], scope.directories[0]:
        (directory / "cgroup.subtree_control").write_text("+cpu")
    (cgroup.directories[0] / "cpu.max").write_text("5000 100000")
    daemon.config.write_text(f"[daemon]\nbase = {daemon.base}\n[trigger-capped]\n"
                             f"when = cpu-throttled > 30%\ncgroup = {cgroup.path}\n")
    cgroup.start(workload("spin"), 60_000)
    daemon.start_in_background()

    [firing] = wait_until(lambda: daemon.json("status", status=None)["triggers"][0]["firings"],
                          "the trigger to fire")
    assert firing["cgroup"] == cgroup.path and firing["reason"].startswith("cpu-throttled ")
