#!/usr/bin/python3
"""Shows that nothing grows faster than its job, at a usual size and at ten times that. It needs no perf."""
import argparse
import fcntl
import os
import pathlib
import subprocess
import sys
import tempfile
import time

from measuring import KPROF, build, check, conclude, kprof_record, measure, report, run

VIEWS = [["report", "-g", "--children"], ["report", "-g", "--format", "json"], ["report", "--format", "csv"],
         *(["report", "--view", view, "--format", form] for view in ["tree", "apps", "arcs", "gprof", "timeline",
                                                                     "processes"] for form in ["text", "json"]),
         *(["export", "--format", form] for form in ["folded", "html", "svg", "pprof", "gmon", "kprof", "perf-script",
                                                     "firefox", "speedscope"])]


def check_growth(title, small, large, memory_growth=12):
    """Caches make a job of ten times the size a little slower for each item."""
    check(title, f"{small.cpu:.2f} s, {small.megabytes:.0f} MB | {large.cpu:.2f} s, {large.megabytes:.0f} MB",
          large.cpu < 15 * max(small.cpu, 0.05) and large.megabytes < memory_growth * small.megabytes)


def record_faults(program, *arguments, output="trace", flags=()):
    sampling = ["-e", "page-faults", "-c", 1, "-m", 8192, "--call-graph", "dwarf,2048", *flags]
    return [KPROF, "record", *sampling, "-o", output, build(f"{program}.c", program), *arguments]


def own_cost(*command):
    """Of the recorder, without the command's CPU time."""
    cost = measure(*kprof_record("trace"), "/usr/bin/time", "-f", "%U %S", "-o", "inner", *command)
    return cost._replace(cpu=cost.cpu - sum(map(float, pathlib.Path("inner").read_text().split())))


def write_stacks(count):
    """Each has three arcs that no other has, which is hard on every view."""
    with open("stacks", "w") as stacks:
        for i in range(count):
            callers = ";".join(f"f{place}_{digit}" for place, digit in enumerate(f"{i:06}"))
            stacks.write(f"main;{callers};a{i * 7919 % 1999};b{i * 104729 % 1997};leaf{i % 2000} 1\n")
    run(KPROF, "export", "stacks", "-o", f"{count}.kprof")
    return f"{count}.kprof"


def bench_stacks():
    traces = [write_stacks(count) for count in [10**5, 10**6]]
    for view in [["report", "-g"], VIEWS[1], ["report", "--view", "gprof"], ["export", "--format", "svg"]]:
        check_growth(f"100,000 stacks, {' '.join(view)}", *(measure(KPROF, *view, trace) for trace in traces))


def bench_views():
    measure(*record_faults("many_stacks", 300_000, 1, output="deep.kprof"))
    for title, trace in [("a million shallow stacks", write_stacks(10**6)), ("300,000 deep ones", "deep.kprof")]:
        whole = measure(KPROF, "report", "-g", trace).megabytes
        timeless = ["timeline", "processes", "perf-script", "firefox"] if trace != "deep.kprof" else []
        peaks = {" ".join(view): measure(KPROF, *view, trace).megabytes for view in VIEWS
                 if not set(view) & set(timeless) and ("gmon" not in view or not timeless)}
        worst = max(peaks, key=peaks.get)
        check(f"{title}: the most memory of {len(peaks)} views and exports, over that of report -g",
              f"{peaks[worst] / whole:.1f} ({worst}: {peaks[worst]:.0f} MB) | ", peaks[worst] <= 3 * whole)


def bench_traces():
    measure(*record_faults("many_stacks", 5000, 2))
    for count in [50, 500]:
        os.mkdir(f"{count}")
        for number in range(count):
            os.link("trace", f"{count}/{number}.kprof")
    check_growth("50 traces, report", *(measure(KPROF, "report", count) for count in [50, 500]), memory_growth=1.5)
    check_growth("50 traces a side, diff", *(measure(KPROF, "diff", count, count) for count in [50, 500]),
                 memory_growth=4)


def bench_samples():
    costs = [(measure(*record_faults("faults", count)), measure(KPROF, "report", "-g", "trace"))
             for count in [10**6, 10**7]]
    for title, small, large in zip(["record", "report -g"], *costs):
        check_growth(f"a million samples, {title}", small, large, memory_growth=2)


def bench_recording():
    mappings, jit, ever_new = (build(f"{name}.c", name) for name in ["mappings", "jit", "ever_new"])
    check_growth("recording 6,000 executable mappings", *(own_cost(mappings, count) for count in [6000, 60000]), 2)
    costs = []
    for count in [330_000, 3_200_000]:
        costs.append(own_cost("sh", "-c", f"{jit} churn {count} >map"))
        os.unlink(pathlib.Path("map").read_text().strip())
    check_growth("recording a JIT that reuses addresses, 10 MB of map", *costs, 2)
    parts = [*kprof_record("parts", 10_000), "--rotate", 0.5, "--keep", 1, ever_new]
    check_growth("recording ever-new stacks for 3 s, in parts",
                 *(measure(*parts, count, 0.05) for count in [60, 600]), 1.2)


def bench_overload():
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


def main():
    parts = {name.removeprefix("bench_"): part for name, part in globals().items() if name.startswith("bench_")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| Case | CPU and peak memory | At ten times that |\n|---|---|---|")
        for name in options.only or parts:
            parts[name]()
    return conclude()


if __name__ == "__main__":
    sys.exit(main())
