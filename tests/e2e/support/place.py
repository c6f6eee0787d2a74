"""Where the tests are running."""

import os
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
BUILD = PROJECT / "build"

# Set by the guest's init and by nothing else: it permits tests to change the whole machine.
IN_GUEST = os.environ.get("HINDCAST_TEST_GUEST") == "1"

# Set by `scripts/test sanitize`: the program under test is the one built with ASan and UBSan.
SANITIZED = os.environ.get("HINDCAST_TEST_SANITIZE") == "1"

# How long anything may take before it counts as hung. No test asserts speed.
PATIENCE_S = 90 if IN_GUEST else 45
