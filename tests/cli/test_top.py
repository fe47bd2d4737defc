import json
import os
import pathlib
import re
import signal
import subprocess
import time

import pytest

from harness import KPROF, assert_split, build, compile_text, kprof, processes_with, report, run, sums
from harness import wait_until
from terminal import BACK, ENTER, Terminal
from test_browse import assert_as_reported, branches, functions

TIMER = ["-e", "cpu-clock"]


def top(*arguments, **options):
    return Terminal(KPROF, "top", *TIMER, "--delay", 0.1, *arguments, **{"columns": 100, "rows": 30, **options})


def reports(*arguments, **options):
    return list(map(json.loads, kprof("top", *TIMER, "--format", "json", *arguments, **options).stdout.splitlines()))


def shares(terminal):
    return {name: float(own) for name, own, _ in functions(terminal)}


def samples(terminal):
    return int(re.match(r"[\d,]*", terminal.lines[2])[0].replace(",", "") or 0)


@pytest.fixture(scope="module")
def switching(tmp_path_factory):
    """`rising` has a quarter of its time; with the file `switch`, three quarters; and with `only`, all."""
    return compile_text(tmp_path_factory.mktemp("switching") / "switching", """
        #include <unistd.h>
        KEEP void falling(double seconds) { SPIN(seconds); }
        KEEP void rising(double seconds) { SPIN(seconds); }
        KEEP void serve(double share) { rising(0.02 * share); if (access("only", F_OK)) falling(0.02 * (1 - share)); }
        int main(void) { while (access("end", F_OK)) serve(access("switch", F_OK) ? 0.25 : 0.75); return 7; }
    """)


def test_the_frozen_screen_is_what_is_saved(switching):
    with top("--window", 100, "--", switching) as terminal:
        terminal.until(lambda: samples(terminal) > 1000)
        terminal.press(" ", "FROZEN")
        assert shares(terminal)["falling"] == pytest.approx(75, abs=6)
        frozen = functions(terminal)
        terminal.press("S" + ENTER, "Saved top.kprof")
        assert functions(terminal) == frozen
        assert_as_reported(terminal, "top.kprof")
        terminal.press(ENTER, "← serve")
        assert branches(terminal, "←") == {"serve": shares(terminal)["falling"]}
        before = samples(terminal)
        terminal.press(" ", lambda: samples(terminal) > before + 200 and "live" in terminal.lines[0])
        assert branches(terminal, "←") == {"serve": shares(terminal)["falling"]}
        assert terminal.finish() == 0
    assert not processes_with(str(switching))


def test_old_samples_fade_and_the_cursor_stays_on_its_function(switching):
    with top("--", switching) as terminal:
        terminal.until(lambda: list(shares(terminal))[:2] == ["falling", "rising"] and samples(terminal) > 100)
        terminal.press("g" + ENTER, lambda: terminal.chosen.endswith("▾ falling"))
        pathlib.Path("switch").touch()
        terminal.until(lambda: shares(terminal).get("rising", 0) > 65)
        assert list(shares(terminal))[0] == "rising" and terminal.chosen.endswith("▾ falling")
        pathlib.Path("only").touch()
        terminal.until("The chosen row has no samples now")
        assert "falling" not in terminal.text and not terminal.chosen
        terminal.press("f", "choose a row first")
        pathlib.Path("only").unlink()
        terminal.until(lambda: terminal.chosen.endswith("▾ falling"))


def test_zero_forgets_at_once(switching):
    with top("--window", 1000, "--", switching) as terminal:
        terminal.until("falling")
        pathlib.Path("only").touch()
        count = samples(terminal)
        terminal.until(lambda: samples(terminal) > count + 300)
        assert "falling" in terminal.text
        terminal.press("z", lambda: "falling" not in terminal.text and "rising" in terminal.text)


def test_the_flame_graph_and_the_code_are_live(switching):
    with top("--view", "flame", "--", switching, env={"NO_COLOR": "1"}) as terminal:
        terminal.until(r"▏falling_{55}")
        pathlib.Path("switch").touch()
        terminal.until(r"▏rising_{55}")
        terminal.press(f"/rising{ENTER}a", r"void rising\(double")
        counts = set()
        terminal.until(lambda: counts.add(re.search(r"in switching: (\d+)", terminal.text)[1]) or len(counts) > 1)


def test_a_range_holds_the_picture_until_it_is_left(switching):
    with top("--", switching) as terminal:
        terminal.until(lambda: samples(terminal) > 100)
        terminal.press("rL" + ENTER, "FROZEN")
        terminal.press(BACK, "live")


def test_the_screen_outlasts_the_command_whose_output_comes_afterwards(switching):
    with top("--", "sh", "-c", f"echo said-$((1 + 1)); echo complained >&2; read line; {switching}") as terminal:
        terminal.until("falling")
        pathlib.Path("end").touch()
        terminal.until("ended with status 7")
        assert "falling" in terminal.text and b"said-2" not in terminal.output
        terminal.press("O", "^said-2\ncomplained$")
        assert terminal.finish() == 7 and "said-2\r\ncomplained" in terminal.farewell


def test_a_running_process_is_left_running(switching):
    with subprocess.Popen([switching]) as process:
        try:
            with top("-p", process.pid, "--iterations", 5) as terminal:
                assert terminal.finish("") == 0 and "▸ falling" in terminal.farewell
            assert process.poll() is None
        finally:
            process.kill()


def test_without_a_terminal_it_prints_tables(split):
    text = kprof("top", *TIMER, "--delay", 0.2, "--iterations", 3, "--", "sh", "-c", f"echo own; exec {split} 100")
    assert len(re.findall(r"^From [\d.]+ to [\d.]+ s$", text.stdout, re.M)) == 3 and "sixty" in text.stdout
    assert "own" in text.stderr and "\x1b" not in text.stdout
    with Terminal(KPROF, "top", "--stdio", "--", split, 0.1) as terminal:
        assert terminal.finish("") == 0 and "sixty" in terminal.text and b"1049h" not in terminal.output


def test_each_line_of_json_is_a_report_of_its_stretch_of_the_trace(split):
    lines = reports("--delay", 0.2, "--window", 100, "-o", "kept", "--", split, 1)
    assert_split(sums(lines[-1]))
    assert lines[-1]["rows"] == report("kept")["rows"] and lines[-1].keys() >= report("kept").keys()
    for line in reports("--delay", 0.1, "--window", 0.25, "-o", "kept", "--", split, 1):
        assert line["until"] - line["from"] < 0.2501
        expected = report("kept", "--time", f"{line['from']:.6f},{line['until']:.6f}")
        # A sample can reach its ring a moment after its time.
        assert line["samples"] == pytest.approx(expected["samples"], abs=3)


def test_with_zero_each_sample_is_in_one_update(split):
    lines = reports("--delay", 0.3, "--zero", "-o", "kept", "--", split, 1)
    left_out = any("left out" in warning for line in lines for warning in line["warnings"])
    assert len(lines) > 1 and (left_out or sum(line["samples"] for line in lines) == report("kept")["samples"])


def calls_of_many_stacks(count):
    """By the program's own rule, since a recording of it may have lost or cut a stack."""
    def scramble(value):
        value = (value ^ value >> 31) * 0x9e3779b97f4a7c15 % 2**64
        return (value ^ value >> 29) * 0xd6e8feb86659fd93 % 2**64 >> 40

    calls = set()
    for stack in range(count):
        path = ["_start", "__libc_start_main", "__libc_start_call_main", "main"]
        for depth in range(16 + scramble(stack) % 16):
            family = stack >> (17 - depth) if depth < 15 else stack
            path.append(f"step_{scramble(family << 5 | depth) % 1000:03}")
        calls.update(zip(path, path[1:]))
    return calls


def test_forgetting_old_stacks_and_threads_keeps_the_rest_right():
    program = build("many_stacks.c", "many_stacks")
    command = ["sh", "-c", f"for i in $(seq 1500); do {program} 3 1; done; {program} 20000 10"]
    flags = ["-e", "page-faults", "-c", 1, "-m", 8192, "--call-graph", "dwarf,4096"]
    calls = calls_of_many_stacks(20000)
    lines = kprof("top", *flags, "--delay", 0.05, "--view", "tree", "--format", "json", "--window", 0.05, *command)
    checked = 0
    for line in map(json.loads, lines.stdout.splitlines()):
        assert {row["comm"] for row in line["rows"] if row["symbol"].startswith("step_")} <= {"many_stacks"}
        path = []
        for node in line["tree"]:
            path[node["depth"]:] = [node["symbol"]]
            if node["samples"] and node["symbol"].startswith("step_") and "[cut]" not in path:
                assert set(zip(path, path[1:])) <= calls and "main" in path
                checked += 1
    assert checked > 1000


def test_it_ends_when_nobody_reads(split):
    assert "From" in run("sh", "-c", f"{KPROF} top --delay 0.05 -- {split} 100 | head -n 1", timeout=60).stdout


def test_statuses_and_refusals(split):
    kprof("top", "--", "sh", "-c", "exit 3", status=3)
    assert "not found" in kprof("top", "--", "no-such-program", status=127).stderr
    assert re.search("record --wall|permission", kprof("top", "-e", "off-cpu", "--", split, status=125).stderr)
    assert "at least" in kprof("top", "--delay", 0, "--", split, status=125).stderr
    assert "no process" in kprof("top", "-p", 2**22 + 1, status=125).stderr


def test_time_that_has_no_samples_is_said_while_it_runs_and_after(split):
    with subprocess.Popen(["sh", "-c", f"{split} 100.25; true"], start_new_session=True) as parent:
        try:
            wait_until(lambda: len(processes_with(f"{split} 100.25")) == 2)
            with top("-p", parent.pid) as terminal:
                terminal.until(r"! sampling missed about \d+% .*children")
                assert terminal.finish() == 0 and "-p" in terminal.farewell and "split" in terminal.farewell
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


def test_ctrl_c_also_ends_a_command_that_ignores_it(split):
    with top("--", "sh", "-c", f"trap '' INT; exec {split} 100") as terminal:
        terminal.until("sixty")
        assert terminal.finish("\x03") == 0


def test_an_unknown_terminal_gets_tables(split):
    with top("--", split, 0.1, env={"TERM": "no-such-terminal"}) as terminal:
        assert terminal.finish("") == 0 and b"terminfo has no terminal" in terminal.output and "sixty" in terminal.text


def test_the_command_of_a_kept_recording_names_its_stretch(switching):
    with top("-o", "kept", "--window", 0.5, "--", switching) as terminal:
        terminal.until(r"last 0.5 s[\s\S]*falling")
        terminal.press(" c", "printed again")
        shown = samples(terminal)
        assert terminal.finish() == 0
        words = re.search(r"kprof report (.*)\r$", terminal.farewell, re.M)[1].split()
    assert report(*words)["samples"] == pytest.approx(shown, abs=3)


def test_being_stopped_is_named_as_the_cause_of_losses(switching):
    with top("--window", 100, "--", switching) as terminal:
        terminal.until("falling")
        terminal.process.send_signal(signal.SIGSTOP)
        time.sleep(1.2)
        terminal.process.send_signal(signal.SIGCONT)
        terminal.until("! kprof was stopped")
