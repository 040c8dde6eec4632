"""Columns that no timem knows go through every command, and keep their marks."""
import csv
import io
import json
import re

import pytest

from novel_columns import ENERGY, FAN, HEAT, LOCKS, NOVEL, TOTALS, novel
from synthetic import MIB, SECOND, Run


def report(user, *arguments):
    return user.run("timem-report", *arguments).stdout


def summary(user, *arguments):
    return json.loads(report(user, "summary", "--json", *arguments))


def novel_part(values):
    return {name: values[name] for name in TOTALS}


def merged(user, *ranks):
    paths = [f"run.rank{rank}.jsonl" for rank in range(len(ranks))]
    for rank, options in enumerate(ranks):
        user.write(paths[rank], novel(rank, len(ranks), **options).text())
    return summary(user, *paths), report(user, "summary", *paths)


def line_of(text, name):
    return " ".join(next(line for line in text.splitlines() if name in line).split())


@pytest.fixture
def recording(user):
    user.write("novel.jsonl", novel().text())
    return "novel.jsonl"


def test_the_summary_shows_them_in_their_units(user, recording):
    result = summary(user, recording)
    assert novel_part(result["totals"]) == TOTALS
    assert result["peaks"]["inlet_temperature"] == {"value": 24, "t_ns": 2 * SECOND}
    text = report(user, "summary", recording)
    assert line_of(text, "acc0_fan_turns") == "acc0_fan_turns 4.00 k turns the whole device's"
    assert line_of(text, "rack_energy_uj") == "rack_energy_uj 1.20 kJ the whole node's"
    assert line_of(text, "inlet_temperature") == \
        "inlet_temperature 24 celsius peak at 2.00 s, mean 19.0 celsius, the whole node's"
    assert line_of(text, "locks") == "locks 40"


def test_phases_and_windows_count_from_their_start(user, recording):
    warm, solve = (novel_part(phase["totals"]) for phase in summary(user, recording)["phases"])
    assert (warm["acc0_fan_turns"], warm["inlet_temperature"]) == (1000, 19)
    assert (solve["acc0_fan_turns"], solve["inlet_temperature"]) == (3000, 24)
    assert re.search(r"solve +3.00 k turns +24 celsius +900 J +30\n",
                     report(user, "summary", recording))
    window = summary(user, "--from", "3", recording)["totals"]
    assert (window["locks"], window["inlet_temperature"]) == (10, 19)


def test_a_killed_run_has_them_from_its_samples(user):
    run = novel()
    del run.records[-1]
    user.write("killed.jsonl", run.text())
    assert novel_part(summary(user, "killed.jsonl")["totals"]) == TOTALS


def test_they_survive_both_encodings(user, recording):
    report(user, "export", "--format", "json", "-o", "there.json", recording)
    records = [json.loads(line) for line in
               report(user, "export", "--format", "jsonl", "there.json").splitlines()]
    assert records[0]["metrics"][-4:] == NOVEL
    assert [(novel_part(record), record["counters"]) for record in records
            if record["type"] == "sample"] == \
        [(novel_part(sample), sample["counters"]) for sample in novel().samples]
    assert novel_part(records[-1]["totals"]) == TOTALS


def test_csv_has_them_after_every_older_column(user, recording):
    user.write("older.jsonl", Run(vm_bytes=lambda t: MIB, counters={"PAPI_TOT_CYC": lambda t: t})
               .tick(1).end().text())
    rows = list(csv.DictReader(io.StringIO(
        report(user, "export", "--format", "csv", recording, "older.jsonl"))))
    assert list(rows[0])[-7:] == ["PAPI_TOT_INS", "vm_bytes", "PAPI_TOT_CYC", *TOTALS]
    assert [int(row["acc0_fan_turns"]) for row in rows if row["recording"] == recording] == \
        [sample["acc0_fan_turns"] for sample in novel().samples]
    assert rows[-1]["locks"] == ""


@pytest.mark.parametrize("command", [
    ["plot", "--metrics", "all"], ["export", "--format", "trace"], ["export", "--format", "otlp"]])
def test_plots_and_telemetry_have_them(user, recording, command):
    text = report(user, *command, recording)
    for words in ["fan_turns|acc0: Turns of the fan", "inlet_temperature|Air at the inlet",
                  "rack_energy", "locks"]:
        assert re.search(words, text)


def test_compare_and_its_gates_take_them(user, recording):
    user.write("double.jsonl", novel(scale=2).text())
    result = user.run("timem-report", "compare", "--fail-above", "rack_energy_uj=50%", recording,
                      "double.jsonl", status=1)
    assert line_of(result.stdout, "rack_energy_uj") == "rack_energy_uj 1.20 kJ 2.40 kJ +100.0%"


def test_one_name_in_two_units_is_never_combined(user, recording):
    other = [FAN, HEAT, {**ENERGY, "unit": "joules"}, LOCKS]
    user.write("other.jsonl", novel(columns=other).text())
    result = user.run("timem-report", "compare", recording, "other.jsonl")
    assert line_of(result.stdout, "rack_energy_uj") == "rack_energy_uj 1.20 kJ n/a n/a"
    assert "different units" in result.stderr
    job, _ = merged(user, dict(host="a"), dict(host="b", columns=other))
    assert job["totals"]["rack_energy_uj"] == TOTALS["rack_energy_uj"]
    assert "rack_energy_uj" in job["quality"]["lower_bounds"]


def test_ranks_count_a_node_and_a_device_once(user):
    job, text = merged(user, dict(host="a"), dict(host="a"), dict(host="b", scale=2))
    assert novel_part(job["totals"]) == {
        "acc0_fan_turns": 12000, "inlet_temperature": 48, "rack_energy_uj": 3600 * 10**6,
        "locks": 160}
    assert not job["quality"].get("lower_bounds")
    assert [(share["host"], share["ranks"], share["value"]) for share in job["shared"]
            if share["name"] == "acc0_fan_turns"] == [("a", 2, 4000), ("b", 1, 8000)]
    assert re.search(r"rack_energy_uj +3.60 kJ +over 2 nodes\n", text)


def test_a_device_goes_by_its_uuid_where_tasks_number_them_afresh(user):
    def seeing(uuid, number=0):
        fan = {**FAN, "name": f"acc{number}_fan_turns", "instance": f"acc{number}"}
        return dict(columns=[fan], gpus=[{"instance": fan["instance"], "uuid": uuid}])

    job, _ = merged(user, seeing("A"), seeing("B"), seeing("A", number=1))
    assert job["totals"]["acc0_fan_turns"] == 8000
    assert job["totals"]["acc1_fan_turns"] is None
    assert "another number" in job["quality"]["unavailable"]["acc1_fan_turns"]
    assert [(share["uuid"], share["ranks"]) for share in job["shared"]] == [("A", 2), ("B", 1)]


def test_ranks_without_a_host_may_share_a_node(user):
    job, _ = merged(user, dict(host=None), dict(host=None, scale=2))
    assert job["totals"]["rack_energy_uj"] == 2400 * 10**6
    assert "rack_energy_uj" in job["quality"]["lower_bounds"]


def test_each_cgroup_counts_once(user):
    memory = {"name": "cgroup_memory_bytes", "unit": "bytes", "kind": "gauge"}
    job, _ = merged(user, *(dict(columns=[memory], cgroup={"memory_path": path})
                            for path in ["/step_0", "/step_0", "/step_1"]))
    assert job["totals"]["cgroup_memory_bytes"] == 8000


MARKS = {"lower_bounds": {"locks": "a holder escaped"},
         "estimates": {"rack_energy_uj": "scaled from one socket"}}


def test_marks_and_reasons_stay(user, recording):
    user.write("marked.jsonl", novel(quality=MARKS).text())
    job, job_text = merged(user, {}, dict(host="b", quality=MARKS))
    compared = json.loads(report(user, "compare", "--json", recording, "marked.jsonl"))
    report(user, "export", "--format", "json", "--to", "2", "-o", "cut.json", "marked.jsonl")
    for result in [summary(user, "--from", "1", "marked.jsonl"), summary(user, "cut.json"), job,
                   compared["new"]]:
        assert {name: result["quality"][name] for name in MARKS} == MARKS
    assert compared["metrics"]["locks"]["quality"] == \
        {"new": {"certainty": "lower bound", "reason": "a holder escaped"}}
    for text in [report(user, "summary", "--from", "1", "marked.jsonl"), job_text,
                 report(user, "compare", recording, "marked.jsonl")]:
        assert ">=" in line_of(text, "locks") and "~" in line_of(text, "rack_energy_uj")
        assert "a holder escaped" in text and "scaled from one socket" in text
    warnings = user.run("timem-report", "export", "--format", "csv", "marked.jsonl").stderr
    assert "(locks): a holder escaped" in warnings


def test_an_unknown_total_is_never_zero(user):
    def unread(rank=0, size=1):
        run = novel(rank, size, quality={"unavailable": {"locks": "no lock table"}})
        for values in [*run.samples, run.records[-1]["totals"]]:
            values["locks"] = None
        return run.text()

    for rank in range(2):
        user.write(f"{rank}.jsonl", unread(rank, 2))
    for arguments in [["0.jsonl"], ["--from", "1", "0.jsonl"], ["0.jsonl", "1.jsonl"]]:
        result = summary(user, *arguments)
        assert result["totals"]["locks"] is None
        assert result["quality"]["unavailable"]["locks"] == "no lock table"
    assert line_of(report(user, "summary", "0.jsonl"), "locks") == "locks n/a"


def with_many(count):
    return Run(counters={f"event{i}": lambda t: t for i in range(64)},
               **{f"column{i}": lambda t, i=i: i for i in range(count)}).tick(1).end().text()


def test_the_limit_of_columns(user):
    user.write("full.jsonl", with_many(192))
    assert summary(user, "full.jsonl")["totals"]["column191"] == 191
    user.write("over.jsonl", with_many(193))
    assert "limit of 256" in user.run("timem-report", "summary", "over.jsonl", status=2).stderr


def test_a_column_cannot_take_a_key_of_the_samples(user):
    user.write("clash.jsonl", novel(columns=[{**LOCKS, "name": "missed"}]).text())
    assert "cannot be named 'missed'" in \
        user.run("timem-report", "summary", "clash.jsonl", status=2).stderr


def test_a_header_describes_its_columns(user):
    rows = {row["name"]: row for row in user.record("--network-stats", "true").header["metrics"]}
    assert rows["rss_bytes"]["scope"] == "job"
    assert rows["network_receive_bytes"]["scope"] == "node"
    assert all(row["help"] for row in rows.values())


def test_pss_follows_the_classic_lines(user):
    def labels(*options):
        result = user.run("timem", *options, "-f", "50", "sleep", "0.3")
        return re.findall(r"(?m)^ +[\d.]+ (?:\S+ )?(\w+)$", result.stderr)

    assert labels("--pss") == [*labels(), "pss", "swap"]
