"""An HTML page of kprof's, used as a reader would: by pointer and keys."""
import base64
import collections
import gzip
import pathlib
import re
from collections.abc import Iterable
from typing import Any

import pytest

from browsers import Chromium, Firefox
from harness import kprof, wait_until

ROW_HEIGHT = 18
MARKUP_NAME = "</script><img/onerror=alert(1)/src=x>{{sections}}&amp;"
in_both_browsers = pytest.mark.parametrize("page", ["chromium", "firefox"], indirect=True)


def perf_text(samples: Iterable[tuple[str, int, int, float, list[str]]]) -> str:
    """Writes samples of a millisecond each: a name, a pid, a tid, a time, and frames from the innermost outwards."""
    pathlib.Path("samples.txt").write_text("".join(
        f"{name} {pid}/{tid} {5 + time:.6f}: 1000000 cpu-clock:\n" +
        "".join(f"\t 1 {frame}\n" for frame in frames) + "\n"
        for name, pid, tid, time, frames in sorted(samples, key=lambda sample: sample[3])))
    return "samples.txt"


def unpacked(markup: str) -> str:
    """All that a page tells: its text, and the names in its packed data."""
    return re.sub('(?<=<script type="text/plain">)[^<]+',
                  lambda data: gzip.decompress(base64.b64decode(data[0] + "==")).partition(b"\n")[0].decode(), markup)


class Page:
    def __init__(self, browser: Chromium | Firefox) -> None:
        self.browser = browser

    def open(self, *arguments: object, status: int = 0) -> None:
        kprof(*arguments, "-o", "page.html", status=status)
        self.visit("page.html")

    def visit(self, path: str | pathlib.Path, view: str = "") -> None:
        self.browser.go("about:blank")
        self.browser.go(pathlib.Path(path).resolve().as_uri() + view)
        self.settle()

    def visit_without_scripts(self, path: str) -> None:
        assert isinstance(self.browser, Chromium)
        self.browser.allow_scripts(False)
        self.browser.go("about:blank")
        self.browser.go(pathlib.Path(path).resolve().as_uri())

    def settle(self) -> None:
        wait_until(lambda: self.get("#explorer", "ariaBusy") == "false" or self.text("#faults"))

    def reload(self) -> None:
        self.browser.reload()
        self.settle()

    def travel(self, steps: int) -> None:
        """Back, or forward."""
        before = self.view()
        self.browser.run("history.go(arguments[0])", steps)
        wait_until(lambda: self.view() != before)
        self.settle()

    def view(self) -> str:
        return str(self.browser.run("return location.hash"))

    def get(self, selector: str, expression: str) -> Any:
        return self.browser.run(f"return document.querySelector(arguments[0]).{expression}", selector)

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are shown."""
        return list(self.browser.run("""return [...document.querySelectorAll(arguments[0])]
            .filter(element => element.checkVisibility()).map(element => element.textContent.trim())""", selector))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def rows(self, selector: str = "#functions tbody") -> list[list[str]]:
        return list(self.get(selector, "querySelectorAll('tr').values().map(row => "
                                       "[...row.cells].map(cell => cell.textContent)).toArray()"))

    def names(self) -> list[str]:
        return self.texts("#functions td.name")

    def self_shares(self) -> dict[str, float]:
        """Of the functions that have any, from the whole table."""
        while self.text("#more"):
            self.click("#more")
        shares: dict[str, float] = collections.defaultdict(float)
        for row in self.rows():
            shares[row[-1]] += float(row[0][:-1])
        return {name: share for name, share in shares.items() if share > 0}

    def percent(self, selector: str) -> float:
        return float(re.findall(r"([\d.]+)%", self.text(selector))[0])

    def current(self) -> str:
        return self.text("#current").split()[0].rstrip(":")

    def box(self, selector: str, text: str | None = None) -> dict[str, float]:
        """Of the first that is shown, and has the text if that is given. It is scrolled into view."""
        return dict(self.browser.run("""
            const element = [...document.querySelectorAll(arguments[0])].find(
                each => each.checkVisibility() && [null, each.textContent].includes(arguments[1]));
            element.scrollIntoView({block: element.matches("td *") ? "center" : "nearest"});
            return element.getBoundingClientRect().toJSON()""", selector, text))

    def point(self, *steps: tuple[float, float] | str) -> None:
        """Each step is a place to move to, or "down" or "up"."""
        actions = [{"type": f"pointer{step.title()}", "button": 0} if isinstance(step, str) else
                   {"type": "pointerMove", "x": round(step[0]), "y": round(step[1]), "duration": 0} for step in steps]
        self.browser.perform({"type": "pointer", "id": "mouse", "parameters": {"pointerType": "mouse"},
                              "actions": actions})

    def click_at(self, place: tuple[float, float], times: int = 1) -> None:
        # A click elsewhere comes first, or two at one place would be a double one.
        self.point((1, 1), "down", "up", place, *["down", "up"] * times)

    def click(self, selector: str, text: str | None = None) -> None:
        box = self.box(selector, text)
        self.click_at((box["left"] + min(box["width"] / 2, 12), box["top"] + min(box["height"] / 2, 8)))

    def in_graph(self, across: float, row: int) -> tuple[float, float]:
        self.box("#graph")
        box = self.get("#graph canvas", "getBoundingClientRect().toJSON()")
        return box["left"] + across * box["width"], box["top"] + (row + 0.5) * ROW_HEIGHT

    def tooltip_at(self, across: float, row: int) -> list[str]:
        self.point((1, 1), self.in_graph(across, row))
        return self.texts("#tooltip li")

    def drag(self, start: float, end: float) -> None:
        box = self.box("#axis")
        first, last = [(box["left"] + across * box["width"], box["bottom"] + 10) for across in (start, end)]
        self.point(first, "down", last, "up")

    def press(self, *keys: str) -> None:
        actions = [{"type": kind, "value": key} for key in "".join(keys) for kind in ("keyDown", "keyUp")]
        self.browser.perform({"type": "key", "id": "keyboard", "actions": actions})

    def fill(self, selector: str, *keys: str) -> None:
        self.get(selector, "focus()")
        self.get(selector, "select()")
        self.press(*keys)

    def search(self, query: str) -> None:
        self.fill("#search", query)

    def choose(self, selector: str, start: str) -> None:
        """The list of a select isn't part of the page, so no pointer can reach it."""
        self.browser.run("""
            const select = document.querySelector(arguments[0]);
            select.value = [...select.options].find(option => option.text.startsWith(arguments[1])).value;
            select.dispatchEvent(new Event("change"))""", selector, start)

    def clipped(self, selector: str) -> list[str]:
        """The elements with text that overflows them, or that reach past the side of the window or of their table."""
        return list(self.browser.run("""return [...document.querySelectorAll(arguments[0])].filter(element => {
            const frame = element.closest(".sheet") || document.documentElement;
            const edge = Math.min(frame.getBoundingClientRect().left + frame.clientWidth, innerWidth);
            return element.getBoundingClientRect().right > edge + 2 || element.scrollWidth > element.clientWidth + 1;
        }).map(element => element.outerHTML)""", selector))

    def still_width(self, name: str) -> float:
        """Of the first frame of that name in the picture that needs no script."""
        return float(self.browser.run("""return [...document.querySelectorAll(".still text")].find(text =>
            text.textContent === arguments[0]).previousSibling.getBoundingClientRect().width""", name))

    def pixels(self, selector: str, script: str) -> Any:
        """Runs a script that has a canvas's `data` and `width`. It reads a copy, since Chromium warns otherwise."""
        return self.browser.run("""
            const canvas = document.querySelector(arguments[0]);
            const {width, height} = canvas;
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const {data} = copy.getImageData(0, 0, width, height);""" + script, selector)

    def marked_share(self) -> float:
        """In percent of the graph's width, from its pixels: the columns that have the colour of a match anywhere."""
        return float(self.pixels("#graph canvas", """
            const colour = getComputedStyle(canvas).getPropertyValue("--match").match(/\\w\\w/g);
            const columns = new Set();
            for (let at = 0; at < data.length; at += 4) {
                const isMatch = colour.every((hex, part) => Math.abs(parseInt(hex, 16) - data[at + part]) < 20);
                if (isMatch && data[at + 3] > 128) columns.add(at / 4 % width);
            }
            return 100 * columns.size / width"""))
