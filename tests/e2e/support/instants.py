"""The instants of JSON answers."""

from datetime import datetime


def seconds(instant):
    """Since the epoch, as time.time() has them."""
    return datetime.fromisoformat(instant).timestamp()
