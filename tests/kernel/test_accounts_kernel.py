import pytest

from harness import info, missed, report, stacks, sums


def test_tasks_that_have_exited_are_not_blocked(accounts):
    waits = stacks(accounts / "dead.kprof", "-e", "off-cpu", count="weight")
    assert not any("do_task_dead_[k]" in stack for stack in waits)
    seconds = sums(report(accounts / "dead.kprof", "-e", "off-cpu"), "comm", "weight")
    assert seconds["brief"] < 1e9 < seconds["sleep"]


def test_elapsed_time_of_the_whole_system_adds_up_and_has_its_processes(accounts):
    trace = accounts / "wall.kprof"
    result = report(trace, "-e", "wall", "--view", "processes")
    assert result["weight"] == pytest.approx(info(trace)["runs"][0]["elapsed"], rel=0.02)
    assert "swapper" not in sums(result, "comm")
    by_name = {process["comm"]: process for process in result["processes"]}
    assert by_name["late"]["argv"] == ["./late", "/dev/null", "z700000"] and by_name["kthreadd"]["began_earlier"]
    assert by_name["late"]["end"] - by_name["late"]["start"] > 0.7 + by_name["late"]["cpu"] - 0.1


def test_a_thread_that_is_already_blocked_has_its_stack(accounts):
    result = report(accounts / "hung.kprof", "-e", "off-cpu")
    assert [row["wait"] for row in result["rows"]] == ["sleep"] and result["cut_stacks"] == 0
    assert any("hrtimer_nanosleep_[k]" in stack for stack in stacks(accounts / "hung.kprof", "-e", "off-cpu"))


def test_wait_ends_on_a_cpu_that_is_not_sampled(accounts):
    assert 0.4e9 < report(accounts / "one_cpu.kprof", "-e", "off-cpu", "-c", "late")["weight"] < 1.2e9


@pytest.mark.parametrize("name", ["interrupts", "interrupts_on_cpu"])
def test_time_with_interrupts_off_is_stated_as_that(accounts, name):
    said, account = accounts.step(name).err, info(accounts / f"{name}.kprof")["account"]
    assert "interrupts off" in said and "short processes" not in said and "raise -F" not in said
    # Of each 3 ms in the handler, one sample comes late and two never.
    assert missed(account)["interrupts"] > 0.15 * account["accounted"] / 1e9


@pytest.mark.parametrize("name", ["cycled", "woken_system", "woken_command"])
def test_cpu_is_sampled_when_it_returns(accounts, name):
    assert accounts.step(name).status == 0
    result = report(accounts / f"{name}.kprof", "-c", "late", "--cpu", 1)
    assert result["weight"] > 0.5e9 and sums(result)["perform"] > 0


def test_kernel_time_that_a_user_may_not_sample_is_stated_once(accounts):
    account = info(accounts / "user.kprof")["account"]
    assert missed(account)["refused_kernel"] > 0.8 * account["accounted"] / 1e9
    assert "kernel time is left out" in accounts.step("user").err and "sampling missed" not in accounts.step("user").err


def test_account_of_a_cgroup_is_the_cgroups_own(accounts):
    usage = dict(line.split() for line in accounts.step("cgroup_usage").out.splitlines())
    accounted = info(accounts / "cgroup.kprof")["account"]["accounted"]
    assert accounted / 1e3 == pytest.approx(int(usage["usage_usec"]), rel=0.1)
