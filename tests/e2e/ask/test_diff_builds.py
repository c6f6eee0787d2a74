"""`diff` across a new build compares what both builds name, and says what it cannot."""

import time
from types import SimpleNamespace

import pytest

from support.command import run
from support.debug_files import build_id, split
from support.instants import seconds
from support.stacks import compile_c, wait_for_libc

pytestmark = pytest.mark.host_only("needs a compiler, and nothing of the kernel")

NAMELESS = "app (functions without names)"


def build(directory, release, build_id_style="uuid"):
    """Each release has its functions at other addresses."""
    (directory / str(release)).mkdir()
    return compile_c("spin", directory / str(release) / "app", "-O1", "-g",
                     f"-Wl,--build-id={build_id_style},-Ttext={0x2000 + release * 0x100:#x}")


def deploy(history, cgroup, *programs):
    """Runs each after the last. Returns when each began, and when the last ended."""
    times = []
    for program in programs:
        times.append(time.time())
        cgroup.run(program, 400)
    times.append(time.time())
    history.settle()
    return times


def between(times, before, after):
    return ["--baseline-since", f"@{times[before]}", "--baseline-until", f"@{times[before + 1]}",
            "--since", f"@{times[after]}", "--until", f"@{times[after + 1]}"]


def rows_of(answer):
    return {row["symbol"]: (row["baseline_samples"], row["samples"]) for row in answer["rows"]}


@pytest.fixture(scope="module")
def trace(history, scope, tmp_path_factory):
    """Releases 0, 1, 1 again and 2. The last is not stripped."""
    directory = tmp_path_factory.mktemp("releases")
    old, new, named = (build(directory, release) for release in range(3))
    split(old, directory / "debug")
    split(new, directory / "debug")
    with scope.child() as cgroup:
        times = deploy(wait_for_libc(history), cgroup, old, new, new, named)
    return SimpleNamespace(times=times, ids=[build_id(old), build_id(new)],
                           debug=directory / "debug", select=["--cgroup", cgroup.path])


def test_nameless_functions_are_compared_as_one_and_the_answer_says_why(history, trace):
    question = ["diff", *trace.select, *between(trace.times, 0, 1), "--children"]
    answer = history.json(*question)
    rows = rows_of(answer)

    assert not [symbol for symbol in rows if symbol and symbol.startswith("app+")]
    assert min(rows[NAMELESS]) > 20 and min(rows["__libc_start_main"]) > 20
    assert rows[NAMELESS][1] <= answer["totals"][0]["samples"]
    assert answer["unmatched_binaries"] == [
        {"binary": "app", "baseline_build_ids": trace.ids[:1], "build_ids": trace.ids[1:],
         "merged": "nameless"}]
    assert f"app is build {trace.ids[0][:8]} before, {trace.ids[1][:8]} after" in history.run(
        *question).stdout


def test_the_picture_has_them_as_one_too(history, trace, tmp_path):
    done = history.run("diff", *trace.select, *between(trace.times, 0, 1), "-o", tmp_path / "d.svg")
    picture = (tmp_path / "d.svg").read_text()

    assert NAMELESS in picture and "app+0x" not in picture
    assert "cannot be matched" in done.stderr


def test_one_build_is_compared_by_address_and_two_with_debug_files_by_name(history, trace):
    same = history.json("diff", *trace.select, *between(trace.times, 1, 2))
    named = history.json("diff", *trace.select, *between(trace.times, 0, 1), "--debug-dir",
                         trace.debug)
    busiest = max(rows_of(same), key=rows_of(same).get)

    assert busiest.startswith("app+0x") and min(rows_of(same)[busiest]) > 20
    assert min(rows_of(named)["spin_inner"]) > 20
    assert same["unmatched_binaries"] == named["unmatched_binaries"] == []


def test_a_stripped_build_and_a_named_one_are_compared_whole(history, trace):
    rows = rows_of(history.json("diff", *trace.select, *between(trace.times, 2, 3)))

    assert min(rows["app (all functions)"]) > 20 and "spin_inner" not in rows


@pytest.mark.parametrize("lateness", [-0.05, 0.05, 0.55], ids=["early", "late", "in the baseline"])
def test_at_has_one_build_on_each_side(history, trace, lateness):
    change, length = trace.times[1], trace.times[2] - trace.times[1]
    answer = history.json("diff", *trace.select, "--by", "binary", "--at",
                          f"@{change + lateness * length}", "--window", f"{length * 800:.0f}ms")
    old, new = ([(row["baseline_samples"], row["samples"]) for row in answer["rows"]
                 if (row["binary"] or "").endswith(f"/{release}/app")][0] for release in (0, 1))

    assert old[0] > 0 and new[1] > 0 and old[1] == new[0] == 0
    assert answer["new_build"]["build_id"] == trace.ids[1]
    assert seconds(answer["new_build"]["time"]) == pytest.approx(change, abs=length / 2)


def test_at_keeps_its_window_while_two_builds_run_side_by_side(history, cgroup, tmp_path):
    programs = [cgroup.start(build(tmp_path, release), 60000) for release in range(2)]
    history.wait_for_samples(1, "--cgroup", cgroup.path)
    since = time.time()
    history.wait_for_samples(100, "--cgroup", cgroup.path, "--since", f"@{since}")
    length = (time.time() - since) / 2
    history.settle()
    for program in programs:
        program.kill()
    answer = history.json("diff", "--cgroup", cgroup.path, "--at", f"@{since + 1.5 * length}",
                          "--window", f"{length * 1000:.0f}ms")

    assert answer["new_build"] is None
    assert seconds(answer["since"]) == pytest.approx(since + length, abs=0.01)


def test_builds_without_ids_are_told_apart_by_their_addresses(history, cgroup, tmp_path):
    old, new = (build(tmp_path, release, "none") for release in range(2))
    run("strip", old, new)
    times = deploy(history, cgroup, old, new, new)
    changed, same = (history.json("diff", "--cgroup", cgroup.path, *between(times, side, side + 1))
                     for side in range(2))

    assert min(rows_of(changed)[NAMELESS]) > 20
    assert same["unmatched_binaries"] == []
