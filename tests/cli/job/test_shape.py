"""The request's shape and its words, on made-up recordings."""
import itertools

import pytest

from harness import MIB
from summaries import findings_of, summarize, write_run
from synthetic import SECOND, Run

GIB = 1024 * MIB
PIDS = itertools.count(1000)


def write(user, hosts=("n1",), step="0", launcher="slurm", cpus=1, mib=100, start=0, usage=None,
          summary=None, skip=(), totals=None, **granted):
    """One launch of 4 s, with a rank on each of `hosts`."""
    for rank, host in enumerate(hosts):
        job = dict(id="7", step=step, rank=rank, size=len(hosts), launcher=step and launcher)
        allocation = dict(cpus=hosts.count(host) * cpus, source="scheduler", scheduler="slurm",
                          ranks=hosts.count(host), nodes=len(set(hosts))) | granted
        if rank not in skip:
            write_run(user, f"{step}.{rank}.jsonl", host=host, rss=(mib,) * 4, cpu=4 * cpus,
                      start=start, totals=totals,
                      header=dict(job=job, allocation=allocation, pid=next(PIDS), ancestors=[2]),
                      summary={"usage": {"busy_cpus": cpus, **(usage or {})}, **(summary or {})})


def request(user, *words, status=0):
    text, summary = summarize(user, *words or ".", status=status)
    assert all(line in text for line in summary["advice"]["request"].split("\n"))
    return summary["advice"]["request"]


def write_example(user, **granted):
    """It needs 4 CPUs, 8 GiB and 90 minutes, and has a GPU that was not measured."""
    write(user, step=None, cpus=4, mib=6820, totals={"t_ns": 4300 * SECOND}, gpus=1, **granted)


@pytest.mark.parametrize("system, alone, ranks", [
    ("slurm", "--mem=8G --nodes=1 --ntasks=1 --cpus-per-task=4 --gpus-per-node=1 --time=01:30:00",
     "--mem=384M --nodes=2 --ntasks-per-node=3 --ntasks=6 --cpus-per-task=2 --time=00:01:00"),
    ("pbs", "-l select=1:ncpus=4:mem=8gb:ngpus=1 -l walltime=01:30:00",
     "-l select=2:ncpus=6:mem=384mb:mpiprocs=3:ompthreads=2 -l place=scatter -l walltime=00:01:00"),
    ("lsf", '-n 4 -R "span[hosts=1] rusage[mem=8192MB]" -M 8192MB -W 1:30 -gpu "num=1"',
     '-n 6 -R "span[ptile=3] affinity[core(2)] rusage[mem=384MB]" -M 384MB -W 0:01'),
    ("sge", "-pe smp 4 -l h_rt=01:30:00 -l mem_free=2G -l gpu=1",
     "-pe mpi 12 -l h_rt=00:01:00 -l mem_free=64M"),
    ("flux", "-n1 -c4 -g1 -t 90m", "-N2 -n6 -c2 -t 1m"),
    ("htcondor",
     "request_cpus = 4\nrequest_memory = 8GB\nrequest_gpus = 1\nallowed_execute_duration = 5400",
     "machine_count = 2\nrequest_cpus = 6\nrequest_memory = 384MB\nallowed_execute_duration = 60")])
def test_each_system_has_its_own_words(user, system, alone, ranks):
    write_example(user, scheduler=system)
    assert request(user) == alone
    (user.home / "None.0.jsonl").unlink()
    write(user, hosts=("a", "b") * 3, cpus=2)
    assert request(user, "--for", system, ".") == ranks
    shown = user.run("timem-report", "summary", "--for", system, ".").stdout
    assert ranks.replace("\n", "\n    ") + "\n" in shown


def test_an_unknown_system_gets_the_list(user):
    write(user)
    error = user.run("timem-report", "summary", "--for", "nomad", ".", status=2).stderr
    assert "slurm, pbs, lsf, sge, flux or htcondor, not 'nomad'" in error


@pytest.mark.parametrize("system, cpus, memory", [
    ("pbs", "-l select=1:ncpus=1:mem=128mb", "-l select=1:ncpus=1:mem=128mb"),
    ("flux", "-n1 -c1", "a node with 128 MiB of memory"),
    ("htcondor", "request_cpus = 1", "request_memory = 128MB")])
def test_remedies_are_in_the_same_words(user, system, cpus, memory):
    write_run(user, "run.jsonl", rss=(100,) * 4, cpu=4, header={"allocation": dict(
        cpus=8, memory_bytes=8 * GIB, scheduler=system)})
    found = findings_of(user, "run.jsonl")
    assert f"request {cpus};" in found["serial"]["remedy"]
    assert found["excess_memory"]["remedy"].endswith(f"request {memory}")


@pytest.mark.parametrize("granted, words", [
    (dict(memory_per="cpu"), "--mem-per-cpu=2G --nodes=1"),
    (dict(memory_per="gpu"), "--mem-per-gpu=8G "),
    (dict(node_tasks=8), "--nodes=1 --ntasks-per-node=1 --ntasks=1 "),
    (dict(gpus_per="gres"), " --gres=gpu:1 "),
    (dict(gpus_per="job", gpu_type="a100"), " --gpus=a100:1 "),
    (dict(gpus_per="task", gpu_type="a;b"), " --gpus-per-task=1 "),
    (dict(scheduler="sge", parallel_environment="shm"), "-pe shm 4 "),
    (dict(scheduler="sge", parallel_environment="$(id)"), "-pe smp 4 ")])
def test_the_form_of_the_grant_is_kept(user, granted, words):
    write_example(user, **granted)
    assert words in request(user)


@pytest.mark.parametrize("threads, words, is_waste", [
    (1, "--cpus-per-task=1 --time", True), (4, "--cpus-per-task=4 --threads-per-core=1 ", True),
    (8, "--cpus-per-task=8 --threads-per-core=1 ", False),
    (10, "--cpus-per-task=16 --time", False)])
def test_threads_keep_their_cores(user, threads, words, is_waste):
    write_run(user, "run.jsonl", rss=(9,) * 4, cpu=4 * threads,
              header={"allocation": dict(cpus=16, scheduler="slurm", hyperthreads=True)},
              summary={"usage": dict(busy_cpus=threads)})
    assert words in request(user)
    assert bool({"serial", "idle_cpus"} & set(findings_of(user, "."))) == is_waste


def test_cpus_that_were_asked_for_as_tasks_stay_tasks(user):
    """The script may say `--threads $SLURM_NTASKS`."""
    write_example(user, tasks=8)
    assert " --nodes=1 --ntasks=4 --gpus" in request(user)


def test_fewer_cpus_bring_more_memory_for_each(user):
    write_run(user, "run.jsonl", rss=(800,) * 4, cpu=4, header={"allocation": dict(
        cpus=8, memory_bytes=GIB, scheduler="slurm", memory_per="cpu")})
    assert "--mem-per-cpu=960M --nodes=1 --ntasks=1 --cpus-per-task=1;" in findings_of(
        user, "run.jsonl")["serial"]["remedy"]


def shape(user, *words, status=0):
    advice = summarize(user, *words or ".", status=status)[1]["advice"]
    return [advice[key] for key in ("nodes", "ntasks", "ntasks_per_node", "cpus")]


def test_one_rank_or_some_speak_for_the_whole_launch(user):
    write(user, hosts="aabb", skip=(2, 3))
    assert shape(user, status=None) == shape(user, "0.0.jsonl") == [2, 4, 2, 1]
    assert request(user, "0.0.jsonl").startswith("--mem=256M ")


def test_torchruns_workers_are_one_task_on_each_node(user):
    write(user, hosts="aaaabbbb", launcher="torchrun", cpus=2)
    assert shape(user) == [2, 2, 1, 8]


def test_every_step_can_still_start(user):
    write(user, hosts="ab", step="0")
    write(user, hosts="aaaa", step="1", start=10, nodes=2)
    assert shape(user) == [2, 8, 4, 1]


@pytest.mark.parametrize("hosts, wide, narrow, expected", [
    ("a" * 64, dict(task_cpus=8), {}, [1, 64, 64, 1]),
    ("ab" * 32, dict(task_cpus=8), dict(task_cpus=1), [2, 64, 32, 1]),
    ("ab" * 7 + "a", dict(task_cpus=8), {}, [2, 15, 8, 1]),
    ("abcd" * 4, dict(task_cpus=8), {}, [4, 16, 4, 2]),
    ("ab" * 4, dict(task_cpus=16), {}, [2, 8, 4, 4]),
    ("ab" * 4, dict(task_cpus=8), dict(task_cpus=8), [2, 8, 4, 8])])
def test_a_wide_step_needs_only_room_on_a_node(user, hosts, wide, narrow, expected):
    """In the last case, both steps may take their CPUs from the request."""
    write(user, hosts="a", step="0", cpus=8, **wide)
    write(user, hosts=hosts, step="1", start=10, **narrow)
    assert shape(user) == expected
    assert ("fits in these, as srun" in summarize(user, ".")[0]) == (expected[3] < 8)


def test_a_wide_step_has_the_memory_of_all_its_cpus(user):
    write(user, hosts="a", step="0", cpus=8, mib=800, memory_per="cpu", partial=True, task_cpus=8)
    write(user, hosts="a" * 16, step="1", start=10, mib=10, memory_per="cpu")
    assert request(user).startswith("--mem-per-cpu=120M --nodes=1 --ntasks-per-node=16 ")


def test_a_step_with_a_part_of_the_cpus_gets_its_memory(user):
    write(user, hosts="aaaa", step="0", mib=10, memory_per="cpu")
    write(user, hosts="a", step="1", start=10, mib=800, memory_per="cpu", partial=True)
    assert request(user).startswith("--mem-per-cpu=960M --nodes=1 --ntasks-per-node=4 ")


def test_a_step_out_of_sight_keeps_the_grant(user):
    write(user, step=None, usage={"launcher": dict(name="srun", t_ns=SECOND // 5)},
          nodes=2, tasks=8, task_cpus=2, memory_bytes=GIB)
    assert request(user).startswith(
        "--mem=1G --nodes=2 --ntasks-per-node=4 --ntasks=8 --cpus-per-task=2 ")
    assert "idle_nodes" not in findings_of(user, ".")


def test_it_says_what_it_covers(user):
    write(user, step="3", time_s=3600, before_s=600)
    text = summarize(user, ".")[0]
    assert "covers only the steps shown" in text and "the 10m 00s before it" in text
    assert request(user).endswith("--time=00:13:00")


def test_a_heterogeneous_job_gets_only_a_time(user):
    write(user, hosts="abb", heterogeneous=True)
    assert request(user) == "--time=00:01:00"


@pytest.mark.parametrize("hosts, step, used", [("a", None, 1), ("aab", "0", 2), ("abc", "0", None)])
def test_idle_nodes(user, hosts, step, used):
    write(user, hosts=hosts, step=step, nodes=3)
    finding = findings_of(user, ".").get("idle_nodes")
    assert (finding and finding["evidence"]) == (used and dict(granted_nodes=3, used_nodes=used))
    assert not finding or f" --nodes={used} " in finding["remedy"]


@pytest.mark.parametrize("works_for, limit, minutes", [
    (3600, 3600, 90), (600, 3600, 60), (600, None, 60), (3600, None, 76)])
def test_more_time_only_for_a_job_that_was_still_working(user, works_for, limit, minutes):
    run = Run(job={"id": "7"}, user_ns=lambda t: min(t, works_for) * SECOND)
    run.records[0]["allocation"] = dict(time_s=limit)
    run.tick(3600, hz=300 / 3600)
    run.end(143)
    run.records[-1]["signals"] = {"TERM": 1}
    user.write("run.jsonl", run.text())
    assert summarize(user, "run.jsonl")[1]["advice"]["time_s"] == minutes * 60


@pytest.mark.parametrize("limit, ending", [(7200, "--time=02:00:00"), (None, "--cpus-per-task=1")])
def test_a_job_that_failed_early_keeps_its_time(user, limit, ending):
    write(user, time_s=limit, summary=dict(exit=dict(code=1, signal=None)))
    assert request(user).endswith(ending)


def test_a_command_that_failed_at_once_is_shown_no_request(user):
    write(user, step=None, totals={"t_ns": SECOND // 2}, summary=dict(exit=dict(code=1)))
    assert "Request" not in summarize(user, ".")[0]


@pytest.mark.parametrize("contended, cpus", [(0, 2), (3, 1)])
def test_bursts_count_unless_strangers_may_have_made_them(user, contended, cpus):
    write_run(user, "run.jsonl", rss=(9,) * 4, cpu=4, header={"allocation": dict(cpus=2)},
              summary={"usage": dict(busy_cpus=1, burst_cpus=2),
                       "placement": dict(cpus="0-1", contended_ns=contended * SECOND)})
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["cpus"] == cpus and "Serial" not in text
    assert ("at most 10%" in text) == (not contended)


@pytest.mark.parametrize("sleeps, contended, cpus", [(400, 14, 2), (400, 0, 4), (4, 14, 4)])
def test_strangers_bring_no_more_cpus(user, sleeps, contended, cpus):
    """Four threads that never sleep want four CPUs, whoever else is there."""
    write_run(user, "run.jsonl", rss=(9,) * 8, cpu=2, header={"allocation": dict(cpus=2)},
              totals=dict(voluntary_switches=sleeps, runqueue_wait_ns=30 * SECOND),
              summary={"usage": dict(busy_cpus=1, wanted_cpus=4),
                       "placement": dict(cpus="0-1", contended_ns=contended * SECOND)})
    assert summarize(user, "run.jsonl")[1]["advice"]["cpus"] == cpus
