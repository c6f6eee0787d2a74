"""Kernel lockdown, which lasts until the machine is booted again."""

import json

import pytest

from support.command import run
from support.place import PATIENCE_S, PROJECT

pytestmark = pytest.mark.host_only("boots the guest itself")

BOOT = """
    mkdir /run/security # not where it belongs, as in a container
    mount -t securityfs none /run/security
    for level in integrity confidentiality; do
        echo $level >/run/security/lockdown
        "$1" doctor --base /run/base --json | tr -d '\\n'
        echo
    done
"""


def test_doctor_names_what_lockdown_forbids_and_offers_no_sudo(hindcast):
    done = run(PROJECT / "tests/guest/run", "sh", "-ec", BOOT, "sh", hindcast.path,
               timeout=4 * PATIENCE_S)
    integrity, confidentiality = ({row["check"]: row for row in json.loads(line)["rows"]}
                                  for line in done.stdout.splitlines())

    for check in "bpf", "tracepoints":
        assert integrity[check]["verdict"] == "ok"
        assert (confidentiality[check]["verdict"], confidentiality[check]["remedy"]) == (
            "limited", None)
        assert "lockdown" in confidentiality[check]["detail"]
