"""What history makes of the cgroup files, on v1 or v2 as the machine has each controller."""

import os
import signal

import pytest

from support.controllers import controlled, hand_down, limit_memory
from support.counts import keyed
from support.daemon import Daemon

MIB = 1 << 20


@pytest.fixture(scope="module")
def memory(scope):
    with controlled("memory") as top, Daemon(top) as daemon:
        yield daemon.start()


def totals(daemon, cgroup):
    rows = keyed(daemon.json("stat", "--cgroup", cgroup.path))
    return {event: row["total"] for (path, event), row in rows.items() if path == cgroup.path}


def test_a_kill_is_the_victim_s_and_the_limit_is_its_owner_s(memory, workload):
    pod = memory.scope.child("pod")
    hand_down(pod, "memory")
    victim, bystander = pod.child("victim"), pod.child("bystander")
    on_v2 = limit_memory(pod, 16 * MIB)
    victim.run(workload("use_memory"), 64, status=-signal.SIGKILL)
    memory.settle()

    of_pod, of_victim = totals(memory, pod), totals(memory, victim)
    assert (of_pod["oom-kills"], of_victim["oom-kills"]) == (1, 1)
    assert totals(memory, bystander)["oom-kills"] == 0
    assert of_pod["memory-limit-hits"] > 0 == of_victim["memory-limit-hits"]
    if on_v2:
        assert of_pod["oom-events"] > 0 == of_victim["oom-events"]
    assert "oom-kills" in memory.run("stat", "--cgroup", pod.path).stdout
    assert "oom-kills" not in memory.run("stat", "--cgroup", bystander.path).stdout


@pytest.mark.host_only("the guest's files are in memory")
def test_a_file_too_large_for_the_limit_is_refaulted(memory, workload):
    reader = memory.scope.child("reader")
    limit_memory(reader, 16 * MIB)
    file = workload("use_memory").with_name(f"refaulted-{os.getpid()}")
    try:
        reader.run("dd", "if=/dev/zero", f"of={file}", "bs=1M", "count=24", "oflag=direct")
        reader.run("cmp", "-n", 24 * MIB, file, "/dev/zero")
        reader.run("cmp", "-n", 24 * MIB, file, "/dev/zero")
    finally:
        file.unlink()
    memory.settle()

    lines = (reader.directories[-1] / "memory.stat").read_text().splitlines()
    kernel = sum(int(line.split()[1]) for line in lines if line.startswith("workingset_refault_"))
    assert kernel > 1000
    assert totals(memory, reader)["refaults"] == pytest.approx(kernel, rel=0.1)
