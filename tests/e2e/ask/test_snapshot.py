"""A snapshot answers as the history did, anywhere, and about its selection alone."""

import stat
import time

import pytest

from support.perf import Perf, samples_in
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def test_it_reads_the_same_without_the_binary_or_the_history(hindcast, history, cgroup, workload,
                                                             tmp_path):
    program = write_spinner(tmp_path / "program", "portable")
    saved = tmp_path / "saved"
    since = time.time()
    cgroup.child("api").run(program, 200, "wanted")
    cgroup.child("other").run(workload("spin"), 100, "neighbour")
    selectors = ["--cgroup", f"{cgroup.path}/api", "--since", f"@{since:.6f}",
                 "--until", f"@{time.time():.6f}"]
    history.settle()
    history.run("snapshot", "-o", saved, *selectors)
    program.unlink()

    by = ["--by", "cgroup,pid,comm,cpu,binary,symbol,time:100ms", "--children"]
    clock = ["--only-event", "cpu-clock"]
    assert hindcast.json("report", "-i", saved, *by, *clock) == history.json("report", *by,
                                                                             *selectors)
    assert hindcast.json("ps", "-i", saved) == history.json("ps", *selectors)
    assert samples_in(hindcast, saved, "comm,symbol", *clock)["wanted", "portable"] > 10
    assert not samples_in(hindcast, saved, "comm", "--comm", "neighbour")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_perf_data_can_be_made_portable(hindcast, tmp_path):
    program = write_spinner(tmp_path / "program", "portable")
    path = Perf(tmp_path).record("-N", "-g", "--", program, 50)
    before = samples_in(hindcast, path, "comm,symbol")
    hindcast.run("snapshot", "-i", path, "-o", tmp_path / "saved")
    program.unlink()

    assert before["program", "portable"] > 100
    assert samples_in(hindcast, tmp_path / "saved", "comm,symbol") == before
    assert not list(tmp_path.glob("saved.*"))


def test_a_failure_says_why(history, tmp_path):
    assert "add -o FILE" in history.run("snapshot", status=2).stderr
    assert "leave out --session" in history.run("snapshot", "--session", "history", "-o",
                                                tmp_path / "none", status=1).stderr
    assert "No such file" in history.run("snapshot", "-o", tmp_path / "no/where", status=1).stderr
