"""--waits."""
import os
import signal

from harness import finish, read_line, wait_until
from tracing import records_so_far

TIMEM = ("timem", "-o", "run.jsonl", "--waits", "-f", 100, "--flush-interval", 0.02)


def await_census(user, key, expected):
    """Until three ticks in a row have found it."""
    def found(event):
        return {name: count for name, count in event[key].items() if count} == expected

    wait_until(lambda: list(map(found, records_so_far(user, "waits")[-3:])) == [True] * 3)


def test_threads_are_counted_by_call(user):
    timem = user.start(*TIMEM, "calls", "blocked")
    await_census(user, "syscalls", {"futex": 3, "read": 1})
    timem.stdin.write(b"\n")
    await_census(user, "syscalls", {"futex": 3, "ppoll": 1})
    report = finish(timem).stderr
    assert report.index("blocked in futex") < report.index("blocked in read")

    recording = user.recording()
    events, totals = recording.of_type("waits"), recording.summary["waits"]
    assert [event["t_ns"] for event in events] == [
        sample["t_ns"] for sample in recording.samples if sample["trigger"] == "tick"]
    for event in events:
        states = event["states"]
        assert sum(event["syscalls"].values()) == states["sleeping"] + states["uninterruptible"]
    assert totals["ticks"] == len(events)
    assert 0 < totals["observed_ns"] <= events[-1]["t_ns"]
    assert 0 < totals["syscalls_ns"]["futex"] <= 3 * totals["observed_ns"]


def test_states_across_processes(user):
    timem = user.start(*TIMEM, "sh", "-c", "echo $$; exec work fork 2 [ hold ] fork 1 [ ] burn 100")
    pid = int(read_line(timem.stdout))
    await_census(user, "states", {"running": 1, "sleeping": 2})
    os.kill(pid, signal.SIGSTOP)
    await_census(user, "states", {"stopped": 1, "sleeping": 2})
    os.kill(pid, signal.SIGKILL)
    finish(timem, -signal.SIGKILL)


def test_threads_that_outlive_the_first(user):
    timem = user.start(*TIMEM, "work", *"threads 2 [ hold ] leave".split())
    await_census(user, "states", {"sleeping": 2})
    assert "blocked in read" in finish(timem).stderr


def test_unreadable_threads_are_counted_as_such(user):
    timem = user.start(*TIMEM, "work", "private", "hold")
    await_census(user, "syscalls", {"unreadable": 1})
    assert "call unreadable" in finish(timem).stderr
    assert "non-dumpable" in user.recording().quality["unavailable"]["waits"]


def test_totals_weigh_each_tick_by_its_time(user):
    script = "work sleep 0.2; timem-ctl rate 200; work sleep 0.2"
    recording = user.record("--waits", "--control", "-f", 20, "sh", "-c", script)
    expected = before = 0
    for event in recording.of_type("waits"):
        expected += (event["t_ns"] - before) * event["states"]["sleeping"]
        before = event["t_ns"]
    assert recording.summary["waits"]["states_ns"]["sleeping"] == expected > 0


def test_a_pause_counts_for_nothing(user):
    script = "timem-ctl pause; work sleep 0.3; timem-ctl resume; work sleep 0.1"
    recording = user.record("--waits", "--control", "-f", 100, "sh", "-c", script)
    assert 0 < recording.summary["waits"]["observed_ns"] < recording.totals["t_ns"] - 0.28e9


def test_the_table_needs_no_recording(user):
    report = user.run("timem", "--waits", "-f", 100, "work", "sleep", 0.5).stderr
    assert "blocked in clock_nanosleep" in report


def test_the_timem_layout_holds_the_events(user):
    user.run("timem", "--waits", "-f", 100, "-o", "run.json", "work", "sleep", 0.3)
    history = user.json("run.json")["timemory"]["timem"][0]["history"]
    assert {"clock_nanosleep": 1} in [event["syscalls"] for entry in history
                                      for event in entry["extra"].get("events", [])
                                      if event["type"] == "waits"]


def test_it_needs_ticks(user):
    assert "sampling is off" in user.run("timem", "--waits", "-f", 0, "true", status=125).stderr
