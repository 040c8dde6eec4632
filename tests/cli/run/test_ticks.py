"""Ranks tick together on the wall clock, and wake for nothing else."""
from pathlib import Path

import pytest
from harness import STRAY_WRITES, await_samples, count_samples, fault, finish, read_line, wait_until
from synthetic import MS, SECOND
from ticks import are_aligned, ticks_of

RANK = {"PMI_RANK": "1", "PMI_SIZE": "2"}
NAME = "run.rank1.jsonl"


def start(user, *flags, env=None):
    process = user.start("timem", "-o", "run.jsonl", *flags, "sh", "-c",
                         'echo "$TIMEM_CONTROL_SOCKET"; exec work hold',
                         env={**RANK, **(env or {})})
    process.socket = read_line(process.stdout)
    return process


def test_a_rank_ticks_on_the_wall_clock_through_every_change(user):
    process = start(user, "--control", "-f", 21, "--flush-interval", 0.01)
    for commands in [], ["rate 33"], ["pause", "resume"]:
        for command in commands:
            user.run("timem-ctl", "--socket", process.socket, *command.split())
        await_samples(user.home / NAME, 8)
    finish(process)
    recording = user.recording(NAME)
    assert recording.header["config"]["aligned_ticks"]
    rate, _, resume = (event["t_ns"] for event in recording.of_type("rate"))
    for begin, end in (0, rate), (rate, resume), (resume, recording.totals["t_ns"]):
        assert are_aligned([tick for tick in ticks_of(recording)[1:] if begin < tick["t_ns"] < end])


def test_the_first_sample_of_a_rank_does_not_wait_for_the_others(user):
    process = start(user, "-f", 0.0001, "--flush-interval", 0.01)
    wait_until(lambda: count_samples(user.home / NAME))
    finish(process)
    recording = user.recording(NAME)
    assert recording.series("trigger") == ["tick", "exit"] and recording.quality["missed"] == 0


def test_a_lone_run_ticks_from_its_own_start(user):
    recording = user.record("-f", 10, "-d", 0.1, "work", "sleep", 0.9)
    assert not recording.header["config"]["aligned_ticks"]
    assert min(tick["t_ns"] % (100 * MS) for tick in ticks_of(recording)[1:]) < 2 * MS


@pytest.mark.parametrize("step_ns", [3600 * SECOND + 20 * MS, -3600 * SECOND - 20 * MS])
def test_a_step_of_the_clock_loses_and_adds_no_ticks(user, step_ns):
    process = start(user, "-f", 20, "--flush-interval", 0.01, env=fault(user, "clock"))
    await_samples(user.home / NAME, 3)
    user.write("step", str(step_ns))
    await_samples(user.home / NAME, 10)
    finish(process)
    recording = user.recording(NAME)
    ticks = ticks_of(recording)
    started = recording.header["started_unix_ns"]
    stepped = [tick for tick in ticks if abs(tick["unix_ns"] - tick["t_ns"] - started) > SECOND]
    assert are_aligned(stepped[1:])
    periods = (ticks[-1]["t_ns"] - ticks[0]["t_ns"]) / (50 * MS)
    assert sum(1 + tick["missed"] for tick in ticks[1:]) == pytest.approx(periods, abs=2)


def writer_wake_ups(pid):
    task, = (task for task in Path(f"/proc/{pid}/task").iterdir()
             if (task / "comm").read_text() == "timem-writer\n")
    return int((task / "status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0])


@pytest.mark.skipif(STRAY_WRITES, reason="ThreadSanitizer's own locks make threads wait")
def test_the_writer_sleeps_until_there_is_something_to_write(user):
    process = start(user, "-f", 0.0001, "--flush-interval", 0.001, "--control")
    wait_until(lambda: count_samples(user.home / NAME))
    before = writer_wake_ups(process.pid)
    user.run("work", "sleep", 0.2)
    assert writer_wake_ups(process.pid) - before < 10
    user.run("timem-ctl", "--socket", process.socket, "mark", "later")
    wait_until(lambda: count_samples(user.home / NAME) == 2)
    finish(process)


def test_a_rank_writes_on_the_last_tick_of_each_interval(user):
    process = start(user, "-f", 10, "--flush-interval", 0.37)
    offsets = []
    # A file's time is coarse, and can be 10 ms early.
    while sum(offset < 20 * MS for offset in offsets) < 3:
        assert len(offsets) < 12, offsets
        await_samples(user.home / NAME, 2)
        offsets.append(((user.home / NAME).stat().st_mtime_ns + 10 * MS) % (300 * MS))
    finish(process)
