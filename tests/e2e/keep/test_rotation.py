"""A recording that is rotated again and again, while tasks come and go."""

import os
import re
from pathlib import Path

import pytest

from support.place import PATIENCE_S
from support.recorder import Recorder, perf_counts

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")

ROTATIONS_A_ROUND = int(os.environ.get("HINDCAST_ROTATIONS", 120)) // 6
FORKS_A_ROUND = 3000
STORMS = 10


def resident_kib(process):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


@pytest.mark.unsanitized("ASan holds on to memory that is freed")
@pytest.mark.parametrize("options", [[], ["--overwrite"]], ids=["forward", "overwrite"])
def test_memory_levels_off(scope, cgroup, workload, tmp_path, options):
    def resident_after(rounds):
        sizes = []
        for _ in range(rounds):
            for storm in [cgroup.start(workload("fork_storm"), FORKS_A_ROUND // STORMS)
                          for _ in range(STORMS)]:
                assert storm.wait(PATIENCE_S) == 0
            for _ in range(ROTATIONS_A_ROUND):
                recorder.command("dump")
            sizes.append(resident_kib(recorder.process))
        return sizes

    recorder = Recorder(scope, tmp_path, "-e", "cpu-clock", "-F", 999, "-g", "-m", "64K", "-a",
                        "-G", cgroup.path, "--switch-output", "--switch-max-files=3", *options)
    loop = cgroup.start("sh", "-c", "while :; do /bin/true; done")
    # It keeps 8,192 tasks that have exited.
    early, late = resident_after(3), resident_after(3)
    loop.kill()
    cgroup.run(workload("spin"), 30, "last")
    last = recorder.dump()

    assert min(late[-2:]) < max(early) + 1024, (early, late)
    assert perf_counts(last, "comm")["last"] > 0
    assert len(recorder.dumps()) == 3
    recorder.stop()
