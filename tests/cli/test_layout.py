import re

from harness import ROOT

MAY_INCLUDE = {
    "base": [], "profile": ["base"], "binary": ["base"], "events": ["base"], "kernel": ["binary"],
    "unwind": ["binary"], "trace": ["profile"], "symbolize": ["profile", "kernel"],
    "collect": ["events", "unwind", "symbolize"], "record": ["collect", "trace"], "formats": ["collect", "trace"],
    "analysis": ["symbolize"], "render": ["analysis"], "cli": ["record", "formats", "render"],
}
SOURCES = sorted((ROOT / "src").glob("*/**/*.[ch]pp"))


def reachable(folder):
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def test_includes_go_one_way():
    assert SOURCES
    for path in SOURCES:
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= reachable(path.relative_to(ROOT / "src").parts[0]), path


def test_only_the_command_line_touches_the_standard_streams():
    for path in SOURCES:
        if path.parent.name != "cli":
            assert not re.search(r"\b(stdout|stderr)[,)]|std::c(out|err)|fmt::print|\bexit\(\d", path.read_text()), path
