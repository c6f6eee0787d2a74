"""What each release stored in tests/golden answers as it did then, and a daemon can go on in it."""

import ctypes
import json
import lzma
import shutil
import struct

import pytest

from support import baseline
from support.place import PROJECT
from support.sink import sink
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("a file reads the same on every kernel")

GOLDEN = PROJECT / "tests/golden"
RELEASES = sorted(base.parent.name for base in GOLDEN.glob("*/base"))
CENTURY = "36500d"
WORDING = {"finding", "remedy"}
KEYS = "cgroup,container,pod,unit,process,comm,pid,tid,cpu,event,binary,symbol,line,host"
AS_STORED = "--no-debug-info"
QUESTIONS = [f"report --by {KEYS} {AS_STORED}", f"report --by symbol --children {AS_STORED}",
             f"events --stacks {AS_STORED}", "ps"]
OF_HISTORY = ["stat", "why"]


def answer(hindcast, question, *source):
    """Its objects. How `events` groups losses depends on the blocks, so `report` stands for it."""
    output = hindcast.run(*question.split(), *source, "--json").stdout
    return [line for line in map(json.loads, output.splitlines()) if list(line) != ["losses"]]


def answers(hindcast, release):
    histories = [release / "base/history", *release.glob("base/*/*.hindcast")]
    return {f"{question} -i {path.relative_to(release)}": answer(hindcast, question, "-i", path)
            for path in [*histories, *release.glob("*.hindcast"), *release.glob("*.data")]
            for question in QUESTIONS + OF_HISTORY * (path in histories)}


def promised(release):
    return json.loads(lzma.decompress((release / "answers.json.xz").read_bytes()))


def as_promised(value, paths, path=""):
    """The value without wording, without keys that came later, and with its rows in one order."""
    if isinstance(value, dict):
        return {key: as_promised(member, paths, f"{path}.{key}") for key, member in value.items()
                if key not in WORDING and (f"{path}.{key}" in paths or path.endswith(".fields"))}
    if not isinstance(value, list):
        return value
    items = [as_promised(item, paths, f"{path}[]") for item in value]
    are_rows = all(isinstance(item, dict) for item in items)
    return sorted(items, key=lambda row: json.dumps(row, sort_keys=True)) if are_rows else items


def assert_same(found, expected):
    paths = dict(baseline.shape(expected))
    assert as_promised(found, paths) == as_promised(expected, paths)


@pytest.fixture(params=RELEASES)
def release(request):
    return GOLDEN / request.param


def test_every_answer_is_what_the_release_gave(hindcast, release):
    if baseline.EXTENDING and not (release / "answers.json.xz").exists():
        (release / "answers.json.xz").write_bytes(
            lzma.compress(json.dumps(answers(hindcast, release), indent=1).encode()))

    for question, expected in promised(release).items():
        *words, path = question.split()
        assert_same(answer(hindcast, " ".join(words), release / path), expected)


def test_only_additions_and_wording_may_differ():
    expected = [{"finding": "a", "rows": [{"stack": ["f", "g"]}, {"stack": []}]}]

    assert_same([{"finding": "b", "rows": [{"stack": []}, {"stack": ["f", "g"], "new": 1}]}],
                expected)
    for rows in [{"stack": []}], [{"stack": ["g", "f"]}, {"stack": []}], [{}, {"stack": []}]:
        with pytest.raises(AssertionError):
            assert_same([{"finding": "a", "rows": rows}], expected)


def test_the_answers_are_about_the_workloads_that_ran(hindcast, release):
    def column(key, path, *more):
        return {row[key] for row in hindcast.json("report", "--by", key, "-i", release / path,
                                                  AS_STORED, *more)["rows"]}

    assert {"hours", "minutes", "waiter", "killed"} <= column("comm", "base/history", "--pod",
                                                              "shop/web")
    assert "größe" in column("comm", "base/history", "--unit", "limited.service")
    assert {"outer", "middle", "burn_cpu"} <= column("symbol", "lines.hindcast", "--children")
    assert {"outer", "main", "_start"} <= column("symbol", "dump.data", "--children")
    events = answer(hindcast, "events --comm errands --only-event *enter_write", "-i",
                    release / "live.hindcast")
    assert [event["fields"]["count"] for event in events] == [7, 4096]


def test_memory_has_its_highest_reading_as_its_peak(hindcast, release):
    stat = "stat --only-event memory"
    source = "-i", release / "base/history"
    highest = {}
    for step in answer(hindcast, f"{stat} -I 500ms", *source):
        for row in step["rows"]:
            key = row["cgroup"], row["id"]
            highest[key] = max(highest.get(key, 0), row["total"] or 0)
    [whole] = answer(hindcast, stat, *source)

    assert all(row["peak"] >= highest[row["cgroup"], row["id"]] for row in whole["rows"])
    assert any(row["peak"] == highest[row["cgroup"], row["id"]] > (row["total"] or 0)
               for row in whole["rows"])


def test_where_only_sums_are_left_why_says_so_and_clears_nobody(hindcast):
    text = " ".join(hindcast.run("why", "-i", GOLDEN / "0.1.0/base/history", "--since",
                                 "2026-12-26T19:42:26Z", "--until",
                                 "2026-12-26T19:42:29Z").stdout.split())

    assert "The data cannot tell" in text and "`max-size`" in text and "waits = on" not in text


@pytest.mark.parametrize("form", ["folded", "perf.data", "perfetto", "pprof", "speedscope"])
def test_it_can_be_exported(hindcast, release, form, tmp_path):
    hindcast.run("export", "--format", form, "-i", release / "base/history", "-o", tmp_path / "out")

    assert (tmp_path / "out").stat().st_size > 1000


def test_a_daemon_goes_on_in_the_base_and_ships_what_was_waiting(daemon, release):
    shutil.copytree(release / "base", daemon.base, dirs_exist_ok=True)
    [before] = promised(release)["ps -i base/history"]
    [firing] = json.loads((daemon.base / "triggers.json").read_text())[0]["firings"]
    with sink() as server:
        daemon.configure(f"[fleet]\nurl = http://127.0.0.1:{server.server_port}\n"
                         f"[trigger-busy]\nwhen = cpu > 9999%\ncgroup = {daemon.scope.path}\n",
                         max_age=CENTURY)
        daemon.start()
        wait_until(lambda: server.posts, "the batch to be sent")
        daemon.settle()
        [trigger] = daemon.json("status", status=None)["triggers"]

    assert server.posts[0] in (release / "base/session-fleet/batch").read_bytes()
    assert [(each["reason"], each["state"]) for each in trigger["firings"]] == [
        (firing["reason"], "saved")]
    then = ["--config", daemon.config, "--since", before["since"], "--until", before["until"]]
    for question in QUESTIONS + OF_HISTORY:
        assert_same(answer(daemon.hindcast, question, *then),
                    promised(release)[f"{question} -i base/history"])


@pytest.fixture
def dump_with(tmp_path):
    def dump_with(heading):
        """The first release's dump, with other bytes at the start of the section for its names."""
        data = (GOLDEN / RELEASES[0] / "dump.data").read_bytes()
        start = data.rindex(b"hindcast annex 1\0")
        (tmp_path / "dump").write_bytes(data[:start] + heading + data[start + len(heading):])
        return tmp_path / "dump"
    return dump_with


def test_a_dump_of_a_newer_format_is_refused_by_name(hindcast, dump_with):
    dump = dump_with(b"hindcast annex 9\0")

    assert f"{dump} has dump format 9" in hindcast.run("report", "-i", dump, status=1).stderr


def test_a_dump_whose_names_are_damaged_says_so(hindcast, dump_with):
    done = hindcast.run("report", "--json", "-i", dump_with(b"hindcast annex 1\0" + b"\xff" * 8))

    assert "damaged" in done.stderr
    assert "incomplete-file" in {loss["kind"] for loss in json.loads(done.stdout)["losses"]}


def raise_format(file):
    """Gives the file a sound header of the last format that there can be."""
    xxhash = ctypes.CDLL("libxxhash.so.0")
    xxhash.XXH3_64bits.restype = ctypes.c_uint64
    data = file.read_bytes()
    header = data[:8] + struct.pack("<H", 65535) + data[10:12]
    checksum = xxhash.XXH3_64bits(header, ctypes.c_size_t(len(header)))
    file.write_bytes(header + struct.pack("<I", checksum & 0xffffffff) + data[16:])


def test_a_newer_format_is_refused_by_name_and_left_as_it_is(daemon):
    shutil.copytree(GOLDEN / RELEASES[0] / "base/history", daemon.store)
    newest = max(daemon.store.iterdir())
    raise_format(newest)
    files = {file: file.read_bytes() for file in daemon.store.iterdir()}

    for source in newest, daemon.store:
        refusal = daemon.hindcast.run("report", "-i", source, status=1).stderr
        assert newest.name in refusal and "format 65535" in refusal
    assert "format 65535" in daemon.start_in_background(status=1).stderr
    wait_until(lambda: not daemon.home.pids(), "the daemon to end")

    assert {file: file.read_bytes() for file in daemon.store.iterdir()} == files
