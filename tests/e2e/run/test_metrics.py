"""/metrics, as Debian's prometheus and promtool see it."""

import json
import os
import resource

import pytest

from support.command import run
from support.daemon import Daemon
from support.http import Client, Prometheus, free_port, prometheus_tool
from support.place import PROJECT
from support.waiting import wait_until

pytestmark = pytest.mark.host_only("needs nothing of the kernel")

TOKEN = "a-token-for-the-tests"
ALERTS = PROJECT / "examples" / "alerts.yml"
CPU = "container_cpu_usage_seconds_total"
CROWD = 'for each in 1 2 3; do taskset -c "$0" "$1" 100 & done; wait'

# Each name, and the label that Prometheus should then hold. The last two are not UTF-8.
ODD_NAMES = {'a"b\\x2d{c},d=': 'a"b\\x2d{c},d=', "\x1b[2J\t": "\\x1b[2J\\t", "日本 語": "日本 語",
             "bad\udcfe": "bad\ufffd", "bad\udcff": "bad\ufffd"}


def cpu_time_of(cgroup, *argv):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    cgroup.run(*argv)
    return used() - before


@pytest.fixture(scope="module")
def scraped(hindcast, scope, workload):
    """A daemon whose workloads have all ended and reached Prometheus."""
    prometheus_tool("prometheus")
    with Daemon(scope) as daemon:
        daemon.client = Client(free_port(), TOKEN)
        token_file = daemon.directory / "token"
        token_file.write_text(TOKEN)
        daemon.configure(f"[daemon]\nlisten = 127.0.0.1:{daemon.client.port}\n"
                         f"token-file = {token_file}\n"
                         f"[monitor-web]\ncgroup = {scope.path}/lxc.*\nevents = cpu-clock\n")
        daemon.prometheus = Prometheus(daemon.home, daemon.directory, daemon.client.port,
                                       token_file)
        service = scope.child("lxc.payload.web")
        own, inner = service.child("own"), service.child("inner")
        for name in ODD_NAMES:
            scope.child(name)
        daemon.start()
        wait_until(lambda: daemon.client.status("/healthz") == 200, "the server")
        daemon.settle()
        daemon.used = {each.path: cpu_time_of(each, workload("spin"), ms)
                       for each, ms in ((own, 600), (inner, 300))}
        daemon.used[service.path] = sum(daemon.used.values())
        scope.child("crowd").run("sh", "-c", CROWD, min(os.sched_getaffinity(0)), workload("spin"))
        daemon.settle()
        inner.remove()
        scope.child("last").run(workload("spin"), 20)
        # A reading is shared out by time, so the first scrapes with this may lack a part.
        wait_until(lambda: daemon.prometheus.query(
            f'count_over_time({CPU}{{id="{scope.path}/last"}}[1m]) > 3'), "the last workload")
        yield daemon


def test_prometheus_has_the_cpu_time_of_known_workloads(scraped):
    found = {labels["id"]: value
             for labels, value in scraped.prometheus.query(f'{CPU}{{cpu="total"}}')}
    assert {path: found[path] for path in scraped.used} == pytest.approx(scraped.used, rel=0.05)
    assert not scraped.prometheus.query(f"resets({CPU}[5m]) > 0")


def test_a_sum_by_container_counts_its_cgroups_once(scraped):
    ((_, total),) = scraped.prometheus.query(f'sum({CPU}{{name="web"}})')
    assert total == pytest.approx(max(scraped.used.values()), rel=0.05)


def test_a_monitors_counter_and_the_wait_for_a_cpu(scraped, scope):
    ((labels, count),) = scraped.prometheus.query('container_perf_events_total{name="web"}')
    assert labels["event"] == "cpu-clock"
    assert count / 1e9 == pytest.approx(max(scraped.used.values()), rel=0.05)

    crowd = f"{scope.path}/crowd"
    ((_, waited),) = scraped.prometheus.query(f'hindcast_cpu_wait_seconds_total{{id="{crowd}"}}')
    explained = scraped.json("why", "--cgroup", crowd)["cpu_wait_ns"] / 1e9
    assert waited == pytest.approx(explained, rel=0.01) and waited > 0.25


def test_odd_names_pass_promtool_and_reach_prometheus(scraped, scope):
    reply = scraped.client.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    run(prometheus_tool("promtool"), "check", "metrics", input=reply.text)
    series = [line.rsplit(" ", 1)[0] for line in reply.text.split("\n") if line[:1] != "#"]
    assert len(series) == len(set(series))
    paths = {labels["id"] for labels, _ in scraped.prometheus.query(CPU)}
    assert {f"{scope.path}/{label}" for label in ODD_NAMES.values()} <= paths


def test_the_recorder_describes_itself(scraped):
    stored = sum(scraped.samples("event").values())
    wait_until(lambda: scraped.client.metrics()["hindcast_samples_total"] >= stored, "the samples")
    metrics = scraped.client.metrics()
    assert metrics["hindcast_healthy"] == metrics['hindcast_session_up{session="history"}'] == 1
    assert metrics['hindcast_session_resident_bytes{session="history"}'] > 0
    assert metrics["hindcast_samples_total"] == stored > 0
    assert metrics["hindcast_history_size_bytes"] > 0


def test_the_example_alerts_fire(tmp_path):
    def firing(count, at):
        return {"expr": 'count(ALERTS{alertstate="firing"})', "eval_time": at,
                "exp_samples": [{"labels": "{}", "value": count}]}

    cgroup = '{job="hindcast",id="/a"}'
    series = {
        'up{job="hindcast"}': "0+0x70",
        "hindcast_healthy": "0+0x70",
        "hindcast_metrics_withheld": "1+0x70",
        'hindcast_losses_total{kind="lost-records"}': "_x2 7+0x68",
        "hindcast_history_reach_seconds": "3600+0x70",
        f"container_cpu_cfs_periods_total{cgroup}": "0+600x70",
        f"container_cpu_cfs_throttled_periods_total{cgroup}": "0+300x70",
        f"container_pressure_cpu_waiting_seconds_total{cgroup}": "0+30x70",
        f"container_pressure_memory_stalled_seconds_total{cgroup}": "0+30x70",
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        # First the loss alone; and once that is long past, all the others.
        "promql_expr_test": [firing(1, "3m"),
                             firing(ALERTS.read_text().count("- alert:") - 1, "70m")],
    }]}))
    run(prometheus_tool("promtool"), "test", "rules", tmp_path / "test.yml")
