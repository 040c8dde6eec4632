"""The HTML page, in real browsers."""
import io
import itertools
import pathlib
import random
import shutil
import subprocess
import tempfile

import pytest

import browser as chromium
import firefox
from harness import strict_json
from synthetic import HOSTILE, MIB, Run, phased, write_ranks
from summaries import write_granted
from plots import needs_html
from pipelines import pipeline

pytestmark = [pytest.mark.deep, needs_html,
              pytest.mark.skipif(not chromium.PROGRAM, reason="needs chromium")]

RANGES = "charts.map(chart => chart.graph.xAxisRange())"
WHOLE = [[0, 10.001]] * 2
CAN_RESET = "byId('reset').getAttribute('aria-disabled') === 'false'"


@pytest.fixture(scope="module")
def browser():
    with tempfile.TemporaryDirectory(prefix="timem-", ignore_cleanup_errors=True) as folder:
        running = chromium.Browser(folder)
        yield running
        running.close()


@pytest.fixture
def show(user, browser):
    """Plots runs, or a folder, and opens the page, which must then report no problem."""
    def show_page(*runs, words=("plot",), env=None, **options):
        inputs = [run if isinstance(run, str) else
                  user.write(f"<i>{n}.jsonl", run.text().replace('"pid":1,', f'"pid":{n + 1},', 1))
                  for n, run in enumerate(runs)]
        user.run("timem-report", *words, "-o", "plot.html", *inputs, env=env)
        browser.open(user.home / "plot.html", **options)

    yield show_page
    assert browser.problems() == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def point(browser, chart, time, value=None):
    """Where a time and a value of a chart are in the window."""
    return browser.evaluate(f"""(() => {{
        const {{graph, element}} = charts[{chart}];
        element.scrollIntoView({{block: "nearest"}});
        const box = element.getBoundingClientRect();
        return [box.x + graph.toDomXCoord({time}),
                box.y + {f"graph.toDomYCoord({value})" if value else 30}];
    }})()""")


def pixel(browser, chart, time, value):
    """The most vivid of the pixels drawn about a time and a value, as RGBA."""
    data = browser.evaluate(f"""(() => {{
        const {{graph, element}} = charts[{chart}];
        return [...element.querySelector("canvas").getContext("2d").getImageData(
            graph.toDomXCoord({time}) - 1, graph.toDomYCoord({value}) - 1, 3, 3).data];
    }})()""")
    return max((data[at:at + 4] for at in range(0, len(data), 4)),
               key=lambda rgba: rgba[3] * (1 + max(rgba[:3]) - min(rgba[:3])))


def unfold(browser):
    browser.evaluate("""new Promise(done => {
        byId("more").addEventListener("toggle", done);
        byId("more").open = true;
    })""")


def tab_to(browser, selector):
    for _ in range(30):
        browser.press("Tab")
        if browser.evaluate(f"document.activeElement.matches({selector!r})"):
            return
    pytest.fail(f"Tab does not reach {selector}")


def profiled():
    return (phased().stack(["main", "solve", "dot"], 2).stack(["main", "solve"], 1)
            .stack(["main", "load", "dot"], 1))


def jagged(size=1):
    """Its readings are as long as they get."""
    def level(t):
        return MIB * size * (1000 + round(t * 1000) % 7 * 111)

    return Run(rss_bytes=level, pss_bytes=level, swap_bytes=level, threads=lambda t: 3)


def assert_prints_whole(pdf):
    """Both charts have their line and their whole time axis, and the margin is bare."""
    def convert(*words):
        if not shutil.which(words[0]):
            pytest.skip(f"needs {words[0]}")
        return subprocess.run(words, input=pdf, capture_output=True, check=True).stdout

    text = convert("pdftotext", "-layout", "-", "-").decode()
    assert text.replace(" ", "").count("0s2s4s6s8s10s") == 2
    assert "Request" in text and "Flame graph" in text and "Reset zoom" not in text
    paper = pytest.importorskip("PIL.Image").open(io.BytesIO(convert("pdftoppm", "-l", "1", "-")))
    width, height = paper.size
    assert paper.crop((width - 60, 0, width, height)).getcolors() == [(60 * height, (255,) * 3)]
    column = [paper.getpixel((int(width * 0.88), y)) for y in range(height)]
    assert len([is_blue for is_blue, _ in itertools.groupby(
        blue > red + 80 for red, _, blue in column) if is_blue]) == 2


def test_lines_are_drawn_where_the_values_are(browser, show):
    show(phased(rss_bytes=lambda t: None if 3 < t < 5 else 93 * MIB))
    assert browser.texts(".panel h2") == ["CPU use (CPUs)", "Resident memory"]
    for chart, time, value in (0, 1, 0.5), (0, 4, 4), (0, 9, 1), (1, 6, 93 * MIB):
        assert pixel(browser, chart, time, value) == pytest.approx([0, 0x72, 0xb2, 255], abs=64)
    assert pixel(browser, 0, 4, 0.5)[3] == pixel(browser, 1, 4, 93 * MIB)[3] == 0


def test_a_peak_narrower_than_a_pixel_is_visible(browser, show):
    show(Run(rss_bytes=lambda t: 1100 if t == 7 else 100).tick(20, 2000))
    assert pixel(browser, 1, 7, 900)[3] > 50
    assert pixel(browser, 1, 8, 900)[3] == 0


def test_zoom_and_pan_are_linked(browser, show):
    show(phased())
    browser.drag(point(browser, 1, 3), point(browser, 1, 7))
    assert browser.evaluate(RANGES) == [pytest.approx([3, 7], abs=0.05)] * 2
    assert browser.texts(".phase") == ["solve"]
    browser.drag(point(browser, 0, 6), point(browser, 0, 4), shift=True)
    assert browser.evaluate(RANGES) == [pytest.approx([5, 9], abs=0.05)] * 2
    browser.click(point(browser, 0, 6), times=2)
    assert browser.evaluate(RANGES) == [[0, 10.001]] * 2


def test_a_click_on_a_phase_zooms_to_it(browser, show):
    show(phased())
    assert browser.texts(".phase, .signal") == ["load", "solve", "save", "USR1"]
    browser.click_on(".phase", 1)
    assert browser.evaluate(RANGES) == [[2, 8]] * 2
    browser.click_on("#reset")
    assert browser.evaluate(RANGES) == [[0, 10.001]] * 2


def test_the_pointer_reads_every_chart(browser, show):
    show(phased())
    browser.mouse("Moved", point(browser, 1, 4))
    assert browser.texts(".reading") == ["4", "100 MiB"]


def test_dark_follows_the_system_and_the_button(browser, show):
    show(phased(), scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert browser.evaluate(background) == "rgb(18, 22, 28)"
    assert pixel(browser, 0, 4, 4)[:3] == pytest.approx([0x58, 0xae, 0xfc], abs=32)
    browser.click_on("#theme")
    assert browser.evaluate(background) == "rgb(255, 255, 255)"
    assert pixel(browser, 0, 4, 4)[:3] == pytest.approx([0, 0x72, 0xb2], abs=64)


def test_the_heat_map_shows_the_slow_rank_and_zooms_with_the_rest(user, browser, show):
    show(write_ranks(user, 8, slow=2))
    assert [sum(pixel(browser, 1, 0.5, 7.5 - rank)[:3]) > 400 for rank in range(8)] == [
        rank == 2 for rank in range(8)]
    browser.mouse("Moved", point(browser, 1, 0.5, 5.5))
    assert browser.texts(".reading")[1] == "2: 0.25"
    browser.drag(point(browser, 1, 0.5), point(browser, 1, 1.5))
    assert browser.evaluate(RANGES) == [pytest.approx([0.5, 1.5], abs=0.02)] * 4


def test_the_flame_graph(browser, show):
    show(profiled())

    def widths():
        return dict(browser.evaluate("""[...document.querySelectorAll("#flame > div")].reverse()
            .map(frame => [frame.textContent, parseFloat(frame.style.width)])"""))

    assert widths() == {"all": 100, "main": 100, "solve": 75, "load": 25, "dot": 50}
    browser.click_on("#search")
    browser.call("Input.insertText", text="DOT")
    assert browser.texts("#frame, #matches li") == ["Matches: 3 s, 75.0%", "3 s, 75.0%: dot"]
    browser.click_on("#flame > div", 2)
    assert widths() == pytest.approx({"all": 100, "main": 100, "solve": 100, "dot": 200 / 3},
                                     abs=0.01)


def test_a_search_gives_the_summarys_total_in_a_recursive_program(user, browser, show):
    generator = random.Random(1)
    run = Run().tick(1)
    run.records[0]["profile"] = {}
    for number, name in enumerate(["main", "left", "right", "leaf_one", "leaf_two"]):
        run.event("frame", id=number, function=name, shlib_name="a", offset=number)
    for _ in range(16_000):
        leaf = generator.choices([[3], [4], []], [8, 1, 1])[0]
        run.event("stack", pid=1, tid=1, comm="tree", weight_ns=10**7, mode="user",
                  frames=leaf + generator.choices([1, 2], k=30) + [0])
    show(run)
    profile = strict_json(user.run("timem-report", "summary", "--json", "<i>0.jsonl").stdout)[
        "profile"]
    share = {row["function"]: f"{100 * row['total_ns'] / profile['sampled_ns']:.1f}%"
             for row in profile["functions"]}
    browser.click_on("#search")
    browser.call("Input.insertText", text="leaf_")
    matches, one, two = browser.texts("#frame, #matches li")
    assert matches.startswith("Matches: at least ")
    assert one.endswith(f"{share['leaf_one']}: leaf_one")
    assert two.endswith(f"{share['leaf_two']}: leaf_two")
    browser.call("Input.insertText", text="one")
    assert browser.texts("#frame") == ["Matches: " + one.split(":")[0]]


def test_pointing_near_a_narrow_peak_reads_it(user, browser, show):
    def spike(job=None, height=3000):
        return Run(job=job, rss_bytes=lambda t: MIB * (height if t == 3001 else 605)).tick(7200, 1)

    show(spike())
    x, y = point(browser, 1, 3001)
    for offset, reading in (-2, "2.93 GiB"), (2, "2.93 GiB"), (9, "605 MiB"):
        browser.mouse("Moved", (x + offset, y))
        assert browser.texts(".reading")[1].startswith(reading)
    show(*(spike({"rank": rank, "size": 2}, (605, 3000)[rank]) for rank in range(2)))
    browser.mouse("Moved", point(browser, 3, 3001, 0.5))
    spread, heat = browser.texts(".reading")[2:]
    assert spread.endswith("(605 MiB to 2.93 GiB)") and heat == "1: 2.93 GiB"


@pytest.mark.parametrize("width", [640, 960])
@pytest.mark.parametrize("count", [1, 8])
def test_nothing_is_cut_off_or_jumps_in_a_narrow_window(browser, show, width, count):
    show(*(jagged(1 + n / 10).mark("a").tick(1).signal().pause(1).tick(7, 1000).end()
           for n in range(count)), width=width, height=600)
    height = browser.evaluate("document.body.offsetHeight")
    browser.mouse("Moved", point(browser, 1, 5))
    assert all(browser.texts(".reading")) and browser.evaluate("""
        [document.documentElement, ...document.querySelectorAll(".reading")].every(element =>
            element.scrollWidth <= element.clientWidth &&
            element.getBoundingClientRect().right <= innerWidth)""")
    assert browser.evaluate("document.body.offsetHeight") == height
    assert browser.evaluate("""[...document.querySelectorAll("#explorer *")]
        .filter(element => getComputedStyle(element).position === "sticky")
        .reduce((sum, element) => sum + element.offsetHeight, 0)""") < 110


def test_a_key_always_has_a_label(browser, show):
    show(phased())
    assert browser.texts(".key") == []
    show(phased(), phased())
    assert browser.texts(".panel .key") == ["<i>0", "<i>1"] * 2


def test_minor_charts_are_folded_and_join_the_zoom(browser, show):
    show(phased(threads=lambda t: 3))
    browser.click_on(".phase", 1)
    assert browser.texts(".panel h2, #more summary")[2:] == ["1 more chart"]
    unfold(browser)
    assert browser.evaluate(RANGES) == [[2, 8]] * 3
    assert pixel(browser, 2, 4, 3)[3] > 200


def test_the_keyboard_does_all_that_the_pointer_does(browser, show):
    show(profiled())
    tab_to(browser, ".phase:nth-child(2)")
    browser.press("Enter")
    assert browser.evaluate(RANGES) == [[2, 8]] * 2
    assert browser.evaluate("document.activeElement.textContent") == "solve"
    browser.press("Escape")
    assert browser.evaluate(RANGES) == WHOLE

    tab_to(browser, ".chart")
    assert browser.texts(".reading") == ["4", "100 MiB"]
    browser.press(*["ArrowRight"] * 20)
    assert browser.texts(".reading")[0] == "1"
    browser.press("+")
    assert browser.evaluate(RANGES) == [pytest.approx([5, 10], abs=0.01)] * 2
    browser.press("ArrowLeft", shift=True)
    assert browser.evaluate(RANGES) == [pytest.approx([3.75, 8.75], abs=0.01)] * 2
    browser.press("-")
    assert browser.evaluate(RANGES) == WHOLE

    tab_to(browser, "#flame")
    browser.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter", "ArrowDown")
    assert browser.texts("#frame") == ["1 s, 25.0% here; 3 s, 75.0% in all: dot"]
    assert browser.texts("#flame > div") == ["all", "main", "load", "dot"]
    browser.press("Escape")
    assert "solve" in browser.texts("#flame > div")
    assert browser.evaluate("document.activeElement.id") == "flame"


def test_reset_undoes_a_vertical_zoom_and_a_widened_frame(browser, show):
    show(profiled())
    heights = "charts[0].graph.yAxisRange()"
    whole = browser.evaluate(heights)
    assert not browser.evaluate(CAN_RESET)
    browser.drag(point(browser, 0, 5, 3), point(browser, 0, 5, 1))
    assert browser.evaluate(heights) == pytest.approx([1, 3], abs=0.1)
    assert browser.evaluate(CAN_RESET)
    browser.click_on("#reset")
    assert browser.evaluate(heights) == whole and not browser.evaluate(CAN_RESET)
    browser.click_on("#flame > div", 2)
    assert "load" not in browser.texts("#flame > div") and browser.evaluate(CAN_RESET)
    browser.click_on("#reset")
    assert "load" in browser.texts("#flame > div")
    assert browser.evaluate("document.activeElement.id") == "reset"


def test_a_wide_dark_window_prints_whole_charts_and_is_then_as_before(browser, show):
    show(profiled(), scheme="dark", width=1600)
    look = "[document.documentElement.className, charts[0].graph.getArea().w]"
    before = browser.evaluate(look)
    assert_prints_whole(browser.print_to_pdf())
    assert browser.evaluate(look) == before


@pytest.mark.skipif(not firefox.PROGRAM, reason="needs firefox")
def test_the_main_path_in_firefox(user):
    user.run("timem-report", "summary", "-o", "page.html",
             user.write("run.jsonl", profiled().text()))
    with tempfile.TemporaryDirectory(prefix="timem-", ignore_cleanup_errors=True) as folder:
        browser = firefox.Firefox(pathlib.Path(folder))
        try:
            browser.open(user.home / "page.html")
            assert pixel(browser, 0, 4, 4) == pytest.approx([0, 0x72, 0xb2, 255], abs=64)
            browser.drag(point(browser, 1, 3), point(browser, 1, 7))
            assert browser.evaluate(RANGES) == [pytest.approx([3, 7], abs=0.05)] * 2
            browser.press("Escape", "ArrowRight")
            assert browser.evaluate(RANGES) == WHOLE
            browser.evaluate("byId('search').focus() || 0")
            browser.press(*"dot")
            assert browser.evaluate("byId('frame').textContent") == "Matches: 3 s, 75.0%"
            browser.press("Escape")
            assert_prints_whole(browser.print_to_pdf())
        finally:
            browser.close()


@pytest.mark.parametrize("count", [1, 2, 9])
def test_users_text_stays_text(browser, show, count):
    def waiting(run):
        run.event("waits", states={HOSTILE: 1}, syscalls={})

    run = Run(command=[HOSTILE], counters={HOSTILE: lambda t: 50 * t}).mark(HOSTILE)
    show(*[run.tick(2, each=waiting).signal(HOSTILE).stack([HOSTILE], 1).end()] * count)
    unfold(browser)
    browser.mouse("Moved", point(browser, 1, 1))
    assert browser.evaluate("[window.hacked, document.querySelectorAll('img, i').length]") == [
        None, 0]
    places = ["title", ".panel h2", "#flame > div"] + [".phase", ".signal"] * (count < 9)
    for selector in places + ["h1", ".dygraph-axis-label-y"] * (count == 1):
        assert any('</script><img src=x onerror="' in text for text in browser.texts(selector))
    if count > 1:
        browser.click_on(".job button")
        assert "</script>" in browser.texts(".details")[0]
    assert count == 1 or any(text.startswith("<i>0")
                             for text in browser.texts(".key, .dygraph-axis-label-y"))


def test_the_page_keeps_the_licence_notice(user, show):
    show(phased())
    page = (user.home / "plot.html").read_text()
    assert "@license" in page and "sourceMappingURL" not in page


def test_programs_are_stacked_and_their_runs_can_be_read(show, browser):
    show(pipeline(last=HOSTILE).end())
    memory, timeline = 3, 4
    assert pixel(browser, memory, 2, 150 * MIB)[:3] == [0xd5, 0x5e, 0x00]
    assert pixel(browser, memory, 7, 35 * MIB)[:3] == [0x00, 0x9e, 0x73]
    browser.mouse("Moved", point(browser, timeline, 2, 1.3))
    readings = browser.texts(".reading")
    assert "300 MiB" in readings and "samtools sort b.bam: 4.00 s" in readings
    assert browser.evaluate("window.hacked") is None


def resting(browser):
    return browser.evaluate("""[...document.querySelectorAll(".reading")]
        .filter(reading => reading.offsetParent).map(reading => reading.dataset.resting)""")


def test_headings_follow_the_zoom(browser, show):
    show(phased(rss_bytes=lambda t: 100 * t * MIB))
    assert resting(browser) == ["up to 4", "up to 0.977 GiB"]
    browser.click_on(".phase", 0)
    assert resting(browser) == ["up to 0.5", "up to 200 MiB"]
    browser.evaluate("zoom([3.05, 3.1])")
    assert resting(browser) == ["up to 4", "up to 310 MiB"]


@pytest.mark.parametrize("seconds, hz", [(10, 5), (36000, 0.01)])
def test_each_time_label_stands_under_its_time(browser, show, seconds, hz):
    show(Run().tick(seconds, hz).end(), width=800)
    middles = browser.evaluate("""[...charts[0].element.querySelectorAll(".dygraph-axis-label-x")]
        .map(label => label.getBoundingClientRect()).map(box => box.x + box.width / 2)""")
    assert middles == pytest.approx([point(browser, 0, seconds * n / 5)[0] for n in range(6)],
                                    abs=1)


def test_one_finger_scrolls_the_page_and_two_zoom(browser, show):
    show(phased(), height=500)
    browser.call("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=2)
    try:
        (left, y), (right, _) = point(browser, 0, 4), point(browser, 0, 6)
        browser.swipe(((left, y), (left - 90, y)), ((right, y), (right + 90, y)))
        zoomed = browser.evaluate(RANGES)
        assert zoomed[0] == zoomed[1] == pytest.approx([2.5, 7.5], abs=0.7)
        before = browser.evaluate("scrollY")
        browser.swipe(((left, y), (left, y - 200)))
        browser.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert browser.evaluate("scrollY") > before + 50 and browser.evaluate(RANGES) == zoomed
    finally:
        browser.call("Emulation.setTouchEmulationEnabled", enabled=False)


def test_a_run_of_a_comparison_can_be_hidden(browser, show):
    show(phased(), phased(rss_bytes=lambda t: 800 * MIB))
    tab_to(browser, "#legend button:nth-child(2)")
    browser.press("Enter")
    assert resting(browser) == ["up to 4", "up to 100 MiB"]
    assert browser.evaluate("charts[1].graph.yAxisRange()")[1] < 200 * MIB
    assert len(browser.texts(".lane")) == 2
    browser.click_on("#legend button", 0)
    assert len(resting(browser)) == 2
    browser.click_on("#legend button", 1)
    assert pixel(browser, 1, 4, 800 * MIB)[3] > 200


def test_the_search_finds_programs_and_the_tables_names(browser, show):
    run = Run().tick(1)
    run.records[0]["profile"] = {}
    run.event("frame", id=0, function="dot(int, int)", shlib_name="libblas.so", offset=0)
    for line in 7, 8:
        run.event("frame", id=line, function="work", shlib_name="[python]", file="a.py", line=line,
                  first_line=6)
    for comm, frames in ("solver", [0]), ("python3", [7]), ("python3", [8]), ("python3", [8]):
        run.event("stack", pid=1, tid=1, comm=comm, weight_ns=10**9, mode="user", frames=frames)
    show(run)
    work, dot = browser.texts("#tables .rows td:last-child")[:2]
    assert work.endswith("(a.py:6)") and dot.endswith("(libblas.so)")
    for text, share, frames in ("python3", 75, 1), (work, 75, 2), (dot, 25, 1):
        browser.press("Escape")
        browser.click_on("#search")
        browser.call("Input.insertText", text=text)
        assert browser.texts("#frame")[0].endswith(f"{share}.0%")
        assert len(browser.texts(".match")) == frames


def test_the_keyboard_copies_the_request_and_a_sites_note_has_a_link(user, browser, show):
    user.write("site.json", '{"findings": {"serial": {"note": "<i>See https://a.example/b?c=d."}}}')
    show(str(write_granted(user, 1, "ann", "fold", cpus=4)), env={"TIMEM_SITE": "site.json"})
    tab_to(browser, ".copy")
    browser.press("Enter")
    assert browser.texts(".copy") == ["Copied"]
    assert [browser.clipboard()] == browser.texts(".request code")
    assert browser.texts(".remedy code") == ["--nodes=1 --ntasks=1 --cpus-per-task=1",
                                             "OMP_NUM_THREADS=4"]
    assert browser.texts(".site") == ["<i>See https://a.example/b?c=d."]
    assert browser.evaluate("document.querySelector('a').href") == "https://a.example/b?c=d"


def test_every_job_of_a_list_can_be_found_sorted_and_opened(user, browser, show):
    for number in range(1, 251):
        write_granted(user, number, "ann", "fine", hours=number)
    write_granted(user, 900, "bob", "idler", cpus=64, hours=0.5)
    write_granted(user, 901, "bob", "roomy", gib=64, hours=5)
    write_granted(user, 902, "eve", "broken", code=3, header={"user": HOSTILE})
    show("spool", words=["summary"])

    def jobs():
        return browser.texts(".job button")

    def sort_by(heading):
        browser.click_on("th button", browser.texts("th button").index(
            heading.replace("-", "\u2011")))
        return jobs()[0]

    def choose(heading, value):
        browser.evaluate(f"""(select => {{
            select.value = {value!r};
            select.dispatchEvent(new Event("input", {{bubbles: true}}));
        }})(document.querySelector("select[aria-label={heading}]"))""")
        return jobs()

    assert jobs()[:2] == ["901", "900"] and browser.texts("#job-count") == ["253 of 253"]
    while browser.texts("#more-jobs"):
        browser.evaluate("byId('more-jobs').click()")
    assert len(set(jobs())) == len(jobs()) == 253
    assert [sort_by(heading) for heading in ("Time", "Time", "Idle CPU-h", "Job", "Job", "Result")
            ] == ["250", "900", "900", "1", "902", "902"]
    assert choose("Result", "failed, in any way") == ["902"] and choose("Result", "")
    assert sorted(choose("User", "bob")) == ["900", "901"]
    assert choose("Findings", "Excess memory") == ["901"] and choose("Name", "idler") == []
    assert choose("Name", "") and choose("Findings", "") and choose("User", "")
    browser.click_on("#job-search")
    browser.call("Input.insertText", text="BOB one thread")
    assert jobs() == ["900"]
    tab_to(browser, ".job button")
    browser.press("Enter")
    alone = strict_json(user.run("timem-report", "summary", "--json", "spool/bob/900.jsonl").stdout)
    assert alone["findings"][0]["text"] in browser.texts(".details .finding")[0]
    browser.press("Tab", "Enter")
    assert browser.clipboard() == alone["advice"]["request"]
    assert browser.evaluate("[window.hacked, document.querySelectorAll('img').length]") == [None, 0]
    shown = browser.evaluate("document.body.innerText")
    assert "excess_memory" not in shown and "nothing wrong" not in shown
