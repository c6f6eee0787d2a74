"""Triggers: what fires them, what a firing saves, and what bounds them."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.command import run
from support.daemon import Daemon, samples_by
from support.instants import seconds
from support.processes import wait_for_name
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("is alike on every kernel")

ON_ONE_CPU = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
BASE_PERIOD = 10**9 // 99
RAISED_PERIOD = 10**9 // 495


def section(name, **keys):
    return "".join([f"[trigger-{name}]\n", *(f"{key} = {value}\n" for key, value in keys.items())])


def entries(daemon):
    return {entry["name"]: entry for entry in daemon.json("status", status=None)["triggers"]}


def wait_for_firings(daemon, name, count=1, states=("saved", "failed", "removed", "none")):
    def reached():
        firings = entries(daemon)[name]["firings"]
        return len(firings) >= count and firings[count - 1]["state"] in states and firings

    return wait_until(reached, f"{name} to fire {count} times")


@pytest.fixture(scope="module")
def incident(hindcast, scope, workload, tmp_path_factory):
    """A hog spins. Then a service starts on its CPU, and stalls."""
    hog = write_spinner(tmp_path_factory.mktemp("stall") / "hog", "hog_cpu")
    with scope.child() as root, Daemon(root) as daemon:
        api, batch, idle = root.child("api"), root.child("batch"), root.child("idle")
        quick = {"before": "2s", "after": "0"}
        daemon.configure("".join([
            f"[session-ring]\nrun = -e cpu-clock -G {root.path} -a --overwrite --switch-output\n",
            section("stall", when="cpu-pressure > 20%", cgroup=api.path, before="30s", after="1s",
                    signal="ring"),
            section("busy", when="cpu-usage > 2%", cgroup=f"{root.path}/[bi]*", **quick),
            section("faults", when="page-faults > 20/s", cgroup=api.path, **quick),
            section("exec", when="sched:sched_process_exec", filter="filename ~ '*/spin'",
                    cgroup=f"{root.path}/*", **quick),
            section("quiet", when="cpu-usage > 2%", cgroup=idle.path),
            section("patient", when="cpu-usage > 2% for 1h", cgroup=batch.path)]))
        daemon.start()
        batch.start(*ON_ONE_CPU, hog, 60_000)
        daemon.wait_for_samples(20, "--comm", "hog")
        api.start(*ON_ONE_CPU, workload("spin"), 60_000, "server")
        for name in "stall", "busy", "faults", "exec":
            wait_for_firings(daemon, name)
        wait_until(lambda: "signalled ring" in daemon.logs(), "the session to dump")
        told = entries(daemon)
        daemon.settle()
        root.kill()
        yield SimpleNamespace(daemon=daemon, api=api, batch=batch, entries=told,
                              stall=told["stall"]["firings"][0])


def test_the_snapshot_holds_the_culprits_stacks_from_before_the_stall(incident, hindcast):
    stall = incident.stall
    started = min(row["start"] for row in incident.daemon.ps("--cgroup", incident.api.path))
    folded = hindcast.run("export", "--format", "folded", "-i", stall["snapshot"], "--until",
                          started, "--cgroup", incident.batch.path).stdout

    assert started < stall["time"]
    assert ";main;spin_outer;hog_cpu" in folded
    assert Path(stall["snapshot"]).parent == incident.daemon.base / "trigger-stall"
    assert seconds(stall["time"]) - seconds(stall["since"]) == pytest.approx(30)
    assert seconds(stall["until"]) - seconds(stall["time"]) == pytest.approx(1)


def test_the_snapshot_answers_as_history_does(incident, hindcast):
    stall = incident.stall
    saved = hindcast.json("report", "--by", "comm", "-i", stall["snapshot"], "--only-event",
                          "cpu-clock")

    assert saved["until"] == stall["until"]
    assert samples_by("comm", saved["rows"]) == incident.daemon.samples(
        "comm", "--since", stall["since"], "--until", stall["until"])


def test_the_rate_is_raised_during_after_alone(incident):
    def mean_period(*selectors):
        [row] = incident.daemon.report("event", *selectors)
        return row["period"] / row["samples"]

    stall = incident.stall
    during = ["--since", stall["time"], "--until", stall["until"]]
    [period] = [row["period"] for row in incident.daemon.report("event", *during)]

    assert mean_period("--until", stall["time"]) == BASE_PERIOD
    assert mean_period(*during) < (BASE_PERIOD + 3 * RAISED_PERIOD) / 4
    assert mean_period("--comm", "fence-*") == BASE_PERIOD
    # Folded stacks still count in samples at the base rate, each line rounded by itself.
    folded = incident.daemon.folded(*during)
    assert sum(count for _, count in folded) == pytest.approx(period / BASE_PERIOD, abs=len(folded))


def test_the_named_session_dumps_its_rings(incident, hindcast):
    [dump] = (incident.daemon.base / "session-ring").glob("perf.data.2*")

    assert incident.stall["failure"] is None
    assert "hog" in samples_by("comm", hindcast.json("report", "--by", "comm", "-i", dump)["rows"])


def test_each_kind_of_condition_fires_in_the_cgroup_that_met_it(incident):
    fired = {name: [(firing["cgroup"], firing["reason"].split()[0]) for firing in entry["firings"]]
             for name, entry in incident.entries.items()}

    assert fired == {"stall": [(incident.api.path, "cpu-pressure")],
                     "busy": [(incident.batch.path, "cpu-usage")],
                     "faults": [(incident.api.path, "page-faults")],
                     "exec": [(incident.api.path, "sched:sched_process_exec")],
                     "quiet": [], "patient": []}
    assert incident.entries["exec"]["firings"][0]["reason"].endswith("happened 1 time")
    assert incident.entries["busy"]["cgroups_watched"] == 2
    assert incident.entries["busy"]["firings"][0]["held_back"] > 0


def test_status_and_the_timeline_say_what_fired_and_why(incident, hindcast):
    stall = incident.stall
    text = incident.daemon.run("status", status=None).stdout
    trace = hindcast.run("export", "--format", "perfetto", "-i", stall["snapshot"]).stdout

    assert 20 < float(stall["reason"].split()[1].rstrip("%")) < 101
    assert f"fired in {incident.api.path}: {stall['reason']}\n" in text
    assert f"saved {stall['snapshot']}\n" in text
    assert stall["reason"] in trace


def test_a_cgroup_that_waits_for_a_disk_fires_on_io_pressure(daemon, cgroup, workload, tmp_path):
    if run("stat", "-fc", "%T", tmp_path).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the scratch directory is not on a disk")
    writer, spinner = cgroup.child("writer"), cgroup.child("spinner")
    daemon.config.write_text(f"[daemon]\nbase = {daemon.base}\n" +
                             section("disk", when="io-pressure > 1%", cgroup=f"{cgroup.path}/*"))
    wait_for_name(spinner.start(workload("spin"), 60_000), "spin")
    writer.start("sh", "-c", 'while dd if=/dev/zero of="$0" bs=4k count=256 oflag=direct,dsync '
                 "status=none; do :; done", tmp_path / "written")
    daemon.start_in_background()
    [firing] = wait_for_firings(daemon, "disk")

    assert firing["cgroup"] == writer.path and firing["reason"].startswith("io-pressure ")


def test_a_restart_loses_neither_a_pending_snapshot_nor_the_cooldown(daemon, cgroup, workload):
    daemon.configure(section("busy", when="cpu > 2%", cgroup=cgroup.path, after="1h"))
    daemon.start()
    cgroup.start(workload("spin"), 60_000, "worker")
    [pending] = wait_for_firings(daemon, "busy", states=["pending"])
    daemon.wait_for_samples(1, "--comm", "worker")
    daemon.kill()
    assert entries(daemon)["busy"]["firings"][0]["time"] == pending["time"]

    held_back = entries(daemon)["busy"]["firings"][0]["held_back"]
    daemon.start()
    wait_until(lambda: entries(daemon)["busy"]["firings"][0]["held_back"] > held_back,
               "the condition to be met again")
    daemon.stop()
    [saved] = entries(daemon)["busy"]["firings"]
    assert saved["time"] == pending["time"]
    assert daemon.hindcast.json("report", "--comm", "worker", "--only-event", "cpu-clock", "-i",
                                saved["snapshot"])["rows"]


def test_the_quota_removes_the_oldest_and_refuses_the_oversized(daemon, cgroup):
    directory = daemon.base / "trigger-small"
    directory.mkdir()
    for name in "20200101T000000Z.hindcast", "20200102T000000Z.hindcast", "notes":
        (directory / name).write_bytes(bytes(600_000))
    (directory / "20200103T000000Z.hindcast.AbCdEf").write_bytes(b"unfinished")
    daemon.start()
    # Names that do not compress make the snapshot large. Each service may store only so many.
    for _ in range(8):
        cgroup.child().run(sys.executable, "-c", "import os\n"
                           "comm = os.open('/proc/self/comm', os.O_WRONLY)\n"
                           "for _ in range(400): os.write(comm, os.urandom(7).hex().encode())")
    idle = {"when": "cpu < 50%", "cgroup": cgroup.path, "after": "0"}
    daemon.configure(section("small", quota="1M", **idle) + section("tiny", quota="16K", **idle))
    daemon.run("daemon", "reload")
    [saved], [failed] = wait_for_firings(daemon, "small"), wait_for_firings(daemon, "tiny")

    assert {file.name for file in directory.iterdir()} == {
        "20200102T000000Z.hindcast", Path(saved["snapshot"]).name, "notes", "output"}
    assert failed["state"] == "failed" and failed["snapshot"] is None
    assert "larger than the quota of 16 KiB" in daemon.run("status", status=1).stdout
    assert [file.name for file in (daemon.base / "trigger-tiny").iterdir()] == ["output"]


def test_a_trigger_follows_reloads_and_fires_again_after_its_cooldown(daemon, cgroup):
    def write(*sections):
        daemon.config.write_text("".join([f"[daemon]\nbase = {daemon.base}\n", *sections]))

    write(section("idle", when="cpu < 1%", cgroup=f"{cgroup.path}/late", cooldown="1500ms"),
          section("blind", when="cpu-throttled > 1%", cgroup=cgroup.path))
    daemon.start_in_background()
    assert entries(daemon)["idle"]["cgroups_watched"] == 0
    assert "blind may not fire: the files of" in daemon.run("status", status=1).stdout
    cgroup.child("late")
    first, second = wait_for_firings(daemon, "idle", 2)[:2]

    assert seconds(second["time"]) - seconds(first["time"]) >= 1.5
    assert (first["state"], first["snapshot"]) == ("none", None)
    write()
    daemon.run("daemon", "reload")
    assert entries(daemon) == {}


def test_cgroups_past_the_descriptor_limit_are_counted(daemon, cgroup):
    for _ in range(40):
        cgroup.child()
    daemon.configure(section("faults", when="page-faults > 1M/s", cgroup=f"{cgroup.path}/*"))
    daemon.config.write_text(daemon.config.read_text().replace("[history]", "[other]"))
    daemon.home.run("prlimit", "--nofile=64", daemon.hindcast.path, "daemon", "start", "--config",
                    daemon.config)
    entry = entries(daemon)["faults"]

    assert entry["cgroups_watched"] == 32 // os.cpu_count()
    assert entry["problem"].startswith(f"{40 - entry['cgroups_watched']} cgroups are past")


def test_a_filter_that_the_kernel_refuses_is_a_fault_in_the_config(daemon):
    daemon.configure(section("bad", when="sched:sched_process_exec", filter='filename == "x"'))
    message = daemon.run("daemon", "check", status=1).stderr

    assert "[trigger-bad]: filter: the kernel refuses" in message and "single quotes" in message
