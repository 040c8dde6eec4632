"""What was granted, from each scheduler's variables, and how much of it a run used."""
import os
import pwd
import time

import pytest

from harness import IS_ROOT, MIB, NOBODY
from summaries import summarize, write_run

GIB = 1 << 30
HOST = os.uname().nodename.split(".")[0]
BATCH = dict(SLURM_JOB_ID="7", SLURM_CPUS_ON_NODE="8", SLURM_JOB_CPUS_PER_NODE="8(x2)",
             SLURM_JOB_NUM_NODES="2", SLURM_MEM_PER_NODE="64", SLURM_PROCID="0", SLURM_GTIDS="0")
STEP = dict(BATCH, SLURM_STEP_ID="0", SLURM_STEP_NUM_NODES="2", SLURM_STEP_NUM_TASKS="8",
            SLURM_PROCID="1", SLURM_GTIDS="0,1,2,3")


@pytest.mark.parametrize("variables, granted", [
    (dict(BATCH, SLURM_GPUS_ON_NODE="2"), dict(cpus=8, memory_bytes=64 * MIB, gpus=2, ranks=1)),
    (dict(BATCH, SLURM_MEM_PER_NODE="", SLURM_MEM_PER_CPU="10"), dict(memory_bytes=80 * MIB)),
    (STEP, dict(cpus=8, ranks=4)),
    (dict(STEP, SLURM_CPUS_ON_NODE="4"), dict(cpus=4, partial=True)),
    (dict(STEP, SLURM_STEP_NUM_NODES="1"), dict(cpus=8, partial=True)),
    # A rank of mpirun on another node, under a daemon that srun started.
    (dict(STEP, SLURM_CPUS_ON_NODE="2", SLURM_STEP_NUM_TASKS="1", OMPI_COMM_WORLD_RANK="5",
          OMPI_COMM_WORLD_SIZE="6", OMPI_COMM_WORLD_LOCAL_SIZE="3"), dict(cpus=8, ranks=3)),
    (dict(BATCH, SLURM_JOB_START_TIME="5", SLURM_JOB_END_TIME=str(5 + 365 * 86400)),
     dict(time_s=None)),
    (dict(BATCH, SLURM_JOB_START_TIME="soon", SLURM_JOB_END_TIME="9", SLURM_GPUS_ON_NODE="-1"),
     dict(time_s=None, gpus=None)),
    (dict(PBS_JOBID="7.s", PBS_NUM_PPN="4", PBS_WALLTIME="60", CUDA_VISIBLE_DEVICES="0,3"),
     dict(cpus=4, time_s=60, gpus=2)),
    (dict(PBS_JOBID="7.s", NCPUS="6", PBS_NODEFILE="one"), dict(cpus=6)),
    (dict(LSB_JOBID="7", LSB_MCPU_HOSTS=f"{HOST}x 3 {HOST}.example 5 other 2 "), dict(cpus=5)),
    (dict(JOB_ID="7", SGE_TASK_ID="undefined", NSLOTS="3", NHOSTS="1"), dict(cpus=3)),
    (dict(_CONDOR_JOB_AD="ad"), dict(cpus=4, memory_bytes=32 * MIB)),
    (dict(OAR_JOB_ID="7", OAR_JOB_WALLTIME_SECONDS="7200"), dict(time_s=7200))])
def test_each_scheduler_gives_its_grant(user, variables, granted):
    user.write("one", "n1\n")
    user.write("ad", "ClusterId = 7\nCpusProvisioned = 4\nMemoryProvisioned = 32\nProcId = 0\n")
    user.run("timem", "-o", "run.%r.jsonl", "true", env=variables)
    allocation = user.recording(next(user.home.glob("run.*"))).header["allocation"]
    assert allocation.items() >= granted.items()
    assert allocation.get("partial") == granted.get("partial")


@pytest.mark.parametrize("variables", [
    dict(BATCH, SLURM_CPUS_ON_NODE="", SLURM_CPUS_PER_TASK="777"),  # salloc, on the login node
    dict(PBS_JOBID="7.s", NCPUS="777", PBS_NODEFILE="two"),
    dict(JOB_ID="7", SGE_TASK_ID="undefined", NSLOTS="777", NHOSTS="2"),
    dict(NCPUS="777", NSLOTS="777", SLURM_MEM_PER_NODE="")])
def test_a_count_that_may_not_be_this_nodes_is_not_taken(user, variables):
    user.write("two", "n1\nn1\n")
    allocation = user.record("true", env=variables).header["allocation"]
    assert allocation["cpus"] != 777 and allocation["memory_bytes"] != 64 * MIB


@pytest.mark.parametrize("for_each_allowed, counted", [(1, True), (0.5, None)])
def test_whether_slurm_counts_hyperthreads_or_cores(user, for_each_allowed, counted):
    cpus = str(int(len(os.sched_getaffinity(0)) * for_each_allowed))
    run = user.record("true", env=dict(BATCH, SLURM_THREADS_PER_CORE="2", SLURM_CPUS_ON_NODE=cpus,
                                       SLURM_JOB_CPUS_PER_NODE=cpus))
    assert run.header["allocation"].get("hyperthreads") == counted


def test_names_time_and_only_the_listed_variables_are_recorded(user):
    start = int(time.time()) - 1000
    run = user.record("true", env=dict(
        BATCH, SLURM_JOB_NAME='a "b"', SLURM_JOB_ACCOUNT="lab", SLURM_JOB_PARTITION="short",
        SLURM_JOB_START_TIME=str(start), SLURM_JOB_END_TIME=str(start + 3600),
        OMP_NUM_THREADS="4", OMP_TOKEN="secret", USER="someone else"))
    header = run.header
    assert [header["job"][key] for key in ("name", "account", "partition")] == [
        'a "b"', "lab", "short"]
    assert header["user"] == pwd.getpwuid(NOBODY if IS_ROOT else os.getuid()).pw_name
    assert header["threading"] == {"OMP_NUM_THREADS": "4"} and "secret" not in run.path.read_text()
    assert header["allocation"]["time_s"] == 3600
    assert 1000 <= header["allocation"]["before_s"] < 1200


def test_efficiency_is_used_over_granted(user):
    write_run(user, "run.jsonl", rss=(256,) * 4, cpu=8,
              header={"allocation": dict(cpus=8, memory_bytes=GIB, gpus=None, time_s=40)})
    text, summary = summarize(user, "run.jsonl")
    assert summary["efficiency"] == dict(cpu=0.25, memory=0.25, time=0.1, gpu=None)
    assert "25% of 8 CPUs, 25% of 1.00 GiB, 10% of the time limit of 40.0 s\n" in text
    assert set(summarize(user, "--from", "1s", "run.jsonl")[1]["efficiency"].values()) == {None}


@pytest.mark.parametrize("path, memory", [
    ("/user.slice/user-1000.slice", None), ("/user.slice/user-7.slice/session-3.scope", None),
    ("/", 0.25), ("/user.slice/user-7.slice/user@7.service/app.slice/run-u1.scope", 0.25)])
def test_a_cgroups_limit_is_a_grant_unless_it_is_a_login_nodes(user, path, memory):
    write_run(user, "run.jsonl", rss=(256,), job_id=None, header={"cgroup": dict(
        memory_path=path, memory_limit_bytes=GIB, cpu_path=path, cpu_quota=2.5)})
    text, summary = summarize(user, "run.jsonl")
    assert summary["efficiency"] == dict(cpu=memory and 0.4, memory=memory, time=None, gpu=None)
    assert ("40% of 2.50 CPUs" in text) == ("Used" in text) == bool(memory)


@pytest.mark.parametrize("ranks_are_recorded", [True, False])
def test_a_job_counts_each_nodes_grant_once(user, ranks_are_recorded):
    for rank, (host, ranks, seconds) in enumerate([("a", 2, 4), ("a", 2, 2), ("b", 1, 4)]):
        write_run(user, f"run.rank{rank}.jsonl", rank=rank, size=3, host=host, cpu=seconds,
                  rss=(128,) * seconds, header={"allocation": dict(
                      cpus=4, memory_bytes=GIB, time_s=40,
                      ranks=ranks if ranks_are_recorded else None)})
    text, summary = summarize(user, ".")
    assert summary["efficiency"] == dict(cpu=10 / 32, memory=0.25, time=0.1, gpu=None)
    assert "31% of 8 CPUs, 25% of 1.00 GiB" in text
    own = summarize(user, "run.rank0.jsonl")[1]["efficiency"]
    assert (own["cpu"], own["memory"]) == ((0.5, 0.25) if ranks_are_recorded else (None, None))

    (user.home / "run.rank1.jsonl").unlink()
    partial = summarize(user, ".", status=None)[1]["efficiency"]
    assert (partial["cpu"], partial["memory"]) == (
        pytest.approx(8 / 24) if ranks_are_recorded else None, None)
