"""`why` for a service that runs into its memory limit."""

import subprocess
import tempfile
import time

import pytest

from support.controllers import controlled, limit_memory
from support.daemon import Daemon
from support.findings import first_sentence, wait_for_period, why
from support.waiting import wait_until

MIB = 1 << 20


@pytest.fixture(scope="module")
def top(hindcast, scope):
    with controlled("memory") as made:
        yield made


@pytest.fixture(scope="module")
def history(top):
    with Daemon(top) as daemon:
        daemon.configure(waits="on")
        yield daemon.start()


def test_a_kill_at_its_own_limit_leads_though_a_neighbour_took_the_cpu(history, top, workload):
    service, neighbour = top.child("killed"), top.child("neighbour")
    limit_memory(service, 48 * MIB)
    neighbour.start("taskset", "-c", 0, workload("spin"), 60000)
    service.run("taskset", "-c", 0, workload("crowd"), "grow", 100, status=-9)
    neighbour.remove()
    service.remove()
    wait_until(lambda: why(history, "--cgroup", service.path)["oom_kills"], "the kill to be stored")
    wait_for_period(history)

    for selector in ("--cgroup", service.path), ("--comm", "crowd"), ():
        answer = why(history, *selector)

        assert first_sentence(answer) == (f"The OOM killer killed 1 process, as {service.path} ran "
                                          "out of memory at its own memory limit.")
        assert answer["cpu_wait_ns"] > 0
    assert "OOM" not in why(history, "--cgroup", neighbour.path)["finding"]


@pytest.mark.host_only("the guest's files are in memory")
@pytest.mark.alone("on a busy machine its wait for a CPU leads")
def test_thrashing_at_its_limit_is_memory_and_not_disk(history, top, workload):
    service = top.child("thrashing")
    limit_memory(service, 32 * MIB)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        reader = service.start(workload("crowd"), "reread", 48, f"{directory}/file",
                               stdout=subprocess.PIPE)
        assert reader.stdout.readline()
        since = wait_for_period(history)
        time.sleep(2)
        wait_for_period(history)
        service.kill()
    answer = why(history, "--cgroup", service.path, "--since", f"@{since}")
    sentence = first_sentence(answer)

    assert "short of memory" in sentence and "at its own memory limit" in sentence, sentence
    assert "reclaim" in sentence and "refault" in sentence
    assert answer["refaults"] > 10_000 and answer["memory_limit_hits"] > 0
    assert answer["blocked_by_kind_ns"]["disk"] <= answer["blocked_by_kind_ns"]["memory"] / 10
