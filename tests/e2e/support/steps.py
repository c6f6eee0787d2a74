"""Workloads that print "paused" and wait, so that a test can act between their steps."""

import subprocess


def start_paused(cgroup, *argv):
    """Starts a command in `cgroup`, and returns its Popen once it has paused."""
    process = cgroup.start(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"paused\n"
    return process


def release(process):
    """Lets it go on, and does not wait."""
    process.stdin.write(b"\n")
    process.stdin.flush()


def resume(process):
    """Lets it run on to its end, or to its next pause."""
    release(process)
    assert process.stdout.readline() == b"paused\n" or process.wait() == 0
