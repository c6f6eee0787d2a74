"""`cgroup =` decides what is sampled and stored."""

import subprocess

import pytest

from support import store
from support.expect import share
from support.place import PATIENCE_S
from support.workloads import write_spinner


def test_descendants_are_recorded_and_outsiders_are_not(daemon, cgroup, workload, tmp_path):
    inside = cgroup.child("web")
    # Its path starts with that of the scope, which does not make it a descendant.
    outside = cgroup.child("web-admin")
    daemon.configure(cgroup=inside.path)
    daemon.start()
    nested = inside.child("a").child("b")
    nested.run(workload("spin"), 200, "insider")
    outside.run(write_spinner(tmp_path / "outsider", "not_ours"), 200)
    daemon.stop()

    assert daemon.samples("cgroup").keys() == {nested.path}
    assert {(row["cgroup"], row["comm"]) for row in daemon.ps()} == {(nested.path, "insider")}
    assert b"not_ours" not in store.contents(daemon.store)


@pytest.mark.host_only("nothing in it depends on the kernel")
def test_a_glob_takes_in_each_match_old_or_new(daemon, cgroup, workload):
    old, other = cgroup.child("pod-old"), cgroup.child("system")
    daemon.configure(cgroup=f"{cgroup.path}/pod-*")
    daemon.start()
    new = cgroup.child("pod-new")
    for each in old, other, new:
        each.start(workload("spin"), 600_000)
    for each in old, new:
        daemon.wait_for_samples(20, "--cgroup", each.path)

    assert daemon.samples("cgroup").keys() == {old.path, new.path}


@pytest.mark.host_only("is too slow under emulation")
def test_brief_visitors_forked_by_an_older_outsider_get_their_names(daemon, scope, cgroup):
    """As from a server that forks for each request and moves the child, with no exec."""
    enter = "".join(f'echo 0 >"{directory}/cgroup.procs"; ' for directory in cgroup.directories)
    visit = f"({enter} i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done)"
    with scope.child() as outside:
        server = outside.start("sh", "-c", f"echo; read _; for _ in $(seq 300); do {visit}; done",
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        server.stdout.readline()
        daemon.start()
        server.communicate(b"\n", timeout=PATIENCE_S)
    daemon.settle()

    assert share(daemon.samples("binary", "--comm", "sh"), None) < 0.2


def test_a_scope_with_a_doubled_slash_is_refused(daemon, cgroup):
    parent, _, name = cgroup.path.rpartition("/")
    daemon.configure(cgroup=f"{parent}//{name}")

    assert "give its plain path" in daemon.run("daemon", "check", status=1).stderr


def test_a_scope_that_is_removed_and_made_again_is_followed(daemon, cgroup, workload):
    daemon.start()
    cgroup.run(workload("spin"), 200, "first-life")
    cgroup.remove()
    cgroup.create()
    cgroup.start(workload("spin"), 600_000, "second-life")
    daemon.wait_for_samples(10, "--comm", "second-life")

    samples = daemon.samples("cgroup,comm")
    assert {(cgroup.path, "first-life"), (cgroup.path, "second-life")} <= samples.keys()
