"""The formats for timeline viewers, read by speedscope's own importer, and the text of `perf script` as input."""
import base64
import collections
import json
import pathlib

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from harness import ROOT, build, kprof, needs_kernel, record, report, run, stacks, sums

SPEEDSCOPE = ROOT / "build/npm/node_modules/speedscope/dist/release/index.html"
needs_speedscope = pytest.mark.skipif(not SPEEDSCOPE.exists(), reason="scripts/test has not installed speedscope")
NANOSECONDS = {"nanoseconds": 1, "milliseconds": 1e6, "seconds": 1e9}


def seen_by_speedscope(browser, *arguments):
    """The self nanoseconds of each function in each profile, from what speedscope saves of the export that it read."""
    content = base64.b64encode(kprof("export", *arguments, text=False).stdout).decode()
    pathlib.Path("load.js").write_text(f"speedscope.loadFileFromBase64('exported', '{content}')")
    browser.get("about:blank")
    browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={pathlib.Path('load.js').resolve()}")
    wait = WebDriverWait(browser, 120, 0.05)
    button = wait.until(lambda _: browser.find_element(By.XPATH, "//div[text()='Export']"))
    browser.execute_script("""URL.createObjectURL = blob => { blob.text().then(text => window.saved = text); };
                              HTMLAnchorElement.prototype.click = () => {}; arguments[0].click()""", button)
    saved = json.loads(wait.until(lambda _: browser.execute_script("return window.saved")))
    profiles = []
    for profile in saved["profiles"]:
        times, stack, last = collections.Counter(), [], 0
        for event in profile["events"]:
            if stack:
                name = saved["shared"]["frames"][stack[-1]]["name"]
                times[name] += (event["at"] - last) * NANOSECONDS[profile["unit"]]
            stack = stack + [event["frame"]] if event["type"] == "O" else stack[:-1]
            last = event["at"]
        profiles.append(+times)
    return profiles


def steady_threads():
    """Two threads that are never idle, since speedscope weighs the samples of perf's text by the time between them."""
    lines = [f"app 7/{7 + thread} 5.{step:03}000: 1000000 cpu-clock:\n"
             f"\t 1 {name}+0x1 (/bin/app)\n\t 2 main (/bin/app)\n\n"
             for step in range(1000)
             for thread, name in enumerate(["ab"[step >= 300], "c"]) if step < 900 or not thread]
    pathlib.Path("steady").write_text("".join(lines))
    return "steady"


@needs_speedscope
@pytest.mark.parametrize("form, threads", [("speedscope", 2), ("perf-script", 2), ("firefox", 1)])
def test_speedscope_reads_each_export_and_agrees(browser, trace, form, threads):
    seen = seen_by_speedscope(browser, steady_threads(), "--format", form)
    assert seen == [pytest.approx(each, abs=1.01e6) for each in [{"a": 3e8, "b": 7e8}, {"c": 9e8}][:threads]]

    (seen,) = seen_by_speedscope(browser, trace, "--format", form)
    ours = sums(report(trace), value="weight")
    for name in ["sixty", "thirty", "ten"]:
        if form == "perf-script":
            # With the time in which the machine kept the program waiting.
            assert seen[name] > 0.95 * ours[name]
        else:
            assert seen[name] == pytest.approx(ours[name], rel=0.05 if form == "firefox" else 1e-9)


@needs_speedscope
@needs_kernel
@pytest.mark.parametrize("form", ["speedscope", "firefox"])
def test_a_wait_keeps_its_length(browser, phases, form):
    record(phases, "a100", "s300", flags=["--wall"])
    (seen,) = seen_by_speedscope(browser, "-e", "wall", "--format", form)
    blocked = report("-e", "wall", "-S", "[blocked]")["weight"]
    assert seen["[blocked]"] == pytest.approx(blocked, rel=0.02) and blocked > 0.29e9


def test_firefox_gets_every_thread_at_its_time():
    profile = json.loads(kprof("export", steady_threads(), "--format", "firefox").stdout)["profile"]
    assert profile["meta"]["interval"] == 1 and [thread["tid"] for thread in profile["threads"]] == [7, 8]
    thread = profile["threads"][0]
    leaves = [(time, thread["stringTable"][thread["frameTable"]["data"][thread["stackTable"]["data"][stack][1]][0]])
              for stack, time, _ in thread["samples"]["data"] if stack is not None]
    assert leaves == [(step, f"{'ab'[step >= 300]} (in app)") for step in range(1000)]


def test_script_is_read_back_whole(trace):
    text = kprof("script", trace).stdout
    assert text == kprof("export", trace, "--format", "perf-script").stdout
    pathlib.Path("text").write_text(text)
    assert stacks("text", count="weight") == stacks(trace, count="weight")
    keys = ["-s", "comm,pid,tid,cpu,space,image,symbol"]
    assert report("text", *keys)["rows"] == report(trace, *keys)["rows"]


def test_profiles_without_times_suit_speedscope_alone():
    pathlib.Path("stacks").write_text('main;a"\\ 3\nmain 1\n')
    for form in ["perf-script", "firefox"]:
        assert "no times" in kprof("export", "stacks", "--format", form, status=2).stderr
    saved = json.loads(kprof("export", "stacks", "--format", "speedscope").stdout)
    assert saved["profiles"][0]["weights"] == [3, 1] and saved["shared"]["frames"][1]["name"] == 'a"\\'


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")
    program = build("split.c", folder / "dd 1", "-fno-omit-frame-pointer")
    for name, flags in [("fp", "-g --sample-cpu"), ("flat", "-e page-faults"), ("dwarf", "--call-graph dwarf")]:
        run(*f"perf record --no-bpf-event -N -F 199 -e cpu-clock {flags}".split(), "-o", folder / name, program)
    return folder


@pytest.mark.parametrize("name, options", [
    ("fp", ""), ("flat", ""), ("dwarf", ""), ("dwarf", "--no-inline"), ("fp", "-G"),
    ("fp", "--header --ns -F +pid,+misc"),
    ("fp", "--show-mmap-events --show-task-events --reltime"), ("fp", "-F +srcline"), ("flat", "-F +srcline,+misc"),
    ("fp", "-F comm,tid,ip,sym"), ("fp", "-F ip,sym,dso"), ("fp", "-F comm,ip,sym"), ("fp", "-G -F ip,sym"),
    ("fp", "-F comm,pid,cpu,period,event,ip,sym"), ("flat", "-F comm,tid,period,event,ip,sym,dso"),
    ("fp", "--deltatime"), ("fp", "-F +insn"),
])
def test_the_text_of_perf_script_gives_the_shares_of_its_perf_data(recordings, name, options):
    pathlib.Path("text").write_text(run("perf", "script", "-i", recordings / name, *options.split()).stdout)
    has_events = "-F " not in options or "+" in options or "event" in options
    ours = report("text", *(["-e", "cpu-clock"] if has_events else []))
    theirs = report(recordings / name, "-e", "cpu-clock")
    assert ours["complete"] and ours["samples"] == theirs["samples"]
    for function in ["sixty", "thirty", "ten"]:
        assert sums(ours)[function] == pytest.approx(sums(theirs)[function], abs=1e-3) and sums(ours)[function] > 0
    if has_events:
        assert sorted(ours["events"], key=str) == sorted(theirs["events"], key=str)
    if has_events or "comm" in options:
        assert sums(ours, "comm")["dd 1"] > 95


SAMPLE = "tmux: server 12/13 [001] 7.000001: 5 cycles:u: \n"
STACK = ["\tffffffffc0a01000 xfs_log+0x1 ([xfs])\n", "\tffffffff81000010 vfs_write+0x10 ([kernel.kallsyms])\n",
         "\t            1010 get+0x10 (inlined)\n", "\t            1010 a::f(int) const+0x10 (/my app (deleted))\n",
         "\t            2000 [unknown] ([unknown])\n"]


@pytest.mark.parametrize("save", [
    str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16"), lambda text: text.expandtabs().encode(),
    lambda text: text.rstrip().encode("utf-8-sig"), lambda text: "\n".join(map(str.rstrip, text.split("\n"))).encode(),
], ids=["plain", "windows", "spaces", "no-last-line-end", "trimmed"])
def test_text_as_people_save_it(save):
    pathlib.Path("text").write_bytes(save((SAMPLE + "".join(STACK) + "\n") * 2))
    frames = ("tmux: server", "[unknown]", "a::f(int) const", "vfs_write_[k]", "xfs_log_[k]")
    assert stacks("text", count="weight") == {frames: 10}
    assert list(stacks("text", "--inline")) == [(*frames[:3], "get", *frames[3:])]
    result = report("text", "--children", "-s", "image,pid,tid,cpu")
    assert set(sums(result, "image")) == {"xfs.ko", "vmlinux", "my app", "[unknown]"} and result["unit"] == "cycles"
    assert [result["rows"][0][key] for key in ["pid", "tid", "cpu"]] == [12, 13, 1] and result["warnings"] == []


@pytest.mark.parametrize("damage, said", [
    (SAMPLE + STACK[1][:24], "cut short"), ("Warning: 5 out of order events\n", "left out line 8"),
    ("a 1 7.5: PERF_RECORD_LOST lost 40\n", "40 samples lost"),
])
def test_what_the_text_lacks_is_said(damage, said):
    pathlib.Path("text").write_text(SAMPLE + "".join(STACK) + "\n" + damage)
    result = report("text")
    assert result["samples"] == 1 and said in " ".join(result["warnings"])


def test_an_image_that_perf_left_out_is_said():
    pathlib.Path("text").write_text(SAMPLE + STACK[2] + STACK[4] + "\n")
    result = report("text")
    assert [(row["image"], row["symbol"]) for row in result["rows"]] == [("[unknown]", "get")]
    assert "--no-inline" in result["warnings"][0]


def test_the_vdso_is_no_program():
    pathlib.Path("text").write_text(SAMPLE + "\t 931 __vdso_time ([vdso])\n\n")
    assert "libraries 100.0%" in kprof("report", "text").stdout


def test_firefox_keeps_the_total_of_many_short_threads():
    pathlib.Path("text").write_text("".join(f"a {tid} 1.{tid:06}: 300000 wall: 1 f (x)\n" for tid in range(1, 101)))
    threads = json.loads(kprof("export", "text", "--format", "firefox").stdout)["profile"]["threads"]
    assert sum(stack is not None for thread in threads for stack, _, _ in thread["samples"]["data"]) == 30


@pytest.mark.parametrize("text", [
    "a 1 1.5: 9 e:  1010 f+0x1 (/bin/a) insn: 3d cf\n", "a 1 1.5: 9 e:  1010 f+0x1 (/bin/a) ABI:2    AX:0x1 \n",
    "a 1 1.5: 9 e:  1010 f+0x1 (/bin/a) 4K\n", "a 1 1.5: 9 e:                0 \n\t1010 f (/bin/a)\n\n",
    "#1 pool 1 1.5: 9 e: \n\t1010 f (/bin/a)\n\n",
], ids=["insn", "iregs", "page-size", "addr", "comment-like-name"])
def test_other_fields_dont_pass_for_a_frame(text):
    pathlib.Path("text").write_text(text * 2)
    result = report("text", "-s", "image,symbol")
    assert [(row["image"], row["symbol"], row["weight"]) for row in result["rows"]] == [("a", "f", 18)]
    assert result["warnings"] == []


@pytest.mark.parametrize("end, samples", [("spin", 2), ("sp", 1)])
def test_without_images_a_cut_name_is_still_left_out(end, samples):
    pathlib.Path("text").write_text(f"a 1 1.5: 9 e: \n\t1010 spin\n\na 1 1.6: 9 e: \n\t1010 {end}")
    result = report("text")
    assert sums(result, value="samples") == {"spin": samples} and result["complete"] == (samples == 2)


def test_times_before_the_first_are_not_taken_for_it():
    times = [*range(50, 99), *range(10, 50)]
    pathlib.Path("text").write_text("".join(f"a 1 {time}.0: 9 e: 1 f (x)\n" for time in times))
    assert "out of order" in report("text")["warnings"][0]
