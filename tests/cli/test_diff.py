import json
import os
import pathlib
import shutil
import xml.etree.ElementTree

import pytest

from harness import KPROF, PROGRAMS, ROOT, build, kprof, needs_kernel, record, run

USUAL = {
    "main;a;parse": 1000,
    "main;b;parse": 1000,
    "main;hash": 3000,
    "main;parent": 500,
    "main;parent;child": 1500,
    "main;sort": 1500,
    "main;copy": 1000,
    "main;io": 500,
}
TIGHT = ["--threshold", 5, "--min-share", 0.5, "--total-threshold", 3]


def folded(name, changes={}, runs=5):
    """A folder of runs that differ by a percent or two."""
    os.mkdir(name)
    for index in range(runs):
        costs = {**USUAL, **changes}
        lines = [
            f"{stack} {round(cost * (1 + (index * 7 + len(stack)) % 5 / 200))}\n"
            for stack, cost in costs.items()
            if cost
        ]
        pathlib.Path(name, f"{index}.folded").write_text("".join(lines))
    return name


def diff(*arguments, status):
    return json.loads(kprof("diff", "--format", "json", *arguments, status=status).stdout)


def verdicts(result):
    return {row["symbol"]: row["verdict"] for row in result["rows"] if row["verdict"] != "unchanged"}


def test_regression_names_the_function_and_the_path():
    result = diff(*TIGHT, folded("old"), folded("new", {"main;b;parse": 1500}), status=1)
    row = result["rows"][0]
    assert verdicts(result) == {"parse": "regression"} and row["path"] == ["main", "b", "parse"]
    assert row["interval"][0] < row["change_percent"] == pytest.approx(25, abs=1) and result["runs"] == [5, 5]


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({"main;parent": 2000, "main;parent;child": 0}, {"parent": "moved", "child": "moved"}),
        ({"main;hash": 1000, "main;hash;helper": 2000}, {"hash": "moved", "helper": "moved"}),
        ({"main;sort": 0, "main;order": 1500}, {"sort": "moved", "order": "moved"}),
        ({"main;sort": 0, "main;sort.isra.0": 1400, "main;sort.cold": 100}, {}),
        ({"main;hash": 600}, {"hash": "improvement"}),
    ],
    ids=["inlined", "outlined", "renamed", "cloned", "faster"],
)
def test_cost_that_only_moved_or_shrank_is_no_regression(changes, expected):
    assert verdicts(diff(*TIGHT, folded("old"), folded("new", changes), status=0)) == expected


def test_a_new_name_does_not_hide_growth():
    result = diff(*TIGHT, folded("old"), folded("new", {"main;sort": 0, "main;order": 3000}), status=1)
    assert result["rows"][0]["symbol"] == "order" and result["rows"][0]["change_percent"] is None


def test_runs_from_different_times_get_wide_limits():
    old, new = folded("old"), folded("new", {"main;copy": 1400})
    result = diff(old, new, status=0)
    assert result["verdict"] == "inconclusive" and not result["interleaved"] and "--run" in result["warnings"][0]
    diff("--strict", old, new, status=1)


def test_large_change_that_the_noise_leaves_in_doubt_is_not_called_unchanged():
    for side, costs in [("old", [1000, 1500, 1100]), ("new", [1400, 2600, 1900])]:
        os.mkdir(side)
        for index, cost in enumerate(costs):
            pathlib.Path(side, str(index)).write_text(f"main;spin {cost}")
    assert diff(*TIGHT, "old", "new", status=0)["verdict"] == "inconclusive"


def test_ignored_function_decides_nothing_even_through_the_total():
    diff(*TIGHT, "--ignore", "ha*", folded("old"), folded("new", {"main;hash": 30000}), status=0)


def test_names_stay_text_in_markdown_and_xml():
    name = "a|b<i>&`c`*[x](y)"
    sides = [folded("old", {f"main;{name}": 1000}), folded("new", {f"main;{name}": 9000})]
    document = xml.etree.ElementTree.fromstring(kprof("diff", "--format", "junit", *sides, status=1).stdout)
    assert document.find(".//testcase[2]").get("name") == name and document.find(".//testcase[2]/failure") is not None
    assert r"| a\|b&lt;i&gt;&amp;\`c\`\*\[x\](y) |" in kprof("diff", "--format", "markdown", *sides, status=1).stdout


def test_one_run_a_side_across_file_names_and_rates(split):
    record(split, flags=["-F", 3000])
    record(build("split.c", "other", "-DTEN=0.4"), flags=["-F", 1000])
    result = diff(status=1)
    assert verdicts(result) == {"ten": "regression"} and result["rows"][0]["change_percent"] == pytest.approx(
        300, abs=60
    )
    assert result["rows"][0]["interval"] is None and result["total"]["detectable_percent"] is None
    assert diff("kprof.data", "kprof.data", status=0)["verdict"] == "unchanged"


def test_run_interleaves_and_saved_traces_give_the_same_verdict(split):
    slower = build("split.c", "slower", "-DTEN=0.2")
    commands = [f"echo old >>order; echo noise; {split} 0.2", f"echo new >>order; {slower} 0.2"]
    result = diff("--run", "--repeat", 5, "-e", "cpu-clock", "--save", "saved", *commands, status=1)
    assert result["interleaved"] and result["rows"][0]["path"][-3:] == ["main", "work", "ten"]
    assert pathlib.Path("order").read_text().split() == ["old", "new", "new", "old"] * 3
    assert diff("saved/old.kprof", "saved/new.kprof", status=1) == result


@needs_kernel
def test_nothing_passes_by_accident(trace, split):
    pathlib.Path("cut").write_bytes(trace.read_bytes()[:-5])
    record("sh", "-c", f"{split} 0.1; false", flags=["-o", "failed"], status=1)
    record("true", flags=["-o", "empty", "-c", 10**10])
    record(split, 0.1, flags=["-o", "user", "--no-kernel"])
    kprof("record", "-e", "page-faults", "-c", 1, "-o", "faults", "--", "true")
    os.mkdir("none")
    for name, cause in [
        ("cut", "cut short"),
        ("failed", "failed"),
        ("empty", "no samples"),
        ("user", "kernel time"),
        ("faults", "events differ"),
        ("none", "no traces"),
    ]:
        assert cause in kprof("diff", trace, name, status=2).stderr
    assert "status 3" in kprof("diff", "--run", "true", "exit 3", status=2).stderr


def test_too_few_samples_are_inconclusive(split):
    record(split, 0.01)
    record(split, 0.04)
    assert diff(status=0)["verdict"] == "inconclusive"


def test_gate_script_builds_two_revisions():
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "-q")
    for name in ["split.c", "spin.h"]:
        shutil.copy(PROGRAMS / name, name)
    for share in [0.1, 0.3]:
        pathlib.Path("flags").write_text(f"-O2 -DTEN={share}")
        run(*git, "add", ".")
        run(*git, "commit", "-qm", f"A share of {share}")
    environment = {**os.environ, "PATH": f"{pathlib.Path(KPROF).parent}:{os.environ['PATH']}"}
    gate = [ROOT / "docs/gate.sh", "HEAD~", "HEAD"]
    assert (
        "ten" in run(*gate, "gcc @flags split.c -o app", "./app 0.1", "--repeat", 8, env=environment, status=1).stdout
    )
    assert "Regression: ten" in pathlib.Path("kprof-gate/comment.md").read_text()
    run(*gate, "false", "true", env=environment, status=2)


def test_run_that_duration_cut_off_never_passes_for_a_faster_one(split, trace):
    assert "cut the command off" in record(split, 9, flags=["--duration", 0.3, "-o", "cut"]).stderr
    result = json.loads(kprof("diff", "--format", "json", trace, "cut").stdout)
    assert result["verdict"] == "inconclusive" and "--duration cut off" in str(result)
    assert json.loads(kprof("diff", "--format", "json", "cut", "cut").stdout)["verdict"] == "unchanged"


def test_trace_against_pprof_is_compared_function_by_function(trace):
    record(build("split.c", "split", "-DTEN=0.4"))
    kprof("export", "-o", "new.pb.gz")
    assert (
        json.loads(kprof("diff", "--format", "json", trace, "new.pb.gz", status=1).stdout)["rows"][0]["symbol"] == "ten"
    )


def test_no_verb_writes_over_the_trace_that_it_reads(trace):
    os.mkdir("runs")
    copy = pathlib.Path(shutil.copy(trace, "runs/1"))
    for arguments in [["export", copy], ["diff", copy, trace], ["diff", trace, "runs"]]:
        assert "overwritten" in kprof(*arguments, "-o", f"./{copy}", status=2).stderr
    assert copy.read_bytes() == trace.read_bytes()


def test_filter_on_commands_leaves_out_the_others(split):
    shutil.copy(split, "other")
    record("sh", "-c", f"{split} 0.3; ./other 0.3")
    both, one = (
        json.loads(kprof("diff", "--format", "json", "kprof.data", "kprof.data", *flags).stdout)["rows"]
        for flags in [[], ["-c", "other"]]
    )
    assert [{row["image"] for row in rows if row["symbol"] == "sixty"} for rows in [both, one]] == [
        {"split", "other"},
        {"other"},
    ]
