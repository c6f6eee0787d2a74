"""Every sample bears the thread name, process and cgroup that it had at that instant."""

import os
import subprocess
import time

import pytest

from support.expect import samples_for, share
from support.place import IN_GUEST, PATIENCE_S
from support.sessions import NOBODY
from support.stacks import wait_for_libc
from support.workloads import write_spinner

# Each of these has broken some tool's parser of /proc/PID/stat, perf script or folded stacks.
AWKWARD_NAMES = ["a b 12", "x [w]", ") R 1 (", "semi;colon", "new\nline", ""]


def start_named_threads(cgroup, workload, duration_ms, names):
    """Returns once the threads have their names. They spin when finish() is called."""
    process = cgroup.start(workload("named_threads"), duration_ms, *names,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


def finish(process):
    process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0


def test_each_name_of_a_renamed_thread_gets_the_samples_of_its_time(history, cgroup, workload):
    cgroup.run(workload("renames"), 250, "larva", "pupa", "moth")
    history.settle()

    samples = history.samples("comm", "--cgroup", cgroup.path)
    assert samples["larva"] == samples_for(250)
    assert samples["pupa"] == samples_for(500)
    assert samples["moth"] == samples_for(750)

    [task] = history.ps("--cgroup", cgroup.path)
    assert task["comm"] == "moth"
    assert [(name["name"], name["exec"]) for name in task["names"]][-4:] == [
        ("renames", True), ("larva", False), ("pupa", False), ("moth", False)]


def test_thread_and_process_names_are_both_kept(history, cgroup, workload):
    finish(start_named_threads(cgroup, workload, 400, ["reader", "writer"]))
    history.settle()

    samples = history.samples("process,comm", "--cgroup", cgroup.path)
    reader, writer = samples["named_threads", "reader"], samples["named_threads", "writer"]
    assert reader + writer == samples_for(800)
    assert min(reader, writer) >= 10
    assert history.samples("process", "--cgroup", cgroup.path)["named_threads"] >= reader + writer


@pytest.mark.parametrize("named", [
    pytest.param("while recording", marks=pytest.mark.host_only("records hold a name as it is")),
    "before recording"])
def test_awkward_thread_names_stay_whole(daemon, cgroup, workload, named):
    if named == "while recording":
        daemon.start()
    process = start_named_threads(cgroup, workload, 150, AWKWARD_NAMES)
    if named == "before recording":
        daemon.start()
    wait_for_libc(daemon)
    finish(process)
    daemon.settle()

    threads = daemon.ps("--pid", process.pid)
    assert sorted(row["comm"] for row in threads) == sorted([*AWKWARD_NAMES, "named_threads"])
    assert {(row["ppid"], row["cgroup"]) for row in threads} == {(os.getpid(), cgroup.path)}

    samples = daemon.samples("comm", "--pid", process.pid)
    assert sum(samples[name] for name in AWKWARD_NAMES) == samples_for(150 * len(AWKWARD_NAMES))

    stacks = daemon.folded("--pid", process.pid)
    assert sum(count for _, count in stacks) == sum(samples.values())
    spinning = [frames for frames, _ in stacks if frames[-1] == "spin_in_thread"]
    assert len({frames[0] for frames in spinning}) == len(AWKWARD_NAMES)
    assert len({tuple(frames[1:]) for frames in spinning}) == 1


def test_a_reused_pid_is_another_task(history, cgroup, workload, tmp_path):
    early, late = cgroup.child("early"), cgroup.child("late")
    first = early.start(write_spinner(tmp_path / "first", "first_job"), 300)
    assert first.wait(PATIENCE_S) == 0
    late.run(workload("with_pid"), first.pid, write_spinner(tmp_path / "second", "second_job"), 600)
    history.settle()

    selectors = "--cgroup", cgroup.path, "--pid", first.pid
    samples = history.samples("cgroup,comm", *selectors)
    assert samples[early.path, "first"] == samples_for(300)
    assert samples[late.path, "second"] == samples_for(600)
    jobs = {key for key in history.samples("comm,symbol", *selectors) if "_job" in str(key[1])}
    assert jobs == {("first", "first_job"), ("second", "second_job")}

    older, newer = sorted(history.ps(*selectors), key=lambda row: row["start"])
    assert (older["comm"], older["cgroup"]) == ("first", early.path)
    assert (newer["comm"], newer["cgroup"]) == ("second", late.path)
    assert older["end"] <= newer["start"]


def test_a_task_that_moves_is_counted_in_each_cgroup_for_its_time_there(history, cgroup, workload):
    source, target = cgroup.child("source"), cgroup.child("target")
    process = source.start(workload("spin"), 600_000, "migrant")
    history.wait_for_samples(10, "--cgroup", source.path, "--comm", "migrant")
    target.adopt(process)
    moved = f"@{time.time():.6f}"
    history.wait_for_samples(20, "--comm", "migrant", "--since", moved)

    assert history.samples("cgroup", "--comm", "migrant").keys() == {source.path, target.path}
    assert share(history.samples("cgroup", "--comm", "migrant", "--since", moved), target.path) == 1


@pytest.mark.parametrize("set_id", [False, True], ids=["plain", "set-id"])
def test_a_program_run_by_a_second_thread_has_its_own_names(history, cgroup, workload, tmp_path,
                                                            set_id):
    program = write_spinner(tmp_path / "successor", "next_job")
    if set_id:
        os.chown(program, NOBODY, NOBODY)
        program.chmod(0o6755)
    cgroup.run(workload("hand_over"), "exec", program, 1500)
    history.settle()

    samples = history.samples_under("process,comm,symbol", "--cgroup", cgroup.path)
    assert samples["successor", "successor", "next_job"] == samples_for(1500)
    tasks = history.ps("--cgroup", cgroup.path)
    assert sorted(task["comm"] for task in tasks if task["end"]) == ["hand_over", "successor"]


def test_a_thread_that_outlives_its_leader_keeps_its_names(history, cgroup, workload):
    cgroup.run(workload("hand_over"), "exit", 1500)
    history.settle()

    samples = history.samples_under("process,comm,symbol", "--cgroup", cgroup.path)
    assert samples["hand_over", "heir", "outlive_leader"] == samples_for(1500)


@pytest.mark.host_only("is too slow under emulation")
def test_thousands_of_short_processes_are_all_attributed(history, cgroup, workload):
    count = 4000
    script = 'for i in $(seq "$1"); do "$2" 0 "short-$i" & echo "$! short-$i"; wait; done'
    output = cgroup.run("sh", "-c", script, "sh", count, workload("spin"), timeout=3 * PATIENCE_S)
    started = {(int(pid), name) for pid, name in map(str.split, output.stdout.splitlines())}
    assert len(started) == count
    history.settle()

    rows = [row for row in history.ps("--cgroup", cgroup.path) if "short-" in row["comm"]]
    assert sorted((row["pid"], row["comm"]) for row in rows) == sorted(started)
    assert {row["cgroup"] for row in rows} == {cgroup.path}
    assert all(row["end"] for row in rows)

    sampled = history.samples("pid,comm", "--cgroup", cgroup.path)
    strays = [key for key in sampled if key[1] not in ("sh", "seq", "spin") and key not in started]
    assert sampled and not strays


def test_a_task_keeps_its_name_and_cgroup_while_it_exits(daemon, cgroup, workload):
    daemon.configure(frequency=499)
    daemon.start()
    cgroup.run(workload("slow_exit"), 32 if IN_GUEST else 512)
    daemon.stop()

    exiting = [frames for frames, _ in daemon.folded("--cgroup", cgroup.path)
               if "do_exit_[k]" in frames]
    assert {frames[0] for frames in exiting} == {"slow_exit"}
    assert daemon.samples("cgroup").keys() == {cgroup.path}
