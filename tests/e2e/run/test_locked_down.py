"""A kernel that hides its addresses, keeps sampling for root, and allows no BPF."""

import os
from pathlib import Path

import pytest

from support.sessions import NOBODY, run_as_nobody
from support.workloads import write_spinner

pytestmark = pytest.mark.guest_only("changes sysctls")


@pytest.fixture(autouse=True)
def hardened():
    wanted = {"kptr_restrict": "2", "perf_event_paranoid": "3"}
    files = {Path("/proc/sys/kernel", name): value for name, value in wanted.items()}
    before = {file: file.read_text() for file in files}
    for file, value in files.items():
        file.write_text(value)
    yield
    for file, value in before.items():
        file.write_text(value)


def test_root_records_all_but_kernel_names_and_waits_and_says_each_once(daemon, cgroup, workload,
                                                                        tmp_path):
    assert Path("/proc/kallsyms").open().readline().startswith("0" * 16)
    daemon.configure(f"[monitor-it]\ncgroup = {cgroup.path}\nevents = page-faults\n", waits="on")
    daemon.launcher = [workload("without_bpf")]
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "user", "in_user"), 400)
    cgroup.run("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=5")
    daemon.stop()

    assert "in_user" in daemon.samples("symbol")
    assert daemon.json("status", status=1)["problems"][1:] == []
    kernel = [row["symbol"] for row in daemon.report("binary,symbol")
              if row["binary"] == "[kernel]"]
    assert kernel and all("0x" in symbol for symbol in kernel)
    assert daemon.logs().count("/proc/kallsyms hides its addresses") == 1
    assert daemon.logs().count("cannot record waits") == 1
    assert "no-waits" in [loss["kind"] for loss in daemon.json("status", status=1)["losses"]]
    assert daemon.json("why", "--cgroup", cgroup.path)["basis"] == "cgroup-files"
    assert any(row["event"] == "page-faults" and row["total"] > 50
               for row in daemon.json("stat")["rows"])


def test_a_user_is_told_the_setting_and_the_remedy(daemon):
    os.chown(daemon.base, NOBODY, NOBODY)
    refusal = run_as_nobody(daemon, "daemon", "start", status=1)

    assert "perf_event_paranoid is 3; run as root" in refusal.stderr
