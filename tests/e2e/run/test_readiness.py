"""The daemon tells a service manager when it is ready, reloading and stopping."""

import contextlib
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.place import PATIENCE_S

pytestmark = pytest.mark.host_only("the protocol is the same on every kernel")


@pytest.fixture
def hear(daemon):
    """Starts the daemon as systemd would. Each call gives its next message, as a dict."""
    address = str(daemon.directory / "notify")
    daemon.configure("[session-nap]\nrun = -e cpu-clock -F 99 -- /bin/sleep 600\n")

    def start():
        daemon.process = daemon.home.start(
            "env", f"NOTIFY_SOCKET={address}", daemon.hindcast.path, "daemon", "start", "-f",
            "--config", daemon.config, stderr=subprocess.DEVNULL)

    def next_message():
        if not daemon.process:
            start()
        return dict(line.split("=", 1) for line in manager.recv(4096).decode().splitlines())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        manager.settimeout(PATIENCE_S)
        yield next_message


def states(daemon):
    return {row["name"]: row["state"] for row in daemon.json("status", status=None)["sessions"]}


def test_it_is_ready_once_history_records_and_says_when_it_stops(daemon, hear, cgroup, workload):
    assert hear() == {"READY": "1", "STATUS": ""}
    assert states(daemon) == {"history": "running", "nap": "running"}
    cgroup.run(workload("spin"), 100, "first")
    daemon.wait_for_samples(1, "--comm", "first")

    daemon.process.send_signal(signal.SIGTERM)
    assert hear() == {"STOPPING": "1"}
    assert daemon.process.wait(PATIENCE_S) == 0


def test_it_is_never_ready_if_history_cannot_start(daemon, hear):
    (daemon.base / "history").write_text("a file where the store belongs")

    assert hear() == {"STOPPING": "1"}
    assert daemon.process.wait(PATIENCE_S) == 1


def test_a_reload_ends_when_the_sessions_have_followed(daemon, hear):
    assert "READY" in hear()
    daemon.configure("[session-new]\nrun = -e cpu-clock -F 99 -- /bin/sleep 600\n")

    assert hear().keys() == {"RELOADING", "MONOTONIC_USEC"}
    assert hear() == {"READY": "1", "STATUS": ""}
    assert states(daemon) == {"history": "running", "new": "running"}


def test_a_refused_config_becomes_the_status(daemon, hear):
    assert "READY" in hear()
    daemon.configure(frequency="often")

    assert "RELOADING" in hear()
    assert "'often' is not a whole number" in hear()["STATUS"]


def test_only_the_daemon_knows_of_the_manager(daemon, hear):
    assert "READY" in hear()

    def read(pid, file):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{pid}/{file}").read_bytes()
        return b""

    def having(file, text):
        return [pid for pid in daemon.home.pids() if text in read(pid, file)]

    assert len(daemon.home.pids()) > 2
    assert having("environ", b"NOTIFY_SOCKET=") == [daemon.process.pid]
    assert having("maps", b"libsystemd") == [daemon.process.pid]
