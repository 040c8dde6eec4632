"""The evidence for why a run is slow, from real programs that go on until it has been gathered."""
import os
import socket
import sys
import threading
import time

import pytest

from harness import TIME_LIMIT, await_samples, finish, wait_until

KERNEL_CAUSES = {"small_io", "many_files", "sync", "page_faults", "process_starts", "switches"}


def python(code):
    return sys.executable, "-c", "import mmap, os, socket, sys\n" + code


def gather(user, key, *command, before=()):
    """The parts of `usage` that the run has once `key` is among them."""
    process = user.start(*before, "timem", "-q", "-o", "run.jsonl", "--flush-interval", 0.05,
                         "timeout", TIME_LIMIT, *command)
    path = user.home / "run.jsonl"
    wait_until(lambda: path.exists() and f'"usage.{key}"' in path.read_text())
    process.terminate()
    finish(process, None)
    return user.recording().summary["usage"]


FILES = """
while True:
    for i in range(500):
        with open(f"{i}", "w"):
            os.link(f"{i}", "twin"), os.unlink("twin"), os.unlink(f"{i}")
"""
REREADS = """
with open("large", "wb", 0) as large:
    large.truncate(600_000)
while True:
    with open("large", "rb", 0) as large:
        while large.read(3):
            pass
"""
MESSAGES = """
near, far = socket.socketpair()
end = near if os.fork() else far
near.send(b"x")
while end.send(end.recv(1)):
    pass
"""


@pytest.mark.parametrize("key, program, command", [
    ("small_io", "dd", ("dd", "if=/dev/zero", "of=/dev/null", "bs=3")),
    # -IS, or what Python reads as it starts would raise the mean.
    pytest.param("small_io", "python", (sys.executable, "-ISc", REREADS), marks=pytest.mark.deep),
    ("many_files", "python", python(FILES)),
    ("page_faults", "python", python("while True: mmap.mmap(-1, 1 << 20)[::4096] = bytes(256)")),
    pytest.param("switches", "python", python(MESSAGES), marks=pytest.mark.deep),
    pytest.param("process_starts", "sh", ("sh", "-c", "while :; do /bin/true; done"),
                 marks=pytest.mark.deep)])
def test_time_in_the_kernel_goes_to_its_reason(user, key, program, command):
    usage = gather(user, key, *command)
    assert KERNEL_CAUSES & set(usage) == {key}
    assert usage[key]["name"].startswith(program)
    if key == "small_io":
        assert usage[key]["bytes"] / usage[key]["count"] == pytest.approx(3, rel=0.1)


def test_calls_are_counted(user):
    user.run("timem", "-q", "-o", "run.jsonl", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
             "count=5000", "status=none")
    totals = user.recording().summary["totals"]
    assert totals["write_calls"] == 5000 and 5000 <= totals["read_calls"] < 5200


@pytest.mark.deep
@pytest.mark.alone
@pytest.mark.parametrize("before", [(), ("taskset", "-c", min(os.sched_getaffinity(0)))])
def test_a_sync_for_each_record(user, before):
    """On one CPU, a fast disk has answered by the time that timem looks."""
    with open(user.home / "trial", "wb", buffering=0) as trial:
        began = time.monotonic()
        for _ in range(20):
            trial.write(b"x")
            os.fsync(trial.fileno())
    if time.monotonic() - began < 20 * 30e-6:
        pytest.skip("this folder's storage is too fast")
    usage = gather(user, "sync", *python(
        "out = open('out', 'wb', 0)\nwhile out.write(b'x'): os.fsync(out)"), before=before)
    assert usage["sync"]["name"].startswith("python") and KERNEL_CAUSES & set(usage) == {"sync"}


@pytest.mark.deep
@pytest.mark.alone
def test_the_stage_that_is_flat_out_is_named(user):
    usage = gather(user, "bottleneck", "sh", "-c", "seq inf | gzip -9 >/dev/null")
    assert usage["bottleneck"]["name"] == "gzip"


def receive(port):
    return python(f"import zlib\nend = socket.create_connection(('127.0.0.1', {port}))\n"
                  "while True: zlib.crc32(end.recv(1 << 20))")


def test_a_slow_download_waits_for_the_network(user):
    def serve():
        with server.accept()[0] as end:
            while not done.wait(0.02):
                try:
                    end.sendall(bytes(100_000))
                except OSError:
                    return

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        gather(user, "network", *receive(server.getsockname()[1]))
        done.set()
    assert user.recording().summary["totals"]["network_wait_ns"] > 0


@pytest.mark.deep
def test_a_socket_that_stays_silent_is_no_download(user):
    with socket.create_server(("127.0.0.1", 0)) as server:
        process = user.start("timem", "-q", "-o", "run.jsonl", "--flush-interval", 0.05,
                             *receive(server.getsockname()[1]))
        await_samples(user.home / "run.jsonl", 10)
        process.terminate()
        finish(process, None)
    assert user.recording().summary["totals"]["network_wait_ns"] == 0
