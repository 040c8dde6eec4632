"""timem-report watch, once and into a pipe; and times that count from the end."""
import os
import re
import resource
import time
import zlib
from pathlib import Path

import pytest

from harness import FIXTURES, MIB, await_samples, finish, read_line, strict_json
from synthetic import HOSTILE, SECOND, Run, phased

GIB = 1 << 30


def once(user, *words, **options):
    return user.run("timem-report", "watch", "--once", *words, **options).stdout


def row(screen, label):
    return re.search(rf"^{label}  +(.*)", screen, re.M)[1]


def read_until(process, words):
    """The lines up to the first that has these words."""
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(read_line(process.stdout))
        assert lines[-1], f"'{words}' did not come after {lines}"
    return lines


def append(path, data):
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else data.encode())


def rank_of(rank, size, cpus=1.0, **metrics):
    """Two ranks share each node's 4 CPUs and 1 GiB. The nodes' clocks are hours apart."""
    run = Run(job={"id": "7", "rank": rank, "size": size, "launcher": "slurm"},
              user_ns=lambda t: cpus * t * SECOND, **metrics)
    run.records[0].update(
        host=f"n{rank // 2}", started_unix_ns=(1_700_000_000 + rank // 2 * 9000) * SECOND,
        allocation={"cpus": 4, "memory_bytes": GIB, "time_s": 3600, "ranks": 2})
    return run


def write_job(user, runs):
    (user.home / "job").mkdir(mode=0o755, exist_ok=True)
    return [user.write(f"job/rank{rank}.jsonl", run.text()) for rank, run in enumerate(runs)]


def test_the_figures_are_the_present_ones_against_the_allocation(user):
    run = Run(user_ns=lambda t: (t + 2 * max(t - 500, 0)) * SECOND,
              rss_bytes=lambda t: (900 if t < 100 else 256) * MIB,
              read_chars=lambda t: 10 * MIB * t, written_chars=lambda t: 100 * t)
    run.records[0]["allocation"] = {"cpus": 4, "memory_bytes": GIB, "time_s": 3600}
    user.write("run.jsonl", run.mark("load").tick(500).mark("solve").tick(600).text())
    screen = once(user, "run.jsonl")
    assert row(screen, "State") == "running for 10m 00s, with 50m 00s of 1h 00m left"
    assert row(screen, "Phase") == "solve, for 1m 40s"
    assert re.fullmatch(r"3.00 of 4 \(75%\) +▃{17,19}[▄▅]?▆{8,10}  to 4.00", row(screen, "CPU"))
    assert re.fullmatch(r"256 MiB of 1.00 GiB \(25%\) +█+  to 256 MiB", row(screen, "Memory"))
    assert row(screen, "Read").startswith("10.0 MiB/s ") and "Written" not in screen
    assert re.search(r"-5m 00s +now$", screen, re.M)
    assert max(map(len, screen.splitlines())) <= 80

    longer = once(user, "--from", "-10m", "run.jsonl", env={"LC_ALL": "C"})
    assert row(longer, "Memory").endswith("to 900 MiB") and longer.isascii()


def test_the_last_sample_counts_even_at_a_slow_rate(user):
    run = Run(user_ns=lambda t: (t + 2 * max(t - 120, 0)) * SECOND).tick(180, hz=1 / 60)
    user.write("run.jsonl", run.text())
    assert row(once(user, "run.jsonl"), "CPU").startswith("3.00 CPUs")


def test_ranks_show_their_spread_and_outliers(user):
    runs = [rank_of(rank, 6, cpus=0.1 if rank == 3 else 2,
                    rss_bytes=lambda t, rank=rank: (700 if rank == 4 else 100) * MIB)
            for rank in range(6)]
    write_job(user, [run.mark("solve" if rank else "save").tick(20 + rank)
                     for rank, run in enumerate(runs)])
    screen = once(user, "job")
    assert row(screen, "Job") == "7, 6 ranks on 3 nodes"
    assert row(screen, "Phase").endswith("(5 of 6 ranks)")
    # Neither the clocks nor the files' unequal lengths may bend the chart.
    assert re.fullmatch(r"10.10 of 12 \(84%\) +▇{20,} +to 12.00", row(screen, "CPU"))
    assert "The fullest node is n2, with 800 MiB of 1.00 GiB" in screen
    assert re.search(r"^CPU +0.10 +rank 3 +2.00 +2.00 +rank \d", screen, re.M)
    assert re.findall(r"rank \d on n\d: .*", screen) == [
        "rank 3 on n1: CPU 0.10, against a median of 2.00",
        "rank 4 on n2: Memory 700 MiB, against a median of 100 MiB"]


def test_a_rank_whose_file_is_behind_is_not_called_idle(user):
    def findings(cpus, lengths):
        write_job(user, [rank_of(rank, 4, cpus).tick(end) for rank, end in enumerate(lengths)])
        heading, charts, *found, spread = once(user, "job").split("\n\n")
        assert spread.startswith("Per rank")
        return found

    assert findings(2, [40, 10, 10, 10]) == []
    assert findings(0.5, [40, 39, 39, 39]) != []


def test_ranks_that_have_ended_or_are_missing_do_not_count(user):
    write_job(user, [rank_of(0, 4).tick(20), rank_of(1, 4).tick(20), rank_of(2, 4).tick(9).end()])
    screen = once(user, "job")
    assert row(screen, "CPU").startswith("2.00 of 4 (50%)")
    assert "1 rank ended" in screen and "leave out 1 rank with no file" in screen


@pytest.mark.parametrize("own, used", [(30, "0.60 of 1 (60%)"), (None, "0.90 of 1 (90%)")])
def test_a_gpu_that_ranks_share_counts_once(user, own, used):
    runs = [rank_of(rank, 2, gpu0_job_percent=lambda t: own, gpu0_busy_percent=lambda t: 90,
                    gpu0_memory_bytes=lambda t: 2 * GIB) for rank in range(2)]
    for run in runs:
        run.records[0]["gpus"] = [{"instance": "gpu0", "uuid": "GPU-1", "memory_bytes": 16 * GIB}]
        for column in run.records[0]["metrics"][-3:]:
            column.update(kind="gauge", instance="gpu0", metric=column["name"].replace("0", ""))
    write_job(user, [run.tick(20) for run in runs])
    screen = once(user, "job")
    assert row(screen, "GPU").startswith(used)
    assert row(screen, "GPU mem").startswith("4.00 GiB of 16.0 GiB (25%)")
    assert ("whole device" in screen) == (own is None)


def test_several_jobs_get_a_row_each(user):
    user.write("a.jsonl", Run().mark("solve").tick(20).text())
    user.write("b.jsonl", Run(pid=2, user_ns=lambda t: min(t, 10) * SECOND).tick(100).text())
    user.write("c.jsonl", Run(pid=3).tick(5).end(code=3).text())
    user.write("settings.json", '{"steps": 3}')
    rows = [line.split() for line in once(user, ".").splitlines()[1:4]]
    assert [(words[0], words[1], words[-1]) for words in rows] == [
        ("./a.jsonl", "running", "solve"), ("./b.jsonl", "running", "stalled"),
        ("./c.jsonl", "failed", "MiB")]


def test_a_recording_s_text_cannot_command_the_terminal(user):
    run = Run(command=[HOSTILE], job={"id": HOSTILE, "name": HOSTILE})
    run.records[0]["host"] = HOSTILE
    user.write("run.jsonl", run.mark(HOSTILE[-20:]).tick(5).text())
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", once(user, "run.jsonl"))


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_a_real_job_is_followed_from_an_empty_folder_to_its_end(user, name):
    watch = user.start("timem-report", "watch", ".")
    assert read_line(watch.stdout) == "No recording yet"
    job = user.start("timem", "-q", "--control", "-f", "50", "--flush-interval", "0.02", "-o", name,
                     "sh", "-c", "timem-ctl mark solve; cat; exit 3")
    await_samples(user.home / name, 3)
    assert read_until(watch, "phase solve")[-1].startswith("running for ")
    finish(job, status=3)
    rest = finish(watch)
    assert rest.stdout.splitlines()[-1].startswith("exited with status 3, after ")
    assert "\x1b" not in rest.stdout and not rest.stderr


def test_findings_are_told_once_as_they_appear(user):
    run = Run(user_ns=lambda t: min(t, 10) * SECOND, rss_bytes=lambda t: (100 + 2 * t) * MIB)
    path = user.write("run.jsonl", run.tick(2).text())
    watch = user.start("timem-report", "watch", "run.jsonl")
    assert read_line(watch.stdout) == "running for 2.00 s; CPU 1.00; Memory 104 MiB"
    append(path, run.tick(100).text()[path.stat().st_size:])
    lines = read_until(watch, "Memory rose steadily")
    assert lines[0] == "running for 1m 40s; CPU 0.00; Memory 300 MiB"
    assert lines[1].startswith("Stalled: the job worked for 10.0 s") and "2.00 MiB/s" in lines[-1]
    append(path, run.tick(110).end().text()[path.stat().st_size:])
    assert "Memory rose" not in finish(watch).stdout


def unfinished_document(user, run):
    user.write("seed.jsonl", run.text())
    return user.run("timem-report", "export", "--format", "json", "seed.jsonl").stdout.encode()


@pytest.mark.parametrize("encoding", ["jsonl", "json", "jsonl.gz"])
def test_files_cut_anywhere_are_taken_up_again(user, encoding):
    """Each rank's file is first seen at another byte of a write."""
    size = 40
    stages = []
    for rank in range(size):
        run = rank_of(rank, size)
        if encoding == "json":
            if rank == 0:
                seeds = [unfinished_document(user, run.tick(4)),
                         unfinished_document(user, run.tick(6).end())]
            early, late = (seed.replace(b'"rank":0', b'"rank":%d' % rank) for seed in seeds)
        else:
            early, late = run.tick(4).text().encode(), run.tick(6).end().text().encode()
        if encoding == "jsonl.gz":
            packer = zlib.compressobj(wbits=31)
            late = late[len(early):]
            early = packer.compress(early) + packer.flush(zlib.Z_SYNC_FLUSH)
            late = early + packer.compress(late) + packer.flush()
        same = len(os.path.commonprefix([early, late]))
        cut = rank * 37 if rank < 8 else same + (len(late) - same - 30) * (rank - 8) // (size - 8)
        torn = late[:cut] + (early[cut:] if rank >= 8 else b"")
        if rank % 4 == 3 and encoding == "jsonl":
            torn = torn.ljust(len(late), b"\0")  # as NFS can show a write that is on its way
        stages.append((user.write(f"rank{rank}.{encoding}", torn), late))
    (user.home / "seed.jsonl").unlink(missing_ok=True)
    if encoding == "jsonl.gz" and "without zlib" in once(user, stages[-1][0], status=None):
        pytest.skip("built without zlib")
    watch = user.start("timem-report", "watch", ".")
    read_until(watch, "running for")
    for path, late in stages:
        with path.open("r+b") as file:
            file.write(late)
    result = finish(watch)
    assert "ended after 6.00 s" in result.stdout.splitlines() and not result.stderr


def test_only_what_was_appended_is_read(user):
    run = Run().tick(2000)
    path = user.write("run.jsonl", run.text())
    watch = user.start("timem-report", "watch", "run.jsonl")

    def bytes_read():
        return int(Path(f"/proc/{watch.pid}/io").read_text().split()[1])

    read_until(watch, "running for 33m 20s")
    before = bytes_read()
    append(path, run.tick(2001).text()[path.stat().st_size:])
    read_until(watch, "running for 33m 21s")
    assert bytes_read() - before < 10_000 < path.stat().st_size / 100


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_that_is_replaced_is_read_anew(user, in_place):
    user.write("run.jsonl", Run().mark("old").tick(5).text())
    watch = user.start("timem-report", "watch", "run.jsonl")
    read_until(watch, "phase old")
    new = user.write("run.jsonl" if in_place else "new",
                     Run(user_ns=lambda t: 2 * t * SECOND).tick(9).text())
    new.rename(user.home / "run.jsonl")
    assert read_until(watch, "9.00 s")[-1] == "running for 9.00 s; CPU 2.00; Memory 100 MiB"


def test_a_file_that_stops_growing_is_named_and_awaited(user):
    runs = [rank_of(rank, 2).tick(5) for rank in range(2)]
    paths = write_job(user, runs)
    watch = user.start("timem-report", "watch", "job")
    lines = [read_line(watch.stdout)]
    while "stopped growing" not in lines[-1]:
        assert len(lines) < 100 and lines[-1]
        append(paths[0], runs[0].tick(5 + len(lines)).text()[paths[0].stat().st_size:])
        os.utime(paths[0], (0, len(lines)))  # its server's clock is decades behind
        lines.append(read_line(watch.stdout))
    assert lines[-1].startswith("The file of rank 1 on n0 stopped growing")
    assert "CPU 2.00 of 4" in lines[0] and "CPU 1.00 of 2" in lines[-2]
    for path, run in zip(paths, runs):
        append(path, run.end().text()[path.stat().st_size:])
    assert "ended after" in finish(watch).stdout


def test_a_rank_that_is_missing_at_the_end_is_awaited(user):
    write_job(user, [rank_of(0, 2).tick(5).end()])
    watch = user.start("timem-report", "watch", "job")
    assert read_until(watch, "Waiting a minute")[0] == \
        "incomplete after 5.00 s; no recording of 1 rank"
    user.write("late", rank_of(1, 2).tick(5).end(code=9).text()).rename(user.home / "job/1.jsonl")
    assert "1 of 2 ranks failed; rank 1 on n0 exited with status 9" in finish(watch).stdout


def test_a_rank_that_has_long_been_missing_is_no_success(user):
    path, = write_job(user, [rank_of(0, 2).tick(5).end()])
    os.utime(path, (0, time.time() - 100))
    assert user.run("timem-report", "watch", "job").stdout.startswith("incomplete after 5.00 s")
    assert user.run("timem-report", "watch", path).stdout.startswith("exited with status 0")


def test_an_ended_job_shows_a_peak_that_fell_between_samples(user):
    user.write("run.jsonl", Run(peak_rss_bytes=lambda t: 700 * MIB).tick(5).end().text())
    assert row(once(user, "run.jsonl"), "Memory").startswith("peak 700 MiB ")


def step_of(step, start, cpus, **job):
    run = Run(job={"id": "7", "step": step, **job}, pid=start + 1,
              user_ns=lambda t: cpus * t * SECOND)
    run.records[0].update(started_unix_ns=(1_700_000_000 + start) * SECOND,
                          allocation={"cpus": 4, "memory_bytes": GIB, "ranks": 1})
    return run


def test_steps_are_one_job_under_one_grant(user):
    write_job(user, [step_of("0", 0, 4).tick(100).end(), step_of("1", 100, 1).tick(200),
                     step_of("2", 100, 1).tick(200)])
    screen = once(user, "job")
    assert row(screen, "State") == "running for 5m 00s"
    assert re.fullmatch(r"2.00 of 4 \(50%\) +█{8,9}[▅▆▇]?▅{17,18}  to 4.00", row(screen, "CPU"))


def test_the_end_of_a_killed_attempt_is_not_awaited(user):
    write_job(user, [step_of("0", 0, 1, attempt=0).tick(10),
                     step_of("0", 100, 1, attempt=1).tick(5).end()])
    assert "exited with status 0" in user.run("timem-report", "watch", "job").stdout


def test_a_file_is_not_silent_between_spaced_samples(user):
    """A tick that follows missed ones has the short period of the ticks, not of the samples."""
    run = Run().tick(3600, hz=1 / 600)
    run.tick(3600.2).samples[-1]["missed"] = 1
    os.utime(user.write("run.jsonl", run.text()), (0, time.time() - 900))
    assert row(once(user, "run.jsonl"), "State") == "running for 1h 00m"


def test_an_old_file_without_an_end_is_not_called_running(user):
    path = user.write("run.jsonl", Run().tick(5).text())
    os.utime(path, (0, time.time() - 7200))
    screen = once(user, "run.jsonl")
    assert row(screen, "State") == "last seen at 5.00 s"
    assert "stopped growing 2h 00m ago" in screen


def test_there_can_be_more_files_than_descriptors(user):
    write_job(user, [rank_of(rank, 100).tick(3) for rank in range(100)])
    screen = once(user, "job",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert row(screen, "CPU").startswith("100 of 200 (50%)")


def test_a_closed_pipe_ends_it(user):
    user.write("run.jsonl", Run().tick(5).text())
    watch = user.start("timem-report", "watch", "run.jsonl")
    read_line(watch.stdout)
    watch.stdout.close()
    assert watch.wait(60) == 0


@pytest.mark.parametrize("name", ["version1.json", "version1.jsonl"])
def test_a_finished_recording_of_the_release_ends_it_at_once(user, name):
    user.write(name, (FIXTURES / name).read_bytes())
    assert ", after " in user.run("timem-report", "watch", name).stdout


@pytest.mark.parametrize("words, cause", [
    (["missing.jsonl"], "watch its folder"), (["-"], "standard input is neither"),
    (["notes.txt"], "notes.txt: not a timem recording"),
    (["--once", "damaged.jsonl"], "damaged.jsonl: line 4: expected"),
    (["--from", "5m", "."], "such as -10m"), (["-o", "log", "."], "no option --output")])
def test_bad_input_is_named(user, words, cause):
    user.write("notes.txt", "hello\n")
    lines = Run().tick(5).text().splitlines(keepends=True)
    user.write("damaged.jsonl", "".join(lines[:3] + ["oops\n"] + lines[3:]))
    assert cause in user.run("timem-report", "watch", *words, status=2).stderr


@pytest.mark.parametrize("is_complete", [False, True])
def test_times_with_a_minus_count_from_the_end(user, is_complete):
    run = Run().tick(599.8).wait(0.199)
    user.write("run.jsonl", (run.end() if is_complete else run.wait(0.001).sample()).text())

    def window(*words):
        found = strict_json(
            user.run("timem-report", "summary", "--json", *words, "run.jsonl").stdout)["window"]
        return found["from_ns"] / SECOND, found["to_ns"] / SECOND

    assert window("--from", "-5m") == (300, 600)
    assert window("--from=-1:00", "--to", "-10s") == (540, 590)
    assert window("--from", "-2h", "--to", "-9m") == (0, 60)


@pytest.mark.parametrize("command", [["plot"], ["export", "--format", "csv"],
                                     ["compare", "run.jsonl"]])
def test_every_command_counts_from_the_end(user, command):
    user.write("run.jsonl", phased().text())
    outputs = [user.run("timem-report", *command, "run.jsonl", *window).stdout
               for window in (["--from", "-3.1s"], ["--from", "6.901"], [])]
    assert outputs[0] == outputs[1] != outputs[2]
