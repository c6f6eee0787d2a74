"""The first sentence of `why`, for incidents in real runtimes and for services that are well.

All of them run side by side under one recorder: calm at first, and then with a flag raised.
"""

import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.command import run, run_slow
from support.daemon import Daemon
from support.findings import (claims_nothing, fill_the_sums, first_sentence, milliseconds,
                              wait_for_period, why)
from support.place import PROJECT
from support.waiting import wait_until
from support.workloads import FLAGS, SOURCES

pytestmark = [pytest.mark.host_only("compiling is slow under emulation"),
              pytest.mark.alone("on a busy machine, waits that should be calm really grow")]

INCIDENTS = SOURCES / "incidents"
PHASE_S = 3
LONG_S = 7  # the one period of waits that straddles its start is too little to compare with
QUEUES = ["synchronized", "reentrant", "shared_mutex", "lock", "gil"]
IDLERS = ["rust", "ruby", "musl", "recv", "innodb"]
# The holder keeps the row for a while, as an application does between two statements.
TRANSACTION = ("BEGIN;\nUPDATE counters SET n = n + 1 WHERE id = :client_id * {};\n"
               "\\sleep 10 ms\nEND;\n")


def start(cgroup, *argv):
    """Returns the process once it has printed a line, and that line."""
    # The other tests' load would be an incident of its own.
    process = cgroup.start("nice", "-n", -20, *argv, stdout=subprocess.PIPE, text=True)
    line = process.stdout.readline()
    assert line, argv
    return SimpleNamespace(pid=process.pid, said=line.strip(), path=cgroup.path)


def compile_all(directory):
    run_slow("/usr/bin/go", "build", "-o", directory / "client", INCIDENTS / "client.go",
             env={"HOME": str(directory), "GOCACHE": str(PROJECT / ".cache/go-build"),
                  "CGO_ENABLED": "0"})
    run_slow("javac", "-J-XX:TieredStopAtLevel=1", "-d", directory, INCIDENTS / "Locks.java")
    run_slow("g++", "-O2", "-pthread", "-o", directory / "shared_mutex",
             INCIDENTS / "shared_mutex.cc")
    run_slow("/usr/bin/rustc", "-o", directory / "pool", INCIDENTS / "pool.rs")
    run_slow("musl-gcc", *FLAGS, "-o", directory / "crowd", SOURCES / "crowd.c")


@pytest.fixture(scope="module")
def trace(hindcast, scope, workload, tmp_path_factory):
    built = tmp_path_factory.mktemp("incidents")
    flag, python = built / "flag", "/usr/bin/python3"
    compile_all(built)
    inside = scope.child("services")
    with Daemon(inside) as daemon:
        daemon.start()
        server = start(inside.child("server"), python, INCIDENTS / "peers.py", "server", flag)
        java = "java", "-Xshare:auto", "-XX:-UsePerfData", "-cp", built, "Locks"
        commands = {
            "python": (python, INCIDENTS / "peers.py", "client", server.said),
            "go": (built / "client", server.said),
            "synchronized": (*java, "synchronized", flag),
            "reentrant": (*java, "reentrant", flag),
            "shared_mutex": (built / "shared_mutex", flag),
            "lock": (python, INCIDENTS / "locks.py", "lock", flag),
            "gil": (python, INCIDENTS / "locks.py", "gil", flag),
            "rust": (built / "pool",),
            "ruby": ("/usr/bin/ruby", INCIDENTS / "pool.rb"),
            "musl": (built / "crowd", "idle", 8),
            "recv": (python, INCIDENTS / "peers.py", "listener"),
            "innodb": (workload("crowd"), "collect", 500),
            "libaio": (workload("crowd"), "collect", 5),
        }
        services = {name: start(inside.child(name), *argv) for name, argv in commands.items()}
        phases = run_phases(daemon, flag.touch, LONG_S)
        flag.unlink()
        wait_for_period(daemon)
        daemon.stop()
        inside.kill()
        yield SimpleNamespace(**vars(phases), services={**services, "server": server})


def run_phases(daemon, begin_incident, length_s=PHASE_S):
    """The selectors of a calm range, and of an incident with that before it."""
    calm = wait_for_period(daemon)
    time.sleep(PHASE_S)
    begin_incident()
    begun = time.time()
    time.sleep(length_s)
    return SimpleNamespace(daemon=daemon, begun=begun,
                           calm=between(calm + 1, calm + 2),
                           incident=between(begun, begun + PHASE_S))


def between(since, until):
    return "--since", f"@{since:.3f}", "--until", f"@{until:.3f}"


def ask(trace, name, phase="incident"):
    return why(trace.daemon, "--cgroup", trace.services[name].path, *getattr(trace, phase))


def assert_calm(answer):
    """On a busy machine, a wait for a CPU is no false claim."""
    assert claims_nothing(answer) or ("waiting for a CPU" in first_sentence(answer) and
                                      answer["cpu_wait_ns"] > 0.05 * answer["watched_ns"])


def ask_with_no_period_before(trace, name, tmp_path):
    """A snapshot has the period before its start, but not that before a range within it."""
    trace.daemon.run("snapshot", "-o", tmp_path / "snapshot", "--cgroup", trace.services[name].path,
                     *between(trace.begun - 0.01, trace.begun + LONG_S))
    answer = trace.daemon.hindcast.json("why", "-i", tmp_path / "snapshot",
                                        *between(trace.begun, trace.begun + LONG_S))
    assert answer["before"] is None
    return answer


@pytest.mark.parametrize("client", ["python", "go"])
def test_a_slow_server_leads_with_the_longer_waits_and_who_ended_them(trace, client):
    server, answer = trace.services["server"], ask(trace, client)
    lengths = re.search(r"had longer waits that (.*) ended: (.*) each \((.*) before\)",
                        first_sentence(answer))

    assert lengths, answer["finding"]
    assert lengths[1] == f"python3 in {server.path} (pid {server.pid})"
    assert milliseconds(lengths[2]) == pytest.approx(200, rel=0.2)
    assert milliseconds(lengths[3]) < 20
    assert (answer["blocked"][0]["kind"], answer["blocked"][0]["waker_pid"]) == ("poll", server.pid)


def test_the_slow_server_itself_shows_its_longer_sleeps(trace):
    assert "had longer sleeps" in first_sentence(ask(trace, "server"))


def test_with_nothing_to_compare_a_wait_for_a_peer_is_not_called_slow(trace, tmp_path):
    sentence = first_sentence(ask_with_no_period_before(trace, "python", tmp_path))

    assert sentence.startswith("The data cannot tell")
    assert trace.services["server"].path in sentence


@pytest.mark.parametrize("name", QUEUES)
def test_a_queue_for_a_lock_leads_with_the_waits_that_another_thread_ended(trace, name, tmp_path):
    for answer in ask(trace, name), ask_with_no_period_before(trace, name, tmp_path):
        assert re.search("that another thread of the same process ended|blocked on a lock",
                         first_sentence(answer)), answer["finding"]
        assert not claims_nothing(answer)
        assert answer["blocked"][0]["waker_pid"] == trace.services[name].pid


@pytest.mark.parametrize("name", IDLERS)
def test_no_problem_is_claimed_of_an_idle_service(trace, name, tmp_path):
    for answer in ask(trace, name), ask_with_no_period_before(trace, name, tmp_path):
        assert first_sentence(answer).startswith("Nothing stands out"), answer["finding"]
        assert answer["blocked_ns"] > 0.9 * PHASE_S * 1e9


@pytest.mark.parametrize("name", ["python", "go", "server", *QUEUES])
def test_no_problem_is_claimed_of_a_service_that_goes_on_as_before(trace, name):
    assert_calm(ask(trace, name, "calm"))


def test_waits_in_libaio_are_for_the_disk(trace, tmp_path):
    answer = ask_with_no_period_before(trace, "libaio", tmp_path)

    assert answer["blocked_by_kind_ns"]["disk"] > 0.9 * answer["blocked_ns"]
    assert "blocked on disk in" in first_sentence(answer)


def test_the_default_answer_fits_on_one_screen_and_has_no_plumbing(trace):
    for selector in *(("--cgroup", each.path) for each in trace.services.values()), ():
        text = trace.daemon.run("why", *selector, *trace.incident).stdout

        assert len(text.splitlines()) < 24, text
        assert not re.search(r"futex_|schedule|do_syscall|__lll|pthread_|runtime\.", text), text
        for table in text.split("\n\n")[2:]:
            assert sum(map(float, re.findall(r"([\d.]+)%", table))) < 100.5, text


@pytest.fixture
def postgres(cgroup):
    """A server on a socket in a directory of its own, with a row for each of eight clients."""
    prefix = PROJECT / ".cache/postgresql"
    if not (prefix / "complete").exists() and not shutil.which("micromamba"):
        pytest.skip("PostgreSQL comes from conda-forge, and there is no micromamba")
    run_slow(PROJECT / "tests/fetch-conda", "postgresql", prefix)
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        shutil.chown(directory, "nobody")
        # It refuses to run as root, and the project may lie where only root can read.
        as_nobody = ("nice", "-n", -20, "setpriv", "--reuid=nobody", "--clear-groups",
                     "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
        service, data = cgroup.child("postgres"), f"{directory}/data"
        run(*as_nobody, prefix / "bin/initdb", "--no-sync", "--auth=trust", "-U", "test", data,
            cwd=directory)
        service.start(*as_nobody, prefix / "bin/postgres", "-D", data, "-k", directory, "-h", "",
                      "-F", cwd=directory, stderr=subprocess.DEVNULL)
        address = "-h", directory, "-U", "test", "postgres"
        table = "CREATE TABLE counters AS SELECT generate_series(0, 7) AS id, 0 AS n"
        wait_until(lambda: not run(prefix / "bin/psql", "-c", table, *address,
                                   status=None).returncode, "PostgreSQL to start")
        yield SimpleNamespace(service=service, address=address, pgbench=prefix / "bin/pgbench",
                              directory=Path(directory))
        cgroup.kill()


def test_sessions_that_queue_on_a_row_lead_with_the_waits_that_another_ended(postgres, daemon,
                                                                             cgroup):
    clients = cgroup.child("clients")

    def run_clients(spread):
        script = postgres.directory / f"spread-{spread}.sql"
        script.write_text(TRANSACTION.format(spread))
        clients.kill()
        clients.start("nice", "-n", -20, postgres.pgbench, "-n", "-c", 8, "-T", 60, "-f", script,
                      *postgres.address, stdout=subprocess.DEVNULL)

    daemon.start()
    run_clients(1)
    phases = run_phases(daemon, lambda: run_clients(0))
    sessions = postgres.service.pids()
    wait_for_period(daemon)
    calm, answer = (why(daemon, "--cgroup", postgres.service.path, *phase)
                    for phase in (phases.calm, phases.incident))

    assert_calm(calm)
    assert re.match("Threads of postgres spent .* that another process of the same service.* ended",
                    first_sentence(answer)), answer["finding"]
    # Of eight sessions, seven wait for the row.
    assert sum(row["ns"] for row in answer["blocked"]
               if row["waker_pid"] in sessions) > 5 * PHASE_S * 1e9


def test_sleepers_that_overflow_the_maps_are_unexplained_and_no_cause(daemon, cgroup, workload):
    daemon.configure(wait_threshold="10us")
    daemon.start()
    # A period lasts for as long as the recorder is stopped.
    with daemon.paused():
        fill_the_sums(cgroup, workload("waiter"))
        start(cgroup, workload("crowd"), "sleep", 200)
        time.sleep(1.2)
    wait_for_period(daemon)
    answer = why(daemon, "--comm", "crowd")
    kinds = answer["blocked_by_kind_ns"]

    assert kinds["unexplained"] > 0.05 * answer["blocked_ns"] > kinds["brief"]
    assert claims_nothing(answer) and "unexplained" in answer["finding"], answer["finding"]
