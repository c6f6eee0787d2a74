"""Tenants with more waits than can be kept one by one, beside a neighbour that must not notice."""

import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.daemon import Daemon
from support.findings import claims_nothing, first_sentence, wait_for_period, why
from support.neighbours import Neighbourhood
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("the guest is too slow for crowds")

VARIED, SLEEPERS, CONVOY, PROCESSES = 500, 2500, 200, 150
UNTOLD = "threads-not-told-apart"


def start_crowd(cgroup, program, *arguments):
    process = cgroup.start(program, *arguments, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def threads_in(answer):
    """How many threads' time it accounts for."""
    return sum(answer[f"{part}_ns"] for part in
               ("on_cpu", "cpu_wait", "throttled", "blocked")) / answer["watched_ns"]


def losses_in(answer):
    return {(loss["kind"], loss["cgroup"]) for loss in answer["losses"]}


def watched_range(daemon, seconds):
    """Lets so long pass, and then as long as the longest wait of a crowd takes to end."""
    since = wait_for_period(daemon)
    time.sleep(seconds)
    until = time.time()
    time.sleep(1.5)
    wait_for_period(daemon)
    return "--since", f"@{since:.3f}", "--until", f"@{until:.3f}"


@pytest.fixture(scope="module")
def flood(hindcast, scope, workload, tmp_path_factory):
    """One tenant has threads under varied stacks, one that is renamed in a loop, and an odd one."""
    lock = tmp_path_factory.mktemp("crowds") / "lock"
    with (scope.child("flood") as top, Daemon(top) as daemon,
          Neighbourhood(daemon.start()) as hood):
        holder = top.child("holder").start(workload("waiter"), "holder", f"flock={lock}", "say",
                                           "naps=99999", stdout=subprocess.PIPE)
        holder.stdout.readline()
        varied = start_crowd(hood.tenant.child("varied"), workload("many_waiters"), "varied",
                             VARIED, 50)
        renamed = hood.tenant.start(workload("waiter"), "many", "aliases=99999999")
        wait_for_period(daemon)
        odd = hood.tenant.start(workload("waiter"), "odd", f"flock={lock}")
        since = wait_for_period(daemon)
        worker = max(int(task.name) for task in Path(f"/proc/{varied.pid}/task").iterdir())
        outcome = hood.watch(seconds=3)
        holder.kill()
        yield SimpleNamespace(
            daemon=daemon, hood=hood, outcome=outcome, varied=varied, worker=worker, odd=odd,
            renamed=renamed, range=("--since", f"@{since:.3f}", "--until", f"@{since + 2.5:.3f}"))


def test_the_neighbour_keeps_its_stacks_and_wakers(flood):
    answer = why(flood.daemon, "--cgroup", flood.hood.neighbour.path, *flood.range)

    assert flood.outcome.waits >= 0.99
    assert not {kind for kind, _ in losses_in(answer)} & {
        "unexplained-waits", "lost-wait-records", "folded-threads", UNTOLD}


def test_the_tenant_stores_little_and_its_loss_names_it(flood):
    answer = why(flood.daemon, "--cgroup", flood.hood.tenant.path, *flood.range)

    flood.outcome.assert_tenant_is_bounded()
    assert ("folded-waits", flood.hood.tenant.path) in losses_in(answer)


def test_a_folded_process_keeps_its_totals_and_its_kinds(flood):
    for selector in ("--pid", flood.varied.pid), ("--comm", "many_waiters"):
        answer = why(flood.daemon, *selector, *flood.range)
        kinds = answer["blocked_by_kind_ns"]

        assert threads_in(answer) == pytest.approx(VARIED + 1, rel=0.02)
        assert kinds["sleep"] + kinds["idle"] > 0.99 * answer["blocked_ns"]
        assert UNTOLD not in str(answer["losses"])


def test_a_thread_that_was_folded_is_said_to_be_so(flood):
    chosen = "--tid", flood.worker, *flood.range

    assert UNTOLD in str(why(flood.daemon, *chosen)["losses"])
    assert why(flood.daemon, *chosen)["finding"].startswith("The data cannot tell")
    assert UNTOLD in flood.daemon.run("why", *chosen).stdout
    assert UNTOLD in str(flood.daemon.json("report", "--only-event", "off-cpu", *chosen)["losses"])


def test_an_odd_wait_in_the_same_service_keeps_its_thread(flood):
    answer = why(flood.daemon, "--tid", flood.odd.pid, *flood.range)

    assert answer["blocked_by_kind_ns"]["lock"] == answer["watched_ns"]
    assert UNTOLD not in str(answer["losses"])


def test_a_thread_of_many_names_keeps_its_time(flood):
    answer = why(flood.daemon, "--pid", flood.renamed.pid, *flood.range)

    assert threads_in(answer) == pytest.approx(1, rel=0.1)
    assert answer["blocked_by_kind_ns"]["unexplained"] < 0.05 * answer["watched_ns"]


def test_sleepers_store_little_keep_their_time_and_get_no_cause(daemon, cgroup, workload):
    tenant = cgroup.child("tenant")
    start_crowd(tenant, workload("many_waiters"), "sleep", SLEEPERS, 1500)
    daemon.start()
    wait_until(lambda: why(daemon)["blocked_by_kind_ns"]["sleep"], "the first survey")
    past = watched_range(daemon, 2)
    answer = why(daemon, "--cgroup", tenant.path, *past)
    tenant.kill()

    assert threads_in(answer) == pytest.approx(SLEEPERS + 1, rel=0.02)
    assert answer["blocked_by_kind_ns"]["sleep"] > 0.98 * answer["blocked_ns"]
    assert ("folded-threads", tenant.path) in losses_in(answer)
    # A busy machine can really keep them from the CPU, for a tenth of a second in each.
    assert claims_nothing(answer) or answer["stalls"][0]["ns"] >= 100_000_000, answer["finding"]


def test_convoys_of_threads_and_of_processes_are_still_blamed_on_their_locks(daemon, cgroup,
                                                                             workload):
    daemon.start()
    threads, processes = cgroup.child("threads"), cgroup.child("processes")
    convoy = start_crowd(threads, workload("many_waiters"), "convoy", CONVOY, 2)
    start_crowd(processes, workload("many_waiters"), "flock", PROCESSES, 4)
    past = watched_range(daemon, 2)
    by_threads, by_processes = (why(daemon, *chosen, *past) for chosen in (
        ("--pid", convoy.pid), ("--cgroup", processes.path)))
    cgroup.kill()
    locked = [row for row in by_threads["blocked"] if row["kind"] in ("lock", "wait")]

    assert threads_in(by_threads) == pytest.approx(CONVOY + 1, rel=0.02)
    assert "run_convoy" in first_sentence(by_threads)
    # Only the C library's debug file names the function that proves a futex to be a lock.
    assert any(words in first_sentence(by_threads) for words in (
        "blocked on a lock", "another thread of the same process ended"))
    assert sum(row["ns"] for row in locked if row["waker_pid"] == convoy.pid) > 0.8 * sum(
        row["ns"] for row in locked)
    assert threads_in(by_processes) == pytest.approx(PROCESSES + 1, rel=0.02)
    assert by_processes["blocked_by_kind_ns"]["unexplained"] < 0.01 * by_processes["blocked_ns"]


def test_short_threads_beyond_a_share_of_reports_keep_their_totals(daemon, cgroup, workload):
    tenant, neighbour = cgroup.child("tenant"), cgroup.child("neighbour")
    daemon.start()
    with daemon.paused():
        ran_ns = int(tenant.run(workload("waiter"), "storm", "threads=3000", "spin=100",
                                "say").stdout.split()[0])
        neighbour.run(workload("waiter"), "napper", "socket=50", "naps=10")
    daemon.stop()
    stormy, quiet = (why(daemon, "--cgroup", each.path) for each in (tenant, neighbour))

    assert "lost-wait-records" not in str(stormy["losses"] + quiet["losses"])
    assert stormy["on_cpu_ns"] > ran_ns
    assert sum(row["count"] for row in stormy["cpu_wait_histogram"]) >= 3000
    assert sum(row["count"] for row in quiet["cpu_wait_histogram"]) >= 12
