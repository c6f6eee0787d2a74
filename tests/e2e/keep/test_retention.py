"""max-size and max-age bound the store, names included, whichever run of the daemon wrote it."""

import time

import pytest

from support import store
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")
MAX_SIZE = 256 * 1024


def holds(daemon, function):
    return function.encode() in store.contents(daemon.store)


def test_max_size_holds_across_restarts_and_leaves_sums(daemon, cgroup, workload, tmp_path):
    def is_pushed_out(function):
        assert store.size(daemon.store) <= MAX_SIZE
        return not any(function.encode() in store.contents(daemon.store, samples)
                       for samples in ("*.open", "*.segment"))

    daemon.configure(max_size="256K", frequency=4999)
    for function in "first_run", "second_run":
        daemon.start()
        cgroup.run(write_spinner(tmp_path / function, function), 50)
        wait_until(lambda: holds(daemon, function), f"{function} to be stored")
        with cgroup.child() as filler:
            filler.start(workload("wander"))
            wait_until(lambda: is_pushed_out(function), f"newer samples to push {function} out")
        daemon.stop()

        assert MAX_SIZE / 4 < store.size(daemon.store) <= MAX_SIZE
        depths = {frames[0]: len(frames) - 1 for frames, _ in sorted(
            daemon.folded(), key=lambda line: len(line[0]))}
        assert depths["wander"] > 1 and depths[function] == 1
        assert "only-sums" in {loss["kind"] for loss in daemon.json("report")["losses"]}


def test_max_age_removes_old_samples_and_their_names(daemon, cgroup, tmp_path):
    daemon.configure(max_age="2s")
    daemon.start()
    spinner = cgroup.start(write_spinner(tmp_path / "fleeting", "soon_gone"), 600_000)
    wait_until(lambda: holds(daemon, "soon_gone"), "the spinner to be stored")
    spinner.kill()

    wait_until(lambda: not holds(daemon, "soon_gone"), "the spinner to age out")
    assert daemon.process.poll() is None


def test_max_age_applies_to_what_an_earlier_run_wrote(daemon, cgroup, workload, tmp_path):
    daemon.start()
    cgroup.run(write_spinner(tmp_path / "ancient", "long_ago"), 200)
    daemon.stop()
    stopped = time.monotonic()
    assert holds(daemon, "long_ago")

    daemon.configure(max_age="2s")
    wait_until(lambda: time.monotonic() > stopped + 2, "the first run to grow old")
    daemon.start()
    cgroup.run(workload("spin"), 200, "recent")
    daemon.stop()

    assert not holds(daemon, "long_ago")
    names = daemon.samples("comm")
    assert "recent" in names and "ancient" not in names
