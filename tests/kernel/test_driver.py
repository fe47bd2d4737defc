"""What a driver's author asks: timed calls, contexts, virtual machines, fields, and the code that ran."""
import collections
import pathlib
import re
import shlex
import struct

import pytest

from harness import kprof, report, run, sums, timed_calls
from oracles import annotate


@pytest.mark.parametrize("name, symbol, calls, unpaired, usual", [
    ("steps", "driver_step", 200, 0, 0.5e6), ("c", "step", 200, 0, 3e6), ("cpp", "shop::step(long)", 100, 20, 3e6),
    ("go", "main.step", 100, 0, 3e6), ("no_kcore_steps", "driver_step", 200, 0, 0.5e6)])
def test_every_call_is_timed(driver, name, symbol, calls, unpaired, usual):
    assert driver.step(name).status == 0
    times = timed_calls(driver / f"{name}.kprof")[symbol]
    assert (times["calls"], times["unpaired"]) == (calls, unpaired)
    assert (times["p50"], times["max"]) == pytest.approx((usual, 200 * usual), rel=0.2)


@pytest.mark.parametrize("name", ["steps", "no_kcore_steps"])
def test_a_slow_call_in_a_module_has_its_stack_from_the_program_on(driver, name):
    slowest = timed_calls(driver / f"{name}.kprof")["driver_step"]["slowest"][0]
    assert slowest["comm"] == "sh" and slowest["callers"][0] == "repeat"
    assert {"vfs_write", "__libc_start_main"} <= set(slowest["callers"])
    assert re.search(r"probes cost [\d.]+ us for each call of a kernel function",
                     kprof("report", "--view", "calls", driver / f"{name}.kprof").stdout)


def test_recursion_in_a_module_counts_its_time_once(driver):
    times = timed_calls(driver / "recursions.kprof")["driver_descend"]
    assert (times["calls"], times["unpaired"]) == (10, 0)
    assert 2 * 100e6 <= times["total"] <= 2 * times["max"]
    function, = (each for each in report("--view", "arcs", driver / "recursions.kprof")["functions"]
                 if each["symbol"] == "driver_descend")
    assert (function["calls"], function["recursive_calls"], function["measured_time"]) == (10, 8, times["total"])


def test_a_library_and_the_kernel_are_timed_for_the_workload_alone(driver):
    times = timed_calls(driver / "writes.kprof")
    assert {name: each["calls"] for name, each in times.items()} == {"write": 500, "vfs_write": 500}
    assert times["write"]["total"] > times["vfs_write"]["total"]


def test_more_calls_can_sleep_at_once_than_a_return_probe_follows(driver):
    times = timed_calls(driver / "sleepers.kprof")["do_nanosleep"]
    assert (times["calls"], times["unpaired"]) == (20, 0) and times["p50"] == pytest.approx(4e9, rel=0.2)


def test_a_session_times_calls(driver):
    assert timed_calls(driver / "session.kprof")["driver_step"]["calls"] == 20


def test_what_cannot_be_timed_is_refused(driver):
    assert driver.step("too_many").status == driver.step("not_root").status == 125
    assert int(re.search(r"matches (\d+) functions", driver.step("too_many").err)[1]) > 300
    assert "root" in driver.step("not_root").err


def test_no_probe_outlives_a_killed_recorder(driver):
    assert driver.step("killed").status == 137 and "driver_step" in driver.step("while_set").out
    assert driver.step("probes_after").out == driver.step("probes_before").out


def arguments_for(driver, name):
    return [driver / name, *(["--kallsyms", driver / "kallsyms"] if name.endswith("data") else [])]


@pytest.mark.parametrize("name", ["ticking.kprof", "ticking.data"])
def test_a_timer_is_in_softirq_and_never_in_the_task(driver, name):
    arguments = [*arguments_for(driver, name), "--focus", "driver_tick"]
    whole = report(*arguments_for(driver, name), "-s", "context")
    assert report(*arguments, "--context", "task")["samples"] == 0
    assert 100 * report(*arguments, "--context", "softirq")["samples"] / whole["samples"] == pytest.approx(20, abs=7)
    assert sums(whole, "context", "weight")["softirq"] == whole["contexts"]["softirq"]
    heading = kprof("report", *arguments_for(driver, name)).stdout
    assert f"softirq {sums(whole, 'context')['softirq']:.1f}%" in heading


def test_an_idle_machine_reads_as_idle(driver):
    # Emulation makes the recorder itself a large part of it.
    arguments = [driver / "idle.kprof", "--exclude", "comm:kprof"]
    assert float(re.search(r"^Spent in: .*idle ([\d.]+)%", kprof("report", *arguments).stdout, re.M)[1]) > 85
    assert not any("safe_halt" in name for name in sums(report(*arguments, "--context", "task")))


def test_a_virtual_machine_is_named_from_its_own_symbols(driver):
    unnamed = report(driver / "machine.kprof", "--context", "guest")
    assert sums(unnamed, "image")["guest-vmlinux"] > 98 and set(sums(unnamed)) == {"[unknown]"}
    assert any("--guest-kallsyms" in warning for warning in unnamed["warnings"])
    listing = driver / "guest.kallsyms"
    shares = sums(report(driver / "machine.kprof", "-d", "guest-vmlinux", "--guest-kallsyms", listing))
    assert [shares["three_quarters"], shares["one_quarter"]] == pytest.approx([75, 25], abs=5)
    assert report(driver / "named_machine.kprof")["rows"][0]["symbol"] == "three_quarters"


def test_a_listing_names_only_the_machine_that_it_is_for(driver):
    arguments = [driver / "machines.kprof", "-d", "guest-vmlinux", "--guest-kallsyms"]
    rows = report(*arguments, driver / "guest.kallsyms")["rows"]
    assert [row["symbol"] for row in rows] == ["[unknown]"] * 2
    first, second = (row["pid"] for row in rows)
    named = {(row["pid"], row["symbol"]) for row in report(*arguments, f"{first}:{driver / 'guest.kallsyms'}")["rows"]}
    assert {(first, "three_quarters"), (second, "[unknown]")} <= named and (second, "three_quarters") not in named


def as_if_of_a_guest(path):
    """A perf.data whose samples of the kernel say that they are of a guest's."""
    data = bytearray(path.read_bytes())
    at, size = struct.unpack_from("<QQ", data, 40)
    end = at + size
    while at < end:
        kind, flags, length = struct.unpack_from("<IHH", data, at)
        if kind == 9 and flags & 7 == 1:
            struct.pack_into("<H", data, at + 4, flags & ~7 | 4)
        at += length
    pathlib.Path("guest.data").write_bytes(data)
    return "guest.data"


def test_the_slide_of_a_guests_vmlinux_is_found_and_another_build_refused(driver):
    guest = as_if_of_a_guest(driver / "kernel.data")
    expected = sums(report(driver / "kernel.data", "-d", "vmlinux", "-k", driver.files["VMLINUX"]), value="samples")
    result = report(guest, "--guest-vmlinux", driver.files["VMLINUX"])
    assert not any("unverified" in warning for warning in result["warnings"])
    assert (expected - sums(result, value="samples")).keys() <= {"[unknown]"} and expected["vfs_write"] > 0
    other = report(guest, "--guest-vmlinux", driver.other_files["VMLINUX"])
    assert set(sums(other)) == {"[unknown]"} and any("another build" in warning for warning in other["warnings"])


def test_a_filter_keeps_a_known_number_of_events(driver):
    result = report(driver / "large.kprof", "-s", "bytes_req")
    assert [(row["bytes_req"], row["samples"]) for row in result["rows"]] == [(3333, 10)]
    assert result["filter"] == "bytes_req == 3333"
    assert driver.step("bad_filter").status == 125 and "bytes_req" in driver.step("bad_filter").err


def test_bytes_by_caller_are_those_that_were_asked_for(driver):
    arguments = [driver / "bytes.kprof", "--weight", "bytes_req"]
    by_caller = sums(report(*arguments, "-s", "call_site"), "call_site", "weight")
    assert by_caller["driver_allocate"] == 10 * 3333 + 90 * 777
    assert report(*arguments, "--focus", "driver_allocate")["weight"] == 10 * 3333 + 90 * 777


def test_waits_are_told_apart_by_lock_without_its_address(driver):
    # A wait for a mutex is traced when it starts to spin, and again, with these flags, when it sleeps.
    rows = report(driver / "locks.kprof", "-s", "lock_addr,flags", "--focus", "contend")["rows"]
    (lock, waits), = [(row["lock_addr"], row["samples"]) for row in rows if row["flags"] == 32]
    assert waits == 3 and re.fullmatch(r"#\d+", lock)


@pytest.mark.parametrize("option", ["-s", "--weight"])
def test_a_field_of_a_tracepoint_that_never_fired_is_missing_for_that_reason(driver, option):
    said = kprof("report", driver / "silent.kprof", option, "bytes_req", status=2).stderr
    assert "kmem:kmalloc, which had no samples" in said


def test_a_text_is_a_key(driver):
    assert sums(report(driver / "opens.kprof", "-s", "filename"), "filename", "samples")["/usr/bin/true"] == 2


@pytest.mark.parametrize("name", ["bytes", "locks", "machines", "steps"])
def test_fields_and_code_hold_no_address(driver, name):
    text = run("zstd", "-dc", driver / f"{name}.kprof", text=False).stdout
    assert not re.search(rb"0xffff(ffff[89abc]|[89abcd][0-9a-f]{4})[0-9a-f]{7}|=1844\d{16}|-0x[3-7][0-9a-f]{7}", text)


def test_a_patched_call_is_shown_as_what_ran(driver):
    arguments = ["-i", driver / "switches.kprof", "finish_task_switch*"]
    function, = annotate(*arguments, "-k", driver.files["VMLINUX"])["functions"]
    assert function["from_memory"]
    assert any(each["text"] == "sti" and "the file has call [" in each["patch"] for each in function["instructions"])
    alone, = annotate(*arguments)["functions"]
    assert [each["samples"] for each in alone["instructions"]] == [
        each["samples"] for each in function["instructions"]][:len(alone["instructions"])]


def test_without_kcore_the_patched_sites_are_marked(driver):
    def marks(*arguments, trace="no_kcore.kprof"):
        function, = annotate("-i", driver / trace, *arguments)["functions"]
        assert "from_memory" not in function
        return collections.Counter((each["text"].split()[0], each["patch"].partition("(")[2][:-1])
                                   for each in function["instructions"] if "patch" in each)

    assert marks("-p", driver / "built", "driver_step") == {("call", "tracing hook"): 1, ("jmp", "return thunk"): 1}
    assert marks("-k", driver.files["VMLINUX"], "ktime_get")["call", "retpoline"] == 1
    of_switch = marks("-k", driver.files["VMLINUX"], "finish_task_switch*", trace="no_kcore_switches.kprof")
    assert of_switch["call", "alternative"] >= 1


def test_a_module_is_exported_for_gprof(driver):
    arguments = [driver / "recursions.kprof", "-d", "driver.ko", "-p", driver / "built"]
    said = kprof("export", *arguments, "-o", "gmon.out").stderr
    run(*shlex.split(re.search(r"`(objcopy .*)`", said)[1]))
    line = re.search(r"^ *([\d.]+) .* driver_descend$", run("gprof", "-bp", "for-gprof.ko").stdout, re.M)
    expected = sums(report(*arguments))["driver_descend"]
    assert float(line[1]) == pytest.approx(expected, abs=1) and expected > 50
    read_back = report("gmon.out", "--binary", driver / "built/driver.ko")
    assert sums(read_back)["driver_descend"] == pytest.approx(expected, abs=1)
