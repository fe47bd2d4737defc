"""Boots a guest once for each scenario and kernel. The tests then look, outside the guest, at what it left."""
import collections
import functools
import os
import pathlib
import shlex
import shutil
import warnings

import pytest

from harness import KPROF, PROGRAMS, ROOT, build, build_timed_programs, run
from pythons import FOLDER, SHARES, WAYS

HERE = ROOT / "tests/kernel"
ARM64_BUILD = pathlib.Path(os.environ.get("KPROF_ARM64_BUILD", ROOT / "build-arm64"))
SERIES = ["6.1", "6.12"]
EMULATOR_FAILED = 123
# With that much memory no page of code is used again, which QEMU 7.2 can get wrong on AArch64.
STEADY = ["--icount", "--memory", 3072]
Step = collections.namedtuple("Step", "status out err")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"isolation", "accounts"} & set(item.fixturenames):
            item.add_marker("two_cpus")
        if "arm64_stacks" in item.fixturenames:
            item.add_marker("arm64_stacks")


@functools.cache
def kernel_files(series, arch="amd64"):
    headers = ["--headers"] if arch == "amd64" else []
    listing = run(HERE / "guest", "paths", "--arch", arch, "--series", series, *headers, timeout=1200).stdout
    return dict(word.split("=", 1) for word in shlex.split(listing))


def build_modules(series, folder, rounds):
    shutil.copytree(HERE / "module", folder)
    run("make", "-C", kernel_files(series)["HEADERS"], f"M={folder}", f"ROUNDS={rounds}",
        "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")


class Guest:
    def __init__(self, folder, series, arch="amd64"):
        self.folder = folder
        self.series = series
        self.arch = arch
        self.files = kernel_files(series, arch)
        self.kprof = pathlib.Path(KPROF if arch == "amd64" else ARM64_BUILD / "src/kprof")

    @property
    def other_files(self):
        return kernel_files(SERIES[1 - SERIES.index(self.series)])

    def __truediv__(self, name):
        return self.folder / name

    def step(self, name):
        status, out, err = ((self / f"{name}.{part}").read_text() for part in Step._fields)
        return Step(int(status), out, err)

    def build(self, source, name, *flags):
        if self.arch == "amd64":
            return build(source, self / name, *flags)
        return build(source, self / name, "--target=aarch64-linux-gnu", f"--sysroot={self.files['ROOT']}",
                     "-fuse-ld=lld", *flags, compiler="clang")

    def play(self, scenario, *options, variables=()):
        for name in ["split", "bpf_load"]:
            self.build(f"{name}.c", name)
        for _ in range(3):
            result = run(HERE / "guest", "--arch", self.arch, "--series", self.series, "--share", self.folder,
                         "--ro", HERE, "--timeout", 900, "--ro", self.kprof.parent, *options, "--", "env",
                         f"KPROF={self.kprof}", f"VMLINUX={self.files['VMLINUX']}", *variables, "bash",
                         HERE / f"scenarios/{scenario}.sh", timeout=1000, status=None)
            if result.returncode != EMULATOR_FAILED:
                break
            warnings.warn(f"{scenario} on {self.series}: {result.stderr.splitlines()[-1]}")
        assert result.returncode == 0, result.stderr
        return self


@pytest.fixture(scope="session", params=SERIES)
def system(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("system"), request.param)
    build_modules(guest.series, guest / "built", 100000)
    build_modules(guest.series, guest / "rebuilt", 100001)
    return guest.play("system", "--modules", "loop xfs")


@pytest.fixture(scope="session", params=SERIES)
def limits(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("limits"), request.param)
    guest.build("quirks.c", "quirks.so", "-shared", "-fPIC")
    return guest.play("limits")


@pytest.fixture(scope="session", params=SERIES)
def calls(request, tmp_path_factory):
    return Guest(tmp_path_factory.mktemp("calls"), request.param).play("calls", "--modules", "loop")


@pytest.fixture(scope="session", params=SERIES)
def driver(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("driver"), request.param)
    build_modules(guest.series, guest / "built", 1)
    for name in ["machine", "ping_pong"]:
        guest.build(f"{name}.c", name)
    build_timed_programs(guest.folder)
    return guest.play("driver", "--modules", "kvm_amd")


@pytest.fixture(scope="session", params=SERIES)
def always_on(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("always_on"), request.param)
    build_modules(guest.series, guest / "built", 100000)
    for name in ["faults", "ever_new"]:
        guest.build(f"{name}.c", name, "-static")
    shutil.copy(ROOT / "contrib/kprof.service", guest.folder)
    return guest.play("always_on")


@pytest.fixture(scope="session")
def isolation(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("isolation"), "6.1")
    build("split.c", guest / "contained", "-static", "-Dsixty=contained_sixty")
    build("lives.c", guest / "lives", "-static")
    return guest.play("isolation", "--cpus", 2)


@pytest.fixture(scope="session", params=SERIES)
def accounts(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("accounts"), request.param)
    build_modules(guest.series, guest / "built", 1)
    build("tree.c", guest / "tree", "-static")
    return guest.play("accounts", "--cpus", 2)


@pytest.fixture(scope="session", params=SERIES)
def pythons(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("pythons"), request.param)
    for script in [SHARES, WAYS]:
        shutil.copy(script, guest.folder)
    newer = FOLDER / "3.14"
    if not newer.exists():
        return guest.play("python")
    (guest / "newer").symlink_to(newer / "bin/python3")
    return guest.play("python", "--ro", newer)


def arm64_guest(folder, series):
    if not (ARM64_BUILD / "src/kprof").exists():
        pytest.skip("kprof hasn't been built for AArch64; CONTRIBUTING.md says how")
    return Guest(folder, series, "arm64")


@pytest.fixture(scope="session")
def arm64_stacks(tmp_path_factory):
    guest = arm64_guest(tmp_path_factory.mktemp("arm64_stacks"), "6.1")
    for source in [SHARES, PROGRAMS / "parse.py", PROGRAMS / "join.sql"]:
        shutil.copy(source, guest.folder)
    guest.build("lives.c", "signed", "-mbranch-protection=pac-ret+leaf+b-key+bti", "-march=armv8.5-a",
                "-fomit-frame-pointer")
    guest.build("split.c", "no_tables", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-g0",
                "-fno-unwind-tables", "-mbranch-protection=pac-ret")
    guest.build("leaves.c", "leaves", "-fno-builtin")
    guest.build("leaves.c", "edges", "-fno-builtin", "-mbranch-protection=pac-ret+b-key", "-march=armv8.5-a")
    for name, source, flags in [("go", "hot.go", []), ("go_stripped", "hot.go", ["-ldflags=-s -w"]),
                                ("timed_go", "timed.go", [])]:
        run("go", "build", *flags, "-o", guest / name, PROGRAMS / source, env={**os.environ, "GOARCH": "arm64"})
    guest.build("timed.c", "timed")
    guest.build("spills.S", "spills")
    build("lives.c", guest / "of_x86", "-static")
    run("perf", "record", "-q", "-e", "cpu-clock:u", "-F", 199, "--call-graph", "dwarf", "-o", guest / "x86.data",
        "--no-buildid-cache", "sh", "-c", f"{guest / 'of_x86'} realigned; {guest / 'of_x86'} signal")
    return guest.play("arm64_stacks", *STEADY)


@pytest.fixture(scope="session")
def arm64_kernel(tmp_path_factory):
    guest = arm64_guest(tmp_path_factory.mktemp("arm64_kernel"), "6.12")
    shutil.copy(ROOT / "scripts/try-release", guest.folder)
    guest.build("lives.c", "lives")
    return guest.play("arm64_kernel", *STEADY, "--modules", "zram", variables=[
        f"VMLINUZ={guest.files['VMLINUZ']}", f"OTHER_VMLINUX={kernel_files('6.1')['VMLINUX']}"])
