"""`doctor`: its verdicts agree with what happens, and its remedies work."""

import json
from pathlib import Path

import pytest

from support.command import run
from support.sessions import run_as_nobody


def by_check(report):
    return {row["check"]: row for row in report["rows"]}


def test_root_is_ready_and_nothing_is_changed(daemon):
    daemon.base.rmdir()
    report = daemon.json("doctor")

    assert report["ready"] and by_check(report)["sampling"]["verdict"] == "ok"
    assert not daemon.base.exists()


def test_a_user_without_privileges_is_told_what_to_run(daemon):
    report = json.loads(run_as_nobody(daemon, "doctor", "--json", status=1).stdout)

    assert by_check(report)["base"]["verdict"] == "failed"
    assert by_check(report)["binaries"]["verdict"] == "limited"
    for row in report["rows"]:
        assert row["verdict"] != "failed" or row["remedy"].startswith("sudo ")


def test_the_remedy_for_a_missing_cgroup_works(daemon, cgroup):
    daemon.configure(cgroup=f"{cgroup.path}/it's late")
    remedy = by_check(daemon.json("doctor", status=1))["cgroups"]["remedy"]

    assert remedy in daemon.run("doctor", status=1).stdout
    run("sh", "-c", remedy.removeprefix("sudo "))
    daemon.run("doctor")
    daemon.start()


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_a_faulty_config_is_named_and_the_rest_still_checked(daemon):
    daemon.configure(max_age="7")
    checks = by_check(daemon.json("doctor", status=1))

    assert f"{daemon.config}:5: " in checks["config"]["detail"]
    assert f"{daemon.base} has " in checks["base"]["detail"]
    assert checks["sampling"]["verdict"] == "ok"


@pytest.mark.guest_only("changes a sysctl")
def test_hidden_kernel_addresses_are_found_out(daemon):
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    try:
        setting.write_text("2")
        hidden = by_check(daemon.json("doctor"))["kernel-names"]
        assert hidden["remedy"] == "sudo sysctl kernel.kptr_restrict=1"
        setting.write_text("1")
        assert by_check(daemon.json("doctor"))["kernel-names"]["verdict"] == "ok"
    finally:
        setting.write_text(before)


def test_pressure_and_bpf_are_found_and_their_lack_too(daemon):
    def check_after(hiding):
        done = run("unshare", "--mount", "sh", "-c", f'{hiding} && exec "$@"', "sh",
                   daemon.hindcast.path, "doctor", "--json", "--config", daemon.config)
        return by_check(json.loads(done.stdout))

    plain = check_after("true")
    hidden = check_after("mount -t tmpfs none /proc/pressure && "
                         "mount -t tmpfs none /sys/kernel/btf")
    nobody = by_check(json.loads(run_as_nobody(daemon, "doctor", "--json", status=1).stdout))

    assert plain["pressure"]["verdict"] == plain["bpf"]["verdict"] == "ok"
    assert "psi=1" in hidden["pressure"]["detail"]
    assert "CONFIG_DEBUG_INFO_BTF" in hidden["bpf"]["detail"]
    assert "CAP_BPF" in nobody["bpf"]["detail"] and nobody["bpf"]["remedy"].startswith("sudo ")


@pytest.mark.host_only("is alike on every kernel")
def test_an_empty_mount_point_for_resctrl_gets_the_command_that_mounts_it(daemon, tmp_path):
    def check(path):
        return by_check(daemon.json("doctor", "--resctrl", path))["resctrl"]

    assert check(tmp_path)["remedy"] == f"sudo mount -t resctrl resctrl '{tmp_path}'"
    assert check(tmp_path / "missing")["verdict"] == "limited"
    assert not check(tmp_path / "missing")["remedy"]
