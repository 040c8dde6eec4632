"""examples/site-wrapper.sh and timem-job keep the spool private, and stay out of the job's way."""
import stat

import pytest
from devices import job, nvidia
from harness import SOURCE, finish, read_line


@pytest.fixture
def wrap(user):
    script = user.write("wrap", (SOURCE / "examples/site-wrapper.sh").read_bytes(), 0o755)

    def run(setup):
        result = user.run("sh", "-c", f"umask 022; {setup}; exec {script} sh -c umask",
                          env={"SITE_TIMEM_DIR": "spool", "SLURM_JOB_USER": "me"})
        assert result.stdout == "0022\n"
        return result.stderr.splitlines()

    return run


@pytest.mark.parametrize("setup, mode", [
    ("mkdir -m 1777 spool", 0o700), ("mkdir -m 3777 spool", 0o2750),
    ("mkdir -p spool/me", 0o700), ("mkdir -m 3777 spool; mkdir spool/me", 0o2750)])
def test_only_the_user_and_the_chosen_group_can_read(user, wrap, setup, mode):
    assert wrap(setup) == []
    assert stat.S_IMODE((user.home / "spool/me").stat().st_mode) == mode
    assert len(list(user.home.glob("spool/me/0/*.jsonl"))) == 1


@pytest.mark.parametrize("setup", [
    ": >spool", "mkdir -m 555 spool", "mkdir spool other; ln -s ../other spool/me",
    "mkdir -p spool/me/0; chmod 500 spool/me/*", "ulimit -f 0"])
def test_a_spool_that_cannot_be_written_costs_one_line(user, wrap, setup):
    assert len(wrap(setup)) == 1
    assert not any(path.stat().st_size for path in user.home.rglob("*.jsonl"))


JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_USER": "me", "SLURM_CPUS_ON_NODE": "1"}
REPORT_END = "Recordings, for timem-report: "


@pytest.fixture
def wrapper(user):
    return user.write("wrap", (SOURCE / "examples/site-wrapper.sh").read_bytes(), 0o755)


def test_the_script_reports_for_its_steps_which_print_nothing(user, wrapper):
    step = f"SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 {wrapper} {wrapper} echo ran"
    result = user.run(wrapper, "sh", "-c", f"{step} 2>&1; exit 3", status=3,
                      env={**JOB, "SITE_TIMEM_DIR": "100%p spool"})
    assert result.stdout == "ran\n" and result.stderr.endswith(f"{REPORT_END}100%p spool/me/7\n")
    assert len(list(user.home.glob("100%p spool/me/7/*"))) == 2


@pytest.mark.parametrize("variable, value", [("SITE_TIMEM", "off"), ("SITE_TIMEM_PROGRAM", "gone")])
def test_the_command_runs_alone(user, wrapper, variable, value):
    result = user.run(wrapper, "echo", "ran",
                      env={**JOB, "SITE_TIMEM_DIR": "spool", variable: value})
    assert (result.stdout, result.stderr) == ("ran\n", "") and not (user.home / "spool").exists()


@pytest.mark.parametrize("word", ["report=mail", "--no-such-option", "alwys", "--help", "-o"])
def test_a_bad_word_of_the_sites_costs_one_line(user, word):
    result = user.run("timem-job", "spool=spool", word, "--", "echo", "ran", env=JOB)
    assert result.stdout == "ran\n" and result.stderr.count("\n") == 1
    assert "this job is not recorded" in result.stderr


def test_help_sends_a_user_to_timem(user):
    assert "use timem." in user.run("timem-job", "--help").stdout


def test_the_users_variables_are_left_to_their_own_timem(user):
    result = user.run("timem-job", "spool=spool", "report=none", "--", "timem", "true",
                      env={**JOB, "TIMEM_OUTPUT": "mine.jsonl", "TIMEM_SAMPLE_FREQ": "50"})
    site, = user.home.glob("spool/me/7/*")
    rates = [user.recording(name).header["config"]["sample_freq"] for name in (site, "mine.jsonl")]
    assert rates == [5, 50] and result.stderr.count("mine.jsonl") == 1


def test_granted_gpus_are_recorded(user):
    user.run("timem-job", "spool=spool", "--", *job(": >>nv/polls; polled; polled"),
             env={**JOB, **nvidia(user, 2), "SLURM_GPUS_ON_NODE": "2"})
    run = user.recording(*user.home.glob("spool/me/7/*"))
    assert len(run.header["gpus"]) == 2 and run.totals["gpu1_busy_ns"] is not None


def test_the_job_does_not_wait_for_a_driver_that_hangs(user):
    """Had timem waited, it would have given up with "did not answer"."""
    result = user.run("timem-job", "spool=spool", "report=none", "--", "true",
                      env={**JOB, **nvidia(user, 1, {"fault": "hang"}), "SLURM_GPUS_ON_NODE": "1"})
    assert "the driver took longer than the command" in result.stderr
    assert user.recording(*user.home.glob("spool/me/7/*")).summary["exit"]["code"] == 0


def test_a_nextflow_task_is_recorded_once_under_its_processs_name(user, wrapper):
    """A stand-in for the two files that Nextflow writes; with tracing on, it nests the shell."""
    user.write(".command.sh", "echo ran")
    user.write(".command.run", f"### name: 'RNA:ALIGN (s 1)'\n{wrapper} bash -ue $PWD/.command.sh")
    result = user.run(wrapper, "bash", "-ue", user.home / ".command.run",
                      env={"SITE_TIMEM_DIR": "spool"})
    assert (result.stdout, result.stderr) == ("ran\n", "")
    assert user.recording(*user.home.glob("spool/*/*/*")).header["job"]["name"] == "RNA:ALIGN"


@pytest.mark.parametrize("variables, job_id", [
    ({"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "2"}, "7"), ({"_CONDOR_JOB_AD": "ad"}, "7.0")])
def test_it_starts_a_job_as_lsf_and_htcondor_would_ask(user, wrapper, variables, job_id):
    """A stand-in for each: their variables, and a TERM for the wrapper's pid alone."""
    user.write("ad", "ClusterId = 7\nProcId = 0\n")
    script = user.write("job", "#!/bin/sh\ntrap 'kill $!; exit 85' TERM\n"
                               'sleep 60 & echo "$1"; wait\n', 0o755)
    process = user.start(wrapper, script, "a  b", env={"SITE_TIMEM_DIR": "spool", **variables})
    assert read_line(process.stdout) == "a  b"
    process.terminate()
    assert finish(process, 85).stderr.endswith(f"/{job_id}\n")
