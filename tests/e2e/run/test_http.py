"""The HTTP server: who is let in, its limits, profiles, the page and health."""

import base64
import os
import signal
import time

import pytest

from support.certificate import make_certificate
from support.command import run
from support.daemon import Daemon
from support.http import Client, free_port
from support.place import PATIENCE_S
from support.pprof import flat
from support.sessions import session, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("needs nothing of the kernel")

TOKEN = "a-token-for-the-tests"
PROFILE = "/debug/pprof/profile"
PATHS = "/", "/metrics", "/healthz", PROFILE, "/nothing"


def serve(daemon, port, **keys):
    lines = [f"{key.replace('_', '-')} = {value}" for key, value in keys.items()]
    daemon.configure("\n".join(["[daemon]", f"listen = 127.0.0.1:{port}", *lines]))


@pytest.fixture(scope="module")
def served(hindcast, scope, workload):
    with Daemon(scope) as daemon:
        daemon.client = Client(free_port(), TOKEN)
        (daemon.directory / "token").write_text(f"{TOKEN}\r\n")
        serve(daemon, daemon.client.port, token_file=daemon.directory / "token")
        daemon.start()
        scope.child("one").run(workload("spin"), 200, "</script>first")
        scope.child("two").run(workload("spin"), 100, "second")
        daemon.settle()
        yield daemon


@pytest.mark.parametrize("lines, complaint", [
    ("listen = 0.0.0.0:9478", "needs a token"),
    ("listen = [::]:9478", "needs a token"),
    ("listen = 192.0.2.1:9478", "needs a token"),
    ("listen = :9478", "not an address and a port"),
    ("listen = 127.0.0.1:65536", "not a port"),
    ("listen = [::1]:9478\ntls-key = /key", "both tls-certificate and tls-key"),
    ("listen = localhost:9478\ntoken-file = token", "not an absolute path"),
])
def test_check_refuses(daemon, lines, complaint):
    daemon.configure(f"[daemon]\n{lines}")
    assert complaint in daemon.run("daemon", "check", status=1).stderr


def test_every_path_needs_the_token(served):
    port = served.client.port
    for token in None, TOKEN[:-1], TOKEN + "s", TOKEN[:-1] + "S":
        assert {Client(port, token).get(path).status for path in PATHS} == {401}
    for password, status in (TOKEN, 200), ("", 401):
        basic = "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()
        assert Client(port).get("/healthz", headers={"Authorization": basic}).status == status
    assert TOKEN not in served.logs() + served.run("status", status=None).stdout


def test_bad_requests_are_told_why(served):
    for status, words, path, request in [
        (404, "/metrics", "/debug/pprof/allocs", {}),
        (405, "read-only", "/metrics", {"method": "DELETE"}),
        (413, "no body", "/metrics", {"body": b"x"}),
        (400, "did you mean cgroup", PROFILE, {"cgrop": "/"}),
        (400, "unknown parameter 'output'", "/", {"output": served.directory / "written"}),
        (400, "seconds: '-1'", PROFILE, {"seconds": -1}),
        (400, "from now", PROFILE, {"seconds": 301}),
        (400, "longer than 1d", "/", {"since": "25h"}),
        (400, "range is empty", PROFILE, {"since": "1m", "until": "2m"}),
        (400, "at most two", PROFILE, {"since": "2m", "until": "1m", "seconds": 5}),
        (400, "since: ", PROFILE, {"since": "\x1b[2J"}),
        (400, "not an id", "/", {"pid": "one"}),
        (400, "more than 32", "/", {"comm": ["x"] * 33}),
    ]:
        reply = served.client.get(path, **request)
        assert (reply.status, words in reply.text, "\x1b" in reply.text) == (status, True, False), \
            reply.text
    assert served.client.get("/healthz", headers={"X-Padding": "x" * 17000}).status == 431


def test_pprof_pulls_the_totals_of_report(served, scope, tmp_path):
    cgroup = f"{scope.path}/one"
    url = f"http://me:{TOKEN}@127.0.0.1:{served.client.port}{PROFILE}?since=1m&cgroup={cgroup}"
    pulled = flat(url, "samples", env={**os.environ, "PPROF_TMPDIR": str(tmp_path)})
    assert pulled == served.samples("symbol", "--cgroup", cgroup) and "spin_inner" in pulled


def test_seconds_alone_is_the_time_to_come(served, scope, workload, tmp_path):
    with scope.child() as busy:
        busy.start(workload("spin"), 1000 * PATIENCE_S, "meanwhile")
        served.wait_for_samples(1, "--comm", "meanwhile")
        asked = time.time()
        (tmp_path / "profile").write_bytes(served.client.get(PROFILE, seconds=1).body)
    assert time.time() >= asked + 1
    assert flat(tmp_path / "profile", "samples", "-tagfocus=comm=meanwhile")
    assert not flat(tmp_path / "profile", "samples", "-tagfocus=comm=second")
    assert sum(flat(tmp_path / "profile", "samples").values()) <= 101


def a_stored_instant(served):
    """A recent time, before which no answer can change any more."""
    until = f"@{time.time() - 1:.3f}"
    wait_until(lambda: served.json("status", status=None)["history"]["until"]
               > served.json("report", "--until", until)["until"], "the range's end")
    return until


def test_seconds_may_be_repeated_as_often_as_a_request_has_room(served, tmp_path):
    until = a_stored_instant(served)
    once = served.client.get(PROFILE, until=until, seconds=60)
    for seconds in [60] * 33, [*range(1, 100)] * 14 + [60]:
        reply = served.client.get(PROFILE, until=until, seconds=seconds)
        assert (reply.status, reply.body) == (200, once.body)


def test_the_page_is_the_one_that_flame_draws(served, scope):
    question = {"since": f"@{time.time() - 60:.0f}", "until": a_stored_instant(served),
                "cgroup": f"{scope.path}/one"}
    reply = served.client.get("/", **question)
    drawn = served.run("flame", "-o", "-", *(f"--{key}={value}" for key, value in question.items()))
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert reply.text == drawn.stdout
    assert "spin_inner" in reply.text and "</script>first" not in reply.text


def test_recording_goes_on_while_the_server_is_stuck(served):
    server = session(served, "http")["pid"]
    os.kill(server, signal.SIGSTOP)
    try:
        served.settle()
    finally:
        os.kill(server, signal.SIGCONT)


def test_health_follows_the_sessions(served):
    assert served.client.get("/healthz").text == "ok\n"
    served.config.write_text(served.config.read_text() + "\n[history]\nfrequency = often\n")
    served.run("daemon", "reload", status=1)
    reply = served.client.get("/healthz")
    assert (reply.status, "'often'" in reply.text) == (503, True)
    assert served.client.metrics()["hindcast_healthy"] == 0


def test_a_query_is_answered_where_pidfd_open_is_denied(daemon, workload):
    client = Client(free_port())
    serve(daemon, client.port)
    daemon.launcher = [workload("without_pidfd")]
    daemon.start().settle()
    wait_for_session(daemon, "http")

    reply = client.get("/", since="1m")
    assert (reply.status, "spin_inner" in reply.text) == (200, True), reply.text[:200]


def test_tls_follows_a_renewal_and_a_missing_file_spares_history(daemon):
    port, pair = free_port(), daemon.directory / "pair"
    serve(daemon, port, tls_certificate=pair, tls_key=pair)
    daemon.start()
    reason = wait_until(lambda: session(daemon, "http")["reason"], "the server to fail")
    assert "tls-certificate" in reason and str(pair) in reason

    for _ in range(2):
        client = Client(port, tls=make_certificate(daemon.directory))
        daemon.run("daemon", "reload")
        wait_until(lambda: client.status("/healthz") == 200, "the new certificate")
    assert Client(port).status("/healthz") is None
    assert client.get("/healthz", headers={"Host": "rebound.example"}).status == 403

    daemon.configure()
    daemon.run("daemon", "reload")
    wait_until(lambda: client.status("/healthz") is None, "the server to stop")
    assert session(daemon, "history")["restarts"] == 0


def test_nor_is_a_process_said_to_be_gone_there(hindcast, cgroup, workload):
    process = cgroup.start("sleep", PATIENCE_S)
    done = run(workload("without_pidfd"), hindcast.path, "stat", "-e", "page-faults", "--pid",
               process.pid, "--duration", "100ms", status=1)

    assert "cannot watch the process" in done.stderr
