import csv
import fcntl
import io
import os
import pathlib
import pty
import struct
import subprocess
import termios

import pytest

from harness import KPROF, assert_split, build, kprof, needs_kernel, record, report, run, stacks, sums


def on_terminal(*arguments, columns=60, stream="stdout", **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "cat", **variables}
    process = subprocess.Popen([KPROF, *map(str, arguments)], env=environment, **{stream: theirs})
    os.close(theirs)
    output = b""
    try:
        while True:
            output += os.read(ours, 65536)
    except OSError:
        assert process.wait() == 0
    return output.decode()


def test_rows_add_up_and_filters_change_the_base(trace):
    whole = report(trace)
    assert sum(row["weight"] for row in whole["rows"]) == whole["weight"] == whole["events"][0]["weight"]
    assert sums(report(trace, "-S", "t*y,ten"))["thirty"] == pytest.approx(75, abs=4)
    assert "of the whole" in kprof("report", trace, "-S", "ten").stdout
    assert "did you mean thirty" in kprof("report", trace, "-S", "thrity").stderr
    assert report(trace, "-c", "other")["rows"] == []


def test_time_windows_partition_the_samples(trace):
    early, late = report(trace, "--time", ",0.3"), report(trace, "--time", "0.3,")
    assert early["samples"] + late["samples"] == report(trace)["samples"]
    assert "ten" not in sums(early) and "ten" in sums(late)


def test_sort_keys_children_and_merging(trace):
    row = report(trace, "--sort", "pid,tid,cpu,dso,sym")["rows"][0]
    assert set(row) == {"pid", "tid", "cpu", "image", "symbol", "samples", "weight", "percent"}
    assert sums(report(trace, "--children"), value="total_percent")["work"] > 97
    merged = report(trace, "-i", trace)
    assert merged["samples"] == 2 * report(trace)["samples"] and len(merged["rows"]) == len(report(trace)["rows"])


@pytest.mark.parametrize("flags", [["-g"], ["-g", "graph,0.5,callee"], ["--stdio", "-n", "-gfractal"]])
def test_callers_follow_each_row(trace, flags):
    words = kprof("report", *flags, trace).stdout.split()
    assert words.index("sixty") < words.index("work") < words.index("main") < words.index("thirty")
    assert "main" not in kprof("report", "-g", "none", trace).stdout.split()


def test_percent_limit_says_what_it_hid(trace):
    text = kprof("report", "-lt20", trace).stdout
    assert "thirty" in text and " ten" not in text and "below 20% hidden" in text


def test_csv_and_folded_agree_with_json(trace):
    rows = list(csv.DictReader(io.StringIO(kprof("report", "--format", "csv", trace).stdout)))
    assert_split({row["symbol"]: float(row["percent"]) for row in rows})
    assert sum(stacks(trace, count="weight").values()) == report(trace)["weight"]


@pytest.mark.parametrize("key, flags", [
    ("rows", []), ("rows", ["--children", "-s", "pid,cpu,symbol", "-t", 1]), ("rows", ["--view", "apps"]),
    ("tree", ["--view", "tree"]), ("functions", ["--view", "arcs"]), ("functions", ["--view", "gprof"])])
def test_every_cell_of_csv_is_that_of_json(trace, key, flags):
    expected = []
    for row in report(trace, *flags)[key]:
        expected.append(row)
        for relation in ["callers", "callees"]:
            expected += [{"image": row["image"], "symbol": row["symbol"], "relation": relation,
                          **{f"related_{name}": value for name, value in each.items()}}
                         for each in row.get(relation, [])]
    lines = list(csv.DictReader(io.StringIO(kprof("report", "--format", "csv", trace, *flags).stdout)))
    assert len(lines) == len(expected) > 0 and {"samples", "weight", "percent"} < set(lines[0])
    for line, row in zip(lines, expected):
        for name, cell in line.items():
            value = row.get(name, "")
            assert cell == value if isinstance(value, str) else float(cell) == pytest.approx(value, abs=1e-4), name


def test_terminal_gets_colour_a_pager_and_lines_that_fit(trace):
    assert "\x1b[" in on_terminal("report", trace) and "\x1b[" not in kprof("report", trace).stdout
    assert max(map(len, on_terminal("report", "-g", trace, columns=44, NO_COLOR="1").splitlines())) <= 44
    assert on_terminal("report", trace, PAGER="sed s/^/paged/").startswith("paged")
    assert "paged" not in on_terminal("report", "--no-pager", trace, PAGER="sed s/^/paged/")


@needs_kernel
def test_a_narrow_terminal_shows_which_file_a_process_was_on():
    options = [f"-fopt{number}" for number in range(30)]
    record("sh", "-c", "sleep 0.2; :", *options, "-I", "../include", "../src/parse.cpp", "-o", "a.o", flags=["--wall"])
    shown = on_terminal("report", "--view", "processes", columns=80, NO_COLOR="1")
    assert "sh … parse.cpp a.o" in shown and "sleep 0.2" in shown
    assert "-fopt29 -I ../include ../src/parse.cpp" in kprof("report", "--view", "processes").stdout


def test_long_recording_shows_progress_on_a_terminal_only():
    assert "recording:" in on_terminal("record", "--", "sleep", 1.5, stream="stderr")
    assert "recording:" not in record("sleep", 1.2).stderr


def test_closed_pipe_is_quiet(trace):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([KPROF, "report", trace], stdout=writer, stderr=subprocess.PIPE)
    assert result.returncode == 0 and b"pipe" not in result.stderr


def test_bad_input_names_the_file_and_the_cause(split):
    pathlib.Path("empty").touch()
    for name, cause in [("missing", "No such file"), ("empty", "empty"), (".", "folder"), (split, "-d split")]:
        message = kprof("report", name, status=2).stderr
        assert str(name) in message and cause in message
    assert "did you mean report" in kprof("reprot", status=2).stderr
    assert "did you mean --children" in kprof("report", "--child", status=2).stderr


def test_debug_file_names_a_stripped_program_later_only_if_it_is_the_same_build():
    os.mkdir("right")
    os.mkdir("wrong")
    build("split.c", "wrong/app", "-Dsixty=misnamed")
    run("strip", build("split.c", "right/app"), "-o", "app")
    record("./app", 0.5)
    assert report()["rows"][0]["symbol"].startswith("0x")
    assert report("-p", "right")["rows"][0]["symbol"] == "sixty"
    assert "misnamed" not in sums(report("-p", "wrong"))
    assert "passed over wrong/app" in kprof("report", "-v", "-p", "wrong").stderr
    kprof("report", "-p", "wrong/app", status=3)


def test_debuginfod_is_asked_only_when_its_variable_is_set():
    program = build("split.c", "full")
    run("strip", program, "-o", "app")
    record("./app", 0.2)
    build_id = run("readelf", "-n", "app").stdout.split("Build ID: ")[1].split()[0]
    os.renames(program, f"server/buildid/{build_id}/debuginfo")
    variables = {**os.environ, "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")}
    assert "sixty" not in kprof("report", env=variables).stdout
    assert "sixty" in kprof("report", env={**variables, "DEBUGINFOD_URLS": f"file://{os.getcwd()}/server"}).stdout
