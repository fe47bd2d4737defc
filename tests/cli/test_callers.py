"""No caller is invented, no whole stack is called cut, and a cut one says why."""
import os
import pathlib

import pytest

from harness import (assert_reached, build, compile_text, kprof, passes_through, record, report, run, share, stacks,
                     user_stacks)

HOT = "KEEP void hot(void) { SPIN(0.3) }\n"


@pytest.mark.parametrize("flags", [[], ["-static"], ["-static", "-s", "-Wl,--export-dynamic"]])
def test_musl_roots_and_signal_frames(flags):
    record(compile_text("app", HOT + """
        #include <pthread.h>
        #include <signal.h>
        KEEP void handler(int number) { hot(); }
        KEEP void* thread(void* none) { hot(); return none; }
        int main(void) {
            pthread_t other;
            pthread_create(&other, 0, thread, 0), pthread_join(other, 0);
            signal(SIGUSR1, handler), raise(SIGUSR1), hot();
            return 0;
        }""", *flags, compiler="musl-gcc"))
    assert share(stacks(), lambda stack: "[cut]" in stack) < 2
    if "-s" not in flags:
        for path in [("thread", "hot"), ("main", "hot"), ("main", "raise", "handler", "hot")]:
            assert_reached({"hot"}, *path, least=28)


def test_fiber_ends_at_its_entry():
    record(compile_text("app", HOT + """
        #include <ucontext.h>
        KEEP void fiber(void) { hot(); }
        int main(void) {
            static char stack[1 << 16];
            ucontext_t back, there;
            getcontext(&there);
            there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, there.uc_link = &back;
            makecontext(&there, fiber, 0), swapcontext(&back, &there);
        }"""))
    assert share(user_stacks(), lambda stack: stack[1:] == ("__start_context", "fiber", "hot")) > 90


def test_return_address_that_was_planted_is_not_charged_to_the_function_before_it():
    record(compile_text("app", HOT + """
        #include <unistd.h>
        KEEP void before(void) {}
        KEEP void finish(void) { _exit(0); }
        int main(void) {
            static _Alignas(16) void* stack[4096] = {[4001] = finish};
            __asm__ volatile("mov %0, %%rsp; jmp hot" : : "r"(&stack[4001]));
        }""", "-fno-toplevel-reorder", "-fno-align-functions"))
    assert share(user_stacks(), lambda stack: stack[1:] == ("finish", "hot")) > 90


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_realigned_frame_that_only_debug_frame_describes(compiler):
    record(build("lives.c", "app", "-fno-asynchronous-unwind-tables", compiler=compiler), "realigned")
    assert_reached({"hot"}, "_start", "main", "realigned")


FRAMELESS_LEAF = """
    #include <string.h>
    KEEP void leaf(void) { for (int i = 0; i < 400000; ++i) __asm__ volatile(""); }
    char text[1 << 20];
    KEEP void parent(void) { leaf(); memset(text, 1, sizeof text); __asm__("" : : "r"(text)); }
    int main(void) { while (cpu_seconds() < 0.4) parent(); }"""


def test_frame_pointer_mode_finds_the_caller_of_a_leaf_without_a_frame():
    record(compile_text("app", FRAMELESS_LEAF, "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"),
           flags=["--call-graph", "fp"])
    counts = stacks("-S", "leaf,*memset*", "--exclude", "memset_ifunc")
    assert share(counts, lambda stack: stack[-3:-1] == ("main", "parent") and "[cut]" not in stack) == 100


def test_frame_pointer_mode_marks_the_place_of_a_skipped_caller():
    record(compile_text("app", HOT + """
        __attribute__((noipa, optimize("omit-frame-pointer,no-optimize-sibling-calls"))) void frameless(void) {
            volatile char beyond_the_copy[2000] = {0};
            hot();
        }
        KEEP void skipped(void) { frameless(); }
        int main(void) { skipped(); return 0; }""", "-O0"), flags=["--call-graph", "fp"])
    assert share(user_stacks(), lambda stack: stack[-4:] == ("main", "[cut]", "frameless", "hot")) > 90


def test_perf_data_that_lacks_callers_says_so():
    compile_text("app", FRAMELESS_LEAF, "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
    run("perf", "record", "-o", "perf.data", "-N", "-g", "-e", "cpu-clock:u", "./app")
    assert "lack the caller" in kprof("report", "perf.data").stderr


def go_program(source, *flags):
    pathlib.Path("go.mod").write_text("module app\n")
    pathlib.Path("main.go").write_text(source)
    run("go", "build", "-buildvcs=false", *flags, "-o", "app", ".", env=os.environ | {"CGO_ENABLED": "1"})
    return "./app"


def plain(stack):
    """Without the wrappers between Go's two calling conventions."""
    names = [name.removesuffix(".abi0") for name in stack]
    return ";".join(name for name, before in zip(names, ["", *names]) if name != before)


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_go_system_stack(flags):
    record(go_program("""package main
        import "runtime"
        func main() { var found [16]uintptr; for i := 0; i < 500000; i++ { runtime.Callers(0, found[:]) } }""", *flags))
    counts = stacks("--focus", "runtime.callers.func1")
    assert sum(counts.values()) > report()["samples"] / 2
    assert share(counts, lambda stack: "[cut]" not in stack and "runtime.main;main.main;" in plain(stack)
                 and ";runtime.callers;runtime.systemstack;runtime.callers.func1" in plain(stack)) > 98


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
@pytest.mark.parametrize("mode", ["dwarf", "fp"])
def test_go_leaf_has_each_caller_once_at_every_instruction(mode, flags):
    """Thousands of samples reach the prologues, and the calls of duffzero, which move the frame pointer."""
    record(go_program("""package main
        import "runtime"
        func main() { var found [2]uintptr; for i := 0; i < 5000000; i++ { runtime.Callers(0, found[:]) } }""",
                      *flags), flags=["-F", 4000, "--call-graph", mode])
    counts = stacks("--focus", "runtime.callers.func1", "--exclude", "image:vmlinux", "--exclude", "runtime.sig*")
    assert share(counts, lambda stack: stack[-1] == "runtime.callers.func1") > 0
    start = "app;runtime.goexit;runtime.main;main.main;runtime.callers;runtime.systemstack;runtime.callers.func1"
    assert [stack for stack in counts
            if not plain(stack).startswith(start) or "[cut]" in stack or len(set(stack)) < len(stack)] == []


def test_go_program_that_a_script_starts_is_cut_honestly_and_the_remedy_works():
    go_program("""package main
        import "runtime"
        func main() { for i := 0; i < 1000000; i++ { runtime.Caller(0) } }""")
    pathlib.Path("start.sh").write_text("exec ./app")
    assert "--call-graph fp follows Go" in record("sh", "start.sh").stderr
    assert share(stacks("--focus", "runtime.systemstack*"), lambda stack: stack[1] == "[cut]") > 90
    record("sh", "start.sh", flags=["--call-graph", "fp"])
    assert share(stacks("--focus", "runtime.callers*"), lambda stack: passes_through(stack, "main.main")) > 95


def test_go_collector_is_under_its_worker():
    record(go_program("""package main
        import "runtime"
        func main() {
            kept := make([]*int, 1 << 21)
            for i := range kept { kept[i] = new(int) }
            for i := 0; i < 30; i++ { runtime.GC() }
            runtime.KeepAlive(kept)
        }"""))
    start = "app;runtime.goexit;runtime.gcBgMarkWorker;runtime.systemstack;"
    assert share(stacks("--focus", "runtime.gcDrain"), lambda stack: plain(stack).startswith(start)) > 95


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_go_calls_c_and_c_calls_go(flags):
    pathlib.Path("burn.c").write_text("""void back(void);
        void burn(void) { for (volatile long i = 0; i < 150000000; ++i) {} back(); __asm__(""); }""")
    record(go_program("""package main
        // #cgo CFLAGS: -fno-omit-frame-pointer
        // void burn(void);
        import "C"
        var sum int
        //export back
        func back() { for i := 0; i < 300000000; i++ { sum += i } }
        func main() { C.burn() }""", *flags))
    counts = stacks()
    assert not any("systemstack" in name for stack in counts if "main.main" in stack and "runtime.cgocall" in stack
                   for name in stack[:stack.index("runtime.cgocall") + 2])
    into_c = "main._Cfunc_burn;runtime.cgocall;runtime.asmcgocall;"
    assert share(counts, lambda stack: "[cut]" not in stack and into_c in plain(stack)) > 90
    assert share(counts, lambda stack: "runtime.cgocallback;" in plain(stack)) > 10


@pytest.mark.parametrize("mode, reason, advice", [("deep", "copy_size", "dwarf,65528"),
                                                  ("altstack", "other_stack", "another stack\n")])
def test_cut_stacks_carry_their_reason(mode, reason, advice):
    assert advice in record(build("lives.c", "app"), mode).stderr
    result = report("-S", "hot")
    assert result["cut_reasons"] == {reason: result["samples"]}


def test_untouched_page_is_not_blamed_on_the_size_of_the_copy():
    source = HOT + """
        KEEP void sparse(void) { char buffer[20000]; __asm__("" : : "r"(buffer)); hot(); }
        KEEP void below_what_was_touched(void) { char buffer[200000]; __asm__("" : : "r"(buffer)); sparse(); }
        int main(void) { below_what_was_touched(); return 0; }"""
    said = record(compile_text("app", source, "-fno-stack-clash-protection")).stderr
    assert "could not copy" in said and "dwarf,65528" not in said
    assert "could not copy" in kprof("report").stdout
    record(compile_text("app", source, "-fno-stack-clash-protection", "-fno-omit-frame-pointer", "-O0"),
           flags=["--call-graph", "fp"])
    assert share(user_stacks(), lambda stack: stack[-4:] == ("main", "below_what_was_touched", "sparse", "hot")) > 90


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_endless_leaf_without_unwind_data_never_skips_its_caller(flags):
    record(compile_text("app", """
        #include <unistd.h>
        KEEP void endless(void) { for (;;) __asm__ volatile(""); }
        KEEP void between(void) { endless(); }
        int main(void) { ualarm(400000, 0); between(); }""", "-g0", "-fno-asynchronous-unwind-tables",
                        "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer", *flags), status=142)
    if flags:
        assert share(stacks("-d", "app"), lambda stack: stack[1:] == ("[cut]", "[unknown]")) > 90
    else:
        assert_reached({"endless"}, "_start", "main", "between")


def test_stripped_go_in_an_endless_leaf_and_in_a_recovered_fault():
    record(go_program("""package main
        var sum int
        //go:noinline
        func endless() { for { sum++ } }
        //go:noinline
        func worker() { endless(); sum++ }
        //go:noinline
        func fault(p *int) { defer func() { recover() }(); sum = *p }
        func main() { go worker(); for i := 0; i < 50000; i++ { fault(nil) } }""", "-ldflags=-s -w"))
    assert share(stacks("-S", "main.endless"), lambda stack: stack[-2] == "main.worker") > 95
    counts = stacks("--focus", "runtime.sigpanic")
    assert share(counts, lambda stack: passes_through(stack, "main.main", "main.fault", "runtime.sigpanic")) > 90


def test_retpoline_is_under_its_caller_and_not_its_target():
    record(compile_text("app", """
        KEEP void target(void) {}
        void (*volatile pointer)(void) = target;
        int main(void) { while (cpu_seconds() < 0.4) for (int i = 0; i < 100000; ++i) pointer(); }""",
                        "-mretpoline", compiler="clang"))
    assert share(stacks("-S", "*retpoline*"), lambda stack: stack[1] == "_start" and stack[-2] == "main") == 100


def test_handler_of_a_call_through_null():
    record(compile_text("app", HOT + """
        #include <signal.h>
        #include <unistd.h>
        void (*volatile nothing)(void);
        KEEP void handler(int number) { hot(), _exit(0); }
        KEEP void careless(void) { nothing(); }
        int main(void) { signal(SIGSEGV, handler), careless(); return 1; }"""))
    assert_reached({"hot"}, "main", "careless", "[unknown]", "handler")
