"""A job that Slurm requeues keeps its id, and so the name of its recording."""
import json

from machine import wait_until

SCRIPT = """#!/bin/sh
srun timem -o runs/%j.jsonl sh -c \\
    '[ -n "$SLURM_RESTART_COUNT" ] || { : >ready; exec sleep 300; }'
"""


def test_both_attempts_are_kept(slurm, guest):
    guest.write("job", SCRIPT, 0o755)
    job = slurm.submit(guest, "--requeue", "--output=said", "job")
    wait_until(lambda: guest.exists("ready"))
    guest.run("scontrol", "requeue", job)
    wait_until(lambda: guest.run("squeue", "-h", "-o", "%T").stdout == "PENDING\n")
    # Slurm would wait two minutes, for the first attempt's credential to expire.
    guest.run("scontrol", "update", f"JobId={job}", "StartTime=now", privileged=True)
    slurm.wait_for_empty_queue()

    names = [f"runs/{job}.attempt0.jsonl", f"runs/{job}.jsonl"]
    first, second = map(guest.recording, names)
    assert [run.header["job"]["attempt"] for run in (first, second)] == [0, 1]
    assert (first.summary["exit"]["signal"], second.summary["exit"]["code"]) == (15, 0)
    assert f"held attempt 0 of this job, which is now '{names[0]}'" in guest.read("said")
    report = json.dumps(json.loads(guest.run("timem-report", "summary", "--json", "runs").stdout))
    assert all(name in report for name in names)
