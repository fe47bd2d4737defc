from harness import kprof, report, sums


def test_calls_are_counted_exactly_for_the_workload_alone(calls):
    assert calls.step("count").status == 0
    result = report(calls / "count.kprof")
    counted = [row for row in result["rows"] if "calls" in row]
    assert result["calls_exact"] and all(row["symbol"].startswith("vfs_") for row in counted)
    assert {row["comm"] for row in counted} == {"dd", "sh"}
    # dd writes three lines of its own.
    assert 50000 < sums(result, value="calls")["vfs_write"] <= 50006
    write, = (each for each in report(calls / "count.kprof", "--view", "arcs")["functions"]
              if each["symbol"] == "vfs_write")
    assert write["callers"][0]["symbol"] == "ksys_write" and write["callers"][0]["calls"] == write["calls"]
    for view in ["flat", "arcs", "gprof"]:
        assert str(write["calls"]) in kprof("report", calls / "count.kprof", "--view", view).stdout


def test_the_trampoline_of_counting_has_a_name(calls):
    result = report(calls / "count.kprof", "--children")
    assert not any("has no name" in warning for warning in result["warnings"])
    assert {row["symbol"] for row in result["rows"] if row["image"] == "[trampoline]"} == {"ftrace_trampoline"}


def test_module_functions_are_counted(calls):
    rows = report(calls / "module.kprof", "-d", "loop.ko")["rows"]
    assert [(row["symbol"], row["calls"]) for row in rows if "calls" in row] == [("lo_ioctl", 3)]


def test_lost_records_make_the_counts_lower_bounds(calls):
    result = report(calls / "overflow.kprof")
    assert not result["calls_exact"] and any("lower bounds" in warning for warning in result["warnings"])


def test_glob_that_matches_nothing_is_an_error(calls):
    assert calls.step("no_match").status == 125 and "vfs_write" in calls.step("no_match").err


def test_no_tracing_state_outlives_a_killed_recorder(calls):
    assert calls.step("killed").status == 137
    assert calls.step("tracing_after").out == calls.step("tracing_before").out


def test_tracepoints_are_listed_and_sampled(calls):
    assert "sched:sched_switch" in calls.step("list").out
    assert report(calls / "tracepoint.kprof")["weight"] == 100
