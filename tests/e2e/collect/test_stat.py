"""Live `stat`: counters go to the cgroup that ran them up, with BPF and without."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import pytest

from support.cgroups import Cgroup
from support.command import Hindcast, run
from support.counts import WITHOUT_BPF, cpu_time, keyed, spin_in
from support.place import PATIENCE_S
from support.processes import wait_for_name
from support.waiting import wait_until

ALIKE = pytest.mark.host_only("alike on every kernel")
UNREPORTED = pytest.mark.guest_only(
    "without BPF, a stranger's time is ours if the host's kernel does not report its switch")
BOTH_WAYS = pytest.mark.parametrize("launcher", [
    pytest.param([], id="bpf"), pytest.param(WITHOUT_BPF, id="no-bpf", marks=UNREPORTED)])
EACH_WAY_ONCE = pytest.mark.parametrize("launcher", [
    pytest.param([], id="bpf", marks=ALIKE),
    pytest.param(WITHOUT_BPF, id="no-bpf", marks=UNREPORTED)])


@contextlib.contextmanager
def counting(*arguments, launcher=()):
    """Counts while the block runs. Afterwards the dictionary has the answer, and "stderr"."""
    answer = {}
    with subprocess.Popen([*launcher, Hindcast.path, "stat", "--json", *map(str, arguments), "--",
                           "sh", "-c", "echo counting; read _; true"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = []
        while (line := process.stderr.readline()) != "counting\n":
            assert line, said
            said.append(line)
        yield answer
        output, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    answer.update(json.loads(output), stderr="".join(said) + errors)


@BOTH_WAYS
def test_late_removed_and_nested_cgroups_have_their_cpu_time(cgroup, launcher):
    early = cgroup.child("early")
    with counting("-e", "cpu-clock", "--cgroup", cgroup.path, launcher=launcher) as answer:
        late = cgroup.child("late")
        nested = late.child("nested")
        times = [spin_in(each, 200) for each in (early, late, nested)]
        nested.remove()
        nested.create()
        times.append(spin_in(nested, 300))

    assert ("without BPF" in answer["stderr"]) == bool(launcher)
    assert answer["losses"] == []
    assert [(row["cgroup"], row["self"], row["total"], row["ended"]) for row in answer["rows"]] == [
        (cgroup.path, 0, cpu_time(sum(times)), False),
        (early.path, cpu_time(times[0]), cpu_time(times[0]), False),
        (late.path, cpu_time(times[1]), cpu_time(sum(times[1:])), False),
        (nested.path, cpu_time(times[2]), cpu_time(times[2]), True),
        (nested.path, cpu_time(times[3]), cpu_time(times[3]), False)]
    assert len({row["id"] for row in answer["rows"]}) == 5


@pytest.mark.layouts("v1", "hybrid")
def test_cgroups_are_counted_where_perf_event_is_on_v1(cgroup, layout):
    """BPF reads a v1 cgroup another way, and the log has to join the two hierarchies."""
    launcher = [] if layout == "v1" else WITHOUT_BPF
    with counting("-e", "cpu-clock", "--cgroup", cgroup.path, launcher=launcher) as answer:
        child = cgroup.child()
        spent = spin_in(child, 300)

    assert ("without BPF" in answer["stderr"]) == bool(launcher)
    # On v1 nothing tells how much of the slow, emulated move was spent inside.
    assert keyed(answer)[child.path, "cpu-clock"]["self"] == (
        pytest.approx(spent, rel=0.3) if layout == "v1" else cpu_time(spent))


@ALIKE
@pytest.mark.parametrize("launcher", [[], WITHOUT_BPF], ids=["bpf", "no-bpf"])
def test_a_thousand_cgroups_need_no_more_descriptors(cgroup, launcher):
    events = ["cpu-clock", "page-faults", "context-switches", "cpu-migrations"]
    children = [Cgroup(f"{cgroup.path}/{number}", cgroup.roots) for number in range(1000)]
    with counting("-e", ",".join(events), "--cgroup", cgroup.path,
                  launcher=["prlimit", "--nofile=256", *launcher]) as answer:
        spent = spin_in(children[777], 200)
        run("sh", "-c", 'for each; do echo $$ >"$each/cgroup.procs"; sleep 0.001; done', "sh",
            *(child.directories[0] for child in children[::10]))

    rows = keyed(answer)
    assert len(rows) == 1001 * len(events) and answer["losses"] == []
    # Without BPF, only the guest can check the upper bound; see UNREPORTED.
    counted = rows[children[777].path, "cpu-clock"]["total"]
    assert (min(counted, spent) if launcher else counted) == cpu_time(spent)
    assert {child for child in children if rows[child.path, "page-faults"]["total"]} == {
        children[777], *children[::10]}


@pytest.mark.guest_only("where the host's kernel omits a switch, faults are split by time")
def test_counts_agree_with_perf_and_depth_folds_them(cgroup):
    inner = cgroup.child("outer").child("inner")
    with counting("-e", "page-faults", "--cgroup", cgroup.path, "--depth", 1) as answer:
        perf = run("perf", "stat", "-x,", "-a", "-e", "page-faults", "-G", cgroup.path[1:], "--",
                   *inner.wrap("/usr/bin/python3", "-c", "'x' * 20_000_000"))

    faults = pytest.approx(int(perf.stderr.split(",")[0]), rel=0.01)
    assert [(row["cgroup"], row["self"], row["total"]) for row in answer["rows"]] == [
        (cgroup.path, 0, faults), (f"{cgroup.path}/outer", faults, faults)]


@ALIKE
def test_a_group_with_a_hardware_counter_is_read_with_its_times(cgroup):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this machine has no msr PMU, the one kind of hardware that a VM counts")
    short, long = cgroup.child(), cgroup.child()
    with counting("-e", "{cpu-clock,msr/tsc/}", "--cgroup", cgroup.path) as answer:
        times = spin_in(short, 100), spin_in(long, 200)

    rows = keyed(answer)
    assert rows[long.path, "cpu-clock"]["self"] == cpu_time(times[1])
    assert rows[long.path, "msr/tsc/"]["self"] / rows[short.path, "msr/tsc/"]["self"] == (
        pytest.approx(times[1] / times[0], rel=0.1))
    assert not any(row["scaled"] for row in answer["rows"])


@EACH_WAY_ONCE
def test_a_process_is_a_leaf_of_each_cgroup_that_it_ran_in(cgroup, workload, launcher):
    first, second = cgroup.child("first"), cgroup.child("second")
    process = first.start(workload("spin_in"), 200, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    proc = Path(f"/proc/{process.pid}")

    def ran_ns():
        wait_until(lambda: ") S " in (proc / "stat").read_text(), "the process to sleep")
        return int((proc / "schedstat").read_text().split()[0])

    def spin():
        before_ns = ran_ns()
        process.stdin.write(b"\n")
        process.stdin.flush()
        stolen_us = int(process.stdout.readline().split()[1])
        return ran_ns() - before_ns + stolen_us * 1000

    wait_for_name(process, "spin_in")
    ran_ns()
    with counting("-e", "cpu-clock", "--cgroup", cgroup.path, "--pid", process.pid,
                  launcher=launcher) as answer:
        before = spin()
        other = spin_in(first, 200)
        second.adopt(process)
        after = spin()

    assert [(row["cgroup"], row.get("pid"), row["self"], row["total"])
            for row in answer["rows"][1:]] == [
        (first.path, None, cpu_time(other), cpu_time(other + before)),
        (first.path, process.pid, cpu_time(before), cpu_time(before)),
        (second.path, None, pytest.approx(0, abs=5e6), cpu_time(after)),
        (second.path, process.pid, cpu_time(after), cpu_time(after))]


@ALIKE
def test_intervals_adjoin_until_a_signal(cgroup, workload):
    wait_for_name(cgroup.start(workload("spin"), 60_000), "spin")
    with subprocess.Popen([Hindcast.path, "stat", "-e", "task-clock", "--cgroup", cgroup.path,
                           "-I", "100", "--json"], stdout=subprocess.PIPE) as process:
        answers = [json.loads(process.stdout.readline()) for _ in range(4)]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0

    assert all(one["until"] == two["since"] for one, two in zip(answers, answers[1:]))
    assert all(answer["rows"][0]["unit"] == "ns" for answer in answers)
    assert 0 < sum(answer["rows"][0]["total"] for answer in answers) <= 1.05 * sum(
        answer["recorded_ns"] for answer in answers)


@ALIKE
def test_the_table_is_a_tree_of_harmless_names(hindcast, cgroup):
    cgroup.child("a").child("evil\x1b[2J")
    done = hindcast.run("stat", "-e", "cs,software/config=99,name=absent/", "--cgroup",
                        cgroup.path, "-d", "10ms")

    assert "cannot count absent" in done.stderr and "\x1b" not in done.stdout
    header, *lines = done.stdout.splitlines()[2:]
    assert header.split() == ["absent", "self", "cs", "self", "cgroup"]
    assert all(line.split()[:4] == ["n/a", "n/a", "0", "0"] for line in lines)
    assert [line[header.index("cgroup"):][:8] for line in lines] == [
        cgroup.path[:8], "  a", "    evil"]


@ALIKE
@pytest.mark.parametrize("arguments, status, complaint", [
    ("-e cpu-clok", 2, "did you mean cpu-clock"),
    ("-e cs --since 5m", 2, "count from now"),
    ("-e cs -I 1", 2, "the least is 10 ms"),
    ("--pid 1", 2, "add -e EVENT"),
    ("--comm sh", 2, "whole processes"),
    ("-e " + ",".join(f"r{code}" for code in range(1, 18)), 2, "more than 16 events"),
    ("-e cs --pid 2147483647", 1, "there is no process 2147483647"),
    ("-e cs -- /no/such/program", 1, "cannot run /no/such/program"),
])
def test_a_mistake_is_named(hindcast, scope, arguments, status, complaint):
    assert complaint in hindcast.run("stat", *arguments.split(), status=status).stderr
