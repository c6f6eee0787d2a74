"""The programs in tests/workloads, compiled on first use.

The guest sees the project read-only, so its runner first compiles them all, by running this module.
"""

import functools

from .command import run
from .place import BUILD, PROJECT

SOURCES = PROJECT / "tests/workloads"
PROGRAMS = BUILD / "workloads"

# Every function keeps its frame, its name and its place in the stack.
FLAGS = ["-std=gnu17", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread",
         "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-Wl,--build-id"]


@functools.cache
def build(name):
    """The path of the program made from tests/workloads/NAME.c."""
    source, program = SOURCES / f"{name}.c", PROGRAMS / name
    newest = max(file.stat().st_mtime for file in [source, *SOURCES.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        PROGRAMS.mkdir(parents=True, exist_ok=True)
        run("gcc", *FLAGS, "-o", program, source)
    return program


if __name__ == "__main__":
    for file in SOURCES.glob("*.c"):
        build(file.stem)
