"""The time axis: -s time, the timeline, and traces that are read together."""
import json
import pathlib
import random

import pytest

from harness import kprof, needs_kernel, printed_phases, record, report, sums


def loaded_server(name, stalled=lambda thread, time: None, seconds=60):
    """The text of `perf script` for four busy threads. `stalled` gives a sample another function, or "" for none."""
    chance = random.Random(1)
    with open(name, "w") as text:
        for step in range(seconds * 800):
            thread, time = step % 4, step / 800
            function = stalled(thread, time)
            if function != "" and chance.random() < 0.9:
                function = function or chance.choice(["parse", "parse", "reply", "log"])
                text.write(f"worker 10/{11 + thread} {100 + time:.6f}: 5000000 cpu-clock: 1 {function} (/bin/server)\n")
    return name


def test_each_phase_is_at_its_time_to_one_interval(phases):
    printed = printed_phases(record(phases, "a400", "s300", "b300", "c200").stdout)
    result = report("-s", "time,symbol")
    step = result["interval"]
    assert step in (0.02, 0.05) and sum(row["weight"] for row in result["rows"]) == result["weight"]
    assert [row["time"] for row in result["rows"]] == sorted(row["time"] for row in result["rows"])
    leaders = {each["time"]: each["functions"][0]["symbol"]
               for each in report("--view", "timeline")["timeline"] if each["samples"] >= 10}
    for name, start, end in printed:
        times = [row["time"] for row in result["rows"] if row["symbol"] == name]
        assert all(start - step <= time <= end for time in times)
        inside = {leader for time, leader in leaders.items() if start <= time and time + step <= end}
        assert inside == (set() if name == "phase_s" else {name})


@pytest.mark.parametrize("stalled, kind, said", [
    (lambda thread, time: "" if 31.9 <= time < 32.1 else None, "lull", "a lull: "),
    (lambda thread, time: (thread < 2 and "rehash" or "") if 31.9 <= time < 32.1 else None, "burst", "burst of rehash"),
    (lambda thread, time: "" if thread == 2 and 31.9 <= time < 32.1 else None, "lull", "lull of worker 13"),
], ids=["all-blocked", "one-function", "one-thread"])
def test_a_short_stall_in_a_loaded_minute_stands_out(stalled, kind, said):
    trace = loaded_server("server.txt", stalled)
    (episode,) = report(trace, "--view", "timeline")["episodes"]
    assert (episode["start"], episode["end"]) == pytest.approx((31.9, 32.1), abs=0.03) and episode["kind"] == kind
    text = kprof("report", trace, "--view", "timeline").stdout
    assert said in text and f"{episode['start']:.2f},{episode['end']:.2f}" in text
    assert "\n" + " " * 31 + "^^\n" in text and text.count("worker 1") >= 4


def test_nothing_stands_out_of_a_steady_load():
    result = report(loaded_server("server.txt"), "--view", "timeline")
    assert result["episodes"] == [] and result["interval"] == 1 and len(result["timeline"]) == 60
    assert sorted(track["tid"] for track in result["tracks"]) == [11, 12, 13, 14]
    assert sum(each["weight"] for track in result["tracks"] for each in track["intervals"]) == result["weight"]


def test_a_window_gets_finer_intervals():
    result = report(loaded_server("server.txt", seconds=5), "--view", "timeline", "--time", "2,3")
    assert result["interval"] == 0.02 and [result["timeline"][i]["time"] for i in (0, -1)] == [2, 2.98]


@needs_kernel
def test_a_wait_has_its_part_in_each_interval(phases):
    ((_, start, end),) = printed_phases(record(phases, "s500", flags=["--off-cpu"]).stdout)
    result = report("-e", "off-cpu", "-s", "time", "--interval", 0.05, "--focus", "phase_s")
    inside = [row["weight"] for row in result["rows"] if start + 0.1 < row["time"] < end - 0.1]
    assert len(inside) >= 5 and set(inside) == {5e7} and result["samples"] == 1


@pytest.mark.parametrize("how", ["named", "reversed", "joined", "exported", "session"])
def test_traces_that_are_read_together_share_one_axis(phases, how):
    output = "".join(record(phases, f"{name}100", flags=["-o", name]).stdout for name in "ab")
    (_, _, end_of_a), (_, start_of_b, end_of_b) = printed_phases(output, "a", "b")
    traces = {"named": ["a", "b"], "reversed": ["b", "a"], "session": ["session:kept"]}.get(how, ["both"])
    pathlib.Path("both").write_bytes(pathlib.Path("b").read_bytes() + pathlib.Path("a").read_bytes())
    if how == "exported":
        kprof("export", "b", "a", "--format", "kprof", "-o", "both")
    folder = pathlib.Path("sessions/sessions/data/kept")
    folder.mkdir(parents=True)
    folder.parents[1].chmod(0o700)
    for number, name in enumerate("ab", 1):
        (folder / f"{number:06}.kprof").write_bytes(pathlib.Path(name).read_bytes())

    middle = (end_of_a + start_of_b) / 2
    whole, before, after = (sums(report(*traces, "--time", window), value="samples")
                            for window in ["0,", f",{middle}", f"{middle},{end_of_b + 0.01}"])
    assert (before["phase_a"], before["phase_b"]) == (whole["phase_a"], 0) and whole["phase_a"] > 0
    assert (after["phase_a"], after["phase_b"]) == (0, whole["phase_b"]) and whole["phase_b"] > 0


def test_traces_without_a_date_follow_one_another_and_say_so():
    result = report(loaded_server("a", seconds=2), loaded_server("b", seconds=1), "-s", "time", "--interval", 1)
    assert [row["time"] for row in result["rows"]] == [0, 1, 2] and "follows the others" in result["warnings"][0]


@pytest.mark.parametrize("arguments, cause", [
    (["stacks", "--view", "timeline"], "no times"),
    (["stacks", "-s", "time"], "no times"),
    (["server", "stacks", "--time", "0,1"], "stacks: its samples have no times"),
    (["server", "-s", "time", "--interval", "0.000001"], "limit of 100,000"),
    (["server", "-s", "time", "--interval", "0"], "at least"),
])
def test_what_cannot_be_shown_over_time_is_refused(arguments, cause):
    pathlib.Path("stacks").write_text("main;f 3\n")
    loaded_server("server", seconds=1)
    assert cause in kprof("report", *arguments, status=2).stderr


def test_names_in_the_picture_stay_text():
    lines = [f"a\x1b[31m {1 + n % 2} 1.{n:06}: 1 e: 1 f\x1b[2J (x)\n" for n in range(99)]
    pathlib.Path("text").write_text("".join(lines))
    for view in ["timeline", "processes"]:
        assert "\x1b" not in kprof("report", "text", "--view", view).stdout
        assert json.loads(kprof("report", "text", "--view", view, "--format", "json").stdout)["samples"] == 99


def test_the_pause_between_two_recordings_is_no_lull(phases):
    record(phases, "a700", flags=["-o", "first"])
    record(phases, "s300", flags=["-o", "between"])
    record(phases, "a700", flags=["-o", "second"])
    episodes = report("first", "second", "--view", "timeline")["episodes"]
    assert not any(each["start"] < 0.9 < each["end"] for each in episodes)
    assert "Nothing was recorded for" in kprof("report", "first", "second", "--view", "timeline").stdout


def test_a_last_sliver_gets_no_number_of_cpus():
    lines = [f"a 1 {step / 1000:.6f}: 1000000 cpu-clock: 1 f (x)\n" for step in range(1001)]
    pathlib.Path("text").write_text("".join(lines))
    text = kprof("report", "text", "--view", "timeline").stdout
    assert "0.98  2.00%  1.00  f" in text and "1.00  0.10%        f" in text


def test_waits_are_not_cut_into_endless_pieces():
    pathlib.Path("text").write_text("".join(f"a {tid} 1.0: 60000000000 off-cpu: 1 f (x)\n" for tid in range(1, 500)))
    assert "raise --interval" in kprof("report", "text", "-s", "time", "--interval", 0.001, status=2).stderr
