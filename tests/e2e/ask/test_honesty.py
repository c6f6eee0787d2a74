"""report and status say how much of their stacks is missing or unnamed, and whose fault it is."""

import os
import re

import pytest

from support.daemon import Daemon
from support.debug_files import build_id, build_unseen, split
from support.hanging_filesystem import HangingFilesystem
from support.live import losses_of
from support.place import PROJECT
from support.processes import cpu_time_ms
from support.stacks import NO_FRAME_POINTERS, compile_c
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("needs a compiler, and nothing of the kernel")

WITH_FRAME_POINTERS = ["-O2", "-fno-omit-frame-pointer"]


def counts(loss):
    return {entry["binary"]: entry["count"] for entry in loss["binaries"]}


def test_a_stripped_binary_is_blamed_until_its_debug_file_is_found(history, cgroup, tmp_path):
    program = build_unseen("inlined", tmp_path / "bare")
    split(program, tmp_path / "debug")
    cgroup.run(program, 300)
    history.settle()
    selected = "--cgroup", cgroup.path

    unnamed = history.json("report", *selected)["unnamed_frames"]
    stacks = history.folded(*selected)
    own = sum(count for frames, count in stacks for frame in frames if frame.startswith("bare+0x"))
    assert own > 0 and counts(unnamed)[str(program)] == own
    assert unnamed["total"] == sum(count * (len(frames) - 1) for frames, count in stacks)
    assert unnamed["share"] == pytest.approx(unnamed["count"] / unnamed["total"])
    assert unnamed["binaries"][0]["build_id"] == build_id(program)
    assert counts(history.json("status", status=None)["unnamed_frames"])[str(program)] == own
    for done in history.run("report", *selected), history.run("status", status=None):
        assert re.search(r"\d% of [\d,]+ frames are unnamed\n", done.stdout)
        assert f"%  {program}: install its debug package" in done.stdout

    mended = history.json("report", *selected, "--debug-dir", tmp_path / "debug")
    assert str(program) not in counts(mended["unnamed_frames"])


def test_a_binary_that_cannot_be_unwound_is_blamed(history, cgroup, tmp_path):
    program = compile_c("call_chain", tmp_path / "opaque", *NO_FRAME_POINTERS)
    cgroup.run(program, 300, "assembly")
    history.settle()

    truncated = history.json("report", "--cgroup", cgroup.path)["truncated_stacks"]
    assert counts(truncated)[str(program)] > 0.8 * truncated["total"]
    status = history.json("status", status=None)["truncated_stacks"]
    assert counts(status)[str(program)] == counts(truncated)[str(program)]
    for done in history.run("report", "--cgroup", cgroup.path), history.run("status", status=None):
        assert re.search(r"\d% of [\d,]+ stacks are truncated\n", done.stdout)
        assert f"%  {program}: build it with frame pointers" in done.stdout


def test_a_frame_pointer_chain_without_a_caller_is_truncated(hindcast, cgroup, tmp_path):
    (tmp_path / "noise").write_bytes(os.urandom(8 << 20))
    cgroup.run(hindcast.path, "record", "-e", "cpu-clock", "-g", "-o", "perf.data", "--", "gzip",
               "noise", cwd=tmp_path)

    assert hindcast.json("report", "-i", tmp_path / "perf.data")["truncated_stacks"]["share"] > 0.95
    for kind in "folded", "perf.data", "perfetto", "pprof", "speedscope":
        assert "lost: truncated-stacks" in hindcast.run(
            "export", "--format", kind, "-i", "perf.data", "-o", "out", cwd=tmp_path).stderr, kind


def test_no_samples_have_no_share(history):
    answer = history.json("report", "--comm", "nobody")
    nothing = {"count": 0, "total": 0, "share": None, "binaries": []}
    assert answer["truncated_stacks"] == answer["unnamed_frames"] == nothing


def causes(loss, binary):
    return {cause["cause"]: cause["count"] for entry in loss["binaries"]
            if entry["binary"] == str(binary) for cause in entry["causes"]}


def advice(text, binary):
    return [line.split(f"{binary}: ")[1] for line in text.splitlines() if f"{binary}: " in line]


@pytest.fixture(scope="module")
def fixed_copy(scope):
    with Daemon(scope) as daemon:
        daemon.configure(event="cpu-clock/stack-size=16384/", waits="off")
        yield daemon.start()


@pytest.mark.parametrize("path, flags, cause, remedy", [
    ("deeper", WITH_FRAME_POINTERS, "kernel-depth", None),
    ("deeper", NO_FRAME_POINTERS, "kernel-depth", None),
    ("deep", NO_FRAME_POINTERS, "no-frame-pointer", "build it with frame pointers"),
])
def test_frame_pointers_are_advised_only_where_they_would_help(fixed_copy, cgroup, tmp_path, path,
                                                               flags, cause, remedy):
    history = fixed_copy
    program = compile_c("call_chain", tmp_path / "chain", *flags)
    cgroup.run(program, 150, path)
    history.settle()

    [said, *_] = advice(history.run("report", "--cgroup", cgroup.path).stdout, program)
    assert said.startswith(remedy) if remedy else "frame pointers" not in said
    for answer in history.json("report", "--cgroup", cgroup.path), history.json("status",
                                                                                status=None):
        found = causes(answer["truncated_stacks"], program)
        assert max(found, key=found.get) == cause


def test_a_binary_that_was_read_late_gets_no_remedy(daemon, cgroup, scope, tmp_path):
    """It has frame pointers, a build id and symbols, and its filesystem does not answer."""
    daemon.start()
    write_spinner(tmp_path / "far", "far")
    with HangingFilesystem(tmp_path, tmp_path / "mount") as remote, scope.child() as outside:
        process = outside.start(*remote.command("far", "lightly"))
        wait_until(lambda: cpu_time_ms(process) >= 30, "it to spin")
        remote.hang()
        cgroup.adopt(process)
        wait_until(lambda: losses_of(daemon.json("report"), "late-names") >= 3, "late samples")
        report, status = daemon.json("report"), daemon.run("status", status=None).stdout
        remote.recover()

    program = tmp_path / "mount/far"
    assert advice(status, program) == ["it was sampled before it had been read"] * 2
    for loss in "truncated_stacks", "unnamed_frames":
        assert list(causes(report[loss], program)) == ["late"]


def test_a_stack_that_was_stored_without_its_cause_gets_no_remedy(hindcast):
    old = "-i", PROJECT / "tests/golden/0.1.0/base/history", "--only-event", "*"
    binaries = hindcast.json("report", *old)["truncated_stacks"]["binaries"]

    assert binaries and not [entry for entry in binaries if "build it" in entry["remedy"]]
    assert "wait" in [cause["cause"] for entry in binaries for cause in entry["causes"]]


def test_text_has_only_the_losses_that_could_change_it(fixed_copy, cgroup, tmp_path):
    history = fixed_copy
    cgroup.run(compile_c("call_chain", tmp_path / "chain", *NO_FRAME_POINTERS), 150, "deep")
    history.settle()
    report = "report", "--cgroup", cgroup.path

    for question in report, (*report, "--by", "comm"):
        assert "Lost:" not in history.run(*question).stdout
        assert losses_of(history.json(*question), "truncated-stacks") > 0
    assert "Lost: truncated-stacks" in history.run(*report, "--children").stdout
