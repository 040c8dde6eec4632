"""timem --control and timem-ctl."""
import socket
import stat
import statistics
from pathlib import Path

import pytest

from harness import (IS_ROOT, MIB, STRAY_WRITES, await_samples, finish, read_line, strict_json,
                     wait_until)

SHOW_SOCKET = ("sh", "-c", 'echo "$TIMEM_CONTROL_SOCKET"; exec work hold')


def start(user, *flags):
    process = user.start("timem", "-o", "run.jsonl", "--flush-interval", "0.01", *flags,
                         *SHOW_SOCKET)
    process.socket = read_line(process.stdout)
    process.ask = lambda *words, **options: user.run("timem-ctl", "--socket", process.socket,
                                                     *words, **options)
    process.status = lambda: strict_json(process.ask("status", "--json").stdout)
    return process


def spacing(samples):
    """The typical measured time from tick to tick."""
    return statistics.median((b["t_ns"] - a["t_ns"]) / (1 + b["missed"])
                             for a, b in zip(samples, samples[1:]))


def test_the_rate_really_changes(user):
    process = start(user, "--control", "-f", "20")
    await_samples(user.home / "run.jsonl", 10)
    for rate, count in (500, 200), (50, 20):
        process.ask("rate", rate)
        process.ask("flush")
        await_samples(user.home / "run.jsonl", count)
    finish(process)
    recording = user.recording()
    changes = recording.of_type("rate")
    assert [(event["period_ns"], event["cause"]) for event in changes] == [
        (2000000, "rate"), (20000000, "rate")]
    edges = [0] + [event["t_ns"] for event in changes] + [recording.totals["t_ns"]]
    for begin, end, period in zip(edges, edges[1:], [50e6, 2e6, 20e6]):
        samples = [sample for sample in recording.samples if begin < sample["t_ns"] < end]
        assert {sample["period_ns"] for sample in samples} == {period}
        assert spacing(samples) == pytest.approx(period, rel=0.2)


@pytest.mark.parametrize("flags, too_high", [((), "1001"), (("--max-freq", "50"), "51"),
                                             (("-f", "2000"), "2001")])
def test_a_bad_rate_is_refused_and_the_old_one_stays(user, flags, too_high):
    process = start(user, "--control", *flags)
    before = process.status()["period_ns"]
    for rate in too_high, "0", "-1", "nan", "inf", "2,5", "fast", "1e-300":
        assert f"'{rate}' is" in process.ask("rate", rate, status=1).stderr
    assert process.status()["period_ns"] == before
    process.ask("rate", int(too_high) - 1)
    finish(process)
    assert len(user.recording().of_type("rate")) == 1


def test_a_pause_misses_nothing_and_keeps_the_totals(user):
    script = "timem-ctl pause; work write 8 burn 0.3 sleep 0.5; timem-ctl resume; sleep 0.1"
    recording = user.record("--control", "-f", "50", "sh", "-c", script)
    pause, resume = recording.of_type("rate")
    assert (pause["period_ns"], resume["period_ns"]) == (0, 20000000)
    assert not [t for t in recording.series("t_ns") if pause["t_ns"] < t < resume["t_ns"]]
    assert recording.quality["missed"] < 20
    assert STRAY_WRITES or recording.totals["written_chars"] == 8 * MIB
    assert recording.totals["user_ns"] + recording.totals["system_ns"] >= 3e8


def test_a_mark_takes_a_sample_at_that_instant(user):
    script = "timem-ctl mark load; work write 4; timem-ctl mark 'solve \"x\"' --now; work write 2"
    recording = user.record("--control", "-f", "0.01", "sh", "-c", script)
    marks = recording.of_type("mark")
    samples = [sample for sample in recording.samples if sample["trigger"] == "mark"]
    assert [mark["text"] for mark in marks] == ["load", 'solve "x" --now']
    assert [mark["t_ns"] for mark in marks] == [sample["t_ns"] for sample in samples]
    assert STRAY_WRITES or [sample["written_chars"] for sample in samples] == [0, 4 * MIB]


def test_marks_in_the_timem_layout(user):
    user.run("timem", "--control", "-o", "run", "timem-ctl", "mark", "a")
    history = user.json("run.json")["timemory"]["timem"][0]["history"]
    assert [event["text"] for entry in history for event in entry["extra"]["events"]] == ["a"]
    user.run("timem", "--control", "-b", "0", "-o", "run", "timem-ctl", "mark", "b")
    assert user.json("run.json")["timemory"]["summary"]["events"][0]["text"] == "b"


def test_outside_timem_only_mark_succeeds(user):
    result = user.run("timem-ctl", "mark", "solve")
    assert result.stdout + result.stderr == ""
    assert "--pid" in user.run("timem-ctl", "pause", status=1).stderr
    gone = {"TIMEM_CONTROL_SOCKET": str(user.home / "gone")}
    assert "warning" in user.run("timem-ctl", "mark", "solve", env=gone).stderr
    for words in (), ("dance",), ("rate",), ("pause", "now"), ("--pid", "x", "status"):
        assert "error" in user.run("timem-ctl", *words, status=2).stderr


def test_without_the_flag_there_is_no_socket(user):
    process = start(user)
    assert process.socket == ""
    assert "not a `timem --control`" in user.run("timem-ctl", "--pid", process.pid, "status",
                                                 status=1).stderr
    finish(process)


@pytest.mark.parametrize("flag", ["--control", "--control=here"])
def test_the_socket_is_private_and_removed(user, flag):
    process = start(user, flag)
    path = Path(process.socket)
    assert path.is_absolute() and stat.S_IMODE(path.stat().st_mode) == 0o600
    if IS_ROOT:
        path.chmod(0o666)
        stranger = user.run("timem-ctl", "--socket", path, "pause", privileged=True, user=65533,
                            status=1)
        assert "no answer" in stranger.stderr
    assert not process.status()["paused"]
    finish(process)
    assert not path.exists() and (path.parent == user.home or not path.parent.exists())


def test_a_kill_leaves_nothing_behind(user):
    process = user.start("timem", "--control", *SHOW_SOCKET, env={"TMPDIR": str(user.home)})
    user.run("timem-ctl", "--socket", read_line(process.stdout), "status")
    process.kill()
    finish(process, -9)
    assert not list(user.home.iterdir())


@pytest.mark.parametrize("container", [("-Ur",), ("-Urpf", "--mount-proc")])
def test_marks_come_from_inside_a_container(user, container):
    if user.run("unshare", *container, "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    recording = user.record("--control", "unshare", *container, "timem-ctl", "mark", "inside")
    assert [mark["text"] for mark in recording.of_type("mark")] == ["inside"]


def test_a_path_in_use_is_refused_and_a_stale_one_is_reused(user):
    process = start(user, "--control=here")
    assert "in use" in user.run("timem", "--control=here", "true", status=125).stderr
    process.kill()
    finish(process, -9)
    user.run("timem", "--control=here", "timem-ctl", "status")
    user.write("file", "mine")
    user.run("timem", "--control=file", "true", status=125)
    assert (user.home / "file").read_text() == "mine"
    assert "107 bytes" in user.run("timem", "--control=" + "x" * 200, "true", status=125).stderr


@pytest.mark.parametrize("lead", ["exec", "true & exec"])
def test_the_socket_is_found_by_pid(user, lead):
    process = user.start("sh", "-c", f"{lead} timem --control sh -c 'echo $$; exec work hold'")
    command = int(read_line(process.stdout))
    for pid in process.pid, command:
        status = user.run("timem-ctl", "--pid", pid, "status", "--json").stdout
        assert strict_json(status)["pid"] == command
    assert "5 Hz" in user.run("timem-ctl", "--pid", command, "status").stdout
    finish(process)


def test_a_nested_timem_leaves_the_socket_alone(user):
    script = "timem -q -o inner timem-ctl mark inside; timem-ctl mark after"
    recording = user.record("sh", "-c", script, env={"TIMEM_CONTROL": "here"})
    assert [mark["text"] for mark in recording.of_type("mark")] == ["inside", "after"]


def test_flush_returns_when_the_samples_are_in_the_file(user):
    process = start(user, "--control", "-f", "100", "--flush-interval", "1000")
    wait_until(lambda: process.status()["samples"] > 10)
    process.ask("flush")
    assert len(user.recording().samples) > 10
    finish(process)


def test_silent_and_garbled_clients_stop_nothing(user):
    process = start(user, "--control", "-f", "100")
    clients = [socket.socket(socket.AF_UNIX) for _ in range(100)]
    requests = [b"", b'{"command":', b"\xff\0\n", b"[" * 20000, b'{"command":7}\n']
    for client, request in zip(clients, requests * 20):
        client.connect(process.socket)
        client.send(request)
    await_samples(user.home / "run.jsonl", 20)
    assert "garbled" in clients[-1].recv(200).decode()
    process.ask("mark", "still here")
    assert "256 bytes" in process.ask("mark", "x" * 257, status=1).stderr
    finish(process)
    for client in clients:
        client.close()
    assert len(user.recording().of_type("mark")) == 1


def test_auto_starts_fast_and_halves(user):
    process = start(user, "-f", "auto")
    wait_until(lambda: user.recording().of_type("rate"))
    await_samples(user.home / "run.jsonl", 20)
    finish(process)
    recording = user.recording()
    change = recording.of_type("rate")[0]
    assert (change["cause"], change["period_ns"]) == ("auto", 20000000)
    for period in 10e6, 20e6:
        samples = [sample for sample in recording.samples[:-1] if sample["period_ns"] == period]
        assert spacing(samples) == pytest.approx(period, rel=0.2)
