"""`record` writes what stock perf reads, and takes perf's options."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.command import run
from support.place import PATIENCE_S, PROJECT
from support.processes import wait_for_name
from support.recorder import NUMBERED, Recorder, about, numbers, perf, perf_counts
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("starts perf dozens of times")

# One sample for each millisecond of CPU time.
CLOCK = ["-e", "cpu-clock", "-c", "1000000"]


@pytest.fixture
def record(hindcast, scope, tmp_path):
    """Runs `record -o FILE OPTIONS` to its end, and returns FILE."""
    def to_file(*options, **keywords):
        hindcast.run("record", "-o", tmp_path / "perf.data", *options, **keywords)
        return tmp_path / "perf.data"

    return to_file


@pytest.fixture
def recorder(scope, tmp_path):
    with scope.child() as home:
        yield lambda *options: Recorder(home, tmp_path, *options)


@pytest.mark.parametrize("options", ["-g", "-g -z", "--call-graph dwarf -m 4M", "-g -k realtime",
                                     "-g --buildid-mmap", "-g --tail-synthesize", "-g --overwrite",
                                     "-g --overwrite -k boottime",
                                     "--call-graph dwarf -m 4M --overwrite"])
def test_perf_finds_the_thread_and_its_stack(record, workload, options):
    file = record(*CLOCK, *options.split(), workload("spin"), 100, "worker")

    assert perf_counts(file, "comm,sym")["worker", "spin_inner"] == about(100)
    stacks = perf("script", "-i", file, "-F", "ip,sym", "--no-inline")
    assert len(re.findall(r"spin_inner\s+\w+ spin_outer\s+\w+ main", stacks)) == about(100)


def test_perf_and_hindcast_name_the_kernel_alike(hindcast, record, workload):
    file = record(*CLOCK, workload("read_zeros"), 100)

    ours = hindcast.json("report", "-i", file, "--by", "binary,symbol")["rows"][0]
    assert ours["binary"] == "[kernel]"
    assert perf_counts(file, "sym")[ours["symbol"]] == ours["samples"]


def test_the_default_event_works_with_or_without_a_pmu(hindcast, scope, workload, tmp_path):
    done = hindcast.run("record", "-o", tmp_path / "out", workload("spin"), 20)

    name = perf("evlist", "-i", tmp_path / "out").split()[0]
    assert name == ("cpu-clock" if "sampling cpu-clock instead" in done.stderr else "cycles")


@pytest.mark.parametrize("options", [[], ["-z"], ["--overwrite"], ["--mmap-flush", "128K"]])
def test_a_short_command_loses_none_of_its_events(record, workload, options):
    file = record(*NUMBERED, *options, workload("numbered"), 3000, 0)

    assert numbers(file) == list(range(3000))


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_pipe_carries_fields_and_none_of_the_command_s_output(hindcast, scope, workload,
                                                                tmp_path, options):
    done = subprocess.run([hindcast.path, "record", *NUMBERED, *options, "sh", "-c",
                           f"echo noise; {workload('numbered')} 2000 0"],
                          capture_output=True, check=True, timeout=PATIENCE_S)
    (tmp_path / "piped").write_bytes(done.stdout)

    assert numbers(tmp_path / "piped") == list(range(2000))
    assert b"noise" in done.stderr


def test_a_renamed_tracepoint_keeps_its_fields(record, workload):
    file = record("-e", "syscalls:sys_enter_lseek/name=seeks/", "--filter", "fd==999", "--filter",
                  "offset<3", workload("numbered"), 10, 0)

    assert numbers(file) == [0, 1, 2]
    assert perf("evlist", "-i", file).split()[0] == "seeks"


def test_a_count_replaces_a_tracepoint_s_period_and_a_term_beats_it(record, workload):
    file = record("-c", 100, "-e", "{syscalls:sys_enter_lseek,cs/freq=7/}", "taskset", "-c",
                  min(os.sched_getaffinity(0)), workload("numbered"), 1000, 0)

    assert len(numbers(file)) == 10
    assert "cs/freq=7/: sample_freq=7" in perf("evlist", "-F", "-i", file)
    assert "{syscalls:sys_enter_lseek,cs/freq=7/}" in perf("evlist", "-g", "-i", file)


def test_records_dropped_at_the_very_end_are_counted(hindcast, scope, workload, tmp_path):
    flood = f"kill -STOP $PPID; {workload('numbered')} 5000 0; kill -CONT $PPID"
    done = hindcast.run("record", *NUMBERED, "-m", 1, "-o", tmp_path / "out", "sh", "-c", flood)

    kept = len(numbers(tmp_path / "out"))
    losses = hindcast.json("report", "-i", tmp_path / "out")["losses"]
    assert kept < 5000
    assert f"lacks {5000 - kept} records" in done.stderr
    assert sum(loss["count"] for loss in losses if loss["kind"] == "lost-records") == 5000 - kept


def test_a_cgroup_s_running_process_is_named_and_no_other(cgroup, record, workload):
    inside, outside = cgroup.child("in"), cgroup.child("out")
    for place, name in [(inside, "insider"), (outside, "outsider")]:
        wait_for_name(place.start(workload("spin"), 60000, name), name)

    file = record(*CLOCK, "-a", "-G", inside.path, "--all-cgroups", "--",
                  *inside.wrap(workload("spin"), 50, "newcomer"))

    counts = perf_counts(file, "cgroup,comm,sym")
    assert {path for path, _, _ in counts} == {inside.path}
    assert counts[inside.path, "newcomer", "spin_inner"] == about(50)
    assert counts[inside.path, "insider", "spin_inner"] > 0


@pytest.mark.parametrize("option, names", [("-p", {"sh", "child"}), ("-t", {"sh"})])
def test_a_process_is_followed_until_it_ends(cgroup, recorder, workload, option, names):
    script = f"read go; {workload('spin')} 50 child; i=0; while [ $((i+=1)) -lt 30000 ]; do :; done"
    shell = cgroup.start("sh", "-c", script, stdin=subprocess.PIPE)
    recording = recorder(*CLOCK, option, shell.pid)

    shell.communicate(b"\n")

    assert recording.process.wait(PATIENCE_S) == 0
    assert set(perf_counts(recording.directory / "perf.data", "comm")) - {"spin"} == names


def test_events_can_be_switched_and_listed(cgroup, recorder, workload):
    recording = recorder(*NUMBERED, "-a", "-G", cgroup.path, "-D", -1)
    for command, count in [("ping", 1), ("enable", 2), ("disable", 3),
                           ("enable syscalls:sys_enter_lseek", 4)]:
        recording.command(command)
        cgroup.run(workload("numbered"), count, 0)
    recording.command("evlist -F", "snapshot", "dump")
    recording.stop()

    assert numbers(recording.directory / "perf.data") == [0, 1, 0, 1, 2, 3]
    assert recording.log().splitlines()[:6] == [
        "Events disabled", "Events enabled", "Events disabled",
        "Event syscalls:sys_enter_lseek enabled", "syscalls:sys_enter_lseek: sample_period=1",
        "[ hindcast record: cannot dump: it runs without --switch-output ]"]


def test_a_delay_ends_by_itself(cgroup, recorder, workload):
    recording = recorder(*NUMBERED, "-a", "-G", cgroup.path, "-D", 30)
    wait_until(lambda: "Events enabled" in recording.log(), "the delay to end")
    cgroup.run(workload("numbered"), 2, 0)
    recording.stop()

    assert numbers(recording.directory / "perf.data") == [0, 1]


def test_a_killed_recorder_leaves_its_records_readable(hindcast, cgroup, recorder, workload):
    recording = recorder(*NUMBERED, "-a", "-G", cgroup.path)
    cgroup.run(workload("numbered"), 1000, 0)
    recording.command("ping")
    recording.command("ping")
    recording.process.kill()
    recording.process.wait()

    done = hindcast.run("report", "-i", recording.directory / "perf.data", "--by", "comm")
    assert re.search(r"1,?000 +numbered", done.stdout)
    assert "whole records" in done.stderr


def test_max_size_ends_the_recording_and_the_command(record, workload):
    file = record(*NUMBERED, "--max-size", "100K", workload("numbered"), 10**9, 1000)

    assert 100 << 10 <= file.stat().st_size < 4 << 20
    assert numbers(file)[:1000] == list(range(1000))


@pytest.mark.parametrize("options, notice", [
    ("--overwrite --max-size 1K", "--max-size does not limit a dump"),
    ("--switch-output=1s --switch-output-event dummy", "--switch-output-event takes the place"),
])
def test_an_option_that_has_no_effect_is_mentioned(hindcast, scope, tmp_path, options, notice):
    assert notice in hindcast.run("record", "-o", tmp_path / "out", *options.split(), "true").stderr


@pytest.mark.parametrize("options, cause", [
    (["-C", os.sysconf("SC_NPROCESSORS_CONF")], "this machine has no CPU"),
    ([*NUMBERED, "-k", "realtime"], "take only monotonic"),
])
def test_what_the_kernel_refuses_is_explained(hindcast, scope, tmp_path, options, cause):
    done = hindcast.run("record", "-o", tmp_path / "out", *options, "true", status=1)

    assert cause in done.stderr


def test_an_earlier_file_is_kept(record, tmp_path):
    earlier = record("true").read_bytes()

    assert record("true").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "perf.data.old").read_bytes() == earlier


def test_a_user_records_their_own_command_within_a_small_lock_limit(hindcast, scope, workload):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        for program in [hindcast.path, workload("spin")]:
            shutil.copy(program, folder)

        def as_user(*options, status=0):
            return run("prlimit", "--memlock=65536", "./hindcast", "record", *CLOCK, *options,
                       "./spin", 100, cwd=folder, user=54321, group=54321, status=status).stderr

        notices = as_user("-o", "out")
        assert "user mode only" in notices and "ulimit -l" in notices
        assert re.search(r"perf_event_mlock_kb.*ulimit -l", as_user("-m", "1M", status=1))
        assert "perf_event_paranoid is 2" in as_user("-a", status=1)
        as_user("--overwrite", "-o", "dump")
        as_user("-g", "-o", "stacks")
        as_user("--call-graph", "dwarf,1024", "--all-user", "-o", "copies")
        assert ";main;spin_outer;spin_inner " in hindcast.run(
            "export", "--format", "folded", "-i", f"{folder}/stacks").stdout
        for name in ["out", "dump"]:
            os.chown(f"{folder}/{name}", 0, 0)
            assert perf_counts(f"{folder}/{name}", "sym")["spin_inner"] == about(100)


@pytest.mark.parametrize("arguments, ours, perfs", [
    (["sh", "-c", "exit 7"], 7, 7),
    (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1, -signal.SIGUSR1),
    (["sh", "-c", "kill -TERM $PPID; exec sleep 60"], 0, -signal.SIGTERM),
    (["/nonexistent"], 1, 255),
    (["--ovewrite"], 2, 129),
    (["-h"], 0, 129),
])
def test_the_exit_status_is_perf_s_under_perf_s_name(hindcast, scope, tmp_path, arguments, ours,
                                                     perfs):
    (tmp_path / "perf").symlink_to(hindcast.path)

    hindcast.run("record", "-o", tmp_path / "out", *arguments, status=ours)
    run(tmp_path / "perf", "record", "-o", tmp_path / "out", *arguments, status=perfs)


def test_each_option_of_perf_is_known_and_documented(hindcast):
    page = (PROJECT / "docs/reference/record.md").read_text()
    taken, _, refused = page.partition("### Refused")
    names = run("perf", "record", "--list-opts", status=None).stdout.split()

    assert len(names) > 60
    for name in names:
        complaint = hindcast.run("record", "--dry-run", name, status=None).stderr
        assert "unknown option" not in complaint
        assert re.search(f"{name}[^a-z-]", refused if "not supported" in complaint else taken), name


def test_a_negated_option_is_not_taken_for_its_opposite(hindcast):
    assert "--no-period is not supported" in hindcast.run("record", "--no-period", status=2).stderr


def test_rings_of_both_directions_share_a_file(record, workload):
    file = record(*CLOCK, "-e", "syscalls:sys_enter_lseek/overwrite,period=1/", *NUMBERED[2:], "sh",
                  "-c", f"{workload('numbered')} 100 0; {workload('spin')} 50 worker")

    assert numbers(file) == list(range(100))
    assert perf_counts(file, "comm,sym")["worker", "spin_inner"] == about(50)


def test_a_dump_names_the_tasks_of_context_switches(record):
    file = record("-e", "dummy", "--switch-events", "--overwrite", "sleep", 0.01)

    assert re.search(r"sleep .*SWITCH OUT", perf("script", "-i", file, "--show-switch-events"))
