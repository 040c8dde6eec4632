"""The Slurm plug-in. Each command is slow here, so a job's script tries several things."""
import json
import re

import pytest
from machine import Guest, wait_until

PLUGIN = "optional /usr/local/lib/timem/spank_timem.so"
SPOOL = "/var/spool/timem"
REPORT_END = "Recordings, for timem-report: "


@pytest.fixture
def site(slurm, guest):
    """site(WORDS) writes the plug-in's line. Slurm reads it anew for every step."""
    def configure(words=""):
        guest.shell(f"echo {PLUGIN} {words} >/etc/slurm/plugstack.conf")

    guest.shell(f"rm -rf {SPOOL}; install -d -m 1777 {SPOOL}")
    configure()
    yield configure
    guest.shell("rm /etc/slurm/plugstack.conf")


def run_job(slurm, guest, script, *options):
    """Returns the job's id and its output."""
    guest.write("job", f"#!/bin/sh\n{script}")
    job = slurm.submit(guest, "--output=out", *options, "job")
    slurm.wait_for_empty_queue()
    return job, guest.read("out")


def recorded(guest, job):
    """The step of each of the job's recordings."""
    names = guest.shell(f"cd {SPOOL}/{guest.name}/{job} 2>/dev/null || exit 0; echo *").split()
    return [name.split(".")[0] for name in names]


def summarize(guest, *words, **options):
    return json.loads(guest.run("timem-report", "summary", "--json", *words, **options).stdout)


def test_two_users_get_their_verdicts_and_the_administrator_the_week(slurm, guest, site):
    site("always")
    other = Guest(guest.machine, guest.host_folder, "other")
    serial, output = run_job(slurm, guest, "#SBATCH -c 2 -J fit\nwork burn 4 say done\n")
    print(output)
    assert output.startswith("done\n") and "\nSerial: " in output and "--cpus-per-task=1" in output

    mpi, output = run_job(slurm, other, """#SBATCH -n 2 --mem=200M -J solve
        srun --mpi=pmi2 mpi_sum
        srun --mpi=pmi2 mpi_sum
        srun -n 1 work touch 400""")
    print(output)
    assert output.startswith("sum 3\nsum 3\n") and output.count(REPORT_END) == 1
    assert "Out of memory" in output and "\nSerial: " not in output and "Only srun" not in output
    assert int(re.search(r"--mem=(\d+)M", output)[1]) > 200 and "--ntasks=2" in output
    assert "--cpus-per-task=1 --time=00:10:00" in output
    assert recorded(other, mpi) == ["script", "step0", "step0", "step1", "step1", "step2"]

    for reader, owner in (guest, other), (other, guest):
        assert "denied" in reader.run("ls", f"{SPOOL}/{owner.name}", status=2).stderr
    week = "--since", "7d", "--by", "user", SPOOL
    groups = summarize(guest, *week, privileged=True)["groups"]
    assert sorted(group["key"] for group in groups) == ["other", "user"]
    guest.run("timem-report", "summary", *week, "-o", "week.html", privileged=True)
    page = guest.read("week.html")
    (guest.host_folder / "week.html").write_text(page)
    assert all(word in page for word in ("fit", "solve", "other", "out_of_memory", "serial"))


def test_the_users_choice_reaches_the_steps(slurm, guest, site):
    steps = "srun --export=NONE /bin/true; srun --timem=off true; srun --timem true"
    job, output = run_job(slurm, guest, steps, "--timem")
    assert recorded(guest, job) == ["script", "step0", "step2"] and output.count(REPORT_END) == 1
    job, output = run_job(slurm, guest, "srun true")
    assert (recorded(guest, job), output) == ([], "")
    site("always")
    job, output = run_job(slurm, guest, "#SBATCH --timem=off\nsrun true")
    assert (recorded(guest, job), output) == ([], "")
    assert "Invalid --timem" in guest.run("srun", "--timem=maybe", "true", status=255).stderr


def test_srun_reports_a_job_of_its_own(slurm, guest, site):
    result = guest.run("srun", "--timem", "-n", 2, "sh", "-c", "echo ran; exit 3", status=3)
    assert result.stdout == "ran\n" * 2
    assert result.stderr.count(REPORT_END) == 1 and "2 ranks" in result.stderr


TRANSPARENCY = r"""
printf '0 echo first %%t\n1 sh fails\n' >programs; echo 'exit 5' >fails
echo 'echo no interpreter' >plain; chmod +x plain; mkdir -p copies
try() { srun -Q "$@" 2>/dev/null; echo "status $?"; }
try -n 1 sh -c 'umask; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; kill -USR1 $$'
try -n 2 --multi-prog programs
try -n 1 --bcast=$PWD/copies/ /bin/echo copied
try -n 1 missing
try -n 1 plain
try -n 1 env | grep -c -e ^TIMEM -e ^SITE
try -n 1 --pty sh -c 'tty -s && exit 7' <>/dev/ptmx
"""


def test_tasks_behave_as_they_do_bare(slurm, guest, site):
    site("report=none")
    _, bare = run_job(slurm, guest, TRANSPARENCY, "-n", 2)
    job, wrapped = run_job(slurm, guest, TRANSPARENCY, "-n", 2, "--timem")
    assert wrapped == bare and "first 0" in bare and "copied" in bare
    assert re.findall(r"status (\d+)", bare) == ["138", "5", "0", "2", "8", "7"]
    assert len(recorded(guest, job)) == 9


def test_signals_arrive_once(slurm, guest, site):
    guest.write("job", "#!/bin/sh\ntrap 'echo script' USR1\n"
                       "srun --mpi=pmi2 mpi_checkpoint & wait; : >heard; wait")
    job = slurm.submit(guest, "--timem", "-n", 2, "--output=out", "job")
    wait_until(lambda: guest.exists("ready0", "ready1"))
    guest.run("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: guest.exists("heard"))
    guest.run("scancel", "--signal=USR1", job)
    wait_until(lambda: guest.exists("checkpoint0", "checkpoint1"))
    guest.run("scancel", "--signal=TERM", job)
    slurm.wait_for_empty_queue()
    lines = guest.read("out").splitlines()
    assert lines.count("script") == 1
    assert {f"rank {rank}: 1 USR1, 1 TERM" for rank in (0, 1)} <= set(lines)


def test_arrays_and_requeues_with_the_report_beside_the_output(slurm, guest, site):
    site("always report=beside")
    guest.write("job", '#!/bin/sh\necho "$SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT"\n'
                       '[ "$SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT" != 2 ] ||\n'
                       '    { : >ready; exec sleep 200; }')
    job = slurm.submit(guest, "--array=1-2", "--requeue", "--open-mode=append",
                       "-o", "out%a", "job")
    wait_until(lambda: guest.exists("ready", "out1.timem"))
    guest.run("scontrol", "requeue", f"{job}_2")
    wait_until(lambda: guest.run("squeue", "-h", "-o", "%T").stdout == "PENDING\n")
    guest.run("scontrol", "update", f"JobId={job}_2", "StartTime=now", privileged=True)
    slurm.wait_for_empty_queue()
    assert guest.read("out1") == "1\n" and guest.read("out2").endswith("\n21\n")
    assert [guest.read(f"out{task}.timem").count(REPORT_END) for task in (1, 2)] == [1, 2]
    assert "2 attempts" in guest.read("out2.timem")
    assert recorded(guest, job) == ["script", "script"]


def test_a_users_own_timem_works_and_counts_once(slurm, guest, site):
    job, output = run_job(slurm, guest, """
        export TIMEM_OUTPUT=mine.jsonl TIMEM_REPORT_FORMAT='mine took %e'
        srun timem --trace-syscalls=exit_group -- work burn 1""", "--timem")
    own = guest.recording("mine.jsonl")
    assert output.count("mine took") == 1 and len(own.of_type("syscall")) == 1
    used_ns = summarize(guest, "--by", "user", f"{SPOOL}/user/{job}")["groups"][0]["cpu_ns"]
    parts = [guest.recording(name).totals
             for name in guest.shell(f"echo {SPOOL}/user/{job}/*").split()]
    script_ns, step_ns = (part["user_ns"] + part["system_ns"] for part in parts)
    own_ns = own.totals["user_ns"] + own.totals["system_ns"]
    assert used_ns == script_ns + step_ns
    assert 0.9 < step_ns / (own_ns + own.quality["sampler_cpu_ns"]) < 1.5


@pytest.mark.parametrize("harm, repair, reason", [
    ("mv /usr/local/bin/timem-job /run", "mv /run/timem-job /usr/local/bin", None),
    (f"chmod 755 {SPOOL}", ":", "Permission denied"),
    (f"busybox mount -t tmpfs -o size=4k,mode=1777 full {SPOOL}; echo >{SPOOL}/filler",
     f"busybox umount {SPOOL}", "No space left on device"),
    # A FUSE mount whose server never reads.
    (f"exec 8<>/dev/fuse; busybox mount -t fuse -o fd=8,rootmode=40777,user_id=0,group_id=0,"
     f"allow_other hung {SPOOL}", f"exec 8<&-; busybox umount {SPOOL}", "it does not answer")],
    ids=["missing", "unwritable", "full", "hung"])
def test_trouble_never_costs_the_job(slurm, guest, site, harm, repair, reason):
    assert guest.machine.ask(harm) == (0, b"")
    try:
        _, output = run_job(slurm, guest, "srun sh -c 'echo ran; exit 4' 2>said; echo $?",
                            "--timem")
    finally:
        guest.machine.ask(repair)
    warning = f"timem: warning: this job is not recorded in {SPOOL}: {reason}\n" if reason else ""
    assert output == warning + "ran\n4\n" and "timem" not in guest.read("said")


def test_an_nfs_spool_that_dies_holds_up_no_step(slurm, guest, site, nfs):
    site("spool=/nfs/spool")
    guest.run("mkdir", "/nfs/spool")
    guest.write("job", """#!/bin/sh
        srun sh -c ': >ready; until [ -e dead ]; do sleep 0.1; done; exit 4' 2>said; echo $?
        srun echo ran""")
    slurm.submit(guest, "--timem", "--output=out", "job")
    wait_until(lambda: guest.exists("ready"))
    wait_until(lambda: guest.shell("cat /disk/spool/user/*/step0* || :").count("\n") > 0)
    guest.shell("rpc.nfsd 0")
    guest.write("dead", "")
    slurm.wait_for_empty_queue()
    assert guest.read("out").startswith("4\nran\ntimem: error: '/nfs/spool/user/")
    assert "timem" not in guest.read("said") and guest.shell("sinfo -h -o %T") == "idle\n"
