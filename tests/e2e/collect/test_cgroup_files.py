"""What history makes of the cgroup files, on v1 or v2 as the machine has each controller."""

import contextlib
import json
import os
import signal

import pytest

from support.cgroups import Cgroup, mounts
from support.command import run
from support.controllers import controlled, hand_down, limit_memory
from support.counts import WITHOUT_BPF, keyed
from support.daemon import Daemon
from support.place import IN_GUEST, PROJECT
from support.terminal import Terminal
from support.waiting import wait_until

MIB = 1 << 20
MS = 10**6


@pytest.fixture(scope="module")
def memory(scope):
    with controlled("memory") as top, Daemon(top) as daemon:
        yield daemon.start()


def rows_of(daemon, cgroup):
    rows = keyed(daemon.json("stat", "--cgroup", cgroup.path))
    return {event: row for (path, event), row in rows.items() if path == cgroup.path}


def totals(daemon, cgroup):
    return {event: row["total"] for event, row in rows_of(daemon, cgroup).items()}


@contextlib.contextmanager
def too_slow_to_see(daemon, cgroup):
    """Once the daemon knows of `cgroup`, holds it still, so that it loses every race."""
    wait_until(lambda: rows_of(daemon, cgroup), f"{cgroup.path} to be listed")
    pids = daemon.home.pids()
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def run_jobs(daemon, parent, workload, count):
    """Each spins for 40 ms, in a cgroup that goes as it exits. Returns those, and their pod."""
    pod = parent.child("pod")
    jobs = [pod.child(f"job-{index}") for index in range(count)]
    with too_slow_to_see(daemon, jobs[-1]):
        for job in jobs:
            job.run(workload("spin"), 40)
            job.remove()
        pod.remove()
    wait_until(lambda: rows_of(daemon, pod)["cpu-usage"]["ended"], "the pod to end")
    return jobs, pod


def check_jobs_are_exact(daemon, parent, workload):
    jobs, pod = run_jobs(daemon, parent, workload, 3 if IN_GUEST else 20)
    rows = keyed(daemon.json("stat", "--cgroup", parent.path))
    used = [rows[job.path, "cpu-usage"] for job in jobs]

    assert all(row["total"] >= 38 * MS and not row["partial"] for row in used), used
    for above in pod, parent:
        assert rows[above.path, "cpu-usage"]["total"] == pytest.approx(
            sum(row["total"] for row in used), rel=0.01)
    return rows, jobs


def test_jobs_whose_cgroups_go_as_they_exit_have_their_cpu_time(memory, workload):
    if not mounts()[1]:
        pytest.skip("cgroup v2 is not mounted")
    rows, jobs = check_jobs_are_exact(memory, memory.scope.child("jobs"), workload)
    for job in jobs:
        usage, user, system = (rows[job.path, f"cpu-{part}"]["total"]
                               for part in ("usage", "user", "system"))
        assert user + system == pytest.approx(usage, rel=0.01)
    assert sum(rows[job.path, "cpu-user"]["total"] for job in jobs) > 20 * MS * len(jobs)


@pytest.mark.layouts("v1")
def test_so_they_have_on_v1(layout, workload):
    cpuacct = mounts()[0].with_name("cpuacct")
    run("mount", "--mkdir", "-t", "cgroup", "-o", "cpuacct", "cgroup", cpuacct)
    try:
        with Cgroup(roots=[mounts()[0], cpuacct]) as top, Daemon(top) as daemon:
            check_jobs_are_exact(daemon.start(), top, workload)
    finally:
        run("umount", cpuacct)


@pytest.mark.host_only("alike on every kernel")
def test_without_bpf_what_such_jobs_used_is_marked_as_unknown(daemon, cgroup, workload):
    if not mounts()[1]:
        pytest.skip("cgroup v2 is not mounted")
    daemon.launcher = WITHOUT_BPF
    daemon.start()
    patient = cgroup.child("patient")
    patient.run(workload("spin"), 40)
    jobs, _ = run_jobs(daemon, cgroup, workload, 2)
    patient.remove()
    wait_until(lambda: rows_of(daemon, patient)["cpu-usage"]["ended"], "its cgroup to end")

    assert all(rows_of(daemon, job)["cpu-usage"]["partial"] for job in jobs)
    seen = rows_of(daemon, patient)["cpu-usage"]
    assert seen["total"] >= 38 * MS and not seen["partial"]


def test_a_kill_and_its_peak_outlive_a_cgroup_that_goes_at_once(hindcast, memory, workload,
                                                                tmp_path):
    services = memory.scope.child("services")
    hand_down(services, "memory")
    victim = services.child("victim")
    limit_memory(victim, 24 * MIB)
    with too_slow_to_see(memory, victim):
        victim.run(workload("use_memory"), 64, status=-signal.SIGKILL)
        victim.remove()
    wait_until(lambda: rows_of(memory, victim)["memory"]["ended"], "its cgroup to end")

    rows = rows_of(memory, victim)
    assert rows["oom-kills"]["total"] == totals(memory, services)["oom-kills"] == 1
    assert rows["memory-limit-hits"]["total"] > 0
    assert (rows["memory"]["total"], rows["memory"]["partial"]) == (None, False)
    assert rows["memory"]["peak"] == pytest.approx(24 * MIB, rel=0.02)
    memory.run("snapshot", "-o", tmp_path / "saved", status=None)
    saved = keyed(hindcast.json("stat", "-i", tmp_path / "saved"))
    assert saved[victim.path, "memory"]["peak"] == rows["memory"]["peak"]


@pytest.mark.host_only("it takes many seconds under emulation")
def test_each_peak_between_two_readings_is_in_its_own_range(memory, workload):
    service = memory.scope.child("service")
    limit_memory(service, 24 * MIB)

    def after_kill(number):
        since = memory.json("stat")["until"]
        with too_slow_to_see(memory, service):
            service.run(workload("use_memory"), 64, status=-signal.SIGKILL)
        # A late reading is stored after the samples of its time, so settle() would not do.
        wait_until(lambda: totals(memory, service)["oom-kills"] == number, "the kill to be read")
        wait_until(lambda: any(row["peak"] < 4 * MIB for row in memory.json(
            "stat", "--since", "1s", "--cgroup", service.path, "--only-event", "memory")["rows"]),
            "the peak to pass")
        return keyed(memory.json("stat", "--since", since))[service.path, "memory"]

    first = after_kill(1)
    # The kernel's watermark does not move this time.
    second = after_kill(2)

    for row in first, second:
        assert row["total"] < 4 * MIB and row["peak"] == pytest.approx(24 * MIB, rel=0.02)
    assert " 24 MiB " in memory.run("stat", "--cgroup", service.path).stdout
    with Terminal(memory.hindcast.path, "top", "--config", memory.config, "--cgroup",
                  service.path, "--since", "1m") as top:
        top.wait_for("PEAK", " 24 MiB ")


def test_a_kill_is_the_victim_s_and_the_limit_is_its_owner_s(memory, workload):
    pod = memory.scope.child("pod")
    hand_down(pod, "memory")
    victim, bystander = pod.child("victim"), pod.child("bystander")
    on_v2 = limit_memory(pod, 16 * MIB)
    victim.run(workload("use_memory"), 64, status=-signal.SIGKILL)
    memory.settle()

    of_pod, of_victim = totals(memory, pod), totals(memory, victim)
    assert (of_pod["oom-kills"], of_victim["oom-kills"]) == (1, 1)
    assert totals(memory, bystander)["oom-kills"] == 0
    assert of_pod["memory-limit-hits"] > 0 == of_victim["memory-limit-hits"]
    if on_v2:
        assert of_pod["oom-events"] > 0 == of_victim["oom-events"]
    assert "oom-kills" in memory.run("stat", "--cgroup", pod.path).stdout
    assert "oom-kills" not in memory.run("stat", "--cgroup", bystander.path).stdout


@pytest.mark.host_only("the guest's files are in memory")
def test_a_file_too_large_for_the_limit_is_refaulted(memory, workload):
    reader = memory.scope.child("reader")
    limit_memory(reader, 16 * MIB)
    file = workload("use_memory").with_name(f"refaulted-{os.getpid()}")
    try:
        reader.run("dd", "if=/dev/zero", f"of={file}", "bs=1M", "count=24", "oflag=direct")
        reader.run("cmp", "-n", 24 * MIB, file, "/dev/zero")
        reader.run("cmp", "-n", 24 * MIB, file, "/dev/zero")
    finally:
        file.unlink()
    memory.settle()

    lines = (reader.directories[-1] / "memory.stat").read_text().splitlines()
    kernel = sum(int(line.split()[1]) for line in lines if line.startswith("workingset_refault_"))
    assert kernel > 1000
    assert totals(memory, reader)["refaults"] == pytest.approx(kernel, rel=0.1)


@pytest.mark.host_only("the guest has no disk")
def test_direct_writes_are_counted_or_unknown_but_never_zero(scope, workload):
    file = workload("spin").with_name(f"written-{os.getpid()}")
    with controlled("io") as top, Daemon(top) as daemon:
        writer = top.child("writer")
        daemon.start()
        try:
            writer.run("dd", "if=/dev/zero", f"of={file}", "bs=1M", "count=25", "oflag=direct")
        finally:
            file.unlink()
        daemon.settle()
        row = rows_of(daemon, writer)["io-written"]

    is_unknown = row["total"] is None and row["partial"]
    assert is_unknown or row["total"] == pytest.approx(25 * MIB, rel=0.1)


# Leaves in /dev/NAME a device of each kind, over RAM disks. ram1 has two partitions.
STACKS = r"""
for module in "brd.ko rd_nr=6 rd_size=32768 max_part=4" loop.ko dm-mod.ko dm-crypt.ko md-mod.ko \
        raid1.ko; do
    busybox insmod $0/$module
done
map() { dmsetup create --noudevsync $1 --table "0 16384 $2"; ln -s dm-$((next++)) /dev/$1; }
map linear "linear /dev/ram0 0"
map deep "linear /dev/dm-0 0"
addpart /dev/ram1 1 2048 16384
addpart /dev/ram1 2 32768 16384
ln -s ram1p1 /dev/beside
map crypt "crypt cipher_null - 0 /dev/ram1p2 0"
echo md0 >/sys/module/md_mod/parameters/new_array
cd /sys/block/md0/md
echo none >metadata_version; echo raid1 >level; echo 2 >raid_disks; echo 8192 >component_size
for slot in 0 1; do
    cat /sys/block/ram$((slot + 2))/dev >new_dev
    echo $slot >dev-ram$((slot + 2))/slot
done
echo none >resync_start; echo active >array_state
ln -s md0 /dev/mirror
losetup --direct-io=on /dev/loop0 /dev/ram4
ln -s loop0 /dev/looped
"""

UNSTACK = """
losetup -d /dev/loop0; echo clear >/sys/block/md0/md/array_state
dmsetup remove --noudevsync crypt deep linear
cd /dev; rm -f linear deep beside crypt mirror looped
busybox rmmod raid1 md-mod dm-crypt dm-mod loop brd
"""


@pytest.fixture
def stacks():
    try:
        run("bash", "-ec", STACKS, PROJECT / ".cache/guest-kernel/spare")
        yield
    finally:
        run("bash", "-c", UNSTACK)


@pytest.mark.guest_only("it loads modules")
def test_io_through_stacked_devices_counts_once(hindcast, stacks):
    (mounts()[1] / "cgroup.subtree_control").write_text("+io")
    names = "linear", "deep", "beside", "crypt", "mirror", "looped"
    with controlled("io") as top:
        script = "; ".join(
            f"echo $$ >{top.child(name).directories[-1]}/cgroup.procs; "
            f"dd if=/dev/zero of=/dev/{name} bs=1M count=4 oflag=direct; "
            f"dd of=/dev/null if=/dev/{name} bs=1M count=2 iflag=direct" for name in names)
        rows = keyed(json.loads(hindcast.run("stat", "--json", "--cgroup", top.path, "--",
                                             "sh", "-ec", script).stdout))
        kernel = (top.directories[-1] / "deep/io.stat").read_text()

    assert kernel.count(f"wbytes={4 * MIB} ") == 3
    assert {name: [rows[f"{top.path}/{name}", event]["total"] / MIB
                   for event in ("io-written", "io-read")]
            for name in names} == {name: pytest.approx([4, 2], rel=0.02) for name in names}
