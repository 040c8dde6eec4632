"""Whether a request works when it is pasted: real programs, under real limits.

It needs root, to make cgroups. Each result is saved at once in bench/requests/results.json in the
build folder, so that a run that was interrupted can go on from there."""
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Iterator

from measure import BUILD, MIB, REPORT, TIMEM, interleave, table
from pasted_programs import PROGRAMS, Program

FOLDER = BUILD / "bench" / "requests"  # on a disk, which the temporary folder may not be
AMPLE_BYTES = 8192 * MIB
CPUS = sorted(os.sched_getaffinity(0))
PAIRS = 3
MORE_PAIRS = 6  # where the first ones look slower
ALLOWED = 1.1
PATIENCE_S = 60
BISECTION_RANGE = 4  # below the request
BISECTION_STEPS = 4
ENVIRONMENT = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@contextmanager
def cgroup(controller: str, v1: dict[str, object], v2: dict[str, object]) -> Iterator[Path]:
    """Beneath this process's own. In v2, one cgroup serves both controllers."""
    own = dict(line.split(":", 2)[1:]
               for line in Path("/proc/self/cgroup").read_text().splitlines())
    is_v1 = controller in own
    parent = Path(f"/sys/fs/cgroup/{controller}{own[controller]}" if is_v1
                  else f"/sys/fs/cgroup{own['']}")
    folder = parent / f"timem-bench-{os.getpid()}"
    folder.mkdir(exist_ok=True)
    try:
        if is_v1 and controller == "cpuset":
            (folder / "cpuset.mems").write_text((parent / "cpuset.mems").read_text())
        for name, value in (v1 if is_v1 else v2).items():
            if "sw" not in name or (folder / name).exists():
                (folder / name).write_text(str(value))
        yield folder
    finally:
        while folder.exists():
            for pid in (folder / "cgroup.procs").read_text().split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            with suppress(OSError):
                folder.rmdir()


def run(program: Program, memory: int, cpus: int, patience: float = PATIENCE_S,
        tool: str = "") -> float:
    """Seconds; infinite if it fails. It is ended once it has taken `patience`."""
    for path in (path for pattern in program.data.split() for path in Path().glob(pattern)):
        with path.open() as data:
            os.fsync(data.fileno())
            os.posix_fadvise(data.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    allowed: dict[str, object] = {"cpuset.cpus": ",".join(map(str, CPUS[:cpus]))}
    with ExitStack() as stack:
        folders = [
            stack.enter_context(cgroup(
                "memory", {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory},
                {"memory.max": memory, "memory.swap.max": 0})),
            stack.enter_context(cgroup("cpuset", allowed, allowed))]
        script = f'echo $$ >"$1" && echo $$ >"$2" && exec {tool} bash -o pipefail -c "$0"'
        process = subprocess.Popen(
            ["sh", "-c", script, program.command, *(each / "cgroup.procs" for each in folders)],
            env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        began = time.monotonic()
        signal.signal(signal.SIGALRM, lambda *_: process.kill())
        signal.setitimer(signal.ITIMER_REAL, patience)
        status = process.wait()
        signal.setitimer(signal.ITIMER_REAL, 0)
        seconds = time.monotonic() - began
    return math.inf if status and seconds < patience else seconds


def find_least(program: Program, request: int, cpus: int, usual: float) -> tuple[int, int]:
    """The most memory found to be too little (0 for none), and the least found to be enough."""
    low, high, has_failed = request / BISECTION_RANGE, float(request), False
    for _ in range(BISECTION_STEPS):
        middle = math.sqrt(low * high)
        attempt = partial(run, program, int(middle) // MIB * MIB, cpus, 1.25 * usual)
        seconds = attempt()
        if ALLOWED * usual < seconds < math.inf:  # it may be noise
            seconds = attempt()
        if seconds <= ALLOWED * usual:
            high = middle
        else:
            low, has_failed = middle, True
    return int(low) if has_failed else 0, int(high)


def measure(program: Program) -> dict[str, Any]:
    Path("run.jsonl").unlink(missing_ok=True)
    if run(program, AMPLE_BYTES, len(CPUS), tool=f"'{TIMEM}' -q -o run.jsonl --") >= PATIENCE_S:
        raise RuntimeError(f"{program.name} fails even with ample room")
    summary = subprocess.check_output([REPORT, "summary", "--json", "run.jsonl"])
    advice = json.loads(summary)["advice"]
    memory, cpus = advice["memory_bytes"], advice["cpus"] * (advice["ntasks"] or 1)
    cases = {"ample": partial(run, program, AMPLE_BYTES, len(CPUS)),
             "pasted": partial(run, program, memory, cpus, advice["time_s"])}
    times = interleave(PAIRS, cases)
    if math.inf > statistics.median(times["pasted"]) > ALLOWED * statistics.median(times["ample"]):
        times = {name: times[name] + more for name, more in interleave(MORE_PAIRS, cases).items()}
    usual = max(statistics.median(times["ample"]), min(times["pasted"]))
    finished = max(times["pasted"]) < advice["time_s"]
    short, enough = find_least(program, memory, cpus, usual) if finished else (0, 0)
    return {"memory": memory, "cpus": cpus, "finished": finished, "short": short, "enough": enough,
            "ratios": [a / b for a, b in zip(times["pasted"], times["ample"])]}


def prepare() -> list[Program]:
    """Those that can run here."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER)
    programs = [each for each in PROGRAMS if all(map(shutil.which, each.tools.split()))]
    for program in programs:
        stamp = Path(f"prepared {program.name}")
        if not stamp.exists():
            for name, text in program.sources.items():
                Path(name).write_text(text + "\n")
            subprocess.run(["sh", "-ec", program.prepare], check=True, stdout=subprocess.DEVNULL)
            stamp.touch()
    return programs


def describe(name: str, result: dict[str, Any]) -> list[str]:
    request = [name, f"{result['memory'] // MIB}", str(result["cpus"])]
    if not result["finished"]:
        return [*request, "failed", "", ""]
    changes = [100 * (ratio - 1) for ratio in result["ratios"]]
    below, above = ("", "") if result["short"] else ("< ", "> ")
    return [*request,
            f"{statistics.median(changes):+.0f}% ({min(changes):+.0f} to {max(changes):+.0f})",
            f"{below}{result['enough'] // MIB}",
            f"{above}{result['memory'] / result['enough']:.2f}"]


def show(results: dict[str, Any]) -> None:
    table("Requests, pasted", ["Program", "MiB", "CPUs", "Time", "Least MiB", "Ratio"],
          [describe(name, result) for name, result in results.items()])
    finished = {name: each for name, each in results.items() if each["finished"]}
    slow = [name for name, each in finished.items() if statistics.median(each["ratios"]) > ALLOWED]
    surely = [name for name in slow if min(finished[name]["ratios"]) > ALLOWED]

    def median_ratio(key: str) -> float:
        return float(statistics.median(each["memory"] / each[key] if each[key] else math.inf
                                       for each in finished.values()))

    print(f"\nFinished: {len(finished)} of {len(results)} (target: all)\n"
          f"Over 10% slower: {', '.join(slow) or 'none'}; "
          f"in every pair: {', '.join(surely) or 'none'} (target: none beyond noise)\n"
          f"Median request over least memory: {median_ratio('enough'):.2f} to "
          f"{median_ratio('short'):.2f} (target: at most 1.5)")


def requests() -> None:
    if os.geteuid() != 0:
        print("\nThe requests need root, to make cgroups, and are left out.")
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the cgroups are removed
    programs = prepare()
    saved = Path("results.json")
    results = json.loads(saved.read_text()) if saved.exists() else {}
    for program in programs:
        if program.name not in results:
            results[program.name] = measure(program)
            saved.write_text(json.dumps(results))
            print(*describe(program.name, results[program.name]), file=sys.stderr)
    show({each.name: results[each.name] for each in programs})
    saved.unlink()
    missing = [each.name for each in PROGRAMS if each not in programs]
    if missing:
        print(f"Not installed: {'; '.join(missing)}")
