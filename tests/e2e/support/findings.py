"""Asking `why`, and reading its sentences."""

import os
import re
import time

from .waiting import wait_until


def why(daemon, *selectors):
    return daemon.json("why", "--no-debug-info", *selectors)


def wait_for_period(daemon):
    """Waits until waits have been stored up to now, so that what follows is in a later period."""
    now = time.time()
    wait_until(lambda: why(daemon, "--since", f"@{now}")["basis"] == "waits", "a period to end")
    return time.time()


def fill_the_sums(cgroup, waiter):
    """With the recorder paused and a threshold of 10 us. Returns how many sums the kernel holds.

    No service can take all that is left, so this takes one new service after another.
    """
    room = min(max(1024 << (os.cpu_count() - 1).bit_length(), 8192), 65536)
    free = for_waits = room // 3 * 2
    while free > 0:
        share = min(1024, 2048 * free // (for_waits + 2048))
        cgroup.child(f"filler{free}").run(waiter, "filler", f"callers={2 * share + 5}")
        free -= max(share * 3 // 4, 1)
    return room


def first_sentence(answer):
    return re.split(r"(?<=\.) (?=[A-Z`\d])", answer["finding"])[0]


def claims_nothing(answer):
    return first_sentence(answer).startswith(("Nothing stands out", "No cause stands out",
                                              "The data cannot tell"))


def milliseconds(text):
    """Of "200 ms", or of "under 1 ms"."""
    number, unit = text.split()[-2:]
    return float(number) * {"µs": 0.001, "ms": 1, "s": 1000}[unit]
