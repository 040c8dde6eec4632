"""What happens to a file that already has the recording's name."""
import gzip
import json
import os
import signal

import pytest
from harness import FIXTURES, fault, finish, needs_zlib, read_line, read_unpacked, wait_until

HOLD = ("work", "say", "ready", "hold")
OLD = (FIXTURES / "version1.jsonl").read_bytes()
MPIRUN = "SLURM_JOB_ID=7 OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_NAMESPACE="
every_suffix = pytest.mark.parametrize(
    "suffix", [".json", ".jsonl", pytest.param(".jsonl.gz", marks=needs_zlib)])
every_file_system = pytest.mark.parametrize("file_system", ["", "notmpfile"])


def srun(rank=0, size=1, step=0):
    return (f"SLURM_JOB_ID=7 SLURM_STEP_ID={step} SLURM_PROCID={rank} "
            f"SLURM_STEP_NUM_TASKS={size} ")


def variables(words):
    return dict(word.split("=", 1) for word in words.split())


def header_of(path):
    text = read_unpacked(path).decode()
    return json.JSONDecoder().raw_decode(text, text.index('{"type":"header"'))[0]


def last_words(folder):
    """The last word of the command in each of a folder's files."""
    return {path.name: header_of(path)["command"][-1] for path in folder.iterdir()
            if path.is_file()}


def snapshot(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns, path.stat().st_mode,
                        path.read_bytes()) for path in folder.iterdir()}


@pytest.mark.parametrize("name, content, mode, reason", [
    ("run.json", b'{"important": 1}', 0o644, "is not a recording"),
    ("run.json", b'{"timemory": {"wall_clock": {"type": "timem"}}}', 0o644, "is not a recording"),
    ("run.jsonl", b'{"type":"header","columns":[]}\n', 0o644, "is not a recording"),
    ("run.jsonl", OLD, 0o444, "is read-only"),
    ("run.jsonl", b"", 0o444, "is read-only"),
    ("run.jsonl", OLD, 0o200, "Permission denied"),
    pytest.param("run.jsonl.gz", gzip.compress(b"data"), 0o644, "is not a recording",
                 marks=needs_zlib),
], ids=range(7))
def test_other_files_are_never_replaced(user, name, content, mode, reason):
    path = user.write(name, content, mode)
    result = user.run("timem", "-o", name, "echo", "started", status=125)
    assert f"'{name}'" in result.stderr and reason in result.stderr and result.stdout == ""
    assert os.listdir(user.home) == [name]

    other = name.replace("run", "run.2")
    said = user.run("timem", "--best-effort", "-o", name, "true").stderr
    assert f"recording to '{other}'" in said and said.count(other) == 2
    assert header_of(user.home / other)["command"] == ["true"]
    assert path.stat().st_mode & 0o777 == mode
    path.chmod(0o644)
    assert path.read_bytes() == content


@pytest.mark.parametrize("content", [
    b"", OLD, OLD[:100], (FIXTURES / "version1.json").read_bytes(),
    b'{\n  "timemory": {\n    "command_line": ["timem", "%s"],\n    "timem": []}}' % (b"x" * 99999),
], ids=["empty", "jsonl", "torn", "json", "timemory"])
@every_file_system
def test_a_recording_is_replaced_and_keeps_its_mode(user, content, file_system):
    path = user.write("run.json", content, 0o600)
    assert user.run("timem", "-q", "-o", "run", "true", env=fault(user, file_system)).stderr == ""
    assert last_words(user.home) == {"run.json": "true"} and path.stat().st_mode & 0o777 == 0o600


def test_the_old_recording_is_deleted_while_the_job_runs(user):
    user.write("run.jsonl", OLD)
    process = user.start("timem", "-o", "run.jsonl", "--flush-interval", "1000", *HOLD)
    read_line(process.stdout)
    wait_until(lambda: os.listdir(user.home) == ["run.jsonl"])
    process.kill()
    finish(process, -signal.SIGKILL)
    assert last_words(user.home) == {"run.jsonl": "hold"}


@every_file_system
@pytest.mark.parametrize("command, status", [("nothing", 127), ("./data", 126), ("./script", 127)])
def test_nothing_is_replaced_if_the_command_cannot_start(user, file_system, command, status):
    user.run("timem", "-v", "2", "-o", "run.jsonl", "sleep", "0.01")
    user.write("data", "")
    user.write("script", "#!/no/such/shell\n", 0o755)
    before = snapshot(user.home)
    user.run("timem", "-v", "2", "-o", "run.jsonl", command, status=status,
             env=fault(user, file_system))
    assert snapshot(user.home) == before and "run.txt" in before


def test_the_sample_log_replaces_only_a_sample_log(user):
    for word in "first", "second":
        user.run("timem", "-v", "2", "-o", "run.jsonl", "echo", word)
    assert sorted(os.listdir(user.home)) == ["run.jsonl", "run.txt"]
    user.write("run.txt", "my notes")
    before = snapshot(user.home)
    assert "'run.txt'" in user.run("timem", "-v", "2", "-o", "run.jsonl", "true", status=125).stderr
    assert snapshot(user.home) == before


@every_suffix
@pytest.mark.parametrize("first, second, words, tag", [
    ("SLURM_JOB_ID=7", "SLURM_JOB_ID=7 SLURM_RESTART_COUNT=1", "attempt 0 of this job", "attempt0"),
    ("AWS_BATCH_JOB_ID=a AWS_BATCH_JOB_ATTEMPT=2", "AWS_BATCH_JOB_ID=a AWS_BATCH_JOB_ATTEMPT=3",
     "attempt 1 of this job", "attempt1"),
    ("PBS_JOBID=7.srv", "PBS_JOBID=7.srv", "another run of this job", "2"),
    (srun(step=0), srun(step=1), "step 0 of this job", "step0"),
    (srun(step="../x"), srun(step=1), "another step of this job", "2"),
    ("SLURM_JOB_ID=7", srun(), "another step of this job", "2"),
    (MPIRUN + "41", MPIRUN + "42", "another step of this job", "2"),
    (srun(0, 2), srun(1, 2), "rank 0 of this job", "rank0"),
    ("LSB_JOBID=7 LSB_JOBINDEX=1", "LSB_JOBID=7 LSB_JOBINDEX=2", "task 1 of this array", "task1"),
    (srun(), srun(), None, None),
    (srun(), srun(step=1) + "SLURM_JOB_ID=8", None, None),
    ("", srun(), None, None),
], ids=range(12))
def test_another_part_of_the_job_is_renamed(user, suffix, first, second, words, tag):
    """The %p stands for a pid that two nodes share: it keeps the rank out of the name."""
    def record(environment, word):
        # A session's start is known only to a tick of the clock.
        return user.run("timem", "-q", "-o", "%p/../run" + suffix, "sh", "-c", "sleep 0.02", word,
                        env=variables(environment)).stderr

    assert record(first, "first") == ""
    said = record(second, "second")
    expected = {"run" + suffix: "second"}
    if words:
        expected[f"run.{tag}{suffix}"] = "first"
        assert f"held {words}, which is now" in said and f"run.{tag}{suffix}'" in said
    assert last_words(user.home) == expected and said.count("\n") == len(expected) - 1


def test_a_script_replaces_its_own_run_where_attempts_have_no_number(user):
    script = "timem -q -o run true first; timem -q -o run true second"
    assert user.run("sh", "-c", script, env={"PBS_JOBID": "7.srv"}).stderr == ""
    assert last_words(user.home) == {"run.json": "second"}
    assert header_of(user.home / "run.json")["job"]["attempt"] is None


@every_suffix
def test_killed_attempts_with_long_commands_are_kept_and_found(user, suffix):
    for attempt in range(3):
        process = user.start("timem", "-o", "runs/%j" + suffix, "sh", "-c", "echo ready; read _",
                             *["x" * 100000] * 4, attempt,
                             env={"SLURM_JOB_ID": "7", "SLURM_RESTART_COUNT": str(attempt)})
        read_line(process.stdout)
        process.kill()
        finish(process, -signal.SIGKILL)
    names = [f"7.attempt0{suffix}", f"7.attempt1{suffix}", f"7{suffix}"]
    assert last_words(user.home / "runs") == dict(zip(names, "012"))
    assert [header_of(user.home / "runs" / name)["job"]["attempt"] for name in names] == [0, 1, 2]


@pytest.mark.parametrize("file_system, names, words", [
    ("", ["run.jsonl", "run.step1.jsonl"], "is being written by step 0 of this job"),
    ("notmpfile", ["run.jsonl", "run.step1.jsonl"], "is being written by step 0 of this job"),
    ("nolocks", ["run.step0.jsonl", "run.jsonl"], "held step 0 of this job")])
def test_a_step_that_still_runs_loses_nothing(user, file_system, names, words):
    steps = []
    for step in 0, 1:
        steps.append(user.start("timem", "-q", "-o", "run.jsonl", *HOLD,
                                env={**variables(srun(step=step)), **fault(user, file_system)}))
        read_line(steps[-1].stdout)
    first, second = (finish(process).stderr for process in steps)
    assert first == "" and words in second and second.count("\n") == 1
    assert sorted(os.listdir(user.home)) == sorted(names)
    for step, name in enumerate(names):
        recording = user.recording(name)
        assert recording.header["job"]["step"] == str(step) and recording.summary["complete"]


@pytest.mark.parametrize("file_system", ["", "notmpfile", "notmpfile nolocks"])
def test_tasks_that_start_together_under_one_name_are_all_kept(user, file_system):
    user.write("run.jsonl", OLD)
    array = {"LSB_JOBID": "7", **fault(user, file_system)}
    tasks = [user.start("timem", "-q", "-o", "run.jsonl", "true", task,
                        env={**array, "LSB_JOBINDEX": str(task)})
             for task in range(1, 33)]
    for process in tasks:
        finish(process)
    found = last_words(user.home)
    assert sorted(map(int, found.values())) == list(range(1, 33)) and "run.jsonl" in found


def start_held_at_rename(user, file_system, *arguments, env):
    user.write("stall", "")
    process = user.start("timem", "-q", *arguments,
                         env={**env, **fault(user, "rename " + file_system)})
    assert read_line(process.stderr) == "renaming"
    return process


@every_suffix
@every_file_system
def test_a_task_that_takes_the_name_at_the_last_moment_is_kept(user, suffix, file_system):
    """Writing in place stands for a new file that got the inode number of a deleted one."""
    name = "run" + suffix
    user.run("timem", "-o", name, "true", "old")
    user.run("timem", "-o", "other" + suffix, "true", "1",
             env=variables("LSB_JOBID=7 LSB_JOBINDEX=1"))
    process = start_held_at_rename(user, file_system, "-o", name, "true", "2",
                                   env=variables("LSB_JOBID=7 LSB_JOBINDEX=2"))
    (user.home / name).write_bytes((user.home / ("other" + suffix)).read_bytes())
    (user.home / "stall").unlink()
    finish(process)
    assert last_words(user.home) == {name: "2", "run.task1" + suffix: "1", "other" + suffix: "1"}


@every_file_system
def test_other_data_that_takes_the_name_at_the_last_moment_is_kept(user, file_system):
    path = user.write("run.jsonl", OLD)
    process = start_held_at_rename(user, file_system, "-o", "run.jsonl", "true", env={})
    path.write_text("data")
    (user.home / "stall").unlink()
    assert "is not a recording" in finish(process, 125).stderr
    assert os.listdir(user.home) == ["run.jsonl"] and path.read_text() == "data"


@every_file_system
def test_a_command_that_cannot_start_puts_nothing_back_over_another_file(user, file_system):
    path = user.write("run.jsonl", OLD)
    user.write("script", "#!/no/such/shell\n", 0o755)
    user.write("stall-again", "")
    process = start_held_at_rename(user, file_system, "-o", "run.jsonl", "./script", env={})
    (user.home / "stall").unlink()
    assert read_line(process.stderr) == "renaming"
    path.unlink()
    path.write_text("data")
    (user.home / "stall").unlink()
    assert "which is now 'run.2.jsonl'" in finish(process, 127).stderr
    assert sorted(os.listdir(user.home)) == ["run.2.jsonl", "run.jsonl", "script"]
    assert path.read_text() == "data" and (user.home / "run.2.jsonl").read_bytes() == OLD


def test_a_file_that_the_job_puts_under_the_name_is_kept(user):
    said = user.run("timem", "-o", "run.jsonl", "sh", "-c", "rm run.jsonl; echo data > run.jsonl")
    assert (user.home / "run.jsonl").read_text() == "data\n"
    assert user.recording("run.2.jsonl").summary["complete"]
    assert said.stderr.count("run.2.jsonl") == 2


@pytest.mark.parametrize("words, attempt", [
    ("", None), ("SLURM_RESTART_COUNT=2", None), ("LSB_JOBID=7", None), ("SLURM_JOB_ID=7", 0),
    ("SLURM_JOB_ID=7 SLURM_RESTART_COUNT=x", None), ("_CONDOR_JOB_AD=ad", 2),
    ("AWS_BATCH_JOB_ID=a AWS_BATCH_JOB_ATTEMPT=1", 0)])
def test_the_attempt_is_recorded_where_it_is_told(user, words, attempt):
    user.write("ad", "ClusterId = 7\nNumJobStarts = 2\nProcId = 0\n")
    assert user.record("true", env=variables(words)).header["job"]["attempt"] == attempt
