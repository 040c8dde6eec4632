"""Memory that RSS leaves out, counts twice, or hides from --pss."""
import pytest
from cgroups import memory_limit
from harness import MIB, SANITIZED, finish, read_line, wait_until
from summaries import summarize, write_run

WITH_AND_WITHOUT_PSS = pytest.mark.parametrize("options", [[], ["--pss"]], ids=["rss", "pss"])


def hold(user, options, steps, ready=1):
    """Starts `work STEPS`, and waits until samples and, with --pss, readings have seen it ready."""
    process = user.start("timem", "-o", "run.jsonl", "-f", 20, "--flush-interval", 0.05, *options,
                         "work", *steps.split())
    for _ in range(ready):
        assert read_line(process.stdout) == "ready"
    wait_until(lambda: (user.home / "run.jsonl").stat().st_size)
    wanted = len(user.recording().samples) + 6
    wait_until(lambda: len(user.recording().samples) >= wanted)
    return process


def bounds(user):
    """The summary's text, and its bounds in MiB."""
    text, summary = summarize(user, "run.jsonl")
    advice = summary["advice"]
    return text, (advice["memory_low_bytes"] or 0) / MIB, advice["memory_high_bytes"] / MIB


def cut_off(user):
    """Leaves the recording as if timem had been killed before the job's end."""
    lines = (user.home / "run.jsonl").read_text().splitlines(keepends=True)
    user.write("run.jsonl", "".join(lines[:-2]))


@pytest.mark.parametrize("first", ["touch", "thp"])
def test_pages_copied_between_two_readings_are_covered(user, first):
    steps = f"{first} 50 fork 3 [ say ready hold copy ] wait"
    finish(hold(user, ["--pss"], steps, 3))
    _, low, high = bounds(user)
    assert 49 <= low <= high and 150 <= high <= 215


@WITH_AND_WITHOUT_PSS
def test_page_tables_are_recorded_and_requested(user, options):
    result = finish(hold(user, options, "tables 64 say ready hold"))
    assert 64 * MIB <= user.recording().totals["page_table_bytes"] <= 65 * MIB
    assert "with huge pages and page tables" in result.stderr
    for _ in "whole", "cut off":
        text, low, high = bounds(user)
        assert 64 <= low <= high <= 70 + 10 * SANITIZED and "MiB of page tables" in text
        cut_off(user)


@WITH_AND_WITHOUT_PSS
@pytest.mark.parametrize("steps", ["share 60", "sysv 60", "map big"])
def test_pages_mapped_three_times_count_once(user, options, steps):
    user.run("truncate", "-s", "60M", "big")
    finish(hold(user, options, f"{steps} again again say ready hold"))
    assert user.recording().totals["peak_rss_bytes"] >= 179 * MIB
    text, low, high = bounds(user)
    assert low <= (62 if "big" not in steps else 2) and high >= 60
    if options:
        assert high <= 66 and (low >= 59 or "of files mapped" in text)
    cut_off(user)
    assert bounds(user)[1] <= 62


@pytest.mark.alone
@WITH_AND_WITHOUT_PSS
def test_pages_given_back_lazily_are_not_needed(user, options):
    """Without --pss, timem has only the whole machine's count of such pages."""
    finish(hold(user, options, "touch 50 lazy " * 4 + "touch 50 say ready hold"))
    text, low, high = bounds(user)
    assert low <= 70 and high >= 250 and "given back lazily" in text


def test_a_file_that_was_mapped_between_two_samples_is_no_lower_bound(user):
    user.run("truncate", "-s", "100M", "big")
    user.run("cksum", "big")
    user.record("-f", 0.01, "work", "map", "big")
    _, low, high = bounds(user)
    assert low <= 20 and high >= 99


@pytest.mark.parametrize("options", [[], ["--pss"], ["-f", 0]])
@pytest.mark.parametrize("how, least, most", [("fork", 155, 175), ("serial", 40, 50)])
def test_the_cgroup_tells_whether_unseen_processes_overlapped(user, cgroup, options, how, least,
                                                              most):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    pause = 0.5 if how == "fork" else 0
    group.run("timem", "-o", "run.jsonl", "-f", 0.01, *options,
              *f"work sleep 0.05 {how} 4 [ touch 40 sleep {pause} ] wait".split())
    group.peak_less_page_cache()
    assert least <= bounds(user)[2] <= most + 30 * SANITIZED


def test_the_cgroup_shows_a_spike_below_an_earlier_peak(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    steps = "touch 60 free sleep 0.6 fork 1 [ touch 60 sleep 1 ] sleep 0.7 touch 50 free wait"
    group.run("timem", "-o", "run.jsonl", "-f", 2, "work", *steps.split())
    assert group.peak_less_page_cache() / MIB - 3 - 20 * SANITIZED <= bounds(user)[2]


def test_the_cgroup_shows_what_page_faults_do_not(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    steps = "sleep 0.6 fork 3 [ thp 20 stash 10 sleep 0.05 ] wait"
    group.run("timem", "-o", "run.jsonl", "-f", 2, "work", *steps.split())
    assert abs(group.peak_less_page_cache() / MIB - bounds(user)[2]) <= 10 + 30 * SANITIZED


def test_company_in_the_cgroup_is_not_the_jobs(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    group.run("sh", "-c", "timem -f 20 -o run.jsonl work sleep 1.5 & work sleep 0.2 touch 100 "
              "sleep 0.4; wait")
    assert bounds(user)[2] <= 10


def test_page_cache_in_the_cgroups_peak_is_not_requested(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    user.run("truncate", "-s", "200M", "big")
    group.run("timem", "-o", "run.jsonl", "-f", 0.01, "sh", "-c",
              "sleep 0.05; cksum big; work serial 20 [ touch 5 ]")
    assert bounds(user)[2] <= 20 + 30 * SANITIZED


@WITH_AND_WITHOUT_PSS
def test_shared_memory_is_requested_once_whether_mapped_or_not(user, cgroup, options):
    group = cgroup("memory")
    group.set(memory_limit(1024 * MIB))
    for steps, note in ("share 80", False), ("share 30 stash 50", True):
        group.run("timem", "-o", "run.jsonl", "-f", 20, *options,
                  *f"work {steps} sleep 0.4".split())
        text, _, high = bounds(user)
        assert 79 <= high <= 95 and "to --mem" not in text
        assert ("the request includes that" in text) == note


def test_workers_killed_between_two_samples_raise_the_request(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(128 * MIB))
    group.run("timem", "-o", "run.jsonl", "-f", 0.01,
              *"work sleep 0.05 fork 4 [ touch 75 sleep 0.4 ] wait".split())
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["memory_bytes"] > 128 * MIB and "Request at least:" in text
    assert summary["advice"]["cut_short"] == "oom" and "Request:" not in text


def test_an_earlier_timems_bounds_are_corrected(user):
    pss = {"readings": 3, "low_bytes": 100 * MIB, "high_bytes": 101 * MIB}
    write_run(user, "run.jsonl", rss=(301,), summary={"pss": pss})
    assert bounds(user)[1:] == (100, 101)
    write_run(user, "run.jsonl", rss=(400,), summary={"pss": pss},
              totals={"processes": 4, "peak_rss_bytes": 100 * MIB, "minor_faults": 350 * 256})
    assert bounds(user)[1:] == (100, 350)


@pytest.mark.parametrize("workers, is_said", [(1, False), (3, True)])
def test_a_line_says_when_the_job_is_well_above_peak_rss(user, workers, is_said):
    steps = f"fork {workers} [ touch 40 say ready hold ] wait"
    report = finish(hold(user, [], steps, workers)).stderr
    assert ("peak_rss is one process's; the whole job reached 12" in report) == is_said
    assert not any(name in report for name in ("page_table", "hugetlb", "least_needed"))
