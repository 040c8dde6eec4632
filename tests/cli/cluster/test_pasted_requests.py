"""A request is pasted into a real scheduler, with no other change, and the job runs again."""
import shlex

import pytest
from harness import MIB
from summaries import summarize

pytestmark = pytest.mark.deep

RECORD = "timem -q -o $SLURM_JOB_ID/%{step}.jsonl"


def run_job(slurm, user, lines, *options):
    """Gives the folder of the job's recordings."""
    user.write("job", "#!/bin/sh\n#SBATCH --partition=both\n" + lines + "\n")
    job = slurm.run(user, "sbatch", "--parsable", *options, "job").stdout.strip()
    slurm.wait_for_empty_queue()
    output = (user.home / f"slurm-{job}.out").read_text()
    assert "JobState=COMPLETED" in slurm.administer("scontrol", "show", "job", job), output
    assert "error" not in output
    return job


def headers(user, folder):
    return [user.recording(path).header for path in sorted((user.home / folder).glob("*.jsonl"))]


def run_twice(slurm, user, lines):
    """Gives the first run's summary, and the headers of the run within its request."""
    first = summarize(user, run_job(slurm, user, lines))[1]
    again = run_job(slurm, user, lines, *shlex.split(first["advice"]["request"]))
    assert summarize(user, again)[1]["efficiency"]["memory"] < 1
    return first, headers(user, again)


@pytest.mark.parametrize("memory", ["--mem=2000", "--mem-per-cpu=500"])
def test_ranks_keep_their_nodes(slurm, user, memory):
    first, again = run_twice(slurm, user, f"#SBATCH --nodes=2 --ntasks-per-node=2 {memory}\n"
                                          f"srun {RECORD} work touch 60 sleep 0.5")
    assert first["advice"]["request"].startswith(memory.split("=")[0] + "=")
    assert [header["host"] for header in again] == ["n1", "n1", "n2", "n2"]
    assert all(header["allocation"]["memory_bytes"] < 1000 * MIB for header in again)


@pytest.mark.parametrize("gpus", ["--gres=gpu:1", "--gpus=2", "--gpus-per-node=1"])
def test_the_scripts_own_lines_are_overridden(slurm, user, gpus):
    first, (again,) = run_twice(
        slurm, user, f"#SBATCH --nodes=2 --ntasks=8 --ntasks-per-node=4 --mem=3000 {gpus}\n"
                     "# srun is only in a comment\n"
                     f"{RECORD} work burn 0.1 sleep {3 if 'gres' in gpus else 0.2}")
    assert ("idle_nodes" in [each["id"] for each in first["findings"]]) or "gres" not in gpus
    granted = again["allocation"]
    assert [granted[key] for key in ("nodes", "tasks", "node_tasks", "cpus", "gpus")] == [
        1, 1, 1, 2, 1]
    assert granted["memory_bytes"] == first["advice"]["memory_bytes"]


def test_every_step_starts_again(slurm, user):
    _, again = run_twice(slurm, user, f"""#SBATCH --nodes=2 --ntasks=8 --ntasks-per-node=4
        set -e
        srun --nodes=2 --ntasks=2 --ntasks-per-node=1 {RECORD} work sleep 0.3
        srun --nodes=1 --ntasks=4 {RECORD} work sleep 0.3""")
    assert len(again) == 6


def test_a_step_that_was_not_recorded_starts_again(slurm, user):
    first, _ = run_twice(slurm, user, f"#SBATCH -N2 -n8\nsrun -n8 true && {RECORD} work sleep 0.3")
    assert (first["advice"]["nodes"], first["advice"]["ntasks"]) == (2, 8)


@pytest.mark.parametrize("options, ranks", [("--cpus-per-gpu=2 --mem-per-gpu=300", 1),
                                            ("--ntasks-per-gpu=2", 4)])
def test_amounts_for_each_gpu_keep_that_form(slurm, user, options, ranks):
    _, again = run_twice(slurm, user, f"#SBATCH --gpus=2 {options}\nsrun {RECORD} work sleep 0.3")
    assert len(again) == ranks


def test_a_wide_step_and_one_of_many_tasks_share_their_cpus(slurm, user):
    first, again = run_twice(slurm, user, f"""#SBATCH --nodes=2 --ntasks=16
        set -e
        srun --nodes=1 --ntasks=1 --cpus-per-task=4 {RECORD} work sleep 0.3
        srun --ntasks=8 {RECORD} work sleep 0.3""")
    assert [first["advice"][key] for key in ("nodes", "ntasks", "cpus")] == [2, 8, 1]
    assert len(again) == 9 and again[0]["allocation"]["task_cpus"] == 4


def test_ranks_that_had_a_core_each_keep_it(slurm, user):
    """The variable stands in for hardware with two threads a core."""
    first, again = run_twice(slurm, user, f"""#SBATCH --nodes=1 --ntasks=2 --cpus-per-task=4
        srun env SLURM_THREADS_PER_CORE=2 SLURM_CPUS_PER_TASK=2 {RECORD} work sleep 0.3""")
    assert "--cpus-per-task=1 --threads-per-core=1" in first["advice"]["request"]
    assert [header["allocation"]["cpus"] for header in again] == [4, 4]


def test_hyperthreads_that_are_left_out_bring_no_memory(slurm, user):
    job = run_job(slurm, user, f"#SBATCH -n2 --threads-per-core=1 --mem-per-cpu=300\n{RECORD} true")
    assert headers(user, job)[0]["allocation"]["memory_bytes"] == 600 * MIB


@pytest.mark.parametrize("option, cpus", [("", 2), ("--exclusive", 8)])
def test_a_whole_core_or_node_is_not_what_was_asked_for(slurm, user, option, cpus):
    header, = headers(user, run_job(slurm, user, f"#SBATCH --ntasks=1 {option}\n{RECORD} true"))
    assert (header["allocation"]["cpus"], header["allocation"]["requested_cpus"]) == (cpus, 1)


@pytest.mark.parametrize("outer, inner, mib", [("--mem=900", "--mem-per-cpu=50", 100),
                                               ("--mem-per-cpu=450", "--mem=70", 70)])
def test_a_job_from_inside_another_has_its_own_memory(slurm, user, outer, inner, mib):
    run_job(slurm, user, f"#SBATCH {outer}\nsbatch {inner} --wrap 'timem -o run.jsonl true; true'")
    assert user.recording().header["allocation"]["memory_bytes"] == mib * MIB


def test_each_component_has_its_own_memory(slurm, user):
    job = run_job(slurm, user, "#SBATCH -n1 --mem=100\n#SBATCH hetjob\n"
                               f"#SBATCH -p both -n2 --mem=70\nsrun --het-group=0,1 {RECORD} true")
    assert [header["allocation"]["memory_bytes"] // MIB for header in headers(user, job)] == [
        100, 70, 70]


def test_commands_typed_at_srun_pty_are_no_ranks(slurm, user):
    user.write("typed", "timem -q -o typed.jsonl true\n"
                        "srun --overlap -n2 timem -q -o step.jsonl true\n")
    slurm.run(user, "script", "-qec", "srun -n2 --pty sh -c '[ $SLURM_PROCID = 1 ] || sh typed'",
              "/dev/null")
    assert sorted(path.name for path in user.home.glob("*.jsonl")) == [
        "step.rank0.jsonl", "step.rank1.jsonl", "typed.jsonl"]


def test_grid_engine_runs_the_job_within_its_request(grid_engine, user):
    user.write("job", f"#!/bin/sh\n#$ -cwd -j y -pe shm 4 -l h_rt=1:00:00,mem_free=200M\n"
                      f"PATH={user.environment['PATH']}\n"
                      "timem -q -o $JOB_ID.jsonl work touch 60 sleep 0.5\n")
    qsub = grid_engine.bin / "qsub", "-sync", "y"
    grid_engine.run(user, *qsub, "job")
    request = summarize(user, "1.jsonl")[1]["advice"]["request"]
    assert request.startswith("-pe shm 1 -l h_rt=00:01:00 -l mem_free=")
    grid_engine.run(user, *qsub, *shlex.split(request), "job")
    assert [user.recording(f"{job}.jsonl").header["allocation"]["cpus"] for job in (1, 2)] == [4, 1]


def test_htcondor_reads_the_request(conda, user):
    """conda-forge has no daemons, so the job gets only as far as its description."""
    submit = conda("htcondor-utils") / "bin/condor_submit"
    user.write("ad", "ClusterId = 7\nProcId = 0\nCpusProvisioned = 8\n")
    user.record("work", "touch", 60, "sleep", 0.5,
                env=dict(_CONDOR_JOB_AD="ad", CUDA_VISIBLE_DEVICES="0"))
    advice = summarize(user, "run.jsonl")[1]["advice"]
    user.write("job", "executable = /bin/true\nrequest_cpus = 8\nrequest_memory = 9GB\n"
                      f"{advice['request']}\nqueue\n")
    result = user.run(submit, "-dry-run", "-", "job", env=dict(CONDOR_CONFIG="ONLY_ENV"))
    assert "WARNING" not in result.stderr
    assert {"RequestCpus=1", f"RequestMemory={advice['memory_bytes'] // MIB}", "RequestGPUs=1",
            "AllowedExecuteDuration=60"} <= set(result.stdout.split())
