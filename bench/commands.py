"""What --programs and --commands cost a job of short processes, and the arguments caught."""
import subprocess
from functools import partial
from statistics import median

from measure import STOPWATCH, TIMEM, WORK, Words, interleave, last_summary, slowdown, table


def loop(command: str, count: int) -> Words:
    return ["sh", "-c", f"{command}; " * count + ":"]


def recording(*options: str) -> Words:
    return [TIMEM, "-q", *options, "-o", "run.jsonl", "--"]


def seconds_inside(tool: Words, job: Words) -> float:
    return int(subprocess.check_output([*tool, STOPWATCH, "1", *job])) / 1e9


def commands() -> None:
    rows = []
    for command in "/bin/true", "/bin/sleep 0.001", "/bin/sleep 0.01":
        subprocess.run([*recording("--commands"), *loop(command, 500)], check=True)
        missed = last_summary("run.jsonl")["programs_quality"]["missed_arguments"]
        rows.append([command, f"{100 - missed / 5:.1f}%"])
    table("Arguments caught, of 500 runs", ["Command", "Caught"], rows)

    tools: dict[str, Words] = {
        "bare": [], "bare again": [], "timem": recording(),
        **{f"timem {option}": recording(option) for option in ("--programs", "--commands")}}
    jobs = {"fork": ([WORK, "serial", "1000", "[", "]"], 1000),
            "fork and exec": (loop("/bin/true", 300), 300)}
    rows = []
    for job, (words, count) in jobs.items():
        times = interleave(21, {name: partial(seconds_inside, tool, words)
                                for name, tool in tools.items()})
        for name in list(tools)[1:]:
            added = median(own - bare for own, bare in zip(times[name], times["bare"])) / count
            rows.append([job, name, slowdown(times[name], times["bare"]), f"{added * 1e6:+.0f}"])
    table("Slowdown of a job that only starts processes, with its 95% interval",
          ["Job", "Tool", "Slowdown", "us for each process"], rows)
