"""Counters and machines that are not at hand, through stand-ins for the system calls."""
import json
import os
import pathlib
import re

import pytest

from harness import (KPROF, SQLITE, URGENTLY, assert_split, build, compile_text, info, kprof, needs_kernel,
                     passes_through, report, run, share, stacks, sums)

needs_mounts = pytest.mark.skipif(os.geteuid() != 0, reason="it has to mount files of its own over those of /sys")
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="it needs CPUs 0 and 1")


@pytest.fixture(scope="module")
def pmu(tmp_path_factory):
    library = build("quirks.c", tmp_path_factory.mktemp("quirks") / "quirks.so", "-shared", "-fPIC")
    return lambda quirk: ["env", f"LD_PRELOAD={library}", f"PMU={quirk}", KPROF]


def with_mounts(mounts):
    script = "".join(f"mount --bind {source} {target}; " for target, source in mounts.items())
    return ["unshare", "--mount", "sh", "-ec", script + 'exec "$@"', "-"]


def counts(result):
    return {each["event"]: each for each in json.loads(result.stderr)["counters"]}


def test_a_pmu_that_insists_on_leaving_out_guests(pmu, split):
    run(*pmu("apple"), "record", split, 0.5)
    assert report()["event"] == "cycles"
    assert_split(sums(report()))
    assert counts(run(*pmu("apple"), "stat", "--format", "json", split, 0.1))["cycles"]["mean"] > 0.09e9
    assert "yes  Hardware counters" in run(*pmu("apple"), "doctor").stdout


@pytest.mark.parametrize("quirk, reason", [
    ("silent", "can't interrupt"), ("taken", "another program has"), ("pinned", "hold all the hardware counters"),
    ("dead", "count nothing")])
def test_falling_back_to_the_timer_gives_its_reason(pmu, split, quirk, reason):
    said = run(*pmu(quirk), "record", split, 0.2).stderr
    assert reason in said and "cpu-clock is sampled instead" in said and "no hardware counters" not in said
    assert report()["event"] == "cpu-clock" and report()["samples"] > 150
    assert reason in run(*pmu(quirk), "doctor").stdout


def test_a_counter_that_never_runs_is_a_failure_unless_others_do(pmu, split):
    failed = run(*pmu("pinned"), "record", "-e", "cycles", split, 0.2, status=125)
    assert "never got a hardware counter" in failed.stderr
    run(*pmu("pinned"), "record", "-q", "-e", "cpu-clock,cycles", split, 0.2)
    result = report()
    assert [event["running_percent"] for event in result["events"]] == [100, 0]
    assert any("no samples of cycles" in warning for warning in result["warnings"])


def test_precision_steps_down_to_what_a_thread_can_have(pmu, split):
    assert "precision 0" in run(*pmu("ibs"), "record", "-e", "cycles:P", split, 0.1).stderr
    assert report()["event"] == "cycles:P"


@needs_kernel
@pytest.mark.parametrize("call_graph", ["dwarf", "fp", "none"])
def test_a_sample_that_skids_into_the_kernel_goes_to_its_user_frames(pmu, call_graph):
    program = compile_text("app", """
        #include <fcntl.h>
        #include <unistd.h>
        KEEP void reads(int from) { static char block[1 << 20]; if (!pread(from, block, 1 << 20, 0)) _exit(1); }
        int main(void) { for (int from = open("/dev/zero", O_RDONLY); cpu_seconds() < 0.3;) reads(from); }""",
                           "-fno-omit-frame-pointer")
    run(*pmu("skid"), "record", "-e", "cycles:u", "--call-graph", call_graph, program)
    result = report()
    assert set(sums(result, "space")) == {"user"} and not any("kptr" in warning for warning in result["warnings"])
    assert result["rows"][0]["symbol"] == "pread" and result["rows"][0]["percent"] > 90
    callers = [] if call_graph == "none" else ["main", "reads"]
    assert share(stacks(), lambda stack: passes_through(stack, *callers, "pread")) > 90


@needs_kernel
def test_a_sample_that_skids_out_of_the_kernel_is_not_charged_to_user_code(pmu, split):
    assert "after its return to user space" in run(*pmu("skid"), "record", "-e", "cycles:k", split, 0.2).stderr
    assert set(sums(report(), "space")) == {"kernel"}
    assert share(stacks(), lambda stack: stack[-3:-1] == ("work", "sixty")) > 50


def test_a_counter_that_counts_nothing_is_said(pmu, split):
    assert "counted nothing" in run(*pmu("dead"), "record", "-e", "cycles", split, 0.2).stderr


def test_a_precise_sample_keeps_the_callers_that_are_known():
    compile_text("libgone.so", "KEEP void relay(void (*call)(void)) { call(); }", "-shared", "-fPIC")
    program = compile_text("app", """
        void relay(void (*call)(void));
        KEEP void leaf(void) { SPIN(0.3); }
        KEEP void called_back(void) { leaf(); }
        int main(void) { relay(called_back); }""", "-L.", "-lgone", f"-Wl,-rpath,{os.getcwd()}")
    run("perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:up", "--call-graph", "dwarf", "-o", "perf.data",
        program)
    os.remove("libgone.so")
    result = report("perf.data", "-S", "leaf")
    assert list(result["cut_reasons"]) == ["missing_file"]
    assert {stack[-2] for stack in stacks("perf.data", "-S", "leaf")} == {"called_back"}


def test_merging_keeps_the_word_of_a_counter_that_never_ran(pmu, split):
    for quirk in ["pinned", "apple"]:
        run(*pmu(quirk), "record", "-q", "-e", "cpu-clock,cycles", "-o", quirk, split, 0.1)
    assert "never got a hardware counter in some" in kprof("report", "pinned", "apple").stderr


def test_a_sampled_group_that_can_never_fit_is_refused():
    environment = {**os.environ, "LD_PRELOAD": str(build("two_counters.c", "two.so", "-shared", "-fPIC"))}
    refused = kprof("record", "-e", "{cycles,instructions,branches}", "true", env=environment, status=125)
    assert "branches" in refused.stderr and "rest of its group" in refused.stderr


@pytest.fixture
def two_kinds_of_core():
    for name, number, cpu in [("cpu_core", 4, 0), ("cpu_atom", 10, 1)]:
        folder = pathlib.Path("devices", name)
        folder.mkdir(parents=True)
        (folder / "type").write_text(f"{number}\n")
        (folder / "cpus").write_text(f"{cpu}\n")
    return with_mounts({"/sys/bus/event_source/devices": "devices"})


@needs_mounts
@needs_two_cpus
@pytest.mark.parametrize("quirk", ["hybrid", "big.LITTLE"])
def test_both_kinds_of_core_are_sampled_and_counted(pmu, two_kinds_of_core, split, quirk):
    tool = [*two_kinds_of_core, *pmu(quirk)]
    on_each = ["sh", "-c", f"taskset 1 {split} 0.2; taskset 2 {split} 0.6"]
    run(*tool, "record", *on_each)
    result = report("-s", "cpu")
    assert result["event"] == "cycles" and not result["events"][0]["scaled"]
    assert [row["percent"] for row in result["rows"]] == pytest.approx([75, 25], abs=5)

    assert "one kind of core" in run(*tool, "record", "-e", "cpu_atom/cycles/", *on_each).stderr
    result = report("-s", "cpu")
    assert len(result["rows"]) == 1 and result["weight"] == pytest.approx(0.6e9, rel=0.2)
    assert not result["events"][0]["scaled"]

    counted = counts(run(*tool, "stat", "--format", "json", "-e", "task-clock,cycles,cpu_core/cycles/", *on_each))
    assert counted["cycles"]["mean"] == pytest.approx(counted["task-clock"]["mean"], rel=0.05)
    assert counted["cpu_core/cycles/"]["mean"] / counted["cycles"]["mean"] == pytest.approx(0.25, abs=0.07)
    assert counted["cycles"]["running_percent"] > 99 and not counted["cpu_core/cycles/"]["scaled"]


@pytest.fixture(scope="module")
def large_machine(tmp_path_factory):
    library = build("large_machine.c", tmp_path_factory.mktemp("large") / "large.so", "-shared", "-fPIC")

    def prefix(cpus, page):
        pathlib.Path("cpus").write_text(f"0-{cpus - 1}\n")
        pathlib.Path("allowance").write_text(f"{512 + page // 1024}\n")
        pathlib.Path("locked").write_bytes(bytes(8))
        mounts = {"/sys/devices/system/cpu/online": "cpus", "/sys/devices/system/cpu/present": "cpus",
                  "/proc/sys/kernel/perf_event_mlock_kb": "allowance"}
        return [*with_mounts(mounts), "prlimit", f"--memlock={8 << 20}", "setpriv", "--bounding-set", "-ipc_lock",
                "--inh-caps", "-ipc_lock", "taskset", 1, "env", f"LD_PRELOAD={library}", f"CPUS={cpus}", f"PAGE={page}",
                "LOCKED=locked"]
    return prefix


def copy_in(trace):
    said = [re.search(r"only (\d+) bytes of each stack", warning) for warning in info(trace)["warnings"]]
    return next((int(match[1]) for match in said if match), 32768)


@needs_mounts
@needs_two_cpus
@pytest.mark.parametrize("cpus, page, copies", [
    (16, 4096, (32768, 8192)), (256, 4096, (8192, 3584)), (16, 65536, (32768, 8192)), (256, 65536, (3584, 1536))])
def test_two_recorders_start_on_a_large_machine_and_say_what_they_give_up(large_machine, cpus, page, copies):
    recording = [KPROF, "record", "--no-python", "-e", "cpu-clock", "-o"]
    run(*URGENTLY, *large_machine(cpus, page), *recording, "first", *recording, "second", "nice", "-n", 39, *SQLITE)
    assert (copy_in("first"), copy_in("second")) == copies
    for trace in ["first", "second"]:
        result = report(trace, "-c", "sqlite3")
        assert result["lost"] == 0
        assert result["samples"] > 100 and sums(result, "image")["libsqlite3.so.0.8.6"] > 50
