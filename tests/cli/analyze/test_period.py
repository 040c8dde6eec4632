"""--since and --until choose whole jobs by their start."""
import time

import pytest
from harness import strict_json
from summaries import EPOCH, write_run
from synthetic import SECOND

DAY = 86400
MIDNIGHT = 6400  # seconds from EPOCH to the start of 2023-11-15, in UTC


def chosen(user, *options, zone="UTC"):
    listing = strict_json(user.run("timem-report", "summary", "--json", "--sort=cpu", *options, ".",
                                   env={"TZ": zone}).stdout)
    return sorted(row["job_id"] for row in listing["runs"])


@pytest.fixture
def three_days(user):
    for day in 15, 16, 17:
        write_run(user, f"{day}.jsonl", job_id=str(day), start=MIDNIGHT + (day - 14.5) * DAY)


@pytest.mark.parametrize("options, expected", [
    (["--since", "2023-11-16"], ["16", "17"]),
    (["--until", "2023-11-16"], ["15", "16"]),
    (["--since=2023-11-16", "--until=2023-11-16"], ["16"]),
    (["--since", "2023-11-16 12:01"], ["17"]),
    (["--since", "2023-11-16T12:00:00Z"], ["16", "17"]),
    (["--until", "2023-11-16T13:00:00.5+02:00"], ["15"]),
    (["--until", "2023-11-16 12:00:01 UTC"], ["15", "16"]),
    (["--until", "yesterday"], ["15", "16", "17"])])
def test_dates(user, three_days, options, expected):
    assert chosen(user, *options) == expected


def test_a_date_is_in_local_time(user, three_days):
    assert chosen(user, "--since", "2023-11-17", zone="XXX-13") == ["16", "17"]


@pytest.mark.parametrize("age", ["7d", "-7d", "1w", "7 days ago", "168h"])
def test_ages(user, age):
    now = time.time() - EPOCH / SECOND
    for days in 6, 8:
        write_run(user, f"{days}.jsonl", job_id=str(days), start=now - days * DAY)
    assert chosen(user, "--since", age) == ["6"]
    assert chosen(user, "--until", age) == ["8"]


def test_a_job_that_runs_past_midnight_stays_whole(user, three_days):
    write_run(user, "late-step.jsonl", job_id="15", start=MIDNIGHT + 1.2 * DAY)
    assert chosen(user, "--since", "2023-11-16") == ["16", "17"]
    text = user.run("timem-report", "summary", "--sort=cpu", "--until=2023-11-15", ".",
                    env={"TZ": "UTC"}).stdout
    assert "(2 steps)" in text


@pytest.mark.parametrize("text", ["7", "2023", "2023-02-30", "16/11/2023", "2023-11-16 25:00", "",
                                  "soon", "2023-11-16 12:00 CET"])
def test_a_bad_date_gets_an_example(user, three_days, text):
    result = user.run("timem-report", "summary", "--since", text, ".", status=2)
    assert "such as 7d" in result.stderr and not result.stdout


def test_an_empty_period_says_when_the_jobs_started(user, three_days):
    result = user.run("timem-report", "summary", "--since=7d", ".", env={"TZ": "UTC"}, status=2)
    assert "the last on 2023-11-17 12:00" in result.stderr


def test_a_window_of_days_points_to_since(user, three_days):
    assert "--since 7d" in user.run("timem-report", "summary", "--from=-7d", ".", status=2).stderr
