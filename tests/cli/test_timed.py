"""--time-calls in programs. Each probe is in a file of the test's own, which no other process runs."""
import json
import os
import re
import subprocess

import pytest

from harness import URGENTLY, build_timed_programs, compile_text, kprof, record, report, run, timed_calls

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or not os.path.isdir("/sys/bus/event_source/devices/uprobe"),
                                reason="probes take root, and a kernel with uprobes")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build_timed_programs(tmp_path_factory.mktemp("timed"))


def time(program, function, *arguments, flags=()):
    record(program, *arguments, flags=["--time-calls", f"{program}:{function}", *flags])
    return timed_calls()


@pytest.mark.parametrize("program, function, arguments, calls, unpaired", [
    ("timed", "step", ["threads", 100], 200, 0), ("timed_cpp", "shop::step", [100], 100, 20),
    ("timed_go", "main.step", [100], 100, 0)])
def test_counts_are_exact_and_times_known(programs, program, function, arguments, calls, unpaired):
    times, = time(programs / program, function, *arguments, 1000).values()
    assert (times["calls"], times["unpaired"]) == (calls, unpaired)
    assert (times["p50"], times["max"]) == pytest.approx((1e6, 200e6), rel=0.2)
    assert sum(bucket["calls"] for bucket in times["histogram"]) == calls
    assert times["total"] == report("-e", "call-time")["weight"] == pytest.approx(times["mean"] * calls)


def test_the_slowest_calls_have_their_time_thread_and_callers(programs):
    slowest = time(programs / "timed", "step", "threads", 100, 1000)["step"]["slowest"][:2]
    assert len({call["tid"] for call in slowest}) == 2 and {call["callers"][0] for call in slowest} == {"steps"}
    start = min(call["time"] for call in slowest)
    assert timed_calls("--time", f"{start},{start + 0.000001}")["step"]["max"] >= 199e6
    text = kprof("report", "--view", "calls").stdout
    assert re.search(r"The probes cost [\d.]+ [nu]s for each call of a user function, of which", text)


@pytest.mark.parametrize("flags", [[], ["--call-graph", "none"]])
def test_recursion_has_each_call_but_its_time_once(programs, flags):
    times = time(programs / "timed", "descend", "recursions", 1, 20000, flags=flags)["descend"]
    assert times["calls"] == 5 and times["total"] == times["max"]
    assert all(call["duration"] >= depth * 19.9e6 for call, depth in zip(times["slowest"], [5, 4, 3, 2, 1]))


def test_a_jump_to_another_function_is_followed(programs):
    times = time(programs / "timed", "hand_over", "jumps", 21, 500)
    assert (times["hand_over"]["calls"], times["hand_over"]["unpaired"]) == (21, 0)
    assert times["hand_over"]["p50"] == pytest.approx(0.5e6, rel=0.2) and list(times) == ["hand_over"]


JUMPS = """
    #include <stdlib.h>
    #include <unistd.h>
    __attribute__((noinline)) int rest(int length) { return length > 0 ? usleep(length) : 1; }
    __attribute__((noinline)) int wrap(int length) { return rest(length); }
    __attribute__((noinline)) int descend(int depth) {
        if (depth > 0) usleep(1000), descend(depth - 1), usleep(1);
        if (depth == 3) exit(0);
        return depth;
    }
"""


def test_a_jump_by_a_librarys_own_stub_is_followed_but_no_later_return_taken_for_it():
    library = compile_text("libjumps.so", JUMPS, "-shared", "-fPIC")
    program = compile_text("app", """
        int wrap(int), rest(int), descend(int);
        int main(void) {
            for (int turn = 0; turn < 5; ++turn) wrap(0), wrap(10), rest(0);
            descend(3);
        }
    """, library)
    record(program, flags=["--time-calls", f"{library}:wrap,descend"])
    times = timed_calls()
    assert (times["wrap"]["calls"], times["wrap"]["unpaired"]) == (5, 5)
    # The outermost call never returns.
    assert times["descend"]["unpaired"] == 1 and times["descend"]["total"] == times["descend"]["max"] >= 2e6


def test_data_among_instructions_gets_no_probe():
    program = compile_text("app", r"""
        #include <stdio.h>
        unsigned word(void);
        __asm__(".text; .type word, @function; word: mov 1f(%rip), %eax; ret; 1: .long 0x9090c390; .size word, .-word");
        int main(void) { printf("%x", word()); }
    """)
    assert record(program, flags=["--time-calls", f"{program}:word"]).stdout == run(program).stdout == "9090c390"
    assert timed_calls()["word"]["calls"] == 1


def test_a_longjmp_leaves_a_call_unpaired(programs):
    times = time(programs / "timed", "leap", "leaps", 100, 100)["leap"]
    assert (times["calls"], times["unpaired"]) == (75, 25)
    assert "no stack" in kprof("report", "--view", "calls", "--focus", "main").stderr
    assert "whole calls" in kprof("annotate", "-e", "call-time", status=2).stderr
    kprof("export", "-e", "cpu-clock", "-o", "copy.kprof")
    assert timed_calls("copy.kprof") == timed_calls() and timed_calls("--hide", "leap") == {}


def test_without_room_for_their_stacks_calls_keep_their_count(programs):
    command = f"kill -STOP $PPID; {programs}/timed storm 2000 0; kill -CONT $PPID"
    record("sh", "-c", command, flags=["--time-calls", f"{programs}/timed:quick", "-m", 256])
    result = report("--view", "calls")
    assert result["calls"][0]["calls"] == 2000 and result["calls_exact"]
    assert result["cut_reasons"]["rapid_calls"] > 1900


def test_lost_hits_make_the_count_a_lower_bound(programs):
    command = f"kill -STOP $PPID; {programs}/timed storm 20000 0; kill -CONT $PPID"
    record("sh", "-c", command, flags=["--time-calls", f"{programs}/timed:quick", "-m", 32])
    result = report("--view", "calls")
    assert not result["calls_exact"] and any("lower bounds" in warning for warning in result["warnings"])


def test_gprof_has_the_measured_time_of_a_call(programs):
    mean = time(programs / "timed", "step", "steps", 40, 1000)["step"]["mean"]
    listing = kprof("report", "--view", "gprof").stdout
    calls, each = re.search(r" (\d+) +[\d.]+ +([\d.]+) +40  step$", listing, re.M).groups()
    assert int(calls) == 40 and float(each) == pytest.approx(mean / 1000, abs=0.01)


def test_diff_compares_the_calls(programs):
    for name, usual in {"old": 200, "new": 800}.items():
        record(*URGENTLY, programs / "timed", "steps", 40, usual,
               flags=["--time-calls", f"{programs}/timed:step", "--repeat", 4, "-o", name])
    result = json.loads(kprof("diff", "-e", "call-time", "--format", "json", "old", "new", status=1).stdout)
    calls, = result["calls"]
    assert result["rows"][0]["symbol"] == calls["symbol"] == "step" and calls["old"]["calls"] == 40
    assert (calls["old"]["p50"], calls["new"]["p50"]) == pytest.approx((0.2e6, 0.8e6), rel=0.2)
    assert "Calls of step: 40 → 40; median " in kprof("diff", "old", "new", status=None).stdout


BEATS = """
    #include <unistd.h>
    __attribute__((noinline)) int before(int turn) { %s return turn; }
    __attribute__((noinline)) int beat(int turn) { return usleep(100) + turn; }
    int main(int count, char **words) {
        for (int turn = 0; turn < 7; ++turn) beat(before(turn));
    }
"""


def test_a_session_finds_its_functions_again_after_a_rebuild():
    compile_text("app", BEATS % "", "-O0")
    with subprocess.Popen(["sh", "-c", "read line; ./app; echo $?; read line"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        try:
            kprof("session", "start", "-p", shell.pid, "--time-calls", "./app:beat", timeout=60)
            kprof("session", "stop")
            compile_text("app", BEATS % "getpid(), getppid(), getuid();", "-O0")
            kprof("session", "start", timeout=60)
            print(file=shell.stdin, flush=True)
            assert shell.stdout.readline() == "0\n"
        finally:
            kprof("session", "shutdown")
    times = timed_calls("session:current")["beat"]
    assert (times["calls"], times["unpaired"]) == (7, 0) and times["p50"] >= 100e3


def test_a_file_that_is_replaced_while_recording_is_named():
    program = compile_text("app", BEATS % "", "-O0")
    record("sh", "-c", "./app; cp app new; mv new app; ./app", flags=["--time-calls", f"{program}:beat"])
    result = report("--view", "calls")
    assert result["calls"][0]["calls"] == 7
    assert any(warning.startswith(f"{program} changed during") for warning in result["warnings"])


@pytest.mark.parametrize("pattern, complaint", [
    ("{}/timed:stepp", "did you mean step"), ("{}/timed_go:runtime.*", r"matches \d+ functions"),
    ("{}/absent:f", "No such file"), ("/etc/passwd:f", "no program"), ("{}/timed:", "no glob")])
def test_a_bad_pattern_is_refused_before_anything_runs(programs, pattern, complaint):
    said = kprof("record", "--time-calls", pattern.format(programs), "--", "touch", "ran", status=125).stderr
    assert re.search(complaint, said) and os.listdir() == []


def test_a_trace_without_timed_calls_says_how_to_get_them(trace):
    assert "record --time-calls" in kprof("report", "--view", "calls", trace, status=2).stderr
