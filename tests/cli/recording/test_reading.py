"""timem-report reads files as they really come, and says what is wrong with the others."""
import gzip
import json
import os
import pty
import select
import shutil

import pytest
from harness import MIB, TIME_LIMIT, finish, needs_zlib, strict_json
from report_samples import (S, STARTED, header, lines, recording, sample, save, solver, summarize,
                            timemory_file, trouble)

both_encodings = pytest.mark.parametrize("name", ["run.jsonl", "run.json"])


def values_in(text, name):
    return [json.loads(part) for part in (text.splitlines() if name.endswith("l") else [text])]


def rebuilt(value, change):
    if isinstance(value, dict):
        value = {key: rebuilt(item, change) for key, item in value.items()}
    elif isinstance(value, list):
        value = [rebuilt(item, change) for item in value]
    return change(value)


def as_double(value):
    return float(value) if type(value) is int and value < 2 ** 53 else value


def reversed_keys(value):
    return dict(reversed(value.items())) if isinstance(value, dict) else value


RESAVED = {
    "indented": lambda values: lines(values, indent=2, separators=None),
    "one line": lambda values: lines(values).replace("\n", ""),
    "sorted": lambda values: lines(values, sort_keys=True),
    "reversed": lambda values: lines(rebuilt(values, reversed_keys)),
    "doubles": lambda values: lines(rebuilt(values, as_double)),
    "escapes": lambda values: lines(values).replace("rss", "r\\u0073s"),
    "CRLF and BOM": lambda values: "\ufeff" + lines(values, indent=1).replace("\n", "\r\n"),
    "blank lines": lambda values: "\n" + lines(values).replace("\n", "\n\n"),
}


@both_encodings
def test_resaved_files_give_the_clean_result(user, name):
    values = values_in(save(user, solver(), name).read_text(), name)
    clean = summarize(user, name)
    assert clean["totals"] == solver()[-1]["totals"]
    for change, resave in RESAVED.items():
        assert summarize(user, user.write("resaved", resave(values))) == clean, change


@both_encodings
@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_files_resaved_by_jq(user, name):
    save(user, solver(), name)
    clean = summarize(user, name)
    for flags in ["-S", "-c"] + (["-s"] if name.endswith("l") else []):
        again = summarize(user, "-", input=user.run("jq", flags, ".", name).stdout)
        assert (again["totals"], again["phases"]) == (clean["totals"], clean["phases"])


@both_encodings
def test_pipes_and_redirections_can_be_read_twice(user, name):
    save(user, solver(), name)
    clean = summarize(user, name, "--from", "solve")
    for source in f"- < {name}", f"<(cat {name})", f"/dev/stdin < <(cat {name})":
        result = user.run("bash", "-c", f"timem-report summary --json --from solve {source}")
        assert strict_json(result.stdout) == clean


@both_encodings
@needs_zlib
def test_gzip(user, name):
    text = save(user, solver(), name).read_bytes()
    clean = summarize(user, name, "--to", "save")
    for packed in gzip.compress(text), gzip.compress(text[:700]) + gzip.compress(text[700:]):
        assert summarize(user, user.write("run.gz", packed), "--to", "save") == clean
        assert summarize(user, "-", "--to", "save", input=packed) == clean
    stored = gzip.compress(text, 0)
    assert not summarize(user, "-", input=stored[:len(stored) // 2])["complete"]
    assert "gzip data is damaged" in trouble(user, "summary", "-",
                                             input=stored.replace(b"node7", b"node8"))


@both_encodings
def test_integers_stay_exact(user, name):
    records = solver()
    for record in records[-2], records[-1]["totals"]:
        record["read_chars"] = record["counters"]["PAPI_TOT_INS"] = 2 ** 63 - 1
    save(user, records, name)
    assert summarize(user, name)["header"]["started_unix_ns"] == STARTED
    again = values_in(user.run("timem-report", "export", "--format", "jsonl", name).stdout, "l")
    assert again == records


@both_encodings
@pytest.mark.parametrize("debris", ["", "\n", "\0" * 300])
def test_a_torn_file_gives_what_is_whole(user, name, debris):
    text = save(user, solver(), name).read_text()
    summary = summarize(user, "-", input=text[:text.index('"seq":5') + 3] + debris)
    assert not summary["complete"] and summary["exit"]["code"] is None
    assert summary["quality"]["samples"] == 5 and "torn" in summary["quality"]["notes"][0]
    assert summary["totals"]["t_ns"] == 5 * S and summary["totals"]["rss_bytes"] == 300 * MIB


def test_a_flush_that_was_cut_off_over_the_old_totals(user):
    *kept, entry, ending = save(user, solver(), "run.json").read_text().splitlines(True)
    for written in [*range(1, len(entry) - 1, 97), *range(len(entry) - 200, len(entry) - 20, 3)]:
        summary = summarize(user, "-", input="".join(kept) + entry[:written] + ending[written:])
        assert (summary["complete"], summary["quality"]["samples"]) == (False, 6), written


@both_encodings
def test_damage_in_mid_file_names_the_line(user, name):
    parts = save(user, solver(), name).read_text().splitlines(True)
    for damaged in parts[3][:40] + "\n", "\0" * 9 + parts[3], parts[3].replace(":", ";", 1):
        user.write(name, "".join(parts[:3] + [damaged] + parts[4:]))
        assert any(f"{name}: line {line}: expected" in trouble(user, "summary", name)
                   for line in (4, 5))


REFUSED = {
    "it is empty": " \n",
    "not a timem recording": '{"name": "something else"}',
    "does not start with a JSON object": "t_ns,rss_bytes\n",
    "holds no run": '{"timemory": {"wall_clock": {}}}',
    "not a timem recording's header": lines(solver()[1:]),
    "format_version 2 needs a newer": lines([header(format_version=2)]),
    "line 14: a second recording": lines(solver() * 2),
    "line 3: time goes backwards": lines([header(), sample(0, 2, 0), sample(1, 1, 0)]),
    "line 2: a sample has no valid time": lines([header(), sample(0, -1, 0)]),
    "line 13: expected a key": lines(solver())[:-2] + ",}\n",
    "UTF-16": lines(solver()).encode("utf-16"),
    "limit of 64 counters": lines([header(events=[str(n) for n in range(65)])]),
    "nested deeper than the limit of 64": lines([header()]) + '{"a":' + "[" * 10 ** 5,
    "larger than the limit of 16 MiB": lines([header()]) + '{"a":"' + "x" * 17 * MIB + '"}',
    "limit of 500000 values": lines([header(command=[0] * 500_000)]),
    "limit of 400 characters": lines([header()]) + '{"a":' + "1" * 401 + "}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(user, cause):
    message = trouble(user, "summary", user.write("bad.jsonl", REFUSED[cause]))
    assert "bad.jsonl: " in message and cause in message


def test_an_endless_device_is_refused(user):
    assert "not a timem recording" in trouble(user, "summary", "/dev/zero")


@pytest.mark.parametrize("value", [-5, 2 ** 63, 1e300, "12", [1], 1])
def test_an_impossible_value_is_unknown(user, value):
    records = solver()
    records[8]["read_chars"] = value
    result = user.run("timem-report", "export", "--format", "jsonl", save(user, records))
    assert values_in(result.stdout, "l")[8]["read_chars"] is None
    assert "1 impossible value" in result.stderr and "line 9" in result.stderr


def test_an_impossible_total_is_unknown(user):
    records = solver()
    records[-1]["totals"]["user_ns"] = -1
    summary = summarize(user, save(user, records))
    assert summary["totals"]["user_ns"] is None and "user_ns" in summary["quality"]["unavailable"]


def test_reasons_past_their_limit_are_left_out(user):
    records = solver()
    records[-1]["quality"]["unavailable"] = {str(n): str(n) for n in range(200_000)}
    assert "is left out" in user.run("timem-report", "summary", save(user, records)).stdout


def test_unknown_records_and_keys_are_ignored_and_lost_samples_are_not(user):
    records = solver()
    records[1]["future"] = {"deep": [1, {"type": "mark"}]}
    records.insert(2, {"seq": "one", "type": "future"})
    assert summarize(user, save(user, records)) == summarize(user, "-", input=lines(solver()))
    del records[1]
    assert "holds 6 samples" in summarize(user, save(user, records))["quality"]["notes"][0]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_timemory_files_are_converted_and_their_faults_flagged(user, sort_keys):
    user.write("old.json", json.dumps(timemory_file(), indent=1, sort_keys=sort_keys))
    summary = summarize(user, "old.json")
    assert summary["totals"] == {"t_ns": 2.5 * S, "user_ns": S, "system_ns": 0, "counters": {},
                                 "rss_bytes": 600 * 1024, "peak_rss_bytes": 700 * 1024,
                                 "read_chars": 8 * 1024}
    assert summary["header"]["command"] == ["./old", "1"]
    assert summary["header"]["started_unix_ns"] == STARTED
    assert "doubles" in summary["quality"]["estimates"]["read_chars"]
    assert "peak_rss_bytes" in summary["quality"]["lower_bounds"]
    exported = user.run("timem-report", "export", "--format=jsonl", "old.json")
    records = values_in(exported.stdout, "l")
    assert [(each["user_ns"], each["read_chars"]) for each in records[1:-1]] == [(None, 4096),
                                                                                 (None, 8192)]


def test_timemory_files_without_history_or_with_ranks(user):
    user.write("old.json", json.dumps(timemory_file(history=False)))
    assert summarize(user, "old.json")["totals"]["read_chars"] == 8 * 1024
    assert "needs a history" in trouble(user, "summary", "old.json", "--from", "1s")
    across = summarize(user, "-", input=json.dumps(timemory_file(ranks=3)))["across_ranks"]
    assert (across["user_ns"]["sum"], across["user_ns"]["max_rank"]) == (6 * S, 2)


def test_folders_give_their_recordings_in_order(user):
    user.run("mkdir", "runs", "runs/inner.json", "empty")
    for pid, name in enumerate(["r10.jsonl", "r2.json", "notes.txt", ".hidden.jsonl"], 1):
        save(user, recording([sample(0, 1, 1)], pid=pid), f"runs/{name}")
    user.write("runs/settings.json", "{}")
    result = user.run("timem-report", "export", "--format", "csv", "runs")
    assert [row.split(",")[0] for row in result.stdout.splitlines()] == [
        "recording", "runs/r2.json", "runs/r10.jsonl"]
    assert "runs/settings.json is left out" in result.stderr
    assert "empty holds no recording" in trouble(user, "summary", "empty")


def test_slow_work_shows_progress_on_a_terminal_and_clears_it(user):
    save(user, recording([sample(n, n + 1, n) for n in range(6000)]))
    master, terminal = pty.openpty()
    process = user.start("timem-report", "export", "--format", "csv", "run.jsonl", stderr=terminal,
                         env={"TERM": "xterm"})
    os.close(terminal)
    # Once there is output its clock runs, and a full pipe then holds it back for long enough.
    assert select.select([process.stdout], [], [], TIME_LIMIT)[0]
    select.select([], [], [], 0.6)
    assert len(finish(process).stdout.splitlines()) == 6001
    shown = b""
    while not shown.endswith(b"\r\033[K"):
        shown += os.read(master, 4096)
    os.close(master)
    assert shown.startswith(b"\rreading: ")
