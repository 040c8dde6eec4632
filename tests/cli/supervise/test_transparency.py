"""The command behaves the same bare and wrapped."""
import fcntl
import os
import resource
import select
import signal
from pathlib import Path

import pytest

from harness import SANITIZED, TIME_LIMIT, finish, read_line

WRAPPERS = [("timem",), ("timem", "-o", "run", "-f", "100", "--network-stats", "--"),
            ("timem", "timem", "-o", "run.jsonl")]


def odd_surroundings():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGRTMAX])
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))
    resource.setrlimit(resource.RLIMIT_CPU, (1000, 2000))
    os.umask(0o027)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("prepare", [None, odd_surroundings])
@pytest.mark.parametrize("probe", [
    ("env",), ("cat", "/proc/self/limits"), ("ls", "/proc/self/fd"),
    ("grep", "-E", "^(Sig[BI]|Umask|Cpus_allowed|NoNewPrivs|TracerPid)", "/proc/self/status")])
def test_the_same_surroundings(user, wrapper, prepare, probe):
    with open("/dev/null") as extra:
        options = dict(preexec_fn=prepare, pass_fds=[extra.fileno()])
        bare = user.run(*probe, **options).stdout
        assert user.run(*wrapper, *probe, **options).stdout == bare != ""


def test_the_same_group_and_session(user):
    process = user.start("timem", "cut", "-d", " ", "-f", "5,6", "/proc/self/stat")
    assert finish(process).stdout.split() == [str(process.pid)] * 2


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_descriptors_stay_closed(user, closing):
    probe = "sh -c 'for n in 0 1 2 3 4; do test -e /proc/$$/fd/$n; x=$x$?; done; echo $x >seen'"
    seen = []
    for wrapper in "", "timem -o run":
        user.run("sh", "-c", f"{wrapper} {probe} {closing}")
        seen.append((user.home / "seen").read_text())
    assert seen[0] == seen[1]
    assert user.json("run.json")["timemory"]["summary"]["complete"]


def test_pipes_end_when_the_command_closes_them(user):
    reader, writer = os.pipe()
    process = user.start("timem", "-o", "run", "bash", "-c",
                         f"exec >&- {writer}>&-; exec work hold", pass_fds=[writer])
    os.close(writer)
    with open(reader) as extra:
        assert read_line(process.stdout) == read_line(extra) == ""
    assert process.poll() is None
    finish(process)


def test_a_closed_stdin_breaks_the_writers_pipe(user):
    process = user.start("timem", "sh", "-c", "exec <&-; echo closed; exec work sleep 60")
    assert read_line(process.stdout) == "closed"
    # The command can get this far before timem, just after the fork, closes its own copy.
    no_reader = select.poll()
    no_reader.register(process.stdin, select.POLLERR)
    assert no_reader.poll(TIME_LIMIT * 1000)
    with pytest.raises(BrokenPipeError):
        process.stdin.write(b"x")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM


def test_a_posix_lock_taken_for_the_job_holds(user):
    with user.write("lock", "").open("w") as held:
        process = user.start("timem", "work", "say", "ready", "hold", pass_fds=[held.fileno()],
                             preexec_fn=lambda: fcntl.lockf(held, fcntl.LOCK_EX))
        read_line(process.stdout)
        with pytest.raises(BlockingIOError):
            fcntl.lockf(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finish(process)


def test_the_command_gets_all_its_arguments(user):
    words = ["-l", "--", "-o", "a b", "", "$HOME;*", "--help"]
    assert user.run("timem", "printf", "<%s>", *words).stdout == "".join(f"<{w}>" for w in words)
    user.write("file", "")
    assert user.run("timem", "ls", "-l").stdout == user.run("ls", "-l").stdout
    assert user.run("timem", "cat", input="piped").stdout == "piped"


def test_a_script_without_an_interpreter_line_runs(user):
    user.write("script", 'echo "$1"', 0o755)
    assert user.run("timem", "./script", "a b").stdout == "a b\n"


def test_the_shell_option(user):
    assert user.run("timem", "-s", "echo a", "|", "tr a b").stdout == "b\n"
    result = user.run("timem", "-s", "bash", "--shell-flags", "-e -o pipefail", "false | true",
                      status=1)
    assert "Exited with status 1" in result.stderr
    assert "use -s" in user.run("timem", "echo a | tr a b", status=127).stderr


@pytest.mark.parametrize("lead", ["exec", "work sleep 0.2 & exec", "trap '' CHLD; exec",
                                  "exec timem"])
@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -TERM $$", -15), ("kill -KILL $$", -9),
    ("kill -PIPE $$", -13), ("kill -64 $$", -64)])
def test_the_ending_is_mirrored(user, lead, script, status):
    user.run("bash", "-c", f"{lead} timem -o run.jsonl sh -c '{script}'", status=status)
    assert user.recording().summary["exit"] == {
        "code": status if status >= 0 else None, "signal": -status if status < 0 else None,
        "core_dumped": False}


def test_a_core_dump_is_the_commands_alone(user):
    if (Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/@"
            or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0):
        pytest.skip("cores do not go to the working folder here")
    result = user.run("sh", "-c", "ulimit -c 20000; mkdir job; exec timem -o run.jsonl "
                      "sh -c 'cd job; kill -SEGV $$'", status=-signal.SIGSEGV)
    assert "SIGSEGV), core dumped" in result.stderr
    assert user.recording().summary["exit"]["core_dumped"]
    assert list(user.home.glob("job/core*")) and not list(user.home.glob("core*"))


def test_commands_that_cannot_run(user):
    user.write("plain", "")
    user.write("orphan", "#!/no/such/shell\n", 0o755)
    for command, status, cause in [("no-such-command", 127, "not found"),
                                   ("./plain", 126, "Permission denied"),
                                   ("./orphan", 127, "interpreter")]:
        stderr = user.run("timem", command, status=status).stderr
        assert cause in stderr and command in stderr and stderr.count("\n") == 1


@pytest.mark.parametrize("lead", ["exec", "true & exec"])
def test_the_job_outlives_timem(user, lead):
    death = signal.SIGKILL
    process = user.start("sh", "-c", f"{lead} timem -o run -f 100 work say ready hold say alive")
    read_line(process.stdout)
    process.send_signal(death)
    assert process.wait(60) == -death
    assert finish(process, -death).stdout == "alive\n"


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs a thread of its own")
def test_best_effort_runs_the_job_when_no_process_is_to_be_had(user):
    limited = ("prlimit", "--nproc=0", "timem")
    assert "cannot start a process" in user.run(*limited, "echo", "ran", status=125).stderr
    assert user.run(*limited, "--best-effort", "echo", "ran").stdout == "ran\n"
