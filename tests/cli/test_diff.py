import json
import os
import pathlib
import shutil
import xml.etree.ElementTree

import pytest

import makers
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
        ({"main;hash": 1000, "main;hash;outer;inner": 2000}, {"hash": "moved", "inner": "moved"}),
        ({"main;hash": 1000, "main;hash;mix": 1200, "main;hash;fold": 800},
         dict.fromkeys(["hash", "mix", "fold"], "moved")),
        ({"main;sort": 0, "main;order": 1500}, {"sort": "moved", "order": "moved"}),
        ({"main;sort": 0, "main;sort.isra.0": 1400, "main;sort.cold": 100}, {}),
        ({"main;hash": 600}, {"hash": "improvement"}),
    ],
    ids=["inlined", "outlined", "outlined twice", "two helpers", "renamed", "cloned", "faster"],
)
def test_cost_that_only_moved_or_shrank_is_no_regression(changes, expected):
    assert verdicts(diff(*TIGHT, folded("old"), folded("new", changes), status=0)) == expected


def test_two_helpers_share_no_more_than_their_caller_lost():
    changes = {"main;hash": 2000, "main;hash;mix": 1000, "main;hash;fold": 900}
    found = verdicts(diff(*TIGHT, folded("old"), folded("new", changes), status=1))
    assert "regression" in (found["mix"], found["fold"])


def test_a_function_that_is_inlined_in_two_callers_only_moved():
    callers = {"main;a": 500, "main;b": 500}
    inlined = {"main;a": 1500, "main;b": 1500, "main;a;parse": 0, "main;b;parse": 0}
    result = diff(*TIGHT, folded("old", callers), folded("new", inlined), status=0)
    assert verdicts(result) == dict.fromkeys(["parse", "a", "b"], "moved")


def test_what_one_caller_inlined_does_not_excuse_the_caller_above_it():
    old = {"main;outer": 500, "main;outer;inner": 500, "main;outer;inner;leaf": 1000, "main;io;leaf": 1000}
    new = {"main;outer": 1400, "main;outer;inner": 1500}
    found = verdicts(diff(*TIGHT, folded("old", old), folded("new", new), status=1))
    assert (found["outer"], found["inner"]) == ("regression", "moved")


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
    # Only the program's own time is known: the kernel may do other work in its interrupts.
    record(split, flags=["-F", 3000, "--no-kernel"])
    record(build("split.c", "other", "-DTEN=0.4"), flags=["-F", 1000, "--no-kernel"])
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


def write_runs(name, stack, costs):
    os.mkdir(name)
    for index, cost in enumerate(costs):
        others = [f"main;f{size} {size + (index + size) % 5}\n" for size in [238, 121, 197, 194, 160]]
        pathlib.Path(name, f"{index}.folded").write_text("".join(others) + f"{stack} {cost}\n")
    return name


@pytest.mark.parametrize("factor, expected", [(1, "unchanged"), (1.3, "regression")])
def test_inlined_cost_is_judged_with_its_noise_as_if_it_had_stayed(factor, expected):
    old = write_runs("old", "main;query;rank", [155, 155, 156, 165, 155, 139, 161, 154, 154, 158])
    costs = [round(cost * factor) for cost in [165, 176, 170, 163, 153, 150, 165, 178, 162, 161]]
    for name, stack in [("called", "main;query;rank"), ("inlined", "main;query")]:
        assert diff(*TIGHT, old, write_runs(name, stack, costs), status=int(factor > 1))["verdict"] == expected


@pytest.mark.parametrize("before, after", [("xfs.ko", "[kernel.kallsyms]"), ("/lib/libz.so", "/bin/app")])
def test_functions_that_were_linked_elsewhere_are_not_blamed(before, after):
    for side, image in [("old", before), ("new", after)]:
        os.mkdir(side)
        for index in range(5):
            costs = {(("main", "/bin/app"), ("step", "/bin/app"), (f"f{n}", image)): 500 + index for n in range(60)}
            costs[("main", "/bin/app"), ("schedule", "[kernel.kallsyms]")] = 3000
            pathlib.Path(side, f"{index}.pb").write_bytes(makers.pprof({stack: [n] for stack, n in costs.items()}))
    assert set(verdicts(diff(*TIGHT, "old", "new", status=0)).values()) == {"moved"}


@pytest.mark.parametrize(
    "changes, name, overall",
    [
        ({"main;fresh": 300}, "fresh", "inconclusive"),
        ({"main;fresh": 3}, "fresh", "unchanged"),
        ({"main;tiny": 0}, "tiny", "unchanged"),
        ({"main;small": 0}, "small", "unchanged"),
        ({"main;small": 600}, "small", "inconclusive"),
        ({"main;tiny": 21}, "tiny", "unchanged"),
    ],
)
def test_function_that_is_new_gone_or_doubled_is_never_unchanged(changes, name, overall):
    base = {"main;small": 300, "main;tiny": 10}
    old, new = folded("old", base), folded("new", {**base, **changes})
    result = diff(old, new, status=0)
    assert verdicts(result) == {name: "inconclusive"} and result["verdict"] == overall
    junit = kprof("diff", "--strict", "--format", "junit", old, new, status=int(overall != "unchanged")).stdout
    assert ("<failure" in junit) == (overall != "unchanged")


def test_total_has_a_server_that_nobody_waits_for(tree):
    commands = [f"({tree} ledger s{time} &) | cat; {tree} ledger s20000" for time in [50000, 100000]]
    total = diff("--run", "--repeat", 5, *commands, status=1)["total"]
    assert total["verdict"] == "regression" and (total["new"] - total["old"]) / 1e9 == pytest.approx(0.05, rel=0.2)


def test_total_is_of_the_event_that_was_asked_for(tree):
    commands = [f"{tree} ledger s{time}" for time in [20000, 60000]]
    total = diff("--run", "--repeat", 3, "-e", "page-faults/period=1/", *commands, status=None)["total"]
    assert total["unit"] == "count" and abs(total["change_percent"]) < 10
    in_kernel = f"{commands[0]}; dd if=/dev/urandom of=/dev/null bs=1M count=40 status=none"
    total = diff("--run", "--repeat", 3, "-e", "cpu-clock:u", commands[0], in_kernel, status=None)["total"]
    assert total["change_percent"] < 30


@needs_kernel
def test_wait_of_kprofs_own_shell_is_not_the_commands(tree):
    commands = [f"cd . && ({tree} ledger s{time}z100000; true)" for time in [10000, 100000]]
    total = diff("--run", "--repeat", 3, "-e", "off-cpu", *commands, status=None)["total"]
    assert [total["old"], total["new"]] == pytest.approx([1e8, 1e8], rel=0.25)


def test_advice_is_what_diff_can_follow_and_is_given_once():
    loop = "for i in $(seq 100); do /bin/true; done; sleep 0.3"
    said = kprof("diff", "--run", "--repeat", 2, "-F", 99, loop, loop, status=None).stderr
    assert "raise -F" in said and " -a" not in said and "--off-cpu" not in said
    pathlib.Path("a").write_text("".join(f"2026-01-0{day} served 200\n" for day in range(1, 9)))
    assert kprof("diff", "a", "a").stderr.count("may not be folded") == 1


@needs_kernel
def test_one_wait_a_run_is_enough_to_judge():
    assert diff("--run", "--repeat", 5, "-e", "off-cpu", "sleep 0.05", "sleep 0.15", status=1)["total"]["new"] > 0.14e9


def test_work_that_only_the_new_side_leaves_running_is_no_improvement(tree):
    work = f"{tree} ledger s150000"
    result = diff("--run", "--repeat", 2, "--warmup", 0, f"{work}; {work}", f"{work}; {work} &", status=0)
    assert result["verdict"] == "inconclusive"
