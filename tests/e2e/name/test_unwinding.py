"""Whole stacks from programs that keep no frame pointers."""

import contextlib
import os
import signal
import time

import pytest

from support.stacks import (NO_FRAME_POINTERS, PYTHON_WORK, compile_c, from_main, once_read,
                            stacks_in, user_stacks, wait_for_libc)
from support.waiting import wait_until

compiles = pytest.mark.host_only("compiling is slow under emulation")
starts_quickly = pytest.mark.host_only("under emulation, loading a program takes half a second")

PLAIN_CHAIN = ("main", "plain", "realigned", "with_alloca", "innermost")


@pytest.fixture(scope="module")
def history(history):
    return wait_for_libc(history)


@pytest.fixture(scope="module")
def call_chain(tmp_path_factory):
    return compile_c("call_chain", tmp_path_factory.mktemp("bin") / "chain", *NO_FRAME_POINTERS)


def share_reaching_libc_entry(stacks):
    assert stacks.total() >= 50
    whole = sum(count for stack, count in stacks.items() if "__libc_start_main" in stack[:2])
    return whole / stacks.total()


@starts_quickly
def test_the_stacks_of_gzip_reach_the_entry(history, cgroup):
    cgroup.run("sh", "-c", "ulimit -t 1; exec gzip </dev/urandom >/dev/null", status=None)

    assert share_reaching_libc_entry(user_stacks(history, cgroup, "--comm", "gzip")) >= 0.95


@starts_quickly
def test_the_stacks_of_python_reach_the_entry(history, cgroup):
    command = "/usr/bin/python3", "-c", PYTHON_WORK
    cgroup.run(*command)
    history.settle()
    cgroup = once_read(history, cgroup, *command)

    assert share_reaching_libc_entry(user_stacks(history, cgroup, "--comm", "python3")) >= 0.95


@compiles
@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd -pie", "-fuse-ld=bfd -no-pie", "-fuse-ld=lld -pie", "-fuse-ld=lld -no-pie",
    "-static", "-fno-omit-frame-pointer -fno-asynchronous-unwind-tables"])
def test_the_chain_is_exact_however_the_program_was_built(history, cgroup, tmp_path, flags):
    program = compile_c("call_chain", tmp_path / "chain", *NO_FRAME_POINTERS, *flags.split())
    cgroup.run(program, 200, "plain")

    [stack] = stacks_in("innermost", user_stacks(history, cgroup))
    assert stack[0] == "_start"
    assert from_main(stack) == PLAIN_CHAIN


@compiles
def test_a_handler_is_traced_to_the_code_that_it_interrupted(history, cgroup, call_chain):
    cgroup.run(call_chain, 200, "signal")

    [stack] = stacks_in("innermost", user_stacks(history, cgroup))
    assert from_main(stack)[:3] == ("main", "by_signal", "raise")
    assert stack[-2:] == ("handler", "innermost")


@compiles
def test_a_thread_is_traced_to_its_start(history, cgroup, call_chain):
    cgroup.run(call_chain, 200, "thread")

    [stack] = stacks_in("innermost", user_stacks(history, cgroup))
    assert stack[2:] == ("thread_main", "innermost")


@compiles
def test_generated_code_is_crossed_by_its_frame_pointer(history, cgroup, call_chain):
    cgroup.run(call_chain, 200, "jit")

    [stack] = stacks_in("innermost", user_stacks(history, cgroup))
    assert stack[0] == "_start"
    assert from_main(stack)[:2] == ("main", "by_jit")
    assert len(from_main(stack)) == 4


@compiles
def test_code_with_neither_rules_nor_frame_pointers_is_given_no_caller(history, cgroup, tmp_path):
    program = compile_c("call_chain", tmp_path / "chain", "-O2", "-fno-omit-frame-pointer")
    cgroup.run(program, 200, "assembly")

    [stack] = stacks_in("innermost", user_stacks(history, cgroup))
    assert stack == ("undescribed", "innermost")


@compiles
def test_unwinding_can_be_turned_off(daemon, cgroup, call_chain):
    daemon.configure(unwind="fp")
    daemon.start()
    with cgroup.child() as work:
        work.run(call_chain, 200, "plain")
        stacks = stacks_in("innermost", user_stacks(daemon, work))

    assert not any("_start" in stack for stack in stacks)


@pytest.mark.host_only("an emulated CPU cannot be sampled so often")
def test_a_recorder_that_cannot_keep_up_stops_copying_stacks_and_says_so(daemon, cgroup, workload):
    def stall_and_look():
        for number in signal.SIGSTOP, signal.SIGCONT:
            for pid in daemon.home.pids():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            time.sleep(0.2)
        return any(loss["kind"] == "not-unwound" for loss in daemon.json("report")["losses"])

    daemon.configure(frequency=5000)
    daemon.start()
    cgroup.start(workload("spin"), 600_000)
    daemon.wait_for_samples(1)
    wait_until(stall_and_look, "samples to be counted as not unwound")
