#!/usr/bin/python3
"""Measures what Python's frames cost, in Python and in C. Run it as root, on an idle machine."""
import argparse
import os
import pathlib
import shlex
import shutil
import statistics
import sys
import tempfile

from measuring import ROOT, build, check, kprof_record, measure, missed, run

RATE = 999
WITH, WITHOUT = kprof_record("trace", RATE), [*kprof_record("trace", RATE), "--no-python"]
PY_SPY = ["py-spy", "record", "--native", "--rate", RATE, "--format", "raw", "-o", "stacks", "--"]


def ratios(title, rounds, cost_under, ours, theirs, target=None):
    """The machine's speed drifts, so each round gives a ratio of its own, and the two take turns to go first."""
    pairs = []
    for turn in range(rounds):
        step = 1 if turn % 2 else -1
        pairs.append([cost_under(recorder) for recorder in [ours, theirs][::step]][::step])
    low, middle, high = statistics.quantiles([one / other for one, other in pairs], method="inclusive")
    costs = " | ".join(f"{statistics.median(side):.4g}" for side in zip(*pairs))
    check(title, f"{costs} | {middle:.3f} ({low:.3f} to {high:.3f}) | {target or ''}", not target or middle <= target)


def own_figure(*command):
    """py-spy prints beside it, and may fail to reap it."""
    return lambda recorder: next(float(line) for line in run(*recorder, *command, status=None).stdout.splitlines()
                                 if line[:1].isdigit())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="/usr/bin/python3")
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| Measure | With Python's frames | Under --no-python | Ratio, with its quartiles | Target |")
        print("|---|---|---|---|---|")
        for depth, target in [(10, 1.03), (100, 1.08)]:
            job = own_figure(options.python, ROOT / "tests/programs/python/depth.py", depth, 1000)
            ratios(f"Python at depth {depth}, s", options.rounds, job, WITH, WITHOUT, target)
            if shutil.which("py-spy"):
                ratios("The same under py-spy --native, s", 3, job, PY_SPY, WITHOUT)
            else:
                print("| py-spy is not on the PATH; conda-forge has it |")
        gaps = [build("gaps.c", "gaps"), 0.3, 12000]
        ratios("C, cost a sample, ns", options.rounds, own_figure(*gaps), WITH, WITHOUT, 1.05)
        pathlib.Path("script.sh").write_text(shlex.join(map(str, gaps)))
        ratios("The same, started by a script", options.rounds, own_figure("sh", "script.sh"), WITH, WITHOUT)
        ratios("C, start and stop, s", 3 * options.rounds, lambda recorder: measure(*recorder, "true").seconds, WITH,
               WITHOUT, 1.05)
        pathlib.Path("script.sh").write_text("")
        ratios("The same, of a script", options.rounds, lambda recorder: measure(*recorder, "sh", "script.sh").seconds,
               WITH, WITHOUT)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
