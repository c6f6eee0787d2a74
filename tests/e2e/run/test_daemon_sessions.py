"""Sessions that run `hindcast record`, under the daemon's own name and under perf's."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.sessions import listed, session, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")
PERFS_TEST = "/usr/lib/perf-core/tests/shell/daemon.sh"
IDLE = "-e cpu-clock -m 1 sleep 600"
DUMPING = f"--switch-output {IDLE}"


def configure(daemon, **runs):
    daemon.configure("".join(f"[session-{name}]\nrun = {run}\n" for name, run in runs.items()))


@pytest.fixture
def perf(daemon):
    """The program under the name `perf`."""
    link = daemon.directory / "perf"
    link.symlink_to(daemon.hindcast.path)
    return link


def test_perfs_own_test_passes(daemon, perf):
    path = f"{perf.parent}:{os.environ['PATH']}"
    done = daemon.home.run("bash", PERFS_TEST, env={"PATH": path})

    # Its exit status misses some of its own complaints, so expect every line.
    signalled = "signal 12 sent to session 'test [PID]'"
    assert re.sub(r"\d+]", "PID]", done.stdout).splitlines() == [
        "test daemon list", "test daemon reconfig", "test daemon stop", "test daemon signal",
        signalled, signalled, "test daemon ping", "test daemon lock"]
    assert done.stderr == ""


def test_under_perfs_name_the_exit_codes_are_perfs(daemon, perf):
    def ask(*arguments, status):
        return daemon.home.run(perf, "daemon", *arguments, "--config", daemon.config, status=status)

    assert ask(status=255).stderr == "failed: connect: No such file or directory\n"
    assert ask("list", status=255).stderr == "failed: unknown command 'list'\n"
    ask("--nonsense", status=129)
    assert ask("-h", status=129).stdout == daemon.run("daemon", "-h", status=0).stdout
    daemon.start()
    assert ask("ping", "--session", "x", status=0).stdout == "FAIL x (not found)\n"
    owned = f"failed: another perf daemon (pid {daemon.process.pid}) owns {daemon.base}\n"
    assert ask("start", status=0).stderr == ask("start", "-f", status=255).stderr == owned


def test_the_verbose_list_is_perfs(daemon):
    daemon.config.write_text(f"[daemon]\nbase = {daemon.base}\n[session-a]\nrun = {IDLE}\n")
    daemon.start_in_background()
    pids, base, own = listed(daemon), daemon.base, daemon.base / "session-a"

    assert daemon.run("daemon", "-v").stdout.splitlines() == [
        f"[{pids['daemon']}:daemon] base: {base}",
        f"  output:  {base}/output", f"  lock:    {base}/lock", "  up:      0 minutes",
        f"[{pids['a']}:a] perf record {IDLE}",
        f"  base:    {own}", f"  output:  {own}/output", f"  control: {own}/control",
        f"  ack:     {own}/ack", "  up:      0 minutes"]


def test_a_reload_touches_only_what_changed(daemon):
    configure(daemon, changed=IDLE, same=IDLE, removed=IDLE)
    daemon.start_in_background()
    before = listed(daemon)
    configure(daemon, new=IDLE, same=IDLE, changed=DUMPING)
    daemon.run("daemon", "reload")
    after = listed(daemon)

    assert list(after) == ["daemon", "history", "changed", "same", "new"]
    assert [name for name in after if after[name] != before.get(name)] == ["changed", "new"]
    for name in "changed", "removed":
        assert not Path(f"/proc/{before[name]}").exists()


def test_a_bad_run_line_is_named_and_changes_nothing(daemon):
    configure(daemon, a=IDLE)
    daemon.start_in_background()
    before = listed(daemon)
    configure(daemon, a=f"--ovewrite {IDLE}")

    assert re.search(r":6: \[session-a\] run: .*--ovewrite.*; the running config stays in force",
                     daemon.run("daemon", "reload", status=1).stderr)
    assert listed(daemon) == before


@pytest.mark.parametrize("option", ["--control fifo:mine", "-o -"])
def test_a_session_cannot_take_over_what_the_daemon_gives_it(daemon, option):
    configure(daemon, a=f"{option} {IDLE}")

    assert f"run: {option.split()[0]} " in daemon.run("daemon", "check", status=1).stderr


@pytest.mark.parametrize("command", ["true", "false", "-q false"])
def test_a_session_whose_command_ended_stays_ended(daemon, command):
    configure(daemon, a=f"-e cpu-clock -m 1 {command}")
    daemon.start_in_background()
    wait_for_session(daemon, "a", "ended")
    daemon.run("daemon", "reload")

    assert (session(daemon, "a")["state"], session(daemon, "a")["restarts"]) == ("ended", 0)
    assert "a" not in listed(daemon)


def test_a_session_that_reached_its_size_says_so(daemon):
    configure(daemon, a=f"--max-size 1B {IDLE}")
    daemon.start_in_background()

    assert "--max-size" in wait_for_session(daemon, "a", "ended")["reason"]


def test_a_session_that_cannot_record_is_reported_and_retried(daemon, cgroup):
    configure(daemon, a=f"-e cpu-clock -m 1 -a -G {cgroup.path}/later")

    assert re.search("session a has failed.*/later", daemon.start_in_background().stderr)
    cgroup.child("later")
    wait_for_session(daemon, "a")


def test_a_crash_leaves_no_command_behind_and_is_followed_by_a_restart(daemon):
    configure(daemon, a=IDLE)
    daemon.start_in_background()
    first = listed(daemon)["a"]
    command = int(Path(f"/proc/{first}/task/{first}/children").read_text().split()[-1])
    os.kill(first, signal.SIGKILL)

    assert wait_for_session(daemon, "a", other_than=first)["restarts"] == 1
    wait_until(lambda: command not in daemon.home.pids(), "the first command to end")


@pytest.mark.parametrize("preamble", ["", "trap '' TERM; "], ids=["meek", "stubborn"])
def test_a_killed_daemon_leaves_no_orphan_and_a_finished_recording(daemon, preamble):
    script = daemon.directory / "forks"
    script.write_text(f"{preamble}sleep 600 & touch forked; wait\n")
    configure(daemon, a=f"-e cpu-clock -m 1 sh {script}")
    daemon.start()
    wait_until((daemon.base / "session-a/forked").exists, "the command to fork")
    daemon.process.kill()

    wait_until(lambda: not daemon.home.pids(), "every descendant to end")
    assert "perf.data covers" in (daemon.base / "session-a/output").read_text()


def test_signal_waits_and_prints_each_dump(daemon):
    configure(daemon, a=DUMPING, plain=IDLE, b=DUMPING)
    daemon.start_in_background()
    lines = daemon.run("daemon", "signal").stdout.splitlines()
    lines += daemon.run("daemon", "signal", "--session", "a").stdout.splitlines()
    files = [Path(re.fullmatch(r"(\S+) covers .+ to .+, \d+ samples?", line)[1]) for line in lines]

    assert [file.parent.name for file in files] == ["session-a", "session-b", "session-a"]
    assert len(set(files)) == 3
    for file in files:
        assert file.read_bytes().startswith(b"PERFILE2")


@pytest.mark.parametrize("name, message", [
    ("plain", "--switch-output"),
    ("history", "history needs no dump"),
    ("absent", "there is no session absent"),
])
def test_a_signal_that_gives_no_dump_fails(daemon, name, message):
    configure(daemon, plain=IDLE)
    daemon.start_in_background()

    assert message in daemon.run("daemon", "signal", "--session", name, status=1).stderr


def test_a_session_answers_to_its_name_as_the_config_spells_it(daemon, tmp_path):
    configure(daemon, Ring=f"--overwrite {DUMPING}")
    daemon.start_in_background()

    daemon.run("daemon", "signal", "--session", "Ring")
    daemon.run("snapshot", "--session", "Ring", "-o", tmp_path / "copy")


def test_a_script_can_share_the_fifos_with_the_daemon(daemon):
    configure(daemon, a=IDLE)
    daemon.start_in_background()
    directory = daemon.base / "session-a"
    answer = daemon.home.run("sh", "-c", "echo disable >control; head -c 5 ack", cwd=directory)

    assert answer.stdout == "ack\n\0"
    assert "Events disabled" in (directory / "output").read_text()
    daemon.run("daemon", "ping")
