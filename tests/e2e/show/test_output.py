"""-o replaces a file only with a whole one, and never the input."""

import contextlib
import os
import resource
import select
import signal
import subprocess

import pytest

from support.sessions import NOBODY
from support.waiting import wait_until

host_only = pytest.mark.host_only("needs nothing of the kernel")

FOLDED = "export", "--format", "folded"


@pytest.fixture(scope="module")
def saved(history, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "saved"
    history.settle()
    history.run("snapshot", "-o", path)
    return path


@pytest.fixture(scope="module")
def expected(hindcast, saved):
    text = hindcast.run(*FOLDED, "-i", saved).stdout
    assert "spin_inner" in text
    return text


@host_only
@pytest.mark.parametrize("command", [FOLDED, ["snapshot"]], ids=["export", "snapshot"])
def test_the_input_is_refused_under_any_name(hindcast, saved, tmp_path, command):
    before = saved.read_bytes()
    (tmp_path / "link").symlink_to(saved)
    for name in saved, tmp_path / "link":
        assert "being read" in hindcast.run(*command, "-i", saved, "-o", name, status=1).stderr
    assert saved.read_bytes() == before


@host_only
def test_a_failure_leaves_the_old_file_and_no_other(hindcast, saved, tmp_path):
    def allow_ten_bytes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    (tmp_path / "out").write_text("old")
    done = hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / "out", "--no-debug-info", status=1,
                        preexec_fn=allow_ten_bytes)
    assert "File too large" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@host_only
def test_a_link_and_a_mode_are_kept(hindcast, saved, expected, tmp_path):
    target = tmp_path / "target"
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to(target)
    hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / "link")
    assert (target.read_text(), target.stat().st_mode & 0o777) == (expected, 0o640)


@host_only
def test_a_descriptor_and_a_fifo_are_written_directly(hindcast, saved, expected, tmp_path):
    with open(tmp_path / "log", "a+") as log:
        print("first", file=log, flush=True)
        subprocess.run([hindcast.path, *FOLDED, "-i", saved, "-o", "/proc/self/fd/1"], stdout=log)
        log.seek(0)
        assert log.read() == "first\n" + expected

    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / "fifo")
        assert fifo.read() == expected


@contextlib.contextmanager
def snapshot_under_way(hindcast, cgroup, base, output):
    """Stands in for a session that `snapshot -o OUTPUT` waits for. Gives it and a way to answer."""
    session = base / "session-slow"
    session.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.mkfifo(session / "control")
    with open(session / "control", "r+b", buffering=0) as control:
        process = cgroup.start("env", "--default-signal", hindcast.path, "snapshot", "--session",
                               "slow", "--base", base, "-o", output)
        wait_until(lambda: select.select([control], [], [], 0)[0], "the request")
        number = control.read(100).split()[1].decode()

        def answer(text):
            (session / "partial").write_text(text)
            (session / "partial").rename(session / f"copy-{number}")

        yield process, answer


# In the guest this is overlayfs without O_TMPFILE.
def test_no_signal_leaves_a_file_behind(hindcast, cgroup, tmp_path):
    output = tmp_path / "out" / "file"
    output.parent.mkdir()
    output.write_text("old")
    output.chmod(0o640)
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL:
        with snapshot_under_way(hindcast, cgroup, tmp_path, output) as (process, _):
            process.send_signal(ending)
            assert process.wait() == -ending
        assert [file.read_text() for file in output.parent.iterdir()] == ["old"]

    with snapshot_under_way(hindcast, cgroup, tmp_path, output) as (process, answer):
        answer("new" * 100_000)
        assert process.wait() == 0
    assert [file.read_text() for file in output.parent.iterdir()] == ["new" * 100_000]
    assert output.stat().st_mode & 0o777 == 0o640


def swap_for_a_strangers_link(directory, target):
    """Returns where the directory has gone."""
    moved = directory.rename(directory.with_name("moved"))
    directory.symlink_to(target)
    os.lchown(directory, NOBODY, NOBODY)
    return moved


@host_only
def test_a_link_planted_after_the_check_is_not_followed(hindcast, cgroup, tmp_path):
    checked, other = tmp_path / "checked", tmp_path / "other"
    checked.mkdir()
    other.mkdir()
    with snapshot_under_way(hindcast, cgroup, tmp_path, checked / "file") as (process, answer):
        moved = swap_for_a_strangers_link(checked, other)
        answer("new")
        assert process.wait() == 0

    assert (os.listdir(other), (moved / "file").read_text()) == ([], "new")


@host_only
def test_nor_by_a_recording_that_rotates(hindcast, cgroup, tmp_path):
    checked, other = tmp_path / "checked", tmp_path / "other"
    checked.mkdir()
    other.mkdir()
    kept = {"file": "precious", "file.2020010100000000": "precious too"}
    for name, text in kept.items():
        (other / name).write_text(text)
    process = cgroup.start(hindcast.path, "record", "-q", "-e", "cpu-clock", "-a", "-G",
                           cgroup.child().path, "--switch-output", "--switch-max-files=1", "-o",
                           checked / "file")
    wait_until((checked / "file").exists, "the recording to begin")
    moved = swap_for_a_strangers_link(checked, other)
    process.send_signal(signal.SIGUSR2)
    process.terminate()
    process.wait()

    assert {file.name: file.read_text(errors="replace") for file in other.iterdir()} == kept
    [dump] = moved.iterdir()
    assert dump.read_bytes().startswith(b"PERFILE2") and dump.name.startswith("file.2")


@host_only
def test_the_longest_name_is_written_and_replaced(hindcast, saved, expected, tmp_path):
    for _ in range(2):
        hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / ("n" * 255))
    assert [file.read_text() for file in tmp_path.iterdir()] == [expected]
