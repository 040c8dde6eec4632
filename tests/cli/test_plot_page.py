"""The HTML plot, in a real browser."""
import tempfile

import pytest

import browser as chromium
from synthetic import HOSTILE, MIB, Run, phased, write_ranks
from test_plot import needs_html

pytestmark = [pytest.mark.deep, needs_html,
              pytest.mark.skipif(not chromium.PROGRAM, reason="needs chromium")]

RANGES = "charts.map(chart => chart.graph.xAxisRange())"


@pytest.fixture(scope="module")
def browser():
    with tempfile.TemporaryDirectory(prefix="timem-", ignore_cleanup_errors=True) as folder:
        running = chromium.Browser(folder)
        yield running
        running.close()


@pytest.fixture
def show(user, browser):
    """Plots runs, or a folder, and opens the page, which must then report no problem."""
    def show_page(*runs, **options):
        inputs = [run if isinstance(run, str) else user.write(f"<i>{n}.jsonl", run.text())
                  for n, run in enumerate(runs)]
        user.run("timem-report", "plot", "-o", "plot.html", *inputs)
        browser.open(user.home / "plot.html", **options)

    yield show_page
    assert browser.problems() == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def point(browser, chart, time, value=None):
    """Where a time and a value of a chart are in the window."""
    return browser.evaluate(f"""(() => {{
        const {{graph, element}} = charts[{chart}], box = element.getBoundingClientRect();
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


def test_lines_are_drawn_where_the_values_are(browser, show):
    show(phased(rss_bytes=lambda t: None if 3 < t < 5 else 93 * MIB))
    assert browser.texts("h2")[:2] == ["CPU use (CPUs)", "Resident memory"]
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
    show(phased().stack(["main", "solve", "dot"], 2).stack(["main", "solve"], 1)
         .stack(["main", "load", "dot"], 1))

    def widths():
        return dict(browser.evaluate("""[...document.querySelectorAll("#flame > div")].reverse()
            .map(frame => [frame.textContent, parseFloat(frame.style.width)])"""))

    assert widths() == {"all": 100, "main": 100, "solve": 75, "load": 25, "dot": 50}
    browser.click_on("#search")
    browser.call("Input.insertText", text="DOT")
    assert browser.texts("#frame") == ["Matches: 3 s, 75.0%"]
    browser.click_on("#flame > div", 2)
    assert widths() == pytest.approx({"all": 100, "main": 100, "solve": 100, "dot": 200 / 3},
                                     abs=0.01)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_users_text_stays_text(browser, show, count):
    def waiting(run):
        run.event("waits", states={HOSTILE: 1}, syscalls={})

    run = Run(command=[HOSTILE], counters={HOSTILE: lambda t: 50 * t}).mark(HOSTILE)
    show(*[run.tick(2, each=waiting).signal(HOSTILE).stack([HOSTILE], 1).end()] * count)
    browser.mouse("Moved", point(browser, 1, 1))
    assert browser.evaluate("[window.hacked, document.querySelectorAll('img, i').length]") == [
        None, 0]
    places = ["title", "h1", "h2", "#flame > div"] + [".phase", ".signal"] * (count < 9)
    for selector in places + [".dygraph-axis-label-y"] * (count == 1):
        assert any('</script><img src=x onerror="' in text for text in browser.texts(selector))
    assert count == 1 or "<i>0" in browser.texts(".key, .dygraph-axis-label-y")


def test_the_page_keeps_the_licence_notice(user, show):
    show(phased())
    page = (user.home / "plot.html").read_text()
    assert "@license" in page and "sourceMappingURL" not in page
