"""--trace-syscalls: each column against known calls, and the counts against strace's."""
import errno
import platform
import re
import select
import shutil
from collections import Counter

import pytest

from harness import SOURCE
from tracing import DOCUMENTED_COLUMNS, columns, shim

PAGE = 65536
MS = 1_000_000


@pytest.fixture(params=["new", "old"])
def trace(request, user):
    """Traces a command, with and without PTRACE_GET_SYSCALL_INFO."""
    def run(*command, calls="", **options):
        recording = user.record("--trace-syscalls" + calls, "--", *command,
                                env=shim(user, request.param), **options)
        recording.rows = recording.of_type("syscall")
        assert recording.quality["dropped_events"] == 0
        return recording

    user.write("data", "")
    (user.home / "link").symlink_to("data")
    return run


def fenced(recording):
    first, last = (i for i, row in enumerate(recording.rows) if row["syscall"] == "getppid")
    return recording.rows[first + 1:last]


def test_the_manual_lists_the_columns_of_the_code():
    code = (SOURCE / "src" / "model" / "syscall_event.c").read_text()
    types = {"U64": "integer", "I64": "integer", "TEXT": "text", "BOOL": "boolean"}
    table = re.findall(r'\{"(\w+)", FIELD_(\w+),\s+"(.*)"\}', code)
    assert DOCUMENTED_COLUMNS == [(name, types[kind], meaning) for name, kind, meaning in table]
    assert len(table) == 20


def test_the_manual_has_each_call_in_its_family(user):
    page = (SOURCE / "man" / "timem-metrics.7").read_text()
    section = page.split(".SS Families")[1].split(".fi")[0]
    table = re.findall(r"^([A-Z]\w+)  +(\w.*)$", section, re.M)
    documented = {name: family for family, names in table for name in names.split()}
    script = "calls messages; calls sleeps; calls polling; uname"
    made = user.record("--trace-syscalls", "sh", "-c", script).summary["syscalls"]["by_name"]
    found = {name: made[name]["family"] for name in documented if name in made}
    assert found.items() <= documented.items()
    assert len(table) == 12 and len(set(found.values())) >= 10


def test_order_time_and_identity(trace):
    recording = trace("calls", "files")
    rows, header = recording.rows, recording.header
    assert list(rows[0]) == ["type", "t_ns"] + [name for name, _, _ in DOCUMENTED_COLUMNS]
    assert [row["seq"] for row in rows] == list(range(1, len(rows) + 1))
    assert set(columns(rows, "pid", "tid", "filter_epoch")) == {(header["pid"], header["pid"], 0)}
    assert {row["time_ns"] - row["t_ns"] for row in rows} == {header["started_boot_ns"]}
    assert rows[0]["gap_ns"] == 0 and rows[-1]["t_ns"] < recording.totals["t_ns"]
    for before, row in zip(rows, rows[1:]):
        assert row["gap_ns"] == row["time_ns"] - before["time_ns"] - before["latency_ns"] > 0
    assert {row["comm"] for row in rows[1:]} == {"calls"}


def test_rows_run_from_the_exec_to_the_exit(trace, user):
    rows = trace("calls", "files").rows
    assert columns(rows[:1], "syscall", "file", "ret") == [
        ("execve", f"{user.prefix}/helpers/calls", 0)]
    assert columns(rows[-1:], "syscall", "ret", "latency_ns", "is_error") == [
        ("exit_group", None, None, False)]


def test_files(trace, user):
    rows = fenced(trace("calls", "files"))
    data = str(user.home / "data")
    assert columns(rows, "syscall", "fd", "file", "ret", "is_error", "bytes") == [
        ("openat", 3, data, 3, False, 0),
        ("write", 3, data, 1000, False, 1000),
        ("pread64", 3, data, 600, False, 600),
        ("writev", 3, data, 7, False, 7),
        ("lseek", 3, data, 77, False, 0),
        ("close", 3, data, 0, False, 0),
        ("read", 3, "", -errno.EBADF, True, 0),
        ("openat", -1, str(user.home / "missing"), -errno.ENOENT, True, 0),
        ("openat", 3, "/dev", 3, False, 0),
        ("faccessat", 3, "/dev/null", 0, False, 0),
        ("faccessat", -1, "/", 0, False, 0),
        ("faccessat", -1, "", -errno.EFAULT, True, 0),
    ]
    assert set(columns(rows, "family", "address_space_bytes", "requested_sleep_ns", "epoll_op",
                       "epoll_target_fd", "epoll_events")) == {("FS", 0, 0, "", 0, 0)}


def test_messages(trace):
    rows = fenced(trace("calls", "messages"))
    assert columns(rows, "syscall", "fd", "ret", "bytes") == [
        ("sendmmsg", 3, 2, 42), ("recvmmsg", 4, 2, 42), ("sendto", 3, 100, 100),
        ("recvfrom", 4, 100, 30)]
    assert all(row["family"] == "Network" and row["file"].startswith("socket:[") for row in rows)


def test_memory(trace):
    recording = trace("calls", "memory")
    assert columns(fenced(recording), "syscall", "address_space_bytes", "bytes", "fd", "file") == [
        ("mmap", 3 * PAGE, 0, -1, ""), ("mprotect", PAGE, 0, -1, ""),
        ("mremap", 5 * PAGE, 0, -1, ""), ("munmap", 5 * PAGE, 0, -1, ""),
        ("mmap", PAGE, 0, 3, "/dev/zero"), ("brk", 0, 0, -1, ""), ("brk", 2 * PAGE, 0, -1, "")]
    assert [row["address_space_bytes"] for row in recording.rows
            if row["syscall"] == "brk" and row["pid"] != recording.header["pid"]] == [PAGE]


def test_sleeps(trace):
    recording = trace("calls", "sleeps")
    deadline, *rows = fenced(recording)
    # The helper read its clock after the entry of the call before the fence.
    passed = deadline["time_ns"] - recording.rows[deadline["seq"] - 3]["time_ns"]
    assert 50 * MS - passed <= deadline["requested_sleep_ns"] < 50 * MS
    assert columns(rows, "syscall", "family", "requested_sleep_ns", "is_error") == [
        ("nanosleep", "Time", 20 * MS, False), ("clock_nanosleep", "Time", 1234, False),
        ("nanosleep", "Time", 0, True)]
    assert rows[0]["latency_ns"] >= 20 * MS


def test_epoll(trace):
    rows = fenced(trace("calls", "polling"))
    assert columns(rows, "syscall", "epoll_op", "epoll_target_fd", "epoll_events", "ret") == [
        ("epoll_create1", "", 0, 0, 5),
        ("epoll_ctl", "ADD", 4, select.EPOLLIN | 1 << 31, 0),
        ("epoll_ctl", "MOD", 4, select.EPOLLOUT, 0),
        ("epoll_pwait", "", 0, 0, 1),
        ("epoll_ctl", "DEL", 4, 0, 0),
        ("epoll_ctl", "77", 4, select.EPOLLIN, -errno.EINVAL),
    ]
    assert set(columns(rows, "family", "fd", "bytes")) == {("Polling", 5, 0)}


def test_a_restart_code_is_no_error(trace):
    rows = fenced(trace("calls", "interrupted"))
    assert columns(rows[:1], "syscall", "ret", "is_error") == [("rt_sigsuspend", -514, False)]


def test_a_new_name_shows_at_once(trace):
    rows = trace("calls", "renamed", calls="=getppid").rows
    assert columns(rows, "comm") == [("calls",), ("a\"b,\n\ufffd'c",)]


def test_what_cannot_be_read_is_null(trace):
    recording = trace("calls", "hidden")
    assert columns(fenced(recording)[:2], "syscall", "file", "bytes") == [
        ("openat", None, 0), ("write", None, 1000)]
    assert "non-dumpable" in recording.quality["unavailable"]["syscall_arguments"]


def test_unknown_numbers_are_kept(trace, user):
    if user.run("calls", "unknown", status=None).returncode != 0:
        pytest.skip("this kernel takes no 32-bit calls")
    recording = trace("calls", "unknown", calls="=misc,getppid")
    narrow = [("syscall32_20", "Misc", recording.header["pid"])]
    assert columns(fenced(recording), "syscall", "family", "ret") == [
        ("syscall_1000", "Misc", -errno.ENOSYS), ("syscall_123456", "Misc", -errno.ENOSYS),
    ] + narrow * (platform.machine() == "x86_64")


def test_gaps_span_calls_that_are_left_out(trace):
    first, second = trace("calls", "sleeps", calls="=getppid").rows
    assert (first["gap_ns"], first["seq"], second["seq"]) == (0, 1, 2)
    assert second["gap_ns"] == second["time_ns"] - first["time_ns"] - first["latency_ns"] > 20 * MS


def test_exec_from_a_thread(trace):
    recording = trace("calls", "thread-exec", status=7)
    pid = recording.header["pid"]
    made = [row for row in recording.rows if row["syscall"] == "execve" and row["ret"] == 0]
    assert recording.stdout == "replaced\n"
    assert [(row["pid"], row["tid"] == pid) for row in made] == [(pid, True), (pid, False)]
    assert set(columns(recording.rows[made[1]["seq"]:], "comm", "tid")) == {("work", pid)}


@pytest.mark.skipif(not shutil.which("strace", path="/usr/bin:/bin"), reason="needs strace")
def test_counts_equal_those_of_strace(trace, user):
    command = ("work serial 5 [ churn 20 write 2 ] vfork [ naps 3 ] threads 3 [ naps 10 ] wait "
               "read 3").split()
    user.run("strace", "-ff", "-o", "strace", *command, env=shim(user, "new"))
    lines = [line for path in user.home.glob("strace.*") for line in path.read_text().split("\n")]
    theirs = Counter((match[1], " = -1 " in line) for line in lines
                     if (match := re.match(r"(\w+)\(", line)))
    recording = trace(*command)
    ours = Counter(columns(recording.rows, "syscall", "is_error"))
    # Joining a thread takes a futex only if it still runs, and a SIGCHLD can restart a wait.
    for counts in ours, theirs:
        del counts["futex", False], counts["futex", True], counts["wait4", False]
    assert ours == theirs and ours["munmap", False] >= 100
    assert len({row["tid"] for row in recording.rows}) == len(list(user.home.glob("strace.*")))


def test_the_summary_adds_up_the_rows(trace):
    recording = trace("calls", "files")
    expected = {}
    for row in recording.rows:
        totals = expected.setdefault(row["syscall"], Counter(calls=0))
        totals.update(calls=1, errors=int(row["is_error"]), time_ns=row["latency_ns"] or 0)
    part = recording.summary["syscalls"]
    assert {name: {key: totals[key] for key in ("calls", "errors", "time_ns")}
            for name, totals in part["by_name"].items()} == {
                name: dict(totals) for name, totals in expected.items()}
    for key in "calls", "errors", "time_ns":
        assert part[key] == sum(totals[key] for totals in expected.values())
