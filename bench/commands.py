"""What --commands costs a job of short processes, and how many of their arguments it catches."""
import subprocess
from functools import partial

from measure import STOPWATCH, TIMEM, Words, interleave, last_summary, slowdown, table


def loop(command: str, count: int) -> Words:
    return ["sh", "-c", f"{command}; " * count + ":"]


def recording(option: str) -> Words:
    return [TIMEM, "-q", option, "-o", "run.jsonl", "--"]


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
        "bare": [], **{option: recording(option) for option in ("--programs", "--commands")}}
    times = interleave(21, {name: partial(seconds_inside, tool, loop("/bin/true", 300))
                            for name, tool in tools.items()})
    table("Slowdown of a job that only starts programs, with its 95% interval",
          ["Option", "Slowdown"],
          [[name, slowdown(times[name], times["bare"])] for name in list(tools)[1:]])
