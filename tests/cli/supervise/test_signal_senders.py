"""Whoever sends a signal, and to whom, the command gets one copy.

Real-time signals are used where the number is free: two copies of any other can merge unseen."""
import os
import signal

import pytest
from harness import await_samples, fault, finish, read_line, state_of, wait_until
from listening import (await_move_noticed, await_recorded, await_witness, children_of, heard,
                       is_pending, parent_of, recorded, start_listener, witnesses_of)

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
    if command != "signals":
        await_move_noticed(process.command_pid, process.pid)
    pids = [process.pid, process.command_pid, *witnesses_of(process.command_pid)]
    for number in signal.SIGTERM, COUNTED:
        for pid in pids[::order]:
            os.kill(pid, number)
    assert heard_in_all(process) == [signal.SIGTERM, COUNTED]


@pytest.mark.parametrize("move", ["os.setsid()", "os.setpgid(0, 0)"])
def test_a_command_that_could_not_have_left_the_group_as_its_leader(user, move):
    user.write("move.py", "import os\nprint('ready', os.getpid(), flush=True)\nos.read(0, 1)\n"
               f"{move}\nos.execlp('signals', 'signals')\n")
    process = start(user, command="python3 move.py")
    process.stdin.write(b"\n")
    read_line(process.stdout)
    os.killpg(process.pid, COUNTED)
    assert heard_in_all(process) == [COUNTED]
    await_move_noticed(process.command_pid, process.pid)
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


@ONE_AND_TWO_PROCESSES
def test_a_continue_for_timem_alone_ends_a_stop_of_the_group(user, lead):
    process = user.start("sh", "-c", f"{lead} {TIMEM} signals", start_new_session=False,
                         preexec_fn=os.setpgrp)
    await_witness(int(read_line(process.stdout).split()[1]))
    os.killpg(process.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(process.pid) == "T")
    os.kill(process.pid, signal.SIGCONT)
    assert heard_in_all(process) == [signal.SIGCONT]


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
    reader, writer = os.pipe()
    process = user.start("timem", "bash", "-c", f"echo $$; read; exec {writer}>&-; read",
                         pass_fds=[writer])
    os.close(writer)
    await_witness(int(read_line(process.stdout)))
    process.stdin.write(b"\n")
    with open(reader) as extra:
        assert read_line(extra) == "" and process.poll() is None


@pytest.mark.parametrize("trouble", ["none", "nochildren"])
def test_the_witness_hides_nothing_from_a_timem_around_it(user, trouble):
    process = user.start("timem", "-o", "outer.jsonl", "-f", "100", *TIMEM.split(), "signals",
                         env=fault(user, trouble))
    await_witness(int(read_line(process.stdout).split()[1]))
    await_samples(user.home / "outer.jsonl", 5)
    finish(process)
    outer = user.recording("outer.jsonl")
    assert None not in outer.series("read_chars") and max(outer.series("processes")) == 2


def test_the_witness_hides_nothing_from_a_timem_attached_above_it(user):
    process = start_listener(user, "sh", "-c", f"{TIMEM} signals; :")
    await_witness(process.command_pid)
    user.run("timem", "-p", process.pid, "--duration", 0.1, "-f", 100, "-o", "outer.jsonl")
    outer = user.recording("outer.jsonl")
    assert outer.totals["read_chars"] is not None and set(outer.series("processes")) == {3}


@ONE_AND_TWO_PROCESSES
def test_pgrep_finds_the_command_alone_by_its_words(user, lead):
    process = start(user, lead, "signals its-word")
    found = user.run("pgrep", "--session", process.pid, "-f", "its-word").stdout
    assert found.split() == [str(process.command_pid)]
    finish(process)
    assert user.recording().header["command"] == ["signals", "its-word"]


@ONE_AND_TWO_PROCESSES
def test_signals_for_timem_alone_keep_their_order(user, lead):
    """Highest first, which is not the order in which the kernel hands out pending signals."""
    process = start(user, lead)
    for count, number in enumerate([COUNTED, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP], 1):
        os.kill(process.pid, number)
        for pid in {process.pid, parent_of(process.command_pid)}:
            wait_until(lambda: not is_pending(pid, number))
    await_recorded(user, count)
    assert recorded(user) == [(COUNTED, True), (15, True), (10, True), (1, True)]


def start_daemon(user, name):
    """A sender of that name. Each line on its stdin is `SIGNAL PID`, and gets an answer."""
    (user.home / name).symlink_to("/bin/sh")
    daemon = user.start(f"./{name}", "-c", "while read s p; do kill -$s $p; echo; done")

    def send(number, pid):
        daemon.stdin.write(f"{int(number)} {pid}\n".encode())
        read_line(daemon.stdout)
    return send


@pytest.mark.parametrize("name", ["slurmstepd", "systemd"])
def test_a_daemons_signal_is_not_overtaken_by_anothers(user, name):
    process = start(user)
    start_daemon(user, name)(signal.SIGTERM, process.pid)
    wait_until(lambda: not is_pending(process.pid, signal.SIGTERM))
    os.kill(process.pid, signal.SIGUSR1)
    await_recorded(user, 2)
    assert recorded(user) == [(15, True), (10, True)]


def test_only_a_daemon_is_waited_for_while_it_sleeps(user):
    """Both go on to the witness after 30 ms. A busy machine may stretch that, hence 20 tries."""
    process = start(user)
    script = (f"kill -{COUNTED} {process.pid}; sleep 0.03; "
              f"kill -{COUNTED} {process.command_pid} {process.witness_pid}")
    for name, copies in ("slurmstepd", 1), ("script", 2):
        (user.home / name).symlink_to("/bin/sh")

        def count_copies():
            user.run(f"./{name}", "-c", script + "; sleep 0.11")
            return len(heard_in_all(process))
        assert any(count_copies() == copies for _ in range(20))


@ONE_AND_TWO_PROCESSES
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_job_that_left_the_group_misses_its_signals(user, lead, number):
    process = start_listener(user, "sh", "-c", f"sh -c '{lead} {TIMEM} setsid signals'; :")
    timem, = children_of(process.pid)
    await_move_noticed(process.command_pid, process.pid)
    os.killpg(process.pid, number)
    assert heard_in_all(process, timem) == []
    finish(process, -number)
    assert user.recording().summary["exit"]["code"] == 0


def test_setsid_gets_away_even_from_a_group_that_timem_leads(user):
    process = start(user, command="setsid signals")
    os.killpg(process.pid, signal.SIGHUP)
    await_recorded(user, 1)
    assert heard_in_all(process) == []
