"""Python's frames on Debian's kernels, and in the ways of recording that need a machine of their own."""
import pytest

from harness import kprof, passes_through, report, share, stacks
from pythons import assert_shares, python, python_stacks


@pytest.mark.parametrize("name, version", [("debian", "debian"), ("newer", "3.14")])
def test_a_known_split_with_its_lines(pythons, name, version):
    python(version)
    assert pythons.step(name).status == 0
    assert_shares(pythons / f"{name}.kprof")


def test_python_libraries_and_the_kernel_are_in_one_stack(pythons):
    waits = stacks(pythons / "blocked.kprof", "-e", "off-cpu", "--focus", "nap", count="weight")
    assert share(waits, lambda stack: passes_through(stack, "_start", "<module>", "nap", "clock_nanosleep",
                                                     "do_nanosleep_[k]")) > 95


@pytest.mark.parametrize("name", ["system", "session", "inside", "capable"])
def test_other_ways_of_recording(pythons, name):
    counts = python_stacks(pythons / f"{name}.kprof", "--focus", "image:shares.py")
    assert sum(counts.values()) > 100 and share(counts, lambda stack: stack[1:3] == ("<module>", "main")) > 95


def test_a_containers_source_is_not_taken_for_the_hosts(pythons):
    trace = pythons / "system.kprof"
    shown = kprof("annotate", "-i", trace, "--source-map", f"/tmp/box={pythons.folder}", "sixty")
    assert "def sixty" in shown.stdout and "has changed" not in shown.stderr


def test_an_ordinary_user_is_told_what_would_help(pythons):
    assert "CAP_BPF and CAP_PERFMON" in pythons.step("ordinary").err
    assert report(pythons / "ordinary.kprof")["samples"] > 200
