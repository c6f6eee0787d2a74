"""report and status say how much of their stacks is missing or unnamed, and whose fault it is."""

import os
import re

import pytest

from support.debug_files import build_id, build_unseen, split
from support.stacks import NO_FRAME_POINTERS, compile_c

pytestmark = pytest.mark.host_only("needs a compiler, and nothing of the kernel")


def counts(flaw):
    return {entry["binary"]: entry["count"] for entry in flaw["binaries"]}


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
    program = compile_c("inlined", tmp_path / "opaque", *NO_FRAME_POINTERS,
                        "-fno-asynchronous-unwind-tables")
    cgroup.run(program, 300)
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
