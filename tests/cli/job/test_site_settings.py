"""site.json: findings that are off, thresholds that are moved, notes, and files that are wrong."""
import json
import os
import re

import pytest

from harness import MIB, SOURCE, strict_json
from summaries import write_run

GRANT = {"cpus": 8, "memory_bytes": 8192 * MIB, "time_s": 3600, "source": "scheduler", "ranks": 1}
SITE = {"TIMEM_SITE": "site.json"}
USUAL = {"idle_cpus": "warning", "excess_memory": "warning"}


def judge(user, settings, cpus=3):
    """The findings of a job that used 3 of 8 CPUs and 64 MiB of 8 GiB, and what was logged."""
    text = settings if isinstance(settings, str) else json.dumps({"findings": settings})
    user.write("site.json", text)
    run = write_run(user, "run.jsonl", rss=[64] * 100, cpu=100 * cpus, header={"allocation": GRANT})
    result = user.run("timem-report", "summary", "--json", run, env=SITE)
    return {each["id"]: each for each in strict_json(result.stdout)["findings"]}, result.stderr


def severities(findings):
    return {name: finding["severity"] for name, finding in findings.items()}


@pytest.mark.parametrize("settings, expected", [
    ("", USUAL),
    ("{}", USUAL),
    ('\ufeff{"findings":\r\n {"idle_cpus": {"off": false}}}\r\n', USUAL),
    ({"excess_memory": {"off": True}}, {"idle_cpus": "warning"}),
    ({"idle_cpus": {"busy_below": 0.3}}, {**USUAL, "idle_cpus": "note"}),
    ({"idle_cpus": {"busy_below": 0.3, "note_below": 0.3}}, {"excess_memory": "warning"}),
    ({"excess_memory": {"unused_gib": 20}}, {"idle_cpus": "warning"})])
def test_settings_change_the_findings(user, settings, expected):
    findings, logged = judge(user, settings)
    assert (severities(findings), logged) == (expected, "")


def test_a_warning_can_be_moved_beyond_the_note(user):
    assert "idle_cpus" not in judge(user, {}, cpus=6)[0]
    assert severities(judge(user, {"idle_cpus": {"busy_below": 0.9}}, cpus=6)[0]) == USUAL


def test_a_finding_that_is_off_does_not_come_back_as_a_vaguer_one(user):
    assert set(judge(user, {}, cpus=1)[0]) == {"serial", "excess_memory"}
    assert set(judge(user, {"serial": {"off": True}}, cpus=1)[0]) == {"excess_memory"}


def test_a_note_follows_the_remedy_and_stays_text(user):
    findings, _ = judge(user, {"idle_cpus": {"note": "See https://hpc.example/cpus\x1b[2J"}})
    note = "See https://hpc.example/cpus\\x1b[2J"
    assert findings["idle_cpus"]["note"] == note and "note" not in findings["excess_memory"]
    text = user.run("timem-report", "summary", "run.jsonl", env=SITE).stdout
    assert re.search(rf"--cpus-per-task=\d\n +{re.escape(note)}\n", text)


@pytest.mark.parametrize("settings, place", [
    ('{"findings": {\n  "serial": {"off": true}\n  "idle": {}}}', "line 3, column 3"),
    ('{"findings": {}}}', "line 1, column 17"),
    ("[]", "must have the form"),
    ('{"serial": {"off": true}}', "must have the form"),
    ('{"findings": {}, "serial": {}}', "serial belongs inside"),
    ({"idle_cpu": {"off": True}, "other": 1}, "findings.idle_cpu is no finding"),
    ({"idle_cpus": False}, "findings.idle_cpus must be an object"),
    ({"idle_cpus": {"off": "true"}}, "findings.idle_cpus.off must be true or false"),
    ({"idle_cpus": {"note": 1}}, "findings.idle_cpus.note must be text"),
    ({"idle_cpus": {"busy_below": 30}}, "idle_cpus.busy_below must be a number from 0 to 1"),
    ({"excess_memory": {"unused_gib": "20G"}}, "unused_gib must be a number from 0 up"),
    ({"idle_cpus": {"below\x1b": 0.1}}, "has: off, note, busy_below, note_below")])
def test_a_fault_gets_one_warning_that_names_its_place(user, settings, place):
    findings, logged = judge(user, settings)
    assert severities(findings) == USUAL
    assert logged.count("\n") == 1 and "site.json: " in logged and place in logged
    assert "\x1b" not in logged


def test_the_right_settings_of_a_faulty_file_hold(user):
    assert set(judge(user, {"typo": {}, "idle_cpus": {"off": True}})[0]) == {"excess_memory"}


@pytest.mark.parametrize("path, warnings", [("gone", 1), (".", 1), ("bad", 1), ("fifo", 0)])
def test_no_file_stops_a_job(user, path, warnings):
    user.write("bad", "{]")
    os.mkfifo(user.home / "fifo", 0o644)
    result = user.run("timem", "sh", "-c", "exit 3", status=3, env={"TIMEM_SITE": path})
    assert result.stderr.count("the site's settings are ignored") == warnings


def test_timem_reads_the_file_only_after_the_command(user):
    user.write("late", "{]")
    # A command that succeeds at once is not judged, so this one fails.
    result = user.run("timem", "sh", "-c", "mv late site.json; exit 3", status=3, env=SITE)
    assert "line 1" in result.stderr


def test_the_manual_names_every_threshold_and_each_has_a_finding(user):
    rows = re.findall(r"^THRESHOLD_ROW\((\w+), (\w+),",
                      (SOURCE / "include/timem/job/threshold_table.h").read_text(), re.M)
    manual = (SOURCE / "man/timem-advice.7").read_text().split(".SH SITE SETTINGS")[1]
    settings = {}
    for finding, name in rows:
        assert name in manual
        settings.setdefault(finding, {})[name] = 0
    assert rows and judge(user, settings)[1] == ""
