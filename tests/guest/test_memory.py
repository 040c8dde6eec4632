"""Advice on memory that needs a kernel of our own: huge pages, cgroup v2 and a real srun."""
import json

import pytest
from harness import MIB


def summarize(guest):
    return json.loads(guest.run("timem-report", "summary", "--json", "run.jsonl").stdout)


@pytest.fixture
def huge_pages(guest):
    guest.shell("echo 60 >/proc/sys/vm/nr_hugepages")
    yield
    guest.shell("echo 0 >/proc/sys/vm/nr_hugepages")


@pytest.mark.parametrize("options", [[], ["--pss"]], ids=["rss", "pss"])
@pytest.mark.parametrize("steps", [
    "huge 80 sleep 1", "huge 80 fork 2 [ copy sleep 1 ] wait", "fork 2 [ huge 40 sleep 2 ] wait"],
    ids=["alone", "shared", "apart"])
def test_huge_pages_are_recorded_and_requested_once(guest, huge_pages, options, steps):
    run = guest.record("--advice", *options, "work", *steps.split())
    advice = summarize(guest)["advice"]
    assert run.totals["hugetlb_bytes"] == 80 * MIB and run.totals["rss_bytes"] < 10 * MIB
    assert 40 * MIB <= advice["memory_low_bytes"] <= 82 * MIB
    assert 80 * MIB <= advice["memory_high_bytes"] <= 90 * MIB
    assert "--mem=128M" in run.stderr and "80.0 MiB of huge pages" in run.stderr


@pytest.mark.parametrize("command", ["srun work touch 100 sleep 1", "sh step"])
def test_timem_before_srun_gives_no_request(slurm, guest, command):
    guest.write("step", "work burn 0.1; srun work touch 100 sleep 1; true")
    guest.write("job", f"#!/bin/sh\ntimem --advice -o run.jsonl {command} 2>report\n")
    slurm.submit(guest, "--wait", "--mem=300", "job")
    report, summary = guest.read("report"), summarize(guest)
    assert "Put timem after the launcher: srun timem" in report and "Request" not in report
    assert summary["advice"] is None and summary["efficiency"]["memory"] is None
    assert [finding["id"] for finding in summary["findings"]] == ["launcher_only"]


def test_a_step_shows_what_no_sample_saw(slurm, guest):
    """Slurm gives the step a cgroup of its own, whose peak the kernel keeps."""
    guest.run("srun", "--mem=400", "timem", "-f", 0.01, "-o", "run.jsonl",
              *"work sleep 0.5 fork 3 [ touch 40 sleep 3 ] wait".split())
    assert 118 * MIB <= summarize(guest)["advice"]["memory_high_bytes"] <= 135 * MIB
