"""Whoever sends a signal, and to whom, the command gets one copy.

Real-time signals are used where the number is free: two copies of any other can merge unseen."""
import os
import signal
from pathlib import Path

import pytest
from harness import await_samples, fault, finish, read_line, state_of, wait_until
from listening import (await_recorded, await_witness, children_of, heard, parent_of, recorded,
                       start_listener)

TIMEM = "timem -o run.jsonl -f 100 --flush-interval 0.01"
COUNTED = signal.SIGRTMIN + 2
LAST = signal.SIGRTMIN + 9
ONE_AND_TWO_PROCESSES = pytest.mark.parametrize("lead", ["exec", "true & exec"])


def start(user, lead="exec", command="signals"):
    process = start_listener(user, "sh", "-c", f"{lead} {TIMEM} {command}")
    process.witness_pid = await_witness(process.command_pid)
    return process


def heard_in_all(process, timem=None):
    """timem relays in order, so a signal to it alone comes after all that it still held."""
    os.kill(timem or process.pid, LAST)
    return list(map(int, iter(lambda: read_line(process.stdout), str(LAST))))


@ONE_AND_TWO_PROCESSES
def test_a_kill_of_the_group(user, lead):
    process = start(user, lead)
    numbers = [signal.SIGINT, signal.SIGUSR1, signal.SIGTERM, signal.SIGCONT, COUNTED]
    for number in numbers:
        os.killpg(process.pid, number)
        assert read_line(process.stdout) == str(int(number))
    assert heard_in_all(process) == []
    finish(process)
    assert sorted(recorded(user)) == [(number, False) for number in numbers] + [(LAST, True)]


def test_a_kill_of_timem_right_after_one_of_the_group_is_not_lost(user):
    process = start(user)
    os.killpg(process.pid, signal.SIGTERM)
    await_recorded(user, 1)
    assert heard(process) == ["15"]
    process.terminate()
    assert heard_in_all(process) == [15]


@ONE_AND_TWO_PROCESSES
@pytest.mark.parametrize("command", ["signals", "setsid signals"])
def test_timeout_signals_its_child_and_then_the_group(user, lead, command):
    process = start_listener(user, "timeout", "100", "sh", "-c", f"{lead} {TIMEM} {command}")
    await_witness(process.command_pid)
    process.send_signal(signal.SIGALRM)
    await_recorded(user, 2)
    timem, = children_of(process.pid)
    assert heard_in_all(process, timem).count(signal.SIGTERM) == 1
    finish(process, 124)


@pytest.mark.parametrize("command", ["signals", "setsid signals"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_sender_that_takes_the_processes_one_by_one(user, command, order):
    process = start(user, command=command)
    wait_until(lambda: (os.getsid(process.witness_pid) == process.pid) == (command == "signals"))
    await_witness(process.command_pid)
    for number in signal.SIGTERM, COUNTED:
        for pid in [process.pid, process.command_pid, process.witness_pid][::order]:
            os.kill(pid, number)
    assert heard_in_all(process) == [signal.SIGTERM, COUNTED]


@pytest.mark.parametrize("move", ["os.setsid()", "os.setpgid(0, 0)"])
def test_a_command_that_leaves_the_group_later(user, move):
    user.write("move.py", "import os\nprint('ready', os.getpid(), flush=True)\nos.read(0, 1)\n"
               f"{move}\nos.execlp('signals', 'signals')\n")
    process = start(user, command="python3 move.py")
    process.stdin.write(b"\n")
    read_line(process.stdout)
    os.killpg(process.pid, COUNTED)
    assert heard_in_all(process) == [COUNTED]
    assert os.getpgid(process.witness_pid) != process.pid
    os.killpg(process.pid, COUNTED)
    assert heard_in_all(process) == [COUNTED]


@ONE_AND_TWO_PROCESSES
@pytest.mark.parametrize("pattern", [["timem"], ["-f", "timem -o"], ["-f", "signals its-word"],
                                     ["-x", "signals"], []])
def test_pkill_within_the_jobs_session(user, lead, pattern):
    process = start(user, lead, "signals its-word")
    user.run("pkill", f"-{COUNTED}", "--session", process.pid, *pattern)
    assert heard_in_all(process) == [COUNTED]


def test_the_witness_cannot_be_taken_for_timem_by_its_program(user):
    process = start(user)
    assert user.run("readlink", f"/proc/{process.pid}/exe").stdout.endswith("/timem\n")
    assert user.run("readlink", f"/proc/{process.witness_pid}/exe", status=1).stdout == ""


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_every_signal_of_a_burst_counts(user, kill):
    process = start(user)
    for _ in range(500):
        kill(process.pid, COUNTED)
    assert heard_in_all(process) == [COUNTED] * 500


def test_a_stop_and_a_continue_for_timem_alone(user):
    """The shell gives the job a parent in its session, without which the kernel ignores a TSTP."""
    process = start_listener(user, "bash", "-c", f"set -m; {TIMEM} signals <&0 & exec sleep 60")
    await_witness(process.command_pid)
    timem = parent_of(process.command_pid)
    os.kill(timem, signal.SIGTSTP)
    wait_until(lambda: state_of(process.command_pid) == state_of(timem) == "T")
    os.kill(timem, signal.SIGCONT)
    await_recorded(user, 2)
    assert heard(process) == ["18"] and recorded(user) == [(20, True), (18, True)]
    process.stdin.close()
    wait_until(lambda: state_of(timem) in ("Z", ""))


def test_a_witness_that_was_left_stopped_is_woken(user):
    process = start(user)
    os.kill(process.witness_pid, signal.SIGSTOP)
    wait_until(lambda: state_of(process.witness_pid) == "T")
    os.killpg(process.pid, COUNTED)
    assert heard_in_all(process) == [COUNTED]


def test_without_its_witness_timem_relays(user):
    process = start(user)
    os.kill(process.witness_pid, signal.SIGKILL)
    wait_until(lambda: state_of(process.witness_pid) == "")
    process.terminate()
    assert heard_in_all(process) == [15]
    finish(process)
    assert user.recording().totals["processes"] == 1


def test_a_signal_in_the_first_moments_is_not_lost(user):
    for _ in range(20):
        process = user.start("timem", "work", "sleep", "60")
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


@pytest.mark.parametrize("options", ["", "--wait-all", "--trace-syscalls --wait-all", "--pss"])
@pytest.mark.parametrize("trouble", ["none", "nochildren"])
def test_the_witness_is_no_part_of_the_job(user, options, trouble):
    process = user.start(*TIMEM.split(), *options.split(), "--", "signals",
                         env=fault(user, trouble))
    witness = await_witness(int(read_line(process.stdout).split()[1]))
    await_samples(user.home / "run.jsonl", 3)
    finish(process)
    recording = user.recording()
    assert set(recording.series("processes")) <= {0, 1} and recording.totals["threads"] == 1
    assert recording.quality["left_running"] == 0 and state_of(witness) == ""


@ONE_AND_TWO_PROCESSES
def test_the_witness_dies_with_timem(user, lead):
    process = start(user, lead)
    process.kill()
    wait_until(lambda: state_of(process.witness_pid) in ("Z", ""))
    assert heard(process) == []


def test_the_witness_holds_no_descriptor_of_the_job(user):
    """Under another timem, which must be able to measure it, its /proc folder can be read."""
    with open("/dev/null") as extra:
        process = user.start("timem", "-o", "outer.jsonl", "-f", "100", *TIMEM.split(), "signals",
                             pass_fds=[extra.fileno()])
    witness = await_witness(int(read_line(process.stdout).split()[1]))
    held, = Path(f"/proc/{witness}/fd").iterdir()
    assert os.readlink(held).startswith("socket:")
    await_samples(user.home / "run.jsonl", 5)
    finish(process)
    assert None not in user.recording("outer.jsonl").series("read_chars")
