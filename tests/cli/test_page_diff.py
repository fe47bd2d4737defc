"""The pages of `diff` and `gate`, in real browsers."""
import pathlib

import pytest

from browsers import Chromium
from harness import commit, git, kprof, needs_kernel, wait_until
from page import MARKUP_NAME, Page, in_both_browsers, perf_text

PATH = ["main", *(f"a_long_step_on_the_way_{step}" for step in range(4)), "culprit"]


def write_diff() -> None:
    """The culprit's own cost triples, and that with its callee doubles. Another function goes."""
    path = ";".join(PATH)
    steady = f"{path};callee 1000\nmain;steady 3000\n"
    pathlib.Path("old.folded").write_text(f"{steady}{path} 1000\nmain;{MARKUP_NAME[:-1]} 900\n")
    pathlib.Path("new.folded").write_text(f"{steady}{path} 3000\n")
    kprof("diff", "old.folded", "new.folded", "-o", "page.html", status=1)


@in_both_browsers
def test_a_blamed_function_has_the_verdicts_figure_and_its_total(page: Page) -> None:
    write_diff()
    page.visit("page.html")
    assert page.text("h1").startswith("Regression: culprit +200%")
    page.click(".verdicts button", "culprit")
    assert page.current() == "culprit"
    assert page.text("#matched") == "culprit: self 1,000 → 3,000, +200%; with what it calls 2,000 → 4,000, +100%"


@in_both_browsers
def test_a_function_that_is_gone_is_shown_in_the_old_widths(page: Page) -> None:
    write_diff()
    page.visit("page.html")
    page.click(".verdicts button", MARKUP_NAME[:-1])
    assert page.get("#widths", "value") == "old" and page.text("#current").endswith("gone")
    assert page.marked_share() == pytest.approx(100 * 900 / 5900, abs=1)
    assert page.get("html", "querySelectorAll('img').length") == 0


@pytest.mark.parametrize("width", [420, 600, 800])
def test_a_narrow_window_shows_the_path_to_its_end(page: Page, width: int) -> None:
    write_diff()
    page.browser.resize(width)
    page.visit("page.html")
    assert page.text(".path").endswith("culprit")
    assert page.clipped(".verdicts :is(td, .path), #functions td:is(.number, .name), #details td") == []


@pytest.mark.parametrize("names, top", [(["cc", "ld", "cc", "ld"], "cc"), (["old", "ld", "new", "ld"], "_start")])
def test_programs_are_apart_if_both_sides_have_them(page: Page, names: list[str], top: str) -> None:
    for side, (chief, other) in {"old": names[:2], "new": names[2:]}.items():
        samples = [(chief, 7, 7, 0, ["_start (/a)"])] * 3 + [(other, 8, 8, 0, ["_start (/a)"])]
        pathlib.Path(perf_text(samples)).rename(side)
    page.open("diff", "old", "new")
    assert page.tooltip_at(0.5, row=1)[0] == top


@needs_kernel
def test_a_blamed_wait_has_the_verdicts_figure_beside_its_cpu_time(page: Page, phases: pathlib.Path) -> None:
    page.open("diff", "--run", "--repeat", 3, "--judge", "elapsed", f"{phases} a20 s10", f"{phases} a20 s300", status=1)
    page.click(".verdicts button")
    assert f"waits {page.texts('.before')[0]} → {page.texts('.after')[0]}; in CPU time, self" in page.text("#matched")


def test_without_scripts_the_verdict_remains(page: Page) -> None:
    write_diff()
    page.visit_without_scripts("page.html")
    assert page.text("h1").startswith("Regression") and page.texts(".verdicts td")[0] == "regression"
    assert page.texts(".still td")[:2] == ["1,000 → 3,000, +200%", "culprit"]
    assert page.text(".still svg:has(> .slower) > text").split()[-1] == "culprit"
    assert page.still_width("culprit") / page.still_width("main") == pytest.approx(4 / 7, abs=0.01)


@in_both_browsers
def test_the_gates_page_holds_every_benchmark(page: Page, split: pathlib.Path, phases: pathlib.Path) -> None:
    git("init", "-q")
    runs = {"plain": f"{split} 0.05", MARKUP_NAME: f"{phases} a50"}
    benchmarks = "".join(f'[benchmarks."{name}"]\nrun = "{command}"\n' for name, command in runs.items())
    commit({"kprof.toml": 'repeat = 2\njudge = "memory"\n' + benchmarks})
    kprof("gate", "HEAD")
    # As when it is sent to someone without the files beside it.
    pathlib.Path("kprof-gate/diff.html").rename("page.html")
    page.visit("page.html")
    assert page.texts("#benchmarks a") == list(runs) and page.get("html", "querySelectorAll('img').length") == 0
    for name, function in [(MARKUP_NAME, "phase_a"), ("plain", "sixty")]:
        page.click("#benchmarks a", name)
        wait_until(lambda: page.text("h2").startswith(name))
        assert {"phase_a", "sixty"} & set(page.names()) == {function}
    assert "the kernel's account of the CPU time; the graph adds up samples" in page.text(".notes")
    page.travel(-1)
    page.reload()
    assert page.text("h2").startswith(MARKUP_NAME) and "phase_a" in page.names()
    if isinstance(page.browser, Chromium):
        page.visit_without_scripts("page.html")
        assert len(page.texts("h2")) == len(page.texts(".still > svg")) == 2
