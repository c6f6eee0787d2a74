"""Daemons that have shipped to a two-shard ClickHouse through faults."""

import contextlib
import os
import time
import types

from . import clickhouse
from .certificate import make_certificate
from .cgroups import Cgroup
from .daemon import Daemon
from .instants import seconds
from .waiting import wait_until

STEP_S = 10
HOSTS = ["web-1", "web-20", "db') OR 1 -- \\"]
ODD_CGROUP = "it's 100%_\\x2d\"`"
ODD_COMM = b"a'\\\t\xff%"
# Takes a name and a directory of authorities, in namespaces of its own, and runs the rest.
BECOME = ('printf %s "$0" >/proc/sys/kernel/hostname && mount --bind "$1" /etc/ssl/certs && '
          'shift && exec "$@"')
# Spins for a moment under each name in turn, until it is killed.
WORK = 'while :; do for name; do "$0" 15 "$name"; sleep 0.15; done; done'


class Host(Daemon):
    """A daemon that has a host name of its own, and ships to `url`.

    `home` has its password, and the only certificate that it trusts.
    """

    def __init__(self, scope, name, url, home, **history):
        super().__init__(scope)
        self.name = name
        self.launcher = ["unshare", "--uts", "--mount", "sh", "-c", BECOME, name, home / "trusted"]
        self.configure(f"[fleet]\nurl = {url}\npassword-file = {home}/password\ninterval = 10s\n",
                       **history)

    def status(self):
        return self.json("status", status=None)

    def has_shipped(self, until):
        shipped = self.status()["fleet"]["shipped_until"]
        return shipped and seconds(shipped) >= until


def suffer_faults(fleet, relay):
    """Kills the servers in the middle of a batch, and then the daemon that is repeating it."""
    victim = fleet.hosts[0]
    for shard in fleet.shards:
        shard.kill()
    wait_until(lambda: victim.status()["fleet"]["failure"], "the outage to be noticed")
    fleet.during_outage = victim.run("status", status=1).stdout
    fleet.refused = fleet.run("report", status=1).stderr
    lost = relay.lost
    for shard in fleet.shards:
        shard.start()
    wait_until(lambda: relay.lost > lost, "the batch to arrive a second time")
    victim.kill()
    relay.losing = False
    victim.start()
    for shard in fleet.shards:
        shard.wait_until_up()


def double_every_row(shards):
    """The server may have merged away the copies that the faults made. These stay."""
    for shard in shards:
        shard.sql("SYSTEM STOP MERGES")
    for table in "stacks", "samples", "readings", "coverage":
        shards[0].sql(f"INSERT INTO hindcast.{table} SELECT * FROM hindcast.{table} FINAL")


@contextlib.contextmanager
def staged_fleet(hindcast, scope, workload, home):
    """Three hosts that record the same cgroup at different rates, and one that keeps too little.

    The first ships over HTTPS, through `relay`. They have stopped, and have shipped all of `range`.
    """
    password = home / "password"
    password.write_text(clickhouse.PASSWORD + "\r\n")
    make_certificate(home)
    (home / "trusted").mkdir()
    (home / "certificate").rename(home / "trusted" / "ca-certificates.crt")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        shards = enter(clickhouse.cluster(home, enter(Cgroup())))
        relay = enter(clickhouse.Relay(shards[0], pair=home / "pair"))
        secret = ["--password-file", password]
        source = ["--fleet", shards[1].url("reader"), *secret]
        urls = [relay.url("shipper"), *(shard.url("shipper") for shard in shards)]
        made = types.SimpleNamespace(
            shards=shards, relay=relay, secret=secret, source=source,
            hosts=[enter(Host(scope, name, url, home, frequency=rate))
                   for name, url, rate in zip(HOSTS, urls, [199, 307, 499])],
            forgetful=enter(Host(scope, "forgetful", shards[0].url("shipper", "solo"), home,
                                 max_age="9s")),
            run=lambda *words, **options: hindcast.run(*words, *source, **options),
            json=lambda *words: hindcast.json(*words, *source, *made.range))
        made.plain, made.odd = scope.child("plain"), scope.child("odd").child(ODD_CGROUP)
        made.plain.start("sh", "-c", WORK, workload("spin"), "worker-1", "worker-22")
        made.odd.start("sh", "-c", WORK, workload("spin"), os.fsdecode(ODD_COMM))
        since = int(time.time()) // STEP_S * STEP_S
        for host in [made.forgetful, *made.hosts]:
            host.start()
        for shard in shards:
            shard.wait_until_up()
        hindcast.run("fleet", "init", *(shard.url("shipper") for shard in shards), *secret,
                     "--cluster", clickhouse.CLUSTER)
        hindcast.run("fleet", "init", shards[0].url("shipper", "solo"), *secret)
        with scope.child("brief") as brief:
            brief.run(workload("spin"), 50)
            wait_until(lambda: relay.lost, "the reply to the first batch to be lost")
        until = int(time.time()) // STEP_S * STEP_S + STEP_S
        suffer_faults(made, relay)
        made.range = ["--since", f"@{since}", "--until", f"@{until}"]
        made.since, made.until = since, until
        for host in [*made.hosts, made.forgetful]:
            wait_until(lambda: host.has_shipped(until), f"{host.name} to ship")
            host.last_status = host.status()
            host.listing = host.run("daemon").stdout + host.run("daemon", "ping").stdout
            host.stop()
        scope.kill()
        double_every_row(shards)
        yield made
