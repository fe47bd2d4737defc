import re

from harness import ROOT

MAY_INCLUDE = {
    "base": [], "profile": ["base"], "binary": ["base"], "events": ["base"], "kernel": ["binary"],
    "unwind": ["binary"], "trace": ["profile"], "symbolize": ["profile", "kernel"],
    "python": ["profile", "binary", "events"],
    "probes": ["events", "kernel"], "runtimes": ["profile"], "collect": ["python", "probes", "unwind", "runtimes"],
    "record": ["collect", "symbolize", "trace"],
    "session": ["record"], "doctor": ["python", "kernel", "unwind"], "analysis": ["symbolize"], "diff": ["analysis"],
    "formats": ["collect", "trace", "analysis"], "inputs": ["formats", "session", "parts"], "parts": ["record"],
    "views": ["analysis"], "render": ["views", "diff"], "trial": ["inputs", "diff"], "gate": ["trial", "render"],
    "count": ["record", "render"], "tui": ["trial", "render"], "cli": ["gate", "doctor", "count", "tui"],
}
SOURCES = sorted((ROOT / "src").glob("*/**/*.[ch]pp"))


def reachable(folder):
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def test_includes_go_one_way():
    assert SOURCES
    for path in SOURCES:
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= reachable(path.relative_to(ROOT / "src").parts[0]), path


def test_the_architecture_guide_has_the_same_folders():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert {folder: re.findall(r"`(\w+)`", includes) for folder, includes in rows} == MAY_INCLUDE
    assert set(MAY_INCLUDE) == {path.relative_to(ROOT / "src").parts[0] for path in SOURCES}


def test_what_shows_or_writes_a_profile_cannot_change_it():
    folders = ["analysis", "diff", "views", "render"]
    consumers = [path for path in SOURCES if path.parent.name in folders or "writer" in path.name]
    assert consumers and [path for path in consumers if re.search(r"(?<!const )\bProfile&", path.read_text())] == []


def test_only_the_command_line_touches_the_standard_streams():
    for path in SOURCES:
        if path.parent.name != "cli":
            assert not re.search(r"\b(stdout|stderr)[,)]|std::c(out|err)|fmt::print|\bexit\(\d", path.read_text()), path
