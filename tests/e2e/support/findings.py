"""Asking `why`, and reading its sentences."""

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


def first_sentence(answer):
    return re.split(r"(?<=\.) (?=[A-Z`\d])", answer["finding"])[0]


def claims_nothing(answer):
    return first_sentence(answer).startswith(("Nothing stands out", "No cause stands out",
                                              "The data cannot tell"))


def milliseconds(text):
    """Of "200 ms", or of "under 1 ms"."""
    number, unit = text.split()[-2:]
    return float(number) * {"µs": 0.001, "ms": 1, "s": 1000}[unit]
