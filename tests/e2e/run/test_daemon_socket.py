"""The control socket: perf's own client, and clients that behave badly."""

import contextlib
import os
import signal
import socket
import struct

import pytest

from support.command import run
from support.place import PATIENCE_S
from support.sessions import listed, run_as_nobody
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")
LIST = bytes(72)


def connect(daemon):
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(PATIENCE_S)
    link.connect(str(daemon.base / "control"))
    return link


def reply_to(daemon, request):
    with connect(daemon) as link:
        link.sendall(request)
        link.shutdown(socket.SHUT_WR)
        return link.makefile("rb").read()


def test_perfs_client_lists_pings_and_stops(daemon):
    def perf(*arguments):
        return run("perf", "daemon", *arguments, "--config", daemon.config).stdout

    daemon.start()

    assert perf("-v") == daemon.run("daemon", "-v").stdout
    assert perf("-x:").startswith(f"{daemon.process.pid}:daemon:{daemon.base}:")
    assert perf("ping") == "OK   history\n"
    perf("stop")
    assert daemon.process.wait(PATIENCE_S) == 0


def test_garbled_requests_get_nothing_and_harm_nothing(history):
    before = listed(history)

    for request in b"", b"\2", b"\xff" * 72, struct.pack("ii64x", 0, 0x7fffffff):
        assert reply_to(history, request) == b""
    assert reply_to(history, struct.pack("i", 3) + b"\n" * 68).count(b"\n") == 1
    with connect(history) as impatient:
        impatient.sendall(LIST)
    assert listed(history) == before


def test_silent_and_slow_clients_hold_nobody_up(history):
    with contextlib.ExitStack() as links:
        for _ in range(100):
            links.enter_context(connect(history))
        slow = links.enter_context(connect(history))
        slow.sendall(LIST[:10])

        history.run("daemon", "ping")
        slow.sendall(LIST[10:])
        assert b":history]" in slow.makefile("rb").read()


def test_clients_are_served_while_a_session_is_slow_to_stop(daemon):
    daemon.start()
    stuck = listed(daemon)["history"]
    os.kill(stuck, signal.SIGSTOP)
    daemon.process.terminate()

    wait_until(lambda: list(listed(daemon)) == ["daemon"], "the session to leave the list")
    os.kill(stuck, signal.SIGCONT)
    assert daemon.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("opened_up", [False, True], ids=["mode", "peer-check"])
def test_another_user_cannot_stop_the_daemon(daemon, opened_up):
    daemon.start()
    if opened_up:
        (daemon.base / "control").chmod(0o777)

    assert "only root and its owner" in run_as_nobody(daemon, "daemon", "stop", status=1).stderr
    daemon.run("daemon", "ping")
