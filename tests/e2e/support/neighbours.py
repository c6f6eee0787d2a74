"""A quiet neighbour beside a tenant: what history keeps of the one, and what the other costs.

    with Neighbourhood(daemon.start()) as hood:
        hood.tenant.start(workload("floods"), "rename", 0)
        outcome = hood.watch(seconds=3)
    outcome.assert_neighbour_is_whole()
"""

import dataclasses
import datetime
import subprocess
import time

from . import workloads
from .cgroups import mounts
from .waiting import wait_until

KEPT = 0.99
# Bytes a second of a snapshot of one CPU that runs `maze`; bench/neighbours measures it.
BUSY_CPU_BYTES_PER_S = 2000
SAMPLE_LOSSES = ("lost-records", "lost-samples", "unplaced-samples", "unwritten-samples")


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The first five are the shares that the neighbour kept; `waits` is None if they are off."""

    samples: float
    names: float
    whole_stacks: float
    tasks: float
    waits: float | None
    sampled_cpu: float  # its samples' time over its CPU time, which is 1 but for chance
    neighbour_losses: list  # those in answers about it
    tenant_losses: list
    recorder_cpus: float  # all of the daemon's processes, while the tenant ran
    tenant_bytes_per_s: float  # of a snapshot of it
    store_bytes_per_s: float  # the growth of the open segment, with everything in it
    status: dict  # at the end of the tenant's run

    def kept(self):
        shares = {"samples": self.samples, "names": self.names, "whole stacks": self.whole_stacks,
                  "tasks": self.tasks, "explained waits": self.waits}
        return {name: share for name, share in shares.items() if share is not None}

    def assert_neighbour_is_whole(self):
        assert min(self.kept().values()) >= KEPT, self
        assert self.sampled_cpu > 0.5, self
        assert not [loss for loss in self.neighbour_losses
                    if (loss.get("cgroup") or "").endswith("/tenant")], self

    def assert_tenant_is_bounded(self):
        assert self.tenant_bytes_per_s <= 10 * BUSY_CPU_BYTES_PER_S, self


def cpu_s(cgroup):
    """The CPU time of all that has run in a cgroup."""
    return int((mounts()[1] / cgroup.path.lstrip("/") / "cpu.stat").read_text().split()[1]) / 1e6


def _instant(text):
    return datetime.datetime.fromisoformat(text).timestamp()


def _share(part, whole):
    return min(part / whole, 1) if whole else 0


class Neighbourhood:
    """Two services below the scope of a running daemon. Start the load in the cgroup `tenant`."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.neighbour = daemon.scope.child("neighbour")
        self.tenant = daemon.scope.child("tenant")
        # The first sight of a binary costs the same with any tenant, so have it behind us.
        with daemon.scope.child("warm-up") as warm_up:
            warm_up.run("sh", "-c", 'sleep 0.3 | "$0"', workloads.build("neighbour"))
        daemon.settle()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tenant.remove()
        self.neighbour.remove()

    def watch(self, seconds, before_the_end=lambda: None):
        """Runs the neighbour for so long beside what runs in `tenant`, then ends both."""
        daemon = self.daemon
        process = self.neighbour.start(workloads.build("neighbour"), stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, text=True)
        assert process.stdout.readline() == "ready\n"
        since, cpu_before, size_before = time.time(), cpu_s(daemon.home), self._store_size()
        time.sleep(seconds)
        until, cpu_after, size_after = time.time(), cpu_s(daemon.home), self._store_size()
        status = daemon.json("status", status=None)
        errands, cpu_us, waited_us = map(int, process.communicate()[0].split())
        before_the_end()
        self.tenant.kill()
        # A recorder that has fallen behind would lose the fence as well.
        wait_until(lambda: _instant(daemon.json("status", status=None)["history"]["until"])
                   > until, "history to catch up")
        daemon.settle()

        report = daemon.json("report", "--by", "comm", "--cgroup", self.neighbour.path)
        return Outcome(
            **self._stacks(report), tasks=_share(self._errands(), errands),
            waits=self._waits(waited_us),
            sampled_cpu=sum(row["period"] for row in report["rows"]
                            if row["comm"] == "neighbour") / (cpu_us * 1000),
            neighbour_losses=report["losses"],
            tenant_losses=daemon.json("ps", "--cgroup", self.tenant.path, status=None)["losses"],
            recorder_cpus=(cpu_after - cpu_before) / (until - since),
            tenant_bytes_per_s=self._snapshot_size(since, until) / (until - since),
            store_bytes_per_s=(size_after - size_before) / (until - since), status=status)

    def _store_size(self):
        return sum(file.stat().st_size for file in self.daemon.store.iterdir() if file.is_file())

    def _snapshot_size(self, since, until):
        file = self.daemon.directory / "tenant.hindcast"
        self.daemon.run("snapshot", "--cgroup", self.tenant.path, "--since", f"@{since:.3f}",
                        "--until", f"@{until:.3f}", "-o", file, status=None)
        size = file.stat().st_size if file.exists() else 0
        file.unlink(missing_ok=True)
        return size

    def _stacks(self, report):
        """Of the samples in its own code, which are nearly all. A lost sample may be anyone's."""
        stacks = [(frames, count) for frames, count
                  in self.daemon.folded("--cgroup", self.neighbour.path)
                  if frames[0] != "errand"]
        own = [(frames, count) for frames, count in stacks if not frames[-1].endswith("_[k]")]
        kept = sum(row["samples"] for row in report["rows"])
        lost = sum(loss["count"] for loss in report["losses"] if loss["kind"] in SAMPLE_LOSSES)
        working = [(frames, count) for frames, count in own if "handle_request" in frames]
        nameless = sum(count for frames, count in own
                       if frames[0].startswith("[") or frames[-1].startswith(("[unk", "neighbour")))
        total = sum(count for _, count in working) + nameless
        return {"samples": _share(kept, kept + lost), "names": _share(total - nameless, total),
                "whole_stacks": _share(sum(count for frames, count in working
                                           if frames[1] == "_start" and "serve" in frames), total)}

    def _errands(self):
        return sum(row["comm"] == "errand" and row["end"] is not None and not row["rough_end"]
                   for row in self.daemon.ps("--cgroup", self.neighbour.path))

    def _waits(self, waited_us):
        """Of the time that it was blocked, but for what it then waited for a CPU."""
        if "waits = off" in self.daemon.config.read_text():
            return None
        why = self.daemon.json("why", "--cgroup", self.neighbour.path, "--comm", "neighbour")
        kinds = why["blocked_by_kind_ns"] or {"lock": 0, "unexplained": 0}
        explained_ns = sum(row["ns"] for row in why["blocked"] if row["kind"] == "lock"
                           and "main" in row["stack"] and row["waker_comm"] == "keeper")
        return _share(explained_ns, max(waited_us * 1000 - (why["cpu_wait_ns"] or 0),
                                        kinds["lock"] + kinds.get("unexplained", 0)))
