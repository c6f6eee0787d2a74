"""The wall clock is stepped while history is being recorded."""

import time

import pytest

from support.live import losses_of
from support.processes import wait_for_name
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.guest_only("sets the clock")

DAY = 86400


@pytest.fixture
def set_clock():
    """set_clock(SECONDS) puts the clock that far from the true time."""
    offset = time.time() - time.monotonic()

    def set_to(error_s):
        time.clock_settime(time.CLOCK_REALTIME, time.monotonic() + offset + error_s)

    yield set_to
    set_to(0)


def test_each_sample_keeps_the_time_that_the_clock_showed(daemon, cgroup, set_clock, tmp_path):
    steps = {"true": 0, "ahead": 30 * DAY, "behind": -DAY}
    programs = {name: write_spinner(tmp_path / name, name) for name in steps}
    wait_for_name(sleeper := cgroup.start("sleep", 600), "sleep")
    daemon.start()
    ranges = {}
    for gaps, (name, error_s) in enumerate(steps.items()):
        set_clock(error_s)
        wait_until(lambda: len(daemon.json("status", status=None)["history"]["gaps"]) == gaps,
                   "the step to be noticed")
        began = time.time()
        cgroup.run(programs[name], 400)
        ranges[name] = ["--since", f"@{began}", "--until", f"@{time.time()}"]
    status = daemon.json("status", status=None)
    daemon.stop()

    everything = ["--since", "@1", "--until", f"@{time.time() + 40 * DAY}"]
    in_all = daemon.samples("comm", *everything)
    for name, its_range in ranges.items():
        assert daemon.samples("comm", *its_range)[name] == in_all[name]
    answer = daemon.json("report", *everything)
    assert (losses_of(answer, "gap"), losses_of(answer, "clock-set-back")) == (2, 1)
    assert losses_of(status, "clock-set-back") == 1 and status["problems"] == []
    assert [row["end"] for row in daemon.ps("--pid", sleeper.pid, *everything)] == [None]
