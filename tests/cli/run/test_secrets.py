"""Credentials on a command line reach the job, and nothing that timem writes or prints."""
import pytest
from harness import finish, read_line

SECRET = "hunter2"
WORDS = ["--password", SECRET, f"API_TOKEN={SECRET}", f"db://me:{SECRET}@host/x", "--key=2"]
MASKED = ["--password", "***", "API_TOKEN=***", "db://me:***@host/x", "--key=2"]


def assert_no_leak(user, *texts):
    files = [path for path in user.home.rglob("*") if path.is_file()]
    for text in *texts, *map(str, files), *(path.read_text(errors="replace") for path in files):
        assert SECRET not in text


@pytest.mark.parametrize("name", ["run.json", "run.jsonl"])
@pytest.mark.parametrize("report", [["--report", "gnu"], ["--report", "summary"], ["-v", "2"]])
def test_the_job_alone_gets_the_secrets(user, name, report):
    result = user.run("timem", "-o", name, *report, "--", "echo", *WORDS)
    assert result.stdout.split() == WORDS
    assert_no_leak(user, result.stderr)
    assert " ".join(MASKED) in user.run("timem-report", "summary", name, env={"COLUMNS": "200"}
                                        ).stdout.replace("'", "")


def test_a_script_and_the_default_name(user):
    result = user.run("timem", "-s", "-o", "--", f"TOKEN={SECRET} printenv TOKEN")
    assert result.stdout == SECRET + "\n"
    assert_no_leak(user, result.stderr)


def test_a_command_that_cannot_start(user):
    result = user.run("timem", f"TOKEN={SECRET}", "true", status=127)
    assert "'TOKEN=***': command not found" in result.stderr


def test_the_commands_of_a_job_and_its_marks(user):
    """The long argument puts the cut between the option and its value."""
    script = ('timem-ctl mark "login --token $S"; '
              'sh -c "work burn 0.5; :" sh "$A" --password "$S" "$B"; :')
    recording = user.record("--commands", "--control", "sh", "-c", script,
                            env={"S": SECRET, "A": "a" * 3000, "B": "b" * 2028})
    assert any("***" in (event["arguments"] or []) for event in recording.of_type("process"))
    assert [mark["text"] for mark in recording.of_type("mark")] == ["login --token ***"]
    assert_no_leak(user, recording.stderr)


def test_a_process_that_was_attached_to(user):
    job = user.start("sh", "-c", "echo up; read line", "sh", *WORDS)
    read_line(job.stdout)
    recording = user.record("-p", job.pid, "--duration", "0.3", "--commands")
    finish(job, status=None)
    assert recording.header["command"][4:] == MASKED
    assert_no_leak(user, recording.stderr)


@pytest.mark.parametrize("name", ["run.json", "run.jsonl"])
def test_an_old_recording_is_masked_when_it_is_read(user, name):
    user.run("timem", "--commands", "-o", name, "sh", "-c", "work burn 0.3; :", "--token", "x")
    old = user.write(name, (user.home / name).read_text().replace('"***"', f'"{SECRET}"'))
    assert SECRET in old.read_text()
    user.run("timem-report", "plot", "-o", "page.html", name)
    outputs = [user.run("timem-report", *words, name).stdout for words in (
        ["summary", "--all"], ["summary", "--json"], ["export", "--format", "json"],
        ["export", "--format", "jsonl"])]
    old.unlink()
    assert_no_leak(user, *outputs)
