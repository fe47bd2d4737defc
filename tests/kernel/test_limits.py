import json
import re

import pytest

from harness import kprof, passes_through, report, share, stacks, sums


def predictions(guest, name):
    return {subject: answer == "yes" for answer, subject in
            re.findall(r"^(yes|no) +(.*)$", guest.step(f"{name}-doctor").out, re.MULTILINE)}


def assert_kernel_is_named(*arguments):
    reading = {stack: count for stack, count in stacks(*arguments, "-d", "vmlinux").items() if "read" in stack}
    assert share(reading, lambda stack: passes_through(stack, "vfs_read_[k]", "read_zero_[k]")) > 50


def test_paranoid_3_refuses_and_names_the_setting(limits):
    step = limits.step("paranoid3")
    assert step.status == 125 and "perf_event_paranoid is 3" in step.err
    assert not predictions(limits, "paranoid3")["Your own programs"]


def test_paranoid_2_gives_user_space_and_says_so(limits):
    result = report(limits / "paranoid2.kprof")
    assert set(sums(result, "space")) == {"user"} and "kernel time is left out" in result["warnings"][0]
    predicted = predictions(limits, "paranoid2")
    assert predicted["Your own programs"] and not predicted["Kernel time and --off-cpu"]
    assert limits.step("off_cpu2").status == 125 and "perf_event_paranoid=1" in limits.step("off_cpu2").err


def test_whole_system_is_refused_at_paranoid_1(limits):
    assert limits.step("system").status == 125 and not predictions(limits, "system")["The whole system (-a)"]
    assert predictions(limits, "system-lifted")["The whole system (-a)"]


@pytest.mark.parametrize("name", ["paranoid3", "paranoid2", "system", "restrict1", "restrict2"])
def test_the_remedy_works_and_the_doctor_predicts_it(limits, name):
    predicted = predictions(limits, f"{name}-lifted")
    assert predicted["Kernel time and --off-cpu"] and predicted["Kernel names"]
    assert_kernel_is_named(limits / f"{name}-lifted.kprof", "-c", "dd")


@pytest.mark.parametrize("name", ["restrict1", "restrict2"])
def test_hidden_kernel_is_one_row_until_it_is_fitted(limits, name):
    trace = limits / f"{name}.kprof"
    assert not predictions(limits, name)["Kernel names"]
    result = report(trace)
    assert [(row["image"], row["symbol"]) for row in result["rows"] if row["space"] != "user"] == [
        ("vmlinux", "[unknown]")]
    assert sum("kptr_restrict" in warning for warning in result["warnings"]) == 1
    addresses = sums(report(trace, "-d", "vmlinux", "-s", "address"), "address")
    assert all(int(address, 16) < 2**30 for address in addresses if address != "[unknown]")
    for source in [["-k", limits.files["VMLINUX"]], ["--kallsyms", limits / "kallsyms.out"]]:
        assert_kernel_is_named(trace, *source)
        assert "unverified" in kprof("report", trace, *source).stderr


@pytest.mark.parametrize("name", ["with_vmlinux", "with_kallsyms"])
def test_recording_takes_names_from_a_checked_file(limits, name):
    assert limits.step(name).status == 0
    assert_kernel_is_named(limits / f"{name}.kprof")


def test_list_from_another_boot_is_refused(limits):
    assert limits.step("other_boot").status == 125 and "since its last boot" in limits.step("other_boot").err


def test_locked_memory_limit_is_named_with_a_remedy_that_works(limits):
    assert limits.step("no_memory").status == 125 and "locked-memory" in limits.step("no_memory").err
    assert limits.step("memory_lifted").status == 0


def test_top_and_stat_give_a_user_the_remedy(limits):
    for step in map(limits.step, ["top", "stat"]):
        assert step.status == 125 and "sudo sysctl kernel.perf_event_paranoid=0" in step.err
    assert "kprof top -p PID" in limits.step("top").err
    assert limits.step("top-lifted").status == 0 and "cpu-clock" in limits.step("top-lifted").out


@pytest.mark.parametrize("paranoid", [2, 3])
def test_stat_shows_no_zero_for_what_a_user_may_not_count(limits, paranoid):
    result = json.loads(limits.step(f"stat{paranoid}").err)
    counters = {counter["event"]: counter for counter in result["counters"]}
    assert result["elapsed"]["mean"] > 2e8 and result["cpu"]["mean"] > 0
    assert counters["context-switches"]["state"] == "accounted" and counters["context-switches"]["mean"] >= 4
    assert counters["cpu-migrations"]["mean"] is None and "paranoid" in counters["cpu-migrations"]["reason"]
    faults = counters["page-faults"]
    assert faults["mean"] > 100 and (faults["lacks_kernel"] if paranoid == 2 else faults["state"] == "accounted")


@pytest.mark.parametrize("paranoid", [2, 3])
def test_the_doctors_remedies_work_in_a_container(limits, paranoid):
    said = limits.step(f"container{paranoid}-doctor").out
    assert "with sudo" not in said and all("` on the host" in line for line in said.splitlines() if "sysctl" in line)
    before, after = (predictions(limits, f"container{paranoid}{name}") for name in ["", "-lifted"])
    assert not any(before[subject] for subject in ["The whole system (-a)", "Kernel names", "Python functions"])
    assert {subject for subject in after if not after[subject]} == {"Hardware counters", "Kernel source lines"}
    assert_kernel_is_named(limits / "container.kprof", "-c", "dd")


def test_a_rootless_container_is_sent_to_the_host(limits):
    said = limits.step("rootless-doctor").out
    assert "--cap-add" not in said and "with sudo" not in said and "as root" not in said
    assert said.count("` on the host") == said.count("sudo sysctl") >= 3


def test_a_pmu_that_is_precise_only_for_whole_cpus(limits):
    assert "precision 2" in limits.step("ibs").err
    counts = stacks(limits / "ibs.kprof", "-S", "sixty")
    assert share(counts, lambda stack: passes_through(stack, "main", "work")) == 100
