"""However long their names, functions are demangled and stay apart."""

import re
import shlex

import pytest

from support.command import run
from support.debug_files import split
from support.workloads import SOURCES

pytestmark = pytest.mark.host_only("needs a compiler, and nothing of the kernel")

METHOD = re.compile(r"Query<main::left_column.*…[0-9a-f]{16}….*table_c9>::(scan|sort)")


def methods(history, cgroup, *options):
    history.settle()
    return {name for name in history.samples("symbol", "--cgroup", cgroup.path, *options)
            if "Query" in name}


def test_long_cxx_names_are_alike_from_the_binary_and_from_debug_info(history, cgroup, tmp_path):
    program = tmp_path / "query"
    run("g++", "-O2", "-g", "-Wl,--build-id=uuid", "-o", program,
        SOURCES / "languages/long_names.cc")
    cgroup.run(program)
    names = methods(history, cgroup)
    assert sorted(METHOD.fullmatch(name)[1] for name in names) == ["scan", "scan", "sort"]

    # On a narrow terminal too, a row ends in its method's name.
    question = shlex.join(map(str, [history.hindcast.path, "report", "--config", history.config,
                                    "--cgroup", cgroup.path, "--by", "symbol"]))
    screen = run("script", "-qec", f"stty cols 80; {question}", "/dev/null").stdout
    assert sorted(re.findall(r"Query<.*….*>::(\w+)", screen)) == ["scan", "scan", "sort"]

    split(program, tmp_path / "debug")
    with history.scope.child() as later:
        later.run(program)
        assert methods(history, later, "--debug-dir", tmp_path / "debug") == names
        assert not methods(history, later, "--no-debug-info")


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_long_rust_names_stay_apart(history, cgroup, tmp_path, mangling):
    module = "m" * 1200
    source = (SOURCES / "languages/spin.rs").read_text().replace("mill", module)
    flags = ["-Csymbol-mangling-version=v0"] if mangling == "v0" else []
    run("/usr/bin/rustc", "-O", *flags, "--crate-name", "spin", "-o", tmp_path / "spin", "-",
        input=source)
    cgroup.run(tmp_path / "spin")
    history.settle()
    samples = history.samples("symbol", "--cgroup", cgroup.path)

    assert re.fullmatch(r"spin::m+…[0-9a-f]{16}…m+::grind", max(samples, key=samples.get))
