"""Names from wherever a binary keeps them."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from support.command import run
from support.stacks import compile_c, stacks_in, user_stacks, wait_for_libc
from support.waiting import wait_until
from support.workloads import SOURCES, write_spinner

compiles = pytest.mark.host_only("compiling is slow under emulation")

LANGUAGES = SOURCES / "languages"


@pytest.fixture(scope="module")
def history(history):
    return wait_for_libc(history)


def run_in_own_mounts(cgroup, script, *arguments):
    cgroup.run("unshare", "--mount", "sh", "-ec", script, "sh", *arguments)


def split_debug_file(directory, *flags):
    """A stripped spinner, and the file that has its symbols."""
    program = compile_c("spin", directory / "spin", "-O1", *flags)
    debug = directory / "spin.symbols"
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)
    return program, debug


def leaves(history, cgroup):
    return {stack[-1] for stack in user_stacks(history, cgroup, "--comm", "spin") if stack}


def test_a_binary_on_an_overlay_is_named(history, cgroup, tmp_path):
    run_in_own_mounts(cgroup, """
        cd "$1"; mkdir lower top merged
        mount -t tmpfs none lower; mount -t tmpfs none top; mkdir top/upper top/work
        cp "$2" lower/spin
        mount -t overlay none -o lowerdir=lower,upperdir=top/upper,workdir=top/work merged
        merged/spin 500
    """, tmp_path, write_spinner(tmp_path / "original", "on_overlay"))

    assert "on_overlay" in leaves(history, cgroup)


@compiles
@pytest.mark.parametrize("build_id", ["uuid", "none"])
@pytest.mark.parametrize("matches", [True, False])
def test_a_debug_link_is_followed_in_the_targets_mounts_and_checked(history, cgroup, tmp_path,
                                                                    build_id, matches):
    program, debug = split_debug_file(tmp_path, f"-Wl,--build-id={build_id}")
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    if not matches:
        compile_c("spin", debug, "-O1", "-Dspin_inner=spin_other", f"-Wl,--build-id={build_id}")
    hidden = debug.rename(tmp_path / "hidden")
    (tmp_path / ".debug").mkdir()
    run_in_own_mounts(cgroup, """
        cd "$1"; mount -t tmpfs none .debug; cp "$2" .debug/spin.symbols; ./spin 300
    """, tmp_path, hidden)

    found = leaves(history, cgroup)
    assert ("spin_inner" in found) == matches
    assert "spin_other" not in found


@compiles
def test_a_debug_file_is_found_by_build_id_in_the_targets_mounts(history, cgroup, tmp_path):
    build_id = os.urandom(20).hex()
    program, debug = split_debug_file(tmp_path, f"-Wl,--build-id=0x{build_id}")
    run_in_own_mounts(cgroup, """
        mkdir "$1.top"; mount -t tmpfs none "$1.top"
        install -D "$2" "$1.top/debug/.build-id/$3.debug"
        mount -t overlay none -o "lowerdir=$1.top:/usr/lib" /usr/lib
        "$1" 300
    """, program, debug, f"{build_id[:2]}/{build_id[2:]}")

    assert "spin_inner" in leaves(history, cgroup)


@compiles
def test_mini_debug_info_is_merged_with_the_dynamic_symbols(history, cgroup, tmp_path):
    program, debug = split_debug_file(tmp_path, "-rdynamic")
    run("objcopy", "--strip-all", "--keep-symbol=spin_inner", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
    cgroup.run(program, 300)

    [stack] = stacks_in("spin_inner", user_stacks(history, cgroup))
    assert stack[-3] == "main"


@compiles
def test_a_function_without_a_name_is_known_by_its_start(history, cgroup, tmp_path):
    program, debug = split_debug_file(tmp_path, "-no-pie")
    start = re.search(r"0*(\w+) t spin_inner", run("nm", debug).stdout)[1]
    cgroup.run(program, 300)

    assert len(stacks_in(f"spin+0x{start}", user_stacks(history, cgroup))) == 1


@compiles
def test_a_32_bit_program_is_named(history, cgroup, tmp_path):
    source = "void inner(void) { for (;;); } void _start(void) { inner(); }"
    run("gcc", "-m32", "-nostdlib", "-static", "-xc", "-o", tmp_path / "spin", "-", input=source)
    cgroup.run("sh", "-c", 'ulimit -t 1; exec "$0"', tmp_path / "spin", status=None)

    assert stacks_in("inner", user_stacks(history, cgroup)) == {("_start", "inner")}


@compiles
@pytest.mark.parametrize("command, chain", [
    (["g++", "-O2", LANGUAGES / "spin.cc"], ("main", "shapes::Mill<int>::grind")),
    (["/usr/bin/rustc", "-O", LANGUAGES / "spin.rs"], ("spin::main", "spin::mill::grind")),
    (["/usr/bin/rustc", "-O", "-Csymbol-mangling-version=v0", LANGUAGES / "spin.rs"],
     ("spin::main", "spin::mill::grind")),
], ids=["c++", "rust", "rust-v0"])
def test_names_are_demangled(history, cgroup, tmp_path, command, chain):
    run(*command, "-o", tmp_path / "spin")
    cgroup.run(tmp_path / "spin")

    [stack] = stacks_in(chain[-1], user_stacks(history, cgroup))
    assert (stack[0], *stack[-2:]) == ("_start", *chain)


@compiles
def test_a_stripped_go_program_has_names_and_whole_stacks(history, cgroup, tmp_path):
    run("/usr/bin/go", "build", "-ldflags=-s -w", "-o", tmp_path / "spin", LANGUAGES / "spin.go",
        env={"GOCACHE": str(tmp_path / "cache"), "HOME": str(tmp_path)})
    cgroup.run(tmp_path / "spin")

    assert stacks_in("main.(*mill).grind", user_stacks(history, cgroup)) == {
        ("runtime.goexit", "runtime.main", "main.main", "main.turn", "main.(*mill).grind")}


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_a_malformed_binary_costs_only_its_own_names(history, cgroup, tmp_path):
    """The kernel reads only the program headers, so the rest of a running program can be noise."""
    image = write_spinner(tmp_path / "spin", "damaged").read_bytes()
    sections = int.from_bytes(image[0x28:0x30], "little")
    (tmp_path / "spin").write_bytes(image[:sections] + b"\xa5" * (len(image) - sections))
    cgroup.run(tmp_path / "spin", 300)
    cgroup.run(write_spinner(tmp_path / "whole", "intact"), 300)

    assert "damaged" not in leaves(history, cgroup)
    assert history.samples("binary", "--cgroup", cgroup.path)[str(tmp_path / "spin")] > 10
    assert history.samples("symbol", "--cgroup", cgroup.path)["intact"] > 10


@pytest.mark.host_only("under emulation, the first samples cannot wait for the parser")
def test_history_starts_afresh_if_its_parser_is_killed(daemon, cgroup, tmp_path):
    def parsers():
        found = set()
        for pid in daemon.home.pids():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text() == "hindcast-parse\n":
                    found.add(pid)
        return found

    daemon.start()
    for pid in wait_until(parsers, "the parser to start"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: "parser of binaries has died" in daemon.logs(), "history to give up")
    daemon.wait_until_recording()
    cgroup.run(write_spinner(tmp_path / "spin", "afterwards"), 300)

    assert "afterwards" in leaves(daemon, cgroup)
