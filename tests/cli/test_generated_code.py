"""Names and callers of code that a runtime generates."""
import glob
import os
import pathlib
import re
import subprocess

import pytest

from harness import (KPROF, PROGRAMS, assert_reached, build, compile_text, record, remove_perf_maps, report, run,
                     share, stacks, sums, user_stacks)


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    program = build("jit.c", tmp_path_factory.mktemp("jit") / "jit")

    def recorded(*arguments, **options):
        result = record(program, *arguments, **options)
        pathlib.Path(result.stdout.strip()).unlink(missing_ok=True)
        return result
    return recorded


@pytest.mark.parametrize("how, name", [("same-size", "behind"), ("longer", "behind it"), ("replace", "behind")])
def test_map_that_is_written_afresh(generate, how, name):
    assert "more than one function" in generate("rewrite", how).stderr
    shares = sums(report())
    # What ran between the two writings could have been either function.
    assert [shares[each] for each in ["before", "[unknown]", name, "stayed"]] == pytest.approx([0, 20, 40, 40], abs=5)


def test_forked_processes_have_their_ancestors_names(generate):
    generate("fork")
    assert_reached({"method"}, "main", "execute")


def test_child_names_the_code_that_its_parent_did_not(generate):
    generate("child")
    assert_reached({"method"}, "main", "execute")


def test_last_line_without_an_end_is_used_with_a_warning(generate):
    assert "the name method may be cut short" in generate("unfinished").stderr
    assert_reached({"method"}, "main", "execute")


def test_code_in_a_file_that_is_not_elf(generate):
    generate("file")
    assert_reached({"method"}, "main", "execute")
    assert report()["rows"][0]["image"] == "precompiled.dll"
    assert report()["warnings"] == []


def test_addresses_that_are_reused_at_length(generate):
    generate("churn", 600000, timeout=60)
    assert report("-S", "version *")["rows"][0]["symbol"] == "version 599999"


def test_callers_of_frameless_trampolines(generate):
    generate("trampolines")
    levels = [frame for name in ["outer", "between", "inner"] for frame in ["interpret", f"py::{name}:a.py"]]
    path = ("main", *levels, "interpret")
    assert share(user_stacks(), lambda stack: stack[1] == "_start" and stack[-8:] == path) > 90


def test_advice_is_for_the_runtime_that_ran(generate):
    said = generate("silent").stderr
    assert "/tmp/perf-PID.map" in said and not re.search("java|node|NET", said)
    said = record("node", PROGRAMS / "hot.js").stderr
    assert "--perf-basic-prof" in said and "java" not in said


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_javascript_function_under_its_caller(flag):
    record("node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack", PROGRAMS / "hot.js")
    remove_perf_maps()
    for dump in glob.glob("jit-*.dump"):
        os.remove(dump)
    assert share(stacks(), lambda stack: re.search(r"caller .*;[^;]*hot [^;]*$", ";".join(stack))) > 70
    assert share(stacks("-S", "*hot *"), lambda stack: "[cut]" not in stack) > 90


def test_java_method_under_its_caller():
    run("javac", "-d", ".", PROGRAMS / "Hot.java")
    record("java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
           "-XX:CompileCommand=dontinline,Hot.*", "-cp", ".", "Hot")
    remove_perf_maps()
    assert share(stacks(), lambda stack: "Hot.hot" in stack[-1] and "Hot.caller" in stack[-2]) > 60


def test_jvm_that_is_asked_twice_for_its_map():
    run("javac", "-d", ".", PROGRAMS / "Phases.java")
    command = [KPROF, "record", "-e", "cpu-clock:u", "--", "java", "-XX:+PreserveFramePointer", "-Xbatch",
               "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Phases.*", "-cp", ".", "Phases"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as recording:
        for asks in [True, True, False]:
            pid = recording.stdout.readline().split()[0]
            if asks:
                run("jcmd", pid, "Compiler.perfmap")
            recording.stdin.write("\n")
    assert recording.returncode == 0
    remove_perf_maps()
    shares = sums(report("-d", "*JIT*"))
    assert shares["[unknown]"] < 2
    assert [shares["long Phases.early(long)"], shares["long Phases.late(long)"]] == pytest.approx([50, 50], abs=15)


def test_jvm_without_frame_pointers_is_said_to_skip_callers():
    run("javac", "-d", ".", PROGRAMS / "Hot.java")
    record("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-cp", ".", "Hot")
    remove_perf_maps()
    assert any("may be skipped: -XX:+PreserveFramePointer" in warning for warning in report()["warnings"])


def test_stripped_code_is_named_for_each_process_and_never_by_an_older_line():
    # The loop is the library's only code, so no sample can fall in its constructors or destructors.
    library = compile_text("bare.so", """
        static void loop(long count) { while (count--) __asm__ volatile(""); }
        void* address = loop;""", "-shared", "-fPIC", "-s", "-nostartfiles")
    program = compile_text("app", """
        #include <dlfcn.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char** words) {
            mmap(0, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            const int is_parent = fork() != 0, is_stale = count > 2;
            void* library = dlopen(words[1], RTLD_NOW);
            void (*loop)(long) = *(void**)dlsym(library, "address");
            char path[64];
            sprintf(path, "/tmp/perf-%d.map", getpid());
            FILE* map = fopen(path, "w");
            fprintf(map, "%lx 40 %s\\n", (long)loop, is_parent ? "parents" : "childs"), fclose(map);
            if (is_stale) dlclose(library), usleep(100000), dlopen(words[1], RTLD_NOW);
            while (cpu_seconds() < 0.3) loop(400000);
            wait(0);
        }""")
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    record(*one_cpu, program, library)
    remove_perf_maps()
    shares = sums(report("-d", "bare.so"))
    assert [shares["parents"], shares["childs"]] == pytest.approx([50, 50], abs=10)
    record(program, library, "stale")
    remove_perf_maps()
    assert all(name.startswith("0x") for name in sums(report("-d", "bare.so")))
