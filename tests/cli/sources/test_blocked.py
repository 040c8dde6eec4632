"""--waits: which process is blocked on what."""
import json
import os
import re
import signal
import sys

import pytest
from harness import finish, read_line, wait_until
from summaries import summarize, write_run
from synthetic import SECOND
from schema import SCHEMA
from tracing import records_so_far

TIMEM = ("timem", "-o", "run.jsonl", "--waits", "-f", 20, "--flush-interval", 0.05)

# One job with a wait of every kind, each in a process with a name of its own.
EVERY_KIND = r"""
import ctypes, fcntl, os, signal, socket, threading, time
libc = ctypes.CDLL(None)

def spawn(name, body):
    if os.fork() == 0:
        signal.alarm(100)
        libc.prctl(15, name.encode())
        body()
        signal.pause()

def handshake(name, body):
    ready, told = os.pipe()
    spawn(name, lambda: (body(), os.write(told, b"."), time.sleep(100)))
    os.read(ready, 1)

def both_mutexes(first, second, barrier):
    libc.pthread_mutex_lock(first)
    barrier.wait()
    libc.pthread_mutex_lock(second)

def deadlock():
    one, two = ctypes.create_string_buffer(64), ctypes.create_string_buffer(64)
    barrier = threading.Barrier(2)
    threading.Thread(target=both_mutexes, args=(one, two, barrier)).start()
    both_mutexes(two, one, barrier)

def create(name):
    return os.open(name, os.O_RDWR | os.O_CREAT)

signal.alarm(100)
out, into = os.pipe()
spawn("full-writer", lambda: (os.close(out), os.write(into, bytes(1 << 20))))
spawn("lazy-reader", lambda: os.close(into))
os.close(out), os.close(into)
spawn("own-pipe", lambda: os.read(os.pipe()[0], 1))
spawn("stdin-reader", lambda: os.read(0, 1))
os.mkfifo("lonely"), os.mkfifo("fifo")
spawn("fifo-opener", lambda: os.open("lonely", os.O_RDONLY))
spawn("fifo-writer", lambda: os.open("fifo", os.O_WRONLY))
spawn("fifo-reader", lambda: os.read(os.open("fifo", os.O_RDONLY), 1))
handshake("lockf-holder", lambda: fcntl.lockf(create("a b.db"), fcntl.LOCK_EX))
spawn("lockf-waiter", lambda: fcntl.lockf(create("a b.db"), fcntl.LOCK_EX))
handshake("heir", lambda: (os.dup2(create("lock"), 99), os.system("flock 99")))
spawn("flock-waiter", lambda: fcntl.flock(create("lock"), fcntl.LOCK_EX))
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
handshake("client", lambda: globals().update(kept=socket.create_connection(server.getsockname())))
spawn("server", lambda: server.accept()[0].recv(1))
spawn("deadlock", deadlock)
libc.prctl(15, b"parent")
os.wait()
"""


def blocked_by_name(user):
    return {event["name"]: event for event in records_so_far(user, "blocked")}


def test_every_kind_of_wait_in_a_running_and_then_killed_job(user):
    timem = user.start(*TIMEM, sys.executable, user.write("job.py", EVERY_KIND))
    port = int(read_line(timem.stdout))
    home = os.path.realpath(user.home)
    expected = {
        "full-writer": ("pipe", None, "lazy-reader", 1),
        "own-pipe": ("pipe", None, "own-pipe", 1),
        "stdin-reader": ("pipe", None, None, 0),
        "fifo-opener": ("pipe", "lonely", None, None),
        "fifo-reader": ("pipe", f"{home}/fifo", "fifo-writer", 1),
        "lockf-waiter": ("lock", f"{home}/a b.db", "lockf-holder", 1),
        "lockf-holder": ("timer", None, None, None),
        "flock-waiter": ("lock", f"{home}/lock", "heir", 1),
        "deadlock": ("lock", None, "deadlock", None),
        "parent": ("child", None, "full-writer", 14)}

    def found():
        events = blocked_by_name(user)
        keys = "kind", "object", "holder_name", "holders"
        return {name: tuple(events[name][key] for key in keys)
                for name in [*expected, "server"] if name in events}

    wait_until(lambda: len(found()) == len(expected) + 1 and found()["parent"][3] == 14)
    waits = found()
    kind, address, holder, _ = waits.pop("server")
    assert (kind, holder) == ("socket", "client")
    assert address.startswith("127.0.0.1:") and address != f"127.0.0.1:{port}"
    assert waits == expected

    running = summarize(user, "run.jsonl")
    os.killpg(timem.pid, signal.SIGKILL)
    timem.wait()
    for text, summary in running, summarize(user, "run.jsonl"):
        assert [row["kind"] for row in summary["blocked"][:4]] == ["lock"] * 3 + ["socket"]
        assert re.search(r"lockf-waiter \(\d+\) .* the end +for a lock on .*/a b.db held by "
                         r"lockf-holder \(\d+\)\n", text)
        assert "for a mutex held by its thread deadlock (" in text


def test_a_wait_that_ends_and_the_list_made_from_events(user):
    timem = user.start(*TIMEM, "sh", "-c", "cat | wc -c; work sleep 0.5")
    wait_until(lambda: len(blocked_by_name(user)) == 3)
    result = finish(timem, input="abc")
    assert result.stdout == "3\n"
    assert re.search(r"wc \(\d+\) .*s +to read a pipe held by cat \(\d+\)", result.stderr)
    recording = user.recording()
    for record in recording.records:
        SCHEMA.validate(record)
    wait, = (row for row in recording.summary["blocked"] if row["name"] == "wc")
    assert wait["from_ns"] + SECOND // 2 <= wait["until_ns"] < recording.totals["t_ns"]
    user.write("cut.jsonl", "".join(json.dumps(each) + "\n" for each in recording.records[:-1]))
    assert summarize(user, "cut.jsonl")[1]["blocked"] == recording.summary["blocked"]


@pytest.mark.parametrize("steps", ["threads 1 [ burn 1 ] wait", "naps 6000"])
def test_a_process_at_work_is_not_blocked(user, steps):
    recording = user.record("--waits", "-f", 20, "work", *steps.split())
    assert "blocked" not in recording.summary and "Blocked" not in recording.stderr


def test_like_waits_of_ranks_share_a_row(user):
    wait = dict(pid=5, tid=5, name="app\033[2J", call="flock", kind="lock", object="/db",
                holder_pid=9, holder_name="backup", holders=0, from_ns=SECOND, until_ns=None)
    for rank in range(4):
        write_run(user, f"run.rank{rank}.jsonl", rank=rank, size=4,
                  summary={"blocked": [wait]} if rank else {})
    text, summary = summarize(user, ".")
    assert sorted(row["rank"] for row in summary["blocked"]) == [1, 2, 3]
    assert "on /db held by backup (9), outside the job; 2 more like it" in text
    assert "\033" not in text and "lack this table" not in text
