"""What timem-report costs on one long recording, beside DuckDB if that is on the PATH."""
import json
import os
import random
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from measure import BUILD, REPORT, TIMEM, Words, interleave, table, time_and_memory

RERECORD = BUILD / "bench" / "rerecord"
FIRST_RELEASE = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "version1.jsonl"
SAMPLES = 432_000
PERIOD_NS = 100_000_000
STACKS_PER_SAMPLE = 10
UNTOLD = "DuckDB, left to find the columns"
STORED_PARTS = "activity", "means", "outline", "peaks", "phases", "sampling"
JOB = "import json, time\nwhile time.process_time() < 1: json.loads(json.dumps([0.5] * 10**5))"

encode = json.JSONEncoder(separators=(",", ":")).encode


def record_seed(*options: str) -> list[Any]:
    subprocess.run([TIMEM, "-q", "-o", "seed.jsonl", "-f", "10", *options, sys.executable, "-c",
                    JOB], check=True)
    return [json.loads(line) for line in Path("seed.jsonl").read_text().splitlines()]


def vary(metric: Any, chance: random.Random) -> Iterator[int]:
    """Every column changes, at a pace that holds for a phase: harder than most real runs."""
    value = 0
    unit = {"ns": PERIOD_NS // 100, "bytes": 4096}.get(metric["unit"], 1)
    while True:
        pace = unit * chance.choice([0, 1, 10, 100])
        level = pace * chance.randrange(1, 10_000 if unit > 1 else 10)
        for _ in range(chance.randrange(10, 3000)):
            step = int(pace * chance.random())
            value = (value + step if metric["kind"] == "counter" else
                     level + step if metric["kind"] == "gauge" else max(value, level + step))
            yield value


def grow(name: str, seed: list[Any], count: int) -> None:
    """Writes the run as an older timem would have: without checkpoints or a stored fold."""
    header, summary = seed[0], seed[-1]
    sample = dict(next(record for record in seed if record["type"] == "sample"))
    stacks = [record for record in seed if record["type"] == "stack"]
    chance = random.Random(count)
    columns = {metric["name"]: vary(metric, chance) for metric in header["metrics"]
               if metric["name"] != "t_ns"}
    with open(name, "w") as out:
        print(encode(header), *(encode(record) for record in seed if record["type"] == "frame"),
              sep="\n", file=out)
        for seq in range(count):
            t_ns = (seq + 1) * PERIOD_NS + chance.randrange(200_000)
            for stack in chance.choices(stacks, k=STACKS_PER_SAMPLE) if stacks else []:
                print(encode({**stack, "t_ns": t_ns - chance.randrange(PERIOD_NS)}), file=out)
            sample.update({name: next(values) for name, values in columns.items()})
            sample.update(seq=seq, t_ns=t_ns, unix_ns=header["started_unix_ns"] + t_ns)
            print(encode(sample), file=out)
        summary = {key: part for key, part in summary.items() if key not in STORED_PARTS}
        summary["totals"] = {key: sample.get(key, {}) for key in summary["totals"]}
        summary["quality"] = {**summary["quality"], "samples": count}
        print(encode(summary), file=out)


def store_fold(name: str) -> None:
    """For a run with stacks, which rerecord would drop, and which has no checkpoints."""
    subprocess.run([RERECORD, name, "folded.jsonl"], check=True)
    body = Path(name).read_bytes().rsplit(b"\n", 2)[0]
    Path(name).write_bytes(b"\n".join([body, *Path("folded.jsonl").read_bytes().split(b"\n")[-2:]]))


def copy_as_killed(name: str) -> None:
    """A file that is still being written looks the same."""
    shutil.copyfile(name, f"killed-{name}")
    os.truncate(f"killed-{name}", os.path.getsize(name) * 99 // 100)


def make_inputs() -> list[str]:
    """Gives the columns."""
    seed = record_seed()
    grow("older.jsonl", seed, SAMPLES)
    records = map(json.loads, FIRST_RELEASE.read_text().splitlines())
    grow("first.jsonl", [record for record in records if record["type"] != "stack"], SAMPLES)
    grow("older-short.jsonl", seed, 1000)
    grow("stacks.jsonl", record_seed("--profile"), SAMPLES // STACKS_PER_SAMPLE)
    for suffix in "jsonl", "jsonl.gz", "json":
        for source, name in ("older", "run"), ("older-short", "short"):
            subprocess.run([RERECORD, f"{source}.jsonl", f"{name}.{suffix}"], check=True)
        copy_as_killed(f"run.{suffix}")
    copy_as_killed("stacks.jsonl")
    store_fold("stacks.jsonl")
    subprocess.run([REPORT, "export", "-o", "older.json", "older.jsonl"], check=True)
    subprocess.run(["gzip", "-1", "--keep", "older.jsonl"], check=True)
    return [metric["name"] for metric in seed[0]["metrics"]]


def duckdb_cases(columns: list[str]) -> dict[str, Words]:
    """It is told the columns and their types, which spares it a third of its time."""
    types = {**dict.fromkeys(["seq", "unix_ns", "period_ns", "missed", *columns], "BIGINT"),
             "type": "VARCHAR", "trigger": "VARCHAR"}
    figures = ", ".join(f"max({name}), avg({name})" for name in columns)

    def samples(name: str) -> str:
        return (f"FROM read_json('{name}', format = 'newline_delimited', columns = {types}) "
                "WHERE type = 'sample'")

    queries = {f"DuckDB's maxima and means, {name}": f"SELECT {figures} {samples(name)}"
               for name in ("older.jsonl", "older.jsonl.gz")}
    queries[UNTOLD] = f"SELECT {figures} FROM 'older.jsonl' WHERE type = 'sample'"
    for suffix in "csv", "parquet":
        queries[f"DuckDB's COPY to {suffix}"] = (
            f"COPY (SELECT * EXCLUDE type {samples('run.jsonl')}) TO 'out.{suffix}'")
    return {name: ["duckdb", "-c", f"SET threads = 2; {query}"] for name, query in queries.items()}


def choose_peers() -> dict[str, str]:
    """Each command of timem-report, and what it is set against."""
    whole = "summary older.jsonl"
    peers = {whole: "DuckDB's maxima and means, older.jsonl",
             "summary older.jsonl.gz": "DuckDB's maxima and means, older.jsonl.gz",
             "export -o out.csv run.jsonl": "DuckDB's COPY to csv",
             "export -o out.parquet run.jsonl": "DuckDB's COPY to parquet"}
    for suffix in "jsonl", "jsonl.gz", "json":
        short = f"summary short.{suffix}"
        for command in "summary", "summary --from -5m":
            peers[f"{command} run.{suffix}"] = peers[f"{command} killed-run.{suffix}"] = short
        peers[f"watch --once killed-run.{suffix}"] = short
    if shutil.which("duckdb"):
        peers[UNTOLD] = whole
    else:
        del peers["export -o out.parquet run.jsonl"]
    return peers | dict.fromkeys([
        "summary first.jsonl", "summary older.json",
        "summary --from -5m older.jsonl", "compare older.jsonl run.jsonl",
        "summary --from 6h --to 6h5m run.jsonl", "plot --from -5m -o out.html run.jsonl",
        "plot -o out.html run.jsonl", "plot -o out.html older.jsonl", "plot -o out.svg run.jsonl",
        "export --format jsonl -o /dev/null run.jsonl",
        "export --format json -o /dev/null run.jsonl",
        "export --format trace -o /dev/null run.jsonl",
        "export --format otlp -o /dev/null run.jsonl",
        "summary stacks.jsonl", "summary killed-stacks.jsonl", "summary --from -5m stacks.jsonl",
        "watch --once killed-stacks.jsonl", "plot -o out.html stacks.jsonl",
        "export --format folded -o out stacks.jsonl", "export --format pprof -o out stacks.jsonl",
    ], whole)


def measure_all(columns: list[str]) -> None:
    peers = choose_peers()
    cases = duckdb_cases(columns) if shutil.which("duckdb") else {}
    cases |= {name: [REPORT, *name.split()] for name in [*peers, *peers.values()]
              if not name.startswith("DuckDB")}
    results = interleave(3, {name: partial(time_and_memory, words)
                             for name, words in cases.items()})
    seconds = {name: median(run[0] for run in runs) for name, runs in results.items()}
    table(f"One recording of {SAMPLES:,} samples",
          ["Command", "ms", "Peak RSS, MiB", "Ratio", "To"],
          [[name, f"{1000 * seconds[name]:.1f}", f"{max(run[1] for run in results[name]):.1f}",
            *([f"{seconds[name] / seconds[peer]:.2f}", peer] if peer in seconds else ["", ""])]
           for name, peer in peers.items()])


def reading() -> None:
    measure_all(make_inputs())
