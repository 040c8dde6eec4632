"""What timem costs, beside its peers and the floor."""
import shlex
import shutil
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Mapping, Sequence

from measure import (FLOOR, MIB, TIMEM, Watch, Words, inner_time, interleave, slowdown, table,
                     wall_time, watch)

BUSY = "say ready busy"
SLEEPERS = "fork 1000 [ say ready hold ] wait"
COUNTERS = ("-e", "perf::TASK-CLOCK,perf::PAGE-FAULTS,perf::MINOR-FAULTS")


@dataclass
class Peer:
    """A prefix for a command, in which {hz}, {ms} and {s} stand for the rate or the period."""
    template: str

    def rate_near(self, freq: float) -> float:
        """One that takes whole seconds, or no rate at all, is taken to sample once a second."""
        return freq if "{hz}" in self.template or "{ms}" in self.template else 1

    def words(self, freq: float) -> Words:
        return shlex.split(self.template.format(hz=freq, ms=round(1000 / freq), s=1))


Peers = Mapping[str, Peer]

PEERS = {
    "perf stat": Peer("perf stat -I {ms} -o perf.txt -e task-clock,page-faults,minor-faults --"),
    "pidstat": Peer("pidstat -durwh {s} -e"),
    "resource_monitor": Peer("resource_monitor -i {s} -O monitor --with-time-series --"),
}


def timem(freq: float, output: str = "run.jsonl", flags: Words = ("--disable-papi",)) -> Words:
    return [TIMEM, "-q", "-o", output, "-f", str(freq), *flags, "--"]


def installed(cases: Mapping[str, Words]) -> dict[str, Words]:
    missing = [name for name, words in cases.items() if words and not shutil.which(words[0])]
    for name in missing:
        print(f"\n{name} is not installed, and is left out.")
    return {name: words for name, words in cases.items() if name not in missing}


def startup(peers: Peers) -> None:
    cases = installed({
        "bare": [], "GNU time": ["time"], "timem": [TIMEM],
        "timem --report summary": [TIMEM, "--report", "summary"], "timem -o run.jsonl": timem(5),
        "timem --why": [TIMEM, "--why"],
        "timem, three counters": [TIMEM, *COUNTERS],
        **{name: peer.words(5) for name, peer in peers.items()}})
    results = interleave(100, {
        name: partial(wall_time, [*words, "/bin/true"], 1 if name in peers else 9, 0.5)
        for name, words in cases.items()})
    base = results.get("GNU time", results["bare"])
    table("Wall time to wrap `true`", ["Tool", "ms", "x GNU time"], [
        [name, f"{median(times) * 1e3:.2f}", f"{median(a / b for a, b in zip(times, base)):.2f}"]
        for name, times in results.items()])


def cpu_per_sample(watches: Sequence[Watch], freq: float) -> float:
    return median(seen.cpu_per_second / (freq * seen.delivered) for seen in watches)


def sampling(peers: Peers) -> None:
    """One busy process at 1 kHz, and then larger jobs at 10 Hz, against the same floor."""
    busy = installed({
        "floor": [FLOOR, "1000"], "timem, .jsonl": timem(1000),
        "timem, .jsonl.gz": timem(1000, "run.jsonl.gz"), "timem, .json": timem(1000, "run.json"),
        "timem, .jsonl, three counters": timem(1000, flags=COUNTERS),
        **{name: peer.words(1000) for name, peer in peers.items()}})
    large = {
        "timem, 1,000 sleeping processes": (SLEEPERS, 1000),
        "timem, 500 sleeping threads and a busy one": (f"threads 500 [ hold ] {BUSY}", 1),
        "timem, a busy 4 GiB process": (f"touch 4096 {BUSY}", 1)}
    cases = {name: partial(watch, words, BUSY, 2) for name, words in busy.items()}
    rates = {name: peers[name].rate_near(1000) if name in peers else 1000 for name in busy}
    cases["floor, at 10 Hz"] = partial(watch, [FLOOR, "10"], BUSY, 2)
    cases.update({name: partial(watch, timem(10), steps, 2, ready)
                  for name, (steps, ready) in large.items()})
    results = interleave(5, cases)
    floor = cpu_per_sample(results["floor"], 1000)
    rows = []
    for name, watches in results.items():
        rate = rates.get(name, 10)
        cost = cpu_per_sample(watches, rate)
        rows.append([name, f"{rate:g}", f"{cost * 1e6:.1f}", f"{cost / floor:.2f}",
                     f"{median(seen.peak_rss for seen in watches) / MIB:.1f}"])
    table("CPU per sample", ["Tool and job", "Hz", "us", "x floor", "Peak RSS, MiB"], rows)


def overload() -> None:
    results = interleave(3, {
        "floor": partial(watch, [FLOOR, "10000"], BUSY, 2),
        "timem, .jsonl": partial(watch, timem(10000), BUSY, 2),
        "timem, .json": partial(watch, timem(10000, "run.json"), BUSY, 2),
        "timem, 1,000 sleeping processes": partial(watch, timem(10000), SLEEPERS, 2, 1000)})
    table("At 10 kHz", ["Tool and job", "Ticks delivered", "Share of a core", "Peak RSS, MiB"], [
        [name, f"{median(seen.delivered for seen in watches):.1%}",
         f"{median(seen.cpu_per_second for seen in watches):.0%}",
         f"{median(seen.peak_rss for seen in watches) / MIB:.1f}"]
        for name, watches in results.items()])


def memory() -> None:
    table("Peak RSS at 1 kHz, in MiB", ["Output", "After 2 s", "After 20 s"], [
        [name, *(f"{watch(timem(1000, name), BUSY, seconds - 0.5).peak_rss / MIB:.2f}"
                 for seconds in (2, 20))] for name in ("run.jsonl", "run.json")])


def slowdowns(title: str, work: Mapping[str, str], tools: Mapping[str, Words], rounds: int) -> None:
    """Each job times itself, which leaves out the tools' own start and end."""
    tools = installed({"bare": [], **tools})
    rows = []
    for job, steps in work.items():
        times = interleave(rounds, {name: partial(inner_time, words, steps)
                                    for name, words in tools.items()})
        rows.append([job, f"{median(times['bare']):.2f} s",
                     *(slowdown(times[name], times["bare"]) for name in list(tools)[1:])])
    table(title, ["Job", *tools], rows)


def jobs() -> None:
    slowdowns("Slowdown at the default rate, with its 95% interval",
              {"CPU-bound": "spin 250", "fork-heavy": "serial 1500 [ ]",
               "mmap-heavy": "churn 7000"},
              {"bare again": [], "timem": [TIMEM, "-q", "-o", "run.jsonl", "--"]}, 41)


def profile() -> None:
    slowdowns("Slowdown with stacks at 99 Hz", {"CPU-bound": "spin 300"}, {
        "timem --profile": timem(5, flags=["--profile"]),
        "perf record": ["perf", "record", "-q", "-e", "cpu-clock:u", "--user-callchains",
                        "-F", "99", "--call-graph", "dwarf", "-o", "perf.data", "--"]}, 41)


def trace() -> None:
    copy = "dd if=/dev/zero of=/dev/null bs=1 status=none count="
    scripts = {"One process, 20,000 calls": f"{copy}10000",
               "Eight processes, 40,000 calls": f"{copy}2500 & " * 8 + "wait",
               "200 execs": "/bin/true; " * 200}
    tools = installed({"strace -f": ["strace", "-f", "-o", "strace.txt"],
                       "timem --trace-syscalls": timem(5, flags=["--trace-syscalls"])})
    rows = []
    for job, script in scripts.items():
        results = interleave(9, {name: partial(wall_time, [*words, "sh", "-c", script])
                                 for name, words in tools.items()})
        rows.append([job, *(f"{median(times):.2f}" for times in results.values())])
    table("Seconds with every system call traced", ["Job", *tools], rows)
