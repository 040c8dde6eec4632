"""Attempts, steps and commands under one grant are one job, and nothing in it counts twice."""
import csv
import gzip
import io
import itertools
import shutil

import pytest

from harness import MIB, strict_json
from summaries import summarize, write_run
from synthetic import SECOND

GIB = 1024 * MIB
PIDS = itertools.count(1000)


def write(user, name, step=None, attempt=None, rank=0, size=1, job_id="7", command=("./app",),
          cpus=4, part=False, pid=None, ancestors=(2,), header=None, **run):
    """A run of a job that has 4 CPUs and 8 GiB on each node, for an hour."""
    job = {"id": job_id, "step": step, "attempt": attempt, "rank": rank, "size": size,
           "launcher": "slurm" if step or size > 1 else None}
    allocation = {"cpus": cpus, "memory_bytes": 8 * GIB, "gpus": None, "time_s": 3600,
                  "source": "scheduler", "ranks": size, "partial": part}
    lineage = {} if ancestors is None else {"ancestors": list(ancestors)}
    return write_run(user, name, header={
        "job": job, "allocation": allocation, "command": list(command), "pid": pid or next(PIDS),
        **lineage, **(header or {})}, **run)


def rows_of(user, *inputs):
    output = user.run("timem-report", "summary", "--csv", *inputs).stdout
    return list(csv.DictReader(io.StringIO(output)))


def job_of(user, folder="."):
    """The job's summary, after checking that its row in a list agrees."""
    summary = summarize(user, folder)[1]
    row, = rows_of(user, folder)
    totals = summary["totals"]
    assert int(row["cpu_ns"]) == totals["user_ns"] + totals["system_ns"]
    assert int(row["t_ns"]) == totals["t_ns"]
    assert row["findings"].split() == ids_of(summary)
    if summary["advice"]:
        assert int(row["memory_high_bytes"]) == summary["advice"]["memory_high_bytes"]
    return summary


def ids_of(summary):
    return [each["id"] for each in summary["findings"]]


def test_steps_in_turn_add_their_time_and_need_the_most_memory_of_any(user):
    write(user, "a.jsonl", step="0", rss=(300,) * 10, cpu=10)
    for rank in range(4):
        write(user, f"b.rank{rank}.jsonl", step="1", rank=rank, size=4, start=11, rss=(50,) * 9,
              cpu=9)
    summary = job_of(user)
    assert summary["totals"]["user_ns"] == 46 * SECOND
    assert summary["totals"]["t_ns"] == 20 * SECOND
    assert summary["totals"]["rss_bytes"] == summary["nodes"][0]["rss_bytes"] == 300 * MIB
    advice = summary["advice"]
    assert (advice["memory_high_bytes"], advice["ntasks"], advice["cpus"]) == (300 * MIB, 4, 1)
    # The second between the steps is charged to nobody.
    assert summary["efficiency"]["cpu"] == pytest.approx(46 / (4 * 19))


def test_commands_side_by_side_need_what_they_held_at_one_time(user):
    write(user, "a.jsonl", rss=(400, 400, 10, 10, 10, 10), cpu=6)
    write(user, "b.jsonl", start=0.5, rss=(20, 20, 20, 20, 300), cpu=5)
    write(user, "c.jsonl", start=20, rss=(100, 100), cpu=2)
    summary = job_of(user)
    assert summary["nodes"][0]["rss_bytes"] == 420 * MIB and summary["nodes"][0]["exact"]
    advice = summary["advice"]
    assert (advice["memory_high_bytes"], advice["ntasks"], advice["cpus"]) == (420 * MIB, None, 2)
    assert summary["efficiency"]["cpu"] == pytest.approx(13 / (4 * 8))


def test_steps_that_overlap_need_a_task_each_and_use_their_own_parts(user):
    for step in range(3):
        write(user, f"{step}.jsonl", step=str(step), start=step / 10, rss=(100,) * 10, cpu=10,
              cpus=1, part=True)
    summary = job_of(user)
    advice = summary["advice"]
    assert (advice["memory_high_bytes"], advice["ntasks"], advice["cpus"]) == (300 * MIB, 3, 1)
    assert summary["efficiency"]["cpu"] == pytest.approx(1)


@pytest.mark.parametrize("step, cpus", [(None, 1), ("0", 4)], ids=["in the script", "under srun"])
def test_a_threaded_command_in_the_script_may_use_the_cpus_of_the_ranks(user, step, cpus):
    write(user, "prepare.jsonl", step=step, rss=(9,) * 10, cpu=40)
    for rank in range(4):
        write(user, f"b.rank{rank}.jsonl", step="1", rank=rank, size=4, start=11, rss=(9,) * 9,
              cpu=9)
    advice = job_of(user)["advice"]
    assert (advice["ntasks"], advice["cpus"]) == (4, cpus)


def test_spikes_of_commands_in_turn_are_not_added(user):
    for number in range(5):
        write(user, f"{number}.jsonl", start=3 * number, rss=(10, 10),
              totals={"peak_rss_bytes": 500 * MIB})
    summary = job_of(user)
    assert summary["advice"]["memory_high_bytes"] == summary["nodes"][0]["rss_bytes"] == 500 * MIB


def test_the_grant_is_judged_for_the_whole_job_and_not_for_each_step(user):
    write(user, "prepare.jsonl", step="0", rss=(100,) * 5, cpu=5)
    assert {"serial", "excess_memory"} <= set(ids_of(summarize(user, "prepare.jsonl")[1]))
    write(user, "solve.jsonl", step="1", start=5.5, rss=(7000,) * 60, cpu=230)
    assert ids_of(job_of(user)) == []


def test_a_job_whose_every_step_is_serial_is_told_so_once(user):
    for step in range(2):
        write(user, f"{step}.jsonl", step=str(step), start=10.1 * step, rss=(7000,) * 10, cpu=10)
    assert ids_of(job_of(user)) == ["serial"]


@pytest.mark.parametrize("counts", [(0, 1), (None, None)], ids=["counted", "uncounted"])
def test_a_requeued_job_is_advised_what_its_hungriest_attempt_needed(user, counts):
    write(user, "job.attempt0.jsonl", attempt=counts[0], rss=(400,) * 100, cpu=100, signal=15,
          summary={"signals": {"TERM": 1}})
    write(user, "job.jsonl", attempt=counts[1], host="n2", start=2000, rss=(60,) * 20, cpu=20)
    summary = job_of(user)
    assert summary["exit"]["code"] == 0
    assert summary["totals"]["t_ns"] == summary["totals"]["user_ns"] == 120 * SECOND
    advice = summary["advice"]
    assert (advice["memory_high_bytes"], advice["cpus"], advice["time_s"]) == (400 * MIB, 1, 180)
    ended, = (each for each in summary["findings"] if each["id"] == "outside_signal")
    assert ended["launch"].startswith("attempt 0")


def write_script(user, srun_s):
    write(user, "script.jsonl", command=("bash", "job.sh"), pid=50, rss=(5,) * 100, cpu=1,
          summary={"usage": {"launcher": {"name": "srun", "t_ns": srun_s * SECOND}}})


def test_a_script_and_its_steps_add_up_and_hide_no_work(user):
    write_script(user, srun_s=98)
    assert "launcher_only" in ids_of(summarize(user, "script.jsonl")[1])
    for rank in range(4):
        write(user, f"step.rank{rank}.jsonl", step="0", rank=rank, size=4, start=1,
              rss=(1500,) * 97, cpu=97)
    summary = job_of(user)
    assert ids_of(summary) == []
    assert summary["totals"]["user_ns"] == 389 * SECOND
    assert summary["totals"]["t_ns"] == 100 * SECOND
    advice = summary["advice"]
    assert (advice["memory_high_bytes"], advice["ntasks"], advice["cpus"]) == (6005 * MIB, 4, 1)


@pytest.mark.parametrize("second, ids", [("1", []), ("2", ["launcher_only"])])
def test_a_slow_srun_hides_no_work_between_steps_that_are_numbered_in_turn(user, second, ids):
    write_script(user, srun_s=98)
    for step, start in ("0", 20), (second, 70):
        write(user, f"{step}.jsonl", step=step, start=start, rss=(7000,) * 29, cpu=116)
    assert [name for name in ids_of(job_of(user)) if name == "launcher_only"] == ids


@pytest.mark.parametrize("script_cpu, step_s, cpus", [(0.1, 9, 1), (2, 9, 1), (7, 3, 1), (9, 9, 2)],
                         ids=["srun queued", "srun's chores", "between steps", "beside a step"])
def test_a_script_needs_a_cpu_only_for_work_beside_its_steps(user, script_cpu, step_s, cpus):
    write(user, "script.jsonl", pid=50, rss=(5,) * 10, cpu=script_cpu,
          totals={"runqueue_wait_ns": 2 * SECOND},
          summary={"usage": {"wanted_cpus": 1,
                             "launcher": {"name": "srun", "t_ns": (step_s + 1) * SECOND}}})
    write(user, "step.jsonl", step="0", start=0.1, rss=(100,) * step_s, cpu=step_s)
    assert job_of(user)["advice"]["cpus"] == cpus


def test_a_step_without_a_recording_still_leaves_the_job_without_a_request(user):
    write_script(user, srun_s=98)
    write(user, "step.jsonl", step="0", start=1, rss=(100,) * 10, cpu=10)
    summary = job_of(user)
    assert "launcher_only" in ids_of(summary) and summary["advice"] is None


def test_of_an_mpirun_in_a_recorded_script_only_the_far_ranks_are_added(user):
    write(user, "script.jsonl", pid=50, rss=(210,) * 10, cpu=17)
    for rank in range(4):
        write(user, f"mpi.rank{rank}.jsonl", rank=rank, size=4, start=1, rss=(100,) * 8, cpu=8,
              host=f"n{1 + rank // 2}", ancestors=(60 + rank, 55, 50, 2))
    summary = job_of(user)
    assert summary["totals"]["user_ns"] == (17 + 2 * 8) * SECOND
    assert [node["rss_bytes"] for node in summary["nodes"]] == [210 * MIB, 200 * MIB]
    assert summary["advice"]["ntasks"] == 4


@pytest.mark.parametrize("processes, cpu_s", [(3, 9), (1, 14)], ids=["inside", "beside"])
def test_a_recording_without_ancestors_is_inside_one_that_saw_its_processes(user, processes, cpu_s):
    write(user, "a.jsonl", ancestors=None, rss=(110,) * 10, cpu=9, totals={"processes": processes})
    write(user, "b.jsonl", ancestors=None, start=1, rss=(100,) * 5, cpu=5, totals={"processes": 1})
    assert job_of(user)["totals"]["user_ns"] == cpu_s * SECOND


def test_a_reused_pid_puts_no_run_inside_one_that_had_ended(user):
    write(user, "a.jsonl", pid=50, rss=(10,) * 5, cpu=5)
    write(user, "b.jsonl", ancestors=(50,), start=6, rss=(10,) * 2, cpu=2)
    assert job_of(user)["totals"]["user_ns"] == 7 * SECOND


WORK = "dd if=/dev/zero of=/dev/null bs=1M count=3000 2>/dev/null"


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "5"}], ids=["no job", "batch job"])
def test_a_timem_inside_a_timem_counts_once(user, job):
    inner = f"timem -q -o d/inner.jsonl -- sh -c '{WORK}'"
    user.run("timem", "-q", "-o", "d/outer.jsonl", "--", "sh", "-c", f"{inner}; true", env=job)
    outer = summarize(user, "d/outer.jsonl")[1]["totals"]
    totals = job_of(user, "d")["totals"]
    assert (totals["user_ns"], totals["system_ns"]) == (outer["user_ns"], outer["system_ns"])


def test_a_timem_beside_another_is_added_to_it(user):
    user.run("mkfifo", "started", "done")
    user.run("sh", "-c", f"""
        timem -q -o d/long.jsonl -- sh -c 'echo > started; {WORK}; {WORK}; read x < done' &
        read x < started; timem -q -o d/short.jsonl -- sh -c '{WORK}'; echo > done; wait""",
             env={"SLURM_JOB_ID": "5"})
    each = [summarize(user, f"d/{name}.jsonl")[1]["totals"] for name in ("long", "short")]
    assert job_of(user, "d")["totals"]["system_ns"] == sum(run["system_ns"] for run in each)


def test_a_nodes_counter_adds_up_over_steps_but_not_over_a_script_around_them(user):
    def received(amount):
        return {"network_receive_bytes": amount}
    write(user, "a.jsonl", step="0", start=1, rss=(9,) * 3, totals=received(100))
    write(user, "b.jsonl", step="1", start=5, rss=(9,) * 3, totals=received(30))
    assert job_of(user)["totals"]["network_receive_bytes"] == 130
    write(user, "script.jsonl", rss=(9,) * 10, totals=received(140))
    assert job_of(user)["totals"]["network_receive_bytes"] == 140


def test_a_failed_step_fails_the_job_and_an_unknown_status_is_no_success(user):
    write(user, "a.jsonl", step="0")
    write(user, "b.jsonl", step="1", start=2, summary={"exit": {"code": None, "signal": None}})
    summary = job_of(user)
    assert summary["complete"] and summary["exit"]["code"] is None
    assert rows_of(user, ".")[0]["exit_code"] == ""
    write(user, "c.jsonl", step="2", start=4, code=3)
    assert job_of(user)["exit"]["code"] == 3


def test_other_jobs_and_other_users_stay_apart(user):
    write(user, "a.jsonl", header={"user": "u1"})
    write(user, "b.jsonl", header={"user": "u2"}, start=2)
    write(user, "c.jsonl", header={"user": "u1"}, job_id="8", start=4)
    write(user, "d.jsonl", job_id=None, start=6)
    write(user, "e.jsonl", job_id=None, start=8)
    assert len(rows_of(user, ".")) == 5


def test_each_program_of_a_job_gets_its_own_time_and_the_job_counts_once_for_it(user):
    for number, program in enumerate(["align", "align", "sort"]):
        write(user, f"{number}.jsonl", command=(program,), start=10.5 * number, rss=(9,) * 10,
              cpu=10)
    assert [(row["key"], row["jobs"], row["cpu_ns"], row["idle_cpu_ns"])
            for row in rows_of(user, "--by", "program", ".")] == [
        ("align", "1", str(20 * SECOND), str(60 * SECOND)),
        ("sort", "1", str(10 * SECOND), str(30 * SECOND))]


def test_scaling_and_compare_see_each_launch_of_a_job(user):
    user.run("mkdir", "d", "e")
    start = 0
    for step, size in enumerate([1, 2, 4]):
        for rank in range(size):
            write(user, f"d/{step}.rank{rank}.jsonl", step=str(step), rank=rank, size=size,
                  start=start, rss=(9,) * (8 // size))
        start += 10
    listed = strict_json(user.run("timem-report", "summary", "--json", "--sort=cpu", "d").stdout)
    assert len(listed["runs"]) == 1
    assert [point["speedup"] for point in listed["scaling"][0]["points"]] == [1, 2, 4]
    for step in range(3):
        write(user, f"e/{step}.jsonl", step=str(step), start=10 * step, rss=(9,) * 4)
    compared = strict_json(user.run("timem-report", "compare", "--json", "e", "e").stdout)
    assert compared["base"]["runs"] == 3 and compared["metrics"]["t_ns"]["base"] == 4 * SECOND


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "5"}], ids=["no job", "batch job"])
def test_a_recording_beside_its_copies_counts_once(user, job):
    user.run("timem", "-q", "-o", "d/run.jsonl", "--", "sh", "-c", WORK, env=job)
    alone, = rows_of(user, "d")
    folder = user.home / "d"
    (folder / "run.jsonl.gz").write_bytes(gzip.compress((folder / "run.jsonl").read_bytes()))
    shutil.copy(folder / "run.jsonl", folder / "saved.jsonl")
    user.run("timem-report", "export", "-o", "d/run.json", "d/run.jsonl")
    row, = rows_of(user, "d")
    assert (row["cpu_ns"], row["t_ns"]) == (alone["cpu_ns"], alone["t_ns"])
    assert "header" in summarize(user, "d")[1]
