"""What profiling a Python program costs, beside py-spy."""
import subprocess
import sys
from functools import partial
from statistics import median

from measure import TIMEM, Words, interleave, own_cpu, slowdown, table
from recorder import installed

RATE = "99"
ROUNDS = 25

# Twenty calls deep. It says when it is warm, works on a word from stdin, and prints the time taken.
JOB = """
import time
def leaf(n): return n * n % 7
def descend(depth, steps):
    return descend(depth - 1, steps) if depth else sum(leaf(n) for n in range(steps))
descend(20, 1_500_000)
print("ready", flush=True)
input()
began = time.perf_counter()
descend(20, 6_000_000)
print("took", time.perf_counter() - began, flush=True)
input()
"""


def run_once(tool: Words) -> tuple[float, float]:
    """The job's seconds, and the tool's CPU seconds in each of them."""
    with subprocess.Popen([*tool, sys.executable, "-c", JOB], stdin=subprocess.PIPE, bufsize=0,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        next(line for line in process.stdout if line.startswith(b"ready"))
        before = own_cpu(process.pid)
        process.stdin.write(b"\n")
        took = float(next(line for line in process.stdout if line.startswith(b"took")).split()[1])
        used = own_cpu(process.pid) - before
        process.communicate(b"\n", timeout=60)
    return took, used / took


def python() -> None:
    spy = ["py-spy", "record", "-r", RATE, "-f", "raw", "-o", "spy.txt"]
    cases = installed({
        "bare": [],
        "timem --profile": [TIMEM, "-q", "-o", "run.jsonl", f"--profile={RATE}", "--"],
        "py-spy --nonblocking": [*spy, "--nonblocking", "--"],
        "py-spy --native": [*spy, "--native", "--"]})
    results = interleave(ROUNDS, {name: partial(run_once, words) for name, words in cases.items()})
    bare = [took for took, _ in results.pop("bare")]
    table(f"Profiling Python at {RATE} Hz", ["Tool", "The job slows by", "The tool's CPU"], [
        [name, slowdown([took for took, _ in runs], bare),
         f"{100 * median(used for _, used in runs):.2f}%"] for name, runs in results.items()])
