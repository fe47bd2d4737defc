#!/usr/bin/python3
"""Measures this kprof beside another build of it, turn by turn, on the workloads of bench.py."""
import argparse
import os
import pathlib
import statistics
import tempfile

from measuring import KPROF, kprof_record, measure
from workloads import recorder_cost, repeated, workloads


def show(title, rounds, cost_of):
    """The machine's speed drifts, so each round gives a ratio of its own, and the builds take turns to go first."""
    pairs = []
    for turn in range(rounds):
        costs = {side: cost_of(side) for side in [["this", "other"], ["other", "this"]][turn % 2]}
        pairs.append((costs["this"], costs["other"]))
    ours, theirs = map(statistics.median, zip(*pairs))
    low, middle, high = statistics.quantiles([this / other for this, other in pairs], method="inclusive")
    print(f"| {title} | {ours:.4g} | {theirs:.4g} | {middle:.2f} ({low:.2f} to {high:.2f}) |", flush=True)


def compare_on(name, command, builds, options):
    command = repeated(command, options.samples)

    sizes = {side: [] for side in builds}

    def record(side):
        cpu, size, _ = recorder_cost([builds[side], *kprof_record(side)[1:]], command, side)
        sizes[side].append(size)
        return cpu

    show(f"{name}: recorder's CPU a sample, µs", options.recordings, record)
    show(f"{name}: bytes a sample", options.recordings, lambda side: sizes[side].pop())
    # Both read what the other build wrote, so that their input is the same.
    for title, words in [("report -g", ["report", "-g", "other"]), ("diff", ["diff", "other", "other"])]:
        show(f"{name}: {title}, s", options.rounds, lambda side: measure(builds[side], *words).seconds)
    show(f"{name}: report -g, MB", 2, lambda side: measure(builds[side], "report", "-g", "other").megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=lambda path: pathlib.Path(path).resolve(), help="an earlier kprof executable")
    parser.add_argument("only", nargs="*", help="of the workloads (default: all)")
    parser.add_argument("--samples", type=int, default=50_000, help="in each recording of a workload")
    parser.add_argument("--recordings", type=int, default=4, help="of each workload, by each build")
    parser.add_argument("--rounds", type=int, default=20, help="of each other measurement")
    options = parser.parse_args()
    builds = {"this": KPROF, "other": options.other}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| Measure | This build | The other | Ratio, with its quartiles |\n|---|---|---|---|")
        show(
            "start and stop, s",
            options.rounds,
            lambda side: measure(builds[side], *kprof_record(side)[1:], "true").seconds,
        )
        for name, command in workloads().items():
            if name in (options.only or [name]):
                compare_on(name, command, builds, options)


if __name__ == "__main__":
    main()
