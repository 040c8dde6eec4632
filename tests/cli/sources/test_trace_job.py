"""--trace-syscalls leaves the job as it would be."""
import fcntl
import os
import select
import signal
import termios
from contextlib import closing
from pathlib import Path

import pytest

from harness import MIB, TIME_LIMIT, finish, read_line, wait_until
from tracing import columns, records_so_far, shim, status_of

TIMEM = ("timem", "-o", "run.jsonl", "--trace-syscalls")


def test_the_table_needs_no_recording(user):
    report = user.run("timem", "--trace-syscalls=clock_nanosleep", "work", "naps", 12).stderr
    assert "System calls (clock_nanosleep): 12 traced, 0 failed" in report
    assert "include the cost of tracing" in report


def test_a_bad_name_is_refused(user):
    result = user.run("timem", "--trace-syscalls=read,wirte", "work", "say", "ran", status=125)
    assert "'wirte'" in result.stderr and result.stdout == ""


def test_a_later_refusal_lets_go_of_the_command(user):
    result = user.run("timem", "--trace-syscalls", "-o", "/proc/x.jsonl", "work", "say", "ran",
                      status=125)
    assert result.stdout == ""


def test_a_refusal_names_the_setting(user):
    user.write("ptrace_scope", "2\n")
    words = "--trace-syscalls", "work", "say", "ran"
    refused = user.run("timem", *words, env=shim(user, "yama"), status=125)
    assert "kernel.yama.ptrace_scope is 2" in refused.stderr and refused.stdout == ""
    assert user.run("timem", "--best-effort", *words, env=shim(user, "yama")).stdout == "ran\n"


def test_a_refusal_names_another_tracer(user):
    result = user.run("timem", "--trace-syscalls", "timem", "--trace-syscalls", "true", status=125,
                      env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "traces the command already" in result.stderr


@pytest.mark.parametrize("script, status", [
    ("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM), ("kill -KILL $$", -signal.SIGKILL),
    ("trap 'exit 4' TRAP; kill -TRAP $$", 4), ("work exit 5; exit $?", 5),
    ("sh -c 'kill -USR1 $$'; exit $?", 128 + signal.SIGUSR1)])
def test_the_status_is_the_commands(user, script, status):
    assert user.record("--trace-syscalls", "sh", "-c", script, status=status).summary["complete"]


def test_a_missing_command(user):
    assert "no-such" in user.run("timem", "--trace-syscalls", "no-such", status=127).stderr


def test_descendants_are_counted_once(user):
    totals = user.record("--trace-syscalls", "--wait-all", "work",
                         *"serial 3 [ write 4 serial 2 [ write 1 ] ]".split(),
                         *"fork 40 [ fork 1 [ write 1 ] ]".split()).totals
    assert totals["written_chars"] == (3 * 6 + 40) * MIB


def test_ticks_and_signals_flow_through_a_storm(user):
    last = signal.SIGRTMAX - 1
    timem = user.start(*TIMEM[:-1], "--trace-syscalls=write", "-f", 50, "--flush-interval", 0.05,
                       "calls", "storm")
    assert read_line(timem.stdout) == "ready"
    seen = len(records_so_far(user, "sample"))
    wait_until(lambda: len(records_so_far(user, "sample")) > seen + 10)
    timem.send_signal(last)
    assert read_line(timem.stdout) == "signalled"
    finish(timem)


def test_nothing_is_dropped_at_full_speed(user):
    recording = user.record("--trace-syscalls", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                            "count=15000")
    assert recording.quality["dropped_events"] == 0
    assert sum(row["bytes"] for row in recording.of_type("syscall")
               if row["file"] == "/dev/null") == 15000


@pytest.mark.parametrize("attempt", range(3))
def test_the_job_survives_timem(user, attempt):
    timem = user.start(*TIMEM, "sh", "-c", "echo $$; exec calls storm")
    pid = int(read_line(timem.stdout))
    assert read_line(timem.stdout) == "ready"
    timem.kill()
    timem.wait()
    os.kill(pid, signal.SIGRTMAX - 1)
    assert finish(timem, -signal.SIGKILL).stdout == "signalled\n"


def leave_behind(user, command, **options):
    """Starts a shell that ends at a line of input; `command` reads from a pipe of its own."""
    reader, writer = os.pipe()
    timem = user.start(*TIMEM, "bash", "-c", f"{command} <&{reader} & echo $! >&2; read",
                       pass_fds=[reader], **options)
    os.close(reader)
    return timem, int(read_line(timem.stderr)), open(writer, "wb", buffering=0)


def end_shell(timem):
    timem.stdin.write(b"\n")
    assert timem.wait(TIME_LIMIT) == 0


def test_a_busy_process_is_left_running(user):
    timem, pid, pipe = leave_behind(user, "calls storm")
    with pipe:
        assert read_line(timem.stdout) == "ready"
        end_shell(timem)
        os.kill(pid, signal.SIGRTMAX - 1)
        assert read_line(timem.stdout) == "signalled"


def test_a_waiting_process_is_left_undisturbed(user):
    timem, pid, pipe = leave_behind(user, "calls patient")
    with pipe:
        wait_until(lambda: Path(f"/proc/{pid}/fd/3").is_symlink() and
                   status_of(pid, "Name") == "calls" and status_of(pid, "State") == "S")
        end_shell(timem)
    assert read_line(timem.stdout) == "undisturbed"
    last = [row for row in user.recording().of_type("syscall") if row["pid"] == pid][-1]
    assert last["syscall"].startswith("epoll_") and last["ret"] is None


@pytest.mark.parametrize("kernel", ["new", "old"])
@pytest.mark.parametrize("scene", ["long-write", "timed-read", "restless"])
def test_the_end_of_tracing_cuts_no_call(user, scene, kernel):
    """Some of the restless threads are just entering a call as the tracing ends."""
    timem, pid, pipe = leave_behind(user, f"calls {scene}", env=shim(user, kernel))
    with pipe:
        assert read_line(timem.stdout) == "ready"
        wait_until(lambda: status_of(pid, "State") == "S")
        end_shell(timem)
        assert status_of(pid, "TracerPid") == "0"
    assert read_line(timem.stdout) == "undisturbed"


def test_a_stopped_process_is_left_stopped(user):
    timem, pid, pipe = leave_behind(user, "setsid sh -c 'kill -STOP $$; echo continued'")
    try:
        wait_until(lambda: any(row["syscall"] == "kill" for row in records_so_far(user, "syscall")))
        end_shell(timem)
        wait_until(lambda: status_of(pid, "State") == "T")
    finally:
        pipe.close()
        os.kill(pid, signal.SIGCONT)
    assert read_line(timem.stdout) == "continued"


def test_a_shell_in_the_job_sees_its_child_stop(user):
    script = "set -m; sh -c 'kill -STOP $$; exit 6'; echo $?; kill -CONT %1; wait -f %1; echo $?"
    bare = user.run("bash", "-c", script).stdout
    assert user.run(*TIMEM, "bash", "-c", script).stdout == bare
    assert bare.split()[0] == str(128 + signal.SIGSTOP)


def test_a_stopped_command_goes_on_when_continued(user):
    timem = user.start(*TIMEM, "sh", "-c", "echo $$; kill -STOP $$; echo continued")
    pid = int(read_line(timem.stdout))
    wait_until(lambda: any(row["syscall"] == "kill" for row in records_so_far(user, "syscall")))
    assert status_of(pid, "State") == "t" and not select.select([timem.stdout], [], [], 0)[0]
    os.kill(pid, signal.SIGCONT)
    assert finish(timem).stdout == "continued\n"


class Terminal:
    """An interactive shell on a pty."""

    def __init__(self, user):
        self.master, slave = os.openpty()
        self.shown = b""
        user.start("bash", "--norc", "--noediting", "-i", stdin=slave, stdout=slave, stderr=slave,
                   preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), env={"PS1": "prompt>"})
        os.close(slave)

    def type(self, keys, expected):
        os.write(self.master, keys.encode())
        while expected.encode() not in self.shown:
            assert select.select([self.master], [], [], TIME_LIMIT)[0], self.shown
            self.shown += os.read(self.master, 4096)
        self.passed, self.shown = self.shown.split(expected.encode(), 1)

    def close(self):
        os.close(self.master)


def test_suspend_and_resume_on_a_terminal(user):
    user.write("job", "tr a-z A-Z; exit 9\n")
    with closing(Terminal(user)) as terminal:
        terminal.type("", "prompt>")
        terminal.type(" ".join(TIMEM) + " sh job\nfirst\n", "FIRST")
        for word in "second", "third":
            terminal.type("\x1a", "Stopped")
            terminal.type("fg\n", "sh job\r\n")
            terminal.type(word + "\n", word.upper())
        terminal.type("\x04", "cost of tracing")
        terminal.type("echo status $?\n", "status 9")


def test_a_descendant_may_tidy_up_before_timem_stops(user):
    user.write("job", "trap 'work churn 300 say tidied' TSTP; echo ready; read a; read a\n")
    with closing(Terminal(user)) as terminal:
        terminal.type(" ".join(TIMEM) + " bash -c 'sh job; exit'\n", "ready")
        wait_until(lambda: any(row["bytes"] == 6 for row in records_so_far(user, "syscall")))
        terminal.type("\x1a", "Stopped")
        assert b"tidied" in terminal.passed
        terminal.type("kill -KILL %1; wait\n", "prompt>")


def test_the_filter_changes_while_the_job_runs(user):
    script = ("calls messages; timem-ctl trace nanosleep; calls sleeps; "
              "timem-ctl trace wirte; timem-ctl trace nanosleep; "
              "timem-ctl trace sendto; calls messages")
    recording = user.record("--trace-syscalls=sendmmsg", "--control", "sh", "-c", script,
                            env={"ASAN_OPTIONS": "detect_leaks=0"})
    rows = [row for row in recording.of_type("syscall") if row["comm"] == "calls"]
    assert columns(rows, "syscall", "filter_epoch") == [
        ("sendmmsg", 0), ("nanosleep", 1), ("nanosleep", 1), ("sendto", 2)]
    assert "'wirte'" in recording.stderr
    assert recording.summary["syscalls"]["filter_changes"] == 2
