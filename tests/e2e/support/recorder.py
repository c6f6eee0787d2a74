"""`hindcast record` driven through its FIFOs, and stock perf as the judge of its files."""

import collections
import os
import re
import select

import pytest

from .command import Hindcast, run
from .place import PATIENCE_S

# The hits of tests/workloads/numbered.c, and no others.
NUMBERED = ["-e", "syscalls:sys_enter_lseek", "--filter", "fd==999"]


def about(samples):
    return pytest.approx(samples, rel=0.25)


def perf(*arguments):
    """What perf prints, with no configuration or cache to help it."""
    return run("perf", *arguments, env={"PATH": os.environ["PATH"], "HOME": "/nonexistent"}).stdout


def perf_counts(file, keys):
    """`perf report`'s sample count for each value of the comma-separated sort keys."""
    counts = collections.Counter()
    for line in perf("report", "-i", file, "--stdio", "--no-children", "-g", "none", "-t", "|",
                     "-F", f"sample,{keys}", "-s", keys).splitlines():
        if line.strip() and not line.startswith("#"):
            count, *values = (re.sub(r"^\[[.k]\] ", "", part.strip()) for part in line.split("|"))
            counts[tuple(values) if len(values) > 1 else values[0]] += int(count)
    return counts


def numbers(file):
    """The numbers of NUMBERED's hits, in order of time."""
    text = perf("script", "-i", file, "-F", "trace")
    return [int(number, 16) for number in re.findall(r"offset: (0x[0-9a-f]+)", text)]


class Recorder:
    """A recording in `directory`, run from the cgroup `home`, which also ends it."""

    def __init__(self, home, directory, *options):
        self.directory = directory
        for name in ["control", "ack"]:
            if not (directory / name).exists():
                os.mkfifo(directory / name)
        self.control, self.ack = (open(directory / name, "r+b", buffering=0)
                                  for name in ["control", "ack"])
        with (directory / "output").open("w") as output:
            self.process = home.start(Hindcast.path, "record", "--control=fifo:control,ack",
                                      *options, cwd=directory, stdout=output, stderr=output, env={})
        self.command("ping")

    def log(self):
        return (self.directory / "output").read_text()

    def command(self, *lines):
        """Sends the commands all at once, and waits until each is acknowledged."""
        self.control.write("\n".join(lines).encode())
        ended = os.pidfd_open(self.process.pid)
        try:
            for line in lines:
                ready, _, _ = select.select([self.ack, ended], [], [], PATIENCE_S)
                assert self.ack in ready, f"no answer to {line}:\n{self.log()}"
                assert self.ack.read(5) == b"ack\n\0"
        finally:
            os.close(ended)

    def dumps(self):
        return sorted(self.directory.glob("perf.data." + "[0-9]" * 16))

    def dump(self):
        self.command("dump")
        return self.directory / re.findall(r"\[ perf record: Dump (\S+) \]", self.log())[-1]

    def stop(self):
        self.command("stop")
        assert self.process.wait(PATIENCE_S) == 0, self.log()
        self.control.close()
        self.ack.close()
