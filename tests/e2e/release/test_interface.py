"""Every option, key, path, metric and column in tests/baseline is still there, and the same."""

import json
import os
import re
import time

import pytest

from support import baseline, crafted, help
from support.command import run
from support.daemon import Daemon
from support.http import Client, free_port
from support.place import PROJECT
from support.sink import sink
from support.waiting import wait_until
from support.workloads import BUILD_ID_NOTE

pytestmark = pytest.mark.host_only("the interface is the same on every kernel")

POD = "pod0a1b2c3d-0000-4000-8000-0123456789ab"
CONTAINER = f"docker-{'c0ffee00' * 8}.scope"
EVERY_KEY = "cgroup,container,pod,unit,process,comm,pid,tid,cpu,event,binary,symbol,line,host"
ENTRY, EXIT = "syscalls:sys_enter_fsync", "syscalls:sys_exit_fsync"
EI_DATA = 5
ASKED = sorted(file.stem for file in baseline.DIRECTORY.glob("json/*.txt"))


def test_every_command_option_and_choice_is_still_there():
    found = {f"report --by {key}" for key in help.keys()}
    for command in help.commands():
        found |= {command, *(f"{command} {choice}" for choice in help.choices(command))}
        for letter, name, value in help.options(command):
            takes = "[=VALUE]" if value.startswith("[") else " VALUE" if value else ""
            found.add(f"{command} {name}{takes}")
            if letter:
                found.add(f"{command} {letter} is {name}")

    baseline.hold("options.txt", found)


def test_every_config_key_is_still_known(hindcast):
    # An unknown key gets a warning.
    done = hindcast.run("daemon", "check", "--config", baseline.DIRECTORY / "every-key.conf")

    assert done.stderr == ""


@pytest.fixture(scope="module")
def trace(hindcast, scope, workload, tmp_path_factory):
    """A daemon whose history leaves no list of any answer empty."""
    directory = tmp_path_factory.mktemp("trace")
    # Without symbols or unwinding rules, its frames are unnamed and its stacks truncated.
    run("objcopy", "--strip-all", "--remove-section=.eh_frame*", workload("call_chain"),
        directory / "bare")
    # The kernel runs a program whose header names no byte order. To the recorder it is a loss.
    image = bytearray(workload("spin").read_bytes())
    image[EI_DATA] = 0
    (directory / "unreadable").write_bytes(image)
    (directory / "unreadable").chmod(0o755)
    box = scope.child("kubepods").child(POD).child(CONTAINER)
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]

    def work():
        spinner = box.start(*one_cpu, workload("spin"), 300)
        box.run(*one_cpu, workload("waiter"), "waiter", "spin=200", "mutex=100", "naps=3")
        # Each time it is a new build.
        before, note, after = (directory / "bare").read_bytes().partition(BUILD_ID_NOTE)
        (directory / "bare").write_bytes(before + note + os.urandom(20) + after[20:])
        box.run(directory / "bare", 200, "plain")
        box.run(directory / "unreadable", 100)
        spinner.wait()

    with Daemon(scope) as daemon, sink() as server:
        daemon.client, daemon.box = Client(free_port()), box
        daemon.configure(f"[daemon]\nlisten = 127.0.0.1:{daemon.client.port}\n"
                         f"[fleet]\nurl = http://127.0.0.1:{server.server_port}\n"
                         f"[trigger-busy]\nwhen = cpu > 1%\ncgroup = {scope.path}\nafter = 1s\n")
        daemon.beginning = f"@{time.time()}"
        daemon.start()
        busy = box.start(workload("spin"), 600_000)
        wait_until(lambda: daemon.json("status", status=None)["triggers"][0]["firings"], "a firing")
        busy.kill()
        # A restart leaves a gap, which is a loss, in each half.
        for _ in range(2):
            daemon.middle = f"@{time.time()}"
            work()
            daemon.settle()
            daemon.stop()
            daemon.start()
            daemon.settle()
        yield daemon


def questions(trace, workload):
    """For each command, the arguments of runs that between them show its keys."""
    history = ["--config", trace.config]
    live = ["--only-command", "--", *trace.box.wrap(workload("errands"), "flood", 3)]
    hardware = trace.directory / "hardware.hindcast"
    hardware.write_bytes(crafted.segment(crafted.block(crafted.hardware_counts())))
    return {
        "diff": [[*history, "--since", trace.middle, "--baseline-since", trace.beginning,
                  "--baseline-until", trace.middle, "--by", EVERY_KEY],
                 [*history, "--at", trace.middle, "--window", "10m", "--comm", "bare",
                  "--baseline-since", trace.beginning, "--baseline-until", trace.middle]],
        "doctor": [history],
        "events": [[*history, "--stacks"], ["-e", ENTRY, *live]],
        "latency": [["--from", ENTRY, "--to", EXIT, "--slower-than", "1ns", "--by", "comm", *live],
                    ["--from", "cpu-clock", "--to", "cpu-clock", *history]],
        "ps": [history],
        "report": [[*history, "--by", EVERY_KEY + ",time:1s", "--children"],
                   ["-e", ENTRY, "--by", "field:fd", "--sum", "fd", *live]],
        "stat": [history, ["-e", "cpu-clock", "--pid", trace.process.pid, "-d", "100ms"],
                 ["-i", hardware]],
        "status": [history, ["--base", trace.directory]],
        "why": [[*history, "--cgroup", trace.box.path, "--since", trace.middle]],
    }


def test_every_command_with_json_has_a_baseline():
    with_json = [name for name in help.commands() if ("", "--json", "") in help.options(name)]

    assert sorted(with_json) == ASKED


@pytest.mark.parametrize("command", ASKED)
def test_every_json_key_is_still_there_with_its_type(hindcast, trace, workload, command):
    promises = {tuple(line.split()) for line in baseline.promised(f"json/{command}.txt")}
    found = set()
    for arguments in questions(trace, workload)[command]:
        done = hindcast.run(command, "--json", *arguments, status=None)
        assert done.stdout, done.stderr
        for line in done.stdout.splitlines():
            found.update(pair for pair in baseline.shape(json.loads(line)) if pair[0])

    assert baseline.broken_keys(promises, found) == []
    baseline.admit_lines(f"json/{command}.txt", dict(found).keys() - dict(promises).keys(),
                         map(" ".join, baseline.widest_types(promises | found)))


def test_only_a_ratio_of_stat_is_a_fraction(hindcast, trace, workload):
    rows = [row for arguments in questions(trace, workload)["stat"]
            for row in hindcast.json("stat", *arguments)["rows"]]

    assert {row["unit"] for row in rows for key in ("self", "total")
            if isinstance(row[key], float)} == {"ratio"}


def test_a_missing_or_retyped_key_breaks_the_promise_and_a_new_or_unknown_one_does_not():
    promises = set(baseline.shape({"rows": [{"pid": 1, "comm": "a", "share": 0.5}]}))

    def broken(row):
        return baseline.broken_keys(promises, set(baseline.shape({"rows": [row]})))

    assert broken({"pid": 2, "comm": None, "share": 1, "new": True}) == []
    assert broken({"pid": 2.5, "name": "a", "share": 0.5}) == [
        ".rows[].comm is missing", ".rows[].pid was integer, and is number"]


def test_an_addition_fails_with_the_command_that_admits_it(monkeypatch):
    monkeypatch.setattr(baseline, "EXTENDING", False)

    with pytest.raises(AssertionError, match="lacks /new.*scripts/baseline"):
        baseline.hold("http.txt", baseline.promised("http.txt") | {"/new"})


@pytest.fixture
def client(trace):
    wait_until(lambda: trace.client.status("/healthz"), "the server to listen")
    return trace.client


def test_every_http_path_and_parameter_is_still_there(client):
    def choices(mistake):
        return client.get(mistake).text.partition("choose from:")[2].split()

    paths = choices("/none")

    assert [path for path in paths if client.status(f"{path}?since=1m&until=1s") == 404] == []
    baseline.hold("http.txt", {*paths, *(f"?{name}" for name in choices("/?none=1"))})


def test_every_metric_and_label_is_still_there(client):
    # No one host has a series of each, so the names come from the source.
    files = [*PROJECT.glob("src/**/*metrics.c"), PROJECT / "src/http/refusals.c",
             PROJECT / "src/collect/cgroups/gauge_table.c"]
    source = "".join(file.read_text() for file in files)
    names = set(re.findall(r'"((?:hindcast|container)_\w+)"', source))
    names |= {f"{{{label}}}" for label in re.findall(r'{ "(\w+)", ', source) if label not in names}
    series = " ".join(client.metrics())
    served = {*(each.partition("{")[0] for each in client.metrics()),
              *(f"{{{label}}}" for label in re.findall(r'[{,](\w+)="', series))}

    assert served and served - names == set()
    baseline.hold("metrics.txt", names)


def test_every_column_of_a_fleet_is_still_there_with_its_type(hindcast):
    with sink({b"SELECT version()": b"24.3.1\n"}) as server:
        hindcast.run("fleet", "init", f"http://127.0.0.1:{server.server_port}")
    tables = re.findall(r"CREATE TABLE [^.]*\.(\w+) \((.*?)\) ENGINE",
                        b"\n".join(server.posts).decode())

    baseline.hold("fleet.txt", {f"{table}.{column}" for table, columns in tables
                                for column in columns.split(", ")})
