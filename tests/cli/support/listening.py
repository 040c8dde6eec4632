"""A job that tells which signals it gets, and the witness process that timem keeps beside it."""
import os
from contextlib import suppress
from pathlib import Path

from harness import read_line, state_of, wait_until


def children_of(pid):
    try:
        return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children")
                for child in file.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def parent_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("PPid:")[1].split()[0])


def is_pending(pid, number):
    mask = Path(f"/proc/{pid}/status").read_text().split("ShdPnd:")[1].split()[0]
    return bool(int(mask, 16) >> (number - 1) & 1)


def witnesses_of(command):
    """Those that are at work, oldest first."""
    found = []
    for pid in children_of(parent_of(command)):
        with suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"signal") and (
                    Path(f"/proc/{pid}/comm").read_text() == "signal-witness\n"
                    and state_of(pid) == "S"):
                found.append(pid)
    return found


def await_witness(command):
    """Its pid, once it is at work. Before that, timem relays whatever it gets."""
    return wait_until(lambda: witnesses_of(command))[0]


def await_move_noticed(command, group):
    """Once the command has left `group`, timem keeps a witness outside that group too."""
    wait_until(lambda: any(os.getpgid(pid) != group for pid in witnesses_of(command)))


def start_listener(user, *words):
    """`words` end by running the helper `signals`."""
    process = user.start(*words)
    process.command_pid = int(read_line(process.stdout).split()[1])
    return process


def heard(process):
    """What the listener has had since the last call."""
    process.stdin.write(b"\n")
    return list(iter(lambda: read_line(process.stdout), "sync"))


def recorded(user, name="run.jsonl"):
    return [(event["signal"], event["relayed"]) for event in user.recording(name).of_type("signal")]


def await_recorded(user, count, name="run.jsonl"):
    """An event is sent after the relay, so by now any relayed copy has arrived."""
    wait_until(lambda: (user.home / name).exists() and len(recorded(user, name)) >= count)
