"""Runs a program on a pseudo-terminal, and keeps what a terminal would show of it."""
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

ENTER, BACK, TAB, ESCAPE = "\r", "\x7f", "\t", "\x1b"
UP, DOWN, RIGHT, LEFT = "\x1bOA", "\x1bOB", "\x1bOC", "\x1bOD"
ALTERNATE_SCREEN, USUAL_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"


class Screen(pyte.Screen):
    """With the sequences of xterm that curses uses and pyte lacks."""
    latest = " "

    def draw(self, data):
        self.latest = data[-1:] or self.latest
        super().draw(data)

    def repeat(self, count=1):
        self.draw(self.latest * count)

    def scroll_from(self, row, count, step):
        place = self.cursor.y
        self.cursor.y = row
        for _ in range(count or 1):
            step()
        self.cursor.y = place

    def scroll_up(self, count=1):
        self.scroll_from(self.margins.bottom if self.margins else self.lines - 1, count, self.index)

    def scroll_down(self, count=1):
        self.scroll_from(self.margins.top if self.margins else 0, count, self.reverse_index)


class Stream(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "b": "repeat", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"repeat", "scroll_up", "scroll_down"}


def take_terminal():
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP]:
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    def __init__(self, *command, columns=80, rows=24, env=(), stdin=None, **options):
        self.master, self.device = os.openpty()
        self.screen = Screen(columns, rows)
        self.stream = Stream(self.screen)
        self.output = b""
        self.resize(columns, rows)
        self.first_modes = self.modes
        usual = {name: value for name, value in os.environ.items() if name not in ["NO_COLOR", "LINES", "COLUMNS"]}
        self.process = subprocess.Popen(
            [str(word) for word in command], stdin=self.device if stdin is None else stdin, stdout=self.device,
            stderr=self.device, env={**usual, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **dict(env)},
            start_new_session=True, preexec_fn=take_terminal, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            os.killpg(self.process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.process.wait()
        os.close(self.master)
        os.close(self.device)

    @property
    def modes(self):
        return termios.tcgetattr(self.master)

    @property
    def lines(self):
        rows = (self.screen.buffer[row] for row in range(self.screen.lines))
        return ["".join(row[column].data for column in range(self.screen.columns)).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def chosen(self):
        """What is in reverse video, below the tabs."""
        rows = (self.screen.buffer[row] for row in range(1, self.screen.lines))
        return "".join(row[at].data for row in rows for at in range(self.screen.columns) if row[at].reverse).strip()

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, seconds):
        """Returns whether anything came in that time."""
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        data = os.read(self.master, 1 << 16)
        self.output += data
        self.stream.feed(data)
        return True

    def until(self, wanted, seconds=60):
        """Waits for a screen that is whole and has the pattern, or passes the test. Returns the match."""
        holds = wanted if callable(wanted) else lambda: re.search(wanted, self.text, re.M)
        deadline = time.monotonic() + seconds
        while self.read(0.03) or not (found := holds()):
            assert time.monotonic() < deadline, f"the screen never had {wanted}:\n{self.text}"
        return found

    def press(self, keys, then=None):
        """Without a pattern, it waits for any change."""
        before = self.text, self.chosen
        os.write(self.master, keys.encode())
        return self.until(then or (lambda: (self.text, self.chosen) != before))

    def mouse(self, column, row, button=0, release_at=None):
        release = f"\x1b[<{button};{(column if release_at is None else release_at) + 1};{row + 1}m"
        return f"\x1b[<{button};{column + 1};{row + 1}M" + (release if button == 0 else "")

    def finish(self, keys="q"):
        """Returns the exit status, once the terminal is seen to be as it was."""
        os.write(self.master, keys.encode())
        self.until(lambda: self.process.poll() is not None)
        while self.read(0):
            pass
        assert self.modes == self.first_modes
        for begin, end in [(ALTERNATE_SCREEN, USUAL_SCREEN), (b"\x1b[?25l", b"\x1b[?25h"), (b"1000h", b"1000l")]:
            assert self.output.rfind(begin) <= self.output.rfind(end), end
        return self.process.returncode

    @property
    def farewell(self):
        return self.output.rpartition(USUAL_SCREEN)[2].decode()
