"""Who can read what a daemon keeps, and links that try to lead it astray."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import run
from support.http import free_port
from support.sessions import NOBODY, run_as_nobody, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")
READERS = 54321
SECRET = "not for hindcast to touch"


def sections(cgroup, group=None):
    return "".join([
        f"[daemon]\ngroup = {group}\n" if group else "",
        f"[session-ring]\nrun = -e cpu-clock -G {cgroup.path} -a --overwrite --switch-output\n",
        f"[trigger-busy]\nwhen = cpu-usage > 2%\ncgroup = {cgroup.path}\nbefore = 5s\nafter = 0\n",
        "[fleet]\nurl = http://127.0.0.1:1\ninterval = 10s\n"])


def keep_something_of_each_kind(daemon, cgroup, workload):
    """Returns a snapshot and a dump."""
    daemon.start()
    wait_for_session(daemon, "ring")
    cgroup.start(workload("spin"), 600_000, "worker")
    wait_until(lambda: '"saved"' in daemon.run("status", "--json", status=None).stdout,
               "a snapshot")
    cgroup.kill()
    return next(daemon.base.glob("trigger-busy/*Z*")), daemon.run("daemon", "signal").stdout.strip()


def readable(daemon, *groups):
    """The files with anything in them that nobody can read, as a member of these groups."""
    files = [file for file in daemon.base.rglob("*") if file.is_file() and file.stat().st_size]
    done = run("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
               f"--groups={','.join(map(str, [NOBODY, *groups]))}", "sh", "-c",
               'for file; do [ ! -r "$file" ] || echo "$file"; done', "sh", *files)
    return {os.path.relpath(line, daemon.base) for line in done.stdout.splitlines()}


def as_reader(daemon, *arguments, **options):
    return run_as_nobody(daemon, *arguments, groups=[READERS], **options)


def test_only_the_owner_and_the_configured_group_can_read(daemon, cgroup, workload):
    daemon.directory.chmod(0o755)
    daemon.base.chmod(0o755)
    daemon.store.mkdir(0o777)
    daemon.launcher = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]
    daemon.configure(sections(cgroup))
    snapshot, _ = keep_something_of_each_kind(daemon, cgroup, workload)
    assert readable(daemon, READERS) == set()
    assert "Permission denied; try sudo" in as_reader(daemon, "report", status=1).stderr

    daemon.configure(sections(cgroup, READERS))
    daemon.run("daemon", "reload")
    assert "worker" in as_reader(daemon, "report", "--by", "comm").stdout
    assert {"triggers.json", str(snapshot.relative_to(daemon.base))} < readable(daemon, READERS)
    assert not [name for name in readable(daemon, READERS) if "perf.data" in name]
    assert readable(daemon) == set()

    daemon.configure(sections(cgroup))
    daemon.run("daemon", "reload")
    assert readable(daemon, READERS) == set()
    as_reader(daemon, "status", status=1)


def test_the_group_reads_new_files_and_may_look_but_not_touch(daemon, cgroup, workload):
    daemon.base.rmdir()
    daemon.launcher = ["sh", "-c", 'umask 077 && exec "$@"', "sh"]
    daemon.configure(sections(cgroup, READERS))
    snapshot, dump = keep_something_of_each_kind(daemon, cgroup, workload)

    assert "worker" in as_reader(daemon, "report", "--by", "comm").stdout
    seen = json.loads(as_reader(daemon, "status", "--json", status=None).stdout)
    assert seen["daemon"]["pid"] == daemon.process.pid and seen["triggers"][0]["firings"]
    assert "denied" not in str(seen["problems"])
    assert ":history]" in as_reader(daemon, "daemon").stdout
    for verb in "stop", "reload", "signal":
        assert "root and its owner" in as_reader(daemon, "daemon", verb, status=1).stderr
    assert "root and its owner" in run_as_nobody(daemon, "daemon", status=1).stderr
    daemon.stop()

    files = readable(daemon, READERS)
    assert {f"history/{file.name}" for file in daemon.store.iterdir()} < files
    assert str(snapshot.relative_to(daemon.base)) in files
    assert os.path.relpath(dump, daemon.base) not in files
    assert readable(daemon) == set()


@pytest.mark.parametrize("group", [None, READERS])
def test_every_file_has_the_documented_mode_and_group(daemon, cgroup, workload, group):
    daemon.launcher = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]
    daemon.configure(sections(cgroup, group) + "[monitor-faults]\nevents = page-faults\n"
                     f"cgroup = {cgroup.path}\n")
    keep_something_of_each_kind(daemon, cgroup, workload)
    daemon.settle()
    shared = {"history", "trigger-busy", "session-fleet", "triggers.json", "control"}

    for path in daemon.base.rglob("*"):
        name, status = path.relative_to(daemon.base), path.lstat()
        if group and name.parts[0] in shared and not path.is_fifo():
            expected = 0o2750 if path.is_dir() else 0o660 if path.is_socket() else 0o640
            assert (stat.S_IMODE(status.st_mode), status.st_gid) == (expected, group), name
        else:
            expected = 0o700 if path.is_dir() else 0o640 if name == Path("lock") else 0o600
            assert stat.S_IMODE(status.st_mode) == expected, name


LOCK_ALL = """
import contextlib, fcntl, os, sys
os.setgroups([int(sys.argv[2])])
os.setgid(65534)
os.setuid(65534)
held = []
for line in sys.stdin:
    for folder, _, names in os.walk(sys.argv[1]):
        for path in folder, *(f"{folder}/{name}" for name in names):
            with contextlib.suppress(OSError):
                held.append(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    for file in held:
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with contextlib.suppress(OSError):
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    print(len(held), flush=True)
"""


def test_no_lock_of_a_reader_keeps_anything_from_starting_again(daemon, cgroup, scope, workload):
    def lock_all():
        print(file=reader.stdin, flush=True)
        assert int(reader.stdout.readline()) > 5

    daemon.directory.chmod(0o755)
    # The base's own lock then has their group too.
    daemon.launcher = ["setpriv", f"--regid={READERS}", "--clear-groups"]
    daemon.configure(sections(cgroup, READERS) + "[trigger-busy]\ncooldown = 1s\n"
                     f"[daemon]\nlisten = 127.0.0.1:{free_port()}\n")
    (daemon.base / "session-history").mkdir(0o755)
    keep_something_of_each_kind(daemon, cgroup, workload)
    with scope.child() as outside:
        reader = outside.start(sys.executable, "-c", LOCK_ALL, daemon.base, READERS, text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        lock_all()
        daemon.kill()
        lock_all()
        before = set(daemon.base.glob("trigger-busy/*Z.hindcast"))
        daemon.start()
        for name in "http", "fleet", "ring":
            wait_for_session(daemon, name)
        cgroup.start(workload("spin"), 600_000, "again")
        daemon.wait_for_samples(1, "--comm", "again")
        wait_until(lambda: set(daemon.base.glob("trigger-busy/*Z.hindcast")) - before, "a snapshot")
        cgroup.kill()

        assert f"another daemon (pid {daemon.process.pid})" in daemon.start_in_background(
            status=1).stderr


def test_a_group_that_does_not_exist_is_named(daemon):
    daemon.configure("[daemon]\ngroup = no-such-readers\n")

    assert "there is no group 'no-such-readers'" in daemon.run("daemon", "check", status=1).stderr


@pytest.fixture
def victim(tmp_path):
    """A directory with one file. Nothing in it may change."""
    directory = tmp_path / "victim"
    directory.mkdir(0o755)
    (directory / "file").write_text(SECRET)
    before = [(path.stat().st_mode, path.stat().st_gid) for path in (directory, directory / "file")]
    yield directory
    assert os.listdir(directory) == ["file"] and (directory / "file").read_text() == SECRET
    assert before == [(path.stat().st_mode, path.stat().st_gid)
                      for path in (directory, directory / "file")]


def plant(link, target, owner=NOBODY):
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
    os.lchown(link, owner, owner)
    return link


def test_no_link_in_place_of_a_file_of_the_base_is_followed(daemon, cgroup, workload, victim):
    for name in ["control", "output", "output.1", "triggers.json", "triggers.json.tmp",
                 "history/sealing.tmp", "history/0000000001.open", "trigger-busy/output",
                 *(f"session-history/{name}" for name in ["storage", "monitors", "monitors.new"]),
                 "session-fleet/writing",
                 *(f"session-ring/{name}" for name in ["perf.data", "perf.data.old", "output",
                                                       "output.1", "control", "ack"])]:
        plant(daemon.base / name, victim / "file", owner=0)
    daemon.configure(sections(cgroup, READERS))
    assert SECRET not in daemon.run("status", status=1).stdout

    keep_something_of_each_kind(daemon, cgroup, workload)
    daemon.stop()
    daemon.start_in_background()
    daemon.stop()


@pytest.mark.parametrize("name, message", [
    ("history", "history must be a directory, and not a link"),
    ("session-history", "session-history must be a directory, and not a link"),
    ("lock", "lock is a link")])
def test_a_link_that_cannot_be_replaced_is_refused_by_name(daemon, victim, name, message):
    plant(daemon.base / name, victim / "file" if name == "lock" else victim, owner=0)

    assert message in daemon.start_in_background(status=1).stderr


def test_a_query_does_not_follow_a_link_to_another_store(daemon, history):
    history.settle()
    plant(daemon.store, history.store, owner=0)
    plant(daemon.base / "control", history.base / "control", owner=0)

    assert "not a link" in daemon.run("report", status=1).stderr
    assert "no daemon is running" in daemon.run("daemon", "stop", status=1).stderr


def test_another_users_directory_in_the_base_is_refused(daemon):
    daemon.store.mkdir()
    os.chown(daemon.store, NOBODY, NOBODY)

    assert f"belongs to user {NOBODY}" in daemon.start_in_background(status=1).stderr


def test_a_hard_link_in_the_base_is_not_written_through(daemon, victim):
    for name in "lock", "output", "triggers.json":
        os.link(victim / "file", daemon.base / name)
    daemon.configure(f"[daemon]\ngroup = {READERS}\n")

    daemon.start_in_background()
    daemon.stop()


@pytest.mark.parametrize("below", ["", "/base"])
def test_the_base_is_reached_through_our_link_but_not_a_strangers(daemon, victim, tmp_path, below):
    daemon.base = Path(f"{plant(tmp_path / 'theirs', victim)}{below}")
    daemon.configure()
    assert "theirs is a link that belongs to user" in daemon.start_in_background(status=1).stderr

    (tmp_path / "elsewhere").mkdir()
    daemon.base = Path(f"{plant(tmp_path / 'ours', 'elsewhere', owner=0)}{below}")
    daemon.configure()
    daemon.start().stop()
    assert (tmp_path / f"elsewhere{below}/history").is_dir()


def test_our_link_to_the_base_does_not_vouch_for_a_strangers(daemon, victim, tmp_path):
    daemon.base = plant(tmp_path / "ours", plant(tmp_path / "theirs", victim), owner=0)
    daemon.configure()

    assert "theirs is a link that belongs to user" in daemon.start_in_background(status=1).stderr


def test_record_moves_no_file_aside_where_a_stranger_points(hindcast, victim, tmp_path):
    path = plant(tmp_path / "directory", victim) / "file"

    assert f"belongs to user {NOBODY}" in hindcast.run("record", "-o", path, "-e", "cpu-clock",
                                                       "true", status=1).stderr


@pytest.mark.parametrize("command", ["snapshot", "flame", "record"])
def test_output_does_not_go_where_a_stranger_points(hindcast, history, victim, tmp_path, command):
    def write(path, **options):
        rest = ["-e", "cpu-clock", "true"] if command == "record" else ["--base", history.base]
        return hindcast.run(command, "-o", path, *rest, **options)

    history.settle()
    os.mkfifo(tmp_path / "fifo.svg")
    os.chown(tmp_path / "fifo.svg", NOBODY, NOBODY)
    for path in [plant(tmp_path / "link.svg", victim / "file"), tmp_path / "fifo.svg",
                 plant(tmp_path / "dangling.svg", victim / "new"),
                 plant(tmp_path / "directory", victim) / "new.svg",
                 plant(tmp_path / "ours.svg", "link.svg", owner=0),
                 plant(tmp_path / "ours", tmp_path / "directory", owner=0) / "new.svg"]:
        assert f"belongs to user {NOBODY}" in write(path, status=1).stderr

    waiting = tmp_path / "waiting.svg"
    waiting.write_text("made first, for anyone to read")
    waiting.chmod(0o666)
    os.chown(waiting, NOBODY, NOBODY)
    write(waiting)
    assert (waiting.stat().st_uid, stat.S_IMODE(waiting.stat().st_mode)) == (0, 0o600)

    (tmp_path / "target.svg").touch()
    write(plant(tmp_path / "own.svg", "target.svg"), env={"SUDO_UID": str(NOBODY)})
    assert (tmp_path / "target.svg").stat().st_size > 0
