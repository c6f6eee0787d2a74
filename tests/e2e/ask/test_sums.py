"""A long range is answered from sums, exactly as from its samples. The history is generated."""

import json
import re
import shutil
import time

import pytest

from support.command import run
from support.place import BUILD
from support.terminal import Terminal

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    """Two bases with the same 130 minutes. The second has no sums."""
    whole, plain = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("plain")
    run(BUILD / "make-store", whole / "history", 1, 130 * 60)
    shutil.copytree(whole / "history", plain / "history",
                    ignore=shutil.ignore_patterns("*.minutes", "*.hours"))
    assert any(whole.glob("history/*.hours"))
    return whole, plain


@pytest.mark.parametrize("options, from_sums", [
    (["--by", "cgroup,symbol"], True),
    (["--by", "process,time:10m"], True),
    (["--by", "pid,time:1h"], True),
    (["--by", "time:90s"], False),
    (["--by", "tid"], False),
    (["--by", "symbol", "--children"], False),
])
def test_sums_are_used_where_they_change_no_row(hindcast, bases, options, from_sums):
    since = f"@{min(bases[1].glob('history/*')).name.split('_')[1][:-9]}.5"
    summed, exact = (hindcast.json("report", "--base", base, "--since", since, *options)
                     for base in bases)

    assert sorted(summed["rows"], key=str) == sorted(exact["rows"], key=str)
    assert summed["losses"] == exact["losses"] == []
    looked_at = [answer["truncated_stacks"]["total"] for answer in (summed, exact)]
    assert looked_at[0] < looked_at[1] / 10 if from_sums else looked_at[0] == looked_at[1]


@pytest.fixture(scope="module", params=["minutes", "hours", "minutes-snapshot", "hours-snapshot"])
def remains(hindcast, bases, tmp_path_factory, request):
    """A store of one busy CPU with only one kind of sum, its step, and an instant within a sum."""
    kind, _, snapshot = request.param.partition("-")
    step = {"minutes": 60, "hours": 3600}[kind]
    store = tmp_path_factory.mktemp(kind)
    for file in bases[0].glob(f"history/*.{kind}"):
        shutil.copy(file, store)
    began = int(min(store.iterdir()).name.split("_")[1][:-9])
    instant = (began + 90) // step * step + step + 25
    if snapshot:
        saved = tmp_path_factory.mktemp("saved") / "snapshot"
        hindcast.run("snapshot", "-i", store, "-o", saved, "--since", f"@{instant - step}",
                     "--until", f"@{instant + 10}")
        store = saved
    return store, step, instant


def test_flame_and_diff_take_whole_sums(hindcast, remains):
    store, step, instant = remains
    question = "-i", store, "--at", f"@{instant}", "--window", "10s"
    page = hindcast.run("flame", *question, "-o", "-").stdout
    [side] = json.loads(re.search('type="application/json">(.*?)</script>', page, re.S)[1])["sides"]
    assert side["step"] == side["length"] == step * 10**9
    assert sum(sum(cells[4::3]) for cells in side["slices"]) == pytest.approx(
        99 * side["recorded"] / 1e9, rel=0.01)

    diff = hindcast.json("diff", *question)
    [total] = diff["totals"]
    assert diff["baseline"]["until"] == diff["since"]
    assert [total["rate"], total["baseline_rate"]] == pytest.approx([1e9, 1e9], rel=0.01)


def test_top_takes_whole_sums_and_draws_them_level(hindcast, remains):
    store, step, instant = remains
    start = time.strftime("%H:%M:00", time.gmtime(instant))
    with Terminal(hindcast.path, "top", "-i", store, "--at", f"@{instant}",
                  "--window", "10s") as top:
        top.wait_for(f"{start} to ", "Only sums remain", r"^ +100% .*█{20}", "╌╌", r"^ +100\.0% ")
