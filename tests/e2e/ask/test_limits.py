"""Small files that claim to be huge, read with little memory and CPU time.

See docs/reference/limits.md.
"""

import json

import pytest

from support.command import run
from support.crafted import (SAMPLES, SECOND, SERIES, START, block, chunk, endless_wait,
                             fields, perf_compressed, perf_pipe, perf_sample, record, same,
                             samples, segment, table, tower)
from support.place import SANITIZED

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")

MIB = 1 << 20
YEAR = 365 * 86400 * SECOND
SOUND = block(chunk(samples(5)))

# Believing any of these files would take many times as much. ASan's shadow memory is data too.
CAPS = ["prlimit", "--core=0", *([] if SANITIZED else [f"--data={768 * MIB}", "--cpu=10"])]


@pytest.fixture
def ask(hindcast, tmp_path):
    def ask(contents, *words, status=0):
        path = tmp_path / "crafted"
        path.write_bytes(contents)
        return run(*CAPS, hindcast.path, *words, "-i", path, status=status)
    return ask


@pytest.fixture
def kept_and_lost(ask):
    def kept_and_lost(contents):
        answer = json.loads(ask(contents, "report", "--json").stdout)
        return (sum(row["samples"] for row in answer["rows"]),
                {loss["kind"]: loss["count"] for loss in answer["losses"]})
    return kept_and_lost


def one_stack(depth, name=b"work"):
    return segment(block(chunk(tower(depth), samples(1, same(depth)), name=name)))


BOMBS = {
    "zeros": lambda: segment(*[block(bytes(128 * MIB))] * 1000),
    "rows": lambda: segment(*[block(chunk(samples(3_000_000)))] * 1000),
    "rows without columns": lambda: segment(*[block(chunk(table(SAMPLES, 3_000_000)))] * 1000),
    "records": lambda: perf_pipe(perf_compressed(perf_sample() * MIB) * 1000),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_decompression_bomb_is_refused(ask, bomb):
    assert "inflates to more than 4096 times" in ask(BOMBS[bomb](), "report", status=1).stderr


def test_one_chunk_of_nearly_the_largest_size_is_read(kept_and_lost):
    assert kept_and_lost(segment(block(chunk(samples(3_000_000))))) == (3_000_000, {})


ABSURD_BLOCKS = {
    "rows": lambda: block(chunk(table(SAMPLES, 2**40))),
    "rows that wrap": lambda: block(chunk(table(SAMPLES, 2**32 + 1))),
    "size": lambda: block(chunk(samples(1)), size=2**32 - 1),
    "more than its size": lambda: block(chunk(samples(1)) + bytes(128 * MIB), size=1000),
    "time": lambda: block(chunk(samples(1, time=same(2**63 - 1)))),
}


@pytest.mark.parametrize("claim", ABSURD_BLOCKS)
def test_a_block_with_an_absurd_claim_is_lost_alone(kept_and_lost, claim):
    assert kept_and_lost(segment(SOUND, ABSURD_BLOCKS[claim](), SOUND)) == (
        10, {"damaged-blocks": 1})


def test_the_deepest_stack_of_the_longest_name_is_read(ask):
    folded = ask(one_stack(8192, b"f" * 8192), "export", "--format", "folded").stdout
    assert folded.count(";" + "f" * 8192) == 8192


@pytest.mark.parametrize("depth, length, message", [
    (8193, 4, "more than 8192 frames"),
    (5_000_000, 4, "more than 8192 frames"),
    (8192, 8193, "a name of more than 8192 bytes"),
    (8192, 60 * MIB, "a name of more than 8192 bytes"),
])
def test_a_deeper_stack_or_a_longer_name_is_refused(ask, depth, length, message):
    done = ask(one_stack(depth, b"f" * length), "export", "--format", "folded", status=1)
    assert message in done.stderr


def test_a_sample_shows_all_its_fields_or_is_refused(ask):
    def one_sample(count):
        return segment(block(chunk(fields(count), samples(1, values=same(count)))))

    assert ask(one_sample(256), "events").stdout.count("work=") == 256
    assert "more than 256 fields" in ask(one_sample(257), "events", status=1).stderr


@pytest.mark.parametrize("words", [["export", "--format", "perfetto", "-o", "-"],
                                   ["stat", "-I", "1s"], ["report", "-I", "1s"],
                                   ["report", "--only-event", "off-cpu", "--by", "time:1s"]])
def test_decades_are_not_walked_second_by_second(ask, words):
    until = START + 50 * YEAR
    tables = [tower(1), samples(1), table(SERIES, 1), endless_wait(until)]
    contents = segment(block(chunk(*tables, until=until), until=until))
    assert "more than 4194304 steps of 1 s" in ask(contents, *words, status=1).stderr


def test_a_sample_that_claims_an_absurd_chain_is_lost_alone(kept_and_lost):
    kept, lost = kept_and_lost(perf_pipe(perf_sample(claimed=2**61), perf_sample([0x1000])))
    assert (kept, lost["malformed-records"]) == (1, 1)


def test_absurd_tracing_data_is_refused(ask):
    contents = perf_pipe(record(66, b"\xff" * 4))
    assert "more than 256 MiB of feature sections" in ask(contents, "report", status=1).stderr


def test_an_endless_config_is_refused(hindcast):
    done = run(*CAPS, hindcast.path, "daemon", "check", "--config", "/dev/zero", status=1)
    assert "larger than the limit" in done.stderr
