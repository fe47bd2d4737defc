"""How `diff --run` runs its commands: together, for how long, and what it measures beside the cost."""
import json
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile
import xml.etree.ElementTree

import pytest

from harness import (KPROF, build, compile_text, info, kprof, needs_kernel, needs_root, processes_with, record, run,
                     wait_until)

TOGETHER = ["--run", "--together", "--repeat", 5]


def diff(*arguments, status):
    return json.loads(kprof("diff", "--format", "json", *arguments, status=status).stdout)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Builds the program with these macros."""
    folder = tmp_path_factory.mktemp("shop")

    def variant(*macros):
        path = folder / "-".join(["with", *macros]) / "shop"
        path.parent.mkdir(exist_ok=True)
        return path if path.exists() else build("shop.c", path, *(f"-D{macro}" for macro in macros))

    return variant


def test_together_shares_one_cpu_and_saved_traces_give_the_same_verdict(shop):
    commands = [f"grep Cpus_allowed_list /proc/self/status >>{side}; {program}"
                for side, program in [("old", shop()), ("new", shop("SLOWER"))]]
    result = diff(*TOGETHER, "--save", "saved", *commands, status=1)
    assert (result["method"], result["runs"], result["event"]) == ("together", [5, 5], "cpu-clock")
    assert result["rows"][0]["symbol"] == "tokenize"
    assert (result["total_together"]["new"] - result["total_together"]["old"]) / 1e6 == pytest.approx(15, abs=5)
    assert diff("saved/old.kprof", "saved/new.kprof", status=1) == result

    old, new = (pathlib.Path(side).read_text().splitlines()[1:] for side in ["old", "new"])
    manners = [each["manner"] for each in info("saved/old.kprof")["runs"]]
    everywhere = run("grep", "Cpus_allowed_list", "/proc/self/status").stdout.strip()
    assert old == new and manners.count("together") == 5 and manners.count("alone") == result["runs_alone"][0] >= 3
    for manner, cpus in zip(manners, old, strict=True):
        assert cpus.split()[1].isdigit() if manner == "together" else cpus == everywhere


def test_without_the_new_flags_commands_never_overlap_and_only_cost_is_judged(shop):
    commands = [f"mkdir lock && {program} && rmdir lock" for program in [shop(), shop("SLEEPS")]]
    flags = ["--run", "--repeat", 6, "--total-threshold", 30, "--threshold", 50, "--min-share", 10]
    result = diff(*flags, "--save", "saved", *commands, status=0)
    assert (result["method"], result["judged"], result["elapsed"]["verdict"]) == ("alternating", ["cost"], "regression")
    assert len(info("saved/new.kprof")["runs"]) == 6
    saved = [*flags[3:], "saved/old.kprof", "saved/new.kprof"]
    headline = kprof("diff", *saved).stdout.splitlines()[0]
    assert headline.startswith("Unchanged: no difference in CPU time") and "Not judged: elapsed time +" in headline
    assert diff("--judge", "elapsed", *saved, status=1)["verdict"] == "regression"
    diff("--judge", "elapsed", "--elapsed-threshold", 1000, *saved, status=0)


def test_each_side_has_the_time_of_its_own_orphans(tree):
    result = diff(*TOGETHER, f"{tree} ledger 's10000[s30000]'", f"{tree} ledger 's10000[s90000]'", status=1)
    assert [result["total_together"][side] / 1e6 for side in ["old", "new"]] == pytest.approx([45, 105], abs=15)


@needs_kernel
@pytest.mark.parametrize("flags", [["--judge", "elapsed"], ["-e", "cpu-clock,off-cpu"],
                                   ["--together", "-e", "off-cpu,cpu-clock"]], ids=" ".join)
def test_a_new_sleep_is_named_by_the_function_that_called_it(shop, flags):
    result = diff("--run", "--repeat", 6, *flags, f"{shop()}; true", f"{shop('SLEEPS')}; true", status=1)
    wait, = result["waits"]
    assert (wait["symbol"], wait["cause"], wait["path"][-2]) == ("load_config", "sleep", "main")
    assert wait["new"] / 1e6 == pytest.approx(400, abs=50) and result["event"] == "cpu-clock"


@needs_kernel
def test_a_wait_in_a_linked_in_runtime_is_the_callers():
    source = """
        #include <chrono>
        #include <thread>
        KEEP void retry_later(int time) { std::this_thread::sleep_for(std::chrono::milliseconds(time)); }
        int main(int count, char**) { std::thread(retry_later, count > 1 ? 200 : 20).join(); }
    """
    program = compile_text("app", source, "-static", compiler="g++", suffix=".cpp")
    said = kprof("diff", "--run", "--repeat", 3, "--judge", "elapsed", program, f"{program} long", status=1).stdout
    assert "retry_later now waits" in said.splitlines()[0] and "schedule" not in said.splitlines()[0]


@needs_kernel
def test_gos_scheduler_is_not_blamed_for_a_goroutines_wait():
    pathlib.Path("nap.go").write_text(
        'package main\nimport ("os"; "time")\n'
        "func main() { time.Sleep(time.Duration(len(os.Args) * 300 - 280) * time.Millisecond) }")
    run("go", "build", "nap.go", env={**os.environ, "GOCACHE": os.path.abspath("cache")})
    result = diff("--run", "--repeat", 4, "--judge", "elapsed", "./nap", "./nap long", status=1)
    assert result["waits"] == [] and "goroutine" in str(result["warnings"])


def test_peak_memory_is_the_commands_and_not_kprofs(shop):
    result = diff("--run", "--repeat", 3, "--judge", "memory", shop(), shop("GREEDY"), status=1)
    assert [result["memory"][side] / 2**20 for side in ["old", "new"]] == pytest.approx([13.2, 20.2], abs=1)
    small = diff("--run", "--repeat", 2, "sleep 0.01", shop(), status=None)["memory"]
    assert small["old"] < 5e6 and small["upper_bounds"] == [True, False]


def test_separate_recordings_have_the_figures_that_they_can_tell(shop, split):
    record("/usr/bin/python3", "-c", "x = b'1' * 100_000_000", flags=["-o", "large"])
    record(split, 0.05, flags=["-o", "small"])
    assert diff("large", "large", status=0)["memory"]["new"] == pytest.approx(110e6, abs=10e6)
    result = diff("small", "small", status=0)
    assert result["method"] == "separate" and result["memory"] is None and result["elapsed"]["new"] > 0.05e9
    pathlib.Path("folded").write_text("main;work 1000\n")
    assert diff("folded", "folded", status=0)["elapsed"] is None
    assert "don't tell the elapsed time" in kprof("diff", "--judge", "elapsed", "folded", "folded", status=2).stderr


@needs_root
def test_both_sides_fit_in_an_ordinary_users_locked_memory(split):
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("an ordinary user may not sample here")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        programs = [shutil.copy(program, folder) for program in [KPROF, split]]
        command = ["diff", "--format", "json", "--run", "--together", "--repeat", 2, *[f"{programs[1]} 0.1"] * 2]
        result = run("prlimit", "--memlock=65536", programs[0], *command, user=65534, cwd=folder, status=None)
    assert json.loads(result.stdout)["method"] == "together" and "raise -m" not in result.stderr


def test_max_time_stops_once_the_verdict_is_sure(tree):
    commands = [f"{tree} ledger s50000", f"{tree} ledger s100000"]
    result = diff("--run", "--together", "--max-time", 200, "--save", "saved", *commands, status=1)
    assert result["runs"][0] < 10 and diff("saved/old.kprof", "saved/new.kprof", status=1) == result
    wide = ["--total-threshold", 30, "--min-share", 30]
    assert 5 <= diff("--run", "--max-time", 200, *wide, commands[0], commands[0], status=0)["runs"][0] < 50


def test_max_time_ends_what_can_never_be_sure():
    result = diff("--run", "--max-time", 1, "--total-threshold", 0, "sleep 0.1", "sleep 0.1", status=None)
    assert 1 <= result["runs"][0] <= 4


def test_a_command_that_fails_only_beside_its_twin_gets_advice():
    command = "flock -n lock sleep 0.2"
    assert "leave out --together" in kprof("diff", *TOGETHER, command, command, status=2).stderr
    said = kprof("diff", *TOGETHER, "--warmup", 0, "true", "exit 7", status=2).stderr
    assert "new command failed with status 7" in said and "--together" not in said


def stubborn(mark):
    """Leaves a process in a session of its own that ignores SIGTERM."""
    return f"(trap '' TERM; exec setsid sleep 1000.{mark}) & "


@pytest.mark.parametrize("ending, status, cause", [("true", 0, ""), ("sleep 0.1; false", 2, "status 1"),
                                                   ("wait", 2, "timeout")])
def test_no_process_outlives_a_run(ending, status, cause):
    command = stubborn(os.getpid()) + "sleep 0.05; " + ending
    flags = ["--run", "--together", "--repeat", 1, "--timeout", 2 if cause == "timeout" else 60]
    assert cause in kprof("diff", *flags, command, command, status=None if status == 0 else status).stderr
    assert processes_with(f"1000.{os.getpid()}") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_no_process_outlives_kprof(kill, number):
    mark = f"1000.{os.getpid()}"
    commands = [stubborn(os.getpid()) + f"sleep 0.1; touch {side}; wait" for side in ["old", "new"]]
    with subprocess.Popen([KPROF, "diff", "--run", "--together", "--warmup", "0", *commands],
                          start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: os.path.exists("old") and os.path.exists("new"))
        assert processes_with(mark)
        kill(process.pid, number)
        said = process.stderr.read()
    assert (process.returncode, "interrupted" in said) == ((-9, False) if number == signal.SIGKILL else (2, True))
    wait_until(lambda: processes_with(mark) == [])


@pytest.mark.parametrize("arguments, cause", [
    (["--together"], "goes with --run"), (["--run", "--repeat", 3, "--max-time", 9], "give one of them"),
    (["--judge", "cost,elapsd"], "did you mean elapsed"), (["--run", "--timeout", 0], "number of seconds"),
    pytest.param(["--run", "--together", "-e", "off-cpu"], "shared CPU", marks=needs_kernel)])
def test_options_that_cannot_be_met_are_refused(arguments, cause):
    assert cause in kprof("diff", *arguments, "true", "true", status=2).stderr


def test_a_comment_has_only_what_changed_and_junit_has_it_as_text():
    for side, cost in [("old", 2), ("new", 3000)]:
        pathlib.Path(side).write_text(
            f"_start;__libc_start_main;main;load;std::sort;std::__introsort;std::less {cost}\n"
            "_start;__libc_start_main;main;steady 2000\n")
    comment = kprof("diff", "--format", "markdown", "old", "new", status=1).stdout
    assert "main → load → std::sort → … → std::less" in comment and "| +2,998 |" in comment
    assert not any(word in comment for word in ["steady", "unchanged", "_start", "149900"])
    junit = xml.etree.ElementTree.fromstring(kprof("diff", "--format", "junit", "old", "new", status=1).stdout)
    assert all("2 → 3,000" in failure.text for failure in junit.findall(".//failure")) and junit.findall(".//failure")
