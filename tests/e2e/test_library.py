"""A program outside the project builds against the installed libhindcast, and works."""

import os

import pytest

from support.command import run
from support.place import BUILD, PROJECT
from support.processes import wait_for_name

pytestmark = pytest.mark.host_only("compiling is slow under emulation")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which pkg-config and the dynamic linker find a fresh installation."""
    root = tmp_path_factory.mktemp("destdir")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    [description] = root.rglob("pkgconfig/*hindcast.pc")
    return description, {**os.environ, "PKG_CONFIG_SYSROOT_DIR": str(root),
                         "PKG_CONFIG_PATH": str(description.parent),
                         "LD_LIBRARY_PATH": str(description.parents[1])}


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_the_example_prints_live_events_with_names(installed, cgroup, workload, tmp_path, linkage):
    description, environment = installed
    static = ["--static"] if linkage == "static" else []
    flags = run("pkg-config", "--cflags", "--libs", *static, description.stem, env=environment)
    live = tmp_path / "live"
    run("gcc", "-Wall", "-Wextra", "-Werror", *static, "-o", live, PROJECT / "examples/live.c",
        *flags.stdout.split())
    needed = run("readelf", "--dynamic", live).stdout
    assert ("libhindcast.so" in needed) == (linkage == "shared")

    wait_for_name(cgroup.start(workload("spin"), 600_000, "watched"), "watched")
    lines = run(live, "cpu-clock", cgroup.path, 1, env=environment).stdout.splitlines()

    assert lines
    assert [line for line in lines if "watched" not in line or cgroup.path not in line] == []
