"""What the benchmarks share: building workloads, scoping them to a cgroup, and measuring."""

import contextlib
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
HINDCAST = str(PROJECT / "build/hindcast")
RUNS = int(os.environ.get("BENCH_RUNS", 5))

# The flags that make `perf record` cheapest.
TUNED = ["-B", "-N", "--no-bpf-event", "--mmap-flush", "128K"]


@dataclasses.dataclass(frozen=True)
class Cost:
    """Of a command and of all the processes that it waited for."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def workload(name: str) -> str:
    """The program made from tests/workloads/NAME.c."""
    source = PROJECT / f"tests/workloads/{name}.c"
    program = PROJECT / "build/bench-workloads" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-O1", "-g", "-pthread", "-fno-omit-frame-pointer",
                    "-fno-optimize-sibling-calls", "-o", program, source], check=True)
    return str(program)


def two_mazes(each_ms: int) -> list[str]:
    """A command that keeps two CPUs busy, under many distinct stacks."""
    maze = f"{workload('maze')} {each_ms}"
    return ["sh", "-c", f"{maze} & {maze}; wait"]


def measure(command: Sequence[str]) -> Cost:
    """Runs a command that must succeed, with its output thrown away."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as errors:
        # A child's peak starts from its parent's size, so the parent must be smaller than Python.
        began = time.monotonic()
        process = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
                                   stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{errors.read().decode(errors='replace')}")
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6)


def in_turn(trials: Mapping[str, Callable[[], float]], runs: int = RUNS) -> dict[str, float]:
    """The median of each trial. They take turns, so that a slow spell falls on all of them."""
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(runs)]
    return {name: statistics.median(results[name] for results in rounds) for name in trials}


def costs_in_turn(commands: Mapping[str, Sequence[str]], runs: int = RUNS) -> dict[str, Cost]:
    """The same for commands, with the median of each part of the cost."""
    rounds = [[measure(command) for command in commands.values()] for _ in range(runs)]
    return {name: Cost(statistics.median(cost.wall_s for cost in costs),
                       statistics.median(cost.cpu_s for cost in costs),
                       statistics.median(cost.peak_mb for cost in costs))
            for name, costs in zip(commands, zip(*rounds))}


def ask(*arguments: str, check: bool = True) -> Any:
    """The answer of a hindcast command, in JSON."""
    return json.loads(subprocess.run([HINDCAST, *arguments, "--json"], check=check,
                                     capture_output=True).stdout)


def count_samples(*source: str) -> int:
    return sum(row["samples"] for row in ask("report", "--by", "event", *source)["rows"])


def count_samples_with_perf(path: str) -> int:
    stats = subprocess.run(["perf", "report", "--stats", "-i", path], check=True,
                           capture_output=True, text=True).stdout
    return next(int(line.split()[2]) for line in stats.splitlines() if "SAMPLE events" in line)


def require(condition: bool, complaint: str) -> None:
    """A figure is worth nothing if the work was not all done."""
    if not condition:
        sys.exit(f"{Path(sys.argv[0]).name}: {complaint}")


@dataclasses.dataclass(frozen=True)
class Cgroup:
    """A cgroup of the v2 hierarchy, which must hold perf_event."""

    path: str
    directory: Path

    def child(self, name: str) -> "Cgroup":
        (self.directory / name).mkdir()
        return Cgroup(f"{self.path}/{name}", self.directory / name)

    def wrap(self, *command: str) -> list[str]:
        """A command line that runs `command` in here."""
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(self.directory),
                *command]

    def pids(self) -> list[str]:
        return (self.directory / "cgroup.procs").read_text().split()

    def cpu_s(self) -> float:
        return int((self.directory / "cpu.stat").read_text().split()[1]) / 1e6

    def pss_mb(self) -> float:
        rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text().split()
                   for pid in self.pids())
        return sum(int(words[words.index("Pss:") + 1]) for words in rollups) * 1024 / 1e6

    def take_peak_rss_mb(self) -> float:
        """The sum of its processes' peaks since the last call. Shared pages count in full."""
        total_kb = 0
        for pid in self.pids():
            words = Path(f"/proc/{pid}/status").read_text().split()
            total_kb += int(words[words.index("VmHWM:") + 1])
            Path(f"/proc/{pid}/clear_refs").write_text("5")
        return total_kb * 1024 / 1e6


@contextlib.contextmanager
def own_cgroup() -> Iterator[Cgroup]:
    """A new cgroup. Afterwards, whatever runs in it is killed and it is removed."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next(fields[1] for fields in mounts if fields[2] == "cgroup2")
    directory = Path(tempfile.mkdtemp(prefix="hindcast-bench-", dir=root))
    try:
        yield Cgroup(f"/{directory.name}", directory)
    finally:
        (directory / "cgroup.kill").write_text("1")
        while "populated 1" in (directory / "cgroup.events").read_text():
            time.sleep(0.05)
        for inner, _, _ in os.walk(directory, topdown=False):
            os.rmdir(inner)


@dataclasses.dataclass(frozen=True)
class Daemon:
    base: str
    home: Cgroup  # holds all of its processes


@contextlib.contextmanager
def daemon(sections: str, base: str) -> Iterator[Daemon]:
    """A daemon that is recording, with these sections in its config."""
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as config, own_cgroup() as home:
        config.write(f"[daemon]\nbase = {base}\n{sections}")
        config.flush()
        subprocess.run(home.wrap(HINDCAST, "daemon", "start", "--config", config.name), check=True)
        try:
            while not any(Path(base).glob("history/*.open")):
                time.sleep(0.1)
            yield Daemon(base, home)
        finally:
            subprocess.run([HINDCAST, "daemon", "stop", "--base", base], check=True)
