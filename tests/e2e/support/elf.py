"""Builds Go programs, and takes from ELF files what the loader does not need."""

import os
import re
import shutil
import struct

import pytest

from .command import run, run_slow
from .place import PROJECT

SECTIONS_OFFSET = 0x28
SECTION_COUNT = 0x3c


def find_go(version):
    if version == "debian":
        return "/usr/bin/go"
    directory = PROJECT / ".cache" / f"go-{version}"
    if not (directory / "complete").exists() and not shutil.which("micromamba"):
        pytest.skip(f"Go {version} comes from conda-forge, and there is no micromamba")
    run_slow(PROJECT / "tests/fetch-conda", f"go-nocgo={version}", directory)
    return directory / "bin/go"


def build_go(version, program, *arguments):
    # With nothing in its cache, Go first compiles its runtime.
    run_slow(find_go(version), "build", "-o", program, *arguments,
             env={"PATH": os.environ["PATH"], "HOME": str(program.parent), "CGO_ENABLED": "1",
                  "CC": "gcc", "GOCACHE": str(PROJECT / ".cache/go-build"), "GOTOOLCHAIN": "local"})
    return program


def remove_section_headers(program):
    """Keeps only what the segments hold, as sstrip does."""
    image = bytearray(program.read_bytes())
    segments = re.findall(r"^ +\w+ +(0x\w+) 0x\w+ 0x\w+ (0x\w+)",
                          run("readelf", "-lW", program).stdout, re.MULTILINE)
    struct.pack_into("<Q", image, SECTIONS_OFFSET, 0)
    struct.pack_into("<HH", image, SECTION_COUNT, 0, 0)
    program.write_bytes(image[:max(int(start, 16) + int(size, 16) for start, size in segments)])


def spoil_section_headers(program):
    """Has them lie beyond the end of the file, as a tool that hinders debuggers does."""
    image = bytearray(program.read_bytes())
    struct.pack_into("<Q", image, SECTIONS_OFFSET, len(image) - 8)
    struct.pack_into("<HH", image, SECTION_COUNT, 0xffff, 0xffff)
    program.write_bytes(image)
