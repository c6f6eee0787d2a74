"""A long range is answered from sums, exactly as from its samples. The history is generated."""

import shutil

import pytest

from support.command import run
from support.place import BUILD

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
