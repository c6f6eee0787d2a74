"""A full-screen program in a tmux of its own, with keys sent to it and its screen read back."""

import os
import re
import shlex
import tempfile
from pathlib import Path

from .command import run
from .waiting import wait_until

# The pane outlives the program, to show what it left on the screen.
KEEPER = 'trap : INT; {command}; echo "exit status $?"; exec sleep 600'


class Terminal:
    """Runs `argv` in `directory`. Keywords are its environment. Leaving a `with` block ends it."""

    def __init__(self, *argv, size=(80, 24), directory=None, **environment):
        self.scratch = tempfile.TemporaryDirectory(prefix="hindcast-tmux-", dir="/tmp")
        self.socket = Path(self.scratch.name, "socket")
        settings = [f"{name}={value}" for name, value in {"TZ": "UTC", **environment}.items()]
        command = shlex.join(["env", "-u", "NO_COLOR", *settings, *map(str, argv)])
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1],
                  "-c", directory or self.scratch.name, "sh", "-c", KEEPER.format(command=command))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self.scratch.cleanup()

    def tmux(self, *arguments):
        return run("tmux", "-u", "-f", os.devnull, "-S", self.socket, *arguments,
                   env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout

    def screen(self, styled=False):
        """With `styled`, it has the escape sequences for its colours."""
        return self.tmux("capture-pane", "-p", *["-e", "-N"] * styled)

    def press(self, *keys):
        """Keys by tmux's names, like "Enter" and "Left". Any other word is typed."""
        self.tmux("send-keys", "--", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def wait_for(self, *patterns, without="reading [0-9]+%"):
        """Waits until the screen is still and matches all of `patterns`, and returns it."""
        screens = [None]

        def matches():
            screens.append(screen := self.screen())
            return (all(re.search(pattern, screen, re.M) for pattern in patterns)
                    and not re.search(without, screen, re.M) and screen == screens[-2])

        try:
            wait_until(matches, f"the screen to match {patterns}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{screens[-1]}") from None
        return screens[-1]
