"""Ranks under real MPI launchers."""
import shutil
import signal
import subprocess

import pytest
from harness import MIB, SOURCE, finish, read_line
from listening import await_recorded, await_witness, recorded
from mpi import ENVIRONMENT, LAUNCHERS
from summaries import summarize
from ticks import are_aligned, ticks_of

# Every rank works for argv[1] steps, rank 1 four times as many, and all wait in MPI for the last.
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, sum;
    alarm(100);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile double x = 1;
    for (long left = atol(argv[1]) * (rank == 1 ? 4 : 1); left > 0; left--) {
        x = x * 0.5 + 1;
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d\n", sum);
    }
    MPI_Finalize();
    return argc > 2 && rank == atoi(argv[2]) ? 3 : 0;
}
"""


@pytest.fixture(scope="module", params=LAUNCHERS)
def mpi(request, prefix):
    """The launcher's words, and a program built for it."""
    name = request.param
    for tool in f"mpirun.{name}", f"mpicc.{name}":
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    program = prefix / "helpers" / f"uneven-{name}"
    subprocess.run([f"mpicc.{name}", "-O2", "-g", "-o", program, "-x", "c", "-"],
                   input=PROGRAM.encode(), check=True, umask=0o022)
    return LAUNCHERS[name], program


def test_every_rank_is_recorded_and_merged(user, mpi):
    launcher, program = mpi
    result = user.run(*launcher, "-n", 3, "timem", "-o", "out/run", "--", program, 1,
                      env=ENVIRONMENT)
    assert result.stdout == "3\n"
    assert sorted(path.name for path in (user.home / "out").iterdir()) == [
        f"run.rank{rank}.json" for rank in range(3)]
    assert all(f"[rank {rank}]> Measurement totals" in result.stderr for rank in range(3))
    text, merged = summarize(user, "out")
    assert "3 ranks on 1 node" in text and merged["complete"]
    assert merged["across_ranks"]["peak_rss_bytes"]["min"] > MIB


def test_ranks_tick_together(user, mpi):
    user.run(*mpi[0], "-n", 2, "timem", "-f", 21, "-o", "out/run.jsonl", "work", "sleep", 0.5,
             env=ENVIRONMENT)
    for rank in range(2):
        assert are_aligned(ticks_of(user.recording(f"out/run.rank{rank}.jsonl"))[1:])
    assert summarize(user, "out")[1]["nodes"][0]["simultaneous"]


def test_a_signal_to_mpirun_reaches_the_rank_once(user, mpi):
    process = user.start(*mpi[0], "-n", 1, "timem", "--flush-interval", "0.01", "-o", "run.jsonl",
                         "--", "signals", env=ENVIRONMENT)
    await_witness(int(read_line(process.stdout).split()[1]))
    name = next(user.home.glob("run*.jsonl")).name
    process.send_signal(signal.SIGUSR1)
    await_recorded(user, 1, name)
    assert recorded(user, name) == [(signal.SIGUSR1, False)]
    assert finish(process).stdout.split().count(str(int(signal.SIGUSR1))) == 1


def test_the_example_script_names_the_rank_that_failed(user, mpi):
    launcher, program = mpi
    script = user.write("mpirun.sh", (SOURCE / "examples/mpirun.sh").read_bytes(), 0o755)
    result = user.run(script, 2, program, 1, 1, status=None,
                      env={**ENVIRONMENT, "MPIRUN": " ".join(launcher)})
    assert result.returncode != 0
    assert len(list(user.home.glob("timem-output/*/run.rank[01].jsonl"))) == 2
    assert "\nRank 1 on " in result.stderr and ": exited with status 3" in result.stderr


def test_stacks_find_the_rank_with_four_times_the_work(user, mpi):
    launcher, program = mpi
    probe = user.run("timem", "--profile", "true", status=None)
    if probe.returncode:
        pytest.skip(probe.stderr)
    user.run(*launcher, "-n", 2, "timem", "--profile", "-o", "out/run.jsonl", program, 10**8,
             env=ENVIRONMENT)
    text, merged = summarize(user, "out")
    own, waiting = merged["across_ranks"]["application_ns"], merged["across_ranks"]["mpi_ns"]
    assert own["max_rank"] == 1 and own["max"] > 2 * own["min"]
    assert waiting["max_rank"] == 0
    assert "Most application time: rank 1 on " in text
