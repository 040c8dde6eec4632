"""The week's report: who left most unused, and what would fix it."""
import csv
import io

import pytest

from summaries import summarize, write_granted, write_run

GIB_HOUR = 3600 << 30


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_waste_is_ranked_over_cpus_and_memory(user):
    write_granted(user, 1, "ann", "fold", cpus=9, mib=1024, hours=2)
    write_granted(user, 2, "bob", "sort", gib=101, mib=1024, hours=3)
    write_granted(user, 3, "bob", "sort", gib=11, mib=1024)
    write_granted(user, 4, "eve", "fits", mib=1024)
    write_run(user, "spool/eve/no-grant.jsonl")
    text, result = summarize(user, "--by", "user", "spool")
    assert [(group["key"], group["idle_memory_byte_seconds"]) for group in result["groups"]] == [
        ("bob", 310 * GIB_HOUR), ("ann", 0), ("eve", 0), (None, None)]
    assert result["runs"][0]["idle_memory_byte_seconds"] == 300 * GIB_HOUR
    assert "bob 2 0 4h 00m 100% 0 310 excess_memory (2)" in lines_of(text)
    assert "ann 1 0 2h 00m 11% 16 0 serial (1)" in lines_of(text)
    assert "Idle memory: 310 GiB-hours" in text and "Idle: 16 CPU-hours" in text
    table = user.run("timem-report", "summary", "--csv", "--by", "user", "spool").stdout
    assert float(next(csv.DictReader(io.StringIO(table)))["idle_memory_byte_seconds"]) == (
        310 * GIB_HOUR)


def test_idle_memory_may_pass_64_bits(user):
    write_granted(user, 1, "ann", "vast", gib=100_000, hours=1000)
    group, = summarize(user, "--by", "user", "spool")[1]["groups"]
    assert group["idle_memory_byte_seconds"] == pytest.approx(1e8 * GIB_HOUR, rel=1e-4)


def test_the_fix_fits_every_run_of_that_name_and_no_other(user):
    write_granted(user, 1, "ann", "sort", gib=64, mib=100)
    write_granted(user, 2, "ann", "sort", gib=64, mib=200)
    write_granted(user, 3, "ann", "sort", gib=5, mib=4000, hours=2)
    write_granted(user, 4, "ann", "other", gib=50, mib=50_000)
    write_granted(user, 5, "bob", "sort", gib=50, mib=50_000)
    needed = summarize(user, "spool/ann/3.jsonl")[1]["advice"]["request"]
    assert lines_of(summarize(user, "--by", "user", "spool")[0])[-1] == (
        f"ann 3 runs of sort Request {needed}")


def test_a_finding_that_no_request_cures_gets_its_remedy(user):
    write_granted(user, 1, "ann", "srun")
    text, result = summarize(user, "--by", "user", "spool")
    finding, = result["runs"][0]["findings"]
    assert finding["id"] == "launcher_only"
    assert lines_of(text)[-1] == f"ann job 1 of srun {finding['remedy']}"


@pytest.mark.parametrize("light, heavy", [
    ({"gib": 64}, {"gib": 64, "mib": 60_000}), ({"cpus": 8}, {"cpus": 8, "busy": 8})])
def test_runs_too_unlike_for_one_request_get_the_worst_ones_remedy(user, light, heavy):
    write_granted(user, 1, "ann", "sort", **light)
    write_granted(user, 2, "ann", "sort", **heavy)
    text, result = summarize(user, "--by", "user", "spool")
    finding, = next(run for run in result["runs"] if run["job_id"] == "1")["findings"]
    assert lines_of(text)[-1] == f"ann job 1 of sort {finding['remedy']}"
