"""pprof, Perfetto and speedscope files hold what `report` counts."""

import collections
import json
import re

import pytest

from support.command import run
from support.pprof import flat, pprof

pytestmark = pytest.mark.host_only("needs nothing of the kernel")

HOSTILE = b'<"\\\x1b[2J\n\xff'
AS_JSON = '<"\\\x1b[2J\n\ufffd'


@pytest.fixture(scope="module")
def saved(history, scope, workload, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "saved"
    scope.child("plain").run(workload("spin"), 300, "worker")
    run(*scope.child("odd").wrap(workload("spin"), 150), HOSTILE)
    scope.child("asleep").run("sleep", "0.1")
    # Twice, since a second's readings may be stored after its samples.
    history.settle()
    history.settle()
    history.run("snapshot", "-o", path, "--only-event", "cpu-*")
    return path


@pytest.fixture(scope="module")
def report(hindcast, saved):
    def totals(by, value, *selectors):
        rows = hindcast.json("report", "-i", saved, "--by", by, *selectors)["rows"]
        assert rows
        return {row[by]: row[value] for row in rows}

    return totals


def export(hindcast, saved, kind, *options):
    path = saved.with_suffix(f".{kind}")
    hindcast.run("export", "--format", kind, "-i", saved, "-o", path, *options)
    return path


def test_pprof_finds_the_totals_of_report(hindcast, saved, report, scope):
    path = export(hindcast, saved, "pprof")
    assert flat(path, "samples") == report("symbol", "samples")
    assert flat(path, "cpu") == report("symbol", "period")
    assert (flat(path, "cpu", "-tagfocus=cgroup=/plain$")
            == report("symbol", "period", "--cgroup", f"{scope.path}/plain"))


def test_pprof_has_mappings_lines_and_harmless_names(hindcast, saved, workload):
    raw = pprof(export(hindcast, saved, "pprof", "--inline"), "-raw")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", workload("spin")).stdout)[1]
    assert f"{workload('spin')} {build_id} [FN][FL][LN]" in raw
    assert re.search(r"spin_inner \S+\.[ch]:[1-9]", raw)
    assert "PeriodType: cpu nanoseconds\nPeriod: 10101010\n" in raw
    assert 'comm:[<"\\\\x1b[2J\\n\ufffd]' in raw


def test_time_off_the_cpu_is_exported_on_request(history, saved, scope, tmp_path):
    question = "--only-event", "off-cpu", "--cgroup", f"{scope.path}/asleep"
    (total,) = history.json("report", *question)["totals"]
    history.run("export", "--format", "pprof", "-o", tmp_path / "blocked", *question)
    assert sum(flat(tmp_path / "blocked", "off-cpu").values()) == total["period"] > 90e6
    events = json.loads(history.run("export", "--format", "perfetto", *question).stdout)
    assert sum(event["args"]["period"] for event in events["traceEvents"]
               if event.get("cat") == "sample" and event["args"]["stack"]) == total["period"]


def test_events_keep_their_own_totals(hindcast, cgroup, workload, tmp_path):
    data = tmp_path / "perf.data"
    cgroup.run(hindcast.path, "record", "-g", "-e", "cpu-clock,page-faults", "-o", data, "--",
               workload("spin"), 50)
    path = export(hindcast, data, "pprof")
    totals = hindcast.json("report", "-i", data)["totals"]
    assert len(totals) == 2
    for total in totals:
        assert sum(flat(path, f"{total['event']}-samples").values()) == total["samples"]
    profiles = json.loads(export(hindcast, data, "speedscope").read_text())["profiles"]
    assert ({profile["name"]: sum(profile["weights"]) for profile in profiles}
            == {total["event"]: total["period"] for total in totals})


def test_an_empty_answer_is_a_valid_file(hindcast, saved):
    nobody = "--comm", "nobody"
    raw = pprof(export(hindcast, saved, "pprof", *nobody), "-raw")
    assert "samples/count cpu/nanoseconds" in raw
    assert json.loads(export(hindcast, saved, "speedscope", *nobody).read_text())["profiles"] == []
    trace = json.loads(export(hindcast, saved, "perfetto", *nobody).read_text())
    assert not [event for event in trace["traceEvents"] if event.get("cat") == "sample"]


def test_speedscope_runs_from_the_thread_to_the_leaf(hindcast, saved, report):
    file = json.loads(export(hindcast, saved, "speedscope").read_text(encoding="utf-8"))
    (profile,) = file["profiles"]
    roots, leaves = collections.Counter(), collections.Counter()
    for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
        roots[file["shared"]["frames"][stack[0]]["name"]] += weight
        leaves[file["shared"]["frames"][stack[-1]]["name"]] += weight
    assert roots == report("comm", "period") and AS_JSON in roots
    assert leaves == report("symbol", "period")
    assert (profile["unit"], profile["endValue"]) == ("nanoseconds", roots.total())


def test_perfetto_has_threads_samples_and_counters(hindcast, saved, report, scope):
    trace = json.loads(export(hindcast, saved, "perfetto").read_text(encoding="utf-8"))
    events = trace["traceEvents"]
    names = {event["args"]["name"] for event in events if event.get("name") == "thread_name"}
    assert {"worker", AS_JSON} <= names

    stacks, leaves, tids = collections.defaultdict(list), [], []
    for event in events:
        if event["ph"] == "B":
            stacks[event["tid"]].append(event["name"])
        elif event["ph"] == "E":
            stacks[event["tid"]].pop()
        elif event.get("cat") == "sample":
            leaves.append((event["args"].get("stack") or stacks[event["tid"]][::-1])[0])
            tids.append(event["tid"])
    assert not any(stacks.values())
    assert collections.Counter(leaves) == report("symbol", "samples")
    assert collections.Counter(tids) == report("tid", "samples")

    def area_ns(name):
        track = [(event["ts"], event["args"]["(seconds per second)"]) for event in events
                 if event["ph"] == "C" and event["name"] == f"{scope.path}/plain {name}"]
        return sum((end - start) * value * 1000
                   for (start, value), (end, _) in zip(track, track[1:]))

    sampled_ns = report("cgroup", "period")[f"{scope.path}/plain"]
    assert area_ns("sampled cpu-clock") == pytest.approx(sampled_ns, rel=0.001)
    assert area_ns("cpu-usage") == pytest.approx(300e6, rel=0.1)
