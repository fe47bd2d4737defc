"""CPU time is sampled or stated, with its true cause; blocked time is never more than there was."""
import os
import pathlib
import random
import shutil
import signal
import subprocess
import time

import pytest

from harness import KPROF, compile_text, info, kprof, missed, needs_kernel, record, report, run, sums


def true_time():
    return sum(map(int, pathlib.Path("ledger").read_text().split())) / 1e9


def not_of_load(warnings):
    """Other jobs on the machine may keep any command waiting."""
    return [warning for warning in warnings if "busy machine" not in warning]


def stolen_ticks():
    return int(pathlib.Path("/proc/stat").read_text().split()[8])


def record_unstolen(*command, **options):
    """Time that a hypervisor steals is sampled, and hides as much of a gap, so such a run is made again."""
    for _ in range(10):
        pathlib.Path("ledger").write_text("")
        before = stolen_ticks()
        result = record(*command, **options)
        if stolen_ticks() - before <= 1:
            break
    return result


def grow(choose, depth, short=None):
    """A script for tree.c. `short` bounds the number of short tasks that each long one starts."""
    script = f"s{choose.randint(150_000, 250_000)}"
    if choose.random() < 0.5:
        script += f"z{choose.randint(1000, 30_000)}"
    if short:
        for _ in range(choose.randint(*short)):
            script += choose.choice(["(s{})", "[s{}]", "{{s{}}}"]).format(choose.randint(300, 3000))
    for _ in range(choose.randint(1, 2) if depth else 0):
        opening, closing = choose.choice(["()", "[]", "{}", "<>"])
        script = opening + grow(choose, depth - 1, short) + closing + script
    return script


@needs_kernel
@pytest.mark.parametrize("seed", range(8))
def test_sampled_and_stated_time_add_up_in_a_random_tree(tree, seed):
    # At the low rate the noise is over 3% of a tree, so those trees lose far more than either.
    rate, short = (199, (10, 16)) if seed % 2 else (999, (0, 12))
    record_unstolen(tree, "ledger", grow(random.Random(seed), 2, short), flags=["-F", rate])
    result, account = report(), info()["account"]
    stated = sum(missed(account).values()) - max(account["sampled"] - account["accounted"], 0) / 1e9
    assert result["weight"] / 1e9 + stated == pytest.approx(true_time(), rel=0.03)
    if result["weight"] / 1e9 < 0.97 * true_time():
        assert ["short processes" in warning for warning in not_of_load(result["warnings"])] == [True]
        assert missed(account).most_common(1)[0][0] == "short_tasks"


@needs_kernel
@pytest.mark.parametrize("seed", range(4))
def test_tree_with_nothing_missing_gets_no_warning(tree, seed):
    record(tree, "ledger", grow(random.Random(seed), 2))
    result = report()
    assert not_of_load(result["warnings"]) == [] and result["weight"] / 1e9 > 0.97 * true_time()


@needs_kernel
@pytest.mark.parametrize("how", ["-D", "-p", "-t", "-p until it exits"])
def test_part_of_a_run_is_also_held_against_the_kernels_account(how):
    """Much of this program's time goes to switches, in which an event's own clock stands still too."""
    program = compile_text("app", """
        #include <stdio.h>
        #include <unistd.h>
        int main() {
            usleep(700000);
            while (cpu_seconds() < 1) usleep(20);
            puts("done"), fflush(stdout);
            usleep(200000), getchar();
        }""")
    if how == "-D":
        record(program, flags=["-D", 20], input="")
    else:
        target = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        recorder = subprocess.Popen([KPROF, "record", "-e", "cpu-clock", how[:2], str(target.pid)])
        target.stdout.readline()
        if "exits" not in how:
            recorder.terminate()
            recorder.wait()
        target.communicate(b"")
        assert recorder.wait() == 0
    account = info()["account"]
    assert account["accounted"] == pytest.approx(1e9, rel=0.1) and missed(account)["interrupts"] < 0.1


def test_short_processes_are_told_from_kernel_time_in_part_of_a_run(tree):
    record(tree, "ledger", "z50000" + "(s4000)z1000" * 150, flags=["-D", 1, "-F", 99, "--no-kernel"])
    assert missed(info()["account"]).most_common(1)[0][0] == "short_tasks"


@needs_kernel
def test_short_processes_are_the_one_cause_and_info_shows_the_account(tree):
    said = record(tree, "ledger", "s100000" + "(s5000)z2000" * 60, flags=["-F", 99]).stderr
    assert said.count("sampling missed") == 1 and "short processes" in said and "setuid" not in said
    assert missed(info()["account"])["short_tasks"] == pytest.approx(true_time() - report()["weight"] / 1e9, rel=0.15)
    assert "accounted by the kernel" in kprof("info").stdout and "not sampled: time of short" in kprof("info").stdout
    assert kprof("report", "kprof.data", "kprof.data").stderr.count("sampling missed") == 1
    kprof("export", "-o", "whole.kprof")
    kprof("export", "-o", "part.kprof", "-d", "tree", "--time", "0,0.05")
    for name in ["whole.kprof", "part.kprof"]:
        assert kprof("report", name).stderr.count("sampling missed") == 1


@pytest.fixture
def privileged(tree):
    shutil.copy(tree, "privileged")
    if os.geteuid() == 0:
        os.chown("privileged", 65534, -1)
    os.chmod("privileged", 0o4755 if os.geteuid() == 0 else 0o111)
    pathlib.Path("ledger").touch()
    os.chmod("ledger", 0o666)
    if os.statvfs(".").f_flag & os.ST_NOSUID and os.geteuid() == 0:
        pytest.skip("the folder for tests is mounted nosuid")
    return "./privileged"


@pytest.mark.parametrize("script", ["s200000", "(s200000)", "(s100000)[s100000]"])
def test_time_of_a_setuid_child_is_stated_under_its_name(tree, privileged, script):
    said = record_unstolen("sh", "-c", f"{tree} /dev/null s600000; {privileged} /dev/null '{script}'; true").stderr
    assert "setuid" in said and "(privileged)" in said and "short processes" not in said and "raise -F" not in said
    assert missed(info()["account"])["privileged"] == pytest.approx(0.2, abs=0.02)


def test_setuid_child_counts_only_for_the_time_that_is_sampled(tree, privileged):
    script = f"{privileged} /dev/null s100000; {tree} ledger z1000000s200000"
    assert "setuid" not in record("sh", "-c", script, flags=["-D", 900]).stderr
    record("sh", "-c", f"trap '' TERM; {privileged} /dev/null s1000000; true", flags=["--duration", 0.3])
    assert 0 < missed(info()["account"])["privileged"] < info()["runs"][0]["elapsed"] / 1e9 + 0.1


def test_thread_that_calls_exec_is_not_taken_for_setuid(tree):
    program = compile_text("app", """
        #include <pthread.h>
        #include <unistd.h>
        static void* replace(void* words) { execv(*(char**)words, words); return 0; }
        int main(int count, char** words) { pthread_t t; pthread_create(&t, 0, replace, words + 1); pause(); }""")
    record(program, tree, "ledger", "s300000")
    assert "privileged" not in missed(info()["account"])


def stop_all(account):
    for gap in account["missed"]:
        for process in gap["processes"]:
            os.kill(process["pid"], signal.SIGKILL)


def test_daemon_that_outlives_the_command_is_counted_until_then_and_named(tree):
    shutil.copy(tree, "server")
    command = f"./server /dev/null s20000000 >/dev/null 2>&1 & {tree} ledger s300000"
    said = record("sh", "-c", command, flags=["--repeat", 2]).stderr
    result = info()
    stop_all(result["account"])
    assert said.count("left processes running in the background (server)") == 1 and "sampling missed" not in said
    # The first run's server is still busy in the second, which doesn't sample it.
    assert sum(each["cpu_time"] for each in result["runs"]) == pytest.approx(report()["weight"], rel=0.05)
    assert sums(report(), "comm")["server"] > 10


def test_idle_helper_that_stays_is_listed_without_a_warning(tree):
    assert "the command left" not in record("sh", "-c", f"sleep 9 >/dev/null 2>&1 & {tree} ledger s300000").stderr
    account = info()["account"]
    stop_all(account)
    assert [(gap["cause"], process["comm"]) for gap in account["missed"] for process in gap["processes"]] == [
        ("left_asleep", "sleep")]


def test_helpers_that_end_with_the_command_get_no_warning():
    script = "import multiprocessing as m; m.set_start_method('spawn'); p = m.Pool(2); p.map(abs, [1, 2]); p.close()"
    assert "the command left" not in record("/usr/bin/python3", "-c", script).stderr


def test_a_helper_that_waits_for_the_disk_as_it_ends_gets_no_warning():
    # The parent of a vfork is in the same state as a process that waits for the disk.
    helper = compile_text("helper", """
        #include <unistd.h>
        int main(void) {
            int ends[2];
            char nothing;
            if (pipe(ends) != 0 || fork() != 0) return 0;
            close(ends[1]);
            if (read(ends[0], &nothing, 1) == 0 && vfork() == 0) usleep(100000);
            _exit(0);
        }""")
    assert "the command left" not in record(helper).stderr


def test_orphans_of_an_earlier_runs_daemon_are_not_charged_to_a_later_run(tree):
    daemon = f"for i in $(seq 15); do ({tree} /dev/null s30000 &); sleep 0.05; done"
    record("sh", "-c", f"mkdir once 2>/dev/null && {{ ({daemon}) & exit 0; }}; {tree} ledger s100000z500000",
           flags=["--repeat", 2])
    assert info()["runs"][1]["cpu_time"] / 1e9 == pytest.approx(true_time(), rel=0.2)


def test_children_from_before_kprof_was_started_are_not_the_commands(tree):
    run("sh", "-c", f"{tree} /dev/null s200000 & exec {KPROF} record -e cpu-clock -- {tree} ledger s200000z500000")
    assert info()["runs"][0]["cpu_time"] / 1e9 == pytest.approx(true_time(), rel=0.05)


@pytest.mark.parametrize("script, warns", [("((s9000000))", True), ("(z9000000)s9000000", False)])
def test_attaching_tells_of_children_that_do_the_work(tree, script, warns):
    parent = subprocess.Popen([tree, "ledger", script], start_new_session=True)
    try:
        time.sleep(0.3)
        said = kprof("record", "-p", parent.pid, "--duration", 0.5).stderr
        assert ("child processes that were already running" in said) == warns
        if warns:
            advised = said.split("add them to -p: ")[1].split()[0]
            said = kprof("record", "-p", f"{parent.pid},{advised}", "--duration", 0.5).stderr
            assert "child" not in said and report()["samples"] > 50
    finally:
        os.killpg(parent.pid, signal.SIGKILL)
        parent.wait()


def test_mode_that_was_left_out_on_purpose_gets_no_warning():
    said = record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200", flags=["--no-kernel"]).stderr
    account = info()["account"]
    assert "sampling missed" not in said and missed(account)["left_out"] > 0.8 * account["accounted"] / 1e9


@needs_kernel
def test_event_that_is_given_twice_in_different_ways_is_kept_twice():
    kprof("record", "-e", "page-faults:1:0:1:0,page-faults:1:0:0:1,page-faults:5,page-faults:5", "--", "ls")
    events = {event["name"]: event for event in info()["events"]}
    assert list(events) == ["page-faults:k", "page-faults:u", "page-faults"]
    assert events["page-faults:u"]["samples"] == report("-e", "page-faults:u")["samples"] > 0


PING_PONG = """
    #include <pthread.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <unistd.h>
    static int there[2], back[2];
    static void* echo(void* unused) {
        for (char c; read(there[0], &c, 1) == 1 && write(back[1], &c, 1) == 1;) {}
        return 0;
    }
    KEEP void* sleeper(void* unused) { usleep(1000000); return 0; }
    int main(int count, char** words) {
        pthread_t threads[2];
        char c = 0;
        if (pipe(there) || pipe(back)) return 1;
        pthread_create(&threads[0], 0, sleeper, 0);
        pthread_create(&threads[1], 0, echo, 0);
        usleep(100000);
        kill(getppid(), SIGSTOP);
        for (int i = atoi(words[1]); i > 0 && write(there[1], &c, 1) == 1 && read(back[0], &c, 1) == 1; --i) {}
        SPIN(0.6);
        kill(getppid(), SIGCONT);
        pthread_join(threads[0], 0);
    }"""


@needs_kernel
@pytest.mark.parametrize("turns", [50, 60000])
def test_lost_records_add_no_blocked_time(turns):
    # With smaller rings a busy machine loses the sleeper's stack, or fills the ring of switches with preemptions.
    said = record(compile_text("app", PING_PONG), turns, flags=["--off-cpu", "-m", 1024]).stderr
    blocked, elapsed = sums(report("-e", "off-cpu", "-s", "tid"), "tid", "weight"), info()["runs"][0]["elapsed"]
    assert "lost" in said and blocked[min(blocked)] < elapsed - 0.6e9
    if turns == 50:
        assert report("-e", "off-cpu", "--focus", "sleeper")["weight"] == pytest.approx(1e9, rel=0.1)
    assert ("blocked time is a lower bound" in said) == (turns > 50)


@needs_kernel
def test_wait_ends_with_the_recording_though_the_command_lingers():
    record("sh", "-c", "trap '' TERM; exec sleep 1.5", flags=["--off-cpu", "--duration", 0.3])
    assert 0.1e9 < report("-e", "off-cpu")["weight"] <= info()["runs"][0]["elapsed"]
