"""shared_cpu, contended, imbalance and spin_wait. Real jobs last for a time on the clock, and are
judged by what they wanted and not by what they got, so that a busy machine changes nothing."""
import os
import shutil
import signal
import subprocess

import pytest
from harness import finish, strict_json, wait_until
from profiling import require_profiling
from summaries import findings_of, summarize, write_run
from synthetic import SECOND
from mpi import ENVIRONMENT, LAUNCHERS

CPUS = sorted(os.sched_getaffinity(0))
OURS = {"shared_cpu", "oversubscribed", "imbalance", "spin_wait"}
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")

# Thread or rank N computes for argv[N + 1] seconds; then all wait for each other. A third argument
# makes ranks sleep where they would spin.
PROGRAM = r"""
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

static void compute(double seconds)
{
    static __thread char block[1 << 16];
    for (double end = now() + seconds; now() < end;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
        memset(block, (int)end, sizeof block);
        __asm__ volatile("" : : "r"(block) : "memory");
    }
}

#ifdef _OPENMP
int omp_get_thread_num(void);

int main(int argc, char **argv)
{
    alarm(100);
#pragma omp parallel num_threads(2)
    compute(atof(argv[1 + omp_get_thread_num()]));
}
#else
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    alarm(100);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    compute(atof(argv[1 + rank]));
    usleep(argc > 3 ? (atof(argv[3]) - atof(argv[1 + rank])) * 1e6 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
#endif
"""


def build(prefix, name, compiler, *options):
    program = prefix / "helpers" / name
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    if not program.exists():
        made = program.with_suffix(f".{os.getpid()}")
        result = subprocess.run([compiler, "-O2", "-s", "-o", made, "-x", "c", "-", "-x", "none",
                                 *options],
                                input=PROGRAM, text=True, capture_output=True, umask=0o022)
        if "cannot find" in result.stderr:
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr
        made.rename(program)
    return program


def found_in(user, source, ids=OURS):
    result = user.run("timem-report", "summary", "--json", source, status=None)
    findings = strict_json(result.stdout or "{}").get("findings", [])
    return {finding["id"]: finding for finding in findings if finding["id"] in ids}


def mpirun(user, prefix, name, folder, *words, binding=()):
    """Starts two ranks. `words` stand before the program, but the last is its arguments."""
    program = build(prefix, f"timed-{name}", f"mpicc.{name}")
    *wrapper, arguments = words
    return user.start(*LAUNCHERS[name], "-n", 2, *binding, "timem", "-o", f"{folder}/run.jsonl",
                      *wrapper, program, *arguments, env=ENVIRONMENT)


@two_cpus
def test_threads_bound_to_one_cpu_while_running_killed_and_ended(user, prefix):
    program = build(prefix, "timed-gomp", "cc", "-fopenmp")

    def start(name, places, seconds):
        return user.start("timem", "-o", name, "--flush-interval", 0.1, program, seconds, seconds,
                          env={"OMP_PROC_BIND": "close",
                               "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in places)})

    killed = start("killed.jsonl", [CPUS[1]] * 2, 60)
    ended, healthy = start("ended.json", [CPUS[0]] * 2, 2.5), start("healthy.json", CPUS[:2], 2.5)
    wait_until(lambda: "shared_cpu" in found_in(user, "killed.jsonl"))
    os.killpg(killed.pid, signal.SIGKILL)
    report = finish(ended).stderr
    assert f"Shared CPU: 2 busy threads were bound to CPU {CPUS[0]} for" in report
    assert "OMP_PROC_BIND=spread" in report and "Oversubscribed" not in report
    assert found_in(user, "killed.jsonl")["shared_cpu"]["evidence"]["cpus"] == str(CPUS[1])
    assert "Shared CPU" not in finish(healthy).stderr and not found_in(user, "healthy.json")


@two_cpus
@pytest.mark.parametrize("name, remedy", [
    ("openmpi", "mpirun --map-by slot:PE=1 --bind-to core"),
    pytest.param("mpich", "mpirun -bind-to core:1", marks=pytest.mark.deep)])
def test_ranks_bound_to_one_cpu(user, prefix, name, remedy):
    pin = "taskset", "-c", CPUS[0]
    jobs = [mpirun(user, prefix, name, "outside", (3, 3), binding=pin),
            mpirun(user, prefix, name, "inside", *pin, (3, 3)),
            mpirun(user, prefix, name, "free", (3, 3))]
    for job in jobs:
        finish(job)
    for folder in "outside", "inside":
        (finding, *others) = found_in(user, folder, OURS | {"contended"}).values()
        assert finding["id"] == "shared_cpu" and not others and remedy in finding["remedy"]
        assert "ranks 0 and 1 on " in finding["text"] and f"CPU {CPUS[0]}," in finding["text"]
        node, = summarize(user, folder)[1]["placement"]["nodes"]
        assert [rank["cpus"] for rank in node["ranks"]] == [str(CPUS[0])] * 2
    assert not found_in(user, "free")


def test_a_stranger_on_the_cpu_slows_a_busy_job_and_not_an_idle_one(user, prefix):
    pin = "taskset", "-c", CPUS[0]
    user.start(*pin, "work", "threads", 1, "[", "burn", 30, "]", "burn", 30)
    busy = user.start(*pin, "timem", "-o", "busy.jsonl", "timeout", 3.2, "work", "burn", 30,
                      env={"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "1"})
    user.run(*pin, "timem", "-o", "idle.jsonl", "work", "burn", 0.02, "sleep", 3.1)
    assert "Contended: the job waited" in finish(busy, 124).stderr
    finding = found_in(user, "busy.jsonl", {"contended"})["contended"]
    totals = user.recording("busy.jsonl").totals
    assert SECOND < finding["evidence"]["contended_ns"] <= totals["runqueue_wait_ns"]
    assert "more CPUs would not help" in finding["remedy"]
    assert not found_in(user, "idle.jsonl", {"contended"})
    lines = (user.home / "busy.jsonl").read_bytes().splitlines(keepends=True)
    user.write("cut.jsonl", b"".join(lines[:-1]))
    assert found_in(user, "cut.jsonl", {"contended"})


@two_cpus
def test_one_rank_has_the_work_while_the_other_sleeps_or_spins(user, prefix):
    require_profiling(user)
    jobs = [mpirun(user, prefix, "openmpi", "sleeps", (0.1, 3.5, 3.5)),
            mpirun(user, prefix, "openmpi", "spins", "--profile=499", (0.1, 3.5)),
            mpirun(user, prefix, "openmpi", "even", "--profile=499", (3.5, 3.5))]
    for job in jobs:
        finish(job)
    for folder, measure in ("sleeps", "of CPU time"), ("spins", "of work outside MPI"):
        finding, = found_in(user, folder).values()
        assert finding["id"] == "imbalance" and measure in finding["text"]
        assert finding["evidence"]["max_rank"] == 1
        assert ("--profile" in finding["remedy"]) == (folder == "sleeps")
    assert not found_in(user, "even")


def check_spinning(user, program, env=None):
    require_profiling(user)
    env = {"KMP_USE_YIELD": "0", **(env or {})}
    jobs = {name: user.start("timem", "-o", f"{name}.jsonl", "--profile=499", program, *seconds,
                             env={**env, "OMP_WAIT_POLICY": policy})
            for name, policy, seconds in [("spins", "active", (0, 3.1)),
                                          ("even", "active", (3.1, 3.1)),
                                          ("sleeps", "passive", (0, 3.1))]}
    reports = {name: finish(job).stderr for name, job in jobs.items()}
    shares = {}
    for name in jobs:
        profile = user.recording(f"{name}.jsonl").summary["profile"]
        assert profile["openmp_ns"] + profile["application_ns"] == profile["sampled_ns"]
        shares[name] = profile["openmp_ns"] / profile["sampled_ns"]
    assert 0.3 < shares["spins"] < 0.7 and shares["even"] < 0.1 and shares["sleeps"] < 0.1
    assert "In the OpenMP runtime: " in reports["spins"]
    assert "OMP_NUM_THREADS=1;" in found_in(user, "spins.jsonl")["spin_wait"]["remedy"]
    assert not found_in(user, "even.jsonl") and not found_in(user, "sleeps.jsonl")


@two_cpus
def test_spinning_in_gnus_runtime_is_told_from_work(user, prefix):
    check_spinning(user, build(prefix, "timed-gomp", "cc", "-fopenmp"))


@two_cpus
def test_spinning_in_llvms_runtime_stripped(user, prefix, conda):
    library = user.home / "libomp.so"
    subprocess.run(["strip", "-o", library, conda("llvm-openmp") / "lib" / library.name],
                   check=True, umask=0o022)
    check_spinning(user, build(prefix, "timed-llvm", "cc", "-fopenmp", "-Wl,--as-needed", library),
                   {"LD_LIBRARY_PATH": str(user.home)})


def rank(cpus, cpu=10, wait=0, contended=0, mpi=None, host="n1", **run):
    """Of a job of 10 s on nodes with 4 CPUs. Times are in seconds."""
    summary = {"placement": {"cpus": cpus, "contended_ns": int(contended * SECOND)}}
    if mpi is not None:
        summary["profile"] = {"samples": {"count": int(cpu * 99)}, "sampled_ns": int(cpu * SECOND),
                              "mpi_ns": int(mpi * SECOND)}
    return dict({"rss": (1,) * 10, **run}, cpu=cpu, host=host, summary=summary,
                totals={"runqueue_wait_ns": int(wait * SECOND)},
                header={"machine": {"cpus": 4, "allowed_cpu_list": cpus}})


HALVED = dict(cpu=5, wait=5, contended=5)
JOBS = {
    "one core each": ([rank(str(cpu)) for cpu in range(4)], None, ""),
    "the same number on two nodes": ([rank("0"), rank("0", host="n2")], None, ""),
    "taking turns on one core": ([rank("0", cpu=5)] * 2, None, ""),
    "two on one core": ([rank("0", **HALVED)] * 2 + [rank("1", mpi=5)], "shared_cpu",
                        "srun --cpus-per-task=1 --cpu-bind=cores"),
    "threads on their rank's core": ([rank(cpu, wait=10) for cpu in "01"], "shared_cpu",
                                     "--cpus-per-task=2"),
    "more ranks than cores": ([rank("0-3", **HALVED)] * 8, "oversubscribed", "--ntasks-per-node=4"),
    "two on every core": ([rank(cpu, **HALVED) for cpu in "01230123"], "oversubscribed", "node=4"),
    "more threads than cores": ([rank("0-3", cpu=20, wait=60)] * 2, "oversubscribed",
                                "OMP_NUM_THREADS=2"),
    "a helper thread in each": ([rank("0-3", wait=1.5)] * 4, None, ""),
    "bursts that collide": ([rank("0-3", cpu=2.5, wait=2.6, contended=2.6)] * 8, None, ""),
    "a stranger on one core": ([rank("0", **HALVED), rank("1")], "contended", "top"),
    "a manager that sleeps": ([rank("0", cpu=0.1), rank("1"), rank("2")], None, ""),
    "more threads in one rank": ([rank("0-2", cpu=30), rank("3")], None, ""),
    "all wait for something else": ([rank("0", cpu=1), rank("1", cpu=0.1)], None, ""),
    "a rank killed early": ([rank("0"), rank("1", cpu=1, rss=(1,), finished=False)], None, ""),
    "one has most": ([rank("0", mpi=8), rank("1", mpi=0), rank("2", mpi=8)], "imbalance", "fewer"),
    "slightly uneven": ([rank("0", mpi=3), rank("1", mpi=0)], None, ""),
    "all in MPI": ([rank(cpu, mpi=7) for cpu in "0123"], "spin_wait", "--ntasks=2"),
}


@pytest.mark.parametrize("ranks, expected, remedy", JOBS.values(), ids=JOBS)
def test_made_up_jobs(user, ranks, expected, remedy):
    for number, run in enumerate(ranks):
        write_run(user, f"run.rank{number}.jsonl", rank=number, size=len(ranks), **run)
    found = found_in(user, ".", OURS | {"contended"})
    assert list(found) == ([expected] if expected else [])
    assert not expected or remedy in found[expected]["remedy"]


@pytest.mark.parametrize("wait, severity", [(0, "warning"), (5, "note")])
def test_spinning_may_come_from_a_lack_of_cpus(user, wait, severity):
    write_run(user, "run.jsonl", **rank("0", cpu=10 - wait, wait=wait, mpi=0.8 * (10 - wait)))
    assert found_in(user, "run.jsonl")["spin_wait"]["severity"] == severity


def test_imbalance_gives_the_application_time_of_the_table(user):
    for number, mpi in enumerate([8, 0]):
        run = rank(str(number), mpi=mpi)
        run["summary"]["profile"].update(sampled_ns=int(9.7 * SECOND),
                                         application_ns=int(9.7 * SECOND) - mpi * SECOND)
        write_run(user, f"run.rank{number}.jsonl", number, 2, **run)
    text, merged = summarize(user, ".")
    assert findings_of(user, ".")["imbalance"]["evidence"]["max_ns"] == \
        merged["across_ranks"]["application_ns"]["max"]
    assert "had 9.70 s of work" in text and "a typical other rank 1.70 s" in " ".join(text.split())
