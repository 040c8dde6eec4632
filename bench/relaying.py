"""How long a signal takes to reach the job, and whether a later one overtakes it."""
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Callable, Iterator

from measure import TIMEM, Words, interleave, table

# Prints when each USR1 came. It ends after a minute without one.
JOB = [sys.executable, "-uc", """
import signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready")
while signal.sigtimedwait([signal.SIGUSR1], 60):
    print(time.monotonic())
"""]
TOOLS: dict[str, Words] = {"bare": [], "timem": [TIMEM, "-q", "-o", "run.jsonl", "--"]}


@contextmanager
def running(tool: Words) -> Iterator[tuple[int, Callable[[], bytes]]]:
    """Gives the pid, which is also the group's number, and a reader of the job's lines."""
    with subprocess.Popen([*tool, *JOB], stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout
        try:
            process.stdout.readline()
            time.sleep(0.05)
            yield process.pid, process.stdout.readline
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def delays(tool: Words, name: str, is_busy: bool) -> list[float]:
    """Milliseconds, as a sender of that name. A busy sender keeps its CPU after each signal."""
    comm = Path("/proc/self/comm")
    own_name = comm.read_text().strip()
    comm.write_text(name)
    results = []
    with running(tool) as (pid, read_line):
        for _ in range(20):
            sent = time.monotonic()
            os.kill(pid, signal.SIGUSR1)
            while is_busy and time.monotonic() < sent + 0.02:
                pass
            results.append(1000 * (float(read_line()) - sent))
            time.sleep(0.01)
    comm.write_text(own_name)
    return results


def comes_first(tool: Words, gap: float) -> bool:
    with running(tool) as (pid, read_line):
        os.kill(pid, signal.SIGUSR1)
        time.sleep(gap)
        os.killpg(pid, signal.SIGKILL)
        return bool(read_line())


def signals() -> None:
    rows = []
    for sender, name, is_busy in [("ordinary", "sender", False), ("busy", "sender", True),
                                  ("slurmstepd", "slurmstepd", False)]:
        rounds = interleave(3, {tool: partial(delays, words, name, is_busy)
                                for tool, words in TOOLS.items()})
        for tool, lists in rounds.items():
            times: list[float] = sum(lists, [])
            rows.append([sender, tool, f"{median(times):.2f}", f"{quantiles(times, n=20)[-1]:.2f}"])
    table("Milliseconds from a signal for the pid alone until the job has it (target: 10)",
          ["Sender", "Tool", "Median", "95th percentile"], rows)

    rows = []
    for gap_ms in 1, 5, 10:
        firsts = interleave(20, {tool: partial(comes_first, words, gap_ms / 1000)
                                 for tool, words in TOOLS.items()})
        rows.append([str(gap_ms), *(str(sum(each)) for each in firsts.values())])
    table("Of 20 signals for the pid, those handled before a KILL of the group",
          ["Gap in ms", *TOOLS], rows)
