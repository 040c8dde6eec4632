"""Names and words as people type them, and files as other people's programs read them."""
import json

import pytest


@pytest.mark.parametrize("words, name", [
    ("-o RUN.JSONL", "RUN.JSONL"), ("-o Run.Json", "Run.Json"), ("-o RUN.TXT", "RUN.json"),
    ("--format JSONL -o x", "x.jsonl"), ("--profile -o x", "x.jsonl"),
    ("--trace-syscalls -o x.txt", "x.jsonl"), ("--profile -o out/", "out/true.jsonl"),
])
def test_the_name_and_the_options_choose_the_encoding(user, words, name):
    user.run("timem", "-q", "--best-effort", *words.split(), "--", "true")
    is_lines = (user.home / name).read_text().startswith('{"type":"header"')
    assert is_lines == name.lower().endswith(".jsonl")


@pytest.mark.parametrize("words", ["-o x.JSON", "--format json -o x"])
def test_a_document_that_was_asked_for_cannot_hold_a_profile(user, words):
    result = user.run("timem", "--profile", *words.split(), "--", "true", status=125)
    assert ".jsonl" in result.stderr


def test_a_folder_gives_its_recordings_in_any_case(user):
    for name in "a.json", "B.JSON", "c.JsonL":
        user.run("timem", "-q", "-o", f"runs/{name}", "true")
    user.run("gzip", "-S", ".GZ", "runs/c.JsonL")
    rows = user.run("timem-report", "export", "--format", "csv", "runs").stdout.splitlines()[1:]
    assert {row.split(",")[0] for row in rows} == {"runs/a.json", "runs/B.JSON", "runs/c.JsonL.GZ"}


@pytest.mark.parametrize("words, events, command", [
    ("task-clock page-faults -- true", ["task-clock", "page-faults"], "true"),
    ("task-clock CS,faults L1-DCACHE-LOADS -q -- true",
     ["task-clock", "CS", "faults", "L1-DCACHE-LOADS"], "true"),
    ("task-clock echo -- x", ["task-clock"], "echo -- x"),
    ("task-clock ./my_app -- x", ["task-clock"], "./my_app -- x"),
    ("task-clock my_app -- x", ["task-clock"], "my_app -- x"),
    ("task-clock page-faults", ["task-clock"], "page-faults"),
])
def test_events_before_the_separator_are_events(user, words, events, command):
    for name in "my_app", "page-faults":
        user.write(name, "#!/bin/sh\n", mode=0o755)
    run = user.record("--best-effort", "-e", *words.split(),
                      env={"PATH": f"{user.environment['PATH']}:{user.home}"})
    assert run.header["events"] == events and run.header["command"] == command.split()


@pytest.mark.parametrize("word, title", [("rss", "Resident memory"), ("Memory", "emory"),
                                         ("CPU", "CPU use"), ("cpu_ns", "CPU use")])
def test_a_plot_takes_short_names(user, word, title):
    user.record("-q", "-f", "50", "work", "burn", 0.1)
    assert title in user.run("timem-report", "plot", "--metrics", word, "run.jsonl").stdout


def test_every_key_of_a_run_and_of_its_history_is_a_quantity(user):
    """Benchmark tools multiply each value, or each part of one, by the scale of its unit."""
    user.run("timem", "-q", "--output", "p.timem.json", "--sample-freq", "20", "--pss",
             "--forward-signal", "2", "15", "--", "sleep", "0.2", env={"TIMEM_USE_PAPI": "off"})
    run = user.json("p.timem.json")["timemory"]["timem"][0]
    history = run.pop("history")
    for entry in history:
        del entry["sample_timestamp"]
        assert entry["extra"]["events"] is not None and "processes" in entry["extra"]
    for key, quantity in (item for entry in [run, *history] for item in entry.items()):
        assert {"value", "repr", "laps", "unit_value", "unit_repr"} <= set(quantity), key
        value, unit = quantity["value"], quantity["unit_repr"]
        parts = [(value[k], unit[k]) for k in value] if isinstance(value, dict) else [(value, unit)]
        assert all(isinstance(v, (int, float)) and isinstance(u, str) for v, u in parts), key


def test_an_export_takes_its_format_from_a_suffix_in_any_case(user):
    user.record("-q", "true")
    user.run("timem-report", "export", "-o", "OUT.CSV", "run.jsonl")
    assert (user.home / "OUT.CSV").read_text().startswith("seq,")


def test_a_gate_takes_short_names(user):
    user.record("-q", "-f", "50", "work", "burn", 0.05)
    gates = [f"--fail-above={word}=1%" for word in ("cpu", "RSS", "memory", "time")]
    result = user.run("timem-report", "compare", "--json", *gates, "run.jsonl", "run.jsonl")
    assert [gate["metric"] for gate in json.loads(result.stdout)["gates"]] == [
        "cpu_ns", "rss_bytes", "rss_bytes", "t_ns"]
