"""Cgroup files and [monitor-NAME] in history."""

import json

import pytest

from support.cgroups import mounts
from support.counts import cpu_time, keyed, spin_in
from support.waiting import wait_until

ALIKE = pytest.mark.host_only("alike on every kernel")


def monitor(name, pattern, events, more=""):
    return f"[monitor-{name}]\ncgroup = {pattern}\nevents = {events}\n{more}\n"


def wait_for_row(daemon, path, event):
    wait_until(lambda: (path, event) in keyed(daemon.json("stat")), f"{event} in {path}")


@ALIKE
def test_history_has_files_for_all_and_counters_for_monitors(hindcast, daemon, cgroup):
    if not mounts()[1]:
        pytest.skip("cgroup v2 is not mounted")
    pods, plain = cgroup.child("pods"), cgroup.child("plain")
    daemon.configure(monitor("pods", f"{pods.path}/*", "cpu-clock, page-faults"))
    daemon.start()
    pod = pods.child("pod")
    inner = pod.child("inner")
    in_pod, in_inner, in_plain = (spin_in(each, 200) for each in (pod, inner, plain))
    wait_for_row(daemon, inner.path, "cpu-usage")
    daemon.settle()
    pod.remove()
    daemon.stop()

    answer = daemon.json("stat", "--cgroup", cgroup.path)
    rows = keyed(answer)
    assert rows[plain.path, "cpu-usage"]["total"] == cpu_time(in_plain.usage)
    assert rows[pod.path, "cpu-usage"]["self"] == cpu_time(in_pod.usage)
    assert rows[pods.path, "cpu-usage"]["total"] == cpu_time(in_pod.usage + in_inner.usage)
    assert rows[pod.path, "cpu-clock"]["self"] == cpu_time(in_pod + in_inner)
    assert rows[pod.path, "page-faults"]["ended"]
    assert {path for path, event in rows if event == "cpu-clock"} == {pod.path}

    steps = daemon.run("stat", "--cgroup", pod.path, "-I", "300ms", "--only-event", "cpu-clock",
                       "--json").stdout.splitlines()
    assert len(steps) > 2
    assert sum(row["total"] for step in steps for row in json.loads(step)["rows"]) == (
        rows[pod.path, "cpu-clock"]["total"])

    saved = daemon.directory / "saved"
    daemon.run("snapshot", "-o", saved)
    assert hindcast.json("stat", "-i", saved, "--cgroup", cgroup.path)["rows"] == answer["rows"]

    lines = daemon.run("stat", "--cgroup", pods.path, "--depth", 1).stdout.splitlines()
    assert lines[-1].endswith("   pod [ended]") and lines[-2].endswith(pods.path)


@ALIKE
def test_monitors_follow_reloads_with_no_gap(daemon, cgroup):
    inner = cgroup.child("inner")
    whole = monitor("whole", cgroup.path, "cpu-clock")
    daemon.configure(whole)
    daemon.start()
    sessions = daemon.home.pids()
    before = spin_in(inner, 200)

    daemon.configure(whole + monitor("inner", inner.path, "cpu-clock,cs"))
    daemon.run("daemon", "reload")
    wait_for_row(daemon, inner.path, "cs")
    during = spin_in(inner, 300)

    daemon.configure(whole + monitor("broken", inner.path, "cpu-clok"))
    assert "[monitor-broken] events" in daemon.run("daemon", "reload", status=1).stderr
    daemon.configure(whole)
    daemon.run("daemon", "reload")
    wait_until(lambda: daemon.json("stat", "--only-event", "cs")["rows"][-1]["ended"],
               "the monitor to stop")
    after = spin_in(inner, 200)
    assert sessions <= daemon.home.pids()
    daemon.stop()

    answer = daemon.json("stat", "--only-event", "cpu-clock")
    rows = keyed(answer)
    assert "gap" not in {loss["kind"] for loss in answer["losses"]}
    assert rows[inner.path, "cpu-clock"]["total"] == cpu_time(during)
    assert rows[cgroup.path, "cpu-clock"]["self"] == cpu_time(before + after)
    assert rows[cgroup.path, "cpu-clock"]["total"] == cpu_time(before + during + after)


@pytest.mark.guest_only("the host's cpu and memory controllers may be on v1")
def test_throttling_memory_and_pressure_are_the_kernel_s(hindcast, cgroup, scope, workload):
    (scope.directories[0] / "cgroup.subtree_control").write_text("+cpu +memory")
    files = cgroup.directories[0]
    (files / "cpu.max").write_text("20000 100000")
    rows = keyed(json.loads(hindcast.run("stat", "--json", "--cgroup", cgroup.path, "--",
                                         workload("spin_in"), 100, files).stdout))

    kernel = dict(line.split() for line in (files / "cpu.stat").read_text().splitlines())
    stalled_us = int((files / "cpu.pressure").read_text().split()[4].split("=")[1])
    assert int(kernel["nr_throttled"]) > 0
    for event, expected in (("cpu-throttled", int(kernel["throttled_usec"]) * 1000),
                            ("cpu-usage", int(kernel["usage_usec"]) * 1000),
                            ("cpu-pressure", stalled_us * 1000)):
        assert rows[cgroup.path, event]["total"] == pytest.approx(expected, rel=0.25)
    assert rows[cgroup.path, "memory"]["total"] > 0
