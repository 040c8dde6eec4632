"""What timem-report makes of GPUs: the table, findings, advice, phases, plots and compare."""
import json
import re

import pytest

from summaries import summarize
from synthetic import HOSTILE, MIB, SECOND, Run

GIB = 1024 * MIB


def gpu(job=0.9, busy=None, sm=0.5, memory=4, heat=0, cap=0, uuid=None, name="Model X"):
    """Shares of the time, and GiB. `job` may be None, or a function that gives seconds of work."""
    def time(share):
        return lambda t: share if share is None else SECOND * (
            share(t) if callable(share) else share * t)

    def percent(share):
        return lambda t: share if share is None else 100 * (0 if callable(share) else share)

    busy = job if busy is None else busy
    device_gib = 0 if not busy else 4 if busy == job or memory is None else 9
    return dict(uuid=uuid, name=name, figures={
        "memory_bytes": lambda t: memory if memory is None else memory * GIB,
        "job_percent": percent(job), "job_ns": time(job),
        "busy_percent": percent(busy), "busy_ns": time(busy), "sm_ns": time(sm if busy else 0),
        "device_memory_bytes": lambda t: device_gib * GIB,
        "energy_uj": lambda t: 200e6 * t,
        "throttled_ns": time(heat + cap), "power_capped_ns": time(cap)})


IDLE = dict(job=0, memory=0)


def start(gpus, granted=None, rank=None, size=1, host="node", **options):
    figures = {f"gpu{n}_{name}": function for n, each in enumerate(gpus)
               for name, function in each["figures"].items()}
    job = {"id": "7", "rank": rank, "size": size, "launcher": "slurm"} if size > 1 else None
    run = Run(job=job, **figures, **options)
    header = run.records[0]
    header.update(host=host, gpus=[
        {"instance": f"gpu{n}", "uuid": each["uuid"] or f"GPU-{host}{n}", "name": each["name"],
         "vendor": "nvidia", "memory_bytes": 80 * GIB} for n, each in enumerate(gpus)])
    if granted:
        header["allocation"] = dict(gpus=granted, cpus=8 * size, ranks=size, source="scheduler")
    for row in header["metrics"]:
        if row["name"] in figures:
            instance, rest = row["name"].split("_", 1)
            unit = {"percent": "percent", "uj": "microjoules"}.get(rest.split("_")[-1], row["unit"])
            row.update(instance=instance, metric=f"gpu_{rest}", unit=unit,
                       kind="gauge" if unit in ("percent", "bytes") else "counter",
                       scope="job" if rest.startswith(("job", "memory")) else "device")
    return run


def report(user, gpus, granted=None, **options):
    user.write("run.jsonl", start(gpus, granted, **options).tick(100, hz=0.2).end().text())
    return summarize(user, "run.jsonl")


def report_ranks(user, ranks, granted, hosts=1):
    for rank, gpus in enumerate(ranks):
        run = start(gpus, granted, rank, len(ranks), host=f"n{rank % hosts}")
        user.write(f"{rank}.jsonl", run.tick(100, hz=0.1).end().text())
    return summarize(user, ".")


def severities(summary):
    return {each["id"]: each["severity"] for each in summary["findings"]}


@pytest.mark.parametrize("gpus, granted, findings, efficiency, needed", [
    ([gpu(), gpu(0.7)], 2, {}, 0.8, 2),
    ([gpu(), gpu(**IDLE)], None, {}, None, 1),
    ([gpu(), gpu(**IDLE)], 1, {}, 0.9, 1),
    ([gpu(), gpu(**IDLE)], 2, {"gpu_unused": "warning"}, 0.45, 1),
    ([gpu(), gpu(0)], 2, {"gpu_unused": "warning"}, 0.45, 1),
    ([gpu()], 2, {"gpu_unused": "note"}, 0.45, 1),
    ([gpu(**IDLE, busy=0.9)], 1, {"gpu_unused": "warning"}, 0, 0),
    ([gpu(0)], 1, {"gpu_underused": "warning"}, 0, 1),
    ([gpu(0.1, sm=0.1)], 1, {"gpu_underused": "warning"}, 0.1, 1),
    ([gpu(0.2, sm=0.2)], 1, {"gpu_underused": "note"}, 0.2, 1),
    ([gpu(1, sm=0.01)], 1, {"gpu_underused": "warning"}, 1, 1),
    ([gpu(None, 0.9, memory=None)], 1, {}, None, 1),
    ([gpu(None, 0.1, memory=None)], 1, {"gpu_underused": "warning"}, None, 1),
    ([gpu(None, 0.1, memory=None)], None, {}, None, None),
    ([gpu(heat=0.2)], 1, {"gpu_throttled": "warning"}, 0.9, 1),
    ([gpu(cap=0.3)], 1, {}, 0.9, 1),
    ([gpu(cap=0.9)], 1, {"gpu_throttled": "note"}, 0.9, 1)])
def test_one_run(user, gpus, granted, findings, efficiency, needed):
    text, summary = report(user, gpus, granted)
    assert severities(summary) == findings
    assert summary["efficiency"]["gpu"] == pytest.approx(efficiency)
    assert summary["advice"]["gpus"] == needed
    assert (f"--gpus-per-node={needed} " in text) == bool(needed)
    # The request stays on one line, to be pasted.
    assert max(len(line) for line in text.splitlines()
               if line.strip() != summary["advice"]["request"]) <= 80


def test_a_rough_share_is_no_ground_for_blame(user):
    run = start([gpu(0, busy=0.6), gpu()], 2).tick(100, hz=0.2).end()
    run.records[-1]["quality"]["estimates"] = {"gpu0_job_ns": "others used it too"}
    user.write("run.jsonl", run.text())
    text, summary = summarize(user, "run.jsonl")
    assert severities(summary) == {} and "~: others used it too" in text


@pytest.mark.parametrize("share, expected", [(0.9, set()), (0.3, {"io_bound"})])
def test_cpus_that_wait_for_a_busy_gpu_are_no_fault(user, share, expected):
    waiting = dict(user_ns=lambda t: t * SECOND / 100, storage_wait_ns=lambda t: 0.8 * t * SECOND,
                   read_bytes=lambda t: t * 50 * MIB)
    assert set(severities(report(user, [gpu(share)], 1, **waiting)[1])) == expected
    assert severities(report(user, [gpu(share)], 1, user_ns=lambda t: 0)[1]) == {}


def test_the_table_and_the_memory_needed(user):
    text, summary = report(user, [gpu(memory=3), gpu(0.4, busy=0.7, memory=6, name=HOSTILE)], 2)
    assert re.search(r"gpu1 +40% +70% +50% +6.00 GiB +9.00 GiB +200 W +</script>", text)
    assert "which used 40.0 kJ" in text and "\x1b" not in text and "gpu0_" not in text
    assert summary["advice"]["gpu_memory_bytes"] == 6 * GIB and "65% of 2 GPUs" in text


def test_killed_runs_and_windows_have_the_table(user):
    user.write("run.jsonl", start([gpu(lambda t: max(t - 50, 0))]).tick(100, hz=1).text())
    assert re.search(r"gpu0 +50% ", summarize(user, "run.jsonl")[0])
    assert re.search(r"gpu0 +100% ", summarize(user, "--from", "60", "run.jsonl")[0])


def test_ranks_that_crowd_one_gpu_count_it_once(user):
    text, summary = report_ranks(user, [[gpu(0.2, busy=0.8, memory=2), gpu(**IDLE)]] * 4, 2)
    assert severities(summary) == {"gpu_shared": "warning"}
    assert "4 ranks used the same one on n0, while 1 other did no work" in " ".join(text.split())
    assert summary["efficiency"]["gpu"] == pytest.approx(0.4)
    assert (summary["advice"]["gpus"], summary["advice"]["gpu_memory_bytes"]) == (1, 8 * GIB)
    assert [(row["ranks"], row["totals"]["gpu_energy_uj"] // 10**9) for row in summary["gpus"]] == [
        (4, 20), (0, 20)]


def test_ranks_that_each_call_their_own_gpu0(user):
    text, summary = report_ranks(user, [[gpu(0.5 + n / 100, uuid=f"GPU-{n}")] for n in range(24)],
                                 granted=1, hosts=6)
    assert severities(summary) == {} and summary["advice"]["gpus"] == 4
    assert summary["efficiency"]["gpu"] == pytest.approx(0.615) and len(summary["gpus"]) == 24
    assert re.findall(r"GPU-(\d+) ", text) == "0 1 2 3 20 21 22 23".split()


def test_a_grant_without_the_option_gets_a_hint(user):
    env = dict(SLURM_JOB_ID="7", SLURM_CPUS_ON_NODE="1", SLURM_GPUS_ON_NODE="2")
    assert "--gpu measures them" in user.record("true", env=env).stderr
    text, summary = summarize(user, "run.jsonl")
    assert text.count("--gpu") == 1 and summary["advice"]["gpus"] == 2
    assert " --gres=gpu:2 " in summary["advice"]["request"]
    assert "--gpu" not in user.record("true", env=dict(env, SLURM_GPUS_ON_NODE="0")).stderr


def test_phases(user):
    run = start([gpu(lambda t: max(t - 51, 0))] * 2).mark("load").tick(50, hz=1).mark("train")
    user.write("run.jsonl", run.tick(100, hz=1).text())
    text = summarize(user, "run.jsonl")[0]
    assert re.search(r"load +~0.00 +4.00 GiB +~40\d W\ntrain +~1.96 ", text)


def test_compare_sets_all_gpus_against_all(user):
    for name, gpus in ("a", [gpu()] * 8), ("b", [gpu(memory=6)] * 4):
        user.write(f"{name}.jsonl", start(gpus).tick(100, hz=0.1).end().text())
    text = user.run("timem-report", "compare", "--fail-above", "gpu_memory_bytes=10%", "a.jsonl",
                    "b.jsonl", status=1).stdout
    assert re.search(r"GPU energy +160 kJ +80.0 kJ +-50.0%", text) and "gpu0" not in text
    assert re.search(r"GPU memory +4.00 GiB +6.00 GiB", text)


@pytest.mark.parametrize("gpus, shows_others", [([gpu()] * 8, False), ([gpu(0.4, 0.7)], True),
                                                ([gpu(None, 0.9, memory=None)], True)])
def test_plots_show_the_whole_device_only_if_it_differs(user, gpus, shows_others):
    user.write("run.jsonl", start(gpus).tick(20).end().text())
    text = user.run("timem-report", "plot", "run.jsonl").stdout
    assert bool(re.search(r"gpu0?_busy_percent", text.split("--metrics")[0])) == shows_others
    assert "_ns" not in text.split("--metrics")[0]


def test_exports_put_back_the_lag(user):
    run = start([gpu(lambda t: max(t - 11, 0))]).tick(20, hz=1)
    user.write("run.jsonl", run.text())
    user.run("timem-report", "export", "--format", "trace", "-o", "run.trace", "run.jsonl")
    events = json.loads((user.home / "run.trace").read_text())["traceEvents"]
    rise = next(event["ts"] for event in events if event["ph"] == "C"
                and event["name"] == "gpu0_job (s/s)" and any(event["args"].values()))
    assert rise == 10 * 10**6


def test_a_group_has_its_idle_gpu_hours(user):
    user.write("run.jsonl", start([gpu(0.75), gpu(**IDLE)], 2).tick(7200, hz=0.01).end().text())
    text, summary = summarize(user, "--by", "user", "run.jsonl")
    assert summary["groups"][0]["idle_gpu_ns"] == pytest.approx(2.5 * 3600 * SECOND, rel=1e-3)
    assert "Idle GPUs: 2.5 GPU-hours" in text and re.search(r"GPU-h .*\n.* 2\.5  gpu_unused", text)
