"""`findings` in summary --json, for one run and for a job's ranks."""
import re

import pytest

from harness import MIB, SOURCE
from summaries import summarize, write_run
from synthetic import SECOND

LIMITS = {"cgroup": {"memory_limit_bytes": 100 * MIB, "cpu_quota": 2}}
OOM = dict(signal=9, totals={"cgroup_oom_kills": 1})
CROWDED = {"usage": {"oversubscribed": {"t_ns": SECOND, "busy_threads": 8, "allowed_cpus": 2}}}


@pytest.mark.parametrize("name, severity, evidence, remedy, run", [
    ("out_of_memory", "error", {"oom_kills": 1, "limit_bytes": 100 * MIB}, "--mem=128M", OOM),
    ("memory_near_limit", "warning", {"used_bytes": 98 * MIB}, "--mem=128M", dict(finished=False)),
    ("outside_signal", "error", {"signal": 15}, "--time",
     dict(signal=15, summary={"signals": {"TERM": 1}})),
    ("cpu_throttled", "warning", {"throttled_ns": SECOND, "cpu_quota": 2}, "OMP_NUM_THREADS=2",
     dict(totals={"cgroup_throttled_ns": SECOND})),
    ("oversubscribed", "warning", {"busy_threads": 8}, "--cpus-per-task=8", dict(summary=CROWDED))])
def test_a_finding_has_its_figures_and_a_remedy(user, name, severity, evidence, remedy, run):
    write_run(user, "run.jsonl", header=LIMITS, rss=(98, 98), **run)
    text, summary = summarize(user, "run.jsonl")
    finding, = summary["findings"]
    assert list(finding) == ["id", "severity", "text", "evidence", "remedy"]
    assert (finding["id"], finding["severity"]) == (name, severity)
    assert finding["evidence"].items() >= evidence.items()
    text = " ".join(text.split())
    assert remedy in finding["remedy"] and finding["remedy"] in text
    assert all(sentence in text for sentence in finding["text"].split(". "))


@pytest.mark.parametrize("limit_mib, name", [
    (100, "memory_near_limit"), (105, "memory_throttled"), (None, "memory_throttled")])
def test_memory_high_slows_a_cut_off_job_only_below_the_hard_limit(user, limit_mib, name):
    """As Slurm comes, it sets both to the same value."""
    cgroup = {"memory_high_bytes": 100 * MIB, "memory_limit_bytes": limit_mib and limit_mib * MIB}
    write_run(user, "run.jsonl", header={"cgroup": cgroup}, rss=(98, 98), finished=False)
    assert [each["id"] for each in summarize(user, "run.jsonl")[1]["findings"]] == [name]


@pytest.mark.parametrize("handovers, severity", [(1000, "note"), (10, "warning")])
def test_a_pipeline_may_share_a_cpu(user, handovers, severity):
    crowded = {"t_ns": SECOND, "busy_threads": 2, "allowed_cpus": 1}
    write_run(user, "run.jsonl", summary={"usage": {"oversubscribed": crowded}}, totals=dict(
        processes=3, threads=3, voluntary_switches=handovers, involuntary_switches=1000))
    finding, = summarize(user, "run.jsonl")[1]["findings"]
    assert finding["severity"] == severity and "OMP" not in finding["remedy"]


def test_a_healthy_run_has_none(user):
    write_run(user, "run.jsonl", header=LIMITS)
    assert summarize(user, "run.jsonl")[1]["findings"] == []


def test_a_kill_that_may_be_a_neighbours_is_only_a_warning(user):
    write_run(user, "run.jsonl", totals={"cgroup_oom_kills": 1})
    assert summarize(user, "run.jsonl")[1]["findings"][0]["severity"] == "warning"


def test_ranks_are_grouped_by_id_gravest_first(user):
    runs = [dict(summary=CROWDED),
            dict(signal=15, totals=OOM["totals"], summary=dict(CROWDED, signals={"TERM": 1})),
            dict(signal=15, summary={"signals": {"TERM": 1}}),
            dict(signal=2, summary={"signals": {"INT": 1}}), dict()]
    for rank, run in enumerate(runs):
        write_run(user, f"run.rank{rank}.jsonl", rank=rank, size=5, header=LIMITS,
                  rss=(9,) * (1 if rank == 1 else 2), **run)
    text, summary = summarize(user, ".")
    assert [(each["id"], each["rank"], each["ranks"]) for each in summary["findings"]] == [
        ("out_of_memory", 1, 1), ("outside_signal", 1, 3), ("oversubscribed", 1, 2)]
    assert text.count("most likely came from outside") == 1


def test_the_manual_has_every_finding_with_its_severity():
    source = (SOURCE / "src/job/rules/rule_table.h").read_text()
    rules = re.findall(r'RULE\("(\w+)", (\w+)', source)
    page = (SOURCE / "man/timem-advice.7").read_text()
    assert len(rules) >= 17
    assert [name for name, severity in rules if f"\n{name}\t{severity.lower()}\t" not in page] == []
