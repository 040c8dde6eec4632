"""How well `advise` sizes requests, and how often the findings against earlier runs are wrong.

The replay reads two tables of real workflow tasks, which are not part of timem:

repeats.csv.gz         workflow, step, started_s, wall_ms, peak_rss_bytes
    From github.com/dos-group/sizey (Bader, Skalski, Lehmann, Scheinert, Will, Thamsen and Kao).
growing-inputs.csv.gz  machine, workflow, step, set (train or test), input_bytes, wall_ms,
                       peak_rss_bytes
    From github.com/CRC-FONDA/Lotaru-traces (Bader and others).
"""
import csv
import gzip
import json
import shutil
import subprocess
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Optional

from measure import MIB, REPORT, TIMEM, last_summary, table

# The constants in src/analyze/advise were chosen on these workflows alone.
TUNING = {"chipseq", "iwd", "methylseq"}
HALVES = {"Tuning": {True}, "Held out": {False}, "All": {True, False}}
WINDOW = 20


class Task(NamedTuple):
    started_s: float
    wall_s: float
    peak_bytes: int
    input_bytes: Optional[int] = None
    totals: dict[str, int] = {}


def read_steps(path: Path, *keys: str) -> dict[tuple[str, ...], list[Task]]:
    steps = defaultdict(list)
    with gzip.open(path, "rt") as stream:
        for row in csv.DictReader(stream):
            steps[tuple(row[key] for key in keys)].append(Task(
                float(row.get("started_s", 1)), float(row["wall_ms"]) / 1000,
                int(float(row["peak_rss_bytes"])),
                int(row["input_bytes"]) if "input_bytes" in row else None))
    return {key: sorted(tasks, key=lambda task: task.started_s) for key, tasks in steps.items()}


def write_runs(groups: Iterable[list[Task]]) -> None:
    """A recording in `runs` for each task, named by its group's number."""
    shutil.rmtree("runs", ignore_errors=True)
    Path("runs").mkdir()
    for name, tasks in enumerate(groups):
        for number, task in enumerate(tasks):
            totals = {"t_ns": round(task.wall_s * 1e9), "rss_bytes": task.peak_bytes,
                      "peak_rss_bytes": task.peak_bytes, **task.totals}
            header = {"type": "header", "format_version": 1, "command": ["task"], "pid": number,
                      "started_unix_ns": round(task.started_s * 1e9),
                      "input_bytes": task.input_bytes, "metrics": [{"name": key} for key in totals],
                      "job": {"id": f"{name}.{number}", "name": str(name), "rank": 0, "size": 1}}
            summary = {"type": "summary", "complete": True, "exit": {"code": 0}, "totals": totals}
            Path(f"runs/{name}.{number}.jsonl").write_text(
                f"{json.dumps(header)}\n{json.dumps(summary)}\n")


def report(*words: str) -> Any:
    return json.loads(subprocess.check_output([REPORT, *words, "--json", "runs"]))


def judge(request: Any, task: Task) -> Counter[str]:
    """A task that is killed runs again with twice the memory."""
    granted = memory = request["memory_bytes"] or 32 * MIB
    while memory < task.peak_bytes:
        memory *= 2
        granted += memory
    return Counter(tasks=1, memory=granted > memory, time=(request["time_s"] or 60) < task.wall_s,
                   twice=granted == memory > 2 * task.peak_bytes, tiny=task.peak_bytes < 16 * MIB,
                   used=round(task.peak_bytes * task.wall_s), granted=round(granted * task.wall_s))


def rows_by_half(sums: dict[bool, Counter[str]], *shares: tuple[str, str]) -> list[list[str]]:
    rows = []
    for name, halves in HALVES.items():
        total: Counter[str] = sum((sums[half] for half in halves), Counter())
        rows.append([name, f"{total['tasks']:,}",
                     *(f"{100 * total[part] / total[whole]:.1f}%" for part, whole in shares)])
    return rows


def replay_repeats(path: Path) -> None:
    steps = read_steps(path, "workflow", "step")
    rows = []
    for count in 1, 3, 10:
        write_runs(tasks[:count] for tasks in steps.values())
        requests = {entry["name"]: entry for entry in report("advise")["requests"]}
        sums: dict[bool, Counter[str]] = defaultdict(Counter)
        for name, ((workflow, _), tasks) in enumerate(steps.items()):
            for task in tasks[count:]:
                sums[workflow in TUNING].update(judge(requests[str(name)], task))
        rows += [[str(count), *row] for row in rows_by_half(
            sums, ("memory", "tasks"), ("time", "tasks"), ("used", "granted"))]
    table("advise from a step's first runs",
          ["Runs", "Workflows", "Later tasks", "Short of memory", "Short of time", "Memory used"],
          rows)
    print("\nSteps that are called slower or larger than usual:",
          count_alarms([tasks[:WINDOW] for tasks in steps.values() if len(tasks) >= WINDOW]))


def replay_growing(path: Path) -> None:
    steps = read_steps(path, "workflow", "step", "machine", "set")
    sums: dict[bool, Counter[str]] = defaultdict(Counter)
    for (*step, part), seen in steps.items():
        largest = max(task.input_bytes or 0 for task in seen)
        larger = [task for task in steps.get((*step, "test"), [])
                  if part == "train" and (task.input_bytes or 0) >= 1.5 * largest]
        if larger:
            write_runs([seen])
        for task in larger:
            (request,) = report("advise", f"--input-size={task.input_bytes}B")["requests"]
            sums[step[0] in TUNING].update(judge(request, task))
    table("advise --input-size, for inputs at least 1.5 times the largest seen",
          ["Workflows", "Tasks", "Short of memory", "Short of time", "Over twice the memory",
           "Need under 16 MiB"],
          rows_by_half(sums, *((key, "tasks") for key in ("memory", "time", "twice", "tiny"))))


def replay(folder: Optional[Path]) -> None:
    if not folder:
        print(f"\n## advise\n\nSkipped: give --tasks FOLDER, as {Path(__file__).name} describes.")
        return
    replay_repeats(folder / "repeats.csv.gz")
    replay_growing(folder / "growing-inputs.csv.gz")


def count_alarms(groups: list[list[Task]]) -> str:
    write_runs(groups)
    names = {row["name"] for row in report("summary")["runs"] for finding in row["findings"]
             if finding["id"].endswith("_than_usual")}
    return f"{len(names)} of {len(groups)}"


def read_task(path: Path) -> Task:
    """Ten times as long as it was, so that no rise is too short to count."""
    totals = last_summary(str(path))["totals"]
    return Task(0, 10 * totals["t_ns"] / 1e9, totals["peak_rss_bytes"], None,
                {key: 10 * totals[key] for key in ("user_ns", "system_ns", "runqueue_wait_ns")})


def alarms_table(tasks: list[Task]) -> None:
    def slowed(task: Task) -> Task:
        return task._replace(wall_s=task.wall_s * 1.77, totals={
            key: round(value * 1.77) for key, value in task.totals.items()})

    rows = []
    for (apart, seconds), size in product([("30 s", 30), ("a day", 86400)], [8, WINDOW, 100]):
        dated = [task._replace(started_s=seconds * place) for place, task in enumerate(tasks, 1)]
        windows = [dated[first:first + size] for first in range(0, len(tasks) - size, size // 8)]
        rows.append([apart, str(size), count_alarms(windows), count_alarms(
            [each[:size // 2] + [*map(slowed, each[size // 2:])] for each in windows])])
    table("slower_than_usual and larger_than_usual, on consecutive runs of gzip",
          ["Dated apart by", "Runs", "Unchanged", "Later half 77% slower"], rows)


def alarms() -> None:
    Path("input").write_text("\n".join(map(str, range(300_000))))
    paths = [Path(f"{number}.jsonl") for number in range(600)]
    for path in paths:
        subprocess.run([TIMEM, "-q", "-o", path, "gzip", "-9", "-c", "input"], check=True,
                       stdout=subprocess.DEVNULL)
    alarms_table([read_task(path) for path in paths])
