"""Recordings whose right picture is known, written as timem-recording(5) describes them."""
import json

MS = 10**6
SECOND = 10**9
MIB = 1 << 20

GAUGES = {"rss_bytes", "vm_bytes", "processes", "threads"}

HOSTILE = ("</script><img src=x onerror=\"window.hacked=1\"><!--<script>&amp\\']]>"
           "\x1b]0;title\x07\x9b\n\u2028\uffff")


def describe(name):
    unit = "ns" if name.endswith("_ns") else "bytes" if name.endswith(("_bytes", "_chars")) else \
        "count"
    kind = "gauge" if name in GAUGES else "high_water" if name == "peak_rss_bytes" else "counter"
    return {"name": name, "unit": unit, "kind": kind}


class Run:
    """Each metric is a function from seconds to its value, which may be None. Two runs of one
    command with the same pid are copies of one recording."""

    def __init__(self, command=("./solver",), job=None, counters=None, pid=1, **metrics):
        self.metrics = {"user_ns": lambda t: t * SECOND, "system_ns": lambda t: 0,
                        "rss_bytes": lambda t: 100 * MIB, **metrics}
        self.counters = counters or {}
        self.now = 0
        self.period = 0
        self.samples = []
        self.records = [{
            "type": "header", "format_version": 1, "version": "1.0.0", "command": list(command),
            "cwd": "/", "host": "node", "pid": pid, "started_unix_ns": 1_700_000_000 * SECOND,
            "job": {"id": None, "step": None, "rank": 0, "size": 1, "launcher": None,
                    **(job or {})},
            "machine": {}, "config": {}, "events": list(self.counters),
            "metrics": [describe(name) for name in ["t_ns", *self.metrics]]}]

    def read(self, functions):
        values = {name: function(self.now / SECOND) for name, function in functions.items()}
        return {name: value if value is None else round(value) for name, value in values.items()}

    def sample(self, trigger="tick"):
        values = self.read(self.metrics)
        if trigger == "exit":
            values.update({name: 0 for name in GAUGES & set(values)})
        self.samples.append({
            "type": "sample", "seq": len(self.samples), "trigger": trigger, "missed": 0,
            "unix_ns": self.records[0]["started_unix_ns"] + self.now, "period_ns": self.period,
            "t_ns": self.now, **values, "counters": self.read(self.counters)})
        self.records.append(self.samples[-1])
        return self

    def tick(self, until, hz=5, each=None):
        self.period = round(SECOND / hz)
        while self.now + self.period <= round(until * SECOND):
            self.now += self.period
            self.sample()
            if each:
                each(self)
        return self

    def wait(self, seconds):
        self.now += round(seconds * SECOND)
        return self

    def event(self, kind, **fields):
        self.records.append({"type": kind, "t_ns": self.now, **fields})
        return self

    def mark(self, text):
        return self.event("mark", text=text).sample("mark")

    def signal(self, name="USR1", number=10):
        return self.event("signal", signal=number, name=name, sender_pid=2, relayed=True)

    def pause(self, seconds):
        self.event("rate", period_ns=0, cause="pause").wait(seconds)
        return self.event("rate", period_ns=self.period, cause="resume")

    def stack(self, functions, seconds):
        """`functions` go from the root to the leaf."""
        ids = []
        for function in functions:
            ids.insert(0, len(self.records))
            self.event("frame", id=ids[0], function=function, shlib_name="solver", offset=ids[0])
        return self.event("stack", pid=1, tid=1, weight_ns=round(seconds * SECOND), mode="user",
                          syscall_name=None, frames=ids)

    def end(self, code=0, unavailable=None):
        self.wait(0.001).sample("exit")
        self.records.append({
            "type": "summary", "complete": True,
            "exit": {"code": code, "signal": None, "core_dumped": False},
            "totals": {"t_ns": self.now, **self.read(self.metrics),
                       "counters": self.read(self.counters)},
            "quality": {"samples": len(self.samples), "missed": 0, "dropped": 0,
                        "unavailable": unavailable or {}}})
        return self

    def text(self):
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in self.records)


def phased(**options):
    """Ten seconds: half a CPU in `load`, four in `solve` from 2 s, one in `save` from 8 s."""
    def used(t):
        return (0.5 * min(t, 2) + 4 * min(max(t - 2, 0), 6) + max(t - 8, 0)) * SECOND

    run = Run(user_ns=used, **options).mark("load").tick(2).mark("solve").tick(5).signal()
    return run.tick(8).mark("save").tick(10).wait(0.001).sample()


def write_ranks(user, size, slow):
    """A folder of ranks that each keep one CPU busy for two seconds, but for one."""
    (user.home / "ranks").mkdir(mode=0o755, exist_ok=True)
    for rank in range(size):
        run = Run(job={"id": "7", "rank": rank, "size": size, "launcher": "slurm"},
                  user_ns=lambda t: t * SECOND * (0.25 if rank == slow else 1))
        user.write(f"ranks/{rank}.jsonl", run.tick(1).signal().tick(2).end().text())
    return "ranks"
