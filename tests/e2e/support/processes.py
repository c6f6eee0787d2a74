"""What /proc says of a test's own processes."""

import os
from pathlib import Path

from .waiting import wait_until


def cpu_time_ms(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def wait_for_name(process, name):
    comm = Path(f"/proc/{process.pid}/comm")
    wait_until(lambda: comm.read_text() == f"{name}\n", f"{process.pid} to become {name}")
