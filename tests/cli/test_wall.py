"""Elapsed time, and the tree of processes."""
import json
import os
import pathlib
import subprocess

import pytest

from harness import KPROF, info, kprof, needs_kernel, printed_phases, record, report, run, stacks, sums, wait_until

pytestmark = needs_kernel

MAKEFILE = """\
nap: serial
\t@{0} s500
serial: left right
\t@{0} b700
left right:
\t@{0} a800
"""


@pytest.fixture(scope="module")
def build_trace(phases, tmp_path_factory):
    """Of a parallel stage, a serial one and a sleep, with how long each took by its own clock."""
    folder = tmp_path_factory.mktemp("make")
    (folder / "Makefile").write_text(MAKEFILE.format(phases))
    path = folder / "make.kprof"
    output = record("make", "-s", "-j2", "-C", folder, flags=["--wall", "-o", path]).stdout
    return path, printed_phases(output, path)


def test_wall_adds_up_to_the_run_and_each_stage_has_its_share(build_trace):
    path, printed = build_trace
    result = report(path, "-e", "wall", "--children")
    elapsed = info(path)["runs"][0]["elapsed"]
    assert result["weight"] == pytest.approx(elapsed, rel=1e-4) == sum(result["time_by_threads"])
    for stage in ["phase_a", "phase_b", "phase_s"]:
        starts, ends = zip(*((start, end) for name, start, end in printed if name == stage))
        assert sums(result, value="total_percent")[stage] == pytest.approx(
            100 * (max(ends) - min(starts)) / (elapsed / 1e9), abs=3)
    (sleep,) = [row for row in report(path, "-e", "wall")["rows"] if row["wait"] == "sleep"]
    assert sleep["symbol"] == "phase_s" and result["waits"]["sleep"] == sleep["weight"]


def test_parallelism_is_cpu_time_over_elapsed_time(build_trace):
    path, _ = build_trace
    (facts,) = info(path)["runs"]
    # Time that a hypervisor takes counts as running, but not in the kernel's account.
    assert 0.9 < report(path, "-e", "wall")["parallelism"] / (facts["cpu_time"] / facts["elapsed"]) < 1.5
    text = kprof("report", path, "-e", "wall").stdout
    assert "threads ran on average" in text and "for a CPU" in text and "in a sleep" in text


def test_elapsed_time_has_its_cpus(build_trace):
    cpus = ",".join(map(str, os.sched_getaffinity(0)))
    chosen, whole = (report(build_trace[0], "-e", "wall", *flags)["weight"] for flags in [["--cpu", cpus], []])
    assert chosen > 0.9 * whole


def test_a_merged_trace_without_wall_is_said_to_be_left_out(build_trace, trace):
    for traces in [(build_trace[0], trace), (trace, build_trace[0])]:
        result = kprof("report", "-e", "wall", *traces)
        assert "in 1 run of the 2" in result.stdout and "wall was not recorded in 1 of the 2 runs" in result.stderr


def test_figures_of_the_whole_run_dont_pass_for_those_of_a_stretch(build_trace):
    assert "whole life" in kprof("report", build_trace[0], "--view", "processes", "--time", "0.1,0.2").stdout
    kprof("export", build_trace[0], "--time", "0.1,0.2", "-o", "part.kprof")
    assert "parallelism" not in report("part.kprof", "-e", "wall")


def test_an_export_keeps_only_the_arguments_of_what_it_selects(build_trace):
    kprof("export", build_trace[0], "--focus", "phase_b", "-o", "part.kprof")
    make, child = report("part.kprof", "--view", "processes")["processes"]
    assert (make["comm"], child["argv"][1:]) == ("make", ["b700"])


def test_forks_share_their_parents_arguments():
    def megabytes(*command):
        return int(run("/usr/bin/time", "-f", "%M", KPROF, *command).stderr.split()[-1]) / 1000

    script = "sleep 0.1; for i in $(seq 1000); do (:); done"
    assert megabytes("record", "--wall", "--", "sh", "-c", script, *range(12000)) < 300
    assert megabytes("report") < 150


def test_time_after_the_last_exit_is_not_running(phases):
    with subprocess.Popen([phases, "s1500"], stdout=subprocess.DEVNULL) as process:
        kprof("record", "--wall", "-p", process.pid, "--", "sh", "-c", f"kill {process.pid}; sleep 0.5")
    result = report("-e", "wall")
    assert sums(result, value="weight")["[unrecorded]"] > 0.3e9 > result["waits"].get("none", 0)


def test_info_counts_no_sample_twice(build_trace):
    facts = info(build_trace[0])
    assert facts["samples"] == sum(event["samples"] for event in facts["events"] if event["name"] != "wall")


def test_wall_is_an_event_like_any_other(build_trace):
    path, _ = build_trace
    whole = report(path, "-e", "wall")["weight"]
    for view in ["tree", "apps", "arcs", "gprof", "timeline", "processes"]:
        assert report(path, "-e", "wall", "--view", view)["weight"] == whole
        assert kprof("report", path, "-e", "wall", "--view", view).stdout.startswith("wall: ")
    assert sum(stacks(path, "-e", "wall", count="weight").values()) == whole
    for name in ["copy.kprof", "copy.pb.gz", "copy.perf"]:
        kprof("export", path, "-e", "wall", "-o", name)
        assert report(name)["waits"] == report(path, "-e", "wall")["waits"], name
    assert report(path, "-e", "wall", "--time", "0.2,1.9")["weight"] == pytest.approx(1.7e9, rel=0.03)
    assert "usleep" in kprof("annotate", "-i", path, "-e", "wall", "--source", "phase_s").stdout


def test_the_tree_has_each_process_with_its_arguments_and_times(build_trace, phases):
    path, printed = build_trace
    make, *children = report(path, "--view", "processes")["processes"]
    assert make["argv"][:3] == ["make", "-s", "-j2"] and make["depth"] == 0
    assert [each["argv"] for each in children] == [[str(phases), word] for word in ["a800", "a800", "b700", "s500"]]
    assert {(each["ppid"], each["depth"], each["comm"]) for each in children} == {(make["pid"], 1, "phases")}
    for process, (_, start, end) in zip(children[2:], printed[2:]):
        assert start - 0.3 < process["start"] < start + 0.001 and end - 0.001 < process["end"] < end + 0.3
    sampled = sums(report(path, "-s", "pid"), "pid", "weight")
    assert all(each["cpu"] == pytest.approx(sampled[each["pid"]] / 1e9, rel=0.15, abs=0.02) for each in children)
    assert "phases b700" in kprof("report", path, "--view", "processes").stdout
    focused = report(path, "--view", "processes", "--focus", "phase_b")["processes"]
    assert [each["pid"] for each in focused] == [make["pid"], children[2]["pid"]]


@pytest.mark.parametrize("flags", [["--wall"], ["-e", "wall"], ["--off-cpu"], []], ids=" ".join)
def test_arguments_are_stored_only_with_wall(phases, flags):
    pathlib.Path("job").write_text(f"{phases} a200 s1-password 'a1 \x1b[31m'; true")
    record("sh", "job", flags=flags)
    is_stored = b"password" in run("zstd", "-dc", "kprof.data", text=False).stdout
    process = next(each for each in report("--view", "processes")["processes"] if each["comm"] == "phases")
    assert is_stored == (process["argv"] is not None) == (flags == ["--wall"])
    assert "\x1b" not in kprof("report", "--view", "processes").stdout


def test_waiting_for_a_cpu_is_told_from_running_and_sleeping(phases):
    cpu = min(os.sched_getaffinity(0))
    record("taskset", "-c", cpu, "sh", "-c", f"{phases} a600 & {phases} b600; wait", flags=["--wall"])
    result = report("-e", "wall")
    assert result["waits"]["cpu"] > 0.4 * result["weight"] and result["parallelism"] < 1.1
    waited = sums(report("-e", "runnable"), value="weight")
    assert min(waited["phase_a"], waited["phase_b"]) > 0.2e9
    assert report("-e", "off-cpu", "-c", "phases")["weight"] < 0.2e9


def test_a_hung_process_has_all_the_time_in_its_wait(phases):
    with subprocess.Popen([phases, "s60000"]) as hung:
        try:
            wait_until(lambda: "nanosleep" in pathlib.Path(f"/proc/{hung.pid}/wchan").read_text())
            kprof("record", "--wall", "-p", hung.pid, "--duration", 0.3)
        finally:
            hung.kill()
    result = report("-e", "wall", "--view", "processes")
    assert [(row["symbol"], row["wait"]) for row in result["rows"]] == [("phase_s", "sleep")]
    assert result["weight"] == info()["runs"][0]["elapsed"]
    (process,) = result["processes"]
    assert (process["argv"][1:], process["cpu"], process["began_earlier"], process["ended_later"]) == (
        ["s60000"], 0, True, True)


def test_diff_blames_the_function_that_sleeps_longer(phases):
    result = json.loads(kprof("diff", "--run", "--repeat", 4, "-e", "wall", "--format", "json",
                              f"{phases} a20 s20", f"{phases} a20 s220", status=1).stdout)
    assert (result["event"], result["rows"][0]["symbol"]) == ("wall", "phase_s")
    assert result["rows"][0]["new"] - result["rows"][0]["old"] == pytest.approx(0.2e9, rel=0.25)
    assert result["waits"] == []


def test_what_wall_cannot_do_is_refused(trace):
    assert "record --wall" in kprof("report", trace, "-e", "wall", status=2).stderr
    assert "-C" in kprof("record", "--wall", "-C", 0, "-p", os.getpid(), "--", "true", status=125).stderr
    assert "use -p" in kprof("record", "--wall", "-t", os.getpid(), "--", "true", status=125).stderr
