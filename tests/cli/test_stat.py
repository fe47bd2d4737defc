import json
import os
import pathlib
import re
import signal
import statistics
import subprocess

import pytest

from harness import KPROF, SQLITE, build, compile_text, kprof, needs_kernel, run, wait_until


def stat(*arguments, **options):
    result = json.loads(kprof("stat", "--format", "json", *arguments, **options).stderr)
    return {**result, **{counter["event"]: counter for counter in result["counters"]}}


def perf_stat(event, *command):
    return float(run("perf", "stat", "-x", ",", "-e", event, "--", *command).stderr.splitlines()[-1].split(",")[0])


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return build("faults.c", tmp_path_factory.mktemp("faults") / "faults")


@pytest.fixture(scope="module")
def two_counters(tmp_path_factory):
    library = build("two_counters.c", tmp_path_factory.mktemp("counters") / "two_counters.so", "-shared", "-fPIC")
    return {**os.environ, "LD_PRELOAD": str(library)}


def test_times_and_memory_of_a_known_program():
    program = compile_text("known", """
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        char* volatile kept;
        int main(void) { memset(kept = malloc(50000000), 1, 50000000); SPIN(0.4 - cpu_seconds()); usleep(300000); }
    """)
    result = stat("--", "sh", "-c", f"{program} & {program}; wait")
    assert (result["schema"], result["runs"], result["warnings"]) == (1, 1, [])
    assert result["cpu"]["mean"] == pytest.approx(0.8e9, rel=0.1) and result["elapsed"]["mean"] >= 0.7e9
    assert 0.75e9 < result["task-clock"]["mean"] < 2 * result["elapsed"]["mean"]
    assert 50e6 < result["memory"]["mean"] < 56e6 and not result["memory"]["is_bound"]
    assert stat("true")["memory"]["is_bound"] and re.search(r"≤\S+ MB +peak memory", kprof("stat", "true").stderr)


def test_faults_are_the_programs_and_perfs(faults):
    count = stat(faults, 25600)["page-faults"]["mean"]
    assert 25600 < count < 25800 and count == pytest.approx(perf_stat("page-faults", faults, 25600), rel=0.02)
    assert stat(*SQLITE)["page-faults"]["mean"] == pytest.approx(perf_stat("page-faults", *SQLITE), rel=0.02)


def test_switches_are_the_programs():
    program = compile_text("naps", "#include <unistd.h>\nint main(void) { for (int i = 0; i < 3000; ++i) usleep(50); }")
    assert stat(program)["context-switches"]["mean"] == pytest.approx(3000, rel=0.05)


def test_repeat_gives_the_spread_and_leaves_a_failed_run_out(faults):
    script = f"echo >>runs; n=$(wc -l <runs); test $n -le 3 || exit 9; exec {faults} $((n * 25600))"
    result = stat("-e", "faults", "--repeat", 5, "--", "sh", "-c", script, status=9)
    assert result["runs"] == 3 and "run 4 failed with status 9" in result["warnings"][0]
    assert result["faults"]["mean"] == pytest.approx(51200, rel=0.02)
    assert result["faults"]["stddev"] == pytest.approx(statistics.stdev([25600, 51200, 76800]), rel=0.02)
    pathlib.Path("runs").unlink()
    text = kprof("stat", "-e", "faults", "-r", 3, "sh", "-c", script).stderr
    assert re.search(r"51,\d+ +±(49|50)\.\d% +faults", text)


def test_streams_statuses_and_the_output_file():
    result = kprof("stat", "sh", "-c", "cat; exit 4", input="through\n", status=4)
    assert result.stdout == "through\n" and "elapsed" in result.stderr and "status 4" in result.stderr
    assert kprof("stat", "-o", "counts", "true").stderr == "" and "CPU time" in pathlib.Path("counts").read_text()
    kprof("stat", "sh", "-c", "kill -9 $$", status=137)
    kprof("stat", "-o", "counts", "no-such-program", status=127)
    assert "CPU time" in pathlib.Path("counts").read_text()
    for words in [["-e", "no-such-event"], ["-e", "wall"], ["-o", "missing/counts"], ["-e", "{faults,cs}x"]]:
        kprof("stat", *words, "touch", "ran", status=125)
    assert not pathlib.Path("ran").exists()


def test_what_cannot_be_counted_is_never_zero(two_counters):
    words = ["-e", "LLC-loads,cs:u,major-faults", "true"]
    result = stat(*words, env=two_counters)
    assert [(each["mean"], each["state"]) for each in result["counters"]][:2] == [
        (None, "not supported"), (None, "not counted")]
    assert result["major-faults"]["state"] == "counted"
    text = kprof("stat", *words, env=two_counters).stderr
    assert re.search(r"not supported +LLC-loads\n +not counted +cs:u", text) and "doesn't offer it" in text


def test_shared_counters_are_scaled_and_marked(two_counters, split):
    result = stat(split, 0.2, env=two_counters)
    for name in ["cycles", "instructions", "branches", "branch-misses"]:
        assert result[name]["mean"] == pytest.approx(result["task-clock"]["mean"], rel=0.02)
        assert result[name]["scaled"] and result[name]["running_percent"] == pytest.approx(50, abs=0.01)
    assert result["cycles"]["group"] == result["instructions"]["group"] != result["branches"]["group"]
    text = kprof("stat", split, 0.2, env=two_counters).stderr
    assert re.search(r"~[\d,]+ +instructions +1.00 a cycle; scaled from (50.0|49.9)%", text)
    alone = stat("-e", "cycles,instructions", split, 0.1, env=two_counters)["instructions"]
    assert not alone["scaled"] and alone["running_percent"] == 100 and alone["per_cycle"] == pytest.approx(1, abs=0.01)


def test_groups_stay_groups(two_counters):
    result = stat("-e", "{cycles,instructions,branches}:u", "true", env=two_counters)
    assert [each["state"] for each in result["counters"]] == ["counted", "counted", "not counted"]
    assert "rest of its group" in result["branches:u"]["reason"]
    result = stat("-e", "{cycles,instructions},branches", "true", env={**two_counters, "PINNED": "1"})
    assert [each["mean"] is None for each in result["counters"]] == [True, True, False]
    assert "never got" in result["cycles"]["reason"]


@needs_kernel
def test_modes_of_a_group_apply_to_each_member():
    reading = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", "status=none"]
    result = stat("-e", "{faults,minor-faults}:k,faults:u,faults", *reading)
    assert result["minor-faults:k"]["mean"] >= 256
    assert result["faults:k"]["mean"] + result["faults:u"]["mean"] == result["faults"]["mean"]


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_running_process_is_counted_until_it_ends(faults, flag):
    script = f"while test ! -e go; do :; done; exec {faults} 25600"
    with subprocess.Popen(["sh", "-c", script]) as process:
        brief = stat(flag, process.pid, "--duration", 0.3)
        assert 0.3e9 <= brief["elapsed"]["mean"] and 0 < brief["cpu"]["mean"] <= 1.02 * brief["elapsed"]["mean"]
        assert brief["page-faults"]["mean"] < 100 and 1e5 < brief["memory"]["mean"] < 1e7
        command = [KPROF, "stat", "--format", "json", "-e", "faults", flag, str(process.pid)]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as counter:
            wait_until(lambda: "poll" in pathlib.Path(f"/proc/{counter.pid}/wchan").read_text())
            pathlib.Path("go").touch()
            assert json.load(counter.stderr)["counters"][0]["mean"] == pytest.approx(25600, rel=0.02)


def test_an_interrupted_or_cut_off_run_still_has_its_figures(split):
    assert "cut the command off" in stat("--duration", 0.2, split, 100)["warnings"][0]
    with subprocess.Popen([KPROF, "stat", split, "100"], stderr=subprocess.PIPE, text=True) as counter:
        wait_until(lambda: run("pgrep", "-P", counter.pid, "-x", "split", status=None).stdout)
        counter.send_signal(signal.SIGTERM)
        assert "elapsed" in counter.stderr.read() and counter.wait() == 128 + signal.SIGTERM


def test_work_that_outlives_the_command_is_named(split):
    result = stat("sh", "-c", f"{split} 3 >/dev/null 2>&1 & echo $! >pid")
    os.kill(int(pathlib.Path("pid").read_text()), signal.SIGKILL)
    assert "outlived the command" in result["warnings"][0]


def test_orphans_count_in_every_run_of_a_series(split):
    result = stat("-e", "task-clock", "-r", 3, "sh", "-c", f"({split} 0.2 | cat &) | cat; (sleep 5 >/dev/null 2>&1 &)")
    assert result["cpu"]["min"] > 0.19e9


def test_a_target_that_is_not_there_is_no_zero():
    with subprocess.Popen(["true"]) as zombie:
        wait_until(lambda: ") Z" in pathlib.Path(f"/proc/{zombie.pid}/stat").read_text())
        assert "has exited" in kprof("stat", "-p", zombie.pid, status=125).stderr
    assert "no process or thread 4194305" in stat("-p", f"{os.getpid()},4194305", "--duration", 0.01)["warnings"][0]
    assert "give one of them" in kprof("stat", "-p", os.getpid(), "-t", os.getpid(), status=125).stderr
