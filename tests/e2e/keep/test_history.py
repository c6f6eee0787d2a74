"""What is recorded stays readable: at once, after a crash, and on another machine."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import pytest

from support import store
from support.daemon import samples_by
from support.expect import samples_for
from support.processes import cpu_time_ms
from support.waiting import wait_until
from support.workloads import write_spinner


def test_a_few_samples_become_queryable_with_nothing_to_push_them(history, cgroup, workload):
    cgroup.run(workload("spin"), 100, "lonely")

    history.wait_for_samples(5, "--comm", "lonely")


def test_renames_are_filtered_before_any_flood(history):
    # Without the program, history is the same until a flood overflows its rings.
    def details(file):
        with contextlib.suppress(FileNotFoundError):
            return file.read_text()
        return ""

    assert any("tp_name:\ttask_rename" in details(file) for pid in history.home.pids()
               for file in Path(f"/proc/{pid}/fdinfo").iterdir())


def test_stopping_keeps_the_last_samples(daemon, cgroup, workload):
    daemon.start()
    cgroup.run(workload("spin"), 400, "last")
    daemon.stop()

    assert daemon.samples("comm")["last"] == samples_for(400)


@pytest.mark.host_only("two seconds pass for less work under emulation")
def test_sigkill_loses_at_most_two_seconds(daemon, cgroup, workload):
    daemon.start()
    spinner = cgroup.start(workload("spin"), 600_000, "witness")
    wait_until(lambda: cpu_time_ms(spinner) > 2900, "the spinner to outlast the allowed loss")
    killed = time.time()
    daemon.kill()

    assert "witness" in daemon.samples("comm", "--since", f"@{killed - 2:.6f}")


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_a_restart_after_sigkill_carries_on(daemon, cgroup, tmp_path):
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "before", "early_work"), 300)
    daemon.settle()
    kept = daemon.samples("symbol", "--comm", "before")
    daemon.kill()

    daemon.start()
    cgroup.run(write_spinner(tmp_path / "after", "later_work"), 300)
    daemon.stop()

    assert "early_work" in kept
    assert daemon.samples("symbol", "--comm", "before") == kept
    assert "later_work" in daemon.samples("symbol", "--comm", "after")


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_a_copy_of_the_store_reads_the_same_without_the_original(hindcast, daemon, cgroup,
                                                                 tmp_path):
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "traveller", "far_away"), 300)
    daemon.stop()
    keys = "cgroup,pid,comm,binary,symbol"
    samples, tasks = daemon.samples(keys), daemon.ps()

    copy = shutil.copytree(daemon.store, tmp_path / "copy")
    shutil.rmtree(daemon.store)
    (tmp_path / "traveller").unlink()
    cgroup.remove()

    assert "far_away" in {key[-1] for key in samples}
    assert samples_by(keys, hindcast.json("report", "-i", copy, "--by", keys)["rows"]) == samples
    assert hindcast.json("ps", "-i", copy)["rows"] == tasks


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_the_store_holds_no_arguments_or_environment(daemon, cgroup, tmp_path):
    command = write_spinner(tmp_path / "discreet", "seen_name"), 300, "discreet", "--key=hunter2"
    environment = {**os.environ, "TOKEN": "swordfish"}
    # The first is found in /proc, the second is seen to start.
    cgroup.start(*command[:1], 600_000, *command[2:], env=environment)
    daemon.start()
    cgroup.run(*command, env=environment)
    daemon.stop()

    contents = store.contents(daemon.base)
    assert b"seen_name" in contents
    assert b"hunter2" not in contents
    assert b"swordfish" not in contents
