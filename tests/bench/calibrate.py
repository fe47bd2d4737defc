#!/usr/bin/python3
"""Measures the error rates of `kprof diff --run` on fresh runs, beside a bursty neighbour. Exits with 1 for a miss."""
import argparse
import collections
import concurrent.futures
import json
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from harness import build, kprof, run  # noqa: E402

QUERY = """CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {0})
SELECT i * 7919 % {0} AS k, printf('%x', i * 2654435761) AS s FROM n;
CREATE INDEX by_k ON t(k); SELECT count(*), max(a.s) FROM t a JOIN t b ON a.k = b.k; DROP TABLE t;
"""
SCRIPT = """import ast, json, re
source = "".join(f"def f{{n}}(a, b):\\n    return [a * {{n}} + x for x in b if x]\\n" for n in range({0}))
for _ in range({1}):
    json.loads(json.dumps(re.findall(r"\\w+", ast.dump(ast.parse(source)))))
"""
TOGETHER = ["--together", "--total-threshold", 0.5]

# `least` and `most` bound the share of regressions; with `culprit`, only those that blame it first count.
Case = collections.namedtuple("Case", "title percent flags count least most culprit", defaults=[0, 1, None])
CASES = {
    "same": Case("no change", 100, TOGETHER, 34, most=0.02),
    "same-open": Case("no change, --max-time 20", 100, [*TOGETHER, "--max-time", 20], 34, most=0.02),
    "one": Case("everything +1%", 101, TOGETHER, 15, least=0.8),
    "two": Case("everything +2%", 102, TOGETHER, 7, least=0.95),
    "tenth": Case("a tenth of the benchmark +10%", 100, TOGETHER, 20, least=0.9, culprit="tenth"),
    "twenty": Case("everything +20%", 120, TOGETHER, 2, least=1),
    "twenty-open": Case("everything +20%, --max-time 60", 120, [*TOGETHER, "--max-time", 60], 5, least=1),
    "same-apart": Case("no change, one at a time", 100, [], 5, most=0.1),
    "twenty-apart": Case("everything +20%, one at a time", 120, [], 2),
}


def sized(command, size, seconds):
    """`command` takes a size and the percentage of the work. Returns it at the size that takes about this long."""
    for _ in range(2):
        times = []
        for _ in range(3):
            start = time.monotonic()
            run("sh", "-c", command(size, 100))
            times.append(time.monotonic() - start)
        size = max(1, round(size * seconds / min(times)))
    return lambda percent: command(size, percent)


def programs(folder, seconds):
    mixed = build("mixed.c", folder / "mixed")

    def written(name, text):
        (folder / name).write_text(text)
        return folder / name

    def benchmark(size, percent):
        return f"{mixed} 100 100 {size * percent / 100}"

    def sqlite(size, percent):
        return f"/usr/bin/sqlite3 :memory: <{written(f'{percent}.sql', QUERY.format(size) * percent)}"

    def python(size, percent):
        return f"/usr/bin/python3 {written(f'{percent}.py', SCRIPT.format(size, percent))}"

    commands = {"benchmark": sized(benchmark, 100, seconds), "sqlite3": sized(sqlite, 4000, seconds),
                "python3": sized(python, 60, seconds)}
    percents = {case.percent for case in CASES.values()}
    return {name: {percent: command(percent) for percent in percents} for name, command in commands.items()}


def compare(case, commands, flags):
    new = commands[case.percent].replace(" 100 ", " 110 ", 1) if case.culprit else commands[case.percent]
    start = time.monotonic()
    done = kprof("diff", "--run", "--format", "json", *case.flags, *flags, commands[100], new, status=None, timeout=900)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    first = result["rows"][0]
    blamed = first["symbol"] if first["verdict"] == "regression" else None
    return {"caught": result["verdict"] == "regression" and case.culprit in (None, blamed), "blamed": blamed,
            "verdict": result["verdict"], "seconds": time.monotonic() - start, "runs": result["runs"][0],
            "alone": result["runs_alone"][0], "change": result["total"]["change_percent"],
            "cpu": result["total"]["old"] / 1e9}


def summarise(results):
    """Prints a line for each case, and returns whether all met their targets."""
    met = True
    for key, by_program in results.items():
        case, every = CASES[key], sum(by_program.values(), [])
        caught = sum(result["caught"] for result in every)
        is_met = case.least * len(every) <= caught <= case.most * len(every)
        met &= is_met
        parts = ", ".join(f"{name} {sum(r['caught'] for r in own)}/{len(own)}" for name, own in by_program.items())
        print(f"{case.title}: {caught} regressions in {len(every)} ({parts}){'' if is_met else ' MISSED'}; "
              f"{sum(result['verdict'] == 'inconclusive' for result in every)} inconclusive; means: "
              + ", ".join(f"{name} {statistics.mean(result[name] for result in every):.2f}"
                          for name in ["cpu", "change", "runs", "alone", "seconds"]))
    if {"twenty", "twenty-open"} <= set(results):
        early, whole = (statistics.mean(result["seconds"] for result in sum(results[key].values(), []))
                        for key in ["twenty-open", "twenty"])
        met &= early <= whole / 2
        print(f"--max-time settles +20% in {early / whole:.2f} of the time of ten pairs (at most 0.5)")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of comparisons")
    parser.add_argument("--seconds", type=float, default=1, help="the length of a run")
    parser.add_argument("--jobs", type=int, default=1, help="comparisons at once")
    parser.add_argument("--keep", metavar="DIR", help="saves the traces of each comparison")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        commands = programs(pathlib.Path(folder), options.seconds)
        # Each case is spread over the whole time, since the machine has its moods.
        plan = sorted(((number + 0.5) / count, key, name, number)
                      for key in options.cases or CASES
                      for count in [max(1, round(CASES[key].count * options.scale))]
                      for name in (["benchmark"] if CASES[key].culprit else commands) for number in range(count))
        results = {key: collections.defaultdict(list) for key in options.cases or CASES}

        def measure(entry):
            _, key, name, number = entry
            flags = ["--save", f"{options.keep}/{key}-{name}-{number}"] if options.keep else []
            result = compare(CASES[key], commands[name], flags)
            results[key][name].append(result)
            print(json.dumps({"case": key, "program": name, "number": number, **result}), file=sys.stderr, flush=True)

        with subprocess.Popen(build("neighbour.c", f"{folder}/neighbour")) as neighbour:
            try:
                with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
                    list(pool.map(measure, plan))
            finally:
                neighbour.kill()
    return 0 if summarise(results) else 1


if __name__ == "__main__":
    sys.exit(main())
