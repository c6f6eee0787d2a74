"""In a group with :S only the leader samples, and each sample has the counts of all."""

import json
import re
import shutil

import pytest

from support.command import run
from support.perf import Perf

pytestmark = pytest.mark.host_only("alike on every kernel")

PAGES = 40000
GROUP = "{cpu-clock,page-faults,syscalls:sys_enter_madvise}:S"


@pytest.fixture
def faulting(workload, tmp_path):
    """On one CPU, since what it counts after its last sample on each is in no sample."""
    return ["taskset", "-c", 0, shutil.copy(workload("faulting"), tmp_path), PAGES, 100]


def totals_of(answer):
    return {total["event"]: (total["samples"], total["period"]) for total in answer["totals"]}


def totals_by_perf(perf, path):
    text = run("perf", "report", "-i", path, "--stdio", "--no-group", "-n", "-s", "comm", "-g",
               "none", "--no-children", env=perf.env).stdout
    parts = re.findall(r"of events? '(.*?)'\n# Event count \(approx.\): (\d+)\n"
                       r"(.*?)(?=# Samples:|\Z)", text, re.S)
    return {event: (sum(map(int, re.findall(r"% +(\d+) ", rows))), int(period))
            for event, period, rows in parts}


def check_members(answer):
    """The answer is by symbol, with children."""
    counts = {(row["event"].removesuffix(":S"), row["symbol"]): row["children_period"]
              for row in answer["rows"]}
    totals = {event.removesuffix(":S"): period for event, (_, period) in totals_of(answer).items()}

    assert totals["syscalls:sys_enter_madvise"] == PAGES
    assert PAGES <= totals["page-faults"] < PAGES + 1000
    assert counts["cpu-clock", "spin"] > 80e6
    assert counts.get(("page-faults", "spin"), 0) < PAGES / 10


@pytest.mark.parametrize("writer", ["perf", "hindcast"])
def test_every_member_in_a_file_is_reported_as_by_perf(hindcast, faulting, tmp_path, writer):
    perf, path = Perf(tmp_path), tmp_path / "perf.data"
    program = ["perf", "record", "-N", "--no-bpf-event"] if writer == "perf" else \
        [hindcast.path, "record"]
    run(*program, "-o", path, "-g", "-F", 999, "-e", GROUP, "--", *faulting, env=perf.env)
    answer = hindcast.json("report", "-i", path, "--by", "symbol", "--children")

    check_members(answer)
    assert totals_of(answer) == totals_by_perf(perf, path)


def test_every_member_is_reported_live(hindcast, cgroup, faulting):
    """The program is a new file, so its first samples have to wait for their names."""
    done = hindcast.run("report", "-e", GROUP, "--by", "symbol,field:behavior", "--children",
                        "--json", "--cgroup", cgroup.path, "--", *cgroup.wrap(*faulting))
    answer = json.loads(done.stdout)

    check_members(answer)
    assert {row["field:behavior"] for row in answer["rows"]} == {None}


def test_what_was_counted_before_a_dump_begins_is_not_in_it(hindcast, faulting, tmp_path):
    run("perf", "record", "-N", "--no-bpf-event", "-o", tmp_path / "perf.data", "--overwrite",
        "-m", 1, "-F", 999, "-e", "{cpu-clock,page-faults}:S", "--", *faulting,
        env=Perf(tmp_path).env)
    totals = totals_of(hindcast.json("report", "-i", tmp_path / "perf.data"))
    samples, period = totals["cpu-clock"]

    assert 10 < samples < 80 and period < 1.5e6 * samples
    assert totals.get("page-faults", (0, 0))[1] < 100
