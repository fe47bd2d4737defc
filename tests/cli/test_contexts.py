"""Interrupts, idle time and virtual machines, in inputs whose stacks are known."""
import pathlib
import struct

import pytest

from harness import compile_text, kprof, report, run, sums
from page import perf_text

TIMER = ["asm_sysvec_apic_timer_interrupt", "sysvec_apic_timer_interrupt"]
# A thread, its frames in the kernel from the outside in, and how many samples.
STACKS = [
    (7, [], 40), (7, ["asm_exc_page_fault", "clear_page"], 4),
    (7, [TIMER[0], "irqentry_exit_to_user_mode", "schedule"], 6), (7, [*TIMER, "__do_softirq", "tick"], 15),
    (7, ["__do_softirq", "asm_common_interrupt", "handler"], 10),
    (0, ["do_idle", "native_safe_halt"], 18), (0, ["do_idle", "__schedule"], 2),
    (0, ["do_idle", *TIMER, "handle_softirqs", "tick"], 5)]
SHARES = {"task": 50, "softirq": 20, "hardirq": 10, "idle": 20}


@pytest.fixture
def machine():
    return perf_text(
        ("app" if tid else "swapper", tid, tid, step / 1000,
         [f"{name} ([kernel.kallsyms])" for name in reversed(frames)] + ["crunch (/bin/app)"] * (tid != 0))
        for tid, frames, count in STACKS for step in range(count))


def test_context_is_a_key_a_filter_and_part_of_the_heading(machine):
    assert sums(report(machine, "-s", "context"), "context") == SHARES
    assert sums(report(machine, "--context", "hardirq,softirq"), value="samples") == {"tick": 20, "handler": 10}
    heading = "Spent in: program 40.0%, kernel 10.0%, softirq 20.0%, hardirq 10.0%, idle 20.0%"
    assert heading in kprof("report", machine).stdout
    assert "there are task, softirq" in kprof("report", machine, "--context", "irq", status=2).stderr


@pytest.mark.parametrize("flags", [["--hide", "image:vmlinux"], ["--no-kernel-symbols"]])
def test_context_outlasts_the_names_that_it_came_from(machine, flags):
    assert sums(report(machine, "-s", "context", *flags), "context") == SHARES


def test_without_callers_context_is_said_to_be_in_doubt():
    lone = perf_text([("app", 7, 7, 0, ["tick ([kernel.kallsyms])"])])
    for flags in [["-s", "context"], ["--context", "softirq"]]:
        assert "100% of the samples are in the kernel without callers" in kprof("report", lone, *flags).stderr


def test_pictures_draw_an_interrupt_apart_from_the_task(machine, page):
    assert "<title>[softirq]\ncontext\n20.00%" in kprof("export", machine, "--format", "svg").stdout
    page.open("export", machine)
    assert [page.tooltip_at(across, row=1)[0] for across in (0.2, 0.95)] == ["app", "[hardirq]"]
    page.choose("#thread", "app")
    assert page.texts(".facts li")[-1] in kprof("report", machine, "--tid", 7).stdout
    page.visit_without_scripts("page.html")
    assert page.still_width("[softirq]") / page.still_width("app") == pytest.approx(20 / 50, abs=0.01)


def guest_samples(program, addresses):
    """A perf.data of a machine whose own process has `program` mapped over the same addresses."""
    def record(kind, flags, layout, *values):
        return struct.pack(f"<IHH{layout}", kind, flags, 8 + struct.calcsize(f"<{layout}"), *values)

    guest_kernel, guest_user = 4, 5
    pathlib.Path("guest.data").write_bytes(b"".join([
        b"PERFILE2", struct.pack("<Q", 16), record(64, 0, "IIQQQ32x", 0, 64, 0, 1000, 0x103),
        record(1, 2, "iiQQQ256s", 7, 7, 0x400000, 0x10000, 0, bytes(program)),
        *(record(9, guest_kernel, "QiiQ", address, 7, 7, 1000) for address in addresses),
        record(9, guest_user, "QiiQ", addresses[0], 7, 7, 1000)]))
    return "guest.data"


@pytest.fixture
def guest():
    program = compile_text("host", "KEEP void hot(void) {} int main(void) { hot(); }", "-no-pie")
    address = int(next(line for line in run("nm", program).stdout.splitlines() if line.endswith(" hot"))[:16], 16)
    return guest_samples(program, [address] * 3), address


def named(*arguments):
    result = report(*arguments)
    return {(row["image"], row["symbol"]): row["samples"] for row in result["rows"]}, " ".join(result["warnings"])


def test_a_guest_never_gets_the_hosts_names(guest):
    assert named(guest[0], "-p", ".")[0] == {("guest-vmlinux", "[unknown]"): 3, ("[guest user]", "[unknown]"): 1}
    assert "Spent in: guest kernel 75.0%, guest user 25.0%" in kprof("report", guest[0]).stdout


def test_a_vmlinux_whose_slide_is_unknown_is_unverified(guest):
    rows, warnings = named(guest[0], "--guest-vmlinux", "host")
    assert rows["guest-vmlinux", "hot"] == 3 and "names from host are unverified" in warnings


def test_a_listing_names_a_guests_modules_and_one_of_another_boot_nothing(guest):
    data, address = guest
    pathlib.Path("right").write_text(f"1000 T _text\r\n{address:x} t xmit\t[net]\r\n", encoding="utf-8-sig")
    assert named(data, "--guest-kallsyms", "right")[0]["guest-net.ko", "xmit"] == 3
    pathlib.Path("moved").write_text(f"1000 T _text\n{address + 0x200000:x} t xmit\n")
    rows, warnings = named(data, "--guest-kallsyms", "moved")
    assert rows["guest-vmlinux", "[unknown]"] == 3 and "moved is not used" in warnings
    assert "pids 7" in named(data, "--guest-kallsyms", "8:right")[1]
    assert "not a kallsyms listing" in kprof("report", data, "--guest-kallsyms", "host.c", status=2).stderr
