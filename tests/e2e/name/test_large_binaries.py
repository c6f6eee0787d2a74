"""Binaries that are large, or many, cost only their own service, and only once."""

import gzip
import shutil
import stat
import time
from pathlib import Path

import pytest

from support.disk import Disk
from support.large_code import ci_host, held_files, parser_cpu_s, write_large_spinner
from support.neighbours import Neighbourhood
from support.place import SANITIZED
from support.waiting import wait_until
from support.workloads import BUILD_ID_NOTE

pytestmark = pytest.mark.host_only("slow under emulation, and alike on every kernel")

MIB = 1 << 20
FOR_EVER_MS = 600_000
NO_PAUSES = "100%"  # the default budget spreads a parse of some seconds over minutes


def wait_for_stack(daemon, cgroup, program, leaf="first_leaf"):
    """Runs a large spinner until history has a stack of it that is whole and named."""
    since = f"@{time.time()}"
    process = cgroup.start(program, FOR_EVER_MS)

    def found():
        answer = daemon.run("export", "--format", "folded", "--no-debug-info", "--since", since,
                            status=None)
        return f"main;last_caller;{leaf} " in answer.stdout

    wait_until(found, f"the stack of {leaf}")
    process.kill()
    process.wait()


def stored_tables(base):
    return sorted(base.glob("tables/*.table"))


def services_that_lost(daemon, kind):
    return {loss["cgroup"] for loss in daemon.json("status", status=None)["losses"]
            if loss["kind"] == kind}


def has_build_id(daemon, program, *selectors):
    profile = daemon.directory / "profile"
    daemon.run("export", "--format", "pprof", "--no-debug-info", "-o", profile, *selectors)
    build_id = program.read_bytes().partition(BUILD_ID_NOTE)[2][:20]
    return build_id.hex().encode() in gzip.decompress(profile.read_bytes())


def recorder_memory(daemon):
    """What its processes hold outside files on disk: their own pages, and their memfds."""
    total = 0
    for pid in daemon.home.pids():
        status = Path(f"/proc/{pid}/status").read_text()
        total += int(status.partition("RssAnon:")[2].split()[0]) * 1024
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = line.split()[0].split("-")
            total += int(end, 16) - int(start, 16) if "/memfd:hindcast-symbols" in line else 0
    return total


@pytest.fixture
def medium(tmp_path):
    """Just large enough for its table to be stored."""
    return write_large_spinner(tmp_path / "medium", 20_000, 100)


def test_two_binaries_of_70_mib_of_names_are_named_from_disk_and_survive_a_restart(
        daemon, cgroup, tmp_path):
    programs = {leaf: write_large_spinner(tmp_path / leaf, 500_000, 150, leaf)
                for leaf in ("one_leaf", "other_leaf")}
    daemon.configure(cpu_budget=NO_PAUSES)
    daemon.start()
    for leaf, program in programs.items():
        wait_for_stack(daemon, cgroup.child(leaf), program, leaf)
    if not SANITIZED:  # ASan holds on to memory that is freed
        wait_until(lambda: recorder_memory(daemon) < 64 * MIB, "the tables to leave memory")
    first_cost_s = parser_cpu_s(daemon)
    tables = {file: file.stat().st_ino for file in stored_tables(daemon.base)}
    assert [file.stat().st_size > 70 * MIB for file in tables] == [True, True]
    assert {stat.S_IMODE(file.stat().st_mode) for file in daemon.base.glob("tables/*")} == {0o600}
    assert stat.S_IMODE((daemon.base / "tables").stat().st_mode) == 0o700

    daemon.stop()
    daemon.start()
    for leaf, program in programs.items():
        wait_for_stack(daemon, cgroup, program, leaf)
    assert {file: file.stat().st_ino for file in stored_tables(daemon.base)} == tables
    assert parser_cpu_s(daemon) < first_cost_s / 2


def test_a_copied_build_id_gets_no_stored_names(daemon, cgroup, medium, tmp_path):
    daemon.start()
    wait_for_stack(daemon, cgroup, medium)
    wait_until(lambda: stored_tables(daemon.base), "the table to be stored")
    daemon.stop()
    medium.write_bytes(medium.read_bytes().replace(b"first_leaf", b"other_leaf"))
    wait_for_stack(daemon.start(), cgroup, medium, "other_leaf")


def test_a_stored_table_that_is_damaged_while_in_use_is_made_again(daemon, cgroup, medium):
    daemon.start()
    wait_for_stack(daemon, cgroup, medium)
    (table,) = wait_until(lambda: stored_tables(daemon.base), "the table to be stored")
    daemon.stop()
    whole = table.read_bytes()
    table.write_bytes(whole.replace(b"first_leaf", b"wrong_leaf"))

    wait_for_stack(daemon.start(), cgroup, medium)
    wait_until(lambda: table.exists() and table.read_bytes() == whole, "the table to be replaced")
    assert "wrong_leaf" not in daemon.samples("symbol")


def test_stored_tables_count_within_max_size(daemon, cgroup, medium, tmp_path):
    daemon.configure(max_size="12M")
    daemon.start()
    for name in "ab":
        wait_for_stack(daemon, cgroup, shutil.copy(medium, tmp_path / name))
    # Both are in use, and only one fits in a quarter.
    assert len(stored_tables(daemon.base)) == 1


def test_a_table_that_is_too_large_leaves_the_build_id(daemon, cgroup, tmp_path):
    program = write_large_spinner(tmp_path / "huge", 280_000, 1000, distinct_names=1)
    daemon.configure(cpu_budget=NO_PAUSES)
    daemon.start()
    process = cgroup.start(program, FOR_EVER_MS)
    wait_until(lambda: services_that_lost(daemon, "unreadable-binaries") == {cgroup.path},
               "the parser to give up")
    since = f"@{time.time()}"
    daemon.wait_for_samples(5, "--since", since)
    process.kill()

    assert has_build_id(daemon, program, "--since", since)


def test_builds_that_no_sample_needs_are_not_parsed_and_few_are_held(daemon, tmp_path):
    program = write_large_spinner(tmp_path / "build", 190_000, 150)
    with Neighbourhood(daemon.start()) as hood:
        cost_s = parser_cpu_s(daemon)
        hood.tenant.start(*ci_host(program, 8, 0, 200))
        wait_until(lambda: held_files(daemon, tmp_path), "a build to be held")
        most = 0
        while not list(tmp_path.glob("build-2?")):
            most = max(most, sum(held_files(daemon, tmp_path).values()))
            time.sleep(0.05)
        hood.watch(seconds=1).assert_neighbour_is_whole()
    assert most <= 256 * MIB + 3 * program.stat().st_size
    assert len(stored_tables(daemon.base)) <= 3
    assert parser_cpu_s(daemon) - cost_s < 1.5


def test_a_service_over_its_share_waits_for_its_own_binaries_and_keeps_their_build_ids(
        daemon, tmp_path):
    program = write_large_spinner(tmp_path / "build", 190_000, 150)
    with Neighbourhood(daemon.start()) as hood:
        hood.tenant.start(*ci_host(program, 8, 40))
        wait_until(lambda: services_that_lost(daemon, "postponed-binaries"), "it to pass its share")
        since = f"@{time.time()}"
        newcomer = write_large_spinner(tmp_path / "newcomer", 20_000, 100, "new_leaf")
        wait_for_stack(daemon, daemon.scope.child("newcomer"), newcomer, "new_leaf")
        outcome = hood.watch(seconds=1)
    outcome.assert_neighbour_is_whole()
    assert services_that_lost(daemon, "postponed-binaries") == {hood.tenant.path}
    assert has_build_id(daemon, program, "--since", since)


def test_a_file_that_no_sample_needs_does_not_keep_its_mount_busy(daemon, cgroup, tmp_path):
    """The daemon's own mount namespace stands for the host's."""
    program = write_large_spinner(tmp_path / "sleeper", 1, 8)
    with Disk.in_memory(tmp_path / "mount", "1M") as disk:
        inside = ["nsenter", "--mount", "--target", disk.holder.pid]
        daemon.launcher = inside
        daemon.configure(waits="off", frequency=1)
        daemon.start()
        shutil.copy(program, disk.path)
        process = cgroup.start(*inside, disk.point / "sleeper", 0, FOR_EVER_MS)
        wait_until(lambda: held_files(daemon, disk.point), "the binary to be held")
        wait_until(lambda: not held_files(daemon, disk.point), "it to be closed")
        process.kill()
        process.wait()
        disk.run("umount", disk.point)


def test_a_deleted_binary_that_is_first_sampled_as_it_ends_gets_its_names(daemon, cgroup, tmp_path):
    program = write_large_spinner(tmp_path / "sleeper", 1, 8)
    daemon.configure(waits="off")
    daemon.start()
    process = cgroup.start(program, 100, 1000)
    wait_until(lambda: held_files(daemon, tmp_path), "the binary to be held")
    with daemon.paused():
        program.unlink()
        process.wait()
    daemon.settle()

    assert daemon.samples("symbol", "--no-debug-info").get("first_leaf", 0) >= 5
    wait_until(lambda: not held_files(daemon, tmp_path), "the binary to be closed")
