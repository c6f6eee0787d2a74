"""A program that was linked to a release of libhindcast runs with this build."""

import json
import re
import shutil

import pytest

from support import abi, baseline
from support.command import run
from support.place import BUILD, PROJECT

pytestmark = [pytest.mark.host_only("it runs nothing"), pytest.mark.unsanitized("it runs nothing")]

LIBRARY = BUILD / "include/libhindcast.so"


@pytest.mark.parametrize("command", [["--dynamic", LIBRARY], [LIBRARY.with_suffix(".a")]],
                         ids=["shared", "static"])
def test_the_library_exports_what_the_headers_declare_and_no_more(command):
    listing = run("nm", "--defined-only", "--extern-only", *command).stdout

    assert set(re.findall(r" [^A] (\w+)", listing)) == abi.declared(PROJECT / "include/hindcast")


def test_nothing_has_gone_or_changed_and_a_new_function_is_in_a_new_version(tmp_path):
    description = abi.describe(LIBRARY, tmp_path)
    released = abi.versions(abi.BASELINE)

    assert abi.breaks(description) == ""
    assert [function for function, version in abi.versions(description).items()
            if function not in released and version in released.values()] == []
    baseline.admit(abi.BASELINE, abi.additions(description), description.read_text())


def describe_after(directory, *edits):
    """Describes the library as it would be after each (file, old text, new text)."""
    for folder in ["include", "src"]:
        shutil.copytree(PROJECT / folder, directory / folder)
    for file, old, new in edits:
        text = (directory / file).read_text()
        assert old in text
        (directory / file).write_text(text.replace(old, new))
    sources = [entry["file"].removeprefix("../") for entry in json.loads(
        (BUILD / "compile_commands.json").read_text()) if entry["output"].startswith("libcore.a")]
    run("gcc", "-shared", "-fPIC", "-g", "-fvisibility=hidden", "-D_GNU_SOURCE",
        '-DHINDCAST_VERSION="0"', "-Iinclude", "-Isrc", *sources, "-o", "library.so",
        "-Wl,-soname,libhindcast.so.0,--version-script=include/libhindcast.map",
        cwd=directory, timeout=150)
    return abi.describe(directory / "library.so", directory)


def test_the_check_sees_a_moved_member_a_grown_error_and_a_lost_function(tmp_path):
    report = abi.breaks(describe_after(
        tmp_path,
        ("include/hindcast/record.h", "struct hc_loss {\n", "struct hc_loss {\n\tlong first;\n"),
        ("include/hindcast/error.h", "\n};", "\n\tint last;\n};"),
        ("include/libhindcast.map", "\thc_tasks_count;\n", "")))

    assert "'uint64_t count' offset changed" in report
    assert "'int last'" in report
    assert re.search(r"\[D\].*hc_tasks_count", report)


def test_the_check_sees_a_renamed_member(tmp_path):
    (tmp_path / "abi").write_text(abi.BASELINE.read_text().replace("'lag_ns'", "'delay_ns'"))

    assert "lag_ns" in abi.breaks(tmp_path / "abi")


def test_the_check_allows_private_changes_and_lists_growth(tmp_path):
    description = describe_after(
        tmp_path,
        ("src/capture/events.h", "struct hc_events {\n", "struct hc_events {\n\tlong first;\n"),
        ("include/hindcast/stream.h", "lag_ns;\n", "lag_ns;\n\tlong last;\n"),
        ("include/hindcast/record.h", "stack_size;\n", "stack_size;\n\tlong last;\n"),
        ("include/hindcast/record.h", "HC_RECORD_LOSS,\n", "HC_RECORD_LOSS,\n\tHC_RECORD_LAST,\n"))

    assert abi.breaks(description) == ""
    assert abi.additions(description) >= {"hc_stream_options.last", "hc_sample.last",
                                          "HC_RECORD_LAST"}
