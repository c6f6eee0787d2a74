"""Times as people paste them, and steps of time across a change of the clocks."""

import collections
import json
import re
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support import crafted
from support.browser import Browser
from support.command import run
from support.crafted import SECOND, START, rising
from support.instants import seconds

pytestmark = pytest.mark.host_only("a file reads the same on every kernel")

ZONE = ZoneInfo("Europe/Berlin")
BERLIN = {"TZ": ZONE.key}
PERIOD_S = 1200
TIMES = range(START // SECOND, START // SECOND + 360 * 86400, PERIOD_S)


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """A sample every 20 minutes, through both changes of 2024: March 31 and October 27."""
    path, until = tmp_path_factory.mktemp("times") / "year", TIMES.stop * SECOND
    samples = crafted.samples(len(TIMES), time=rising(START, PERIOD_S * SECOND))
    path.write_bytes(crafted.segment(crafted.block(crafted.chunk(samples, until=until),
                                                   until=until)))
    return path


def ask(hindcast, year, *words):
    return hindcast.json(*words, "-i", year, env=BERLIN)


def local(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp()


@pytest.mark.parametrize("options", [
    [], ["-u"], ["-R"], ["-Ins"], ["+%s"], ["+%s%3N"], ["+%a %F %T %Z"], ["+%a %b %e %r %Z %Y"],
    ["+[%d/%b/%Y:%T %z]"], ["+%Y/%m/%d %T %z"],
])
def test_what_date_prints_is_the_time_that_it_was_given(hindcast, year, options):
    for second in 1729989000, 1729992600:  # both are 02:30 on October 27
        printed = run("date", "-d", f"@{second}", *options, env=BERLIN).stdout
        assert seconds(ask(hindcast, year, "report", "--since", printed)["since"]) == second


def test_the_time_of_a_line_of_python_s_log_is_understood(hindcast, year):
    program = ("import logging; record = logging.makeLogRecord({'created': 1720000000.125, "
               "'msecs': 125}); print(logging.Formatter('%(asctime)s').format(record))")
    printed = run(sys.executable, "-c", program, env=BERLIN).stdout
    assert seconds(ask(hindcast, year, "report", "--since", printed)["since"]) == 1720000000.125


@pytest.mark.parametrize("text, clock", [("3pm", "15:00:00"), (" 3:12am ", "03:12:00"),
                                         ("now-1d/d", "00:00:00"), ("Jul  3 03:12:07", "03:12:07")])
def test_a_time_that_depends_on_today_has_its_clock_time(hindcast, year, text, clock):
    answer = hindcast.json("report", "-i", year, "--since", text, "--until", "2200-01-01",
                           env={"TZ": "UTC"})
    assert answer["since"][11:19] == clock


@pytest.mark.parametrize("since, until, minutes", [
    ("yesterday 00:05", "00:10", 5), ("2024-07-03 23:50", "00:10", 20), ("now", "now+1m", 1),
])
def test_an_end_with_no_day_is_the_first_such_time_after_the_start(hindcast, year, since, until,
                                                                   minutes):
    answer = ask(hindcast, year, "report", "--since", since, "--until", until)
    assert seconds(answer["until"]) - seconds(answer["since"]) == pytest.approx(60 * minutes)


def test_an_end_with_no_day_may_be_still_to_come(hindcast, year):
    soon = datetime.now().astimezone(ZoneInfo("UTC")) + timedelta(hours=1)
    answer = ask(hindcast, year, "report", "--since", "5m", "--until", f"{soon:%T} UTC")
    assert seconds(answer["until"]) == int(soon.timestamp())


def test_a_baseline_s_end_follows_its_start_too(hindcast, year):
    [row] = ask(hindcast, year, "diff", "--since", "2024-07-03 03:00", "--until", "04:00",
                "--baseline-since", "2024-07-01 03:00", "--baseline-until", "05:00")["rows"]
    assert (row["samples"], row["baseline_samples"]) == (3, 6)


def expected_steps(hours, since, until):
    def start_of_step(second):
        clock = datetime.fromtimestamp(second, ZONE)
        return clock.replace(hour=clock.hour // hours * hours, minute=0, second=0).timestamp()

    return collections.Counter(start_of_step(second) for second in TIMES
                               if local(since) <= second < local(until))


CHANGES = [("2024-03-29", "2024-04-03"), ("2024-10-25", "2024-10-30")]


@pytest.mark.parametrize("since, until", CHANGES)
@pytest.mark.parametrize("step, hours", [("1d", 24), ("6h", 6), ("1h", 1)])
def test_steps_follow_the_local_clock(hindcast, year, step, hours, since, until):
    rows = ask(hindcast, year, "report", "--by", f"time:{step}", "--since", since,
               "--until", until)["rows"]
    assert {seconds(row["time"]): row["samples"] for row in rows} \
        == expected_steps(hours, since, until)


@pytest.mark.parametrize("since, until", CHANGES)
def test_intervals_of_a_day_follow_the_local_clock(hindcast, year, since, until):
    def each(command):
        output = hindcast.run(command, "-I", "1d", "--json", "-i", year, "--since", since,
                              "--until", until, env=BERLIN).stdout
        return [json.loads(line) for line in output.splitlines()]

    days = expected_steps(24, since, until)
    assert {seconds(day["since"]): day["rows"][0]["samples"] for day in each("report")} == days
    assert [seconds(day["since"]) for day in each("stat")] == list(days)


def test_a_wait_is_cut_at_each_local_midnight(hindcast, tmp_path):
    until = TIMES.stop * SECOND
    waiting = crafted.chunk(crafted.tower(1), crafted.endless_wait(until), until=until)
    (tmp_path / "wait").write_bytes(crafted.segment(crafted.block(waiting, until=until)))
    rows = ask(hindcast, tmp_path / "wait", "report", "--by", "time:1d", "--only-event", "off-cpu",
               "--since", "2024-10-26", "--until", "2024-10-29")["rows"]
    assert [(row["samples"], row["period"] / 3600e9) for row in rows] == [(1, 24), (1, 25), (1, 24)]


def test_the_page_s_timeline_tells_the_time_after_a_change(hindcast, year, tmp_path):
    hindcast.run("flame", "-i", year, "--since", "2024-10-26", "--until", "2024-10-29", "-o",
                 tmp_path / "page.html", env=BERLIN)
    with Browser() as browser:
        browser.open(tmp_path / "page.html")
        browser.drag(0.2, 0.999)
        assert re.search(r"10-26 14:\d\d to 10-29 00:00", browser.text("body"))
        assert browser.complaints() == []
