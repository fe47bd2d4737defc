import json

import pytest

from harness import passes_through, report, share, stacks, sums


def loads(trace):
    return {comm for comm in sums(report(trace, "-S", "hot"), "comm")}


def test_saved_session_holds_only_what_ran_while_it_recorded(isolation):
    assert loads(isolation / "saved.kprof") == {"A"} and loads(isolation / "current.kprof") == {"C"}
    assert report(isolation / "saved.kprof")["complete"]


def test_data_accumulates_across_restarts_until_reset_and_survives_a_kill(isolation):
    assert loads(isolation / "accumulated.kprof") == {"C", "D"}
    assert loads(isolation / "survived.kprof") == {"E", "F"} and not report(isolation / "survived.kprof")["complete"]
    assert isolation.step("status_after_kill").out == "not running\n"


def test_two_starts_give_one_recorder(isolation):
    assert len(isolation.step("recorders").out.split()) == 1


@pytest.mark.parametrize("step", ["stranger_stop", "stranger_read"])
def test_second_user_can_neither_control_nor_read(isolation, step):
    assert isolation.step(step).status == 2 and "owner" in isolation.step(step).err


@pytest.mark.parametrize("step", ["outside", "inside", "cgroup"])
def test_container_is_named_from_its_own_files(isolation, step):
    assert isolation.step(step).status == 0
    counts = stacks(isolation / f"{step}.kprof", "-d", "app,contained,split")
    leaves = {"contained_sixty", "thirty", "ten"}
    assert share(counts, lambda stack: stack[-1] in leaves and passes_through(stack, "main", "work")) > 90
    assert not any("sixty" in stack for stack in counts)


def test_cgroup_without_the_controller_is_refused_with_the_remedy(isolation):
    step = isolation.step("bare_cgroup")
    assert step.status == 125 and "cgroup.subtree_control" in step.err


def test_reused_pid_keeps_each_programs_names(isolation):
    rows = report(isolation / "reused.kprof", "--pid", 5000, "-S", "*sixty")["rows"]
    assert {(row["comm"], row["symbol"]) for row in rows} == {("split", "sixty"), ("contained", "contained_sixty")}


@pytest.mark.parametrize("step, cpu", [("one_cpu", 1), ("offline", 0)])
def test_cpus_can_be_chosen_and_may_be_offline(isolation, step, cpu):
    assert isolation.step(step).status == 0
    assert set(sums(report(isolation / f"{step}.kprof", "-s", "cpu"), "cpu")) == {cpu}
    assert sums(report(isolation / f"{step}.kprof", "-d", "split"))["sixty"] > 20


def test_tasks_outside_the_pid_namespace_borrow_no_names(isolation):
    assert "outside the recorder's PID namespace" in isolation.step("namespace").err
    result = report(isolation / "namespace.kprof", "-s", "comm,symbol,space")
    rows = [row for row in result["rows"] if row["space"] == "user"]
    assert {row["symbol"] for row in rows if row["comm"] == "[outside]"} == {"[unknown]"}
    assert not any("sixty" in row["symbol"] for row in rows)
    assert any((row["comm"], row["symbol"]) == ("inside", "hot") for row in rows)


def test_idle_time_in_a_pid_namespace_stays_idle(isolation):
    assert set(sums(report(isolation / "idle_namespace.kprof", "-S", "*safe_halt,default_idle"), "comm")) == {"swapper"}


def test_procfs_of_another_pid_namespace(isolation):
    step = isolation.step("foreign_proc")
    assert step.status == 125 and "--mount-proc" in step.err
    assert report(isolation / "foreign_proc_command.kprof", "-d", "contained")["rows"][0]["symbol"] == "contained_sixty"


def test_top_and_stat_keep_to_a_cgroup(isolation):
    last = json.loads(isolation.step("top_cgroup").out.splitlines()[-1])
    assert sums(last).most_common(1)[0][0] == "contained_sixty" and "split" not in sums(last, "comm")
    counts = json.loads(isolation.step("stat_cgroup").err)
    # The program outside is busy throughout, and would double it.
    assert 0.9e9 < counts["cpu"]["mean"] < 1.05 * counts["elapsed"]["mean"]
