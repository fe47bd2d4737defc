#!/usr/bin/python3
"""Leaves `record -a --rotate` on in a guest, where processes, programs and stacks are always new. Its memory must level
off, and its parts must add up to the whole. Run it as root."""
import argparse
import os
import pathlib
import sys
import tempfile

from measuring import KPROF, ROOT, build, check, conclude, info, report, run

CHILDREN, CALLS = 10, 100
SCRIPT = """
cp ever_new /tmp
export work='for ((round = 0; SECONDS < {seconds}; round++)); do
    cp /tmp/ever_new /tmp/new$round && /tmp/new$round {children} 0.02 && rm /tmp/new$round
done; echo $round >rounds'
hook='cp "$KPROF_FILE" parts; own=/proc/$(cat /tmp/pid); echo $(grep VmRSS $own/status) $(ls $own/fd | wc -l) >>sizes'
{kprof} record -q -a -e cpu-clock/freq=499/,syscalls:sys_enter_getppid --rotate 10 -o /tmp/parts --keep 3 \\
    --on-rotate "$hook" -- bash -c 'echo $PPID >/tmp/pid; eval "$work"'
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = round(60 * parser.parse_args().minutes)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkdir("parts")
        build("ever_new.c", "ever_new", "-static")
        run(ROOT / "tests/kernel/guest", "--share", ".", "--ro", pathlib.Path(KPROF).parent, "--timeout", seconds + 300,
            "--", "bash", "-ec", SCRIPT.format(seconds=seconds, children=CHILDREN, kprof=KPROF), timeout=seconds + 400)

        sizes = [line.split() for line in pathlib.Path("sizes").read_text().splitlines()[:-1]]
        for title, values in [("MB", [int(size[1]) / 1000 for size in sizes]),
                              ("open files", [int(size[3]) for size in sizes])]:
            peaks = [max(values[len(values) * quarter // 4:len(values) * (quarter + 1) // 4]) for quarter in range(4)]
            check(f"{title}, the most in each quarter", ", ".join(f"{peak:.1f}" for peak in peaks),
                  peaks[3] <= 1.1 * peaks[1])

        rounds = int(pathlib.Path("rounds").read_text())
        calls = report("parts", "-e", "syscalls:sys_enter_getppid", "-c", "new*")
        check(f"calls of {rounds * CHILDREN} processes of {rounds} programs",
              f"{calls['samples']} of {rounds * CHILDREN * CALLS}", calls["samples"] == rounds * CHILDREN * CALLS)
        runs, whole = info("parts")["runs"], report("parts")
        gaps = sum(abs(after["epoch"] - each["epoch"] - each["elapsed"]) for each, after in zip(runs[1:], runs[2:]))
        check(f"time between {len(runs)} parts, and samples lost", f"{gaps} ns, {whole['lost']}",
              gaps == 0 and whole["lost"] == 0 and whole["complete"])
        covered = whole["weight"] / sum(each["elapsed"] for each in runs)
        check(f"{whole['samples']} samples, over the time on the clock", f"{covered:.1%}", 0.9 < covered < 1.01)
    return conclude()


if __name__ == "__main__":
    sys.exit(main())
