import bisect
import gzip
import json
import lzma
import pathlib
import re
import shutil
import struct

import pytest

from harness import kprof, passes_through, report, run, share, stacks, sums
from terminal import USUAL_SCREEN, Screen, Stream


def test_stacks_run_from_the_program_through_the_kernel_into_the_module(system):
    assert system.step("xfs").status == 0
    arguments = [system / "xfs.kprof", "-k", system.files["VMLINUX"]]
    in_xfs = stacks(*arguments, "-c", "dd", "-d", "[xfs]")
    path = ["__libc_start_main", "write", "vfs_write_[k]", "xfs_file_buffered_write_[k]"]
    assert share(in_xfs, lambda stack: passes_through(stack, *path)) > 60
    assert "xfs.ko" in kprof("report", "-g", *arguments).stdout
    assert sums(report(*arguments), "comm")["swapper"] > 0


def test_names_from_kallsyms_agree_with_vmlinux_and_the_module(system):
    listing = [line.split() for line in run("nm", system.files["VMLINUX"]).stdout.splitlines()]
    symbols = sorted((int(address, 16), name) for address, kind, name in listing if kind in "tTwW")
    text = next(address for address, name in symbols if name == "_text")
    rows = report(system / "xfs.kprof", "-d", "vmlinux", "--sort", "symbol,address", "-k", system.files["VMLINUX"])
    named = [row for row in rows["rows"] if row["symbol"] != "[unknown]"]
    assert len(named) > 100 and sum(row["percent"] for row in named) > 99
    for row in named:
        address = int(row["address"], 16)
        assert address >= text
        start = symbols[bisect.bisect_left(symbols, (address + 1,)) - 1][0]
        assert symbols[bisect.bisect_left(symbols, (start, row["symbol"]))] == (start, row["symbol"])


def test_another_kernel_is_refused_with_both_named(system):
    message = kprof("report", system / "xfs.kprof", "-k", system.other_files["VMLINUX"], status=3).stderr
    for files in [system.files, system.other_files]:
        assert files["RELEASE"] in message
        assert re.search(r"Build ID: (\w+)", run("readelf", "-n", files["VMLINUX"]).stdout)[1] in message
    assert f"linux-image-{system.files['RELEASE']}-dbg" in message
    assert "is the running kernel" in system.step("doctor_same").out
    kprof("doctor", "-k", system.other_files["VMLINUX"], status=3)


def test_vmlinuz_gets_its_own_message(system):
    right = kprof("report", system / "xfs.kprof", "-k", system.files["VMLINUZ"], status=2).stderr
    assert "is the right kernel" in right and "no symbols" in right and "-dbg" in right
    assert "vmlinuz" in kprof("report", system / "xfs.kprof", "-k", system.other_files["VMLINUZ"], status=3).stderr


def test_vmlinux_is_found_where_distributions_put_it(system):
    root = pathlib.Path(system.files["VMLINUX"]).parents[4]
    text = kprof("info", system / "xfs.kprof", "--symfs", root).stdout
    assert f"vmlinux: using {system.files['VMLINUX']}" in text and re.search(r"xfs.ko: using \S+/xfs.ko", text)


def test_rebuilt_module_is_refused_if_named_and_passed_over_if_found(system):
    trace = system / "modules.kprof"
    assert "first.ko" in kprof("report", trace, "-p", system / "rebuilt/first.ko", status=3).stderr
    kprof("report", trace, "-p", system / "built/first.ko")
    assert "passed over" in kprof("info", trace, "-p", system / "rebuilt").stdout


@pytest.mark.parametrize("suffix", ["xz", "gz", "zst"])
def test_compressed_modules_are_found(system, suffix):
    content = pathlib.Path(shutil.copy(system / "built/first.ko", "plain")).read_bytes()
    packers = {"xz": lzma.compress, "gz": gzip.compress, "zst": lambda data: run("zstd", input=data, text=False).stdout}
    pathlib.Path(f"first.ko.{suffix}").write_bytes(packers[suffix](content))
    assert f"first.ko: using ./first.ko.{suffix}" in kprof("info", system / "modules.kprof", "-p", ".").stdout


def test_modules_at_one_address_never_get_each_others_names(system):
    step = system.step("modules")
    assert step.status == 0
    first_address, second_address = step.out.split()
    assert first_address == second_address
    for name in ["first", "second"]:
        # A module that is gone before kallsyms has been read gets its names from its file.
        arguments = [system / "modules.kprof", "-p", system / "built"]
        rows = report(*arguments, "-c", f"as_{name}*", "-d", "first.ko,second.ko")
        assert set(sums(rows, "image")) == {f"{name}.ko"}
        counts = sums(rows, value="samples")
        assert min(counts[f"{name}_hot"], counts[f"{name}_unlikely"]) > 200
        assert all(symbol.startswith(name) for symbol in sums(report(*arguments, "-d", f"{name}.ko")))
    assert ".text.unlikely" in run("objdump", "-t", system / "built/first.ko").stdout


@pytest.mark.parametrize("step", ["bpf_during", "bpf_before"])
def test_bpf_programs_are_named(system, step):
    assert system.step(step).status == 0
    assert any(re.fullmatch(r"bpf_prog_\w+_burn", name) for name in sums(report(system / f"{step}.kprof")))


def test_no_kernel_symbols_makes_one_row(system):
    rows = report(system / "xfs.kprof", "-c", "dd", "--no-kernel-symbols")["rows"]
    assert [row["image"] for row in rows if row["space"] != "user"] == ["vmlinux"]


@pytest.mark.parametrize("name", ["xfs", "modules", "bpf_before"])
def test_trace_holds_no_absolute_kernel_address(system, name):
    addresses = [row["address"] for row in report(system / f"{name}.kprof", "--children", "-s", "address")["rows"]]
    lowest_kernel_address = 0xffff800000000000
    # Distances within a module may be negative, but are small.
    assert not [a for a in addresses if a != "[unknown]" and lowest_kernel_address <= int(a, 16) < 2**64 - 2**28]
    content = run("zstd", "-dc", input=(system / f"{name}.kprof").read_bytes(), text=False).stdout
    text = re.search(r"(\w+) T _text", system.step("kallsyms").out)[1]
    assert text.encode() not in content and struct.pack("<Q", int(text, 16))[2:] not in content


def test_top_shows_the_whole_system_on_a_screen(system):
    assert system.step("top").status == 0
    screen = Screen(120, 40)
    Stream(screen).feed((system / "top.out").read_bytes().rpartition(USUAL_SCREEN)[0])
    text = "\n".join(screen.display)
    assert "the whole system: cpu-clock" in text and "kernel" in screen.display[3]
    assert re.search(r"% .* split +split +▸ sixty", text) and re.search(r"% .* vmlinux +▸ \w+", text)


def test_top_of_the_whole_system_is_what_its_trace_has(system):
    lines = list(map(json.loads, system.step("top_json").out.splitlines()))
    assert len(lines) == 3 and sums(lines[-1], "comm").keys() >= {"split", "kprof"} and sums(lines[-1])["sixty"] > 0
    expected = report(system / "top.kprof", "--time", f"0,{lines[-1]['until']:.6f}")
    shown, kept = (sums(each, "comm", "samples") for each in [lines[-1], expected])
    assert all(shown[comm] == pytest.approx(kept[comm], abs=3) for comm in kept)


def test_stat_counts_for_the_whole_system(system):
    result = json.loads(system.step("stat").err)
    faults, clock, syncs = (counter["mean"] for counter in result["counters"])
    assert syncs == 3 and faults > 100 and clock == pytest.approx(result["elapsed"]["mean"], rel=0.1)
    assert 0 < result["cpu"]["mean"] <= clock * 1.01 and result["memory"] is None
