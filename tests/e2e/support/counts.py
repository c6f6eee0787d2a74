"""What `stat` should say of a known amount of work."""

import os

import pytest

from .place import IN_GUEST


def run_timed(cgroup, *argv):
    """Runs a command in a cgroup. Returns the CPU time that the kernel charged it, in ns."""
    process = cgroup.start(*argv)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return (usage.ru_utime + usage.ru_stime) * 1e9


def cpu_time(nanoseconds):
    """Compares equal to that time, within 5%."""
    # Under emulation, the shell that enters the cgroup spends much of the time outside it.
    return pytest.approx(nanoseconds, rel=0.3 if IN_GUEST else 0.05)


def keyed(answer):
    """The rows of `stat --json`, by cgroup and event."""
    return {(row["cgroup"], row["event"]): row for row in answer["rows"]}
