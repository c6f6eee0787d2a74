"""`latency`, against workloads whose waits are known and the kernel's own account of them."""

import json
import os
import signal

import pytest

from support.live import losses_of

host_only = pytest.mark.host_only("alike on every kernel")
MS = 1_000_000
BY_DESCRIPTOR = ["--from", "syscalls:sys_enter_fsync", "--to", "syscalls:sys_enter_fdatasync",
                 "--key", "fd", "--by", "field:fd"]


def test_the_run_queue_agrees_with_schedstat_though_the_hog_is_elsewhere(
        hindcast, scope, cgroup, live):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with scope.child() as other:
        other.start(*pin, live.errands, "burn", 100_000)
        done = hindcast.run(
            "latency", "runqueue", "--cgroup", cgroup.path, "--by", "cgroup,pid", "--json", "--",
            # It forks inside the cgroup, so that the kernel's account and ours begin together.
            *cgroup.wrap("sh", "-c", '"$@" & wait; echo $!', "sh", *pin, live.errands,
                         *"times 30 nap 10 burn 400 schedstat 0".split()),
        )
    answer = json.loads(done.stdout)
    _, waited_ns, runs, pid = map(int, done.stderr.split()[-4:])
    row, = (row for row in answer["rows"] if row["pid"] == pid)

    assert row["cgroup"] == cgroup.path
    assert row["count"] == pytest.approx(runs, rel=0.1, abs=8) and runs > 30
    assert row["total_ns"] == pytest.approx(waited_ns, rel=0.1)
    assert sum(bucket["count"] for bucket in row["histogram"]) == row["count"]


@host_only
def test_the_idle_task_has_no_wait(hindcast, live):
    done = hindcast.run("latency", "runqueue", "--pid", 0, "--json", "--", live.errands,
                        "times", 20, "nap", 10)

    assert json.loads(done.stdout)["count"] == 0
    assert "no beginning in the selected tasks" in done.stderr


@host_only
def test_a_slow_system_call_is_shown_with_its_stacks_though_it_spans_chunks(live):
    answer = live.json("latency", "syscall", "--slower-than", "300ms", "--call-graph", "dwarf",
                       errands="times 9 nap 2 nap 350")
    naps = {row["field:syscall"]: row for row in answer["rows"]}["clock_nanosleep"]
    outlier, = (each for each in answer["outliers"]
                if each["from"]["fields"]["syscall"] == "clock_nanosleep")

    assert naps["count"] == 10 and 2 * MS <= naps["p50_ns"] < 300 * MS
    assert outlier["ns"] == naps["max_ns"] == naps["p99_ns"] >= 350 * MS
    assert outlier["comm"] == "errands" and outlier["to"]["fields"]["ret"] == 0
    assert all({"errand", "main"} <= set(outlier[end]["stack"]) for end in ("from", "to"))


@host_only
def test_a_pair_that_spans_a_loss_is_discarded_and_counted(live):
    stop, go_on = f"signal {signal.SIGSTOP:d}", f"signal {signal.SIGCONT:d}"
    answer = live.json("latency", *BY_DESCRIPTOR, errands=(
        f"stay 0 begin 900 end 900 begin 901 {stop} flood 600000 end 901 begin 901 {go_on} "
        "nap 300 end 901 begin 902 end 902"))

    assert losses_of(answer, "lost-records") > 0
    assert losses_of(answer, "discarded-pairs") == 1
    assert {row["field:fd"] for row in answer["rows"]} == {900, 902}


@host_only
def test_a_file_gives_each_of_overlapping_pairs_its_own_length(hindcast, live, tmp_path):
    path = tmp_path / "perf.data"
    hindcast.run("record", "-e", "syscalls:sys_enter_f*sync", "-o", path, "--", live.errands,
                 *"begin 900 nap 30 begin 901 nap 10 end 900 nap 50 end 901 begin 902".split())
    answer = hindcast.json("latency", "-i", path, *BY_DESCRIPTOR)
    lengths = {row["field:fd"]: row["max_ns"] for row in answer["rows"]}
    text = hindcast.run("latency", "-i", path, *BY_DESCRIPTOR, "--slower-than", "1ms").stdout

    assert lengths.keys() == {900, 901} and answer["unfinished"] == 1
    assert lengths[900] >= 40 * MS and lengths[901] >= 60 * MS
    assert "2 pairs, p50 " in text and text.count("\n  from ") == 2 and "█" in text


@host_only
def test_each_direct_write_is_a_request_to_the_disk(hindcast, cgroup, tmp_path):
    device = os.stat(tmp_path).st_dev
    if not os.path.exists(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/mq"):
        pytest.skip(f"{tmp_path} is not directly on a whole disk")
    answer = json.loads(hindcast.run(
        "latency", "block", "--cgroup", cgroup.path, "--by", "field:dev,field:bytes", "--json",
        "--", *cgroup.wrap("dd", "if=/dev/zero", f"of={tmp_path}/file", "bs=12k", "count=40",
                           "oflag=direct")).stdout)
    row = max(answer["rows"], key=lambda row: row["count"])

    assert (row["field:dev"], row["field:bytes"]) == (
        os.major(device) << 20 | os.minor(device), 12 * 1024)
    # A request that finds the queue busy is issued by a kernel worker instead.
    assert 30 <= row["count"] <= 40


@host_only
def test_asking_history_for_pairs_points_to_live_events(history):
    history.settle()

    assert "pairs are measured live" in history.run("latency", "runqueue").stderr
