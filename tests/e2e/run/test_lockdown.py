"""Kernel lockdown, which lasts until the machine is booted again."""

import json
import os

import pytest

from support.command import run_slow
from support.place import PROJECT

pytestmark = [pytest.mark.host_only("boots the guest itself"),
              pytest.mark.unsanitized("no report would leave the guest")]

BOOT = """
    mkdir /run/security # not where it belongs, as in a container
    mount -t securityfs none /run/security
    for level in integrity confidentiality; do
        echo $level >/run/security/lockdown
        "$1" doctor --base /run/base --json | tr -d '\\n'
        echo
    done
    printf '[daemon]\\nbase = /run/base\\n[history]\\n' >/run/hindcast.conf
    "$1" daemon start --config /run/hindcast.conf >&2
    until grep -rhs --include=output 'cannot record' /run/base; do sleep 0.1; done
"""


def test_doctor_and_history_name_what_lockdown_forbids_and_offer_no_sudo(hindcast):
    done = run_slow(PROJECT / "tests/guest/run", "sh", "-ec", BOOT, "sh", hindcast.path,
                    env={**os.environ, "GUEST_TIMEOUT_S": "240"})
    *doctors, warning = done.stdout.splitlines()
    integrity, confidentiality = ({row["check"]: row for row in json.loads(line)["rows"]}
                                  for line in doctors)

    assert "it takes a boot with lockdown=integrity or less" in warning
    for check in "bpf", "tracepoints":
        assert integrity[check]["verdict"] == "ok"
        assert (confidentiality[check]["verdict"], confidentiality[check]["remedy"]) == (
            "limited", None)
        assert "lockdown" in confidentiality[check]["detail"]
