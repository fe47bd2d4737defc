"""Lines and sources, from debug information in every form, and advice where they are missing."""
import http.server
import os
import pathlib
import resource
import shutil
import threading

import pytest

from harness import PROGRAMS, build, compile_text, kprof, record, report, run, sums

INLINES = """
    static inline __attribute__((always_inline)) void inside(void) { SPIN(0.3) }
    KEEP void outside(void) { inside(); }
    int main(void) { outside(); }"""


def assert_inlined_line(*arguments):
    row = report("--inline", "-s", "symbol,srcline", *arguments)["rows"][0]
    assert row["symbol"] == "inside" and row["srcline"].endswith("app.c:1") and row["percent"] > 90


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_lines_of_discarded_code_are_never_shown(linker):
    discarded = "\n    volatile int sink; void discarded(void) {\n" + "    ++sink;\n" * 2000 + "    }"
    record(compile_text("app", INLINES + discarded, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"))
    lines = sums(report("-S", "outside", "-s", "srcline"), "srcline")
    assert {line.rpartition("/")[2] for line in lines} <= {"app.c:1", "spin.h:13", "spin.h:14"}
    assert_inlined_line()


@pytest.mark.parametrize("compiler, version, packer", [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp"), ("gcc", 5, None)])
def test_split_dwarf(compiler, version, packer):
    compile_text("app", INLINES, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    pathlib.Path("elsewhere").mkdir()
    record("./app")
    if packer:
        run(packer, "-e", "app", "-o", "app.dwp")
        for unit in pathlib.Path().glob("*.dwo"):
            unit.unlink()
    assert_inlined_line()
    shutil.move(next(pathlib.Path().glob("*.dw[op]")), "elsewhere")
    assert ".dwo files" in kprof("report", "--inline").stderr
    assert_inlined_line("-p", "elsewhere")


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_dwarf(method):
    run("objcopy", f"--compress-debug-sections={method}", compile_text("app", INLINES))
    record("./app")
    assert_inlined_line()


def test_more_libraries_than_descriptors():
    count = 150
    source = compile_text("model.so", "void work(void) { SPIN(0.008) }", "-shared", "-fPIC", "-Wl,--build-id=none")
    for number in range(count):
        pathlib.Path(f"lib{number}.so").write_bytes(source.read_bytes() + b"%d" % number)
    program = compile_text("app", """
        #include <dlfcn.h>
        int main(int count, char** names) {
            while (*++names) ((void (*)(void))dlsym(dlopen(*names, RTLD_NOW), "work"))();
        }""")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    record(program, *[f"./lib{number}.so" for number in range(count)], flags=["-F", 2000], **limit)
    rows = kprof("report", "-S", "work", "-s", "image,srcline", "--format", "csv", **limit).stdout.splitlines()
    assert len({row.split(",")[0] for row in rows if "model.so.c:1" in row}) == count


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_source_that_only_has_the_right_name_is_not_shown(compiler, monkeypatch):
    for folder in ["project", "stranger"]:
        pathlib.Path(folder).mkdir()
    pathlib.Path("stranger/app.c").write_text("int a_stranger;\n" * 9)
    monkeypatch.chdir("project")
    record(compile_text("app", INLINES, f"-ffile-prefix-map={os.getcwd()}=.", compiler=compiler),
           flags=["-o", "../stranger/kprof.data"])
    monkeypatch.chdir("../stranger")
    result = kprof("annotate", "--source", "outside")
    assert "void inside" in result.stdout and "app.c" not in result.stderr
    os.rename("../project/app.c", "../app.moved")
    result = kprof("annotate", "--source", "outside")
    assert "a_stranger" not in result.stdout and "app.c is not shown" in result.stderr


def test_advice_does_not_repeat_an_option_that_was_given():
    record(build("split.c", "app", "-g0"), 0.1)
    assert " -p" in kprof("report", "-d", "app", "-s", "srcline").stderr
    assert " -p" not in kprof("report", "-d", "app", "-s", "srcline", "-p", ".").stderr


def test_advice_for_the_source_of_rusts_library():
    run("rustc", "-O", "-g", "--remap-path-prefix", f"{PROGRAMS}=/rustc/0123abcd/library",
        PROGRAMS / "hot.rs", "-o", "app")
    record("./app")
    said = kprof("annotate", "hot::hot").stderr
    assert "apt-get" not in said and "rust-src" in said


def test_server_that_never_answers_is_given_up(tmp_path):
    release = threading.Event()

    class Silent(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            release.wait()

    record(build("split.c", "app", "-s"), 0.1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Silent) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "DEBUGINFOD_TIMEOUT": "2",
                    "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
        result = kprof("report", "-d", "app", env=os.environ | settings, timeout=60)
        release.set()
        server.shutdown()
    assert "waiting for" in result.stderr and "gave up" in result.stderr and "app" in result.stdout
