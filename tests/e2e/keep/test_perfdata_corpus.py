"""Public perf.data files, from perf 3.2 to 6.16, give the counts that others find in them."""

import csv
import os
import random
import struct
from pathlib import Path

import pytest

from support.perf import Perf, samples_in

pytestmark = pytest.mark.host_only("the files are the same on any kernel")

CORPUS = Path(os.environ.get("HINDCAST_CORPUS", ""), "perf-data").resolve()


def files(wanted=lambda entry: True):
    if not os.environ.get("HINDCAST_CORPUS"):
        return [pytest.param(None, marks=pytest.mark.skip(reason="HINDCAST_CORPUS is not set"))]
    with (CORPUS / "INDEX.tsv").open() as index:
        return [pytest.param(entry, id=entry["file"])
                for entry in csv.DictReader(index, delimiter="\t") if wanted(entry)]


@pytest.mark.parametrize("entry", files())
def test_each_file_gives_its_samples_and_perfs_thread_names(hindcast, tmp_path, entry):
    path = CORPUS / entry["file"]
    ours = samples_in(hindcast, path, "comm")

    assert ours.total() == int(entry["sample_records"])
    if not entry["perf_6.1_reads_it"].startswith("no"):
        assert ours == Perf(tmp_path).samples_by_comm(path)


def sample_ends(image):
    """Where each sample of an uncompressed file ends, and where its records begin."""
    first, size = struct.unpack_from("QQ", image, 40)
    offset, ends = first, []
    while offset < first + size:
        kind, _, length = struct.unpack_from("IHH", image, offset)
        offset += length
        ends += [offset] * (kind == 9)
    return ends, first


@pytest.mark.parametrize("entry", files(lambda entry: "callchain" in entry["traits"]
                                        and "pipe" not in entry["traits"]))
def test_a_cut_file_gives_its_whole_samples_and_a_warning(hindcast, tmp_path, entry):
    image = (CORPUS / entry["file"]).read_bytes()
    ends, first = sample_ends(image)
    cut = tmp_path / "cut.data"

    for size in random.Random(3).sample(range(first, len(image)), 8):
        cut.write_bytes(image[:size])
        assert samples_in(hindcast, cut, "event").total() == sum(end <= size for end in ends)
        assert "cut.data is cut short" in hindcast.run("report", "-i", cut).stderr


@pytest.mark.parametrize("entry", files(lambda entry: "pipe,compressed" in entry["traits"]))
def test_a_cut_compressed_stream_gives_more_the_later_it_is_cut(hindcast, tmp_path, entry):
    image = (CORPUS / entry["file"]).read_bytes()
    cut = tmp_path / "cut.data"
    counts = []

    for size in sorted(random.Random(3).sample(range(len(image) // 2, len(image)), 8)):
        cut.write_bytes(image[:size])
        counts.append(samples_in(hindcast, cut, "event").total())
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] < int(entry["sample_records"])
