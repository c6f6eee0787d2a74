"""The command line: help, and one line for each mistake."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.host_only


@pytest.mark.parametrize("command", ["report", "ps", "export"])
def test_help_has_examples(hindcast, command):
    assert f"\n  {command} " in hindcast.run("--help").stdout
    text = hindcast.run("help", command).stdout
    assert text == hindcast.run(command, "--help").stdout
    assert f"Examples:\n  hindcast {command} " in text


def test_the_first_examples_can_read_the_history_that_they_begin(hindcast):
    examples = hindcast.run("--help").stdout.partition("Examples:\n")[2].splitlines()
    assert examples and all(line.startswith("  sudo ") for line in examples)


def test_version(hindcast):
    assert hindcast.run("--version").stdout.startswith("hindcast 0.")


@pytest.mark.parametrize("arguments, status, message", [
    ("reprot", 2, "did you mean report?"),
    ("report --chidlren", 2, "did you mean --children?"),
    ("report -z", 2, "unknown option -z"),
    ("report --since", 2, "--since needs a value"),
    ("report --json=yes", 2, "--json takes no value"),
    ("report extra", 2, "unexpected argument 'extra'"),
    ("report --by cgruop", 2, "did you mean cgroup?"),
    ("report --by comm,comm", 2, "given twice"),
    ("report --debug-dir notes", 2, "'notes' is not a directory"),
    ("report --by field", 2, "write it like field:prev_pid"),
    ("report --by time", 2, "time:10s"),
    ("report --since noon", 2, "'noon' is not a time"),
    ("report --since \x1b[2J", 2, "'\\x1b[2J' is not a time"),
    ("report --since 1m --until 5m", 2, "--since must come before --until"),
    ("report --at 5m --since 9m", 2, "--window"),
    ("report --window 5s", 2, "add --at"),
    ("report --pid 1,x", 2, "not an id"),
    ("report --limit -1", 2, "not a count"),
    ("report --cgroup=", 2, "empty"),
    ("report -i notes --base .", 2, "give only one"),
    ("export", 2, "--format folded"),
    ("export --format foldde", 2, "did you mean folded?"),
    ("report -i missing", 1, "cannot open missing: No such file"),
    ("report -i notes", 1, "notes is not a recording"),
    ("ps --base .", 1, "hindcast daemon start"),
    ("report --base .", 1, "[history]"),
])
def test_a_mistake_gets_one_line(hindcast, tmp_path, arguments, status, message):
    (tmp_path / "notes").write_text("not a recording\n")
    done = hindcast.run(*arguments.split(), status=status, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert line.startswith("hindcast: ") and message in line
    assert done.stdout == ""


def test_a_closed_pipe_is_quiet_even_with_sigpipe_ignored(hindcast):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = subprocess.run([hindcast.path, "--help"], stdout=pipe, stderr=subprocess.PIPE,
                              restore_signals=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_full_disk_is_a_failure(hindcast):
    with open("/dev/full", "w") as full:
        done = subprocess.run([hindcast.path, "help", "report"], stdout=full,
                              stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr
