"""Each command opens each segment once, and reads each block once, as strace sees it."""

import collections
import re
import shutil

import pytest

from support.command import run
from support.place import PROJECT

pytestmark = pytest.mark.host_only("a file reads the same on every kernel")

GOLDEN = PROJECT / "tests/golden/0.1.0/base/history"
HEADER_SIZE = 64  # of a block. Headers are the index, and may be read again

# The last seconds of a sealed segment and the open one after it, with a period before.
RANGE = ["--since", "2026-12-26T19:42:58Z", "--until", "2026-12-26T19:43:09Z"]

QUESTIONS = [
    "report --by container,symbol", "report --by line", "report -I 2s --only-event off-cpu",
    "flame -o out.html", "flame --inline -o out.svg", "diff", "diff -o out.html", "why",
    "stat", "stat -I 2s", "ps", "events", "latency --from cpu-clock --to cpu-clock",
    *(f"export --format {name} -o out" for name in
      ("folded", "pprof", "speedscope", "perfetto", "perf.data")),
    "snapshot -o out",
    # These find nothing, and say what there is.
    "report --comm misspelt", "ps --cgroup /misspelt", "why --unit misspelt", "stat --pod misspelt",
]


def assert_one_pass(hindcast, tmp_path, *words, status=0):
    shutil.copytree(GOLDEN, tmp_path / "history")
    run("env", "-C", tmp_path, "ASAN_OPTIONS=detect_leaks=0",  # the leak checker cannot be traced
        "strace", "-ff", "-y", "-s0", "-e", "trace=openat,pread64", "-o", "trace",
        hindcast.path, *words, "--base", tmp_path, status=status)
    calls = "".join(path.read_text() for path in tmp_path.glob("trace.*"))
    opens = collections.Counter(re.findall(r"^openat\(.*= \d+<.*/history/(\d.*)>", calls, re.M))
    blocks = collections.Counter(
        (name, offset) for name, size, offset in
        re.findall(r"^pread64\(\d+<.*/history/(\d.*)>, .*, (\d+), (\d+)\) ", calls, re.M)
        if int(size) > HEADER_SIZE)

    assert len(opens) >= 2 and blocks
    assert set(opens.values()) == {1}
    assert set(blocks.values()) == {1}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_makes_one_pass(hindcast, tmp_path, question):
    assert_one_pass(hindcast, tmp_path, *question.split(), *RANGE)


def test_status_makes_one_pass(hindcast, tmp_path):
    assert_one_pass(hindcast, tmp_path, "status", *RANGE[:2], status=1)  # no daemon is running
