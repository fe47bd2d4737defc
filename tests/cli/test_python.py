"""Recording Python's frames, on each version and in each way. test_python_views.py has the reading of them."""
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import (KPROF, URGENTLY, build, compile_text, info, kprof, passes_through, record, remove_perf_maps,
                     report, run, share, stacks, sums, wait_until)
from pythons import (DEBIANS, FUNCTIONS, SHARES, VERSIONS, WAYS, assert_nearly_all_named, assert_shares, python,
                     python_stacks)

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="reading Python's frames takes BPF")
every_version = pytest.mark.parametrize("version", ["debian", *VERSIONS])
AS_NOBODY = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"]


def samples_through(counts, *names):
    return sum(count for stack, count in counts.items() if passes_through(stack, *names))


@every_version
def test_a_known_split_with_its_lines(version):
    said = run(*URGENTLY, KPROF, "record", "-e", "cpu-clock", "--", python(version), SHARES, 1).stderr
    assert "warning" not in said
    assert_shares("kprof.data")


@every_version
def test_native_code_is_under_the_method_that_called_it_without_the_gil(version):
    record(python(version), WAYS, "threads", 0.8)
    counts = stacks()
    deflating = {stack: count for stack, count in counts.items() if "deflate" in stack}
    assert sum(deflating.values()) > 250
    assert share(deflating, lambda stack: passes_through(stack, "Thread.run", "Archive.__init__", "Archive.pack",
                                                         "deflate")) >= 99
    assert not any(stack.count("Archive.__init__") > 1 or {"spin", "Archive.pack"} <= set(stack) for stack in counts)
    assert samples_through(counts, "Thread.run", "spin") > 250


@every_version
def test_generators_coroutines_and_callbacks_have_their_callers(version):
    record(python(version), WAYS, "resumed", 0.6)
    spinning = python_stacks("--focus", "spin")
    for end in [("resumed", "relay", "produce"), ("Handle._run", "serve", "fetch"), ("resumed", "größe_名前")]:
        assert share(spinning, lambda stack: stack[-len(end) - 1:] == (*end, "spin")) == pytest.approx(33.3, abs=5)


@every_version
def test_a_function_that_takes_over_an_address_never_gets_the_old_name(version):
    record(python(version), WAYS, "churn", 1, flags=["-F", 3999])
    made = {stack[-2:] for stack in python_stacks() if stack[-1].startswith("made_")}
    assert len(made) > 200
    assert [pair for pair in made if pair[0] != f"caller_{int(pair[1][5:]) % 7}"] == []
    rows = report("--frames", "python", "-S", "made_*")["rows"]
    assert [row for row in rows if row["image"] != f"<file_{row['symbol'][5:]}>"] == []


@every_version
def test_nothing_but_calls(version):
    record(python(version), WAYS, "calls", 1.5, flags=["-F", 3999])
    assert_nearly_all_named("kprof.data")
    for stack in python_stacks("--focus", "fibonacci"):
        assert stack[1:3] == ("<module>", "calls") and set(stack[3:]) == {"fibonacci"} and len(stack) <= 3 + 15


@every_version
def test_nothing_but_yields(version):
    record(python(version), WAYS, "yields", 1.5, flags=["-F", 3999])
    assert_nearly_all_named("kprof.data")
    assert {stack[1:] for stack in python_stacks("--focus", "count")} == {("<module>", "yields", "pass_on", "count")}


@pytest.mark.parametrize("version", ["debian", "3.8", "3.14"])
def test_python_is_whole_beyond_the_copy_of_the_stack_and_cut_at_its_own_limit(version):
    record(python(version), WAYS, "deep", 0.6)
    through_c = python_stacks("--focus", "through_c", "--focus", "spin")
    assert {stack[1:] for stack in through_c} == {("<module>", "deep", *["through_c"] * 201, "spin")}
    descending = python_stacks("--focus", "descend", "--focus", "spin")
    assert {stack[1:] for stack in descending} == {("[cut]", *["descend"] * 1023, "spin")}
    assert list(report("--frames", "python", "--focus", "spin")["cut_reasons"]) == ["python_depth"]
    assert "python_depth" not in report("--frames", "native")["cut_reasons"]


@pytest.mark.parametrize("version", ["debian", "3.8", "3.14t"])
def test_one_function_is_one_row_in_forked_and_spawned_workers(version):
    record(python(version), os.path.relpath(WAYS), "workers", 0.6)
    [row] = report("--frames", "python", "-S", "spin", "-s", "image,symbol")["rows"]
    assert row["image"] == "ways.py" and row["samples"] > 450
    assert len(report("--frames", "python", "-S", "spin", "-s", "pid")["rows"]) == 2


def test_a_short_script_deep_in_others():
    for name, line in [("outer", "./inner; true"), ("inner", f"{DEBIANS} {SHARES} 0.03; true")]:
        pathlib.Path(name).write_text(f"#!/bin/sh\n{line}\n")
        pathlib.Path(name).chmod(0o755)
    record("./outer")
    assert set(FUNCTIONS[:2]) <= set(sums(report("--frames", "python")))
    assert info("kprof.data")["without_python_frames"] <= 1


def test_python_that_turns_up_unannounced_is_named_from_then_on():
    launcher = compile_text("launcher", f"""
        #include <stdlib.h>
        int main(void) {{ return system("{DEBIANS} {SHARES} 1.5"); }}""")
    record(launcher)
    named = sums(report("--frames", "python"), value="samples")
    assert sum(named[name] for name in FUNCTIONS) + info("kprof.data")["without_python_frames"] > 1300
    assert named["main.<locals>.ten"] > 40


def test_a_second_interpreter_in_the_process_changes_nothing():
    [library] = python("3.13").parents[1].glob("lib/libpython3.13.so.1.0")
    record(DEBIANS, "-c", f"import ctypes, runpy; ctypes.CDLL('{library}'); runpy.run_path('{SHARES}')", 1)
    assert_nearly_all_named("kprof.data")
    assert sums(report("--frames", "python"))["sixty"] > 50


def test_a_subinterpreters_time_is_not_its_callers():
    work = "for _ in range(3000): sum(range(9999))"
    script = f"import _xxsubinterpreters as sub\ndef outer(): sub.run_string(sub.create(), '{work}')"
    assert "subinterpreter" in record(DEBIANS, "-c", script + "\nouter()").stderr
    assert sums(report("--frames", "python"))["outer"] < 25


def test_a_later_subinterpreters_stack_is_cut_where_it_starts():
    script = "from concurrent import interpreters\ninterpreters.create().exec('sum(range(30000000))')"
    record(python("3.14"), "-c", script)
    assert share(python_stacks(), lambda stack: stack[1:] == ("[cut]", "<module>")) > 50


def test_a_class_is_not_taken_from_a_source_that_has_changed_since():
    pathlib.Path("app.py").write_text(
        "import time\nclass Alpha:\n    def run(): sum(range(30000000))\n"
        "time.sleep(0.1)\ntext = open(__file__).read()\n"
        "with open(__file__, 'w') as own: own.write(text.replace('Alpha', 'Beta'))\nAlpha.run()\n")
    record(python("3.9"), "app.py")
    assert report("--frames", "python")["rows"][0]["symbol"] in ["run", "Alpha.run"]


def test_a_relative_name_is_not_taken_for_a_file_in_the_folder_that_the_program_moved_to():
    for folder, name in [("a", "Real"), ("b", "Other")]:
        os.mkdir(folder)
        pathlib.Path(folder, "app.py").write_text(
            f"import os\nos.chdir('../b')\nclass {name}:\n    def run(): sum(range(30000000))\n{name}.run()\n")
    record("sh", "-c", f"cd a; {python('3.8')} app.py")
    assert report("--frames", "python")["rows"][0]["symbol"] in ["run", "Real.run"]


def test_attaching():
    with subprocess.Popen([DEBIANS, WAYS, "threads", "60"]) as process:
        try:
            wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 3)
            kprof("record", "-e", "cpu-clock", "-p", process.pid, "--duration", 0.5)
        finally:
            process.kill()
    assert share(python_stacks(), lambda stack: stack[-1] in ["spin", "Archive.pack"]) >= 98


def test_blocked_time():
    record(DEBIANS, WAYS, "naps", 1, flags=["--off-cpu"])
    first = report("-e", "off-cpu", "--frames", "python")["rows"][0]
    assert first["symbol"] == "naps" and first["weight"] > 0.95e9


@pytest.mark.parametrize("flag", ["--call-graph=fp", "--call-graph=dwarf,512", "--no-kernel"])
def test_other_ways_to_the_native_stack(flag):
    record(DEBIANS, SHARES, 1, flags=[flag])
    assert share(python_stacks(), lambda stack: stack[1:] == ("<module>", "main", "sixty")) > 45
    assert_nearly_all_named("kprof.data")


def test_messages_that_find_the_ring_full_are_no_lost_samples():
    record("sh", "-c", f"{DEBIANS} {WAYS} calls 0.2 & sleep 0.1; kill -STOP $PPID; wait; kill -CONT $PPID; "
           f"exec {DEBIANS} {WAYS} calls 0.3", flags=["-m", 32, "--call-graph", "dwarf,4096", "-F", 3999])
    facts = info("kprof.data")
    assert facts["lost"] > 100
    assert facts["samples"] + facts["lost"] <= 1.05 * 3999 * facts["account"]["accounted"] / 1e9


@pytest.mark.parametrize("version, name", [("3.7", "a Python before 3.8"), ("3.15", "Python 3.15")])
def test_another_version_gets_native_stacks_and_a_reason(version, name):
    said = record(python(version), SHARES, 0.3).stderr
    assert f"kprof knows CPython 3.8 to 3.14, and this is {name}" in said
    assert "shares.py" not in sums(report("--children"), "image")


def test_no_python_and_no_stacks():
    assert "Python" not in record(DEBIANS, SHARES, 0.2, flags=["--no-python"]).stderr
    assert share(stacks(), lambda stack: "_PyEval_EvalFrameDefault" in stack and "sixty" not in stack) > 70
    assert "nor under --call-graph none" in record(DEBIANS, SHARES, 0.2, flags=["--call-graph", "none"]).stderr


def test_another_program_loads_only_the_dispatcher():
    def programs(*flags, comment=""):
        listing = f"cat /proc/$PPID/fdinfo/* 2>/dev/null | grep -c ^prog_type # {comment}"
        return int(record("sh", "-c", listing, flags=flags, status=None).stdout)

    assert (programs("--no-python"), programs(), programs(comment="python3")) == (0, 1, 2)


def test_a_filter_that_kills_for_bpf_is_survived():
    deny = build("deny.c", "deny", "-DCALL=SYS_bpf", "-DANSWER=SECCOMP_RET_KILL_PROCESS")
    assert "kprof may not use BPF" in run(deny, KPROF, "record", "--", DEBIANS, SHARES, 0.2).stderr


def test_with_perf_trampolines_too_each_function_appears_once():
    record(python("3.13"), "-X", "perf", SHARES, 0.4)
    remove_perf_maps("--frames", "native")
    assert {stack[1:] for stack in python_stacks("--focus", "sixty")} == {("<module>", "main", "sixty")}
    assert share(stacks("--frames", "native"), lambda stack: f"py::sixty:{SHARES}" in stack) > 40


@pytest.fixture
def unprivileged():
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid lets no ordinary user record")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        shutil.copy(SHARES, folder)
        yield [*AS_NOBODY, shutil.copy(KPROF, folder)]


def test_without_the_privilege_one_line_says_what_would_help(unprivileged):
    said = run(*unprivileged, "record", "--", DEBIANS, "shares.py", 0.3).stderr
    [line] = [line for line in said.splitlines() if "Python" in line]
    assert "CAP_BPF and CAP_PERFMON" in line and "-X perf" in line
    assert share(stacks(), lambda stack: passes_through(stack, "_PyEval_EvalFrameDefault")) > 70
    assert re.search(r"no +Python functions.*CAP_BPF", run(*unprivileged, "doctor", status=None).stdout, re.DOTALL)
    assert re.search(r"yes +Python functions", kprof("doctor").stdout)


@pytest.mark.parametrize("version", ["3.12", "3.14"])
def test_without_the_privilege_perf_trampolines_give_whole_stacks(unprivileged, version):
    said = run(*unprivileged, "record", "--", python(version), "-X", "perf", "shares.py", 1).stderr
    remove_perf_maps()
    assert "Python functions are not named" not in said
    assert share(stacks(), lambda stack: "[cut]" in stack) < 2
    shares = sums(report("--frames", "python", "--focus", "py::main:*"))
    assert [shares[f"py::{name}:{os.getcwd()}/shares.py"] for name in FUNCTIONS] == pytest.approx([60, 30, 10], abs=3)
