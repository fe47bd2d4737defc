"""Runs each Catch2 case as a test of its own, so that one command and one total cover everything."""
import os
import pathlib
import re

import pytest

from harness import KPROF, ROOT, run

UNIT_TESTS = pathlib.Path(KPROF).parents[1] / "tests/unit-tests"
# From the sources, so that a file which is left out of the build fails.
CASES = [
    pytest.param(name, tags, id=f"{path.stem}: {name}")
    for path in sorted(ROOT.glob("tests/*/*_test.cpp"))
    for name, tags in re.findall(r'^TEST_CASE\(\s*"(.*?)"(?:,\s*"(.*?)")?\)', path.read_text(), re.M)
    if tags != "[.fixture]"
]


def unit_tests(*arguments, **variables):
    return run(UNIT_TESTS, *arguments, status=None, errors="replace",
               env={**os.environ, "KPROF_TESTS": str(ROOT / "tests"), **variables})


@pytest.mark.parametrize("name, tags", CASES)
def test_unit(name, tags):
    variables = {"LIBPFM_FORCE_PMU": "skl"} if tags == "[.skylake]" else {}
    result = unit_tests(name.replace(",", r"\,"), **variables)
    if result.returncode == 0 and "skipped:" in result.stdout:
        pytest.skip(result.stdout)
    assert result.returncode == 0 and " in 1 test case" in result.stdout, result.stdout + result.stderr


def test_no_case_is_overlooked():
    listed = re.search(r"^(\d+) (?:matching )?test cases", unit_tests("--list-tests", "~[.],[skylake]").stdout, re.M)
    assert int(listed[1]) == len(CASES)
