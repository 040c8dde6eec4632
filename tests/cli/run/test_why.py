"""--why, and the report that a terminal gets."""
import os
import pty
import re

import pytest

from harness import finish

SCREEN_LINES = 24
PIPELINE = "sh", "-c", "work burn 0.2 | cat; sleep 1.5 | cat"


def test_the_answer_is_one_screen_and_the_tables_are_kept(user):
    result = user.run("timem", "--why", "-o", "run", "--", *PIPELINE)
    lines = result.stderr.splitlines()
    assert "warning" not in result.stderr and "for its child" not in result.stderr
    assert any(line.startswith("Programs  work ") for line in lines), lines
    assert any(line.startswith("Waited ") for line in lines), lines
    assert "Threads" not in result.stderr
    findings = user.run("timem-report", "summary", "--json", "run.jsonl").stdout.count('"remedy"')
    assert len(lines) <= SCREEN_LINES + 4 * findings
    run = user.recording()
    assert {"programs", "threads", "waits"} <= run.summary.keys()
    assert run.header["config"]["why"] and run.header["config"]["trace_syscalls"] is None
    assert "Threads" not in user.run("timem-report", "summary", "run.jsonl").stdout
    assert "Threads" in user.run("timem-report", "summary", "--all", "run.jsonl").stdout


def test_many_short_waits_are_named_by_their_call(user):
    report = user.run("timem", "--why", "sh", "-c", "for i in $(seq 12); do sleep 0.1; done").stderr
    assert "Waited    in clock_nanosleep for " in report
    assert "Request: --mem" in report and "plus 25%" not in report


def test_an_instant_gets_a_request_only_if_that_is_asked_for(user):
    report = user.run("timem", "--why", "true").stderr
    assert "Request" not in report or re.search(r"^Time +[\d.]+ s", report, re.M)
    assert "plus 25%" in user.run("timem", "--why", "--advice", "true").stderr


def test_a_table_that_is_asked_for_is_shown(user):
    assert "Programs (" in user.run("timem", "--why", "--programs", "true").stderr


def test_a_json_recording_gets_no_stacks_and_says_so(user):
    result = user.run("timem", "--why", "-o", "run.json", "true")
    assert result.stderr.count("warning") == 1 and "no stacks" in result.stderr
    assert '"profile":' not in (user.home / "run.json").read_text()
    user.run("timem", "--why", "--profile", "-o", "run.json", "true", status=125)


@pytest.mark.parametrize("words", [[], ["--disable-sample"]])
def test_what_the_machine_forbids_is_left_out_without_a_word(user, words):
    result = user.run("noperf", "timem", "--why", *words, "echo", "ran")
    assert result.stdout == "ran\n" and "timem:" not in result.stderr
    assert "cannot profile" in user.run("noperf", "timem", "--why", "-v", "--", "true").stderr
    user.run("noperf", "timem", "--why", "--profile", "true", status=125)


@pytest.mark.parametrize("words, on_terminal, is_summary", [
    ("", "stderr", True), ("", "stdout", False), ("--report classic", "stderr", False),
    ("--report-file /dev/stdout", "stdout", True), ("--report-file /dev/stdout", "stderr", False)])
def test_the_default_is_the_summary_where_the_report_goes_to_a_terminal(user, words, on_terminal,
                                                                        is_summary):
    screen, terminal = pty.openpty()
    result = finish(user.start("timem", *words.split(), "--", "true", **{on_terminal: terminal}))
    os.write(terminal, b"end\n")
    text = result.stdout + result.stderr
    while not text.endswith("end\r\n"):
        text += os.read(screen, 4096).decode()
    os.close(terminal)
    os.close(screen)
    assert ("exited with status 0" in text) == is_summary == ("Measurement totals" not in text)
