"""The daemon inside a container: namespaces of its own, as a runtime would give it."""

import pytest

from support.cgroups import mounts
from support.expect import samples_for
from support.waiting import wait_until
from support.workloads import write_spinner

OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]


def own_cgroups(cgroup):
    """A launcher whose cgroup namespace and cgroup mount begin at `cgroup`."""
    return cgroup.wrap("unshare", "--cgroup", "--mount", "sh", "-ec",
                       'umount "$0"; mount -t cgroup2 none "$0"; exec "$@"', mounts()[1])


@pytest.mark.host_only("the guest has the test of a whole container")
@pytest.mark.unsanitized("no report would leave the IPC namespace")
def test_with_the_hosts_pids_and_cgroup_mount_it_sees_as_the_host_does(daemon, cgroup, tmp_path):
    older = cgroup.child("older")
    daemon.launcher = ["unshare", "--cgroup", "--mount", "--ipc", "--uts", "--net"]
    daemon.start()
    for place in [older, cgroup.child("newer")]:
        place.run(write_spinner(tmp_path / "outsider", "outside"), 300)
    daemon.settle()

    samples = daemon.samples_under("cgroup,comm,symbol")
    for name in ["older", "newer"]:
        assert samples[f"{cgroup.path}/{name}", "outsider", "outside"] == samples_for(300)
    assert "namespace" not in daemon.logs()


@pytest.mark.guest_only("records the whole machine")
def test_in_a_closed_container_its_own_tasks_are_named_and_no_other_is_misnamed(daemon, cgroup,
                                                                                tmp_path):
    box = daemon.home.child("box")
    daemon.configure(cgroup="/")
    daemon.launcher = own_cgroups(box) + OWN_PIDS
    daemon.start()
    inside = ["nsenter", f"--pid=/proc/{daemon.process.pid}/ns/pid_for_children"]
    job, insider = box.child("job"), write_spinner(tmp_path / "insider", "inside")
    # It is parsed after whatever else the machine has run, which is slow under emulation.
    wait_until(lambda: job.run(*inside, insider, 400) and "inside" in daemon.samples("symbol"),
               "its function to be named")
    cgroup.child("elsewhere").run(write_spinner(tmp_path / "outsider", "outside"), 400)
    daemon.stop()

    assert set(daemon.samples("cgroup", "--comm", "insider")) == {"/job"}
    assert "inside" in daemon.samples("symbol")
    others = {key: count for key, count in daemon.samples("pid,comm,cgroup").items() if not key[0]}
    assert {comm for _, comm, _ in others} == {None}
    assert others[0, None, None]
    assert "run the container with --pid=host --cgroupns=host" in daemon.logs()


@pytest.mark.host_only("nothing in it depends on the kernel")
@pytest.mark.parametrize("options, cause", [
    ("--pid", "/proc does not show this pid namespace"),
    ("--monotonic=3600", "this time namespace shifts the clock"),
])
def test_a_namespace_that_would_give_wrong_answers_is_refused(daemon, options, cause):
    def run(*command):
        return daemon.home.run("unshare", "--fork", "--time", options, daemon.hindcast.path,
                               *command, "--config", daemon.config, status=1)

    assert cause in run("daemon", "start").stderr
    assert cause in " ".join(run("doctor").stdout.split())
