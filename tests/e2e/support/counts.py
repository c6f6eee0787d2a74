"""What `stat` should say of a known amount of work."""

import collections
import os
import subprocess
from pathlib import Path

import pytest

from . import workloads
from .place import IN_GUEST

# What the hypervisor took during the latest spins. cpu-clock counts it, and the scheduler does not.
_stolen_ns = collections.deque(maxlen=4)


def _steal_time_ns():
    return int(Path("/proc/stat").read_text().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


def spin_in(cgroup, milliseconds):
    """Uses about that much CPU time in a cgroup. Returns how much by the scheduler, in ns."""
    before_ns = _steal_time_ns()
    with subprocess.Popen([workloads.build("spin_in"), str(milliseconds), *cgroup.directories],
                          stdout=subprocess.PIPE) as process:
        outside_us = int(process.stdout.read())
        _, process.returncode, usage = os.wait4(process.pid, 0)
    _stolen_ns.append(_steal_time_ns() - before_ns)
    assert process.returncode == 0
    return (usage.ru_utime + usage.ru_stime) * 1e9 - outside_us * 1000


def cpu_time(nanoseconds):
    """Compares equal to that time, within 5%, and up to the stolen time more."""
    # Under emulation, moving into a cgroup and exiting are slow, and lie on either side.
    margin_ns = nanoseconds * (0.3 if IN_GUEST else 0.05)
    return pytest.approx(nanoseconds + sum(_stolen_ns) / 2, abs=margin_ns + sum(_stolen_ns) / 2)


def keyed(answer):
    """The rows of `stat --json`, by cgroup and event."""
    return {(row["cgroup"], row["event"]): row for row in answer["rows"]}
