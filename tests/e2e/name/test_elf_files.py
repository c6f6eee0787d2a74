"""A file gives all the names and callers that it carries, however it was linked or stripped."""

import contextlib
import re

import pytest

from support.command import run
from support.elf import remove_section_headers, spoil_section_headers
from support.stacks import once_read, wait_for_libc
from support.workloads import SOURCES

pytestmark = pytest.mark.host_only("needs compilers, and nothing of the kernel")

GLIBC = "_start;__libc_start_main;[^;]+;main;repeat"
MUSL = "_start;libc_start_main_stage2;main;repeat"
# Debian's shared musl is stripped.
SHARED_MUSL = "_start;[^;]+;main;repeat"
SORTING = r"sort;(?:[^;]+;)+compare"
ONLY_DEBUG_FRAME = "gcc -g -fno-asynchronous-unwind-tables -DHIDDEN_FRAME"
UNNAMED = r"(?:\[[^;]*\]|[\w.-]+\+0x\w+)"


def command(*words):
    return lambda program: run(*words, program)


def move_to_debug_file(strip, *options):
    def change(program):
        run("objcopy", "--only-keep-debug", *options, program, f"{program}.debug")
        run("objcopy", strip, f"--add-gnu-debuglink={program}.debug", program)
    return change


def patch(program):
    run("patchelf", "--set-rpath", "/long" * 1000, "--add-needed", "libm.so.6", program)


def both(first, second):
    return lambda program: (first(program), second(program))


# How each is built, what is then done to it, its arguments, and the stack of most of its samples.
CASES = {
    "musl-static": ("musl-gcc -static", None, "copy", f"{MUSL};copy;memcpy"),
    "musl-static-framed": (
        "musl-gcc -static -fno-omit-frame-pointer", None, "sort", f"{MUSL};{SORTING}"),
    "musl-static-thread": (
        "musl-gcc -static", None, "sort thread", f"__clone;start;repeat;{SORTING}"),
    "musl-static-stripped": (
        "musl-gcc -static -fno-asynchronous-unwind-tables", command("strip"), "sort thread",
        f"{UNNAMED}(?:;{UNNAMED}){{5,}}"),
    "musl-shared": ("musl-gcc", None, "copy", f"{SHARED_MUSL};copy;memcpy"),
    "musl-shared-thread": (
        "musl-gcc -no-pie", None, "sort thread", f"{UNNAMED};{UNNAMED};repeat;{SORTING}"),
    "glibc-static-pie": ("gcc -static-pie", None, "sort", f"{GLIBC};{SORTING}"),
    "debug-frame": (ONLY_DEBUG_FRAME, None, "hidden", f"{GLIBC};hidden;{SORTING}"),
    "debug-frame-gnu-zlib": (
        ONLY_DEBUG_FRAME, command("objcopy", "--compress-debug-sections=zlib-gnu"), "hidden",
        f"{GLIBC};hidden;{SORTING}"),
    "debug-frame-apart": (
        ONLY_DEBUG_FRAME, move_to_debug_file("--strip-all", "--compress-debug-sections=zstd"),
        "hidden", f"{GLIBC};hidden;{SORTING}"),
    "debug-frame-apart-from-symbols": (
        ONLY_DEBUG_FRAME, move_to_debug_file("--strip-debug", "--compress-debug-sections=zlib"),
        "hidden", f"{GLIBC};hidden;{SORTING}"),
    "no-sections": ("gcc -rdynamic", remove_section_headers, "sort", f"{GLIBC};{SORTING}"),
    "no-sections-old-hash": (
        "gcc -rdynamic -no-pie -fuse-ld=gold -Wl,--hash-style=sysv", remove_section_headers,
        "sort", f"{GLIBC};{SORTING}"),
    "no-sections-static": (
        "gcc -static", remove_section_headers, "sort", f"{UNNAMED}(?:;{UNNAMED}){{7,}}"),
    "spoilt-sections": (
        "gcc -rdynamic -fuse-ld=lld", spoil_section_headers, "sort", f"{GLIBC};{SORTING}"),
    "unsized": (
        "gcc -rdynamic -DUNSIZED", command("strip"), "hidden", f"{GLIBC};{UNNAMED};{SORTING}"),
    "mold": ("gcc -fuse-ld=mold", None, "sort", f"{GLIBC};{SORTING}"),
    "patchelf": (
        "gcc -rdynamic -no-pie", both(patch, remove_section_headers), "sort", f"{GLIBC};{SORTING}"),
}


@pytest.fixture(scope="module")
def recorded(history, scope, tmp_path_factory):
    """Runs them all, so that history is waited for once. Gives each cgroup and command."""
    directory = tmp_path_factory.mktemp("bin")
    wait_for_libc(history)
    runs = {}
    with contextlib.ExitStack() as stack:
        for name, (compiler, change, arguments, _) in CASES.items():
            program = directory / name
            run(*compiler.split(), "-O2", "-D_GNU_SOURCE", "-pthread",
                "-fno-optimize-sibling-calls",
                "-o", program, SOURCES / "in_library.c")
            if change:
                change(program)
            cgroup = stack.enter_context(scope.child(name))
            argv = program, 150, *arguments.split()
            cgroup.run(*argv)
            runs[name] = cgroup, *argv
        history.settle()
        yield runs


@pytest.mark.parametrize("name", CASES)
def test_the_stack_is_named_and_whole(history, recorded, name):
    total = matching = 0
    selected = "--cgroup", once_read(history, *recorded[name]).path
    stacks = history.folded(*selected, "--no-debug-info")
    for frames, count in stacks:
        user = ";".join(frame for frame in frames[1:] if not frame.endswith("_[k]"))
        total += count
        matching += count if re.fullmatch(CASES[name][-1], user) else 0

    assert matching > 0.7 * total, stacks
    assert history.json("report", *selected)["truncated_stacks"]["count"] < 0.2 * total
