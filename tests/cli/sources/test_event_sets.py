"""The sets of -e on scripted counts. Under the shim, each event counts at a given rate for each
nanosecond of CPU time; 0 is cycles, and 1 is instructions."""
import json

import pytest
from pytest import approx

from pmu import cpuinfo, require_perf, shim
from synthetic import SECOND, Run
from test_counters import needs_papi, needs_pfm, zen3

ALL = "flops,stalls,memory"
JOB = ["--", "work", "burn", "0.03"]
SPR = "GenuineIntel-06-8F"
INTEL = {0: 1, 1: 2, 0x3c7: 0.1, 0x4c7: 0.2, 0x18c7: 0.3, 0x60c7: 0.4, 0x80c7: 0.5, 0x19c: 0.5,
         0x2c2: 2, 0x60006a3: 0.62, 0x412e: 0.01}
RAPIDS = {**INTEL, 0x60006a3: 0, 0x9000947: 0.62, 0x1a4: 6, 0x2a4: 3.2, 0x4a4: 0.3}
ZEN = {0: 1, 1: 2, 0xf03: 9, 0x10a: 0.01, 0x20a: 0.02, 0x30a: 0.03, 0x40a: 0.04,
       0x100a: 0.1, 0x200a: 0.05, 0x300a: 0.15, 0x400a: 0.4, 0x1000001a0: 0.5, 0x100001ea0: 2,
       0x1000060a0: 1, 0x7aa: 2.5, 0xc1: 2.2, 0xa2d6: 0.3, 0x4843: 0.01, 0x485a: 0.02,
       0x4844: 0.04, 0x100004865: 0.05}
ARM = {0: 1, 1: 2, 0x80c1: 1, 0x80c0: 3, 0x75: 0.1, 0x74: 0.2, 0x8006: 0.4, 0x23: 0.1, 0x24: 0.4,
       0x3f: 3, 0x3e: 1, 0x3d: 2, 0x3b: 2.5, 0x3a: 2, 0x10: 0.01, 0x4005: 0.2, 0x37: 0.01,
       0x17: 0.05, 0x18: 0.02, 0x325: 0.01, 0x326: 0.005, 0x180: 0.3, 0x8002: 0.5}
COLUMNS = ["flop", "scalar_instructions", "vector_instructions", "slots", "work_slots",
           "front_end_slots", "back_end_slots", "wrong_guess_slots", "memory_stall_cycles",
           "last_cache_misses", "memory_traffic_bytes"]
NO = None
# Each column for one cycle.
CASES = {
    "GenuineIntel-06-55": ({**INTEL, 0x10e: 2.2, 0x10d: 0.05},
                           [12.9, 0.1, 1.4, 4, 2, 0.5, 1.1, 0.4, 0.62, 0.01, 0.64]),
    "GenuineIntel-06-55+SMT": ({**INTEL, 0x10e: 2.2, 0x10d: 0.05, 0x13c: 0.04, 0x23c: 0.03},
                               [12.9, 0.1, 1.4, 3.5, 2, 0.5, 0.6, 0.4, 0.62, 0.01, 0.64]),
    "GenuineIntel-06-6A": ({**INTEL, 0x1a4: 5, 0x2a4: 2.1},
                           [12.9, 0.1, 1.4, 5, 2, 0.5, 2.1, 0.4, 0.62, 0.01, 0.64]),
    **dict.fromkeys([SPR, "GenuineIntel-06-CF", "GenuineIntel-06-AD"],
                    (RAPIDS, [12.9, 0.1, 1.4, 6, 2, 0.5, 3.2, 0.3, 0.62, 0.01, 0.64])),
    "AuthenticAMD-17-31": (ZEN, [9, *[NO] * 8, 0.03, 1.92]),
    "AuthenticAMD-19-01": (ZEN, [9, *[NO] * 8, 0.04, 2.56]),
    "AuthenticAMD-19-11": (ZEN, [9, 0.1, 0.7, 5, 2.2, 0.5, 2, 0.3, 0.3, 0.04, 2.56]),
    "AuthenticAMD-1A-02": ({**ZEN, 0x100001ea0: 4},
                           [9, 0.1, 0.7, 7, 2.2, 0.5, 4, 0.3, 0.3, 0.05, 3.2]),
    "Arm-41-D0C-r3p1": (ARM, [NO, 0.1, 0.2, 1, NO, 0.1, 0.4, NO, NO, 0.01, 0.64]),
    "Arm-41-D40-r1p1": (ARM, [7, 0.1, 0.6, 8, 4, 0.68, 2, 1.32, 0.2, 0.01, 0.64]),
    "Arm-41-D49-r0p0": ({**ARM, 0x3f: 4, 0x3e: 2},
                        [4, 0.1, 0.6, 5, 1.6, 0.95, 1.85, 0.6, 0.2, 0.01, 0.64]),
    "Arm-41-D49-r0p3": (ARM, [4, 0.1, 0.6, 5, 1.6, 0.95, 1.85, 0.6, 0.2, 0.01, 0.64]),
    "Arm-41-D4F-r0p0": (ARM, [4, 0.1, 0.6, 8, 4, 0.92, 1.76, 1.32, 0.2, 0.01, 0.64]),
    "Arm-46-001-r1p0": (ARM, [13, 0.1, 0.7, 1, NO, 0.1, 0.4, NO, 0.3, 0.035, 14.08]),
}


@pytest.fixture(autouse=True)
def perf_events(user):
    require_perf(user)


def scripted(user, cpu=SPR, rates=RAPIDS, counters=32, **settings):
    user.write("cpuinfo", cpuinfo(cpu.split("+")[0]))
    user.write("smt", f"{cpu.endswith('+SMT'):d}\n")
    return shim(user, cpuinfo=user.home / "cpuinfo", smt=user.home / "smt", counters=counters,
                **settings,
                rates=" ".join(f"{code}={rate}" for code, rate in rates.items()))


def per_cycle(run):
    return [run.totals[name] and run.totals[name] / run.totals["core_cycles"] for name in COLUMNS]


@pytest.mark.parametrize("cpu", CASES)
def test_each_cpus_formulas(user, cpu):
    rates, expected = CASES[cpu]
    run = user.record("-e", ALL, *JOB, env=scripted(user, cpu, rates))
    assert per_cycle(run) == approx(expected, rel=0.01)
    for name, value in zip(COLUMNS, expected):
        assert value or "no event" in run.quality["unavailable"][name]


def test_the_summary_says_it_in_words(user):
    run = user.record("--report", "summary", "-e", "flops", "STALLS", "memory", *JOB[1:],
                      env=scripted(user))
    words = " ".join(run.stderr.split())
    assert "FLOP/s, 93% in vector instructions" in words
    assert "33% work, 8% front end, 53% back end, 5% wrong guesses" in words
    assert "waited for memory in 62% of cycles, at least " in words
    assert "Instructions per cycle 2.00" in words
    report = json.loads(user.run("timem-report", "summary", "--json", "run.jsonl").stdout)
    assert report["derived"]["flops"]["value"] == approx(
        1e9 * run.totals["flop"] / run.totals["t_ns"])
    assert list(run.quality["lower_bounds"]) == ["memory_traffic_bytes"]


@needs_pfm
def test_sets_take_turns_with_other_events(user):
    run = user.record("-e", ALL + ",perf::BRANCHES", *JOB, env=scripted(user, counters=4))
    assert per_cycle(run) == approx(CASES[SPR][1], rel=0.01)
    assert {*COLUMNS, "perf::BRANCHES"} <= set(run.quality["estimates"])
    assert f"{run.totals['flop']} flop (estimate)" in run.stderr
    assert ", at least ~" in user.run("timem-report", "summary", "run.jsonl").stdout


@pytest.mark.parametrize("change, withheld, reason", [
    ({0x80c7: 5}, COLUMNS[:3], "cycles allow"),
    ({0x2a4: 1}, COLUMNS[3:8], "did not add up"),
    ({0x2a4: 5}, COLUMNS[3:8], "did not add up"),
    (dict.fromkeys([0x1a4, 0x2a4, 0x4a4, 0x19c, 0x2c2], 0), COLUMNS[3:8], "stayed at 0"),
    ({0x9000947: 1.5}, COLUMNS[8:], "did not fit"),
    ({0x9000947: 0, 0x412e: 0}, COLUMNS[8:], "stayed at 0"),
    (dict.fromkeys(set(RAPIDS) - {0, 1}, 0), COLUMNS, "stayed at 0"),
])
def test_an_impossible_result_is_withheld(user, change, withheld, reason):
    run = user.record("-f", 50, "-e", ALL, *JOB, env=scripted(user, rates={**RAPIDS, **change}))
    assert [name for name in COLUMNS if run.totals[name] is None] == withheld
    assert all(reason in run.quality["unavailable"][name] for name in withheld)
    assert run.samples[-1][withheld[0]] is None


def test_events_that_never_ran_give_nulls(user):
    run = user.record("-e", ALL, *JOB, env=scripted(user, counters=0))
    assert all(run.totals[name] is None and "no turn" in run.quality["unavailable"][name]
               for name in COLUMNS)


@pytest.mark.parametrize("settings, reason", [
    ({"pmus": ()}, "virtual PMU"), ({"forbid": 1}, "perf_event_paranoid"),
    pytest.param({"cpu": "GenuineIntel-06-01", "absent": 1}, "", id="unknown")])
def test_one_line_says_why_nothing_is_counted(user, settings, reason):
    run = user.record("-e", ALL, *JOB, env=scripted(user, **settings))
    assert run.stderr.count("cannot count") == 1 and reason in run.stderr.splitlines()[0]
    assert "cannot count flops, stalls, memory: " in run.stderr
    assert per_cycle(run) == [None] * len(COLUMNS)


@needs_papi
def test_another_cpu_gets_papis_presets(user):
    run = user.record("-e", "flops", *JOB,
                      env={**zen3(user), **scripted(user, "AuthenticAMD-1A-50", ZEN)})
    assert run.totals["flop"] == approx(9 * run.totals["core_cycles"], rel=0.01)
    assert "PAPI" in run.quality["estimates"]["flop"]


@pytest.mark.parametrize("settings, counts", [
    ({}, True), ({"pmus": ()}, False), ({"cpu": "GenuineIntel-06-01"}, False)])
def test_why_turns_the_sets_on_where_they_count(user, settings, counts):
    run = user.record("--why", *JOB, env=scripted(user, **settings))
    assert ("flop" in run.totals) == ("FLOP/s" in run.stderr) == counts
    assert "cannot count" not in run.stderr


def test_ranks_add_up_and_their_work_may_be_spinning(user):
    for rank in 0, 1:
        user.run("timem", "-q", "-o", "ranks/%r.jsonl", "-e", ALL, *JOB,
                 env={**scripted(user), "PMI_RANK": str(rank), "PMI_SIZE": "2"})
    assert "33% work or spinning" in user.run("timem-report", "summary", "ranks").stdout


def test_a_share_leaves_out_the_ranks_that_lack_its_part(user):
    """Rank 1 does three quarters of the work, and has only its cycles counted."""
    (user.home / "ranks").mkdir(mode=0o755)
    parts = {"core_instructions": 2, "memory_stall_cycles": 0.6, "slots": 4, "work_slots": 3,
             "flop": 5}
    for rank, cpus in enumerate([1, 3]):
        rates = {"user_ns": cpus, "core_cycles": cpus, **(dict.fromkeys(parts) if rank else parts)}
        run = Run(job={"id": "7", "rank": rank, "size": 2, "launcher": "slurm"},
                  **{name: lambda t, rate=rate: rate and rate * t * SECOND
                     for name, rate in rates.items()})
        user.write(f"ranks/{rank}.jsonl", run.tick(10).end().text())
    words = " ".join(user.run("timem-report", "summary", "--all", "ranks").stdout.split())
    assert "in ~60% of cycles" in words and "~75% work" in words
    assert ">=5.00 GFLOP/s" in words
    compared = " ".join(user.run("timem-report", "compare", "ranks", "ranks").stdout.split())
    assert "Instructions per cycle ~2.00 ~2.00" in compared


def synthetic(user, seconds=10, **rates):
    rates = {"core_cycles": 1, "core_instructions": 2, "scalar_instructions": 0.4,
             "vector_instructions": 0.6, "memory_stall_cycles": 0.1, "last_cache_misses": 1e-5,
             **rates}
    run = Run(**{name: lambda t, rate=rate: rate * t * SECOND for name, rate in rates.items()})
    user.write("run.jsonl", run.tick(seconds).end().text())
    return "run.jsonl"


@pytest.mark.parametrize("rates, words", [
    ({"user_ns": 1}, "75% work\n"),
    ({"user_ns": 4}, "75% work or spinning"),  # as with timem outside mpirun
    ({"last_cache_misses": 0.001}, "waited for memory in 10%"),
    ({}, "waited for its caches in 10%"),
])
def test_the_summary_claims_no_more_than_counters_can_tell(user, rates, words):
    assert words in user.run("timem-report", "summary",
                             synthetic(user, slots=4, work_slots=3, **rates)).stdout


@pytest.mark.parametrize("rates, seconds, expected", [
    ({}, 10, []),
    ({"memory_stall_cycles": 0.62, "last_cache_misses": 0.004}, 10, ["memory_bound"]),
    ({"memory_stall_cycles": 0.62, "last_cache_misses": 0.004}, 1, []),
    ({"memory_stall_cycles": 0.62}, 10, []),  # it waited for a cache
    ({"scalar_instructions": 0.8, "vector_instructions": 0.01}, 10, ["scalar_code"]),
    ({"scalar_instructions": 0.05, "vector_instructions": 0}, 10, []),  # an interpreter
    ({"scalar_instructions": 0.8, "vector_instructions": 0, "memory_stall_cycles": 0.62,
      "last_cache_misses": 0.004}, 10, ["memory_bound"]),
])
def test_the_findings(user, rates, seconds, expected):
    path = synthetic(user, seconds, **rates)
    report = json.loads(user.run("timem-report", "summary", "--json", path).stdout)
    assert [finding["id"] for finding in report["findings"]] == expected
    assert all(finding["remedy"] for finding in report["findings"])


def test_check_names_each_gap(user):
    out = user.run("timem", "--check", env={**shim(user, forbid=1), "SLURM_JOB_ID": "7",
                                            "SLURM_MEM_PER_NODE": "2048"})
    words = " ".join(out.stdout.split())
    assert out.stderr == "" and "Grant yes from the scheduler" in words and "2.00 GiB" in words
    assert "Stacks no" in words and "Counters no" in words and "perf_event_paranoid" in words
    assert all(f"\n{label} " in out.stdout for label in ("Cgroup", "GPUs", "Energy"))


@pytest.mark.deep
def test_check_catches_counters_that_count_wrongly(user):
    """No scalar instruction is counted here, whatever the loop does."""
    out = user.run("timem", "--check", env=scripted(user, rates={**RAPIDS, 0x3c7: 0}), status=1)
    rows = {tuple(line.split()[1:3]): line.split()[-1] for line in out.stdout.splitlines() if line}
    assert rows["scalar", "scalar_instructions"] == "WRONG"
    assert rows["chase", "memory_stall_cycles"] == "ok"
