"""hindcast and perf find the same frames in one `--call-graph dwarf` recording."""

import collections
import os
import re
from pathlib import Path

import pytest

from support.command import run
from support.stacks import PYTHON_WORK

pytestmark = pytest.mark.host_only("perf is slow under emulation")

FRAME = re.compile(r"^\s+\w+ (.*) \((.*)\)$", re.MULTILINE)


def symbol_files(binary):
    yield binary
    if found := re.search(r"Build ID: (\w\w)(\w+)", run("readelf", "-n", binary).stdout):
        yield f"/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug"


def find_aliases(binaries):
    """Maps each name to one that stands for all those at its address."""
    aliases = {}
    for binary in binaries:
        first_at = {}
        for file in symbol_files(binary):
            listing = "".join(run("nm", *flags, file, status=None).stdout for flags in ([], ["-D"]))
            for address, name in re.findall(r"^(\w+) [TtWi] ([^@\n]+)", listing, re.MULTILINE):
                aliases.setdefault(name, first_at.setdefault(address, name))
    return aliases


def plain_name(name, aliases):
    """A nameless function counts as its binary. Stubs count as one, since perf misnames some."""
    if name.endswith("@plt"):
        return "@plt"
    name = re.sub(r"(@|\+0x).*", "", name)
    return aliases.get(name, name)


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", PYTHON_WORK],
    ["gzip", "noise"],
], ids=["python3", "gzip"])
def test_user_frames_agree_with_perf_script(hindcast, cgroup, tmp_path, command):
    recording = tmp_path / "perf.data"
    (tmp_path / "noise").write_bytes(os.urandom(40 << 20))
    cgroup.run("perf", "record", "--no-buildid-cache", "--no-buildid", "--no-bpf-event", "-e",
               "cpu-clock", "-F", 999, "--call-graph", "dwarf,16384", "-o", recording, "--",
               *command, cwd=tmp_path)

    script = run("perf", "script", "--no-inline", "-F", "tid,ip,sym,dso", "-i", recording).stdout
    samples = [[frame for frame in FRAME.findall(sample) if "kernel" not in frame[1]]
               for sample in script.strip().split("\n\n")]
    aliases = find_aliases({dso for frames in samples for _, dso in frames if dso[0] == "/"})
    theirs = collections.Counter(
        tuple(plain_name(Path(dso).name if name == "[unknown]" else name, aliases)
              for name, dso in reversed(frames)) for frames in samples)

    ours = collections.Counter()
    for line in hindcast.run("export", "--format", "folded", "-i", recording).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = [name for name in stack.split(";")[1:] if not name.endswith("_[k]")]
        ours[tuple(plain_name(name, aliases) for name in frames)] += int(count)

    assert ours.total() == theirs.total() > 500
    agreement = (ours & theirs).total() / theirs.total()
    print(f"agreement: {agreement:.4f}")
    assert agreement >= 0.99, f"only ours: {ours - theirs}\nonly theirs: {theirs - ours}"
