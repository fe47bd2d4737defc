"""What the end-to-end tests share: running kprof, building workloads, and reading results."""
import collections
import json
import os
import pathlib
import re
import subprocess
import textwrap
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
KPROF = os.environ.get("KPROF", str(ROOT / "build/src/kprof"))
SQLITE = ["/usr/bin/sqlite3", ":memory:", f".read {PROGRAMS}/join.sql"]
PYTHON = ["/usr/bin/python3", PROGRAMS / "parse.py", "15"]
# For a command that the rest of a busy machine must not keep waiting.
URGENTLY = ["nice", "-n", -20]

needs_kernel = pytest.mark.skipif(
    os.geteuid() != 0 and int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1,
    reason="this user may not sample the kernel")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it has to act as another user")


def run(*command, status=0, text=True, timeout=300, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=text, timeout=timeout, **options)
    assert status is None or result.returncode == status, f"{command} exited {result.returncode}: {result.stderr}"
    return result


def kprof(*arguments, **options):
    return run(KPROF, *arguments, **options)


def record(*command, flags=(), **options):
    return kprof("record", "-e", "cpu-clock", *flags, "--", *command, **options)


def report(*arguments):
    return json.loads(kprof("report", "--format", "json", *arguments).stdout)


def info(*arguments):
    return json.loads(kprof("info", "--format", "json", *arguments).stdout)


def missed(account):
    """Seconds by cause."""
    return collections.Counter({gap["cause"]: gap["time"] / 1e9 for gap in account["missed"]})


def build(source, output, *flags, compiler="gcc"):
    run(compiler, "-O2", "-g", "-pthread", f"-I{PROGRAMS}", PROGRAMS / source, "-o", output, *flags)
    return pathlib.Path(output).resolve()


def build_timed_programs(folder):
    build("timed.c", folder / "timed")
    build("timed.cpp", folder / "timed_cpp", compiler="g++")
    run("go", "build", "-o", folder / "timed_go", PROGRAMS / "timed.go")
    return folder


def timed_calls(*arguments):
    return {row["symbol"]: row for row in report("--view", "calls", *arguments)["calls"]}


def sums(result, key="symbol", value="percent"):
    totals = collections.Counter()
    for row in result["rows"]:
        totals[row[key]] += row.get(value, 0)
    return totals


def stacks(*arguments, count="samples"):
    """Each folded stack, as a tuple of the command and the frames, with its count."""
    lines = kprof("export", "--count", count, *arguments).stdout.splitlines()
    return {tuple(line.rpartition(" ")[0].split(";")): float(line.rpartition(" ")[2]) for line in lines}


def user_stacks(*arguments):
    """Without the kernel's frames, which a busy machine's interrupts add to any stack."""
    counts = collections.Counter()
    for stack, count in stacks(*arguments).items():
        counts[tuple(frame for frame in stack if not frame.endswith("_[k]"))] += count
    return counts


def share(counts, test):
    return 100 * sum(count for stack, count in counts.items() if test(stack)) / sum(counts.values())


def passes_through(stack, *names):
    """Whether the stack is whole and has these frames in this order."""
    remaining = iter(stack)
    return "[cut]" not in stack and all(name in remaining for name in names)


def assert_split(shares, names=("sixty", "thirty", "ten")):
    assert [shares[name] for name in names] == pytest.approx([60, 30, 10], abs=4)


def compile_text(output, source, *flags, compiler="gcc", suffix=".c"):
    """Builds a small program that may use spin.h. Its first line is the first line of `source`."""
    path = pathlib.Path(f"{output}{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"))
    run(compiler, "-O2", "-g", "-pthread", "-include", PROGRAMS / "spin.h", path, "-o", output, *flags)
    return pathlib.Path(output).resolve()


def assert_reached(leaves, *path, least=90, arguments=()):
    assert share(user_stacks(*arguments), lambda stack: stack[-1] in leaves and passes_through(stack, *path)) >= least


def printed_phases(output, *traces):
    """The (name, start, end) that phases.c printed, in seconds on the time axis of these traces."""
    origin = min(each["epoch"] for each in info(*traces)["runs"]) / 1e9
    lines = map(str.split, output.splitlines())
    return [(name, float(start) - origin, float(end) - origin) for name, start, end in lines]


def remove_perf_maps(*arguments):
    for pid in sums(report("-s", "pid", *arguments), "pid"):
        pathlib.Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.001)


def processes_with(word):
    """The pids of those that have this in their command line."""
    return run("pgrep", "-f", re.escape(word), status=None).stdout.split()


def git(*arguments, **options):
    settings = ["user.name=test", "user.email=test@example.org", "protocol.file.allow=always", "commit.gpgsign=false"]
    return run("git", *(word for each in settings for word in ["-c", each]), *arguments, **options).stdout.strip()


def commit(files, message="A change", folder="."):
    """Writes the files, commits everything, and returns the commit's id."""
    for name, text in files.items():
        pathlib.Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(folder, name).write_text(text)
    git("add", "-A", cwd=folder)
    git("commit", "-q", "--allow-empty", "-m", message, cwd=folder)
    return git("rev-parse", "HEAD", cwd=folder)
