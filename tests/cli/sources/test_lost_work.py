"""Work that the kernel does not report is counted, or the figures say that they lack it."""
import os
import re
import shutil

import pytest
from harness import IS_ROOT, MIB, await_samples, finish, read_line

SANDBOXES = {
    "unshare": ["unshare", "-Urpf"],
    "bubblewrap": ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent"],
    "bubblewrap as pid 1": ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1"],
}


@pytest.fixture(params=SANDBOXES)
def sandbox(request, user):
    words = SANDBOXES[request.param]
    if not shutil.which(words[0]) or user.run(*words, "true", status=None).returncode != 0:
        pytest.skip(f"{words[0]} cannot make a pid namespace here")
    return words


def record_until_told(user, *command, options=()):
    """The job prints a line and waits for its stdin to end, which it does after some samples."""
    process = user.start("timem", "-q", "-o", "run.jsonl", "-f", "20", "--flush-interval", "0.02",
                         *options, "--", *command)
    assert read_line(process.stdout) == "ready"
    await_samples(user.home / "run.jsonl", 4)
    finish(process)
    return user.recording()


def cpu_seconds(run):
    return (run.totals["user_ns"] + run.totals["system_ns"]) / 1e9


def test_a_worker_that_outlives_its_pid_namespace(user, sandbox):
    run = record_until_told(user, "sh", "-c", '"$@" && work burn 0.2', "sh", *sandbox, "work",
                            "fork", 1, "[", "touch", 20, "burn", 0.3, "say", "ready", "sleep", 60,
                            "]", "hold")
    assert 0.35 < cpu_seconds(run) < 0.8
    assert "pid namespace" in run.quality["lower_bounds"]["user_ns"]


def test_a_pid_namespace_that_waits_for_its_workers_is_exact(user):
    if user.run(*SANDBOXES["unshare"], "true", status=None).returncode != 0:
        pytest.skip("unshare cannot make a pid namespace here")
    run = record_until_told(user, *SANDBOXES["unshare"], "work", "fork", 1, "[", "write", 5, "burn",
                            0.1, "say", "ready", "hold", "]", "wait")
    assert run.quality["lower_bounds"] == {}
    assert 5 * MIB <= run.totals["written_chars"] < 6 * MIB


def test_a_daemon_that_a_sleeping_init_adopts_is_seen(user, sandbox):
    """With 100 sleepers, the init's own turn to be reread is seconds away."""
    daemon = ["fork", 1, "[", "fork", 1, "[", "touch", 200, "say", "ready", "hold", "]", "]"]
    run = record_until_told(user, *sandbox, "work", "fork", 1, "[", "fork", 100, "[", "hold", "]",
                            "sleep", 0.5, *daemon, "wait", "]", "wait")
    rss = run.series("rss_bytes")
    at_rest = min(size for size, count in zip(rss, run.series("processes")) if count > 100)
    assert max(rss) > at_rest + 190 * MIB


def test_a_lack_of_descriptors_is_not_blamed_on_hidepid(user):
    """timem lifts its own limit at the start, just before it lets go of its stdin."""
    script = """ulimit -t 20; until [ /proc/$PPID/fd/0 -ef /dev/null ]; do :; done
                prlimit --pid $PPID --nofile=1:; sleep 0.5; prlimit --pid $PPID --nofile=256:"""
    reports = user.run("timem", "-f", 50, "sh", "-c", script).stderr
    reports += "".join(
        user.run("sh", "-c", f"ulimit -n {limit}; exec timem -f 50 sleep 0.05", status=None).stderr
        for limit in range(4, 9))
    assert "ulimit -n" in reports and "hides" not in reports and "kernel" not in reports


@pytest.fixture(params=["unreadable", "setuid"])
def starter(request, user):
    """A copy of `env` at whose exec Linux ends perf events."""
    trial = user.record("-q", "--best-effort", "-e", "task-clock", "true")
    if trial.totals.get("counters", {}).get("task-clock") is None:
        pytest.skip("perf events cannot be counted here")
    with open(shutil.which("env"), "rb") as original:
        path = user.write("starter", original.read(), mode=0o111)
    if request.param == "setuid":
        if not IS_ROOT or os.statvfs(path).f_flag & os.ST_NOSUID:
            pytest.skip("a set-user-ID program needs root, and a file system that allows it")
        os.chown(path, 65533, -1)
        path.chmod(0o4755)
    return path


BURN = "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"


@pytest.mark.parametrize("before", [":", BURN], ids=["from the start", "part-way"])
def test_counters_that_stop_are_lower_bounds(user, starter, before):
    run = user.record("-e", "task-clock", "sh", "-c", f"{before}; {starter} sh -c '{BURN}'")
    assert "set-user-ID" in run.quality["lower_bounds"]["task-clock"]
    assert "set-user-ID" in run.stderr
    assert re.search(r"task-clock +>=", user.run("timem-report", "summary", "run.jsonl").stdout)


def test_a_profile_and_a_ledger_that_stop_give_the_cause(user, starter):
    run = user.record("--best-effort", "--profile", "--programs", starter, "work", "burn", 0.2)
    for text in run.stderr, user.run("timem-report", "summary", "run.jsonl").stdout:
        assert re.search(r"Only samples saw .*set-user-ID", text) and "every process" not in text
        if "profile" in run.header:
            assert re.search(r"Not sampled: .*set-user-ID", text) and "period" not in text
    assert run.summary["programs_quality"]["stopped_cpu_ns"] > 0.19e9


def test_reads_that_a_parent_may_own_are_not_shown_as_none(user):
    run = user.record("--programs", "-f", "20", "work", "sleep", 0.3, "read", 50, "serial", 1, "[",
                      "]", "sleep", 0.2)
    assert run.summary["programs_remainder"]["read_chars"] >= 50 * MIB
    assert re.search(r"^ +work .*iB +(>=\S+ \w+|-) +\S+ B$", run.stderr, re.M)


@pytest.mark.parametrize("steps", ["exit 0", "burn 0.1", "serial 200 [ ]", "touch 200", "naps 1000",
                                   "touch 100 serial 20 [ ]", "threads 300 [ ] wait"])
def test_counters_that_never_stop_are_exact(user, steps):
    run = user.record("-q", "--best-effort", "-e", "task-clock", "work", *steps.split())
    assert run.quality["lower_bounds"] == {}


def test_a_deleted_temporary_file_was_not_written_to_storage(user):
    run = user.record("sh", "-c", "head -c 8M /dev/zero >kept; head -c 24M /dev/zero >t; rm t")
    if run.totals["written_bytes"] < 32 * MIB:
        pytest.skip("the scratch folder is not on a disk")
    cancelled = run.totals["cancelled_written_bytes"]
    if cancelled == 0:
        pytest.skip("the file was written back at once")
    assert cancelled <= 25 * MIB
    assert "deleted before it reached storage" in run.stderr
    screen = " ".join(user.run("timem-report", "summary", "run.jsonl").stdout.split())
    stored = float(re.search(r"([\d.]+) MiB to storage \(.* more was deleted first\)", screen)[1])
    assert stored == pytest.approx((run.totals["written_bytes"] - cancelled) / MIB, rel=0.01)


@pytest.mark.parametrize("base, new, status", [
    ("exit 0", "kill -SEGV $$", 2), ("exit 0", "exit 139", 2), ("exit 1", "exit 0", 2),
    ("exit 1", "exit 2", 2), ("exit 143", "kill $$", 2), ("kill -INT $$", "kill $$", 2),
    ("exit 3", "exit 3", 0), ("kill $$", "kill $$", 0),
])
def test_a_gate_needs_runs_that_ended_alike(user, base, new, status):
    for name, ending in ("base", base), ("new", new):
        user.run("timem", "-q", "-o", name, "sh", "-c", f"ulimit -c 0; {ending}", status=None)
    result = user.run("timem-report", "compare", "--fail-above", "t_ns=1000000%", "base.json",
                      "new.json", status=status)
    assert "the command failed" in result.stderr
    user.run("timem-report", "compare", "base.json", "new.json")
