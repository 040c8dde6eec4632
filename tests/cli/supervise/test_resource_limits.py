"""A limit that the job stays within does not end timem, nor change how the job ends."""
import signal

import pytest
from harness import SANITIZED, finish, read_line, wait_until

# The clock on which Linux enforces the limit: whole scheduler ticks.
CHARGED = "time.clock_gettime(-8)"
# timem starts with most of the CPU time used that it allows itself under a limit of 1 s.
SPENT = ("python3", "-c", f"import os, sys, time\nwhile {CHARGED} < 0.4: pass\n"
         "os.execvp('timem', sys.argv[1:])")
JOB = ("trap 'echo got TERM; exit 3' TERM; until [ -e end ]; do "
       "dd if=/dev/zero of=/dev/null bs=1 count=300 status=none; done; "
       "grep TracerPid /proc/$$/status; read line")


@pytest.mark.skipif(SANITIZED, reason="a sanitized timem needs more than the reserve")
# At a round rate timem can dodge every scheduler tick, and is then never charged.
@pytest.mark.parametrize("options, part", [
    ("--trace-syscalls", "syscalls"), ("-f 997 --waits --programs --pss", "waits"),
    ("-f 997 --profile", "profile")])
def test_timem_stops_watching_before_a_hard_cpu_limit(user, options, part):
    probe = user.run("timem", *options.split(), "--", "true", status=None)
    if probe.returncode:
        pytest.skip(probe.stderr)
    process = user.start("prlimit", "--cpu=1", *SPENT, "timem", "-q", "-o", "run.jsonl",
                         "--flush-interval", "0.05", *options.split(), "--", "sh", "-c", JOB)
    path = user.home / "run.jsonl"
    wait_until(lambda: path.exists() and b'"cause":"pause"' in path.read_bytes())
    user.write("end", "")
    assert read_line(process.stdout).split() == ["TracerPid:", "0"]
    process.send_signal(signal.SIGTERM)
    assert read_line(process.stdout) == "got TERM"
    assert "limit of 1 s of CPU time" in finish(process, 3).stderr
    recording = user.recording()
    assert recording.summary["complete"] and recording.totals["read_chars"] > 300
    assert {part, "rss_bytes"} <= set(recording.quality["lower_bounds"])
    assert "read_chars" not in recording.quality["lower_bounds"]


# Runs only across the scheduler's ticks, so it is charged more than it uses.
OVERCHARGED = f"""import os, sys, time
COARSE = 6
while {CHARGED} < 0.55:
    time.sleep(0.7 * time.clock_getres(COARSE))
    before = time.clock_gettime(COARSE)
    while time.clock_gettime(COARSE) == before: pass
if time.process_time() > 0.45: sys.exit(77)
os.execvp('timem', sys.argv[1:])"""


@pytest.mark.skipif(SANITIZED, reason="a sanitized timem needs more than the reserve")
def test_timem_goes_by_the_cpu_time_that_it_is_charged(user):
    result = user.run("prlimit", "--cpu=1", "python3", "-c", OVERCHARGED, "timem", "sleep", 0.5,
                      status=None)
    if result.returncode == 77:
        pytest.skip("this kernel charges exact time, or the machine is too busy to aim at ticks")
    assert result.returncode == 0 and "limit of 1 s of CPU time" in result.stderr


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs more of each")
@pytest.mark.parametrize("limit", ["--stack=131072", "--as=33554432", "--data=8388608",
                                   "--nofile=16", "--sigpending=0", "--fsize=0", "--memlock=0"])
def test_the_job_runs_to_its_end_under_a_tight_limit(user, limit):
    result = user.run("prlimit", limit, "timem", "--best-effort", "-o", "run", "-f", "100",
                      "--programs", "--waits", "--", "sh", "-c", "sleep 0.1; echo done; exit 3",
                      status=3)
    assert result.stdout == "done\n"
