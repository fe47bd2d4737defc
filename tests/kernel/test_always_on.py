"""What makes kprof cheap enough to leave on: the cache of the kernel's symbols, dozing, parts, and the service."""
import bisect

import pytest

from harness import info, kprof, report, run, sums


def test_a_kernel_that_has_been_seen_is_not_listed_again(always_on):
    first, second = (report(always_on / f"{name}-reads.kprof")["samples"] for name in ["uncached", "cached"])
    assert first > 500 and second < 50


def test_cached_names_agree_with_vmlinux(always_on):
    vmlinux = always_on.files["VMLINUX"]
    symbols = [line.split() for line in run("nm", "-n", vmlinux).stdout.splitlines() if line[17] in "tTwW"]
    starts = [int(start, 16) for start, *_ in symbols]
    rows = report(always_on / "cached.kprof", "-k", vmlinux, "-d", "vmlinux", "-s", "symbol,address")["rows"]
    assert len(rows) > 20
    for row in rows:
        start = starts[bisect.bisect(starts, int(row["address"], 16)) - 1]
        aliases = symbols[bisect.bisect_left(starts, start):bisect.bisect(starts, start)]
        assert row["symbol"] in [name for *_, name in aliases]


def test_the_cache_is_private_and_has_no_address(always_on):
    build_id = info(always_on / "cached.kprof")["origins"][0]["facts"]["kernel_build_id"]
    assert always_on.step("cache").out.splitlines() == ["700 /tmp/cache/kprof", f"600 /tmp/cache/kprof/{build_id}", "0"]


def test_a_module_is_named_beside_the_cache(always_on):
    assert sums(report(always_on / "module.kprof", "-d", "first.ko"))["first_hot"] > 95


def test_an_idle_recorder_seldom_wakes(always_on):
    before, after = map(int, always_on.step("wakings").out.split())
    # At every 25 ms its two threads would come to 320 in these four seconds.
    assert after - before < 60
    names = sums(report(always_on / "idle.kprof", "-s", "comm"), "comm")
    assert "kprof" in names and not any(name.startswith(":") for name in names)


def test_a_dozing_recorder_finds_a_program_that_is_soon_deleted(always_on):
    shares = sums(report(always_on / "dozing.kprof", "-d", "fleeting"))
    assert shares["sixty"] > shares["thirty"] > shares["ten"] > 0


def test_a_cgroup_that_is_made_anew_is_followed(always_on):
    result = report(always_on / "restarts", "-s", "comm", "--focus", "work")
    weights = sums(result, "comm", value="weight")
    assert [weights[f"run{run}"] for run in range(1, 5)] == pytest.approx([5e8] * 4, rel=0.3)
    assert any("the cgroup was removed" in warning for warning in result["warnings"])
    open_files = list(map(int, always_on.step("restarts").out.split()))
    assert open_files[3] == open_files[1]


def test_keep_makes_room_on_a_full_disk(always_on):
    names = always_on.step("full").out.split()
    assert len(names) == 2 and names[0] == "20000104T000000.000Z.kprof"


def test_parts_of_the_whole_system_add_up(always_on):
    parts = sorted((always_on / "parts").iterdir())
    assert len(parts) >= 3
    calls = [report(part, "-e", "syscalls:sys_enter_getppid", "-c", "ever_new")["samples"] for part in parts]
    assert sum(calls) == 40 * 100 and max(calls) < 40 * 100
    assert report(always_on / "parts", "--focus", "wander")["weight"] == pytest.approx(40 * 0.05e9, rel=0.25)


def test_the_unit_records_hooks_prunes_and_stops_cleanly(always_on):
    said = always_on.step("service").out
    assert {"Result=success", "ExecMainStatus=0", "NRestarts=0"} <= set(said.splitlines()), said
    parts = sorted(path.name for path in (always_on / "service").iterdir())
    assert len(parts) == 3 and sorted(always_on.step("hooked").out.split())[-3:] == parts
    assert always_on.step("modes").out.split() == ["700", "600", "600", "600", "700"]
    kprof("info", "--check", always_on / "service")
    assert sums(report(always_on / "service", "-c", "split"))["sixty"] > 20
    assert report(always_on / "service", "--focus", "do_syscall_64")["samples"] > 0
