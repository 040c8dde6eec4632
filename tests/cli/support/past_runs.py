"""Made-up runs of one name, a day apart."""
import itertools
import json

from harness import MIB
from summaries import EPOCH
from synthetic import SECOND, describe

DAY = 86400
NUMBERS = itertools.count(1)


def write_past_run(user, /, seconds=600, mib=1000, name="align", code=0, signal=None, cpu=None,
                   start=None, job=None, totals=None, summary=None, **header):
    """Each is a job of its own, in the folder `runs`, and starts after those before it."""
    number = next(NUMBERS)
    totals = {"t_ns": round(seconds * SECOND), "user_ns": round((cpu or seconds) * SECOND),
              "system_ns": 0, "rss_bytes": round(mib * MIB), "peak_rss_bytes": round(mib * MIB),
              **(totals or {})}
    records = [{
        "type": "header", "format_version": 1, "version": "0", "command": ["./app"], "host": "n1",
        "pid": number, "events": [], "metrics": [describe(key) for key in totals],
        "started_unix_ns": EPOCH + round((number * DAY if start is None else start) * SECOND),
        "job": {"id": str(number), "step": None, "rank": 0, "size": 1, "launcher": None,
                "name": name, **(job or {})}, **header
    }, {
        "type": "summary", "complete": True, "totals": {**totals, "counters": {}},
        "exit": {"code": None if signal else code, "signal": signal, "core_dumped": False},
        "quality": {"samples": 0, "missed": 0, "dropped": 0, "unavailable": {}}, **(summary or {})}]
    (user.home / "runs").mkdir(mode=0o755, exist_ok=True)
    return user.write(f"runs/{number}.jsonl", "".join(json.dumps(each) + "\n" for each in records))
