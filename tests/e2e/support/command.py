"""Running programs, with their output in the message when they fail."""

import json
import shlex
import signal
import subprocess

from .place import BUILD, PATIENCE_S

SLOW_S = 600


def run(*argv, status=0, timeout=PATIENCE_S, **options):
    """Runs a program to its end and checks its exit status, unless `status` is None.

    Returns a CompletedProcess with `stdout` and `stderr` as text. `options` go to subprocess.
    """
    argv = [word if isinstance(word, bytes) else str(word) for word in argv]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(argv, capture_output=True, timeout=timeout, encoding="utf-8",
                          errors="surrogateescape", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{shlex.join(map(str, argv))} exited with {done.returncode}, "
                             f"not {status}\n{done.stdout}{done.stderr}")
    return done


def run_slow(*argv, **options):
    """As run(), for a download, a first build or a boot. The test's deadline stops meanwhile."""
    left_s = signal.alarm(0)
    try:
        return run(*argv, timeout=SLOW_S, **options)
    finally:
        signal.alarm(left_s)


class Hindcast:
    """The program under test."""

    path = BUILD / "hindcast"

    def run(self, *arguments, **options):
        return run(self.path, *arguments, **options)

    def json(self, *arguments, **options):
        """The object that a command prints with --json, which must be valid UTF-8."""
        output = self.run(*arguments, "--json", **options).stdout
        return json.loads(output.encode("utf-8", "surrogateescape").decode("utf-8"))
