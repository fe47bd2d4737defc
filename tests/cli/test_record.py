import json
import os
import pathlib
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest

from harness import (
    KPROF,
    PYTHON,
    SQLITE,
    assert_split,
    build,
    kprof,
    needs_kernel,
    passes_through,
    record,
    report,
    run,
    share,
    stacks,
    sums,
)


def info(*arguments):
    return json.loads(kprof("info", "--format", "json", *arguments).stdout)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def cpu_seconds(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_known_split_survives_rebuilding_and_deleting_the_program(flags):
    program = build("split.c", "app", *flags)
    kprof("record", "-e", "cpu-clock", "--", program)
    assert_split(sums(report()))
    build("split.c", "app", "-Dsixty=other", "-Dthirty=names", *flags)
    assert_split(sums(report()))
    program.unlink()
    assert_split(sums(report()))
    assert share(stacks(), lambda stack: passes_through(stack, "_start", "main", "work")) > 97


@pytest.mark.parametrize(
    "command, least",
    [(SQLITE, 99), (PYTHON, 99), (["g++", "-O2", "-c", "regex.cpp"], 98)],
    ids=["sqlite3", "python3", "g++"],
)
def test_stacks_of_real_programs_are_whole_with_no_flags(command, least):
    pathlib.Path("regex.cpp").write_text(
        '#include <regex>\nbool f(char* s) { return regex_match(s, std::regex("a")); }'
    )
    kprof("record", "--repeat", 1 if command[0] == "g++" else 3, "--", *command)
    result = report()
    assert 100 * (1 - result["cut_stacks"] / result["samples"]) >= least
    counts = stacks()
    assert share(counts, lambda stack: passes_through(stack, "__libc_start_main")) >= least - 2


@needs_kernel
def test_top_kernel_functions_are_those_that_perf_finds():
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=16k", "count=700000"]
    record(*command, flags=["-F", 4000])
    run("perf", "record", "-o", "perf.data", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 4000, "--", *command)
    theirs = re.findall(r"\[k\] (\S+)", run("perf", "report", "-i", "perf.data", "--stdio", "--sort", "sym").stdout)
    ours = [row["symbol"] for row in report("-d", "[kernel.kallsyms]")["rows"]]
    assert set(ours[:2]) <= set(theirs[:4]) and set(theirs[:2]) <= set(ours[:4])
    assert share(stacks("-d", "vmlinux"), lambda stack: passes_through(stack, "read", "vfs_read_[k]")) > 20


def test_killing_the_recorder_costs_at_most_a_second(split):
    recorder = subprocess.Popen(
        [KPROF, "record", "-e", "cpu-clock", "--", "sh", "-c", f"echo $$; exec {split} 30"], stdout=subprocess.PIPE
    )
    child = int(recorder.stdout.readline())
    try:
        wait_for(lambda: cpu_seconds(child) > 2.3)
        spent = cpu_seconds(child)
        recorder.kill()
        recorder.wait()
    finally:
        os.kill(child, signal.SIGKILL)
    result = report()
    assert not result["complete"] and "cut short" in result["warnings"][0]
    assert result["weight"] / 1e9 >= spent - 1
    kprof("info", "--check", status=2)


def test_zstd_accepts_a_whole_trace(trace):
    run("zstd", "-t", input=trace.read_bytes(), text=False)
    kprof("info", "--check", trace)


def test_trace_holds_no_environment(split):
    record(split, 0.1, env={**os.environ, "TOKEN": "hunter2-secret"})
    content = run("zstd", "-dc", input=pathlib.Path("kprof.data").read_bytes(), text=False).stdout
    assert b"sixty" in content and b"hunter2" not in content


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", 143), ("kill -PIPE $$", 141)])
def test_status_is_passed_on(script, status):
    record("sh", "-c", script, status=status)
    assert info()["runs"][0]["status"] == status


def test_command_keeps_its_streams_and_settings():
    probe = ["sh", "-c", "cat; ulimit -n; nice; ls /proc/self/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    result = record(*probe, flags=["-q"], input="in\n")
    assert (result.stdout, result.stderr) == (run(*probe, input="in\n").stdout, "")


def test_failure_to_start_leaves_the_previous_trace():
    pathlib.Path("kprof.data").write_text("previous")
    pathlib.Path("plain").write_text("")
    assert "not found" in record("./missing", status=127).stderr
    record("./plain", status=126)
    assert "cycles" in kprof("record", "-e", "cyclse", "--", "true", status=125).stderr
    kprof("record", "--nonsense", status=125)
    assert sorted(os.listdir()) == ["kprof.data", "plain"] and pathlib.Path("kprof.data").read_text() == "previous"
    record("true")
    assert pathlib.Path("kprof.data.old").read_text() == "previous"


def test_seccomp_refusal_is_named():
    deny = build("deny.c", "deny")
    assert "seccomp" in run(deny, KPROF, "record", "--", "true", status=125).stderr
    assert "seccomp" in run(deny, KPROF, "doctor").stdout


def test_full_disk_leaves_a_readable_trace(split):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    assert "cannot write kprof.data" in record(split, 5, flags=["-F", 3000], status=125, preexec_fn=limit).stderr
    result = report()
    assert not result["complete"] and result["rows"][0]["symbol"] == "sixty"
    assert "No space" in record("true", flags=["-o", "/dev/full"], status=125).stderr


def test_duration_stops_a_command_that_ignores_sigterm():
    record("sh", "-c", "trap '' TERM; while :; do :; done", flags=["--duration", 0.3])
    assert info()["complete"] and not info()["runs"][0]["failed"]


def test_repeat_keeps_runs_apart_and_ends_at_a_failure():
    record("sh", "-c", "echo >>count; test $(wc -l <count) -lt 3", flags=["--repeat", 5], status=1)
    assert [each["failed"] for each in info()["runs"]] == [False, False, True]


@pytest.mark.parametrize("offset", [100_000, -5])
def test_time_namespace_shifts_no_sample(offset):
    shifted = ["unshare", "--time", "--monotonic", offset, "--fork"]
    if run(*shifted, "true", status=None).returncode != 0:
        pytest.skip("this user can't make a time namespace")
    run(*shifted, KPROF, "record", "-e", "cpu-clock", "--", "sh", "-c", 'sleep 0.5; exec "$@"', "-", *SQLITE)
    window = f"0.5,{info()['runs'][0]['elapsed'] / 1e9 + 0.01}"
    assert report("-c", "sqlite3", "--time", window)["samples"] == report("-c", "sqlite3")["samples"] > 0
    assert "replaced" not in str(report()["warnings"])


def test_several_events_with_a_period():
    touch = "bytearray(b'x') * (4096 * 5000)"
    kprof("record", "-e", "cpu-clock,page-faults/period=10/", "--", "/usr/bin/python3", "-c", touch)
    faults = report("-e", "page-faults/period=10/")
    assert faults["weight"] == 10 * faults["samples"] > 0
    assert kprof("report").stdout.count("Self") == 2


def test_frame_pointer_and_absent_stacks(split):
    record(build("split.c", "framed", "-O0"), 0.3, flags=["--call-graph", "fp"])
    assert share(stacks(), lambda stack: passes_through(stack, "main", "work")) > 90
    record(split, 0.3, flags=["--call-graph", "none", "--no-kernel"])
    assert {len(stack) for stack in stacks()} == {2}
    assert set(sums(report(), "space")) == {"user"}


def test_every_sample_is_either_kept_or_counted_as_lost(split):
    script = f"kill -STOP $PPID; {split} 0.5; kill -CONT $PPID"
    assert "lost" in record("sh", "-c", script, flags=["-m", 32]).stderr
    result = report()
    assert result["lost"] > 400 and result["lost"] + result["samples"] == pytest.approx(500, rel=0.2)


@pytest.mark.parametrize("rate, pages", [(20000, 512), (99, 4)])
def test_periods_that_a_late_timer_skipped_are_neither_lost_nor_given_to_a_sample(split, rate, pages):
    environment = {**os.environ, "LD_PRELOAD": str(build("late_timer.c", "late.so", "-shared", "-fPIC"))}
    # At the higher rate a real timer is often late too.
    flags = ["-e", "cpu-clock", "-F", rate, "--call-graph", "none", "-m", pages]
    said = kprof("record", *flags, split, 0.3, env=environment)
    event, = info()["events"]
    assert report()["lost"] == 0 and "lost" not in said.stderr
    assert event["weight"] == event["samples"] * (10**9 // event["frequency"])


def test_the_recorders_heap_asks_for_no_huge_pages():
    maps = record("sh", "-c", "cat /proc/$PPID/smaps").stdout
    flags = re.findall(r"\[heap]\n.*?VmFlags:([^\n]*)", maps, re.S)
    assert flags and not any("hg" in each.split() for each in flags)


@pytest.mark.skipif(os.geteuid() != 0 or os.cpu_count() > 4, reason="the rings are smaller for this user or machine")
def test_a_small_machine_may_hold_the_recorder_up_for_a_sixth_of_a_second(split):
    cpu = min(os.sched_getaffinity(0))
    record("taskset", "-c", cpu, "sh", "-c", f"kill -STOP $PPID; {split} 0.17; kill -CONT $PPID")
    result = report()
    assert result["lost"] == 0 and result["samples"] > 150


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_attaching_leaves_the_target_running(split, flag):
    target = subprocess.Popen([shutil.copy(split, "./app"), "100"])
    try:
        recorder = subprocess.Popen([KPROF, "record", flag, str(target.pid)])
        wait_for(lambda: os.path.exists("kprof.data"))
        start = cpu_seconds(target.pid)
        wait_for(lambda: cpu_seconds(target.pid) > start + 0.3)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0 and target.poll() is None
    finally:
        target.kill()
    assert report()["complete"] and share(stacks(), lambda stack: passes_through(stack, "app", "main", "sixty")) > 90


def test_attached_recording_ends_with_its_target(split):
    target = subprocess.Popen([split, "1"])
    kprof("record", "-p", target.pid)
    assert target.wait() == 0 and sums(report())["ten"] > 5
    assert "no process" in kprof("record", "-p", target.pid, status=125).stderr
