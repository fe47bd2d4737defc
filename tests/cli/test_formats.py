import gzip
import os
import pathlib
import re

import pytest

import makers
from harness import PYTHON, assert_split, build, kprof, passes_through, record, report, run, share, stacks, sums
from oracles import annotate

FOLDED = "main;parse line;read_[k] 3\nmain;héllo_[j] 1.5\nmain 2\n"


def perf_record(*arguments, output="perf.data", **options):
    return run("perf", "record", "-N", "--no-bpf-event", "-F", 999, "-o", output, *arguments, **options)


def write(name, content):
    pathlib.Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("flags", [["-g"], ["-z", "--call-graph", "dwarf"], ["-e", "task-clock"]])
def test_perf_data_has_the_shares_that_perf_reports(split, flags):
    perf_record("-e", "cpu-clock", *flags, split, 0.5)
    text = run("perf", "report", "-i", "perf.data", "--stdio", "--no-children", "-g", "none", "-s", "sym").stdout
    ours = sums(report("perf.data"))
    for name in ["sixty", "thirty", "ten"]:
        assert ours[name] == pytest.approx(float(re.search(rf"([\d.]+)% +\[\.\] {name}\b", text)[1]), abs=0.011)


def test_dwarf_stacks_are_at_least_as_whole_as_perfs():
    perf_record("-e", "cpu-clock", "--call-graph", "dwarf", *PYTHON)
    theirs = run("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym").stdout.count(" _start\n")
    assert sum(count for stack, count in stacks("perf.data").items() if stack[1] == "_start") >= theirs > 100
    kprof("export", "perf.data", "-o", "small.kprof")
    assert stacks("small.kprof") == stacks("perf.data")
    assert os.path.getsize("small.kprof") < os.path.getsize("perf.data") / 20


def test_perf_pipe_mode_and_groups(split):
    stream = perf_record("-e", "{cpu-clock,task-clock}:S", split, 0.5, output="-", text=False).stdout
    assert b"sixty" in kprof("report", "-", input=stream, text=False).stdout
    result = report(write("piped", stream), "-e", "task-clock")
    assert_split(sums(result))
    assert any("unverified" in warning for warning in result["warnings"])
    assert not report(write("cut", stream[: len(stream) - 2001]))["complete"]


def test_perf_data_takes_no_names_from_a_rebuilt_program():
    perf_record("-e", "cpu-clock", build("split.c", "app"), 0.2)
    build("split.c", "app", "-Dsixty=misnamed")
    result = report("perf.data")
    assert result["rows"][0]["symbol"] == "[unknown]" and "no function names for app" in result["warnings"][-1]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pipe", [False, True])
def test_old_perf_data_of_another_machine_in_either_byte_order(order, pipe):
    result = report(write("old", makers.perf_data(order, pipe)))
    assert [(row["comm"], row["image"], row["symbol"], row["weight"]) for row in result["rows"]] == [
        ("app", "app", "[unknown]", 3000),
        ("app", "vmlinux", "[unknown]", 1000),
    ]


@pytest.mark.parametrize(
    "content",
    [
        FOLDED.replace("\n", "\r\n"),
        FOLDED.replace("\n", "\r"),
        "\ufeff" + FOLDED,
        FOLDED.encode("utf-16"),
        ("\ufeff" + FOLDED).encode("utf-16-be"),
        FOLDED.replace("\n", "  \n\n "),
        FOLDED.strip(),
        "# rate: 100\n" + FOLDED,
        FOLDED.replace(" 3", "\t3"),
        gzip.compress(FOLDED.encode()),
    ],
    ids=range(10),
)
def test_folded_stacks_however_they_were_saved(content):
    assert sorted(kprof("export", write("stacks", content)).stdout.splitlines()) == sorted(FOLDED.splitlines())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_an_encoding_is_never_guessed(encoding):
    assert "byte-order mark" in kprof("report", write("stacks", FOLDED.encode(encoding)), status=2).stderr
    cut = ("\ufeff" + FOLDED).encode(encoding)[:-1]
    assert "UTF-16 is damaged or cut short" in kprof("report", write("stacks", cut), status=2).stderr


def test_folded_line_that_cannot_be_read_is_reported_by_number():
    result = report(write("stacks", FOLDED + "main;oops 1,5\n"))
    assert result["weight"] == 6.5 and not result["complete"] and "line 4" in result["warnings"][0]
    assert result["rows"][0]["space"] == "kernel" and result["rows"][0]["symbol"] == "read"
    assert "two counts" in kprof("report", write("both", "a;b 1 2\na;c 3 4\n"), status=2).stderr


def test_go_pprof_reads_the_export_and_kprof_reads_what_pprof_writes(trace):
    kprof("export", trace, "-o", "profile.pb.gz")
    top = run("go", "tool", "pprof", "-top", "-sample_index=samples", "profile.pb.gz").stdout
    counts = sums(report(trace), value="samples")
    for name in ["sixty", "thirty", "ten"]:
        assert int(re.search(rf"^ *(\d+) .* {name}$", top, re.MULTILINE)[1]) == counts[name]
    assert "Build ID: " in top and "File: split" in top
    rewritten = write("rewritten", run("go", "tool", "pprof", "-proto", "profile.pb.gz", text=False).stdout)
    assert stacks(rewritten, count="weight") == stacks(trace, count="weight")
    assert [event["name"] for event in report(rewritten)["events"]] == ["samples", "cpu-clock"]


def test_pprof_keeps_inlined_frames():
    record(build("lines.c", "app"))
    kprof("export", "--inline", "-o", "profile.pprof")
    assert "scramble (inline)" in run("go", "tool", "pprof", "-top", "profile.pprof").stdout
    assert share(stacks("profile.pprof", "-S", "scramble"), lambda stack: passes_through(stack, "main", "hot")) == 100


def test_gperftools_profile():
    result = report(write("cpu.prof", makers.gperftools()))
    assert (result["samples"], result["weight"], result["rows"][0]["image"]) == (5, 50_000_000, "app")


@pytest.mark.parametrize("layout", makers.GMON_LAYOUTS)
@pytest.mark.parametrize("order, word", ["<I", "<Q", ">I", ">Q"])
def test_gmon_layouts(layout, order, word):
    write("gmon.out", makers.gmon(layout, order, word))
    result = report("gmon.out", "gmon.out", "--binary", write("listing", makers.GMON_LISTING))
    assert sums(result, value="samples") == {"first": 60, "second": 20} and sums(result, value="calls")["second"] == 14


def test_symbol_listing_however_it_was_saved():
    write("gmon.out", makers.gmon("gnu", "<", "Q"))
    untidy = ("\r\n " + makers.GMON_LISTING.replace("\n", " \r\n\r\n")).rstrip().encode("utf-16")
    assert sums(report("gmon.out", "--binary", write("listing", untidy)), value="samples")["first"] == 30
    assert "line 1" in kprof("report", "gmon.out", "--binary", write("listing", "1000,T,first"), status=2).stderr


def gprof_flat(*arguments):
    lines = [line.split() for line in run("gprof", "-b", "-p", *arguments).stdout.splitlines()]
    return {words[-1]: words for words in lines if len(words) >= 4 and re.fullmatch(r"[\d.]+", words[0])}


def test_calls_and_times_of_a_pg_program_agree_with_gprof():
    # gprof would charge a chance sample in a stub to the symbol before it, _init.
    run(build("graph.c", "app", "-pg", "-fno-plt"))
    functions = {each["symbol"]: each for each in report("gmon.out", "--binary", "app", "--view", "gprof")["functions"]}
    theirs = gprof_flat("app")
    assert {"leaf", "walk", "even", "odd"} <= set(theirs)
    for name, words in theirs.items():
        assert functions[name]["weight"] / 1e9 == pytest.approx(float(words[2]), abs=0.011)
        if len(words) == 7:
            assert functions[name]["calls"] - functions[name]["recursive_calls"] == int(words[3])
    listings = [kprof("report", "gmon.out", "--binary", "app", "--view", "gprof"), run("gprof", "-b", "-q", "app")]
    in_cycle = [
        sorted(re.findall(r"\d  +([\d+]+) +(\w+ <cycle 1>|<cycle 1 as a whole>)", each.stdout)) for each in listings
    ]
    assert in_cycle[0] == in_cycle[1] and len(in_cycle[0]) == 5
    totals = sums(report("gmon.out", "--binary", "app", "--children"), value="total_percent")
    assert totals["main"] == pytest.approx(float(re.search(r"\] +([\d.]+) .* main \[", listings[1].stdout)[1]), abs=0.1)
    assert annotate("-i", "gmon.out", "--binary", "app", "leaf")["functions"][0]["samples"] > 0
    kprof("report", "gmon.out", "--binary", build("mixed.c", "other", "-pg"), status=3)


def test_gprof_reads_the_export(trace, split):
    kprof("export", trace, "-d", "split", "-o", "gmon.out")
    theirs = gprof_flat(split, "gmon.out")
    for name, weight in sums(report(trace, "-S", "sixty,thirty,ten"), value="weight").items():
        assert float(theirs[name][2]) == pytest.approx(weight / 1e9, abs=0.011)


def test_empty_histogram_is_explained():
    write("gmon.out", makers.gmon("gnu", "<", "Q").replace(b"\x1e\0", bytes(2)).replace(b"\x0a\0", bytes(2)))
    assert "histogram of gmon.out is empty" in kprof("report", "gmon.out").stderr


def test_pprof_export_keeps_what_was_said_of_the_trace_and_can_be_annotated(trace):
    write("cut", trace.read_bytes()[:-5])
    kprof("export", "cut", trace, "-o", "both.pb.gz")
    result = report("both.pb.gz")
    assert not result["complete"] and "this is the sum of 2 runs" in result["warnings"]
    assert annotate("-i", "both.pb.gz", "sixty")["functions"][0]["samples"] == sums(result, value="samples")["sixty"]


def test_options_that_the_input_or_the_view_cannot_serve_are_pointed_out():
    write("flat", "a 1\nb 2\n")
    for arguments, words in [
        (["--pid", 1], "which pid"),
        (["--cpu", 0], "which cpu"),
        (["-g"], "no callers"),
        (["--view", "apps", "-s", "tid"], "--sort"),
        (["--view", "arcs", "--format", "csv"], "CSV"),
    ]:
        assert words in kprof("report", "flat", *arguments).stderr


def test_full_name_is_not_taken_for_a_glob():
    write("stacks", "p(char*) 1\np(char**) 2\nP::operator<(P) 4\nq 8\n")
    assert [report("stacks", "-S", names)["weight"] for names in ["p(char*)", "p(c*)", "P::operator<,q"]] == [1, 3, 12]
