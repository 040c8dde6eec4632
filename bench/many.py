"""What timem-report costs on many recordings: copies of made-up runs that timem's writer stored."""
import json
import os
import random
import shutil
import subprocess
import zlib
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, Mapping

from measure import BUILD, REPORT, TIMEM, WORK, Words, interleave, table, time_and_memory

SUFFIXES = "jsonl", "json", "jsonl.gz"
SEEDS = 10
GZIP = 31  # as zlib's wbits
GZIP_HEAD_BYTES = 10
TAIL_BYTES = 8192
SLOWLY = ["env", f"LD_PRELOAD={BUILD / 'bench' / 'slow_files.so'}"]

encode = json.JSONEncoder(separators=(",", ":")).encode


@cache
def real_records() -> tuple[Any, Any, Any]:
    subprocess.run([TIMEM, "-q", "-o", "real.jsonl", "-f", "20", WORK,
                    *"touch 50 burn 0.2".split()], check=True)
    records = [json.loads(line) for line in Path("real.jsonl").read_text().splitlines()]
    ticks = [record for record in records if record.get("trigger") == "tick"]
    return records[0], ticks[-1], records[-1]


class Seed:
    """One run under Slurm, which wastes its CPUs, memory and time, so that it has findings."""

    def __init__(self, suffix: str, count: int, period_ns: int = 10**10, number: int = 0) -> None:
        header, sample, summary = (dict(record) for record in real_records())
        self.suffix = suffix
        self.header = header | {"allocation": {"cpus": 64, "memory_bytes": 2**38, "time_s": 864000}}
        chance = random.Random(number)
        with open("grown.jsonl", "w") as out:
            print(encode(self.header), file=out)
            for seq in range(count):
                t_ns = (seq + 1) * period_ns
                sample.update(seq=seq, t_ns=t_ns, unix_ns=header["started_unix_ns"] + t_ns,
                              user_ns=sample["user_ns"] + chance.randrange(period_ns),
                              rss_bytes=chance.randrange(10**7, 5 * 10**7), period_ns=period_ns)
                print(encode(sample), file=out)
            summary["totals"] = summary["totals"] | {"t_ns": t_ns, "user_ns": sample["user_ns"]}
            summary["quality"] = summary["quality"] | {"samples": count}
            print(encode(summary), file=out)
        subprocess.run([BUILD / "bench" / "rerecord", "grown.jsonl", f"seed.{suffix}"], check=True)
        text = Path(f"seed.{suffix}").read_bytes()
        # The header is a gzip member of its own.
        unpacker = zlib.decompressobj(GZIP)
        self.is_packed = suffix.endswith(".gz")
        self.opening, _, self.rest = (
            (unpacker.decompress(text).rstrip(), b"", unpacker.unused_data) if self.is_packed else
            text.partition(b"\n"))
        assert b"\n" not in self.opening
        self.end = (self.rest.rindex(text[:GZIP_HEAD_BYTES]) if self.is_packed else
                    self.rest.rindex(b"\n", 0, -1) + 1)
        # What follows the samples while the run goes on.
        self.closing = b"" if suffix != "json" else subprocess.check_output(
            [REPORT, "export", "--format", "json", "-"],
            input=encode(self.header).encode() + b"\n").splitlines(keepends=True)[-1]
        self.closing = self.closing.replace(b'"samples":0', b'"samples":%d' % count)

    def first_line(self, **changes: Any) -> bytes:
        before, old, after = self.opening.partition(encode(self.header).encode())
        assert old
        return before + encode(self.header | changes).encode() + after + b"\n"

    def copy(self, stem: Path, first_line: bytes, state: str) -> None:
        """To spare the disk, a "hollow" one has a hole for most samples. To read it is an error."""
        with open(f"{stem}.{self.suffix}", "wb") as out:
            out.write(zlib.compress(first_line, 1, GZIP) if self.is_packed else first_line)
            if state == "killed":
                out.write(self.rest[:self.end] + self.closing)
            elif state == "hollow" and not self.is_packed:
                out.write(self.rest[:TAIL_BYTES // 4])
                out.seek(len(first_line) + self.end - TAIL_BYTES)
                out.write(self.rest[self.end - TAIL_BYTES:])
            else:
                out.write(self.rest)

    def as_rank(self, rank: int, size: int) -> bytes:
        job = {"id": "1", "step": "0", "rank": rank, "size": size, "launcher": "slurm"}
        return self.first_line(job=self.header["job"] | job, host=f"n{rank // 64}",
                               pid=rank + 10**6)

    def as_job(self, number: int) -> bytes:
        job = {"id": str(number), "name": f"task{number % 300}", "launcher": "slurm"}
        return self.first_line(job=self.header["job"] | job, host=f"n{number % 999}", pid=number,
                               user=f"user{number % 100}", command=["./solver", f"case{number}"])


def write_ranks(size: int, suffix: str, samples: int, state: str) -> str:
    seeds = [Seed(suffix, samples, number=number) for number in range(SEEDS)]
    folder = Path(f"ranks-{size}-{suffix}-{samples}-{state}")
    folder.mkdir()
    for rank in range(size):
        seed = seeds[rank % SEEDS]
        seed.copy(folder / f"run.rank{rank}", seed.as_rank(rank, size), state)
    return str(folder)


def write_site(count: int) -> str:
    seeds = [Seed("jsonl", 1000, number=number) for number in range(SEEDS)]
    for number in range(count):
        folder = Path(f"site-{count}", f"user{number % 100}", str(number))
        folder.mkdir(parents=True)
        seed = seeds[number // 300 % SEEDS]
        seed.copy(folder / "step0", seed.as_job(number), "hollow")
    return f"site-{count}"


def measure_all(title: str, cases: Mapping[str, Words]) -> None:
    os.sync()
    results = interleave(3, {name: partial(time_and_memory, words)
                             for name, words in cases.items()})
    table(title, ["Command", "Seconds", "Peak RSS, MiB"], [
        [name, f"{median(run[0] for run in runs):.2f}", f"{median(run[1] for run in runs):.1f}"]
        for name, runs in results.items()])


def merging() -> None:
    cases = {}
    for suffix in SUFFIXES:
        # A gzip file can have no hole.
        for samples in 100, 1000 if suffix.endswith(".gz") else 10_000:
            cases[f"summary, 10,000 .{suffix} of {samples:,} samples"] = [
                REPORT, "summary", write_ranks(10_000, suffix, samples, "hollow")]
    few = [REPORT, "summary", write_ranks(1000, "jsonl", 10_000, "hollow")]
    cases |= {"summary, 1,000 .jsonl": few, "The same, with 1 ms for each call": [*SLOWLY, *few]}
    for samples in 3, 100:
        cases[f"watch --once, 10,000 .jsonl of {samples} samples"] = [
            REPORT, "watch", "--once", write_ranks(10_000, "jsonl", samples, "finished")]
    measure_all("Finished ranks", cases)
    for suffix in SUFFIXES:
        for state in "finished", "killed":
            folder = write_ranks(1000, suffix, 100, state)
            measure_all(f"1,000 {state} ranks of 100 samples, .{suffix}", {
                words: [REPORT, *words.split(), folder] for words in (
                    "summary", "plot -o out.html", "plot -o out.svg", "export -o out.csv",
                    f"compare {folder}", "watch --once")})
            shutil.rmtree(folder)


def listing() -> None:
    cases = {}
    for count in 10_000, 100_000:
        site = write_site(count)
        for words in "summary", "summary --by user", "summary --json", "plot -o out.html", "advise":
            cases[f"{words}, {count:,} jobs"] = [REPORT, *words.split(), site]
    cases["summary, 1,000 jobs, with 1 ms for each call"] = [
        *SLOWLY, REPORT, "summary", write_site(1000)]
    measure_all("A site's jobs, each in its own folder", cases)
