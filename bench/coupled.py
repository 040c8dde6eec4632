"""What a timem for each rank costs an MPI job that waits for its slowest rank all the time.

Whole runs differ by far more than 0.2% on most machines. But timem wakes only at moments that are
known, so the work that is missing just after those, beside the work around them, shows its cost
with little noise. The same sum over a bare job shows what the machine does at those moments.
"""
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Sequence

from measure import TIMEM, Words, interleave, median_interval, slowdown, table

TARGET = 0.2  # percent
ROUNDS = 11
SECONDS = 3
PERIOD_MS = 200

# A tick, its wait for the CPU and the refill of the caches fit in this window. Its length holds a
# whole number of the kernel's own ticks at 250 and 1000 Hz.
LEAD_MS = 1
WINDOW_MS = 12

# Open MPI and MPICH are kept to this node's memory.
LOCAL = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
         "UCX_TLS": "self,sm"}


@dataclass
class Run:
    first_ms: int
    steps: Sequence[int]  # in each millisecond
    delays_ms: Sequence[float]  # of each rank's ticks, from the start of the window

    def time_per_step(self) -> float:
        return len(self.steps) / max(sum(self.steps), 1)

    def lost_ms(self, at: int) -> float:
        """The time missing from the window at `at`, beside those before and after it."""
        before, within, after = (sum(self.steps[start:start + WINDOW_MS])
                                 for start in (at - WINDOW_MS, at, at + WINDOW_MS))
        return ((before + after) / 2 - within) * self.time_per_step()

    def losses(self) -> list[float]:
        """For each second, which has one flush, the percentage that was lost at its ticks."""
        first = WINDOW_MS + (-self.first_ms - LEAD_MS - WINDOW_MS) % PERIOD_MS
        return [100 * mean(self.lost_ms(at) for at in range(start, start + 1000, PERIOD_MS))
                / PERIOD_MS for start in range(first, first + 1000 * SECONDS, 1000)]


def run_job(ranks: int, tool: Words) -> Run:
    shutil.rmtree("out", ignore_errors=True)
    length_ms = 1000 * SECONDS + 3 * WINDOW_MS
    first_ms, *steps = map(int, subprocess.check_output(
        ["mpirun", "-n", str(ranks), "--bind-to", "hwthread", *tool, "./allreduce", str(length_ms)],
        env={**LOCAL, **os.environ}, stdin=subprocess.DEVNULL, timeout=120).split())
    records = (json.loads(line) for path in Path().glob("out/*")
               for line in path.read_text().splitlines())
    return Run(first_ms, steps, [(record["unix_ns"] / 1e6 + LEAD_MS) % PERIOD_MS
                                 for record in records
                                 if record.get("trigger") == "tick" and record["seq"] > 0])


def loss_at_ticks(runs: Sequence[Run], bare: Sequence[Run]) -> tuple[float, float, float]:
    return median_interval([own - other for run, twin in zip(runs, bare)
                            for own, other in zip(run.losses(), twin.losses())])


def judge(results: dict[str, list[Run]]) -> str:
    delays = [delay for run in results["timem"] for delay in run.delays_ms]
    inside = sum(delay < WINDOW_MS - 1 for delay in delays) / len(delays)
    idle = mean(count == 0 for run in results["bare"] for count in run.steps)
    _, low, high = loss_at_ticks(results["timem"], results["bare"])
    _, least, most = loss_at_ticks(results["bare again"], results["bare"])
    if inside < 0.95 or idle > 0.05:
        verdict = "The machine is too busy for a verdict"
    elif least > 0 or most < 0:
        verdict = "The two bare jobs differ, so there is no verdict"
    else:
        verdict = f"The target of {TARGET}% is " + (
            "met" if high < TARGET else "missed" if low > TARGET else "within the interval")
    return (f"{verdict}. This run resolves {(most - least) / 2:.2f}% at the ticks.\n"
            f"The window held {inside:.0%} of them, and the median one came "
            f"{median(delays) - LEAD_MS:.2f} ms late. "
            f"The bare job stood still for {idle:.0%} of the time.")


def mpi() -> None:
    ranks = len(os.sched_getaffinity(0))
    if ranks < 2 or not (shutil.which("mpicc") and shutil.which("mpirun")):
        print("\nThe MPI job needs mpicc, mpirun and two CPUs, and is left out.")
        return
    subprocess.run(["mpicc", "-O2", "-o", "allreduce", Path(__file__).with_name("allreduce.c")],
                   check=True)
    tools: dict[str, Words] = {
        "bare": [], "bare again": [], "timem": [TIMEM, "-q", "-o", "out/run.jsonl", "--"]}
    try:
        results = interleave(ROUNDS, {name: partial(run_job, ranks, tool)
                                      for name, tool in tools.items()})
    except subprocess.CalledProcessError:
        print("\nmpirun failed, so the MPI job is left out. Open MPI does not run as root.")
        return
    times = {name: [run.time_per_step() for run in runs] for name, runs in results.items()}
    rows = [[name, "{:+.2f}% ({:+.2f} to {:+.2f})".format(*loss_at_ticks(runs, results["bare"])),
             slowdown(times[name], times["bare"])] for name, runs in list(results.items())[1:]]
    table(f"Slowdown of {ranks} ranks with an allreduce every {1000 * median(times['bare']):.1f} "
          "us, with its 95% interval", ["Case", "Lost at the ticks", "Whole runs"], rows)
    print(f"\n{judge(results)}")
