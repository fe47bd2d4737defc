import csv
import io
import os
import re
import xml.etree.ElementTree

import pytest

from harness import (PROGRAMS, assert_reached, build, compile_text, kprof, needs_kernel, passes_through, record, report,
                     run, share, stacks, sums, user_stacks)


@pytest.fixture(scope="module")
def lives(tmp_path_factory):
    return build("lives.c", tmp_path_factory.mktemp("lives") / "lives")


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-fuse-ld=gold"),
        ("gcc", "-fuse-ld=lld"),
        ("gcc", "-fuse-ld=mold"),
        ("gcc", "-no-pie"),
        ("gcc", "-static"),
        ("gcc", "-static-pie"),
        ("gcc", "-flto"),
        ("gcc", "-fno-asynchronous-unwind-tables"),
        ("gcc", "-fno-asynchronous-unwind-tables -g0"),
        ("clang", ""),
        ("clang", "-fuse-ld=lld -flto -no-pie"),
        ("gcc", "-m32 -fno-omit-frame-pointer -O0"),
    ],
)
def test_toolchains_and_layouts(compiler, flags):
    record(build("split.c", "app", *flags.split(), compiler=compiler), 0.3)
    assert_reached({"sixty", "thirty", "ten"}, "main", "work")


def test_32_bit_program_without_frame_pointers_has_the_right_leaves():
    record(build("split.c", "app", "-m32"), 0.3)
    assert sums(report())["sixty"] == pytest.approx(60, abs=6)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold", "bfd -Wl,-z,ibtplt,-z,now"])
def test_plt_stubs_are_named(linker):
    # Without the fence, the branch predictor decides whether the stub's one jump gets 30% of the samples or none.
    program = compile_text("app", """
        int abs(int);
        int main() { for (int i = 0; i < 20000000; ++i) __builtin_ia32_lfence(), abs(i); }""",
                           "-O1", "-fno-builtin", *f"-fuse-ld={linker}".split())
    record(program, flags=["-F", 4000])
    assert set(sums(report("-d", "app", "-t", 1))) == {"main", "abs@plt"}
    assert share(stacks("-S", "abs@plt"), lambda stack: passes_through(stack, "main")) == 100


def test_vdso_is_named(lives):
    record(lives, "vdso")
    assert share(stacks("-d", "[vdso]"), lambda stack: passes_through(stack, "main")) > 95
    assert "clock_gettime" in report("-d", "[vdso]")["rows"][0]["symbol"]


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(flags):
    run("rustc", "-O", "-Coverflow-checks=no", *flags, PROGRAMS / "hot.rs", "-o", "app")
    record("./app")
    assert_reached({"hot::hot"}, "main", "hot::main")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_go(flags):
    run("go", "build", *flags, "-o", "app", PROGRAMS / "hot.go")
    record("./app")
    assert_reached({"main.hot"}, "runtime.main", "main.main", "main.work")


def test_assembly_without_call_frame_information():
    run("gcc", "-O2", PROGRAMS / "no_cfi.c", PROGRAMS / "no_cfi.S", "-o", "app")
    record("./app")
    assert_reached({"bare_leaf", "saves_registers", "with_data"}, "main", "work")
    assert share(stacks(), lambda stack: stack[-3:] == ("work", "saves_registers", "bare_leaf")) > 10


@pytest.mark.parametrize(
    "mode, path",
    [
        ("fork", ["main"]),
        ("exec", ["main"]),
        ("vfork", ["main"]),
        ("signal", ["main", "raise", "__restore_rt", "handler"]),
        ("recursion", ["main"] + ["recurse"] * 501),
        ("realigned", ["main", "realigned"]),
        ("delete", ["main"]),
        ("replace", ["main"]),
    ],
)
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none", "-no-pie"]], ids=["", "no-build-id"])
def test_lives_of_a_process(mode, path, flags):
    program = build("lives.c", "app", *flags)
    if mode == "replace":
        build("lives.c", "other", "-Dhot=misnamed", *flags)
    record(program, mode, "other")
    assert_reached({"hot"}, *path)


def test_hundreds_of_threads(lives):
    record(lives, "threads", flags=["-F", 3000])
    assert_reached({"hot"}, "start_thread", "in_thread")
    assert len(sums(report("-s", "tid"), "tid")) > 290


def test_handler_on_an_alternate_stack_is_named_and_its_stack_marked_as_cut(lives):
    record(lives, "altstack")
    assert share(user_stacks(), lambda stack: stack[1] == "[cut]" and stack[-2:] == ("handler", "hot")) > 90


def test_stack_deeper_than_the_copy_is_cut_and_the_setting_named(lives):
    assert "--call-graph dwarf,65528" in record(lives, "deep").stderr
    assert share(user_stacks(), lambda stack: stack[1] == "[cut]" and stack[-1] == "hot") > 90


def test_libraries_that_reuse_an_address_keep_their_own_names(lives):
    libraries = [build("split.c", f"{name}.so", "-shared", "-fPIC", f"-Dsixty=in_{name}") for name in "ab"]
    first, second = record(lives, "dlopen", *libraries).stdout.split()
    assert first == second
    rows = {(row["image"], row["symbol"]): row["percent"] for row in report("-S", "in_*")["rows"]}
    assert rows == pytest.approx({("a.so", "in_a"): 50, ("b.so", "in_b"): 50}, abs=5)


def test_processes_that_are_gone_before_their_mappings_are_handled(lives):
    record("sh", "-c", f"for i in $(seq 60); do {lives} brief; done", flags=["-F", 4000])
    assert share(stacks("-d", "lives"), lambda stack: stack[-1] == "hot" and passes_through(stack, "main")) > 90


def test_stripped_function_is_one_row_and_never_its_neighbour():
    program = build("split.c", "app", "-Wl,--export-dynamic-symbol=sixty")
    start = re.search(r"0*(\w+) T thirty", run("nm", program).stdout)[1]
    run("strip", program)
    record(program, 0.5)
    shares = sums(report())
    assert [shares["sixty"], shares[f"0x{start}"]] == pytest.approx([60, 30], abs=4)
    assert_reached({"sixty", f"0x{start}"}, "__libc_start_main", least=85)


def test_mini_debug_info():
    program = build("split.c", "app", "-g0")
    run("objcopy", "--only-keep-debug", program, "mini")
    run("xz", "mini")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program)
    record(program, 0.3)
    assert_reached({"sixty", "thirty", "ten"}, "main")


@pytest.mark.parametrize("name", [b"a b;[c]\"'<&>", b"x\ny\x1b[31m", b"=1+2", b"\xff\xfe\xe4"])
def test_odd_names_stay_text_in_every_output(name):
    record(build("lives.c", os.fsdecode(name + b",app")), "named", os.fsdecode(name), errors="replace")
    assert report()["rows"][0]["comm"] == name.decode(errors="replace")
    for arguments in [["report", "-g"], ["report", "--view", "apps"], ["info"], ["annotate", "hot"], ["export"]]:
        assert "\x1b" not in kprof(*arguments).stdout
    assert all(len(stack) > 2 and stack[1] != "[c]" for stack in stacks("-S", "hot"))
    rows = list(csv.reader(io.StringIO(kprof("report", "--format", "csv").stdout)))
    assert {len(row) for row in rows} == {7} and not any(cell.startswith("=") for row in rows for cell in row)
    xml.etree.ElementTree.fromstring(kprof("export", "--format", "svg").stdout)


@needs_kernel
def test_blocked_time_is_what_the_program_measured(lives):
    on_lock, asleep = map(float, record(lives, "block", flags=["--off-cpu"]).stdout.split())
    seconds = sums(report("-e", "off-cpu", "--children"), value="total_weight")
    assert [seconds["waits_on_lock"] / 1e9, seconds["sleeps"] / 1e9] == pytest.approx([on_lock, asleep], rel=0.1)
    assert report("-e", "off-cpu")["cut_stacks"] == 0


def test_short_processes_are_sampled_in_proportion_or_the_gap_is_stated():
    summary = record("sh", "-c", "for i in $(seq 5000); do /bin/true; done").stderr
    result = report()
    accounted = float(re.search(r'"cpu_time": (\d+)', kprof("info", "--format", "json").stdout)[1])
    stated = "sampling missed" in summary and any("sampling missed" in warning for warning in result["warnings"])
    assert stated or result["weight"] > 0.8 * accounted


@needs_kernel
def test_wait_counts_for_the_part_that_lies_in_the_time_window():
    record("sleep", 2, flags=["--off-cpu"])
    assert report("-e", "off-cpu", "--time", "1.5,1.6")["weight"] == pytest.approx(1e8)
