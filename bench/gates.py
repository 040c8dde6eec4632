"""How often a gate of `compare` fails on identical runs, and how often on slower ones."""
import json
import os
import random
import shutil
import statistics
import subprocess
from functools import partial
from itertools import count
from pathlib import Path
from typing import Sequence

from measure import REPORT, TIMEM, interleave, last_summary, table

ROUNDS = 150
WORDS = 100_000
METRICS = {"t_ns": "Time", "cpu_ns": "CPU time"}
NUMBERS = count()


def record(source: str) -> str:
    name = f"{next(NUMBERS)}.jsonl"
    subprocess.run([TIMEM, "-q", "-o", name, "--", "gzip", "-c", source], check=True,
                   stdout=subprocess.DEVNULL)
    return name


def failed_metrics(base: Sequence[str], new: Sequence[str]) -> list[str]:
    for folder, names in ("base", base), ("new", new):
        shutil.rmtree(folder, ignore_errors=True)
        os.mkdir(folder)
        for name in names:
            os.link(name, f"{folder}/{name}")
    limits = [f"--fail-above={metric}=5%" for metric in METRICS]
    result = subprocess.run([REPORT, "compare", "--json", *limits, "base", "new"],
                            capture_output=True, text=True)
    if result.returncode not in (0, 1):
        raise RuntimeError(result.stderr)
    return [gate["metric"] for gate in json.loads(result.stdout)["gates"] if gate["failed"]]


def rates(base: Sequence[str], new: Sequence[str], size: int) -> dict[str, str]:
    """Over every stretch of `size` rounds in a row, so that the machine's drift counts."""
    tries = [failed_metrics(base[start:start + size], new[start:start + size])
             for start in range(len(new) - size + 1)]
    return {metric: f"{sum(metric in failed for failed in tries) / len(tries):.1%}"
            for metric in METRICS}


def gates() -> None:
    chance = random.Random(0)
    words = [f"{chance.gauss(0, 1):.12f}" for _ in range(WORDS * 6 // 5)]
    Path("same.txt").write_text("\n".join(words[:WORDS]))
    Path("more.txt").write_text("\n".join(words))
    runs = interleave(ROUNDS, {"base": partial(record, "same.txt"),
                               "same": partial(record, "same.txt"),
                               "more": partial(record, "more.txt")})
    times = {side: [last_summary(name)["totals"]["t_ns"] / 1e9 for name in names]
             for side, names in runs.items()}
    low, middle, high = statistics.quantiles(times["base"] + times["same"])
    found = {size: [rates(runs["base"], new, size)
                    for new in (runs["same"], runs["same"][size:], runs["more"])]
             for size in (1, 3, 5, 10)}
    table(f"Failures of a 5% gate on gzip: {middle:.3f} s, quartiles {low:.3f} to {high:.3f}; "
          f"{statistics.median(times['more']):.3f} s with more input",
          ["Gate", "Runs on each side", "Identical, in turn", "Identical, one side first",
           "20% more input"],
          [[label, str(size), *(case[metric] for case in cases)]
           for metric, label in METRICS.items() for size, cases in found.items()])
