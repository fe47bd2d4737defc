"""record --rotate, and folders of traces."""
import datetime
import json
import os
import pathlib
import shutil
import signal
import subprocess
import time

import pytest

from harness import (KPROF, ROOT, assert_split, build, info, kprof, needs_kernel, needs_root,
                     passes_through, record, remove_perf_maps, report, share, stacks, sums, timed_calls, wait_until)
from pyroscope import Pyroscope
from pythons import SHARES, assert_shares


def parts():
    return sorted(pathlib.Path("parts").glob("*.kprof"))


def rotate(*command, every=0.2, flags=(), **options):
    return record(*command, flags=["--rotate", every, "-o", "parts", *flags], **options)


def start(*flags, **options):
    """Records a process that spins until the test ends."""
    command = [KPROF, "record", "-e", "cpu-clock", "--rotate", "0.2", "-o", "parts", *flags, "--", "sh", "-c",
               "while [ ! -e done ]; do :; done"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def stall(recorder, seconds):
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    recorder.send_signal(signal.SIGCONT)


@pytest.fixture(autouse=True)
def end_spinning():
    yield
    pathlib.Path("done").touch()


def test_every_sample_is_in_exactly_one_part():
    flags = ["-e", "page-faults", "-c", 1, "-m", 4096, "--call-graph", "dwarf,1024", "--rotate", 0.1, "-o", "parts"]
    # Back to back they fill a ring in 30 ms, and a virtual machine can take longer than that to supply memory.
    kprof("record", *flags, "--", build("faults.c", "faults"), 51_200, 100_000)
    each = [report(part) for part in parts()]
    assert len(each) >= 3 and sum(result["lost"] for result in each) == 0
    counts = [sum(row["samples"] for row in result["rows"] if row["image"] == "faults") for result in each]
    assert 51_200 <= sum(counts) <= 51_205
    assert report("parts")["samples"] == sum(result["samples"] for result in each)


def test_parts_are_whole_and_follow_one_another_in_the_order_of_their_names(split):
    rotate(split, 1.5)
    runs = []
    for part in parts():
        kprof("info", "--check", part)
        runs += info(part)["runs"]
        named = datetime.datetime.strptime(part.name, "%Y%m%dT%H%M%S.%f%z.kprof").timestamp()
        assert named == pytest.approx(runs[-1]["epoch"] / 1e9, abs=0.002 if len(runs) > 1 else 2)
    assert len(runs) >= 5 and os.listdir("parts").count(parts()[-1].name + ".open") == 0
    assert all(run["epoch"] + run["elapsed"] == after["epoch"] for run, after in zip(runs[1:], runs[2:]))
    assert_split(sums(report("parts")))
    assert share(stacks("parts"), lambda stack: passes_through(stack, "_start", "main", "work")) > 95
    assert not any("missed" in warning for part in parts()[:-1] for warning in report(part)["warnings"])


def test_a_window_of_time_counts_from_the_first_part(split):
    rotate(split, 1)
    end = sum(run["elapsed"] for run in info("parts")["runs"]) / 1e9
    assert sums(report("parts", "--time", f",{end / 4}"))["sixty"] > 90
    assert sums(report("parts", "--time", f"{end * 0.75},"))["ten"] > 20


@pytest.mark.parametrize("verb", [["report", "--view", "timeline"], ["annotate", "sixty", "-i"], ["script"], ["info"],
                                  ["export", "--format", "speedscope"], ["diff", "parts"]])
def test_every_verb_takes_the_folder(split, verb):
    rotate(split, 0.8)
    assert ("cpu-clock" if verb == ["info"] else "Unchanged" if "diff" in verb else "sixty") in kprof(
        *verb, "parts").stdout


@needs_kernel
def test_a_wait_is_divided_among_the_parts_that_it_spans():
    rotate("sleep", 1.1, flags=["--off-cpu"])
    for part in parts()[1:-1]:
        waits = stacks(part, "-e", "off-cpu", count="weight")
        assert sum(waits.values()) == pytest.approx(info(part)["runs"][0]["elapsed"], rel=0.001)
        assert all(stack[0] == "sleep" and "__libc_start_main" in stack for stack in waits)
    assert len(parts()) >= 4 and report("parts", "-e", "off-cpu")["weight"] == pytest.approx(1.1e9, rel=0.1)


@needs_kernel
def test_a_thread_that_was_blocked_before_the_recording_is_in_every_part():
    with subprocess.Popen(["sleep", "30"]) as sleeper:
        wait_until(lambda: "nanosleep" in pathlib.Path(f"/proc/{sleeper.pid}/wchan").read_text())
        kprof("record", "--off-cpu", "-p", sleeper.pid, "--rotate", 0.3, "--duration", 1.1, "-o", "parts")
        sleeper.kill()
    for part in parts():
        assert report(part, "-e", "off-cpu")["weight"] == pytest.approx(info(part)["runs"][0]["elapsed"], rel=0.01)
    assert len(parts()) >= 3


@needs_root
def test_a_timed_call_that_spans_parts_counts_once(split):
    rotate(split, 1, flags=["--time-calls", f"{split}:work", "--time-calls", f"{split}:thirty"])
    calls = timed_calls("parts")
    assert [(calls[name]["calls"], calls[name]["unpaired"]) for name in ["work", "thirty"]] == [(1, 0)] * 2


@needs_root
def test_python_keeps_its_names_in_later_parts():
    rotate("/usr/bin/python3", SHARES, 3, every=0.3)
    assert_shares("parts")


def test_generated_code_keeps_its_name_in_later_parts():
    rotate(build("jit.c", "jit"), "plain", every=0.1)
    remove_perf_maps("parts")
    assert len(parts()) >= 3 and sums(report("parts"))["method"] > 90


def test_the_tables_of_a_part_hold_only_its_own_processes_and_stacks():
    rotate(build("ever_new.c", "ever_new"), 60, 0.03, every=0.3)
    sizes = [part.stat().st_size / report(part)["samples"] for part in parts()[1:-1]]
    assert len(sizes) >= 4 and sizes[-1] < 2 * min(sizes)
    assert len(sums(report("parts", "-s", "pid"), "pid")) >= 60 > 3 * len(sums(report(parts()[-2], "-s", "pid"), "pid"))


def test_keep_deletes_only_the_oldest_parts(split):
    os.mkdir("parts")
    for name in ["20000101T000000.000Z.kprof", "baseline.kprof", "notes"]:
        pathlib.Path("parts", name).touch()
    said = rotate(split, 1, flags=["--keep", 2]).stderr
    written = [word for word in said.split() if word.startswith("parts/")]
    assert len(written) >= 4
    assert sorted(map(str, pathlib.Path("parts").iterdir())) == [*written[-2:], "parts/baseline.kprof", "parts/notes"]
    assert "only the parts in parts are read, and not baseline.kprof or 1 more" in report("parts")["warnings"]


def test_the_hook_gets_each_whole_part_at_the_usual_priority(split):
    hook = f'{KPROF} info --check "$KPROF_FILE" >/dev/null && echo "$KPROF_FILE $(nice)" >>log'
    rotate(split, 0.7, flags=["--on-rotate", hook])
    assert sorted(pathlib.Path("log").read_text().splitlines()) == [f"{p.resolve()} {os.nice(0)}" for p in parts()]


def test_a_slow_and_failing_hook_is_reported_and_costs_no_samples(split):
    said = rotate(split, 1, flags=["-q", "--on-rotate", f"{split} 0.1; sleep 1; exit 3"]).stderr
    assert "--on-rotate is slow" in said
    assert all(f"--on-rotate failed for {part}, with status 3" in said for part in parts())
    result = report("parts")
    assert result["lost"] == 0 and result["weight"] == pytest.approx(1e9, rel=0.1)
    assert info("parts")["account"]["accounted"] == pytest.approx(1e9, rel=0.1)


def test_keep_spares_a_part_until_its_hook_has_finished(split):
    rotate(split, 0.5, flags=["--keep", 1, "--on-rotate", 'sleep 0.5; cp "$KPROF_FILE" .'], every=0.3)
    assert len(parts()) == 1 and report(*pathlib.Path().glob("*.kprof"))["weight"] == pytest.approx(5e8, rel=0.1)


def test_hooks_that_hang_are_few_and_a_second_signal_ends_them():
    with start("--keep", "1", "--on-rotate", "echo >>log; sleep 600") as recorder:
        next(line for line in recorder.stderr if "--keep deletes" in line and "before its turn" in line)
        assert len(pathlib.Path("log").read_text()) == 4 and len(parts()) <= 7
        recorder.terminate()
        next(line for line in recorder.stderr if "waiting for --on-rotate" in line)
        recorder.terminate()
        assert recorder.stderr.read().count("was ended before it had finished") == 4


def test_the_open_part_is_left_out_while_it_grows_and_rescued_after_a_crash():
    with start() as recorder:
        wait_until(lambda: len(parts()) >= 2)
        assert "another kprof is still recording into parts" in rotate("true", status=125).stderr
        while not (recorder.send_signal(signal.SIGSTOP), os.waitpid(recorder.pid, os.WUNTRACED),
                   opened := list(pathlib.Path("parts").glob("*.open")))[-1]:
            recorder.send_signal(signal.SIGCONT)
        assert any("still being recorded is left out" in warning for warning in report("parts")["warnings"])
        recorder.kill()
        pathlib.Path("done").touch()
    assert any("cut short" in warning for warning in report("parts")["warnings"])
    assert [" ms " in line for line in kprof("info", "parts").stdout.splitlines() if "unfinished" in line] == [False]
    said = rotate("true", flags=["--on-rotate", 'echo "$KPROF_FILE"'])
    assert "is cut short" in said.stderr and opened[0].with_suffix("") in parts() and said.stdout == ""
    assert str(opened[0].with_suffix("").resolve()) in said.stderr.splitlines()


def test_emptying_the_folder_costs_one_part():
    with start() as recorder:
        for line in recorder.stderr:
            if "a part is lost" in line:
                break
            for path in pathlib.Path("parts").glob("*.open"):
                path.unlink(missing_ok=True)
        count = len(parts())
        wait_until(lambda: len(parts()) > count)
        pathlib.Path("done").touch()
        recorder.stderr.read()
    assert recorder.returncode == 0


def test_diff_leaves_out_short_and_long_parts_and_refuses_unequal_ones(split):
    with start() as recorder:
        wait_until(lambda: len(parts()) >= 4)
        stall(recorder, 0.6)
        wait_until(lambda: len(parts()) >= 8)
        pathlib.Path("done").touch()
    os.rename("parts", "old")
    lengths = [run["elapsed"] for run in info("old")["runs"]]
    result = json.loads(kprof("diff", "--format", "json", "old", "old").stdout)
    assert max(lengths) > 0.5e9 and result["runs"][0] == sum(0.18e9 <= length <= 0.22e9 for length in lengths)
    rotate(split, 1.8, every=0.5)
    assert "different lengths (0.2 and 0.5 s)" in kprof("diff", "old", "parts", status=2).stderr


def test_a_loss_is_told_once_by_the_part_that_had_it(split):
    command = [KPROF, "record", "-e", "cpu-clock", "-m", "16", "--rotate", "0.2", "-o", "parts", "--", "sh", "-c",
               f"until [ -e go ]; do sleep 0.1; done; {split} 0.5; touch burst; exec sleep 1"]
    with subprocess.Popen(command) as recorder:
        wait_until(parts)
        recorder.send_signal(signal.SIGSTOP)
        pathlib.Path("go").touch()
        wait_until(pathlib.Path("burst").exists)
        recorder.send_signal(signal.SIGCONT)
    longest = max(parts(), key=lambda part: info(part)["runs"][0]["elapsed"])
    assert report(longest)["lost"] == pytest.approx(500, rel=0.2)
    assert report("parts")["lost"] == pytest.approx(report(longest)["lost"], abs=20)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU's ring must stay full while another is used")
def test_a_late_timers_periods_in_one_part_hide_no_loss_in_a_later_one(split):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    overflow = f"kill -STOP $PPID; taskset -c {first} {split} 0.6; kill -CONT $PPID"
    closed = "ls parts | grep -c 'kprof$'"
    script = (f"{overflow}; before=$({closed}); until [ $({closed}) -ge $((before + 2)) ]; do sleep 0.1; done; "
              f"{closed}; taskset -c {first} {split} 0.1; {overflow}; taskset -c {first} {split} 0.1")
    environment = {**os.environ, "LD_PRELOAD": str(build("late_timer.c", "late.so", "-shared", "-fPIC"))}
    flags = ["-e", "cpu-clock", "-F", 100, "-m", 256, "--rotate", 1.5, "-o", "parts"]
    earlier = int(kprof("record", *flags, "taskset", "-c", second, "sh", "-c", script, env=environment).stdout)
    # The ring holds 31 of the 60 samples, or a third fewer while stacks are lent.
    assert 25 <= report(*parts()[earlier:])["lost"] <= 45


def test_a_lull_that_may_be_a_loss_is_said_to_be(split):
    with subprocess.Popen([KPROF, "record", "-e", "cpu-clock", "-m", "16", "--rotate", "0.5", "-o", "parts", "--",
                           split, "3"]) as recorder:
        wait_until(parts)
        stall(recorder, 0.4)
    said = kprof("report", "--view", "timeline", "parts").stdout
    assert "a lull: " in said and "a lull may be only a stretch of such losses" in said


def test_recording_goes_on_while_nobody_reads_its_messages():
    with start("--on-rotate", "head -c 200000 /dev/zero") as recorder:
        wait_until(lambda: len(parts()) >= 6)
        pathlib.Path("done").touch()
        assert recorder.stderr.read().count("kprof: recorded") == len(parts())


def test_a_part_that_a_power_cut_has_spoilt_costs_no_other(split):
    rotate(split, 0.7)
    samples = report("parts")["samples"]
    pathlib.Path("parts/20000101T000000.000Z.kprof").write_bytes(bytes(4096))
    pathlib.Path("parts/20000101T000001.000Z.kprof.open").touch()
    for result in [report("parts"), report(*pathlib.Path("parts").iterdir())]:
        assert result["samples"] == samples and any("2 parts left out" in each for each in result["warnings"])
    assert "2 parts left out" in kprof("diff", "parts", "parts").stderr
    assert "000001.000Z.kprof is lost" in rotate("true").stderr and not list(pathlib.Path("parts").glob("*.open"))


def test_namesakes_and_processes_are_followed_through_a_list_of_parts(split):
    for folder, flag in [("x", "-O1"), ("y", "-O2")]:
        os.mkdir(folder)
        build("split.c", f"{folder}/app", flag)
    rotate("sh", "-c", "x/app 0.6; y/app 0.6")
    for names in [["parts"], parts()]:
        images = sums(report(*names, "-s", "dso"), "image")
        assert "app" not in images and images["x/app"] == pytest.approx(images["y/app"], abs=15)
        assert kprof("report", "--view", "processes", *names).stdout.count("[app]") == 2
    began = datetime.datetime.fromtimestamp(info(parts()[0])["runs"][0]["epoch"] // 10**9, datetime.timezone.utc)
    assert f"Second 0 is {began:%F %T} UTC" in kprof("report", "--view", "timeline", "parts").stdout


def test_a_folder_compares_as_its_traces_merged_into_one_do(split):
    for side, seconds in [("old", 0.2), ("new", 0.3)]:
        os.mkdir(side)
        for number in range(4):
            record(split, seconds, flags=["-o", f"{side}/{number}.kprof"])
        kprof("export", side, "-o", f"{side}.kprof")
    for flags in [[], ["--hide", "sixty"]]:
        folders, files = (json.loads(kprof("diff", "--format", "json", *flags, *names, status=None).stdout)
                          for names in [["old", "new"], ["old.kprof", "new.kprof"]])
        assert folders["runs"] == [4, 4] and folders["total"] == files["total"]
        assert sorted(folders["rows"], key=str) == sorted(files["rows"], key=str)


@pytest.mark.parametrize("flags, message", [
    (["--keep", 3], "--keep goes with --rotate"),
    (["--on-rotate", "true"], "--on-rotate goes with --rotate"),
    (["--rotate", 1], "needs a folder"),
    (["--rotate", 1, "-o", "-"], "needs a folder"),
    (["--rotate", 0.01, "-o", "parts"], "at least 0.1"),
    (["--rotate", 1, "-o", "file"], "file is not a folder"),
    (["--rotate", 1, "-o", "parts", "--repeat", 2], "neither --repeat nor -D"),
    pytest.param(["--rotate", 1, "-o", "parts", "--wall"], "use --off-cpu", marks=needs_kernel),
])
def test_what_does_not_go_with_rotation_is_refused(flags, message):
    pathlib.Path("file").write_text("mine")
    assert message in record("true", flags=flags, status=125).stderr
    assert os.listdir() == ["file"] and pathlib.Path("file").read_text() == "mine"


def test_a_command_that_cannot_start_leaves_no_part():
    rotate("./missing", status=127)
    assert os.listdir("parts") == [] and "has no traces" in kprof("report", "parts", status=2).stderr


def test_the_recipe_sends_each_part_to_pyroscope(split, monkeypatch):
    monkeypatch.setenv("PATH", f"{pathlib.Path(KPROF).parent}:{ROOT / 'contrib'}:{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Pyroscope() as server:
        said = rotate(split, 1, every=0.4,
                      flags=["--on-rotate", f"kprof-to-pyroscope {server.url} -H 'X-Scope-OrgID: team'"]).stderr
        assert "failed" not in said and len(server.taken) == len(parts())
        os.mkdir("sent")
        for number, (query, profile, headers) in enumerate(server.taken):
            pathlib.Path(f"sent/{number}").write_bytes(profile)
            assert headers["X-Scope-OrgID"] == "team" and query["name"].startswith("kprof{host=")
        starts = sorted(int(query["from"]) for query, *_ in server.taken)
        assert starts == pytest.approx([run["epoch"] / 1e9 - 0.5 for run in info("parts")["runs"]], abs=1.5)
        assert all(int(query["until"]) - int(query["from"]) in (1, 2) for query, *_ in server.taken)
        assert sums(report("sent"), value="samples")["sixty"] == sums(report("parts"), value="samples")["sixty"]
        shutil.rmtree("parts")
        assert "with status 22" in rotate("true", flags=["--on-rotate", f"kprof-to-pyroscope {server.url}/no"]).stderr
