"""Daemons ship to a real two-shard ClickHouse through faults, and the fleet answers as they do."""

import collections
import gzip
import json

import pytest

from support import clickhouse
from support.daemon import samples_by
from support.fleet import HOSTS, ODD_COMM, STEP_S, staged_fleet
from support.instants import seconds

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")


@pytest.fixture(scope="module")
def fleet(hindcast, scope, workload, tmp_path_factory):
    with staged_fleet(hindcast, scope, workload, tmp_path_factory.mktemp("fleet")) as staged:
        yield staged


def weights(rows, by):
    """Sums the numbers of the rows that agree in the keys of `by`."""
    keys = by.split(",")
    sums = collections.Counter()
    for row in rows:
        for name in row.keys() - keys:
            if isinstance(row[name], int):
                sums[(*(row[key] for key in keys), name)] += row[name]
    return sums


def compare(fleet, by, *options):
    """Checks the fleet's report against the sum of the local ones, and returns its rows."""
    rows = fleet.json("report", "--by", by, *options)["rows"]
    local = [row for host in fleet.hosts for row in host.report(by, *fleet.range, *options)]
    assert weights(rows, by) == weights(local, by)
    return rows


@pytest.mark.parametrize("by", ["host", "cgroup,comm,symbol", "host,time:10s,pid,tid,process",
                                "time:20s,event,binary", "container,pod,unit"])
def test_the_fleet_report_is_the_sum_of_the_local_ones(fleet, by):
    assert sum(row["samples"] for row in compare(fleet, by)) > 100


def test_intervals_add_up_too(fleet):
    def each(*outputs):
        return weights([{"since": answer["since"], **row} for output in outputs
                        for answer in map(json.loads, output.splitlines())
                        for row in answer["rows"]], "since,comm")

    report = ["report", "--json", "--by", "comm", "-I", "10s", *fleet.range]
    whole = each(fleet.run(*report).stdout)

    assert whole and whole == each(*(host.run(*report).stdout for host in fleet.hosts))


def test_the_span_of_truncated_stacks_takes_in_all_of_them(fleet, hindcast):
    shard, start = fleet.shards[0], fleet.since
    hindcast.run("fleet", "init", shard.url("shipper", "cut"), *fleet.secret)
    shard.sql("INSERT INTO cut.coverage (host, time, kind, since_ns, until_ns) VALUES "
              f"('a', {start}, 'recorded', {start}000000000, {start + 20}000000000)")
    shard.sql("INSERT INTO cut.samples (time, event, truncated, sample_count) VALUES "
              f"({start}, 'cycles', 1, 2), ({start + 10}, 'cycles', 1, 3)")
    (loss,) = hindcast.json("report", "--fleet", shard.url("reader", "cut"), *fleet.secret,
                            "--since", f"@{start}", "--until", f"@{start + 20}")["losses"]

    assert (loss["count"], seconds(loss["since"]), seconds(loss["until"])) == (5, start, start + 20)


def test_callers_and_losses_add_up_too(fleet):
    assert "spin_outer" in samples_by("symbol", compare(fleet, "symbol", "--children"))
    whole = fleet.json("report")
    local = [host.json("report", *fleet.range) for host in fleet.hosts]
    for kind in "truncated_stacks", "unnamed_frames":
        for number in "count", "total":
            assert whole[kind][number] == sum(answer[kind][number] for answer in local)


def test_time_spent_blocked_is_shipped_and_shown_only_on_request(fleet):
    blocked = ["--only-event", "off-cpu", "--comm", "sleep"]
    rows = fleet.json("report", "--by", "host,symbol", *blocked)["rows"]

    assert {row["event"] for row in compare(fleet, "event")} == {"cpu-clock"}
    for host in fleet.hosts:
        local_ns = sum(row["period"] for row in host.report("event", *fleet.range, *blocked))
        # A wait that is cut into steps is rounded in each.
        assert sum(row["period"] for row in rows if row["host"] == host.name) \
            == pytest.approx(local_ns, abs=10_000)
        assert local_ns > 1e9


def test_both_shards_hold_rows_and_each_stack_is_kept_once(fleet):
    for shard in fleet.shards:
        assert int(shard.sql("SELECT count() FROM hindcast.samples_local")) > 0
    kept = fleet.shards[0].sql("SELECT count() FROM hindcast.stacks FINAL")
    used = fleet.shards[0].sql("SELECT uniqExact(stack) FROM hindcast.samples WHERE stack != 0")
    assert kept == used


@pytest.mark.parametrize("selector, hosts", [
    ("web-1", HOSTS[:1]), ("web-*", HOSTS[:2]), ("web-?", HOSTS[:1]), ("*[0\\]", HOSTS[1:]),
    (HOSTS[2], HOSTS[2:]), ("web", []), ("' OR 1 OR '", []),
])
def test_host_is_a_selector(fleet, selector, hosts):
    assert {row["host"] for row in compare(fleet, "host", "--host", selector)} == set(hosts)
    compare(fleet, "comm", "--host", selector)


def test_selectors_choose_as_they_do_locally_and_names_stay_data(fleet, scope):
    pid = max(compare(fleet, "pid"), key=lambda row: row["samples"])["pid"]
    for selector in [
        ("--cgroup", fleet.odd.path), ("--cgroup", f"{scope.path}/odd/"), ("--cgroup", "/"),
        ("--cgroup", f"{scope.path}/pl*"), ("--cgroup", "/*/*/it's*"), ("--comm", ODD_COMM),
        ("--comm", "worker-?"), ("--comm", "a*", "--comm", "worker-22"), ("--pid", pid),
        ("--only-event", "cpu-*"), ("--process", "worker-?"), ("--symbol", "spin_outer"),
    ]:
        assert compare(fleet, "event", *selector), selector
    for selector in [
        ("--cgroup", f"{scope.path}/pla"), ("--cgroup", "/*/it's*"), ("--comm", "worker_1"),
        ("--container", "x'; DROP TABLE samples; --"), ("--pod", "%"), ("--unit", "\\"),
        ("--process", "worker_1"), ("--symbol", "spin_other"),
    ]:
        assert not compare(fleet, "event", *selector), selector


def test_a_glob_chooses_among_ten_thousand_hosts_and_reads_only_its_own(fleet, hindcast):
    shard = fleet.shards[0]
    hindcast.run("fleet", "init", shard.url("shipper", "many"), *fleet.secret)
    host = "concat('web-', toString(10000 + number % 10000), '.eu-central-1.compute.internal')"
    shard.sql(f"INSERT INTO many.coverage (host, time, kind, since_ns, until_ns) SELECT {host}, "
              f"{fleet.since}, 'recorded', {fleet.since}000000000, {fleet.until}000000000 "
              "FROM numbers(10000)")
    shard.sql(f"INSERT INTO many.samples (host, time, serial, event, sample_count) SELECT {host}, "
              f"{fleet.since}, number, 'cycles', 1 FROM numbers(200000)")

    with clickhouse.Relay(shard) as relay:
        for glob, count in ("*[02468].eu-*", 5000), ("web-123*", 100), ("web-199?9*", 10):
            (row,) = hindcast.json("report", "--by", "event", "--host", glob, *fleet.range,
                                   "--fleet", relay.url("reader") + "/many", *fleet.secret)["rows"]
            assert row["samples"] == 20 * count
            again = relay.last.decode().replace("RowBinary", "JSON").replace("FROM ", "FROM many.")
            assert count == 5000 or json.loads(shard.sql(again))["statistics"]["rows_read"] < 20000


def test_a_range_grows_to_whole_steps_and_says_so(fleet, hindcast):
    answer = hindcast.json("report", *fleet.source, "--since", f"@{fleet.since + 3}",
                           "--until", f"@{fleet.until - 3}")

    assert (seconds(answer["since"]), seconds(answer["until"])) == (fleet.since, fleet.until)


def test_exports_hold_the_same_stacks(fleet, tmp_path):
    host = fleet.hosts[2]
    folded = ["export", "--format", "folded", *fleet.range]
    lines = fleet.run(*folded, "--host", host.name).stdout.splitlines()
    assert sorted(lines) == sorted(host.run(*folded).stdout.splitlines())
    assert any("main;spin_outer;spin_inner" in line for line in lines)

    fleet.run("export", "--format", "pprof", "-o", tmp_path / "cpu.gz", *fleet.range)
    assert b"spin_inner" in gzip.decompress((tmp_path / "cpu.gz").read_bytes())


def test_a_flame_graph_counts_every_host(fleet, tmp_path):
    total = sum(row["samples"] for row in compare(fleet, "event"))
    for name in "flame.svg", "flame.html":
        fleet.run("flame", "-o", tmp_path / name, *fleet.range)
        assert "spin_inner" in (tmp_path / name).read_text()
    assert f"3 hosts, {total:,} samples" in (tmp_path / "flame.svg").read_text()


def test_diff_compares_two_ranges_of_the_fleet(fleet, hindcast):
    middle = f"@{fleet.until - STEP_S}"
    rows = hindcast.json("diff", "--by", "host", *fleet.source, "--since", middle,
                         "--until", f"@{fleet.until}", "--baseline-since", f"@{fleet.since}",
                         "--baseline-until", middle)["rows"]

    assert {row["host"]: row["samples"] + row["baseline_samples"] for row in rows} \
        == samples_by("host", compare(fleet, "host"))


def amounts(answer, *keys):
    return {(*(row[key] for key in keys), row["cgroup"], row["event"]): (row["self"], row["total"])
            for row in answer["rows"]}


def test_stat_gives_each_host_its_own_tree(fleet):
    local = {key: value for host in fleet.hosts for key, value in
             amounts(host.json("stat", "--by", "host", *fleet.range), "host").items()}

    assert amounts(fleet.json("stat", "--by", "host"), "host") == local
    assert local[HOSTS[2], fleet.odd.path, "cpu-usage"][1] > 0
    assert "web-20:/hindcast-test-" in fleet.run("stat", "--by", "host", *fleet.range).stdout


@pytest.mark.parametrize("options", [[], ["-I", "10s"], ["--host", "web-*", "--cgroup", "/*/odd"]])
def test_stat_adds_up_the_hosts(fleet, options):
    def totals(*outputs):
        sums = collections.Counter()
        for answer in (json.loads(line) for output in outputs for line in output.splitlines()):
            for row in answer["rows"]:
                sums[answer["since"], row["cgroup"], row["event"]] += row["total"] or 0
        return dict(sums)

    stat = ["stat", "--json", *fleet.range, *options]
    whole = totals(fleet.run(*stat).stdout)

    assert whole == totals(*(host.run(*stat).stdout for host in fleet.hosts))
    assert sum(whole.values()) > 0


def recorded_database(fleet, hindcast, name):
    """Returns the server, URL and start of a new one that has only two minutes of coverage."""
    shard, start = fleet.shards[1], fleet.since // 60 * 60 - 600
    url = shard.url("shipper", name)
    hindcast.run("fleet", "init", url, *fleet.secret)
    shard.sql(f"INSERT INTO {name}.coverage (host, time, kind, since_ns, until_ns) "
              f"SELECT 'a', {start} + number * 10 AS s, 'recorded', s * 1000000000, "
              "(s + 10) * 1000000000 FROM numbers(12)")
    return shard, url, start


def test_a_level_is_the_sum_of_each_hosts_last(fleet, hindcast):
    shard, url, start = recorded_database(fleet, hindcast, "levels")
    rows = [("idle", 0, 1, 0), ("idle", 60, 1, 0), ("busy", 20, 20, 0), ("busy", 30, 30, 0),
            ("busy", 100, 50, 0), ("removed", 20, 700, 0), ("removed", 40, 0, 1),
            ("dead", 10, 8000, 0)]
    shard.sql("INSERT INTO levels.readings (host, time, cgroup, ended, measures, measure_units, "
              "measure_flags, amounts, amount_flags) VALUES "
              + ", ".join(f"('{host}', {start + second}, '/', {ended}, ['memory'], [2], [3], "
                          f"[{amount}], [0])" for host, second, amount, ended in rows))

    def levels(since, *options):
        output = hindcast.run("stat", "--json", "--fleet", url, *fleet.secret, *options, "--since",
                              f"@{start + since}", "--until", f"@{start + 120}").stdout
        return [row["total"] for line in output.splitlines() for row in json.loads(line)["rows"]]

    assert levels(0) == levels(110) == [51]
    assert levels(0, "-I", "30s") == [8721, 8031, 31, 51]


def test_a_peak_is_the_sum_of_each_hosts_highest(fleet, hindcast):
    shard, url, start = recorded_database(fleet, hindcast, "peaks")
    # On "old", as 0.1.0 ships them. On "new" the cgroup is made again.
    rows = [("old", 0, 1, 0, [5]), ("old", 10, 1, 0, [9]), ("old", 20, 1, 0, [2]),
            ("new", 0, 1, 0, [100, 700]), ("new", 10, 1, 1, [0, 100]), ("new", 40, 2, 0, [10, 300])]
    shard.sql("INSERT INTO peaks.readings (host, time, cgroup, cgroup_id, ended, measures, "
              "measure_units, measure_flags, amounts, amount_flags) VALUES " + ", ".join(
                  f"('{host}', {start + second}, '/', {cgroup}, {ended}, "
                  f"{['memory', 'memory-peak'][:len(amounts)]}, {[2] * len(amounts)}, "
                  f"{[3, 131][:len(amounts)]}, {amounts}, {[0] * len(amounts)})"
                  for host, second, cgroup, ended, amounts in rows))

    def memory(since, *options):
        output = hindcast.run("stat", "--json", "--fleet", url, *fleet.secret, *options, "--since",
                              f"@{start + since}", "--until", f"@{start + 60}").stdout
        return [(row["total"], row["peak"]) for line in output.splitlines()
                for row in json.loads(line)["rows"]]

    assert memory(0) == [(12, 709)]
    assert memory(20) == [(12, 309)]
    assert memory(0, "-I", "30s") == [(2, 709), (12, 302)]


def test_status_shows_the_outage_and_the_recovery(fleet):
    assert "shipping has failed, and will be tried again: no answer from" in fleet.during_outage
    assert "no answer from http://127.0.0.1:" in fleet.refused
    for host in fleet.hosts:
        shipping = host.last_status["fleet"]
        assert shipping["failure"] is None and shipping["expired_ns"] == 0
        assert shipping["rows"] > 0 and shipping["sent_bytes"] > 0
        assert {"name": "fleet", "state": "running"}.items() \
            <= host.last_status["sessions"][1].items()
        assert "history" in host.listing and "fleet" not in host.listing


def test_a_host_that_has_shipped_only_part_of_the_range_is_named(fleet, hindcast):
    shard, start_ns = fleet.shards[0], fleet.since * 10**9
    shard.sql("INSERT INTO solo.coverage (host, time, kind, since_ns, until_ns) VALUES "
              f"('brief', {fleet.since}, 'recorded', {start_ns}, {start_ns + 5_000_000})")
    done = hindcast.run("report", "--fleet", shard.url("reader", "solo"), *fleet.secret,
                        *fleet.range)

    assert "1 of 2 hosts has shipped only part of" in done.stderr
    assert "brief has 5 ms" in done.stderr


def test_what_expired_unsent_is_counted(fleet, hindcast):
    status = fleet.forgetful.last_status
    assert any("removed before it was shipped" in problem for problem in status["problems"])

    answer = hindcast.json("report", "--fleet", fleet.shards[0].url("reader", "solo"),
                           *fleet.secret, *fleet.range)
    spans = collections.defaultdict(set)
    for loss in answer["losses"]:
        spans[loss["kind"]].add((loss["since"], loss["until"]))
    lost_s = sum(seconds(until) - seconds(since) for since, until in spans["unshipped-seconds"])
    assert 0 < lost_s <= status["fleet"]["expired_ns"] / 1e9 + 0.001


def test_the_password_is_never_shown(fleet, hindcast, tmp_path):
    for host in fleet.hosts:
        assert "shipper@" in host.logs()
        assert "s3cret" not in host.logs() + str(host.last_status) + fleet.during_outage
    (tmp_path / "wrong").write_text("s3cret")
    wrong = hindcast.run("report", *fleet.source, "--password-file", tmp_path / "wrong", status=1)
    assert "check the URL's user and password-file" in wrong.stderr
    inline = hindcast.run("report", "--fleet", fleet.shards[0].url("reader:s3cret"), status=2)
    assert "holds a password" in inline.stderr
    assert "s3cret" not in wrong.stderr + inline.stderr


def test_a_server_whose_certificate_is_not_trusted_is_refused(fleet, hindcast):
    done = hindcast.run("report", "--fleet", fleet.relay.url("reader"), *fleet.secret, status=1)

    assert "certificate" in done.stderr and "system's authorities" in done.stderr


def test_init_can_be_repeated_and_drops_only_the_days_past_its_ttl(fleet, hindcast):
    shard = fleet.shards[1]
    init = ["fleet", "init", shard.url("shipper", "aging"), *fleet.secret]
    hindcast.run(*init)
    shard.sql("INSERT INTO aging.samples (time, serial) SELECT now() - number * 2 * 86400, number "
              "FROM numbers(30)")

    hindcast.run(*init)
    assert shard.sql("SELECT count() FROM aging.samples") == "30"
    assert "expires nothing by itself" in hindcast.run(*init, "--ttl", "4d").stderr
    assert shard.sql("SELECT count(), max(serial) FROM aging.samples") == "3\t2"
    assert "made without --cluster" in hindcast.run(*init, "--cluster", "pair", status=1).stderr
    assert "knows no cluster" in hindcast.run(*init, "--cluster", "other", status=1).stderr


@pytest.mark.parametrize("words, message", [
    (["report", "--by", "cpu"], "'cpu' is not shipped"),
    (["report", "--by", "time:15s"], "summed over 10 s"),
    (["stat", "-I", "1s"], "summed over 10 s"),
    (["report", "--base", "/nowhere"], "each name a source"),
    (["export", "--format", "perf.data"], "only their sums"),
])
def test_what_a_fleet_cannot_answer_is_refused(fleet, words, message):
    assert message in fleet.run(*words, status=2).stderr


def test_a_missing_schema_names_the_way_out(fleet, hindcast):
    done = hindcast.run("report", "--fleet", fleet.shards[0].url("reader", "none"), *fleet.secret,
                        status=1)

    assert "run `hindcast fleet init http" in done.stderr and "/none` " in done.stderr
