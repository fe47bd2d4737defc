"""The SVG, and what it has in common with the page."""
import collections
import pathlib
from xml.etree import ElementTree

import pytest
from selenium.webdriver import Keys

from harness import kprof, record, run
from page import MARKUP_NAME, Page

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def markup_trace(split: pathlib.Path, tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    program = tmp_path_factory.mktemp("markup") / "<b>"
    run("objcopy", "--redefine-sym", f"sixty={MARKUP_NAME}", split, program)
    path = program.with_name("markup.kprof")
    record(program, "0.3", flags=["-o", path])
    return path


def test_an_empty_selection_still_gives_pictures(page: Page, trace: pathlib.Path) -> None:
    page.open("export", "--pid", 1, trace)
    page.press("/", "main", Keys.ENTER, Keys.ESCAPE, Keys.DOWN, Keys.ENTER, "inf")
    assert "0 samples" in page.text(".facts") and page.names() == [] and page.text("#faults") == ""
    ElementTree.fromstring(kprof("export", "--pid", 1, "--format", "svg", trace).stdout)


def test_names_stay_text_in_the_page(page: Page, markup_trace: pathlib.Path) -> None:
    page.open("export", "--source", markup_trace)
    page.click("#invert")
    assert page.tooltip_at(0.1, row=1)[0] == page.names()[0] == page.text("#subject") == MARKUP_NAME
    page.click("#focus")
    assert page.text("#filters") == f"focus: {MARKUP_NAME}" and page.text("#tracks").startswith("<b>")
    assert page.get(".still td.name", "textContent") == MARKUP_NAME
    assert page.get("html", "querySelectorAll('img, b').length") == 0


def test_names_stay_text_in_the_svg(markup_trace: pathlib.Path) -> None:
    picture = ElementTree.fromstring(kprof("export", "--format", "svg", markup_trace).stdout)
    assert {node.tag.removeprefix(SVG) for node in picture.iter()} == {"svg", "style", "rect", "text", "g", "title"}
    assert any(str(title.text).startswith(MARKUP_NAME) for title in picture.iter(f"{SVG}title"))


def test_widths_in_the_svg_are_shares(trace: pathlib.Path) -> None:
    kprof("export", trace, "-o", "flame.svg")
    picture = ElementTree.parse("flame.svg")
    widths: dict[str, float] = collections.Counter()
    for title, box, *_ in picture.iter(f"{SVG}g"):
        widths[str(title.text).split()[0]] += float(box.attrib["width"])
    shares = [100 * widths[name] / widths["work"] for name in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([60, 30, 10], abs=4)
    assert {"user", "kernel", "module"} <= {text.text for text in picture.iter(f"{SVG}text")}
