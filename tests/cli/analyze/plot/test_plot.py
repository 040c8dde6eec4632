"""timem-report plot: what is drawn, and the terminal and SVG outputs."""
import fcntl
import os
import random
import re
import struct
import termios
import unicodedata
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

from harness import SANITIZED, SOURCE, finish
from plots import (HAS_HTML, Svg, means, needs_html, picture, picture_in, picture_of, plot,
                   spans)
from synthetic import HOSTILE, MIB, MS, SECOND, Run, phased, write_ranks


def heat_column(panel, fraction):
    heat = panel["heat"]
    values = heat["values"][int(fraction * heat["columns"])::heat["columns"]]
    return dict(zip(heat["rows"], values))


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


@needs_html
class TestNumbers:
    @pytest.mark.parametrize("step_ms, hz", [(4, 1000), (10, 1000), (10, 97), (4, 5)])
    def test_stepped_cpu_time_shows_no_false_spikes(self, user, step_ms, hz):
        run = Run(user_ns=lambda t: t * SECOND // (step_ms * MS) * step_ms * MS)
        run.tick(1, hz).wait(1e-5).mark("just after a tick").tick(3, hz).end()
        cpu = picture(user, run)["CPU use"]
        assert all(abs(mean - 1) <= step_ms / 95 for mean in means(cpu))
        assert all(abs(mean - 1) <= step_ms / 190 for mean in means(cpu, start=1))

    def test_rates_are_right_across_a_change_of_rate_and_a_pause(self, user):
        run = Run(user_ns=lambda t: 2 * t * SECOND, read_chars=lambda t: 5 * MIB * t)
        drawn = picture(user, run.tick(2, 200).tick(10, 1).pause(20).tick(32, 50).end())
        assert means(drawn["CPU use"]) == pytest.approx([2] * len(spans(drawn["CPU use"])))
        reading = means(drawn["Read through system calls"])
        assert reading == pytest.approx([5 * MIB] * len(reading), rel=1e-4)
        assert drawn["lanes"][0]["pauses"] == [[10, 30, "paused"]]
        before, after = drawn["Resident memory"]["lines"][0]["stretches"]
        assert (before[-1][1], after[0][0]) == (10, 30.02)

    def test_nulls_are_gaps_and_the_exit_is_no_plunge(self, user):
        run = Run(rss_bytes=lambda t: None if 1 < t < 2 else 64 * MIB).tick(3).end()
        memory = picture(user, run)["Resident memory"]
        assert [(part[0][0], part[-1][1]) for part in memory["lines"][0]["stretches"]] == [
            (0.2, 1), (2, 3)]
        assert means(memory) == pytest.approx([64 * MIB] * 11, rel=1e-5)

    def test_switches_that_arrive_at_exit_are_no_spike(self, user):
        run = Run(voluntary_switches=lambda t: 10 * t + (50000 if t > 2 else 0)).tick(2).end()
        assert set(means(picture(user, run)["Voluntary switches"])) == {10}

    def test_a_peak_between_samples_gets_a_line(self, user):
        run = Run(peak_rss_bytes=lambda t: (550 if t > 1.1 else 100) * MIB).tick(2).end()
        assert picture(user, run)["Memory"]["peak"] == pytest.approx(550 * MIB, rel=1e-5)
        assert "Memory" not in picture(user, Run(peak_rss_bytes=lambda t: 101 * MIB).tick(2).end())

    def test_a_window_between_marks(self, user):
        drawn = picture(user, phased(), "--from", "solve", "--to", "save")
        assert (drawn["start"], drawn["end"]) == (2, 8)
        assert set(means(drawn["CPU use"])) == {4}

    def test_a_run_with_only_its_exit_sample(self, user):
        drawn = picture(user, Run(peak_rss_bytes=lambda t: 3 * MIB).end())
        assert spans(drawn["CPU use"]) == [[0, 0.001, 1]]
        assert drawn["Largest process's peak"]["peak"] == pytest.approx(3 * MIB, rel=1e-5)

    def test_runs_overlay_with_counters_matched_by_name(self, user):
        a, b = {"A": lambda t: 100 * t}, {"B": lambda t: 700 * t}
        user.write("old.jsonl", Run(counters={**a, **b}).tick(2).text())
        user.write("new.jsonl", Run(counters=b, pid=2).tick(4).text())
        drawn = picture_of(user, "old.jsonl", "new.jsonl")
        assert [lane["name"] for lane in drawn["lanes"]] == ["old", "new"]
        assert set(means(drawn["B"], line=0) + means(drawn["B"], line=1)) == {700}
        assert (spans(drawn["A"], line=1), drawn["end"]) == ([], 4)

    def test_ranks_get_their_spread_and_a_heat_map(self, user):
        drawn = picture_of(user, write_ranks(user, 12, slow=10))
        assert drawn["subtitle"].startswith("12 ranks")
        middle = next(span for span in spans(drawn["CPU use, per rank"]) if span[0] > 1)
        assert middle[2:] == pytest.approx([(11 + 0.25) / 12, 0.25, 1])
        assert list(heat_column(drawn["CPU use, by rank"], 0.5).items()) == [
            (str(rank), 0.25 if rank == 10 else 1) for rank in range(12)]
        assert [note[2] for note in drawn["lanes"][0]["signals"]] == ["USR1"]

    def test_one_slow_rank_shows_among_many(self, user):
        drawn = picture_of(user, write_ranks(user, 500, slow=333))
        column = heat_column(drawn["CPU use, by rank"], 0.5)
        assert {row: value for row, value in column.items() if value != 1} == {"332-335": 0.25}

    @pytest.mark.parametrize("size", [4, 300])
    def test_a_narrow_peak_marks_its_rank_in_every_output(self, user, size):
        """Rank 1 is highest on average; rank 3 is higher still for one sample."""
        for rank in range(size):
            run = Run(job={"id": "7", "rank": rank, "size": size},
                      rss_bytes=lambda t: MIB * (3000 if (rank, t) == (3, 700) else
                                                 1000 if rank == 1 else 600),
                      user_ns=lambda t: SECOND * (t + 7 * (rank == 3 and t >= 700)))
            user.write(f"{rank}.jsonl", run.tick(2000, 1 if rank < 4 else 0.002).end().text())
        drawn = picture_of(user, ".")
        for title, peak in ("Resident memory", 3000 * MIB), ("CPU use", 8):
            heat = drawn[f"{title}, by rank"]["heat"]
            assert max(heat["values"], key=lambda value: value or 0) == pytest.approx(peak, 1e-3)
            row, column = divmod(heat["values"].index(max(filter(None, heat["values"]))), 400)
            assert heat["rows"][row] in ("3", "3-5") and abs(column - 140) <= 2
        text = user.run("timem-report", "plot", ".", env={"LC_ALL": "C"}).stdout
        memory = text[text.index("Resident memory, by rank"):].splitlines()
        assert memory[0].endswith("2.93 GiB")
        assert [line.split()[0] for line in memory[1:] if "@" in line] in (["3"], ["0-18"])
        darkest = [heat[-1].get("d") for heat in Svg(user, ".").of_class("heat")]
        cells = [re.fullmatch(r"M(\d+) (\d+)H\d+v1H\d+z", path).groups() for path in darkest]
        assert [(pytest.approx(int(x), abs=2), int(y)) for x, y in cells] == [
            (80, 3 if size == 4 else 0)] * 2

    def test_a_rank_that_works_half_the_time_shows_its_mean(self, user):
        for rank, used in enumerate([lambda t: t, lambda t: t // 2 + min(t % 2, 1)]):
            run = Run(job={"rank": rank, "size": 2}, user_ns=lambda t: SECOND * used(t))
            user.write(f"{rank}.jsonl", run.tick(4000, 1).end().text())
        assert heat_column(picture_of(user, ".")["CPU use, by rank"], 0.5) == pytest.approx(
            {"0": 1, "1": 0.5}, abs=0.07)

    @pytest.mark.parametrize("pattern, short", [
        ("simulation_of_the_long_channel_threads{}_final_version", "...threads{}..."),
        ("n{0}_simulation_of_the_long_channel_seed_{0}", "n{0}...{0}"),
        ("SimulationOfTheChannelWithRun{}", "...elWithRun{}"), ("short_name_{}", "short_name_{}")])
    def test_long_names_keep_what_differs(self, user, pattern, short):
        files = [user.write(pattern.format(n) + ".jsonl", Run(pid=n).tick(1).end().text())
                 for n in range(8, 17)]
        expected = [short.format(n) for n in range(8, 17)]
        assert picture_of(user, *files)["CPU use, by run"]["heat"]["rows"] == expected
        text = user.run("timem-report", "plot", *files).stdout
        assert all(f"{name} " in text for name in expected)

    def test_it_says_which_run_failed_and_how_long_each_ran(self, user):
        files = [user.write(f"{name}.jsonl", Run(pid=seconds).tick(seconds).end(code).text())
                 for name, seconds, code in [("good", 4, 0), ("bad", 1, 3)]]
        drawn = picture_of(user, *files)
        labels = ["good (4.00 s)", "bad (1.00 s, status 3)"]
        assert [lane["label"] for lane in drawn["lanes"]] == labels
        assert drawn["subtitle"].endswith("1 run failed (bad)")
        assert set(labels) < set(Svg(user, *files).texts)

    def test_a_rank_that_ends_early_leaves_its_row_blank(self, user):
        for rank, seconds in enumerate([0.4, 100]):
            user.write(f"{rank}.jsonl", Run(job={"rank": rank, "size": 4}).tick(seconds).text())
        drawn = picture_of(user, "0.jsonl", "1.jsonl")
        assert heat_column(drawn["CPU use, by rank"], 0.9) == {"0": None, "1": 1}
        assert drawn["subtitle"].startswith("2 of 4 ranks")
        assert drawn["subtitle"].endswith("2 ranks incomplete")

    @pytest.mark.parametrize("second_job", [{"rank": 0, "id": "1"}, {"rank": 1, "id": "2"}])
    def test_ranks_of_different_jobs_are_not_merged(self, user, second_job):
        for name, job, start in ("a", {"rank": 0, "id": "1"}, 0), ("b", second_job, 2 * SECOND):
            run = Run(job={"size": 2, **job})
            run.records[0]["started_unix_ns"] += start
            user.write(f"{name}.jsonl", run.tick(1).end().text())
        assert len(picture_of(user, "a.jsonl", "b.jsonl")["lanes"]) == 2

    def test_more_runs_than_colours_get_a_heat_map(self, user):
        names = [user.write(f"task{n}.jsonl", Run(pid=n).tick(1).end().text()) for n in range(9)]
        assert picture_of(user, *names)["CPU use, by run"]["heat"]["rows"][8] == "task8"

    def test_waits_are_a_heat_map(self, user):
        def count(run):
            run.event("waits", states={"sleeping": 3},
                      syscalls={"futex": 3} if run.now <= 5 * SECOND else {"read": 2})
        waits = picture(user, Run().tick(10, each=count).end())["Threads by state and system call"]
        assert heat_column(waits, 0.25) == {"sleeping": 3, "in futex": 3, "in read": 0}
        assert heat_column(waits, 0.75) == {"sleeping": 3, "in futex": 0, "in read": 2}

    def test_of_very_many_marks_the_long_phases_are_kept(self, user):
        run = Run().mark("long").tick(10)
        for step in range(5000):
            run.wait(0.001).mark(f"step {step}")
        drawn = picture(user, run.end())
        phases = drawn["lanes"][0]["phases"]
        assert phases[0] == [0, 10.001, "long"]
        assert f"{5001 - len(phases)} closely spaced" in " ".join(drawn["captions"])

    @pytest.mark.parametrize("suffix", ["json", "jsonl"])
    def test_a_real_recording(self, user, suffix):
        user.run("timem", "-q", "-f", "200", "-o", f"run.{suffix}", "--",
                 "work", "touch", "64", "burn", "0.5", "sleep", "0.3")
        drawn = picture_of(user, f"run.{suffix}")
        cpu = spans(drawn["CPU use"])
        assert 0.5 <= sum((span[1] - span[0]) * span[2] for span in cpu) < 1.5
        assert drawn["CPU use"]["peak"] < 1.25
        assert 64 * MIB <= drawn["Resident memory"]["peak"] < 80 * MIB

    def test_real_marks_and_waits(self, user):
        user.record("--control", "--waits", "-f", "50", "--", "sh", "-c",
                    "timem-ctl mark nap; exec sleep 1")
        drawn = picture_of(user, "run.jsonl")
        assert [phase[2] for phase in drawn["lanes"][0]["phases"]] == ["nap"]
        assert heat_column(drawn["Threads by state and system call"], 0.8)["sleeping"] == 1


class TestChoosing:
    def test_metrics_and_groups_in_the_order_given(self, user):
        run = Run(vm_bytes=lambda t: 9 * MIB, minor_faults=lambda t: 0,
                  counters={"PAPI_TOT_INS": lambda t: 3e9 * t})
        path = user.write("run.jsonl", run.tick(2).end().text())
        assert Svg(user, "--metrics", "PAPI_TOT_INS,memory,minor_faults,vm_bytes", path).headings \
            == ["PAPI_TOT_INS (billion/s)", "Memory (MiB)", "Minor page faults (per second)"]

    @pytest.mark.parametrize("word, cause", [("rssi", "is unknown"), (",", "is unknown"),
                                             ("pss_bytes", "was not recorded"),
                                             ("network", "was not recorded")])
    def test_a_wrong_name_lists_what_there_is(self, user, word, cause):
        result = plot(user, Run(counters={"cycles": abs}).tick(1), "--metrics", word, status=2)
        assert cause in result.stderr and not result.stdout
        assert all(name in result.stderr for name in ("memory", "rss_bytes", "cycles"))

    def test_a_metric_without_values_gives_the_reason(self, user):
        run = Run(read_chars=lambda t: None).tick(1).end(unavailable={"read_chars": "not dumpable"})
        assert "not dumpable" in plot(user, run, "--metrics", "cpu,io").stderr
        assert "nothing to plot" in plot(user, run, "--metrics", "read_chars", status=2).stderr

    def test_no_samples(self, user):
        assert "has no samples" in plot(user, Run(), "-o", "plot.svg", status=2).stderr
        assert not (user.home / "plot.svg").exists()

    @pytest.mark.parametrize("size", [3, 12])
    @pytest.mark.parametrize("lines_before_damage", [0, 3])
    def test_an_unreadable_rank_is_left_out_and_counted(self, user, size, lines_before_damage):
        write_ranks(user, size, slow=0)
        lines = (user.home / "ranks/1.jsonl").read_text().splitlines()
        user.write("ranks/1.jsonl", "\n".join([*lines[:lines_before_damage], "?", *lines[4:], ""]))
        result = user.run("timem-report", "plot", *(f"ranks/{n}.jsonl" for n in range(size)),
                          status=2)
        assert "1.jsonl" in result.stderr and "1 rank unreadable" in result.stdout
        result = user.run("timem-report", "plot", "ranks/1.jsonl",
                          user.write("a.jsonl", phased().text()), status=2)
        assert "1 run unreadable" in result.stdout

    def test_an_unknown_suffix(self, user):
        assert ".svg, .html" in plot(user, phased(), "-o", "plot.png", status=2).stderr

    @pytest.mark.skipif(bool(HAS_HTML), reason="built with dygraphs")
    def test_html_says_that_it_was_left_out(self, user):
        assert "--with-dygraphs" in plot(user, phased(), "-o", "plot.html", status=2).stderr


class TestTerminal:
    @pytest.mark.parametrize("columns", [30, 47, 80, 200])
    def test_it_fits_the_width(self, user, columns):
        run = phased(command=["solver"] * 50).wait(2).mark("求解" * 40).tick(14).signal()
        for inputs in [user.write("run.jsonl", run.text())], [write_ranks(user, 40, slow=3)], \
                ["run.jsonl", "ranks/0.jsonl"]:
            text = user.run("timem-report", "plot", *inputs, env={"COLUMNS": str(columns)}).stdout
            assert max(map(width, text.splitlines())) == columns

    def test_phases_and_signals_stand_under_their_times(self, user):
        lines = plot(user, phased(), env={"COLUMNS": "113"}).stdout.splitlines()
        phases, signals = ([line for line in lines if line.split()[:1] == [name]][0][13:]
                           for name in ("phases", "signals"))
        assert (phases.index("├solve"), phases.index("├save")) == (19, 79)
        assert signals.index("▲USR1") == 49

    @pytest.mark.parametrize("locale, plain", [({"LC_ALL": "C", "LANG": "C.UTF-8"}, True),
                                               ({"LC_ALL": ""}, True),
                                               ({"LC_ALL": "", "LANG": "de_DE.utf8"}, False)])
    def test_ascii_unless_the_locale_says_utf8(self, user, locale, plain):
        text = plot(user, phased(command=["résoudre"]), env=locale).stdout
        assert text.isascii() == plain and "\x1b" not in text

    @pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
    def test_a_terminal_gives_width_and_colour(self, user, environment, coloured):
        user.write("run.jsonl", phased(command=[HOSTILE]).mark(HOSTILE).tick(30).text())
        master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 61, 0, 0))
        process = user.start("timem-report", "plot", "run.jsonl", stdout=slave,
                             env={"TERM": "xterm", **environment})
        os.close(slave)
        shown = b""
        with open(master, "rb", buffering=0) as screen, pytest.raises(OSError):
            while more := screen.read(4096):
                shown += more
        finish(process)
        text, colours = re.subn(r"\x1b\[[0-9;]*m", "", shown.decode())
        assert (colours > 0) == coloured
        assert max(map(width, text.splitlines())) == 61 and not re.search("[\x1b\x07\x9b]", text)

    def test_runs_differ_without_colour(self, user):
        user.write("a.jsonl", Run().tick(2).text())
        user.write("b.jsonl", Run(pid=2, user_ns=lambda t: 2 * t * SECOND).tick(2).text())
        text = user.run("timem-report", "plot", "a.jsonl", "b.jsonl").stdout
        assert "*** a (2.00 s, incomplete)\nooo b (2.00 s, incomplete)\n" in text
        assert "2 ┤oooo" in text and "1 ┤****" in text


class TestSvg:
    def test_it_names_phases_signals_and_units(self, user):
        svg = Svg(user, user.write("run.jsonl", phased().text()))
        assert svg.headings == ["CPU use (CPUs)", "Resident memory (MiB)"]
        assert {"load", "solve", "save", "USR1", "Time since the start (s)"} <= set(svg.texts)
        load, solve, save = (float(phase.get("width")) for phase in svg.of_class("phase"))
        assert (solve / load, save / load) == pytest.approx((3, 1), rel=0.01)

    def test_users_text_stays_text(self, user):
        run = Run(command=[HOSTILE], counters={HOSTILE: abs}).mark(HOSTILE).tick(1).signal(HOSTILE)
        paths = [user.write(name, run.end().text()) for name in ("<a>&.jsonl", "]]>\x01.jsonl")]
        for inputs in paths[:1], paths:
            svg = Svg(user, *inputs)
            assert {element.tag.split("}")[1] for element in svg.root.iter()} == {
                "svg", "title", "rect", "text", "g", "path"}
            assert any(text.startswith("</script><img") for text in svg.texts)

    def test_an_independent_renderer_draws_the_heat_map(self, user):
        image = pytest.importorskip("PIL.Image")
        if not os.path.exists("/usr/bin/rsvg-convert"):
            pytest.skip("needs rsvg-convert")
        svg = Svg(user, "--metrics", "cpu", write_ranks(user, 4, slow=2))
        user.run("rsvg-convert", "-o", "plot.png", "plot.svg")
        [heat] = svg.of_class("heat")
        left, top, _, row = map(float, re.findall(r"[\d.]+", heat.get("transform")))
        grey = image.open(user.home / "plot.png").convert("L")
        shades = [grey.getpixel((left + 100, top + (rank + 0.5) * row)) for rank in range(4)]
        assert [shade > 128 for shade in shades] == [False, False, True, False]


@pytest.mark.parametrize("seed", range(12))
def test_wild_values_and_times_still_give_a_picture(user, seed):
    chance = random.Random(seed)

    def wild(_=None):
        return chance.choice([0, 1, chance.getrandbits(chance.randrange(1, 63))])

    def make_run(rank):
        run = Run(job={"rank": rank, "size": 9} if seed % 2 else None, user_ns=wild,
                  read_chars=wild, rss_bytes=lambda t: chance.choice([None, wild()]), threads=wild)
        for _ in range(chance.choice([2, 5, 200])):
            run.now += chance.getrandbits(chance.randrange(1, 5 * seed + 2))
            run.sample().event(chance.choice(["mark", "signal", "rate", "waits"]), text=HOSTILE,
                               t_ns=chance.choice([run.now, wild()]), period_ns=wild(),
                               states={HOSTILE + str(wild()): wild()})
        return user.write(f"{rank}.jsonl", run.text())

    paths = [make_run(rank) for rank in range([1, 3, 9][seed % 3])]
    text = user.run("timem-report", "plot", "--metrics", "all", *paths).stdout
    assert max(map(width, text.splitlines())) == 80
    drawn = ElementTree.tostring(Svg(user, "--metrics", "all", *paths).root).decode()
    assert "Resident memory" in drawn or "Threads" in drawn
    assert not re.search("nan|inf", drawn + text)
    assert not HAS_HTML or picture_of(user, *paths)["end"] >= 0


class TestScale:
    def run_measured(self, user, *words):
        result = user.run("timem", "-q", "-b", "0", "-o", "cost.jsonl",
                          "timem-report", "plot", *words)
        assert SANITIZED or user.recording("cost.jsonl").totals["peak_rss_bytes"] < 32 * MIB
        return result.stdout

    def test_one_high_sample_in_a_long_run_is_kept_in_little_memory(self, user):
        count = 300_000
        with open(user.write("run.jsonl", Run().text()), "a") as file:
            file.writelines(
                f'{{"type":"sample","seq":{n},"trigger":"tick","period_ns":{MS},"t_ns":{n * MS},'
                f'"user_ns":{n * MS},"system_ns":0,"rss_bytes":{900 if n == 123457 else n % 7}}}\n'
                for n in range(count))
        text = self.run_measured(user, "run.jsonl")
        assert f"{count} samples" in text and re.search(r"\n +\d* [┤│] {27}░\n", text)
        self.run_measured(user, "-o", "plot.svg", "run.jsonl")
        assert (user.home / "plot.svg").stat().st_size < 200_000
        assert "800" in Svg(user, "run.jsonl").texts
        if HAS_HTML:
            memory = picture_of(user, "run.jsonl")["Resident memory"]
            [peak] = [span for span in spans(memory) if span[-1] == 900]
            assert peak[0] <= 123.457 <= peak[1] < peak[0] + 0.3

    @needs_html
    def test_many_distinct_stacks_in_little_memory_and_with_exact_totals(self, user):
        generator = random.Random(1)
        run = Run().tick(1)
        for number in range(10):
            run.event("frame", id=number, function=f"f{number}", shlib_name="a", offset=number)
        stacks = [generator.choices(range(1, 9), k=40) + [0] for _ in range(15_000)]
        stacks += [[9, 0]] * 1000
        for frames in stacks:
            run.event("stack", pid=1, tid=1, weight_ns=MS, mode="user", frames=frames)
        self.run_measured(user, "-o", "plot.html", user.write("run.jsonl", run.end().text()))
        flame = picture_in(user.home / "plot.html")["flame"]
        assert dict(flame["names"]) == {
            f"f{n}": MS * sum(n in frames for frames in stacks) for n in range(10)}
        paths = [()]
        for parent, name, ns, *is_short in flame["nodes"]:
            paths.append((int(flame["names"][name][0][1]), *paths[parent]))
            if len(paths[-1]) <= 3 or len(paths) % 200 == 0:
                true = MS * sum(tuple(frames[-len(paths[-1]):]) == paths[-1] for frames in stacks)
                assert ns == true or (is_short and true - 16 * MS < ns < true)
        assert (9, 0) in paths

    def test_thousands_of_ranks_in_little_memory(self, user):
        self.run_measured(user, "-o", "plot.svg", write_ranks(user, 2000, slow=5))
        assert "2000 ranks" in (user.home / "plot.svg").read_text()


@pytest.mark.deep
class TestExample:
    @pytest.mark.parametrize("name, units", [
        ("run.jsonl", {}), ("run.json", {}),
        ("run.json", {"TIMEM_TIMING_UNITS": "msec", "TIMEM_MEMORY_UNITS": "kib"})])
    def test_it_reads_either_encoding(self, user, name, units):
        if not (find_spec("pandas") and find_spec("matplotlib")):
            pytest.skip("needs pandas and matplotlib")
        user.run("timem", "-q", "-f", "200", "-o", name, "--",
                 "work", "touch", "64", "burn", "0.4", env=units)
        script = user.write("example.py", (SOURCE / "examples" / "plot_history.py").read_text())
        said = user.run("/usr/bin/python3", script, name, "run.png").stdout
        seconds, cpus, mib = map(float, re.search(
            r"over (\S+) s; up to (\S+) CPUs and (\S+) MiB", said).groups())
        assert 0.4 <= seconds < 100 and 0.02 < cpus < 1.25 and 64 <= mib < 80
        assert (user.home / "run.png").read_bytes().startswith(b"\x89PNG")


@needs_html
def test_the_steps_in_a_folder_share_their_jobs_time_axis(user):
    user.run("mkdir", "job")
    for step, rank, size, start in (0, 0, 1, 0), (1, 0, 2, 30), (1, 1, 2, 30):
        run = Run(job={"id": "7", "step": str(step), "rank": rank, "size": size,
                       "launcher": "slurm"}, pid=10 * step + rank + 1, command=[f"./step{step}"],
                  rss_bytes=lambda t: (100 + 200 * step) * MIB)
        run.records[0]["started_unix_ns"] += start * SECOND
        user.write(f"job/{step}.{rank}.jsonl", run.tick(10).end().text())
    drawn = picture_of(user, "job")
    assert (drawn["title"], drawn["end"]) == ("Job 7", pytest.approx(40, abs=0.01))
    assert drawn["CPU use, by run"]["heat"]["rows"] == [
        "step 0", "step 1, rank 0", "step 1, rank 1"]
    memory = drawn["Resident memory, per run"]
    assert means(memory, 1, 9)[0] == pytest.approx(100 * MIB, rel=0.01)
    assert means(memory, 31, 39)[0] == pytest.approx(300 * MIB, rel=0.01)
    assert picture_of(user, "job/0.0.jsonl", "job/1.0.jsonl")["end"] < 11
