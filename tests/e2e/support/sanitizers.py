"""A pytest plugin that runs the tests against the build with ASan and UBSan.

Whatever a sanitizer prints, in any process, fails the test during which it was printed.
tests/sanitize/reports.c is the other end.
"""

import ctypes
import shutil
import tempfile
from pathlib import Path

import pytest

from .command import Hindcast
from .place import PROJECT

PROGRAM = PROJECT / "build-sanitize/tests/sanitize/hindcast"
NO_SEGMENT = b"report segment -000000001"
IPC_PRIVATE = IPC_RMID = 0


class Reports(ctypes.Structure):
    _fields_ = [("capacity", ctypes.c_uint64), ("printed", ctypes.c_uint64),
                ("text", ctypes.c_ubyte * (64 << 10))]

    def take(self):
        printed, self.printed = self.printed, 0
        return bytes(self.text[:printed]).decode(errors="replace")


def make_segment():
    """Its id and its memory. Any user can attach it, and it goes with the last process that has."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.shmat.restype = ctypes.c_void_p
    segment = libc.shmget(IPC_PRIVATE, ctypes.c_size_t(ctypes.sizeof(Reports)), 0o666)
    if segment < 0:
        raise OSError(ctypes.get_errno(), "cannot make shared memory")
    reports = Reports.from_address(libc.shmat(segment, None, 0))
    libc.shmctl(segment, IPC_RMID, None)
    reports.capacity = len(reports.text)
    return segment, reports


class Sanitizers:
    def __init__(self):
        segment, self.reports = make_segment()
        before, after = PROGRAM.read_bytes().split(NO_SEGMENT)
        # Not in /tmp, which some tests hide.
        self.directory = Path(tempfile.mkdtemp(dir=PROGRAM.parent))
        self.directory.chmod(0o755)
        Hindcast.path = self.directory / "hindcast"
        Hindcast.path.write_bytes(before + b"report segment %010d" % segment + after)
        Hindcast.path.chmod(0o755)
        # Were reports to go astray, every test would pass. This option makes ASan print at exit.
        Hindcast().run("--version", env={"ASAN_OPTIONS": "atexit=1"})
        assert self.reports.take(), f"what the sanitizers print in {PROGRAM} does not arrive"

    def pytest_unconfigure(self):
        shutil.rmtree(self.directory)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self):
        result = (yield).get_result()
        if self.reports.printed:
            result.outcome = "failed"
            result.longrepr = (f"a sanitizer reported:\n{self.reports.take()}\n"
                               f"{result.longreprtext}")
