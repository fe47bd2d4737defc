"""What the benchmarks share: taking costs, and printing them against their targets."""
import collections
import os
import pathlib
import statistics
import subprocess
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from harness import KPROF, PYTHON, ROOT, SQLITE, build, info, report, run  # noqa: E402, F401

RATE = 4000
Cost = collections.namedtuple("Cost", "seconds cpu megabytes")
missed = []


def kprof_record(output, rate=RATE):
    return [KPROF, "record", "-q", "-e", "cpu-clock", "-F", rate, "-o", output]


def native_record(output):
    """perf has no Python frames to pay for."""
    return [*kprof_record(output), "--no-python"]


def perf_record(perf, output, *flags, rate=RATE):
    sampling = ["-e", "cpu-clock", "-F", rate, "--call-graph", "dwarf"]
    return [perf, "record", "-q", "--no-bpf-event", *sampling, *flags, "-o", output]


def find_perf(name):
    """The benchmarks change to a folder of their own."""
    return os.path.abspath(name) if "/" in name else name


def measure(*command):
    """GNU time gives the memory, since a child of Python would start with Python's peak."""
    start = time.perf_counter()
    process = subprocess.Popen(
        ["/usr/bin/time", "-f", "%M", "-o", "memory", *map(str, command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0 or "diff" in command, command
    return Cost(seconds, usage.ru_utime + usage.ru_stime, int(pathlib.Path("memory").read_text().split()[-1]) / 1000)


def in_turn(rounds, ours, theirs):
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def spread(values):
    middle = f"{statistics.median(values):.4g}"
    return middle if len(values) == 1 else f"{middle} ({min(values):.3g} to {max(values):.3g})"


def check(title, figure, holds):
    print(f"| {title} | {figure} |{'' if holds else ' MISSED'}", flush=True)
    if not holds:
        missed.append(title)


def compare(title, ours, theirs, target):
    ratio = statistics.median(ours) / statistics.median(theirs)
    check(title, f"{spread(ours)} | {spread(theirs)} | {ratio:.3f} | {target}", ratio <= target)


def compare_with_best(title, rounds, ours, theirs, perfs, target):
    """`theirs` takes a perf. All take turns."""
    turns = [[ours(), *map(theirs, perfs)] for _ in range(rounds)]
    own, *peers = zip(*turns)
    compare(title, own, min(peers, key=statistics.median), target)


def conclude():
    print(f"Missed: {'; '.join(missed)}" if missed else "Every target holds.")
    return bool(missed)
