"""For random jobs, a figure or finding that two commands both show is the same in both.

`summary --json` is checked against what the job was made to do, and every other output against
`summary --json`. AGREEMENT_SEEDS=500 tries more jobs."""
import csv
import html
import os
import random
import re

import pytest

from harness import MIB, await_samples, finish, needs_zlib, strict_json
from plots import HAS_HTML, picture_in
from synthetic import SECOND, Run

SEEDS = range(int(os.environ.get("AGREEMENT_SEEDS", 24)))
SCALES = {"B": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30}
SIZE = r"([\d.]+) ([KMG]?i?B)"
FATES = ["status", "signal", "killed", "missing", "unknown"]


def make_run(dice, job, start, seconds, fate):
    """Memory moves between three levels, and may have a spike that no sample sees."""
    levels = [dice.choice([5, 40, 200, 450]) * MIB for _ in range(3)]
    spike = dice.choice([0, 0, 0, 600 * MIB])
    cpus, busy_until = dice.choice([0.1, 1, 1, 2]), dice.choice([seconds, seconds, 10])

    def third(t):
        return min(int(3 * t / seconds), 2)

    run = Run(job=job, pid=start + job["rank"] + 1,
              user_ns=lambda t: cpus * min(t, busy_until) * SECOND,
              rss_bytes=lambda t: levels[third(t)],
              peak_rss_bytes=lambda t: max(*levels[:third(t) + 1], spike * (third(t) > 0)))
    run.records[0].update(started_unix_ns=(1_700_000_000 + start) * SECOND)
    run.tick(seconds * (0.7 if fate == "killed" else 1), hz=0.5)
    if fate != "killed":
        run.end(code={"status": 3, "signal": None, "unknown": None}.get(fate, 0))
        run.records[-1]["exit"]["signal"] = 11 if fate == "signal" else None
        run.records[-1]["totals"]["rss_bytes"] = max(levels)
    return run


class Launch:
    """The ranks of one step of one attempt, written to the folder `job`."""

    def __init__(self, user, dice, attempt, step, start, nodes):
        size, self.seconds = dice.choice([1, 2, 2, 4]), dice.choice([12, 90, 200])
        self.fates = ["ok"] * size
        for rank in dice.sample(range(size), dice.choice([0, 0, 1, min(2, size)])):
            self.fates[rank] = dice.choice([fate for fate in FATES if rank or fate != "missing"])
        self.runs, self.files = [], []
        for rank, fate in enumerate(self.fates):
            run = make_run(dice, {"id": "7", "step": str(step), "attempt": attempt, "rank": rank,
                                  "size": size, "launcher": "slurm"}, start, self.seconds, fate)
            run.records[0].update(host=f"n{rank % nodes}", allocation={
                "cpus": 4, "memory_bytes": 2048 * MIB, "time_s": 3600,
                "ranks": max(size // nodes, 1)})
            if fate != "missing":
                self.runs.append(run)
                self.files.append(f"job/a{attempt}s{step}.rank{rank}.jsonl")
                user.write(self.files[-1], run.text())


def make_job(user, seed):
    """A step follows the others, or runs beside them."""
    dice = random.Random(seed)
    user.run("mkdir", "job")
    nodes, launches, start, end = dice.choice([1, 1, 2]), [], 0, 0
    for attempt in range(dice.choice([1, 1, 1, 2])):
        for step in range(dice.choice([1, 1, 2, 3])):
            launches.append(Launch(user, dice, attempt, step, start, nodes))
            launches[-1].attempt = attempt
            end = max(end, start + launches[-1].seconds)
            start = dice.choice([start + 6, end + 5, end + 5])
        start = end + 100
    return dice, launches


def report(user, *words):
    return user.run("timem-report", *words).stdout


def as_json(user, *words):
    return strict_json(report(user, *words, "--json"))


def shown_bytes(pattern, text):
    """The size that follows the pattern, as exact as three digits are."""
    number, unit = re.search(rf"{pattern}[<=≤ ]*{SIZE}", text, re.M).groups()
    return pytest.approx(float(number) * SCALES[unit], rel=0.006)


def squeeze(text):
    return " ".join(text.split())


def peak_of(summary):
    totals = summary["totals"]
    return (summary["nodes"][0]["rss_bytes"] if "nodes" in summary
            else max(totals["rss_bytes"], totals["peak_rss_bytes"] or 0))


def cpu_of(summary):
    return summary["totals"]["user_ns"] + summary["totals"]["system_ns"]


def succeeded(summary):
    return summary["complete"] and summary["exit"]["code"] == 0


def check_findings(summary, text):
    """The text has the words of each finding, however it wraps and indents them."""
    for finding in summary["findings"]:
        for sentence in finding["text"].split(". "):
            assert squeeze(sentence) in squeeze(text), finding["id"]


def check_row(summary, row):
    """A row of the list of jobs, or of a job's steps."""
    assert (row["t_ns"], row["cpu_ns"]) == (summary["totals"]["t_ns"], cpu_of(summary))
    assert [row[key] for key in ("complete", "efficiency", "findings")] == \
        [summary[key] for key in ("complete", "efficiency", "findings")]
    assert (row["exit"]["code"] == 0) == succeeded(summary)


def check_summaries(user, summary, words):
    """The text, the page, and the list in its three forms."""
    text = report(user, "summary", *words)
    check_findings(summary, text)
    assert ("exited with status 0" in text) == succeeded(summary)
    assert peak_of(summary) == shown_bytes(r"^(?:Node peak (?:about)?|Memory +peak)", text)

    row, = as_json(user, "summary", "--sort=cpu", *words)["runs"]
    check_row(summary, row)
    assert row["memory_high_bytes"] >= peak_of(summary)
    line, = csv.DictReader(report(user, "summary", "--csv", *words).splitlines())
    assert all(int(line[key]) == row[key] for key in ("t_ns", "cpu_ns", "memory_high_bytes"))
    listed = report(user, "summary", "--sort=cpu", *words).split("Verdict")[1]
    assert row["memory_high_bytes"] == shown_bytes(r"^ *[>=~]*\d.*? ", listed)

    if HAS_HTML:
        report(user, "summary", "-o", "page.html", *words)
        body = re.sub(r"<(script|style).*?</\1>", "", (user.home / "page.html").read_text(),
                      flags=re.S)
        page = squeeze(html.unescape(re.sub(r"<[^>]*>", " ", body)))
        check_findings(summary, page)
        assert ("xited with status 0" in page) == succeeded(summary)
        assert row["memory_high_bytes"] == shown_bytes(r"Memory needed(?:, fullest node)? ", page)


def check_watch(user, summary, inputs):
    screen = report(user, "watch", "--once", *inputs)
    check_findings(summary, screen)
    heading, charts, *rest = screen.split("\n\n")
    assert bool([part for part in rest if not part.startswith("Per rank")]) == \
        bool(summary["findings"])
    state = re.search(r"^State +(.*)", heading, re.M)[1]
    assert bool(re.fullmatch(r"(exited with status 0,|ended) after [^;]*", state)) == \
        succeeded(summary)
    if not state.startswith("running"):
        assert peak_of(summary) == shown_bytes(r"^Memory +peak ", charts)
        assert float(re.search(r"^CPU +mean [>=]*([\d.]+)", charts, re.M)[1]) == \
            pytest.approx(cpu_of(summary) / summary["totals"]["t_ns"], abs=0.006)


def check_compare(user, summary, folder, window):
    result = as_json(user, "compare", *window, folder, folder)
    assert result["new"]["complete"] == summary["complete"]
    assert result["new"]["exit"] == summary["exit"]
    expected = {**summary["totals"], "cpu_ns": cpu_of(summary), "rss_bytes": peak_of(summary)}
    del expected["counters"]
    expected = {name: value for name, value in expected.items() if value is not None}
    assert {name: result["metrics"][name]["new"] for name in expected} == expected


def check_plot(user, summary, launch, words):
    subtitle = report(user, "plot", *words).split("\n\n")[0]
    assert ("incomplete" in subtitle) == ("killed" in launch.fates)
    if len(launch.runs) > 1:
        failed = re.search(r"(\d+) ranks? failed", subtitle)
        assert (int(failed[1]) if failed else 0) == len(summary["ranks"]["failed"])
    assert (" of " in subtitle) == ("missing" in launch.fates)
    if HAS_HTML and len(launch.fates) == 1:
        report(user, "plot", "--metrics=rss_bytes", "-o", "plot.html", *words)
        panel, = picture_in(user.home / "plot.html")["panels"]
        assert panel["peak"] == pytest.approx(summary["totals"]["rss_bytes"], rel=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_whole_job(user, seed):
    _, launches = make_job(user, seed)
    summary = as_json(user, "summary", "job")
    runs = [run for launch in launches for run in launch.runs]
    fates = {fate for launch in launches if launch.attempt == launches[-1].attempt
             for fate in launch.fates}
    assert cpu_of(summary) == sum(run.samples[-1]["user_ns"] for run in runs)
    assert peak_of(summary) >= max(run.samples[-1]["peak_rss_bytes"] for run in runs)
    assert succeeded(summary) == (fates == {"ok"})
    check_summaries(user, summary, ["job"])
    check_watch(user, summary, ["job"])


@pytest.mark.parametrize("seed", SEEDS)
def test_one_launch_and_a_window_of_it(user, seed):
    dice, launches = make_job(user, seed)
    launch = dice.choice(launches)
    user.run("mkdir", "launch")
    user.run("cp", *launch.files, "launch")
    if len(launches) > 1:
        check_row(as_json(user, "summary", "launch"),
                  as_json(user, "summary", "job")["steps"][launches.index(launch)])
    start = dice.choice([0, 0.2, 0.4]) * launch.seconds
    for window in [], [f"--from={start}", f"--to={start + 0.45 * launch.seconds}"]:
        summary = as_json(user, "summary", *window, "launch")
        check_compare(user, summary, "launch", window)
        check_plot(user, summary, launch, [*window, "launch"])
    check_summaries(user, summary, [*window, "launch"])


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_real_job_with_stored_summaries_and_checkpoints(user, is_killed):
    user.run("mkdir", "job")
    for rank, megabytes in enumerate([30, 60]):
        job = user.start("timem", "-q", "-f", "100", "--flush-interval", "0.02", "-o",
                         "job/run.jsonl", "sh", "-c", f"work touch {megabytes} burn 0.1; cat",
                         env={"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "2"})
        await_samples(user.home / f"job/run.rank{rank}.jsonl", 60)
        if is_killed and rank == 1:
            job.kill()
        finish(job, status=None)
    summary = as_json(user, "summary", "job")
    assert succeeded(summary) != is_killed
    check_summaries(user, summary, ["job"])
    check_watch(user, summary, ["job"])
    check_compare(user, summary, "job", [])


@needs_zlib
@pytest.mark.parametrize("seed", SEEDS[::3])
def test_copies_and_conversions_change_nothing(user, seed):
    dice, launches = make_job(user, seed)

    def figures():
        summary = as_json(user, "summary", "job")
        return ([summary[key] for key in ("totals", "exit", "efficiency", "advice")],
                peak_of(summary), [finding["id"] for finding in summary["findings"]],
                re.findall(r"^(?:State|CPU|Memory) .*", report(user, "watch", "--once", "job"),
                           re.M))

    before = figures()
    files = [name for launch in launches for name in launch.files]
    user.run("gzip", "--keep", dice.choice(files))
    for name in dice.sample(files, min(2, len(files))):
        report(user, "export", "-o", name + dice.choice([".saved.json", ".saved.jsonl"]), name)
    assert figures() == before
