"""BPF programs and modules have the names that they had when they ran."""

import re

import pytest

from support.command import run
from support.place import PROJECT
from support.steps import release, start_paused
from support.waiting import wait_until

REPLACEMENT = ["load=first", "comm=one", "spin=300", "load=second", "comm=two", "spin=300"]


def programs(rows, comm):
    """The BPF programs that a thread's samples fell in, without the tags in their names."""
    return {re.sub("^bpf_prog_[0-9a-f]{16}_", "", row["symbol"]) for row in rows
            if row["comm"] == comm and row["binary"] == "[bpf]"}


def rows_of(history, cgroup):
    history.settle()
    return history.report("comm,binary,symbol", "--cgroup", cgroup.path)


def test_a_bpf_program_that_is_replaced_keeps_its_own_samples(history, cgroup, workload):
    cgroup.run(workload("run_bpf"), *REPLACEMENT)

    rows = rows_of(history, cgroup)
    assert (programs(rows, "one"), programs(rows, "two")) == ({"first"}, {"second"})


def test_a_program_older_than_the_recorder_is_named_and_its_neighbour_is_not(daemon, cgroup,
                                                                             workload):
    veteran = start_paused(cgroup, workload("run_bpf"), "load=veteran", "comm=old", "pause",
                           "spin=600000")
    daemon.start()
    release(veteran)
    wait_until(lambda: programs(rows_of(daemon, cgroup), "old") == {"veteran"},
               "a sample to be named in the program")

    cgroup.run(workload("run_bpf"), "comm=filtered", "filter=400")
    rows = [row for row in rows_of(daemon, cgroup) if row["comm"] == "filtered"]
    unknown = sum(row["samples"] for row in rows if row["symbol"].startswith("[kernel]+"))
    assert unknown > 0 and "veteran" not in programs(rows, "filtered")


@pytest.mark.host_only("perf is slow under emulation")
def test_bpf_programs_are_named_in_a_perf_data_file(hindcast, cgroup, workload, tmp_path):
    recording = tmp_path / "perf.data"
    cgroup.run("perf", "record", "-B", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 199,
               "-o", recording, workload("run_bpf"), *REPLACEMENT)

    rows = hindcast.json("report", "-i", recording, "--by", "comm,binary,symbol")["rows"]
    assert (programs(rows, "one"), programs(rows, "two")) == ({"first"}, {"second"})


@pytest.mark.guest_only("it loads a module")
def test_a_module_that_came_and_went_while_recording_is_named(history, cgroup):
    def module_is_named():
        rows = history.report("binary,symbol", "--children", "--cgroup", cgroup.path)
        return any((row["binary"], row["symbol"]) == ("[brd]", "brd_submit_bio") for row in rows)

    run("busybox", "insmod", PROJECT / ".cache/guest-kernel/spare/brd.ko")
    try:
        cgroup.start("sh", "-c", "while dd if=/dev/ram0 of=/dev/null bs=1M iflag=direct "
                     "status=none; do :; done")
        history.wait_for_samples(1, "--cgroup", cgroup.path)
        wait_until(module_is_named, "a sample to be named in the module")
    finally:
        cgroup.kill()
        run("busybox", "rmmod", "brd")
    assert module_is_named()
