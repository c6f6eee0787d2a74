"""Stacks that do not fit in the copy that comes with a sample."""

import json

import pytest

from support.browser import FLAGS
from support.daemon import Daemon
from support.place import IN_GUEST, PROJECT
from support.stacks import (NO_FRAME_POINTERS, compile_c, from_main, stacks_in, user_stacks,
                            wait_for_frame, wait_for_libc)
from support.waiting import wait_until

compiles = pytest.mark.host_only("compiling is slow under emulation")

DEEP = ("deep", *["recurse"] * 60, "innermost")
THOUSAND = ("thousand", *["recurse_lightly"] * 1000, "innermost")
FIXED_COPY = "cpu-clock/stack-size=16384/"


@pytest.fixture(scope="module")
def history(scope):
    with Daemon(scope) as daemon:
        # The default budget takes minutes to parse clang and Chromium.
        daemon.configure(event="cpu-clock", waits="off", cpu_budget="100%")
        yield wait_for_libc(daemon.start())


@pytest.fixture(scope="module")
def call_chain(tmp_path_factory):
    return compile_c("call_chain", tmp_path_factory.mktemp("bin") / "chain", *NO_FRAME_POINTERS)


def truncated(history, cgroup):
    history.settle()
    return history.json("report", "--cgroup", cgroup.path)["truncated_stacks"]


def causes(loss):
    return {cause["cause"] for entry in loss["binaries"] for cause in entry["causes"]}


def truncated_once_read(history, command):
    """Of the first run in which few samples came before their binaries had been read."""
    runs = []

    def is_read():
        with history.scope.child() as cgroup:
            cgroup.run(*command)
            runs.append(truncated(history, cgroup))
        late = sum(cause["count"] for entry in runs[-1]["binaries"] for cause in entry["causes"]
                   if cause["cause"] == "late")
        return late <= 0.02 * runs[-1]["total"]

    wait_until(is_read, "its binaries to be read")
    return runs[-1]


def share_of(stacks, frames):
    """Of the samples in the leaf of `frames`, those whose stacks end with all of them."""
    counts = {stack: count for stack, count in stacks.items() if stack[-1:] == frames[-1:]}
    assert sum(counts.values()) >= 10, stacks
    return (sum(count for stack, count in counts.items() if stack[-len(frames):] == frames)
            / sum(counts.values()))


@compiles
@pytest.mark.parametrize("path, frames", [
    ("array", ("main", "array", "innermost")),
    ("large-array", ("main", "large_array", "innermost")),
    ("untouched-array", ("main", "untouched_array", "innermost")),
    ("megabyte", ("main", "megabyte", *["recurse"] * 1000, "innermost")),
    ("deep-thread", ("deep_thread_main", *THOUSAND)),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_deep_stack_is_whole_and_exact(history, cgroup, call_chain, path, frames):
    """The ring may have to grow for the first few samples of the largest."""
    cgroup.run(call_chain, 100, path)
    with cgroup.child() as work:
        work.run(call_chain, 250, path)
        assert share_of(user_stacks(history, work), frames) >= 0.95


@compiles
def test_processes_that_are_sampled_once_or_twice_have_whole_stacks(history, cgroup, call_chain):
    cgroup.run("sh", "-c", 'for n in $(seq 30); do "$0" 15 array; done', call_chain)

    assert share_of(user_stacks(history, cgroup), ("main", "array", "innermost")) >= 0.95


@compiles
def test_a_stack_whose_top_is_unknown_is_copied_once_it_has_been_cut(history, cgroup, call_chain):
    process = cgroup.start(call_chain, 600_000, "coroutine")
    wait_until(lambda: any(stack[-len(DEEP):] == DEEP for stack in user_stacks(history, cgroup)),
               "a coroutine's whole stack")
    process.kill()


def test_a_thousand_frames_with_frame_pointers_are_whole(history, cgroup, workload):
    cgroup.run(workload("call_chain"), 4000 if IN_GUEST else 250, "thousand")

    assert share_of(user_stacks(history, cgroup), ("main", *THOUSAND)) >= 0.95


@compiles
def test_every_command_keeps_a_thousand_frames(history, hindcast, cgroup, call_chain, tmp_path):
    cgroup.run(call_chain, 250, "thousand")
    history.settle()
    selected = "--cgroup", cgroup.path

    def output(*command, name="out"):
        history.run(*command, *selected, "-o", tmp_path / name)
        return tmp_path / name

    def most_frames(path):
        folded = hindcast.run("export", "--format", "folded", "-i", path).stdout
        return max(line.count(";recurse_lightly") for line in folded.splitlines())

    under = history.samples_under("symbol", *selected)
    assert under["main"] >= 0.95 * under["innermost"]
    assert most_frames(output("snapshot")) == 1000
    assert most_frames(output("export", "--format", "perf.data")) == 1000
    speedscope = json.loads(output("export", "--format", "speedscope").read_text())
    assert max(len(stack) for profile in speedscope["profiles"]
               for stack in profile["samples"]) > 1000
    assert output("flame", name="out.svg").read_text().count("<title>recurse_lightly") >= 1000


@compiles
def test_a_stack_of_too_many_frames_says_so(history, cgroup, call_chain):
    cgroup.run(call_chain, 150, "deepest")

    assert "depth" in causes(truncated(history, cgroup))
    assert max(map(len, user_stacks(history, cgroup))) == 2048


@compiles
def test_the_stacks_of_clang_are_whole(history, tmp_path):
    command = ("env", "-C", tmp_path, "clang", "-O2", "-g", "-D_GNU_SOURCE", "-I", PROJECT / "src",
               "-I", PROJECT / "include", "-c", *sorted(PROJECT.glob("src/capture/syntax*.c")))

    loss = truncated_once_read(history, command)
    assert loss["total"] >= 20 and loss["share"] <= 0.05


@compiles
def test_the_stacks_of_chromium_are_whole(history, tmp_path):
    """It has frame pointers, and next to no unwind tables for its 220 MiB of code."""
    (tmp_path / "page.html").write_text("""<body><script>for (let n = 0; n < 10; n++) {
        document.body.innerHTML = "<table>" + `<tr><td>${n}`.repeat(200);
        document.body.offsetHeight; }</script>""")
    command = ("unshare", "--net", "chromium", *FLAGS, "--no-sandbox",
               f"--user-data-dir={tmp_path}", "--dump-dom", (tmp_path / "page.html").as_uri())

    loss = truncated_once_read(history, command)
    assert loss["total"] >= 20 and loss["share"] <= 0.1


@compiles
def test_stacks_that_overflow_their_ring_cost_a_neighbour_nothing(daemon, cgroup, call_chain):
    """While the recorder is stopped, the tenant's stacks come to ten times the first ring."""
    daemon.configure(waits="off")
    wait_for_frame(daemon.start(), "main", call_chain, 60, "plain")
    with cgroup.child() as tenant, cgroup.child() as neighbour:
        with daemon.paused():
            tenant.run(call_chain, 120, "large-array")
            neighbour.run(call_chain, 50, "array")

        assert "no-room" in causes(truncated(daemon, tenant))
        [stack] = {stack for stack in user_stacks(daemon, neighbour) if "innermost" in stack[-1:]}
        assert from_main(stack) == ("main", "array", "innermost")


@compiles
@pytest.mark.parametrize("size, frames", [(4096, range(2, 6)), (65528, [len(DEEP) + 4])])
def test_stack_size_is_the_size_of_the_copy(daemon, cgroup, call_chain, size, frames):
    daemon.configure(event=f"cpu-clock/stack-size={size}/", waits="off")
    daemon.start()
    with cgroup.child() as work:
        work.run(call_chain, 200, "deep")
        [stack] = stacks_in("innermost", user_stacks(daemon, work))

    assert len(stack) in frames and stack[-2:] == DEEP[-2:]


@compiles
def test_without_bpf_a_deep_stack_is_cut_short_and_the_log_says_why(daemon, cgroup, call_chain,
                                                                    workload):
    daemon.launcher = [workload("without_bpf")]
    daemon.start()
    with cgroup.child() as work:
        work.run(call_chain, 200, "deep")
        [stack] = stacks_in("innermost", user_stacks(daemon, work))
        assert truncated(daemon, work)["share"] > 0.7

    assert set(stack[:-1]) == {"recurse"} and len(stack) < 20
    assert daemon.logs().count("stacks deeper than 16 KiB") == 1


@pytest.mark.host_only("it is alike on every kernel")
def test_frame_pointers_continue_a_stack_to_the_start_of_the_program(daemon, cgroup, workload):
    """They end in the C library, a frame or two short of `_start`."""
    daemon.configure(event=FIXED_COPY, waits="off")
    daemon.start()
    with cgroup.child() as work:
        work.run(workload("call_chain"), 200, "deep")
        [stack] = stacks_in("innermost", user_stacks(daemon, work))
        assert truncated(daemon, work)["share"] < 0.2

    assert "_start" not in stack and from_main(stack) == ("main", *DEEP)
