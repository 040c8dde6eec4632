"""Signals reach the command once, from wherever they come, and are recorded."""
import fcntl
import os
import pty
import re
import select
import signal
import termios

import pytest

from harness import TIME_LIMIT, await_samples, finish, read_line, state_of, wait_until
from listening import await_recorded, parent_of, recorded, start_listener

TIMEM = "timem -o run.jsonl -f 100 --flush-interval 0.01"
STOPS = {signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
RELAYED = [*sorted(set(range(1, 32)) - STOPS - {signal.SIGKILL, signal.SIGCHLD}),
           signal.SIGRTMIN, signal.SIGRTMIN + 5, signal.SIGRTMAX]


def start(user, wrapper=TIMEM, lead="exec"):
    return start_listener(user, "sh", "-c", f"{lead} {wrapper} signals")


@pytest.mark.parametrize("lead", ["exec", "true & exec", "exec timem -q"])
def test_signals_are_relayed_once_and_recorded(user, lead):
    process = start(user, lead=lead)
    for number in RELAYED:
        process.send_signal(number)
    assert sorted(int(read_line(process.stdout)) for _ in RELAYED) == sorted(RELAYED)
    await_recorded(user, len(RELAYED))
    assert finish(process).stdout == ""
    assert sorted(recorded(user)) == [(number, True) for number in sorted(RELAYED)]
    assert user.recording().summary["signals"]["RTMIN+5"] == 1


def test_a_queued_signal_keeps_its_value(user):
    process = start(user)
    user.run("kill", "-s", "USR1", "-q", "42", process.pid)
    assert read_line(process.stdout) == f"{int(signal.SIGUSR1)} value 42"
    finish(process)


@pytest.mark.parametrize("choice, expected", [("0", []), ("USR2 WINCH", [12, 28])])
def test_the_set_can_be_replaced(user, choice, expected):
    process = start(user, f"{TIMEM} -F {choice}")
    for number in signal.SIGTERM, signal.SIGUSR2, signal.SIGWINCH, signal.SIGPWR:
        process.send_signal(number)
    await_recorded(user, 4)
    assert sorted(map(int, finish(process).stdout.split())) == expected


def test_a_group_kill_arrives_once_without_relay(user):
    process = start(user, f"{TIMEM} -F 0")
    os.killpg(process.pid, signal.SIGTERM)
    await_recorded(user, 1)
    assert finish(process).stdout == "15\n"


def test_what_the_job_sends_is_not_sent_back(user):
    script = "trap 'echo got' USR1; kill -USR1 $PPID; sh -c \"kill -USR2 $PPID; cat\""
    process = user.start(*TIMEM.split(), "sh", "-c", script)
    wait_until((user.home / "run.jsonl").exists)
    await_recorded(user, 2)
    assert finish(process).stdout == ""
    assert recorded(user) == [(signal.SIGUSR1, False), (signal.SIGUSR2, False)]


def test_a_job_that_kills_itself_is_not_blamed_on_others(user):
    recording = user.record("sh", "-c", "kill -TERM 0", status=-signal.SIGTERM)
    assert "signals" not in recording.summary and "outside" not in recording.stderr


def test_sampling_goes_on_through_a_checkpoint(user):
    script = "trap 'work touch 40 say saving hold; exit 7' TERM; echo up; "
    script += "for i in $(seq 2000); do sleep 0.05; done"
    process = user.start(*TIMEM.split(), "sh", "-c", script)
    read_line(process.stdout)
    process.terminate()
    assert read_line(process.stdout) == "saving"
    await_samples(user.home / "run.jsonl", 20)
    finish(process, 7)
    recording = user.recording()
    term_ns = recording.of_type("signal")[0]["t_ns"]
    assert sum(s["t_ns"] > term_ns and s["rss_bytes"] > 40e6 for s in recording.samples) >= 10


def test_term_ends_the_wait_for_what_is_left(user):
    process = user.start(*TIMEM.split(), "--wait-all", "work", *"fork 1 [ hold ]".split())
    wait_until((user.home / "run.jsonl").exists)
    wait_until(lambda: state_of(user.recording().header["pid"]) == "")
    process.terminate()
    assert process.wait(TIME_LIMIT) == 0 and user.recording().quality["left_running"] == 1
    finish(process)


def test_stopping_the_command_alone_does_not_stop_timem(user):
    process = start(user)
    os.kill(process.command_pid, signal.SIGSTOP)
    wait_until(lambda: state_of(process.command_pid) == "T")
    await_samples(user.home / "run.jsonl", 10)
    os.kill(process.command_pid, signal.SIGCONT)
    assert finish(process).stdout == "18\n"


class Terminal:
    """A command that leads a session on a real pseudo-terminal."""

    def __init__(self, user, *words):
        self.master, slave = pty.openpty()
        settings = termios.tcgetattr(slave)
        settings[3] = settings[3] & ~termios.ECHO | termios.NOFLSH
        termios.tcsetattr(slave, termios.TCSANOW, settings)
        self.process = user.start(*words, stdin=slave, stdout=slave, stderr=slave,
                                  env={"PS1": "prompt> ", "TERM": "dumb"},
                                  preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)
        self.unread = ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Returns what came up to the end of the match."""
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], TIME_LIMIT)[0], self.unread
            self.unread += os.read(self.master, 4096).decode()
        seen, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return seen

    def close(self):
        os.close(self.master)
        return self.process.wait(TIME_LIMIT)


def shell_running(user, command):
    terminal = Terminal(user, "bash", "--norc", "--noediting", "-i")
    terminal.expect("prompt> ")
    terminal.type(command + "\n")
    terminal.command_pid = int(terminal.expect(r"ready \d+\s").split()[-1])
    return terminal


@pytest.mark.parametrize("wrapper", [TIMEM, f"(true & exec {TIMEM}", f"timem -q {TIMEM}"])
def test_keys_from_the_terminal_arrive_once_and_job_control_works(user, wrapper):
    terminal = shell_running(user, f"{wrapper} signals" + ")" * wrapper.count("("))
    for count, (key, number) in enumerate([("\x03", "2"), ("\x1c", "3")], 1):
        terminal.type(key)
        await_recorded(user, count)
        terminal.type("\n")
        assert terminal.expect("sync").split() == [number, "sync"]

    terminal.type("\x1a")
    terminal.expect("(?s)Stopped.*prompt> ")
    assert state_of(terminal.command_pid) == "T"
    terminal.type("fg\n")
    terminal.expect(r"\n18\s")
    await_recorded(user, 4)
    terminal.type("\n")
    assert terminal.expect("sync").split() == ["sync"]

    terminal.type("\x04")
    terminal.expect("prompt> ")
    terminal.type("exit\n")
    assert terminal.process.wait(TIME_LIMIT) == 0
    terminal.close()
    assert recorded(user) == [(2, False), (3, False), (20, False), (18, False)]


@pytest.mark.parametrize("wrapper", [TIMEM, f"(true & exec {TIMEM}", f"timem -q {TIMEM}",
                                     f"{TIMEM} --trace-syscalls"])
@pytest.mark.parametrize("stop", ["-TSTP $$", "-STOP $$", "-TSTP 0"])
def test_a_job_that_stops_itself_gives_the_prompt_back(user, wrapper, stop):
    script = f"echo ready $$; kill {stop}; echo resumed; exit 7"
    terminal = shell_running(user, f"{wrapper} sh -c '{script}'" + ")" * wrapper.count("("))
    terminal.expect("(?s)Stopped.*prompt> ")
    terminal.type("echo stopped=$?; fg; echo status=$?\n")
    seen = terminal.expect(r"status=\d+\s").split()
    assert seen[0] == ("stopped=147" if "STOP" in stop else "stopped=148")
    assert "resumed" in seen and seen[-1] == "status=7"
    terminal.close()


def test_a_shell_under_timem_can_suspend(user):
    terminal = shell_running(user, f"{TIMEM} env PS1='ready $$ ' bash --norc --noediting -i")
    terminal.type("suspend\n")
    terminal.expect("(?s)Stopped.*prompt> ")
    terminal.type("fg; echo status=$?\n")
    terminal.expect(r"\nready \d+")
    terminal.type("exit 7\n")
    terminal.expect("status=7")
    terminal.close()


@pytest.mark.parametrize("wrapper", [TIMEM, f"(true & exec {TIMEM}", f"{TIMEM} --trace-syscalls"])
@pytest.mark.parametrize("number", [signal.SIGCONT, signal.SIGKILL])
def test_timem_wakes_when_the_command_alone_does(user, wrapper, number):
    terminal = shell_running(
        user, f"{wrapper} sh -c 'echo ready $$; kill -STOP $$'" + ")" * wrapper.count("("))
    terminal.expect("(?s)Stopped.*prompt> ")
    os.kill(terminal.command_pid, number)
    wait_until(lambda: user.recording().summary)
    assert user.recording().summary["exit"]["signal"] == (9 if number == 9 else None)
    assert recorded(user) == []
    terminal.close()


@pytest.mark.parametrize("wrapper", ["", TIMEM])
def test_a_command_that_made_its_own_group_can_read_the_terminal(user, wrapper):
    script = 'import os; os.setpgrp(); print("ready", os.getpid()); exit(int(input()))'
    terminal = shell_running(user, f"{wrapper} python3 -c '{script}'; echo status=$?")
    terminal.type("7\n")
    assert terminal.expect(r"status=\d+\s").split()[-1] == "status=7"
    terminal.close()


def test_ctrl_c_reaches_a_command_that_made_its_own_group(user):
    terminal = shell_running(user, f"{TIMEM} timeout 100 sh -c 'echo ready $$; exec sleep 100'")
    # Until it has come back from its fork, `timeout` ends at a signal without waiting.
    wait_until(lambda: state_of(parent_of(terminal.command_pid)) == "S")
    terminal.type("\x03")
    terminal.expect("prompt> ")
    assert state_of(terminal.command_pid) == "" and recorded(user) == [(2, True)]
    terminal.close()


def test_a_hang_up_to_the_session_leader_is_relayed(user):
    terminal = Terminal(user, *TIMEM.split(), "work", "say", "ready", "sleep", "100")
    terminal.expect("ready")
    assert terminal.close() == -signal.SIGHUP
    assert recorded(user)[0] == (signal.SIGHUP, True)


def test_colour_only_on_a_terminal(user):
    for flags, coloured in ([], True), (["-N"], False):
        terminal = Terminal(user, "env", "TERM=xterm", "timem", *flags, "true")
        assert ("\033[" in terminal.expect("Memory")) == coloured
        terminal.process.wait(TIME_LIMIT)
        terminal.close()
    assert "\033" not in user.run("timem", "true", env={"TERM": "xterm"}).stderr
