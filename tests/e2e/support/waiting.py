"""Waiting for a condition, in place of sleeping and hoping."""

import time

from .place import PATIENCE_S

LONGEST_PAUSE_S = 0.2


def wait_until(condition, what, timeout_s=PATIENCE_S, pause_s=0.01):
    """Calls `condition` until it returns something true, and returns that.

    `what` completes the sentence "gave up waiting for ...". The pause between calls begins at
    `pause_s`, and grows.
    """
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what} after {timeout_s} s")
        time.sleep(pause_s)
        pause_s = min(pause_s * 2, LONGEST_PAUSE_S)
    return result
