#!/usr/bin/python3
"""Measures browse, top and stat beside perf's. Run it as root, on an idle machine."""
import argparse
import json
import os
import pathlib
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from measuring import check, compare, conclude, find_perf, in_turn, spread  # noqa: E402
from harness import KPROF, PYTHON, ROOT, SQLITE, build, report, run, stacks  # noqa: E402
from terminal import BACK, ENTER, RIGHT, TAB, Terminal  # noqa: E402

TOUR = [
    ("move", "j"), ("open a row", ENTER), ("move", "j"), ("open a caller", ENTER), ("sort by total", "s"),
    ("open a row", ENTER), ("focus", "f"), ("back", BACK), ("move", "G"), ("exclude", "x"), ("back", BACK),
    ("hide", "H"), ("back", BACK), ("zoom to an image", "d"), ("back", BACK), ("search", "/"), ("search", "1"),
    ("search", "2"), ("search", ENTER), ("back", BACK), ("the tree", TAB), ("move", "G"), ("the flame graph", TAB),
    ("move", "j"), ("zoom the graph", ENTER), ("search", "/"), ("search", "7"), ("search", "7"), ("search", ENTER),
    ("search", "n"), ("threads", TAB), ("zoom to a thread", ENTER), ("range", "r"), ("range", RIGHT), ("range", "L"),
    ("range", ENTER), ("focus in a range", "f"), ("annotate", "a"), ("back", BACK), ("images", "5"), ("back", "0"),
]


def last_byte(terminal, quiet):
    """When the output stopped, without the time that it takes to interpret it."""
    select.select([terminal.master], [], [], 10)
    latest = time.perf_counter()
    while select.select([terminal.master], [], [], quiet)[0]:
        os.read(terminal.master, 1 << 16)
        latest = time.perf_counter()
    return latest


def seconds_to_show(word, *command):
    start = time.perf_counter()
    with Terminal(*command, columns=120, rows=40) as terminal:
        seen = b""
        while word not in seen:
            assert select.select([terminal.master], [], [], 300)[0], command
            seen = seen[-100:] + os.read(terminal.master, 1 << 16)
        return time.perf_counter() - start


def time_keys(trace, rounds):
    times = [[] for _ in TOUR]
    for _ in range(rounds):
        with Terminal(KPROF, "browse", trace, columns=120, rows=40) as terminal:
            last_byte(terminal, 1.5)
            for own, (_, key) in zip(times, TOUR):
                start = time.perf_counter()
                os.write(terminal.master, key.encode())
                own.append(1000 * (last_byte(terminal, 0.3) - start))
    slowest = {}
    for (name, _), own in zip(TOUR, times):
        slowest[name] = max(slowest.get(name, [0]), own, key=statistics.median)
    for name, own in slowest.items():
        check(f"a key: {name}, ms", f"{spread(own)} | | | 50", statistics.median(own) <= 50)


def bench_browse(options):
    program = [build("many_stacks.c", "many_stacks", "-fno-omit-frame-pointer"), 100_000, 10]
    faults = ["-q", "-e", "page-faults", "-c", 1, "-m", 16384]
    run(KPROF, "record", *faults, "--call-graph", "dwarf,2048", "-o", "trace", *program)
    run(options.perf, "record", *faults, "--no-bpf-event", "-g", "-o", "peer", *program)
    samples, distinct = [report(name)["samples"] for name in ["trace", "peer"]], len(stacks("trace"))
    check("samples, and stacks", f"{samples[0]} in {distinct} | {samples[1]}",
          min(samples) >= 10**6 and distinct >= 10**5)
    times = in_turn(options.rounds, lambda: seconds_to_show(b"step_", KPROF, "browse", "trace"),
                    lambda: seconds_to_show(b"step_", options.perf, "report", "-i", "peer", "--tui", "--no-inline"))
    compare("the first screen, s", *times, 0.05)
    time_keys("trace", options.rounds)


def watch(command, seconds, looks=1):
    """Its CPU time and its anonymous memory in MB, after each of some equal stretches."""
    with Terminal(*command, columns=120, rows=40) as terminal:
        folder = pathlib.Path(f"/proc/{terminal.process.pid}")
        for _ in range(looks):
            end = time.monotonic() + seconds / looks
            while time.monotonic() < end:
                terminal.read(0.5)
            assert re.search(r"\d\.\d\d%", terminal.text), terminal.text
            cpu = sum(int((task / "schedstat").read_text().split()[0]) for task in folder.glob("task/*")) / 1e9
            yield cpu, int(re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())[1]) / 1000


def bench_top(options):
    query = "with recursive n(i) as (values(1) union all select i + 1 from n) select max(printf('%f', i)) from n"
    programs = {"sqlite3": [SQLITE[0], ":memory:", query], "python3": [*PYTHON[:-1], 10**6]}
    for name, program in programs.items():
        with subprocess.Popen(list(map(str, program)), stdout=subprocess.DEVNULL) as busy:
            target = ["-e", "cpu-clock", "-p", busy.pid]
            peer = [options.perf, "top", "-g", "--no-bpf-event", *target]
            for title, rate in [("each at its own rate", []), ("both at 999 Hz", ["-F", 999])]:
                costs = in_turn(options.rounds, lambda: next(watch([KPROF, "top", *target], options.seconds))[0],
                                lambda rate=rate: next(watch([*peer, *rate], options.seconds))[0])
                compare(f"top on {name} for {options.seconds} s, {title}: CPU, s", *costs, 1)
            busy.kill()


def bench_memory(options):
    """New processes, and in them stacks that have never been seen."""
    program = build("many_stacks.c", "many_stacks")
    commands = {"stacks": [program, 10**12, 1], "processes": ["sh", "-c", f"while :; do {program} 2000 1; done"]}
    for title, command in commands.items():
        sizes = [size for _, size in watch([KPROF, "top", "-F", 9999, "--", *command], 10 * options.seconds, 10)]
        check(f"top with ever new {title}, MB at each tenth of {10 * options.seconds} s",
              " ".join(f"{size:.0f}" for size in sizes), max(sizes[5:]) <= 1.1 * max(sizes[:5]))


def count_one_run(perf, names, program):
    """The command waits until perf has attached to it, so that both count the very same run."""
    events = ["-e", ",".join(names)]
    script = 'echo $$; read go; for i in 1 2 3 4 5; do "$@"; done >/dev/null'
    command = [KPROF, "stat", *events, "--format", "json", "-o", "ours", "sh", "-c", script, "-", *map(str, program)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ours:
        shell = ours.stdout.readline().strip()
        with subprocess.Popen([perf, "stat", *events, "-x", ",", "-o", "theirs", "-p", shell]):
            time.sleep(0.5)
            ours.communicate("\n")
    rows = [line.split(",") for line in pathlib.Path("theirs").read_text().splitlines() if "," in line]
    own = json.loads(pathlib.Path("ours").read_text())["counters"]
    return [(mine["mean"], float(row[0]) * (1e6 if row[1] == "msec" else 1)) for mine, row in zip(own, rows)]


def bench_stat(options):
    names = ["task-clock", "page-faults", "context-switches", "cpu-migrations"]
    game = [build("ping_pong.c", "ping_pong"), 20_000]
    for title, program in {"sqlite3": SQLITE, "python3": PYTHON, "ping-pong": game}.items():
        counts = [count_one_run(options.perf, names, program) for _ in range(options.rounds)]
        for name, pairs in zip(names, zip(*counts)):
            mine, theirs = zip(*pairs)
            # perf misses the start of the shell, which is up to a hundred faults and a few switches.
            if min(theirs) >= (5000 if name == "page-faults" else 200):
                worst = max((a / b for a, b in pairs), key=lambda ratio: abs(ratio - 1))
                check(f"stat of {title}: {name}", f"{spread(mine)} | {spread(theirs)} | {worst:.3f} | 0.98 to 1.02",
                      abs(worst - 1) <= 0.02)


def main():
    parts = {"browse": bench_browse, "top": bench_top, "memory": bench_memory, "stat": bench_stat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="of each measurement")
    parser.add_argument("--seconds", type=int, default=10, help="for which each top runs")
    parser.add_argument("--perf", type=find_perf, default="perf", help="the perf to compare with")
    options = parser.parse_args()
    run(ROOT / "scripts/install-packages", "bench")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PERF_BUILDID_DIR"] = f"{folder}/cache"
        print("| Measure | kprof | perf | Ratio | Target |\n|---|---|---|---|---|")
        for name in options.only or parts:
            parts[name](options)
    return conclude()


if __name__ == "__main__":
    sys.exit(main())
