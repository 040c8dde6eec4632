"""Which files took the I/O, and the network. tests/guest/test_storage.py has NFS and bonds."""
import json
import signal

from harness import MIB, finish, read_line, wait_until
from schema import SCHEMA

ODD = 'out "\x1b[2J.dat'
STEPS = f"""
import os, sys
source, sparse, table = (os.open(name, os.O_RDONLY) for name in ("in.dat", "sparse", "table"))
os.lseek(sparse, 1 << 40, os.SEEK_SET)
target = os.open({ODD!r}, os.O_RDWR | os.O_CREAT)
os.dup(target)
os.write(target, os.read(source, 6 << 20)[:2 << 20])
os.write(os.open("/dev/null", os.O_WRONLY), bytes(1 << 20))
print("ready", flush=True)
sys.stdin.read()
"""


def start(user, *command):
    """Gives the process once its I/O is done and has been looked at."""
    process = user.start("timem", "-o", "run.jsonl", "-f", 20, "--flush-interval", 0.05, *command)
    assert read_line(process.stdout) == "ready"
    wait_until(lambda: b'"open_file"' in (user.home / "run.jsonl").read_bytes())
    return process


def summarize(user):
    summary = json.loads(user.run("timem-report", "summary", "--json", "run.jsonl").stdout)
    return summary, {row["path"].rsplit("/", 1)[1]: row for row in summary["open_files"]}


def test_io_is_traced_to_files_and_a_seek_is_not_io(user):
    for name in "in.dat", "sparse", "table":
        user.write(name, bytes(8 * MIB))
    process = start(user, "python3", "-S", "-c", STEPS)
    assert "Open files" not in finish(process).stderr
    summary, files = summarize(user)
    assert summary["open_files"][0] is files["in.dat"]
    assert (files["in.dat"]["read_bytes"], files["in.dat"]["written_bytes"]) == (6 * MIB, 0)
    assert (files[ODD]["read_bytes"], files[ODD]["written_bytes"]) == (0, 2 * MIB)
    assert files.get("sparse", {"read_bytes": 0})["read_bytes"] < MIB
    assert str(user.home).startswith(files["in.dat"]["mount"])
    assert summary["mounts"][0]["written_bytes"] == 2 * MIB
    assert MIB <= summary["unattributed_io"]["written_bytes"] < MIB + 100
    text = user.run("timem-report", "summary", "--all", "run.jsonl").stdout
    assert "(unattributed)" in text and "\x1b" not in text
    for record in user.recording().records:
        SCHEMA.validate(record)


def test_output_that_processes_share_counts_once_and_survives_a_kill(user):
    script = "exec 3>&1 >log; for i in 1 2 3; do head -c 1M /dev/zero; done; echo ready >&3; read x"
    process = start(user, "--", "sh", "-c", script)
    wait_until(lambda: summarize(user)[1]["log"]["written_bytes"] >= 3 * MIB)
    process.send_signal(signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    assert summarize(user)[1]["log"]["written_bytes"] == 3 * MIB


def test_pread_is_unattributed_but_its_file_is_named(user):
    user.write("table", bytes(8 * MIB))
    finish(start(user, "--why", "python3", "-S", "-c", "import os, sys, time\n"
                 "table = os.open('table', os.O_RDONLY)\n"
                 "while '/' + 'table' not in open('run.jsonl').read():\n"
                 "    os.pread(table, 8 << 20, 0); time.sleep(0.05)\n"
                 "print('ready', flush=True); sys.stdin.read()"))
    summary, files = summarize(user)
    assert files["table"]["read_bytes"] == 0 and files["table"]["possible_bytes"] >= 8 * MIB
    assert summary["unattributed_io"]["read_bytes"] >= 8 * MIB
    assert "Most I/O  perhaps " in user.run("timem-report", "summary", "run.jsonl").stdout


def test_loopback_is_left_out(user):
    assert "lo" not in user.record("--network-stats", "true").header["network"]["interfaces"]


def test_infiniband_counts_words_and_says_when_a_counter_is_full(user):
    """On a stand-in for /sys. The job itself moves the counters."""
    ports = "sys/class/infiniband/{}/ports/1/{}".format
    counters = {  # before and after
        ports("mlx5_0", "counters/port_rcv_data"): (2**40, 2**40 + 1000),
        ports("mlx5_0", "counters/port_xmit_data"): (0, 10),
        ports("mlx4_0", "counters/port_rcv_data"): (2**32 - 1, 2**32 - 1),
        ports("mlx4_0", "counters_ext/port_rcv_data_64"): (5, 505),
        ports("mlx4_0", "counters/port_xmit_data"): (7, 2**32 - 1),
        ports("mlx5_1", "counters/port_rcv_data"): ("N/A", "N/A")}
    for path, (before, _) in counters.items():
        (user.home / path).parent.mkdir(parents=True, exist_ok=True)
        user.write(path, f"{before}\n")
    script = "".join(f"echo {after} 1<>{path}\n" for path, (_, after) in counters.items())
    run = user.record("--network-stats", "--", "sh", "-c", script,
                      env={"TIMEM_DEVICE_ROOT": str(user.home)})
    assert run.totals["infiniband_receive_bytes"] == 6000
    assert run.totals["infiniband_transmit_bytes"] == 40
    assert "full" in run.quality["lower_bounds"]["infiniband_transmit_bytes"]
    assert "node's, not the job's" in run.stderr
