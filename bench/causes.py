"""Whether timem names the cause of a slow run first, and keeps quiet once it is put right.

With CAUSES_KEEP=FOLDER, the recordings stay there, and those that exist are judged again without a
new run. CAUSES_ONLY is a pattern for the names of the pairs, which end in "(tuned)" or "(aside)".
"""
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cause_pairs import ASIDE, FILES, PREPARE, TUNED, Pair
from measure import REPORT, TIMEM, table

MODES: dict[str, list[str]] = {"default": [], "--why": ["--why"]}
JUDGED_FROM_S = 3.2
AIM_S = 3.9


class SlowServer(BaseHTTPRequestHandler):
    """Sends 2 MB in about 0.8 s."""

    def do_GET(self) -> None:
        data = Path("genome.fa").read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        for at in range(0, len(data), 50_000):
            self.wfile.write(data[at:at + 50_000])
            time.sleep(0.02)

    def log_message(self, format: str, *args: object) -> None:
        pass


def shell(command: str) -> bool:
    return subprocess.run(["bash", "-c", command], capture_output=True).returncode == 0


def record(pair: Pair, command: str, size: int, options: list[str], path: Path) -> float:
    """As a batch job that was granted the pair's CPUs, so that findings have their full weight."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[-pair.cpus:]))
    job = {"N": size, "SLURM_JOB_ID": 1, "SLURM_NTASKS": 1, "SLURM_JOB_NUM_NODES": 1,
           "SLURM_CPUS_PER_TASK": pair.cpus, "SLURM_CPUS_ON_NODE": pair.cpus}
    path.unlink(missing_ok=True)
    began = time.monotonic()
    subprocess.run(["timeout", "60", TIMEM, "-q", *options, "-o", path, "--",
                    "taskset", "-c", cpus, "bash", "-c", command], check=True, capture_output=True,
                   env={**os.environ, **{key: str(value) for key, value in job.items()}})
    return time.monotonic() - began


@dataclass
class Run:
    seconds: float
    size: int
    findings: list[str]
    warnings: list[str]


def run(pair: Pair, side: str, mode: str, folder: Path) -> Run:
    command = getattr(pair, side)
    stem = re.sub(r"\W+", "-", f"{pair.name} {side}")
    path, size_path = folder / f"{stem}.{mode.strip('-')}.jsonl", folder / f"{stem}.size"
    recorded_size = path.with_suffix(".size")
    size = int(size_path.read_text()) if size_path.exists() else pair.size
    if not recorded_size.exists():
        while (seconds := record(pair, command, size, MODES[mode], path)) < JUDGED_FROM_S:
            if "$N" not in command:
                break
            size = int(size * min(AIM_S / seconds, 100)) + 1
        size_path.write_text(str(size))
        recorded_size.write_text(str(size))
    summary = json.loads(subprocess.check_output([REPORT, "summary", "--json", path]))
    findings = summary["findings"]
    return Run(summary["totals"]["t_ns"] / 1e9, int(recorded_size.read_text()),
               [finding["id"] for finding in findings],
               [finding["id"] for finding in findings if finding["severity"] != "note"])


def causes() -> None:
    folder = Path(os.environ.get("CAUSES_KEEP", "."))
    modes = os.environ.get("CAUSES_MODES", " ".join(MODES)).split()
    server = ThreadingHTTPServer(("127.0.0.1", 0), SlowServer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(URL=f"http://127.0.0.1:{server.server_port}/", no_proxy="127.0.0.1")
    os.environ.setdefault("PYTHON", "/usr/bin/python3")
    os.environ.setdefault("TORCH_PYTHON", os.environ["PYTHON"])
    for name, text in FILES.items():
        Path(name).write_text(text)
    shell(PREPARE)

    rows = []
    scores: dict[tuple[str, str], list[tuple[bool, bool, bool]]] = {}
    for pair in TUNED + ASIDE:
        group = "aside" if pair in ASIDE else "tuned"
        name = f"{pair.name} ({group})"
        if not re.search(os.environ.get("CAUSES_ONLY", ""), name):
            continue
        if not shell(pair.needs):
            print(f"Left out, since `{pair.needs}` fails: {name}")
            continue
        for mode in modes:
            slow, repaired = (run(pair, side, mode, folder) for side in ("slow", "repaired"))
            gain = (slow.seconds / slow.size) / (repaired.seconds / repaired.size)
            scores.setdefault((group, mode), []).append(
                (slow.findings[:1] == [pair.cause], gain > 1, bool(repaired.warnings)))
            rows.append([name, mode, pair.cause, " ".join(slow.findings), f"{gain:.1f}",
                         " ".join(repaired.warnings)])
    server.shutdown()
    table("Each pair", ["Pair", "Mode", "Cause", "Findings when slow", "Times faster when repaired",
                        "Warnings when repaired"], rows)
    table("Scores", ["Pairs", "Mode", "Cause named first", "Faster when repaired",
                     "Warned when repaired"],
          [[*key, *(f"{sum(column)} of {len(column)}" for column in zip(*results))]
           for key, results in scores.items()])
