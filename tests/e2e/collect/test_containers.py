"""Real containers are found by name after they and their files have gone."""

import shutil
from pathlib import Path

import pytest

from support.bundle import write_bundle
from support.command import run
from support.daemon import Daemon
from support.expect import samples_for, share

pytestmark = pytest.mark.host_only

# Gives the command after it a /run of its own, so that no state of the host's is seen or touched.
PRIVATE_RUN = ["unshare", "--mount", "--propagation", "private", "sh", "-c",
               'mount -t tmpfs none /run && exec "$@"', "sh"]


class DaemonWithPrivateRun(Daemon):
    def start(self):
        with self.log.open("a") as log:
            self.process = self.home.start(*PRIVATE_RUN, self.hindcast.path, "daemon", "start",
                                           "-f", "--config", self.config, stdout=log, stderr=log)
        self.wait_until_recording()
        return self

    def run_beside(self, *argv):
        """Runs a command in the daemon's mount namespace."""
        return run("nsenter", "--mount", "--target", self.process.pid, *argv)


@pytest.fixture
def parent(scope):
    """The scope. runc copies it to every v1 hierarchy, so this removes the copies afterwards."""
    yield scope
    for copy in Path("/sys/fs/cgroup").glob(f"*{scope.path}"):
        if copy not in scope.directories:
            copy.rmdir()


def test_a_runc_container_is_reported_by_name_after_it_is_gone(parent, tmp_path):
    bundle = tmp_path / "bundle"
    write_bundle(bundle, f"{parent.path}/box")
    with DaemonWithPrivateRun(parent) as daemon:
        daemon.start()
        daemon.run_beside("nice", "-n", -20, "runc", "run", "--bundle", bundle, "shop-api")
        shutil.rmtree(bundle)
        assert daemon.run_beside("ls", "/run/runc").stdout == ""
        assert not (parent.directories[0] / "box").exists()
        daemon.settle()

        samples = daemon.samples("container,cgroup,symbol", "--container", "shop-api",
                                 "--comm", "boxed")
        assert sum(samples.values()) == samples_for(1000)
        assert share(samples, ("shop-api", f"{parent.path}/box", "in_the_box")) >= 0.9
        assert daemon.samples("comm", "--container", "shop") == {}
