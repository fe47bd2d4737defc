"""What must hold for any profile. Hypothesis shrinks a failure to a small one."""
import collections
import csv
import io
import pathlib

import pytest
from hypothesis import HealthCheck, given, settings, strategies

from harness import ROOT, kprof, report, stacks, sums

NAMES = ["main", "parse", "eval", "f(int, char*)", "A<b>::c", "read_[k]", "héllo wörld", 'say "x"']
functions = strategies.sampled_from(NAMES)
profiles = strategies.dictionaries(
    strategies.lists(functions, min_size=1, max_size=7).map(tuple), strategies.integers(1, 1000), min_size=1, max_size=8
)
patterns = strategies.sets(functions, min_size=1, max_size=3)
seeded = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck.all()
)


def saved(profile):
    pathlib.Path("stacks").write_text("".join(f"{';'.join(stack)} {count}\n" for stack, count in profile.items()))
    return "stacks"


def plain(name):
    return name.removesuffix("_[k]")


def listed(names):
    return ",".join(sorted(map(plain, names)))


@seeded
@given(profiles, patterns)
def test_focus_and_exclude_split_the_profile_exactly(profile, names):
    inside, outside = (stacks(saved(profile), option, listed(names)) for option in ["--focus", "--exclude"])
    assert inside == {stack: count for stack, count in profile.items() if names & set(stack)}
    assert outside == {stack: count for stack, count in profile.items() if stack not in inside}


@seeded
@given(profiles, patterns)
def test_hiding_keeps_the_total_and_every_other_functions_total(profile, names):
    expected = collections.Counter()
    for stack, count in profile.items():
        expected[tuple(name for name in stack if name not in names) or ("[hidden]",)] += count
    assert stacks(saved(profile), "--hide", listed(names)) == expected
    before, after = (
        sums(report("stacks", "--children", *flags), value="total_weight") for flags in [[], ["--hide", listed(names)]]
    )
    assert all(after[name] == before[name] for name in before.keys() - set(map(plain, names)))


@seeded
@given(profiles)
def test_callers_add_up_to_the_total_and_name_no_function_twice(profile):
    for row in report(saved(profile), "--children", "-g")["rows"]:
        holding = {
            tuple(map(plain, stack)): count for stack, count in profile.items() if row["symbol"] in map(plain, stack)
        }
        expected = collections.Counter()
        for stack, count in holding.items():
            if stack[0] != row["symbol"]:
                expected[stack[stack.index(row["symbol"]) - 1]] += count
        assert row["total_weight"] == sum(holding.values())
        assert {node["symbol"]: node["weight"] for node in row["callers"] if node["depth"] == 0} == expected
        chain = [row["symbol"]]
        for node in row["callers"]:
            del chain[node["depth"] + 1:]
            assert node["symbol"] not in chain
            assert any((node["symbol"], chain[-1]) in zip(stack, stack[1:]) for stack in holding)
            chain.append(node["symbol"])


@pytest.mark.parametrize("name", ["copy.folded", "copy.kprof", "copy.pb.gz"])
@seeded
@given(profile=profiles)
def test_every_format_round_trips(name, profile):
    kprof("export", saved(profile), "-o", name)
    assert stacks(name) == profile
    lines = kprof("export", name).stdout.splitlines()
    assert [line.rpartition(" ")[0] + " " for line in lines] == sorted(";".join(stack) + " " for stack in profile)


@seeded
@given(patterns=strategies.sets(strategies.sampled_from(["sixty", "thirty", "ten"]), min_size=1))
def test_gmon_round_trips_to_the_nearest_tick(trace, split, patterns):
    kprof("export", trace, "-S", listed(patterns), "-o", "gmon.out")
    back, original = report("gmon.out", "--binary", split), report(trace, "-S", listed(patterns))
    assert sums(back, value="samples") == pytest.approx(sums(original, value="samples"), abs=1)


@seeded
@given(profiles)
def test_csv_holds_the_rows_of_json(profile):
    lines = csv.DictReader(io.StringIO(kprof("report", saved(profile), "--format", "csv").stdout))
    assert [(line["symbol"], int(line["weight"])) for line in lines] == [
        (row["symbol"], row["weight"]) for row in report("stacks")["rows"]
    ]


@pytest.mark.parametrize("event", ["cpu-clock", "off-cpu"])
@seeded
@given(microseconds=strategies.sets(strategies.integers(1, 1_500_000), min_size=1, max_size=3))
def test_time_windows_partition_the_profile(event, microseconds):
    fixture = ROOT / "tests/trace/fixtures/1.0-guest.kprof"
    edges = ["", *(f"{edge / 1e6:.6f}" for edge in sorted(microseconds)), ""]
    parts = collections.Counter()
    for window in zip(edges, edges[1:]):
        parts.update(stacks(fixture, "-e", event, "--time", ",".join(window), count="weight"))
    assert parts == stacks(fixture, "-e", event, count="weight")
