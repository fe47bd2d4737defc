import os
import pathlib
import random
import resource
import shutil
import struct
import zlib

import pytest

import makers
from harness import build, kprof, needs_root, record, report, run, sums


def gzip_bomb():
    packer = zlib.compressobj(9, wbits=31)
    return (packer.compress(bytes(1 << 26)) + packer.flush()) * 160


def zstd_frame_of_zeros(blocks):
    """Each block is four bytes that stand for 128 KiB."""
    block = struct.pack("<I", (1 << 17) << 3 | 2)[:3] + b"\0"
    return b"\x28\xb5\x2f\xfd\0\x58" + block * blocks + b"\1\0\0"


def perf_bomb():
    packed = zstd_frame_of_zeros(16000)
    return makers.perf_data("<", True)[:88] + (struct.pack("<IHH", 81, 0, 8 + len(packed)) + packed) * 8


def trace_header():
    start = b"\x5b\x2a\x4d\x18\x10\0\0\0KPROF\0\0\0\1\0\0\0"
    return start + struct.pack("<I", zlib.crc32(start))


CASES = {
    "empty": (lambda: b"", "empty"),
    "noise": (lambda: random.Random(1).randbytes(1 << 20), "not a kprof trace"),
    "bare-trace": (trace_header, "header"),
    "bare-perf": (lambda: b"PERFILE2" + struct.pack("<Q", 16), "no events"),
    "bare-gmon": (lambda: b"gmon\1" + bytes(15), "nothing after its header"),
    "executable": (lambda: pathlib.Path("/bin/true").read_bytes(), "executable"),
    "huge-chunk": (
        lambda: trace_header() + b"\x28\xb5\x2f\xfd\xe4" + struct.pack("<Q", 1 << 40) + b"\1" + bytes(6),
        "limit",
    ),
    "huge-perf": (lambda: b"PERFILE2" + struct.pack("<6Q48x", 104, 80, 104, 1 << 60, 104, 1 << 60), "header"),
    "huge-gmon": (lambda: b"gmon\1" + bytes(16) + struct.pack("<QQII16x", 0, 1 << 60, 0xFFFFFFFF, 100), "cut short"),
    "huge-pprof": (lambda: b"\x32\0\x12\xff\xff\xff\xff\x07", "pprof"),
    "gzip-bomb": (gzip_bomb, "limit"),
    "zstd-bomb": (lambda: zstd_frame_of_zeros(1 << 17), "limit"),
    "perf-bomb": (perf_bomb, "damaged"),
    "deep-stack": (lambda: b"f;" * 100000 + b"f 1\n", "deeper than the limit"),
}


@pytest.mark.parametrize("name", CASES)
def test_refusal_is_quick_and_clear(name):
    make, cause = CASES[name]
    pathlib.Path(name).write_bytes(make())

    def cap():
        # CPU time, which a busy machine doesn't stretch.
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    message = kprof("report", name, status=2, preexec_fn=cap).stderr
    assert name in message and cause in message.replace(name, "", 1)


def test_damaged_debug_information_costs_only_its_own_lines():
    program = build("split.c", "app")
    record(program, 0.2)
    clean = program.read_bytes()
    start = clean.index(b"GCC: (")
    noise = random.Random(2)
    for _ in range(40):
        damaged = bytearray(clean)
        for _ in range(30):
            damaged[noise.randrange(start, len(damaged))] = noise.randrange(256)
        program.write_bytes(damaged)
        assert sums(report("--sort", "symbol,srcline"))["sixty"] > 40
        assert kprof("annotate", status=None).returncode in (0, 2, 3)


def test_recorded_paths_never_lead_into_a_fifo():
    source = shutil.copy(pathlib.Path(__file__).parents[1] / "programs/split.c", ".")
    record(build(os.path.abspath(source), "app"), 0.2)
    for name, status in [(source, 0), ("app", 2)]:
        os.remove(name)
        os.mkfifo(name)
        kprof("annotate", "sixty", status=status, timeout=60)


@needs_root
def test_output_does_not_follow_a_link_that_another_user_planted(trace):
    pathlib.Path("victim").write_text("precious")
    os.symlink("victim", "out")
    os.lchown("out", 1234, 1234)
    assert "symbolic link" in kprof("export", trace, "-o", "out", status=2).stderr
    record("true", flags=["-o", "out"], status=125)
    assert pathlib.Path("victim").read_text() == "precious"
    assert "sixty" in run("sh", "-c", '"$0" export "$1" -o /dev/stdout | cat', kprof("--help").args[0], trace).stdout
