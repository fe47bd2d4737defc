"""Boots a guest once for each scenario and kernel. The tests then look, outside the guest, at what it left."""
import collections
import functools
import pathlib
import shlex
import shutil
import warnings

import pytest

from harness import KPROF, ROOT, build, build_timed_programs, run
from pythons import FOLDER, SHARES, WAYS

HERE = ROOT / "tests/kernel"
SERIES = ["6.1", "6.12"]
EMULATOR_FAILED = 123
Step = collections.namedtuple("Step", "status out err")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"isolation", "accounts"} & set(item.fixturenames):
            item.add_marker("two_cpus")


@functools.cache
def kernel_files(series):
    listing = run(HERE / "guest", "paths", "--series", series, "--headers", timeout=1200).stdout
    return dict(word.split("=", 1) for word in shlex.split(listing))


def build_modules(series, folder, rounds):
    shutil.copytree(HERE / "module", folder)
    run("make", "-C", kernel_files(series)["HEADERS"], f"M={folder}", f"ROUNDS={rounds}",
        "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")


class Guest:
    def __init__(self, folder, series):
        self.folder = folder
        self.series = series
        self.files = kernel_files(series)

    @property
    def other_files(self):
        return kernel_files(SERIES[1 - SERIES.index(self.series)])

    def __truediv__(self, name):
        return self.folder / name

    def step(self, name):
        status, out, err = ((self / f"{name}.{part}").read_text() for part in Step._fields)
        return Step(int(status), out, err)

    def play(self, scenario, *options):
        for name in ["split", "bpf_load"]:
            build(f"{name}.c", self / name)
        for _ in range(3):
            result = run(HERE / "guest", "--series", self.series, "--share", self.folder, "--ro", HERE,
                         "--timeout", 600, "--ro", pathlib.Path(KPROF).parent, *options, "--", "env", f"KPROF={KPROF}",
                         f"VMLINUX={self.files['VMLINUX']}", "bash", HERE / f"scenarios/{scenario}.sh",
                         timeout=700, status=None)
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
    return Guest(tmp_path_factory.mktemp("limits"), request.param).play("limits")


@pytest.fixture(scope="session", params=SERIES)
def calls(request, tmp_path_factory):
    return Guest(tmp_path_factory.mktemp("calls"), request.param).play("calls", "--modules", "loop")


@pytest.fixture(scope="session", params=SERIES)
def driver(request, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("driver"), request.param)
    build_modules(guest.series, guest / "built", 1)
    build("machine.c", guest / "machine")
    build_timed_programs(guest.folder)
    return guest.play("driver", "--modules", "kvm_amd")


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
