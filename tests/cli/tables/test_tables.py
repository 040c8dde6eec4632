"""The Programs, Profile, Waits and system-call tables, where the summary record lacks them."""
import copy
import json
import os
import random
import signal

import pytest

from harness import FIXTURES, MIB, finish, read_line, wait_until
from pmu import require_perf
from profiling import require_profiling
from summaries import summarize
from synthetic import SECOND, Run

TITLES = {"programs": "\nPrograms (", "profile": "\nProfile: ", "waits": "\nWaits: what",
          "syscalls": "\nSystem calls"}
PHASES = ("timem-ctl mark one; work touch 30 burn 0.2 write 2 sleep 0.2; timem-ctl mark two; "
          "work fork 2 [ burn 0.1 ] wait; cat /dev/null/no 2>/dev/null; timem-ctl mark end")


def save(user, name, records):
    user.write(name, "".join(json.dumps(record) + "\n" for record in records))
    return name


def by_name(summary):
    return {row["name"]: row for row in summary["programs"]}


def released():
    return [json.loads(line) for line in (FIXTURES / "version1.jsonl").read_text().splitlines()]


def as_rank(records, rank, size):
    records = copy.deepcopy(records)
    records[0]["job"].update(id="7", rank=rank, size=size, launcher="slurm")
    return records


@pytest.fixture
def run(user):
    require_profiling(user)
    return user.record("--programs", "--profile=200", "--waits", "--trace-syscalls=execve,openat",
                       "--control", "-f", "50", "sh", "-c", PHASES,
                       env={"ASAN_OPTIONS": "detect_leaks=0"})  # which cannot run while traced


def test_events_alone_give_the_recorders_figures(user, run):
    text, made = summarize(user, save(user, "killed.jsonl", run.records[:-1]))
    assert all(title in text for title in TITLES.values())
    assert made["syscalls"] == run.summary["syscalls"] and made["syscalls"]["errors"] > 0
    assert made["profile"].items() <= run.summary["profile"].items()
    assert made["waits"] == run.summary["waits"]
    assert by_name(made).keys() == by_name(run.summary).keys() >= {"sh", "work", "cat"}
    for name, row in by_name(run.summary).items():
        for key in "runs", "cpu_ns", "peak_rss_bytes":
            assert by_name(made)[name][key] == row[key]
        assert (by_name(made)[name]["written_chars"] or 0) == (row["written_chars"] or 0)


def test_windows_share_the_run_between_them(user, run):
    windows = [summarize(user, *words, "run.jsonl") for words in
               (["--to=one"], ["--from=one", "--to=two"], ["--from=two"])]
    assert all(title in windows[1][0] for title in TITLES.values())
    parts = [summary for _, summary in windows]
    assert [by_name(part).get("work", {}).get("runs") for part in parts] == [None, 1, 3]
    assert by_name(parts[1])["work"]["peak_rss_bytes"] > 30 * MIB
    assert (by_name(parts[2])["work"]["peak_rss_bytes"] or 0) < 10 * MIB
    for figure in (lambda part: sum(row["cpu_ns"] for row in part["programs"]),
                   lambda part: part["profile"]["sampled_ns"],
                   lambda part: part["syscalls"]["calls"], lambda part: part["waits"]["ticks"]):
        assert sum(map(figure, parts)) == figure(run.summary)


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_a_job_that_hangs_shows_what_is_still_running(user, name):
    require_perf(user)
    process = user.start("timem", "-o", name, "--programs", "--waits", "-f", "20",
                         "--flush-interval=0.1", "work", "fork", "2", "[", "hold", "]", "touch",
                         "40", "burn", "0.2", "say", "stuck", "hold")
    read_line(process.stdout)

    def is_blocked():
        result = user.run("timem-report", "summary", "--json", name, status=None)
        waits = json.loads(result.stdout or "{}").get("waits", {})
        return waits.get("syscalls_ns", {}).get("read", 0) > waits.get("observed_ns", 0) * 2.5

    wait_until(is_blocked)
    running = summarize(user, name)
    os.kill(process.pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    for text, summary in running, summarize(user, name):
        work = by_name(summary)["work"]
        assert not summary["complete"] and "blocked in read" in text
        assert work["runs"] == 3 and work["cpu_ns"] > 0.15 * SECOND
        assert work["peak_rss_bytes"] > 40 * MIB
        assert work["processes_at_peak"] == 3 and "At the memory peak" in text


def test_a_pause_is_no_wait(user):
    run = Run()
    run.records[0]["config"] = {"waits": True, "sample_freq": 5}

    def census(run):
        run.event("waits", states={"sleeping": 2}, syscalls={"futex": 2})

    user.write("run.jsonl", run.tick(1, each=census).pause(100).tick(102, each=census).text())
    assert summarize(user, "run.jsonl")[1]["waits"] == {
        "ticks": 10, "observed_ns": 2 * SECOND, "states_ns": {"sleeping": 4 * SECOND},
        "syscalls_ns": {"futex": 4 * SECOND}}


def test_ranks_add_up_and_a_second_file_of_one_does_not_count(user):
    records = released()
    whole = records[-1]
    names = [save(user, f"run.rank{rank}.jsonl", as_rank(records, rank, 3)) for rank in (0, 1)]
    names.append(save(user, "run.rank2.jsonl", as_rank(records[:-1], 2, 3)))
    again = save(user, "run.rank1.copy.jsonl", as_rank(records, 1, 3))
    for inputs in names, names + [again]:
        text, merged = summarize(user, *inputs)
        assert all(title in text for title in TITLES.values())
        assert by_name(merged)["work"]["cpu_ns"] == 3 * by_name(whole)["work"]["cpu_ns"]
        assert by_name(merged)["work"]["runs"] == 6
        assert by_name(merged)["work"]["peak_rss_bytes"] == by_name(whole)["work"]["peak_rss_bytes"]
        assert merged["profile"]["functions"][0]["self_ns"] == 3 * whole["profile"]["sampled_ns"]
        assert "profile.lost_samples" in merged["quality"]["lower_bounds"]
        assert merged["syscalls"]["by_name"]["execve"]["calls"] == 18
        assert merged["waits"]["syscalls_ns"]["wait4"] == 3 * whole["waits"]["syscalls_ns"]["wait4"]
        assert merged["waits"]["observed_ns"] == whole["waits"]["observed_ns"]


def test_the_jobs_busiest_function_need_not_be_among_any_ranks(user):
    for rank in range(3):
        run = Run(job={"id": "7", "rank": rank, "size": 4, "launcher": "slurm"})
        run.records[0]["profile"] = {"kernel": False}
        run.stack(["common"], 1)
        for number in range(25):
            run.stack([f"own_{rank}_{number}"], 2)
        user.write(f"run.rank{rank}.jsonl", run.tick(1).text())
    plain = Run(job={"id": "7", "rank": 3, "size": 4, "launcher": "slurm"})
    user.write("run.rank3.jsonl", plain.tick(1).text())
    text, merged = summarize(user, ".")
    top = merged["profile"]["functions"][0]
    assert (top["function"], top["self_ns"]) == ("common", 3 * SECOND)
    assert "From 3 of 4 ranks" in text


def test_what_a_file_lacks_is_said(user):
    user.run("timem-report", "export", "-o", "run.json", save(user, "run.jsonl", released()[:-1]))
    text, summary = summarize(user, "run.json")
    assert "Profile: this file lacks the stacks" in text and "profile" not in summary
    assert "System calls: this file lacks the calls" in text and "syscalls" not in summary
    assert "An older timem" in text and by_name(summary)["work"]["peak_rss_bytes"] is None
    assert summary["quality"]["table_notes"].keys() == TITLES.keys()


def test_wide_names_line_up(user):
    run = Run()
    run.records[0].update(config={"programs": True}, programs={"method": "perf"})
    for name in "計算", "e\u0301tude":
        run.event("program", name=name, from_ns=0, cpu_ns=SECOND)
    user.write("run.jsonl", run.tick(2).text())
    text = summarize(user, "run.jsonl")[0]
    assert "\n    計算               -  1.00 s" in text
    assert "\n    e\u0301tude              -  1.00 s" in text


def test_events_and_summaries_may_hold_anything(user):
    chance = random.Random(12)
    values = [None, -1, 2**63 - 1, 2**64, 1e300, "\x1b[2J", "", [], {"\x1b[2J": 2**62}, [{}], True]

    def spoil(item):
        keys = list(item) if isinstance(item, dict) else range(len(item))
        for key in keys:
            if key not in ("type", "t_ns") and chance.random() < 0.15:
                item[key] = copy.deepcopy(chance.choice(values))
            elif isinstance(item[key], (dict, list)):
                spoil(item[key])

    names = []
    for rank in range(30):
        records = as_rank(released(), rank, 30)
        records[-1:-1] = [{"type": "program", "t_ns": 5, "name": "sh", "from_ns": 0, "cpu_ns": 1,
                           "rss_bytes": 2**62, "read_chars": 2**62} for _ in range(5)]
        spoil([record for record in records[1:-1] if record["type"] != "sample"])
        spoil([records[-1][key] for key in (*TITLES, "programs_remainder", "programs_quality")])
        names.append(save(user, f"run.rank{rank}.jsonl", records[:len(records) - rank % 2]))
    for inputs in [names, *([name] for name in names[:10])]:
        text, summary = summarize(user, *inputs)
        assert "\x1b" not in text and summary.keys() >= TITLES.keys()
