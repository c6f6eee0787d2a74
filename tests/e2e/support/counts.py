"""What `stat` should say of a known amount of work."""

import os
import subprocess

import pytest

from . import workloads
from .place import IN_GUEST


def spin_in(cgroup, milliseconds):
    """Uses about that much CPU time in a cgroup. Returns how much by the scheduler, in ns."""
    with subprocess.Popen([workloads.build("spin_in"), str(milliseconds), *cgroup.directories],
                          stdout=subprocess.PIPE) as process:
        outside_us = int(process.stdout.read())
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return (usage.ru_utime + usage.ru_stime) * 1e9 - outside_us * 1000


def cpu_time(nanoseconds):
    """Compares equal to that time, within 5%."""
    # Under emulation, moving into a cgroup and exiting are slow, and lie on either side.
    return pytest.approx(nanoseconds, rel=0.3 if IN_GUEST else 0.05)


def keyed(answer):
    """The rows of `stat --json`, by cgroup and event."""
    return {(row["cgroup"], row["event"]): row for row in answer["rows"]}
