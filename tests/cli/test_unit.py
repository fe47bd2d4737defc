"""Runs the Catch2 tests, so that one command and one total cover everything."""
import os
import pathlib

import pytest

from harness import KPROF, ROOT, run

UNIT_TESTS = pathlib.Path(KPROF).parents[1] / "tests/unit-tests"


@pytest.mark.parametrize("selection, variables", [([], {}), (["[skylake]"], {"LIBPFM_FORCE_PMU": "skl"})],
                         ids=["all", "skylake"])
def test_unit_tests_pass(selection, variables):
    result = run(UNIT_TESTS, *selection, status=None, errors="replace",
                 env={**os.environ, "KPROF_TESTS": str(ROOT / "tests"), **variables})
    assert result.returncode == 0 and "All tests passed" in result.stdout, result.stdout + result.stderr
    if "skipped:" in result.stdout:
        pytest.skip(result.stdout)
