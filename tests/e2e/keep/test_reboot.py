"""One store, written by two boots of the guest. The first ends without warning."""

import os

import pytest

from support.command import run_slow
from support.daemon import samples_by
from support.live import losses_of
from support.place import PROJECT
from support.workloads import write_spinner

pytestmark = [pytest.mark.host_only("boots the guest itself"),
              pytest.mark.unsanitized("no report would leave the guest")]

PID = 4000

# Both boots use the same pids, and the same cgroup id under different paths.
BOOT = f"""
    hindcast=$1 name=$2 with_pid=$3
    mount -t cgroup2 none /sys/fs/cgroup
    echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /sys/fs/cgroup/$name /run/base/history
    mount --bind /run/share/history /run/base/history
    printf '[daemon]\\nbase=/run/base\\n[history]\\nwaits=off\\ncpu-budget=100%%\\n' \\
        >/etc/hindcast.conf
    $hindcast daemon start
    (echo 0 >/sys/fs/cgroup/$name/cgroup.procs; exec $with_pid {PID} /run/share/$name lightly) \\
        >/dev/null 2>&1 &
    until $hindcast report --by symbol --no-debug-info 2>&1 | grep -q in_$name; do sleep 0.2; done
"""


def test_history_of_both_boots_is_kept_apart(hindcast, workload, tmp_path):
    def boot(name):
        write_spinner(tmp_path / name, f"in_{name}")
        run_slow(PROJECT / "tests/guest/run", "sh", "-ec", BOOT, "sh", hindcast.path, name,
                 workload("with_pid"),
                 env={**os.environ, "GUEST_SHARE": str(tmp_path), "GUEST_TIMEOUT_S": "240"})
        (tmp_path / name).unlink()
        return hindcast.json("report", "-i", store, "--by", "cgroup,comm,symbol", "--pid", PID)

    store = tmp_path / "history"
    store.mkdir()
    before = samples_by("cgroup,comm,symbol", boot("first")["rows"])
    assert list(store.glob("*.open"))
    answer = boot("second")

    after = samples_by("cgroup,comm,symbol", answer["rows"])
    assert {key: count for key, count in after.items() if key[0] == "/first"} == before
    assert after["/first", "first", "in_first"] and after["/second", "second", "in_second"]
    assert losses_of(answer, "gap") == 1 and not losses_of(answer, "damaged-blocks")
    first, second = hindcast.json("ps", "-i", store, "--pid", PID)["rows"]
    assert (first["comm"], second["comm"]) == ("first", "second")
    assert first["end"] <= second["start"] and second["end"] is None
