#!/usr/bin/python3
"""Measures kprof beside perf, turn by turn, at the same event and rate. Run it as root, on an idle machine."""
import argparse
import collections
import fcntl
import math
import os
import pathlib
import shlex
import statistics
import subprocess
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from harness import KPROF, PYTHON, ROOT, SQLITE, build, report, run  # noqa: E402

RATE = 4000
Cost = collections.namedtuple("Cost", "seconds cpu megabytes")
missed = []


def kprof_record(output, rate=RATE):
    return [KPROF, "record", "-q", "-e", "cpu-clock", "-F", rate, "-o", output]


def native_record(output):
    """perf has no Python frames to pay for."""
    return [*kprof_record(output), "--no-python"]


def perf_record(output, *flags):
    return [
        "perf",
        "record",
        "-q",
        "--no-bpf-event",
        "-e",
        "cpu-clock",
        "-F",
        RATE,
        "--call-graph",
        "dwarf",
        *flags,
        "-o",
        output,
    ]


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


def compare_costs(title, rounds, ours, theirs, time_target, memory_target=None):
    costs = in_turn(rounds, lambda: measure(*ours), lambda: measure(*theirs))
    compare(f"{title}, s", *([cost.seconds for cost in side] for side in costs), time_target)
    if memory_target:
        compare(f"{title}, MB", *([cost.megabytes for cost in side] for side in costs), memory_target)


def workloads():
    """Shell commands. Each is run over and over on every core."""
    pathlib.Path("regex.cpp").write_text(
        '#include <regex>\nbool f(char* s) { return regex_match(s, std::regex("a")); }'
    )
    names = " ".join(path.stem for path in sorted((ROOT / "tests/programs").glob("*.c")))
    pathlib.Path("Makefile").write_text(f"all: {names}\n%: {ROOT}/tests/programs/%.c\n\tgcc -O2 -S $< -o /dev/null\n")
    pathlib.Path("text").write_text(
        run("perf", "list").stdout + "".join(map(pathlib.Path.read_text, ROOT.glob("src/*/*.cpp"))) * 3
    )
    return {
        "sqlite3": shlex.join(SQLITE),
        "python3": shlex.join(map(str, PYTHON)),
        "g++": "g++ -O2 -c regex.cpp -o /dev/null",
        "make": "make -s -j8",
        "threads": "xz -T32 --block-size=64KiB -c text",
    }


def repeated(command, samples):
    cores = os.cpu_count()
    times = math.ceil(1.5 * samples / RATE / cores / min(measure("sh", "-c", command).cpu for _ in range(2)))
    loop = f"for i in $(seq {times}); do {command}; done >/dev/null & "
    return ["/usr/bin/time", "-f", "%U %S", "-o", "inner", "sh", "-c", loop * cores + "wait"]


def recorder_cost(recorder, command, output):
    """Microseconds of the recorder's own CPU time, and bytes, for each sample; and the report."""
    total = measure(*recorder, "--", *command).cpu
    result = report(output)
    own = total - sum(map(float, pathlib.Path("inner").read_text().split()))
    return own * 1e6 / result["samples"], os.path.getsize(output) / result["samples"], result


def bench_workload(name, command, options):
    command = repeated(command, options.samples)
    ours, theirs = in_turn(
        options.recordings,
        lambda: recorder_cost(native_record("trace"), command, "trace"),
        lambda: recorder_cost(perf_record("packed", "-z"), command, "packed"),
    )
    result = ours[-1][2]
    whole = 100 - 100 * result["cut_stacks"] / result["samples"]
    lost = sum(each[2]["lost"] for each in ours)
    check(
        f"{name}: samples",
        f"{result['samples']}, {lost} lost, {whole:.1f}% whole",
        lost == 0 and result["samples"] >= options.samples,
    )
    compare(f"{name}: recorder's CPU a sample, µs", *([each[0] for each in side] for side in [ours, theirs]), 0.5)
    sizes = [[each[1] for each in side] for side in [ours, theirs]]
    compare(f"{name}: bytes a sample", *sizes, min(0.1, round(16 / statistics.median(sizes[1]), 3)))

    measure(*perf_record("plain"), "--", *command)
    perf_report = ["perf", "report", "-i", "plain", "--stdio", "--no-inline", "--no-children", "-g"]
    costs = [
        (measure(KPROF, "report", "-g", "trace"), measure(KPROF, "report", "-g", "plain"), measure(*perf_report))
        for _ in range(options.rounds)
    ]
    own, imported, peer = zip(*costs)
    compare(f"{name}: report -g, s", [c.seconds for c in own], [c.seconds for c in peer], 0.05)
    compare(f"{name}: report -g, MB", [c.megabytes for c in own], [c.megabytes for c in peer], 0.1)
    compare(f"{name}: report -g of perf.data, s", [c.seconds for c in imported], [c.seconds for c in peer], 0.25)
    compare_costs(
        f"{name}: diff", options.rounds, [KPROF, "diff", "trace", "trace"], ["perf", "diff", "plain", "plain"], 0.1
    )
    one_core = measure("taskset", "-c", min(os.sched_getaffinity(0)), KPROF, "report", "plain").seconds
    check(f"{name}: samples replayed a second on one core", f"{report('plain')['samples'] / one_core:.0f}", True)
    for path in [*pathlib.Path().glob("plain*"), *pathlib.Path().glob("packed*")]:
        path.unlink()


def bench_start(options):
    compare_costs(
        "start and stop", 5 * options.rounds, [*kprof_record("trace"), "true"], [*perf_record("plain"), "true"], 0.25
    )


def bench_target(options):
    gaps = [build("gaps.c", "gaps"), 0.5, 12000]
    for title, flags in [("", []), (" with perf's 8 KiB copy", ["--call-graph", "dwarf,8192"])]:
        costs = in_turn(
            3 * options.rounds,
            *(
                lambda recorder=recorder: int(run(*recorder, "--", *gaps).stdout) / 1000
                for recorder in [kprof_record("trace") + flags, perf_record("plain")]
            ),
        )
        compare(f"cost to the program a sample{title}, µs", *costs, 1.1)
    measure(*kprof_record("trace", 20000), "--", *repeated(shlex.join(SQLITE), 16000))
    check("lost at 20 kHz, every core busy", f"{report('trace')['lost']} of {report('trace')['samples']}", True)


def bench_switches(options):
    """Both processes share one CPU, so that a round is two switches and no wake-up of another CPU."""
    game = ["taskset", "-c", min(os.sched_getaffinity(0)), build("ping_pong.c", "ping_pong"), 200_000]
    ours = [KPROF, "record", "-q", "-o", "trace"]
    peer = ["perf", "record", "-q", "--no-bpf-event", "-o", "plain", "-e", "cs", "-c", 1, "--switch-events"]
    recorders = {
        "alone": [],
        "record": [*ours, "--"],
        "--off-cpu": [*ours, "--off-cpu", "--"],
        "--wall": [*ours, "--wall", "--"],
        "--wall with whole copies": [*ours, "--wall", "--call-graph", "dwarf,32768", "--"],
        "--wall without stacks": [*ours, "--wall", "--call-graph", "none", "--"],
        "perf, sampling each switch": [*peer, "--call-graph", "dwarf", "--"],
    }
    rounds = [
        [int(run(*recorder, *game).stdout) / 1000 for recorder in recorders.values()] for _ in range(2 * options.rounds)
    ]
    for title, times in zip(recorders, zip(*rounds)):
        check(f"a round of ping-pong, {title}, µs", spread(times), True)


def record_faults():
    """Takes the number of samples as one more word."""
    flags = ["-e", "page-faults", "-c", 1, "-m", 8192, "--call-graph", "dwarf,2048"]
    return [KPROF, "record", *flags, "-o", "trace", build("faults.c", "faults")]


def bench_export(options):
    measure(*record_faults(), 10**6)
    for form in ["perf-script", "firefox", "speedscope"]:
        cost = measure(KPROF, "export", "trace", "--format", form)
        check(f"a million samples as {form}", f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB", cost.megabytes < 200)


def bench_scale(options):
    record = record_faults()
    costs = [(measure(*record, count), measure(KPROF, "report", "-g", "trace")) for count in [10**6, 10**7]]
    for title, small, large in zip(["record", "report -g"], *costs):
        check(
            f"{title} at 1 and 10 million samples",
            f"{small.seconds:.2f} and {large.seconds:.2f} s, {small.megabytes:.0f} and {large.megabytes:.0f} MB",
            large.seconds < 12 * small.seconds and large.megabytes < 2 * small.megabytes,
        )


def bench_json(options):
    """A million distinct stacks: spread over many rows, and all under one."""
    for title, leaves in [("2,000 rows", 2000), ("one row", 1)]:
        with open("stacks", "w") as stacks:
            for i in range(10**6):
                callers = ";".join(f"f{place}_{digit}" for place, digit in enumerate(f"{i:06}"))
                stacks.write(f"main;{callers};a{i * 7919 % 1999};b{i * 104729 % 1997};leaf{i % leaves} 1\n")
        run(KPROF, "export", "stacks", "-o", "many.kprof")
        data, text = (measure(KPROF, "report", "-g", "many.kprof", "--format", form) for form in ["json", "text"])
        compare(f"a million stacks in {title}, report -g as JSON and text, MB", [data.megabytes], [text.megabytes], 3)


def bench_overload(options):
    """The trace goes to a small pipe that nobody reads until the command is done."""
    seconds, rate, cores = 6, 20000, os.cpu_count()
    script = f"{build('gaps.c', 'gaps')} {seconds} 40000 & " * cores + "wait; touch done"
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    command = ["/usr/bin/time", "-f", "%M", "-o", "memory", *kprof_record("-", rate), "sh", "-c", script]
    with subprocess.Popen(list(map(str, command)), stdout=writer, stderr=subprocess.DEVNULL), open(
        reader, "rb"
    ) as pipe:
        os.close(writer)
        while not os.path.exists("done"):
            time.sleep(0.1)
        pathlib.Path("trace").write_bytes(pipe.read())
    result, megabytes = report("trace"), int(pathlib.Path("memory").read_text()) / 1000
    accounted = (result["samples"] + result["lost"]) / (seconds * rate * cores)
    check(
        "overloaded on purpose",
        f"{megabytes:.0f} MB, {result['samples']} kept and {result['lost']} lost: "
        f"{accounted:.0%} of what every core would give",
        result["lost"] > 0 and megabytes < 512 and accounted > 0.85,
    )


def bench_annotate(options):
    guest = ROOT / "tests/kernel/guest"
    vmlinux = dict(word.split("=", 1) for word in shlex.split(run(guest, "paths").stdout))["VMLINUX"]
    load = "-e cpu-clock -F 999 -- dd if=/dev/zero of=/dev/null bs=1 count=300000"
    run(
        guest,
        "--share",
        ".",
        "--ro",
        pathlib.Path(KPROF).parent,
        "--",
        "sh",
        "-ec",
        f"{KPROF} record -o /tmp/kernel {load}; perf record -o /tmp/peer {load}; cp /tmp/kernel /tmp/peer .",
    )
    compare_costs(
        "annotate vfs_write",
        options.rounds,
        [KPROF, "annotate", "-i", "kernel", "-k", vmlinux, "vfs_write"],
        ["perf", "annotate", "-i", "peer", "-k", vmlinux, "--stdio", "-s", "vfs_write"],
        0.2,
        0.2,
    )
    cost = measure(KPROF, "report", "kernel", "-k", vmlinux, "--sort", "srcline")
    check("report --sort srcline of a kernel trace", f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB", True)


def main():
    parts = {
        "start": bench_start,
        "target": bench_target,
        "annotate": bench_annotate,
        "switches": bench_switches,
        "scale": bench_scale,
        "export": bench_export,
        "json": bench_json,
        "overload": bench_overload,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(parts)}, and the workloads (default: all)")
    parser.add_argument("--samples", type=int, default=100_000, help="in each recording of a workload")
    parser.add_argument("--rounds", type=int, default=3, help="of each measurement")
    parser.add_argument("--recordings", type=int, default=1, help="of each workload, by each tool")
    options = parser.parse_args()
    run(ROOT / "scripts/install-packages", "bench", "guest")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PERF_BUILDID_DIR"] = f"{folder}/cache"
        print("| Measure | kprof | perf | Ratio | Target |\n|---|---|---|---|---|")
        for name, command in workloads().items():
            parts[name] = lambda options, name=name, command=command: bench_workload(name, command, options)
        for name in options.only or parts:
            parts[name](options)
    print(f"Missed: {'; '.join(missed)}" if missed else "Every target holds.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
