#!/usr/bin/python3
"""Measures the HTML page beside speedscope in Chromium, on a million samples in 100,000 stacks. Run it when idle."""
import argparse
import os
import pathlib
import sys
import tempfile

sys.path[:0] = [str(pathlib.Path(__file__).resolve().parents[1] / folder) for folder in ("support", "cli")]
from measuring import check, compare, in_turn, missed, spread  # noqa: E402
from browsers import start_chromium  # noqa: E402
from harness import ROOT, build, kprof, report, run, stacks  # noqa: E402
from selenium.webdriver.common.by import By  # noqa: E402

SPEEDSCOPE = ROOT / "build/npm/node_modules/speedscope/dist/release/index.html"
# Runs SETUP, and gives the page's clock once a frame has been painted after READY came to hold.
TIMER = """const done = arguments[0], start = SETUP;
const poll = () => requestAnimationFrame(() => READY ? setTimeout(() => done(performance.now() - start)) : poll());
poll();"""
STEPS = {
    "Choose a range": "time=0.5,1.5", "Invert": "inverted=1", "Search": "search=step_12",
    "Go to a match": "search=step_12&match=40", "Group by thread": "group=thread", "Hide": "hide=?step_1",
    "Compare two ranges": "time=1,2&against=0,1", "Sort": "sort=function",
}


def milliseconds(browser, ready, setup="0"):
    return browser.execute_async_script(TIMER.replace("READY", ready).replace("SETUP", setup))


def open_ours(browser):
    """From the start of the navigation."""
    browser.get("about:blank")
    browser.get(pathlib.Path("page.html").resolve().as_uri())
    return milliseconds(browser, "document.querySelector('#functions td')")


def open_speedscope(browser):
    """Only from when it is handed the file, with its own code loaded already."""
    browser.get("about:blank")
    browser.get(SPEEDSCOPE.as_uri())
    milliseconds(browser, "document.querySelector('input[type=file]')")
    browser.execute_script("addEventListener('change', () => { window.handed = performance.now(); }, true)")
    browser.find_element(By.CSS_SELECTOR, "input[type=file]").send_keys(os.path.abspath("profile.folded"))
    return milliseconds(browser, "document.body.innerText.includes('Left Heavy')", "window.handed")


def time_step(browser, view):
    open_ours(browser)
    return milliseconds(browser, "true", f"[performance.now(), location.hash = '{view}'][0]")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of each measurement")
    rounds = parser.parse_args().rounds
    run(ROOT / "scripts/install-packages", "bench")
    assert SPEEDSCOPE.exists(), "scripts/test installs speedscope"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        program = build("many_stacks.c", "many_stacks", "-fno-omit-frame-pointer")
        kprof("record", "-q", "-e", "page-faults", "-c", 1, "-m", 16384, "--call-graph", "dwarf,2048", "-o", "trace",
              "--", program, 100_000, 10)
        assert report("trace")["samples"] >= 1_000_000 and len(stacks("trace")) >= 100_000
        kprof("export", "trace", "-o", "page.html")
        # Its easiest input: with the samples' times, in its own format, it crashes the tab.
        kprof("export", "trace", "--count", "samples", "-o", "profile.folded")
        ours, theirs = (os.path.getsize(name) / 1e6 for name in ("page.html", "profile.folded"))
        print("| Measure | kprof | speedscope | Ratio | Target |\n|---|---|---|---|---|")
        check("File, MB", f"{ours:.1f} | {theirs:.1f} | {ours / theirs:.3f} | 10 MB", ours < 10)
        with start_chromium(pathlib.Path(folder, "browser")) as browser:
            browser.set_script_timeout(300)
            compare("Open, ms", *in_turn(rounds, lambda: open_ours(browser), lambda: open_speedscope(browser)), 1)
            for title, view in STEPS.items():
                print(f"| {title}, ms | {spread([time_step(browser, view) for _ in range(rounds)])} | | | |")
    print(f"Missed: {'; '.join(missed)}" if missed else "Every target holds.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
