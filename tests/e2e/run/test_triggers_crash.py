"""The crash trigger that the docs and the packaged config give, on real crashes and a real JVM."""

import re
import signal
import sys

import pytest

from support.command import run
from support.place import PROJECT
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("is alike on every kernel")

DEATHS = {"wild-pointer": "import ctypes; ctypes.string_at(0)",
          "handled-first": "import ctypes, faulthandler as f; f.enable(); ctypes.string_at(0)",
          "abort": "import os; os.abort()"}


def example(file):
    text = re.sub(r"^;", "", (PROJECT / file).read_text(), flags=re.MULTILINE)
    section = re.search(r"^\[trigger-crash\]\n((?:\w+ = .*\n)+)", text, re.MULTILINE)[1]
    return "".join(re.findall(r"^(?:when|filter) = .*\n", section, re.MULTILINE))


class Watched:
    """The example as one trigger for each of several cgroups."""

    def __init__(self, daemon, cgroup, directory, names, extra=""):
        self.daemon, self.directory = daemon, directory
        self.cgroups = {name: cgroup.child(name) for name in names}
        daemon.config.write_text(f"[daemon]\nbase = {daemon.base}\n" + extra + "".join(
            f"[trigger-{name}]\n{example('docs/guides/keep-evidence.md')}cgroup = {child.path}\n"
            for name, child in self.cgroups.items()))
        daemon.start_in_background()
        wait_until(lambda: all(self.entry(name)["cgroups_watched"] for name in names), "a look")

    def entry(self, name):
        told = self.daemon.json("status", status=None)["triggers"]
        return next(entry for entry in told if entry["name"] == name)

    def run(self, name, *argv, status):
        self.cgroups[name].run("prlimit", "--core=0", *argv, status=status, cwd=self.directory)

    def wait_for(self, name):
        wait_until(lambda: self.entry(name)["firings"], f"{name} to fire")


def test_it_fires_on_a_fatal_signal_and_not_on_one_that_is_handled(daemon, cgroup, tmp_path):
    assert example("docs/guides/keep-evidence.md") == example("packaging/hindcast.conf")
    watched = Watched(daemon, cgroup, tmp_path, ["healthy", "crashed"])
    watched.run("healthy", "sh", "-c", "trap : SEGV; kill -SEGV $$; kill -TERM $$",
                status=-signal.SIGTERM)
    watched.run("crashed", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    watched.wait_for("crashed")

    assert watched.entry("healthy")["firings"] == []


def test_a_jvm_fires_it_only_when_it_crashes(daemon, cgroup, tmp_path):
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path,
        PROJECT / "tests/workloads/languages/Faults.java")
    java = "java", "-Xbatch", "-XX:-UsePerfData", "-cp", tmp_path, "Faults"
    watched = Watched(daemon, cgroup, tmp_path, ["healthy", "jvm", *DEATHS],
                      "[trigger-any-fault]\nwhen = signal:signal_generate\nfilter = sig == 11\n"
                      f"cgroup = {cgroup.path}/healthy\n")
    watched.run("healthy", *java, status=0)
    watched.wait_for("any-fault")
    watched.run("jvm", *java, "crash", status=-signal.SIGABRT)
    for name, code in DEATHS.items():
        watched.run(name, sys.executable, "-c", code, status=None)
    for name in "jvm", *DEATHS:
        watched.wait_for(name)

    assert watched.entry("healthy")["firings"] == []
