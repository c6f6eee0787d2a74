"""Go's own table gives the right names and callers, however the program was linked."""

import re

import pytest

from support.command import run
from support.elf import build_go
from support.perf import samples_in
from support.stacks import stacks_in, user_stacks
from support.workloads import SOURCES

pytestmark = pytest.mark.host_only("compiling is slow under emulation")

CHAIN = ("runtime.goexit", "runtime.main", "main.main", "main.turn", "main.(*mill).grind")
STRIP = "-s -w"
LLD = "-linkmode=external -extldflags=-fuse-ld=lld"
TEXT_IN_MODULE = 176


def build_with_c(version, program, mode, link_flags):
    return build_go(version, program, f"-buildmode={mode}", f"-ldflags={link_flags}",
                    SOURCES / "languages/spin.go", SOURCES / "languages/with_c.go")


@pytest.mark.parametrize("version, mode, link_flags", [
    ("1.26", "exe", ""),
    ("1.26", "exe", STRIP),
    ("1.26", "pie", STRIP),
    ("1.26", "pie", f"{STRIP} {LLD}"),
    ("debian", "pie", STRIP),
    ("debian", "pie", f"{STRIP} {LLD}"),
])
def test_a_program_with_c_in_it_has_its_true_stack(history, cgroup, tmp_path, version, mode,
                                                   link_flags):
    cgroup.run(build_with_c(version, tmp_path / "spin", mode, link_flags))

    assert stacks_in(CHAIN[-1], user_stacks(history, cgroup)) == {CHAIN}


def test_a_table_that_its_moduledata_does_not_confirm_gives_no_names(hindcast, tmp_path):
    """Go would refuse to start, so the file is changed after it was recorded."""
    program = build_with_c("1.26", tmp_path / "spin", "exe", STRIP)
    run(hindcast.path, "record", "-N", "-o", tmp_path / "perf.data", "--", program)
    assert CHAIN[-1] in samples_in(hindcast, tmp_path / "perf.data", "symbol")

    module = re.search(r"\.go\.module +\w+ +\w+ (\w+)", run("readelf", "-SW", program).stdout)
    image = bytearray(program.read_bytes())
    image[int(module[1], 16) + TEXT_IN_MODULE] ^= 0x40
    program.write_bytes(image)
    names = samples_in(hindcast, tmp_path / "perf.data", "symbol")

    assert max(names, key=names.get).startswith("spin+0x")
    assert not [name for name in names if name.startswith(("main.", "runtime."))]
