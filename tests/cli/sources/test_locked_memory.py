"""--profile and --programs on a large node, whose locked memory is short; see node_shim.c."""
import os
import platform
import re
import resource
from pathlib import Path

import pytest

from harness import MIB, finish, read_line
from profiling import RATE, ending_in, require_profiling, with_stacks

BOTH = (f"--profile={RATE}", "--programs")
CPUS = sorted(os.sched_getaffinity(0))
JOB = "work serial 20 [ exit 0 ]; spin first 0.3"
KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))


@pytest.fixture(autouse=True)
def suitable(user):
    require_profiling(user)
    if resource.getpagesize() != 4096 or KERNEL < (5, 6):
        pytest.skip("the sums are those of Linux 5.6 or later, with pages of 4 KiB")
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 * MIB:
        pytest.skip("`ulimit -l` is under 8 MiB")


def node(user, cpus=256, limit=8 * MIB, bound=True, **variables):
    """The settings for a rank of such a node."""
    def confine():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))
        if bound:
            os.sched_setaffinity(0, CPUS[:1])

    return dict(preexec_fn=confine,
                env={"LD_PRELOAD": str(user.prefix / "helpers" / "node_shim.so"),
                     "NODE_CPUS": str(cpus), **({} if bound else {"NODE_UNBOUND": "1"}),
                     **variables})


def rings_of(pid):
    """The size of each, as the kernel charges it."""
    return [int(end, 16) - int(start, 16) for start, end in
            re.findall(r"^(\w+)-(\w+) .*perf_event", Path(f"/proc/{pid}/maps").read_text(), re.M)]


def assert_job_is_seen(run):
    assert run.summary["programs_quality"]["method"] == "perf"
    assert {row["name"]: row["runs"] for row in run.summary["programs"]}["work"] == 21
    assert ending_in(with_stacks(run), "burn")
    assert len(run.stacks) + run.profile["lost_samples"] >= 0.6 * 0.3 * RATE
    assert run.profile["unwatched_cpu_ns"] == 0
    assert run.summary["programs_quality"]["unwatched_cpu_ns"] == 0


def moved(script):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    return "taskset", "-c", CPUS[1], "sh", "-c", script


@pytest.mark.parametrize("ranks", [2, pytest.param(128, marks=pytest.mark.deep)])
@pytest.mark.parametrize("bound", [True, False])
def test_ranks_fit_their_own_limits_on_256_cpus(user, bound, ranks):
    started = []
    for rank in range(ranks):
        started.append(user.start("timem", "-q", "-f", 0.1, "-o", f"{rank}.jsonl", *BOTH, "sh",
                                  "-c", f"echo ready; read x && {{ {JOB}; }}; :",
                                  **node(user, bound=bound)))
        assert read_line(started[-1].stdout) == "ready"
    for process in started:
        assert len(rings_of(process.pid)) == 3 * 256
    assert finish(started.pop(), input="\n").stderr == ""
    assert_job_is_seen(user.recording(f"{ranks - 1}.jsonl"))
    assert [finish(process).stderr for process in started] == [""] * (ranks - 1)


def test_a_rank_that_moves_is_still_seen(user):
    assert_job_is_seen(user.record(*BOTH, *moved(JOB), **node(user)))


@pytest.mark.parametrize("settings", [pytest.param(dict(limit=64 * 1024), marks=pytest.mark.alone),
                                      dict(NODE_KERNEL="4.18.0"), dict(cpus=320)],
                         ids=["64k", "old-kernel", "320-cpus"])
def test_with_less_room_a_bound_rank_watches_its_own_cpu_within_its_part(user, settings):
    process = user.start("timem", "-o", "run.jsonl", *BOTH, "sh", "-c",
                         f"echo ready; read x; {JOB}", **node(user, **settings))
    read_line(process.stdout)
    rings = rings_of(process.pid)
    stderr = finish(process).stderr
    if "limit" in settings and "perf_event_mlock_kb" in stderr:
        pytest.skip("other processes of this user hold the shared locked memory")
    assert len(rings) == 3
    assert "cpus" in settings or sum(rings) <= 516 * 1024
    assert_job_is_seen(user.recording())


def test_time_on_a_cpu_without_a_ring_is_told(user):
    run = user.record(*BOTH, *moved(JOB), **node(user, NODE_KERNEL="4.18.0"))
    for part in run.summary["profile"], run.summary["programs_quality"]:
        assert 0.2e9 < part["unwatched_cpu_ns"] < 3 * (run.totals["user_ns"] +
                                                       run.totals["system_ns"])
    assert "profile.lost_samples" in run.quality["lower_bounds"]
    assert not run.summary["programs_quality"]["lost_records_exact"]
    assert run.stderr.count("s on CPUs without a buffer") == 2
    assert "spin" in [row["name"] for row in run.summary["programs"]]


def test_past_the_ceiling_the_job_runs_on(user):
    settings = node(user, cpus=65 * os.cpu_count(), limit=0, bound=False)
    run = user.record(*BOTH, "sh", "-c", "exit 3", status=3, **settings)
    assert "runs without --profile" in run.stderr and "ulimit -l" in run.stderr
    assert "profile" not in run.summary
    assert run.summary["programs_quality"]["method"] == "sampling"
    assert user.run("timem", "--strict", *BOTH, "echo", "ran", status=125, **settings).stdout == ""
