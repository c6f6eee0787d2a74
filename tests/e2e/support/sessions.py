"""What a daemon says of its sessions, and how to act as a user without privileges."""

import shutil

from .command import run
from .waiting import wait_until

NOBODY = 65534


def listed(daemon):
    """The pid of the daemon and of each session that is up, by name, in the order listed."""
    lines = daemon.run("daemon", "-x").stdout.splitlines()
    return {name: int(pid) for pid, name, *_ in (line.split(",") for line in lines)}


def session(daemon, name):
    """The session's entry in `status`, or None."""
    entries = daemon.json("status", status=None)["sessions"]
    return next((entry for entry in entries if entry["name"] == name), None)


def wait_for_session(daemon, name, state="running", other_than=-1):
    """Waits until the session is in `state` with a pid `other_than` that, and returns its entry."""
    def reached():
        entry = session(daemon, name)
        return entry and entry["state"] == state and entry["pid"] != other_than and entry

    return wait_until(reached, f"session {name} to be {state}")


def run_as_nobody(daemon, *arguments, groups=(NOBODY,), **options):
    """As daemon.run(), without privileges, from a copy of the program that anyone can reach."""
    daemon.directory.chmod(0o755)
    program = shutil.copy(daemon.hindcast.path, daemon.directory)
    return run(*daemon.home.wrap("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
                                 f"--groups={','.join(map(str, groups))}", program, *arguments,
                                 "--config", daemon.config), **options)
