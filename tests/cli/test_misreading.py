"""Valid files that are easy to read wrongly, and text that only resembles a profile."""
import gzip
import json
import os
import pathlib
import platform
import re
import shutil

import pytest

import makers
from harness import info, kprof, report, run, stacks, sums

MONDAY, TUESDAY = b"main;monday 3\n", b"main;tuesday 97\n"
PACKERS = ["gzip", "xz", "xz --format=lzma", "xz -T2 -C sha256", "zstd", "zstd --long=30", "pzstd", "lz4", "lz4 -l"]


def write(name, content):
    pathlib.Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def pack(packer, content):
    return run(*packer.split(), "-c", input=content, text=False).stdout


def weights(*arguments):
    return dict(sums(report(*arguments), value="weight"))


@pytest.mark.parametrize("packer", PACKERS)
def test_every_part_of_a_joined_compressed_file_is_read(packer):
    first, second = pack(packer, MONDAY), pack(packer, TUESDAY)
    for joined in [first + second, first + pack(packer, b"") + bytes(8) + second + bytes(512),
                   first + pack("gzip", TUESDAY), pack("zstd", first + second)]:
        assert weights(write("week", joined)) == {"monday": 3, "tuesday": 97}
    assert "not compressed" in kprof("report", write("appended", first + TUESDAY), status=2).stderr
    assert "cut short" in kprof("report", write("cut", first + second[:-5]), status=2).stderr


def test_compressed_trace_and_many_small_parts(trace):
    assert report(write("packed", pack("pzstd", trace.read_bytes())))["samples"] == report(trace)["samples"]
    assert weights(write("log.gz", gzip.compress(MONDAY) * 100_000)) == {"monday": 300_000}


def go_pprof(name, *flags):
    top = run("go", "tool", "pprof", "-top", "-nodefraction=0", *flags, name).stdout
    rows = re.findall(r"^ *(-?\d+)B? +([\d.]+)% .*  (\S.*)$", top, re.MULTILINE)
    return {symbol: (int(value), float(percent)) for value, percent, symbol in rows if value != "0"}


@pytest.mark.parametrize("drop, keep", [("alloc", ""), (r"alloc|\w+_start|new", ""), ("(?i)A.*", "alloc"), ("lo", "")])
def test_drop_frames_is_applied_as_pprof_applies_it(drop, keep):
    samples = {("main", "load", "alloc", "note"): [700], ("main", "index", "alloc", "aux", "note"): [300],
               ("rt_start", "main", "new(int)", "note"): [40], ("alloc", "note"): [5]}
    name = write("heap.pb", makers.pprof(samples, [("space", "bytes")], drop, keep))
    expected = {symbol: value for symbol, (value, _) in go_pprof(name, "-unit=B").items()}
    assert weights(name) == expected and sum(expected.values()) == 1045


def test_drop_frames_that_is_no_expression_is_said_to_be_unapplied():
    assert "drop_frames" in report(write("bad.pb", makers.pprof({("a", "b"): [1]}, drop="(")))["warnings"][0]


def test_delta_profile_keeps_its_signs():
    samples = {("main", "churn"): [800, 50], ("main", "cache"): [100, -400], ("main", "pool", "grow"): [1, 350]}
    name = write("delta.pb", makers.pprof(samples, [("alloc_space", "bytes"), ("inuse_space", "bytes")]))
    assert weights(name, "-e", "alloc_space") == {"churn": 800, "cache": 100, "grow": 1}
    assert report(name, "-e", "alloc_space")["warnings"] == []
    rows = {row["symbol"]: (row["weight"], abs(row["percent"])) for row in report(name, "-t", 5)["rows"]}
    assert list(rows.items()) == list(go_pprof(name, "-unit=B").items())
    for view in [["-g"], ["--children"], ["--view", "tree", "-t", 0], ["--view", "arcs"], ["--view", "gprof"]]:
        text = kprof("report", name, *view).stdout
        assert re.search(r"-50\.0+.* cache", text) and "nan" not in text and "inf" not in text
    for copy in ["copy.kprof", "copy.pb.gz"]:
        kprof("export", name, "-o", copy)
        assert weights(copy) == weights(name)
    drawn = kprof("export", name)
    assert drawn.stdout == "main;churn 50\nmain;pool;grow 350\n" and "left out" in drawn.stderr
    assert "negative" in kprof("diff", name, name, status=2).stderr


def test_joined_pprof_profiles_are_refused():
    joined = b"".join(gzip.compress(makers.pprof({("main", name): [1]})) for name in "ab")
    assert "joined" in kprof("report", write("two.pb.gz", joined), status=2).stderr


def test_two_sample_types_of_one_name_are_both_kept():
    name = write("twice.pb", makers.pprof({("main",): [1, 20]}, [("cost", "count"), ("cost", "count")]))
    assert [report(name, name, "-e", event)["weight"] for event in ["cost", "cost#2"]] == [2, 40]


def test_marks_of_async_profiler_are_no_part_of_a_name():
    lines = "".join(f"App.main_[0];App.hot_[{mark}] {count}\n" for mark, count in zip("01ji", [10, 20, 30, 30]))
    assert [(row["symbol"], row["weight"]) for row in report(write("java", lines))["rows"]] == [("App.hot", 90)]
    assert len(report(write("native", "main;hot_[i] 1\nother;hot 2\n"))["rows"]) == 1


@pytest.mark.parametrize("text, cause", [
    (" 2 3\nmain;parse 100 120\nmain;emit 50 10\n", "two counts"),
    ("".join(f"main;f{n} {n} {n + 1}\n" for n in range(20)) + "main;g 7\n", "two counts"),
    ("            spin  4242 \n" * 9, "perf script"),
    ("  java  4242  Lfoo;::bar  1001001\n  java  4243  main  1001001\n", "perf script"),
    ("1\n2\n3\n", "not a kprof trace"),
    (" 1\n 2\n", "not a kprof trace"),
    ("main;f 1e31\n", "limit"),
    ("main;" + "f" * (2**20 + 1) + " 1\n", "limit"),
], ids=["empty-stack", "one-odd-line", "comm-pid", "columns", "numbers", "indented", "huge-count", "huge-name"])
def test_text_that_is_not_folded_stacks_is_refused(text, cause):
    assert cause in kprof("report", write("text", text), status=2).stderr


@pytest.mark.parametrize("text", ["spin 4242\n" * 9, "12:00:01 GET /a; status 200\n12:00:02 GET /b; status 404\n",
                                  "cpu 1 2 3\ncpu0 1 2 3\nctxt 9\nbtime 8\n", "main;f 10 12\n", "main;f 1e17\n"])
def test_text_that_may_not_be_folded_stacks_gets_a_warning(text):
    assert len(report(write("text", text))["warnings"]) == 1


@pytest.mark.parametrize("text", [
    "gmond;poll 3\ngmond;send 4\n", "PERFILE2;a 3\nb 4\n", "BZh9;a 3\nb 4\n", "parse 3\nemit 4\n", " 3\nmain;f 4\n",
    "pool 1 3\npool 1;step 2 4\n", "   main;a     3\n   main;b     4\n",
])
def test_folded_stacks_that_look_like_something_else(text):
    result = report(write("stacks", text))
    assert result["weight"] == 7 and result["complete"] and result["warnings"] == []


def test_names_that_end_in_a_number_are_not_taken_for_a_second_count():
    assert weights(write("stacks", "app;worker 1 3\napp;worker 2 4\n")) == {"worker 1": 3, "worker 2": 4}


def test_value_or_name_that_a_format_cannot_hold_is_refused():
    for text in ["main;f 1e19\n", "main;f 5e18\nmain;g 5e18\n"]:
        assert "too large" in kprof("export", write("big", text), "-o", "big.pb.gz", status=2).stderr
    kprof("export", write("bigger", "main;f 1e30\nmain;f 1e30\n"), "--format", "folded")
    assert "limit" in kprof("report", write("long.pb", makers.pprof({("f" * (2**20 + 1),): [1]})), status=2).stderr
    assert not os.path.exists("big.pb.gz")
    kprof("record", "--", "true", *["x" * 100_000] * 11)
    assert info()["origins"][0]["facts"]["command"].endswith("more bytes]")


def perf_record(*arguments):
    run("perf", "record", "-N", "--no-bpf-event", "-F", 999, *arguments)


@pytest.mark.parametrize("flags", [["-g"], ["-z"]])
def test_folder_of_perf_record_threads(tree, flags):
    perf_record("-e", "cpu-clock", "--threads", *flags, "-o", "folder", tree, "ledger", "(s100000)(s100000)s100000")
    lines = run("perf", "script", "-i", "folder", "-G", "-F", "ip,dso").stdout.splitlines()
    for name in ["folder", "folder/data"]:
        result = report(name)
        assert result["complete"] and result["samples"] == len(lines) > 200
        assert sums(result, "image", "samples")["tree"] == sum(line.endswith("/tree)") for line in lines)
    assert json.loads(kprof("diff", "--format", "json", "folder", "folder").stdout)["runs"] == [1, 1]
    assert "--threads" in kprof("report", shutil.copy("folder/data", "alone"), status=2).stderr
    os.rename("folder/data.0", "folder/data.900")
    assert not report("folder")["complete"]


def test_perf_data_that_another_follows_is_not_whole(tree):
    perf_record("-e", "cpu-clock", "-o", "one", tree, "ledger", "s20000")
    assert "another perf.data" in kprof("report", write("two", pathlib.Path("one").read_bytes() * 2)).stderr


def test_jitdump_that_is_mapped_after_the_first_samples():
    dump = os.path.abspath(write("jit-7.dump", makers.jitdump()))
    name = write("perf.data", makers.perf_data_with_late_jitdump(dump, os.stat(dump).st_ino))
    assert sums(report(name), value="samples")["first"] >= 60


def test_deferred_callchains_and_counts_by_thread():
    name = write("perf.data", makers.perf_data_with_later_features())
    assert sums(report(name, "-s", "tid"), "tid", "weight") == {7: 300, 8: 50}
    assert report(name, "--tid", 7, "--focus", "image:app")["samples"] == 3
    assert [len(stack) for stack in stacks(name, "--tid", 7)] == [5]
    assert report(name, "--tid", 8)["cut_stacks"] == 1


@pytest.mark.skipif(tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (6, 12),
                    reason="this kernel can't read an inherited group with its samples")
def test_inherited_group_counts_add_up_to_the_cpu_time(tree):
    perf_record("-e", "{cpu-clock/inherit/,page-faults/inherit/}:S", "-o", "perf.data", "taskset", "-c",
                min(os.sched_getaffinity(0)), tree, "ledger", "{s500000}{" + "z15000s5000" * 20 + "}")
    assert 0.55e9 < report("perf.data")["weight"] < 0.8e9
