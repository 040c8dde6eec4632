"""The stacks by program, and the timeline of the steps."""
import pytest

from pipelines import pipeline, process, use
from synthetic import HOSTILE, MIB, SECOND, Run
from plots import Svg, means, needs_html, picture, picture_of, plot


def bars(panel):
    return [(panel["heat"]["rows"][row], start, round(end, 1), text)
            for row, _, start, end, text in panel["bars"]]


@needs_html
class TestPage:
    def test_each_program_has_its_layer(self, user):
        page = picture(user, pipeline().end())
        cpu, memory = page["CPU by program"], page["Memory by program"]
        assert [line["label"] for line in cpu["lines"]] == [
            "make", "samtools sort", "python3 count.py"]
        for start, end, cpus, mibs in (0.3, 3.9, [0, 2, 0], [10, 300, 0]), (
                4.3, 9.9, [0, 0, 1], [10, 0, 50]):
            for line in range(3):
                assert all(mean == pytest.approx(cpus[line], abs=0.01)
                           for mean in means(cpu, start, end, line))
                assert all(mean / MIB == pytest.approx(mibs[line], abs=0.1)
                           for mean in means(memory, start, end, line))
        assert memory["peak"] == pytest.approx(310 * MIB, rel=0.001)

    def test_the_timeline_has_each_run_even_of_a_killed_job(self, user):
        assert bars(picture(user, pipeline())["Timeline of the steps"]) == [
            ("make", 0, 10, "make"), ("samtools sort", 0, 4, "samtools sort a.bam"),
            ("samtools sort", 0, 4, "samtools sort b.bam"),
            ("python3 count.py", 4, 10, "python3 count.py")]

    def test_a_window_has_the_runs_that_began_before_it(self, user):
        page = picture(user, pipeline().end(), "--from", "2s", "--to", "6s")
        assert {bar[:3] for bar in bars(page["Timeline of the steps"])} == {
            ("make", 2, 6), ("samtools sort", 2, 4), ("python3 count.py", 4, 6)}

    def test_a_step_that_ended_just_before_a_window_has_no_bar(self, user):
        run = process(Run(), "start", 1, "make")
        process(process(run, "exec", 2, "cc").tick(2).wait(0.1), "exit", 2, "cc")
        run.tick(2.3, each=use(make=(0, 1), cc=(1, 0))).tick(5, each=use(make=(1, 1)))
        page = picture(user, run.end(), "--from", "2.2s", "--to", "4s")
        assert page["Timeline of the steps"]["heat"]["rows"] == ["make"]

    def test_ranks_add_up(self, user):
        for rank in range(2):
            user.write(f"{rank}.jsonl", pipeline(
                job={"id": "7", "rank": rank, "size": 2, "launcher": "slurm"}).end().text())
        cpu = picture_of(user, "0.jsonl", "1.jsonl")["CPU by program, all ranks"]
        assert cpu["peak"] == pytest.approx(4, abs=0.01)

    def test_many_programs_and_runs_are_joined_and_none_is_lost(self, user):
        run = process(Run(), "start", 1, "make")
        for pid in range(2, 1002):
            process(process(run, "exec", pid, "cc").wait(0.001), "exit", pid, "cc").wait(0.001)
        run.tick(4, each=use(**{f"p{n}": (0.1, 1 + n) for n in range(30)}))
        page = picture(user, run.end())
        cpu = page["CPU by program"]
        assert [line["label"] for line in cpu["lines"]] == [
            *(f"p{n}" for n in range(24, 30)), "others"]
        assert cpu["peak"] == pytest.approx(3, abs=0.01)
        assert any("20 longest of 32 steps" in caption for caption in page["captions"])

    def test_crowded_bars_keep_their_count(self, user):
        run = process(Run(), "start", 1, "make")
        for pid in range(2, 1002):
            process(process(run, "exec", pid, "cc").wait(0.001), "exit", pid, "cc").wait(0.001)
        texts = [bar[3] for bar in bars(picture(user, run.tick(3).end())["Timeline of the steps"])
                 if bar[0] == "cc"]
        assert len(texts) <= 128
        assert sum(1 if text == "cc" else int(text.split()[0]) for text in texts) == 1000


def test_the_terminal_stacks_them(user):
    lines = plot(user, pipeline().end(), "--metrics", "programs").stdout.split("\n")
    first = lines.index("Memory by program (MiB)")
    assert lines[first + 1] == "*** make  ooo samtools sort  xxx python3 count.py"
    chart = [line[13:] for line in lines[first + 2:] if line[12:13] in ("|", "+", "│", "┤")][:7]
    heights = [sum(row[column:column + 1] not in ("", " ") for row in chart) for column in (9, 50)]
    assert heights[0] >= 6 and heights[1] == 2
    assert chart[2][9] == "o" and chart[-2][50] == "x"


def test_the_svg_stacks_them_and_names_stay_text(user):
    svg = Svg(user, user.write("run.jsonl", pipeline(last=HOSTILE).end().text()))
    assert svg.headings[-2:] == ["CPU by program (CPUs)", "Memory by program (MiB)"]
    assert len(svg.of_class("layer")) == 6
    assert any(text.startswith("</script>") for text in svg.texts)


def test_it_says_so_when_events_are_missing(user):
    run = pipeline().end()
    assert "lacks some events" not in plot(user, run).stdout
    run.records[-1]["quality"]["dropped_events"] = 1
    assert "lacks some events" in plot(user, run).stdout


def test_asking_for_programs_that_were_not_recorded_says_how_to(user):
    result = plot(user, Run(user_ns=lambda t: t * SECOND).tick(1).end(), "--metrics",
                  "cpu,programs")
    assert "record with timem --programs" in result.stderr
