"""-o replaces a file only with a whole one, and never the input."""

import os
import resource
import signal
import subprocess

import pytest

pytestmark = pytest.mark.host_only("needs nothing of the kernel")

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


@pytest.mark.parametrize("command", [FOLDED, ["snapshot"]], ids=["export", "snapshot"])
def test_the_input_is_refused_under_any_name(hindcast, saved, tmp_path, command):
    before = saved.read_bytes()
    (tmp_path / "link").symlink_to(saved)
    for name in saved, tmp_path / "link":
        assert "being read" in hindcast.run(*command, "-i", saved, "-o", name, status=1).stderr
    assert saved.read_bytes() == before


def test_a_failure_leaves_the_old_file_and_no_other(hindcast, saved, tmp_path):
    def allow_ten_bytes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    (tmp_path / "out").write_text("old")
    done = hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / "out", "--no-debug-info", status=1,
                        preexec_fn=allow_ten_bytes)
    assert "File too large" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_and_a_mode_are_kept(hindcast, saved, expected, tmp_path):
    target = tmp_path / "target"
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to(target)
    hindcast.run(*FOLDED, "-i", saved, "-o", tmp_path / "link")
    assert (target.read_text(), target.stat().st_mode & 0o777) == (expected, 0o640)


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
