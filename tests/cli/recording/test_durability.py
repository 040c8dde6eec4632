"""Whatever happens to timem or its output, the job is unharmed and no sample is silently lost."""
import os
import random
import re
import resource
import select
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness import (FIXTURES, IS_ROOT, SANITIZED, STRAY_WRITES, TIME_LIMIT, await_samples,
                     count_samples, fault, finish, needs_zlib, read_line, strict_json, wait_until)

FAST = ("-f", "500", "--flush-interval", "0.01")
MANY_PROGRAMS = ("for i in $(seq 300); do p=$(echo $i | md5sum | cut -c-15); ln -s /bin/true $p; "
                 "./$p; done")
SMALL_EXT4 = "/sbin/mkfs.ext4 -qF -m 0 -O ^has_journal image 4m && mount image small"
HOLD = ("work", "say", "ready", "hold")
OLD = (FIXTURES / "version1.json").read_text()
PAGE = resource.getpagesize()
every_encoding = pytest.mark.parametrize(
    "name", ["run.json", "run.jsonl", pytest.param("run.jsonl.gz", marks=needs_zlib)])


def history_and_summary(user, name):
    if name.endswith(".gz"):
        user.run("gzip", "-t", name)
    if ".jsonl" in name:
        recording = user.recording(name)
        return recording.series("seq"), recording.summary
    document = user.json(name)["timemory"]
    return [entry["extra"]["seq"] for entry in document["timem"][0]["history"]], document["summary"]


def check_accounts(user, name):
    """Every sample is in the file or counted as dropped. Returns the quality."""
    numbers, summary = history_and_summary(user, name)
    quality = summary["quality"]
    assert summary["complete"] and numbers == sorted(set(numbers))
    assert quality["samples"] == len(numbers)
    assert len(numbers) + quality["dropped"] >= (numbers[-1] + 1 if numbers else 1)
    return quality


def kill_once(user, number):
    """Returns whether the kill fell inside a write."""
    chance = random.Random(number)
    name = f"run{number}" + chance.choice([".json", ".jsonl"])
    process = user.start("timem", "-o", name, "-f", "2000", "-b", chance.choice([1, 7, 500]),
                         "--flush-interval", "0.005", *HOLD)
    read_line(process.stdout)
    select.select([], [], [], chance.random() * 0.04)
    path = user.home / name
    flushed = count_samples(path)
    process.kill()
    finish(process, -signal.SIGKILL)

    content = path.read_bytes()
    *lines, rest = content.split(b"\n")
    path.unlink()
    if name.endswith(".jsonl"):
        records = map(strict_json, lines[1:])
        numbers = [record["seq"] for record in records if record["type"] == "sample"]
        torn = rest != b""
        assert not torn or len(content) % PAGE == 0
    else:
        try:
            document = strict_json(content)["timemory"]
        except ValueError:
            # The last line may be the start of a new one over the end of the old closing text.
            whole = lines[1:] if rest else lines[1:-1]
            history, torn = [strict_json(line.lstrip(b",")) for line in whole], True
        else:
            history, torn = document["timem"][0]["history"], False
            assert not document["summary"]["complete"]
            assert document["summary"]["quality"]["samples"] == len(history)
        numbers = [entry["extra"]["seq"] for entry in history]
    assert numbers == list(range(len(numbers))) and len(numbers) >= flushed - torn
    return torn


def test_kills_at_random_moments(user):
    kills = 60 if SANITIZED else 500
    with ThreadPoolExecutor(2) as pool:
        torn = sum(pool.map(lambda number: kill_once(user, number), range(kills)))
    print(f"{torn} of {kills} kills fell inside a write")
    assert torn < kills / 10
    assert not list(user.home.iterdir())


@every_encoding
def test_a_full_disk_and_its_recovery(user, name):
    process = user.start("timem", "-q", "-o", name, *FAST, *HOLD, env=fault(user, "full"))
    read_line(process.stdout)
    await_samples(user.home / name, 5)
    size = (user.home / name).stat().st_size + (5000 if name.endswith(".gz") else 150000)
    user.write("space.new", str(size)).rename(user.home / "space")
    assert "No space left" in read_line(process.stderr)
    (user.home / "space").unlink()
    await_samples(user.home / name, 20)
    stderr = finish(process).stderr
    quality = check_accounts(user, name)
    assert history_and_summary(user, name)[0][-1] + 1 == quality["samples"] + quality["dropped"]
    assert quality["dropped"] > 0 and f"{quality['dropped']} of" in stderr
    assert "warning" not in stderr and "Measurement totals" in stderr


@every_encoding
def test_a_real_full_file_system(user, name):
    if not IS_ROOT or user.run("unshare", "-m", "true", privileged=True, status=None).returncode:
        pytest.skip("mounting a small file system needs root")
    size = "8k" if name.endswith(".gz") else "64k"
    script = (f"mkdir small && mount -t tmpfs -o size={size} none small && "
              f"timem -o small/{name} -f 500 -b 5 sleep 1 && cp small/{name} .")
    stderr = user.run("unshare", "-m", "sh", "-c", script, privileged=True).stderr
    assert stderr.count("warning") == 1 and check_accounts(user, name)["dropped"] > 0


@every_encoding
@pytest.mark.parametrize("mount, trouble", [
    ("mount -t tmpfs -o size=1m none small", ""), (SMALL_EXT4, ""), (SMALL_EXT4, "hog")],
    ids=["tmpfs", "ext4", "ext4-hog"])
def test_a_job_that_fills_the_disk_at_once_leaves_room_for_the_tables(user, name, mount, trouble):
    mount = f"mkdir -p small && {mount}"
    if not IS_ROOT or user.run("unshare", "-m", "sh", "-c", mount, privileged=True,
                               status=None).returncode:
        pytest.skip("mounting an image needs root and a loop device" if "image" in mount else
                    "mounting a small file system needs root")
    job = "fallocate -l 1g small/claim; cat /dev/zero >small/data; " + MANY_PROGRAMS
    script = f'{mount} && env "$@" timem -o small/{name} --programs sh -c "$0" && cp small/{name} .'
    faults = map("=".join, fault(user, trouble).items()) if trouble else []
    user.run("unshare", "-m", "sh", "-c", script, job, *faults, privileged=True)
    check_accounts(user, name)
    assert len(str(history_and_summary(user, name)[1]["programs"])) > 20000


def test_a_disk_with_room_for_little_more_than_the_header_keeps_it(user):
    words = "timem", "-q", "-o", "run.json", *FAST, *HOLD
    user.run(*words)
    with open(user.home / "run.json", "rb") as file:
        user.write("space", str(len(file.readline()) + 300))
    process = user.start(*words, env=fault(user, "full"))
    assert "No space left" in read_line(process.stderr)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert "work say ready hold" in user.run("timem-report", "summary", "run.json",
                                             status=None).stdout


def test_only_a_running_recording_keeps_spare_room(user):
    """With no samples, nothing else wakes the writer to reserve it."""
    process = user.start("timem", "-o", "run.jsonl", "-f", "0", "--flush-interval", "600", *HOLD)
    read_line(process.stdout)
    wait_until(lambda: (user.home / "run.jsonl").stat().st_blocks * 512 >= 128 << 10)
    finish(process)
    about = (user.home / "run.jsonl").stat()
    assert about.st_blocks * 512 <= about.st_size + 2 * about.st_blksize


@every_encoding
@pytest.mark.parametrize("flags, status", [((), 0), (("--strict",), 125)])
def test_a_file_size_limit(user, name, flags, status):
    limit = "--fsize=8000" if name.endswith(".gz") else "--fsize=40000"
    process = user.start("prlimit", limit, "timem", *flags, "-o", name, *FAST, *HOLD)
    assert "File too large" in read_line(process.stderr)
    assert "Measurement totals" in finish(process, status).stderr
    assert check_accounts(user, name)["samples"] > 5


def run_out_of_room(user, name, room):
    """Runs programs of 300 names, with about `room` bytes of disk after the header."""
    script = MANY_PROGRAMS + "; echo ready; read _; exit 3"
    user.write("space", str(room + (3000 if name.endswith(".gz") else 8000)))
    process = user.start("timem", "-q", "-o", name, "--programs", "-f", "1000", "--flush-interval",
                         "0.001", "sh", "-c", script, env=fault(user, "full"))
    assert read_line(process.stdout) == "ready" and "No space left" in read_line(process.stderr)
    stderr = finish(process, 3).stderr
    check_accounts(user, name)
    numbers, summary = history_and_summary(user, name)
    assert summary["exit"]["code"] == 3 and summary["totals"]["user_ns"] > 0
    return numbers, summary, stderr


@every_encoding
def test_a_summary_of_any_size_takes_the_place_of_samples(user, name):
    room = 40000 if name.endswith(".gz") else 300000
    numbers, summary, _ = run_out_of_room(user, name, room)
    assert len(str(summary["programs"])) > 20000 and "omitted" not in summary
    assert numbers and (user.home / name).stat().st_size > room * 0.6


@every_encoding
def test_a_table_that_can_never_fit_is_left_out_and_named(user, name):
    _, summary, stderr = run_out_of_room(user, name, 2000 if name.endswith(".gz") else 15000)
    assert "programs" in summary["omitted"] and "programs" not in summary
    assert "the summary had no room for programs" in stderr
    report = strict_json(user.run("timem-report", "summary", "--json", name).stdout)
    assert report["exit"]["code"] == 3


@pytest.mark.skipif(STRAY_WRITES, reason="ThreadSanitizer cannot start with no room for a file")
def test_no_room_even_for_the_header(user):
    for words in ("timem", "-o", "/dev/full"), ("prlimit", "--fsize=0", "timem", "-o", "run"):
        stderr = user.run(*words, "--strict", "sh", "-c", "exit 3", status=3).stderr
        assert "incomplete" in stderr and "Measurement totals" in stderr


def test_a_pipe_that_closes(user):
    user.run("mkfifo", "pipe")
    process = user.start("timem", "-o", "pipe", "--format", "jsonl", *FAST, *HOLD)
    assert read_line(process.stdout) == "ready"
    with open(user.home / "pipe") as pipe:
        assert strict_json(read_line(pipe))["type"] == "header"
    assert "Broken pipe" in read_line(process.stderr)
    assert "samples were dropped" in finish(process).stderr


@pytest.mark.parametrize("encoding", ["json", "jsonl"])
def test_a_pipe_gets_a_whole_recording(user, encoding):
    result = user.run("timem", "-o", "/dev/stdout", "--format", encoding, *FAST, "sleep", "0.1")
    user.write(f"run.{encoding}", result.stdout)
    assert check_accounts(user, f"run.{encoding}")["dropped"] == 0


def test_a_hung_output_holds_neither_signals_nor_timem(user):
    process = user.start("timem", "-o", "run.jsonl", *FAST, "signals", env=fault(user, "stall"))
    read_line(process.stdout)
    user.write("stall", "")
    process.send_signal(signal.SIGUSR1)
    assert read_line(process.stdout) == str(int(signal.SIGUSR1))
    stderr = finish(process).stderr
    assert "took no data" in stderr and "Measurement totals" in stderr


def test_a_hung_stderr_as_the_output_does_not_hold_timem(user):
    process = user.start("timem", "-o", "/dev/stderr", "-f", "1000", "work", "sleep", "0.5",
                         "exit", "3")
    assert process.wait(TIME_LIMIT) == 3


def test_a_stall_that_overfills_the_ring_is_counted(user):
    process = user.start("timem", "-o", "run.jsonl", "--control", "-b", "1", "-f", "1000",
                         "--flush-interval", "0.01", *HOLD, env=fault(user, "stall"))
    read_line(process.stdout)
    user.write("stall", "")
    status = ("timem-ctl", "--pid", process.pid, "status", "--json")
    while strict_json(user.run(*status).stdout)["samples"] < 6000:
        select.select([], [], [], 0.2)
    (user.home / "stall").unlink()
    wait_until(lambda: strict_json(user.run(*status).stdout)["dropped"])
    assert "could not keep up" in finish(process).stderr
    recording = user.recording()
    times, quality = recording.series("t_ns"), check_accounts(user, "run.jsonl")
    assert quality["samples"] >= 2000
    assert quality["samples"] + quality["dropped"] == recording.samples[-1]["seq"] + 1
    assert quality["samples"] + quality["dropped"] + quality["missed"] == pytest.approx(
        (times[-1] - times[0]) / 1e6 + 1, abs=2)


@pytest.mark.parametrize("name", ["run.json", "run.jsonl"])
def test_the_smallest_buffer_at_a_high_rate_drops_nothing(user, name):
    user.run("timem", "--strict", "-o", name, "-b", "1", "-f", "5000", "sleep", "1")
    assert check_accounts(user, name)["dropped"] == 0


def test_a_large_json_recording_points_to_json_lines_once(user):
    process = user.start("timem", "-q", "-o", "run", "-f", "10000", "--network-stats", *HOLD)
    assert ".jsonl" in read_line(process.stderr)
    size = (user.home / "run.json").stat().st_size
    assert size > 100e6
    wait_until(lambda: (user.home / "run.json").stat().st_size > size + 2e6)
    assert ".jsonl" not in finish(process).stderr


def test_two_runs_with_one_name_never_interleave(user):
    runs = []
    for word in "first", "second":
        runs.append(user.start("timem", "-o", "run.jsonl", *FAST, "work", "say", word, "hold"))
        read_line(runs[-1].stdout)
        await_samples(user.home / "run.jsonl", 5)
    for process, word in zip(runs, ["first", "second"]):
        finish(process)
        recording = user.recording()
        assert word in recording.header["command"] and recording.summary["complete"]
        assert recording.series("seq") == list(range(recording.quality["samples"]))
    assert os.listdir(user.home) == ["run.jsonl"]


def test_a_job_that_deletes_the_folder_does_not_lose_the_recording(user):
    user.run("timem", "-o", "out/deep/run", *FAST, "sh", "-c", "sleep 0.1; rm -r out; sleep 0.1")
    numbers, summary = history_and_summary(user, "out/deep/run.json")
    assert summary["complete"] and numbers == list(range(len(numbers)))


def files_held(pid, folder):
    """What a process has open in a folder, with a name or without."""
    names = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return [name for name in names if name.startswith(f"{folder}/")]


def require_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR))
    except OSError as error:
        pytest.skip(f"this file system makes no file without a name: {error}")


def test_a_kill_before_the_header_is_in_leaves_only_the_old_recording(user):
    require_nameless_files(user.home)
    user.write("stall", "")
    user.write("run.json", OLD)
    process = user.start("timem", "-o", "run", "true", env=fault(user, "stall"))
    wait_until(lambda: files_held(process.pid, user.home))
    process.kill()
    finish(process, -signal.SIGKILL)
    assert sorted(os.listdir(user.home)) == ["run.json", "stall"]
    assert (user.home / "run.json").read_text() == OLD


@pytest.mark.parametrize("file_system, number", [("", signal.SIGKILL),
                                                 ("notmpfile", signal.SIGTERM)])
def test_a_killed_export_leaves_only_the_old_file(user, file_system, number):
    if not file_system:
        require_nameless_files(user.home)
    user.write("run.jsonl", (FIXTURES / "version1.jsonl").read_bytes())
    user.write("out.csv", "old")
    process = user.start("timem-report", "export", "-o", "out.csv", "run.jsonl",
                         env=fault(user, f"{file_system} nosync"))
    assert read_line(process.stdout) == "syncing"
    assert len(os.listdir(user.home)) == (3 if file_system else 2)
    process.send_signal(number)
    finish(process, -number)
    assert sorted(os.listdir(user.home)) == ["out.csv", "run.jsonl"]
    assert (user.home / "out.csv").read_text() == "old"


@pytest.mark.parametrize("file_system", ["", "notmpfile"])
def test_files_are_made_and_replaced_under_their_own_names(user, file_system):
    options = dict(env=fault(user, file_system), umask=0o027)
    for _ in "new", "replaced":
        process = user.start("timem", "-o", "run.jsonl", *HOLD, **options)
        read_line(process.stdout)
        wait_until(lambda: files_held(process.pid, user.home) == [f"{user.home}/run.jsonl"])
        finish(process)
        user.run("timem-report", "export", "-o", "out.csv", "run.jsonl", **options)
        assert {path.name: path.stat().st_mode & 0o777 for path in user.home.iterdir()} == {
            "run.jsonl": 0o640, "out.csv": 0o640}
        rows = (user.home / "out.csv").read_text().splitlines()
        assert len(rows) == 1 + len(user.recording().samples)


def test_events_with_no_samples_are_written_once(user):
    """They wait in the closing text of a .json, which a flush must not write all over again."""
    def written():
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])

    def flush():
        user.run("timem-ctl", "--pid", process.pid, "flush")

    def labels():
        flush()
        return [event["text"] for event in user.json("run.json")["timemory"]["summary"]["events"]
                if event["type"] == "mark"]

    def mark(label):
        user.run("timem-ctl", "--pid", process.pid, "mark", label)

    process = user.start("timem", "-o", "run.json", "-b", "0", "--control", "--flush-interval",
                         "1000", *HOLD)
    read_line(process.stdout)
    sent = [f"{number}" * 100 for number in range(10)]
    for label in sent:
        mark(label)
    assert labels() == sent
    stamp = (user.home / "run.json").stat().st_mtime_ns
    flush()
    assert (user.home / "run.json").stat().st_mtime_ns == stamp
    before = written()
    mark("last")
    assert labels() == [*sent, "last"] and written() - before < 500
    finish(process)
    assert user.json("run.json")["timemory"]["summary"]["complete"]


def test_a_refused_run_leaves_the_old_recording(user):
    user.write("run.json", OLD)
    user.run("timem", "-o", "run", "--network-stats", "--", "true", status=125,
             env={"TIMEM_NETWORK_INTERFACE": "nil0"})
    assert os.listdir(user.home) == ["run.json"] and (user.home / "run.json").read_text() == OLD


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_any_bytes_stay_text(user, suffix):
    nasty = b"\x1b[2J\"\\\n\x01\x7f\xc2\x9b\xff\xe2\x82"
    program = os.fsdecode(nasty + b") (\xe2\x82\xac")
    user.run("cp", user.prefix / "helpers" / "work", program)
    result = user.run("timem", "-v", "2", "-o", os.fsdecode(nasty) + suffix, "-f", "100",
                      "./" + program, "private", "say", nasty, "sleep", "0.1")
    content = (user.home / (os.fsdecode(nasty) + suffix)).read_bytes().decode()
    log = (user.home / (os.fsdecode(nasty) + ".txt")).read_bytes().decode()
    for text in result.stderr, content, log:
        assert text.replace("\n", "").isprintable()
    first = strict_json(content if suffix == ".json" else content.split("\n")[0])
    header = first["timemory"]["header"] if suffix == ".json" else first
    assert header["command"][3] == "\x1b[2J\"\\\n\x01\x7f\x9b" + "\ufffd" * 3
