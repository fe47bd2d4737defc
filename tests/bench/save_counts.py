#!/usr/bin/python3
"""Renews the counts of real runs that the unit tests of the statistics draw from."""
import collections
import pathlib
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from harness import ROOT, SQLITE, build, kprof, report, sums  # noqa: E402


def save_counts(name, commands, first, trace):
    runs = []
    for _ in range(30):
        for variant, command in commands.items():
            kprof("record", "-e", "cpu-clock", "-F", 3999, "-o", trace, "--", *command)
            runs.append((variant, sums(report(trace), value="samples")))
    totals = sum((counts for _, counts in runs), collections.Counter())
    columns = first + [symbol for symbol, count in totals.most_common() if count >= len(runs) and symbol not in first]
    lines = ["# The variant, and then each function's samples, for each run. save_counts.py writes this."]
    lines += ["\t".join([variant, *(str(counts[symbol]) for symbol in columns)]) for variant, counts in runs]
    (ROOT / "tests/diff" / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        mixed = build("mixed.c", f"{folder}/mixed")
        save_counts("mixed.tsv", {"same": [mixed], "grown": [mixed, 120]}, ["tenth"], f"{folder}/trace")
        save_counts("sqlite.tsv", {"same": SQLITE}, [], f"{folder}/trace")
