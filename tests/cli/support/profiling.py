"""What the tests of --profile and of its exports share."""
import functools
import re
from pathlib import Path

import pytest

from harness import BUILD, IS_ROOT

RATE = 499
PERIOD_NS = 10**9 // RATE
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


@functools.lru_cache
def built_with(name):
    return bool(re.search(rf"^#define HAVE_{name} 1", (BUILD / "config.h").read_text(), re.M))


def kernel_is_open_to_users():
    return PARANOID.exists() and int(PARANOID.read_text()) <= 1


def require_profiling(user):
    if not built_with("LIBDW"):
        pytest.skip("built without libdw")
    result = user.run("timem", "--profile", "true", status=None)
    if result.returncode != 0 and re.search("perf_event_paranoid|seccomp", result.stderr):
        pytest.skip(result.stderr.strip())


def profile(user, *command, rate=RATE, options=(), **settings):
    """A recording, with `profile` from its summary and `stacks`, each with `path`: its frames,
    root first, and `names`, their functions."""
    require_profiling(user)
    run = user.record(f"--profile={rate}", *options, "--", *command, **settings)
    return with_stacks(run)


def with_stacks(run):
    frames = {}
    run.stacks = []
    for record in run.records:
        if record["type"] == "frame":
            assert record["id"] not in frames
            frames[record["id"]] = record
        elif record["type"] == "stack":
            path = [frames[number] for number in reversed(record["frames"])]
            run.stacks.append({**record, "path": path,
                               "names": [frame["function"] for frame in path]})
    run.profile = run.summary["profile"]
    return run


def profile_kernel(user, *command):
    if not IS_ROOT and not kernel_is_open_to_users():
        pytest.skip("kernel samples need privilege")
    run = profile(user, *command, privileged=True)
    if not run.header["profile"]["kernel"]:
        pytest.skip("kernel samples are forbidden here")
    return run


def ending_in(run, *names):
    return [stack for stack in run.stacks if tuple(stack["names"][-len(names):]) == names]


def assert_lasts(stacks, seconds):
    """Time that a hypervisor takes away is sampled too, so the upper limit is the looser."""
    assert 0.6 * seconds <= sum(stack["weight_ns"] for stack in stacks) / 1e9 <= 3 * seconds


def assert_whole(stacks, through="main"):
    assert stacks
    for stack in stacks:
        assert not stack["truncated"] and through in stack["names"], stack["names"]
