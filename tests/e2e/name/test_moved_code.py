"""Code that a program copies into other memory keeps its file's names, if it is still that code."""

import subprocess

import pytest

from support.perf import samples_in
from support.recorder import Recorder
from support.stacks import (NO_FRAME_POINTERS, compile_c, from_main, stacks_in, user_stacks,
                            wait_for_libc)
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("compiling is slow under emulation")

CHAIN = ("main", "outer", "inner")
FOREVER_MS = 60000


@pytest.fixture(scope="module")
def history(history):
    return wait_for_libc(history)


def build(directory, flags=""):
    return compile_c("moves_text", directory / "moves", *NO_FRAME_POINTERS, *flags.split())


def stacks_while_running(daemon, cgroup):
    daemon.wait_for_samples(40, "--cgroup", cgroup.path)
    return user_stacks(daemon, cgroup)


def start_and_move(cgroup, program, how):
    process = cgroup.start(program, FOREVER_MS, how, stdout=subprocess.PIPE)
    assert process.stdout.readline()


@pytest.mark.parametrize("how, flags", [("anonymous", ""), ("memfd", "-no-pie")])
def test_moved_code_has_its_names_and_callers(history, cgroup, tmp_path, how, flags):
    start_and_move(cgroup, build(tmp_path, flags), how)

    [stack] = stacks_in("inner", stacks_while_running(history, cgroup))
    assert (stack[0], from_main(stack)) == ("_start", CHAIN)


@pytest.mark.parametrize("how, flags", [("anonymous", ""), ("memfd", "-fuse-ld=gold")])
def test_so_has_code_that_was_moved_before_recording_began(daemon, cgroup, tmp_path, how, flags):
    program = build(tmp_path, flags)
    with cgroup.child() as inner:
        start_and_move(inner, program, how)
        program.unlink()
        daemon.start()
        stacks = stacks_while_running(daemon, inner)

    assert CHAIN in {stack[-3:] for stack in stacks_in("inner", stacks)}


def test_other_code_in_the_place_of_a_file_gets_none_of_its_names(history, cgroup, tmp_path):
    start_and_move(cgroup, build(tmp_path), "changed")

    assert not [stack for stack in stacks_while_running(history, cgroup) if "inner" in stack]


def test_a_dump_keeps_the_names_of_moved_code(hindcast, scope, cgroup, tmp_path):
    program = build(tmp_path)
    with scope.child() as home:
        recorder = Recorder(home, tmp_path, "-e", "cpu-clock", "-c", "5000000", "--overwrite",
                            "--switch-output", "-a", "-G", cgroup.path)
        start_and_move(cgroup, program, "memfd")

        wait_until(lambda: "inner" in samples_in(hindcast, recorder.dump(), "symbol"),
                   "a dump to name the moved code")
        recorder.stop()
