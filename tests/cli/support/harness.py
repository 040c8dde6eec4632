"""Runs the installed programs as an unprivileged user, in a scratch folder."""
import json
import os
import re
import select
import signal
import subprocess
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["BUILD_DIR"])
FIXTURES = SOURCE / "tests" / "fixtures"
MAKEFILE = (BUILD / "Makefile").read_text()
CFLAGS = re.search(r"^CFLAGS =(.*)", MAKEFILE, re.M)[1]
SANITIZED = "-fsanitize" in CFLAGS
# ThreadSanitizer writes a file of its own as each program starts.
STRAY_WRITES = "-fsanitize=thread" in CFLAGS
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
TIME_LIMIT = int(os.environ.get("TEST_TIME_LIMIT", 120))
MIB = 1 << 20
needs_zlib = pytest.mark.skipif("#define HAVE_ZLIB 1" not in (BUILD / "config.h").read_text(),
                                reason="built without zlib")


def make(*words):
    """MAKEFLAGS is emptied in the environment: as an argument, it hides the rest from sub-makes."""
    subprocess.run(["make", "-s", "-C", BUILD, *words], check=True, stdout=subprocess.DEVNULL,
                   umask=0o022, env={**os.environ, "MAKEFLAGS": ""})


def strict_json(text):
    """Python's own parser takes NaN and repeated keys, which other readers refuse."""
    def refuse(word):
        raise ValueError(f"not JSON: {word}")

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"repeated key in {pairs}"
        return dict(pairs)

    return json.loads(text, parse_constant=refuse, object_pairs_hook=unique)


def read_unpacked(path):
    """A file's bytes; for a .gz, as many as have been written of what it holds."""
    rest = path.read_bytes()
    text = b""
    while rest and path.suffix == ".gz":
        member = zlib.decompressobj(wbits=31)
        text, rest = text + member.decompress(rest), member.unused_data
    return text + rest


class Recording:
    """A .jsonl or .jsonl.gz file."""

    def __init__(self, path):
        self.path = path
        self.records = [strict_json(line) for line in read_unpacked(path).decode().split("\n")[:-1]]
        self.header = self.records[0]
        self.samples = self.of_type("sample")
        self.summary = self.records[-1] if self.records[-1]["type"] == "summary" else None
        self.totals = self.summary and self.summary["totals"]
        self.quality = self.summary and self.summary["quality"]

    def of_type(self, name):
        return [record for record in self.records if record["type"] == name]

    def series(self, name):
        return [sample[name] for sample in self.samples]


class User:
    """Commands find the installed programs and the test helpers on PATH."""

    def __init__(self, prefix, home, environment):
        self.prefix = prefix
        self.home = home
        self.environment = environment
        self.started = []

    def start(self, *words, env=None, privileged=False, **options):
        """Starts a command in its own session, with pipes for its three streams."""
        if IS_ROOT and not privileged:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        cwd=self.home, start_new_session=True, bufsize=0)
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in words],
            env={**self.environment, **(env or {})}, **{**defaults, **options})
        self.started.append(process)
        return process

    def run(self, *words, status=0, input=None, **options):
        """Runs a command to its end, and checks its status unless that is None."""
        return finish(self.start(*words, **options), status, input)

    def record(self, *words, **options):
        """Runs `timem -o run.jsonl WORDS...`; the recording also has stdout and stderr."""
        result = self.run("timem", "-o", "run.jsonl", *words, **options)
        recording = self.recording()
        recording.stdout, recording.stderr = result.stdout, result.stderr
        return recording

    def recording(self, name="run.jsonl"):
        return Recording(self.home / name)

    def json(self, name):
        return strict_json((self.home / name).read_bytes().decode())

    def write(self, name, content, mode=0o644):
        path = self.home / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        if IS_ROOT:
            os.chown(path, NOBODY, NOBODY)
        return path

    def kill_stragglers(self):
        """Descendants in other groups, known by working in the private home. Gives their number."""
        home, count = self.home.resolve(), 0
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if Path(os.readlink(f"/proc/{pid}/cwd")).is_relative_to(home):
                    os.kill(int(pid), signal.SIGKILL)
                    count += 1
        return count

    def end_started(self):
        for process in self.started:
            if process.poll() is None:
                try:
                    os.killpg(process.pid, signal.SIGKILL)
                except ProcessLookupError:
                    process.kill()
                process.wait()
            for stream in process.stdin, process.stdout, process.stderr:
                if stream:
                    stream.close()
        wait_until(lambda: self.kill_stragglers() == 0)


def finish(process, status=0, input=None):
    """Closes a started command's stdin and waits for it. Its output comes back as text."""
    if isinstance(input, str):
        input = input.encode()
    out, err = ((stream or b"").decode(errors="surrogateescape")
                for stream in process.communicate(input, timeout=TIME_LIMIT))
    assert status is None or process.returncode == status, f"status {process.returncode}: {err}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def read_line(stream):
    """The next line of a started command's output, or "" at its end."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], TIME_LIMIT)[0], f"no line came after {line}"
        byte = os.read(stream.fileno(), 1)
        if not byte:
            break
        line += byte
    return line.decode().rstrip("\n")


def wait_until(condition):
    """For what has no handshake, such as a file's growth. Returns the first true result."""
    for _ in range(TIME_LIMIT * 200):
        result = condition()
        if result:
            return result
        select.select([], [], [], 0.005)
    raise AssertionError("the condition never held")


def state_of(pid):
    """The state letter in /proc, or "" once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rsplit(b")", 1)[1].split()[0].decode()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def count_samples(path):
    """The whole sample lines so far, in a recording of either encoding."""
    lines = read_unpacked(path).split(b"\n")[:-1] if path.exists() else []
    return sum(b'"sample_timestamp"' in line or b'"type":"sample"' in line for line in lines)


def await_samples(path, count):
    """Waits until `count` more samples are in a recording."""
    wanted = count_samples(path) + count
    wait_until(lambda: count_samples(path) >= wanted)


def fault(user, name):
    """The variables that make timem meet one of the faults in helpers/faults.c."""
    return {"LD_PRELOAD": str(user.prefix / "helpers" / "faults.so"), "FAULT": name}
