"""Without a token, the HTTP server gives a caller only what its user could read anyway."""

import contextlib
import os
import re
import socket

import pytest

from support.daemon import Daemon
from support.http import free_port
from support.place import PATIENCE_S
from support.sessions import wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("the guest has no module for sock_diag")

READERS = 54321
PRIMARY, MEMBER, STRANGER, UNLISTED = 54001, 54002, 54003, 54004
PRIVATE = "/?until=1h", "/debug/pprof/profile?until=1h"
USERS = f"""root:x:0:0::/:/bin/sh
nobody:x:65534:65534::/:/bin/sh
primary:x:{PRIMARY}:{READERS}::/:/bin/sh
member:x:{MEMBER}:{MEMBER}::/:/bin/sh
stranger:x:{STRANGER}:{STRANGER}::/:/bin/sh
"""


def get(daemon, user, path, host="127.0.0.1"):
    """The status and the body. A socket belongs to whoever makes it."""
    os.seteuid(user)
    try:
        client = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    finally:
        os.seteuid(0)
    with client:
        client.settimeout(PATIENCE_S)
        client.connect((host, daemon.port))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        head, body = b"".join(iter(lambda: client.recv(1 << 16), b"")).split(b"\r\n\r\n", 1)
    return int(head.split()[1]), body.decode(errors="replace")


def admitted(daemon, host="127.0.0.1"):
    statuses = {user: {get(daemon, user, path, host)[0] for path in PRIVATE}
                for user in (0, PRIMARY, MEMBER, STRANGER, UNLISTED)}
    assert all(each in ({200}, {403}) for each in statuses.values()), statuses
    return {user for user, each in statuses.items() if each == {200}}


def configure(daemon, address="127.0.0.1", group=f"group = {READERS}"):
    daemon.configure(f"[daemon]\nlisten = {address}:{daemon.port}\n{group}\n[monitor-web]\n"
                     f"cgroup = {daemon.scope.path}/lxc.*\nevents = page-faults\n")


@contextlib.contextmanager
def reconfigured(daemon, **changes):
    def follow(**keys):
        configure(daemon, **keys)
        daemon.run("daemon", "reload")
        wait_for_session(daemon, "http")

    follow(**changes)
    try:
        yield
    finally:
        follow()


@pytest.fixture(scope="module")
def served(hindcast, scope, workload):
    """A daemon that sees a user database of its own."""
    with Daemon(scope) as daemon:
        daemon.directory.chmod(0o755)
        (daemon.directory / "passwd").write_text(USERS)
        (daemon.directory / "group").write_text(f"readers:x:{READERS}:member\n")
        daemon.launcher = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0/passwd" /etc/passwd'
                           ' && mount --bind "$0/group" /etc/group && exec "$@"', daemon.directory]
        daemon.port = free_port()
        configure(daemon)
        service, closed = scope.child("lxc.payload.web"), scope.child("closed")
        for directory in closed.directories:
            directory.chmod(0o711)
        daemon.start()
        wait_for_session(daemon, "http")
        closed.child("customer").run(workload("spin"), 50)
        service.run(workload("spin"), 100, "confidential")
        daemon.settle()
        yield daemon


def test_metrics_for_others_are_those_of_the_cgroups_that_they_can_list(served, scope):
    def series(user):
        status, text = get(served, user, "/metrics")
        assert status == 200
        return set(re.findall(r"^([^#].*) \S+$", text, re.MULTILINE)), text

    usage = 'container_cpu_usage_seconds_total{id="%s/%s",%scpu="total"}'
    whole = {usage % (scope.path, "closed/customer", ""),
             usage % (scope.path, "lxc.payload.web", 'name="web",'),
             f'container_perf_events_total{{id="{scope.path}/lxc.payload.web",name="web",'
             'event="page-faults"}', 'hindcast_session_up{session="history"}'}
    wait_until(lambda: whole <= series(MEMBER)[0], "a member to get every kind of series")
    public, text = series(STRANGER)

    assert usage % (scope.path, "lxc.payload.web", "") in public
    assert not re.search("customer|name=|page-faults", text)
    assert {name.split("{")[0] for name in public if not name.startswith("container_")} == {
        "hindcast_build_info", "hindcast_healthy", "hindcast_metrics_withheld"}
    assert "\nhindcast_metrics_withheld 1\n" in text
    assert "\nhindcast_metrics_withheld 0\n" in series(0)[1]


def test_only_those_who_may_read_the_base_get_profiles_and_pages(served):
    assert admitted(served) == admitted(served, "::ffff:127.0.0.1") == {0, PRIMARY, MEMBER}
    assert "confidential" in get(served, MEMBER, "/")[1]
    assert f"user {STRANGER} may not read" in get(served, STRANGER, PRIVATE[0])[1]


def test_a_member_who_cannot_reach_the_base_is_no_reader(served):
    served.directory.chmod(0o700)
    try:
        assert admitted(served) == {0}
    finally:
        served.directory.chmod(0o755)


def test_a_reload_that_drops_the_group_shuts_it_out(served):
    with reconfigured(served, group=""):
        assert admitted(served) == {0}


def test_the_same_holds_over_ipv6(served):
    with socket.socket(socket.AF_INET6) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError as error:
            pytest.skip(f"loopback has no IPv6 address: {error}")
    with reconfigured(served, address="[::1]"):
        assert admitted(served, "::1") == {0, PRIMARY, MEMBER}


def test_others_learn_that_health_is_bad_but_not_why(served):
    served.config.write_text(served.config.read_text() + "[history]\nfrequency = secret\n")
    served.run("daemon", "reload", status=1)

    assert get(served, STRANGER, "/healthz") == (503, "degraded\n")
    assert "'secret'" in get(served, MEMBER, "/healthz")[1]
