"""Debug info that turns up after the recording gives it names, lines and inlined frames."""

import json
import re
import shutil

import pytest

from support import debug_files
from support.command import run
from support.daemon import samples_by
from support.debug_files import build_unseen, split
from support.expect import share
from support.stacks import from_main
from support.workloads import SOURCES

pytestmark = pytest.mark.host_only("needs a compiler, and nothing of the kernel")

CHAIN = ["main", "outer", "middle", "burn_cpu"]
PT_GNU_EH_FRAME = (0x6474e550).to_bytes(4, "little")


def line_of(remark):
    source = SOURCES / "inlined.c"
    [number] = [number for number, text in enumerate(source.read_text().splitlines(), 1)
                if f"/* {remark} */" in text]
    return f"{source}:{number}"


def record(history, cgroup, program):
    cgroup.run(program, 300)
    history.settle()
    return "--cgroup", cgroup.path


def hottest(history, *options):
    return max(history.folded(*options), key=lambda line: line[1])[0]


class Stripped:
    """A stripped program that ran and is gone. Its debug file is under `directory`."""

    def __init__(self, history, scope, scratch, *flags):
        self.directory = scratch / "debug"
        self.program = build_unseen("inlined", scratch / "inlined", *flags)
        self.whole = shutil.copy(self.program, scratch / "whole")
        self.debug_file = split(self.program, self.directory)
        with scope.child() as cgroup:
            self.selected = record(history, cgroup, self.program)
        self.program.unlink()
        self.found = *self.selected, "--debug-dir", self.directory


@pytest.fixture(scope="module")
def stripped(history, scope, tmp_path_factory):
    """In DWARF 4, since addr2line 2.40 gives some lines of DWARF 5 the wrong file."""
    return Stripped(history, scope, tmp_path_factory.mktemp("stripped"), "-gdwarf-4")


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd -pie", "-fuse-ld=bfd -no-pie -gdwarf-4", "-fuse-ld=lld -pie",
    "-fuse-ld=lld -no-pie", "-fuse-ld=bfd -Wl,--section-start=.text=0x900000",
])
def test_each_layout_gets_names_inlined_frames_and_lines(history, scope, tmp_path, flags):
    ran = Stripped(history, scope, tmp_path, *flags.split())

    assert re.fullmatch(r"inlined\+0x\w+", hottest(history, *ran.selected)[-1])
    assert from_main(hottest(history, *ran.found)) == ["main", "outer"]
    assert from_main(hottest(history, *ran.found, "--inline")) == CHAIN
    rows = history.samples("symbol,line", *ran.found, "--children")
    assert {(name, line_of(f"{name} calls")) for name in CHAIN[:-1]} <= rows.keys()


def test_every_frame_agrees_with_addr2line(history, stripped, tmp_path):
    """Without its headers and .eh_frame nothing is known of functions, so frames show offsets."""
    image = bytearray(stripped.whole.read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)
    image = image.replace(PT_GNU_EH_FRAME, bytes(4), 1)
    program = tmp_path / "headless"
    program.write_bytes(image)
    program.chmod(0o755)
    with history.scope.child() as cgroup:
        selected = *record(history, cgroup, program), "--children"

    def own_frames(by, *options):
        return {key[1:] for key in history.samples(f"binary,{by}", *selected, *options)
                if key[0] == str(program)}

    offsets = [name.removeprefix("headless+") for name, in own_frames("symbol")]
    lines = run("addr2line", "-fie", stripped.whole, *offsets).stdout.splitlines()
    expected = {(name, None if place.endswith("?") else place.split(" (")[0])
                for name, place in zip(lines[::2], lines[1::2])}
    assert len(expected) >= 3
    assert own_frames("symbol,line", "--debug-dir", stripped.directory) == expected


def test_a_package_installed_afterwards_is_found(history, stripped, hindcast):
    installed = ["unshare", "--mount", "sh", "-c",
                 'mount -t overlay overlay -o "lowerdir=$0:/usr/lib" /usr/lib && exec "$@"',
                 stripped.directory.parent, hindcast.path, "report", "--json", "--by", "symbol",
                 "--config", history.config, *stripped.selected]

    assert json.loads(run(*installed).stdout)["rows"][0]["symbol"] == "outer"
    assert "outer" not in run(*installed, "--no-debug-info").stdout


def test_a_binary_gives_lines_only_while_it_is_the_same_build(history, cgroup, tmp_path):
    program = build_unseen("inlined", tmp_path / "inlined")
    selected = record(history, cgroup, program)
    assert line_of("main calls") in history.samples("line", *selected, "--children")

    build_unseen("inlined", program)
    assert share(history.samples("symbol,line", *selected), ("outer", None)) > 0.8
    done = history.run("report", "--by", "line", *selected)
    assert "[unknown]" in done.stdout and "no source lines for " in done.stderr


def test_names_that_dwz_moved_to_a_shared_file_are_found(history, cgroup, tmp_path):
    programs = [build_unseen("inlined", tmp_path / name) for name in ("one", "two")]
    shared = tmp_path / "debug/.dwz/shared.debug"
    shared.parent.mkdir(parents=True)
    run("dwz", "-m", shared, "-M", "/usr/lib/debug/.dwz/shared.debug", *programs)
    split(programs[0], tmp_path / "debug")
    options = *record(history, cgroup, programs[0]), "--inline", "--debug-dir", tmp_path / "debug"
    assert from_main(hottest(history, *options)) == CHAIN

    shared.unlink()
    assert "burn_cpu" not in hottest(history, *options)


def test_a_snapshot_takes_its_lines_along(history, stripped, hindcast, tmp_path):
    history.run("snapshot", "-o", tmp_path / "saved", "--only-event", "cpu-clock", "--inline",
                *stripped.found)
    expected = history.samples("symbol,line", *stripped.found, "--children")

    for options in [], ["--debug-dir", stripped.directory]:
        rows = hindcast.json("report", "-i", tmp_path / "saved", "--by", "symbol,line",
                             "--children", *options)["rows"]
        assert samples_by("symbol,line", rows) == expected
        folded = hindcast.run("export", "-i", tmp_path / "saved", "--format", "folded", "--inline",
                              *options).stdout
        assert f";{';'.join(CHAIN)} " in folded


def test_damaged_dwarf_costs_only_its_lines(history, stripped, tmp_path):
    (tmp_path / "noise").write_bytes(b"\xff" * 999)
    run("objcopy", "--update-section", f".debug_info={tmp_path / 'noise'}", stripped.whole,
        tmp_path / "inlined.debug")

    options = *stripped.selected, "--debug-dir", tmp_path
    assert share(history.samples("symbol,line", *options), ("outer", None)) > 0.8
    warnings = history.run("report", "--inline", *options).stderr
    assert f"cannot parse the debug info of {stripped.program}" in warnings


def test_debuginfod_gives_names_and_lines(history, stripped, hindcast, tmp_path):
    with debug_files.debuginfod(stripped.directory, tmp_path) as (enter, environment):
        def report(by):
            done = run(*enter, hindcast.path, "report", "--json", "--children", "--by", by,
                       "--config", history.config, *stripped.selected, env=environment)
            return samples_by(by, json.loads(done.stdout)["rows"])

        assert "outer" in report("symbol")
        assert ("middle", line_of("middle calls")) in report("symbol,line")


def test_a_server_is_asked_only_for_what_is_shown_and_waited_for_once(history, stripped, tmp_path):
    with debug_files.silent_server() as server:
        environment = debug_files.client_environment(server.getsockname()[1], tmp_path)
        environment["DEBUGINFOD_TIMEOUT"] = "1"
        history.run("report", "--by", "comm", *stripped.selected, env=environment)
        history.run("report", "--comm", "nobody", env=environment)
        history.run("status", env=environment, status=None)
        assert debug_files.connections_to(server) == 0

        done = history.run("report", "--by", "symbol,line", *stripped.selected, env=environment)
        assert debug_files.connections_to(server) == 1
        assert "gave up on debuginfod" in done.stderr and "inlined+0x" in done.stdout


def test_the_program_does_not_link_curl(hindcast):
    assert not re.search("curl|debuginfod", run("ldd", hindcast.path).stdout)
