"""A tenant that floods the recorder loses its own detail, and a quiet neighbour loses nothing."""

import json
import os
import signal

import pytest

from support.expect import samples_for
from support.http import Client, free_port
from support.neighbours import Neighbourhood, cpu_s
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("emulation is too slow for a flood")


@pytest.fixture
def hood(daemon):
    with Neighbourhood(daemon.start()) as made:
        yield made


def shedding(daemon):
    return {(row["cgroup"], row["kind"]) for row in daemon.json("status", status=None)["shedding"]}


def lost(losses, kind, cgroup):
    return sum(loss["count"] for loss in losses
               if loss["kind"] == kind and loss["cgroup"] == cgroup.path)


@pytest.mark.alone("every recorder on the host reads its flood")
def test_a_loop_on_renames_keeps_its_samples_and_its_last_name(daemon, hood, workload):
    process = hood.tenant.start(workload("floods"), "rename", 0)
    wait_until(lambda: (hood.tenant.path, "shed-renames") in shedding(daemon), "the storm")
    assert f"{hood.tenant.path}: shed-renames" in daemon.run("status", status=None).stdout
    names = []

    def stop():
        hood.neighbour.run(workload("renames"), 1, "first", "second")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        with open(f"/proc/{process.pid}/comm") as file:
            names.append(file.read().strip())

    outcome = hood.watch(2, before_the_end=stop)

    outcome.assert_neighbour_is_whole()
    outcome.assert_tenant_is_bounded()
    assert "lost-task-records" not in str(outcome.neighbour_losses)
    [renamer] = daemon.ps("--cgroup", hood.neighbour.path, "--comm", "second")
    assert [(name["name"], name["exec"]) for name in renamer["names"][1:]] == [
        ("sh", True), ("renames", True), ("first", False), ("second", False)]
    assert "shed-renames" not in str(outcome.status["problems"])
    assert [row["comm"] for row in daemon.ps("--cgroup", hood.tenant.path)] == names
    assert sum(daemon.samples("cgroup", "--cgroup", hood.tenant.path).values()) >= 0.7 * 99 * cpu_s(
        hood.tenant)


@pytest.mark.alone("every recorder on the host reads its flood")
def test_loops_on_mprotect_and_dlopen_cost_little_and_lose_nothing(daemon, hood, workload):
    hood.tenant.start(workload("floods"), "flip", 5000)
    hood.tenant.start(workload("floods"), "dlopen", 1000, "libm.so.6")
    outcome = hood.watch(2)

    outcome.assert_neighbour_is_whole()
    assert outcome.recorder_cpus < 0.1
    assert not lost(outcome.tenant_losses, "evicted-names", hood.tenant)
    assert daemon.samples_under("symbol", "--cgroup", hood.tenant.path)["load_library"]


@pytest.mark.alone("every recorder on the host reads its flood")
def test_the_tasks_of_a_storm_are_listed_or_counted(daemon, hood, workload):
    # Child cgroups gain it nothing.
    children = [hood.tenant.child(f"part-{number}") for number in range(4)]
    for _ in range(3):
        parts = [child.start(workload("waiter"), "storm", "threads=3000") for child in children]
        assert [part.wait() for part in parts] == [0] * 4
    hood.neighbour.run(workload("fork_storm"), 50)
    daemon.settle()
    answer = daemon.json("ps", "--cgroup", hood.tenant.path)
    neighbours = daemon.json("ps", "--cgroup", hood.neighbour.path)
    shed = lost(answer["losses"], "shed-tasks", hood.tenant)

    assert shed > 0
    assert len(answer["rows"]) + shed == 3 * 4 * 3001
    assert len(neighbours["rows"]) == 51
    assert not [loss for loss in neighbours["losses"] if loss["cgroup"]]

    daemon.run("snapshot", "--cgroup", hood.tenant.path, "-o", daemon.directory / "saved")
    saved = json.loads(daemon.hindcast.run("ps", "--json", "-i", daemon.directory / "saved").stdout)
    assert lost(saved["losses"], "shed-tasks", hood.tenant) == shed
    assert f"in {hood.tenant.path}" in daemon.run("ps", "--cgroup", hood.tenant.path).stdout


def test_ever_new_stacks_lose_callers_and_keep_their_totals(daemon, hood, workload):
    hood.tenant.start(workload("floods"), "stacks", 0)
    wait_until(lambda: (hood.tenant.path, "shed-stacks") in shedding(daemon), "the share to go")
    outcome = hood.watch(2)
    samples = daemon.samples("symbol", "--cgroup", hood.tenant.path)

    outcome.assert_neighbour_is_whole()
    outcome.assert_tenant_is_bounded()
    assert sum(samples.values()) == samples_for(1000 * cpu_s(hood.tenant))
    assert samples["descend"] > 0.8 * sum(samples.values())


def test_a_service_with_too_many_new_cgroups_leaves_room_for_another(daemon, hood, workload):
    for number in range(1300):
        (hood.tenant.directories[-1] / f"lasting-{number}").mkdir()
    wait_until(lambda: (hood.tenant.path, "shed-cgroups") in shedding(daemon), "the share to go")
    newcomer = hood.neighbour.child("newcomer")
    newcomer.run(workload("spin"), 50)

    def stat():
        return daemon.json("stat", "--cgroup", hood.neighbour.path)

    wait_until(lambda: newcomer.path in {row["cgroup"] for row in stat()["rows"]}, "its readings")
    assert not [loss for loss in stat()["losses"] if loss["kind"] == "shed-cgroups"]


def test_a_service_that_is_over_a_small_budget_is_named(daemon, workload):
    client = Client(free_port(), "a-token-of-some-length")
    (daemon.directory / "token").write_text(client.token)
    daemon.configure(f"[daemon]\nlisten = 127.0.0.1:{client.port}\n"
                     f"token-file = {daemon.directory}/token\n", cpu_budget="1%", frequency=999)
    with Neighbourhood(daemon.start()) as hood:
        hood.tenant.start(workload("floods"), "stacks", 0)
        wait_until(lambda: (hood.tenant.path, "over-cpu-budget") in shedding(daemon), "the debt")

        status = daemon.json("status", status=None)
        assert status["cpu_budget"] == 0.01
        assert lost(status["losses"], "over-cpu-budget", hood.tenant)
        assert "over-cpu-budget" not in str(status["problems"])
        assert hood.neighbour.path not in {cgroup for cgroup, _ in shedding(daemon)}
        assert (f'hindcast_history_shedding{{cgroup="{hood.tenant.path}",kind="over-cpu-budget"}} 1'
                in client.get("/metrics").text)
        assert client.status("/healthz") == 200
