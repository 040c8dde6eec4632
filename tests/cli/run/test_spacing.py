"""After ten minutes a default run writes fewer samples. helpers/clock_shim.c supplies the age."""
import signal

import pytest
from harness import MIB, await_samples, finish, read_line, strict_json, wait_until
from synthetic import MS, SECOND

TICK = 200 * MS


def aged(user, seconds, speed=1):
    return {"LD_PRELOAD": str(user.prefix / "helpers" / "clock_shim.so"),
            "CLOCK_AGE": str(seconds), "CLOCK_SPEED": str(speed)}


def start(user, *words, env, name="run.jsonl"):
    process = user.start("timem", "-o", name, "--flush-interval", 0.01, *words, env=env)
    process.first_line = read_line(process.stdout)
    return process


def rates(recording):
    return [(event["cause"], event["period_ns"]) for event in recording.of_type("rate")]


@pytest.mark.parametrize("age, period", [(600, 1), (1800, 5), (3600, 10)])
def test_an_old_run_is_spaced_out_with_true_counts(user, age, period):
    process = start(user, "--waits", "--commands", "work", "say", "up", "busy",
                    env=aged(user, age, speed=10 * period))
    await_samples(user.home / "run.jsonl", 12)
    finish(process)
    recording = user.recording()
    assert recording.header["config"]["spaced_after_ns"] == 600 * SECOND
    assert rates(recording) == [("auto", period * SECOND)]
    assert recording.series("seq") == list(range(recording.quality["samples"]))
    assert sum(recording.series("missed")) == recording.quality["missed"]
    assert recording.quality["dropped"] == 0
    for tick in recording.samples[1:-1]:
        assert tick["period_ns"] == (TICK if tick["missed"] else period * SECOND)
    # Besides those that are due: the first two, the last two, and a few for new peaks.
    due = (recording.totals["t_ns"] - age * SECOND) / (period * SECOND)
    for kind in "sample", "waits", "command", "program":
        assert 1 < len(recording.of_type(kind)) < due + 10, kind


@pytest.mark.parametrize("flags, env", [(["-f", 5], {}), ([], {"TIMEM_SAMPLE_FREQ": "5"})])
def test_a_rate_that_was_asked_for_writes_every_tick(user, flags, env):
    process = start(user, *flags, "work", "say", "up", "hold", env={**aged(user, 3600, 10), **env})
    await_samples(user.home / "run.jsonl", 10)
    finish(process)
    recording = user.recording()
    assert recording.header["config"]["spaced_after_ns"] is None and rates(recording) == []
    ticks = len(recording.samples) + recording.quality["missed"]
    assert abs(ticks - recording.totals["t_ns"] / TICK) < 3


def test_a_killed_run_and_its_window_hold_a_peak_from_between_two_samples(user):
    script = "echo up; read go; work touch 200 say full hold"
    process = start(user, "sh", "-c", script, env=aged(user, 3600))
    process.stdin.write(b"\n")
    assert read_line(process.stdout) == "full"
    wait_until(lambda: max(user.recording().series("rss_bytes"), default=0) > 196 * MIB)
    process.send_signal(signal.SIGKILL)
    process.wait()
    for window in [], ["--from", "3000"]:
        text = user.run("timem-report", "summary", "--json", *window, "run.jsonl", status=None)
        assert strict_json(text.stdout)["totals"]["rss_bytes"] > 196 * MIB


def test_ranks_of_different_ages_write_at_the_same_moments(user):
    ranks = [start(user, "work", "say", "up", "hold", name=f"{age}.jsonl",
                   env={**aged(user, age), "PMI_RANK": str(rank), "PMI_SIZE": "2"})
             for rank, age in enumerate([600, 700])]

    def seconds_begun(path):
        """The seconds whose first tick was written. New peaks add samples at other ticks."""
        times = user.recording(path.name).series("unix_ns")[2:]
        return {time // SECOND for time in times if time % SECOND < TICK}

    first, second = user.home.glob("*.jsonl")
    wait_until(lambda: len(seconds_begun(first) & seconds_begun(second)) >= 2)
    for process in ranks:
        finish(process)


def test_steering_writes_what_is_held_and_a_rate_ends_the_spacing(user):
    process = start(user, "--control", "sh", "-c", 'echo "$TIMEM_CONTROL_SOCKET"; exec work hold',
                    env=aged(user, 3600, 5))

    def tell(*words):
        return user.run("timem-ctl", "--socket", process.first_line, *words).stdout

    wait_until(lambda: rates(user.recording()))
    now_ns = strict_json(tell("status", "--json"))["last_sample"]["t_ns"]
    tell("flush")
    assert user.recording().series("t_ns")[-1] >= now_ns
    tell("pause")
    tell("resume")
    wait_until(lambda: len(rates(user.recording())) == 4)
    tell("rate", 4)
    await_samples(user.home / "run.jsonl", 5)
    finish(process)
    assert rates(user.recording()) == [("auto", 10 * SECOND), ("pause", 0), ("resume", TICK),
                                       ("auto", 10 * SECOND), ("rate", 250 * MS)]
