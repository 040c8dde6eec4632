"""What timem makes of the variables that schedulers and launchers set, given here by hand."""
import os
import pwd

import pytest
from harness import IS_ROOT, NOBODY, SOURCE
from summaries import summarize


def variables(words):
    return dict(word.split("=", 1) for word in words.split())


def srun(rank=0, size=1, step=0):
    return (f"SLURM_JOB_ID=7 SLURM_STEP_ID={step} SLURM_PROCID={rank} "
            f"SLURM_STEP_NUM_TASKS={size} ")


def record(user, name, words):
    """Returns what timem said."""
    return user.run("timem", "-q", "-o", name, "true", env=variables(words)).stderr


def names_in(user, folder):
    return sorted(str(path.relative_to(user.home / folder))
                  for path in (user.home / folder).rglob("*.json*"))


@pytest.mark.parametrize("words, name, array", [
    ("SLURM_JOB_ID=9 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=3", "9-0", ("7", "3")),
    (srun(step=2), "7-2", None),
    ("PBS_JOBID=7[3].srv PBS_ARRAY_INDEX=3", "7_3_.srv-0", ("7[].srv", "3")),
    ("PBS_JOBID=7.srv PALS_APID=ab-12", "7.srv-ab-12", None),
    ("LSB_JOBID=7 LSB_JOBINDEX=3", "7.3-0", ("7", "3")),
    ("LSB_JOBID=7 LSB_JOBINDEX=0", "7-0", None),
    ("JOB_ID=7 SGE_TASK_ID=3", "7.3-0", ("7", "3")),
    ("JOB_ID=7 SGE_TASK_ID=undefined", "7-0", None),
    ("JOB_ID=7", "0-0", None),
    ("FLUX_ENCLOSING_ID=ƒA", "ƒA-0", None),
    ("FLUX_ENCLOSING_ID=ƒA FLUX_JOB_ID=ƒB", "ƒA.ƒB-0", ("ƒA", "ƒB")),
    ("_CONDOR_JOB_AD=.job.ad", "7.0-0", ("7", "0")),
    ("_CONDOR_JOB_AD=gone", "0-0", None),
    ("OAR_JOB_ID=7", "7-0", None),
    ("PJM_JOBID=7 PJM_SUBJOBID=7[3]", "7_3_-0", None),
    ("AWS_BATCH_JOB_ID=ab:3", "ab_3-0", None),
])
def test_each_task_and_step_has_a_name_of_its_own(user, words, name, array):
    user.write(".job.ad", 'AutoClusterId = 2\nArgs = "ProcId = 5"\nClusterId = 7\nProcId = 0\n')
    record(user, "out/%j-%{step}.jsonl", words)
    job = user.recording(f"out/{name}.jsonl").header["job"]
    assert (job.get("array_id"), job.get("array_task")) == (array or (None, None))


TORCH = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 "


@pytest.mark.parametrize("words, launcher, rank, size", [
    (TORCH, "torchrun", 5, 8),
    (TORCH + srun(1, 2), "torchrun", 5, 8),
    (TORCH + "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2", "torchrun", 5, 8),
    (TORCH + srun(3, 8) + "TORCHELASTIC_RUN_ID=none", "torchrun", 5, 8),
    # Exported once by the batch script, and inherited by every task.
    (TORCH + srun(3, 8), "slurm", 3, 8),
    # Each task runs a torchrun of its own, with one worker.
    ("RANK=0 WORLD_SIZE=1 LOCAL_RANK=0 TORCHELASTIC_RUN_ID=a " + srun(3, 4), "slurm", 3, 4),
    ("RANK=5 WORLD_SIZE=8", None, 0, 1),
    ("RANK=8 WORLD_SIZE=8 LOCAL_RANK=0", None, 0, 1),
    ("MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2", "mvapich", 1, 2),
    ("_CONDOR_PROCNO=1 _CONDOR_NPROCS=2", "htcondor", 1, 2),
    ("PMIX_RANK=3 " + srun(3, 4), "pmix", 3, 4),
    ("ALPS_APP_PE=2", "aprun", 2, None),
    ("LSB_JOBID=7 LSF_PM_TASKID=3", "blaunch", 2, None),
    ("PALS_RANKID=1 FLUX_TASK_RANK=1 FLUX_JOB_SIZE=4", "flux", 1, 4),
])
def test_the_innermost_launcher_gives_the_rank(user, words, launcher, rank, size):
    record(user, "run.jsonl", words)
    job = user.recording(f"run.rank{rank}.jsonl" if size != 1 else "run.jsonl").header["job"]
    assert (job["launcher"], job["rank"], job["size"]) == (launcher, rank, size)


def test_the_user_in_a_name_is_the_real_one(user):
    record(user, "out/%{user}-%{other}-%%{step}-%{step", "USER=someone")
    name = pwd.getpwuid(NOBODY if IS_ROOT else os.getuid()).pw_name
    assert names_in(user, "out") == [name + "-%{other}-%{step}-%{step.json"]


def test_open_mpi_on_several_nodes_has_one_step(user):
    mpirun = "OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=41 OMPI_COMM_WORLD_RANK="
    record(user, "out/%{step}/run", f"{mpirun}0 SLURM_JOB_ID=7 SLURM_PROCID=0")
    record(user, "out/%{step}/run", f"{mpirun}1 {srun(step=3)}")
    assert names_in(user, "out") == ["0/run.rank0.json", "0/run.rank1.json"]
    assert summarize(user, "out/0")[1]["ranks"]["found"] == 2


def test_the_sbatch_example_passes_on_the_cpus_and_names_the_step(user):
    user.write("srun", '#!/bin/sh\necho "$1" >&2\ncase $1 in -*) shift; esac\nexec "$@"\n', 0o755)
    script = user.write("job", (SOURCE / "examples/job.sbatch").read_bytes(), 0o755)
    path = {"PATH": f"{user.home}:{user.environment['PATH']}"}
    for words, first in [(srun(step=0), "timem"),
                         (srun(step=1) + "SLURM_CPUS_PER_TASK=4", "--cpus-per-task=4")]:
        assert user.run(script, "true", env={**variables(words), **path}).stderr == first + "\n"
    assert names_in(user, "timem-output") == ["7/step0.jsonl", "7/step1.jsonl"]


def test_the_site_wrapper_files_by_user_job_and_step(user):
    script = user.write("wrap", (SOURCE / "examples/site-wrapper.sh").read_bytes(), 0o755)
    user.run(script, "true", env={**variables(srun(step=2)), "SITE_TIMEM_DIR": "site"})
    name = user.run("id", "-un").stdout.strip()
    assert len(list(user.home.glob(f"site/{name}/7/step2.*.jsonl"))) == 1
