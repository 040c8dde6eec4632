"""timem-report compare on folders, and absolute gates. tests/unit/gate.c has the error rates."""
import itertools
import re
import shutil

import pytest

from harness import MIB, strict_json
from summaries import summarize, write_run
from synthetic import SECOND

STARTS = itertools.count(0, 100)
STEADY = [10.0, 10.1, 10.2]


def repeats(user, folder, cpus, size=1, name="run", **run):
    """A run for each of `cpus`, which are the seconds of each of its ranks."""
    (user.home / folder).mkdir(mode=0o755, exist_ok=True)
    for number, cpu in enumerate(cpus):
        start = next(STARTS)
        for rank in range(size):
            write_run(user, f"{folder}/{name}{number}.rank{rank}.jsonl", rank, size, start=start,
                      cpu=cpu, job_id=None, **run)


def compare(user, *gates, words=(), sides=("base", "new"), status=0):
    return user.run("timem-report", "compare", *words, *[f"--fail-above={gate}" for gate in gates],
                    *sides, status=status)


def as_json(user, *gates, **options):
    return strict_json(compare(user, *gates, words=["--json"], **options).stdout)


def cells(text, label):
    return re.split(r"\s{2,}", re.search(rf"^{label}  .*", text, re.M)[0])[1:]


def test_repeats_give_medians_and_spreads_and_fail_beyond_the_noise(user):
    repeats(user, "base", [10, 9.5, 10.5])
    repeats(user, "new", [12, 13, 12.5, 12.1])
    text = compare(user, "cpu=5%", status=1).stdout
    assert "Base  base, 3 runs: ./app" in text and "Too few" not in text
    assert cells(text, "CPU time") == ["10.0 s", "10%", "12.3 s", "8.1%", "+23.0%"]
    assert "FAIL  cpu_ns +23.0%, limit +5% (likely +14.3% to +36.8%)\n" in text
    result = as_json(user, "cpu=5%", status=1)
    assert (result["base"]["path"], result["base"]["runs"], result["new"]["runs"]) == ("base", 3, 4)
    assert result["metrics"]["cpu_ns"]["spread"]["new"] == {"min": 12 * SECOND, "max": 13 * SECOND}
    gate, = result["gates"]
    assert gate["doubts"] == [] and gate["low_percent"] == pytest.approx(100 * (12 / 10.5 - 1))


def test_a_change_that_noise_could_explain_passes_but_not_silently(user):
    repeats(user, "base", [10, 9, 12])
    repeats(user, "new", [11, 9.5, 13])
    result = compare(user, "cpu=5%", "cpu=15%")
    assert cells(result.stdout, "CPU time")[-2:] == ["+10.0%", "within noise"]
    assert re.search(r"^ok\?   cpu_ns \+10.0%, limit \+5% .*\n +above the limit, but noise.*\n"
                     r"ok    cpu_ns \+10.0%, limit \+15%", result.stdout, re.M)
    assert result.stderr.count("noise could explain") == 1
    gates = as_json(user, "cpu=5%", "cpu=15%")["gates"]
    assert [gate["doubts"] for gate in gates] == [["noise"], []]


def test_one_gate_does_not_sway_another(user):
    repeats(user, "base", STEADY)
    repeats(user, "new", [11, 11.1, 11.2])
    gates = as_json(user, "time=5%", "cpu=5%", "rss=5%", "rss=1G", status=1)["gates"]
    assert [gate["failed"] for gate in gates] == [False, True, False, False]


@pytest.mark.parametrize("cpu, status, verdict, warning", [
    (10, 0, "ok?", "may have passed by noise"), (10.65, 0, "ok?", "noise could explain"),
    (11, 1, "FAIL", "may have failed by noise")])
def test_a_single_run_is_judged_against_every_repeat_and_called_too_few(user, cpu, status, verdict,
                                                                        warning):
    repeats(user, "base", STEADY)
    write_run(user, "one.jsonl", cpu=cpu)
    result = compare(user, "cpu=5%", sides=["base", "one.jsonl"], status=status)
    assert "Too few runs to tell a change from noise: record 3 or more" in result.stdout
    assert re.search(rf"^{re.escape(verdict)} .*too few runs to be sure", result.stdout, re.M)
    assert warning in result.stderr


def test_two_recordings_are_a_plain_comparison_that_admits_to_noise(user):
    write_run(user, "base", cpu=10)
    write_run(user, "new", cpu=10.4)
    result = compare(user, "cpu=5%")
    assert result.stdout.endswith("\nok    cpu_ns +4.0%, limit +5%\n") and result.stderr == ""
    assert "Too few runs" in result.stdout
    assert "may have failed by noise" in compare(user, "cpu=3%", status=1).stderr
    assert "Too few runs" not in compare(user, "rss=5%", "cpu=1h").stdout


def test_ranks_are_merged_as_summary_merges_them(user):
    repeats(user, "base", [10], size=4, rss=(10, 20))
    repeats(user, "new", [6], size=8, rss=(10, 30, 5))
    result = as_json(user, "cpu=19%", status=1)
    assert (result["new"]["ranks"], result["new"]["runs"]) == (8, 1)
    assert result["metrics"]["cpu_ns"] == {"base": 40 * SECOND, "new": 48 * SECOND,
                                           "change_percent": 20}
    for side in "base", "new":
        totals = summarize(user, side)[1]["totals"]
        del totals["counters"]
        assert {name: result["metrics"][name][side] for name in totals} == totals
    assert "New   new, 8 ranks: ./app" in compare(user).stdout


def test_memory_is_the_peak_of_the_ranks_together(user):
    for side in "base", "new":
        (user.home / side).mkdir(mode=0o755)
        for rank, rss in enumerate([(200, 1, 1, 1), (1, 1, 200, 1)]):
            write_run(user, f"{side}/{rank}.jsonl", rank, 2, rss=rss)
    assert "ok    rss_bytes 201 MiB, limit 300 MiB" in compare(user, "memory=300M").stdout


@pytest.mark.parametrize("gate", ["memory=50M", "rss=50M", "rss_bytes=100%"])
def test_a_memory_gate_sees_a_peak_that_fell_between_samples(user, gate):
    write_run(user, "base", rss=(3,))
    write_run(user, "new", rss=(3,), totals={"peak_rss_bytes": 100 * MIB})
    assert cells(compare(user, gate, status=1).stdout, "Memory")[:2] == ["3.00 MiB", "100 MiB"]


def test_each_step_of_a_job_is_a_repeat(user):
    for side in "base", "new":
        (user.home / side).mkdir(mode=0o755)
        for step, cpu in enumerate(STEADY):
            write_run(user, f"{side}/{step}.jsonl", start=next(STARTS), cpu=cpu,
                      header={"job": {"id": "7", "step": str(step), "rank": 0, "size": 1}})
    result = as_json(user)
    assert (result["new"]["runs"], result["metrics"]["cpu_ns"]["new"]) == (3, 10.1 * SECOND)


def test_repeats_of_a_job_may_share_a_folder_or_have_one_each(user):
    repeats(user, "base", STEADY, size=2)
    (user.home / "new").mkdir(mode=0o755)
    for cpu in 12, 13, 14:
        repeats(user, f"new/{cpu}", [cpu], size=2)
    text = compare(user, "cpu=5%", status=1).stdout
    assert text.count("3 runs of 2 ranks") == 2 and cells(text, "CPU time")[2] == "26.0 s"


def test_two_files_of_ranks_are_two_runs(user):
    repeats(user, "base", [10], size=2)
    result = as_json(user, "cpu=0%", sides=["base/run0.rank0.jsonl", "base/run0.rank1.jsonl"])
    assert result["metrics"]["cpu_ns"]["new"] == 10 * SECOND


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("run, cause", [
    (dict(signal=9), "failed in new/bad0.rank0.jsonl (killed by SIGKILL), and not so in base/run0"),
    (dict(finished=False, rss=(1, 1)), "new/bad0.rank0.jsonl is incomplete")])
def test_one_repeat_that_crashed_stops_the_gates(user, size, run, cause):
    repeats(user, "base", STEADY, size)
    repeats(user, "new", STEADY, size)
    repeats(user, "new", [1], size, name="bad", **run)
    assert cause in compare(user, "cpu=5%", status=2).stderr
    assert cause in compare(user, "cpu=1h", words=["--to=0.5s"], status=2).stderr
    assert "      new/bad0.rank0.jsonl: " in compare(user).stdout


def test_failures_are_judged_only_if_every_run_ended_alike(user):
    repeats(user, "base", STEADY, code=3)
    repeats(user, "new", STEADY, code=3)
    assert "may have done less work" in compare(user, "cpu=5%").stderr
    repeats(user, "new", [10], name="good")
    assert "not so in new/good0" in compare(user, "cpu=5%", status=2).stderr


def test_a_lost_rank_or_an_unreadable_repeat_stops_the_gates(user):
    repeats(user, "base", STEADY, size=2)
    repeats(user, "new", STEADY, size=2)
    (user.home / "new/run1.rank1.jsonl").unlink()
    assert "new/run1.rank0.jsonl lacks 1 rank" in compare(user, "cpu=5%", status=2).stderr
    assert not as_json(user)["new"]["complete"]
    user.write("new/run1.rank1.jsonl", '{"type":"header","format_version":99}\n')
    assert "cannot compare new" in compare(user, "cpu=5%", status=2).stderr


def test_what_is_no_repeat_is_left_out_or_refused(user):
    repeats(user, "base", STEADY)
    repeats(user, "new", STEADY[:2])
    shutil.copy(user.home / "new/run0.rank0.jsonl", user.home / "new/saved.jsonl")
    user.write("new/settings.json", '{"a": 1}')
    user.write("new/log.txt", "done\n")
    result = compare(user, "cpu=5%")
    assert "new, 2 runs" in result.stdout and "settings.json is left out" in result.stderr
    assert "saved.jsonl is left out: it is the same run as new/run0" in result.stderr
    repeats(user, "new", [10], name="seed", header={"command": ["./app", "--seed=2"]})
    result = compare(user, "cpu=5%")
    assert "2 different commands" in result.stdout and "arguments differ" in result.stderr
    repeats(user, "new", [1], name="build", header={"command": ["make"]})
    assert "new/build0.rank0.jsonl ran 'make'" in compare(user, status=2).stderr
    repeats(user, "base", [1], size=2, name="wide")
    assert "and 2 for base/wide0" in compare(user, status=2).stderr


def test_a_figure_that_only_some_repeats_have_is_not_judged(user):
    for side in "base", "new":
        repeats(user, side, STEADY, totals={"read_chars": 5})
    repeats(user, "new", [10], name="plain")
    for gate in "read_chars=5%", "read_chars=1G":
        assert "only some of its runs" in compare(user, gate, status=2).stderr


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("side, kind, cpu, doubts, words", [
    ("new", "lower_bounds", 10, ["new_is_lower_bound"], "the true one may fail"),
    ("base", "lower_bounds", 20, ["base_is_lower_bound"], "the true one may pass"),
    ("new", "estimates", 20, ["estimate"], "rests on an estimate"),
    ("new", "lower_bounds", 20, [], ""), ("base", "lower_bounds", 10, [], "")])
def test_a_verdict_that_an_inexact_figure_could_overturn_says_so(user, count, side, kind, cpu,
                                                                 doubts, words):
    seconds = {"base": 10, "new": cpu}
    for name in seconds:
        repeats(user, name, [seconds[name]] * count)
    repeats(user, side, [seconds[side]], summary={"quality": {kind: {"user_ns": "it hid"}}})
    status = int(cpu > 10)
    result = compare(user, "cpu=5%", status=status)
    assert words in result.stdout.splitlines()[-1] and "it hid" in result.stderr
    assert ("\nok?   cpu_ns" in result.stdout) == (doubts == ["new_is_lower_bound"])
    gate, = as_json(user, "cpu=5%", status=status)["gates"]
    assert gate["doubts"] == ["too_few_runs"] * (count == 1) + doubts


@pytest.mark.parametrize("gate, line", [
    ("peak_rss_bytes=2G", "ok    peak_rss_bytes 2.00 GiB, limit 2.00 GiB"),
    ("memory=2GB", "FAIL  rss_bytes 2.00 GiB, limit 1.86 GiB"),
    ("cpu=1.5h", "ok    cpu_ns 1m 40s, limit 1h 30m"), ("cpu=90s", "FAIL  cpu_ns 1m 40s"),
    ("threads=8", "FAIL  threads 9, limit 8")])
def test_an_absolute_gate_looks_only_at_new(user, gate, line):
    write_run(user, "base")
    write_run(user, "new", cpu=100, rss=(2048,), totals={"threads": 9})
    assert line in compare(user, gate, status=int("FAIL" in line)).stdout


@pytest.mark.parametrize("kind, sign", [("lower_bounds", ">="), ("estimates", "~")])
def test_an_absolute_gate_does_not_pass_an_inexact_figure_as_exact(user, kind, sign):
    write_run(user, "run", summary={"quality": {kind: {"rss_bytes": "it hid"}}}, rss=(10,))
    result = compare(user, "rss=1G", sides=["run", "run"])
    assert f"ok?   rss_bytes {sign}10.0 MiB, limit 1.00 GiB" in result.stdout
    assert "it hid" in result.stderr


def test_an_absolute_gate_judges_the_median_and_counts_the_runs_above(user):
    repeats(user, "base", [10])
    repeats(user, "new", [9, 10, 30])
    result = compare(user, "cpu=20s")
    assert "ok?   cpu_ns 10.0 s, limit 20.0 s (1 of 3 runs above it)" in result.stdout
    assert "above its limit in 1 of 3 runs" in result.stderr
    assert as_json(user, "rss=9M", status=1)["gates"] == [{
        "metric": "rss_bytes", "limit_percent": None, "failed": True, "limit": 9 * MIB,
        "runs_above": 3, "doubts": []}]


@pytest.mark.parametrize("gate, words", [
    ("cpu=2G", "'2G' is no limit for cpu_ns: give a time"), ("time=10", "such as 10%"),
    ("rss=90s", "give a size"), ("rss=2000", "with its unit"), ("rss=", "METRIC=LIMIT"),
    ("rss=-1G", "METRIC=LIMIT"), ("rss=5%%", "METRIC=LIMIT")])
def test_a_limit_that_does_not_fit_is_refused(user, gate, words):
    write_run(user, "run")
    assert words in compare(user, gate, sides=["run", "run"], status=2).stderr


def test_real_repeats_show_a_rise_in_memory(user):
    for number, (side, size) in itertools.product(range(3), [("base", 20), ("new", 40)]):
        user.run("timem", "-q", "-o", f"{side}/{number}.jsonl", "work", "touch", size)
    compare(user, "peak_rss_bytes=50%", status=1)
    compare(user, "peak_rss_bytes=150%", "peak_rss_bytes=1G")
