#!/usr/bin/python3
"""Measures the error rates of `kprof diff --run` on fresh recordings. With --save, renews the unit test's counts."""
import argparse
import collections
import json
import pathlib
import shlex
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from harness import ROOT, SQLITE, build, kprof, report, sums  # noqa: E402


def compare(old, new, comparisons):
    verdicts, blamed = collections.Counter(), collections.Counter()
    for _ in range(comparisons):
        result = json.loads(kprof("diff", "--run", "--repeat", 5, "--format", "json", old, new, status=None).stdout)
        verdicts[result["verdict"]] += 1
        if result["rows"][0]["verdict"] == "regression":
            blamed[result["rows"][0]["symbol"]] += 1
    return f"{dict(verdicts)}, first blamed: {dict(blamed)}"


def save_counts(name, commands, first, trace):
    runs = []
    for _ in range(30):
        for variant, command in commands.items():
            kprof("record", "-e", "cpu-clock", "-F", 3999, "-o", trace, "--", *command)
            runs.append((variant, sums(report(trace), value="samples")))
    totals = sum((counts for _, counts in runs), collections.Counter())
    columns = first + [symbol for symbol, count in totals.most_common() if count >= len(runs) and symbol not in first]
    lines = ["# The variant, and then each function's samples, for each run. calibrate.py --save writes this."]
    lines += ["\t".join([variant, *(str(counts[symbol]) for symbol in columns)]) for variant, counts in runs]
    (ROOT / "tests/diff" / name).write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=40)
    parser.add_argument("--save", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        mixed = build("mixed.c", f"{folder}/mixed")
        if options.save:
            save_counts("mixed.tsv", {"same": [mixed], "grown": [mixed, 120]}, ["tenth"], f"{folder}/trace")
            save_counts("sqlite.tsv", {"same": SQLITE}, [], f"{folder}/trace")
            return
        sqlite = shlex.join(SQLITE)
        for title, old, new, part in [
            ("benchmark, unchanged", mixed, mixed, 1),
            ("sqlite3, unchanged", sqlite, sqlite, 1),
            ("a tenth +20%", mixed, f"{mixed} 120", 1),
            ("largest function -70%", mixed, f"{mixed} 100 30", 4),
            ("everything +10%", mixed, f"{mixed} 100 100 110", 4),
        ]:
            print(f"{title}: {compare(old, new, options.comparisons // part)}", flush=True)


if __name__ == "__main__":
    main()
