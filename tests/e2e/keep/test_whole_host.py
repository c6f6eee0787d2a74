"""With no config at all, the daemon keeps history of everything."""

import shutil
from pathlib import Path

import pytest

from support.cgroups import Cgroup
from support.command import run
from support.daemon import samples_by
from support.expect import samples_for
from support.waiting import wait_until

pytestmark = pytest.mark.guest_only("records the whole machine, under /var/lib/hindcast")

DEFAULT_BASE = Path("/var/lib/hindcast")


@pytest.fixture
def home():
    """A cgroup for the daemon, on a machine that has no base yet."""
    assert not DEFAULT_BASE.exists()
    with Cgroup() as made:
        yield made
    shutil.rmtree(DEFAULT_BASE, ignore_errors=True)


def test_the_default_is_history_of_the_whole_host(hindcast, home, cgroup, workload):
    home.run(hindcast.path, "daemon", "start")
    wait_until(lambda: hindcast.run("daemon", "ping", status=None).stdout == "OK   history\n",
               "the history session to answer a ping")
    run(workload("spin"), 400, "at-root")
    cgroup.run(workload("spin"), 400, "in-cgroup")
    hindcast.run("daemon", "stop")
    wait_until(lambda: not home.pids(), "the daemon to stop")

    assert any((DEFAULT_BASE / "history").iterdir())
    samples = samples_by("cgroup,comm", hindcast.json("report", "--by", "cgroup,comm")["rows"])
    assert samples["/", "at-root"] == samples_for(400)
    assert samples[cgroup.path, "in-cgroup"] == samples_for(400)

    tasks = {row["tid"]: row for row in hindcast.json("ps")["rows"]}
    assert (tasks[2]["comm"], tasks[2]["end"]) == ("kthreadd", None)
    assert tasks[1]["comm"] == Path("/proc/1/comm").read_text().strip()
