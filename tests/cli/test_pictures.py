"""The HTML pages, in a real browser, and the SVG."""
import json
import pathlib
import re
import shutil
from collections.abc import Iterator
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select

from harness import build, commit, git, kprof, record, run

MARKUP_NAME = "</script><img/onerror=alert(1)/src=x>{{data}}&amp;"
SVG = "{http://www.w3.org/2000/svg}"
ROW_HEIGHT = 18


class Page:
    def __init__(self, browser: webdriver.Chrome) -> None:
        self.browser = browser

    def open(self, *arguments: object, status: int = 0) -> None:
        kprof(*arguments, "-o", "page.html", status=status)
        self.browser.get(pathlib.Path("page.html").resolve().as_uri())

    def find(self, selector: str) -> WebElement:
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector: str) -> list[WebElement]:
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector: str) -> str:
        return str(self.find(selector).get_attribute("textContent"))

    def percent(self, selector: str) -> float:
        return float(re.findall(r"([\d.]+)%", self.text(selector))[0])

    def current(self) -> str:
        return self.text("#current").split()[0]

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()

    def search(self, query: str) -> None:
        self.find("#search").clear()
        self.find("#search").send_keys(query)

    def point_at(self, across: float, row: int) -> ActionChains:
        box = self.browser.execute_script("return document.querySelector('canvas').getBoundingClientRect().toJSON()")
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            int(box["left"] + across * box["width"]), int(box["top"] + (row + 0.5) * ROW_HEIGHT))
        return actions

    def requests(self) -> list[str]:
        """What the pages loaded from files have asked for since the last call."""
        messages = [json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")]
        sent = [message["params"] for message in messages if message["method"] == "Network.requestWillBeSent"]
        return [request["request"]["url"] for request in sent if request["documentURL"].startswith("file:")]


@pytest.fixture
def page(browser: webdriver.Chrome) -> Iterator[Page]:
    """Every test also shows that the page logs no error and asks for nothing but itself."""
    opened = Page(browser)
    yield opened
    assert browser.get_log("browser") == []
    assert {url for url in opened.requests() if not url.startswith("data:")} == {browser.current_url}


@pytest.fixture(scope="module")
def markup_trace(split: pathlib.Path, tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    program = tmp_path_factory.mktemp("markup") / "<b>"
    run("objcopy", "--redefine-sym", f"sixty={MARKUP_NAME}", split, program)
    path = program.with_name("markup.kprof")
    record(program, "0.3", flags=["-o", path])
    return path


def test_search_gives_the_share_of_the_stacks_that_match(page: Page, trace: pathlib.Path) -> None:
    page.open("export", trace)
    assert "cpu-clock" in page.text(".facts")
    for query, share in {"SIXTY": 60, "/^(thirty|ten)$/": 40, "/^(main|work|ten)$/": 100, "absent": 0}.items():
        page.search(query)
        assert page.percent("#matched") == pytest.approx(share, abs=4)
    page.search("/(/")
    assert page.text("#matched") == "Not a regular expression"


def test_recursion_counts_once(page: Page) -> None:
    pathlib.Path("recursive.c").write_text("""
        #include "spin.h"
        KEEP void descend(int depth) { if (depth) descend(depth - 1); else SPIN(0.2) }
        int main(void) { descend(50); SPIN(0.2) }
    """)
    record(build(pathlib.Path("recursive.c").resolve(), "recursive"))
    page.open("export")
    page.search("descend")
    assert page.percent("#matched") == pytest.approx(50, abs=5)
    assert page.percent("#functions td:nth-child(3)") == page.percent("#matched")


def test_a_click_zooms_in_the_inverted_graph(page: Page, trace: pathlib.Path) -> None:
    page.open("export", trace)
    page.find("#invert").click()
    page.point_at(0.75, row=1).perform()
    assert page.text("#tooltip").startswith("thirtysplit")
    page.point_at(0.75, row=1).click().perform()
    page.point_at(0.1, row=2).perform()
    assert page.text("#tooltip").startswith("work")
    assert page.percent("#tooltip") == pytest.approx(30, abs=4)
    page.find("#reset").click()
    page.point_at(0.1, row=1).perform()
    assert page.text("#tooltip").startswith("sixty")


def test_the_keyboard_is_enough(page: Page, trace: pathlib.Path) -> None:
    page.open("export", trace)
    page.press("/", "sixty", Keys.ENTER)
    assert page.current() == "sixty"
    page.press(Keys.RIGHT, Keys.ENTER)
    assert page.current() == "thirty" and page.find("#reset").is_enabled()
    page.press(Keys.BACKSPACE)
    assert page.current() == "work"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    assert not page.find("#reset").is_enabled() and page.text("#matched") == ""
    page.press("i", Keys.DOWN, Keys.DOWN, Keys.UP)
    assert page.current() == "sixty"


def test_the_table_sorts_and_points_into_the_graph(page: Page, trace: pathlib.Path) -> None:
    page.open("export", trace)
    page.search("/^(sixty|thirty|ten)$/")
    assert [cell.text for cell in page.all("td.name")] == ["sixty", "thirty", "ten"]
    page.find("th.name button").click()
    assert [cell.text for cell in page.all("td.name")] == ["sixty", "ten", "thirty"]
    page.find("th.name button").click()
    page.find("td.name button").click()
    assert page.current() == "thirty"
    assert page.percent("#matched") == pytest.approx(30, abs=4)


def test_threads_and_events_can_be_chosen(page: Page, split: pathlib.Path) -> None:
    shutil.copy(split, "other")
    record("sh", "-c", f"{split} 0.3; ./other 0.1", flags=["-e", "page-faults"])
    page.open("export")
    threads = Select(page.find("#thread"))
    threads.select_by_index(next(i for i, option in enumerate(threads.options) if option.text.startswith("other")))
    page.search("sixty")
    assert [cell.text for cell in page.all("td.image")] == ["other"]
    Select(page.find("#event")).select_by_visible_text("page-faults")
    assert page.text(".event:not([hidden])").startswith("page-faults")


def test_an_empty_selection_still_gives_pictures(page: Page, trace: pathlib.Path) -> None:
    page.open("export", "--pid", 1, trace)
    page.press("/", "main", Keys.ENTER, Keys.DOWN, Keys.ENTER, "i")
    assert "0 samples" in page.text(".facts") and page.all("td") == []
    ElementTree.fromstring(kprof("export", "--pid", 1, "--format", "svg", trace).stdout)


def test_names_stay_text_in_the_page(page: Page, markup_trace: pathlib.Path) -> None:
    page.open("export", markup_trace)
    page.find("#invert").click()
    page.point_at(0.1, row=1).perform()
    assert page.text("#tooltip div") == page.text("td.name") == MARKUP_NAME
    assert page.all("img, b") == []


def test_names_stay_text_in_the_svg(markup_trace: pathlib.Path) -> None:
    picture = ElementTree.fromstring(kprof("export", "--format", "svg", markup_trace).stdout)
    assert {node.tag.removeprefix(SVG) for node in picture.iter()} == {"svg", "style", "rect", "text", "g", "title"}
    assert any(str(title.text).startswith(MARKUP_NAME) for title in picture.iter(f"{SVG}title"))


def test_widths_in_the_svg_are_shares(trace: pathlib.Path) -> None:
    kprof("export", trace, "-o", "flame.svg")
    picture = ElementTree.parse("flame.svg")
    widths = {str(title.text).split()[0]: float(box.attrib["width"]) for title, box, *_ in picture.iter(f"{SVG}g")}
    shares = [100 * widths[name] / widths["work"] for name in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([60, 30, 10], abs=4)
    assert {"user", "kernel", "module"} <= {text.text for text in picture.iter(f"{SVG}text")}


def test_the_gates_page_leads_to_each_benchmarks_own(page: Page, split: pathlib.Path) -> None:
    git("init", "-q")
    benchmarks = "".join(f'[benchmarks."{name}"]\nrun = "{split} 0.05"\n' for name in ["plain", MARKUP_NAME])
    commit({"kprof.toml": 'repeat = 2\njudge = "memory"\n' + benchmarks})
    kprof("gate", "HEAD")
    page.browser.get(pathlib.Path("kprof-gate/diff.html").resolve().as_uri())
    assert [link.text for link in page.all("#benchmarks a")] == ["plain", MARKUP_NAME] and page.all("img") == []
    page.requests()
    page.all("#benchmarks a")[1].click()
    assert page.text("h1").startswith("Unchanged: no difference in peak memory") and page.all("#benchmarks") == []


def test_the_diff_page_shows_the_verdict_and_both_sides(page: Page, split: pathlib.Path) -> None:
    slower = build("split.c", "slower", "-DTEN=0.8")
    run("objcopy", "--redefine-sym", f"thirty={MARKUP_NAME}", slower)
    record(split, "0.1", flags=["--repeat", "4", "-o", "old.kprof"])
    record(slower, "0.1", flags=["--repeat", "6", "-o", "new.kprof"])
    page.open("diff", "old.kprof", "new.kprof", status=1)
    assert page.text("h1").startswith("Regression: ten")
    assert page.text("#verdicts td") == "regression" and page.all("img") == []
    page.find("#verdicts button").click()
    means = [float(mean) for mean in re.findall(r"([\d.]+) ms", page.text("#current"))]
    assert page.current() == "ten" and means == pytest.approx([10, 80], abs=8)
    Select(page.find("#side")).select_by_visible_text("the old runs")
    page.search("thirty")
    page.press(Keys.ENTER)
    assert page.current() == "thirty" and page.text("#current").endswith("gone")
