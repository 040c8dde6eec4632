"""What timem-report costs on large inputs, which are grown from a real recording."""
import json
import random
import subprocess
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, Mapping

from measure import REPORT, TIMEM, WORK, Words, interleave, table, time_and_memory


def real_records() -> tuple[Any, Any, Any]:
    subprocess.run([TIMEM, "-q", "-o", "seed.jsonl", "-f", "20", WORK,
                    *"touch 50 burn 0.2".split()], check=True)
    records = [json.loads(line) for line in Path("seed.jsonl").read_text().splitlines()]
    ticks = [record for record in records if record.get("trigger") == "tick"]
    return records[0], ticks[-1], records[-1]


def write_recording(path: Path, records: tuple[Any, Any, Any], count: int) -> None:
    header, sample, summary = (dict(record) for record in records)
    chance = random.Random(count)
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with path.open("w") as out:
        print(encode(header), file=out)
        for seq in range(count):
            t_ns = (seq + 1) * sample["period_ns"]
            sample.update(seq=seq, t_ns=t_ns, unix_ns=header["started_unix_ns"] + t_ns,
                          user_ns=sample["user_ns"] + chance.randrange(sample["period_ns"]),
                          rss_bytes=chance.randrange(10**7, 5 * 10**7))
            print(encode(sample), file=out)
        summary["totals"] = {**summary["totals"], "t_ns": t_ns, "user_ns": sample["user_ns"]}
        summary["quality"] = {**summary["quality"], "samples": count}
        print(encode(summary), file=out)


def measure_all(title: str, cases: Mapping[str, Words]) -> None:
    results = interleave(3, {name: partial(time_and_memory, words)
                             for name, words in cases.items()})
    table(title, ["Command", "Seconds", "Peak RSS, MiB"], [
        [name, f"{median(run[0] for run in runs):.2f}", f"{median(run[1] for run in runs):.1f}"]
        for name, runs in results.items()])


def merging() -> None:
    header, sample, summary = real_records()
    cases = {}
    for size in 1000, 10_000:
        folder = Path(f"ranks{size}")
        folder.mkdir()
        for rank in range(size):
            job = {**header["job"], "id": "1", "rank": rank, "size": size, "launcher": "slurm"}
            placed = {**header, "job": job, "host": f"n{rank // 64}"}
            write_recording(folder / f"run.rank{rank}.jsonl", (placed, sample, summary), 100)
        cases[f"summary, {size:,} ranks"] = [REPORT, "summary", str(folder)]
    measure_all("Merging ranks of 100 samples each", cases)


def listing() -> None:
    header, sample, summary = real_records()
    cases = {}
    for count, samples in (1000, 100), (1000, 1000), (10_000, 100):
        site = Path(f"site{count}x{samples}")
        for number in range(count):
            user = f"user{number % 100}"
            folder = site / user / str(number)
            folder.mkdir(parents=True)
            placed = {**header, "user": user, "command": ["./solver", f"case{number}"],
                      "job": {**header["job"], "id": str(number), "launcher": "slurm"},
                      "allocation": {"cpus": 8, "memory_bytes": 2**35, "time_s": 86400}}
            write_recording(folder / "step0.jsonl", (placed, sample, summary), samples)
        for words in ["--by", "user"], ["--sort", "waste", "--json"]:
            cases[f"summary {' '.join(words)}, {count:,} jobs of {samples:,} samples"] = [
                REPORT, "summary", *words, str(site)]
    cases["advise, 10,000 jobs of 100 samples"] = [REPORT, "advise", str(site)]
    measure_all("Listing a site's jobs", cases)
