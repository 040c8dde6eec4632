"""However a run is read, finished or killed, from its end or in full, the answer is the same."""
import json
import random
import signal

import pytest
from harness import MIB, await_samples, finish, read_line, strict_json, wait_until
from schema import SCHEMA

STORED = ["sampling", "peaks", "means", "phases", "outline"]
CHECKPOINT = b'{"type":"checkpoint"'
PHASES = ("timem-ctl mark load; work touch 40 read 200 burn 0.05; "
          "timem-ctl mark solve; exec work touch 20 threads 2 [ naps 300 ] say ready hold")


def summary_of(user, *words):
    return strict_json(user.run("timem-report", "summary", "--json", *words).stdout)


def both_summaries(user, name):
    """As JSON, and as text, which has the sparklines."""
    return summary_of(user, name), user.run("timem-report", "summary", "--all", name).stdout


def record_past_checkpoints(user, name, *options):
    process = user.start("timem", "-q", "-o", name, "-f", 1000, "--flush-interval", 0.05,
                         "--control", *options, "sh", "-c", PHASES)
    assert read_line(process.stdout) == "ready"
    path = user.home / name
    wait_until(lambda: path.read_bytes().count(CHECKPOINT) >= 2)
    await_samples(path, 20)
    return process, path


def spoil_a_sample(content):
    """A reader that does not fail has passed over it."""
    at = content.index(b"\n", 100_000) + 1
    return content[:at] + b"?" + content[at + 1:]


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_the_stored_fold_is_that_of_the_samples_and_spares_reading_them(user, name):
    process, path = record_past_checkpoints(user, name)
    finish(process)
    user.run("timem-report", "export", "--format", "jsonl", "-o", "copy.jsonl", name)
    records = user.recording("copy.jsonl").records
    assert all(key in records[-1] for key in STORED)
    for key in *STORED, "activity":
        del records[-1][key]
    for key in "busy_cpus", "wanted_cpus", "rss_high_bytes", "memory":
        del records[-1]["usage"][key]
    user.write("copy.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    user.write(name, spoil_a_sample(path.read_bytes()))
    stored, text = both_summaries(user, name)
    assert (stored, text) == both_summaries(user, "copy.jsonl")
    assert [phase["name"] for phase in stored["phases"]] == [None, "load", "solve"]


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
@pytest.mark.parametrize("options", [[], ["--waits", "--threads"]], ids=["plain", "tables"])
def test_a_checkpoint_and_the_tail_give_the_fold_of_all(user, name, options):
    process, path = record_past_checkpoints(user, name, *options)
    process.send_signal(signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    content = path.read_bytes()
    first = content.index(b"\n", content.index(CHECKPOINT)) + 1
    chance = random.Random(7)
    for size in len(content), *(chance.randrange(first, len(content)) for _ in range(6)):
        user.write(name, content[:size].replace(CHECKPOINT, b'{"type":"checkpoinT"'))
        whole = both_summaries(user, name)
        user.write(name, spoil_a_sample(content[:size]))
        assert both_summaries(user, name) == whole


def test_a_damaged_checkpoint_or_a_later_versions_is_passed_over(user):
    process, path = record_past_checkpoints(user, "run.jsonl")
    finish(process)
    content = b"".join(path.read_bytes().splitlines(keepends=True)[:-1])
    user.write("run.jsonl", content)
    expected = both_summaries(user, "run.jsonl")
    for old, new in (b'"state":" ', b'"state":" 1 '), (b'1,"phase_names"', b'99,"phase_names"'):
        assert old in content
        user.write("run.jsonl", content.replace(old, new))
        assert both_summaries(user, "run.jsonl") == expected


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_export_and_repair_keep_a_killed_runs_answer(user, name):
    process, path = record_past_checkpoints(user, name)
    finish(process)
    lines = path.read_bytes().splitlines(keepends=True)
    for record in [strict_json(path.read_text())] if name == "run.json" else [
            strict_json(line) for line in lines if b'"type":"sample"' not in line]:
        if name == "run.json":
            history = record["timemory"]["timem"][0]["history"]
            history[:] = [entry for entry in history if entry["extra"]["events"]]
        SCHEMA.validate(record)
    user.write(name, b"".join(lines[:-5]))
    expected = summary_of(user, name)
    user.run("timem-report", "repair", "-o", "mended" + path.suffix, name)
    for suffix in "jsonl", "json":
        user.run("timem-report", "export", "--format", suffix, "-o", f"copy.{suffix}", name)
        assert CHECKPOINT not in (user.home / f"copy.{suffix}").read_bytes()
    for copy in "mended" + path.suffix, "copy.jsonl", "copy.json":
        found = summary_of(user, copy)
        for key in "advice", "usage", "activity", "phases", "peaks", "means":
            assert found[key] == expected[key], (copy, key)
    assert "interim" not in user.run("timem-report", "export", "--format", "trace", name).stdout


WORKLOADS = {
    "spikes-between-samples": ([], "sleep 0.3 fork 2 [ touch 100 free sleep 9 ]"),
    "shared-pages": (["--pss"], "touch 200 fork 3 [ sleep 9 ]"),
    "short-processes": ([], "sleep 0.3 serial 4 [ touch 150 ]"),
    "two-threads": ([], "touch 50 threads 2 [ burn 0.5 ] wait"),
}


@pytest.mark.parametrize("options, steps", WORKLOADS.values(), ids=WORKLOADS)
def test_a_killed_run_and_a_whole_window_get_the_finished_runs_answer(user, options, steps):
    recording = user.record("-q", *options, "work", *steps.split(), "sleep", 1.5)
    finished = summary_of(user, "run.jsonl")
    lines = recording.path.read_bytes().splitlines(keepends=True)
    user.write("cut.jsonl", b"".join(lines[:-1]))
    killed = summary_of(user, "cut.jsonl")
    assert killed["advice"] == {**finished["advice"], "cut_short": "incomplete"}
    assert killed["advice"]["memory_high_bytes"] >= 50 * MIB
    window = summary_of(user, "--to", "1h", "run.jsonl")
    for key in "memory", "busy_cpus", "wanted_cpus":
        assert killed["usage"][key] == window["usage"][key] == finished["usage"][key]
    assert killed["activity"] == window["activity"] == finished["activity"]


def test_a_run_that_is_really_killed_knows_of_a_peak_that_no_sample_saw(user):
    process = user.start("timem", "-q", "-o", "run.jsonl", "-f", 2, "--flush-interval", 0.05,
                         *"work touch 100 fork 2 [ touch 150 free say ready hold ] hold".split())
    assert [read_line(process.stdout) for _ in range(2)] == ["ready"] * 2
    await_samples(user.home / "run.jsonl", 3)
    process.send_signal(signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    summary = summary_of(user, "run.jsonl")
    assert not summary["complete"] and summary["usage"]["largest_process"]["name"] == "work"
    assert summary["usage"]["rss_high_bytes"] >= 440 * MIB
    assert summary["advice"]["memory_high_bytes"] >= 250 * MIB  # the shared pages may count once


def test_a_command_that_ends_at_once_stores_nothing_more(user):
    recording = user.record("-q", "true")
    assert not recording.of_type("interim") and not set(STORED) & set(recording.summary)
    assert summary_of(user, "run.jsonl")["sampling"]["samples"] == len(recording.samples)


def test_a_gzip_file_has_the_outline_but_no_checkpoints(user):
    process = user.start("timem", "-q", "-o", "run.jsonl.gz", "-f", 1000, "work", "hold")
    await_samples(user.home / "run.jsonl.gz", 1000)
    finish(process)
    recording = user.recording("run.jsonl.gz")
    assert recording.summary["outline"]["memory"] and not recording.of_type("checkpoint")
