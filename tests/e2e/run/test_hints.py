"""The way out that a message gives is one that works."""

import re
import shlex

import pytest

from support.sink import sink

pytestmark = pytest.mark.host_only("needs nothing of the kernel")


def advised(text):
    """The arguments of the one command in a message."""
    [command] = re.findall(r"`(?:sudo )?hindcast ([^`]*)`", text)
    return shlex.split(command)


@pytest.mark.parametrize("command", ["status", "daemon", "daemon stop", "report", "why"])
def test_the_daemon_to_start_is_the_one_that_was_asked_about(hindcast, daemon, command):
    config = daemon.config.rename(daemon.directory / "it's here.conf")
    done = hindcast.run(*command.split(), "--config", config, status=1)

    assert advised(done.stdout + done.stderr) == ["daemon", "start", "--config", str(config)]


def test_the_daemon_to_stop_is_the_one_in_the_way(hindcast, daemon):
    daemon.start()
    stop = advised(daemon.start_in_background(status=1).stderr)

    assert stop == ["daemon", "stop", "--config", str(daemon.config)]
    missing = daemon.run("snapshot", "--session", "none", "-o", daemon.directory / "out", status=1)
    assert advised(missing.stderr) == ["status", "--config", str(daemon.config)]
    hindcast.run(*stop)


def test_root_is_not_told_to_run_as_root(hindcast, cgroup, tmp_path):
    done = cgroup.run("setpriv", "--bounding-set=-all", hindcast.path, "record", "-e", "cpu-clock",
                      "-a", "-G", cgroup.path, "-o", tmp_path / "out", "--", "true", status=None)
    if done.returncode == 0:
        pytest.skip("kernel.perf_event_paranoid lets anyone sample")

    assert "; run with CAP_" in done.stderr and "as root" not in done.stderr


def test_the_tables_to_make_are_those_of_the_fleet_that_was_asked(hindcast):
    with sink(refusal=b"Code: 81. DB::Exception: Database shop does not exist") as server:
        url = f"http://127.0.0.1:{server.server_port}/shop"
        done = hindcast.run("report", "--fleet", url, status=1)

    assert advised(done.stderr) == ["fleet", "init", url]
