"""timem --energy, against folders that stand in for /sys."""
import pytest

from devices import device_root, job
from summaries import summarize

JOULE = 10**6


def zone(name, kind, start=0, wrap=262143328850):
    folder = f"sys/class/powercap/{name}"
    return {f"{folder}/name": kind, f"{folder}/energy_uj": start,
            f"{folder}/max_energy_range_uj": wrap}


def test_powercap_wraps_and_counts_nothing_twice(user):
    env = device_root(user, {
        **zone("intel-rapl:0", "package-0", 90 * JOULE, wrap=100 * JOULE),
        **zone("intel-rapl:0:0", "core"), **zone("intel-rapl:0:1", "dram"),
        **zone("intel-rapl:1", "package-1"), **zone("intel-rapl:2", "psys"),
        **zone("intel-rapl-mmio:0", "package-0")})
    run = user.record("--energy", *job(
        f"for zone in root/sys/class/powercap/*; do put $zone/energy_uj {20 * JOULE}; done"),
        env=env)
    assert run.header["energy"] == {"source": "powercap", "covers": "CPUs and memory"}
    assert run.totals["node_energy_uj"] == (30 + 20 + 20) * JOULE
    assert "70.000000 J node_energy\n" in run.stderr
    assert "the node's (CPUs and memory), not the job's" in run.stderr
    mean = 70e9 / run.totals["t_ns"]
    text = " ".join(summarize(user, "run.jsonl")[0].split())
    assert f"Node energy 70 J mean {mean:.0f} W, the node's (CPUs and memory)" in text


def test_crays_counter_comes_first(user):
    env = device_root(user, {"sys/cray/pm_counters/energy": "1000 J 1700000000000000 us",
                             **zone("intel-rapl:0", "package-0")})
    run = user.record("--energy", *job("put root/sys/cray/pm_counters/energy '1450 J 1 us'"),
                      env=env)
    assert (run.header["energy"]["source"], run.totals["node_energy_uj"]) == (
        "pm_counters", 450 * JOULE)


@pytest.mark.alone
def test_graces_power_is_added_up(user):
    labels = ["Module Power Socket 0", "Grace Power Socket 0", "CPU Power Socket 0",
              "Module Power Socket 1"]
    env = device_root(user, {
        f"sys/class/hwmon/hwmon{n}/device/{name}": value for n, label in enumerate(labels)
        for name, value in [("power1_oem_info", label), ("power1_average", 200_000_000)]})
    run = user.record("--energy", "sleep", "0.7", env=env)
    assert 1000 * run.totals["node_energy_uj"] / run.totals["t_ns"] == pytest.approx(400, rel=0.1)
    assert "node_energy_uj" in run.quality["estimates"]


@pytest.mark.parametrize("files, words", [(zone("intel-rapl:0", "package-0"), "only root may read"),
                                          ({}, "no energy meter")])
def test_what_cannot_be_read_is_null_with_the_reason(user, files, words):
    env = device_root(user, files)
    for path in user.home.rglob("energy_uj"):
        path.chmod(0)
    run = user.record("--energy", "true", env=env)
    assert run.totals["node_energy_uj"] is None and words in run.stderr
    assert words in run.quality["unavailable"]["node_energy_uj"]


def test_a_meter_that_goes_away_leaves_a_lower_bound(user):
    env = device_root(user, zone("intel-rapl:0", "package-0"))
    run = user.record("--energy", "rm", "root/sys/class/powercap/intel-rapl:0/energy_uj", env=env)
    assert run.samples[-1]["node_energy_uj"] is None
    assert "node_energy_uj" in run.quality["lower_bounds"]
