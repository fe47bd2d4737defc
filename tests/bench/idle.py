"""Runs in a guest: `idle.py SECONDS RECORDER...` prints the recorder's milliseconds of CPU time by the time that it has
settled, and in that many seconds more."""
import pathlib
import signal
import subprocess
import sys
import time

SETTLING = 6


def used_by(process):
    threads = pathlib.Path(f"/proc/{process.pid}").glob("task/*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads)


with subprocess.Popen(sys.argv[2:]) as recorder:
    time.sleep(SETTLING)
    settled = used_by(recorder)
    time.sleep(float(sys.argv[1]))
    print(settled / 1e6, (used_by(recorder) - settled) / 1e6)
    recorder.send_signal(signal.SIGINT)
