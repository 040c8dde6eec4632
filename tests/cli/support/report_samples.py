"""Small recordings whose every figure can be worked out by hand, for timem-report's tests."""
import json

from harness import MIB, strict_json

S = 10 ** 9
STARTED = 1_700_000_000_123_456_789
GAUGES = ["rss_bytes", "processes"]
METRICS = ["t_ns", "user_ns", "system_ns", "rss_bytes", "peak_rss_bytes", "read_chars",
           "written_chars", "processes"]
COUNTERS = ["PAPI_TOT_CYC", "PAPI_TOT_INS"]


def header(**changes):
    return {"type": "header", "format_version": 1, "version": "1.0.0",
            "command": ["./solver", "a b"], "cwd": "/scratch", "host": "node7", "pid": 41,
            "started_unix_ns": STARTED, "machine": {"allowed_cpus": 4}, "config": {},
            "job": {"id": "77", "step": "0", "rank": 0, "size": 1, "launcher": "slurm"},
            "metrics": [{"name": name} for name in METRICS], "events": COUNTERS, **changes}


def sample(seq, seconds, cpu, rss=1, peak=1, read=0, written=0, trigger="tick", period=S):
    """Times are in seconds and sizes in MiB. A CPU second is 3e9 cycles and 6e9 instructions."""
    t_ns, cpu_ns = round(seconds * S), round(cpu * S)
    return {"type": "sample", "seq": seq, "unix_ns": STARTED + t_ns, "trigger": trigger,
            "period_ns": period, "missed": 0, "t_ns": t_ns, "user_ns": cpu_ns, "system_ns": 0,
            "rss_bytes": rss * MIB, "peak_rss_bytes": peak * MIB, "read_chars": read * MIB,
            "written_chars": written * MIB, "processes": 0 if trigger == "exit" else 1,
            "counters": {"PAPI_TOT_CYC": 3 * cpu_ns, "PAPI_TOT_INS": 6 * cpu_ns}}


def mark(seconds, text):
    return {"type": "mark", "t_ns": round(seconds * S), "text": text}


def recording(body, **header_changes):
    """The records of a whole run: a header, the body, and a summary that agrees with it."""
    samples = [record for record in body if record["type"] == "sample"]
    totals = {name: max(each[name] for each in samples) if name in GAUGES else samples[-1][name]
              for name in METRICS + ["counters"]}
    return [header(**header_changes), *body, {
        "type": "summary", "complete": True, "totals": totals,
        "exit": {"code": 0, "signal": None, "core_dumped": False},
        "quality": {"samples": len(samples), "missed": 0, "dropped": 0, "dropped_events": 0,
                    "unavailable": {}, "lower_bounds": {}}}]


def solver():
    """Ten seconds: 1 to start, 2 to load, 6 to solve on two CPUs, and 1 to save."""
    return recording([
        sample(0, 0.5, 0.25, rss=10, peak=10),
        mark(1, "load"), sample(1, 1, 0.5, rss=10, peak=10, trigger="mark"),
        sample(2, 2, 1, rss=300, peak=550, read=200),
        mark(3, "solve"), sample(3, 3, 1.5, rss=100, peak=550, read=400, trigger="mark"),
        {"type": "signal", "t_ns": 4 * S, "signal": 10, "name": "USR1", "sender_pid": None,
         "relayed": True},
        sample(4, 5, 5.5, rss=120, peak=550, read=400),
        mark(9, "save"), sample(5, 9, 13.5, rss=50, peak=550, read=400, trigger="mark"),
        sample(6, 10, 14, rss=0, peak=550, read=400, written=64, trigger="exit")])


def lines(records, **options):
    options.setdefault("separators", (",", ":"))
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def save(user, records, name="run.jsonl"):
    """In the encoding that the name asks for."""
    text = lines(records)
    if name.endswith(".json"):
        text = user.run("timem-report", "export", "--format", "json", "-", input=text).stdout
    return user.write(name, text)


def summarize(user, *words, **options):
    return strict_json(user.run("timem-report", "summary", "--json", *words, **options).stdout)


def trouble(user, *words, **options):
    """The message of a timem-report that must fail."""
    return user.run("timem-report", *words, status=2, **options).stderr


def timemory_entry(seconds, rss_kib, read_kib, cpu=0.0, peak_kib=0.0, laps=1):
    """Quantities in the shape that timemory's timem gives them, in milliseconds and KiB."""
    def quantity(value, unit):
        return {"value": value, "repr": value, "laps": laps, "unit_value": unit, "unit_repr": ""}

    return {"wall_clock": quantity(seconds * 1000.0, 10 ** 6),
            "user_clock": quantity(cpu * 1000.0, 10 ** 6), "system_clock": quantity(0.0, 10 ** 6),
            "peak_rss": quantity(peak_kib, 1024), "page_rss": quantity(rss_kib, 1024),
            "read_char": quantity({"first": read_kib, "second": 1e-7},
                                  {"first": 1024.0, "second": 1024000.0}),
            "papi_array": {"value": [0.0, 0.0], "repr": "  0 Total cycles\n  0 Instr completed"}}


def timemory_file(ranks=1, history=True):
    """Rank N uses N + 1 seconds of CPU. Each reads 8 KiB, which the totals count twice."""
    def entry(number, rss_kib):
        return {"sample_timestamp": {"time_since_epoch": STARTED + number * S},
                **timemory_entry(number, rss_kib, 4.0 * number, laps=number)}

    runs = [{**timemory_entry(2.5, 100.0, 16.0, cpu=rank + 1, peak_kib=700.0, laps=3),
             "history": [entry(1, 600.0), entry(2, 100.0)] if history else []}
            for rank in range(ranks)]
    return {"timemory": {"command_line": ["timem", "./old", "1"], "config": {"sample_freq": 1.0},
                         "timem": runs}}
