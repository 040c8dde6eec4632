"""Work that ran where timem could not see it, and the tasks and CPUs to request."""
import os
import shutil
from pathlib import Path

import pytest
from summaries import SECOND, summarize, write_run

ONE_CPU = min(os.sched_getaffinity(0))


def stand_in(user, *names):
    """Copies of `work` under launchers' names, which are all that gives a launcher away."""
    for name in names:
        user.write(name, (user.prefix / "helpers" / "work").read_bytes(), 0o755)


def verdict(user):
    text, summary = summarize(user, "run.jsonl")
    found = [finding for finding in summary["findings"] if finding["id"] == "launcher_only"]
    assert (summary["advice"] is None) == bool(found) == ("Request" not in text)
    return found[0] if found else None


@pytest.mark.parametrize("name, command, place", [
    ("srun", "exec ./srun", "after the launcher: srun timem"),
    ("srun", "work burn 0.3; ./srun sleep 0.5 & ./srun sleep 0.3; wait", "srun timem"),
    ("ssh", "./ssh sleep 0.7; true", "ssh HOST timem"),
    ("sbatch", "./sbatch sleep 0.7; true", "inside the job script"),
    ("docker", "./docker sleep 0.7; true", "inside the container"),
    ("mpirun", "./mpirun sleep 1.3; true", "mpirun timem")])
def test_a_launcher_gets_no_request(user, name, command, place):
    stand_in(user, name)
    words = [f"./{name}"] if command.startswith("exec") else ["sh", "-c", command]
    run = user.record("--advice", "-f", 20, *words)
    assert f"Only {name} was measured" in run.stderr and "Request" not in run.stderr
    finding = verdict(user)
    assert finding["evidence"]["launcher"] == name and place in finding["remedy"]


@pytest.mark.parametrize("command", [
    "./ssh sleep 0.1; work burn 0.5",
    "./ssh sleep 60 & work burn 0.6; kill $!",
    "./ssh sleep 60 & work" + " read 2 sleep 0.05" * 10 + "; kill $!",
    "./orted sleep 1.2", "./rsync -c './ssh sleep 0.5; true'"])
def test_a_launcher_on_the_side_is_no_such_case(user, command):
    stand_in(user, "ssh", "orted")
    user.write("rsync", Path("/bin/sh").read_bytes(), 0o755)
    user.record("-f", 20, "sh", "-c", command)
    assert verdict(user) is None


@pytest.mark.parametrize("command, largest, cpu, expected", [
    (["/usr/bin/srun", "app"], "srun", 0, True), (["./job.sh"], "srun", 0, True),
    (["ssh", "node", "app"], "ssh", 0, True), (["docker", "run", "x"], "app", 3, False),
    (["mpirun", "app"], "mpirun", 0, False), (["echo", "srun"], "echo", 0, False)])
def test_an_earlier_timems_recording(user, command, largest, cpu, expected):
    write_run(user, "run.jsonl", rss=(10,) * 3, cpu=cpu, header={"command": command},
              summary={"usage": {"largest_process": {"name": largest}}})
    assert bool(verdict(user)) == expected


@pytest.mark.parametrize("launcher", [
    ["mpirun.openmpi", "--timeout", 100, "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"],
    ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"],
    ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1,localhost"]],
    ids=["openmpi", "mpich", "mpich-two-proxies"])
def test_local_ranks_are_tasks(user, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"{launcher[0]} is not installed")
    run = user.record("--advice", "-f", 20, *launcher, "-n", 3, "work", "burn", 0.2, "sleep", 0.3)
    assert verdict(user) is None and "--ntasks=3 --cpus-per-task=1 " in run.stderr
    assert summarize(user, "run.jsonl")[1]["advice"]["ntasks"] == 3


def test_ranks_on_other_nodes_are_missed(user):
    user.write("mpirun", "#!/bin/sh\nOMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=2 "
               "work burn 0.3\ntrue\n", 0o755)
    user.record("-f", 20, "./mpirun")
    assert "Only 2 of 4 ranks" in verdict(user)["text"]


def test_merged_ranks_are_tasks(user):
    for rank in range(3):
        write_run(user, f"run{rank}.jsonl", rank=rank, size=3, cpu=2)
    text, summary = summarize(user, *(f"run{rank}.jsonl" for rank in range(3)))
    assert "--ntasks=3 --cpus-per-task=2 " in text and summary["advice"]["ntasks"] == 3


@pytest.mark.parametrize("how", ["threads", "fork"])
def test_cpus_come_from_the_threads_that_wanted_to_run(user, how):
    user.run("taskset", "-c", ONE_CPU, "timem", "-o", "run.jsonl",
             "work", how, 4, "[", "burn", 0.4, "]", "wait")
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["cpus"] == 4 and "shared 1 allowed CPU" in text
    assert "allowed" not in text.replace("1 allowed", "")


def test_serial_code_on_a_busy_cpu_needs_one(user):
    user.start("taskset", "-c", ONE_CPU, "work", "threads", 2, "[", "busy", "]", "wait")
    run = user.record("taskset", "-c", ONE_CPU, "work", "serial", 3, "[", "burn", 0.1, "]")
    text, summary = summarize(user, "run.jsonl")
    assert run.totals["runqueue_wait_ns"] > SECOND / 10
    assert summary["advice"]["cpus"] == 1 and "waited long" not in text
