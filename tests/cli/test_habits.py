"""What users of perf and OProfile type without thinking."""
import json
import os
import pathlib
import shutil
import subprocess

import pytest

from harness import build, kprof, needs_kernel, record, report, sums
from oracles import annotate


@pytest.mark.parametrize("flags", [["-z"], ["-z3"], ["--compression-level=3"], ["--no-vmlinux"], ["-D", 0]])
def test_record_accepts_what_it_has_no_need_of(split, flags):
    kprof("record", *flags, split, 0.2)
    assert report()["rows"][0]["symbol"] == "sixty"


def test_delay_leaves_out_the_start_and_says_so(split):
    record("sh", "-c", f"{split} 0.02; {shutil.copy(split, './late')} 2", flags=["-D", 1000])
    result = report()
    assert "split" not in sums(result, key="comm") and {"thirty", "ten"} <= set(sums(result))
    assert report("--time", ",0.99")["samples"] == 0 and "first 1.00 s were not sampled" in result["warnings"][0]
    assert not any("sampling missed" in warning for warning in result["warnings"])


def test_duration_counts_from_the_end_of_the_delay(split):
    record(split, 100, flags=["-D", 500, "--duration", 0.5])
    assert report("--time", "0.5,")["samples"] == report()["samples"] > 0


@needs_kernel
def test_off_cpu_is_an_event_like_any_other():
    kprof("record", "-e", "off-cpu", "--", "sleep", 0.2)
    assert report("-e", "off-cpu")["weight"] >= 0.15e9 and report()["events"][1]["kind"] == "waiting"


@needs_kernel
def test_a_wait_that_outlasts_the_delay_counts_from_its_end():
    kprof("record", "-D", 1000, "--off-cpu", "--", "sleep", 2)
    assert (
        0.9e9 < report("-e", "off-cpu")["weight"] < 1.9e9 and report("-e", "off-cpu", "--time", ",0.99")["weight"] == 0
    )
    kprof("export", "-e", "off-cpu", "-o", "waits.pb.gz")
    assert report("waits.pb.gz")["events"][1]["kind"] == "waiting"


def test_header_only_and_version(trace):
    assert kprof("report", "--header-only", "-i", trace).stdout == kprof("info", trace).stdout
    assert kprof("version").stdout == kprof("--version").stdout


@needs_kernel
def test_no_vmlinux_makes_the_kernel_one_row():
    record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000")
    assert [row["symbol"] for row in report("--no-vmlinux")["rows"] if row["space"] != "user"] == ["[unknown]"]
    hottest = report("-d", "vmlinux")["rows"][0]["symbol"]
    assert "no symbol matches" in kprof("report", "--no-vmlinux", "--exclude", hottest).stderr


def test_a_suggestion_is_never_the_opposite():
    for arguments in [["doctor", "--no-vmlinux"], ["report", "--no-inline"], ["annotate", "--fold"]]:
        assert "did you mean" not in kprof(*arguments, status=2).stderr


def test_a_program_is_selected_by_its_path():
    os.mkdir("other")
    record("sh", "-c", f"{build('split.c', 'app')} 0.2; {build('graph.c', 'other/app')}")
    os.symlink("app", "link")
    for path in ["./app", "./link", "other/../app", os.path.abspath("link")]:
        shares = sums(report("-d", path))
        assert "sixty" in shares and "leaf" not in shares
    nowhere = report("-d", "elsewhere/app")
    assert {"sixty", "leaf"} <= set(sums(nowhere)) and "every image called app" in nowhere["warnings"][-1]
    os.mkdir("elsewhere")
    shutil.copy("app", "elsewhere/copy")
    build("lines.c", "elsewhere/app")
    assert report("-d", "elsewhere/copy")["rows"] == report("-d", "./app")["rows"]
    assert report("-d", "elsewhere/app")["rows"] == []
    text = kprof("annotate", "--source", "./app").stdout
    assert "split.c" in text and "graph.c" not in text
    assert [each["symbol"] for each in annotate("other/app", "-s", "leaf")["functions"]] == ["leaf"]
    assert "-i" in kprof("annotate", "./kprof.data", status=2).stderr


@pytest.mark.parametrize(
    "verb, advice",
    [
        ("timechart", "--view timeline"),
        ("opreport", "kprof report"),
        ("evlist", "kprof info"),
        ("start", "kprof session start"),
    ],
)
def test_a_missing_verb_gets_advice(verb, advice):
    assert advice in kprof(verb, "-a", status=2).stderr


def test_a_missing_folder_to_search_is_a_warning(trace):
    result = report(trace, "-p", "gone,.")
    assert result["rows"] == report(trace)["rows"] and result["warnings"][0].startswith("gone was not searched")


def test_a_plain_report_mentions_the_session(split, trace):
    assert "session:" not in kprof("report", status=2).stderr
    target = subprocess.Popen([split, "100"])
    try:
        kprof("session", "start", "-p", target.pid, timeout=60)
    finally:
        kprof("session", "shutdown")
        target.kill()
    assert "session:current" in kprof("report", status=2).stderr
    shutil.copy2(trace, "kprof.data")
    assert "session:current" in kprof("report").stderr
    os.utime("kprof.data")
    assert "session:" not in kprof("report").stderr
    os.remove("kprof.data")
    kprof("session", "save", "nightly")
    assert "session:nightly" in kprof("report", status=2).stderr


def test_an_extension_without_a_format_is_pointed_out():
    pathlib.Path("stacks").write_text("main;work 1000\n")
    assert "folded" in kprof("export", "stacks", "-o", "profile.json").stderr
    assert "gets text" in kprof("diff", "stacks", "stacks", "-o", "result.csv").stderr
    for flags in [["-o", "out.folded"], ["-o", "out"], ["-o", "out.json", "--format", "folded"]]:
        assert kprof("export", "stacks", *flags).stderr == ""
    kprof("diff", "stacks", "stacks", "-o", "RESULT.JSON")
    assert json.loads(pathlib.Path("RESULT.JSON").read_text())["verdict"] == "unchanged"
