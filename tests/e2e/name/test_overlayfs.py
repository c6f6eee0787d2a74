"""A binary keeps its own names when overlayfs copies it up. Kernels differ in how that shows."""

import shutil

import pytest

from support.command import run
from support.processes import wait_for_name
from support.waiting import wait_until
from support.workloads import write_spinner

# The loader maps a program that it is given without keeping writers from it, as for a library.
LOADER = "/lib64/ld-linux-x86-64.so.2"


@pytest.fixture
def overlay(cgroup, tmp_path):
    """Three programs, named for their functions. `linked` gets a new inode when it is copied."""
    layers, merged = tmp_path / "layers", tmp_path / "merged"
    layers.mkdir()
    merged.mkdir()
    run("mount", "-t", "tmpfs", "none", layers)
    for name in "lower", "upper", "work":
        (layers / name).mkdir()
    for name in "plain", "linked", "old_code":
        write_spinner(layers / "lower" / name, name)
    (layers / "lower/link").hardlink_to(layers / "lower/linked")
    run("mount", "-t", "overlay", "none", merged, "-o",
        f"lowerdir={layers}/lower,upperdir={layers}/upper,workdir={layers}/work,index=off")
    yield merged
    cgroup.kill()
    run("umount", "--lazy", merged, layers)


def symbols(daemon, comm):
    return daemon.samples("symbol", "--comm", comm)


def test_a_binary_is_named_whether_it_was_copied_before_or_after_it_began(daemon, cgroup, overlay):
    names = {}
    for when in "before", "after":
        for name in "plain", "linked":
            names[f"{name}-{when}"] = name
            wait_for_name(cgroup.start(overlay / name, "lightly", f"{name}-{when}"),
                          f"{name}-{when}")
            (overlay / name).chmod(0o775)
    daemon.start()
    for comm, name in names.items():
        wait_until(lambda: name in symbols(daemon, comm), f"{comm} to be named")


@pytest.mark.host_only("alike on every kernel")
def test_a_running_binary_takes_no_names_from_a_copy_that_was_overwritten(daemon, cgroup, overlay,
                                                                          tmp_path):
    wait_for_name(cgroup.start(LOADER, overlay / "old_code", "lightly", "old"), "old")
    shutil.copyfile(write_spinner(tmp_path / "next", "impostor"), overlay / "old_code")
    daemon.start()

    def outcome():
        answer = daemon.json("report", "--by", "symbol", "--comm", "old")
        return ({row["symbol"] for row in answer["rows"]} |
                {loss["kind"] for loss in answer["losses"]}) & {"impostor", "unreadable-binaries"}

    daemon.wait_for_samples(10, "--comm", "old")
    assert wait_until(outcome, "the binary to be read or given up") == {"unreadable-binaries"}
