"""Fixtures and marks of the end-to-end tests. docs/internals/testing.md describes them."""

import os
import signal

import pytest

from support import layouts, workloads
from support.cgroups import Cgroup, mounts
from support.command import Hindcast
from support.daemon import Daemon
from support.live import Live
from support.place import IN_GUEST, PATIENCE_S, SANITIZED
from support.sanitizers import Sanitizers

# No test may ask anything of another host.
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ["no_proxy"] = "*"

# These take a minute or more each. Begun last, they would run on alone.
LONG_FILES = {"test_disk_faults", "test_reboot", "test_hung_filesystem", "test_shortages",
              "test_identity", "test_large_binaries", "test_jit", "test_deep_stacks",
              "test_pictures", "test_record_dumps"}


def pytest_configure(config):
    if SANITIZED:
        config.pluginmanager.register(Sanitizers())


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("layouts"):
        metafunc.parametrize("layout", mark.args, indirect=True, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Leaves to the other stages the tests that belong there, and orders the rest."""
    def belongs_elsewhere(item):
        if item.get_closest_marker("guest_only") or item.get_closest_marker("layouts"):
            return not IN_GUEST
        if SANITIZED:
            return item.get_closest_marker("unsanitized")
        return IN_GUEST and item.get_closest_marker("host_only")

    def rank(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if IN_GUEST:
            return layouts.ORDER.index(parameters.get("layout", "v2"))
        return item.path.stem not in LONG_FILES

    config.hook.pytest_deselected(items=[item for item in items if belongs_elsewhere(item)])
    items[:] = sorted((item for item in items if not belongs_elsewhere(item)), key=rank)


@pytest.fixture(autouse=True)
def deadline():
    """Fails a test that hangs, so that its cgroups are still removed and the others still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(4 * PATIENCE_S)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session", autouse=True)
def layout(request):
    """The guest's cgroup layout: "v2" unless the test is marked. None on the host."""
    if not IN_GUEST:
        return None
    name = getattr(request, "param", "v2")
    layouts.switch_to(name)
    return name


@pytest.fixture(scope="session")
def hindcast():
    """build/hindcast: .run(ARGUMENTS..., status=0), .json(ARGUMENTS...), .path."""
    assert Hindcast.path.exists(), f"{Hindcast.path} is missing; run scripts/build"
    return Hindcast()


@pytest.fixture(scope="session")
def workload():
    """workload("spin") is the path of the program made from tests/workloads/spin.c."""
    return workloads.build


@pytest.fixture(scope="module")
def scope(layout):
    """The cgroup that holds all of one test file's workloads."""
    if os.geteuid() != 0:
        pytest.skip("making cgroups and recording them needs root")
    if not any(mounts()):
        pytest.skip("no mounted cgroup hierarchy holds the perf_event controller")
    with Cgroup() as made:
        yield made


@pytest.fixture
def cgroup(scope):
    """This test's own cgroup, below `scope`."""
    with scope.child() as made:
        yield made


@pytest.fixture
def daemon(hindcast, cgroup):
    """This test's own daemon, configured to keep history of `cgroup`, and not yet started."""
    with Daemon(cgroup) as made:
        yield made


@pytest.fixture(scope="module")
def history(hindcast, scope):
    """A running daemon that a test file shares. Select a test's part with --cgroup."""
    with Daemon(scope) as made:
        # A file's tests bring more new binaries in a minute than the default budget parses.
        made.configure(cpu_budget="100%")
        yield made.start()
        # Leaks show only at an orderly exit.
        if SANITIZED:
            made.stop()


@pytest.fixture
def live(hindcast, cgroup, workload, tmp_path):
    return Live(hindcast, cgroup, workload("errands"), tmp_path)
