"""hindcast and perf, sampling the same process at once, tell the same story."""

from collections import Counter

import pytest

from support.command import run


@pytest.mark.host_only("perf is slow to start under emulation")
def test_sample_counts_agree_with_perf(history, cgroup, workload, tmp_path):
    recording = tmp_path / "perf.data"
    run("perf", "record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock",
        "-F", 99, "-o", recording, "--", *cgroup.wrap(workload("renames"), 600, "less", "more"))
    history.settle()

    theirs = Counter(run("perf", "script", "-F", "comm", "-i", recording).stdout.split())
    ours = history.samples("comm", "--cgroup", cgroup.path)
    for name in "less", "more":
        assert ours[name] == pytest.approx(theirs[name], rel=0.1)
