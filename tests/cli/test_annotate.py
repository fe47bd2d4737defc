import os
import pathlib
import re
import shutil

import pytest

from harness import PROGRAMS, build, kprof, passes_through, record, report, run, share, stacks, sums
from oracles import annotate, assert_agrees_with_binutils

SOURCE = (PROGRAMS / "lines.c").read_text().splitlines()
HOTTEST, INLINED = (
    next(n for n, text in enumerate(SOURCE, 1) if text.endswith(mark)) for mark in ["hottest", "inlined"]
)


def recorded(*flags, compiler="gcc", source="lines.c"):
    program = build(source, "app", *flags, compiler=compiler)
    record(program, flags=["-F", 3000])
    return program


def assert_hot_line_is_found(*arguments):
    (function,) = annotate("hot", *arguments)["functions"]
    line = max(function["lines"], key=lambda each: each["samples"])
    assert (os.path.basename(line["file"]), line["line"]) == ("lines.c", HOTTEST)
    assert sum(each["samples"] for each in function["instructions"]) == function["samples"]
    hottest = max((each for each in function["instructions"] if each["line"] == HOTTEST), key=lambda i: i["samples"])
    assert hottest["inlined_at"][0]["line"] == INLINED
    return function


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", []),
        ("g++", ["-gdwarf-4"]),
        ("clang", ["-gdwarf-4"]),
        ("clang++", ["-xc++"]),
        ("gcc", ["-gz", "-no-pie"]),
    ],
)
def test_hot_line_and_agreement_with_binutils(compiler, flags):
    source = shutil.copy(PROGRAMS / "lines.c", "lines.c")
    run(compiler, "-O2", "-g", f"-I{PROGRAMS}", *flags, source, "-o", "app")
    record("./app", flags=["-F", 3000])
    assert_agrees_with_binutils(assert_hot_line_is_found(), "app")


@pytest.mark.parametrize("compiler, version", [("gcc", 4), ("gcc", 5), ("clang", 5)])
def test_split_dwarf(compiler, version):
    run(compiler, "-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", PROGRAMS / "lines.c")
    run(compiler, "lines.o", "-o", "app")
    record("./app")
    assert_hot_line_is_found()
    os.remove("lines.dwo")
    os.mkfifo("lines.dwo")
    assert ".dwo" in kprof("annotate", "hot", timeout=30).stderr


def test_separate_debug_file_with_dwz():
    build("lines.c", "app", "-gdwarf-4")
    build("lines.c", "twin", "-gdwarf-4", "-O1")
    run("dwz", "-m", "shared.debug", "-r", "app", "twin")
    run("objcopy", "--only-keep-debug", "app", "kept.dbg")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept.dbg", "app")
    record("./app")
    assert_hot_line_is_found()
    shutil.copy("twin", "shared.debug")
    assert "dwz" in kprof("annotate", "hot").stderr


def test_libc_with_its_debug_package():
    recorded()
    function = annotate("-d", "libc.so.6")["functions"][0]
    libc = re.search(r"libc.so.6 => (\S+)", run("ldd", "app").stdout)[1]
    assert_agrees_with_binutils(function, libc)


def test_text_shows_source_the_cold_part_and_named_calls():
    recorded()
    text = kprof("annotate", "hot", "--no-fold").stdout
    assert "// hottest" in text and "hot.cold:" in text and "<rare>" in text and "→" in text
    assert "// hottest" not in kprof("annotate", "hot", "--asm").stdout
    assert "imul" not in kprof("annotate", "hot", "--source").stdout
    counts = sums(report(), value="samples")
    assert annotate("hot")["functions"][0]["samples"] == counts["hot"] + counts["hot.cold"]
    assert "did you mean hot" in kprof("annotate", "hto", status=2).stderr
    assert {each["symbol"] for each in annotate("[hm]*", "-d", "app")["functions"]} >= {"hot"}


def test_srcline_address_and_inline_in_reports():
    recorded()
    assert report("-s", "srcline")["rows"][0]["srcline"] == f"{PROGRAMS}/lines.c:{HOTTEST}"
    address = report("-s", "address", "-S", "hot")["rows"][0]["address"]
    assert "lines.c" in run("addr2line", "-e", "app", address).stdout
    assert report("--inline")["rows"][0]["symbol"] == "scramble"
    assert share(stacks("--inline", "-S", "scramble"), lambda stack: passes_through(stack, "main", "hot")) == 100


def margin_of(text, number):
    """The percentage beside a line of lines.c, and the mark after it."""
    figure, mark = re.search(rf"([\d.]+)%([+ ]) +{number}  {re.escape(SOURCE[number - 1])}", text).groups()
    return float(figure), mark


@pytest.mark.parametrize("arguments", [["hot"], []], ids=["function", "whole files"])
def test_inlined_code_is_charged_to_the_line_that_calls_it_and_to_its_own(arguments):
    recorded()
    text = kprof("annotate", "--source", *arguments).stdout
    (outer, outer_mark), (inner, inner_mark) = margin_of(text, INLINED), margin_of(text, HOTTEST)
    assert outer >= inner > 30 and (outer_mark, inner_mark) == ("+", " ")


def test_the_totals_of_lines_are_those_of_the_report():
    recorded()
    (function,) = annotate("hot")["functions"]
    line = next(each for each in function["lines"] if each["line"] == INLINED and each["file"].endswith("lines.c"))
    totals = sums(report("--inline", "--children", "-s", "srcline", "-d", "app"), key="srcline", value="total_samples")
    assert line["total_samples"] == totals[f"{line['file']}:{INLINED}"] > line["samples"]
    assert sum(each["samples"] for each in function["lines"]) == function["samples"]


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang++", ["-xc++"])])
def test_a_function_that_exists_only_inlined_is_found(compiler, flags):
    run(compiler, "-O2", "-g", f"-I{PROGRAMS}", *flags, PROGRAMS / "lines.c", "-o", "app")
    record("./app", flags=["-F", 3000])
    (function,) = annotate("scramble")["functions"]
    assert function["samples"] == report("--inline", "-S", "scramble")["samples"] > 0
    assert function["inlined_into"][0].startswith("hot") and INLINED not in [each["line"] for each in function["lines"]]
    assert sum(each["samples"] for each in function["instructions"]) == function["samples"]
    assert "// hottest" in kprof("annotate", "--source", "scramble").stdout
    assert "did you mean scramble" in kprof("annotate", "scrambel", status=2).stderr


def test_whole_files_stay_inside_the_output_folder():
    recorded(f"-fdebug-prefix-map={PROGRAMS}=../../moved")
    assert "--source-map" in kprof("annotate", "--source").stderr
    moved = annotate("hot")["functions"][0]["lines"][0]["file"]
    kprof("annotate", "--source", "--output-dir", "out/tree", "--source-map", f"{os.path.dirname(moved)}={PROGRAMS}")
    (written,) = pathlib.Path().rglob("lines.c")
    assert written.parts[:2] == ("out", "tree") and "Total for" in written.read_text()
    assert all(line.strip() in written.read_text() for line in SOURCE)


@pytest.mark.parametrize("compiler, complaint", [("gcc", "is newer than"), ("clang", "checksum")])
def test_nothing_stale_is_shown_as_true(compiler, complaint):
    source = pathlib.Path(shutil.copy(PROGRAMS / "lines.c", ".")).resolve()
    recorded(compiler=compiler, source=source)
    assert complaint not in kprof("annotate", "hot").stderr
    source.write_text("\n" + source.read_text())
    assert complaint in kprof("annotate", "hot").stderr
    build(source, "app", "-O1")
    assert "not the build that was recorded" in kprof("annotate", "hot", status=3).stderr
    os.remove("app")
    kprof("annotate", "hot", status=2)


def test_without_debug_information_there_are_still_instructions():
    recorded("-g0")
    result = kprof("annotate", "hot")
    assert "imul" in result.stdout and "-g" in result.stderr


def test_bytes_that_do_not_decode_keep_their_samples():
    run("gcc", "-O2", PROGRAMS / "no_cfi.c", PROGRAMS / "no_cfi.S", "-o", "app")
    record("./app")
    (function,) = annotate("with_data")["functions"]
    assert any(each["text"].startswith("(bad)") for each in function["instructions"])
    assert sum(each["samples"] for each in function["instructions"]) == function["samples"] > 0


def test_annotated_files_never_replace_the_sources():
    source = pathlib.Path(shutil.copy(PROGRAMS / "split.c", "."))
    run("gcc", "-O2", "-g", f"-I{PROGRAMS}", f"-ffile-prefix-map={os.getcwd()}=.", source, "-o", "app")
    record("./app", 0.2)
    assert "is a source file" in kprof("annotate", "--source", "--output-dir", ".", status=2).stderr
    assert source.read_text() == (PROGRAMS / "split.c").read_text()
