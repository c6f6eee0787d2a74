"""`top`, driven in tmux."""

import os
import re
import signal
import time
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.cgroups import Cgroup
from support.daemon import Daemon
from support.perf import Perf
from support.terminal import Terminal
from support.waiting import wait_until
from support.workloads import write_spinner

pytestmark = pytest.mark.host_only("is alike on every kernel")

HOSTILE_CGROUP = "\x1b]2;owned\x07\udcff\u202e"
HOSTILE_THREAD = "\x1b[2J\x1b[31m%n"
WIDE = "日本語" * 20
COLOUR = r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]"


def clock(instant):
    return time.strftime("%H:%M:%S", time.gmtime(instant))


def figures(screen, name):
    """The percentages in the row of `name`, from the left."""
    [line] = [line for line in screen.splitlines() if "%" in line and re.search(name, line)]
    return [float(figure) for figure in re.findall(r"([\d.]+)%", line)]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)


@pytest.fixture(scope="module")
def past(hindcast, scope, workload, tmp_path_factory):
    """A batch job fires a trigger. After a gap come two services and some hostile names."""
    directory = tmp_path_factory.mktemp("top")
    with scope.child() as root, Daemon(root) as daemon:
        batch, web = root.child("batch"), root.child("web")
        daemon.configure(f"[trigger-busy]\nwhen = cpu-usage > 2%\ncgroup = {batch.path}\n"
                         f"after = 0\n[monitor-web]\ncgroup = {web.path}\nevents = page-faults\n")
        daemon.start()
        began = int(time.time())
        job = batch.start(workload("spin"), 60_000, "nightly")
        wait_until(lambda: daemon.json("status", status=None)["triggers"][0]["firings"], "a firing")
        daemon.settle()
        job.kill()
        daemon.stop()
        resumed = int(time.time()) + 2
        wait_until(lambda: time.time() > resumed, "the gap to pass")
        daemon.start()
        web.child("api").run(write_spinner(directory / "api", "parse_json"), 600)
        web.child("db").run(workload("spin"), 200, "db")
        root.child(HOSTILE_CGROUP).run(workload("spin"), 60, HOSTILE_THREAD)
        root.child(WIDE).run(workload("spin"), 60)
        # A reading is shared out over its second, so the range must go well past the work.
        ended = int(time.time()) + 2
        wait_until(lambda: time.time() > ended, "the range to end")
        daemon.settle()
        snapshot = directory / "past.hindcast"
        daemon.run("snapshot", "-o", snapshot)
        yield SimpleNamespace(daemon=daemon, root=root, began=began, resumed=resumed, ended=ended,
                              snapshot=snapshot)


def top_of_the_services(hindcast, past, **options):
    return Terminal(hindcast.path, "top", "--config", past.daemon.config,
                    "--since", f"@{past.resumed}", "--until", f"@{past.ended}", **options)


def test_the_tree_has_the_known_cpu_time_and_the_other_figures(hindcast, past):
    report = past.daemon.json("report", "--since", f"@{past.resumed}", "--until", f"@{past.ended}")
    with top_of_the_services(hindcast, past, size=(140, 30)) as top:
        screen = top.wait_for(r"├ api$", r"└ db$")

    def cpu_ms(name):
        return figures(screen, name)[0] / 100 * report["recorded_ns"] / 1e6

    assert cpu_ms("├ api$") == pytest.approx(600, rel=0.15)
    assert cpu_ms(" web$") == pytest.approx(800, rel=0.15)
    assert re.search(r"CPU▾ +WAIT +PSI-CPU +PSI-MEM +PSI-IO .*PAGE-FAULTS", screen), screen
    assert re.search(r"[1-9]\S*/s .* web$", screen, re.M), screen


def test_enter_leads_to_processes_functions_and_callers_and_f_saves_them(hindcast, past, tmp_path):
    with top_of_the_services(hindcast, past, directory=tmp_path) as top:
        top.wait_for("├ api$")
        top.press("/api", "Enter", "End", "Enter")
        top.wait_for(r"/web/api$", r"\d+  api$")
        top.press("Down", "Enter")
        assert figures(top.wait_for(r"› api \d+$", "FUNCTION"), "parse_json")[0] > 80
        top.press("Enter", "Enter")
        top.wait_for("› parse_json ← spin_outer$", r"100\.0% .* main +api$")
        top.press("f")
        [name] = re.findall(r"Saved (\S+)", top.wait_for("Saved flame-"))
        top.press("f")
        top.wait_for(r"Saved flame-\S+-2\.html")
        top.press(*["BSpace"] * 5)
        top.wait_for("└ db$")
        top.press("q")
        assert top.wait_for("exit status").strip() == "exit status 0"

    page = (tmp_path / name).read_text()
    assert "parse_json" in page and "spin_inner" not in page


def test_w_tells_why_and_e_shows_time_off_the_cpu(hindcast, past):
    with top_of_the_services(hindcast, past) as top:
        top.wait_for("├ api$")
        top.press("/api", "Enter", "End", "w")
        screen = top.wait_for("/web/api › why$", r"(?i)running +\d+ ms")
        top.press("w", "BSpace", "e")
        top.wait_for("off-cpu$")

    assert int(re.search(r"(?i)running +(\d+) ms", screen)[1]) == pytest.approx(600, rel=0.15)


def test_sorting_folding_and_help(hindcast, past):
    with top_of_the_services(hindcast, past) as top:
        top.wait_for(r"├ api\n.*└ db$")
        top.press("r")
        top.wait_for("CPU▴", r"├ db\n.*└ api$")
        top.press("S")
        top.wait_for("CGROUP▴", r"├ batch\n(.*\n)*.*├ web$")
        top.press("Space")
        top.wait_for(r"\+ \S+\n\n", without="web")
        top.press("?")
        top.wait_for("save a flame graph", "Any key goes back")
        top.press("q")
        top.wait_for("CGROUP▴")


def test_it_travels_in_time_and_comes_back_to_live(hindcast, past, workload):
    with Terminal(hindcast.path, "top", "--config", past.daemon.config,
                  "--at", f"@{past.resumed + 1}", "--window", "2s") as top:
        top.wait_for(f"{clock(past.resumed)} to {clock(past.resumed + 2)}", "ago$", "░", "▲")
        top.press("[")
        top.wait_for(r"^ ▲ \S+ busy: cpu-usage", r"[1-9][\d.]*% .* batch$")
        top.press("t", clock(past.resumed + 1), "Enter", "+")
        top.wait_for(r"\(1 s\)", without="busy")
        top.press("t", clock(past.began - 3600), "Enter")
        top.wait_for("Nothing at .* the recording begins")
        top.press("Right", "Left", "Left")
        top.wait_for("The recording begins here")
        top.press("t", "teatime", "Enter")
        top.wait_for("'teatime'")
        top.press("l")
        with past.root.child("latecomer") as latecomer:
            latecomer.start(workload("spin"), 60_000)
            top.wait_for("● LIVE", r"[1-9][\d.]*% .* latecomer$")


def test_names_stay_text_and_wide_ones_fit_at_every_size(hindcast, past):
    with Terminal(hindcast.path, "top", "-i", past.snapshot, LC_ALL="C") as top:
        for columns, rows in (80, 24), (131, 40), (57, 30), (80, 24):
            top.resize(columns, rows)
            screen = top.wait_for(rf"\A(.*\n){{{rows - 1}}} \? help",
                                  f"^ {{8}}[━┯▲]{{{columns - 9}}}$")
            [wide] = [line for line in screen.splitlines() if "本" in line]
            assert "…" in wide and columns - 3 <= width(wide) <= columns
        top.press("/owned", "Enter", "End", "Enter")
        top.wait_for(re.escape("/\\x1b]2;owned\\x07\ufffd\\u202e"),
                     re.escape("\\x1b[2J\\x1b[31m%n"))
        top.press("BSpace", "/日本x", "BSpace", "Enter")
        top.wait_for("/日本$", "└ 日本", without="web")
        assert "owned" not in top.tmux("display-message", "-p", "#{pane_title}")
        top.resize(20, 5)
        top.wait_for("top needs 40 by 12")


def test_no_color_leaves_the_cursor_visible(hindcast, past):
    def styled(**environment):
        with Terminal(hindcast.path, "top", "-i", past.snapshot, **environment) as top:
            top.wait_for("├ api$")
            return top.screen(styled=True)

    assert re.search(COLOUR, styled())
    assert not re.search(COLOUR, plain := styled(NO_COLOR=1))
    assert re.search(r"CGROUP.*\n\S*[\[;]7m", plain)


def test_perf_data_is_read_from_a_pipe_one_event_at_a_time(hindcast, workload, tmp_path):
    path = Perf(tmp_path).record("-B", "-N", "-g", "-e", "page-faults/period=1/", "--",
                                 workload("spin"), 100, "recorded")
    with Terminal("sh", "-c", f"perf inject -i {path} -o - | {hindcast.path} top -i -") as top:
        top.wait_for("CPU▾", r"\d+  recorded$")
        top.press("e")
        top.wait_for("EVENTS▾", "page-faults")


def test_with_no_daemon_it_records_its_cgroup_and_leaves_nothing(hindcast, cgroup, workload,
                                                                 tmp_path):
    inside = cgroup.child("inside")
    inside.start(workload("spin"), 60_000, "watched")
    cgroup.child("outside").start(workload("spin"), 60_000, "private")
    with Cgroup() as home, Terminal(*home.wrap(hindcast.path, "top", "--base", tmp_path / "none",
                                               "--cgroup", inside.path), TMPDIR=tmp_path) as top:
        top.wait_for("● LIVE", "own recording", r"[1-9][\d.]*% .*/inside$")
        [base] = tmp_path.iterdir()
        rows = hindcast.json("report", "--base", base, "--by", "comm")["rows"]
        assert {row["comm"] for row in rows} == {"watched"}
        top.press("C-c")
        top.wait_for("exit status 0")
        assert not home.pids() and not list(tmp_path.iterdir())


def test_its_own_recording_follows_what_a_stopped_daemon_left(hindcast, past, tmp_path):
    def recorders():
        return [pid for pid in home.pids()
                if b"\0history\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    (tmp_path / "base").mkdir()
    (tmp_path / "base/history").symlink_to(past.daemon.store)
    with Cgroup() as home, Terminal(*home.wrap(hindcast.path, "top", "--base", tmp_path / "base",
                                               "--cgroup", past.root.path, "--window", "10m"),
                                    TMPDIR=tmp_path) as top:
        top.wait_for("own recording", "├ api$")
        os.kill(min(recorders()), signal.SIGKILL)
        top.wait_for("Not recording: the recorder was stopped")
        top.tmux("respawn-pane", "-k", "sleep 600")
        wait_until(lambda: not home.pids(), "top to end with its terminal")
    assert [path.name for path in tmp_path.iterdir()] == ["base"]


def test_what_cannot_work_is_refused_with_the_way_out(hindcast, past, cgroup, tmp_path):
    def refusal(*arguments, **environment):
        with Terminal(hindcast.path, "top", *arguments, size=(200, 24), **environment) as top:
            return top.wait_for("exit status")

    assert "needs a terminal" in hindcast.run("top", "-i", past.snapshot, status=2).stderr
    assert "'dumb'; try TERM=" in refusal("-i", past.snapshot, TERM="dumb")
    assert "takes one --cgroup" in refusal("--base", tmp_path, "--cgroup", cgroup.path,
                                           "--cgroup", cgroup.child().path)
    assert re.search("cpu-clok.*\nexit status 1",
                     refusal("-e", "cpu-clok", "--cgroup", cgroup.path))
