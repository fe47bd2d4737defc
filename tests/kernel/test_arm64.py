"""AArch64: recorded in its guest on the cycle counter, and read on this machine."""
import collections
import json
import re

import pytest

from harness import assert_split, info, kprof, passes_through, report, run, share, stacks, sums, timed_calls
from oracles import annotate
from pythons import assert_shares


def stacks_of(guest, name, *arguments):
    assert guest.step(name).status == 0
    return stacks(guest / f"{name}.kprof", *arguments)


def in_user_space(counts):
    return {stack: count for stack, count in counts.items() if not stack[-1].endswith("_[k]")}


def test_a_known_split_on_cycles(arm64_stacks):
    result = report(arm64_stacks / "split.kprof")
    assert result["event"] == "cycles" and result["warnings"] == []
    assert_split(sums(result))
    facts = info(arm64_stacks / "split.kprof")["origins"][0]["facts"]
    assert (facts["architecture"], facts["call_graph"]) == ("aarch64", "dwarf,32768") and "part" in facts["processor"]


@pytest.mark.parametrize("name, inner", [("sqlite", "sqlite3_step"), ("python", "Py_RunMain")])
def test_debians_programs_have_whole_stacks(arm64_stacks, name, inner):
    counts = stacks_of(arm64_stacks, name)
    assert sum(counts.values()) > 500 and share(counts, lambda stack: "[cut]" not in stack) >= 99
    assert share(counts, lambda stack: passes_through(stack, "__libc_start_main", inner)) > 90
    assert not {"bcmp", "__GI_memcpy"} & {stack[-1] for stack in counts}


@pytest.mark.parametrize("name, path", [
    ("signal", ["main", "raise", "__kernel_rt_sigreturn", "handler", "hot"]),
    ("realigned", ["main", "realigned", "hot"]),
    ("recursion", ["main"] + ["recurse"] * 501 + ["hot"]), ("threads", ["thread_start", "in_thread", "hot"]),
    ("vdso", ["main"]), ("no_tables", ["main", "work"]), ("go", ["runtime.main", "main.work", "main.hot"]),
    ("go_stripped", ["runtime.main", "main.work", "main.hot"]), ("spills", ["__libc_start_main", "main"])])
def test_stacks_through_signed_addresses_and_odd_frames(arm64_stacks, name, path):
    counts = in_user_space(stacks_of(arm64_stacks, name))
    assert sum(counts.values()) > 100 and share(counts, lambda stack: "[cut]" not in stack) >= 99
    assert share(counts, lambda stack: passes_through(stack, *path)) > 95


@pytest.mark.parametrize("name", ["leaves", "chains", "system"])
def test_leaves_and_stubs_have_their_callers(arm64_stacks, name):
    counts = in_user_space(stacks_of(arm64_stacks, name, "-c", "leaves"))
    assert share(counts, lambda stack: "[cut]" not in stack) >= 99
    callers = collections.defaultdict(set)
    for stack in counts:
        callers[stack[-1]].add(stack[-3:-1])
    assert callers["leaf"] == {("main", "left"), ("main", "right")}
    assert callers["labs@plt"] == {("calls_library", "brief")}


def test_every_instruction_of_a_prologue_and_an_epilogue_has_its_caller(arm64_stacks):
    trace = arm64_stacks / "edges.kprof"
    function, = annotate("-i", trace, "-p", arm64_stacks.folder, "brief")["functions"]
    assert all(each["samples"] for each in function["instructions"])
    assert {stack[-4:] for stack in stacks(trace, "-S", "brief")} == {
        ("__libc_start_call_main", "main", "calls_library", "brief")}


def test_the_recorders_own_threads_have_its_name(arm64_stacks):
    assert not any(comm.startswith(":") for comm in sums(report(arm64_stacks / "system.kprof", "-s", "comm"), "comm"))


def test_pythons_frames(arm64_stacks):
    assert_shares(arm64_stacks / "shares.kprof")
    counts = stacks_of(arm64_stacks, "thread", "--frames", "python", "--focus", "start_thread")
    assert share(counts, lambda stack: passes_through(stack, "Thread.run", "inner")) > 90


def test_waits_and_timed_calls(arm64_stacks):
    waits = stacks(arm64_stacks / "blocked.kprof", "-e", "off-cpu", "--focus", "sleeps", count="weight")
    assert sum(waits.values()) == pytest.approx(0.6e9, rel=0.2)
    assert share(waits, lambda stack: passes_through(stack, "main", "sleeps", "do_nanosleep_[k]")) > 99
    times = timed_calls(arm64_stacks / "calls.kprof") | timed_calls(arm64_stacks / "go_calls.kprof")
    assert {name: each["calls"] for name, each in times.items()} == {"step": 100, "vfs_write": 50, "main.step": 100}
    for name in ["step", "main.step"]:
        assert (times[name]["p50"], times[name]["max"]) == pytest.approx((1e6, 200e6), rel=0.2)
    assert times["step"]["slowest"][0]["callers"][:2] == ["steps", "main"]
    assert times["vfs_write"]["slowest"][0]["callers"][0] == "ksys_write"


def perfs_stacks(guest, name):
    samples = guest.step(f"perf_{name}").out.split("\n\n")
    return [re.findall(r"^\s+[0-9a-f]+ (\S+)", sample, re.M) for sample in samples if sample.strip()]


@pytest.mark.parametrize("name", ["sqlite", "signed", "chains"])
def test_perfs_recording_is_read_here_at_least_as_whole_as_perf_reads_it_there(arm64_stacks, name):
    theirs = perfs_stacks(arm64_stacks, name)
    ours = stacks(arm64_stacks / f"{name}.data", "--symfs", arm64_stacks.files["ROOT"], "-p", arm64_stacks.folder)
    assert sum(ours.values()) == len(theirs) > 25
    whole = sum(count for stack, count in ours.items() if passes_through(stack, "__libc_start_main"))
    assert whole >= sum(any(frame.startswith("__libc_start") for frame in stack) for stack in theirs)
    if name == "chains":
        assert "frame_pointers" not in report(arm64_stacks / "chains.data")["cut_reasons"]
        assert {stack[-2] for stack in ours if stack[-1] == "leaf"} == {"left", "right"}
    if name != "signed":
        assert whole >= 0.9 * len(theirs)


def test_a_recording_of_x86_is_unwound_and_annotated_there(arm64_stacks):
    lines = [line.rpartition(" ") for line in arm64_stacks.step("foreign").out.splitlines()]
    counts = {tuple(stack.split(";")): float(count) for stack, _, count in lines}
    for path in [["main", "realigned", "hot"], ["main", "__restore_rt", "handler", "hot"]]:
        assert share(counts, lambda stack: passes_through(stack, *path)) > 40
    function, = json.loads(arm64_stacks.step("foreign_code").out)["functions"]
    assert function["instructions"] == annotate("-i", arm64_stacks / "x86.data", "hot")["functions"][0]["instructions"]


def llvms_listing(path, *options):
    listing = run("llvm-objdump", "-d", "--no-show-raw-insn", "--mattr=+v8.5a", *options, path).stdout
    return {int(address, 16): text.split() for address, text in re.findall(r"^ *([0-9a-f]+): +\t(.*)", listing, re.M)}


def assert_same_instructions(function, theirs):
    # These are spelled either way.
    alike = {"movz": "mov", "movn": "mov", "orr": "mov"}
    assert function["samples"] == sum(each["samples"] for each in function["instructions"]) > 0
    for each in function["instructions"]:
        ours, llvms = each["text"].split()[0], theirs[int(each["address"], 16)][0]
        assert alike.get(ours, ours) == alike.get(llvms, llvms), each


def test_instructions_with_pointer_authentication_and_atomics(arm64_stacks):
    function, = annotate("-i", arm64_stacks / "edges.kprof", "-p", arm64_stacks.folder, "brief")["functions"]
    assert_same_instructions(function, llvms_listing(arm64_stacks / "edges"))
    names = {each["text"].split()[0] for each in function["instructions"]}
    assert {"pacib", "retab", "ldaddal", "casal"} <= names


def test_the_kernel_and_a_module_are_named_and_annotated(arm64_kernel):
    vmlinux = arm64_kernel.files["VMLINUX"]
    counts = stacks_of(arm64_kernel, "kernel", "-S", "__arch_clear_user", "--focus", "read")
    assert sum(counts.values()) > 50
    assert share(counts, lambda stack: passes_through(stack, "read", "vfs_read_[k]", "read_zero_[k]")) > 99
    function, = annotate("-i", arm64_kernel / "kernel.kprof", "-k", vmlinux, "__arch_clear_user")["functions"]
    assert function["from_memory"] and function["samples"] > 50
    assert function["lines"][0]["file"].endswith("clear_user.S")

    trace, folder = arm64_kernel / "module.kprof", arm64_kernel.files["DEBUG_MODULES"] + "/kernel/drivers/block/zram"
    assert share(stacks(trace, "--focus", "image:zram.ko"), lambda stack: "submit_bio_[k]" in stack) > 80
    hottest = report(trace, "-d", "zram.ko")["rows"][0]["symbol"]
    function, = annotate("-i", trace, "-p", folder, hottest)["functions"]
    calls = [each for each in function["instructions"] if each["text"].startswith("bl ")]
    assert "bl <flush_dcache_page>" in [each["text"] for each in calls]
    # The kernel has one function for memcpy and memmove, which memory and the file each give one name of.
    assert {(each["text"], each["patch"]) for each in calls if each.get("patch")} <= {
        ("bl <__memmove>", "the file has bl <memcpy>")}
    assert not re.search(r"0xffff(?!ffff)[0-9a-f]{12}", json.dumps(function))


def test_no_half_of_a_kernel_address_is_in_a_trace(arm64_kernel):
    upper = re.search(r"^([0-9a-f]{8})\w+ T _stext$", arm64_kernel.step("kallsyms").out, re.M)[1]
    contents = {name: run("zstd", "-dc", arm64_kernel / f"{name}.kprof", text=False).stdout
                for name in ["kernel", "spread", "module", "dumped"]}
    assert [name for name, content in contents.items() if upper.encode() in content] == []
    assert all(b"stp x29, x30" in contents[name] for name in ["spread", "module", "dumped"])


def test_the_largest_copy_of_a_stack_fits_its_record(arm64_kernel):
    counts = stacks_of(arm64_kernel, "largest", "-S", "hot")
    assert sum(counts.values()) > 250 and all(stack.count("recurse") >= 60 for stack in counts)


def test_a_sessions_dump_has_the_latest_samples(arm64_kernel):
    assert report(arm64_kernel / "dumped.kprof", "--focus", "ten")["weight"] == pytest.approx(0.03e9, rel=0.2)


def test_a_timer_that_takes_turns_with_its_group_is_scaled_too(arm64_kernel):
    result = report(arm64_kernel / "with_timer.kprof", "-e", "cpu-clock")
    assert result["weight"] == pytest.approx(0.5e9, rel=0.15) and result["events"][1]["scaled"]


def test_a_wrong_kernel_is_refused_and_the_boot_image_known(arm64_kernel):
    assert arm64_kernel.step("wrong").status == 3
    assert arm64_kernel.step("boot_image").status == 0 and "boot image" in arm64_kernel.step("boot_image").out
    assert "boot image" in kprof("report", "-k", arm64_kernel.files["VMLINUZ"], arm64_kernel / "kernel.kprof",
                                 status=2).stderr


@pytest.mark.parametrize("name", ["hidden", "supplied"])
def test_hidden_addresses_are_named_by_the_vmlinux(arm64_kernel, name):
    arguments = ["-k", arm64_kernel.files["VMLINUX"]] if name == "hidden" else []
    counts = stacks_of(arm64_kernel, name, *arguments, "--focus", "read")
    assert share(counts, lambda stack: passes_through(stack, "el0t_64_sync_[k]", "vfs_read_[k]")) > 90


def test_samples_that_skid_stay_in_user_space(arm64_kernel):
    assert set(sums(report(arm64_kernel / "user.kprof"), "space")) == {"user"}


def test_shared_counters_are_scaled_and_marked(arm64_kernel):
    alone, shared = (report(arm64_kernel / f"{name}.kprof") for name in ["alone", "shared"])
    assert not alone["events"][0]["scaled"] and len(shared["events"]) == 14
    for event in shared["events"]:
        assert event["weight"] == pytest.approx(alone["weight"], rel=0.1)
        assert event["scaled"] and 30 < event["running_percent"] < 70
    assert_split(sums(report(arm64_kernel / "shared.kprof", "--children"), value="total_percent"))
    assert "scaled from" in kprof("report", arm64_kernel / "shared.kprof").stdout
    for_viewer = json.loads(kprof("export", "--format", "speedscope", arm64_kernel / "shared.kprof").stdout)
    assert "scaled from" in for_viewer["name"]
    assert "estimates" in arm64_kernel.step("shared").err

    alone, shared = (json.loads(arm64_kernel.step(f"counted_{name}").err)["counters"] for name in ["alone", "shared"])
    assert all(each["scaled"] and each["mean"] == pytest.approx(alone[0]["mean"], rel=0.1) for each in shared)


def test_other_verbs_know_of_shared_counters(arm64_kernel):
    for update in map(json.loads, arm64_kernel.step("top").out.splitlines()):
        assert update["samples"] > 20 and not any("missed" in warning for warning in update["warnings"])
    assert "may have taken turns" in kprof("report", arm64_kernel / "shared.data").stderr
    assert "cycles" in arm64_kernel.step("counted_all").err and "GHz" not in arm64_kernel.step("counted_all").err


def test_a_group_has_its_counters_at_once(arm64_kernel):
    shares = [event["running_percent"] for event in report(arm64_kernel / "grouped.kprof")["events"]]
    assert shares[:4] == pytest.approx([shares[0]] * 4, abs=0.5) and shares[0] + shares[-1] == pytest.approx(100, abs=3)
    assert arm64_kernel.step("too_many").status == 125 and "smaller" in arm64_kernel.step("too_many").err


def test_throttling_is_blamed_on_nothing_else(arm64_kernel):
    said = arm64_kernel.step("throttled").err
    assert int(re.search(r"throttled it, took (\d+)%", said)[1]) > 50 and "raise -c" in said and "raise -F" not in said


def test_the_executable_needs_only_glibc(arm64_kernel):
    assert arm64_kernel.step("release").status == 0, arm64_kernel.step("release").err
    assert "yes  Hardware counters" in arm64_kernel.step("doctor").out
