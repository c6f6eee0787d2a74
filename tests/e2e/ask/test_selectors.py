"""Selectors as people paste them, and what is said when one matches nothing."""

import json
import os
import time
from types import SimpleNamespace

import pytest

from support.browser import Browser
from support.daemon import samples_by
from support.pprof import pprof
from support.terminal import Terminal

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")

ID = "3f9a" + "0123456789ab" * 5
LONG_NAME = "kube-controller-manager"
CUT_NAME = LONG_NAME[:15]
NAMES = {"nginx", CUT_NAME, "a,b"}


@pytest.fixture(scope="module")
def work(history, scope, workload):
    """A service, a container and a unit with an escape in its name, and a thread that sleeps."""
    web = scope.child("nginx.service")
    box = scope.child(f"cri-containerd-{ID}.scope")
    odd = scope.child("my\\x2dapp.service")
    sleeper = web.start("sleep", 600)
    start = time.time()
    for cgroup, name in (web, "nginx"), (box, LONG_NAME), (odd, "a,b"):
        cgroup.run(workload("spin"), 100, name)
    end = time.time()
    history.settle()
    return SimpleNamespace(web=web, box=box, sleeper=sleeper, since=f"--since=@{start}",
                           afterwards=f"--since=@{end}")


def selected(history, *selectors):
    return history.samples("comm", *selectors).keys() & NAMES


@pytest.mark.parametrize("option, value, names", [
    ("--comm", LONG_NAME, {CUT_NAME}),
    ("--comm", "kube-controller-m*", {CUT_NAME}),
    ("--comm", f"nginx,{LONG_NAME}", {"nginx", CUT_NAME}),
    ("--comm", "ngin[w,x], kube*", {"nginx", CUT_NAME}),
    ("--comm", "a,b", {"a,b"}),
    ("--comm", "nginx\n", {"nginx"}),
    ("--comm", "*-controller-manager", set()),
    ("--unit", "nginx", {"nginx"}),
    ("--unit", "nginx.service,my-app", {"nginx", "a,b"}),
    ("--unit", "my\\x2dapp.service", {"a,b"}),
    ("--container", f"containerd://{ID}", {CUT_NAME}),
    ("--container", f"docker://{ID[:12]}", {CUT_NAME}),
    ("--container", f"cri-containerd-{ID}.scope", {CUT_NAME}),
    ("--container", "containerd://", set()),
    ("--only-event", "cycles,cpu-clock", NAMES),
])
def test_a_pasted_name_selects_what_it_means(history, work, option, value, names):
    assert selected(history, option, value) == names


@pytest.mark.parametrize("spelling", ["/sys/fs/cgroup{}", "/sys/fs/cgroup/cpu,cpuacct{}/",
                                      "/sys/fs/cgroup/unified{}", "0::{}\n", "4:cpu,cpuacct:{}",
                                      "1:name=systemd:{}", "/elsewhere,{}"])
def test_a_pasted_cgroup_selects_it(history, work, spelling):
    assert selected(history, "--cgroup", spelling.format(work.web.path)) == {"nginx"}


def test_ids_are_taken_as_pidof_and_pgrep_print_them(history, work):
    pids = [row["pid"] for name in ("nginx", "a,b") for row in history.ps("--comm", name)]
    for between in " ", "\n", ", ":
        assert selected(history, "--pid", between.join(map(str, pids)) + "\n") == {"nginx", "a,b"}


def test_a_pasted_cgroup_is_also_what_is_recorded(hindcast, daemon, cgroup, workload):
    directory = cgroup.directories[0]
    spin = cgroup.wrap(workload("spin"), 100, "live")
    daemon.configure(cgroup=directory)
    daemon.start()
    live = hindcast.run("report", "--by", "comm", "-e", "cpu-clock", "--cgroup", directory,
                        "--json", "--", *spin)
    daemon.settle()

    assert samples_by("comm", json.loads(live.stdout)["rows"])["live"]
    assert daemon.samples("comm")["live"]


@pytest.mark.parametrize("selector, said", [
    ("--comm ngnix", "--comm 'ngnix' matches no thread in this range; the nearest: nginx\n"),
    ("--comm *-controller-manager", f"the nearest: {CUT_NAME}\n"),
    ("--unit Nginx", "matches no unit in this range; the nearest: nginx.service"),
    ("--cgroup /nginx.service", "no cgroup in this range; the nearest: {scope}/nginx.service"),
    ("--container nginx.service", "did you mean --unit nginx.service?"),
    ("--container 3f9", f"the nearest: {ID[:12]}\n"),
    ("--pod web", "--pod 'web' matches no pod in this range; there are none"),
    ("--only-event cycles", "matches no recorded event in this range; there are: cpu-clock"),
    ("--host elsewhere.invalid", os.uname().nodename),
    ("--unit nginx --comm nope", "hindcast: --comm 'nope' matches no thread"),
    ("--unit nginx --comm a,b", "--unit 'nginx' and --comm 'a,b' each match, but have no samples"),
])
def test_an_empty_answer_names_its_cause(history, scope, work, selector, said):
    assert said.format(scope=scope.path) in history.run("report", *selector.split()).stderr


def test_a_thread_that_only_slept_is_not_said_to_be_missing(history, work):
    said = history.run("report", "--pid", work.sleeper.pid, work.afterwards).stderr
    assert f"--pid '{work.sleeper.pid}' matches, but has no samples in this range" in said


def test_nor_is_a_cgroup_that_has_no_threads(history, hindcast, work):
    for option, value in ("--cgroup", work.box.path), ("--container", ID):
        said = history.run("report", option, value, work.afterwards).stderr
        assert f"{option} '{value}' matches, but has no samples in this range" in said
    live = hindcast.run("report", "-e", "cpu-clock", "--cgroup", work.box.path, "--duration=10ms")
    assert "matches, but has no samples" in live.stderr


def test_stat_suggests_its_measures(history, work):
    said = history.run("stat", "--only-event", "cpu-usgae").stderr
    assert "matches no measure in this range; the nearest: cpu-usage" in said


SELECTORS = {"--host": "nothing", "--cgroup": "/nothing", "--container": "nothing",
             "--pod": "nothing", "--unit": "nothing", "--comm": "nothing",
             "--only-event": "nothing", "--pid": "2147483647", "--tid": "2147483647"}


@pytest.mark.parametrize("command", [
    "report", "ps", "why", "stat", "events", "flame -o out.svg", "snapshot -o out",
    "export --format folded", "export --format pprof -o out", "export --format perfetto -o out",
    "export --format speedscope -o out", "export --format perf.data -o out",
    "diff --baseline-since 1h --baseline-until now",
])
def test_no_command_ignores_a_selector(history, work, tmp_path, command):
    for option, value in SELECTORS.items():
        done = history.run(*command.split(), work.since, option, value, status=None, cwd=tmp_path)
        assert (done.returncode == 2 and option in done.stderr
                or done.returncode == 0 and f"{option} '{value}' matches no" in done.stderr), done


@pytest.mark.parametrize("words", [*map(" ".join, SELECTORS.items()), "--inline", "--debug-dir /",
                                   "--duration 1s", "--call-graph fp", "--only-command"])
def test_a_session_s_snapshot_refuses_what_it_would_ignore(history, tmp_path, words):
    history.run("snapshot", "--session", "any", "-o", tmp_path / "out", *words.split(), status=2)


@pytest.mark.parametrize("command", ["report --by comm", "ps", "stat"])
def test_a_live_question_names_the_cause_too(hindcast, scope, workload, command):
    web = scope.child(f"{command[:2]}-live.service")
    done = hindcast.run(*command.split(), "-e", "cpu-clock", "--cgroup", web.path, "--unit",
                        f"{command[:2]}-lvie", "--", *web.wrap(workload("spin"), 50, "live"))
    assert f"no unit in this range; the nearest: {command[:2]}-live.service" in done.stderr


def test_the_page_names_the_cause_since_over_http_nothing_else_can(history, work, tmp_path):
    history.run("flame", "--unit", "ngnix,apache", "-o", tmp_path / "page.html")
    with Browser() as browser:
        browser.open(tmp_path / "page.html")
        facts = browser.text("#facts")
    assert "only unit ngnix or apache\n" in facts
    assert "matches no unit in this range; the nearest: nginx.service" in facts


def test_top_names_the_cause_on_its_screen(hindcast, history, work):
    with Terminal(hindcast.path, "top", "--config", history.config, "--comm", "ngnix") as top:
        top.wait_for("--comm 'ngnix' matches no thread in this range; the nearest: nginx")


@pytest.mark.parametrize("words, cause", [
    (["--unit", "ngnix"], "'ngnix' matches no unit in this range; the nearest: nginx.service"),
    (["--unit", "nginx", "--comm", CUT_NAME], "each match, but have no samples in common"),
    (["--at", "1d"], "nothing was recorded in this range"),
])
def test_an_empty_profile_holds_its_cause(history, work, tmp_path, words, cause):
    """Over HTTP, the file is all that arrives."""
    history.run("export", "--format", "pprof", "-o", tmp_path / "profile", *words)
    assert cause in pprof(tmp_path / "profile", "-top")
