"""The verdict and the tables of the HTML page, which need no browser."""
import html
import json
import re

import pytest

from harness import SOURCE
from summaries import summarize, write_run
from synthetic import HOSTILE, MIB, SECOND, Run
from plots import needs_html

pytestmark = needs_html

GRANT = {"cpus": 4, "memory_bytes": 8192 * MIB, "time_s": 3600, "source": "scheduler", "ranks": 1}


class Page:
    def __init__(self, user, *words, status=0):
        self.stderr = user.run("timem-report", "summary", "-o", "page.html", *words,
                               status=status).stderr
        self.markup = (user.home / "page.html").read_text().split("<script")[0]

    def texts(self, opening, within=None):
        """Of the elements whose tag starts so."""
        found = re.findall(rf"<{opening}(?:[ \"][^>]*)?>(.*?)</{opening.split()[0]}>",
                           within or self.markup, re.S)
        return [" ".join(html.unescape(re.sub("<[^>]*>", " ", text.replace("</code>", ""))).split())
                for text in found]

    def figures(self):
        return [self.texts("h2", line)[0] + ": " + " ".join(self.texts("b", line)
                                                            + self.texts("p", line))
                for line in self.markup.splitlines() if line.startswith('<div class="figure">')]

    def assert_agrees_with(self, text, summary):
        findings = self.texts('li class="finding')
        assert len(findings) == len(summary["findings"]) > 0
        for shown, finding in zip(findings, summary["findings"]):
            assert shown.startswith(finding["severity"])
            assert finding["text"] in shown and (finding["remedy"] or "") in shown
        assert self.texts("code")[-1:] == re.findall(r"^Request.*:\s+(--.*)", text, re.M)


def test_a_run_has_the_verdict_of_its_summary(user):
    run = write_run(user, "run.jsonl", rss=[64] * 100, cpu=100, header={"allocation": GRANT})
    page = Page(user, run)
    page.assert_agrees_with(*summarize(user, run))
    assert page.texts("h1") + page.texts('p id="outcome') == ["./app 'in put'",
                                                              "Exited with status 0"]
    assert page.figures() == ["CPUs busy, on average: 1.00 25% of 4 CPUs",
                              "Memory needed: 64.0 MiB <1% of 8.00 GiB",
                              "Time: 1m 40s 3% of the time limit of 1h 00m"]
    whole = user.run("timem-report", "summary", run).stdout
    assert page.texts("pre")[0] == " ".join(whole.split())
    user.run("timem-report", "plot", "-o", "plot.html", "-", input=run.read_text())
    assert (user.home / "plot.html").read_text() == (user.home / "page.html").read_text()


def test_ranks_have_the_verdict_of_their_job_and_each_its_time_in_mpi(user):
    for rank in range(3):
        profile = {"samples": {"count": 100}, "sampled_ns": 100 * SECOND,
                   "mpi_ns": 40 * rank * SECOND, "application_ns": (100 - 40 * rank) * SECOND}
        write_run(user, f"{rank}.jsonl", rank, 3, rss=[64] * 100, cpu=100, code=5 * (rank == 1),
                  header={"allocation": {**GRANT, "ranks": 3}}, summary={"profile": profile})
    page = Page(user, ".")
    assert page.texts('p id="outcome') == [
        "1 of 3 ranks failed; rank 1 on n1 exited with status 5"]
    assert page.figures()[:2] == ["CPUs busy, on average: 3.00 75% of 4 CPUs",
                                  "Memory needed: ≤ 192 MiB 2% of 8.00 GiB"]
    assert page.texts('section class="bars')[0].endswith(
        "0 1m 40s 0 s 1 60.0 s 40.0 s 2 20.0 s 80.0 s")
    text, summary = summarize(user, ".")
    page.assert_agrees_with(text, summary)


def test_many_ranks_are_drawn_side_by_side_with_their_time_in_openmp(user):
    for rank in range(40):
        own = 7 if rank == 17 else 2
        profile = {"samples": {"count": 100}, "sampled_ns": 10 * SECOND, "openmp_ns": SECOND,
                   "mpi_ns": (9 - own) * SECOND, "application_ns": own * SECOND}
        write_run(user, f"{rank}.jsonl", rank, 40, rss=[64] * 10, summary={"profile": profile})
    page = Page(user, ".")
    assert ("Most application time: rank 17 on n1, with 7.00 s against a mean of 2.00 s for the "
            "others") in page.texts("p")
    assert {"rank application MPI OpenMP", "17 7.00 s 2.00 s 1.00 s"} < set(page.texts("tr"))
    assert "M0 100" + "V80.0h1" * 17 + "V30.0h1" + "V80.0h1" * 22 in page.markup


def test_unrelated_runs_have_their_own_findings_and_no_common_request(user):
    write_run(user, "fine.jsonl", job_id="1", header={"command": ["./other"]})
    write_run(user, "roomy.jsonl", job_id="2", rss=[64] * 100, cpu=400,
              header={"allocation": GRANT})
    page = Page(user, ".")
    assert page.texts("h1") == ["2 runs"]
    assert page.texts('p id="outcome') == summarize(user, ".")[0].splitlines()[:1]
    assert page.figures() == page.texts('section id="request') == []
    data = re.search(r'id="job-list">(.*?)</script>', (user.home / "page.html").read_text(), re.S)
    assert [(job["cells"][0], [finding[0] for finding in job["findings"]])
            for job in json.loads(data[1])["jobs"]] == [("2", ["Excess memory"]), ("1", [])]


def test_a_window_has_the_findings_of_the_whole_run(user):
    run = write_run(user, "run.jsonl", rss=[64] * 100, cpu=100, header={"allocation": GRANT})
    findings = Page(user, "--from", "50", run).texts('li class="finding')
    assert [text.split(":")[:2] for text in findings] == [
        ["warning. Over the whole run", " Serial"],
        ["warning. Over the whole run", " Unused memory"]]


def test_every_table_of_the_terminal_is_a_table(user):
    run = user.write("run.jsonl", (SOURCE / "tests/fixtures/version1.jsonl").read_text())
    page = Page(user, run)
    lines = [" ".join(line.split())
             for line in user.run("timem-report", "summary", run).stdout.splitlines()]
    assert set(page.texts("tr")) <= set(lines)
    for start in "solve ", "timem-ctl 3 ", "100.0% 100.0% run_steps", "blocked in wait4", "execve ":
        assert any(row.startswith(start) for row in page.texts("tr")), start


def test_a_run_without_samples_still_has_a_page(user):
    user.run("timem", "-q", "-b", "0", "-o", "run.jsonl", "sh", "-c", "exit 3", status=3)
    page = Page(user, "run.jsonl")
    assert page.texts('p id="outcome') == ["Exited with status 3"]
    assert "nothing wrong" not in page.markup


def test_an_unreadable_input_is_reported_once(user):
    run = write_run(user, "run.jsonl")
    page = Page(user, run, user.write("bad.jsonl", "{]\n"), status=2)
    assert page.stderr.count("bad.jsonl") == 1 and page.texts("h1") == ["./app 'in put'"]


@pytest.mark.parametrize("size", [1, 2])
def test_users_text_stays_text(user, size):
    for rank in range(size):
        run = Run(command=[HOSTILE], job={"id": HOSTILE, "name": HOSTILE, "rank": rank,
                                          "size": size})
        run.records[0].update(host=HOSTILE, cwd=HOSTILE, user=HOSTILE, threading={HOSTILE: HOSTILE},
                              allocation=GRANT, profile={})
        run.mark(HOSTILE).tick(100, 1).stack([HOSTILE], 1).end(1)
        user.write(f"{rank}.jsonl", run.text())
    page = Page(user, ".")
    assert "<img" not in page.markup and "<!--" not in page.markup and "\x1b" not in page.markup
    assert "</script><img" in page.texts("dl")[0]


def test_the_memory_needed_says_why_it_is_above_the_peak(user):
    page = Page(user, write_run(user, "run.jsonl", rss=[903] * 10,
                                totals={"page_table_bytes": 2 * MIB}))
    assert "Memory 905 MiB (peak RSS and page tables), plus 20%" in page.texts("p")
