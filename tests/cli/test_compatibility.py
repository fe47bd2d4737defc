"""The two promises. What is expected here may be added to, but never changed."""
import datetime
import json
import pathlib

import pytest

from harness import ROOT, kprof, report
from oracles import annotate

FIXTURES = sorted((ROOT / "tests/trace/fixtures").glob("*.kprof"))


def assert_includes(actual, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key in expected:
            assert_includes(actual[key], expected[key])
    elif isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_includes(*pair)
    else:
        assert actual == expected


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_released_traces_open_whole_with_the_same_content(fixture):
    kprof("info", "--check", fixture)
    expected = json.loads(fixture.with_suffix(".json").read_text())
    assert_includes(report(fixture, *expected["arguments"]), expected["report"])
    assert_includes(json.loads(kprof("info", "--format", "json", fixture).stdout), expected["info"])
    assert kprof("export", fixture, *expected["selection"]).stdout == fixture.with_suffix(".folded").read_text()


def test_a_scaled_event_of_format_2_5_stays_marked_when_merged_and_rewritten():
    fixtures = [ROOT / f"tests/trace/fixtures/{version}-generated.kprof" for version in ["2.5", "2.4"]]
    assert report(fixtures[0])["events"][0]["running_percent"] == 37.5
    kprof("export", *fixtures, "-o", "both.kprof")
    event = report("both.kprof")["events"][0]
    assert event["scaled"] and 37.5 < event["running_percent"] < 100


def test_timed_calls_and_running_code_of_format_2_4():
    fixture = ROOT / "tests/trace/fixtures/2.4-generated.kprof"
    assert_includes(report(fixture, "--view", "calls")["calls"], [
        {"image": "[bpf]", "symbol": "bpf_filter", "calls": 3, "unpaired": 1, "total": 500, "mean": 200, "p50": 200,
         "p90": 300, "p99": 300, "max": 300}])
    assert_includes(annotate("-i", fixture, "-e", "kmem:kmalloc", "bpf_filter")["functions"][0]["instructions"],
                    [{"text": "xor eax, eax", "samples": 0}, {"text": "jz 0x0", "samples": 1}])


def test_numbered_objects_of_two_recordings_stay_apart():
    rows = report(*[ROOT / "tests/trace/fixtures/2.4-generated.kprof"] * 2, "-e", "kmem:kmalloc", "-s", "lock")["rows"]
    assert {row["lock"]: row["samples"] for row in rows if "lock" in row} == {"#1": 3, "#1.2": 3}


@pytest.mark.parametrize("flags, complaint", [
    (["-s", "byts"], "did you mean bytes"), (["--weight", "byts"], "there are bytes, lock"),
    (["--weight", "lock"], "needs a number")])
def test_a_field_that_does_not_serve_is_an_error(flags, complaint):
    assert complaint in kprof("report", ROOT / "tests/trace/fixtures/2.4-generated.kprof", *flags, status=2).stderr


def test_there_is_a_fixture_of_the_format_that_is_written(trace):
    version = json.loads(kprof("info", "--format", "json", trace).stdout)["origins"][0]["format"].split()[1]
    assert any(path.name.startswith(f"{version}-") for path in FIXTURES)


def test_a_session_of_every_released_format_opens_whole(tmp_path):
    folder = tmp_path / "sessions/sessions/data/kept"
    folder.mkdir(parents=True)
    folder.parents[1].chmod(0o700)
    for number, fixture in enumerate(FIXTURES, 1):
        (folder / f"{number:06}.kprof").write_bytes(fixture.read_bytes())
    result = report("session:kept")
    assert result["complete"] and result["weight"] == sum(report(fixture)["weight"] for fixture in FIXTURES)


def test_a_trace_tells_its_events_kinds_and_its_epoch(trace):
    info = json.loads(kprof("info", "--format", "json", trace).stdout)
    started = datetime.datetime.fromisoformat(info["runs"][0]["started"]).timestamp()
    assert info["events"][0]["kind"] == "sampled" and -60 < info["runs"][0]["epoch"] / 1e9 - started < 1


def test_header_of_csv(trace):
    header = kprof("report", trace, "--children", "-g", "--format", "csv").stdout.splitlines()[0]
    assert header == "comm,image,symbol,space,samples,weight,percent,total_percent"


def has_keys(value, keys):
    return set(keys.split()) <= set(value)


def test_json_keys(trace):
    result = report(trace, "--children")
    assert has_keys(result, "schema event unit events samples weight lost cut_stacks complete warnings rows")
    assert has_keys(result["events"][0], "name samples weight") and result["schema"] == 1
    assert has_keys(result["rows"][0], "comm image symbol space samples weight percent total_percent")

    function = annotate("-i", trace)["functions"][0]
    assert has_keys(function, "symbol image samples lines instructions")
    assert has_keys(function["lines"][0], "file line samples")
    assert has_keys(function["instructions"][0], "address text samples file line")

    result = json.loads(kprof("diff", "--format", "json", trace, trace).stdout)
    assert has_keys(result, "schema verdict interleaved runs event unit total rows")
    assert has_keys(result["total"], "unit old new change_percent interval detectable_percent")
    assert has_keys(result["rows"][0], "image symbol old new change_percent interval verdict")


def test_exit_codes(trace, split):
    pathlib.Path("old").write_text("main;a 1000\nmain;b 1000\n")
    pathlib.Path("new").write_text("main;a 1000\nmain;b 9000\n")
    for status, arguments in [
        (0, ["--version"]),
        (0, ["diff", trace, trace]),
        (1, ["diff", "old", "new"]),
        (2, []),
        (2, ["report", "--format", "xml"]),
        (2, ["info", "missing"]),
        (3, ["report", trace, "-p", "/bin/true"]),
        (125, ["record"]),
        (126, ["record", "--", trace]),
        (127, ["record", "--", "missing"]),
        (130, ["record", "--", "/usr/bin/python3", "-c", "import os; os._exit(130)"]),
    ]:
        kprof(*arguments, status=status)
