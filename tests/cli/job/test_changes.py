"""slower_than_usual and larger_than_usual: a large and lasting rise among runs of one name."""
import random

import pytest
from harness import strict_json
from past_runs import DAY, write_past_run
from synthetic import SECOND

GIB = 1 << 30
USUAL = {"seconds": 600, "input_bytes": GIB, "machine": {"cpu_model": "Fast 9000"},
         "totals": {"runqueue_wait_ns": 0}}


def write_runs(user, *changes, apart=DAY, **common):
    for index, change in enumerate(changes):
        run = {**USUAL, **common, **change}
        run["seconds"] *= 1 + index % 3 / 50
        write_past_run(user, start=index * apart, **run)


def found(user):
    """Each finding against earlier runs, once for each run that has it."""
    rows = strict_json(user.run("timem-report", "summary", "--json", "runs").stdout)["runs"]
    return [each for row in rows for each in row["findings"] if each["id"].endswith("_usual")]


@pytest.mark.parametrize("change, causes, words", [
    ({}, ["work"], "CPU time rose from 10m"),
    ({"input_bytes": 2 * GIB}, ["input", "work"], "input grew from 1.00 GiB to 2.00 GiB"),
    ({"host": "n2"}, ["host", "work"], "another host: n2, not n1"),
    ({"machine": {"cpu_model": "Slow 1"}}, ["cpu_model", "work"], "Slow 1, not Fast 9000"),
    ({"command": ["./app", "-9"]}, ["command", "work"], "command changed: ./app -9"),
    ({"cpu": 600, "totals": {"runqueue_wait_ns": 460 * SECOND}}, ["cpu_wait"], "for a CPU"),
    ({"cpu": 600, "summary": {"activity": {"storage_wait_ns": 460 * SECOND}}}, ["storage_wait"],
     "for storage")])
def test_it_says_since_when_by_how_much_and_what_else_changed(user, change, causes, words):
    write_runs(user, *[{}] * 6, *[{"seconds": 600 * 1.77, **change}] * 4)
    findings = found(user)
    assert [each["id"] for each in findings] == ["slower_than_usual"] * 4
    assert findings[0]["evidence"]["causes"] == causes
    text = user.run("timem-report", "summary", "runs", env={"TZ": "UTC"}).stdout
    assert "Since 2023-11-20 22:13, 4 runs of align took 75% longer" in text
    assert text.count(words) == 1


def test_more_memory(user):
    write_runs(user, *[{"mib": 1000}] * 5, *[{"mib": 2500}] * 3)
    assert {each["id"] for each in found(user)} == {"larger_than_usual"}
    text = user.run("timem-report", "summary", "--by=name", "runs", env={"TZ": "UTC"}).stdout
    assert "150% more memory" in text and "advise --since 2023-11-19T22:13" in text


SLOW = {"seconds": 1200}
WAITING = {"seconds": 120, "cpu": 60, "totals": {"runqueue_wait_ns": 60 * SECOND}}


@pytest.mark.parametrize("runs, options", [
    ([{}] * 8 + [SLOW] * 2, {}),
    ([{}] * 6 + [SLOW] * 5 + [{}], {}),
    ([{}] * 6 + [{"seconds": 720}] * 6, {}),
    ([SLOW] * 6 + [{}] * 6, {}),
    ([{}] * 6 + [{**SLOW, "code": 1}] * 6, {}),
    ([{}] * 6 + [{**SLOW, "user": "other"}] * 6, {}),
    ([{}] * 6 + [{**SLOW, "command": ["./app", "big"]}] * 6, {"name": None}),
    ([{}] * 6 + [SLOW] * 6, {"job": {"array_id": "9", "array_task": "1"}}),
    ([{}] * 6 + [SLOW] * 6, {"apart": 700}),
    ([{"seconds": 60}] * 6 + [WAITING] * 6, {"apart": 130}),
], ids="young over small faster failed user command array together spell".split())
def test_what_is_no_change(user, runs, options):
    write_runs(user, *runs, **options)
    assert found(user) == []


def test_a_second_batch_is_set_against_the_first(user):
    for index in range(12):
        write_past_run(user, seconds=600 * (1 + index // 6), start=index // 6 * DAY + index)
    assert len(found(user)) == 6


def test_runs_that_vary_raise_few_alarms(user):
    chance = random.Random(0)
    for name in range(100):
        write_runs(user, *({"seconds": 600 * chance.lognormvariate(0, 0.5)} for _ in range(10)),
                   name=str(name))
    assert len({each["evidence"]["name"] for each in found(user)}) <= 1
