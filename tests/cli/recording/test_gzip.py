"""-o NAME.jsonl.gz, from timem through gzip's own tools and timem-report."""
import gzip
import os
import random
import re
import select
import signal
from pathlib import Path

import pytest

from harness import (BUILD, await_samples, count_samples, fault, finish, needs_zlib, read_line,
                     strict_json, wait_until)

pytestmark = needs_zlib

NAME = "run.jsonl.gz"
FAST = ("-f", "500", "--flush-interval", "0.01")
HOLD = ("work", "say", "ready", "hold")


def start(user, *flags, **options):
    process = user.start("timem", "-q", "-o", NAME, *flags, *HOLD, **options)
    read_line(process.stdout)
    await_samples(user.home / NAME, 20)
    return process


def report(user, *words):
    return user.run("timem-report", *words).stdout


def test_every_command_reads_it_as_it_reads_the_plain_text(user):
    finish(start(user, *FAST))
    user.run("gzip", "-t", NAME)
    user.run("sh", "-c", f"mkdir a b; zcat {NAME} >a/run.jsonl; mv {NAME} b")
    assert user.recording("a/run.jsonl").summary["complete"]
    for words in (["summary"], ["summary", "--json"], ["summary", "--sort", "cpu", "--json"],
                  ["plot"], ["watch", "--once"], ["export", "--format", "csv", "--from", "10ms"]):
        plain = report(user, *words, "a").replace("a/run.jsonl", f"b/{NAME}")
        assert report(user, *words, "b").split() == plain.split()
    report(user, "compare", "--fail-above", "t_ns=0%", "a/run.jsonl", f"b/{NAME}")


def test_flushes_of_five_samples_pack_well(user):
    """As at the default rate. A gzip member for each flush would reach about 6."""
    process = start(user, "-f", "1000", "--flush-interval", "0.005")
    await_samples(user.home / NAME, 500)
    finish(process)
    packed = (user.home / NAME).read_bytes()
    assert len(gzip.decompress(packed)) > 9 * len(packed)


def test_it_is_only_appended_to_and_a_kill_keeps_what_was_flushed(user):
    path = user.home / NAME
    process = start(user, "--control", "-f", "500", "--flush-interval", "0.02")
    early = path.read_bytes()
    assert NAME in user.run("timem-ctl", "--pid", process.pid, "status").stdout
    user.run("timem-ctl", "--pid", process.pid, "mark", "last words")
    user.run("timem-ctl", "--pid", process.pid, "flush")
    assert "last words" in report(user, "export", "--format", "csv", "--records", "mark", NAME)
    assert "still being written" in user.run("timem-report", "repair", NAME, status=2).stderr
    process.kill()
    finish(process, -signal.SIGKILL)
    assert path.read_bytes().startswith(early)

    unpacked = user.run("zcat", NAME, status=1)
    assert "last words" in unpacked.stdout and "unexpected end" in unpacked.stderr
    lines = []
    with pytest.raises(EOFError), gzip.open(path, "rt") as file:
        lines.extend(file)
    assert lines == unpacked.stdout.splitlines(keepends=True)[:len(lines)]
    samples = count_samples(path)
    assert sum('"type":"sample"' in line for line in lines) == samples

    assert f"kept {samples} samples" in user.run("timem-report", "repair", NAME).stderr
    user.run("gzip", "-t", NAME)
    repaired = user.recording(NAME)
    assert repaired.series("seq") == list(range(samples)) and not repaired.summary["complete"]
    assert "nothing to repair" in user.run("timem-report", "repair", NAME).stderr


def test_kills_at_random_moments(user):
    chance = random.Random(1)
    for _ in range(20):
        process = user.start("timem", "-o", NAME, "-f", "2000", "--flush-interval", "0.002", *HOLD)
        read_line(process.stdout)
        select.select([], [], [], chance.random() ** 3 * 0.03)
        flushed = count_samples(user.home / NAME)
        process.kill()
        finish(process, -signal.SIGKILL)
        report(user, "repair", NAME)
        numbers = user.recording(NAME).series("seq")
        assert numbers == list(range(len(numbers))) and len(numbers) >= flushed


def test_a_missing_checksum_is_told_and_repaired(user):
    user.run("timem", "-o", NAME, "true")
    whole = (user.home / NAME).read_bytes()
    user.write(NAME, whole[:-5])
    assert "lacks its last bytes" in report(user, "summary", NAME)
    assert "repaired" in user.run("timem-report", "repair", NAME).stderr
    assert gzip.decompress((user.home / NAME).read_bytes()) == gzip.decompress(whole)


def test_a_list_reads_only_the_ends(user):
    finish(start(user, *FAST))
    listing = ("summary", "--sort", "cpu", "--json", NAME)
    whole = report(user, *listing)
    packed = bytearray((user.home / NAME).read_bytes())
    packed[packed.rindex(packed[:10]) - 8] ^= 1  # the history's checksum
    user.write(NAME, bytes(packed))
    assert "damaged" in user.run("timem-report", "export", "--format", "csv", NAME, status=2).stderr
    assert report(user, *listing) == whole


def test_watch_follows_it_through_a_full_disk(user):
    path = user.home / NAME
    process = start(user, *FAST, env=fault(user, "full"))
    watch = user.start("timem-report", "watch", NAME)
    read_line(watch.stdout)
    user.write("space.new", str(path.stat().st_size + 500)).rename(user.home / "space")
    assert "No space left" in read_line(process.stderr)
    (user.home / "space").unlink()
    await_samples(path, 20)
    finish(process)
    result = finish(watch)
    assert "exited with status 0" in result.stdout and not result.stderr


def test_watch_reads_only_what_was_appended(user):
    path = user.home / NAME
    process = start(user, "-f", "5000", "--flush-interval", "0.01", "--control")
    wait_until(lambda: path.stat().st_size > 100_000)
    user.run("timem-ctl", "--pid", process.pid, "rate", "1")
    watch = user.start("timem-report", "watch", NAME)

    def bytes_read():
        return int(Path(f"/proc/{watch.pid}/io").read_text().split()[1])

    read_line(watch.stdout)
    before = bytes_read()
    user.run("timem-ctl", "--pid", process.pid, "mark", "solve")
    while "solve" not in (line := read_line(watch.stdout)):
        assert line
    assert bytes_read() - before < 50_000


def test_a_pipe_gets_it_whole(user):
    user.run("mkfifo", NAME)
    reader = user.start("sh", "-c", f"zcat <{NAME} >run.jsonl")
    user.run("timem", "--strict", "-o", NAME, *FAST, "sleep", "0.1")
    finish(reader)
    assert user.recording().summary["complete"]


@pytest.mark.parametrize("flags, files", [
    (["-o", NAME], ["run.rank3.jsonl.gz"]),
    (["-o", "run_%r.JSONL.GZ", "--format", "json"], ["run_3.JSONL.GZ"]),
    (["-o", ".jsonl.gz", "-b", "0"], ["true.rank3.jsonl.gz"]),
    (["-o", "run_%r.jsonl.gz", "-v", "2"], ["run_3.jsonl.gz", "run_3.txt"])])
def test_names(user, flags, files):
    user.run("timem", *flags, "true",
             env={"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"})
    assert sorted(os.listdir(user.home)) == files
    lines = gzip.decompress((user.home / files[0]).read_bytes()).splitlines()
    assert strict_json(lines[0])["job"]["rank"] == 3 and strict_json(lines[-1])["complete"]


@pytest.mark.parametrize("name", ["run.gz", "run.json.gz", "reads.fastq.gz"])
def test_another_gz_name_is_only_a_stem_and_timem_says_so(user, name):
    """Scripts name a recording after the job's input, which must never be replaced."""
    user.write(name, "input")
    assert "ends in .jsonl.gz" in user.run("timem", "-o", name, "true").stderr
    assert (user.home / name).read_text() == "input" and user.json(f"{name}.json")


def test_replacing_another_step_warns(user):
    def step(number):
        return user.run("timem", "-q", "-o", NAME, "true", env={
            "SLURM_JOB_ID": "7", "SLURM_STEP_ID": number, "SLURM_PROCID": "0",
            "SLURM_STEP_NUM_TASKS": "1"}).stderr

    assert step("0") == "" and "step 0 of this job" in step("1")


def test_without_zlib_the_job_does_not_start(user):
    library = re.search(r'ZLIB_LIBRARY "(.*)"', (BUILD / "config.h").read_text())[1]
    if "/" in library:
        pytest.skip("zlib is loaded by its full path")
    user.write(library, "")
    broken = {"LD_LIBRARY_PATH": str(user.home)}
    result = user.run("timem", "-o", NAME, "echo", "ran", env=broken, status=125)
    assert "needs zlib" in result.stderr and not result.stdout
    assert user.run("timem", "--best-effort", "-o", NAME, "echo", "ran", env=broken).stdout
    user.run("timem", "--strict", "-o", "run.jsonl", "true", env=broken)
    assert not (user.home / NAME).exists()


@pytest.mark.parametrize("name", ["x.jsonl", "x.json", "x.trace.json", "x.CSV"])
def test_an_export_to_a_gz_name_is_gzipped(user, name):
    user.run("timem", "-o", "run.jsonl", "true")
    for output in name, f"{name}.gz":
        report(user, "export", "-o", output, "run.jsonl")
    assert gzip.decompress((user.home / f"{name}.gz").read_bytes()) == (
        user.home / name).read_bytes()


def test_a_gzipped_export_that_does_not_fit_leaves_the_old_file(user):
    user.run("timem", "-o", "run.jsonl", "true")
    user.write(NAME, "old")
    script = f"trap '' XFSZ; prlimit --fsize=500 timem-report export -o {NAME} run.jsonl"
    assert "File too large" in user.run("sh", "-c", script, status=2).stderr
    assert (user.home / NAME).read_text() == "old"
