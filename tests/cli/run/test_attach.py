"""timem -p: a job that was running before timem came."""
import json
import os
import signal
import time
from pathlib import Path

import pytest

from cgroups import memory_limit
from harness import IS_ROOT, MIB, await_samples, finish, read_line, state_of, wait_until
from schema import SCHEMA

SECOND = 10**9
# What the job used before, then a wait for its stdin to close.
PAST = "burn 0.3 write 64 touch 64 free say ready hold"
RUN_ON = "say done sleep 100"


def start_job(user, steps, ready=1, **options):
    job = user.start(*(["work", *steps.split()] if isinstance(steps, str) else steps), **options)
    for _ in range(ready):
        assert read_line(job.stdout) == "ready"
    return job


def attach(user, pid, *words, **options):
    timem = user.start("timem", "-p", pid, "-o", "run.jsonl", "-f", 50, "--flush-interval", 0.01,
                       *words, **options)
    await_samples(user.home / "run.jsonl", 2)
    return timem


def let_go(job):
    job.stdin.close()
    assert read_line(job.stdout) == "done"


def detach(user, timem, number=signal.SIGINT):
    timem.send_signal(number)
    result = finish(timem)
    run = user.recording()
    run.stderr = result.stderr
    return run


def measure(user, steps, *words, ready=1, **options):
    """Attaches to a job that waits, lets it do its steps, and leaves it running."""
    job = start_job(user, steps, ready, **options)
    timem = attach(user, job.pid, *words)
    let_go(job)
    await_samples(user.home / "run.jsonl", 2)
    return detach(user, timem)


def cpu_s(values):
    return (values["user_ns"] + values["system_ns"]) / SECOND


def summary_of(user):
    return json.loads(user.run("timem-report", "summary", "--json", "run.jsonl").stdout)


def needs_perf(user):
    if "cannot count" in user.run("timem", "-e", "perf::TASK-CLOCK", "true").stderr:
        pytest.skip("perf events or libpfm4 are not available")


def test_everything_counts_from_the_attachment(user):
    def settled_cpu_s():
        wait_until(lambda: state_of(job.pid) == "S")
        return int(Path(f"/proc/{job.pid}/schedstat").read_text().split()[0]) / SECOND

    job = start_job(user, f"{PAST} burn 0.2 write 16 touch 16 {RUN_ON}")
    used_before = settled_cpu_s()
    timem = attach(user, job.pid)
    let_go(job)
    used_since = settled_cpu_s() - used_before
    run = detach(user, timem)
    before = run.header["before_attach"]
    assert run.header["attached"] is True and run.header["command"][:2] == ["work", "burn"]
    assert cpu_s(before) == pytest.approx(used_before, abs=0.005)
    assert before["t_ns"] >= 0.29 * SECOND
    assert used_since >= 0.19 and cpu_s(run.totals) == pytest.approx(used_since, abs=0.005)
    assert before["written_chars"] // MIB == 64 and run.totals["written_chars"] // MIB == 16
    assert before["peak_rss_bytes"] >= 63 * MIB
    assert 16 * MIB <= run.totals["peak_rss_bytes"] < before["peak_rss_bytes"] - 32 * MIB
    assert list(run.quality["lower_bounds"]) == ["peak_rss_bytes"]
    assert run.summary["complete"] and run.summary["detached"] == "signal"
    assert run.summary["exit"]["code"] is None and "signals" not in run.summary
    for record in run.records:
        SCHEMA.validate(record)


def test_a_new_peak_between_samples_is_exact(user):
    run = measure(user, f"{PAST} touch 96 free {RUN_ON}", "-f", 20)
    assert run.totals["peak_rss_bytes"] >= 95 * MIB and not run.quality["lower_bounds"]


def test_the_past_of_a_child_stays_out_when_it_is_reaped(user):
    run = measure(user, f"fork 2 [ {PAST} burn 0.1 write 4 ] wait serial 1 [ burn 0.1 ] {RUN_ON}",
                  ready=2)
    assert 0.27 <= cpu_s(run.totals) < 0.42 and run.totals["written_chars"] // MIB == 8
    assert cpu_s(run.header["before_attach"]) >= 0.6
    assert "orphans" in run.quality["lower_bounds"]["user_ns"]


def test_an_orphan_is_followed_and_keeps_what_it_used(user):
    job = start_job(user, "fork 1 [ fork 1 [ burn 0.3 say ready hold burn 0.2 say done sleep 0.3 ] "
                          "hold ] wait sleep 100")
    timem = attach(user, job.pid)
    let_go(job)
    wait_until(lambda: user.recording().samples[-1]["processes"] == 1)
    assert 0.19 <= cpu_s(detach(user, timem).totals) < 0.3


@pytest.mark.parametrize("is_reaped", [True, False])
def test_it_ends_with_the_process_whose_status_it_cannot_know(user, is_reaped):
    job = start_job(user, f"{PAST} burn 0.2 sleep 0.3 exit 3")
    timem = attach(user, job.pid, "--advice")
    job.stdin.close()
    if is_reaped:
        job.wait()
    err = finish(timem).stderr
    run = user.recording()
    assert run.summary["detached"] == "ended" and run.summary["exit"]["code"] is None
    assert 0.19 <= cpu_s(run.totals) < 0.3 and "user_ns" in run.quality["lower_bounds"]
    assert "Attached after" in err and "No request" in err and "--mem" not in err
    text = user.run("timem-report", "summary", "run.jsonl").stdout
    assert "Attached  after" in text and "status is not known" in text and "--mem" not in text
    summary = summary_of(user)
    assert summary["advice"] is None and summary["findings"] == []


def test_wait_all_stays_for_the_descendants(user):
    job = start_job(user, "fork 1 [ say ready hold sleep 0.4 burn 0.2 sleep 0.2 ] hold")
    timem = attach(user, job.pid, "--wait-all")
    job.stdin.close()
    finish(timem)
    assert cpu_s(user.recording().totals) >= 0.19


def test_the_duration_ends_it_and_the_job_is_left_alone(user):
    job = start_job(user, "say ready hold")
    wait_until(lambda: state_of(job.pid) == "S")

    def switches():
        return [line for line in Path(f"/proc/{job.pid}/status").read_text().split("\n")
                if "ctxt_switches" in line or "Pnd" in line or "TracerPid" in line]

    before = switches()
    run = user.record("-p", job.pid, "--duration", "300ms", "--waits", "--pss", "--threads")
    assert run.summary["detached"] == "duration" and run.totals["t_ns"] >= 0.3 * SECOND
    assert cpu_s(run.totals) == 0 and run.totals["pss_bytes"] > 0
    assert "still running" in user.run("timem-report", "summary", "run.jsonl").stdout
    detach(user, attach(user, job.pid), signal.SIGTERM)
    assert switches() == before
    finish(job)


def test_the_setting_is_the_jobs_and_not_the_callers(user):
    (user.home / "there").mkdir()
    cpu = max(os.sched_getaffinity(0))
    job = start_job(user, ["taskset", "-c", cpu, "work", "say", "ready", "hold"],
                    cwd=user.home / "there",
                    env={"SLURM_JOB_ID": "77", "SLURM_CPUS_ON_NODE": "8", "OMP_NUM_THREADS": "4",
                         "SLURM_MEM_PER_NODE": "1024", "PMI_RANK": "2", "PMI_SIZE": "4"})
    user.run("timem", "-p", job.pid, "--duration", 0.05, "-o", "%j.%r.%p.jsonl",
             env={"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "1", "MKL_NUM_THREADS": "9"})
    header = user.recording(f"77.2.{job.pid}.jsonl").header
    assert (header["job"]["id"], header["job"]["rank"], header["job"]["size"]) == ("77", 2, 4)
    assert (header["allocation"]["cpus"], header["allocation"]["memory_bytes"]) == (8, 1024 * MIB)
    assert header["threading"] == {"OMP_NUM_THREADS": "4"}
    assert header["cwd"] == str(user.home / "there") and header["pid"] == job.pid
    assert header["machine"]["allowed_cpu_list"] == str(cpu)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("count", [1, 2])
def test_the_cpus_are_the_jobs_wherever_timem_is_bound(user, count):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    job = start_job(user, ["taskset", "-c", ",".join(map(str, cpus[:count])), "work", "say",
                           "ready", "busy"])
    user.run("taskset", "-c", cpus[1], "timem", "-p", job.pid, "--duration", 0.6, "-o", "run.jsonl")
    finish(job)
    recording = user.recording()
    machine = recording.header["machine"]
    assert machine["allowed_cpus"] == count
    assert machine["allowed_cpu_list"].startswith(str(cpus[0]))
    assert recording.summary["placement"]["cpus"] == machine["allowed_cpu_list"]


def test_a_job_that_hung_earlier_is_stalled_and_not_judged_as_whole(user):
    now = int(time.time())
    job = start_job(user, "burn 0.2 say ready hold",
                    env={"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "2",
                         "SLURM_MEM_PER_NODE": "9000",
                         "SLURM_JOB_START_TIME": str(now), "SLURM_JOB_END_TIME": str(now + 9000)})
    user.record("-p", job.pid, "--duration", 3.3, "--waits")
    summary = summary_of(user)
    [finding] = summary["findings"]
    assert (finding["id"], finding["severity"]) == ("stalled", "note")
    assert "worked before timem attached" in finding["text"] and "read a pipe" in finding["text"]
    assert summary["efficiency"]["time"] is None and summary["efficiency"]["cpu"] == 0


def test_the_cgroup_is_the_jobs(user, cgroup):
    group = cgroup("memory")
    group.set(memory_limit(256 * MIB))
    job = start_job(user, "say ready hold")
    (group.folder / "cgroup.procs").write_text(str(job.pid))
    run = user.record("-p", job.pid, "--duration", 0.05)
    assert run.header["cgroup"]["memory_limit_bytes"] == 256 * MIB


def test_its_own_shell_does_not_include_timem(user):
    user.run("sh", "-c", "timem -p $$ --duration 0.3 -f 200 -o run.jsonl --programs; true")
    run = user.recording()
    assert run.totals["processes"] == 1 and run.totals["read_chars"] == 0
    assert [row["name"] for row in run.summary["programs"]] == ["sh"]


def test_a_process_whose_main_thread_has_left(user):
    job = start_job(user, f"threads 1 [ say ready hold burn 0.1 {RUN_ON} ] leave")
    wait_until(lambda: state_of(job.pid) == "Z")
    timem = attach(user, job.pid)
    let_go(job)
    run = detach(user, timem)
    assert run.header["command"][:2] == ["work", "threads"] and cpu_s(run.totals) >= 0.09


@pytest.mark.skipif(not IS_ROOT, reason="choosing a pid needs root")
def test_a_reused_pid_is_not_the_job(user):
    """timem is stopped while the job ends and another process gets its pid."""
    script = """
        sleep 100 & job=$!
        timem -p $job -o run.jsonl --flush-interval 0.01 & timem=$!
        until grep -qs '"type":"sample"' run.jsonl; do sleep 0.01; done
        kill -STOP $timem; kill $job; wait $job
        echo $((job - 1)) > /proc/sys/kernel/ns_last_pid
        work burn 0.2 touch 64 say up sleep 100 > up & [ $! = $job ] || exit 9
        until [ -s up ]; do sleep 0.01; done
        kill -CONT $timem; wait $timem"""
    namespace = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c"]
    if user.run(*namespace, "echo 9 > /proc/sys/kernel/ns_last_pid", privileged=True,
                status=None).returncode:
        pytest.skip("no pid namespace can be made here")
    user.run(*namespace, script, privileged=True)
    run = user.recording()
    assert run.summary["detached"] == "ended"
    assert cpu_s(run.totals) < 0.1 and run.totals["rss_bytes"] < 32 * MIB


def test_every_thread_is_counted_and_profiled(user):
    needs_perf(user)
    run = measure(user, "threads 2 [ burn 0.2 say ready hold burn 0.15 ] "
                        "fork 1 [ threads 1 [ burn 0.2 say ready hold burn 0.15 ] wait ] "
                        f"hold fork 1 [ burn 0.15 ] wait {RUN_ON}",
                  "-e", "perf::TASK-CLOCK", "--threads", "--programs", ready=3)
    assert 0.57 <= cpu_s(run.totals) < 0.75
    assert 0.55 <= run.totals["counters"]["perf::TASK-CLOCK"] / SECOND < 0.9
    assert 0.5 <= sum(row["cpu_ns"] for row in run.summary["programs"]) / SECOND < 0.8
    assert run.summary["programs_quality"]["lost_records"] == 0
    assert 0 < max(row["cpu_ns"] for row in run.of_type("thread") if row["tid"]) < 0.19 * SECOND


def test_stacks_of_threads_that_were_loaded_before(user):
    needs_perf(user)
    if "libdw" in user.run("timem", "--profile", "true", status=None).stderr:
        pytest.skip("this build has no profiler")
    run = measure(user, f"threads 2 [ say ready hold spin 100 ] wait {RUN_ON}", "--profile=499",
                  ready=2)
    assert len({row["tid"] for row in run.of_type("stack")}) >= 2
    assert run.summary["profile"]["sampled_ns"] >= 0.7 * run.totals["user_ns"]
    folded = user.run("timem-report", "export", "--format", "folded", "run.jsonl").stdout
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    named = sum(int(weight) for stack, weight in stacks if ";run_steps" in stack)
    assert named >= 0.9 * sum(int(weight) for _, weight in stacks)


def test_programs_and_commands_old_and_new(user):
    needs_perf(user)
    script = ("work burn 0.3 say ready hold burn 0.1 sleep 0.2; for i in 1 2 3; do /bin/true; done;"
              "echo done; exec sleep 100")
    run = measure(user, ["sh", "-c", script], "--commands")
    rows = {row["name"].split()[0]: row for row in run.summary["programs"]}
    assert rows["true"]["runs"] == 3 and rows["work"]["runs"] == 1 and rows["sleep"]["runs"] == 1
    assert 0.09 <= rows["work"]["cpu_ns"] / SECOND < 0.2
    assert run.summary["commands"][0]["arguments"][:3] == ["work", "burn", "0.3"]


@pytest.mark.parametrize("words, cause", [
    (["-p", "2147483647"], "no such process"),
    (["-p", "0"], "not a process id"),
    (["-p", "12,13"], "several pids"),
    (["-p", "12", "-p", "13"], "second pid"),
    (["-p", "12", "true"], "no command"),
    (["-p", "12", "--trace-syscalls"], "would stop the job"),
    (["-p", "12", "--disable-sample"], "needs sampling"),
    (["-p", "12", "--duration", "soon"], "not a time"),
    (["--duration", "5", "true"], "needs -p"),
])
def test_what_cannot_work_is_refused(user, words, cause):
    assert cause in user.run("timem", "-o", "run.jsonl", *words, status=125).stderr
    assert not list(user.home.iterdir())


def test_what_is_no_process_of_ours_is_refused(user):
    def cause(pid):
        return user.run("timem", "-p", pid, status=125).stderr

    job = start_job(user, "threads 1 [ say ready hold ] wait")
    thread = max(set(os.listdir(f"/proc/{job.pid}/task")) - {str(job.pid)})
    assert f"its process is {job.pid}" in cause(thread)
    job.stdin.close()
    wait_until(lambda: state_of(job.pid) == "Z")
    assert "has ended" in cause(job.pid)
    assert "not dumpable" in cause(start_job(user, "private say ready hold").pid)
    assert "timem itself" in user.run("sh", "-c", "exec timem -p $$", status=125).stderr
    if IS_ROOT:
        assert "another user's" in cause(start_job(user, "say ready hold", privileged=True).pid)


def test_the_gpu_is_the_one_that_the_job_sees(user):
    """Two of AMD's, which are nothing but files."""
    job = start_job(user, "say ready hold", env={"ROCR_VISIBLE_DEVICES": "1"})
    kfd = "sys/class/kfd/kfd"
    files = {f"{kfd}/proc/{job.pid}/vram_11": 64 * MIB, f"{kfd}/proc/1/vram_11": 512 * MIB}
    for number in 0, 1:
        device = f"sys/class/drm/renderD{128 + number}/device"
        files |= {f"{kfd}/topology/nodes/{number}/gpu_id": 10 + number,
                  f"{kfd}/topology/nodes/{number}/properties":
                      f"simd_count 4\ndrm_render_minor {128 + number}\nunique_id {number + 1}",
                  f"{device}/mem_info_vram_total": 1024 * MIB,
                  f"{device}/mem_info_vram_used": 576 * MIB, f"{device}/gpu_busy_percent": 80}
    for name, value in files.items():
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        (user.home / name).write_text(f"{value}\n")
    (user.home / "proc/self/ns").mkdir(parents=True)
    (user.home / "proc/self/ns/pid").symlink_to("pid:[4026531836]")
    timem = attach(user, job.pid, "--gpu", "--live",
                   env={"TIMEM_DEVICE_ROOT": str(user.home), "ROCR_VISIBLE_DEVICES": "0"})
    assert [read_line(timem.stderr) for _ in range(2)][-1].endswith("GPU 80% 64.0 MiB")
    run = detach(user, timem)
    assert [gpu["uuid"] for gpu in run.header["gpus"]] == ["GPU-0000000000000002"]
    assert run.totals["gpu0_memory_bytes"] == 64 * MIB
