"""Findings on made-up histories: long jobs, many CPUs, and recordings older than `activity`."""
import random

import pytest

from harness import MIB
from summaries import findings_of, write_run
from synthetic import SECOND, Run

GIB = 1 << 30
HOUR = 3600


def judge(user, seconds=HOUR, code=0, granted=None, header=None, **metrics):
    """The findings by id. Without a `code`, the job still runs."""
    run = Run(job={"id": "7"} if granted else None, **metrics)
    run.records[0].update(header or {}, **({"allocation": granted} if granted else {}))
    run.tick(seconds, hz=5 if seconds <= 60 else 300 / seconds)
    user.write("run.jsonl", (run if code is None else run.end(code)).text())
    return findings_of(user, "run.jsonl")


def severities(findings):
    return {name: each["severity"] for name, each in findings.items()}


def works_until(end):
    return lambda t: min(t, end) * SECOND


@pytest.mark.parametrize("expected, run", [
    ({"stalled": "error"}, dict(code=143, user_ns=works_until(3000))),
    ({"stalled": "error"}, dict(seconds=5, code=124, user_ns=works_until(1))),
    ({"stalled": "warning"}, dict(code=None, user_ns=works_until(3000))),
    # It polls while it hangs, and writes a checkpoint as it dies.
    ({"stalled": "error"}, dict(code=143, user_ns=lambda t: (
        min(t, 600) + t / 200 + max(t - 3570, 0)) * SECOND)),
    ({}, dict(user_ns=works_until(3000))),
    ({}, dict(code=1, user_ns=works_until(3000))),
    ({}, dict(code=143, user_ns=works_until(3500))),
    ({}, dict(seconds=5, code=143, user_ns=works_until(3))),
    # It works for two minutes in every twelve, and is killed in a rest.
    ({}, dict(seconds=3590, code=143,
              user_ns=lambda t: (t // 720 * 120 + min(t % 720, 120)) * 1e9)),
    ({}, dict(code=143, user_ns=works_until(60), read_chars=lambda t: t * MIB)),
    ({}, dict(code=143, user_ns=works_until(60), voluntary_switches=lambda t: t * 500)),
    ({}, dict(code=143, user_ns=works_until(60), granted=dict(gpus=1))),
    ({"idle": "warning"},
     dict(user_ns=works_until(0.05), granted=dict(cpus=8, memory_bytes=9 * GIB))),
    ({"idle": "note"}, dict(code=143, user_ns=works_until(0.05))),
    ({}, dict(seconds=2, user_ns=works_until(0.001))),
    ({"io_bound": "note"}, dict(user_ns=lambda t: t * 0.1e9, read_bytes=lambda t: t * 50 * MIB,
                                voluntary_switches=lambda t: t * 400)),
    ({}, dict(read_bytes=lambda t: t * 50 * MIB, voluntary_switches=lambda t: t * 400))])
def test_time_without_progress(user, expected, run):
    assert severities(judge(user, **run)) == expected


def test_a_stall_in_storage_says_so(user):
    found = judge(user, code=143, user_ns=works_until(600),
                  storage_wait_ns=lambda t: max(t - 600, 0) * SECOND)
    assert set(found) == {"stalled"} and "storage" in found["stalled"]["text"]


def test_waiting_for_storage_is_a_warning_in_a_batch_job(user):
    found = judge(user, granted=dict(cpus=4), user_ns=lambda t: t * 0.2e9,
                  storage_wait_ns=lambda t: t * 0.8e9, read_bytes=lambda t: t * 50 * MIB)
    assert severities(found) == {"io_bound": "warning"}
    assert "80% of the time, to move 176 GiB at 50.0 MiB/s" in found["io_bound"]["text"]


@pytest.mark.parametrize("percent, expected", [(90, set()), (0, {"stalled"})])
def test_a_gpus_work_counts(user, percent, expected):
    run = Run(user_ns=works_until(20), gpu0_job_percent=lambda t: percent if t > 20 else 90)
    run.records[0]["allocation"] = dict(gpus=1)
    run.records[0]["metrics"][-1].update(
        metric="gpu_job_percent", instance="gpu0", unit="percent", kind="gauge")
    user.write("run.jsonl", run.tick(60).end(143).text())
    found = findings_of(user, "run.jsonl")
    assert {name for name in found if not name.startswith("gpu_")} == expected


NOISE = random.Random(1)


@pytest.mark.parametrize("is_growth, mib", [
    (True, lambda t: 100 + t),
    (True, lambda t: min(t, 60) * 50 + t),  # it loads, and then leaks
    (True, lambda t: 100 + t + t % 100 * 10),  # with garbage that is collected
    (True, lambda t: 100 + t // 200 * 200 + NOISE.uniform(0, 50)),
    (False, lambda t: 100 + min(t, 0.5 * HOUR)),
    (False, lambda t: 100 + min(t, 0.9 * HOUR)),
    (False, lambda t: 4000 * (1 - 0.5 ** (t / 300))),  # a cache that fills
    (False, lambda t: 100 + max(t - 0.8 * HOUR, 0)),  # it gathers its results
    (False, lambda t: 100 + 1000 * (t > 0.7 * HOUR)),
    (False, lambda t: 100 + t % 1000),
    (False, lambda t: 8000 + t / 20),
    (False, lambda t: NOISE.uniform(100, 4000))])
def test_only_a_steady_rise_to_the_end_is_growth(user, is_growth, mib):
    assert set(judge(user, rss_bytes=lambda t: mib(t) * MIB)) == (
        {"memory_growth"} if is_growth else set())


def test_growth_says_when_the_limit_comes(user):
    found = judge(user, code=None, rss_bytes=lambda t: (400 + t) * MIB,
                  granted=dict(memory_bytes=16 * GIB, time_s=24 * HOUR))
    assert severities(found) == {"memory_growth": "warning"}
    evidence = found["memory_growth"]["evidence"]
    assert evidence["bytes_per_s"] == pytest.approx(MIB)
    assert evidence["until_limit_ns"] == pytest.approx((16384 - 4000) * SECOND, rel=0.01)


def busy(cpus):
    return lambda t: t * cpus * SECOND


@pytest.mark.parametrize("expected, remedy, granted, run", [
    ({"serial": "warning"}, "--cpus-per-task=1;", dict(cpus=8), {}),
    ({"idle_cpus": "warning"}, "--cpus-per-task=3", dict(cpus=8), dict(user_ns=busy(3))),
    ({}, "", dict(cpus=8), dict(user_ns=busy(6))),
    ({}, "", dict(cpus=2, requested_cpus=1), {}),
    ({}, "", dict(cpus=8, gpus=1), {}),
    # Its threads want the CPUs and do not get them.
    ({}, "", dict(cpus=8), dict(runqueue_wait_ns=busy(6))),
    ({"serial": "note"}, "", dict(cpus=8, source="cgroup"), {}),
    ({"serial": "note"}, "", dict(cpus=8, before_s=2 * HOUR), {}),
    ({}, "", dict(cpus=8, memory_bytes=64 * GIB), dict(seconds=5, code=1)),
    ({}, "", dict(cpus=8, memory_bytes=64 * GIB), dict(seconds=2)),
    ({"excess_memory": "warning"}, "--mem=128M", dict(memory_bytes=8 * GIB), {}),
    ({"excess_memory": "note"}, "--mem=128M", dict(memory_bytes=2 * GIB), {}),
    ({"excess_memory": "note"}, "", dict(memory_bytes=60 * GIB),
     dict(header={"machine": {"memory_bytes": 64 * GIB}})),
    ({}, "", dict(memory_bytes=GIB), {}),
    ({}, "", dict(memory_bytes=8 * GIB, partial=True), {}),
    ({}, "", dict(memory_bytes=8 * GIB), dict(rss_bytes=lambda t: 5 * GIB)),
    ({"excess_time": "note"}, "--time=01:16:00", dict(time_s=24 * HOUR), {}),
    ({}, "", dict(time_s=2 * HOUR), {}),
    ({}, "", dict(time_s=24 * HOUR, before_s=HOUR), {}),
    ({}, "", dict(time_s=24 * HOUR), dict(code=None)),
    ({}, "", dict(time_s=24 * HOUR), dict(seconds=60))])
def test_what_was_granted_and_not_used(user, expected, remedy, granted, run):
    found = judge(user, granted=granted, **run)
    found.pop("contended", None)
    assert severities(found) == expected
    assert all(remedy in each["remedy"] for each in found.values())


def test_a_running_job_can_be_oversubscribed(user):
    found = judge(user, code=None, header={"machine": {"allowed_cpus": 2}}, user_ns=busy(2),
                  runqueue_wait_ns=busy(6))
    assert found["oversubscribed"]["evidence"]["busy_threads"] == 8


@pytest.mark.parametrize("before, words, remedy", [
    (96, "reached its time limit of 1m 40s", "Request at least --time=00:03:00"),
    (0, "cancelled or preempted", None)])
def test_term_is_set_against_the_time_limit(user, before, words, remedy):
    write_run(user, "run.jsonl", rss=(9, 9), signal=15, summary={"signals": {"TERM": 1}},
              header={"allocation": dict(time_s=100, before_s=before)})
    finding, = findings_of(user, "run.jsonl").values()
    assert words in finding["text"] and finding["remedy"] == remedy


def judge_ranks(user, *runs, **common):
    for rank, run in enumerate(runs):
        write_run(user, f"run.rank{rank}.jsonl", rank=rank, size=len(runs),
                  **{"rss": (9,) * 10, "cpu": 10, **common, **run})
    return findings_of(user, ".")


TOLD = dict(signal=15, summary={"signals": {"TERM": 1}})


def test_a_rank_that_was_told_to_end_is_not_the_one_that_failed(user):
    found = judge_ranks(user, dict(TOLD, start=-1), dict(signal=11, host="n2"), TOLD)
    assert set(found) == {"rank_failed"}
    assert found["rank_failed"]["text"] == (
        "Rank 1 on n2 failed first, after 10.0 s: killed by SIGSEGV. "
        "The launcher then ended 2 other ranks")
    assert set(judge_ranks(user, TOLD, dict(TOLD, signal=None, code=1), TOLD)) == {"outside_signal"}


def test_ranks_that_outlive_a_failure_are_a_waste(user):
    found = judge_ranks(user, dict(code=1), dict(TOLD, rss=(9,) * 200, cpu=200))
    assert "--kill-on-bad-exit" in found["rank_failed"]["remedy"]


def test_a_grant_is_judged_for_the_whole_job(user):
    granted = {"allocation": dict(cpus=8, memory_bytes=16 * GIB, ranks=2)}
    found = judge_ranks(user, {}, {}, header=granted)
    assert severities(found) == {"serial": "warning", "excess_memory": "warning"}
    assert "--ntasks=2 --cpus-per-task=1" in found["serial"]["remedy"]
    assert "OMP_NUM_THREADS=4" in found["serial"]["remedy"] and "rank" not in found["serial"]
    uneven = judge_ranks(user, dict(cpu=40, rss=(12000,) * 10), dict(cpu=20), header=granted)
    assert not set(uneven) & {"serial", "idle_cpus", "excess_memory"}


@pytest.mark.parametrize("other_works_until, severity", [(12, "warning"), (200, "note")])
def test_a_job_has_stalled_only_if_no_rank_works(user, other_works_until, severity):
    for rank, end in enumerate([10, other_works_until]):
        run = Run(job={"id": "7", "rank": rank, "size": 2}, user_ns=works_until(end))
        user.write(f"{rank}.jsonl", run.tick(200, hz=1).text())
    found = findings_of(user, ".")
    assert found["stalled"]["severity"] == severity
    assert ("stayed busy" in found["stalled"]["text"]) == (severity == "note")
