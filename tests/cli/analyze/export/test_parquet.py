"""timem-report export --format parquet, and the manual's queries."""
import json
import re
import subprocess

import pytest

from harness import FIXTURES, SOURCE, TIME_LIMIT
from novel_columns import TOTALS, novel
from tracing import DOCUMENTED_COLUMNS, columns

EXPORT = ("timem-report", "export", "--format", "parquet")


@pytest.fixture
def query(user, conda):
    """Puts duckdb on the user's PATH, and returns a way to ask it for rows."""
    duckdb = conda("duckdb-cli") / "bin" / "duckdb"
    (user.home / "bin").mkdir()
    (user.home / "bin").chmod(0o755)
    (user.home / "bin" / "duckdb").symlink_to(duckdb)
    user.environment["PATH"] = f"{user.home}/bin:{user.environment['PATH']}"

    def ask(sql):
        result = subprocess.run([duckdb, "-init", "/dev/null", "-json", "-c", sql], cwd=user.home,
                                stdout=subprocess.PIPE, check=True, timeout=TIME_LIMIT)
        return json.loads(result.stdout or "[]")

    return ask


def read_back(query, name):
    """Through DuckDB's own JSON, which writes every type of integer as a number."""
    return [row["row"] for row in query(f"SELECT to_json(t) AS row FROM '{name}' t")]


def types_of(query, name):
    return columns(query(f"FROM (DESCRIBE FROM '{name}')"), "column_name", "column_type")


def test_calls_come_back_as_recorded(user, query):
    user.write("link", "")
    script = "calls hidden; calls renamed; calls polling; ln -s /bin/true =x; ./=x; cat 'a\r\nb\\'"
    recording = user.record("--trace-syscalls", "sh", "-c", script, status=1)
    user.run(*EXPORT, "--records", "syscall", "-o", "calls.parquet", "run.jsonl")
    names = [name for name, _, _ in DOCUMENTED_COLUMNS]
    rows = read_back(query, "calls.parquet")
    assert rows == [{name: row[name] for name in names} for row in recording.of_type("syscall")]
    assert {None, ""} <= {row["file"] for row in rows} and "=x" in {row["comm"] for row in rows}
    sql_types = {"integer": "BIGINT", "text": "VARCHAR", "boolean": "BOOLEAN"}
    assert [(name, kind.lstrip("U")) for name, kind in types_of(query, "calls.parquet")] == [
        (name, sql_types[kind]) for name, kind, _ in DOCUMENTED_COLUMNS]


def test_samples_come_back_as_recorded(user, query):
    recording = user.record("--disable-papi", "-f", 100, "work", "sleep", 0.1)
    with open(user.home / "samples.parquet", "wb") as out:
        user.run(*EXPORT, "-", input=recording.path.read_bytes(), stdout=out)
    assert read_back(query, "samples.parquet") == [
        {key: value for key, value in sample.items() if key not in ("type", "counters")}
        for sample in recording.samples]
    assert {kind for name, kind in types_of(query, "samples.parquet") if name != "trigger"} == {
        "BIGINT"}


def test_no_rows_still_have_types(user, query):
    user.record("true")
    user.run(*EXPORT, "--records", "syscall", "-o", "calls.parquet", "run.jsonl")
    assert len(types_of(query, "calls.parquet")) == 20
    assert query("SELECT count(*) AS n FROM 'calls.parquet'") == [{"n": 0}]


def test_users_text_stays_text(user, query):
    counter, name = "x': 'INT'}));\n.shell touch made\n--\",", "it's $(touch made) *.jsonl"
    records = user.record("--disable-papi", "true").records
    records[0].update(events=[counter], pid=1)
    for record in records[1:-1]:
        record["counters"] = {counter: 2 ** 62 + 1}
    user.write(name, "".join(json.dumps(record) + "\n" for record in records))
    user.write(".duckdbrc", ".shell touch made\n")
    user.run(*EXPORT, "-o", "o'ut;.parquet", name, "run.jsonl")
    (user.home / "o'ut;.parquet").rename(user.home / "out.parquet")
    rows = read_back(query, "out.parquet")
    assert {(row["recording"], row[counter]) for row in rows} == {(name, 2 ** 62 + 1),
                                                                  ("run.jsonl", None)}
    assert not (user.home / "made").exists()


def test_the_manuals_queries(user, query):
    user.write("link", "")
    user.record("--trace-syscalls", "sh", "-c", "calls files; calls sleeps; work write 3")
    guide = (SOURCE / "docs" / "scripts.md").read_text().split("## Query with SQL")[1]
    for command in re.findall(r"^timem-report export .*", guide, re.M):
        user.run(*command.split())
    by_time, by_file, missing, late, memory = map(query, re.findall(r"```sql\n(.*?)```", guide,
                                                                    re.S))
    assert ("Time", "nanosleep", 2) in [(row["family"], row["syscall"], row["calls"])
                                        for row in by_time]
    assert (by_file[0]["file"], int(by_file[0]["total"])) == ("/dev/null", 3 << 20)
    assert {"file": str(user.home / "missing"), "tries": 1} in missing
    assert {1234, 20_000_000} <= {row["requested_sleep_ns"] for row in late}
    assert memory[0]["second"] == 0 and memory[0]["rss_bytes"] > 0


def test_a_bad_recording_leaves_no_file(user, query):
    lines = user.record("-f", 100, "work", "sleep", 0.1).path.read_text().split("\n")
    user.write("bad.jsonl", "\n".join(lines[:2] + ["{nonsense"] + lines[2:]))
    assert "bad.jsonl" in user.run(*EXPORT, "-o", "out.parquet", "bad.jsonl", status=2).stderr
    assert not list(user.home.glob("*out.parquet*"))


@pytest.mark.parametrize("script, cause", [
    (None, "no `duckdb` is on PATH"), ("exit 3", "status 3"), ("/bin/cat", "it is empty")])
def test_trouble_with_duckdb_is_named(user, script, cause):
    user.record("true")
    if script:
        user.write("duckdb", f"#!/bin/sh\n{script}\n", 0o755)
    user.write("out.parquet", "before")
    result = user.run(*EXPORT, "-o", "out.parquet", "run.jsonl", status=2,
                      env={"PATH": f"{user.prefix}/bin:{user.home}"})
    assert cause in result.stderr
    assert (user.home / "out.parquet").read_text() == "before"


@pytest.mark.parametrize("kind, column, expected", [
    ("process", "sampled", "BOOLEAN"), ("program", "cpu_ns", "BIGINT"),
    ("frame", "function", "VARCHAR"), ("stack", "frames", "BIGINT[]"),
    ("waits", "states", "VARCHAR"), ("novel", "share", "DOUBLE")])
def test_every_type_of_event_comes_back(user, query, kind, column, expected):
    records = [json.loads(line) for line in (FIXTURES / "version1.jsonl").open()]
    records[-1:-1] = [
        {"type": "program", "t_ns": 2, "name": "sh", "cpu_ns": 7, "read_chars": None},
        {"type": "novel", "t_ns": 1, "share": 0.5, "count": 3, "on": True, "name": "a,\"b"},
        {"type": "novel", "t_ns": 2, "share": 1, "count": None, "on": False, "name": "7"}]
    user.write("run.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    user.run(*EXPORT, "--records", kind, "-o", "out.parquet", "run.jsonl")
    assert (column, expected) in types_of(query, "out.parquet")
    rows = read_back(query, "out.parquet")
    for row in rows if kind == "waits" else []:
        row.update(states=json.loads(row["states"]), syscalls=json.loads(row["syscalls"]))
    assert [{"type": kind, **row} for row in rows] == [
        record for record in records if record["type"] == kind]


def test_a_type_that_was_not_recorded_names_its_option(user):
    user.record("true")
    assert "timem --waits" in user.run(*EXPORT, "--records", "waits", "run.jsonl", status=2).stderr


def test_columns_that_no_timem_knows_come_back(user, query):
    user.write("novel.jsonl", novel().text())
    user.run(*EXPORT, "-o", "novel.parquet", "novel.jsonl")
    assert columns(read_back(query, "novel.parquet"), *TOTALS) == columns(novel().samples, *TOTALS)
