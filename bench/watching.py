"""What `timem-report watch` costs while this program plays the ranks of a running job."""
import os
import pty
import resource
import subprocess
import time
from pathlib import Path

from many import Seed
from measure import MIB, REPORT, own_cpu, own_peak_rss, table

RATE = 5
SECONDS = 12
SPARE_SECONDS = 120


class Job:
    """Files that hold `age` seconds, and gain one at each call of `grow`."""

    def __init__(self, size: int, suffix: str, age: int) -> None:
        seed = Seed(suffix, (age + SPARE_SECONDS) * RATE, 10**9 // RATE)
        self.samples = seed.rest[:seed.end].splitlines(keepends=True)
        self.closing = seed.closing
        self.written = age * RATE
        self.folder = Path(f"{suffix}{size}x{age}")
        self.folder.mkdir()
        self.paths = [self.folder / f"run.rank{rank}.{suffix}" for rank in range(size)]
        history = b"".join(self.samples[:self.written]) + self.closing
        for rank, path in enumerate(self.paths):
            path.write_bytes(seed.as_rank(rank, size) + history)

    def grow(self) -> None:
        news = b"".join(self.samples[self.written:self.written + RATE]) + self.closing
        self.written += RATE
        for path in self.paths:
            with path.open("r+b") as file:
                file.seek(-len(self.closing), os.SEEK_END)
                file.write(news)


class Watcher:
    """On a terminal of its own, with the usual limit on open files."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.terminal, its_side = pty.openpty()
        os.set_blocking(self.terminal, False)
        self.process = subprocess.Popen(
            [REPORT, "watch", job.folder], stdin=its_side, stdout=its_side,
            env={**os.environ, "TERM": "xterm"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
        os.close(its_side)
        self.shown = b""

    def step(self) -> None:
        self.job.grow()
        try:
            self.shown += os.read(self.terminal, 1 << 20)
        except BlockingIOError:
            pass

    def frames(self) -> int:
        """Those that show the whole job."""
        return self.shown.count(b"%d ranks" % len(self.job.paths))


def measure(cases: dict[str, Job]) -> list[list[str]]:
    """All are watched at once, so that drift hits them alike."""
    watchers = [Watcher(job) for job in cases.values()]

    def pass_second() -> None:
        began = time.monotonic()
        for watcher in watchers:
            watcher.step()
        time.sleep(max(0, began + 1 - time.monotonic()))

    try:
        while any(watcher.frames() < 2 for watcher in watchers):
            pass_second()
        before = [(own_cpu(watcher.process.pid), watcher.frames()) for watcher in watchers]
        for _ in range(SECONDS):
            pass_second()
        rows = []
        for name, watcher, (cpu, frames) in zip(cases, watchers, before):
            used = own_cpu(watcher.process.pid) - cpu
            rows.append([name, f"{cpu:.2f}", f"{100 * used / SECONDS:.2f}%",
                         f"{1000 * used / (watcher.frames() - frames):.2f}",
                         f"{own_peak_rss(watcher.process.pid) / MIB:.0f}"])
        return rows
    finally:
        for watcher in watchers:
            watcher.process.terminate()
            watcher.process.wait()
            os.close(watcher.terminal)


def watching() -> None:
    rows = []
    for size, suffix in (1000, "jsonl"), (1000, "json"), (10_000, "jsonl"):
        rows += measure({f"{size:,} ranks, .{suffix}": Job(size, suffix, 10)})
    rows += measure({f"20 ranks, .jsonl, after {name}": Job(20, "jsonl", age)
                     for name, age in [("a minute", 60), ("an hour", 3600)]})
    table(f"Watching ranks at {RATE} samples a second",
          ["Job", "CPU s to catch up", "Share of a core", "CPU ms per frame", "Peak RSS, MiB"],
          rows)
