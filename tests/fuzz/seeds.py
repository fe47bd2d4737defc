#!/usr/bin/python3
"""Writes a starting corpus for each fuzz target into a folder, from the project's own files and generators."""
import gzip
import pathlib
import struct
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
import makers  # noqa: E402
from harness import ROOT, kprof, run  # noqa: E402


def unpacked_chunks(trace):
    magic = b"\x28\xb5\x2f\xfd"
    return b"<chunk>".join(run("zstd", "-dc", input=magic + rest, text=False).stdout for rest in trace.split(magic)[1:])


def small_libraries():
    source = b"static inline int g(int x) { return x * x; }\nint h(int);\nint f(int x) { return h(g(x)) + 1; }\n"
    with tempfile.NamedTemporaryFile() as output:
        for flags in [["-gdwarf-4"], ["-gdwarf-5", "-gz"], ["-gdwarf-5"]]:
            run("gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", *flags, "-x", "c",
                "-", "-o", output.name, input=source, text=False)
            yield (library := pathlib.Path(output.name).read_bytes())
    yield library[:0x28] + bytes(8) + library[0x30:0x3c] + bytes(4) + library[0x40:]
    yield b"PK\3\4".ljust(4096, b"\0") + library


def seeds():
    fixture = ROOT / "tests/trace/fixtures/1.0-generated.kprof"
    traces = [path.read_bytes() for path in fixture.parent.glob("*-generated.kprof")]
    perf = [makers.perf_data(order, pipe) for order in "<>" for pipe in [False, True]]
    perf.append(makers.perf_data_with_later_features())
    for flags in [["-g"], ["-z", "--call-graph", "dwarf,512"], ["-e", "{cpu-clock,task-clock}:S"]]:
        perf.append(run("perf", "record", "--no-bpf-event", "-o", "-", *flags, "true", text=False).stdout)
    words = [0] * 6 + [2 << 56 | 64, 2 << 56, 1 << 56 | 0x98000] + [0] * 8 + [1 << 56 | 0x27249, 2 << 56 | 128] * 20
    return {
        "trace": traces + [unpacked_chunks(trace) for trace in traces],
        "compressed": [run(*packer, input=b"main;f 3\n", text=False).stdout * 2
                       for packer in [["gzip"], ["xz", "-0"], ["lzma", "-0"], ["pzstd"], ["lz4"], ["lz4", "-l"]]],
        "perf": perf,
        "pprof": [
            gzip.decompress(kprof("export", "--format", "pprof", fixture, text=False).stdout),
            makers.gperftools(),
            makers.pprof({("main", "new(int)", "f"): [1, -9], ("g",): [-2, 9]}, [("n", "count")] * 2, "ne.", "x"),
        ],
        "folded": [
            kprof("export", fixture, text=False).stdout,
            "a;std::f<int>(x) const_[j] 1.5\r\n".encode("utf-16"),
            b" 2 3\nworker 1;a_[0];b_[i] 2 4\n",
            b"_ZN2ns1fEic;_RNvCs1234_7mycrate4work;<a::B as c::D>::e 3\n",
        ],
        "perf_script": [
            kprof("script", fixture, text=False).stdout,
            b"# arch : x\n  cc 1/2 [0] K 1.5: 9 cycles:u:  ffffffff81000000 f+0x1 ([xfs])\n  a.c:3\n"
            b"b 3\n\t1 g (inlined)\n",
        ],
        "gmon": [makers.gmon(layout, order, word) for layout in makers.GMON_LAYOUTS for order in "<>" for word in "IQ"],
        "kallsyms": [b"1000 T _text\n1010 t f\n1020 W g\n2000 T _etext\n3000 t work\t[a]\n"],
        "perf_map": [b"1000 40 JS:*f a.js:1\n0x1020 0x40 void A.b()\n"],
        "jitdump": [makers.jitdump()],
        "events": [b"cycles:upp,r1a8,cpu/event=0x3c,umask=1/k", b"CPU_CLK_UNHALTED:100000:0:1:1,cpu-clock/period=9/"],
        "unwind": [struct.pack(f"<{len(words)}Q", *words)],
        "symbol_cache": [b"1000000 T _stext\n1000010 t f\n1000020 W g\n1002000 T _etext\n1003000 D data\n"],
        "python": [(ROOT / "tests/programs/parse.py").read_bytes(), seeds.__code__.co_linetable, bytes(81)],
        "elf": list(small_libraries()),
        "names": [b"_ZN2ns1fIiEEvT_c.isra.0", b"_RNvCs1234_7mycrate4work", b"_D3std5stdio7writelnFZv", b"camlA__f_12",
                  b"void a::b<c (*)(int)>::operator<<(d&&) const::{lambda(auto:1)#1}::operator()() or e@@V_1"],
        "config": [b'build = "make"\ntogether = true\n[benchmarks.a]\nrun = "./a"\nthreshold = 1.5\nignore = ["f"]\n'],
        "tracepoint": [bytes([0, 2, kind]) + b"\4\0\3\0abc" for kind in range(6)],
    }


if __name__ == "__main__":
    for target, contents in seeds().items():
        folder = pathlib.Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            (folder / f"seed-{number}").write_bytes(content)
