"""timem-report summary and compare."""
import re

import pytest
from harness import MIB, finish, read_line, strict_json, wait_until
from report_samples import S, lines, mark, recording, sample, save, solver, summarize, trouble
from synthetic import Run, phased


def screen(user, records, *words, **options):
    return user.run("timem-report", "summary", "-", *words, input=lines(records), **options).stdout


def row(text, label):
    """The cells of the table row that starts with the label."""
    return re.split(r"  +", next(line for line in text.splitlines() if line.startswith(label)))[1:]


def test_the_screen(user):
    text = screen(user, solver(), "--all", env={"TZ": "UTC"})
    for expected in ["./solver 'a b'", "2023-11-14 22:13:20 UTC on node7 in /scratch",
                     "exited with status 0", "14.0 s = 1.40 CPUs of 4 allowed",
                     "peak 300 MiB at 2.00 s", "largest process 550 MiB by 2.00 s",
                     "400 MiB = 40.0 MiB/s", "--mem=", "7 at 1 Hz, 0 missed, 0 dropped", "█"]:
        assert expected in text
    assert row(text, "Instructions per cycle") == ["2.00"]
    assert row(text, "solve") == ["3.00 s", "6.00 s", "12.0 s", "2.00", "120 MiB", "0 B", "0 B"]
    assert screen(user, solver(), env={"LC_ALL": "C"}).isascii()


def test_the_json_holds_the_summary_record_and_more(user):
    summary = summarize(user, save(user, solver()))
    for key in "type", "complete", "exit", "totals":
        assert summary[key] == solver()[-1][key]
    assert summary["advice"]["memory_low_bytes"] == 550 * MIB
    assert summary["peaks"]["rss_bytes"] == {"value": 300 * MIB, "t_ns": 2 * S}
    assert summary["derived"] == {"instructions_per_cycle": {"value": 2, "estimate": False}}
    assert summary["means"]["cpus"] == 1.4


def test_estimates_stay_marked(user):
    records = solver()
    records[-1]["quality"]["estimates"] = {"PAPI_TOT_INS": "multiplexed"}
    assert row(screen(user, records), "Instructions per cycle") == ["~2.00", "estimate"]
    phase = summarize(user, save(user, records))["phases"][1]
    assert phase["derived"]["instructions_per_cycle"]["estimate"]


def test_means_weigh_by_time_and_leave_out_pauses(user):
    def rate(seconds, period):
        return {"type": "rate", "t_ns": seconds * S, "period_ns": period, "cause": "rate"}

    fast = [sample(n, n / 100, 0, rss=1000, period=S // 100) for n in range(100)]
    summary = summarize(user, save(user, recording([
        *fast, sample(100, 1, 0, rss=100), sample(101, 10, 0, rss=5000),
        rate(10, 0), rate(60, S), sample(102, 60, 0, rss=0, trigger="exit")])))
    assert summary["means"]["rss_bytes"] == pytest.approx((1000 + 9 * 100) / 10 * MIB)
    assert summary["quality"]["paused_ns"] == 50 * S


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_phases(user, name):
    phases = summarize(user, save(user, solver(), name))["phases"]
    assert [(each["name"], each["from_ns"] / S, each["totals"]["t_ns"] / S, each["cpu_ns"] / S,
             each["peak_memory_bytes"] / MIB, each["totals"]["read_chars"] / MIB)
            for each in phases] == [(None, 0, 1, 0.5, 10, 0), ("load", 1, 2, 1, 550, 400),
                                    ("solve", 3, 6, 12, 120, 0), ("save", 9, 1, 0.5, 50, 0)]
    assert phases[2]["totals"]["counters"]["PAPI_TOT_INS"] == 72 * S


@pytest.mark.parametrize("last_mib, expected", [(3, 3), (90, 104)])
def test_a_peak_that_is_told_at_the_exit_is_not_put_in_a_small_last_phase(user, last_mib, expected):
    run = Run(rss_bytes=lambda t: (95 if t < 1 else last_mib) * MIB,
              peak_rss_bytes=lambda t: (104 if t > 2 else 95) * MIB)
    user.write("run.jsonl", run.mark("sort").tick(1).mark("compress").tick(2).end().text())
    summary = summarize(user, "run.jsonl")
    assert [each["peak_memory_bytes"] / MIB for each in summary["phases"]] == [95, expected]
    assert summary["totals"]["peak_rss_bytes"] == 104 * MIB
    window = summarize(user, "run.jsonl", "--from", "compress")
    assert window["totals"] == summary["phases"][1]["totals"]


@pytest.mark.parametrize("peak_mib, is_shown", [(400, True), (101, False)])
def test_ranks_show_a_peak_that_their_samples_missed(user, peak_mib, is_shown):
    for rank in 0, 1:
        run = Run(job={"id": "7", "rank": rank, "size": 2}, peak_rss_bytes=lambda t: peak_mib * MIB)
        user.write(f"{rank}.jsonl", run.tick(1).end().text())
    text = user.run("timem-report", "summary", "0.jsonl", "1.jsonl").stdout
    assert bool(re.search(f"^Largest process +{peak_mib} MiB", text, re.M)) == is_shown


def steps(count):
    """Seconds that are marked "even" and "odd" in turn. Only the odd ones use a CPU."""
    body = []
    for n in range(count):
        body += [mark(n, "odd" if n % 2 else "even"), sample(n, n, n // 2, trigger="mark")]
    return recording(body + [sample(count, count, count // 2, trigger="exit")])


def test_many_phases_are_summed_and_none_is_lost(user):
    assert row(screen(user, steps(5000)), "odd (2500x)")[:3] == ["41m 40s", "41m 40s", "1.00"]
    phases = summarize(user, save(user, steps(5000)))["phases"]
    assert len(phases) == 2001 and phases[-1]["marks"] == 3000
    assert sum(each["totals"]["t_ns"] for each in phases) == 5000 * S


@pytest.mark.parametrize("start, end, expected", [
    ("even", "even", (0, 2)), ("odd", "even", (1, 2)), ("odd#2", "odd", (3, 5)),
    ("2", "even#4", (2, 6)), ("1500ms", "0.1m", (2, 6)), ("0:03", "1h 30m", (3, 8))])
def test_windows_take_durations_and_marks(user, start, end, expected):
    summary = summarize(user, save(user, steps(8)), "--from", start, "--to", end)
    assert (summary["window"]["from_ns"] / S, summary["window"]["to_ns"] / S) == expected
    assert summary["totals"]["t_ns"] == (expected[1] - expected[0]) * S


def test_a_window_agrees_with_its_phase_and_survives_export(user):
    save(user, solver())
    window = ["--from", "solve", "--to", "save"]
    summary = summarize(user, "run.jsonl", *window)
    assert summary["totals"] == summarize(user, "run.jsonl")["phases"][2]["totals"]
    assert summary["totals"]["peak_rss_bytes"] is None and "advice" not in summary
    assert [each["name"] for each in summary["phases"]] == ["solve"]
    user.run("timem-report", "export", "run.jsonl", *window, "-o", "part.jsonl")
    again = summarize(user, "part.jsonl")
    assert (again["totals"], again["phases"]) == (summary["totals"], summary["phases"])


def test_a_window_between_samples_is_unknown(user):
    summary = summarize(user, save(user, solver()), "--from", "4", "--to", "6")
    assert summary["totals"]["user_ns"] is None and "too few" in summary["quality"]["notes"][0]


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_a_real_run_while_it_is_written_and_afterwards(user, name):
    job = user.start("timem", "-q", "-f", "200", "--flush-interval", "0.01", "--control",
                     "-o", name, "sh", "-c", "timem-ctl mark fill; work touch 64 say ready hold;"
                     "timem-ctl mark copy; work write 32")
    assert read_line(job.stdout) == "ready"
    wait_until(lambda: user.run("timem-report", "summary", name, status=None).returncode == 0)
    wait_until(lambda: (summarize(user, name)["totals"]["rss_bytes"] or 0) >= 64 * MIB)
    assert not any(summarize(user, name)["complete"] for _ in range(20))
    finish(job)
    summary = summarize(user, name)
    _, fill, copy = summary["phases"]
    assert fill["peak_memory_bytes"] >= 64 * MIB and "notes" not in summary["quality"]
    assert copy["totals"]["written_chars"] // MIB == 32
    user_ns = sum(each["totals"]["user_ns"] for each in summary["phases"])
    assert user_ns == summary["totals"]["user_ns"]


def test_a_window_has_its_own_profile(user):
    records = solver()
    for number, (function, seconds) in enumerate([("early", 2), ("late", 6)]):
        records[1:1] = [{"type": "frame", "t_ns": 0, "id": number, "function": function,
                         "shlib_name": "solver", "offset": number},
                        {"type": "stack", "t_ns": seconds * S, "pid": 1, "tid": 1, "weight_ns": S,
                         "mode": "user", "syscall_name": None, "frames": [number]}]
    text = screen(user, records, "--from", "solve")
    assert "late" in text and "early" not in text


@pytest.mark.parametrize("words, cause", [
    (["--from", "slove"], "the marks are 'load', 'solve', 'save'"),
    (["--to", "load#2"], "nor a mark"),
    (["--from", "save", "--to", "load"], "is not after --from"),
    (["--from", "11s"], "past the last sample")])
def test_bad_windows(user, words, cause):
    assert cause in trouble(user, "summary", save(user, solver()), *words)


def test_users_text_cannot_drive_the_terminal(user):
    nasty = "a\033[2J\x9b\u202e\n"
    records = recording([mark(1, nasty), sample(0, 1, 1), sample(1, 2, 2)],
                        command=[nasty], host=nasty, cwd=nasty, events=[nasty])
    records[-1].update(signals={nasty: 1})
    records[-1]["quality"].update(notes=[nasty], unavailable={nasty: nasty})
    path = save(user, records)
    for words in ["summary", path], ["compare", path, path], ["summary", path, "--to", "x"]:
        result = user.run("timem-report", *words, status=None)
        assert "\\x1b[2J" in result.stdout + result.stderr
        assert not set("\033\x9b\u202e") & set(result.stdout + result.stderr)


def compare(user, base, new, *words, status=0):
    return user.run("timem-report", "compare", save(user, base, "base.json"),
                    save(user, new, "new.jsonl"), *words, status=status)


def run_of(cpu, **others):
    return recording([sample(0, 10, cpu, trigger="exit", **others)])


def test_compare_shows_both_runs(user):
    text = compare(user, run_of(4), run_of(5, read=1)).stdout
    assert row(text, "CPU time") == ["4.00 s", "5.00 s", "+25.0%"]
    assert row(text, "Read") == ["0 B", "1.00 MiB", "from 0"]
    result = strict_json(compare(user, run_of(4), run_of(3), "--json").stdout)
    assert result["metrics"]["cpu_ns"] == {"base": 4 * S, "new": 3 * S, "change_percent": -25}


def test_compare_leaves_trifles_and_likes_to_all_unless_a_gate_names_them(user):
    base, new = run_of(4, read=0.1), run_of(5, read=0.5)
    text = compare(user, base, new).stdout
    assert "Read" not in text and "Written" not in text and "_ns" not in text
    assert row(compare(user, base, new, "--all").stdout, "Read") == [
        "102 KiB", "512 KiB", "+400.0%", "read_chars"]
    assert row(compare(user, base, new, "--fail-above=read_chars=500%").stdout, "Read")
    assert "Read" not in compare(user, run_of(4, read=100), run_of(4, read=104)).stdout


@pytest.mark.parametrize("gates, status", [
    (["cpu_ns=10%"], 0), (["cpu_ns=9.99%"], 1), (["t_ns=0%", "PAPI_TOT_INS=5%"], 1),
    (["read_chars=1000%"], 1), (["written_chars=0%", "instructions_per_cycle=0%"], 0),
    (["cpus=10%"], 2), (["vm_bytes=10%"], 2), (["cpu_ns=10"], 2), (["cpu_ns=nan%"], 2)])
def test_gates(user, gates, status):
    result = compare(user, run_of(10), run_of(11, read=1),
                     *[f"--fail-above={gate}" for gate in gates], status=status)
    assert ("FAIL" in result.stdout) == (status == 1)


def test_a_gate_never_passes_on_what_is_not_known(user):
    unknown = run_of(1)
    unknown[-1]["totals"]["user_ns"] = None
    for new, cause in (unknown, "no value"), (run_of(1)[:-1], "incomplete"):
        assert cause in compare(user, run_of(4), new, "--fail-above=cpu_ns=5%", status=2).stderr


def fits_a_screen(text):
    return len(text.splitlines()) <= 24 and max(map(len, text.splitlines())) <= 80


def test_a_healthy_job_with_much_to_show_fits_a_screen(user):
    folder = "/scratch/" + "a-long-project-name/" * 5 + "case7"
    busy = Run(command=["./solver", *["--an-option"] * 30], read_chars=lambda t: t * 9 * MIB,
               job={"id": "4711", "step": "0", "name": "equilibrate", "launcher": "slurm"},
               written_chars=lambda t: t * 9 * MIB, threads=lambda t: 4,
               major_faults=lambda t: t * 1000).tick(10).end()
    busy.records[0].update(cwd=folder, allocation={"cpus": 1, "memory_bytes": 150 * MIB})
    user.write("busy.jsonl", busy.text())
    text = user.run("timem-report", "summary", "busy.jsonl").stdout
    assert fits_a_screen(text) and " in .../" in text and "/case7\n" in text
    assert all(words in text for words in ["Used", "Written", "4 threads", "Request", "0 to 100"])


def test_a_real_healthy_job_fits_a_screen_and_all_shows_the_rest(user):
    user.run("timem", "-q", "-f", "20", "-o", "run.jsonl", "work", "touch", "30", "burn", "0.3")
    text, whole = (user.run("timem-report", "summary", "run.jsonl", *words).stdout
                   for words in ([], ["--all"]))
    assert fits_a_screen(text) and "_bytes" not in text
    for label in "Read", "Switches", "Faults", "Page tables":
        assert f"\n{label} " in whole and f"\n{label} " not in text


@pytest.mark.parametrize("limit", [None, 1024 * MIB])
def test_a_cgroup_has_a_line_only_if_it_has_a_limit(user, limit):
    run = Run(cgroup_memory_bytes=lambda t: 200 * MIB).tick(1).end()
    run.records[0]["cgroup"] = {"memory_path": "/job", "memory_limit_bytes": limit}
    assert ("peak 200 MiB with the page cache, limit 1.00 GiB" in screen(user, run.records),
            "Cgroup" in screen(user, run.records)) == (bool(limit), bool(limit))


def test_lost_samples_are_told_without_all(user):
    run = Run().tick(1).end()
    assert "Samples" not in screen(user, run.records)
    run.records[-1]["quality"]["dropped"] = 3
    assert "3 dropped" in screen(user, run.records)


def test_a_peak_that_the_samples_missed_comes_first(user):
    assert "peak 550 MiB in one process, sampled 300 MiB at 2.00 s" in screen(user, solver())


def test_phases_leave_out_columns_that_are_trifles(user):
    records = phased(page_table_bytes=lambda t: 4096, novel_count=lambda t: t).end().records
    text = screen(user, records)
    assert "Page tables" not in text and "page_table" not in text
    assert text.count("novel_count") == screen(user, records, "--all").count("Page tables") == 2
