"""Cgroups get the right paths on v2, on v1, and on hybrids with perf_event on v1."""

import pytest

from support.cgroups import Cgroup, mounts
from support.expect import samples_for
from support.processes import wait_for_name

# /proc/PID/cgroup separates its fields with colons, and systemd escapes with backslashes.
AWKWARD = r"a:b:c\x2dd.scope"


def check_paths_of_old_and_new_cgroups(daemon, cgroup, workload):
    old = cgroup.child(f"old-{AWKWARD}")
    wait_for_name(old.start("sleep", 600), "sleep")
    daemon.start()
    with cgroup.child(f"new-{AWKWARD}") as new:
        new.run(workload("spin"), 300, "in-new")
    old.run(workload("spin"), 300, "in-old")
    daemon.stop()

    samples = daemon.samples("cgroup,comm")
    assert samples[old.path, "in-old"] == samples_for(300)
    assert samples[new.path, "in-new"] == samples_for(300)
    assert {(row["cgroup"], row["comm"]) for row in daemon.ps()} == {
        (old.path, "sleep"), (old.path, "in-old"), (new.path, "in-new")}


@pytest.mark.host_only("the guest runs the same check in each layout")
def test_paths_are_right_in_the_layout_of_this_host(daemon, cgroup, workload):
    check_paths_of_old_and_new_cgroups(daemon, cgroup, workload)


@pytest.mark.layouts("v1", "hybrid", "v2")
def test_paths_are_right_in_each_layout(daemon, cgroup, workload):
    check_paths_of_old_and_new_cgroups(daemon, cgroup, workload)


@pytest.mark.layouts("hybrid")
def test_the_v2_path_is_shown_for_a_task_at_the_v1_root(daemon, workload):
    v1, v2 = mounts()
    daemon.configure(cgroup="/", waits="on")
    daemon.start()
    # As on a systemd host: services are in v2 alone, and only containers have a v1 cgroup.
    with Cgroup(roots=[v2]) as service, Cgroup(roots=[v1]) as container:
        service.run(workload("spin"), 300, "service")
        container.run(workload("spin"), 300, "container")
    daemon.stop()

    assert daemon.samples("cgroup", "--comm", "service").keys() == {service.path}
    assert daemon.samples("cgroup", "--comm", "container").keys() == {container.path}
    for cgroup in service, container:
        assert daemon.json("why", "--cgroup", cgroup.path)["on_cpu_ns"] > 250e6


@pytest.mark.layouts("hybrid")
def test_a_scope_that_exists_only_in_v2_is_recorded(daemon, workload):
    with Cgroup(roots=[mounts()[1]]) as service:
        daemon.configure(cgroup=service.path)
        daemon.start()
        service.run(workload("spin"), 300, "service")
        daemon.stop()

    assert daemon.samples("cgroup").keys() == {service.path}
