"""Made-up recordings, for what a test machine cannot run: many nodes, long jobs, rare endings."""
import json

from harness import MIB, strict_json
from synthetic import SECOND, describe

EPOCH = 1_700_000_000 * SECOND


def write_run(user, name, rank=0, size=1, host="n1", start=0, rss=(10,), cpu=1, code=0, signal=None,
              job_id="7", header=None, summary=None, totals=None, finished=True):
    """A run with one sample a second, whose RSS follows `rss` in MiB. Times are in seconds."""
    started = EPOCH + int(start * SECOND)
    samples = [{
        "t_ns": i * SECOND, "user_ns": int(cpu * SECOND * i / len(rss)), "system_ns": 0,
        "rss_bytes": level * MIB, "peak_rss_bytes": max(rss[:i + 1]) * MIB, **(totals or {}),
    } for i, level in enumerate([*rss, 0])]
    records = [{
        "type": "header", "format_version": 1, "version": "0", "command": ["./app", "in put"],
        "host": host, "pid": 100 + rank, "started_unix_ns": started, "events": [],
        "job": {"id": job_id, "step": None, "rank": rank, "size": size, "launcher": "slurm"},
        "metrics": [describe(key) for key in samples[0]], **(header or {})}]
    records += [{"type": "sample", "seq": i, "unix_ns": started + i * SECOND, "trigger": "tick",
                 "period_ns": SECOND, "missed": 0, **sample} for i, sample in enumerate(samples)]
    if finished:
        records[-1]["trigger"] = "exit"
        records.append({
            "type": "summary", "complete": True,
            "exit": {"code": None if signal else code, "signal": signal, "core_dumped": False},
            "totals": {**samples[-1], "rss_bytes": max(rss) * MIB, "counters": {},
                       **(totals or {})},
            "quality": {"samples": len(samples), "missed": 0, "dropped": 0, "unavailable": {}},
            **(summary or {})})
    else:
        records.pop()
    return user.write(name, "".join(json.dumps(record) + "\n" for record in records))


def write_granted(user, number, owner, name, cpus=1, gib=1, busy=1.0, mib=900, hours=1, **run):
    """A batch job in spool/OWNER, with two samples. `busy` is how many CPUs it kept so."""
    (user.home / "spool" / owner).mkdir(0o755, parents=True, exist_ok=True)
    ns = int(hours * 3600 * SECOND)
    header = {"user": owner, "command": [f"./{name}"],
              "job": {"id": str(number), "rank": 0, "size": 1, "launcher": "slurm", "name": name},
              "allocation": {"cpus": cpus, "memory_bytes": gib * 1024 * MIB, "ranks": 1,
                             "source": "scheduler"}, **run.pop("header", {})}
    return write_run(user, f"spool/{owner}/{number}.jsonl", rss=[mib], header=header,
                     totals={"t_ns": ns, "user_ns": int(busy * ns)},
                     summary={"activity": {"awake_ns": ns, "active_ns": ns}}, **run)


def summarize(user, *inputs, status=0):
    """The summary as text and as JSON."""
    text = user.run("timem-report", "summary", *inputs, status=status).stdout
    return text, strict_json(
        user.run("timem-report", "summary", "--json", *inputs, status=status).stdout)


def findings_of(user, *inputs):
    """By id, gravest first."""
    summary = strict_json(user.run("timem-report", "summary", "--json", *inputs).stdout)
    return {each["id"]: each for each in summary["findings"]}
