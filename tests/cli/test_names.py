"""One name for several things, several names for one, and the names of other languages."""
import json
import pathlib
import re

import pytest

from harness import PROGRAMS, assert_reached, build, compile_text, kprof, record, report, run, sums

TWINS = """
    __attribute__((noinline)) void unused_twin(void) { SPIN(0.3) }
    __attribute__((noinline)) void used_twin(void) { SPIN(0.3) }
    int main(int count, char** words) { if (count > 9) unused_twin(); used_twin(); return 0; }"""


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_share_a_row_that_either_name_selects(linker):
    record(compile_text("app", TWINS, "-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"))
    result = report()
    if linker == "mold":
        # mold may drop the symbols of what it folds, which leaves nothing to tell by.
        assert set(result["rows"][0]["symbol"].split(" or ")) == set(re.findall(r"\w+_twin", run("nm", "app").stdout))
        return
    assert set(result["rows"][0]["symbol"].split(" or ")) == {"used_twin", "unused_twin"}
    assert any("identical code folding" in warning for warning in result["warnings"])
    for name in ["used_twin", "unused_twin"]:
        assert report("-S", name)["samples"] == result["rows"][0]["samples"]


def test_folded_function_with_an_underscore_is_no_mere_alias():
    record(compile_text("app", TWINS, "-Dused_twin=_slow", "-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=lld",
                        "-Wl,--icf=all"))
    assert report()["rows"][0]["symbol"] == "unused_twin or _slow"


def test_diff_compares_together_what_either_side_folds():
    source = "".join(f"__attribute__((noinline)) void {name}(void) {{ SPIN({name.upper()}) }}\n" for name in "abcd")
    for side, times in [("old", [0.1, 0.1, 0.101, 0.101]), ("new", [0.1, 0.101, 0.101, 0.102])]:
        flags = [f"-D{name}={time}" for name, time in zip("ABCD", times)]
        compile_text("app", source + "int main(void) { a(), b(), c(), d(); }", *flags, "-fno-ipa-icf",
                     "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
        record("./app", flags=["-o", side])
    # A sample may fall in the loader, where mmap and mmap64 share an address too.
    rows = json.loads(kprof("diff", "-d", "app", "--format", "json", "old", "new").stdout)["rows"]
    assert [row["symbol"] for row in rows if " or " in row["symbol"]] == ["a or b or c or d"]


def test_diff_sees_no_new_function_when_one_side_is_folded():
    flags = ["-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=lld"]
    record(compile_text("app", TWINS, *flags), flags=["-o", "old"])
    record(compile_text("app", TWINS, *flags, "-Wl,--icf=all"), flags=["-o", "new"])
    listing = kprof("diff", "--format", "json", "old", "new").stdout
    assert len([each for each in json.loads(listing)["rows"] if "twin" in each["symbol"]]) == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_functions_without_linkage_names_stay_apart(compiler):
    record(compile_text("app", """
        #define INLINE __attribute__((always_inline))
        namespace {
        struct Reader { INLINE void run() { SPIN(0.1) } };
        struct Writer { INLINE void run() { SPIN(0.2) } };
        }
        int main() {
            Reader().run(), Writer().run();
            []() INLINE { SPIN(0.3) }();
            []() INLINE { SPIN(0.4) }();
        }""", compiler=compiler, suffix=".cpp"))
    rows = report("--inline", "-t", 5)["rows"]
    assert [row["percent"] for row in rows] == pytest.approx([40, 30, 20, 10], abs=4)
    assert "Writer::run" in rows[2]["symbol"] and "Reader::run" in rows[3]["symbol"]
    assert all(row["symbol"].startswith("main::") for row in rows[:2]) and rows[0]["symbol"] != rows[1]["symbol"]


def test_static_namesakes_that_are_inlined_are_told_by_their_files():
    helper = "static inline __attribute__((always_inline)) void helper(void) { SPIN(%s) }\n"
    pathlib.Path("other.c").write_text(helper % 0.1 + "void other(void) { helper(); }")
    record(compile_text("app", helper % 0.3 + "void other(void); int main() { helper(); other(); }", "other.c"))
    shares = sums(report("--inline", "-S", "helper"))
    assert shares == pytest.approx({"helper (app.c:1)": 75, "helper (other.c:1)": 25}, abs=5)


def test_different_programs_with_one_file_name():
    for folder, flag in [("client", "-O1"), ("server", "-O2"), ("copy", "-O2")]:
        pathlib.Path(folder, "bin").mkdir(parents=True)
        build("split.c", f"{folder}/bin/app", flag)
    record("sh", "-c", "client/bin/app 0.2; server/bin/app 0.3; copy/bin/app 0.3")
    shares = sums(report("-d", "app"), "image")
    assert shares == pytest.approx({"client/bin/app": 25, "server/bin/app": 75}, abs=5)
    assert set(sums(report("-d", "client/bin/app"), "image")) == {"client/bin/app"}
    assert "sixty in client/bin/app" in kprof("annotate", "sixty").stdout


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-static",
                                   "-static -fuse-ld=lld"])
def test_indirect_function_has_a_stub_and_an_implementation(flags):
    record(compile_text("app", """
        static void chosen(void) { __asm__ volatile(".rept 8; nop; .endr"); }
        static void* choose(void) { return chosen; }
        void dispatched(void) __attribute__((ifunc("choose")));
        int main(void) { while (cpu_seconds() < 0.5) for (int i = 0; i < 400000; ++i) dispatched(); }""",
                        *flags.split()), flags=["-F", 4000])
    names = set(sums(report("-d", "app", "-t", 0.5)))
    assert "chosen" in names and names <= {"main", "chosen", "dispatched@plt"}


@pytest.mark.parametrize("name, is_kept", [("sixty.isra.0", False), ("sixty.part.0", False),
                                           ("sixty.constprop.0", True)])
def test_gmon_export_warns_exactly_when_gprof_will_misname(name, is_kept):
    run("objcopy", f"--redefine-sym=sixty={name}", f"--localize-symbol={name}", build("split.c", "app"))
    record("./app", 0.3)
    said = kprof("export", "-S", f"{name},thirty", "--format", "gmon", "-o", "gmon.out").stderr
    assert (name in run("gprof", "-b", "-p", "app").stdout) == is_kept
    assert (f"such as {name}" in said) != is_kept


def test_d():
    pathlib.Path("loops.d").write_text("""
        module tools.loops;
        __gshared long sum;
        struct Adder { pragma(inline, false) void add(int n) { while (n--) sum += n; } }
        extern (C) int main() { Adder().add(200_000_000); return 0; }""")
    run("gdc", "-fno-druntime", "loops.d", "-o", "app")
    record("./app")
    linkers_name = re.search(r"_D\w+3add\w+", run("nm", "app").stdout)[0]
    assert report("--full-names")["rows"][0]["symbol"] == run("c++filt", "-s", "dlang", linkers_name).stdout.strip()
    assert report("-S", "tools.loops.Adder.add")["samples"] == report()["rows"][0]["samples"]


def test_ocaml():
    pathlib.Path("sums.ml").write_text("""
        let[@inline never] rec up_to n total = if n = 0 then total else up_to (n - 1) (total + n)
        let () = print_int (up_to 400_000_000 0)""")
    run("ocamlopt", "sums.ml", "-o", "app")
    record("./app")
    assert re.fullmatch(r"Sums\.up_to(_\d+)?", report()["rows"][0]["symbol"])


@pytest.mark.parametrize("flags", ["-s -w -linkmode=external", "-s -w -linkmode=external -buildmode=pie",
                                   "-s -w -buildmode=pie"])
def test_go_table_wherever_the_linker_put_it(flags):
    mode = ["-buildmode=pie"] if "pie" in flags else []
    run("go", "build", *mode, f"-ldflags={flags}", "-o", "app", PROGRAMS / "hot.go")
    record("./app")
    assert_reached({"main.hot"}, "runtime.main", "main.main", "main.work")
