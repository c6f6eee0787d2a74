"""A fleet's servers, each in another zone, with rows that the tests insert themselves."""

import json
import re
import types

import pytest

from support import clickhouse
from support.cgroups import Cgroup

pytestmark = pytest.mark.host_only("nothing in it depends on the kernel")

TABLES = "stacks", "samples", "readings", "coverage"
MIDNIGHT = 1793491200  # UTC, on 2026-11-01, when New York's clocks go back
START = MIDNIGHT - 20 * 3600
DAYS = "--since", "2026-10-31", "--until", "2026-11-03"
NEWER = "26.7.2.1"


@pytest.fixture(scope="module")
def fleet(hindcast, tmp_path_factory):
    """Two hosts each have a sample and a reading every half hour, for three days of New York."""
    home = tmp_path_factory.mktemp("servers")
    (home / "password").write_text(clickhouse.PASSWORD)
    secret = "--password-file", home / "password"

    def init(*words, **options):
        return hindcast.run("fleet", "init", *words, *secret, **options)

    def ask(*words, url=None):
        return hindcast.run(*words, *DAYS, "--fleet", url or shards[0].url("reader"), *secret,
                            env={"TZ": "America/New_York"})

    with Cgroup() as cgroup, clickhouse.cluster(home, cgroup) as shards:
        for shard in shards:
            shard.wait_until_up()
        init(*(shard.url("shipper") for shard in shards), "--cluster", clickhouse.CLUSTER)
        for shard, host in zip(shards, ["web-1", "web-2"]):
            fill(shard, host)
        yield types.SimpleNamespace(shards=shards, init=init, ask=ask)


def fill(shard, host):
    key, times = f"'{host}', {START} + number * 1800", "FROM numbers(146)"
    shard.sql("INSERT INTO hindcast.coverage_local (host, time, kind, since_ns, until_ns) VALUES "
              f"('{host}', {START}, 'recorded', {START}000000000, {START + 73 * 3600}000000000)")
    shard.sql("INSERT INTO hindcast.samples_local (host, time, event, sample_count, cgroup, unit, "
              f"comm, pid, container_id) SELECT {key}, 'cpu-clock', 1, '/nginx.service', "
              f"'nginx.service', 'kube-controller', 7, 'abcdef012345' {times}")
    shard.sql("INSERT INTO hindcast.readings_local (host, time, cgroup, measures, measure_units, "
              f"measure_flags, amounts, amount_flags) SELECT {key}, '/', ['faults'], [0], [0], "
              f"[1], [0] {times}")


def numbers(done, name):
    return [row[name] for line in done.stdout.splitlines() for row in json.loads(line)["rows"]]


@pytest.mark.parametrize("words, name", [("report --by time:1d", "samples"),
                                         ("report -I 1d", "samples"), ("stat -I 1d", "total")])
def test_days_follow_the_asker_s_clock_through_a_change(fleet, words, name):
    assert numbers(fleet.ask(*words.split(), "--json"), name) == [96, 100, 96]


def test_a_range_reaches_the_server_as_numbers_which_have_no_zone(fleet):
    with clickhouse.Relay(fleet.shards[0]) as relay:
        assert numbers(fleet.ask("report", "--json", url=relay.url("reader")), "samples") == [292]
    assert f"time >= {START} AND time < {START + 73 * 3600}" in relay.last.decode()
    assert "toDateTime" not in relay.last.decode()


def expiries(relay):
    """For each table that was given a TTL, the days after which the rows of one UTC day go."""
    rows = f"SELECT toDateTime({MIDNIGHT} + number * 3600, 'UTC') AS time FROM numbers(24)"
    found = {}
    for statement in relay.unsent:
        table, ttl = re.fullmatch(r"ALTER TABLE `\w+`.(\w+) MODIFY TTL (.*)", statement).groups()
        ends = relay.server.sql(f"SELECT toUInt32(toDateTime({ttl})) FROM ({rows})").split()
        found[table] = {(int(end) - MIDNIGHT) / 86400 for end in ends}
    return found


def test_a_server_that_can_expire_rows_does_so_at_midnight_utc(fleet):
    for shard in fleet.shards:
        with clickhouse.Relay(shard, newer_version=NEWER) as relay:
            done = fleet.init(relay.url("shipper") + "/newer")
        assert "keeps 30d" in done.stdout and not done.stderr
        assert expiries(relay) == dict.fromkeys(TABLES, {31})


@pytest.mark.parametrize("ttl, expected", [
    ("toDate(time) + toIntervalDay(91)", dict.fromkeys(TABLES, {91})),
    ("toStartOfDay(time) + toIntervalDay(91)", {}),
    ("toDate(time) + toIntervalDay(7) TO VOLUME \\'cold\\'", {}),
])
def test_init_moves_the_first_release_s_ttl_to_utc_and_keeps_its_days(fleet, ttl, expected):
    shard = fleet.shards[1]
    fleet.init(shard.url("shipper", "earlier"))
    shard.sql("INSERT INTO earlier.samples (time, serial) SELECT now(), number FROM numbers(5)")
    with clickhouse.Relay(shard, newer_version=NEWER) as relay:
        relay.answers["engine_full"] = ("ReplacingMergeTree PARTITION BY toYYYYMMDD(time) ORDER BY "
                                        f"id TTL {ttl} SETTINGS index_granularity = 8192\n")
        fleet.init(relay.url("shipper") + "/earlier")

    assert expiries(relay) == expected
    assert shard.sql("SELECT uniqExact(serial) FROM earlier.samples") == "5"


def test_init_refuses_replicas_that_would_each_get_only_some_rows(fleet):
    def init(cluster, shards=fleet.shards, **options):
        return fleet.init(*(shard.url("shipper", cluster) for shard in shards), "--cluster",
                          cluster, **options)

    assert "has internal_replication, so" in init("internal", status=1).stderr
    assert "all its 2 servers" in init("internal", fleet.shards[:1], status=1).stderr
    init("mirror")
    for shard in fleet.shards:
        assert shard.sql("SHOW TABLES FROM internal") == ""
        assert len(shard.sql("SHOW TABLES FROM mirror").split()) == 2 * len(TABLES)


@pytest.mark.parametrize("replicated", [0, 1])
def test_a_server_that_tells_of_internal_replication_is_believed(fleet, replicated):
    with clickhouse.Relay(fleet.shards[0], newer_version=NEWER) as relay:
        relay.answers = {"system.columns": "1\n", "If(internal_replication": f"{replicated}\n"}
        done = fleet.init(relay.url("shipper") + "/told", "--cluster", "mirror", status=replicated)

    assert ("has internal_replication, so" in done.stderr) == replicated


@pytest.mark.parametrize("selector", [
    "--host web-1,web-2", "--cgroup 0::/nginx.service", "--unit nginx",
    "--comm kube-controller-manager", "--container containerd://abcdef012345",
])
def test_pasted_selectors_work_on_a_fleet(fleet, selector):
    assert numbers(fleet.ask("report", "--json", *selector.split()), "samples") == [292]


@pytest.mark.parametrize("words, said", [
    ("report --host wep-2", "--host 'wep-2' matches no host in this range; the nearest: web-2"),
    ("report --comm kube-kontroller --pid 7", "no thread in this range; the nearest: kube-con"),
    ("report --only-event cycles --unit nginx", "no recorded event in this range; there are: cpu"),
    ("report --pid 8 --host web-1 --container abcd", "--pid '8' matches no process"),
    ("stat --only-event fualts", "no measure in this range; the nearest: faults"),
])
def test_an_empty_answer_names_the_one_selector_that_matched_nothing(fleet, words, said):
    stderr = fleet.ask(*words.split()).stderr
    assert said in stderr and stderr.count("matches no") == 1
