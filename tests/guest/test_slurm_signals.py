"""Whichever processes Slurm signals, the command gets one copy."""
import pytest
from machine import wait_until

ALL_VARIANTS = pytest.mark.parametrize("slurm, reaches_children", [
    ("default", False), ("signal-children", True), ("linuxproc", True)], indirect=["slurm"])
TIMEM = "timem -q --flush-interval 0.1"
RECORDINGS = {"step": "step.rank0.jsonl", "batch": "batch.jsonl"}


def listener(name):
    return f"{TIMEM} -o {name}.jsonl -- log_signals {name}"


def start_both(slurm, guest):
    """One job has timem in a step, beside a bare task; the other has it as the batch script."""
    guest.write("tasks", f"0 {listener('step')}\n1 log_signals bare\n")
    scripts = {"step.sh": "srun --overcommit -n 2 --multi-prog tasks",
               "batch.sh": f"exec {listener('batch')}"}
    jobs = [slurm.submit(guest, "-n", 1, guest.write(name, f"#!/bin/sh\n{line}\n"))
            for name, line in scripts.items()]
    wait_until(lambda: guest.exists("step", "bare", "batch"))
    await_witnesses(guest, 2)
    return jobs


def await_witnesses(guest, count):
    wait_until(lambda: guest.machine.ask("cat /proc/[0-9]*/stat")[1].count(
        b"(signal-witness) S") == count)


def relayed(recording):
    return [(event["name"], event["relayed"]) for event in recording.of_type("signal")
            if event["name"] != "CONT"]


def signal(guest, name, *words):
    """Sends a signal with scancel, and waits until timem has dealt with it."""
    before = len(relayed(guest.recording(RECORDINGS[name])))
    guest.run("scancel", *words)
    wait_until(lambda: len(relayed(guest.recording(RECORDINGS[name]))) > before)


def check(guest, name, expected):
    recording = guest.recording(RECORDINGS[name])
    assert guest.read(name).split() == [signal_name for signal_name, _ in expected]
    assert relayed(recording) == expected
    assert recording.summary["exit"]["code"] == 0 and recording.totals["processes"] == 1


@ALL_VARIANTS
def test_scancel(slurm, guest, reaches_children):
    step, batch = start_both(slurm, guest)
    signal(guest, "step", "--signal=USR1", step)
    signal(guest, "batch", "--batch", "--signal=USR1", batch)
    signal(guest, "batch", "--full", "--signal=USR2", batch)
    guest.run("scancel", step, batch)
    slurm.wait_for_empty_queue()
    alone = not reaches_children
    check(guest, "step", [("USR1", alone), ("TERM", alone)])
    assert guest.read("bare") == guest.read("step")
    # --full signals the batch script's whole process group.
    check(guest, "batch", [("USR1", True), ("USR2", False), ("TERM", alone)])


@ALL_VARIANTS
def test_the_time_limit(slurm, guest, reaches_children):
    for job in start_both(slurm, guest):
        guest.shell(f"scontrol update JobId={job} EndTime=now+1")
    slurm.wait_for_empty_queue()
    term = ("TERM", not reaches_children)
    check(guest, "batch", [term])
    # Slurm sends a step TERM twice here, and two that come close together may merge.
    assert guest.read("bare") in ("TERM\n", "TERM\nTERM\n")
    sent = relayed(guest.recording(RECORDINGS["step"]))
    assert 1 <= len(guest.read("step").split()) <= len(sent) <= 2 and sent[0] == term
    assert not (reaches_children and any(was_relayed for _, was_relayed in sent))
    assert "DUE TO TIME LIMIT" in guest.shell(f"cat {guest.home}/slurm-*.out")


def test_an_mpi_program_checkpoints_once_and_ends_cleanly(slurm, guest):
    """Without the trap, the script's end would take srun away from under MPI_Finalize."""
    script = guest.write("job", "#!/bin/sh\ntrap : TERM\n"
                         "srun --mpi=pmi2 timem -o out/run.jsonl -- mpi_checkpoint\n")
    job = slurm.submit(guest, "-n", 2, "-o", "output", script)
    wait_until(lambda: guest.exists("ready0", "ready1"))
    guest.run("scancel", "-s", "USR1", job)
    wait_until(lambda: guest.exists("checkpoint0", "checkpoint1"))
    guest.run("scancel", job)
    slurm.wait_for_empty_queue()
    for rank in 0, 1:
        assert f"rank {rank}: 1 USR1, 1 TERM" in guest.read("output")
        assert guest.read(f"checkpoint{rank}") == "USR1\nTERM\n"
        recording = guest.recording(f"out/run.rank{rank}.jsonl")
        assert recording.summary["complete"] and recording.summary["exit"]["code"] == 0
        assert relayed(recording) == [("USR1", True), ("TERM", True)]
    assert "2 ranks on 1 node" in guest.run("timem-report", "summary", "out").stdout
