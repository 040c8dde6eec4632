"""Findings on real jobs: each with its fault planted, beside healthy jobs that look like it.

They take some seconds each, mostly asleep, so each test runs its jobs side by side."""
import json
import os
import shutil
import signal
import sys

import pytest

from cgroups import memory_limit
from harness import MIB, TIME_LIMIT, await_samples, finish, read_line, state_of, wait_until
from summaries import findings_of, summarize

MEMORY = memory_limit(256 * MIB)

GIB = 1 << 30
RUN_SAMPLES = 24  # at 5 Hz


def slurm(cpus=1, memory_mib=256, **more):
    return dict(SLURM_JOB_ID="7", SLURM_CPUS_ON_NODE=str(cpus), SLURM_MEM_PER_NODE=str(memory_mib),
                **more)


class Job:
    def __init__(self, user, name, *command, env=None, **options):
        self.user = user
        self.name = f"{name}.jsonl"
        self.process = user.start("timem", "-o", self.name, *command, env=env, **options)

    def await_samples(self, count):
        await_samples(self.user.home / self.name, count)

    def findings(self):
        return findings_of(self.user, self.name)

    def end(self, status=0, sent=None):
        """Gives the findings. timem itself must have printed all but the notes."""
        if sent:
            self.process.send_signal(sent)
            self.process.wait(TIME_LIMIT)
        report = finish(self.process, -sent if sent else status).stderr
        findings = self.findings()
        for each in findings.values():
            is_printed = each["text"].split(". ")[0] in report
            assert is_printed == (each["severity"] != "note"), report
        # Other tests take turns on the same CPUs.
        findings.pop("contended", None)
        return findings


def severities(findings):
    return {name: each["severity"] for name, each in findings.items()}


def test_a_hang_is_told_from_waiting(user):
    terminal, other_end = os.openpty()
    hang = ("work", "burn", 0.15, "say", "ready", "hold")
    killed = Job(user, "killed", *hang)
    watched = Job(user, "watched", "--waits", *hang)
    on_gpu = Job(user, "on_gpu", *hang, env=slurm(cpus=8, SLURM_GPUS_ON_NODE="1"))
    patient = Job(user, "patient", *hang)
    sleeper = Job(user, "sleeper", "cat")
    editor = Job(user, "editor", "cat", stdin=other_end)
    stopped = Job(user, "stopped", "sh", "-c", "echo $$; exec work burn 0.15 say ready hold")
    pid = int(read_line(stopped.process.stdout))
    for job in killed, watched, on_gpu, patient, stopped:
        assert read_line(job.process.stdout) == "ready"
    os.kill(pid, signal.SIGSTOP)
    killed.await_samples(RUN_SAMPLES + 5)

    assert severities(killed.findings()) == {"stalled": "note"}
    found = killed.end(sent=signal.SIGTERM)
    assert severities(found) == {"stalled": "error", "outside_signal": "error"}
    assert found["stalled"]["evidence"]["stalled_ns"] >= 3e9
    assert "--why" in found["stalled"]["remedy"] and found["outside_signal"]["remedy"] is None
    quoted = watched.end(sent=signal.SIGTERM)["stalled"]
    assert "waits to read a pipe" in quoted["text"] and "--why" not in quoted["remedy"]
    assert set(on_gpu.end(sent=signal.SIGTERM)) == {"outside_signal"}
    assert set(patient.end()) <= {"idle"}
    assert severities(sleeper.end()) == {"idle": "note"}
    os.write(terminal, b"\x04")
    assert editor.end() == {}
    assert set(stopped.findings()) == {"suspended"}
    os.kill(pid, signal.SIGCONT)
    assert stopped.end()["suspended"]["evidence"]["stopped_ns"] >= 3e9
    os.close(terminal)
    os.close(other_end)


def test_a_stop_that_takes_timem_too_is_a_suspension(user):
    clock = Job(user, "clock", "cat")
    job = Job(user, "job", "work", "say", "ready", "hold")
    assert read_line(job.process.stdout) == "ready"
    job.await_samples(2)
    os.killpg(job.process.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(job.process.pid) == "T")
    clock.await_samples(14)
    os.killpg(job.process.pid, signal.SIGCONT)
    evidence = job.end()["suspended"]["evidence"]
    assert 1.5e9 <= evidence["stopped_ns"] <= evidence["t_ns"]


def test_a_leak_is_told_from_loading(user):
    step = ("touch", 2, "sleep", 0.1)
    leak = Job(user, "leak", "work", *step * 45, env=slurm(memory_mib=128))
    load = Job(user, "load", "work", *step * 30, "naps", 2000, "sleep", 1.5)
    cycle = Job(user, "cycle", "work", *("touch", 40, "sleep", 0.3, "free", "sleep", 0.2) * 9)
    growth = leak.end()["memory_growth"]
    evidence = growth["evidence"]
    assert growth["severity"] == "warning" and "limit of 128 MiB in another" in growth["text"]
    # A busy machine stretches the sleeps, so the true rate comes from the run's own length.
    seconds = user.recording(leak.name).totals["t_ns"] / 1e9
    assert evidence["bytes_per_s"] == pytest.approx(90 * MIB / seconds, rel=0.15)
    assert evidence["until_limit_ns"] == pytest.approx(
        (128 * MIB - evidence["to_bytes"]) / evidence["bytes_per_s"] * 1e9)
    assert "memory_growth" not in {**load.end(), **cycle.end()}

    # A reader that has only the samples comes to the recorder's result.
    *history, summary = user.recording(leak.name).records
    recorded = summary.pop("activity")
    user.write("bare.jsonl", "".join(json.dumps(record) + "\n" for record in [*history, summary]))
    assert summarize(user, "bare.jsonl")[1]["activity"] == recorded


def test_a_grant_that_is_not_used(user):
    serial = Job(user, "serial", "work", "touch", 64, "busy",
                 env=slurm(cpus=4, memory_mib=8192, OMP_NUM_THREADS="1"))
    serial.await_samples(RUN_SAMPLES)
    assert severities(serial.findings()).items() >= {
        "serial": "note", "excess_memory": "note"}.items()
    found = serial.end()
    assert severities(found) == {"serial": "warning", "excess_memory": "warning"}
    text, summary = summarize(user, serial.name)
    request = next(line for line in text.splitlines() if "Request" in line and "--time" in line)
    memory_flag = found["excess_memory"]["remedy"].split()[-1]
    assert memory_flag.startswith("--mem=") and memory_flag in request
    assert "--ntasks=1 --cpus-per-task=1" in found["serial"]["remedy"]
    assert "--cpus-per-task=1" in request
    assert "OMP_NUM_THREADS=4" in found["serial"]["remedy"]
    assert 64 * MIB <= summary["efficiency"]["memory"] * 8 * GIB <= 68 * MIB
    assert 0 < summary["efficiency"]["cpu"] <= 0.26


@pytest.mark.deep
def test_a_leak_that_runs_into_its_limit(user, confined):
    report = confined("memory", MEMORY, "timem", "-o", "run.jsonl", "work",
                      *("touch", 5, "sleep", 0.1) * 100, status=-9).stderr
    found = findings_of(user, "run.jsonl")
    found.pop("contended", None)
    assert severities(found) == {"out_of_memory": "error", "memory_growth": "warning"}
    assert "only put off the end" in report


@pytest.mark.deep
@pytest.mark.parametrize("cpus, expected", [(8, {"idle_cpus": "warning"}), (2, {}), (None, {})])
def test_two_busy_threads(user, cpus, expected):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    job = Job(user, "job", "work", "threads", 1, "[", "busy", "]", "busy", "wait",
              env=cpus and slurm(cpus=cpus))
    job.await_samples(RUN_SAMPLES)
    found = job.end()
    found.pop("shared_cpu", None)
    assert severities(found) == expected


@pytest.mark.deep
def test_waiting_for_storage_is_told_from_waiting_for_a_child(user):
    user.write("sync.py", "import os, select\nfd = os.open('data', os.O_CREAT | os.O_WRONLY)\n"
               "while not select.select([0], [], [], 0)[0]:\n"
               "    os.write(fd, b'x' * 4096)\n    os.fsync(fd)\n")
    syncer = Job(user, "syncer", sys.executable, "sync.py", env=slurm())
    parent = Job(user, "parent", "work", "vfork", "[", "hold", "]", env=slurm())
    syncer.await_samples(2 * RUN_SAMPLES)
    found = syncer.end()
    assert "io_bound" not in parent.end()
    totals = user.recording(syncer.name).totals
    if totals["user_ns"] + totals["system_ns"] + totals["runqueue_wait_ns"] > 0.3 * totals["t_ns"]:
        pytest.skip("this folder's storage is too fast, or the CPUs too busy, to wait for it")
    assert severities(found) == {"io_bound": "warning"} and "sync" in found["io_bound"]["remedy"]


@pytest.mark.deep
@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_the_rank_that_failed_first_is_named(user):
    user.write("rank", 'if [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ]; then\n'
               '    until [ -e ready ]; do sleep 0.1; done; exit 3\nfi\n: >ready; exec sleep 60\n')
    user.run("mpirun", "-n", 2, "timem", "-q", "-o", "out/run.jsonl", "sh", "rank", status=None,
             env={"OMPI_MCA_rmaps_base_oversubscribe": "1"})
    finding, = findings_of(user, "out").values()
    assert (finding["id"], finding["evidence"]["rank"]) == ("rank_failed", 1)
    assert "exited with status 3" in finding["text"]
