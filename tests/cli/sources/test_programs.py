import os
import shutil
import signal
from collections import Counter

import pytest

from harness import MIB, finish, read_line, wait_until
from pmu import require_perf, shim

PYTHON = "/usr/bin/python3"
IO = ["read_chars", "written_chars", "read_bytes", "written_bytes"]


@pytest.fixture
def traced(user):
    require_perf(user)


def name_work(user, *names):
    """A program is named after the file that it was started by."""
    for name in names:
        os.symlink(user.prefix / "helpers" / "work", os.path.join(bytes(user.home),
                                                                  os.fsencode(name)))


def ledger(run, method="perf", lossless=True):
    """The rows by name, once it is checked that they and the remainder make up the totals."""
    rows, remainder = run.summary["programs"], run.summary["programs_remainder"]
    totals = {**run.totals, "cpu_ns": run.totals["user_ns"] + run.totals["system_ns"],
              "rss_at_peak_bytes": run.totals["rss_bytes"]}
    for key in "cpu_ns", "rss_at_peak_bytes", *IO:
        if totals[key] is not None:
            assert sum(row[key] or 0 for row in rows) + remainder[key] == totals[key]
    assert all(remainder[key] is None or remainder[key] >= 0 for key in IO)
    assert [row["cpu_ns"] for row in rows] == sorted((row["cpu_ns"] for row in rows), reverse=True)
    assert run.summary["programs_quality"]["method"] == method
    assert (run.summary["programs_quality"]["lost_records"] == 0) == lossless
    return {row["name"]: row for row in rows}


def runs(rows):
    return {name: row["runs"] for name, row in rows.items()}


def about(cpu_ns, seconds):
    """A task clock also runs while the hypervisor has the CPU."""
    return 0.95 * seconds < cpu_ns / 1e9 < 1.4 * seconds + 0.05


def wait_for_samples(user, count=3):
    """Until that many more samples are in the file than are now."""
    def written():
        return (user.home / "run.jsonl").read_bytes().count(b'"type":"sample"')
    wait_until((user.home / "run.jsonl").exists)
    before = written()
    wait_until(lambda: written() >= before + count)


def record_held(user, lines, *words, **options):
    """Records a command that prints `lines` lines and then holds, until samples have seen it."""
    process = user.start("timem", "-o", "run.jsonl", "--programs", "-f", "50",
                         "--flush-interval", "0.02", "--", *words, **options)
    for _ in range(lines):
        assert read_line(process.stdout)
    wait_for_samples(user, 8)
    result = finish(process)
    run = user.recording()
    run.stderr = result.stderr
    return run


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_counts_all_forty_steps_and_names_the_heavy_one(user, traced):
    name_work(user, "step", "heavy")
    steps = " ".join(f"s{i}" for i in range(40))
    user.write("Makefile", f"all: big {steps}\nbig:\n\t./heavy touch 100 burn 1.5\n"
                           f"{steps}:\n\t./step burn 0.02\n")
    run = user.record("--programs", "make", "-s", "-j2")
    rows = ledger(run)
    assert list(runs(rows).items()) == [("heavy", 1), ("step", 40), ("make", 1)]
    assert about(rows["step"]["cpu_ns"], 0.8) and rows["heavy"]["cpu_ns"] > 1.45e9
    assert 100 * MIB < rows["heavy"]["rss_at_peak_bytes"] < 110 * MIB
    assert run.summary["programs_remainder"]["cpu_ns"] < 0.1e9
    assert "): heavy 10" in run.stderr

    events = run.of_type("process")
    assert Counter(event["action"] for event in events) == {"start": 42, "exec": 41, "exit": 42}
    assert not any(event["sampled"] for event in events)
    assert (events[0]["pid"], events[0]["name"]) == (run.header["pid"], "make")
    for pid in {event["pid"] for event in events} - {run.header["pid"]}:
        life = [event for event in events if event["pid"] == pid]
        assert [event["action"] for event in life] == ["start", "exec", "exit"]
        assert life[0]["t_ns"] < life[1]["t_ns"] < life[2]["t_ns"] <= run.totals["t_ns"]
        assert life[0]["parent_pid"] == run.header["pid"] and life[2]["cpu_ns"] > 0
    # In a virtual machine, a rare task clock lags the thread clock of `burn` by some milliseconds.
    assert sum(event["action"] == "exit" and event["cpu_ns"] > 19e6 for event in events) >= 39


def test_it_needs_no_recording_and_no_sampling(user, traced):
    name_work(user, "step")
    report = user.run("timem", "--programs", "--disable-sample", "--",
                      "sh", "-c", "./step burn 0.1; ./step burn 0.1; :").stderr
    rows = [line.split() for line in report[report.index("Programs (every"):].splitlines()]
    assert rows[2][:2] == ["step", "2"] and rows[2][-3:] == ["-"] * 3
    assert [row[0] for row in rows[3:5]] == ["sh", "(unattributed)"]


def test_off_by_default(user):
    run = user.record("true")
    assert "programs" not in run.summary and not run.of_type("process")
    assert "Programs" not in run.stderr


def test_a_storm_of_forks_between_two_ticks_loses_nothing(user, traced):
    run = user.record("--programs", "-f", "0.01",
                      *"work fork 4 [ serial 3000 [ exit 0 ] ] wait".split())
    assert runs(ledger(run)) == {"work": 12005}
    assert run.quality["dropped_events"] == 0
    exits = [event["cpu_ns"] for event in run.of_type("process") if event["action"] == "exit"]
    assert len(exits) == 12005 and sum(exits) == run.summary["programs"][0]["cpu_ns"]


def test_records_that_do_not_fit_are_counted(user, traced):
    one_cpu = min(os.sched_getaffinity(0))
    process = user.start("timem", "-o", "run.jsonl", "--programs", "--", "sh", "-c",
                         "echo ready; read x; work serial 7000 [ exit 0 ] say done; read x; :",
                         preexec_fn=lambda: os.sched_setaffinity(0, {one_cpu}))
    assert read_line(process.stdout) == "ready"
    process.send_signal(signal.SIGSTOP)
    process.stdin.write(b"\n")
    assert read_line(process.stdout) == "done"
    process.send_signal(signal.SIGCONT)
    assert "records were lost" in finish(process).stderr
    run = user.recording()
    missed = 7001 - ledger(run, lossless=False)["work"]["runs"]
    quality = run.summary["programs_quality"]
    assert missed > 0
    assert quality["lost_records"] >= missed or not quality["lost_records_exact"]


def test_threads_belong_to_their_process_whatever_they_are_called(user, traced):
    run = user.record("--programs", "-f", "100", PYTHON, "-c", """if True:
        import threading, time
        def work(name):
            with open("/proc/thread-self/comm", "w") as comm:
                comm.write(name)
            while time.thread_time() < 0.1:
                pass
        threads = [threading.Thread(target=work, args=[f"worker{i}"]) for i in range(3)]
        [thread.start() for thread in threads]
        work("main")
        [thread.join() for thread in threads]""")
    rows = ledger(run)
    assert runs(rows) == {"python3": 1} and about(rows["python3"]["cpu_ns"], 0.4)
    assert [event["action"] for event in run.of_type("process")] == ["start", "exit"]


def test_a_process_outlives_its_first_thread(user, traced):
    run = user.record("--programs", "--disable-sample",
                      *"work threads 1 [ burn 0.2 ] burn 0.05 leave".split())
    assert about(ledger(run)["work"]["cpu_ns"], 0.25)


def test_each_exec_is_a_run_even_from_a_second_thread(user, traced):
    name_work(user, "last")
    run = user.record("--programs", "-f", "0.01", "env", PYTHON, "-c", """if True:
        import os, threading
        threading.Thread(target=os.execv, args=["./last", ["last", "burn", "0.3"]]).start()
        threading.Event().wait(60)""")
    rows = ledger(run)
    assert runs(rows) == {"last": 1, "python3": 1, "env": 1}
    assert about(rows["last"]["cpu_ns"], 0.3)
    assert [(event["action"], event["name"]) for event in run.of_type("process")] == [
        ("start", "env"), ("exec", "python3"), ("exec", "last"), ("exit", "last")]


def test_memory_from_before_an_exec_is_not_the_next_programs(user, traced):
    name_work(user, "small")
    process = user.start("timem", "-o", "run.jsonl", "--programs", "-f", "50", "--flush-interval",
                         "0.02", PYTHON, "-uc", """if True:
        import os
        held = b"x" * (100 << 20)
        print("big")
        os.read(0, 1)
        os.execv("./small", "small say small hold".split())""")
    for stage in "big", "small":
        assert read_line(process.stdout) == stage
        wait_for_samples(user, 8)
        process.stdin.write(b"\n")
    finish(process)
    rows = ledger(user.recording())
    assert rows["python3"]["peak_rss_bytes"] > 100 * MIB
    assert rows["small"]["peak_rss_bytes"] < 10 * MIB


def test_memory_that_a_vfork_shares_is_held_once(user):
    run = record_held(user, 1, *"work touch 50 vfork [ say a hold ]".split())
    (row,) = run.summary["programs"]
    assert row["rss_at_peak_bytes"] == pytest.approx(run.totals["rss_bytes"], abs=MIB)
    assert 50 * MIB < row["rss_at_peak_bytes"] < 55 * MIB


@pytest.mark.parametrize("method", ["perf", "sampling"])
def test_memory_at_the_peak_and_io_go_to_their_programs(user, method):
    if method == "perf":
        require_perf(user)
    name_work(user, "one", "pair", "early")
    script = """./early write 30; exec 3<&0
        ./one touch 60 write 20 burn 0.2 say a hold <&3 &
        ./pair touch 20 read 5 say b hold <&3 & ./pair touch 20 read 5 say c hold; wait"""
    run = record_held(user, 3, "sh", "-c", script,
                      env=shim(user, forbid=1) if method == "sampling" else {})
    rows = ledger(run, method)
    assert 60 * MIB < rows["one"]["rss_at_peak_bytes"] <= rows["one"]["peak_rss_bytes"] < 65 * MIB
    assert 40 * MIB < rows["pair"]["rss_at_peak_bytes"] < 50 * MIB
    assert 20 * MIB < rows["pair"]["peak_rss_bytes"] < 25 * MIB
    assert rows["pair"]["processes_at_peak"] == rows["pair"]["runs"] == 2
    assert rows["one"]["written_chars"] == 20 * MIB + 2 and rows["one"]["cpu_ns"] > 0.19e9
    assert 10 * MIB <= rows["pair"]["read_chars"] < 11 * MIB
    assert not rows["sh"]["written_chars"]
    peak = next(sample for sample in run.samples if sample["rss_bytes"] == run.totals["rss_bytes"])
    assert run.summary["programs_quality"]["peak_t_ns"] == peak["t_ns"]
    assert "in 2 processes" in run.stderr


def test_without_perf_events_short_processes_are_the_remainder(user):
    run = user.record("--programs", "-f", "0.01", *"work serial 20 [ burn 0.01 ]".split(),
                      env=shim(user, forbid=1))
    ledger(run, "sampling")
    assert run.summary["programs_remainder"]["cpu_ns"] > 0.18e9
    assert "perf_event_paranoid" in run.summary["programs_quality"]["reason"]
    assert "warning" in run.stderr and "from samples alone" in run.stderr
    assert all(event["sampled"] for event in run.of_type("process"))


def test_samples_do_not_take_a_rename_for_a_new_program(user):
    process = user.start("timem", "-o", "run.jsonl", "--programs", "-f", "50", "--flush-interval",
                         "0.02", "sh", "-c", "echo a; read x; printf new >/proc/self/comm; echo b;"
                         "read x; exec work say c hold", env=shim(user, forbid=1))
    for stage in "abc":
        assert read_line(process.stdout) == stage
        wait_for_samples(user, 8)
        process.stdin.write(b"\n")
    finish(process)
    assert runs(ledger(user.recording(), "sampling")) == {"sh": 1, "work": 1}


def test_a_program_that_perf_may_not_watch_is_followed_by_samples(user, traced):
    """The kernel detaches perf events at the exec of an unreadable file, as of a setuid one."""
    user.write("secret", (user.prefix / "helpers" / "work").read_bytes(), mode=0o111)
    run = record_held(user, 1, "sh", "-c", "./secret burn 0.2 say a hold; :")
    secret = ledger(run)["secret"]
    assert secret["runs"] == 1 and about(secret["cpu_ns"], 0.2)
    assert secret["written_chars"] is None


def test_what_is_left_running_is_counted_so_far(user, traced):
    name_work(user, "daemon")
    process = user.start("timem", "-o", "run.jsonl", "--programs", "sh", "-c",
                         "exec 3<&0; (./daemon burn 0.2 say a hold <&3 &) | read x")
    assert process.wait(timeout=60) == 0
    finish(process)
    run = user.recording()
    assert about(ledger(run)["daemon"]["cpu_ns"], 0.2)
    assert [e["action"] for e in run.of_type("process") if e["name"] == "daemon"] == ["exec"]


def test_children_that_nobody_waits_for_make_the_remainder_negative(user, traced):
    run = user.record("--programs", "--disable-sample",
                      *"work autoreap serial 10 [ burn 0.02 ]".split())
    assert about(ledger(run)["work"]["cpu_ns"], 0.2)
    assert run.summary["programs_remainder"]["cpu_ns"] < -0.15e9
    assert "The rows exceed" in run.stderr


def test_names_are_any_bytes_and_a_long_table_is_cut(user, traced):
    names = [b"\x1b[2J\n\"%s", b"fourteen-bytes\xc3\xa9", *(b"p%d" % i for i in range(20))]
    name_work(user, *names)
    run = user.record("--programs", "sh", "-c", './"$0" burn 0.1; for p; do ./"$p"; done', *names)
    assert {"\x1b[2J\n\"%s", "fourteen-bytes\ufffd", "p19"} <= set(ledger(run))
    assert "\\x1b[2J\\x0a\"%s" in run.stderr and "\x1b" not in run.stderr
    assert "(11 more)" in run.stderr


def test_the_timem_layout_has_the_ledger_too(user, traced):
    user.run("timem", "-o", "run", "--programs", *"work serial 3 [ exit 0 ]".split())
    assert user.json("run.json")["timemory"]["summary"]["programs"][0]["runs"] == 4


def test_a_command_that_is_not_found_has_no_table(user):
    assert "Programs" not in user.run("timem", "--programs", "no-such-command", status=127).stderr
