"""Several threads read many files, and nothing that is printed shows it."""
import os
import re

import pytest
from harness import MIB, SANITIZED
from summaries import write_run

COUNT = 300
DAMAGED = range(7, COUNT, 41)
TORN = range(3, COUNT, 37)


def write_files(user, ranks):
    """Some take far longer to read than their neighbours, which then finish first."""
    user.run("mkdir", "out")
    for number in range(COUNT):
        rss = range(1, 400 if number % 20 == 3 else 4)
        place = (number, COUNT) if ranks else ()
        path = user.home / write_run(user, f"out/r{number}.jsonl", *place, rss=rss)
        first, *rest, last = path.read_text().splitlines(keepends=True)
        if number in DAMAGED:
            path.write_text("".join([first, *rest, "{]\n", rest[-1], "{]\n"]))
        elif number in TORN:
            path.write_text("".join([first, *rest, last[:20]]))


@pytest.mark.parametrize("ranks, commands", [
    (True, ["summary --json", "plot", "watch --once"]),
    (False, ["summary --json", "summary --since 2000-01-01 --csv", "advise --json"])])
def test_output_and_warnings_are_those_of_one_cpu(user, ranks, commands):
    write_files(user, ranks)
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for command in commands:
        alone, beside = (user.run(*prefix, "timem-report", *command.split(), "out", status=2)
                         for prefix in (one_cpu, []))
        assert beside.stdout and (beside.stdout, beside.stderr) == (alone.stdout, alone.stderr)
        if not command.startswith("watch"):
            named = [int(number) for number in re.findall(r"out/r(\d+)\.jsonl: ", beside.stderr)]
            assert named == sorted({*DAMAGED, *TORN})


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own allocator")
def test_watch_keeps_little_of_a_finished_rank(user):
    user.run("timem", "-o", "seed.jsonl", "true",
             env={"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1000"})
    text = next(user.home.glob("seed*.jsonl")).read_text()
    user.run("mkdir", "out")
    for rank in range(1000):
        user.write(f"out/r{rank}.jsonl", text.replace('"rank":0', f'"rank":{rank}', 1))
    cost = user.record("timem-report", "watch", "--once", "out")
    assert "1000 ranks" in cost.stdout and cost.totals["peak_rss_bytes"] < 30 * MIB
