"""The grant and the findings that need a real Slurm or cgroup v2."""
import json

import pytest

MIB = 1 << 20


def summarize(guest, name):
    summary = json.loads(guest.run("timem-report", "summary", "--json", name).stdout)
    return summary, {each["id"]: each for each in summary["findings"]}


def test_each_kind_of_step_records_its_own_grant(slurm, guest):
    guest.write("job", """#!/bin/sh
        timem -q -o batch.jsonl true
        srun timem -q -o task%r.jsonl true
        srun -n1 --exact --mem=100 timem -q -o part.jsonl true
        mpirun -n 2 timem -q -o mpi%r.jsonl true""")
    guest.run("sbatch", "--wait", "-n2", "--mem=600", "--time=7", "-J", "trial", "job")
    header = guest.recording("batch.jsonl").header
    assert (header["user"], header["job"]["name"], header["job"]["partition"]) == (
        "user", "trial", "p")
    for name, cpus, mib, ranks in [("batch", 2, 600, 1), ("task1", 2, 600, 2), ("part", 1, 100, 1),
                                   ("mpi1", 2, 600, 2)]:
        granted = guest.recording(f"{name}.jsonl").header["allocation"]
        assert granted.items() >= dict(
            cpus=cpus, memory_bytes=mib * MIB, ranks=ranks, time_s=420).items()
        assert granted.get("partial", False) == (name == "part")


def test_commands_side_by_side_are_not_serial(slurm, guest):
    guest.write("job", """#!/bin/sh
        timem -o alone.jsonl work burn 5
        timem -o left.jsonl work burn 4 &
        timem -o right.jsonl work burn 4
        wait""")
    guest.run("sbatch", "--wait", "-c2", "--mem=200", "job")
    assert "serial" in summarize(guest, "alone.jsonl")[1]
    assert not {"serial", "idle_cpus"} & set(summarize(guest, "left.jsonl")[1])


@pytest.mark.parametrize("slurm", ["soft-memory"], indirect=True)
def test_memory_high_holds_a_job_back(slurm, guest):
    def run(name, mib):
        report = guest.run("srun", "--mem=64", "timem", "-o", name, "timeout", "-s", "KILL", 8,
                           "work", "touch", mib, status=None).stderr
        return report, summarize(guest, name)[1]

    report, found = run("over.jsonl", 90)
    throttled = found["memory_throttled"]
    assert "Held back for memory" in report and "--mem=96M" in throttled["remedy"]
    assert throttled["evidence"]["high_bytes"] == 64 * MIB
    assert not set(found) & {"stalled", "idle", "io_bound", "suspended", "memory_growth"}
    assert "memory_throttled" not in run("under.jsonl", 40)[1]
