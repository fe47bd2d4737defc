"""The HTML page of a profile, in real browsers: its graph, search, table and address."""
import pathlib
import re

import pytest
from selenium.webdriver import Keys

from harness import compile_text, kprof, record, report, sums
from page import Page, in_both_browsers, perf_text

THIN = 5000


def open_folded(page: Page, stacks: dict[str, int]) -> None:
    pathlib.Path("stacks.folded").write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    page.open("export", "stacks.folded")


def open_thin(page: Page) -> None:
    """Of 100,000 samples, 85% are in frames too thin to draw. 0.8% are in 32 frames of `rand`, beneath those."""
    stacks = {f"main;next;thin_{number}": 17 for number in range(32, THIN)} | {"main;next;wide": 14744}
    open_folded(page, stacks | {f"main;next;thin_{number};rand": 25 for number in range(32)})


def open_small(page: Page) -> None:
    open_folded(page, {"main;parse;lex": 40, "main;parse": 10, "main;emit;write": 25, "main;emit;lex": 5, "other": 20})


@in_both_browsers
def test_search_gives_the_share_of_the_stacks_that_match(page: Page, trace: pathlib.Path) -> None:
    page.open("export", trace)
    assert "cpu-clock" in page.text(".facts")
    for query, share in {"SIXTY": 60, "/^(thirty|ten)$/": 40, "/^(main|work|ten)$/": 100, "absent": 0}.items():
        page.search(query)
        assert page.percent("#matched") == pytest.approx(share, abs=4)
    page.search("/(/")
    assert page.text("#matched") == "Not a regular expression"


def test_spaces_around_a_search_change_nothing(page: Page) -> None:
    open_small(page)
    for query in ["lex ", " /^lex$/ "]:
        page.search(query)
        assert page.text("#matched") == "1 function: 45.00%, 45 samples" and page.get("#search", "value") == query


@in_both_browsers
def test_as_much_of_a_bar_is_marked_as_matches_in_it_or_below(page: Page) -> None:
    open_thin(page)
    for query, share in {"rand": 0.8, "thin_4999": 0.02, "/^thin_1...$/": 17, "next": 100}.items():
        page.search(query)
        assert page.percent("#matched") == share and page.marked_share() == pytest.approx(share, abs=0.2)
    page.click("#invert")
    page.search("/^thin_(1...|[0-9]|1.)$/")
    assert page.percent("#matched") == 17.5 and page.marked_share() == pytest.approx(17.5, abs=0.3)


@in_both_browsers
def test_thin_matches_are_zoomed_to_and_counted(page: Page) -> None:
    open_thin(page)
    page.press("/", "rand", Keys.ENTER)
    assert (page.current(), page.text("#position")) == ("rand", "1 of 32") and page.marked_share() > 9
    callers = set()
    for key, position in [("n", 2), ("n", 3), ("p", 2), ("p", 1), ("p", 32), ("n", 1)]:
        page.press(key)
        assert page.text("#position") == f"{position} of 32"
        callers.add(page.tooltip_at(0.01, row=3)[0])
    assert len(callers) == 4


@pytest.mark.parametrize("inverted", [False, True])
def test_a_row_leads_to_its_thin_frame(page: Page, inverted: bool) -> None:
    open_thin(page)
    if inverted:
        page.click("#invert")
    page.click("#functions button", "thin_40")
    assert (page.current(), page.text("#position")) == ("thin_40", "1 of 1") and page.marked_share() > 9
    assert page.names()[0] == "wide", "the table must stay as it is under the pointer"


@in_both_browsers
def test_a_bar_tells_its_share_and_leads_in(page: Page) -> None:
    open_thin(page)
    assert page.tooltip_at(0.6, row=3)[::2] == ["5,000 narrow frames", "85.26%, 85,256 samples"]
    page.click_at(page.in_graph(0.6, row=3))
    assert page.percent("#current") == 85.26 and "wide" not in page.names()
    page.click_at(page.in_graph(0.55, row=3))
    name, _, cost = page.tooltip_at(0.5, row=3)
    assert name.startswith("thin_") and cost == "0.02%, 17 samples"
    page.reload()
    assert page.tooltip_at(0.5, row=3)[0] == name


def test_a_librarys_name_finds_all_its_frames(page: Page) -> None:
    stacks = [["deflate (/lib/libz.so.1)"]] * 5 + [["[unknown] (/lib/libz.so.1)"]] * 2 + [["libz_wrapper (/bin/app)"]]
    page.open("export", perf_text(("app", 7, 7, 0.001 * step, [*stack, "main (/bin/app)"])
                                  for step, stack in enumerate(stacks + [[]] * 2)))
    for query, expected in {"libz": "3 functions, with all of libz.so.1: 80.00%", "image:libz": ": 70.00%",
                            "name:libz": "1 function: 10.00%", "libz*": "not a glob"}.items():
        page.search(query)
        assert expected in page.text("#matched")


def test_recursion_counts_once(page: Page) -> None:
    open_folded(page, {"main;a;b;a;b;a;a": 30, "main;a;b;c": 20, "main": 50})
    page.click("#functions button", "a")
    assert (page.percent("#self"), page.percent("#total")) == (30, 50)
    assert page.rows("#callers") == [["50.00%", "main"], ["30.00%", "b"], ["30.00%", "a"]]
    assert page.rows("#callees") == [["50.00%", "b"], ["30.00%", "a"]]


@in_both_browsers
def test_callers_and_callees_lead_on(page: Page) -> None:
    open_small(page)
    assert page.text("#subject") == "lex" and page.rows("#callers") == [["40.00%", "parse"], ["5.00%", "emit"]]
    page.click("#callers button", "emit")
    assert page.current() == "emit" and page.rows("#callees") == [["25.00%", "write"], ["5.00%", "lex"]]


@pytest.mark.parametrize("kind, name", [("focus", "emit"), ("exclude", "parse"), ("hide", "lex"), ("hide", "other")])
def test_filters_agree_with_report(page: Page, kind: str, name: str) -> None:
    open_small(page)
    whole = page.self_shares()
    page.click("#functions button", name)
    page.click(f"#{kind}")
    expected = report(f"--{kind}", name, "stacks.folded")
    assert page.self_shares() == pytest.approx(dict(+sums(expected)), abs=0.006) and page.self_shares() != whole
    assert f": {expected['samples']} samples" in page.text(".facts")
    page.reload()
    page.click("#filters button", f"{kind}: {name}")
    assert page.self_shares() == whole


def test_a_search_can_be_a_filter(page: Page) -> None:
    open_small(page)
    page.search("/^(lex|write)$/")
    page.click("#hide-found")
    assert page.self_shares() == {"parse": 50, "emit": 30, "other": 20}


def test_a_filter_says_what_cut_stacks_kept_from_it(page: Page) -> None:
    open_folded(page, {"main;parse;lex": 7, "[cut];lex": 3})
    page.click("#functions button", "parse")
    page.click("#focus")
    assert "the outer frames of 3 stacks" in page.text(".facts")
    page.travel(-1)
    page.click("#exclude")
    assert "3 stacks cut short of the root (100.0%)" in page.text(".facts")


def test_samples_without_callers_are_said_to_be_so(page: Page) -> None:
    open_folded(page, {"main": 1, "work": 9})
    assert "no callers" in page.text("#cautions")
    open_small(page)
    assert page.text("#cautions") == ""


def test_overloads_have_their_arguments(page: Page) -> None:
    open_folded(page, {"main;work(int)": 3, "main;work(double)": 2, "main;rest(int)": 1})
    assert page.names() == ["work(int)", "work(double)", "rest", "main"]


def test_a_match_below_an_inverted_zoom_counts_even_after_one_above(page: Page) -> None:
    open_folded(page, {"main;a;x;a;b": 2, "main;c": 1})
    page.click("#invert")
    page.click_at(page.in_graph(0.1, row=3))
    page.search("/^a$/")
    assert page.current() == "x" and page.text("#position") == "1 frame"


def test_source_lines_are_there_only_when_asked_for(page: Page) -> None:
    record(compile_text("lines", """
        KEEP void first(void) { SPIN(0.3) }
        KEEP void second(void) { SPIN(0.1) }
        int main(void) {
            first();  // <b>
            second();
            return 0;
        }
    """))
    page.open("export")
    assert page.text("#source") == "" and "--source" in page.text("#no-source")
    page.open("export", "--source")
    page.click("#functions button", "main")
    lines = {int(number): (total, text) for _, total, number, text in page.rows("#lines")[1:]}
    assert lines[4][1] == "    first();  // <b>" and lines[6] == ("", "    return 0;")
    assert [float(lines[number][0][:-1]) for number in (4, 5)] == pytest.approx([75, 25], abs=4)
    page.search("/^(first|second)$/")
    page.click("#hide-found")
    page.click("#functions button", "main")
    assert [float(row[0][:-1]) for row in page.rows("#lines")[1:] if row[0]][:2] == pytest.approx([75, 25], abs=6)
    assert "only the html page" in kprof("export", "--source", "-o", "flame.svg", status=2).stderr


def test_a_click_zooms_in_the_inverted_graph(page: Page) -> None:
    open_small(page)
    page.click("#invert")
    page.click_at(page.in_graph(0.1, row=1))
    assert page.tooltip_at(0.95, row=2)[::2] == ["emit", "5.00%, 5 samples"]
    assert page.self_shares() == {"lex": 45}
    page.click("#reset")
    assert page.tooltip_at(0.5, row=1)[0] == "write"


@in_both_browsers
def test_the_table_follows_a_zoom_which_inverting_twice_keeps(page: Page) -> None:
    open_small(page)
    page.click_at(page.in_graph(0.6, row=2))
    for _ in range(2):
        assert page.current() == "emit" and page.self_shares() == {"write": 25, "lex": 5}
        assert "zoom on emit" in page.text("#caption")
        page.press("ii")


@in_both_browsers
def test_a_double_click_is_one_zoom(page: Page) -> None:
    """The graph scrolls with the zoom, which brings another frame under the pointer."""
    open_folded(page, {";".join(f"depth_{depth}" for depth in range(1, 60)): 1})
    page.click_at(page.in_graph(0.5, row=17), times=2)
    assert page.current() == "depth_17" and page.get("#graph", "scrollTop") > 0
    page.travel(-1)
    assert page.current() == "all"


def test_the_keyboard_is_enough(page: Page) -> None:
    open_small(page)
    page.press("/", "parse", Keys.ENTER)
    assert page.current() == "parse"
    page.press(Keys.RIGHT, Keys.ENTER)
    assert page.current() == "emit" and not page.get("#reset", "disabled")
    page.press(Keys.BACKSPACE)
    assert page.current() == "main"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    assert page.get("#reset", "disabled") and page.text("#matched") == ""
    page.press("i", Keys.DOWN, Keys.DOWN, Keys.UP)
    assert page.current() == "lex"
    page.press("x")
    assert page.text("#filters") == "exclude: lex"


@in_both_browsers
def test_the_table_starts_from_the_top_and_grows_in_small_steps(page: Page) -> None:
    open_thin(page)
    for _ in range(4):
        page.click("#more")
    assert len(page.names()) == 1000 and page.get("#functions", "parentElement.scrollTop") > 0
    page.click("#functions th button", "Function")
    assert page.names()[:3] == ["main", "next", "rand"] and page.get("#functions", "parentElement.scrollTop") == 0
    page.click("#functions th button", "Function")
    page.click("#more")
    page.search("thin")
    assert page.names()[0] == "thin_999" and page.get("#functions", "parentElement.scrollTop") == 0


def test_very_deep_stacks_can_be_explored(page: Page) -> None:
    open_folded(page, {";".join(["main", *["a", "b"] * 1500, "end"]): 1, "main;wide": 9999})
    page.click("#functions button", "end")
    page.get("#graph", "focus()")
    page.press(Keys.ENTER)
    page.reload()
    assert page.current() == "end" and page.self_shares() == {"end": 0.01}


def test_an_address_that_does_not_fit_is_explained(page: Page) -> None:
    open_small(page)
    page.visit("page.html", "#event=cycles&thread=tid:5&time=1,2&focus=abc&zoom=abc&function=abc&hide=?/(/&group=x")
    assert len(page.texts("#notices li")) == 8 and page.self_shares()["lex"] == 45


@pytest.mark.parametrize("width", [420, 600, 800])
def test_a_narrow_window_shows_names_and_shares(page: Page, width: int) -> None:
    page.browser.resize(width)
    name = "a_rather_long_name_" * 6
    page.open("export", perf_text([("app", 7, 7, 0, [f"{name} (/lib/lib{name}.so)", "main (/bin/app)"])]))
    assert page.names()[0] == name and page.texts("#functions td")[0] == "100.00%"
    assert page.clipped("#functions td:is(.number, .name), #details :is(td, h3, dd), .bar > *, .facts") == []


def test_without_scripts_the_top_functions_and_a_graph_remain(page: Page, trace: pathlib.Path) -> None:
    kprof("export", trace, "-o", "page.html")
    page.visit_without_scripts("page.html")
    assert "cpu-clock" in page.text(".facts") and page.text("main") == ""
    assert page.texts(".still td.name")[:3] == ["sixty", "thirty", "ten"]
    assert page.percent(".still td") == pytest.approx(sums(report(trace))["sixty"], abs=0.006)
    shares = [100 * page.still_width(name) / page.still_width("work") for name in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([60, 30, 10], abs=4)


def test_a_damaged_page_falls_back_to_its_still_picture(page: Page, trace: pathlib.Path) -> None:
    whole = kprof("export", trace, "--format", "html").stdout
    pathlib.Path("page.html").write_text(re.sub(r'(text/plain">.{200}).{8}', r"\1AAAABBBB", whole))
    page.visit("page.html")
    assert "damaged" in page.text("#faults") and page.texts(".still td.name")[0] == "sixty"
