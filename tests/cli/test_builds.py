"""Files that share a build-id, and files that are laid out or loaded in unusual ways."""
import pathlib
import re
import shutil
import subprocess
import zipfile

import pytest

from harness import assert_reached, build, compile_text, kprof, record, report, run, sums

CONSTANT_ID = "-Wl,--build-id=0x" + "5a" * 20
THREE = {"sixty", "thirty", "ten"}


@pytest.mark.parametrize("replace", ["mv second app", "cp second app", "cp -p second app"])
def test_program_that_is_replaced_by_another_with_its_build_id(replace):
    build("split.c", "app", CONSTANT_ID)
    build("split.c", "second", CONSTANT_ID, "-O1", "-Dsixty=other")
    run("truncate", "--size", 100000, "app", "second")
    run("touch", "--reference", "app", "second")
    record("sh", "-c", f"./app 0.3; sleep 1; {replace}; sleep 0.1; ./app 0.6")
    rows = {(row["image"], row["symbol"]): row["percent"] for row in report("-d", "app", "-S", "sixty,other")["rows"]}
    assert rows == pytest.approx({("app#1", "sixty"): 33, ("app#2", "other"): 67}, abs=5)


@pytest.mark.parametrize("change, reason", [("-O1", "laid out differently"), ("-Dsixty=other", "it has other where")])
def test_rebuilt_program_with_the_same_build_id_is_refused(change, reason):
    record(build("split.c", "app", CONSTANT_ID), 0.2)
    build("split.c", "app", CONSTANT_ID, change)
    assert "the same build-id, but" in (said := kprof("report", "-p", "app", status=3).stderr) and reason in said
    kprof("annotate", "sixty", status=3)


def test_program_whose_code_was_patched_is_refused():
    program = build("split.c", "app")
    record(program, 0.2)
    program.write_bytes(program.read_bytes().replace((400000).to_bytes(4, "little"), (400001).to_bytes(4, "little")))
    assert "its code differs" in kprof("report", "-p", "app", status=3).stderr


def test_debug_file_that_fails_the_links_checksum_gets_a_warning():
    pathlib.Path("debug").mkdir()
    run("objcopy", "--only-keep-debug", build("split.c", "app", CONSTANT_ID, "-Dsixty=other"), "debug/app.debug")
    run("objcopy", "--only-keep-debug", build("split.c", "app", CONSTANT_ID), "right.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=right.debug", "app")
    shutil.move("right.debug", "debug")
    record("./app", 0.1)
    assert "fails the checksum" in kprof("report", "-p", "debug/app.debug").stderr
    assert kprof("report", "-p", "debug/right.debug").stderr == ""


@pytest.mark.parametrize("keeps_copy", [True, False])
def test_copy_that_patchelf_has_moved_is_named_from_the_original(keeps_copy):
    pathlib.Path("original").mkdir()
    run("strip", "-o", "app", build("split.c", "original/app", "-no-pie", "-falign-functions=4096"))
    run("patchelf", "--set-rpath", "a/path/that/needs/more/room", "app")
    run("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", "-F", 1000, "./app", 0.5)
    if not keeps_copy:
        pathlib.Path("app").unlink()
    assert sums(report("-p", "original", "perf.data"))["sixty"] == pytest.approx(60, abs=5)


@pytest.mark.parametrize("strip", ["-x", "--strip-symbol=sixty"])
@pytest.mark.parametrize("is_linked", [True, False])
def test_names_come_from_the_fullest_table(strip, is_linked):
    program = build("split.c", "app")
    run("objcopy", "--localize-symbol=sixty", program)
    pathlib.Path("debug").mkdir()
    debug = "app.debug" if is_linked else "debug/app.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", strip, *([f"--add-gnu-debuglink={debug}"] if is_linked else []), program)
    shutil.copy(program, "debug")
    record(program, 0.3)
    assert_reached(THREE, "main", "work", arguments=[] if is_linked else ["-p", "debug"])


@pytest.mark.parametrize("flags", ["-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv -no-pie", "-fuse-ld=lld"])
def test_program_without_section_headers(flags):
    run("llvm-objcopy", "--strip-sections", build("split.c", "app", "-rdynamic", *flags.split()))
    record("./app", 0.3)
    assert_reached(THREE, "main", "work")


def test_libraries_that_are_mapped_from_an_archive():
    starts = []
    with zipfile.ZipFile("bundle.apk", "w") as bundle:
        for name in ["one", "two"]:
            library = compile_text(f"lib{name}.so", f'void {name}(long n) {{ while (n--) __asm__(""); }}', "-shared")
            entry = zipfile.ZipInfo(f"lib/{library.name}")
            entry.extra = bytes(-(bundle.fp.tell() + 30 + len(entry.filename)) % 4096)
            bundle.writestr(entry, library.read_bytes())
            symbol = re.search(rf"(\w+) T {name}", run("nm", library).stdout)[1]
            starts.append(bundle.fp.tell() - library.stat().st_size + int(symbol, 16))
    record(compile_text("app", """
        #include <fcntl.h>
        #include <stdlib.h>
        #include <sys/mman.h>
        int main(int count, char** words) {
            for (int i = 1; i < count; ++i) {
                long start = atol(words[i]);
                char* page = mmap(0, 4096, PROT_EXEC, MAP_PRIVATE, open("bundle.apk", O_RDONLY), start & -4096);
                while (cpu_seconds() < 0.2 * i) ((void (*)(long))(page + start % 4096))(400000);
            }
        }"""), *starts)
    assert_reached({"one", "two"}, "_start", "main")
    rows = report("-t", 20)["rows"]
    assert {(row["image"], row["symbol"]) for row in rows} == {("libone.so", "one"), ("libtwo.so", "two")}
    assert "libtwo.so.c" in kprof("annotate", "two").stdout


MOVES_ITS_CODE = """
    #include <stdio.h>
    #include <string.h>
    #include <sys/mman.h>
    extern char _init[], etext[];
    KEEP void hot(void) { SPIN(SECONDS) }
    int main(void) {
        char* first = _init - (long)_init % 4096;
        long size = (etext - first + 4095) & -4096;
        void* memory = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
        mremap(memcpy(memory, first, size), size, size, MREMAP_FIXED | MREMAP_MAYMOVE, first);
        mprotect(first, size, PROT_READ | PROT_EXEC);
        puts("moved"), fflush(stdout);
        hot();
    }"""


def test_code_that_is_moved_to_anonymous_memory():
    record(compile_text("app", MOVES_ITS_CODE, "-D_GNU_SOURCE", "-DSECONDS=0.5"))
    assert_reached({"hot"}, "_start", "main")


def test_code_that_was_moved_before_the_recording():
    with subprocess.Popen(compile_text("app", MOVES_ITS_CODE, "-D_GNU_SOURCE", "-DSECONDS=60"), stdout=-1) as process:
        process.stdout.readline()
        record("sleep", 0.5, flags=["-p", process.pid])
        process.kill()
    assert_reached({"hot"}, "_start", "main")
    assert report()["warnings"] == []


def test_generated_code_where_a_library_was_is_not_named_after_it():
    library = build("split.c", "libgone.so", "-shared", "-fPIC")
    record(compile_text("app", """
        #include <dlfcn.h>
        #include <string.h>
        #include <sys/mman.h>
        int main(int count, char** words) {
            void* library = dlopen(words[1], RTLD_NOW);
            char* place = dlsym(library, "sixty");
            dlclose(library);
            mmap(place - (long)place % 4096, 4096, 7, MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED, -1, 0);
            memcpy(place, "\\x48\\xff\\xcf\\x75\\xfb\\xc3", 6);
            while (cpu_seconds() < 0.4) ((void (*)(long))place)(400000);
        }"""), library)
    assert sums(report())["[unknown]"] > 90 and "sixty" not in sums(report())


def test_data_that_is_made_executable_is_not_taken_for_the_programs_code():
    record(compile_text("app", """
        #include <sys/mman.h>
        _Alignas(4096) unsigned char page[4096] = {[0 ... 4089] = 0x90, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
        int main(void) {
            mprotect(page, 4096, PROT_READ | PROT_EXEC);
            while (cpu_seconds() < 0.3) for (int i = 0; i < 1000; ++i) ((void (*)(long))page)(1);
        }"""))
    assert report("-s", "image")["rows"][0]["image"].startswith("[JIT]")


def test_section_of_an_absurd_size_does_not_hold_up_the_recorder():
    program = build("split.c", "app")
    content = bytearray(program.read_bytes())
    index = int(re.search(r"\[ *(\d+)\] \.text", run("readelf", "-SW", program).stdout)[1])
    size_field = int.from_bytes(content[40:48], "little") + 64 * index + 32
    content[size_field:size_field + 8] = b"\xff" * 8
    program.write_bytes(content)
    record(program, 0.2, timeout=30)
    assert report()["rows"][0]["image"] == "app"
