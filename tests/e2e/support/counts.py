"""What `stat` should say of a known amount of work."""

import os
import subprocess

import pytest

from . import workloads
from .place import IN_GUEST

# Not by dropping capabilities: on Debian's kernel, perf events need one that allows BPF too.
WITHOUT_BPF = ["unshare", "--mount", "sh", "-c",
               'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]


class Spent(float):
    """Nanoseconds on a CPU, as cpu-clock counts them. `usage` lacks those that a hypervisor stole,
    as the cgroup files do."""

    usage: float


def _usage_ns(cgroup):
    """By the cgroup's own file, or None where it is only in v1."""
    for directory in cgroup.directories:
        if (directory / "cgroup.controllers").exists():
            return int((directory / "cpu.stat").read_text().split()[1]) * 1000
    return None


def spin_in(cgroup, milliseconds):
    """Uses about that much CPU time in a cgroup. Returns how much, by the scheduler's figures."""
    # Under emulation a move is slow, and only the kernel knows on which side its time fell.
    before_ns = _usage_ns(cgroup) if IN_GUEST else None
    with subprocess.Popen([workloads.build("spin_in"), str(milliseconds), *cgroup.directories],
                          stdout=subprocess.PIPE) as process:
        outside_us, stolen_us = map(int, process.stdout.read().split())
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    usage_ns = (usage.ru_utime + usage.ru_stime) * 1e9 - outside_us * 1000
    if before_ns is not None:
        usage_ns = _usage_ns(cgroup) - before_ns
    spent = Spent(usage_ns + stolen_us * 1000)
    spent.usage = usage_ns
    return spent


def cpu_time(nanoseconds):
    """Compares equal to that time, within 5%."""
    return pytest.approx(nanoseconds, rel=0.05)


def keyed(answer):
    """The rows of `stat --json`, by cgroup and event."""
    return {(row["cgroup"], row["event"]): row for row in answer["rows"]}
