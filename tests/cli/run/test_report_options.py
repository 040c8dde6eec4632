"""--report, --report-format and --report-file. test_gnu_time.py has the comparisons."""
import fcntl
import os
import pty
import re

import pytest

from harness import MIB, finish, read_line

RAN = "--", "echo", "ran"


def text_of(user, name):
    return (user.home / name).read_text()


def rank(number, size):
    return {"OMPI_COMM_WORLD_RANK": str(number), "OMPI_COMM_WORLD_SIZE": str(size)}


@pytest.mark.parametrize("words, remedy", [
    (["-f", "%e"], "--report-format"), (["-f%e %M"], "--report-format"),
    (["--format=took %E"], "--report-format"), (["--report", "%e"], "--report-format"),
    (["-a", "-o", "log"], "--report-file"), (["-ao", "log"], "--report-file"),
    (["--append"], "--report-file"), (["--portability"], "'real %e"), (["-p"], "'real %e"),
    (["-p", "ls"], "'real %e"), (["-V"], "--version"), (["--report", "ls"], "classic, summary"),
    (["--report-file", "-"], "/dev/stdout"), (["--report-file="], "not a file's name"),
    (["--report-format", "%z"], "'%z' is not a specifier"), (["--report-format", "5%"], "%%"),
    (["--report-format", r"\r"], r"'\r' is not one of"), (["--report-format", "\\"], "not one of"),
    (["--report-format", "%{rss"], "'}'"), (["--report-format", "%{}"], "needs a name"),
    (["--report-format", "%{" + "x" * 9000 + "}"], "needs a name"),
    (["--report-format", "%{rs} %{t_ns} %{cycles}"], "called rs, cycles;"),
    (["--report-file", "/no/such/log"], "Permission denied"),
    (["--report-file", "."], "Is a directory"), (["--report-file", "/dev/fd/9"], "Bad file"),
    (["--report-file", "./run.jsonl", "-o", "run.jsonl"], "it is the recording"),
])
def test_a_mistake_is_refused_before_the_job_in_one_line(user, words, remedy):
    result = user.run("timem", *words, *RAN, status=125)
    assert remedy in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_verbose_keeps_its_meaning_and_points_the_way(user):
    result = user.run("timem", "-v", "true")
    assert "--report gnu" in result.stderr and "Measurement totals" in result.stderr


def test_every_name_gives_the_total_of_the_recording(user):
    words = "-e", "page-faults", "--pss", "--", "work", "touch", 8, "write", 1
    names = [name for name in user.record(*words).totals if name != "counters"]
    text = "".join(f"%{{{name}}} " for name in [*names, "page-faults", "cpu", "TIME"])
    run = user.record("--report-file", "log", "--report-format", text, *words)
    totals = run.totals
    expected = [*map(totals.get, names), totals["counters"]["page-faults"],
                totals["user_ns"] + totals["system_ns"], totals["t_ns"]]
    assert text_of(user, "log").split() == ["null" if n is None else str(n) for n in expected]


def test_what_this_run_does_not_measure_is_null_and_warned_of(user):
    text = "%{rss_bytes} %{pss_bytes} %{gpu12_busy_ns} %{PAPI_TOT_CYC} %{job} %{rank}"
    result = user.run("timem", "-f", 0, "--disable-papi", "--report-format", text, "true")
    warning, report = result.stderr.splitlines()
    assert "pss_bytes, gpu12_busy_ns, PAPI_TOT_CYC" in warning
    assert report == "null null null null null 0"


def test_summary_is_the_first_screen_of_timem_report(user):
    run = user.record("--report", "summary", "--advice", "--", "work", "exit", 3, status=3)
    later = user.run("timem-report", "summary", "run.jsonl").stdout.splitlines()
    lines = run.stderr.splitlines()
    assert lines[1:4] == later[:3] and "exited with status 3" in lines[3]
    assert len(set(lines) - {""}) == len([line for line in lines if line])


@pytest.mark.parametrize("words, report", [
    ("--report none", ""), ("-q -o run --report summary", ""), ("-q -o run --report-format=x", "x"),
    ("--report-format=x --report none", ""), ("--report NONE --report-format=x", "x")])
def test_silence_and_the_later_option(user, words, report):
    assert user.run("timem", *words.split(), "--", "true").stderr.strip() == report


def test_silence_does_not_hold_if_the_recording_is_lost(user):
    result = user.run("timem", "--report", "none", "--best-effort", "-o", "/no/such/run", *RAN)
    assert "Measurement totals" in result.stderr


def test_variables_give_way_to_options(user):
    variables = {"TIMEM_REPORT_STYLE": "gnu", "TIMEM_REPORT_FILE": "log", "TIME": "no"}
    assert user.run("timem", "true", env=variables).stderr == ""
    assert text_of(user, "log").startswith('\tCommand being timed: "true"\n')
    variables.update(TIMEM_REPORT_FORMAT="%C", TIMEM_REPORT_FILE="")
    assert user.run("timem", "true", env=variables).stderr == "true\n"
    assert user.run("timem", "--report", "none", "true", env=variables).stderr == ""


@pytest.mark.parametrize("words, label", [
    ("--advice", "Measurement totals"), ("-q -o run", "Measurement totals"),
    ("--report summary", "Result"), ("--report gnu", "Exit status: 3")])
def test_the_file_is_appended_to_and_stderr_stays_the_jobs(user, words, label):
    user.write("log", "earlier\n")
    result = user.run("timem", "--report-file", "log", *words.split(), "--", "sh", "-c",
                      "echo mine >&2; ls /proc/$$/fd; exit 3", status=3)
    assert result.stderr == "mine\n" and result.stdout.split() == ["0", "1", "2"]
    assert text_of(user, "log").startswith("earlier\n") and label in text_of(user, "log")


def test_ranks_share_a_file_without_mixing(user):
    text = "%{rank} on %{host}\n" * 600
    jobs = [user.start("timem", "--report-file", "out/log.txt", "--report-format", text, "work",
                       "say", "ready", "hold", env=rank(number, 8)) for number in range(8)]
    assert [read_line(job.stdout) for job in jobs] == ["ready"] * 8
    for job in jobs:
        job.stdin.close()
        job.stdin = None
    assert [finish(job).stderr for job in jobs] == [""] * 8
    assert sorted(text_of(user, "out/log.txt").split("\n\n")[:-1]) == [
        "\n".join([f"{number} on {os.uname().nodename}"] * 600) for number in range(8)]


def test_the_name_takes_placeholders(user):
    result = user.run("timem", "--report-file", "%j/%r-%s-%p%%.json", "sh", "-c", "echo $$",
                      env={**rank(1, 2), "SLURM_JOB_ID": "77"})
    assert "totals" in text_of(user, f"77/1-2-{result.stdout.strip()}%.json")


def test_streams_are_shared_with_the_job(user):
    words = "timem --report-format report --report-file"
    assert user.run(*words.split(), "/dev/stdout", *RAN).stdout == "ran\nreport\n"
    user.run("sh", "-c", f"{{ {words} /dev/fd/3 echo ran; echo after; }} >log 3>&1")
    assert text_of(user, "log") == "ran\nreport\nafter\n"


def test_a_pipe_may_get_its_reader_late(user):
    user.run("mkfifo", "pipe")
    words = "timem --report-format report --report-file pipe work say ready hold".split()
    assert user.run(*words).stderr.endswith("the report follows\nreport\n")
    job = user.start(*words)
    read_line(job.stdout)
    with open(os.open(user.home / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert finish(job).stderr == "" and pipe.read() == b"report\n"


def test_the_job_may_delete_the_file_and_its_folder(user):
    user.run("timem", "--report-format", "%x", "--report-file", "out/log", "rm", "-r", "out")
    assert text_of(user, "out/log") == "0\n"


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("name, cause", [("/dev/full", "No space"), ("log", "File too large")])
def test_a_failed_write_keeps_the_report_and_the_status(user, name, cause, status):
    earlier = "x" * MIB
    user.write("log", earlier)
    result = user.run("prlimit", f"--fsize={MIB + 4}", "timem", "--strict", "-q", "--report-file",
                      name, "--report-format", "status %x", "work", "exit", status, status=status)
    assert cause in result.stderr and result.stderr.endswith(f"\nstatus {status}\n")
    assert text_of(user, "log") == earlier


def test_best_effort_reports_to_stderr_instead(user):
    result = user.run("timem", "--best-effort", "--report-file", "/no/such/log", *RAN)
    assert "warning" in result.stderr and "totals" in result.stderr and result.stdout == "ran\n"


@pytest.mark.deep
def test_a_lock_that_is_never_given_up_only_delays_the_report(user):
    with open(user.write("log", ""), "a") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        user.run("timem", "--report-format", "%x", "--report-file", "log", "true")
    assert text_of(user, "log") == "0\n"


def test_a_terminal_gets_no_control_characters_and_a_file_no_colour(user):
    ours, theirs = pty.openpty()
    options = dict(stderr=theirs, env={"TERM": "xterm"})
    user.run("timem", "--report-file", "log", "true", **options)
    user.run("timem", "--report-format", "%C", "true", "\x1b[2J", **options)
    assert os.read(ours, 100) == b"true \\x1b[2J\r\n" and "\x1b" not in text_of(user, "log")
    os.close(ours)
    os.close(theirs)


def test_an_attachment_has_no_status(user):
    job = user.start("work", "touch", 32, "say", "ready", "hold")
    read_line(job.stdout)
    result = user.run("timem", "-p", job.pid, "--duration", 0.05, "--report-file", "/dev/stdout",
                      "--report-format", "%C|%x|%M")
    memory = re.fullmatch(r"work touch 32 say ready hold\|\?\|(\d+)\n", result.stdout)[1]
    assert 32 * 1024 <= int(memory) < 48 * 1024
    finish(job)
