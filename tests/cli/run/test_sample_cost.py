"""What a sample costs, in system calls, with every source that is on by default."""
import shutil
from statistics import median

import pytest
from harness import SANITIZED, await_samples, finish, read_line

pytestmark = pytest.mark.skipif(SANITIZED or not shutil.which("strace"),
                                reason="needs strace, and no sanitizer")

SAMPLES = 30


def calls_per_sample(user, rate, steps, ready=1):
    """The sampling thread's calls from each tick to the next, once the job is steady."""
    process = user.start("strace", "-o", "calls", "timem", "-o", "run.jsonl", "-f", rate,
                         "--flush-interval", 0.05, "--disable-papi", "work", *steps.split())
    for _ in range(ready):
        assert read_line(process.stdout) == "ready"
    await_samples(user.home / "run.jsonl", SAMPLES + 10)
    ticks = (user.home / "calls").read_text().split("si_code=SI_TIMER")[-SAMPLES:-1]
    finish(process)
    # Where there is no vDSO, the time of day takes a call too.
    samples = [[call for call in tick.split("\n")[1:] if "(CLOCK_" not in call] for tick in ticks]
    return [calls for calls in samples if len(calls) > 1]  # the others were skipped


def test_a_busy_process_takes_at_most_ten_calls_and_opens_nothing(user):
    samples = calls_per_sample(user, 500, "say ready busy")
    assert 6 <= median(map(len, samples)) <= 10
    assert median(sum(call.startswith("open") for call in calls) for calls in samples) == 0


def test_a_sleeping_process_takes_one_call(user):
    samples = calls_per_sample(user, 40, "fork 100 [ say ready hold ] wait", 100)
    assert 101 <= median(map(len, samples)) <= 101 + 10
