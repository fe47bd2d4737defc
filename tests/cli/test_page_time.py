"""The page's timeline and its choice of threads, against `report`."""
import pathlib
import re
import shutil

import pytest
from selenium.webdriver import Keys

from harness import kprof, needs_kernel, record, report, sums
from page import Page, in_both_browsers, perf_text


@pytest.fixture(scope="module")
def mixed(phases: pathlib.Path, tree: pathlib.Path, tmp_path_factory: pytest.TempPathFactory) -> pathlib.Path:
    """Two events of three programs, one of them with two busy threads."""
    folder = tmp_path_factory.mktemp("mixed")
    shutil.copy(phases, folder / "other")
    record("sh", "-c", f"{phases} a200 b200; ./other c150; {tree} ledger '{{s100000}}s200000'",
           flags=["-e", "page-faults:1", "-o", "mixed.kprof"], cwd=folder)
    return folder / "mixed.kprof"


def steady() -> str:
    """For one second `early` has the CPU. For the next two, `late` has three quarters of it."""
    return perf_text(("app", 7, 7, step / 1000, [f"{'late' if step >= 1000 and step % 4 else 'early'} (/bin/app)",
                                                 "main (/bin/app)"]) for step in range(3000))


def labels(page: Page, selector: str) -> dict[str, str]:
    """By their last name: a sample may or may not strike between the shell's fork and exec."""
    return {label.removeprefix("sh → "): label for label in page.texts(selector)}


def assert_as_report(page: Page, *arguments: object) -> None:
    """The heading, line by line, and the share of every function."""
    heading = kprof("report", *arguments).stdout.partition("\n\n")[0].splitlines()
    shared = re.compile(r"(?!Missing|Time|Thread|Process)")
    assert list(filter(shared.match, page.texts(".facts li"))) == list(filter(shared.match, heading))
    expected = +sums(report("-s", "symbol,image", "-t", 0, *arguments))
    shown = page.self_shares()
    assert len(expected) > 0 and all(abs(shown.get(name, 0) - expected[name]) < 0.03 for name in {*shown, *expected})


@in_both_browsers
def test_a_dragged_range_is_what_report_gives_for_it(page: Page, mixed: pathlib.Path) -> None:
    page.open("export", mixed)
    whole = page.text(".facts")
    page.drag(0.15, 0.6)
    assert_as_report(page, "--time", page.get("#time", "value"), mixed)
    assert page.text(".facts") != whole and page.text("#current").split(", ")[-1] in page.text(".facts")
    page.drag(0.5, 0.5)
    assert page.text(".facts") == whole


def test_a_drag_selects_the_time_under_it(page: Page) -> None:
    page.open("export", steady())
    page.drag(2 / 3, 1 / 3)
    assert [float(end) for end in page.get("#time", "value").split(",")] == pytest.approx([1, 2], abs=0.01)
    page.click("#magnify")
    page.drag(0.25, 0.5)
    assert [float(end) for end in page.get("#time", "value").split(",")] == pytest.approx([1.25, 1.5], abs=0.01)


def test_a_range_holds_its_start_but_not_its_end(page: Page) -> None:
    page.open("export", steady())
    for text, samples in {"0.999,1.002": 3, ",0.01": 10, "2.99,": 10, "7,8": 0, "2,1": 3000, "soon": 3000}.items():
        page.fill("#time", text, Keys.ENTER)
        assert f": {samples:,} samples" in page.text(".facts")
        assert (page.text("#notices") != "") == (samples in (0, 3000))


def test_millions_of_samples_have_coarser_times_and_exact_figures_for_them(page: Page) -> None:
    with open("samples.txt", "w") as samples:
        samples.writelines(f"app 7 {5 + step / 1e5:.6f}: 1 cycles: 1 f{step // 500_000} (/a)\n"
                           for step in range(2_000_100))
    page.open("export", "samples.txt")
    page.fill("#time", "4.5499,5.9501", Keys.ENTER)
    assert "Time: 4.5 s to 6 s, in steps of 50 ms" in page.texts(".facts li")
    assert "150,000 samples" in page.text(".facts") and page.self_shares() == {"f1": 66.67, "f0": 33.33}


@in_both_browsers
def test_a_thread_is_what_report_gives_for_it_in_every_event(page: Page, mixed: pathlib.Path) -> None:
    tid = report("-s", "tid", "--comms", "other", mixed)["rows"][0]["tid"]
    page.open("export", mixed)
    label = labels(page, "#tracks button")[f"other {tid}"]
    page.choose("#thread", label)
    assert f"Thread: {label}" in page.texts(".facts li")
    assert_as_report(page, "--tid", tid, mixed)
    page.choose("#event", "page-faults")
    assert page.get("#thread", "value") == f"tid:{tid}"
    assert_as_report(page, "--tid", tid, "-e", "page-faults", mixed)


def test_each_process_and_busy_thread_has_a_track(page: Page, mixed: pathlib.Path) -> None:
    pid, tid = [row["tid"] for row in report("-s", "tid", "--comms", "tree", mixed)["rows"]]
    page.open("export", mixed)
    tracks = labels(page, "#tracks button")
    assert {"all", "phases", "other", "tree"} <= {label.split()[0] for label in tracks}
    assert list(labels(page, "#tracks .thread")) == [f"tree {pid}", f"tree {tid}"]
    page.click("#tracks button", tracks[f"tree {pid}"])
    assert_as_report(page, "--pid", pid, mixed)
    page.click("#tracks button", f"tree {tid}")
    assert_as_report(page, "--tid", tid, mixed)


def test_a_track_shows_when_its_process_ran(page: Page) -> None:
    page.open("export", perf_text((name, pid, pid, step / 1000, ["main (/bin/app)"]) for name, pid, steps in
                                  [("long", 7, range(2000)), ("short", 8, range(1000, 1500))] for step in steps))
    alphas = page.pixels("#plot canvas", """const row = Math.round(height * 5 / 6);
        return Array.from({length: width}, (unused, column) => data[4 * (row * width + column) + 3])""")
    columns = [column / len(alphas) for column, alpha in enumerate(alphas) if alpha > 0]
    assert page.texts("#tracks button") == ["all", "long 7", "short 8"]
    assert [columns[0], columns[-1]] == pytest.approx([0.5, 0.75], abs=0.01)


@needs_kernel
@pytest.mark.parametrize("event", ["wall", "off-cpu"])
def test_a_range_takes_its_part_of_a_wait(page: Page, phases: pathlib.Path, event: str) -> None:
    record(phases, "a100", "s400", "b100", flags=["--wall", "--off-cpu"])
    page.open("export", "-e", event)
    page.fill("#time", "0.05,0.3", Keys.ENTER)
    assert_as_report(page, "-e", event, "--time", "0.05,0.3")
    assert "--waits kernel" in page.text("#cautions")
    page.open("export", "-e", event, "--waits", "kernel")
    assert_as_report(page, "-e", event, "--waits", "kernel")


def test_a_thread_that_ran_two_programs_has_both_names(page: Page) -> None:
    page.open("export", perf_text(("sh" if step < 6 else "app", 7, 7, step / 1000, ["main (/a)"])
                                  for step in range(10)))
    assert page.texts("#tracks button") == ["sh → app 7"]
    page.search("app")
    assert "choose it under Thread" in page.text("#matched")
    page.choose("#thread", "every app")
    assert ": 4 samples" in page.text(".facts")


def test_a_zoom_on_a_bar_ends_with_its_selection(page: Page) -> None:
    frames = ["wide"] * 500 + [f"thin_{number}" for number in range(3000)]
    page.open("export", perf_text(("app", 7, 7, step / 1000, [f"{name} (/a)", "main (/a)"])
                                  for step, name in enumerate(frames)))
    page.click_at(page.in_graph(0.6, row=2))
    assert page.text("#current").startswith("3,000 narrow frames")
    page.fill("#time", "0.5,0.504", Keys.ENTER)
    assert page.current() == "main" and page.self_shares() == {f"thin_{number}": 25 for number in range(4)}


@in_both_browsers
def test_two_ranges_are_compared_by_their_rates(page: Page) -> None:
    page.open("export", steady())
    page.fill("#time", "0,1", Keys.ENTER)
    page.click("#compare")
    page.fill("#time", "1,3", Keys.ENTER)
    assert "1,000 samples, 1.00 s; its costs are scaled to B's length, ×2" in page.text(".facts")
    rows = {row[-1]: row[:3] for row in page.rows()}
    assert rows["late"] == ["0.0 ms", "1.50 s", "+1.50 s"] and rows["early"] == ["2.00 s", "500.0 ms", "-1.50 s"]
    page.click("#compare")
    assert page.self_shares() == {"late": 75, "early": 25}


def test_stacks_are_grouped_by_program_process_or_thread(page: Page) -> None:
    threads = [("cc", 7, 7)] * 4 + [("cc", 7, 8)] * 3 + [("cc", 9, 9)] * 2 + [("ld", 10, 10)]
    page.open("export", perf_text((*thread, step / 1000, ["work (/lib/libc.so.6)", "_start (/lib/libc.so.6)"])
                                  for step, thread in enumerate(threads)))
    assert page.tooltip_at(0.95, row=1)[0] == "ld"
    for group, name, share in [("process", "cc 7", 70), ("thread", "cc 8", 30), ("nothing", "_start", 100)]:
        page.choose("#group", group)
        assert page.tooltip_at(0.5, row=1)[0] == name and page.percent("#tooltip") == share
    page.choose("#group", "thread")
    page.click("#invert")
    assert [page.tooltip_at(0.5, row)[0] for row in (1, 2, 3)] == ["cc 8", "work", "_start"]
    page.click("#functions button", "_start")
    assert page.text("#position") == "1 of 4" and sorted(page.names()) == ["_start", "work"]


@in_both_browsers
def test_back_forward_and_reload_restore_controls_and_picture(page: Page, mixed: pathlib.Path) -> None:
    def state() -> list[object]:
        controls = [page.get(f"#{name}", "value") for name in ("event", "thread", "time", "search")]
        page.get("#graph", "blur()")
        return [controls, page.get("#invert", "checked"), page.text(".facts"), page.text("#current"), page.names(),
                page.get("#graph canvas", "toDataURL()")]

    page.open("export", mixed)
    states = [state()]
    phases, = [label for name, label in labels(page, "#tracks button").items() if name.startswith("phases")]
    for step in [lambda: page.choose("#event", "page-faults"), lambda: page.click("#invert"),
                 lambda: page.choose("#event", "cpu-clock"),
                 lambda: page.choose("#thread", phases), lambda: page.drag(0.05, 0.5), lambda: page.search("_a"),
                 lambda: page.click_at(page.in_graph(0.01, row=2))]:
        step()
        states.append(state())
        assert states[-1] != states[-2]
    page.reload()
    assert state() == states[-1]
    for steps, expected in [(-1, each) for each in states[-2::-1]] + [(1, each) for each in states[1:]]:
        page.travel(steps)
        assert state() == expected
