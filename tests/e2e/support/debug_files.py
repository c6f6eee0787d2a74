"""Programs that are split from their debug files, and a debuginfod to serve those."""

import contextlib
import os
import re
import socket
import subprocess

from .command import run
from .stacks import compile_c
from .waiting import wait_until


def build_id(file):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", file).stdout)[1]


def build_unseen(name, program, *flags):
    """Builds a workload with debug info, under a build id that nothing has met."""
    return compile_c(name, program, "-O2", "-g", "-fno-optimize-sibling-calls",
                     f"-Wl,--build-id=0x{os.urandom(20).hex()}", *flags)


def split(program, directory):
    """Strips a program as Debian does, and returns its debug file, in `directory`/.build-id."""
    identity = build_id(program)
    debug_file = directory / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("strip", program)
    return debug_file


def client_environment(port, cache):
    return {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "*"}


@contextlib.contextmanager
def debuginfod(directory, scratch):
    """Serves `directory`. Gives the words to put before a client's command, and its environment.

    debuginfod listens on every address, so it gets a network namespace that has only loopback.
    """
    port = 8002
    server = subprocess.Popen(
        ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec debuginfod "$@"', "sh",
         "-p", str(port), "-d", ":memory:", "-F", directory], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: os.readlink(f"/proc/{server.pid}/exe").endswith("/debuginfod"),
                   "debuginfod to start")
        enter = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        for file in directory.rglob("*.debug"):
            # The client remembers a refusal, so each try has a cache of its own.
            wait_until(lambda: run(
                *enter, "debuginfod-find", "debuginfo", build_id(file), status=None,
                env=client_environment(port, scratch / os.urandom(8).hex())).returncode == 0,
                f"debuginfod to find {file.name}")
        yield enter, client_environment(port, scratch / "cache")
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def silent_server():
    """A socket on loopback that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def connections_to(listener):
    """How many were made since the last call."""
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            listener.accept()[0].close()
            count += 1
    return count
