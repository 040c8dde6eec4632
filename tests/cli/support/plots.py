"""Draws made-up runs, and reads the numbers back from a page or an SVG."""
import json
import re
from xml.etree import ElementTree

import pytest

from harness import MAKEFILE

HAS_HTML = re.search(r"^DYGRAPHS_SCRIPT = \S", MAKEFILE, re.M)
needs_html = pytest.mark.skipif(not HAS_HTML, reason="built without dygraphs")


def plot(user, run, *words, **options):
    user.write("run.jsonl", run.text())
    return user.run("timem-report", "plot", *words, "run.jsonl", **options)


def picture_in(page):
    """The numbers that the page draws, with its panels by title."""
    picture = json.loads(re.search(r'id="picture">(.*?)</script>', page.read_text(), re.S)[1])
    return {**picture, **{panel["title"]: panel for panel in picture["panels"]}}


def picture_of(user, *words):
    user.run("timem-report", "plot", "-o", "plot.html", *words)
    return picture_in(user.home / "plot.html")


def picture(user, run, *words):
    return picture_of(user, *words, user.write("run.jsonl", run.text()))


def spans(panel, line=0):
    return [span for stretch in panel["lines"][line]["stretches"] for span in stretch]


def means(panel, start=0, end=float("inf"), line=0):
    found = [span[2] for span in spans(panel, line) if start <= span[0] and span[1] <= end]
    assert found
    return found


class Svg:
    def __init__(self, user, *words):
        user.run("timem-report", "plot", "-o", "plot.svg", *words)
        self.root = ElementTree.parse(user.home / "plot.svg").getroot()
        self.texts = [element.text for element in self.root.findall(".//{*}text")]
        self.headings = [element.text for element in self.of_class("heading")]

    def of_class(self, name):
        return self.root.findall(f".//*[@class='{name}']")
