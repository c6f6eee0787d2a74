"""Inlined functions and their lines, from each form in which a build can keep them."""

import contextlib

import pytest

from support.command import run
from support.elf import build_go, remove_section_headers
from support.workloads import SOURCES

pytestmark = pytest.mark.host_only("needs compilers, and nothing of the kernel")

C_SOURCE = SOURCES / "inlined.c"
GO_SOURCE = SOURCES / "languages/inlined.go"

# How each is compiled, and a command that is then run beside it.
BUILDS = {
    "zstd": ("gcc", "objcopy --compress-debug-sections=zstd app"),
    "gnu-zlib": ("gcc", "objcopy --compress-debug-sections=zlib-gnu app"),
    "no-build-id": ("gcc", "objcopy --remove-section=.note.gnu.build-id app"),
    "dwo": ("gcc -gsplit-dwarf -fdebug-types-section", "true"),
    "dwo-4-compressed": ("gcc -gsplit-dwarf -gdwarf-4 -gz", "true"),
    "dwo-clang": ("clang -gsplit-dwarf -ffunction-sections", "true"),
    "dwp-4": ("gcc -gsplit-dwarf -gdwarf-4", "dwp -e app && rm *.dwo"),
    "dwp-clang": ("clang -gsplit-dwarf", "llvm-dwp -e app -o app.dwp && rm *.dwo"),
}


def line_of(source, function):
    [number] = [number for number, text in enumerate(source.read_text().splitlines(), 1)
                if f" {function} calls" in text]
    return f"{source}:{number}"


def build(directory, compiler):
    """Another unit comes first, so that the wanted one is at the start of no table."""
    (directory / "other.c").write_text(
        "static int twice(int (*f)(int), int n) { return n ? f(n) + f(n + 1) : 0; }\n"
        "int other(int (*f)(int), int n) { return twice(f, n) * twice(f, n - 3); }\n")
    run(*compiler.split(), "-O2", "-g", "-fno-optimize-sibling-calls",
        "-c", "other.c", C_SOURCE, cwd=directory)
    run("gcc", "-Wl,--build-id", "-o", "app", "other.o", "inlined.o", cwd=directory)
    return directory / "app"


@pytest.fixture(scope="module")
def recorded(history, scope, tmp_path_factory):
    """Runs them all, so that history is waited for once. Gives the selector of each."""
    selectors = {}
    with contextlib.ExitStack() as stack:
        for name, (compiler, command) in BUILDS.items():
            program = build(tmp_path_factory.mktemp(name), compiler)
            run("sh", "-c", command, cwd=program.parent)
            cgroup = stack.enter_context(scope.child(name))
            cgroup.run(program, 120)
            selectors[name] = "--cgroup", cgroup.path
        history.settle()
        yield selectors


def hottest(history, *selectors):
    return max(history.folded(*selectors, "--inline"), key=lambda line: line[1])[0]


@pytest.mark.parametrize("name", BUILDS)
def test_dwarf_gives_the_inlined_functions(history, recorded, name):
    rows = history.samples("symbol,line", *recorded[name], "--children")

    assert hottest(history, *recorded[name])[-4:] == ["main", "outer", "middle", "burn_cpu"]
    assert {(name, line_of(C_SOURCE, name)) for name in ("main", "outer", "middle")} <= rows.keys()


def test_the_dwo_file_of_another_build_is_not_used(history, cgroup, tmp_path):
    program = build(tmp_path, "gcc -gsplit-dwarf")
    cgroup.run(program, 120)
    history.settle()
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-Dmiddle=impostor", "-c", C_SOURCE, cwd=tmp_path)

    result = history.run("export", "--format", "folded", "--inline", "--cgroup", cgroup.path)
    assert "main;outer" in result.stdout and "impostor" not in result.stdout
    assert f"no inlined functions for parts of {program}" in result.stderr


def test_without_a_build_id_the_lines_of_a_later_build_are_not_used(history, cgroup, tmp_path):
    source, program = tmp_path / "app.c", tmp_path / "app"
    command = "gcc", "-O2", "-g", "-Wl,--build-id=none", "-I", SOURCES, "-o", program, source
    source.write_text(C_SOURCE.read_text())
    run(*command)
    cgroup.run(program, 120)
    history.settle()
    assert hottest(history, "--cgroup", cgroup.path)[-1] == "burn_cpu"

    source.write_text("\n" + C_SOURCE.read_text())
    run(*command)
    assert hottest(history, "--cgroup", cgroup.path)[-1] == "outer"


@pytest.mark.parametrize("version, has_sections", [("debian", True), ("1.26", False)])
def test_stripped_go_gives_its_inlined_functions(history, cgroup, tmp_path, version, has_sections):
    program = build_go(version, tmp_path / "app", "-ldflags=-s -w", GO_SOURCE)
    if not has_sections:
        remove_section_headers(program)
    cgroup.run(program)
    history.settle()
    chain = "main", "outer", "middle", "inner"

    rows = history.samples("symbol,line", "--cgroup", cgroup.path, "--children")
    assert hottest(history, "--cgroup", cgroup.path)[-4:] == [f"main.{name}" for name in chain]
    assert {(f"main.{name}", line_of(GO_SOURCE, name)) for name in chain} <= rows.keys()
