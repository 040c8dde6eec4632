"""What the Slurm plug-in adds to a step's start: a trial run of timem-job, and then timem-job in
front of the task. This takes the same two steps without Slurm, whose own start is far noisier."""
import os
import subprocess
import time
from functools import partial
from pathlib import Path

from measure import TIMEM, interleave, median_interval, table

JOB = Path(TIMEM).with_name("timem-job")


def start_ms(is_recorded: bool) -> float:
    """Until the task reads the clock."""
    began_ns = time.time_ns()
    words = ["date", "+%s%N"]
    if is_recorded:
        subprocess.run([JOB], check=True)
        words = [str(JOB), "slurm", f"spool={Path.cwd()}", "--", *words]
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
    return (int(subprocess.check_output(words, env={**os.environ, **step})) - began_ns) / 1e6


def step_start() -> None:
    times = interleave(100, {"bare": partial(start_ms, False), "recorded": partial(start_ms, True)})
    times["added"] = [on - off for on, off in zip(times["recorded"], times["bare"])]
    table("Milliseconds until a site's task starts (target: 10 added)",
          ["Task", "Median (95% interval)"],
          [[name, "{:.1f} ({:.1f} to {:.1f})".format(*median_interval(values))]
           for name, values in times.items()])
    assert len(list(Path().glob("*/1/*.jsonl"))) >= 100, "the tasks were not recorded"
