import pathlib

from harness import kprof, report
from oracles import annotate, assert_agrees_with_binutils


def test_kernel_function(system):
    vmlinux = system.files["VMLINUX"]
    function, = annotate("-i", system / "xfs.kprof", "-k", vmlinux, "vfs_write")["functions"]
    assert_agrees_with_binutils(function, vmlinux)
    assert "-dbg" in kprof("annotate", "-i", system / "xfs.kprof", "vfs_write", status=2).stderr


def test_bpf_is_annotated_from_memory(system):
    function, = annotate("-i", system / "bpf_during.kprof", "bpf_prog_*burn")["functions"]
    texts = [each["text"] for each in function["instructions"]]
    assert function["from_memory"] and "cmp rax, 0x7530" in texts and "(bad)" not in " ".join(texts)
    assert sum(each["samples"] for each in function["instructions"]) == function["samples"] > 0


def test_source_lines_of_a_kernel_trace(system):
    rows = report(system / "xfs.kprof", "-k", system.files["VMLINUX"], "-d", "vmlinux", "-s", "srcline")["rows"]
    assert sum(row["percent"] for row in rows if row["srcline"] != "??:0") > 95


def test_distribution_module(system):
    folder = pathlib.Path(system.files["DEBUG_MODULES"], "kernel/fs/xfs")
    function, = annotate("-i", system / "xfs.kprof", "-p", folder, "xfs_file_buffered_write")["functions"]
    assert_agrees_with_binutils(function, folder / "xfs.ko", section=".text")
    assert any("<iomap_file_buffered_write>" in each["text"] for each in function["instructions"])


def test_module_function_outside_text(system):
    arguments = ["-i", system / "modules.kprof", "second_unlikely"]
    function, = annotate(*arguments, "-p", system / "built")["functions"]
    assert_agrees_with_binutils(function, system / "built/second.ko", section=".text.unlikely")
    assert max(function["lines"], key=lambda line: line["samples"])["file"].endswith("burner.h")
    kprof("annotate", *arguments, "-p", system / "rebuilt", status=3)


def test_module_operands_are_shown_by_name(system):
    function, = annotate("-i", system / "modules.kprof", "-p", system / "built", "second_hot")["functions"]
    assert any("[rip+second_calls]" in each["text"] for each in function["instructions"])
    assert any("<simple_strtoul>" in each["text"] for each in function["instructions"])


def test_advice_names_no_kernel_package_for_a_module_from_outside_the_tree(system):
    said = kprof("annotate", "-i", system / "modules.kprof", "second_hot", status=2).stderr
    assert " -p" in said and "linux-image" not in said
