"""Cgroups that have the memory and I/O controllers, on whichever version holds them."""

import contextlib
from pathlib import Path

import pytest

from .cgroups import Cgroup, mounts


def _v1_mount(controller):
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, directory, kind, options, *_ = line.split()
        if kind == "cgroup" and controller in options.split(","):
            return Path(directory)
    return None


@contextlib.contextmanager
def controlled(controller):
    """A new cgroup whose children have "memory" or "io"."""
    v1 = _v1_mount({"io": "blkio"}.get(controller, controller))
    v2 = mounts()[1]
    if not v1 and not (v2 and controller in (v2 / "cgroup.subtree_control").read_text().split()):
        pytest.skip(f"the {controller} controller is not enabled")
    with Cgroup(roots=[root for root in (*mounts(), v1) if root]) as top:
        hand_down(top, controller)
        yield top


def hand_down(cgroup, controller):
    with contextlib.suppress(FileNotFoundError):
        if controller in (cgroup.directories[-1] / "cgroup.controllers").read_text().split():
            (cgroup.directories[-1] / "cgroup.subtree_control").write_text(f"+{controller}")


def limit_memory(cgroup, size):
    """To that many bytes, with no swap. Returns whether the controller is on v2."""
    directory = cgroup.directories[-1]
    on_v2 = (directory / "memory.max").exists()
    (directory / ("memory.max" if on_v2 else "memory.limit_in_bytes")).write_text(str(size))
    with contextlib.suppress(FileNotFoundError, PermissionError):
        (directory / ("memory.swap.max" if on_v2 else "memory.swappiness")).write_text("0")
    return on_v2
