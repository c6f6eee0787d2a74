"""What sysfs says of a PMU's CPUs, scale and unit.

The PMUs are simulated: their directories are made up, and describe the kernel's software events.
Page faults stand for what the two kinds of core count, and the clock for a package's counters.
"""

import json

import pytest

from support.command import Hindcast, run
from support.counts import WITHOUT_BPF, keyed

pytestmark = pytest.mark.host_only("alike on every kernel")

CLOCK, FAULTS = "config=0", "config=2"
FILES = {
    "cpu_core/cpus": "0", "cpu_core/events/misses": FAULTS,
    "cpu_atom/cpus": "1", "cpu_atom/events/misses": FAULTS,
    "cpu_atom/events/slots": FAULTS, "cpu_atom/events/slots.scale": "4",
    "power/cpumask": "0", "power/events/energy": CLOCK,
    "power/events/energy.scale": "2.5e-8", "power/events/energy.unit": "Joules",
    "uncore_imc/cpumask": "1", "uncore_imc/events/reads": CLOCK,
    "uncore_imc/events/reads.scale": "6.103515625e-5", "uncore_imc/events/reads.unit": "MiB",
    "cpu_off/cpus": "", "cpu_off/events/idle": FAULTS,
}
ON_CORE, ON_ATOM = 3000, 9000


@pytest.fixture
def simulated(tmp_path):
    """Runs hindcast where sysfs has those PMUs alone."""
    for path, text in FILES.items():
        (tmp_path / "pmus" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pmus" / path).write_text(text + "\n")
        (tmp_path / "pmus" / path.split("/")[0] / "type").write_text("1\n")

    def run_there(*arguments, launcher=(), **options):
        return run("unshare", "--mount", "sh", "-c",
                   'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"',
                   tmp_path / "pmus", *launcher, Hindcast.path, *arguments, **options)

    return run_there


@pytest.fixture
def on_both(cgroup, workload):
    """A command that takes its page faults on two CPUs."""
    script = f'taskset -c 0 "$0" {ON_CORE} 0; taskset -c 1 "$0" {ON_ATOM} 0'
    return cgroup.wrap("sh", "-c", script, workload("faulting"))


def faults(count):
    """Starting the programs takes some more."""
    return pytest.approx(count + 500, abs=500)


def totals(answer):
    return {total["event"]: total["period"] for total in answer["totals"]}


@pytest.mark.alone("some kernels leave switches unreported, and a busy machine has many")
@pytest.mark.parametrize("launcher", [[], WITHOUT_BPF], ids=["bpf", "no-bpf"])
def test_each_kind_of_core_counts_on_its_own_cpus(simulated, cgroup, on_both, launcher):
    done = simulated("stat", "-e", "misses,slots,idle", "--json", "--cgroup", cgroup.path, "--",
                     *on_both, launcher=launcher)
    counts = {row["event"]: row["total"] for row in json.loads(done.stdout)["rows"]}

    assert counts.keys() == {"cpu_core/misses/", "cpu_atom/misses/", "slots", "idle"}
    assert counts["slots"] == 4 * counts["cpu_atom/misses/"] and counts["idle"] is None
    # Without BPF, a stranger's faults are ours if the kernel does not report its switch.
    if not launcher:
        assert counts["cpu_core/misses/"] == faults(ON_CORE)
        assert counts["cpu_atom/misses/"] == faults(ON_ATOM)


def test_each_kind_of_core_samples_on_its_own_cpus(simulated, hindcast, cgroup, on_both, tmp_path):
    expected = {"cpu_core/misses,period=10/": faults(ON_CORE),
                "cpu_atom/misses,period=10/": faults(ON_ATOM)}
    simulated("record", "-e", "misses/period=10/", "-o", tmp_path / "perf.data", "--", *on_both)
    live = simulated("report", "-e", "cpu_atom/misses,period=10/", "--by", "cpu", "--json",
                     "--cgroup", cgroup.path, "--", *on_both)

    assert totals(hindcast.json("report", "-i", tmp_path / "perf.data")) == expected
    assert [(row["cpu"], row["period"]) for row in json.loads(live.stdout)["rows"]] == [
        (1, faults(ON_ATOM))]


def test_a_pmu_with_none_of_the_cpus_asked_for_is_refused(simulated, tmp_path):
    done = simulated("record", "-e", "slots", "-C", 0, "-o", tmp_path / "perf.data", "--", "true",
                     status=None)

    assert done.returncode != 0 and "cpu_atom/cpus" in done.stderr


@pytest.mark.parametrize("others", ["", ",page-faults"], ids=["alone", "with others"])
def test_a_package_is_counted_once_in_its_unit_and_charged_to_no_cgroup(simulated, others):
    done = simulated("stat", "-e", "energy,uncore_imc/reads/" + others, "--json", "--depth", 1,
                     "--duration", "500ms")
    answer = json.loads(done.stdout)
    energy, reads = (keyed(answer)["/", name]
                     for name in ("energy [1e-6 Joules]", "uncore_imc/reads/"))

    assert energy["total"] == pytest.approx(answer["recorded_ns"] * 0.025, rel=0.3)
    assert (reads["unit"], reads["total"]) == (
        "bytes", pytest.approx(energy["total"] / 0.025 * 64, rel=0.1))
    assert {row["cgroup"] for row in answer["rows"]
            if row["event"] != "page-faults" and row["total"] is not None} == {"/"}
    assert "whole machine" in done.stderr
