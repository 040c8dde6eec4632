"""What a start costs, in counts that a busy machine does not change. bench/ has the times."""
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, SANITIZED, await_samples, finish, read_line

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers have costs of their own")
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
needs_small_pages = pytest.mark.skipif(os.sysconf("SC_PAGESIZE") > 4096, reason="has large pages")
GNU_TIME = "/usr/bin/time"
OLD = (FIXTURES / "version1.jsonl").read_text()
RECORD = ("--disable-papi", "-o", "run.jsonl")


def calls_until(user, last, *flags):
    """The system calls of timem's first thread, from the end of loading to one that matches."""
    user.run("strace", "-o", "calls", "timem", *flags, "true")
    calls = (user.home / "calls").read_text().splitlines()
    first = next(at for at, call in enumerate(calls) if call.startswith("getuid("))
    return calls[first:next(at for at, call in enumerate(calls) if re.match(last, call))]


def opened(calls):
    return [call.split('"')[1] for call in calls if call.startswith("open")]


@needs_strace
def test_little_comes_before_the_fork(user):
    calls = calls_until(user, r"clone.*SIGCHLD", "--disable-papi")
    assert opened(calls) == []
    assert len(calls) <= 24


@needs_strace
def test_little_holds_up_a_recorded_command(user):
    """The cgroup's files are left out, as their number depends on the machine."""
    calls = calls_until(user, r"sendto\(.*, 1, MSG_NOSIGNAL", *RECORD)
    name = user.recording().header["user"]
    if not re.search(f"^{name}:", Path("/etc/passwd").read_text()[:4000], re.M):
        pytest.skip("this user is known only to the name service")
    files = [path for path in opened(calls) if not re.search("cgroup|mountinfo", path)]
    assert len(files) <= 8, files
    assert not [call for call in calls if call.startswith("connect(")]


@needs_strace
def test_replacing_a_recording_sends_nothing_to_the_disk(user):
    """A rename over the old file would."""
    user.write("run.jsonl", OLD)
    calls = calls_until(user, "exit_group", *RECORD)
    first, *others = [call for call in calls if call.startswith("rename")]
    assert re.search(r'/run\.jsonl", .*/\.timem-[^/]*\.tmp"', first)
    assert all("RENAME_NOREPLACE" in call for call in others)
    assert sorted(os.listdir(user.home)) == ["calls", "run.jsonl"]
    assert user.recording().summary["complete"]


def replace_with_fault(user, injection, status):
    """Gives the files that are left, by name."""
    user.write("run.jsonl", OLD)
    user.run("strace", "-o", "calls", "-e", f"inject={injection}", "timem", *RECORD, "true",
             status=status)
    return {path.name: path.read_text() for path in user.home.iterdir() if path.name != "calls"}


@needs_strace
@pytest.mark.parametrize("injection", ["/^rename:error=EIO", "linkat:error=EIO:when=2"])
def test_a_replacement_that_fails_leaves_the_old_recording(user, injection):
    assert replace_with_fault(user, injection, 125) == {"run.jsonl": OLD}


@pytest.mark.skipif(not os.path.exists(GNU_TIME), reason="GNU time is not installed")
def test_the_command_pays_no_more_page_faults_than_under_gnu_time(user):
    def faults(*tool):
        return min(int(user.run(*tool, "%R", "true").stderr) for _ in range(5))

    assert faults("timem", "--disable-papi", "--report-format") <= faults(GNU_TIME, "-f")


def private_kib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@needs_small_pages
@pytest.mark.parametrize("name, most_kib", [("run.jsonl", 400), ("run.json", 510)])
def test_a_start_touches_little_memory(user, name, most_kib):
    """Each page is a fault, and the faults are most of what a start costs."""
    process = user.start("timem", "--disable-papi", "-o", name, "-f", 1, "--flush-interval", 0.01,
                         "work", "say", "ready", "hold")
    read_line(process.stdout)
    await_samples(user.home / name, 1)
    assert private_kib(process.pid) <= most_kib
    finish(process)
