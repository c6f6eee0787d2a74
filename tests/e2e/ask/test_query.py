"""report, ps and export, asked about a real recording of known work."""

import time
from datetime import datetime, timezone
from itertools import dropwhile
from types import SimpleNamespace

import pytest

from support.expect import samples_for
from support.instants import seconds

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


@pytest.fixture(scope="module")
def work(history, scope, workload):
    """300 ms under the name early in one cgroup, then 600 ms under late in another."""
    first, second = scope.child("first"), scope.child("second")
    start = time.time()
    first.run(workload("spin"), 300, "early")
    middle = time.time()
    second.run(workload("spin"), 600, "late")
    end = time.time()
    history.settle()
    return SimpleNamespace(first=first.path, second=second.path, start=start, middle=middle,
                           end=end)


def test_selectors_agree_with_grouping(history, scope, work):
    samples = history.samples("comm")
    assert (samples["early"], samples["late"]) == (samples_for(300), samples_for(600))
    [row] = history.report("pid", "--comm", "late")
    for selector in [("--cgroup", work.second), ("--cgroup", f"{scope.path}/sec*"),
                     ("--pid", row["pid"]), ("--comm", "l?te"), ("--since", f"@{work.middle}")]:
        selected = history.samples("comm", *selector)
        assert selected["late"] == samples["late"] and "early" not in selected


def test_each_spelling_of_a_time_gives_the_same_range(history, work):
    second = int(work.start)
    utc = datetime.fromtimestamp(second, timezone.utc)
    local = datetime.fromtimestamp(second + 9 * 3600, timezone.utc)
    for text in [f"@{second}", utc.isoformat(), f"{local:%F %T}", f"{local:%T}"]:
        answer = history.json("report", "--since", text, env={"TZ": "JST-9"})
        assert seconds(answer["since"]) == second
    answer = history.json("report", "--at", f"@{second}", "--window", "10s")
    assert (seconds(answer["since"]), seconds(answer["until"])) == (second - 5, second + 5)


def test_steps_of_time_add_up(history, work):
    rows = history.report("time:100ms", "--comm", "late")
    times = [seconds(row["time"]) for row in rows]
    assert len(rows) >= 5 and times == sorted(times)
    assert work.middle - 0.1 <= times[0] and times[-1] <= work.end
    assert sum(row["samples"] for row in rows) == history.samples("comm")["late"]


def test_children_count_callers(history, work):
    rows = {row["symbol"]: row for row in history.report("symbol", "--children", "--comm", "late")}
    assert rows["spin_outer"]["samples"] == 0
    assert rows["spin_outer"]["children_samples"] == samples_for(600)
    assert sum(row["samples"] for row in rows.values()) == history.samples("comm")["late"]


def test_the_table_leads_with_the_heaviest_row(history, work):
    selectors = "--cgroup", work.first, "--cgroup", work.second
    lines = history.run("report", "--limit", 1, *selectors).stdout.splitlines()
    titles, row, rest, *_ = dropwhile(lambda line: "SHARE" not in line, lines)
    assert titles.split() == ["SHARE", "SPENT", "SAMPLES", "CGROUP", "COMM", "SYMBOL"]
    assert row.split()[-3:] == [work.second, "late", "spin_inner"]
    assert "--limit 0" in rest


def test_folded_counts_match_the_report(history, work, tmp_path):
    arguments = "export", "--format", "folded", "--comm", "late"
    stacks = history.folded("--comm", "late")
    assert sum(count for _, count in stacks) == history.samples("comm")["late"]
    frames, _ = max(stacks, key=lambda line: line[1])
    assert frames[0] == "late" and frames[-3:] == ["main", "spin_outer", "spin_inner"]
    assert history.run(*arguments, "-o", tmp_path / "out").stdout == ""
    assert (tmp_path / "out").read_text() == history.run(*arguments).stdout


def test_ps_gives_an_exited_task_its_times_and_names(history, work):
    [task] = history.ps("--comm", "late")
    assert work.middle <= seconds(task["start"]) <= seconds(task["end"]) - 0.6 <= work.end
    assert (task["cgroup"], task["container"]) == (work.second, None)
    assert "→ late" in history.run("ps", "--pid", task["pid"]).stdout
    assert history.ps("--comm", "late", "--until", f"@{work.middle}") == []


def test_a_store_reads_the_same_as_an_input(hindcast, history, work):
    question = "report", "--by", "comm,symbol", "--cgroup", work.second
    rows = history.json(*question)["rows"]
    assert rows and hindcast.json(*question, "-i", history.store)["rows"] == rows


@pytest.mark.parametrize("selector", [("--cgroup", "/elsewhere"), ("--until", "1d")])
def test_an_empty_answer_says_what_is_covered(history, scope, work, selector):
    assert history.json("report", *selector)["rows"] == []
    said = history.run("report", *selector).stderr
    assert "the history covers 2" in said and f"scope of the recording: {scope.path}\n" in said


def test_a_restart_is_a_gap_that_a_task_lives_through(daemon, cgroup):
    sleeper = cgroup.start("sleep", 600)
    daemon.start().settle()
    daemon.stop()
    stopped = time.time()
    time.sleep(2)
    daemon.start().settle()
    answer = daemon.json("ps", "--pid", sleeper.pid)
    [gap] = [loss for loss in answer["losses"] if loss["kind"] == "gap"]
    assert seconds(gap["since"]) <= stopped <= seconds(gap["until"]) - 1
    [row] = answer["rows"]
    assert ([name["name"] for name in row["names"]], row["end"]) == (["sleep"], None)
