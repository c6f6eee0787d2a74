"""/metrics and /healthz answer, whatever other clients do."""

import contextlib
import os
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.certificate import make_certificate
from support.http import Client, free_port
from support.place import PATIENCE_S
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("the guest has no module for sock_diag")

PLACES = 128
TENANT = 54003
HALF = b"GET /healthz HTTP/1.0\r\n"
LONG = b"GET /debug/pprof/profile?seconds=300 HTTP/1.0\r\n\r\n"


class Crowd(contextlib.ExitStack):
    def __init__(self, daemon, keys="", tls=None):
        super().__init__()
        self.daemon, self.client = daemon, Client(free_port(), tls=tls)
        daemon.configure(f"[daemon]\nlisten = 127.0.0.1:{self.client.port}\n{keys}", waits="off")
        daemon.start()
        wait_until(lambda: self.client.status("/healthz") == 200, "the server")

    def send(self, text, user=0, source="127.0.0.1"):
        os.seteuid(user)
        try:
            client = self.enter_context(socket.socket())
        finally:
            os.seteuid(0)
        client.settimeout(PATIENCE_S)
        client.bind((source, 0))
        client.connect(("127.0.0.1", self.client.port))
        client.sendall(text)
        return client

    def refusals(self, reason):
        assert self.client.get("/healthz").text == "ok\n"
        return self.client.metrics()[f'hindcast_http_refusals_total{{reason="{reason}"}}']

    def lines(self, reason):
        def find():
            return [line for line in self.daemon.logs().splitlines() if f"as {reason}:" in line]

        return wait_until(find, "a line in the log")


def status_of(client):
    return int(client.recv(4096).split()[1])


def answered(clients):
    poller = select.poll()
    for client in clients:
        poller.register(client, select.POLLIN)
    ready = dict(poller.poll(0))
    return [client for client in clients if client.fileno() in ready]


def test_idle_clients_give_way_and_are_told_counted_and_logged(daemon):
    with Crowd(daemon) as crowd:
        idle = [crowd.send(HALF) for _ in range(300)] + [crowd.send(b"") for _ in range(20)]
        crowd.refusals("too-slow")

        statuses = [status_of(client) for client in idle]
        assert set(statuses) == {503, 408} and statuses.count(408) <= PLACES
        assert crowd.refusals("too-many-connections") == statuses.count(503)
        assert crowd.refusals("too-slow") == statuses.count(408)
        for reason in "too-many-connections", "too-slow":
            line, = crowd.lines(reason)
            assert line.endswith("the last from user 0")


def test_long_profiles_have_places_of_their_own(daemon):
    with Crowd(daemon) as crowd:
        # One user is one caller, from whichever addresses.
        waiting = [crowd.send(LONG, source=f"127.0.0.{1 + i % 3}") for i in range(40)]
        wait_until(lambda: len(answered(waiting)) == 24, "all but 16 to be refused")

        assert {status_of(client) for client in answered(waiting)} == {503}
        assert crowd.refusals("too-many-queries") == 24
        assert len(crowd.lines("too-many-queries")) == 1
        for client in waiting:
            client.close()
        wait_until(lambda: crowd.client.status("/?until=1h") == 200, "a place for a query")


def test_the_user_with_most_connections_loses_them(daemon):
    with Crowd(daemon) as crowd:
        slow = crowd.send(HALF)
        idle = [crowd.send(HALF, TENANT, f"127.0.1.{1 + i}") for i in range(PLACES + 20)]
        assert status_of(idle[20]) == 503

        slow.sendall(b"\r\n")
        assert status_of(slow) == 200
        assert crowd.lines("too-many-connections")[0].endswith(f"user {TENANT}")


def test_a_flood_of_scrapes_costs_only_its_own_user(daemon):
    with Crowd(daemon) as crowd:
        flood = [crowd.send(b"GET /metrics HTTP/1.0\r\n\r\n", TENANT) for _ in range(500)]
        with ThreadPoolExecutor(20) as scrapers:
            assert list(scrapers.map(crowd.client.status, ["/metrics"] * 20)) == [200] * 20

        flooded = [status_of(client) for client in flood]
        assert set(flooded) <= {200, 503}
        # One that has its answer and leaves it unread can be cut off too, and is counted.
        assert 0 <= crowd.refusals("too-many-connections") - flooded.count(503) < 50


def test_unfinished_handshakes_give_way_too(daemon):
    trust, pair = make_certificate(daemon.directory), daemon.directory / "pair"
    with Crowd(daemon, f"tls-certificate = {pair}\ntls-key = {pair}", trust) as crowd:
        for _ in range(PLACES + 20):
            crowd.send(b"\x16\x03")
        assert crowd.refusals("too-many-connections") > 20
        daemon.stop()
