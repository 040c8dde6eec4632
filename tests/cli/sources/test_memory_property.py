"""Random jobs in a memory cgroup of their own: the bounds against the kernel's own peak."""
import os
import random

import pytest
from cgroups import memory_limit
from harness import MIB, SANITIZED
from summaries import summarize

# The cgroup also holds timem, and is charged ahead in batches.
SLACK = 4 * MIB


def random_steps(rng, depth=0, in_thread=False):
    """Steps for `work`. Pauses range from none to two samples at the default rate."""
    def size():
        return rng.randint(4, 48 >> depth)

    def pause():
        return ["sleep", rng.choice([0, 0.02, 0.1, 0.25, 0.4]) / (depth + 1)]

    steps = []
    kinds = ["private", "private", "shared", "lazy", "tables", "stash"]
    kinds += ["workers", "workers", "orphan", "threads"] if depth < 2 and not in_thread else []
    for kind in rng.choices(kinds, k=rng.randint(2, 4) if depth == 0 else rng.randint(1, 2)):
        if kind == "private":
            steps += [rng.choice(["touch", "touch", "thp"]), size(), *pause()]
            steps += rng.choice([[], ["free"]])
        elif kind == "shared":
            steps += [rng.choice(["share", "sysv"]), size(), *["again"] * rng.randint(0, 2)]
        elif kind == "lazy":
            steps += ["touch", size(), "lazy"]
        elif kind in ("tables", "stash"):
            steps += [kind, size() // 2]
        elif kind == "threads":
            steps += ["threads", rng.randint(1, 4), "[", *random_steps(rng, depth + 1, True), "]"]
        else:
            body = [*pause(), *rng.choice([[], ["copy"]]), *random_steps(rng, depth + 1)]
            body = ["fork", 1, "[", *body, "]"] if kind == "orphan" else body
            steps += ["touch", size(), rng.choice(["fork", "fork", "serial"]), rng.randint(1, 3),
                      "[", *body, "]", *rng.choice([[], ["wait"]])]
        steps += pause()
    return [*steps, *([] if in_thread else rng.choice([[], ["wait"]]))]


def try_job(user, cgroup, seed):
    """Whether the bounds held, and whether a rerun within the request survived."""
    rng = random.Random(seed)
    job = ["work", *random_steps(rng)]
    timem = ["timem", "-q", "--wait-all", *(["--pss"] if seed % 2 else []), "-o", "run.jsonl", "--"]
    first = cgroup("memory")
    first.set(memory_limit(4096 * MIB))
    first.run(*timem, *job)
    peak = first.peak_less_page_cache()
    advice = summarize(user, "run.jsonl")[1]["advice"]
    low, high = advice["memory_low_bytes"] or 0, advice["memory_high_bytes"]
    print(seed, *job, f"\nlow {low >> 20}, peak {peak >> 20}, high {high >> 20} MiB")

    second = cgroup("memory")
    second.set(memory_limit(advice["memory_bytes"]))
    survived = (second.run(*timem, *job, status=None).returncode == 0
                and user.recording().totals["cgroup_oom_kills"] == 0)
    return low - SLACK <= peak <= high + SLACK, survived


pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers' memory would count as the job's")


# These jobs reach the same peak however their processes are scheduled, or nearly.
@pytest.mark.parametrize("seed", [1, 2, 92])
def test_the_kernels_peak_is_within_the_bounds(user, cgroup, seed):
    assert try_job(user, cgroup, seed) == (True, True)


@pytest.mark.deep
def test_the_share_of_many_jobs(user, cgroup):
    """docs/advice.md states the share for RANDOM_JOBS=200."""
    seeds = range(int(os.environ.get("RANDOM_JOBS", 40)))
    missed = [seed for seed in seeds if not all(try_job(user, cgroup, seed))]
    print("missed:", missed)
    assert len(missed) <= len(seeds) / 20
