"""What `meson install` gives works where it was put. scripts/check-install goes further."""

import os
import re

import pytest

from support import abi, baseline, help
from support.command import run
from support.place import BUILD, PROJECT
from support.processes import wait_for_name

pytestmark = [pytest.mark.host_only("compiling is slow under emulation"),
              pytest.mark.unsanitized("it installs the normal build")]


def install(root):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    made = tmp_path_factory.mktemp("destdir")
    install(made)
    return made


def only(root, pattern):
    [found] = root.rglob(pattern)
    return found


@pytest.fixture(scope="module")
def environment(root):
    """One in which the shell, man, pkg-config and the dynamic linker find the installation."""
    description = only(root, "pkgconfig/hindcast.pc")
    return {**os.environ, "PATH": f"{only(root, 'bin/hindcast').parent}:{os.environ['PATH']}",
            "MANPATH": str(only(root, "man/man1").parent), "MANWIDTH": "100", "LC_ALL": "C.UTF-8",
            "PKG_CONFIG_SYSROOT_DIR": str(root), "PKG_CONFIG_PATH": str(description.parent),
            "LD_LIBRARY_PATH": str(description.parents[1])}


def test_the_program_does_its_main_job(root, environment, scope):
    done = run(PROJECT / "tests/install/main-job", only(root, "examples/live.c"), env=environment,
               timeout=120)

    assert f"{root}/" in done.stdout


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_the_example_prints_live_events_with_names(environment, cgroup, workload, tmp_path,
                                                   linkage):
    static = ["--static"] if linkage == "static" else []
    flags = run("pkg-config", "--cflags", "--libs", *static, "hindcast", env=environment)
    live = tmp_path / "live"
    run("gcc", "-Wall", "-Wextra", "-Werror", *static, "-o", live, PROJECT / "examples/live.c",
        *flags.stdout.split())
    needed = run("readelf", "--dynamic", live).stdout
    assert ("[libhindcast.so.0]" in needed) == (linkage == "shared")

    wait_for_name(cgroup.start(workload("spin"), 600_000, "watched"), "watched")
    lines = run(live, "cpu-clock", cgroup.path, 1, env=environment).stdout.splitlines()

    assert lines
    assert [line for line in lines if "watched" not in line or cgroup.path not in line] == []


@pytest.mark.parametrize("language", [["c", "-std=c11"], ["c++", "-std=c++11"]])
def test_each_header_compiles_alone(root, language):
    headers = only(root, "include/hindcast")
    run("gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", headers.parent,
        "-x", *language, *headers.iterdir())


def test_the_unit_starts_the_installed_program(root):
    unit = only(root, "system/hindcast.service").read_text()
    programs = set(re.findall(r"^Exec\w+=/(\S+)", unit, re.MULTILINE))

    assert {root / program for program in programs} == {only(root, "bin/hindcast")}


def test_the_package_has_the_version_of_the_program(hindcast):
    name, version = hindcast.run("--version").stdout.split()

    assert (PROJECT / "debian/changelog").read_text().startswith(f"{name} ({version})")


def test_the_package_asks_for_each_library_that_is_loaded_on_demand():
    sources = "".join(file.read_text() for file in PROJECT.glob("src/**/*.c"))
    loaded = set(re.findall(r'^LIBRARY\(.*"(\w+)", \w+\)', sources, re.MULTILINE))
    asked = re.findall(r"^(?:Depends|Recommends): (.*)", (PROJECT / "debian/control").read_text(),
                       re.MULTILINE)

    assert loaded and loaded - set(", ".join(asked).split(", ")) == set()


def check(hindcast, directory, text):
    """The sessions that a config gives, each with its settings. It must draw no warning."""
    (directory / "conf").write_text(text)
    done = hindcast.run("daemon", "check", "--config", directory / "conf")
    assert done.stderr == ""
    return done.stdout.splitlines()[1:]


def uncommented(text):
    return re.sub(r"^;", "", text, flags=re.MULTILINE)


def test_the_config_keeps_history_as_no_config_does(hindcast, root, tmp_path):
    config = (root / "etc/hindcast.conf").read_text()
    with_defaults = "\n\n".join(text if text.startswith("# Example") else uncommented(text)
                                for text in config.split("\n\n"))
    # That one line is what the daemon reads when it has no config.
    [history] = check(hindcast, tmp_path, "[history]")

    assert "\nmax-size" in with_defaults
    assert check(hindcast, tmp_path, config) == [history]
    assert check(hindcast, tmp_path, with_defaults) == [history]


def test_the_config_shows_every_key_and_each_is_accepted(hindcast, root, tmp_path, environment):
    def keys(text):
        return set(re.findall(r"^([\w-]+) =", text, re.MULTILINE))

    config = uncommented((root / "etc/hindcast.conf").read_text())
    # The group is there only once the installation is real.
    check(hindcast, tmp_path, config.replace("group = hindcast", "group = root"))
    manual = run("man", "hindcast.conf", env=environment).stdout

    assert keys(config) == keys((baseline.DIRECTORY / "every-key.conf").read_text())
    assert [key for key in keys(config) if not re.search(rf"\b{key}\b", manual)] == []


def test_installing_again_keeps_an_edited_config(tmp_path):
    config = tmp_path / "etc/hindcast.conf"
    config.parent.mkdir()
    config.write_text("[history]\nmax-age = 3d\n")
    install(tmp_path)

    assert config.read_text() == "[history]\nmax-age = 3d\n"


@pytest.fixture(scope="module")
def manual(root, environment):
    """The text of each page, and that of no page that only leads to another."""
    pages = {}
    for file in root.glob("**/man/man*/*"):
        if not file.read_text().startswith(".so "):
            done = run("man", "--warnings", "--local-file", file, env=environment)
            assert done.stderr == "", file
            pages[file.stem] = done.stdout
    return pages


def test_each_command_has_a_page_with_all_its_options(manual):
    for command in help.commands():
        page = manual[f"hindcast-{command}"]
        assert f"hindcast-{command}(1)" in manual["hindcast"]
        assert [name for _, name, _ in help.options(command)
                if not re.search(rf"^ +(-\w, )?{name}\b", page, re.MULTILINE)] == []


def test_each_function_leads_to_a_page_with_its_prototype(root, manual):
    for function in abi.declared(only(root, "include/hindcast")):
        page = re.fullmatch(r"\.so man3/(\w+)\.3\n", only(root, f"man3/{function}.3").read_text())
        assert re.search(rf"[ *]{function}\(\w", manual[page[1]]), function


def test_pages_refer_only_to_pages_and_have_no_markdown_left(manual):
    for name, text in manual.items():
        references = set(re.findall(r"\b((?:hindcast|hc_)[\w.-]*)\([1357]\)", text))
        assert references <= manual.keys(), name
        assert re.findall(r"\]\(|\*\*|```|\|---|\.md\s+\(hindcast", text) == [], name
