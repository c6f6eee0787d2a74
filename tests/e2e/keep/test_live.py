"""Questions about events that are recorded for them: -e, fields, `events` and probes."""

import json
import re
import signal
import subprocess
import time

import pytest

from support.command import run
from support.expect import samples_for
from support.instants import seconds
from support.live import losses_of
from support.perf import Perf
from support.place import PATIENCE_S

host_only = pytest.mark.host_only("alike on every kernel")
WRITE = "syscalls:sys_enter_write"


def test_events_come_in_order_with_who_when_and_what_and_the_kernel_filters(live, cgroup):
    before = time.time()
    events = live.lines("events", "-e", WRITE, "--filter", "count > 100",
                        "-e", "sched:sched_process_exec",
                        errands="write 300 write 5 nap 150 write 4000 write 101")
    times = [seconds(event["time"]) for event in events]

    assert events[0]["fields"]["filename"] == live.errands
    assert [event["fields"]["count"] for event in events[1:]] == [300, 4000, 101]
    assert {(event["comm"], event["cgroup"], event["tid"]) for event in events} == {
        ("errands", cgroup.path, events[0]["fields"]["pid"])}
    assert before < times[0] and times == sorted(times) and times[-1] < time.time()


@host_only
def test_report_groups_by_a_field_and_sums_another_in_each_interval(live, cgroup):
    reports = live.lines("report", "-e", "syscalls:sys_exit_write," + WRITE, "--comm", "errands",
                         "--by", "field:count,cgroup", "--sum", "count", "-I", "200ms",
                         errands="times 7 write 10 nap 450 times 3 write 1000")
    rows = [(number, row) for number, report in enumerate(reports) for row in report["rows"]]

    def totals(count):
        chosen = [row for _, row in rows if row["field:count"] == count]
        return sum(row["samples"] for row in chosen), sum(row["sum"] or 0 for row in chosen)

    assert (totals(10), totals(1000), totals(None)) == ((7, 70), (3, 3000), (10, 0))
    assert all((row["sum"] is None) == (row["event"] != WRITE) for _, row in rows)
    assert {row["cgroup"] for _, row in rows} == {cgroup.path}
    assert (max(number for number, row in rows if row["field:count"] == 10) + 2
            <= min(number for number, row in rows if row["field:count"] == 1000))
    assert [report["since"] for report in reports[1:]] == [each["until"] for each in reports[:-1]]


@host_only
def test_a_flood_keeps_its_names_across_an_exec(hindcast, workload):
    script = f'"{workload("errands")}" flood 200000; exec "{workload("errands")}" flood 7'
    answer = json.loads(
        hindcast.run("report", "-e", "raw_syscalls:sys_enter", "--by", "comm,field:syscall",
                     "--json", "--only-command", "--", "sh", "-c", script).stdout)
    calls = {(row["comm"], row["field:syscall"]): row["samples"] for row in answer["rows"]}

    assert not answer["losses"]
    assert calls["errands", "fsync"] == 200_007
    assert calls["sh", "execve"] == 2 and ("errands", "execve") not in calls
    assert calls["errands", "exit_group"] == 2 and ("sh", "exit_group") not in calls


@host_only
def test_what_is_kept_and_what_is_lost_add_up(live):
    answer = live.json("report", "-e", "syscalls:sys_enter_fsync", "--by", "comm",
                       errands=f"signal {signal.SIGSTOP:d} flood 900000 signal {signal.SIGCONT:d}")

    assert losses_of(answer, "lost-records") > 0
    assert answer["rows"][0]["samples"] + losses_of(answer, "lost-records") == 900_000


@host_only
def test_commands_that_read_twice_work_live_and_a_snapshot_keeps_fields(hindcast, live, tmp_path):
    snapshot = tmp_path / "live.hindcast"
    live.run("snapshot", "-o", snapshot, "-e", f"cpu-clock/freq=99/,{WRITE}",
             errands="burn 500 write 123 write 123 write 77")
    by_count = hindcast.json("report", "-i", snapshot, "--only-event", WRITE, "--comm", "errands",
                             "--by", "field:count")["rows"]
    clock = hindcast.json("report", "-i", snapshot, "--only-event", "cpu-*", "--by", "symbol",
                          "--children")["rows"]

    assert {row["field:count"]: row["samples"] for row in by_count} == {123: 2, 77: 1}
    assert {row["symbol"]: row["children_samples"] for row in clock}["main"] == samples_for(500)


@host_only
def test_pictures_exports_and_tasks_are_had_live(live, cgroup, tmp_path):
    clock = "-e", "cpu-clock"
    live.run("flame", *clock, "-o", tmp_path / "flame.svg", errands="burn 50")
    folded = live.run("export", *clock, "--format", "folded", errands="burn 100").stdout
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    [task] = [row for row in live.json("ps", *clock, errands="burn 10")["rows"]
              if row["comm"] == "errands"]

    assert "<title>main" in (tmp_path / "flame.svg").read_text()
    assert sum(int(count) for stack, count in stacks if ";main" in stack) == samples_for(1000)
    assert task["cgroup"] == cgroup.path and task["start"] < task["end"]


@host_only
def test_it_ends_at_a_signal_with_its_answer_and_quietly_at_a_closed_pipe(hindcast, cgroup, live):
    cgroup.start(live.errands, "times", 100_000, "nap", 10)
    watch = ["-e", "syscalls:sys_enter_clock_nanosleep", "--cgroup", cgroup.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen([hindcast.path, "events", *watch], **pipes) as events:
        assert " errands " in events.stdout.readline()
        events.stdout.close()
        assert (events.wait(PATIENCE_S), events.stderr.read()) == (0, "")
    with subprocess.Popen([hindcast.path, "report", *watch, "--by", "comm", "-I", "100ms",
                           "--json"], **pipes) as report:
        report.stdout.readline()
        report.send_signal(signal.SIGINT)
        assert json.loads(report.stdout.readlines()[-1])["recorded_ns"] > 0
        assert report.wait(PATIENCE_S) == 0
    assert hindcast.json("report", *watch, "--by", "comm", "-d", "0.1s")["recorded_ns"] == 10**8


@host_only
def test_a_cgroup_that_is_made_anew_is_followed(hindcast, cgroup, live):
    with subprocess.Popen([hindcast.path, "report", "-e", "syscalls:sys_enter_clock_nanosleep",
                           "--cgroup", cgroup.path, "--by", "comm", "-I", "100ms", "-d", "20s",
                           "--json"], stdout=subprocess.PIPE) as asker:
        reports = map(json.loads, asker.stdout)
        next(reports)
        cgroup.remove()
        cgroup.create()
        cgroup.start(live.errands, "times", 100_000, "nap", 10)
        replaced = 0
        for report in reports:
            replaced += losses_of(report, "scope-replaced")
            if report["rows"]:
                break
        asker.terminate()

    assert report["rows"] and replaced == 1


def test_a_uprobe_has_its_arguments_and_its_result(live):
    place = f"{live.errands}:errand"
    events = live.lines("events", "-e", f"uprobe:{place},uretprobe:{place}",
                        errands="nap 1 nap 20")

    assert [(event["fields"].get("arg1"), event["fields"].get("arg2"),
             event["fields"].get("retval")) for event in events] == [
        (1, 7, None), (None, None, 8), (20, 7, None), (None, None, 27)]


@host_only
def test_events_have_their_stacks_on_request(live):
    probed, written = live.lines("events", "-e", f"uprobe:{live.errands}:errand,{WRITE}",
                                 "--stacks", errands="nap 100 write 1")

    assert probed["stack"][0] == "errand" and "main" in probed["stack"]
    assert any("write" in name for name in written["stack"])


@host_only
@pytest.mark.parametrize("flood", [
    "map 17000",
    f"signal {signal.SIGSTOP:d} rename 3000 signal {signal.SIGCONT:d}",  # or it would keep up
], ids=["mappings", "names"])
@pytest.mark.parametrize("before, is_loss", [("", False), ("write 1 nap 700", True)])
def test_evicted_names_are_a_loss_only_of_a_sampled_program(live, before, flood, is_loss):
    answer = live.json("report", "-e", WRITE, "--by", "symbol", errands=f"{before} {flood}")

    assert (losses_of(answer, "evicted-names") > 0) == is_loss


@pytest.mark.guest_only("the host's kernel may have no kprobes")
def test_kprobes_count_and_time_a_kernel_function(live):
    answer = live.json("latency", "--from", "kprobe:hrtimer_nanosleep", "--to",
                       "kretprobe:hrtimer_nanosleep", errands="times 5 nap 20")
    refused = live.run("events", "-e", "kprobe:no_such_function", errands="", status=1)

    assert answer["count"] == 5 and answer["min_ns"] >= 20_000_000
    assert "no such function" in refused.stderr


@host_only
@pytest.mark.parametrize("writer", ["perf", "hindcast"])
def test_fields_agree_with_perf_script(hindcast, workload, tmp_path, writer):
    events = ("sched:sched_switch,sched:sched_process_exec,sched:sched_process_fork,"
              "sched:sched_process_exit,signal:signal_generate,raw_syscalls:sys_exit")
    script = f'{workload("errands")} times 5 nap 1 begin 999; kill -CONT $$'
    path = tmp_path / "perf.data"
    perf = Perf(tmp_path)
    recorder = ["perf", "record", "-q", "--no-bpf-event"] if writer == "perf" else [
        hindcast.path, "record"]
    # perf mounts tracefs where it finds none.
    run("unshare", "--mount", *recorder, "-e", events, "-o", path, "--", "sh", "-c", script,
        env=perf.env)
    theirs = run("perf", "script", "-i", path, "-F", "event,trace", env=perf.env).stdout
    ours = hindcast.run("events", "-i", path).stdout.splitlines()
    compared = set()

    assert len(ours) == len(theirs.splitlines())
    for own, line in zip(ours, theirs.splitlines()):
        event, text = line.split(None, 1)
        fields = dict(re.findall(r"(\w+)=(\S+)", own.partition(f" {event}")[2]))
        expected = dict(re.findall(r"(\w+)=(\S+)", text))
        if event == "raw_syscalls:sys_exit:":
            expected = dict(zip(("id", "ret"), re.findall(r"-?\d+", text)))
        elif event == "sched:sched_process_fork:":
            expected["parent_comm"], expected["parent_pid"] = map(expected.pop, ("comm", "pid"))
        elif event == "signal:signal_generate:":
            expected["group"], expected["result"] = map(expected.pop, ("grp", "res"))
        expected.pop("group_dead", None)  # a word to perf, and a number to us
        assert expected and expected.items() <= fields.items(), f"{own}\n{line}"
        compared.add(event.rstrip(":"))
    assert compared == set(events.split(","))


@host_only
@pytest.mark.parametrize("words, status, message", [
    (f"report -e {WRITE} --by field:cuont", 1, "did you mean count?"),
    (f"report -e {WRITE} --filter nonsense==1", 1, "refuses the filter 'nonsense==1'"),
    ("report -e sched:sched_process_exec --sum filename", 1, "is text"),
    ("report -e cpu-clock --filter a==1", 1, "not a tracepoint"),
    ("report -e cpu-clock --since 5m", 2, "give --duration"),
    ("report -e cpu-clock -i perf.data", 2, "--only-event"),
    ("report -i perf.data --filter a==1", 2, "--filter is for live events"),
    ("events -e uprobe:ERRANDS:no_such", 1, "has no function no_such"),
    ("events -e uprobe:/etc/passwd:main", 1, "not an ELF"),
    ("latency runqueu", 2, "did you mean runqueue?"),
    (f"latency --from {WRITE}", 2, "say what to measure"),
    (f"latency --from {WRITE} --to syscalls:sys_exit_write --key fd", 1, "has no field 'fd'"),
])
def test_mistakes_are_named(live, words, status, message):
    done = live.run(*words.replace("ERRANDS", live.errands).split(), errands="write 1",
                    status=status)

    assert message in done.stderr
