"""The package's unit under a real systemd: its hardening costs no feature.

scripts/check-install runs this in the guest, in a root that has the .deb files in /srv. The tests
follow one installation through its life, in order.
"""

import os
import re
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest

from support import workloads
from support.bundle import write_bundle
from support.command import Hindcast, run
from support.http import Client
from support.place import IN_GUEST, PROJECT
from support.sink import sink
from support.waiting import wait_until

assert IN_GUEST, "this installs a service that records the whole machine"

CONFIG = Path("/etc/hindcast.conf")
BASE = Path("/var/lib/hindcast")
SHARED = "[daemon]\ngroup = hindcast\n"

hindcast = Hindcast()
hindcast.path = Path("/usr/bin/hindcast")


def systemctl(action, **options):
    return run("systemctl", action, "hindcast", timeout=300, **options)


def unit(name):
    return run("systemctl", "show", "--value", "--property", name, "hindcast").stdout.strip()


def dpkg(*arguments):
    return run("dpkg", *arguments, timeout=300)


def status():
    return hindcast.json("status", status=None)


def states():
    return {row["name"]: row["state"] for row in status()["sessions"]}


def run_service(name, *argv):
    """Runs a program to its end as alice's service NAME, which has a /tmp of its own."""
    run("systemd-run", "--wait", "--unit", name, "--uid", "alice", "-p", "PrivateTmp=yes", *argv)


def wait_for_stack(pattern, *selectors):
    wait_until(lambda: re.search(pattern, hindcast.run(
        "export", "--format", "folded", "--since", "1h", *selectors).stdout), pattern)


@pytest.fixture(scope="module", autouse=True)
def installed():
    dpkg("--install", *PROJECT.glob("hindcast_*.deb"))
    # Under emulation, the default budget does not cover a busy moment.
    CONFIG.write_text(CONFIG.read_text() + "cpu-budget = 100%\n")
    systemctl("reload")
    run("useradd", "--create-home", "alice")
    run("useradd", "--groups", "hindcast", "reader")
    Path("/home/alice").chmod(0o700)
    yield
    print(run("journalctl", "--unit", "hindcast", "--no-pager").stdout)


@pytest.fixture
def configure():
    """Reloads with more in the config, and afterwards without."""
    packaged = CONFIG.read_text()

    def reload(more, **options):
        CONFIG.write_text(packaged + more)
        systemctl("reload", **options)

    yield reload
    reload("")


def test_installing_starts_it_and_it_is_ready_once_history_records():
    assert (unit("ActiveState"), unit("Type"), unit("NRestarts")) == ("active", "notify", "0")
    assert states() == {"history": "running"}
    assert status()["daemon"]["pid"] == int(unit("MainPID"))


def test_stacks_of_a_private_program_have_names_after_it_has_gone():
    program = workloads.write_spinner(Path("/home/alice/private"), "her_own")
    run_service("private", program, 1500)
    program.unlink()

    wait_for_stack(r"private;_start;.*main;spin_outer;her_own",
                   "--cgroup", "/system.slice/private.service")


def test_kernel_frames_have_names():
    run_service("zeros", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000")

    wait_for_stack(r"vfs_read_\[k\];read_zero_\[k\]", "--comm", "dd")


def test_a_jit_map_is_found_in_a_private_tmp():
    run_service("jit", workloads.build("jit"), "name=compiled_late", "spin=3000")

    wait_for_stack("compiled_late", "--comm", "jit")


def test_a_wait_has_its_stack_and_waker():
    run_service("waiter", workloads.build("waiter"), "waiter", "spin=500", "mutex=500", "spin=500")

    def waits():
        answer = hindcast.json("why", "--since", "1h", "--comm", "waiter")
        return [row for row in answer["blocked"] if row["waker_comm"] == "keeper"]

    assert any("futex" in name for name in wait_until(waits, "the wait")[0]["stack"])


def test_a_container_has_its_name(tmp_path):
    write_bundle(tmp_path, "/box")
    run("runc", "run", "--bundle", tmp_path, "shop-api")
    shutil.rmtree(tmp_path / "root")

    wait_for_stack("in_the_box", "--container", "shop-api")


def test_the_group_reads_history_and_others_cannot(configure):
    def report(user, **options):
        return run("runuser", "-u", user, "--", "hindcast", "report", "--since", "1h", **options)

    assert "Permission denied" in report("reader", status=1).stderr
    configure(SHARED)

    assert "her_own" in report("reader").stdout
    assert "Permission denied" in report("alice", status=1).stderr
    assert stat.S_IMODE((BASE / "history").stat().st_mode) == 0o2750


def test_a_reload_starts_a_session_that_dumps(configure):
    history = status()["sessions"][0]["pid"]
    configure("[session-sched]\nrun = -m 1M -e sched:sched_switch --overwrite --switch-output -a\n")
    assert states() == {"history": "running", "sched": "running"}
    assert status()["sessions"][0]["pid"] == history

    dump = re.search(r"/\S+/perf\.data\.\d+", hindcast.run("daemon", "signal").stdout)[0]

    assert "sched:sched_switch" in hindcast.run("report", "-i", dump, "--by", "event").stdout


def test_a_reload_of_a_broken_config_fails_and_the_recording_goes_on(configure):
    configure("frequency = often\n", status=1)

    assert "'often' is not a whole number" in unit("StatusText")
    assert (unit("ActiveState"), states()) == ("active", {"history": "running"})


def test_a_monitor_counts(configure):
    configure("[monitor-services]\ncgroup = /system.slice\nevents = minor-faults\n")

    def counted():
        run_service("short", "true")
        return any(row["total"] for row in hindcast.json("stat")["rows"]
                   if row["event"] == "minor-faults")

    wait_until(counted, "a count")


def test_a_trigger_saves_a_snapshot(configure):
    configure(f"{SHARED}[trigger-exec]\nwhen = sched:sched_process_exec\nbefore = 1h\nafter = 1s\n")
    [snapshot] = wait_until(lambda: status() and list(BASE.glob("trigger-exec/*.hindcast")),
                            "a snapshot")

    assert "her_own" in run("runuser", "-u", "reader", "--", "hindcast", "report", "-i",
                            snapshot).stdout


def test_it_serves_on_a_low_port(configure):
    # The guest's kernel lacks tcp_diag, so a caller cannot be known without a token.
    token, file = "a-token-of-some-length", Path("/etc/hindcast.token")
    file.write_text(token)
    file.chmod(0o600)
    configure(f"[daemon]\nlisten = 127.0.0.1:80\ntoken-file = {file}\n")
    wait_until(lambda: Client(80, token).status("/metrics") == 200, "the server")

    assert Client(80, token).status("/debug/pprof/profile?since=1h") == 200


def test_it_ships(configure):
    with sink() as server:
        configure(f"[fleet]\nurl = http://127.0.0.1:{server.server_port}\ninterval = 10s\n")
        wait_until(lambda: server.posts, "a batch", timeout_s=300)


def test_a_session_can_write_only_the_base(configure):
    outside = [Path(directory, "probe") for directory in ["/etc", "/usr/bin", "/root", "/run"]]
    configure(f"[session-touch]\nrun = -e cpu-clock -- /usr/bin/touch {BASE}/probe "
              f"{' '.join(map(str, outside))}\n")
    wait_until(lambda: states()["touch"] in ("ended", "failed"), "the command to end")

    assert (BASE / "probe").exists()
    assert [file for file in outside if file.exists()] == []


def test_it_comes_back_after_a_kill():
    os.kill(int(unit("MainPID")), signal.SIGKILL)
    wait_until(lambda: (unit("NRestarts"), unit("ActiveState")) == ("1", "active"), "a restart",
               timeout_s=300)

    assert states() == {"history": "running"}


def test_a_base_elsewhere_works_once_the_unit_may_write_it():
    packaged = CONFIG.read_text()
    override = Path("/run/systemd/system/hindcast.service.d/base.conf")
    override.parent.mkdir(parents=True)
    override.write_text("[Service]\nReadWritePaths=/opt\n")
    CONFIG.write_text(f"{packaged}[daemon]\nbase = /opt\n")
    run("systemctl", "daemon-reload", timeout=300)
    systemctl("restart")
    moved = status()
    CONFIG.write_text(packaged)

    assert (moved["base"], moved["sessions"][0]["state"]) == ("/opt", "running")


def test_systemd_finds_no_fault_in_the_unit():
    assert run("systemd-analyze", "verify", "--man=no", "hindcast.service").stderr == ""
    # The threshold is in tenths.
    print(run("systemd-analyze", "security", "--threshold=50", "hindcast.service").stdout)


def test_an_upgrade_restarts_it():
    before = unit("MainPID")
    dpkg("--install", *PROJECT.glob("hindcast_*.deb"))

    assert unit("ActiveState") == "active" and unit("MainPID") != before


def test_stopping_is_clean_and_keeps_the_last_moment():
    run_service("last", workloads.build("spin"), 500, "last-moment")
    began = time.time()
    systemctl("stop")

    assert (unit("ActiveState"), unit("Result"), unit("ExecMainStatus")) == (
        "inactive", "success", "0")
    assert "Killing process" not in run("journalctl", "-u", "hindcast", f"--since=@{began}").stdout
    assert "last-moment" in hindcast.run("report", "--by", "comm").stdout


def test_purging_stops_it_and_leaves_history():
    systemctl("start")
    dpkg("--purge", "hindcast")

    assert (unit("ActiveState"), unit("MainPID")) == ("inactive", "0")
    assert any((BASE / "history").iterdir()) and not CONFIG.exists()
