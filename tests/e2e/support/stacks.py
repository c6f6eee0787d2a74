"""Programs built in particular ways, and the user stacks that they leave in history."""

import collections

from .command import run
from .waiting import wait_until
from .workloads import SOURCES, build

NO_FRAME_POINTERS = ["-O2", "-fomit-frame-pointer"]

PYTHON_WORK = """
import argparse, decimal, json, re, time
while time.process_time() < 1.5:
    rows = [{"name": str(n), "root": str(decimal.Decimal(n).sqrt())} for n in range(2000)]
    sorted(re.findall(r"[0-9.]+", json.dumps(rows)), key=lambda text: float(text))
"""


def compile_c(name, program, *flags):
    """Builds tests/workloads/NAME.c with these flags alone."""
    run("gcc", "-D_GNU_SOURCE", "-pthread", *flags, "-o", program, SOURCES / f"{name}.c")
    return program


def user_stacks(history, cgroup, *selectors):
    """Counts the cgroup's samples by their user frames, the outermost first."""
    history.settle()
    stacks = collections.Counter()
    for frames, count in history.folded("--cgroup", cgroup.path, *selectors):
        stacks[tuple(frame for frame in frames[1:] if not frame.endswith("_[k]"))] += count
    return stacks


def wait_for_frame(history, frame, *command):
    """On a slow machine, parsing a large binary takes longer than its first samples can wait."""
    def unwinds():
        with history.scope.child() as cgroup:
            cgroup.run(*command)
            return any(frame in stack for stack in user_stacks(history, cgroup))

    wait_until(unwinds, f"a stack to be unwound to {frame}")
    return history


def wait_for_libc(history):
    return wait_for_frame(history, "__libc_start_main", build("spin"), 60)


def once_read(history, cgroup, *command):
    """The cgroup of a run of `command` none of whose samples came before their binary was read.

    `cgroup` holds a first run, which has settled. It serves unless the machine is very busy.
    """
    runs = [cgroup]

    def is_read():
        answer = history.json("report", "--cgroup", runs[-1].path)
        if not any(cause["cause"] == "late" for kind in ("truncated_stacks", "unnamed_frames")
                   for entry in answer[kind]["binaries"] for cause in entry["causes"]):
            return True
        runs.append(history.scope.child())
        runs[-1].run(*command)
        history.settle()
        return False

    wait_until(is_read, "its binaries to be read")
    return runs[-1]


def stacks_in(function, stacks):
    """The different stacks that end in `function`. Most of the samples must be among them."""
    found = {stack for stack in stacks if stack[-1:] == (function,)}
    assert sum(stacks[stack] for stack in found) > 0.7 * stacks.total(), stacks
    return found


def from_main(stack):
    return stack[stack.index("main"):]
