"""Changing the config under a running daemon."""

import signal

import pytest

from support.sessions import listed, session, wait_for_session
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


def write_in_place(config, text):
    config.write_text(text)


def replace_by_rename(config, text):
    config.with_name("new").write_text(text)
    config.with_name("new").rename(config)


def swap_link(config, text):
    config.with_name("target").write_text(text)
    config.with_name("new").symlink_to("target")
    config.with_name("new").rename(config)


@pytest.mark.parametrize("save", [write_in_place, replace_by_rename, swap_link])
def test_a_change_is_noticed_however_it_is_saved(daemon, save):
    daemon.config.rename(daemon.config.with_name("first"))
    daemon.config.symlink_to("first")
    daemon.start()
    before = listed(daemon)["history"]
    save(daemon.config, daemon.config.read_text() + "frequency = 49\n")

    assert "frequency=49" in wait_for_session(daemon, "history", other_than=before)["run"]


def test_sighup_reloads_and_another_spelling_restarts_nothing(daemon):
    daemon.start()
    before = listed(daemon)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "config reloaded" in daemon.logs(), "the reload")
    daemon.configure(max_size="1024 MB", max_age="1 week")
    daemon.run("daemon", "reload")

    assert listed(daemon) == before


@pytest.mark.parametrize("extra, message", [
    ("max-size = lots", ":5: [history] max-size: 'lots' is not a size"),
    ("[session-a\n", ":5: expected ']'"),
])
def test_a_faulty_config_is_named_and_changes_nothing(daemon, extra, message):
    daemon.start()
    before = listed(daemon)
    daemon.configure(extra)

    assert f"{daemon.config}{message}" in daemon.run("daemon", "check", status=1).stderr
    assert f"{daemon.config}{message}" in daemon.run("daemon", "reload", status=1).stderr
    assert message in daemon.json("status", status=1)["problems"][0]
    assert listed(daemon) == before

    daemon.configure()
    daemon.run("daemon", "reload")
    assert not any(message in each for each in daemon.json("status", status=None)["problems"])


def test_the_base_cannot_change(daemon, hindcast):
    daemon.start()
    daemon.configure(f"[daemon]\nbase = {daemon.directory}/other")
    done = hindcast.run("daemon", "reload", "--base", daemon.base, status=1)

    assert "base cannot change" in done.stderr
    hindcast.run("daemon", "ping", "--base", daemon.base)


def test_an_unknown_key_is_only_a_warning(daemon):
    daemon.configure("frequncy = 9")

    for done in daemon.run("daemon", "check"), daemon.start_in_background():
        assert ":5: [history] has no key frequncy (did you mean frequency?)" in done.stderr


def test_check_starts_and_makes_nothing(daemon):
    daemon.base.rmdir()

    assert "is valid" in daemon.run("daemon", "check").stdout
    assert not daemon.base.exists()


def test_history_can_be_turned_off(daemon):
    daemon.start()
    daemon.config.write_text(f"[daemon]\nbase = {daemon.base}\n")

    assert "nothing is recorded" in daemon.run("daemon", "reload").stderr
    assert session(daemon, "history") is None
