"""A daemon that is not root, less each of the least capabilities in docs/reference/security.md."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("Debian's kernel wants CAP_SYS_ADMIN for any sampling")
RECORDER = 54320
LOST_WITHOUT = {
    "syslog": {"kernel names"},
    "sys_ptrace": {"names of private binaries", "names of deleted binaries"},
    "dac_read_search": {"names of private binaries", "names of deleted binaries"},
    "checkpoint_restore": {"names of deleted binaries"},
    "bpf": {"waits"},
}
EVERYTHING = {"samples"}.union(*LOST_WITHOUT.values())


def run_as_recorder(daemon, capabilities):
    listed = ",".join(f"+{name}" for name in capabilities)
    daemon.directory.chmod(0o755)
    os.chown(daemon.base, RECORDER, RECORDER)
    if not (daemon.directory / "hindcast").exists():
        daemon.hindcast.path = shutil.copy(daemon.hindcast.path, daemon.directory)
    daemon.launcher = ["setpriv", f"--reuid={RECORDER}", f"--regid={RECORDER}", "--clear-groups",
                       f"--inh-caps={listed}", f"--ambient-caps={listed}"]


def what_works(daemon, cgroup, tmp_path):
    private = write_spinner(tmp_path / "private", "in_private")
    deleted = write_spinner(tmp_path / "deleted", "in_deleted")
    private.chmod(0o700)
    # Mapped as a library is, since /proc/PID/exe leads to a deleted program with no capability.
    gone = cgroup.start("/lib64/ld-linux-x86-64.so.2", deleted, 600_000)
    wait_until(lambda: "libc.so" in (maps := Path(f"/proc/{gone.pid}/maps").read_text()) and
               str(deleted) in maps, "it to run")
    deleted.unlink()
    daemon.start()
    # In mounts of its own, so that the recorder's root does not lead to the file.
    cgroup.run("unshare", "--mount", "sh", "-ec",
               'mount -t tmpfs none /mnt; mv "$0" /mnt; /mnt/private 300', private)
    cgroup.run("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100")
    daemon.settle()

    rows = daemon.report("binary,symbol")
    symbols = {row["symbol"] for row in rows}
    seen = {
        "samples": "private" in daemon.samples("comm"),
        "kernel names": any(row["binary"] == "[kernel]" and "+0x" not in row["symbol"]
                            for row in rows),
        "names of private binaries": "in_private" in symbols,
        "names of deleted binaries": "in_deleted" in symbols,
        "waits": daemon.json("why", "--comm", "private", status=None)["on_cpu_ns"],
    }
    return {feature for feature, works in seen.items() if works}


@pytest.mark.parametrize("lacking", [None, *LOST_WITHOUT])
def test_each_capability_gives_its_feature_and_no_other(daemon, cgroup, tmp_path, lacking):
    run_as_recorder(daemon, {"perfmon", *LOST_WITHOUT} - {lacking})

    assert what_works(daemon, cgroup, tmp_path) == EVERYTHING - LOST_WITHOUT.get(lacking, set())


def test_without_perfmon_the_daemon_says_what_it_lacks(daemon):
    run_as_recorder(daemon, LOST_WITHOUT)

    done = daemon.home.run(*daemon.launcher, daemon.hindcast.path, "daemon", "start", "--config",
                           daemon.config, status=1)
    assert "perf_event_paranoid" in done.stderr


def count_live(daemon, cgroup, workload, event, capabilities, tracefs):
    """Counts an event of a command, as the recorder, with tracefs mounted or not."""
    run_as_recorder(daemon, {"perfmon", *capabilities})
    errands = shutil.copy(workload("errands"), daemon.directory)
    mount = "mount -t tracefs none /sys/kernel/tracing" if tracefs else ":"
    done = cgroup.run("unshare", "--mount", "sh", "-ec",
                      f'umount -aqt tracefs,debugfs || :; {mount}; exec "$@"', "sh",
                      *daemon.launcher, daemon.hindcast.path, "report", "--json",
                      "--cgroup", cgroup.path, "-e", event.format(errands), "--",
                      errands, "flood", 3, "times", 3, "nap", 1, status=None)
    return json.loads(done.stdout)["totals"][0]["samples"] if done.returncode == 0 else None


@pytest.mark.parametrize("event, tracefs, needed, given", [
    ("syscalls:sys_enter_fsync", True, "dac_read_search", []),
    ("syscalls:sys_enter_fsync", False, "sys_admin", ["dac_read_search"]),
    ("uprobe:{}:errand", True, "sys_admin", ["dac_read_search"]),
])
def test_tracepoints_and_probes_need_one_more(daemon, cgroup, workload, event, tracefs, needed,
                                              given):
    assert count_live(daemon, cgroup, workload, event, given, tracefs) is None
    assert count_live(daemon, cgroup, workload, event, [*given, needed], tracefs) == 3


@pytest.mark.parametrize("lacking", [None, "chown", "fsetid"])
def test_sharing_with_a_group_that_it_is_not_in(daemon, lacking):
    daemon.configure("[daemon]\ngroup = nogroup\n", waits="off")
    run_as_recorder(daemon, {"perfmon", "chown", "fsetid"} - {lacking})

    done = daemon.home.run(*daemon.launcher, daemon.hindcast.path, "daemon", "start", "--config",
                           daemon.config, status=1 if lacking else 0)
    assert "group" in done.stderr if lacking else daemon.store.group() == "nogroup"


def test_root_parses_no_binary_unless_it_can_become_nobody(daemon, cgroup, tmp_path):
    daemon.launcher = ["setpriv", "--bounding-set=-setuid,-setgid"]
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "program", "in_program"), 300)
    daemon.settle()

    assert "program" in daemon.samples("comm") and "in_program" not in daemon.samples("symbol")
    assert "unreadable-binaries" in {loss["kind"] for loss in daemon.json("report")["losses"]}
