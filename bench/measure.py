"""Ways to measure a command, and to show the results."""
import gzip
import json
import math
import os
import random
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence, TypeVar

BUILD = Path.cwd()
TIMEM = str(BUILD / "timem")
REPORT = str(BUILD / "timem-report")
FLOOR = str(BUILD / "bench" / "floor")
STOPWATCH = str(BUILD / "bench" / "stopwatch")
WORK = str(BUILD / "tests" / "helpers" / "work")
MIB = 1 << 20

Words = Sequence[str]
Result = TypeVar("Result")


def interleave(rounds: int, cases: Mapping[str, Callable[[], Result]]) -> dict[str, list[Result]]:
    """Runs every case once a round, in shuffled order, so that drift hits all alike."""
    chance = random.Random(0)
    results: dict[str, list[Result]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name in chance.sample(list(cases), len(cases)):
            results[name].append(cases[name]())
    return results


def wall_time(words: Words, repeats: int = 1, patience: float = 60) -> float:
    """The median, in seconds; infinite if it hangs, as pidstat can on a short command."""
    with subprocess.Popen([STOPWATCH, str(repeats), *words], stdout=subprocess.PIPE,
                          start_new_session=True) as process:
        try:
            output = process.communicate(timeout=patience)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return math.inf
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed")
    return statistics.median(map(int, output.split())) / 1e9


def inner_time(tool: Words, steps: str) -> float:
    """The seconds that a workload takes under a tool, as measured from inside it."""
    return int(subprocess.check_output([*tool, STOPWATCH, "1", WORK, *steps.split()])) / 1e9


def own_cpu(pid: int) -> float:
    """Seconds used by all threads of a process, but not by its children."""
    return time.clock_gettime(~pid << 3 | 2)


def own_peak_rss(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def last_summary(path: str) -> Any:
    stored = Path(path).read_bytes()
    text = (gzip.decompress(stored) if path.endswith(".gz") else stored).decode()
    last_line = text.rstrip().rsplit("\n", 1)[1]
    if path.endswith(".json"):
        last_line = last_line.split('"summary":')[1][:-2]
    return json.loads(last_line)


def perf_stat_ticks(words: Words) -> tuple[int, int]:
    """Taken and missed. It sleeps a whole period between readings, so it falls behind its rate."""
    lines = Path(words[words.index("-o") + 1]).read_text().splitlines()
    times = {float(line.split()[0]) for line in lines if line and not line.startswith("#")}
    return len(times), round(max(times) * 1000 / int(words[words.index("-I") + 1])) - len(times)


@dataclass
class Watch:
    """What a sampler did while its job was steady."""
    cpu_per_second: float
    peak_rss: int
    delivered: float  # the share of ticks that were sampled, where the sampler tells


def watch(sampler: Words, steps: str, seconds: float, ready: int = 1) -> Watch:
    """`steps` are a workload that says "ready" so many times, and ends with its stdin."""
    words = [*sampler, WORK, *steps.split()]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        while ready:
            line = process.stdout.readline()
            if not line:
                raise RuntimeError(f"{words[0]} ended before its job was ready")
            ready -= line.endswith(b"ready\n")
        time.sleep(0.5)
        began, cpu = time.monotonic(), own_cpu(process.pid)
        time.sleep(seconds)
        share = (own_cpu(process.pid) - cpu) / (time.monotonic() - began)
        peak = own_peak_rss(process.pid)
        output = process.communicate(timeout=60)[0]
    taken, missed = 1, 0
    if sampler[0] == FLOOR:
        taken, missed = map(int, output.split())
    elif sampler[0] == TIMEM:
        quality = last_summary(sampler[sampler.index("-o") + 1])["quality"]
        taken, missed = quality["samples"], quality["missed"] + quality["dropped"]
    elif list(sampler[:3]) == ["perf", "stat", "-I"]:
        taken, missed = perf_stat_ticks(sampler)
    return Watch(share, peak, taken / (taken + missed))


def time_and_memory(words: Words) -> tuple[float, float]:
    """Seconds and peak MiB, by timem: a direct child's peak would start at this process's."""
    subprocess.run([TIMEM, "-q", "-f", "0", "-o", "cost.jsonl", "--", *words], check=True,
                   stdout=subprocess.DEVNULL)
    totals = last_summary("cost.jsonl")["totals"]
    os.unlink("cost.jsonl")
    return totals["t_ns"] / 1e9, totals["peak_rss_bytes"] / MIB


def median_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The median, and the ends of its 95% interval by order statistics."""
    ordered = sorted(values)
    skip = max(0, math.floor(len(values) / 2 - 0.98 * math.sqrt(len(values)) - 0.5))
    return statistics.median(ordered), ordered[skip], ordered[-1 - skip]


def slowdown(times: Sequence[float], bare: Sequence[float]) -> str:
    """Of the paired ratios."""
    ratios = [100 * (a / b - 1) for a, b in zip(times, bare)]
    return "{:+.1f}% ({:+.1f} to {:+.1f})".format(*median_interval(ratios))


def table(title: str, columns: Words, rows: Sequence[Words]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
