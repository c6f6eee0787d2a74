"""A simulated resctrl, mounted in a namespace of its own so that it ends with its process."""

import json
import subprocess
import sys
from pathlib import Path

from .cgroups import mounts

SIMULATOR = Path(__file__).with_name("resctrl_simulator.py")


class Resctrl:
    """`path` is for --resctrl. Other methods are those of the simulator's Machine."""

    def __init__(self, mount, cgroup):
        mount.mkdir()
        self.process = subprocess.Popen(
            ["unshare", "--mount", sys.executable, SIMULATOR, mount,
             mounts()[1] / cgroup.path.lstrip("/")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.path = Path(f"/proc/{self.process.pid}/root{mount}")
        assert json.loads(self.process.stdout.readline()) == "ready"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def __getattr__(self, method):
        def call(*arguments):
            print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

        return call

    def groups(self):
        """The paths of all groups but the default one."""
        return set(self.state()["groups"]) - {""}

    def group_of(self, tid):
        return dict(self.state()["threads"]).get(tid)
