"""Map files that are too large to keep lose no names, and cost their neighbours none."""

import contextlib
from pathlib import Path

import pytest

from support.large_code import write_jit_map
from support.steps import resume, start_paused

pytestmark = pytest.mark.host_only("slow under emulation, and alike on every kernel")


def test_two_maps_of_22_mb_keep_their_oldest_and_newest_names_and_a_neighbours(
        daemon, cgroup, workload, tmp_path):
    idle = write_jit_map(tmp_path / "idle", 22_000_000).read_bytes()
    line = b"10000000 b %s\n"
    maps = {"oldest": line % b"oldest code" + idle,
            "newest": line % b"replaced code" + idle + line % b"newest code",
            "neighbour": line % b"neighbour code"}
    tenant = cgroup.child("tenant")
    daemon.start()
    with contextlib.ExitStack() as stack:
        for name, lines in maps.items():
            home = cgroup.child(name) if name == "neighbour" else tenant
            process = start_paused(home, workload("jit"), f"comm={name}", "pause", "spin=600",
                                   "pause")
            file = Path(f"/tmp/perf-{process.pid}.map")
            stack.callback(file.unlink)
            file.write_bytes(lines)
            resume(process)
        daemon.settle()

    for name in maps:
        rows = daemon.report("binary,symbol", "--comm", name)
        assert [row["symbol"] for row in rows if row["binary"] == "[anon]"] == [f"{name} code"]
