"""flame and diff on one real recording: the page in Chromium, and the SVG in an XML parser."""

import contextlib
import fcntl
import json
import os
import random
import socket
import struct
import subprocess
import termios
import time
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.keys import Keys

from support.browser import Browser
from support.command import run
from support.daemon import Daemon, samples_by
from support.expect import samples_for
from support.instants import seconds
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("needs nothing of the kernel")

SVG = "{http://www.w3.org/2000/svg}"

HOSTILE_CGROUP = "<img src=x onerror=alert(1)>"
HOSTILE_THREAD = b"<!--<script>\xff"
HOSTILE_FUNCTION = "</script><script>alert(2)</script>&\"'\x1b[2J\u202e\uffff" + "火é&" * 150
SHOWN_THREAD = "<!--<script>\ufffd"
SHOWN_FUNCTION = HOSTILE_FUNCTION.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


@pytest.fixture(scope="module")
def trace(hindcast, scope, workload, tmp_path_factory):
    """First `early` runs alone. After a gap come a sleep, `late` and hostile names."""
    directory = tmp_path_factory.mktemp("pictures")
    spin, hostile = workload("spin"), directory / "hostile"
    run("objcopy", "--redefine-sym", f"spin_inner={HOSTILE_FUNCTION}", spin, hostile)
    shop = scope.child("shop")
    with Daemon(scope) as daemon:
        daemon.start()
        shop.child("early").run(spin, 900, "early")
        daemon.stop()
        first_ended = time.time()
        # No step of the timeline may hold both parts.
        time.sleep(0.5)
        daemon.start()
        scope.child("idle").run("sleep", 0.3)
        shop.child("late").run(spin, 300, "late")
        scope.child(HOSTILE_CGROUP).run(hostile, 600, os.fsdecode(HOSTILE_THREAD))
        daemon.stop()
        store = daemon.store.rename(directory / "store")

    source = "-i", store, "--only-event", "cpu-clock"
    report = hindcast.json("report", *source, "--by", "comm")
    since, until = (seconds(report[end]) for end in ("since", "until"))
    split = ("--since", f"@{first_ended}", "--baseline-since", f"@{since}",
             "--baseline-until", f"@{first_ended}")
    hindcast.run("flame", "-i", store, "-o", directory / "flame.html")
    hindcast.run("diff", *source, *split, "-o", directory / "diff.html")
    return SimpleNamespace(
        directory=directory, store=store, source=source, shop=shop.path,
        samples=samples_by("comm", report["rows"]), gap_at=(first_ended - since) / (until - since),
        first=("--until", f"@{first_ended}"), second=("--since", f"@{first_ended}"), split=split)


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started


@contextlib.contextmanager
def opened(browser, path):
    """Whatever is done on a page, it asks for nothing but itself and raises no complaint."""
    browser.prefer("light")
    browser.requests()
    browser.open(path)
    yield browser
    assert browser.requests() == [path.as_uri()]
    assert browser.complaints() == []


@pytest.fixture
def page(browser, trace):
    with opened(browser, trace.directory / "flame.html"):
        yield browser


def shown_samples(page):
    return int(next(part for part in page.text("#summary").split(" · ")
                    if "sample" in part).split()[0])


def middle_of(trace, thread):
    """How far across its box is. Threads are in order of name."""
    before = sum(count for name, count in trace.samples.items() if name < thread)
    return (before + trace.samples[thread] / 2) / sum(trace.samples.values())


def test_the_top_has_the_host_the_count_and_the_losses(page, trace):
    assert trace.samples["early"] == samples_for(900)
    assert shown_samples(page) == sum(trace.samples.values())
    for fact in socket.gethostname(), f"{shown_samples(page)} samples", "of it recorded", "gap: 1":
        assert fact in page.text("#facts")
    assert "gap" in page.point("#timelines canvas", trace.gap_at + 0.01, 50)


def test_dragging_picks_the_range_and_a_click_drops_it(hindcast, page, trace):
    first = hindcast.json("report", *trace.source, *trace.first)["totals"][0]["samples"]
    page.drag(trace.gap_at, 0)
    assert shown_samples(page) == first
    assert page.point_at_box(0.5, 1)[0] == "early"
    page.drag(0.5, 0.5)
    assert shown_samples(page) == sum(trace.samples.values())


@pytest.mark.parametrize("inverted", [False, True])
def test_a_slow_drag_ends_where_a_quick_one_does(page, inverted):
    """The first changes the sums a few stacks at a time, and the second all at once."""
    def picture():
        return page.text("#summary"), page.table(), page.evaluate(
            "document.querySelector('#graph canvas').toDataURL()")

    if inverted:
        page.press_button("Invert")
    page.drag(0.1, 0.9)
    quick = picture()
    page.drag(0.1, 0.9, moves=12)
    assert picture() == quick
    page.drag(0.1, 1)
    page.drag(0.1, 0.9)
    assert picture() == quick


def test_a_click_zooms_and_escape_goes_back(page, trace):
    page.click_box(middle_of(trace, "late"), 1)
    assert page.text("#summary b") == "late"
    assert shown_samples(page) == trace.samples["late"]
    assert page.point_at_box(0.01, 1)[0] == "late"
    page.type(Keys.ESCAPE)
    assert page.point_at_box(middle_of(trace, "early"), 1)[0] == "early"


def test_search_and_the_table_agree_with_report(hindcast, page, trace):
    rows = hindcast.json("report", *trace.source, "--by", "symbol", "--children")["rows"]
    whole = sum(row["period"] for row in rows)
    shares = {row["symbol"]: [f"{row[key] / whole:.1%}" for key in ("period", "children_period")]
              for row in rows}
    assert page.table()[0] == ["spin_inner", *shares["spin_inner"]]

    plain = page.box_colour(middle_of(trace, "early"), 1)
    page.type("/^SPIN_(inner|outer)$")
    # A stack that holds both counts once.
    assert page.text("#matches") == f"{shares['spin_outer'][1]} match"
    assert {row[0] for row in page.table()} == {"spin_inner", "spin_outer"}
    assert page.box_colour(middle_of(trace, "early"), 1) != plain
    page.type("(")
    assert (page.text("#matches"), page.table()) == ("0.0% match", [])


def test_a_search_for_a_bracketed_name_is_for_that_text(hindcast, page, trace):
    rows = hindcast.json("report", *trace.source, "--by", "binary,symbol", "--children")["rows"]
    page.type("/[kernel]")
    assert {row[0] for row in page.table()} <= {
        row["symbol"] for row in rows if row["binary"] == "[kernel]"}
    page.press_button("Off CPU")
    assert "do_nanosleep" in [row[0] for row in page.table()]
    page.type("/" + Keys.BACKSPACE + "s]")
    assert page.text("#matches") == "0.0% match"


@pytest.mark.parametrize("pattern, shown", [
    ("(.*.*)*!$", "0.0% match"), ("([^@]+)+@", "0.0% match"), ("^(.|..)*&$", "% match"),
    ("((.{999}){999}){999}", "too complex"), ("(){9999999999}", "too complex"),
    ("(" * 5000 + "a" + ")" * 5000, "too complex"), ("^(?=(.*)*!)", "too complex"),
    ("(.*)*\\1!", "too complex")], ids=lambda text: text[:20])
def test_no_search_freezes_the_page(page, pattern, shown):
    """Against the long hostile name, the browser's own engine would take years over some."""
    page.evaluate("""(search.value = arguments[0]) && search.dispatchEvent(new Event("input"))""",
                  pattern)
    page.settle()
    assert shown in page.text("#matches")


def test_random_patterns_match_what_the_browser_would(page):
    choose = random.Random(14).choice
    parts = [*"abB_ .|*+?()^$]{", "(?:", "(?<n>", "[a-b]", "[^a]", "[\\]]", "\\b", "\\B", "\\w",
             "\\.", "\\x61", "{2}", "{0,2}", "{1,}", "()"]
    patterns = ["".join(choose(parts) for _ in range(choose(range(1, 8)))) for _ in range(6000)]
    names = ["".join(choose("aabA_ .]{") for _ in range(length % 7)) for length in range(40)]

    valid, wrong = page.evaluate("""((patterns, names) => {
        const valid = patterns.filter((text) => { try { return RegExp(text); } catch { } });
        return [valid.length, valid.filter((text) => {
            const [ours, theirs] = [new Pattern(text), RegExp(text, "i")];
            return names.some((name) => ours.test(name) !== theirs.test(name));
        })];
    })(...arguments)""", patterns, names)
    assert valid > 1000 and wrong == []


def test_a_filtered_page_names_its_filter(hindcast, browser, trace, tmp_path):
    with opened(browser, trace.directory / "flame.html"):
        assert browser.text("#cgroup option") == "All cgroups"
    selected = *trace.source, "--cgroup", trace.shop, "--comm", "early", "--comm", "late"
    words = f"nly cgroup {trace.shop}, comm early or late"
    for name in "shop.html", "shop.svg":
        hindcast.run("flame", *selected, "-o", tmp_path / name)

    assert words in (tmp_path / "shop.svg").read_text()
    with opened(browser, tmp_path / "shop.html"):
        assert browser.text("#cgroup option") == f"All of cgroup {trace.shop}"
        assert words in browser.text("#facts")


def test_inverting_puts_the_running_function_on_top(page):
    page.press_button("Invert")
    assert [page.point_at_box(0.3, depth)[0] for depth in (1, 2, 3)] == [
        "spin_inner", "spin_outer", "main"]
    page.find("tbody tr:nth-child(2)").click()
    page.settle()
    assert page.point_at_box(0.01, 1)[0] == SHOWN_FUNCTION


def test_a_cgroup_stands_for_its_descendants(hindcast, page, trace):
    def count(cgroup):
        return hindcast.json("report", *trace.source, "--cgroup", cgroup)["totals"][0]["samples"]

    page.choose_cgroup(trace.shop)
    assert shown_samples(page) == count(trace.shop)
    page.find(f"#legend [title='{trace.shop}/late']").click()
    page.settle()
    assert shown_samples(page) == count(f"{trace.shop}/late")
    page.press_button("Reset")
    assert shown_samples(page) == sum(trace.samples.values())


def total_ns(tip):
    amount, unit = tip[tip.index("Total") + 1].split(",")[0].split()
    return float(amount) * {"s": 1e9, "ms": 1e6, "µs": 1e3}[unit]


def test_time_off_the_cpu_has_its_own_graph(hindcast, page, trace, scope):
    idle = f"{scope.path}/idle"
    why = hindcast.json("why", "-i", trace.store, "--cgroup", idle, "--comm", "sleep")
    assert why["blocked_ns"] > 0.25e9
    page.press_button("Off CPU")
    page.choose_cgroup(idle)
    tip = page.point_at_box(0.9, 1)
    assert tip[0] == "sleep"
    assert total_ns(tip) == pytest.approx(why["blocked_ns"] + why["cpu_wait_ns"], abs=1e6)
    assert "nanosleep" in page.table()[0][0]
    page.type("/nanosleep")
    assert float(page.text("#matches").split("%")[0]) > 80 * why["blocked_ns"] / total_ns(tip)


@contextlib.contextmanager
def short_of_cpu(label, cgroup, process):
    """Leaves a process a quota of a fifth of a CPU, or a rival on its only one."""
    if label == "[waiting for a CPU]":
        for each in process, cgroup.start(*process.args[-3:-1], "rival"):
            os.sched_setaffinity(each.pid, [min(os.sched_getaffinity(0))])
        yield
        return
    directory = Path("/sys/fs/cgroup/cpu") / f"hindcast-test-{os.getpid()}"
    if not (directory.parent / "cpu.cfs_quota_us").exists():
        pytest.skip("the cpu controller has no hierarchy of its own here")
    directory.mkdir()
    try:
        (directory / "cpu.cfs_quota_us").write_text("20000")
        (directory / "cgroup.procs").write_text(str(process.pid))
        yield
    finally:
        process.kill()
        process.wait()
        directory.rmdir()


@pytest.mark.parametrize("label, member", [("[throttled]", "throttled_ns"),
                                           ("[waiting for a CPU]", "cpu_wait_ns")])
def test_time_without_a_cpu_is_off_the_cpu_as_in_why(browser, daemon, cgroup, workload, tmp_path,
                                                     label, member):
    daemon.start()
    process = cgroup.start(workload("spin"), 60_000, "victim")
    with short_of_cpu(label, cgroup, process):
        wait_until(lambda: "victim" in daemon.samples("comm"), "it to be past its start")
        since = time.time()
        wait_until(lambda: time.time() > since + 1, "a second to pass")
        selected = "--comm", "victim", "--since", f"@{since}", "--until", f"@{time.time()}"
    cgroup.kill()
    daemon.stop()
    why = daemon.json("why", *selected)
    daemon.run("flame", *selected, "-o", tmp_path / "short.html")
    daemon.run("flame", *selected, "--only-event", "off-cpu", "-o", tmp_path / "short.svg")

    assert why[member] > 0.2e9
    assert label in [label for _, label, _ in svg_boxes(tmp_path / "short.svg")]
    # The event itself is still time spent blocked.
    assert daemon.json("report", *selected, "--only-event", "off-cpu")["rows"] == []
    with opened(browser, tmp_path / "short.html"):
        browser.press_button("Off CPU")
        tips = {tip[0]: tip for across in range(1, 20)
                if (tip := browser.point_at_box(across / 20, 2))}
        assert total_ns(tips[label]) == pytest.approx(why[member], rel=0.01)
        assert "ready to run" in browser.text("#key")


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.prefer("dark")
    assert is_dark()
    page.find("#theme").click()
    assert not is_dark()


def test_hostile_names_stay_text_on_the_page(page, trace):
    (trace.directory / "flame.html").read_bytes().decode("utf-8")
    assert page.point_at_box(middle_of(trace, SHOWN_THREAD), 1)[0] == SHOWN_THREAD
    assert page.table()[1][0] == SHOWN_FUNCTION
    assert HOSTILE_CGROUP in page.text("#legend")
    page.find("tbody tr:nth-child(2)").click()
    page.settle()
    assert [row[0] for row in page.table()] == [SHOWN_FUNCTION]
    assert page.evaluate("[document.scripts.length, document.images.length]") == [1, 0]


def test_a_trigger_is_flagged_at_its_time(browser, trace, tmp_path):
    """The mark is put into the page's data. The unit tests have it get there."""
    def flags():
        """Of the columns of pixels above the plot, how far across those in red are."""
        return browser.evaluate("""((canvas) => Array.from({ length: canvas.width }, (_, x) => x)
            .filter((x) => canvas.getContext("2d").getImageData(x, 17, 1, 1).data.join() ===
                "207,52,38,255").map((x) => x / canvas.width))(arguments[0])""",
                                browser.find("#timelines canvas"))

    text = (trace.directory / "flame.html").read_text()
    [side] = json.loads(text.split('"application/json">')[1].split("</script>")[0])["sides"]
    mark = {"time": side["since"] + 0.75 * (side["until"] - side["since"]), "trigger": "<b>stall",
            "reason": "cpu-pressure 31% > 20%"}
    (tmp_path / "marked.html").write_text(
        text.replace('"marks":[]', f'"marks":[{json.dumps(mark)}]'))
    with opened(browser, tmp_path / "marked.html"):
        assert flags() == [pytest.approx(0.75, abs=0.002)]
        tip = browser.point("#timelines canvas", 0.75, 50)
        assert tip[tip.index("Trigger <b>stall") + 1] == mark["reason"]
        assert "Trigger <b>stall" not in browser.point("#timelines canvas", 0.6, 50)


def test_a_page_without_samples_says_so(hindcast, browser, trace, tmp_path):
    done = hindcast.run("flame", *trace.source, "--comm", "nobody", "-o", tmp_path / "none.html")
    assert "no samples match" in done.stderr
    with opened(browser, tmp_path / "none.html"):
        browser.press_button("Invert")
        assert shown_samples(browser) == 0


def svg_boxes(path):
    """Each box's title, label and rectangle."""
    return [(group.findtext(f"{SVG}title"), group.findtext(f"{SVG}text"), group.find(f"{SVG}rect"))
            for group in ElementTree.parse(path).iter(f"{SVG}g")]


def test_an_xml_parser_reads_the_svg_with_its_names_whole(hindcast, trace, tmp_path):
    hindcast.run("flame", "-i", trace.store, "-o", tmp_path / "flame.svg")
    boxes = svg_boxes(tmp_path / "flame.svg")
    name = SHOWN_FUNCTION.replace("\uffff", "\ufffd")
    [label] = [label for title, label, _ in boxes if title.startswith(f"{name} (")]
    assert label.endswith("…") and name.startswith(label[:-1])
    [early] = [rect for title, _, rect in boxes
               if title.startswith(f"early ({trace.samples['early']} samples")]
    assert float(early.get("width")) / float(boxes[0][2].get("width")) == pytest.approx(
        trace.samples["early"] / sum(trace.samples.values()), abs=0.01)
    assert b"<script" not in (tmp_path / "flame.svg").read_bytes()


def test_a_diff_is_by_the_second_recorded(hindcast, trace):
    diff = hindcast.json("diff", *trace.source, *trace.split, "--by", "comm")
    rows = {row["comm"]: row for row in diff["rows"]}
    assert (rows["early"]["samples"], rows["early"]["baseline_samples"]) == (
        0, trace.samples["early"])
    assert rows["late"]["change"] * diff["recorded_ns"] / 1e9 == pytest.approx(
        rows["late"]["period"])
    assert -rows["early"]["change"] * diff["baseline"]["recorded_ns"] / 1e9 == pytest.approx(
        rows["early"]["baseline_period"])
    changes = [abs(row["change"]) for row in diff["rows"]]
    assert changes == sorted(changes, reverse=True)


def test_two_files_compare_as_their_ranges_do(hindcast, trace, tmp_path):
    files = tmp_path / "before", tmp_path / "after"
    for file, part in zip(files, (trace.first, trace.second)):
        hindcast.run("snapshot", *trace.source, *part, "-o", file)
    assert samples_by("comm", hindcast.json("diff", *files, "--by", "comm")["rows"]) == samples_by(
        "comm", hindcast.json("diff", *trace.source, *trace.split, "--by", "comm")["rows"])
    table = hindcast.run("diff", *files).stdout
    assert " gone " in table and " new " in table and "\x1b" not in table

    (tmp_path / "link.html").symlink_to(files[0])
    assert "being read" in hindcast.run("diff", *files, "-o", tmp_path / "link.html",
                                        status=1).stderr


def test_a_diff_is_red_where_it_grew_and_blue_where_it_shrank(hindcast, browser, trace, tmp_path):
    with opened(browser, trace.directory / "diff.html"):
        assert browser.point_at_box(0.3, 1)[-1] == "new"
        red, _, blue, _ = browser.box_colour(0.3, 1)
        assert red > blue + 100
        browser.press_button("Before")
        assert browser.point_at_box(0.5, 1)[-1] == "gone"
        red, _, blue, _ = browser.box_colour(0.5, 1)
        assert blue > red + 100

    hindcast.run("diff", *trace.source, *trace.split, "-o", tmp_path / "diff.svg")
    [(title, _, rect)] = [box for box in svg_boxes(tmp_path / "diff.svg") if box[1] == "late"]
    red, _, blue = bytes.fromhex(rect.get("fill")[1:])
    assert title.endswith("; new)") and red > blue + 100


@pytest.mark.parametrize("command, status, words", [
    ("flame", 2, "add -o"),
    ("flame -o x.png", 2, ".html or .svg"),
    ("diff", 2, "nothing before it"),
    ("diff one", 2, "two files"),
    ("diff --since 1h --by time:1s", 2, "no time in common"),
    ("diff --since 1h --json -o x.html", 2, "whole stacks"),
    ("diff --baseline-since 1h --baseline-until 2h", 2, "baseline is empty"),
    ("diff --baseline-since 2h", 1, "was not recorded"),
])
def test_a_mistake_names_the_way_out(hindcast, trace, tmp_path, command, status, words):
    assert words in hindcast.run(*command.split(), "-i", trace.store, status=status,
                                 cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def on_terminal(hindcast, columns, *arguments, late_input=b""):
    """All that a command writes to a terminal of that width."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    shown = b""
    with subprocess.Popen([hindcast.path, *arguments], stdin=subprocess.PIPE, stdout=theirs,
                          stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        if late_input:
            # Once it has taken some, it has begun; then it is kept waiting past its silence.
            process.stdin.write(late_input[:8])
            process.stdin.flush()
            wait_until(lambda: fcntl.ioctl(process.stdin, termios.FIONREAD, b"    ") == bytes(4),
                       "hindcast to begin reading")
            time.sleep(0.6)
            process.stdin.write(late_input[8:])
        process.stdin.close()
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while block := terminal.read(4096):
                shown += block
    assert process.returncode == 0, shown
    return shown.decode()


def test_a_table_fits_the_terminal(hindcast, trace):
    shown = on_terminal(hindcast, 60, "diff", *trace.source, *trace.split).splitlines()
    table = shown[next(index for index, line in enumerate(shown) if "CHANGE" in line):]
    assert max(map(len, table)) == 60


def test_a_slow_query_shows_progress_and_erases_it(hindcast, trace):
    data = subprocess.run([hindcast.path, "export", *trace.source, "--format", "perf.data"],
                          capture_output=True, check=True).stdout
    shown = on_terminal(hindcast, 40, "report", "-i", "-", "--by", "pid", late_input=data)
    progress, _, answer = shown.rpartition("\r\x1b[K")
    assert "hindcast: reading" in progress and "\n" not in progress
    assert all(len(line.removesuffix("\x1b[K")) < 40 for line in progress.split("\r"))
    assert "SAMPLES" in answer and "reading" not in answer
