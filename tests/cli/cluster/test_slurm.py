"""Jobs under a real Slurm, and the site-wide wrapper."""
import sys

import pytest
from harness import MIB, SOURCE, Recording, wait_until
from listening import await_witness, parent_of
from summaries import summarize

# Waits for a signal, writes a checkpoint, and then says which signals came. Real-time signal 40
# ends it: being sent later and delivered last, it cannot overtake a second copy of the first.
CHECKPOINTER = """
import os, signal
signal.alarm(100)
watched = {signal.SIGTERM, signal.SIGUSR1, 40}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
name = os.environ["SLURM_PROCID"]
with open(f"pid{name}", "w") as file:
    print(os.getpid(), file=file)
os.rename(f"pid{name}", f"ready{name}")
came = [signal.sigwaitinfo(watched)]
with open(f"checkpoint{name}", "wb") as checkpoint:
    checkpoint.write(bytes(8 << 20))
while came[-1].si_signo != 40:
    came.append(signal.sigwaitinfo(watched))
with open(f"signals{name}", "w") as log:
    for info in came[:-1]:
        print(signal.Signals(info.si_signo).name, info.si_pid == os.getppid(), file=log)
"""


def example(user, name):
    return user.write(name, (SOURCE / "examples" / name).read_bytes(), 0o755)


def submit(slurm, user, *words):
    return slurm.run(user, "sbatch", "--parsable", *words).stdout.strip()


def await_checkpointers(user):
    for ready in user.home.glob("ready*"):
        await_witness(int(ready.read_text()))


def end_checkpointer(user, path, name):
    """Lets it end, by way of its timem, once that has had the signal too."""
    wait_until(lambda: path.exists() and f'"name":"{name}"' in path.read_text())
    recording = Recording(path)
    rank = recording.header["job"]["rank"]
    wait_until((user.home / f"checkpoint{rank}").exists)
    user.run("kill", "-40", parent_of(recording.header["pid"]))


def test_srun_records_every_rank(slurm, user):
    slurm.run(user, "srun", "-n", 3, "timem", "-o", "out/run", "--",
              "sh", "-c", "exec work touch $((20 + 40 * SLURM_PROCID))")
    assert sorted(path.name for path in (user.home / "out").iterdir()) == [
        f"run.rank{rank}.json" for rank in range(3)]
    merged = summarize(user, "out")[1]
    peaks = merged["across_ranks"]["peak_rss_bytes"]
    assert (peaks["min_rank"], peaks["max_rank"]) == (0, 2) and peaks["max"] >= 99 * MIB
    assert merged["complete"] and merged["job"]["step"] == "0" and merged["job"]["id"].isdigit()


def test_the_sbatch_example_ends_with_the_summary(slurm, user):
    job = submit(slurm, user, example(user, "job.sbatch"), "sh", "-c", "exit $((3 * SLURM_PROCID))")
    slurm.wait_for_empty_queue()
    output = (user.home / f"slurm-{job}.out").read_text()
    assert f"2 ranks on 1 node, job {job}" in output
    assert "\nRank 1 on " in output and ": exited with status 3" in output
    assert "ExitCode=3:0" in slurm.administer("scontrol", "show", "job", job)


def test_an_array_gives_a_table_of_its_tasks(slurm, user):
    job = submit(slurm, user, "--array=1-3", "--ntasks=1", "--wrap",
                 "timem -o out/%j.jsonl work burn 0.$SLURM_ARRAY_TASK_ID")
    slurm.wait_for_empty_queue()
    jobs = [user.recording(row["file"]).header["job"] for row in summarize(user, "out")[1]["runs"]]
    assert [(each["array_id"], str(each["array_task"]), each["size"]) for each in jobs] == [
        (job, task, 1) for task in "321"]


def test_scancel_gives_one_term_and_the_checkpoint_is_recorded(slurm, user):
    job = submit(slurm, user, example(user, "job.sbatch"), sys.executable, "-c", CHECKPOINTER)
    wait_until(lambda: len(list(user.home.glob("ready*"))) == 2)
    await_checkpointers(user)
    slurm.run(user, "scancel", job)
    paths = [user.home / f"timem-output/{job}/step0.rank{rank}.jsonl" for rank in (0, 1)]
    for path in paths:
        end_checkpointer(user, path, "TERM")
    slurm.wait_for_empty_queue()
    for rank, run in enumerate(map(Recording, paths)):
        assert (user.home / f"signals{rank}").read_text() == "SIGTERM False\n"
        assert [event["relayed"] for event in run.of_type("signal")
                if event["name"] == "TERM"] == [False]
        assert run.summary["exit"]["code"] == 0 and run.totals["written_chars"] >= 8 * MIB
    assert "A signal cut the run short" in (user.home / f"slurm-{job}.out").read_text()


@pytest.mark.parametrize("name, scancel, relayed", [
    ("USR1", ["--batch", "--signal=USR1"], True), ("TERM", ["--batch", "--signal=TERM"], True),
    ("USR1", ["--full", "--signal=USR1"], False), ("TERM", [], False)])
def test_timem_as_the_batch_script_delivers_a_signal_once(slurm, user, name, scancel, relayed):
    script = user.write("job", '#!/bin/sh\nexec timem --flush-interval 0.1 -o run.jsonl "$@"\n')
    job = submit(slurm, user, script, sys.executable, "-c", CHECKPOINTER)
    wait_until((user.home / "ready0").exists)
    await_checkpointers(user)
    slurm.run(user, "scancel", *scancel, job)
    end_checkpointer(user, user.home / "run.jsonl", name)
    slurm.wait_for_empty_queue()
    assert (user.home / "signals0").read_text() == f"SIG{name} {relayed}\n"
    assert user.recording().summary["exit"]["code"] == 0


def test_the_site_wrapper_records_each_rank_once(slurm, user):
    wrapper = example(user, "site-wrapper.sh")
    result = slurm.run(user, "env", "SITE_TIMEM_DIR=site", "srun", "-n", 2, wrapper, wrapper,
                       "echo", "a  b")
    assert (result.stdout, result.stderr) == ("a  b\n" * 2, "")
    folder, = user.home.glob("site/*/*")
    assert len(list(folder.glob("*.jsonl"))) == 2
    assert summarize(user, folder)[1]["ranks"]["found"] == 2


def test_the_site_wrapper_runs_the_command_whatever_happens(user):
    user.write("full", "")
    result = user.run(example(user, "site-wrapper.sh"), "sh", "-c", "echo ran; exit 4", status=4,
                      env={"SITE_TIMEM_DIR": "full"})
    assert result.stdout == "ran\n"
