"""Every command agrees on which files are one job, and on those that are stray or unreadable."""
import csv
import json
import shutil

import pytest
from harness import FIXTURES
from summaries import summarize, write_run

COMMANDS = ["summary", "summary --json", "plot", "export --format=csv", "export --format=trace",
            "export --format=otlp", "export --format=folded"]


def write_ranks(user, ranks=3, stem="out/run", **common):
    user.run("mkdir", "-p", "out")
    return [write_run(user, f"{stem}.rank{rank}.jsonl", rank, ranks, rss=(10, 20, 30), **common)
            for rank in range(ranks)]


def write_profiled_ranks(user):
    """Three ranks that have samples, events and stacks, so that every command takes them."""
    first, rest = (FIXTURES / "version1.jsonl").read_text().split("\n", 1)
    header = json.loads(first)
    user.run("mkdir", "out")
    paths = []
    for rank in range(3):
        header["job"].update(rank=rank, size=3, launcher="slurm")
        paths.append(user.write(f"out/run.rank{rank}.jsonl", json.dumps(header) + "\n" + rest))
    return paths


def report(user, command, *words, **options):
    return user.run("timem-report", *command.split(), *words, **options)


STRAYS = {
    "package.json": '{"name": "x", "type": "module"}',
    "typed.json": '{"type": {"of": "something"}}',
    "list.json": '[{"type": "fruit"}]',
    "commented.json": '{ // settings\n}',
    "cut.json": '{"name": "x',
    "empty.jsonl": "",
    "binary.json": b"\x89\0\1",
    "wall.json": '{"timemory": {"wall_clock": {}}}',
}


@pytest.mark.parametrize("command", COMMANDS)
def test_strays_change_nothing(user, command):
    write_profiled_ranks(user)
    clean = report(user, command, "out").stdout
    for name, content in STRAYS.items():
        user.write(f"out/{name}", content)
    (user.home / "out/latest.jsonl").symlink_to("gone.jsonl")
    (user.home / "out/loop.jsonl").symlink_to("loop.jsonl")
    result = report(user, command, "out")
    assert result.stdout == clean
    assert all(f"{path.name} is left out" in result.stderr
               for path in (user.home / "out").iterdir() if "rank" not in path.name)


def test_a_link_counts_only_if_it_leads_out_of_the_folder(user):
    user.run("mkdir", "out")
    write_run(user, "out/run.jsonl")
    (user.home / "out/latest.jsonl").symlink_to("../out/run.jsonl")
    assert summarize(user, "out")[1]["type"] == "summary"
    (user.home / "out/other.jsonl").symlink_to(write_run(user, "other.jsonl", job_id="8"))
    assert len(summarize(user, "out")[1]["runs"]) == 2


def test_a_report_may_be_kept_in_the_folder(user):
    write_ranks(user)
    clean = report(user, "summary --json", "out").stdout
    for _ in range(2):
        user.run("sh", "-c", "timem-report summary --json out > out/a.json")
        report(user, "summary --json", "-o", "out/b.json", "out")
    assert (user.home / "out/a.json").read_text() == (user.home / "out/b.json").read_text() == clean


def damage(path, line):
    lines = path.read_text().splitlines(True)
    path.write_text("".join([*lines[:line], lines[line][:30] + "?\n", *lines[line + 1:]]))


FAULTS = {
    "forbidden": lambda path: path.chmod(0),
    "bad header": lambda path: damage(path, 0),
    "bad further on": lambda path: damage(path, 30),
    "too new": lambda path: path.write_text('{"type":"header","format_version":99}\n'),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", COMMANDS)
def test_an_unreadable_rank_is_left_out_by_every_command(user, command, fault):
    paths = write_profiled_ranks(user)
    others = report(user, command, "out/run.rank0.jsonl", "out/run.rank2.jsonl").stdout
    FAULTS[fault](paths[1])
    result = report(user, command, "-o", "kept.txt", "out", status=2)
    assert result.stderr.count("run.rank1.jsonl") == 1
    assert "leaves out 1 of the 3 inputs" in result.stderr
    kept = (user.home / "kept.txt").read_bytes().decode()
    assert kept == others if "export" in command else "unreadable" in kept or "Left out" in kept


@pytest.mark.parametrize("command", COMMANDS)
def test_with_nothing_readable_nothing_is_written(user, command):
    for path in write_profiled_ranks(user):
        damage(path, 30)
    report(user, command, "-o", "kept.txt", "out", status=2)
    assert not (user.home / "kept.txt").exists()


def test_a_broken_link_that_the_shell_names_hides_nothing(user):
    write_ranks(user)
    (user.home / "out/latest.jsonl").symlink_to("gone.jsonl")
    assert "3 ranks" in user.run("sh", "-c", "timem-report summary out/*", status=2).stdout


def test_csv_keeps_its_columns_and_its_names_are_utf8(user):
    first, second = write_ranks(user, 2)
    first.rename(first.with_name("caf\udce9.jsonl"))
    second.chmod(0)
    text = report(user, "export --format=csv", "out", status=2).stdout
    assert {(row["recording"], row["rank"]) for row in csv.DictReader(text.splitlines())} == {
        ("out/caf\ufffd.jsonl", "0")}


@pytest.mark.parametrize("command", [*COMMANDS, "plot -o kept.svg", "compare", "compare --json"])
def test_any_file_name_gives_utf8(user, command):
    names = ["caf\udce9.jsonl", "b\udcff.jsonl"]
    for name in names:
        user.write(name, (FIXTURES / "version1.jsonl").read_bytes())
    result = report(user, command, *names)
    kept = [path.read_bytes().decode() for path in user.home.glob("kept.*")]
    # The harness turns each invalid byte into a surrogate, which cannot be encoded.
    assert "".join([result.stdout, result.stderr, *kept]).encode()


@pytest.mark.parametrize("command", [command for command in COMMANDS if "summary" not in command])
def test_a_copy_of_a_rank_is_not_counted_twice(user, command):
    paths = write_profiled_ranks(user)
    clean = report(user, command, "out").stdout
    shutil.copy(paths[1], user.home / "out/saved.jsonl")
    result = report(user, command, "out")
    assert result.stdout == clean and "saved.jsonl is left out" in result.stderr


def test_a_copy_adds_nothing_to_a_summary(user):
    shutil.copy(write_ranks(user)[1], user.home / "out/saved.jsonl")
    assert summarize(user, "out")[1]["quality"]["samples"] == 3 * 4
    write_run(user, "out/alone.jsonl", job_id="8")
    result = report(user, "summary", "out")
    assert "2 runs, 4.00 s of CPU" in result.stdout and "saved.jsonl is left out" in result.stderr


def count_launches(summary):
    return len(summary.get("runs") or summary.get("steps") or [summary])


def job(rank, **keys):
    return {"job": {"id": "7", "step": None, "rank": rank, "size": 2, "launcher": "slurm", **keys}}


@pytest.mark.parametrize("first, second, is_one_launch", [
    ({}, {}, True),
    ({}, {"id": "8"}, False),
    ({"step": "0"}, {"step": "1"}, False),
    ({}, {"launcher": "mpich"}, False),
    ({}, {"size": 3}, False),
    ({"size": 1}, {"size": 1}, False),
    ({"launch": "a"}, {"launch": "b"}, False),
    # As timem 1.0 recorded mpirun's own node, and another.
    ({"launcher": "openmpi"}, {"launcher": "openmpi", "step": "0"}, True),
])
def test_summary_and_plot_agree_on_what_is_one_launch(user, first, second, is_one_launch):
    write_run(user, "a.jsonl", header=job(0, **first))
    write_run(user, "b.jsonl", header=job(1, **second))
    summary = summarize(user, ".")[1]
    assert summary["type"] == ("runs" if "id" in second else "summary")
    assert count_launches(summary) == (1 if is_one_launch else 2)
    assert ("2 ranks" if is_one_launch else "2 runs") in report(user, "plot", ".").stdout


@pytest.mark.parametrize("start, is_one_launch", [(2, True), (4, False)])
def test_a_rank_that_starts_again_after_its_end_is_another_launch(user, start, is_one_launch):
    user.run("mkdir", "out")
    for name, rank, begin in ("a", 0, 0), ("b", 1, 0), ("c", 1, start):
        write_run(user, f"out/{name}.jsonl", rank, 2, start=begin, rss=(10, 20, 30))
    for window in [], ["--to", "1s"]:
        assert count_launches(summarize(user, *window, "out")[1]) == (1 if is_one_launch else 2)
        plot = report(user, "plot", *window, "out").stdout
        assert ("2 ranks" if is_one_launch else "3 runs") in plot
