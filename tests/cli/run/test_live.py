"""--live: the present use, each second."""
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios

from harness import TIME_LIMIT, await_samples, finish, read_line

LINE = r"0:00:0\d  (\d\.\d\d) CPUs  (\S+) MiB  read \S+ \w+/s  write (\S+ \w+)/s"


def test_a_pipe_gets_plain_lines_of_the_present_use(user):
    timem = user.start("timem", "--live", "work", "touch", 64, "burn", 0.1, "write", 8, "hold")
    lines = []
    while not lines or lines[-1][2] != "0 B" or all(line[2] == "0 B" for line in lines):
        lines.append(re.fullmatch("timem: " + LINE, read_line(timem.stderr)).groups())
    assert any(float(line[0]) > 0 for line in lines)
    assert lines[-1][0] == "0.00" and float(lines[-1][1]) >= 64
    assert "Measurement totals" in finish(timem).stderr


def read_until(terminal, pattern):
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([terminal], [], [], TIME_LIMIT)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode()


def test_attaching_on_a_terminal_rewrites_one_line_that_fits(user):
    job = user.start("work", "say", "ready", "hold")
    read_line(job.stdout)
    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 40, 0, 0))
    timem = user.start("timem", "-p", job.pid, "-N", stderr=its_end, env={"TERM": "xterm"})
    shown = read_until(terminal, rb"(\r[^\r]+\x1b\[K){2}")
    assert re.fullmatch(r"(\r0:00:\d\d  0\.00 CPUs[ -~]{21}\x1b\[K)+", shown)
    timem.send_signal(signal.SIGINT)
    assert "\r\x1b[K\r\nCommand " in read_until(terminal, rb"Command .*\n")
    finish(timem)
    os.close(terminal)
    os.close(its_end)


def test_a_blocked_stderr_delays_no_tick(user):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    timem = user.start("timem", "--live", "-q", "-o", "run.jsonl", "-f", 20, "--flush-interval",
                       0.05, "work", "hold", stderr=writer)
    await_samples(user.home / "run.jsonl", 30)
    finish(timem)
    assert user.recording().summary["complete"]
    os.close(reader)
    os.close(writer)


def test_it_needs_sampling(user):
    assert "sampling is off" in user.run("timem", "--live", "-f", 0, "true", status=125).stderr
