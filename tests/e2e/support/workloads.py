"""The programs in tests/workloads, compiled on first use.

The guest sees the project read-only, so its runner first compiles them all, by running this module.
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

from .command import run
from .place import BUILD, PROJECT

SOURCES = PROJECT / "tests/workloads"
PROGRAMS = BUILD / "workloads"

# Every function keeps its frame, its name and its place in the stack.
FLAGS = ["-std=gnu17", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread",
         "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-Wl,--build-id"]

# The header of an ELF note that holds a build id of 20 bytes.
BUILD_ID_NOTE = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0"


@functools.cache
def build(name):
    """The path of the program made from tests/workloads/NAME.c."""
    source, program = SOURCES / f"{name}.c", PROGRAMS / name
    newest = max(file.stat().st_mtime for file in [source, *SOURCES.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        PROGRAMS.mkdir(parents=True, exist_ok=True)
        # Another test file may be building or running the same program.
        unfinished = PROGRAMS / f".{name}.{os.getpid()}"
        run("gcc", *FLAGS, "-o", unfinished, source)
        unfinished.replace(program)
    return program


def write_spinner(path, function, build_id=True):
    """Writes a build of spin that no recorder has seen, with spin_inner renamed to `function`.

    Its names cannot come from a cache, and all such builds have their code at the same addresses,
    so reading the wrong one gives the wrong name. A file already at `path` keeps its inode.
    """
    assert len(function) <= len("spin_inner")
    image = build("spin").read_bytes()
    image = image.replace(b"spin_inner", function.encode().ljust(len("spin_inner"), b"\0"))
    before, note, after = image.partition(BUILD_ID_NOTE)
    assert note
    if not build_id:
        note = note.replace(b"GNU", b"ANY")
    path.write_bytes(before + note + os.urandom(20) + after[20:])
    path.chmod(0o755)
    return path


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, (file.stem for file in SOURCES.glob("*.c"))))
