"""A daemon on a scratch base, and the questions that tests ask of its history."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from . import workloads
from .cgroups import Cgroup
from .command import Hindcast
from .place import IN_GUEST, PATIENCE_S
from .waiting import LONGEST_PAUSE_S, wait_until

_fences = itertools.count()


class Daemon:
    """A base and a config that keeps history of the cgroup `scope` alone. Not yet started.

    The daemon's own processes run in the cgroup `home`, outside the scope, so that leaving a
    `with` block ends all of them, however they were started.
    """

    def __init__(self, scope):
        self.hindcast = Hindcast()
        self.scope = scope
        self.home = Cgroup()
        # Not pytest's tmp_path: the address of the control socket must fit in 107 bytes.
        self.directory = Path(tempfile.mkdtemp(prefix="hindcast-", dir="/tmp"))
        self.base = self.directory / "base"
        self.store = self.base / "history"
        self.config = self.directory / "hindcast.conf"
        self.log = self.directory / "log"
        self.process = None
        self.launcher = []  # a command that runs the daemon in start()
        self.base.mkdir()
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.home.remove()
        # pytest shows this only beside a failure.
        print(self.logs(), end="")
        shutil.rmtree(self.directory)

    def configure(self, extra="", **history):
        """Writes the config. Keywords are [history] keys, with _ for -; `extra` is appended."""
        # Loading BPF takes seconds under emulation, so there it is for the tests that ask. All else
        # takes many times as long too, which is no tenant's doing.
        emulated = {"waits": "off", "event": "cpu-clock/stack-size=16384,name=cpu-clock/",
                    "cpu_budget": "100%"}
        keys = {"cgroup": self.scope.path, **(emulated if IN_GUEST else {}), **history}
        lines = ["[daemon]", f"base = {self.base}", "[history]"]
        lines += [f"{key.replace('_', '-')} = {value}" for key, value in keys.items()]
        self.config.write_text("\n".join([*lines, extra]))

    def run(self, *arguments, **options):
        """Runs `hindcast ARGUMENTS --config CONFIG`, as command.run() does."""
        return self.hindcast.run(*arguments, "--config", self.config, **options)

    def start_in_background(self, **options):
        """Runs `daemon start` and returns when that does."""
        return self.home.run(self.hindcast.path, "daemon", "start", "--config", self.config,
                             **options)

    def start(self, *arguments):
        """Starts the daemon in the foreground, as `process`, and waits until it records."""
        with self.log.open("a") as log:
            self.process = self.home.start(*self.launcher, self.hindcast.path, "daemon", "start",
                                           "-f", "--config", self.config, *arguments, stdout=log,
                                           stderr=subprocess.STDOUT)
        self.wait_until_recording()
        return self

    def wait_until_recording(self):
        def answers():
            assert not self.process or self.process.poll() is None, self.logs()
            reply = self.run("daemon", "ping", "--session", "history", status=None)
            return reply.stdout.startswith("OK")

        wait_until(answers, "the history session to answer a ping")

    def stop(self):
        """Stops the daemon in good order and waits until all its processes are gone."""
        self.run("daemon", "stop")
        if self.process:
            assert self.process.wait(PATIENCE_S) == 0, self.logs()
            self.process = None
        wait_until(lambda: not self.home.pids(), "the daemon's processes to end")

    def kill(self):
        """Sends SIGKILL to the daemon and its sessions, so that none sees another die first."""
        for pid in self.home.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        self.home.kill()
        self.process = None

    @contextlib.contextmanager
    def paused(self):
        """Stops the daemon and its sessions for the length of a `with` block."""
        recorders = self.home.pids()
        for pid in recorders:
            os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in recorders:
                os.kill(pid, signal.SIGCONT)

    def logs(self):
        """All that the daemon and its sessions have printed."""
        files = [self.log, *sorted(self.base.glob("**/output"))]
        return "".join(file.read_text(errors="replace") for file in files if file.is_file())

    def settle(self, cgroup=None):
        """Waits until all that has happened so far can be queried.

        History is stored in time order, so this runs a short spinner and waits for it to show.
        It runs under the name fence-N, in a cgroup of that name below `cgroup` or the scope.
        """
        name = f"fence-{next(_fences)}"
        with (cgroup or self.scope).child(name) as fence:
            fence.run(workloads.build("spin"), 150 if IN_GUEST else 60, name)
            self.wait_for_samples(1, "--comm", name)
            # There, samples wait long for their binaries, and one in the kernel can overtake them.
            if IN_GUEST:
                wait_until(lambda: set(self.samples("binary", "--comm", name)) - {"[kernel]"},
                           "a sample that had to wait its turn")

    def json(self, *arguments, **options):
        return self.hindcast.json(*arguments, "--config", self.config, **options)

    def report(self, by, *selectors):
        """The rows of `report --by BY`."""
        return self.json("report", "--by", by, *selectors)["rows"]

    def samples(self, by, *selectors):
        """The sample count of each row of `report --by BY`; see samples_by()."""
        return samples_by(by, self.report(by, *selectors))

    def samples_under(self, by, *selectors):
        """With those of its callees. A function's CPU time includes the kernel's on its behalf."""
        return samples_by(by, self.report(by, "--children", *selectors), "children_samples")

    def folded(self, *selectors):
        """The lines of `export --format folded`, as (frames, count); the first frame is comm."""
        lines = self.run("export", "--format", "folded", *selectors).stdout.split("\n")[:-1]
        return [(stack.split(";"), int(count))
                for stack, count in (line.rsplit(" ", 1) for line in lines)]

    def wait_for_samples(self, count, *selectors):
        """Waits until a query finds at least `count` samples."""
        def enough():
            # A history that is still empty may be an error.
            done = self.run("report", "--by", "event", "--json", *selectors, status=None)
            rows = json.loads(done.stdout)["rows"] if done.returncode == 0 else []
            return sum(row["samples"] for row in rows) >= count

        # Samples are stored once a second, so asking sooner only takes CPU time from other tests.
        wait_until(enough, f"{count} samples to match {selectors}", pause_s=LONGEST_PAUSE_S)

    def ps(self, *selectors):
        """The rows of `ps`, one a thread."""
        return self.json("ps", *selectors)["rows"]


def samples_by(by, rows, count="samples"):
    """Maps each row's key to its sample count. With several keys in `by`, the key is a tuple."""
    keys = by.split(",")
    return {tuple(row[key] for key in keys) if len(keys) > 1 else row[by]: row[count]
            for row in rows}
