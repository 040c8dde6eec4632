"""What the tests of --waits, --trace-syscalls and Parquet share."""
import json
import re
from pathlib import Path

from harness import SOURCE

DOCUMENTED_COLUMNS = re.findall(r"^\\fB(\w+)\\fR \((integer|text|boolean)\)\n(.*)\.$",
                                (SOURCE / "man" / "timem-recording.5").read_text(), re.M)


def shim(user, mode):
    """The environment in which timem meets another kind of kernel; see ptrace_shim.c."""
    return {"LD_PRELOAD": str(user.prefix / "helpers" / "ptrace_shim.so"), "PTRACE_SHIM": mode}


def status_of(pid, key):
    return re.search(rf"^{key}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def records_so_far(user, kind):
    """From a run.jsonl that is still being written."""
    path = user.home / "run.jsonl"
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [record for record in map(json.loads, lines) if record["type"] == kind]


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
