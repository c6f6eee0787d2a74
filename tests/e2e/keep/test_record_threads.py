"""Several threads drain `record`'s rings into one file, which reads as if one had."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.place import PATIENCE_S
from support.recorder import NUMBERED, Recorder, perf

CPUS = sorted(os.sched_getaffinity(0))[:2]
HITS = 15000  # a CPU; over a megabyte, which is several compressed records

pytestmark = [pytest.mark.host_only("starts perf many times"),
              pytest.mark.skipif(len(CPUS) < 2, reason="there is only one CPU")]


def flood(workload):
    """A script that floods both CPUs at once."""
    return "".join(f"taskset -c {cpu} {workload('numbered')} {HITS} 0 & " for cpu in CPUS) + "wait"


def while_stopped(script, recorder="$PPID"):
    """Both rings are full when the recorder goes on, so each of its threads gets one."""
    return f"kill -STOP {recorder}; {script}; kill -CONT {recorder}"


def hits_by_cpu(*files):
    """The numbers that perf finds, which must come in order of time and from a named task."""
    found, times = {cpu: [] for cpu in CPUS}, []
    for file in files:
        for cpu, time, number in re.findall(
                r"numbered +\[(\d+)\] +([\d.]+):.*offset: (\w+)",
                perf("script", "-i", file, "--ns", "-F", "comm,cpu,time,trace")):
            found[int(cpu)].append(int(number, 16))
            times.append(int(time.replace(".", "")))
    assert len(files) > 1 or times == sorted(times)
    return found


def written_by_helpers(pid):
    """How many bytes each draining thread but the first has written."""
    return [int(re.search(r"wchar: (\d+)", (task / "io").read_text())[1])
            for task in Path(f"/proc/{pid}/task").iterdir()
            if (task / "comm").read_text() == "hindcast-drain\n"]


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_pipe_carries_each_event_of_two_cpus_once(hindcast, scope, workload, tmp_path, options):
    done = subprocess.run([hindcast.path, "record", "--threads=2", *NUMBERED, *options, "-m", "4M",
                           "sh", "-c", while_stopped(flood(workload))],
                          capture_output=True, check=True, timeout=PATIENCE_S)
    (tmp_path / "piped").write_bytes(done.stdout)

    assert hits_by_cpu(tmp_path / "piped") == {cpu: list(range(HITS)) for cpu in CPUS}
    assert f"{2 * HITS} samples".encode() in done.stderr


def test_threads_share_the_work_across_commands_and_dumps(hindcast, cgroup, workload, tmp_path):
    inside = cgroup.child("in")
    recording = Recorder(cgroup.child("home"), tmp_path, "--threads=2", "-z", "-m", "4M", *NUMBERED,
                         "-a", "-G", inside.path, "--switch-output")
    inside.run("sh", "-c", while_stopped(flood(workload), recording.process.pid))
    first = recording.dump()
    [written] = written_by_helpers(recording.process.pid)
    running = inside.start("sh", "-c", flood(workload))
    recording.dump()
    running.wait(PATIENCE_S)
    recording.stop()

    assert written > HITS
    assert hits_by_cpu(*recording.dumps()) == {cpu: 2 * list(range(HITS)) for cpu in CPUS}
    rows = hindcast.json("report", "-i", first, "--by", "comm")["rows"]
    assert [(row["comm"], row["samples"]) for row in rows] == [("numbered", 2 * HITS)]


def test_the_losses_of_all_threads_add_up(hindcast, scope, workload, tmp_path):
    script = f"{while_stopped(flood(workload))}; {flood(workload)}"
    done = hindcast.run("record", "--threads", "-z", *NUMBERED, "-m", "256K", "-o",
                        tmp_path / "out", "sh", "-c", script)

    lost = 4 * HITS - sum(map(len, hits_by_cpu(tmp_path / "out").values()))
    losses = hindcast.json("report", "-i", tmp_path / "out")["losses"]
    assert f"lacks {lost} records" in done.stderr
    assert sum(loss["count"] for loss in losses if loss["kind"] == "lost-records") == lost


def test_max_size_counts_what_every_thread_wrote(hindcast, scope, workload, tmp_path):
    done = hindcast.run("record", "--threads=2", *NUMBERED, "-m", "4M", "--max-size", "2M", "-o",
                        tmp_path / "out", "sh", "-c",
                        f"{while_stopped(flood(workload))}; exec sleep {PATIENCE_S}")

    assert "has reached --max-size" in done.stderr


def test_a_few_cpus_get_one_thread(cgroup, tmp_path):
    recording = Recorder(cgroup, tmp_path, "-z", *NUMBERED, "-C", ",".join(map(str, CPUS)), "-G",
                         cgroup.path)

    assert written_by_helpers(recording.process.pid) == []
    recording.stop()


def test_threads_that_would_record_themselves_are_refused(hindcast, scope):
    done = hindcast.run("record", "--dry-run", "--threads", *NUMBERED, "--exclude-perf", status=2)

    assert "--exclude-perf hides only one thread" in done.stderr
