"""Reading a profile that has Python's frames."""
import json
import os
import pathlib
import shutil

import pytest

from harness import kprof, record, report, run, stacks, sums
from oracles import annotate
from page import unpacked
from pythons import DEBIANS, FUNCTIONS, SHARES, line_with, python_stacks

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="reading Python's frames takes BPF")
WORK = """
import time
def {name}():
    end = time.thread_time() + {seconds}
    while time.thread_time() < end:
        sum(range(3000))
"""


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    path = tmp_path_factory.mktemp("shares") / "shares.kprof"
    record(DEBIANS, SHARES, 1, flags=["-o", path])
    return path


def write(files, folder="."):
    for name, text in files.items():
        pathlib.Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(folder, name).write_text(text)


def test_each_choice_of_frames_keeps_the_total(shares):
    assert len({report(shares, "--frames", frames)["weight"] for frames in ["all", "python", "native"]}) == 1
    assert stacks(shares) == stacks(shares, "--frames", "all")
    assert all("_PyEval_EvalFrameDefault" not in stack for stack in stacks(shares, "--focus", "sixty"))
    assert all(stack[1] == "_start" for stack in stacks(shares, "--focus", "sixty"))


def test_native_frames_are_those_of_a_recording_without_python(shares):
    def paths(*arguments):
        counts = stacks(*arguments, "-S", "_PyEval_EvalFrameDefault")
        return max(counts, key=counts.get)

    record(DEBIANS, SHARES, 0.3, flags=["--no-python"])
    assert paths(shares, "--frames", "native") == paths("kprof.data")
    assert all(not row["image"].endswith(".py") for row in report(shares, "--frames", "native", "--children")["rows"])


def test_focus_sees_the_frames_that_python_hides(shares):
    assert report(shares, "--frames", "python", "--focus", "PyObject_Str")["rows"][0]["symbol"] == FUNCTIONS[2]
    assert sums(report(shares, "--frames", "python", "--hide", "sixty"))["main"] == pytest.approx(60, abs=5)


def test_without_python_the_choice_is_said_to_change_nothing(trace):
    assert "changes nothing" in kprof("report", trace, "--frames", "python").stderr
    assert stacks(trace, "--frames", "python") == stacks(trace) == stacks(trace, "--frames", "native")


def test_annotate_shows_the_source_with_what_each_line_calls(shares):
    [function] = annotate("-i", shares, FUNCTIONS[1])["functions"]
    hottest = max(function["lines"], key=lambda line: line["samples"])
    assert (hottest["file"], f"shares.py:{hottest['line']}") == (str(SHARES), line_with("sorted("))
    assert function["samples"] == sums(report(shares, "--frames", "python"), value="samples")[FUNCTIONS[1]]
    shown = kprof("annotate", "-i", shares)
    assert "def sixty(seconds):" in shown.stdout and "total += number" in shown.stdout
    assert "may not be" not in shown.stderr
    assert "leave out --asm" in kprof("annotate", "-i", shares, "--asm", "sixty", status=2).stderr


def test_annotate_says_when_the_source_has_changed():
    shutil.copy(SHARES, "app.py")
    record(DEBIANS, "app.py", 0.2)
    write({"app.py": "\n" + SHARES.read_text()})
    assert "has changed since it was recorded" in kprof("annotate", "sixty").stderr

    moving = "open(__file__, 'w').write('\\n' * 9)\n"
    write({"app.py": WORK.format(name="work", seconds=0.2) + moving + "work()"})
    record(DEBIANS, "-S", "app.py")
    assert "lines may not be" in (said := kprof("annotate", "work").stderr) or "is not defined on its line" in said


def test_annotate_finds_the_same_source_in_another_checkout():
    write({"gone/shop/app.py": SHARES.read_text()})
    record(DEBIANS, "gone/shop/app.py", 0.2)
    os.rename("gone/shop", "shop")
    assert "def sixty" in kprof("annotate", "sixty").stdout


def test_functions_that_share_a_name_stay_apart():
    write({"a/__init__.py": WORK.format(name="work", seconds=0.2),
           "b/__init__.py": WORK.format(name="work", seconds=0.1),
           "app.py": "import a, b\na.work()\nb.work()\n" + 2 * (WORK.format(name="work", seconds=0.05) + "work()")})
    record(DEBIANS, "app.py")
    rows = report("--frames", "python", "-S", "work")["rows"]
    assert [row["image"] for row in rows] == ["a/__init__.py", "b/__init__.py", "app.py", "app.py"]


@pytest.mark.parametrize("name", ["copy.kprof", "copy.pb.gz"])
def test_an_export_reads_back(shares, name):
    kprof("export", shares, "-o", name)
    assert python_stacks(name) == python_stacks(shares)
    by_line = ["--frames", "python", "-s", "image,srcline", "--focus", "image:shares.py"]
    assert sums(report(name, *by_line), "srcline", "weight") == sums(report(shares, *by_line), "srcline", "weight")
    if name.endswith(".kprof"):
        assert stacks(name, "--frames", "native") == stacks(shares, "--frames", "native")


def test_pprof_has_no_native_stacks_to_give_back(shares):
    kprof("export", shares, "-o", "copy.pb.gz")
    assert "export that with --frames native" in kprof("report", "copy.pb.gz", "--frames", "native", status=2).stderr
    assert json.loads(kprof("diff", "--format", "json", "copy.pb.gz", shares).stdout)["verdict"] == "unchanged"


def test_pprof_itself_has_the_lines(shares):
    kprof("export", shares, "--frames", "python", "-o", "copy.pb.gz")
    top = run("go", "tool", "pprof", "-top", "-lines", "-symbolize=none", "copy.pb.gz").stdout
    assert f"{FUNCTIONS[1]} {SHARES.parent}/{line_with('sorted(')}" in top and FUNCTIONS[2] in top


def test_pictures_give_python_a_colour(shares, trace):
    assert 'class="python' in kprof("export", shares, "--format", "svg").stdout
    assert 'class="python' not in kprof("export", trace, "--format", "svg").stdout
    assert '"shares.py","python",' in unpacked(kprof("export", shares, "--format", "html").stdout)


def checkouts():
    for side, seconds, moved in [("old", 0.05, ""), ("new", 0.1, "\n\n")]:
        write({"shop/__init__.py": moved + WORK.format(name="work", seconds=seconds),
               "stock/__init__.py": moved + WORK.format(name="work", seconds=0.1),
               "app.py": "import shop, stock\nshop.work()\nstock.work()\n"}, side)
    return [f"{DEBIANS} -B {side}/app.py" for side in ["old", "new"]]


def test_diff_blames_the_function_across_checkouts():
    result = json.loads(kprof("diff", "--run", "--repeat", 5, "--format", "json", *checkouts(), status=1).stdout)
    first = result["rows"][0]
    assert (first["image"], first["symbol"], first["verdict"]) == ("shop/__init__.py", "work", "regression")
    assert first["change_percent"] == pytest.approx(100, abs=30)
    assert [row["verdict"] for row in result["rows"] if row["image"] == "stock/__init__.py"] != ["regression"]


def test_diff_against_a_trace_without_python_compares_native_frames(shares):
    record(DEBIANS, SHARES, 1, flags=["--no-python"])
    done = kprof("diff", "--format", "json", "kprof.data", shares, status=None)
    assert "only the new side has Python frames" in done.stderr
    assert not any(row["image"].endswith(".py") for row in json.loads(done.stdout)["rows"])
