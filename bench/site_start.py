"""What the Slurm plug-in adds to a step's start. Run it in an allocation of a Slurm that has it."""
import os
import subprocess
import time
from functools import partial

from measure import interleave, median_interval, table


def start_ms(choice: str) -> float:
    """From srun's start until the task reads the clock."""
    began_ns = time.time_ns()
    printed = subprocess.check_output(["srun", f"--timem={choice}", "-n1", "date", "+%s%N"])
    return (int(printed) - began_ns) / 1e6


def step_start() -> None:
    if "SLURM_JOB_ID" not in os.environ:
        print("\nThe part `site` is left out: run it under salloc, with the plug-in installed.")
        return
    times = interleave(100, {choice: partial(start_ms, choice) for choice in ("off", "on")})
    times["added"] = [on - off for on, off in zip(times["on"], times["off"])]
    table("Milliseconds from srun's start to its task's (target: 10 added)",
          ["--timem", "Median (95% interval)"],
          [[name, "{:.1f} ({:.1f} to {:.1f})".format(*median_interval(values))]
           for name, values in times.items()])
