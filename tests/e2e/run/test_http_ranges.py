"""Times in a request follow the rules of the command line."""

import re
from datetime import datetime, timedelta

import pytest

from support.http import Client, free_port
from support.pprof import pprof

pytestmark = pytest.mark.host_only("needs nothing of the kernel")


def test_an_until_with_no_day_is_the_first_such_time_after_since(daemon, tmp_path):
    client = Client(free_port())
    daemon.configure(f"[daemon]\nlisten = 127.0.0.1:{client.port}")
    daemon.start()
    day = f"{datetime.now() - timedelta(days=3):%F}"
    for since, until, length_s in ("00:05", "00:10", 300), ("23:50", "00:10", 1200):
        reply = client.get("/debug/pprof/profile", since=f"{day} {since}Z", until=f"{until}Z")
        assert reply.status == 200, reply.text
        (tmp_path / "profile").write_bytes(reply.body)
        text = pprof(tmp_path / "profile", "-top")
        assert re.search(r"Duration: (\d+)s", text)[1] == str(length_s)
        assert "nothing was recorded in this range" in text
