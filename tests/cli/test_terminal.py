"""How browse and top treat the terminal."""
import os
import pathlib
import re
import signal
import subprocess

import pytest

from harness import KPROF, kprof, run, wait_until
from terminal import ENTER, TAB, Terminal

VERBS = pytest.mark.parametrize("verb", ["browse", "top"])


@pytest.fixture
def start(trace, split):
    def start(verb, **options):
        arguments = [trace] if verb == "browse" else ["-e", "cpu-clock", "--delay", 0.1, "--", split, 100]
        terminal = Terminal(KPROF, verb, *arguments, **options)
        terminal.until("sixty")
        return terminal
    return start


def test_without_a_terminal_browse_says_what_to_run(trace):
    for words in [["browse"], ["report", "--tui"], ["browse", "--diff", trace], ["diff", "--tui", trace]]:
        result = kprof(*words, trace, status=2)
        assert "not a terminal" in result.stderr and not result.stdout
    for name, message in [("dumb", "TERM"), ("no-such-terminal", "terminfo")]:
        with Terminal(KPROF, "browse", trace, env={"TERM": name}) as terminal:
            assert terminal.finish("") == 2 and message in terminal.text


def test_an_unreadable_trace_never_takes_the_screen():
    with Terminal(KPROF, "browse", "missing") as terminal:
        assert terminal.finish("") == 2 and "cannot read missing" in terminal.text and b"1049h" not in terminal.output


@VERBS
@pytest.mark.parametrize("way", ["q", "\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGUSR1])
def test_the_terminal_is_restored_on_every_way_out(start, verb, way):
    with start(verb) as terminal:
        assert terminal.modes != terminal.first_modes
        if not isinstance(way, str):
            terminal.process.send_signal(way)
        status = terminal.finish(way if isinstance(way, str) else "")
    number = signal.SIGINT if way == "\x03" else way
    assert status in ([0] if way == "q" else [-number, 128 + number])


@VERBS
def test_it_ends_when_the_terminal_goes_even_under_nohup(trace, split, verb):
    arguments = [trace] if verb == "browse" else ["--", split, 100]
    with Terminal("sh", "-c", 'trap "" HUP; exec "$@"', "-", KPROF, verb, *arguments) as terminal:
        terminal.until("sixty")
        os.dup2(terminal.device, terminal.master)
        assert terminal.process.wait(60) == 0


@VERBS
def test_every_view_follows_the_size(start, verb):
    with start(verb) as terminal:
        for view in "12345":
            os.write(terminal.master, view.encode())
            for columns, rows in [(200, 60), (20, 5), (1, 1), (50, 12), (80, 24)]:
                terminal.resize(columns, rows)
                terminal.screen.reset()
                terminal.process.send_signal(signal.SIGWINCH)
                if columns >= 80:
                    terminal.until(lambda: terminal.lines[-1].find("q quit") == columns - 7)
                else:
                    terminal.until({20: "Too small", 1: "…", 50: "Functions"}[columns])
        assert terminal.finish() == 0


def test_the_mouse(start):
    with start("browse") as terminal:
        row = next(number for number, line in enumerate(terminal.lines) if line.endswith("thirty"))
        terminal.press(terminal.mouse(50, row), lambda: terminal.chosen.endswith("thirty"))
        terminal.press(terminal.mouse(50, row), "← work")
        terminal.press(terminal.mouse(50, row, button=64), lambda: terminal.chosen.endswith("sixty"))
        terminal.press(terminal.mouse(terminal.lines[0].index("Flame"), 0), "^Total")
        row, line = next(each for each in enumerate(terminal.lines) if "▏thirty" in each[1])
        terminal.press(2 * terminal.mouse(line.index("thirty"), row), "zoom thirty")


def colours(terminal):
    return {(cell.fg, cell.bg) for row in terminal.screen.buffer.values() for cell in row.values() if cell.data.strip()}


def luminance(colour):
    parts = [int(colour[at:at + 2], 16) / 255 for at in [0, 2, 4]]
    return sum(weight * ((part + 0.055) / 1.055) ** 2.4 for weight, part in zip([0.2126, 0.7152, 0.0722], parts))


def contrast(a, b):
    """As the Web Content Accessibility Guidelines define it."""
    darker, lighter = sorted(map(luminance, [a, b]))
    return (lighter + 0.05) / (darker + 0.05)


def test_colours_read_on_light_and_dark_terminals(start):
    with start("browse") as terminal:
        seen = set()
        for keys in [ENTER, "a", "3", "/ten" + ENTER]:
            terminal.press(keys)
            seen |= colours(terminal)
    assert len(seen) > 5
    for text, ground in seen - {("default", "default")}:
        assert all(contrast(text, each) >= 3 for each in (["ffffff", "000000"] if ground == "default" else [ground]))


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "vt220"}])
def test_without_colour_the_cursor_and_the_boxes_still_show(start, env):
    with start("browse", env=env) as terminal:
        assert terminal.chosen.endswith("sixty")
        terminal.press(2 * TAB, r"▏sixty_+▏")
        assert colours(terminal) == {("default", "default")}


def test_a_locale_without_unicode_gets_ascii():
    pathlib.Path("names").write_text("main;größe;日本語 5\n")
    with Terminal(KPROF, "browse", "names", env={"LC_ALL": "C"}) as terminal:
        terminal.until(r"\+ gr\?\?e")
        for keys in [ENTER, TAB, TAB, "?"]:
            terminal.press(keys)
        assert terminal.finish() == 0 and terminal.output.isascii()


def test_names_stay_text():
    evil = "evil\x1b]0:title\x07\x1b[2J\x9b31m\u202e\x08"
    pathlib.Path(f"a{evil}").write_text(f"main;{evil};日本語 5\nmain;e\u0301 1\n")
    with Terminal(KPROF, "browse", f"a{evil}") as terminal:
        terminal.until("▸ 日本語")
        for keys, then in [(ENTER, "← evil"), ("jf", "focus evil"), ("a", "cannot annotate"),
                           ("3", "▏evil"), ("c", "printed")]:
            terminal.press(keys, then)
        assert terminal.finish() == 0
    assert not re.search("\x1b]|\x07|\x9b|\u202e|\x1b\\[2J.31m", terminal.output.decode())
    assert "evil ]0:title  [2J 31m" in terminal.farewell


def test_a_slow_load_shows_progress_and_can_be_interrupted():
    with Terminal(KPROF, "browse", "-", stdin=subprocess.PIPE) as terminal:
        terminal.until(r"reading .*\d s; Ctrl-C gives up")
        assert terminal.finish("\x03") == -signal.SIGINT


@VERBS
def test_ctrl_z_and_fg_in_tmux(trace, split, verb):
    def tmux(*words):
        return run("env", "LC_ALL=C.UTF-8", "tmux", "-u", "-S", "socket", "-f", "/dev/null", *words).stdout

    def type_until(keys, pattern):
        tmux("send-keys", *keys)
        wait_until(lambda: re.search(pattern, tmux("capture-pane", "-p"), re.M))

    # Unlike bash, dash doesn't mend the terminal's modes.
    tmux("new-session", "-d", "-x", 100, "-y", 30, "dash -i")
    try:
        command = f"{KPROF} browse {trace}" if verb == "browse" else f"{KPROF} top --delay 0.1 -- {split} 100"
        type_until([f"stty -g >before; {command}", "Enter"], "▸ sixty")
        type_until(["C-z"], "Stopped")
        type_until(["stty -g | cmp - before && echo same-$((1 + 1))", "Enter"], "same-2")
        assert "Functions" not in tmux("capture-pane", "-p")
        type_until(["fg", "Enter"], "▸ sixty")
        type_until(["Down", "Up", "Enter"], "← work")
        type_until(["q"], "same-2")
        type_until(["stty -g | cmp - before && echo same-$((2 + 1))", "Enter"], "same-3")
        type_until([f"clear; {command}", "Enter"], "▸ sixty")
        type_until(["C-z"], "Stopped")
        type_until(["kill %1; bg; wait; stty -g | cmp - before && echo same-$((2 + 2))$(jobs)", "Enter"], "same-4$")
    finally:
        tmux("kill-server")
