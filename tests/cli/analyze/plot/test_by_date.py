"""A folder of one name's runs is drawn by date."""
import json
import re

import pytest
from past_runs import DAY, write_past_run
from plots import needs_html


def plot(user, *options, status=0):
    return user.run("timem-report", "plot", *options, "runs", env={"TZ": "UTC"}, status=status)


def test_time_and_memory_by_date(user):
    for day in range(12):
        write_past_run(user, seconds=600 if day < 8 else 1080, mib=500 + day, start=day * DAY)
    write_past_run(user, seconds=1, code=1, start=3.5 * DAY)
    text = plot(user).stdout
    assert text.startswith("align\n12 runs, from 2023-11-14 22:13 to 2023-11-25 22:13\n")
    assert "highest 18 min" in text and "highest 511 MiB" in text and "Nov 19" in text
    assert "Not drawn: 1 unfinished" in text
    plot(user, "-o", "runs.svg")
    assert re.search(r">Nov 2\d<", (user.home / "runs.svg").read_text())


@needs_html
def test_the_page_has_a_line_for_each_name(user):
    for day in range(5):
        write_past_run(user, start=day * DAY)
        write_past_run(user, name="sort", seconds=60, start=day * DAY)
    plot(user, "-o", "runs.html")
    page = (user.home / "runs.html").read_text()
    picture = json.loads(re.search(r'id="picture">(.*?)</script>', page, re.S)[1])
    assert picture["byDate"] and [lane["name"] for lane in picture["lanes"]] == ["align", "sort"]
    assert [span[2] for span in picture["panels"][0]["lines"][1]["stretches"][0]] == [1] * 5


@pytest.mark.parametrize("apart, options", [
    (1, {}), (700, {"name": None}), (DAY, {"job": {"array_id": "9", "array_task": "1"}})])
def test_other_folders_are_drawn_from_their_samples(user, apart, options):
    for index in range(6):
        write_past_run(user, start=index * apart, **options)
    assert "no samples" in plot(user, status=2).stderr
