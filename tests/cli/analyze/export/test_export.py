"""timem-report's command line, its output files, export and repair."""
import csv
import fcntl
import io
import json
import os
import pty
import re

import pytest
from harness import MIB, SOURCE, strict_json
from report_samples import (S, lines, mark, recording, sample, save, solver, summarize,
                            timemory_file, trouble)


def export(user, records, *words):
    return user.run("timem-report", "export", "-", "--format", *words, input=lines(records)).stdout


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def test_csv_of_samples(user):
    records = solver()
    records[1]["rss_bytes"] = None
    expected = [{key: "" if value is None else str(value)
                 for key, value in {**each, **each["counters"]}.items()
                 if key not in ("type", "counters")}
                for each in records if each["type"] == "sample"]
    assert table(export(user, records, "csv")) == expected


def test_csv_keeps_text_as_text(user):
    texts = ['a,"b"\r\nc', "", "=cmd()", "-1+2", "é"]
    records = recording([*[mark(1, text) for text in texts], sample(0, 1, 1)])
    assert [each["text"] for each in table(export(user, records, "csv", "--records=mark"))] == [
        texts[0], "", "'=cmd()", "'-1+2", "é"]
    verbatim = export(user, records, "csv", "--records=mark", "--verbatim")
    assert [each["text"] for each in table(verbatim)] == texts and ',""\r\n' in verbatim


def test_csv_of_events(user):
    records = recording([{"type": "stack", "t_ns": 1, "frames": [1, 2]},
                         {"type": "stack", "t_ns": 2.0, "mode": "user"},
                         {"type": "syscall", "t_ns": 3, "syscall": "read", "ret": -11,
                          "is_error": True}, sample(0, 1, 1)])
    assert table(export(user, records, "csv", "--records=stack")) == [
        {"t_ns": "1", "frames": "[1,2]", "mode": ""}, {"t_ns": "2", "frames": "", "mode": "user"}]
    call, = table(export(user, records, "csv", "--records=syscall"))
    assert (len(call), call["ret"], call["is_error"], call["fd"]) == (20, "-11", "true", "")
    assert "are sample, stack, syscall" in trouble(
        user, "export", "--format=csv", "--records=stak", save(user, records))


def test_the_timem_layout_says_what_it_leaves_out(user):
    records = recording([{"type": "stack", "t_ns": 1}, sample(0, 1, 1), mark(2, "last")])
    result = user.run("timem-report", "export", save(user, records), "-o", "new/run.json")
    document = user.json("new/run.json")["timemory"]
    assert document["timem"][0]["history"][0]["wall_clock"]["value"] == 1.0
    assert document["summary"]["quality"]["dropped_events"] == 1 and "left out" in result.stderr
    marks = user.run("timem-report", "export", "--format=csv", "--records=mark", "new/run.json")
    assert table(marks.stdout) == [{"t_ns": str(2 * S), "text": "last"}]


def trace_of(user, records, phase):
    events = strict_json(export(user, records, "trace"))["traceEvents"]
    return [event for event in events if event["ph"] == phase]


def test_trace_has_rates_phases_and_signals(user):
    def track(name):
        return [(event["ts"] / 1e6, event["args"]["value"])
                for event in trace_of(user, solver(), "C") if event["name"] == name]

    assert track("cpu (CPUs)") == [(0, 0.5), (3, 2), (9, 0.5), (10, 0)]
    assert track("read_chars per second") == [(0, 0), (1, 200 * MIB), (3, 0)]
    assert (2, 300 * MIB) in track("rss_bytes")
    assert [(each["name"], each["ts"], each["dur"]) for each in trace_of(user, solver(), "X")] == [
        ("load", 1e6, 2e6), ("solve", 3e6, 6e6), ("save", 9e6, 1e6)]
    instants = trace_of(user, solver(), "i")
    assert ("SIGUSR1", 4e6) in [(each["name"], each["ts"]) for each in instants]


def test_trace_smooths_the_steps_of_cpu_accounting(user):
    records = recording([sample(n, (n + 1) / 1000, (n + 1) // 10 / 100) for n in range(1001)])
    assert max(event["args"]["value"] for event in trace_of(user, records, "C")
               if event["name"] == "cpu (CPUs)") == 1


def test_trace_shows_processes_as_spans(user):
    def process(seconds, action, pid, name):
        return {"type": "process", "t_ns": seconds * S, "action": action, "pid": pid,
                "parent_pid": 1, "name": name, "cpu_ns": None}

    records = recording([process(2, "exec", 8, "cc"), process(5, "exit", 8, "cc"),
                         process(1, "start", 8, "make"), process(6, "start", 9, "ld"),
                         sample(0, 7, 1)])
    assert [(each["tid"], each["name"], each["ts"], each["dur"])
            for each in trace_of(user, records, "X")] == [
        (8, "make", 1e6, 1e6), (8, "cc", 2e6, 3e6), (9, "ld", 6e6, 1e6)]


def test_a_failed_command_leaves_the_old_output(user):
    user.write("bad.jsonl", lines(solver()).replace('"seq":4', "?"))
    old = user.write("out.csv", "old", mode=0o600)
    trouble(user, "export", "bad.jsonl", "-o", "out.csv")
    assert old.read_text() == "old" and sorted(os.listdir(user.home)) == ["bad.jsonl", "out.csv"]
    user.run("ln", "-s", "out.csv", "link.csv")
    user.run("timem-report", "export", save(user, solver()), "-o", "link.csv")
    assert len(table(old.read_text())) == 7 and old.stat().st_mode & 0o777 == 0o600


def test_an_input_is_never_overwritten(user):
    path = save(user, solver())
    user.run("ln", "-s", "run.jsonl", "link.jsonl")
    for words in "run.jsonl -o link.jsonl", "- -o run.jsonl < run.jsonl", "run.jsonl >> run.jsonl":
        result = user.run("sh", "-c", f"timem-report export --format jsonl {words}", status=2)
        assert "also an input" in result.stderr
    assert path.read_text() == lines(solver())


@pytest.mark.parametrize("command", ["summary", "export --format=json", "export --format=trace"])
def test_a_write_error_is_trouble(user, command):
    save(user, solver())
    for output in "-o /dev/full", "> /dev/full":
        result = user.run("sh", "-c", f"timem-report {command} run.jsonl {output}", status=2)
        assert "No space left" in result.stderr


def test_binary_formats_stay_off_a_terminal(user):
    master, terminal = pty.openpty()
    message = trouble(user, "export", "--format=pprof", save(user, solver()), stdout=terminal)
    os.close(master)
    os.close(terminal)
    assert "binary" in message


@pytest.mark.parametrize("words, cause", [
    ("", "no command"), ("sumary run.jsonl", "unknown command"), ("summary", "usage"),
    ("summary --jsn run.jsonl", "unknown option --jsn"),
    ("summary run.jsonl --to", "needs a value"),
    ("repair --from 1 run.jsonl", "no option --from"), ("compare run.jsonl", "BASE NEW"),
    ("export run.jsonl", "needs --format"), ("export --format xml run.jsonl", "csv, trace"),
    ("export --format json run.jsonl run.jsonl", "one run"), ("summary gone", "No such file")])
def test_bad_usage(user, words, cause):
    save(user, solver())
    assert cause in trouble(user, *words.split())


def test_timestamps_are_only_for_pprof(user):
    result = user.run("timem-report", "export", "--format=csv", "--timestamps",
                      save(user, solver()))
    assert "warning: --timestamps" in result.stderr


def test_the_manual_and_the_completion_know_every_option(user):
    options = set(re.findall(r"--[a-z-]+", user.run("timem-report", "--help").stdout))
    manual = (SOURCE / "man" / "timem-report.1").read_text().replace("\\-", "-")
    assert "--fail-above" in options and all(option in manual for option in options)

    def complete(*words):
        return user.run("bash", "-c", """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                        _timem_report; echo "${COMPREPLY[@]}" """,
                        user.prefix / "share/bash-completion/completions/timem-report",
                        "timem-report", *words).stdout.split()

    assert {word for command in complete("") for word in complete(command, "--")} == options
    assert complete("export", "--format", "=", "js") == ["json", "jsonl"]


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_repair_makes_a_torn_file_valid(user, name):
    text = save(user, solver(), name).read_text()
    path = user.write(name, text[:text.index('"seq":5')], mode=0o640)
    before = summarize(user, name)
    assert "kept 5 samples" in user.run("timem-report", "repair", name).stderr
    repaired = path.read_text()
    summary = (user.recording().summary if name.endswith("l")
               else user.json(name)["timemory"]["summary"])
    assert not summary["complete"] and summary["totals"]["t_ns"] == 5 * S
    assert repaired.splitlines()[:-1] == text[:text.index('"seq":5')].splitlines()[:-1]
    assert summarize(user, name) == before and path.stat().st_mode & 0o777 == 0o640
    assert "nothing to repair" in user.run("timem-report", "repair", name).stderr
    assert path.read_text() == repaired


def test_repair_of_a_timemory_file_keeps_every_whole_entry(user):
    text = json.dumps(timemory_file(ranks=2), indent=1)
    result = user.run("timem-report", "repair", "-", input=text[:text.rindex("sample_timestamp")])
    runs = strict_json(result.stdout)["timemory"]["timem"]
    assert [len(run["history"]) for run in runs] == [2, 1]


def test_repair_leaves_a_file_that_is_open_for_writing(user):
    path = save(user, solver()[:-1])
    with open(path, "rb") as probe:
        try:
            fcntl.fcntl(probe, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            pytest.skip(f"this file system gives no leases: {error}")
    with open(path, "a"):
        assert "still being written" in trouble(user, "repair", path)
    assert "added a summary" in user.run("timem-report", "repair", path).stderr


def test_repair_keeps_the_units(user):
    user.run("timem", "-q", "-o", "run", "true",
             env={"TIMEM_TIMING_UNITS": "min", "TIMEM_MEMORY_UNITS": "KiB"})
    before = user.json("run.json")["timemory"]["timem"][0]
    user.write("run.json", (user.home / "run.json").read_bytes()[:-50])
    user.run("timem-report", "repair", "run.json")
    after = user.json("run.json")["timemory"]["timem"][0]
    for name in "wall_clock", "peak_rss":
        assert after[name] == before[name] == after["history"][-1][name]


def test_a_failed_repair_loses_nothing(user):
    torn = lines(solver())[:-20]
    damaged = torn.replace('"seq":2', "?")
    for text, limit in (damaged, "unlimited"), (torn, "1"):
        path = user.write("run.jsonl", text)
        user.run("sh", "-c", f"trap '' XFSZ; ulimit -f {limit}; timem-report repair run.jsonl",
                 status=2)
        assert path.read_text() == text and os.listdir(user.home) == ["run.jsonl"]
