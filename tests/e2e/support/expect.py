"""What a sampling profiler should see of a known amount of work."""

import pytest

from .place import IN_GUEST

DEFAULT_FREQUENCY = 99


def samples_for(cpu_time_ms):
    """Compares equal to about as many samples as that CPU time gives at the default frequency."""
    # An emulated CPU misses timer interrupts whenever the host runs something else.
    tolerance = 0.3 if IN_GUEST else 0.1
    return pytest.approx(cpu_time_ms * DEFAULT_FREQUENCY / 1000, rel=tolerance, abs=4)


def share(samples, key):
    """The part of all samples, given as counts by key, that `key` has."""
    assert samples, "there are no samples"
    return samples.get(key, 0) / sum(samples.values())
