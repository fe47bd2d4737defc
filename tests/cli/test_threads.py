"""Work for all of kprof's threads. CI also runs these with a build under TSan, which exits with 66 on a race."""
import json
import os
import pathlib
import shutil
import subprocess

from harness import KPROF, PYTHON, build, kprof, passes_through, record, report, run, share, stacks
from terminal import ENTER, Terminal


def test_recorder_over_several_runs_and_events():
    lives = build("lives.c", "lives")
    record("sh", "-c", f"{lives} realigned & {lives} threads; wait", flags=["--repeat", 2, "-e", "page-faults"])
    assert report()["complete"] and share(stacks("-S", "hot"), lambda stack: "[cut]" not in stack) > 95


def test_recorder_over_several_parts(split):
    record(split, flags=["--rotate", 0.2, "--keep", 100, "-o", "parts"])
    assert report("parts")["complete"] and len(os.listdir("parts")) > 2


def test_unwinding_spread_over_threads_gives_whole_stacks():
    run("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 15000, "-m", 2048, "--call-graph", "dwarf",
        "-o", "perf.data", *PYTHON)
    counts = stacks("perf.data")
    assert sum(counts.values()) > 2048 and share(counts, lambda stack: passes_through(stack, "_start")) > 80


def test_session_recorder_while_it_is_being_asked_things(split):
    target = subprocess.Popen([split, "100"])
    try:
        for verb in [["start", "-p", target.pid], ["dump"], ["reset"], ["stop"], ["start"], ["save", "a"], ["stop"]]:
            kprof("session", *verb)
    finally:
        kprof("session", "shutdown")
        target.kill()
    assert report("session:a")["complete"]
    # It was paused once, which mustn't halve its cost in a diff.
    assert len(json.loads(kprof("info", "--format", "json", "session:a").stdout)["runs"]) == 1


def test_diff_reads_its_sides_at_once(trace):
    assert "Unchanged" in kprof("diff", trace, trace).stdout


def test_diff_records_both_sides_at_once_and_reads_between_rounds(split):
    result = kprof("diff", "--run", "--together", "--max-time", 3, f"{split} 0.05", f"{split} 0.05", status=None)
    assert result.returncode in (0, 1) and "together on one CPU" in result.stdout and "Sanitizer" not in result.stderr


def test_one_file_that_serves_two_paths_is_unwound_on_several_threads():
    for name in ["first", "second"]:
        shutil.copy(PYTHON[0], name)
    script = " ".join(map(str, PYTHON[1:]))
    run("perf", "record", "-N", "--no-bpf-event", "--buildid-mmap", "-e", "cpu-clock", "-F", 10000, "-m", 2048,
        "--call-graph", "dwarf", "-o", "perf.data", "sh", "-c", f"./first {script} & ./second {script}; wait")
    os.remove("first")
    os.remove("second")
    for flag in ["--binary", "-p"]:
        counts = stacks("perf.data", flag, PYTHON[0])
        assert sum(counts.values()) > 2048 and share(counts, lambda stack: passes_through(stack, "_start")) > 80


def test_top_draws_beside_the_recorder():
    program = build("many_stacks.c", "many_stacks")
    with Terminal(KPROF, "top", "--delay", 0.2, "-F", 4000, "--", program, 10**12, 1) as terminal:
        terminal.until("step_")
        for keys, then in [(ENTER, "←"), ("z3", "^Total"), (" ", "FROZEN"), ("S" + ENTER, "Saved"), (" ", "live")]:
            terminal.press(keys, then)
        assert terminal.finish() == 0


def test_the_browser_opens_rows_beside_their_table():
    pathlib.Path("wide").write_text("".join(f"main;a{i // 150};b{i % 150};leaf 1\n" for i in range(22500)))
    with Terminal(KPROF, "browse", "wide") as terminal:
        terminal.until("leaf")
        terminal.press(ENTER + "jx", r"22,350 samples[\s\S]*144 more callers")
        assert terminal.finish() == 0
