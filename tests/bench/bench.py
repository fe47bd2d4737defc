#!/usr/bin/python3
"""Measures kprof beside perf, turn by turn, at the same event and rate. Run it as root, on an idle machine."""
import argparse
import os
import pathlib
import shlex
import shutil
import sys
import tempfile

from measuring import (KPROF, ROOT, SQLITE, build, check, compare, compare_with_best, conclude, find_perf,
                       kprof_record, measure, native_record, perf_record, report, run, spread)
from workloads import recorder_cost, repeated, workloads

GUEST = ROOT / "tests/kernel/guest"


def compare_figure(title, ours, theirs, figure, target):
    """`theirs` has a list of results for each perf."""
    own, *peers = ([figure(result) for result in side] for side in [ours, *theirs])
    compare(title, own, min(peers, key=lambda values: sorted(values)[len(values) // 2]), target)


def in_turn(rounds, *commands):
    return list(zip(*([measure(*command) for command in commands] for _ in range(rounds))))


def bench_recorder(name, command, options):
    recorders = [native_record("trace"), *(perf_record(perf, "packed", "-z") for perf in options.perf)]
    ours, *theirs = zip(*([recorder_cost(recorder, command, recorder[recorder.index("-o") + 1])
                           for recorder in recorders] for _ in range(options.recordings)))
    result = ours[-1][2]
    whole = 100 - 100 * result["cut_stacks"] / result["samples"]
    lost = sum(each[2]["lost"] for each in ours)
    check(f"{name}: samples", f"{result['samples']}, {lost} lost, {whole:.1f}% whole",
          lost == 0 and result["samples"] >= options.samples)
    compare_figure(f"{name}: recorder's CPU a sample, µs", ours, theirs, lambda cost: cost[0], 0.4)
    compare_figure(f"{name}: bytes a sample", ours, theirs, lambda cost: cost[1], 0.1)
    check(f"{name}: bytes a sample, at most 16", f"{ours[-1][1]:.1f}", ours[-1][1] <= 16)


def bench_workload(name, command, options):
    command = repeated(command, options.samples)
    bench_recorder(name, command, options)
    measure(*perf_record(options.perf[0], "plain"), "--", *command)
    # Writing it back would otherwise go on during the measurements.
    os.sync()
    flags = ["-i", "plain", "--stdio", "--no-inline", "--no-children", "-g"]
    own, imported, *peers = in_turn(options.rounds, [KPROF, "report", "-g", "trace"], [KPROF, "report", "-g", "plain"],
                                    *([perf, "report", *flags] for perf in options.perf))
    compare_figure(f"{name}: report -g, s", own, peers, lambda cost: cost.seconds, 0.01)
    compare_figure(f"{name}: report -g, MB", own, peers, lambda cost: cost.megabytes, 0.1)
    compare_figure(f"{name}: report -g of perf.data, s", imported, peers, lambda cost: cost.seconds, 0.08)
    compare_with_best(f"{name}: diff, s", options.rounds, lambda: measure(KPROF, "diff", "trace", "trace").seconds,
                      lambda perf: measure(perf, "diff", "plain", "plain").seconds, options.perf, 0.1)
    for path in [*pathlib.Path().glob("plain*"), *pathlib.Path().glob("packed*")]:
        path.unlink()


def bench_start(options):
    for rate in [4000, 999]:
        compare_with_best(f"start and stop at {rate} Hz, s", 5 * options.rounds,
                          lambda: measure(*kprof_record("trace", rate), "true").seconds,
                          lambda perf: measure(*perf_record(perf, "plain", rate=rate), "true").seconds,
                          options.perf, 0.1)


def bench_target(options):
    gaps = [build("gaps.c", "gaps"), 0.5, 12000]
    for title, flags in [("", []), (" with perf's 8 KiB copy", ["--call-graph", "dwarf,8192"])]:
        compare_with_best(f"cost to the program a sample{title}, µs", 3 * options.rounds,
                          lambda: int(run(*kprof_record("trace"), *flags, "--", *gaps).stdout) / 1000,
                          lambda perf: int(run(*perf_record(perf, "plain"), "--", *gaps).stdout) / 1000,
                          options.perf, 1.1)


def bench_lost(options):
    for name in ["sqlite3", "g++"]:
        measure(*kprof_record("trace", 20000), "--", *repeated(workloads()[name], 16000))
        result = report("trace")
        check(f"{name}: lost at 20 kHz, every core busy", f"{result['lost']} of {result['samples']}",
              result["lost"] <= result["samples"] / 1000)


def in_guest(options, *command, cpus=1):
    folders = {pathlib.Path(shutil.which(program)).parent for program in [KPROF, *options.perf]} | {ROOT / "tests"}
    readable = [word for folder in folders if not folder.is_relative_to("/usr") for word in ["--ro", folder]]
    return run(GUEST, "--share", ".", "--cpus", cpus, *readable, "--", *command).stdout


def bench_idle(options):
    """kprof goes twice, and the second time has seen the kernel before."""
    seconds, output = 20, "/tmp/idle"
    recorders = [kprof_record(output, 199)] * 2 + [perf_record(perf, output, rate=199) for perf in options.perf]
    script = "; ".join(shlex.join(map(str, ["python3", ROOT / "tests/bench/idle.py", seconds, *recorder, "-a"]))
                       for recorder in recorders)
    _, ours, *theirs = ([list(map(float, line.split()))] for line in in_guest(options, "sh", "-c", script,
                                                                              cpus=2).splitlines())
    compare_figure("an idle machine under -a, ms of CPU a second", ours, theirs, lambda used: used[1] / seconds, 1.5)
    compare_figure("the same, with the start, ms in all", ours, theirs, sum, 1.5)


def bench_verbs(options):
    """`screens.py` has the verbs that need a terminal, and `calibrate.py` has `gate`."""
    command = repeated(shlex.join(SQLITE), 10000)
    measure(*native_record("trace"), "--", *command)
    measure(*perf_record(options.perf[0], "plain"), "--", *command)
    for ours, theirs, target in [
        (["script", "trace"], ["script", "--no-inline", "-i", "plain"], 1),
        (["report", "--children", "-g", "trace"], ["report", "--stdio", "--no-inline", "-i", "plain"], 0.1),
        (["stat", "true"], ["stat", "true"], 1),
    ]:
        compare_with_best(f"{' '.join(ours[:-1])}, s", options.rounds, lambda: measure(KPROF, *ours).seconds,
                          lambda perf: measure(perf, *theirs).seconds, options.perf, target)


def bench_switches(options):
    """Both processes share one CPU, so that a round is two switches and no wake-up of another CPU."""
    game = ["taskset", "-c", min(os.sched_getaffinity(0)), build("ping_pong.c", "ping_pong"), 200_000]
    ours = [KPROF, "record", "-q", "-o", "trace"]
    peer = [options.perf[0], "record", "-q", "--no-bpf-event", "-o", "plain", "-e", "cs", "-c", 1, "--switch-events"]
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


def bench_annotate(options):
    vmlinux = dict(word.split("=", 1) for word in shlex.split(run(GUEST, "paths").stdout))["VMLINUX"]
    load = "-e cpu-clock -F 999 -- dd if=/dev/zero of=/dev/null bs=1 count=300000"
    in_guest(options, "sh", "-ec",
             f"{KPROF} record -o /tmp/kernel {load}; perf record -o /tmp/peer {load}; cp /tmp/kernel /tmp/peer .")
    own, *peers = in_turn(options.rounds, [KPROF, "annotate", "-i", "kernel", "-k", vmlinux, "vfs_write"],
                          *([perf, "annotate", "-i", "peer", "-k", vmlinux, "--stdio", "-s", "vfs_write"]
                            for perf in options.perf))
    compare_figure("annotate vfs_write, s", own, peers, lambda cost: cost.seconds, 0.2)
    compare_figure("annotate vfs_write, MB", own, peers, lambda cost: cost.megabytes, 0.2)


def main():
    parts = {"start": bench_start, "target": bench_target, "lost": bench_lost, "idle": bench_idle,
             "verbs": bench_verbs, "annotate": bench_annotate, "switches": bench_switches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(parts)}, and the workloads (default: all)")
    parser.add_argument("--samples", type=int, default=100_000, help="in each recording of a workload")
    parser.add_argument("--rounds", type=int, default=3, help="of each measurement")
    parser.add_argument("--recordings", type=int, default=1, help="of each workload, by each tool")
    parser.add_argument("--perf", action="append", type=find_perf,
                        help="the perf to compare with (default: the one on PATH); if repeated, the better counts")
    options = parser.parse_args()
    options.perf = options.perf or ["perf"]
    run(ROOT / "scripts/install-packages", "bench", "guest")
    print("Against " + " and ".join(run(perf, "--version").stdout.strip() for perf in options.perf))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PERF_BUILDID_DIR"] = f"{folder}/cache"
        print("| Measure | kprof | perf | Ratio | Target |\n|---|---|---|---|---|")
        for name, command in workloads().items():
            parts[name] = lambda options, name=name, command=command: bench_workload(name, command, options)
        for name in options.only or parts:
            parts[name](options)
    return conclude()


if __name__ == "__main__":
    sys.exit(main())
