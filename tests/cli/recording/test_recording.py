"""The two encodings, the text report and the output's name."""
import hashlib
import json
import os
import re

import pytest

from harness import FIXTURES, Recording, await_samples, finish, read_line, strict_json
from schema import SCHEMA

LABELS = ["sec wall", "sec user", "sec sys", "sec cpu", "% cpu_util", "MB peak_rss", "MB page_rss",
          "MB virtual_memory", "major_page_flts", "minor_page_flts", "prio_cxt_swch",
          "vol_cxt_swch", "MB char_read", "MB bytes_read", "MB char_written", "MB bytes_written"]
# LeakSanitizer cannot run in a traced job.
BUSY = ("env", "ASAN_OPTIONS=detect_leaks=0", "sh", "-c",
        "timem-ctl mark a; timem-ctl rate 50; kill -USR1 $PPID; work burn 0.1")
EVERYTHING = ("--control", "-f", "30", "--network-stats", "-e", "perf::TASK-CLOCK", "--pss",
              "--programs", "--waits", "--best-effort")


def labels_in(report):
    return [line[21:] for line in report.split("\n") if line.startswith("    ")]


def test_json_lines_follow_the_schema(user):
    recording = user.record(*EVERYTHING, "--profile", "--trace-syscalls=write,kill", *BUSY)
    for record in recording.records:
        SCHEMA.validate(record)
    assert {"mark", "rate", "signal", "process", "waits"} <= {r["type"] for r in recording.records}
    names = [metric["name"] for metric in recording.header["metrics"]]
    names.insert(names.index("cancelled_written_bytes"), "counters")  # added columns come last
    assert list(recording.samples[0])[6:] == names == list(recording.totals)
    for sample in recording.samples:
        assert sample["unix_ns"] - recording.header["started_unix_ns"] == pytest.approx(
            sample["t_ns"], abs=5e7)
    assert not SCHEMA.is_valid({**recording.samples[0], "rss_bytes": "1"})


def test_the_timem_layout_follows_the_schema(user):
    user.run("timem", "-o", "run", *EVERYTHING, *BUSY)
    document = user.json("run.json")
    SCHEMA.validate(document)
    top = document["timemory"]
    assert set(top) == {"command_line", "config", "timem", "header", "summary"}
    assert top["command_line"] == ["timem", *BUSY]
    totals = top["timem"][0]
    history = totals.pop("history")
    assert [entry["wall_clock"]["laps"] for entry in history] == list(range(1, len(history) + 1))
    assert {quantity["laps"] for quantity in totals.values()} == {len(history)}
    assert set(history[0]) == set(totals) | {"sample_timestamp", "extra"}
    assert totals["cpu_clock"] == history[-1]["cpu_clock"]
    assert re.fullmatch(r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4} \S+",
                        history[0]["sample_timestamp"]["localtime"])


def test_reals_are_never_written_as_integers(user):
    user.run("timem", "-o", "run", "sleep", "0.05", env={"TIMEM_MEMORY_UNITS": "b"})
    top = user.json("run.json")["timemory"]
    totals = top["timem"][0]
    reals = [top["config"]["sample_freq"], totals["user_clock"]["value"],
             totals["peak_rss"]["repr"], *totals["written_bytes"]["value"].values(),
             *totals["read_char"]["unit_value"].values()]
    assert {type(value) for value in reals} == {float}
    assert type(totals["num_minor_page_faults"]["value"]) is int


def test_a_running_json_recording_is_a_whole_document(user):
    process = user.start("timem", "-o", "run", "-f", "20", "--flush-interval", "0.05",
                         "work", "say", "ready", "hold")
    read_line(process.stdout)
    await_samples(user.home / "run.json", 3)
    process.kill()
    finish(process, -9)
    document = user.json("run.json")
    SCHEMA.validate(document)
    assert document["timemory"]["summary"]["complete"] is False


def test_released_recordings_open_whole(user):
    for name in "version1.json", "version1.jsonl":
        path = user.write(name, (FIXTURES / name).read_bytes())
        if name.endswith(".jsonl"):
            records = Recording(path).records
            expected = records[-1]
        else:
            records = [user.json(name)]
            expected = records[0]["timemory"]["summary"]
        for record in records:
            SCHEMA.validate(record)
        summary = strict_json(user.run("timem-report", "summary", "--json", name).stdout)
        assert summary["complete"] and summary["totals"] == expected["totals"]
        rows = user.run("timem-report", "export", "--format", "csv", name).stdout.splitlines()
        assert len(rows) - 1 == expected["quality"]["samples"]


def test_the_text_report(user):
    result = user.run("timem", "--disable-papi", "-o", "run", "sleep", "0.3")
    assert result.stdout == ""
    assert result.stderr.startswith("\n[sleep]> Outputting './run.json'...\n"
                                    "[sleep]> Measurement totals:\n            ")
    assert labels_in(result.stderr) == LABELS
    assert result.stderr.endswith(" MB bytes_written\n\n")
    network = labels_in(user.run("timem", "--disable-papi", "--network-stats", "ls").stderr)[16:]
    assert network[:3] == ["KB network_receive_bytes", "KB network_transmit_bytes",
                           "network_receive_packets"] and len(network) == 8


def test_quiet_needs_an_output(user):
    assert user.run("timem", "-q", "-o", "run", "false", status=1).stderr == ""
    assert "Measurement totals" in user.run("timem", "-q", "true").stderr


def test_units_apply_to_the_text_and_the_timem_layout(user):
    result = user.run("timem", "-o", "run", "work", "write", "1", "sleep", "0.1", env={
        "TIMEM_TIMING_UNITS": "milliseconds", "TIMEM_MEMORY_UNITS": "KiB", "TIMEM_PRECISION": "3",
        "TIMEM_TIMING_SCIENTIFIC": "on", "TIMEM_MEMORY_WIDTH": "10"})
    assert "\n      1024.000 kib char_written\n" in result.stderr
    assert re.search(r"\n {11}\d\.\d{3}e\+0\d msec wall\n", result.stderr)
    totals = user.json("run.json")["timemory"]["timem"][0]
    assert totals["wall_clock"]["value"] >= 100 and totals["wall_clock"]["unit_value"] == 1000000
    written = totals["written_char"]
    assert written["value"]["value0"] == 1024.0
    assert written["unit_value"] == {"value0": 1024.0, "value1": 1024000.0}
    assert re.fullmatch(r"  1024\.000 kib, +\d+\.\d{3} kib/msec wchar", written["repr"])


@pytest.mark.parametrize("flags, sampled", [(("-b", "0"), True), (("-f", "0"), False),
                                            (("--disable-sampling",), False)])
def test_no_history(user, flags, sampled):
    result = user.run("timem", *flags, "-o", "run", "work", "write", "2", "sleep", "0.3")
    top = user.json("run.json")["timemory"]
    totals = top["timem"][0]
    assert totals["history"] == [] and totals["written_char"]["value"]["value0"] == 2.097152
    assert ("page_rss" in totals) == ("page_rss" in result.stderr) == sampled
    assert (top["summary"]["totals"]["rss_bytes"] is None) == (not sampled)
    assert ("rss_bytes" in top["summary"]["quality"]["unavailable"]) == (not sampled)


def test_a_command_too_short_to_be_sampled(user):
    stderr = user.run("timem", "-d", "100", "-o", "run", "true").stderr
    top = user.json("run.json")["timemory"]
    assert top["summary"]["totals"]["rss_bytes"] is None and "no sample was taken" in stderr
    assert top["timem"][0]["page_rss"]["value"] == 0.0 < top["timem"][0]["peak_rss"]["value"]


def test_an_older_recording_too_short_to_be_sampled_exports_alike(user):
    records = user.record("-d", "100", "true").records
    del records[-1]["quality"]["too_short_to_sample"]
    user.write("old.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    user.run("timem-report", "export", "-o", "old.json", "old.jsonl")
    assert user.json("old.json")["timemory"]["timem"][0]["page_rss"]["value"] == 0.0


def test_the_delay_holds_back_the_first_tick(user):
    assert user.record("-d", "0.2", "-f", "50", "sleep", "0.4").samples[0]["t_ns"] >= 2e8


def test_verbose_writes_a_report_for_each_sample(user):
    user.run("timem", "-v", "2", "-o", "run.txt", "-f", "20", "--disable-papi", "sleep", "0.2")
    count = user.json("run.json")["timemory"]["summary"]["quality"]["samples"]
    assert labels_in((user.home / "run.txt").read_text()) == LABELS * count


@pytest.mark.parametrize("flags, env, expected", [
    (["-o"], {}, "timem-output/echo.json"),
    (["-o", "a/b/"], {}, "a/b/echo.json"),
    (["-o", "a.json", "--format", "jsonl"], {}, "a.jsonl"),
    (["-o", "a.dat"], {}, "a.dat.json"),
    ([], {"TIMEM_OUTPUT": "v", "TIMEM_FORMAT": "jsonl"}, "v.jsonl"),
    (["-o", "%j-%r-%s-%%-%x-%h"], {}, f"0-0-1-%-%x-{os.uname().nodename}.json"),
    (["-o", "%m"], {}, hashlib.md5(b"/bin/echohi").hexdigest() + ".json"),
    (["-o", "%j"], {"PBS_JOBID": "../7[1].srv"}, "_._7_1_.srv.json"),
    (["-o", "%j"], {"FLUX_JOB_ID": "\u0192abc"}, "\u0192abc.json"),
    (["-o", "r"], {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}, "r.json"),
    (["-o", "r"], {"PMI_RANK": "0", "PMI_SIZE": "1"}, "r.json"),
    (["-o", "r"], {"PMIX_RANK": "0"}, "r.rank0.json"),
    (["-o", "r%r.%s"], {"PALS_RANKID": "2", "PMI_SIZE": "3"}, "r2.3.json"),
    (["-o", "r.jsonl"], {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4",
                         "SLURM_PROCID": "0", "SLURM_STEP_ID": "0"}, "r.rank3.jsonl"),
])
def test_output_names(user, flags, env, expected):
    user.run("timem", *flags, "--", "/bin/echo", "hi", env=env)
    assert [path for path in user.home.rglob("*") if path.is_file()] == [user.home / expected]


def test_the_pid_in_a_name_is_the_commands(user):
    pid = user.run("timem", "-o", "%p.jsonl", "sh", "-c", "echo $$",
                   env={"SECRET": "hunter2"}).stdout.strip()
    assert user.recording(f"{pid}.jsonl").header["pid"] == int(pid)
    assert "hunter2" not in (user.home / f"{pid}.jsonl").read_text()


def test_a_ranks_report_names_it(user):
    stderr = user.run("timem", "false", env={"PMI_RANK": "2", "PMI_SIZE": "4"}, status=1).stderr
    assert "[false][rank 2]> Measurement totals" in stderr and "[rank 2]> Exited" in stderr
