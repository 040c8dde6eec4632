"""--report gnu and --report-format, beside the real GNU time on the same job."""
import os
import re
import shlex

import pytest

from harness import MIB, SANITIZED, finish, read_line

TIME = "/usr/bin/time"
pytestmark = pytest.mark.skipif(not os.path.exists(TIME), reason="GNU time is not installed")

EVERY_LETTER = "|".join(f"{letter}=%{letter}" for letter in "CDEFIKMOPRSUWXZcekprstwx")
ENDINGS = {
    "success": ["true"],
    "failure": ["sh", "-c", "exit 3"],
    "signal": ["sh", "-c", "kill -KILL $$"],
    "not found": ["no-such-program", "x"],
    "not executable": ["/etc/passwd"],
    "odd words": ["true", "two words", "", "'\"", "%e\\n", "a\tb\nc\x1b", "é", b"\xff"],
}


def both(user, gnu_words, our_words, job):
    """Each one's report. The statuses must be the same to a shell."""
    user.run("rm", "-f", "gnu", "ours")
    theirs = user.run(TIME, "-o", "gnu", *gnu_words, *job, status=None).returncode
    ours = user.run("timem", "--report-file", "ours", *our_words, *job, status=None).returncode
    assert (128 - ours if ours < 0 else ours) == theirs
    return [(user.home / name).read_bytes() for name in ("gnu", "ours")]


def shape(report):
    """Hides the digits that differ from run to run, but not their form."""
    def hide(match):
        return re.sub(rb"(?<=[:.])\d\d", b"dd", re.sub(rb"^[1-9]\d*|^0", b"N", match[0]))

    varying = rb"(?:(?<=\b[EFIMOPRSUcew]=)|(?<=seconds\): )|(?<=got: )|(?<=ss\): )|(?<=faults: )" \
        rb"|(?<=switches: )|(?<=puts: )|(?<=Maximum resident set size \(kbytes\): ))[\d:.]+"
    return re.sub(varying, hide, report)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_the_text_is_the_same(user, ending, quiet):
    for gnu_words, our_words in ((["-v"], ["--report", "gnu"]),
                                 (["-f", EVERY_LETTER], ["--report-format", EVERY_LETTER])):
        theirs, ours = both(user, quiet + gnu_words, quiet + our_words, ENDINGS[ending])
        assert shape(ours) == shape(theirs)


@pytest.mark.parametrize("text", ["", "plain é", r"a\tb\nc\\n", "ends\n", "%%x%%", "-x", "{%x}"])
def test_plain_text_and_escapes(user, text):
    theirs = user.run(TIME, "-f", text, "false", status=1)
    assert user.run("timem", "--report-format", text, "false", status=1).stderr == theirs.stderr


@pytest.mark.parametrize("text", ["%z", r"a\qb", "100% sure", "%é", "%{x", "%{}%x"])
def test_best_effort_prints_a_bad_format_as_gnu_time_does(user, text):
    theirs, ours = both(user, ["-f", text], ["--best-effort", "--report-format", text], ["true"])
    assert ours == theirs and b"?" in ours


def test_the_advice_for_portability_gives_its_lines(user):
    error = user.run("timem", "--portability", "false", status=125).stderr
    reports = both(user, ["-p"], shlex.split(error.split("use ")[1]), ["false"])
    assert {re.sub(rb"\d+\.\d\d", b"N", report) for report in reports} == {
        b"real N\nuser N\nsys N\n"}


def figures(user, text, *job):
    reports = both(user, ["-f", text], ["--report-format", text], job)
    return [[float(word) for word in report.split()] for report in reports]


def test_cpu_time_and_faults_agree(user):
    theirs, ours = figures(user, "%U %S %R %w %e", *"work burn 0.2 churn 2000 naps 300".split())
    assert ours[0] + ours[1] >= 0.18
    assert ours[2:4] == pytest.approx(theirs[2:4], rel=0.02, abs=1000 if SANITIZED else 40)
    assert ours[4] >= ours[0] + ours[1]


def test_memory_is_the_largest_process_and_the_name_is_the_sum(user):
    theirs, ours = figures(user, "%M", *"work fork 3 [ touch 64 ] wait".split())
    assert ours == pytest.approx(theirs, abs=1024) and ours[0] > 64 * 1024

    job = user.start("timem", "-f", 100, "--report-format", "%M %{rss_bytes}", "--control=socket",
                     *"work fork 3 [ touch 64 say ready hold ] wait".split())
    assert [read_line(job.stdout) for _ in range(3)] == ["ready"] * 3
    user.run("timem-ctl", "mark", "full", env={"TIMEM_CONTROL_SOCKET": "socket"})
    largest, whole = map(int, finish(job).stderr.split())
    assert largest == pytest.approx(theirs[0], abs=1024) and whole >= 3 * 64 * MIB


def test_storage_agrees(user):
    user.write("data", "")
    job = "dd if=/dev/zero of=data bs=1M count=8 conv=fsync && " \
        "dd if=data iflag=nocache count=0 && cat data >/dev/null && rm data"
    theirs, ours = figures(user, "%I %O", "sh", "-c", job)
    if min(theirs) < 8 * MIB / 512:
        pytest.skip("this folder's file system does not count blocks")
    assert ours == pytest.approx(theirs, rel=0.1)


def test_an_orphan_counts_in_the_names_and_only_with_wait_all_in_the_letters(user):
    job = "sh", "-c", "(work touch 64 burn 0.1 &) | cat"
    assert [report[0] < 32 * 1024 for report in figures(user, "%M", *job)] == [True, True]
    text = "--report-format", "%M %{cpu_ns}"
    assert int(user.run("timem", *text, *job).stderr.split()[-1]) >= 1e8
    assert int(user.run("timem", "--wait-all", *text, *job).stderr.split()[0]) > 64 * 1024
