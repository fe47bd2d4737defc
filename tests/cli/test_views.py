import os
import re
import subprocess

import pytest

from harness import build, kprof, record, report, sums


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    program = build("graph.c", tmp_path_factory.mktemp("graph") / "graph")
    record(program, flags=["-o", f"{program}.kprof"])
    return f"{program}.kprof"


def test_tree_follows_from_the_source(graph):
    nodes = report(graph, "--view", "tree", "-t", 4)["tree"]
    after_main = [node["symbol"] for node in nodes].index("main") + 1
    below = nodes[after_main:]
    figures = {(node["symbol"], node["depth"] - below[0]["depth"]): node["total_percent"] for node in below}
    assert figures == pytest.approx(
        {("walk", 0): 50, ("leaf", 1): 20, ("even", 0): 50, ("odd", 1): 45, ("even", 2): 35, ("leaf", 3): 30}, abs=4
    )


def test_arcs_follow_from_the_source(graph):
    functions = {each["symbol"]: each for each in report(graph, "--view", "arcs")["functions"]}
    assert [functions[name]["total_percent"] for name in ["walk", "even", "odd"]] == pytest.approx([50, 50, 45], abs=4)
    assert {arc["symbol"]: arc["percent"] for arc in functions["leaf"]["callers"]} == pytest.approx(
        {"even": 30, "walk": 20}, abs=4
    )
    text = kprof("report", graph, "--view", "arcs").stdout
    assert float(re.search(r"([\d.]+)% +graph +walk \[self\]", text)[1]) == pytest.approx(60, abs=5)


def test_gprof_view_has_cumulative_seconds_and_calls_no_sample_a_call(graph):
    text = kprof("report", graph, "--view", "gprof").stdout
    rows = re.findall(r"^ *[\d.]+ +([\d.]+) +([\d.]+)  (leaf|walk)$", text, re.MULTILINE)
    assert [float(figure) for row in rows for figure in row[:2]] == pytest.approx([0.5, 0.5, 0.8, 0.3], abs=0.08)
    assert float(re.search(r"\] +([\d.]+) +[\d.]+ +[\d.]+  even \[", text)[1]) == pytest.approx(50, abs=4)
    assert "calls" not in text and "called" not in text


def test_apps_nests_images_under_each_application(split):
    record("sh", "-c", f"{split} 0.3; dd if=/dev/zero of=/dev/null bs=1 count=200000")
    text = kprof("report", "--view", "apps").stdout
    assert re.search(r"%  +split\n.*%.*%    split\n", text) and re.search(
        r"%  +dd\n(.*%.*%    .*\n)*.*    libc.so.6", text
    )


def test_list_and_the_fallback_from_cycles():
    assert "cpu-clock" in kprof("list", "*clock").stdout and "page-faults" not in kprof("list", "*clock").stdout
    assert ":MISS" in kprof("list", "--all", "longest_lat*", env={**os.environ, "LIBPFM_FORCE_PMU": "skl"}).stdout
    message = kprof("record", "-e", "CPU_CLK_UNHALTED:100000:0:0:1", "--", "true").stderr
    if re.search(r"^cycles ", kprof("list").stdout, re.MULTILINE):
        assert report()["event"] == "CPU_CLK_UNHALTED"
    else:
        assert "cpu-clock is sampled instead, at 999 Hz" in message and report()["event"] == "cpu-clock:u"
        assert "no hardware counters" in kprof("record", "-e", "instructions", "--", "true", status=125).stderr


def test_session_on_a_process_of_our_own(split):
    target = subprocess.Popen([split, "100"])
    try:
        kprof("session", "start", "-p", target.pid, timeout=60)
        kprof("record", "-p", target.pid, "--duration", 0.3)
        kprof("session", "dump")
        live = report("session:current")
        assert live["complete"] and sums(live)["sixty"] > 90
        for name in ["../escape", "current", ".hidden", ""]:
            kprof("session", "save", name, status=2)
        kprof("session", "save", "first")
        assert "already" in kprof("session", "save", "first", status=2).stderr
    finally:
        kprof("session", "shutdown")
        target.kill()
    assert kprof("session", "list").stdout.split() == ["current", "first"]
    assert kprof("session", "status").stdout == "not running\n"
    kprof("export", "session:first", "-S", "sixty", "-o", "copy.kprof")
    assert report("copy.kprof")["samples"] == report("session:first", "-S", "sixty")["samples"] >= live["samples"] * 0.9
