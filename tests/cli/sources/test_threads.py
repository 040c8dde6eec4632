"""--threads, and the map of ranks to CPUs."""
import json
import os
import re
import signal

from harness import finish, wait_until
from summaries import summarize, write_run
from synthetic import SECOND
from schema import SCHEMA
from tracing import records_so_far

TIMEM = ("timem", "-o", "run.jsonl", "--threads", "-f", 50, "--flush-interval", 0.05)
CPU = max(os.sched_getaffinity(0))


def latest(user):
    return {event["tid"]: event for event in records_so_far(user, "thread")}


def test_busy_threads_are_listed_and_idle_ones_folded(user):
    steps = "threads 2 [ burn 0.3 hold ] threads 300 [ hold ] threads 1 [ burn 0.1 hold ] wait"
    timem = user.start(*TIMEM, "taskset", "-c", CPU, "work", *steps.split())
    wait_until(lambda: sum(event["cpu_ns"] >= 0.3e9 for event in latest(user).values()) == 2)
    running = summarize(user, "run.jsonl")
    report = finish(timem).stderr
    recording = user.recording()
    for record in recording.records:
        SCHEMA.validate(record)
    for text, summary in running, (report, recording.summary):
        listed, others = summary["threads"]["listed"], summary["threads"]["others"]
        for row, cpu_s in zip(listed, (0.3, 0.3, 0.1)):
            assert cpu_s <= row["cpu_ns"] / SECOND < cpu_s + 0.05
            assert (row["name"], row["allowed_cpus"], row["last_cpu"]) == ("work", str(CPU), CPU)
        assert listed[0]["wait_ns"] + listed[1]["wait_ns"] > 0.2 * SECOND
        assert len(listed) + others["threads"] == 304
        assert re.search(rf"work \({listed[0]['tid']}\) +3\d\d ms +\S+ m?s +{CPU} +{CPU}\n", text)
        assert re.search(r"\(\d+ (idle or brief|more)\)", text)
    user.write("cut.jsonl", "".join(json.dumps(each) + "\n" for each in recording.records[:-1]))
    assert summarize(user, "cut.jsonl")[1]["threads"] == recording.summary["threads"]


def test_a_killed_job_keeps_the_cpus_that_it_bound_itself_to(user):
    timem = user.start("timem", "-o", "run.jsonl", "--flush-interval", 0.05, "taskset", "-c", CPU,
                       "work", "burn", 60, env={"TIMEM_THREADS": "1"})
    wait_until(lambda: any(latest(user)) and (records_so_far(user, "placement") or CPU == min(
        os.sched_getaffinity(0))))
    os.killpg(timem.pid, signal.SIGKILL)
    timem.wait()
    summary = summarize(user, "run.jsonl")[1]
    assert summary["threads"]["listed"][0]["allowed_cpus"] == str(CPU)
    assert summary.get("placement", {"cpus": str(CPU)})["cpus"] == str(CPU)


def thread(tid, second, cpu_s, **more):
    return {"type": "thread", "t_ns": second * SECOND, "pid": 1, "tid": tid, "name": "app",
            "threads": 1, "from_ns": 0, "cpu_ns": int(cpu_s * SECOND), "wait_ns": 0,
            "allowed_cpus": "0-3", "last_cpu": 1, "ended": False, **more}


def with_events(user, name, events, **run):
    path = write_run(user, name, rss=(1,) * 10, finished=False, **run)
    header, *records = map(json.loads, path.read_text().splitlines())
    records = [header, *sorted(records + events, key=lambda record: record["t_ns"])]
    user.write(name, "".join(json.dumps(record) + "\n" for record in records))


def test_thousands_of_threads_lose_no_time_and_keep_the_busiest(user):
    events = [thread(tid, 1, tid / 1000, ended=True) for tid in range(1, 3001)]
    for rank in range(2):
        with_events(user, f"run.rank{rank}.jsonl", events, rank=rank, size=2)
    for source, ranks in ("run.rank0.jsonl", 1), (".", 2):
        text, summary = summarize(user, source)
        listed, others = summary["threads"]["listed"], summary["threads"]["others"]
        assert len(listed) == 1024 and listed[0]["tid"] == 3000
        assert len(listed) + others["threads"] == 3000 * ranks
        assert sum(row["cpu_ns"] for row in [*listed, others]) == ranks * sum(
            event["cpu_ns"] for event in events)
        assert text.count("app (") == 16


def test_a_window_has_only_its_own_time(user):
    with_events(user, "run.jsonl", [thread(7, second, second) for second in range(1, 10)]
                + [thread(8, 6, 0.5, from_ns=5 * SECOND)])
    listed = summarize(user, "--from", "4s", "--to", "7s", "run.jsonl")[1]["threads"]["listed"]
    assert [(row["tid"], row["cpu_ns"]) for row in listed] == [(7, 3 * SECOND), (8, SECOND // 2)]


def test_it_needs_ticks(user):
    assert "sampling is off" in user.run("timem", "--threads", "-f", 0, "true", status=125).stderr


def test_the_map_folds_ranks_and_nodes_that_are_alike(user):
    layouts = [["0-1", "2-3", "4-5"]] * 3 + [["0", "0", "1"], ["0-7"] * 3]
    for rank, cpus in enumerate(cpus for layout in layouts for cpus in layout):
        write_run(user, f"run.rank{rank}.jsonl", rank=rank, size=15, host=f"n{rank // 3}",
                  header={"machine": {"allowed_cpu_list": cpus}})
    text, summary = summarize(user, "--all", ".")
    assert [[rank["cpus"] for rank in node["ranks"]]
            for node in summary["placement"]["nodes"]] == layouts
    rows = text.split("Placement:")[1].split("\n\n")[0].splitlines()[2:]
    assert [re.split(r"\s\s+", row.strip()) for row in rows] == [
        ["n0 and 2 alike", "0-2", "0-5, 2 each in order"], ["n3", "9-10", "0, shared"], ["11", "1"],
        ["n4", "12-14", "0-7, shared"]]
