"""The real PAPI and kernel, on a PMU that counts instructions exactly and two cycles for each.

Its other events exist and hold a counter, but stay 0."""
import pytest
from machine import wait_until
from pmu import cpuinfo
from pytest import approx

M = 1_000_000
# Fast sampling reads the counters as a group.
both_rates = pytest.mark.parametrize("rate", [10, 200])
# Presets that take one counter each.
OTHERS = ["PAPI_L1_ICM", "PAPI_L1_DCR", "PAPI_L1_DCW", "PAPI_BR_MSP", "PAPI_LD_INS", "PAPI_SR_INS",
          "PAPI_L2_DCM"]
DEFINITIONS = """CPU,arm_ac57
EVENT,MY_INS,NOT_DERIVED,INST_RETIRED
EVENT,MY_SUM,DERIVED_ADD,INST_RETIRED,CPU_CYCLES
EVENT,MY_DIFFERENCE,DERIVED_SUB,CPU_CYCLES,INST_RETIRED
EVENT,MY_POSTFIX,DERIVED_POSTFIX,N0|5|*|N1|2|/|-|,INST_RETIRED,CPU_CYCLES
EVENT,MY_INFIX,DERIVED_INFIX,(N0+N1)*2,INST_RETIRED,CPU_CYCLES
EVENT,MY_NESTED,DERIVED_ADD,MY_POSTFIX,PAPI_TOT_INS
"""
PER_INSTRUCTION = {"MY_INS": 1, "MY_SUM": 3, "MY_DIFFERENCE": 1, "MY_POSTFIX": 4, "MY_INFIX": 6,
                   "MY_NESTED": 5}


@pytest.fixture
def guest(pmu_guest):
    return pmu_guest


@pytest.fixture
def defined(guest):
    return {"PAPI_USER_EVENTS_FILE": guest.write("events.csv", DEFINITIONS)}


def start_monitor(guest, counters):
    monitor = guest.start("monitor", counters, privileged=True)
    wait_until(monitor.stdout)


def test_the_defaults_count_every_thread_and_process(guest):
    run = guest.record("retire", "tree", 50)
    assert run.totals["counters"] == {"PAPI_TOT_INS": approx(200 * M, rel=0.002),
                                      "PAPI_TOT_CYC": approx(400 * M, rel=0.002)}
    assert "estimates" not in run.quality
    assert run.header["machine"]["cpu_model"] == "Arm Cortex-A57"


@both_rates
def test_derived_events_are_exact(guest, defined, rate):
    names = [*PER_INSTRUCTION, "PAPI_L1_DCA", "PAPI_TOT_INS"]
    run = guest.record("-f", rate, "-e", ",".join(names), "--", "retire", "tree", 50, env=defined)
    counts = run.totals["counters"]
    assert [row["backend"] for row in run.header["counters"]] == ["papi"] * 7 + ["perf"]
    assert counts["MY_INS"] == approx(counts["PAPI_TOT_INS"], rel=0.0002)
    for name, factor in PER_INSTRUCTION.items():
        assert counts[name] == approx(factor * 200 * M, rel=0.003), name
    assert counts["PAPI_L1_DCA"] == 0 and "estimates" not in run.quality
    series = [sample["counters"]["MY_SUM"] for sample in run.samples]
    assert series == sorted(series) and len(set(series)) > 3


def test_papi_works_out_the_same_from_the_definitions(guest, defined):
    counts = guest.run("papi_count", 50, *PER_INSTRUCTION, env=defined).stdout.split()
    assert [int(count) / (50 * M) for count in counts] == approx(
        list(PER_INSTRUCTION.values()), rel=0.003)


@both_rates
def test_multiplexed_events_are_close_and_marked(guest, defined, rate):
    names = ["MY_INS", "MY_SUM", "PAPI_TOT_INS", *OTHERS]
    run = guest.record("-f", rate, "-e", ",".join(names), "--", "retire", 400, env=defined)
    counts = run.totals["counters"]
    assert [counts[name] for name in names[:3]] == approx([400 * M, 1200 * M, 400 * M], rel=0.03)
    assert list(run.quality["estimates"]) == names


@both_rates
@pytest.mark.parametrize("taken, error", [(5, 0.03), (6, 0.1)])
def test_counters_lost_to_a_monitor_give_an_estimate(guest, defined, rate, taken, error):
    """With one counter left the events must take turns. With none, only the start is known."""
    names = ["MY_INS", "PAPI_L1_ICM", "PAPI_TOT_INS"]
    job = guest.start("timem", "-o", "run.jsonl", "-f", rate, "-e", ",".join(names), "--",
                      "retire", 35, "pause", 365, env=defined)
    wait_until(lambda: guest.exists("paused"))
    start_monitor(guest, taken)
    guest.write("resume", "")
    assert "MY_INS (estimate)" in job.finish().stderr
    run = guest.recording()
    for name in "MY_INS", "PAPI_TOT_INS":
        assert run.totals["counters"][name] == approx(400 * M, rel=error)
    share = float(run.quality["estimates"]["MY_INS"].split("%")[0].split()[-1])
    assert share == approx(39 if taken == 5 else 9, abs=5)


@both_rates
def test_events_that_never_fit_together_take_turns(guest, defined, rate):
    start_monitor(guest, 5)
    run = guest.record("-f", rate, "-e", "MY_INS,PAPI_L1_DCM,PAPI_L1_ICM", "--", "retire", 200,
                       env=defined)
    assert run.totals["counters"]["MY_INS"] == approx(200 * M, rel=0.03)
    assert "MY_INS" in run.quality["estimates"]


@both_rates
def test_a_job_that_uses_papi_keeps_every_counter(guest, rate):
    job = ["papi_count", 50, "PAPI_TOT_INS", *OTHERS[:5]]
    assert guest.run(*job, OTHERS[5], status=1).stderr.startswith(OTHERS[5])
    run = guest.record("-f", rate, "-e", "PAPI_SR_INS,PAPI_L2_DCM", "--", *job)
    assert int(run.stdout.split()[0]) == approx(50 * M, rel=0.001)
    assert list(run.quality["estimates"]) == ["PAPI_SR_INS", "PAPI_L2_DCM"]


def test_a_group_stays_exact_while_tasks_come_and_go(guest, defined):
    run = guest.record("-f", 1000, "-e", "MY_INS,PAPI_TOT_INS,PAPI_TOT_CYC", "--",
                       "retire", "tree", *[1] * 50, env=defined)
    series = [sample["counters"]["MY_INS"] for sample in run.samples]
    assert series == sorted(series) and series[-1] == approx(200 * M, rel=0.005)
    assert "estimates" not in run.quality


def test_a_native_event_is_still_known_after_papi_has_failed(guest):
    """Under Debian's default setting PAPI gives up, even for root, and shuts libpfm4 down."""
    words = ["-e", "INST_RETIRED:u,PAPI_L1_ICM,CPU_CYCLES:u", "--", "retire", 50]
    guest.shell("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    try:
        refused, allowed = guest.record(*words), guest.record(*words, privileged=True)
    finally:
        guest.shell("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    assert "perf_event_paranoid" in refused.quality["unavailable"]["CPU_CYCLES:u"]
    assert allowed.totals["counters"] == {"INST_RETIRED:u": approx(50 * M, rel=0.005),
                                          "PAPI_L1_ICM": None,
                                          "CPU_CYCLES:u": approx(100 * M, rel=0.005)}


@pytest.fixture
def as_a64fx(guest):
    """That CPU's row has more events than there are counters."""
    path = guest.write("cpuinfo", cpuinfo("Arm-46-001-r1p0"))
    guest.shell(f"busybox mount --bind {path} /proc/cpuinfo")
    yield
    guest.shell("busybox umount /proc/cpuinfo")


def test_the_sets_take_turns_and_events_that_stay_0_are_withheld(guest, as_a64fx):
    run = guest.record("-e", "flops,stalls,memory", "--", "retire", 400)
    assert run.header["event_sets_cpu"] == "Fujitsu A64FX"
    assert run.totals["core_instructions"] == approx(400 * M, rel=0.05)
    assert run.totals["core_cycles"] == approx(800 * M, rel=0.05)
    assert "core_cycles" in run.quality["estimates"]
    for name in "flop", "back_end_slots", "memory_traffic_bytes":
        assert run.totals[name] is None and "stayed at 0" in run.quality["unavailable"][name]


def test_the_sets_on_a_cpu_without_a_row_say_so(guest):
    run = guest.record("-e", "stalls", "--", "retire", 50)
    assert "cannot count stalls: timem does not know this CPU" in run.stderr
    assert run.totals["slots"] is None
    assert run.totals["core_instructions"] == approx(50 * M, rel=0.005)


def test_check_fails_counters_that_stay_0(guest, as_a64fx):
    out = guest.run("timem", "--check", status=1).stdout
    rows = [line.split() for line in out.splitlines()
            if line.startswith(("flops", "stalls", "memory "))]
    assert "Counters  yes  Fujitsu A64FX" in out
    assert len(rows) == 8 and all(row[-1] == "WRONG" for row in rows)


def test_check_names_a_cpu_without_a_row(guest):
    words = " ".join(guest.run("timem", "--check").stdout.split())
    assert "(Arm-41-D07-" in words and "no -e stalls: timem does not know this CPU" in words


def test_check_finds_the_cgroup_and_its_limit(guest):
    group = "/sys/fs/cgroup/checked"
    guest.shell(f"mkdir {group}; echo 512M >{group}/memory.max")
    out = guest.run("sh", "-c", f"echo $$ >{group}/cgroup.procs; exec timem --check",
                    privileged=True).stdout
    assert "Cgroup    yes  version 2, memory limit 512 MiB" in out
