"""Reports never destroy a recording or hold timem up, and no input holds timem-report up."""
import gzip
import json
import os
import zlib
from contextlib import suppress

import pytest
from harness import FIXTURES, TIME_LIMIT, finish, needs_zlib

LINES = (FIXTURES / "version1.jsonl").read_bytes()
DOCUMENT = (FIXTURES / "version1.json").read_bytes()


@pytest.mark.parametrize("name, content", [
    ("old.jsonl", LINES), ("old.jsonl", LINES[:200]), ("old.txt", DOCUMENT),
    ("old.json", json.dumps(json.loads(DOCUMENT), indent=2, sort_keys=True)),
    pytest.param("old.jsonl.gz", gzip.compress(LINES), marks=needs_zlib),
    pytest.param("old.json.gz", gzip.compress(DOCUMENT), marks=needs_zlib)], ids=range(6))
def test_timem_report_never_writes_over_a_recording(user, name, content):
    user.record("sleep", "0.01")
    before = user.write(name, content).read_bytes()
    for command in ("summary", "summary --json", "plot", "export --format csv",
                    "export --format jsonl", "repair"):
        result = user.run("timem-report", *command.split(), "-o", name, "run.jsonl", status=2)
        assert f"{name} is a recording" in result.stderr
    assert (user.home / name).read_bytes() == before


@pytest.mark.parametrize("command", ["summary --json", "export --format trace", "repair",
                                     "export --format json", "export --format jsonl"])
def test_timem_report_replaces_its_own_result(user, command):
    user.record("sleep", "0.01")
    for _ in range(2):
        user.run("timem-report", *command.split(), "-o", "out.json", "run.jsonl")


def test_a_report_file_is_never_a_recording(user):
    path = user.write("old.jsonl", LINES)
    assert "'old.jsonl': it is a recording" in user.run(
        "timem", "--report-file", "old.jsonl", "true", status=125).stderr
    assert "totals" in user.run("timem", "--best-effort", "--report-file", path, "true").stderr
    assert path.read_bytes() == LINES


def fill(pipe):
    os.set_blocking(pipe, False)
    with suppress(BlockingIOError):
        while os.write(pipe, b"x" * 4096):
            pass
    os.set_blocking(pipe, True)


def test_a_stalled_report_file_does_not_hold_timem(user):
    user.run("mkfifo", "pipe")
    pipe = os.open(user.home / "pipe", os.O_RDWR)
    fill(pipe)
    job = ("work", "exit", "3")
    named = user.start("timem", "--report-file", "pipe", *job)
    inherited = user.start("timem", "--report-file", "/dev/stdout", *job, stdout=pipe)
    with_stderr = user.start("timem", "--report-file", "/dev/stderr", *job, stderr=pipe)
    for process in named, inherited:
        stderr = finish(process, 3).stderr
        assert "timed out; the report follows" in stderr and "totals" in stderr
    assert with_stderr.wait(TIME_LIMIT) == 3
    os.close(pipe)


@needs_zlib
@pytest.mark.parametrize("start, blank", [
    (b"", b" "), (b"", b"\n"), (b'{"a":"', b" "), (b'{"timemory":', b"\t"), (LINES, b" "),
    (LINES[:LINES.index(b"\n") + 1], b"\n"), (LINES[:LINES.index(b"\n") + 9], b"\0"),
    (DOCUMENT[:DOCUMENT.index(b"\n") + 1], b" ")], ids=range(8))
def test_endless_blanks_are_refused(user, start, blank):
    """Unpacked, they are 64 GiB."""
    member = zlib.compress(blank * (16 << 20), 9, wbits=31)
    user.write("run.jsonl.gz", gzip.compress(start) + member * 4096)
    for command in "summary", "export --format=csv", "repair":
        stderr = user.run("timem-report", *command.split(), "run.jsonl.gz", status=2).stderr
        assert "run.jsonl.gz" in stderr and (blank == b"\0" or "16 MiB" in stderr)
