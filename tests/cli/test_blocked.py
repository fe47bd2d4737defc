"""Blocked time: who waited, for what, and threads that were blocked before the recording."""
import contextlib
import os
import pathlib
import subprocess

import pytest

from harness import (build, compile_text, info, kprof, needs_kernel, needs_root, passes_through, record, report, stacks,
                     sums, wait_until)

CAUSES = {f"on_{cause}": cause for cause in ["lock", "pipe", "socket", "poll", "child", "sleep"]}


def causes_by_function():
    result = report("-e", "off-cpu", "-c", "waits")
    return {row["symbol"]: row["wait"] for row in result["rows"] if row["percent"] > 5}


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@needs_kernel
def test_rows_are_of_the_function_that_waited_and_say_for_what():
    record(build("waits.c", "waits"), 500, flags=["--off-cpu"])
    assert causes_by_function() == CAUSES
    assert "for a pipe" in kprof("report", "-e", "off-cpu").stdout
    assert {row["wait"] for row in report("-e", "off-cpu", "-S", "on_pipe", "-t", 5)["rows"]} == {"pipe"}
    row = report("-e", "off-cpu", "--focus", "on_pipe", "--waits", "kernel")["rows"][0]
    assert row["space"] == "kernel" and "pipe_read" in row["symbol"]
    assert all(stack[-1].endswith("_[k]") for stack in stacks("-e", "off-cpu", "--focus", "on_*"))


@needs_root
@pytest.mark.parametrize("flags", [["-O2"], ["-O0"]], ids=" ".join)
def test_threads_that_are_already_blocked_have_their_stacks_and_are_not_disturbed(flags):
    with running(build("waits.c", "waits", *flags), 60000) as process:
        def states():
            tasks = sorted(pathlib.Path(f"/proc/{process.pid}/task").iterdir())
            return [[line for line in (task / "status").read_text().splitlines() if "State" in line or "ctxt" in line]
                    for task in tasks]

        wait_until(lambda: [("sleeping" in state[0]) for state in states()] == [True] * 6)
        wait_until(lambda: states() == states())
        before = states()
        kprof("record", "--off-cpu", "-p", process.pid, "--duration", 0.3)
        assert states() == before
    assert causes_by_function() == CAUSES
    assert report("-e", "off-cpu")["weight"] == 6 * info()["runs"][0]["elapsed"]
    for stack in stacks("-e", "off-cpu"):
        assert passes_through(stack, "main", "on_sleep") or passes_through(stack, "start_thread", "blocker"), stack


@needs_root
def test_a_blocked_thread_in_a_frame_of_varying_size_gets_no_false_caller():
    program = compile_text("app", """
        #include <alloca.h>
        #include <unistd.h>
        KEEP void varying(int size) { char* room = alloca(size); if (read(0, room, 1) < 0) _exit(1); }
        KEEP void outer(int size) { varying(size); }
        int main(int count, char** words) { outer(count * 500); return 0; }""")
    with subprocess.Popen([program], stdin=subprocess.PIPE) as process:
        wait_until(lambda: "pipe" in pathlib.Path(f"/proc/{process.pid}/wchan").read_text())
        kprof("record", "--off-cpu", "-p", process.pid, "--duration", 0.1)
    (stack,) = stacks("-e", "off-cpu")
    assert stack[1:3] == ("[cut]", "varying") and report("-e", "off-cpu")["cut_reasons"] == {"hidden_registers": 1}


def test_a_command_that_waits_for_a_cpu_is_not_said_to_sleep(phases):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with running(*pinned, phases, "a60000"):
        said = record(*pinned, "nice", "-n", 10, phases, "a500").stderr
    assert "waiting for a CPU" in said and "asleep" not in said and "--off-cpu" not in said


def test_a_command_that_naps_in_step_with_the_recorder_is_not_said_to_wait_for_a_cpu(phases):
    said = record(phases, *["a8", "s17"] * 20).stderr
    was_kept_waiting = info()["runs"][0]["cpu_time"] < 0.7 * 20 * 8e6
    assert "waiting for a CPU" not in said or was_kept_waiting


def test_a_command_that_sleeps_in_a_child_is_said_to():
    said = record("sh", "-c", "sleep 1; true").stderr
    assert "mostly asleep" in said and "--off-cpu" in said


@needs_kernel
@pytest.mark.parametrize("flags", [[], ["--call-graph", "dwarf,32768"]], ids=" ".join)
def test_a_storm_of_switches_is_said_and_gets_short_copies_while_it_lasts(flags):
    program = compile_text("app", """
        #include <sched.h>
        #include <unistd.h>
        int there[2], back[2];
        char c;
        KEEP void storm(void) {
            for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;) {
                if (write(there[1], &c, 1) != 1 || read(back[0], &c, 1) != 1) _exit(1);
            }
        }
        KEEP void pause_after(void) { usleep(300000); }
        KEEP void calm(void) { usleep(100000); }
        KEEP void deep(void (*inner)(void)) {
            char room[3000];
            __asm__ volatile("" : : "r"(room) : "memory");
            inner();
        }
        int main(void) {
            if (pipe(there) || pipe(back)) return 1;
            if (fork() == 0) {
                close(there[1]);
                while (read(there[0], &c, 1) == 1 && write(back[1], &c, 1) == 1) {}
                return 0;
            }
            deep(storm);
            pause_after();
            deep(calm);
        }""")
    said = record("taskset", "-c", min(os.sched_getaffinity(0)), program, flags=["--off-cpu", *flags]).stderr
    assert "threads were switched" in said
    result = report("-e", "off-cpu")
    assert sums(result, value="weight")["pause_after"] >= 0.29e9
    assert all(passes_through(stack, "main", "calm") for stack in stacks("-e", "off-cpu", "--focus", "calm"))
    rate = result["samples"] / (info()["runs"][0]["elapsed"] / 1e9 - 0.4)
    if flags or rate > 30000:
        assert ("brief_copy" in result["cut_reasons"]) == (not flags)


@pytest.mark.parametrize("frames, cause", [
    ("read;eventfd_read_[k];do_wait_intr_irq_[k]", "unknown"),
    ("read;timerfd_read_iter_[k];do_wait_intr_irq_[k]", "sleep"),
    ("f;do_wait.isra.0_[k]", "child"), ("f;do_epoll_wait_[k]", "poll"), ("pthread_join;do_signal_stop_[k]", "stopped"),
])
def test_a_cause_needs_its_sign(frames, cause):
    lines = [f"\tffffffff81000000 {name[:-4]} ([kernel.kallsyms])\n" if name.endswith("_[k]") else f"\t 1 {name} (/a)\n"
             for name in reversed(frames.split(";"))]
    pathlib.Path("text").write_text("a 1 1.5: 9 off-cpu:\n" + "".join(lines) + "\n")
    assert report("text")["waits"] == {cause: 9}


@needs_kernel
def test_the_children_that_a_hung_parent_had_are_named():
    with subprocess.Popen(["sh", "-c", "cat; :"], stdin=subprocess.PIPE) as parent:
        children = pathlib.Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        wait_until(children.read_text)
        said = kprof("record", "--off-cpu", "-p", parent.pid, "--duration", 0.1).stderr
        assert f"add them to -p: {children.read_text().strip()}" in said
