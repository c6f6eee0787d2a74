"""Large binaries and JIT maps, and the tenants that run them.

`python3 large_code.py PROGRAM PER_SECOND ARGUMENT...` is a CI host: it runs a new build of PROGRAM
so often, each from a file that it deletes, until it is killed.
"""

import itertools
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
SHT_SYMTAB = 2
GLOBAL_FUNCTION = 0x12

# A spinner whose first and last functions lie on either side of the idle ones.
SOURCE = r"""
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#define NAMED __attribute__((noipa))
NAMED void first_leaf(long ms) {
    for (clock_t end = clock() + ms * 1000; clock() < end;)
        for (volatile int i = 0; i < 200000; i++) {}
}
__asm__(".text; idle_code: .skip FUNCTIONS, 0xc3");
NAMED void last_caller(long ms) { first_leaf(ms); }
/* Not through libc, so that the wait has a frame in this program. */
static void sleep_ms(long ms) {
    struct timespec span = { ms / 1000, ms % 1000 * 1000000 };
    long call = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(call) : "D"(&span), "S"(0L) : "rcx", "r11", "memory");
}
int main(int count, char **words) {
    if (count > 2)
        sleep_ms(atol(words[2]));
    last_caller(atol(words[1]));
    return 0;
}
"""


def write_large_spinner(path, functions, name_size, leaf="first_leaf", distinct_names=None):
    """Writes `path SPIN_MS [SLEEP_FIRST_MS]`, which spins in main > last_caller > `leaf`.

    The assembler is slow with so many names, so they are added to the linked program.
    """
    subprocess.run(["gcc", "-O1", "-fno-toplevel-reorder", "-Wl,--build-id", "-o", path, "-xc",
                    "-"], input=SOURCE.replace("FUNCTIONS", str(functions)), text=True, check=True)
    image = bytearray(path.read_bytes().replace(b"first_leaf", leaf.encode().ljust(10, b"\0")))
    (headers,), (count,) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<H", image, 60)
    sections = [list(SECTION.unpack_from(image, headers + index * SECTION.size))
                for index in range(count)]
    table = next(section for section in sections if section[1] == SHT_SYMTAB)
    symbols, names = (image[section[4]:][:section[5]] for section in (table, sections[table[6]]))
    home, address = next(symbol[3:5] for symbol in SYMBOL.iter_unpack(symbols)
                         if names.startswith(b"idle_code\0", symbol[0]))
    distinct_names = distinct_names or functions
    symbols += b"".join(SYMBOL.pack(len(names) + index % distinct_names * (name_size + 1),
                                    GLOBAL_FUNCTION, 0, home, address + index, 1)
                        for index in range(functions))
    names += b"".join(b"f%0*d\0" % (name_size - 1, index) for index in range(distinct_names))
    for section, contents in (table, symbols), (sections[table[6]], names):
        image += bytes(-len(image) % 8)
        section[4:6] = len(image), len(contents)
        image += contents
    for index, section in enumerate(sections):
        SECTION.pack_into(image, headers + index * SECTION.size, *section)
    path.write_bytes(image)
    return path


def ci_host(program, per_second, *arguments):
    """The command line of that tenant."""
    return [sys.executable, __file__, program, per_second, *arguments]


def write_jit_map(path, size):
    """Writes lines for code that never runs, above the function of the workload `jit`."""
    line = b"%x 40 LazyCompile:*idle_function /app/module.js:%07d\n"
    count = size // len(line % (0x20000000, 0))
    path.write_bytes(b"".join(line % (0x20000000 + index * 0x40, index) for index in range(count)))
    return path


def parser_cpu_s(daemon):
    """The CPU time of the parser's processes that have ended."""
    stats = [Path(f"/proc/{pid}/stat").read_text().split() for pid in daemon.home.pids()]
    return sum(int(stat[15]) + int(stat[16]) for stat in stats
               if stat[1] == "(hindcast-parse)") / os.sysconf("SC_CLK_TCK")


def held_files(daemon, directory):
    """The sizes of the files in a directory that the daemon has open, deleted or not, by name."""
    sizes = {}
    for pid in daemon.home.pids():
        try:
            links = list(Path(f"/proc/{pid}/fd").iterdir())
        except OSError:
            continue
        for link in links:
            try:
                if link.readlink().parent == directory:
                    sizes[link.readlink().name.split()[0]] = link.stat().st_size
            except OSError:
                continue
    return sizes


def _run_builds(program, per_second, *arguments):
    image = Path(program).read_bytes()
    running = []
    began = time.monotonic()
    for number in itertools.count():
        time.sleep(max(began + number / float(per_second) - time.monotonic(), 0))
        build = Path(f"{program}-{number}")
        build.write_bytes(image)
        build.chmod(0o755)
        running = [process for process in running if process.poll() is None]
        running.append(subprocess.Popen([build, *arguments]))
        # As its workspace is removed after a job, and not before the job has begun.
        Path(f"{program}-{number - 1}").unlink(missing_ok=True)


if __name__ == "__main__":
    _run_builds(*sys.argv[1:])
