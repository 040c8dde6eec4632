import csv
import io
import os
import shutil
import signal

import pytest

from harness import await_samples, fault, finish, read_line, strict_json, wait_until
from pmu import require_perf
from schema import SCHEMA

PYTHON = "/usr/bin/python3"
BURN = """import sys, time
while time.process_time() < float(sys.argv[1]):
    pass
if sys.argv[2:] == ["hold"]:
    print("ready", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def traced(user):
    require_perf(user)


def rows(summary):
    return {row["name"]: row for row in summary["programs"]}


def summary_of(user, *words):
    return strict_json(user.run("timem-report", "summary", "--json", *words, status=None).stdout)


def start_held(user, *words, before=()):
    """Until the file knows all that the command used before it held."""
    user.write("burn.py", BURN)
    process = user.start(*before, "timem", "-o", "run.jsonl", "--commands", "-f", "50",
                         "--flush-interval", "0.02", "--", *words)
    assert read_line(process.stdout) == "ready"
    await_samples(user.home / "run.jsonl", 15)
    return process


@pytest.mark.skipif(not shutil.which("make") or not shutil.which("gcc"), reason="needs make, gcc")
def test_make_names_the_slowest_source_file(user, traced):
    for name, count in ("a", 1), ("slow", 250), ("b", 1), ("c", 1):
        user.write(f"{name}.c", "".join(
            f"int f{i}(int *p) {{ int s = 0; while (*p) s += *p++ * {i}; return s; }}\n"
            for i in range(count)))
    folders = " ".join(f"-I/nowhere/{'x' * 60}/{i}" for i in range(100))
    user.write("Makefile", f"CC = gcc\nCFLAGS = -O2 {folders}\nall: a.o slow.o b.o c.o\n")
    run = user.record("--commands", "-f", "50", "make", "-s", "-j2")
    top = run.summary["commands"][0]
    assert top["name"] == "cc1" and "slow.c" in top["arguments"]
    assert sum(len(word) + 1 for word in top["arguments"]) == 4096
    assert "[...]" in " ".join(top["arguments"])
    assert top["cpu_ns"] <= 1.05 * (top["t_ns"] - top["from_ns"]) and top["peak_rss_bytes"] > 0
    assert rows(run.summary)["cc1"]["runs"] == 4
    assert run.stderr.split("Costliest commands:\n")[1].split("\n")[1].endswith("cc1 ... slow.c")


def test_steps_have_rows_with_wall_time_and_the_events_give_the_same(user, traced):
    user.write("burn.py", BURN)
    user.write("other.py", BURN)
    run = user.record("--commands", "sh", "-c", f"{PYTHON} burn.py 0.2 & {PYTHON} burn.py 0.2; "
                      f"wait; {PYTHON} other.py 0.3 'two words'; sleep 0.3")
    for record in run.records:
        SCHEMA.validate(record)
    steps = rows(run.summary)
    assert steps["python3 burn.py"]["runs"] == 2 and steps["python3 other.py"]["runs"] == 1
    assert 0.3e9 <= steps["sleep"]["wall_ns"] < run.totals["t_ns"] - 0.45e9
    top = run.summary["commands"][0]
    assert top["arguments"] == [PYTHON, "other.py", "0.3", "two words"]
    assert abs(steps["python3 other.py"]["wall_ns"] - (top["t_ns"] - top["from_ns"])) < 0.05e9

    user.write("cut.jsonl", b"".join(run.path.read_bytes().splitlines(True)[:-1]))
    folded = summary_of(user, "cut.jsonl")
    assert folded["commands"] == run.summary["commands"]
    for key in "runs", "cpu_ns", "wall_ns":
        assert ({name: row[key] for name, row in rows(folded).items()} ==
                {name: row[key] for name, row in steps.items()})

    table = user.run("timem-report", "export", "--records", "process", "--format", "csv",
                     "run.jsonl")
    assert any(row["step"] == "python3 other.py" and "two words" in strict_json(row["arguments"])
               for row in csv.DictReader(io.StringIO(table.stdout)))


def test_without_the_option_no_argument_is_recorded(user):
    user.write("job.sh", "sleep 0.123456; true\n")
    run = user.record("--programs", "sh", "job.sh")
    assert not [word for word in (b"0.123456", b'"arguments"') if word in run.path.read_bytes()]
    assert "commands" not in run.summary
    assert b"0.123456" in user.record("sh", "job.sh", env={"TIMEM_COMMANDS": "1"}).path.read_bytes()


def test_arguments_are_never_another_programs(user, traced):
    """Each process runs three shells and then a fourth program, as fast as it can."""
    user.write("chain.sh", 'test $1 = 3 && exec true $$ 4; exec sh chain.sh $(($1 + 1)) $$\n')
    run = user.record("--commands", "sh", "-c",
                      "for i in $(seq 100); do sh chain.sh 1 & sh chain.sh 1; wait; done")
    execs = {}
    for event in run.of_type("process"):
        if event["action"] == "exec" and event["name"] != "seq":
            execs.setdefault(event["pid"], []).append(event["arguments"])
    assert len(execs) == 200 and any(any(seen) for seen in execs.values())
    for pid, seen in execs.items():
        right = [["sh", "chain.sh", "1"], ["sh", "chain.sh", "2", str(pid)],
                 ["sh", "chain.sh", "3", str(pid)], ["true", str(pid), "4"]]
        assert all(words in (None, wanted) for words, wanted in zip(seen, right)) and len(seen) == 4
    missed = sum(words is None for seen in execs.values() for words in seen)
    assert missed <= run.summary["programs_quality"]["missed_arguments"] <= missed + 2


def test_a_running_and_a_killed_job_name_the_command_that_runs(user):
    process = start_held(user, PYTHON, "burn.py", "0.3", "hold")
    wait_until(lambda: sum(use["cpu_ns"] for use in user.recording().of_type("command")) > 0.27e9)
    running = summary_of(user, "run.jsonl")
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, status=-signal.SIGKILL)
    for summary in running, summary_of(user, "run.jsonl"):
        [top] = summary["commands"]
        assert top["arguments"][1:] == ["burn.py", "0.3", "hold"] and top["ended"] is False
        assert 0.27e9 < top["cpu_ns"] < 0.45e9 and top["peak_rss_bytes"] > 0
        assert rows(summary)["python3 burn.py"]["wall_ns"] > 0.3e9


def test_a_window_has_only_its_own_commands(user, traced):
    user.write("burn.py", BURN)
    user.record("--commands", "--control", "sh", "-c",
                f"{PYTHON} burn.py 0.3; timem-ctl mark late; {PYTHON} burn.py 0.15; true")
    late = summary_of(user, "--from", "late", "run.jsonl")
    pythons = [row for row in late["commands"] if row["name"] == "python3"]
    assert [row["arguments"][-1] for row in pythons] == ["0.15"]
    assert 0.15e9 < rows(late)["python3 burn.py"]["wall_ns"] <= rows(late)["sh -c"]["wall_ns"]
    assert rows(late)["sh -c"]["wall_ns"] <= late["totals"]["t_ns"]


def test_ranks_are_merged(user, traced):
    user.write("burn.py", BURN)
    for rank, seconds in enumerate(["0.1", "0.25"]):
        user.run("timem", "--commands", "-o", f"job/{rank}.jsonl", PYTHON, "burn.py", seconds,
                 env={"PMI_RANK": str(rank), "PMI_SIZE": "2", "SLURM_JOB_ID": "7"})
    job = summary_of(user, "job")
    assert [(row["rank"], row["arguments"][-1]) for row in job["commands"]] == [
        (1, "0.25"), (0, "0.1")]
    assert rows(job)["python3 burn.py"]["runs"] == 2
    assert "python3 burn.py 0.25" in user.run("timem-report", "summary", "job").stdout


def test_samples_alone_find_arguments_too(user):
    process = start_held(user, "sh", "-c", f"{PYTHON} burn.py 0.2 hold; true", before=["noperf"])
    finish(process)
    summary = user.recording().summary
    assert summary["programs_quality"]["method"] == "sampling"
    # A sample can catch the shell in mid-exec, when it has no arguments to read.
    assert set(rows(summary)) - {"sh"} == {"sh -c", "python3 burn.py"}
    assert summary["commands"][0]["arguments"] == [PYTHON, "burn.py", "0.2", "hold"]


def test_a_process_that_was_already_running_has_its_arguments(user):
    user.write("burn.py", BURN)
    job = user.start(PYTHON, "burn.py", "0", "hold")
    assert read_line(job.stdout) == "ready"
    run = user.record("--commands", "-f", "20", "-p", job.pid, "--duration", "0.5")
    assert list(rows(run.summary)) == ["python3 burn.py"]
    assert 0 < rows(run.summary)["python3 burn.py"]["wall_ns"] <= run.totals["t_ns"]
    assert run.of_type("process")[0]["arguments"] == [PYTHON, "burn.py", "0", "hold"]


def test_a_read_that_hangs_holds_up_neither_samples_nor_the_end(user):
    run = user.record("--commands", "-f", "50", "work", "burn", "0.4", env=fault(user, "cmdline"))
    [top] = run.summary["commands"]
    assert top["arguments"] is None and top["cpu_ns"] > 0.3e9 and top["peak_rss_bytes"] > 0
    assert len(run.samples) > 5 and run.summary["programs_quality"]["missed_arguments"] == 1
    assert "work (arguments missed)" in run.stderr


def test_odd_arguments_stay_text(user):
    user.write("burn.py", BURN)
    run = user.record("--commands", PYTHON, "burn.py", "0.2", b"\x1b[2J\xff\n<b>", "")
    words = run.summary["commands"][0]["arguments"]
    assert len(words) == 5 and words[3].startswith("\x1b[2J") and words[4] == ""
    assert "\x1b" not in run.stderr.split("Costliest")[1]
