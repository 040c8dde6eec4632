"""The text, the page and the JSON are renderings of one report."""
import csv
import io
import re

import pytest

from plots import needs_html
from summaries import summarize, write_run
from synthetic import SECOND, Run

NO_STATUS = {"exit": {"code": None, "signal": None, "core_dumped": False}}


def page_of(user, *words):
    user.run("timem-report", "summary", "-o", "page.html", *words)
    return (user.home / "page.html").read_text().split("<script")[0]


def text_of(user, *words):
    return user.run("timem-report", "summary", *words).stdout


def write_step(user, name, step, attempt=0, **options):
    job = {"id": "7", "step": step, "rank": 0, "size": 1, "launcher": "slurm", "attempt": attempt}
    return write_run(user, name, header={"job": job, "command": [name.split(".")[0]]}, **options)


def write_files(user, count):
    rows = [{"path": f"/scratch/{'deep/' * 12}part{i}", "calls": 1, "read_bytes": 0,
             "written_bytes": 1000 * (count - i), "time_ns": 1000} for i in range(count)]
    return write_run(user, "run.jsonl", summary={"files": {"top": rows}}), rows


def test_all_shows_every_row_and_every_cell_whole(user):
    run, rows = write_files(user, 20)
    brief = text_of(user, run)
    assert 0 < len(re.findall(r"\.\.\./.*/part\d+", brief)) < 20
    assert max(map(len, brief.splitlines())) <= 80
    assert re.findall(r"/scratch/\S+", text_of(user, "--all", run)) == [row["path"] for row in rows]


def test_all_shows_every_phase(user):
    run = Run()
    for i in range(30):
        run.mark(f"phase{i}").tick(i + 1)
    user.write("run.jsonl", run.end().text())
    brief = text_of(user, "run.jsonl")
    assert len(re.findall(r"^phase\d+", brief, re.M)) == 12
    assert "... and 18 more, which --all shows" in brief
    whole = text_of(user, "--all", "run.jsonl")
    assert re.findall(r"^phase(\d+)", whole, re.M) == [str(i) for i in range(30)]


def test_all_shows_every_failed_rank_and_the_whole_command(user):
    for rank in range(20):
        write_run(user, f"{rank}.jsonl", rank, 20, code=3)
    assert len(re.findall(r"rank \d+ on n1: status 3", text_of(user, "--all", "."))) == 20
    run = write_run(user, "long.jsonl", header={"command": ["x" * 500]})
    assert "x" * 500 in text_of(user, "--all", run) and "x" * 80 not in text_of(user, run)


@needs_html
@pytest.mark.parametrize("kind", ["run", "ranks", "list"])
def test_the_page_has_the_hidden_rows_and_no_hint_for_a_terminal(user, kind):
    if kind == "run":
        wanted = write_files(user, 20)[1][-1]["path"]
    elif kind == "ranks":
        wanted = "rank 19 on n1: ./19.jsonl"
        for rank in range(20):
            write_run(user, f"{rank}.jsonl", rank, 20, rss=[10] * 5, finished=False)
    else:
        wanted = "and 10 more"
        for i in range(110):
            write_run(user, f"{i}.jsonl", job_id=str(i))
    page = page_of(user, ".")
    assert wanted in page and wanted not in text_of(user, ".")
    assert "--all" not in page and "--json" not in page


@needs_html
def test_ranks_without_a_status_did_not_succeed(user):
    for rank in range(2):
        write_run(user, f"{rank}.jsonl", rank, 2, summary=NO_STATUS)
    text, summary = summarize(user, ".")
    for shown in text, page_of(user, "."):
        assert "no exit status was recorded for 2 ranks" in shown and "status 0" not in shown
    assert summary["exit"]["code"] is None


def test_a_group_counts_failures_only_as_far_as_statuses_are_known(user):
    runs = [("blind", NO_STATUS, 0), ("mixed", NO_STATUS, 0), ("mixed", None, 3), ("fine", None, 0)]
    for i, (name, summary, code) in enumerate(runs):
        write_run(user, f"{i}.jsonl", job_id=str(i), header={"user": name}, summary=summary,
                  code=code)
    text = text_of(user, "--by", "user", ".")
    assert text.splitlines()[0].endswith(", 1 failed, 2 without an exit status")
    assert dict(re.findall(r"^(blind|mixed|fine) +\d +(\S+)", text, re.M)) == {
        "blind": "n/a", "mixed": ">=1", "fine": "0"}
    rows = csv.DictReader(io.StringIO(text_of(user, "--by", "user", "--csv", ".")))
    assert {row["key"]: row["unknown"] for row in rows} == {"blind": "1", "mixed": "1", "fine": "0"}


def test_steps_and_attempts_have_a_table_and_are_in_the_json(user):
    write_step(user, "prepare.jsonl", "0", rss=[10] * 2)
    write_step(user, "solve.jsonl", "1", start=3, rss=[50] * 4, cpu=4, signal=15)
    write_step(user, "resume.jsonl", "0", attempt=1, start=100, rss=[60] * 5, cpu=5)
    text, summary = summarize(user, ".")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "Ran as 3 steps in 2 attempts on 1 node, job 7, launched by slurm" in lines
    assert "Result every step exited with status 0 (last attempt)" in lines
    first = lines.index("Attempt Step Ranks Time CPU time Memory Result Command") + 1
    assert lines[first:first + 3] == ["0 0 1 2.00 s 1.00 s 10.0 MiB ok prepare",
                                      "0 1 1 4.00 s 4.00 s 50.0 MiB killed by SIGTERM solve",
                                      "1 0 1 5.00 s 5.00 s 60.0 MiB ok resume"]
    assert summary["job"]["attempts"] == 2
    assert [(step["attempt"], step["step"], step["cpu_ns"] // SECOND, step["exit"]["signal"])
            for step in summary["steps"]] == [(0, "0", 1, None), (0, "1", 4, 15), (1, "0", 5, None)]


@needs_html
def test_the_page_and_the_text_agree_on_the_busy_cpus_of_several_attempts(user):
    write_step(user, "first.jsonl", "0", rss=[10] * 2, cpu=2)
    write_step(user, "second.jsonl", "0", attempt=1, start=100, rss=[10] * 6, cpu=2, code=3)
    text = text_of(user, ".")
    assert "4.00 s = 0.50 CPUs\n" in text and "on average</h2><b>0.50</b>" in page_of(user, ".")
    assert "1 run failed; attempt 1, step 0 exited with status 3" in text
