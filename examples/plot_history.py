#!/usr/bin/env python3
"""Draws a recording's CPU use and memory with pandas and matplotlib.

    plot_history.py run.json run.png        (or run.jsonl)
"""
import argparse
import json
from pathlib import Path
from typing import Any, Dict, Iterator

import pandas as pd
from matplotlib.figure import Figure

# The kernel counts CPU time in steps of up to 10 ms, so a rate over less than this is noise.
WINDOW_NS = 100_000_000

LAYOUT_NAMES = {"t_ns": "wall_clock", "user_ns": "user_clock", "system_ns": "system_clock",
                "rss_bytes": "page_rss"}


def read_samples(path: Path) -> Iterator[Dict[str, Any]]:
    """Samples in nanoseconds and bytes, from either encoding."""
    with path.open(encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            # A line without its end is still being written.
            records = (json.loads(line) for line in file if line.endswith("\n"))
            yield from (record for record in records if record["type"] == "sample")
            return
        for entry in json.load(file)["timemory"]["timem"][0].get("history", []):
            sample = dict(entry.get("extra", {}))
            for name, key in LAYOUT_NAMES.items():
                shown = entry[key]["repr"]
                sample[name] = None if shown is None else shown * entry[key]["unit_value"]
            yield sample


def read_history(path: Path) -> pd.DataFrame:
    history = pd.DataFrame(read_samples(path), columns=["trigger", *LAYOUT_NAMES])
    return history.astype({name: float for name in LAYOUT_NAMES})


def cpus_busy(history: pd.DataFrame) -> pd.Series:
    """The rate of CPU time up to each of a few samples, indexed by seconds."""
    rows, last_ns = [], -WINDOW_NS
    for row, t_ns in history.t_ns.items():
        if t_ns - last_ns >= WINDOW_NS:
            rows.append(row)
            last_ns = t_ns
    spaced = history.loc[rows].set_index("t_ns", drop=False)
    rate = (spaced.user_ns + spaced.system_ns).diff() / spaced.t_ns.diff()
    return rate.set_axis(rate.index / 1e9).bfill(limit=1)


def draw(history: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(8, 5), constrained_layout=True)
    cpu, memory = figure.subplots(2, sharex=True)
    cpu.plot(cpus_busy(history), drawstyle="steps-pre")
    # The sample at exit counts only the memory of processes that still run.
    running = history[history.trigger != "exit"]
    memory.plot(running.t_ns / 1e9, running.rss_bytes / 2**20)
    cpu.set(ylabel="CPUs busy", ylim=(0, None))
    memory.set(ylabel="Resident memory (MiB)", ylim=(0, None), xlabel="Time since the start (s)")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws a recording's CPU use and memory.")
    parser.add_argument("recording", type=Path, help="a .json or .jsonl file from timem -o")
    parser.add_argument("picture", type=Path, help="the file to write, such as run.png")
    arguments = parser.parse_args()
    try:
        history = read_history(arguments.recording)
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"cannot read {arguments.recording} as a recording: {error}")
    if history.empty:
        parser.error(f"{arguments.recording} has no samples")
    draw(history).savefig(arguments.picture, dpi=150)
    print(f"{len(history)} samples over {history.t_ns.max() / 1e9:.2f} s; up to "
          f"{cpus_busy(history).max():.2f} CPUs and {history.rss_bytes.max() / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
