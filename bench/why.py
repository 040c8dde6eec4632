"""What --why costs real programs, and how many of Python's stacks it names on a busy node."""
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

from measure import STOPWATCH, TIMEM, WORK, Words, interleave, last_summary, slowdown, table

WHY = [TIMEM, "-q", "--why", "-o", "run.jsonl", "--"]
ROUNDS = 15

JOBS = {
    "xz": "xz -2 <numbers >out",
    "A pipeline": "sort -n --parallel=1 numbers | gzip >out",
    "Python": f"{sys.executable} -c 'sum(len(str(i)) for i in range(8_000_000))'"}

PYTHON_JOBS = {
    "Small functions": "def leaf(n): return n * n % 7\nsum(leaf(n) for n in range(60_000_000))",
    "A parser": "import ast, inspect\nfor _ in range(160): "
                "ast.unparse(ast.parse(inspect.getsource(inspect)))"}


def seconds(tool: Words, script: str) -> float:
    """From inside the tool, which leaves out its own start and end."""
    return int(subprocess.check_output([*tool, STOPWATCH, "1", "sh", "-c", script])) / 1e9


def cost() -> None:
    subprocess.run("seq 1000000 | shuf --random-source=/dev/zero >numbers", shell=True, check=True)
    rows = []
    for job, script in JOBS.items():
        times = interleave(ROUNDS, {"bare": partial(seconds, [], script),
                                    "--why": partial(seconds, WHY, script)})
        rows.append([job, f"{min(times['bare']):.2f} s", slowdown(times["--why"], times["bare"])])
    table("Slowdown under --why", ["Job", "bare", "--why"], rows)


def named_share(code: str, rivals_per_cpu: int) -> str:
    with ExitStack() as rivals:
        for _ in range(rivals_per_cpu * len(os.sched_getaffinity(0))):
            rivals.enter_context(subprocess.Popen([WORK, "busy"], stdin=subprocess.PIPE))
        subprocess.run([*WHY, sys.executable, "-c", code], check=True)
    profile = last_summary("run.jsonl")["profile"]
    count = profile["samples"]["count"]
    return f"{1 - profile['python_dropped_samples'] / count:.1%} of {count}"


def names() -> None:
    table("Python's stacks with names", ["Job", "1 busy rival on each CPU", "3"],
          [[job, named_share(code, 1), named_share(code, 3)] for job, code in PYTHON_JOBS.items()])
