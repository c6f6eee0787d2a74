"""Remounting the guest's cgroup hierarchies, so that one boot serves every layout."""

from pathlib import Path

from .cgroups import mounts
from .command import run
from .place import IN_GUEST
from .waiting import wait_until

ROOT = Path("/sys/fs/cgroup")

# The order matters: once v2 has been mounted, /proc/PID/cgroup has a "0::" line for good, and the
# machine no longer looks like a pure v1 host.
ORDER = ["v1", "hybrid", "v2"]


def switch_to(layout):
    """Mounts one of ORDER. In "hybrid", perf_event is on v1."""
    assert IN_GUEST, "only the guest's cgroups may be remounted"
    if ROOT.is_mount():
        run("umount", "--recursive", ROOT)
    if layout == "v2":
        wait_until(_perf_event_is_on_v2, "perf_event to leave its v1 hierarchy")
        run("mount", "-t", "cgroup2", "cgroup2", ROOT)
        # As any init system does. Until the root's controllers first change, the kernel gives new
        # cgroups no perf_event state, and opening an event on one fails with ENOENT.
        (ROOT / "cgroup.subtree_control").write_text("+cpu +memory +pids")
        return
    run("mount", "-t", "tmpfs", "tmpfs", ROOT)
    _mount_v1(ROOT / "perf_event")
    if layout == "hybrid":
        run("mount", "--mkdir", "-t", "cgroup2", "cgroup2", ROOT / "unified")
    assert mounts()[0]


def _mount_v1(directory):
    run("mount", "--mkdir", "-t", "cgroup", "-o", "perf_event", "cgroup", directory)


def _perf_event_is_on_v2():
    for line in Path("/proc/cgroups").read_text().splitlines():
        if line.split()[:2] == ["perf_event", "0"]:
            return True
    # A hierarchy outlives an unmount that finds removed cgroups not yet freed. Give it another.
    _mount_v1(ROOT)
    run("umount", ROOT)
    return False
