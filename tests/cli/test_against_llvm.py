"""Names, inlined calls and lines at many addresses, compared with llvm-symbolizer's. `pytest -s` shows the counts."""
import collections
import functools
import json
import os
import pathlib
import random
import re
import shutil
import struct

import pytest

from harness import PROGRAMS, report, run

BASE = 0x10000000
ADDRESSES = 3000


def symbols_of(path):
    """The names of the functions at each address, and the size of the largest."""
    names, sizes = collections.defaultdict(set), collections.Counter()
    for start, size, name in re.findall(r"^(\w+) (\w+) [TtWw] (.+)$", run("nm", "-S", path).stdout, re.MULTILINE):
        names[int(start, 16)].add(name.split("@")[0])
        sizes[int(start, 16)] = max(sizes[int(start, 16)], int(size, 16))
    return names, sizes


def ask_kprof(path, addresses):
    """Through a gperftools profile with one sample at each address."""
    words = [0, 3, 0, 1000, 0] + [word for address in addresses for word in (1, 1, BASE + address)] + [0, 1, 0]
    segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", path).stdout)
    maps = "".join(f"{BASE + int(start, 16):x}-{BASE + int(start, 16) + int(size, 16):x} "
                   f"r-xp {offset[2:]} 00:00 0 {path}\n"
                   for offset, start, size in segments)
    pathlib.Path("asked.prof").write_bytes(struct.pack(f"{len(words)}Q", *words) + maps.encode())
    frames = collections.defaultdict(list)
    options = ["--inline", "--children", "--full-names", "-s", "address,symbol,srcline", "-p", path]
    for row in report(*options, "asked.prof")["rows"]:
        file, _, line = row["srcline"].rpartition(":")
        frames[int(row["address"], 16)].append((row["symbol"], os.path.basename(file), int(line)))
    return frames


def ask_llvm(path, addresses):
    answers = run("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--obj={path}",
                  input="".join(f"{address:#x}\n" for address in addresses)).stdout.splitlines()
    return {address: [(each["FunctionName"], os.path.basename(each["FileName"]), each["Line"])
                      for each in json.loads(answer)["Symbol"]] for address, answer in zip(addresses, answers)}


def readings(names):
    names = sorted(names)
    plain = run("c++filt", "--no-verbose", input="\n".join(names) + "\n").stdout.splitlines()
    return dict(zip(names, plain))


def core(name):
    """Without what one tool adds and the other doesn't: a namesake's place, a clone's suffix, Rust's hash."""
    name = re.sub(r" \([^ ]+:\d+\)$| \[clone [^]]+\]|::h[0-9a-f]{16}$|\.abi0$", "", name)
    name = re.sub(r"(\.(cold|isra|part|constprop|lto_priv|llvm|localalias)(\.\d+)?)+$", "", name)
    # Demanglers differ in how they bracket and space expressions.
    return re.sub("[() ]", "", name)


def compare_name(ours, theirs, reading, aliases_of):
    """The kind of agreement, or None."""
    parts = {core(part) for part in ours.split(" or ")}
    if parts == {core(reading[theirs])}:
        return "same"
    if parts & {core(reading[alias]) for alias in aliases_of[theirs]}:
        return "another symbol of the same code"
    if not theirs.startswith(("_Z", "_R")) and core(theirs).split("<")[0] in core(ours):
        return "qualified where DWARF has no linkage name"
    return None


def brief(disagreement):
    return re.sub(r"'([^']{40})[^']+([^']{30})'", r"'\1...\2'", str(disagreement))


def compare(path, original=None, symbols=None, is_folded=False):
    """`original` is for llvm-symbolizer, where it can't read what has been done to `path`."""
    names, sizes = symbols_of(symbols or original or path)
    starts = sorted(start for start, size in sizes.items() if size)
    chance = random.Random(1)
    functions = {start + chance.randrange(sizes[start]): start
                 for start in chance.choices(starts, [sizes[start] ** 0.5 for start in starts], k=ADDRESSES)}
    ours, theirs = ask_kprof(pathlib.Path(path).resolve(), functions), ask_llvm(original or path, functions)
    reading = readings({frame[0] for frames in theirs.values() for frame in frames}.union(*names.values()))
    aliases_of = collections.defaultdict(set)
    for group in names.values():
        for name in group:
            aliases_of[name] |= group
    counts, wrong = collections.Counter(), []
    for address, start in functions.items():
        if any(" or " in frame[0] for frame in ours[address]) and is_folded:
            # The linker keeps the lines of every function that it folds, and each tool follows one of them.
            assert any(compare_name(frame[0], theirs[address][-1][0], reading, aliases_of) for frame in ours[address])
            counts["in folded code, where only the name is compared"] += 1
            continue
        unmatched = set(ours[address])
        for name, file, line in theirs[address]:
            fits = {frame: compare_name(frame[0], name, reading, aliases_of) for frame in ours[address]
                    if frame[2] == line and (frame[1] == file or line == 0)}
            kind = min(filter(None, fits.values()), key=len, default="different")
            counts[kind] += 1
            unmatched -= {frame for frame, fit in fits.items() if fit}
            if kind == "different":
                wrong.append((hex(address), (reading[name], file, line), ours[address]))
        if unmatched and not (wrong and wrong[-1][0] == hex(address)):
            wrong.append((hex(address), theirs[address], unmatched))
    print(f"\n{len(functions)} addresses; frames: {dict(counts)}")
    assert not wrong, f"{len(wrong)} disagreements, such as:\n" + "\n".join(map(brief, wrong[:4]))
    assert sum(frames[0][2] != 0 for frames in theirs.values()) > len(functions) / 4


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def compile_once(compiler, flags):
        folder = tmp_path_factory.mktemp("object")
        run(compiler, "-O2", "-g", "-ffunction-sections", *flags.split(), "-c", PROGRAMS / "reformat.cpp",
            "-o", folder / "reformat.o")
        return folder / "reformat.o"
    return compile_once


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("compiler, flags", [("g++", "-gdwarf-5"), ("g++", "-gdwarf-4"), ("clang++", "-gdwarf-5")])
def test_compilers_and_linkers(compiled, compiler, flags, linker):
    run(compiler, compiled(compiler, flags), f"-fuse-ld={linker}", "-o", "app")
    compare("app")


@pytest.mark.parametrize("compiler, flags, link", [
    ("g++", "-gdwarf-5", "-fuse-ld=lld -Wl,--gc-sections,--icf=all"),
    ("g++", "-gdwarf-5", "-no-pie -Wl,--gc-sections"),
    ("g++", "-flto", "-flto -O2 -g"),
    ("clang++", "-flto=thin -gdwarf-4", "-flto=thin -O2 -fuse-ld=lld"),
    ("clang++", "-gline-tables-only", ""),
    ("clang++", "-gsplit-dwarf -gdwarf-5", ""),
])
def test_options(compiled, compiler, flags, link):
    run(compiler, compiled(compiler, flags), *link.split(), "-o", "app")
    compare("app", is_folded="icf" in link)


@pytest.mark.parametrize("compiler, flags, steps", [
    ("g++", "-gdwarf-5", "objcopy --compress-debug-sections=zstd app"),
    ("g++", "-gdwarf-5", "cp app twin; dwz -m common.debug app twin"),
    ("g++", "-gdwarf-4", "objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink=app.debug app"),
    ("g++", "-gsplit-dwarf -gdwarf-4", "dwp -e app"),
    ("clang++", "-gsplit-dwarf -gdwarf-5", "llvm-dwp -e app -o app.dwp"),
])
def test_debug_information_that_was_packed_afterwards(compiled, compiler, flags, steps):
    run(compiler, compiled(compiler, flags), "-o", "app")
    pathlib.Path("before").mkdir()
    shutil.copy("app", "before")
    run("sh", "-ec", steps)
    compare("app", "before/app")


def test_debians_c_library():
    path = os.path.realpath("/lib/x86_64-linux-gnu/libc.so.6")
    build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", path).stdout)
    compare(path, symbols=f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug")


def test_rust():
    run("rustc", "-O", "-g", PROGRAMS / "hot.rs", "-o", "app")
    compare("app")


def test_go():
    run("go", "build", "-o", "app", PROGRAMS / "hot.go")
    compare("app")
