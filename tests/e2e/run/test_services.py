"""A service is supervised like a session, follows reloads, and is kept apart from recording."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from support.http import free_port
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


@pytest.fixture
def section():
    """A [fleet] whose server is down."""
    return f"[fleet]\nurl = http://127.0.0.1:{free_port()}\n"


def sessions(daemon):
    return {each["name"]: each for each in daemon.json("status", status=None)["sessions"]}


def test_a_service_follows_the_config_and_is_restarted_alone(daemon, section):
    daemon.start()
    recorder = sessions(daemon)["history"]["pid"]
    assert daemon.json("status", status=None)["fleet"] is None

    daemon.configure(section)
    daemon.run("daemon", "reload")
    first = sessions(daemon)["fleet"]["pid"]
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: sessions(daemon)["fleet"]["restarts"] == 1, "the shipper to be restarted")

    daemon.configure(section + "password-file = /nonexistent\n")
    assert "password-file: cannot" in daemon.run("daemon", "reload", status=1).stderr
    daemon.configure()
    daemon.run("daemon", "reload")
    assert {name: each["pid"] for name, each in sessions(daemon).items()} == {"history": recorder}


def test_only_services_map_network_libraries_and_they_give_up_privileges(daemon, section):
    def heavy(pid):
        return set(re.findall(r"/lib(curl|microhttpd|gnutls|ssl|crypto|debuginfod)[-.]",
                              Path(f"/proc/{pid}/maps").read_text()))

    daemon.configure(f"{section}[daemon]\nlisten = 127.0.0.1:{free_port()}\n")
    daemon.start()
    wait_until(lambda: all(each["state"] == "running" for each in sessions(daemon).values()),
               "the services")
    daemon.settle()
    shipper, server = (sessions(daemon)[name]["pid"] for name in ("fleet", "http"))
    recording = daemon.home.pids() - {shipper, server}

    assert "curl" in heavy(shipper) and "microhttpd" in heavy(server)
    assert len(recording) >= 2
    for pid in recording:
        # One that has gone was a helper; the shipper's own are told by their process group.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            assert os.getpgid(pid) == shipper or not heavy(pid)
    for pid in shipper, server:
        status = Path(f"/proc/{pid}/status").read_text()
        assert "CapPrm:\t00000000000004c4" in status and "NoNewPrivs:\t1" in status


@pytest.mark.parametrize("lines, status, message", [
    ("url = http://me:s3cret@ch", 1, "[fleet] url: the URL holds a password"),
    ("interval = 1s", 1, "give 10 s to 10m"),
    ("password-file = secret", 1, "not an absolute path"),
    ("[session-fleet]\nrun = -a", 1, "clash; rename the session"),
    ("intervall = 1m", 0, "did you mean interval?"),
])
def test_a_faulty_section_is_explained(daemon, section, lines, status, message):
    daemon.configure(section + lines)
    complaint = daemon.run("daemon", "check", status=status).stderr

    assert message in complaint and "s3cret" not in complaint
