"""The interpreters to test with, and what is expected of the programs in tests/programs/python."""
import os
import pathlib

import pytest

from harness import PROGRAMS, info, report, stacks, sums

DEBIANS = "/usr/bin/python3"
SHARES = PROGRAMS / "python/shares.py"
WAYS = PROGRAMS / "python/ways.py"
FUNCTIONS = ["sixty", "Outer.Inner.thirty", "main.<locals>.ten"]
VERSIONS = ["3.8", "3.9", "3.10", "3.12", "3.13", "3.14", "3.14t"]
FOLDER = pathlib.Path(os.environ.get("KPROF_PYTHONS") or "/nonexistent")


def python(version):
    if version == "debian":
        return DEBIANS
    if not (FOLDER / version).exists():
        pytest.skip("KPROF_PYTHONS doesn't name a folder that scripts/install-pythons has filled")
    return FOLDER / version / "bin/python3"


def line_with(text, path=SHARES):
    [number] = [number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return f"{path.name}:{number}"


def assert_shares(trace):
    """Within `main`, which leaves out the start of the interpreter."""
    within = [trace, "--frames", "python", "--focus", "main", "--focus", "image:shares.py"]
    rows = report(*within)["rows"]
    assert [(row["image"], row["symbol"]) for row in rows[:3]] == [("shares.py", name) for name in FUNCTIONS]
    assert [row["percent"] for row in rows[:3]] == pytest.approx([60, 30, 10], abs=3)

    def lines(*arguments, value="percent"):
        by_path = sums(report(*within, "-s", "srcline", *arguments), "srcline", value)
        return {place.rpartition("/")[2]: percent for place, percent in by_path.items()}

    callers = lines("--children", value="total_percent")
    assert [callers[line_with(f"* 0.{n} /")] for n in [6, 3, 1]] == pytest.approx([60, 30, 10], abs=3)
    own = lines()
    assert own[line_with("sorted(")] > 24 and own[line_with("str(")] > 7 and own[line_with("total +=")] > 30
    assert own[line_with("total +=")] + own[line_with("for number")] > 50
    assert_nearly_all_named(trace)


def assert_nearly_all_named(trace):
    facts = info(trace)
    assert facts["without_python_frames"] <= facts["samples"] / 100


def python_stacks(*arguments):
    return stacks("--frames", "python", *arguments)
