"""What to request, and why a job died or crawled."""
import os
import signal
import sys

import pytest
from cgroups import memory_limit
from harness import MIB, finish, read_line, wait_until
from summaries import SECOND, summarize, write_run

FINDINGS = ("Out of memory", "Memory may", "from outside", "Throttled", "Oversubscribed")
ONE_CPU = min(os.sched_getaffinity(0))


def advice_of(user):
    return summarize(user, "run.jsonl")[1]["advice"]


def findings(text):
    return [finding for finding in FINDINGS if finding in text]


def hold_until(user, words, ready, condition):
    """Records a workload that says `ready` lines and holds, until a sample meets the condition."""
    process = user.start("timem", "-o", "run.jsonl", "-f", 20, "--flush-interval", 0.05, *words)
    for _ in range(ready):
        assert read_line(process.stdout) == "ready"
    wait_until(lambda: (user.home / "run.jsonl").stat().st_size
               and any(map(condition, user.recording().samples)))
    return finish(process)


SHARING = "work touch 400 fork 4 [ touch 100 say ready hold ] hold wait".split()


def test_shared_memory_counts_once_with_pss(user):
    result = hold_until(user, ["--pss", "--advice", *SHARING], 4,
                        lambda sample: (sample["pss_bytes"] or 0) >= 795 * MIB)
    advice = advice_of(user)
    assert user.recording().totals["rss_bytes"] >= 2390 * MIB
    assert 795 * MIB <= advice["memory_low_bytes"] <= advice["memory_high_bytes"] <= 830 * MIB
    assert f"--mem={advice['memory_bytes'] // MIB}M" in result.stderr


@pytest.mark.alone
def test_without_pss_the_bounds_enclose_the_truth(user):
    hold_until(user, ["--advice", *SHARING], 4, lambda sample: sample["rss_bytes"] >= 2390 * MIB)
    advice = advice_of(user)
    assert 495 * MIB <= advice["memory_low_bytes"] <= 805 * MIB
    assert 795 * MIB <= advice["memory_high_bytes"] <= 2450 * MIB
    assert "pss_bytes" not in user.recording().totals


def test_pss_keeps_to_its_budget(user):
    run = user.record("--pss", "-f", 200, "work", "touch", 300, "sleep", 1.5)
    pss = run.summary["pss"]
    assert 1 <= pss["readings"] <= run.totals["t_ns"] / 50e6 + 1
    assert pss["cost_ns"] <= run.totals["t_ns"] / 100 + 100e6
    assert run.samples[-1]["pss_bytes"] == 0
    assert "Not measured" not in run.stderr


def test_pss_of_a_private_process_is_null_with_a_reason(user):
    hold_until(user, "--pss work private touch 50 say ready hold".split(), 1,
               lambda sample: sample["t_ns"] > SECOND and sample["pss_bytes"] is None)
    assert "Permission denied" in user.recording().quality["unavailable"]["pss_bytes"]
    assert advice_of(user)["memory_high_bytes"] >= 50 * MIB


def test_pss_needs_sampling(user):
    assert "sampling" in user.run("timem", "--pss", "-f", 0, "true", status=125).stderr


@pytest.mark.parametrize("options", [[], ["--pss"], ["--disable-sampling"]])
@pytest.mark.parametrize("steps", ["touch 551 free", "serial 1 [ touch 551 ]"])
def test_a_spike_between_samples_counts(user, options, steps):
    run = user.record("-f", 0.01, *options, "work", "sleep", 0.1, *steps.split())
    advice = advice_of(user)
    assert (run.totals["rss_bytes"] or 0) < 550 * MIB
    assert 550 * MIB <= advice["memory_low_bytes"] <= advice["memory_high_bytes"] <= 570 * MIB


def test_a_spike_adds_to_what_other_processes_hold(user):
    script = ("exec 3<&0; work touch 100 say ready hold <&3 | "
              "{ read -r _; work touch 200 free say ready hold <&3; }")
    hold_until(user, ["sh", "-c", script], 1, lambda sample: sample["peak_rss_bytes"] >= 199 * MIB)
    assert 298 * MIB <= advice_of(user)["memory_high_bytes"] <= 320 * MIB


def test_a_thread_that_barely_wakes_needs_no_cpu(user):
    naps = ["sleep", 0.05] * 16
    run = user.record("--advice", "work", "threads", 1, "[", *naps, "]", "burn", 1, "wait")
    assert run.totals["threads"] == 2 and advice_of(user)["cpus"] == 1
    assert "--cpus-per-task=1 --time=00:01:00" in run.stderr


def test_page_cache_is_not_memory_needed(user):
    user.run("truncate", "-s", "300M", "big")
    run = user.record("dd", "if=big", "of=copy", "bs=1M")
    assert run.totals["written_chars"] >= 300 * MIB
    assert advice_of(user)["memory_bytes"] == 32 * MIB


def test_mapped_files_are_pointed_out(user):
    user.run("truncate", "-s", "200M", "big")
    script = ("import mmap; file = open('big', 'r+b'); pages = mmap.mmap(file.fileno(), 0); "
              "pages[::4096]; print('ready', flush=True); open(0).read()")
    result = hold_until(user, ["--advice", sys.executable, "-c", script], 1,
                        lambda sample: sample["rss_bytes"] >= 200 * MIB)
    assert user.recording().summary["usage"]["mapped_file_bytes"] >= 180 * MIB
    assert "of files mapped" in result.stderr


def test_the_request_has_headroom_and_slurms_form(user):
    write_run(user, "run.jsonl", rss=(1700,), cpu=3.9 * 90000, totals={"t_ns": 90000 * SECOND},
              summary={"usage": {"busy_cpus": 4}})
    text, summary = summarize(user, "run.jsonl")
    request = "--mem=2G --nodes=1 --ntasks=1 --cpus-per-task=4 --time=1-07:15:00"
    assert f"Request: {request}\n" in text
    assert summary["advice"] == {
        "request": request, "nodes": 1, "ntasks_per_node": 1,
        "memory_low_bytes": 1700 * MIB, "memory_high_bytes": 1700 * MIB, "memory_bytes": 2048 * MIB,
        "memory_basis": "rss", "ntasks": None, "cpus": 4, "time_s": 112500, "cut_short": None,
        "gpus": None, "gpu_memory_bytes": None}


@pytest.mark.parametrize("why, run", [
    ("failed", dict(code=1)), ("signal", dict(signal=9)), ("incomplete", dict(finished=False)),
    ("signal", dict(summary={"signals": {"TERM": 1}})),
    ("oom", dict(signal=9, totals={"cgroup_oom_kills": 1})),
    ("oom", dict(header={"cgroup": {"memory_limit_bytes": 10 * MIB}},
                 totals={"cgroup_oom_kills": 1}))])
def test_a_run_cut_short_gives_only_a_lower_bound(user, why, run):
    write_run(user, "run.jsonl", rss=(10, 10), **run)
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["cut_short"] == why and "Request at least:" in text


@pytest.mark.parametrize("expected, run", [
    ([], dict(signal=9, totals={"cgroup_oom_kills": 0})),
    (["Memory may"], dict(signal=9)),
    (["Memory may"], dict(finished=False, totals={"cgroup_oom_kills": 0})),
    ([], dict(finished=False, rss=(50,))),
    ([], dict(code=0, summary={"signals": {"TERM": 1}})),
    (["from outside"], dict(code=143, summary={"signals": {"TERM": 1}})),
    (["Throttled"], dict(totals={"cgroup_throttled_ns": SECOND})),
    ([], dict(cpu=0, totals={"cgroup_throttled_ns": SECOND}))])
def test_diagnosis_follows_the_evidence(user, expected, run):
    limits = {"cgroup": {"memory_limit_bytes": 100 * MIB, "cpu_quota": 0.5}}
    write_run(user, "run.jsonl", header=limits, **{"rss": (98, 98), **run})
    assert findings(summarize(user, "run.jsonl")[0]) == expected


def test_advice_says_when_the_job_did_not_get_the_cpus_it_wanted(user):
    write_run(user, "run.jsonl", totals={"runqueue_wait_ns": SECOND})
    assert "waited long for a CPU" in summarize(user, "run.jsonl")[0]


def test_a_neighbours_oom_kill_is_not_blamed_on_the_job(user):
    write_run(user, "run.jsonl", totals={"cgroup_oom_kills": 1})
    text, summary = summarize(user, "run.jsonl")
    assert "may hold more than this job" in text and "ended the command" not in text
    assert summary["advice"]["cut_short"] is None


def test_a_signal_from_outside_is_named(user):
    process = user.start("timem", "work", "say", "ready", "hold")
    read_line(process.stdout)
    process.send_signal(signal.SIGTERM)
    process.wait()
    assert findings(finish(process, -signal.SIGTERM).stderr) == ["from outside"]


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_a_command_that_kills_itself_gets_no_cause(user, name):
    assert not findings(user.run("timem", "sh", "-c", f"kill -{name} $$", status=None).stderr)


@pytest.mark.parametrize("threads, expected", [(1, []), (4, ["Oversubscribed"])])
def test_more_busy_threads_than_allowed_cpus(user, threads, expected):
    result = user.run("taskset", "-c", ONE_CPU, "timem", "work", "threads", 20, "[", "hold", "]",
                      "threads", threads, "[", "burn", 1.6 / threads, "]", "wait")
    assert findings(result.stderr) == expected
    assert ("shared 1 allowed CPU for" in result.stderr) == bool(expected)


LIMIT = 256 * MIB
MEMORY = memory_limit(LIMIT)
QUOTA = ({"cpu.cfs_period_us": 100000, "cpu.cfs_quota_us": 10000}, {"cpu.max": "10000 100000"})


@pytest.mark.parametrize("options", [[], ["-o", "run.jsonl"]])
def test_an_oom_kill_is_named(user, confined, options):
    result = confined("memory", MEMORY, "timem", "-f", 50, *options,
                      *"work touch 100 sleep 0.3 touch 400".split(), status=-signal.SIGKILL)
    assert "killed 1 process in the job's cgroup, whose limit is 256 MiB; that" in result.stderr
    assert "work (pid " in result.stderr
    if options:
        assert user.recording().totals["cgroup_oom_kills"] == 1
        assert advice_of(user)["memory_bytes"] > LIMIT

    # The kill above is not the next job's.
    again = confined("memory", MEMORY, "timem", *options, "sh", "-c", "kill -9 $$", status=-9)
    assert not findings(again.stderr)


def test_the_cgroups_tmpfs_is_recorded_and_mentioned(user, confined):
    script = "import os, time; os.posix_fallocate(os.memfd_create(''), 0, 64 << 20); time.sleep(1)"
    result = confined("memory", MEMORY, "timem", "--advice", "-o", "run.jsonl", sys.executable,
                      "-c", script, status=0)
    run = user.recording()
    assert run.header["cgroup"]["memory_limit_bytes"] == LIMIT
    assert 60 * MIB <= run.totals["cgroup_tmpfs_bytes"] <= run.totals["cgroup_memory_bytes"]
    assert "tmpfs and shared memory grew by" in result.stderr


@pytest.mark.parametrize("options", [[], ["-o", "run.jsonl"], ["--disable-sampling"]])
def test_throttling_is_named(user, confined, options):
    result = confined("cpu", QUOTA, "timem", *options, "work", "burn", 0.12, status=0)
    assert findings(result.stderr) == ["Throttled"] and "a quota of 0.1 CPUs" in result.stderr
