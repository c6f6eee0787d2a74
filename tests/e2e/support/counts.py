"""What `stat` should say of a known amount of work."""

import pytest

from . import workloads
from .command import run
from .place import IN_GUEST


def spin_in(cgroup, milliseconds):
    """Uses about that much CPU time in a cgroup. Returns how much by the scheduler, in ns."""
    return int(run(workloads.build("spin_in"), milliseconds, *cgroup.directories).stdout) * 1000


def cpu_time(nanoseconds):
    """Compares equal to that time, within 5%."""
    # Under emulation, a process takes long to exit, and does not count that itself.
    return pytest.approx(nanoseconds, rel=0.3 if IN_GUEST else 0.05)


def keyed(answer):
    """The rows of `stat --json`, by cgroup and event."""
    return {(row["cgroup"], row["event"]): row for row in answer["rows"]}
