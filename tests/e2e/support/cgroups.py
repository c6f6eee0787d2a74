"""Throwaway cgroups, and commands run inside them."""

import contextlib
import errno
import itertools
import os
import signal
import subprocess
from pathlib import Path

from . import command
from .waiting import wait_until

# Joins the cgroups whose directories come before "--", then becomes the command after it.
ENTER = 'until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"'

_serials = itertools.count()


def mounts():
    """The mount points of the v1 perf_event hierarchy and of v2. Either may be None."""
    v1 = v2 = None
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, directory, kind, options, *_ = line.split()
        if kind == "cgroup" and "perf_event" in options.split(","):
            v1 = v1 or Path(directory)
        elif kind == "cgroup2":
            v2 = v2 or Path(directory)
    return v1, v2


class Cgroup:
    """A new cgroup, at the same path in the hierarchy that holds perf_event and in v2.

    `path` is the name that hindcast shows. Leaving a `with` block removes the cgroup.
    """

    def __init__(self, path=None, roots=None):
        self.path = path or f"/hindcast-test-{os.getpid()}-{next(_serials)}"
        self.roots = roots or [root for root in mounts() if root]
        self.directories = [root / self.path.lstrip("/") for root in self.roots]
        self._children = []
        self._started = []
        self.create()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.remove()

    def create(self):
        """Makes the cgroup again after remove(): the same path, a new id."""
        for directory in self.directories:
            directory.mkdir()

    def child(self, name=None):
        """A new cgroup below this one, removed with it."""
        name = name or f"test-{next(_serials)}"
        self._children.append(Cgroup(f"{self.path}/{name}", self.roots))
        return self._children[-1]

    def wrap(self, *argv):
        """A command line that runs `argv` in this cgroup, under the pid it is started with."""
        return ["/bin/sh", "-c", ENTER, "sh", *map(str, [*self.directories, "--", *argv])]

    def run(self, *argv, **options):
        """As command.run(), inside this cgroup."""
        return command.run(*self.wrap(*argv), **options)

    def start(self, *argv, **options):
        """Starts a command inside this cgroup and returns its Popen. remove() ends it."""
        options.setdefault("stdin", subprocess.DEVNULL)
        self._started.append(subprocess.Popen(self.wrap(*argv), **options))
        return self._started[-1]

    def adopt(self, process):
        """Moves a process that the test started into this cgroup."""
        for directory in self.directories:
            (directory / "cgroup.procs").write_text(str(process.pid))

    def pids(self):
        """The processes in this cgroup and below it."""
        found = set()
        for directory in self._tree():
            with contextlib.suppress(FileNotFoundError):
                found.update(map(int, (directory / "cgroup.procs").read_text().split()))
        return found

    def kill(self):
        """Sends SIGKILL to everything in this cgroup and below it, and waits for it to go."""
        for child in self._children:
            child.kill()
        # A command started a moment ago may not have joined yet.
        for process in self._started:
            process.kill()
        wait_until(lambda: not self._kill_members(), f"the processes in {self.path} to die")
        while self._started:
            with self._started.pop():
                pass

    def remove(self):
        """Kills every member, then removes this cgroup and all below it. May be repeated."""
        self.kill()
        for directory in self._tree():
            wait_until(lambda: _try_rmdir(directory), f"{directory} to empty")

    def _kill_members(self):
        pids = self.pids()
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return pids

    def _tree(self):
        """Every directory of this cgroup and its descendants, deepest first."""
        return [Path(directory) for top in self.directories
                for directory, _, _ in os.walk(top, topdown=False)]


def _try_rmdir(directory):
    try:
        directory.rmdir()
    except OSError as error:
        if error.errno != errno.ENOENT and error.errno != errno.EBUSY:
            raise
        return error.errno == errno.ENOENT
    return True
