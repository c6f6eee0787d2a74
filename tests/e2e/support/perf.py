"""Stock perf, as the writer of files and as a second opinion on them."""

import collections
import os
import re

from .command import run


class Perf:
    """Runs perf with its build-id cache under `home`; give `env` to hindcast to share it."""

    def __init__(self, home):
        self.home = home
        self.env = {**os.environ, "HOME": str(home), "DEBUGINFOD_URLS": ""}

    def command(self, *arguments):
        return ["perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", *map(str, arguments)]

    def record(self, *arguments, name="perf.data"):
        """Runs `perf record ARGUMENTS` and returns the path of its output."""
        run(*self.command("-o", self.home / name, *arguments), env=self.env)
        return self.home / name

    def script(self, path, *arguments):
        return run("perf", "script", "-f", "-i", path, *arguments, env=self.env).stdout

    def samples_by_comm(self, path):
        """As `report --by comm` counts them: a thread without a name is under None."""
        lines = self.script(path, "-F", "comm", "--no-itrace").splitlines()
        names = (line.strip() for line in lines)
        return collections.Counter(None if re.fullmatch(r":-?\d+", name) else name
                                   for name in names)

    def stacks(self, path):
        """Counts the samples by (comm, user functions from the outermost to the leaf)."""
        counts = collections.Counter()
        for sample in self.script(path, "-F", "comm,ip,sym,dso").split("\n\n")[:-1]:
            comm, *frames = sample.split("\n")
            names = [frame.split()[1] for frame in frames if "([kernel" not in frame]
            counts[comm.strip(), tuple(reversed(names))] += 1
        return counts


def samples_in(hindcast, path, by, *selectors, **options):
    """The sample counts of `report -i PATH --by BY`, added up over the events."""
    counts = collections.Counter()
    keys = by.split(",")
    for row in hindcast.json("report", "-i", path, "--by", by, *selectors, **options)["rows"]:
        counts[tuple(map(row.get, keys)) if len(keys) > 1 else row[by]] += row["samples"]
    return counts
