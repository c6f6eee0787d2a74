"""--process and --symbol, the key build-id, stat --sort, and the period before a snapshot."""

import time
from types import SimpleNamespace

import pytest

from support.terminal import Terminal
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")

# Its second thread has a name of its own, and does all the work.
THREADED = """
import threading, time
def name(text):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(text)
def work():
    name("helper")
    while time.thread_time() < 0.1:
        pass
name("leader")
threading.Thread(target=work).start()
"""


@pytest.fixture(scope="module")
def work(history, scope, tmp_path_factory):
    program = write_spinner(tmp_path_factory.mktemp("narrowing") / "program", "portable")
    top = scope.child("narrowing")
    small, large = top.child("a"), top.child("b")
    # Short waits in a period that a range cuts are shared out by estimate, so it has one long one.
    sleeper = small.start("sleep", "1000")
    start = time.time()
    small.run("/usr/bin/python3", "-c", THREADED)
    large.run(program, 600, "spinner")
    time.sleep(1)
    middle = time.time()
    time.sleep(middle - start)
    end = time.time()
    sleeper.kill()
    history.settle()
    return SimpleNamespace(small=small, large=large, all=["--cgroup", top.path],
                           earlier=[f"--since=@{start:.6f}", f"--until=@{middle:.6f}"],
                           later=[f"--since=@{middle:.6f}", f"--until=@{end:.6f}"])


def test_a_process_has_all_its_threads(history, work):
    samples = history.samples("comm", *work.all, "--process", "lead*")
    tasks = history.json("ps", *work.all, "--process", "leader")["rows"]

    assert "helper" in samples and samples.keys() <= {"leader", "helper"}
    assert {task["comm"] for task in tasks} == {"leader", "helper"}
    assert "did you mean --comm helper?" in history.run("report", "--process", "helper").stderr


def test_a_symbol_is_found_anywhere_in_a_stack(history, work):
    callers = history.json("report", "--by", "symbol", "--children", "--cgroup", work.large.path)
    [main] = [row for row in callers["rows"] if row["symbol"] == "main"]
    blocked = history.json("report", "--by", "process", *work.all, "--only-event", "off-cpu",
                           "--symbol", "do_nanosleep")

    assert history.samples("cgroup", "--cgroup", work.large.path, "--symbol", "main") == {
        work.large.path: main["children_samples"]}
    assert history.samples("comm", *work.all, "--symbol", "portable").keys() == {"spinner"}
    assert {row["process"] for row in blocked["rows"]} == {"sleep"}
    assert "the nearest: portable" in history.run("report", "--symbol", "portabel").stderr


@pytest.mark.parametrize("command, option", [
    ("why", "--symbol"), ("ps", "--symbol"), ("stat", "--symbol"), ("stat", "--process")])
def test_a_selector_that_cannot_apply_is_refused(history, command, option):
    assert option in history.run(command, option, "main", status=2).stderr


def test_a_build_id_tells_binaries_apart(history, work):
    rows = history.report("binary,build-id", *work.all)
    ids = [row["build-id"] for row in rows if row["binary"].startswith("/")]

    assert len(set(ids)) == len(ids) > 1


def test_stat_sorts_siblings(history, work):
    def order(*options):
        rows = history.json("stat", *work.all, *options)["rows"]
        return list(dict.fromkeys(row["cgroup"] for row in rows))[1:]

    assert order() == [work.small.path, work.large.path]
    assert order("--sort", "cpu-usage") == [work.large.path, work.small.path]
    assert "choose from cpu-usage" in history.run("stat", "--sort", "none", status=1).stderr


def test_why_on_a_snapshot_compares_as_on_history(hindcast, history, work, tmp_path):
    selectors = ["--cgroup", work.small.path, *work.later]
    saved, again = tmp_path / "saved", tmp_path / "again"
    history.run("snapshot", "-o", saved, *selectors)
    hindcast.run("snapshot", "-i", saved, "-o", again)
    expected = history.json("why", *selectors)

    assert expected["before"]["on_cpu_ns"] > 0
    for path in saved, again:
        answer = hindcast.json("why", "-i", path)
        for key in "since", "until", "on_cpu_ns", "before":
            assert answer[key] == expected[key]
    assert hindcast.json("ps", "-i", saved) == history.json("ps", *selectors)


def test_a_snapshot_by_symbol_lists_only_the_threads_of_its_samples(hindcast, history, work,
                                                                    tmp_path):
    history.run("snapshot", "-o", tmp_path / "saved", *work.all, "--symbol", "portable")

    assert [row["comm"] for row in hindcast.json("ps", "-i", tmp_path / "saved")["rows"]] == [
        "spinner"]


@pytest.mark.parametrize("selector", [("--symbol", "portable"), ("--process", "spinner")])
def test_top_does_not_deny_what_it_shows(hindcast, history, work, selector):
    with Terminal(hindcast.path, "top", "--config", history.config, *work.all, *work.earlier,
                  *selector) as top:
        assert "matches no" not in top.wait_for("narrowing")
