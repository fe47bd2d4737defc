"""Debian's own programs, kept busy on every core."""
import math
import os
import pathlib
import shlex

from measuring import PYTHON, RATE, ROOT, SQLITE, measure, report, run


def workloads():
    """Shell commands. Each is run over and over on every core."""
    pathlib.Path("regex.cpp").write_text(
        '#include <regex>\nbool f(char* s) { return regex_match(s, std::regex("a")); }'
    )
    names = " ".join(path.stem for path in sorted((ROOT / "tests/programs").glob("*.c")))
    pathlib.Path("Makefile").write_text(f"all: {names}\n%: {ROOT}/tests/programs/%.c\n\tgcc -O2 -S $< -o /dev/null\n")
    pathlib.Path("text").write_text(
        run("perf", "list").stdout + "".join(map(pathlib.Path.read_text, ROOT.glob("src/*/*.cpp"))) * 3
    )
    return {
        "sqlite3": shlex.join(SQLITE),
        "python3": shlex.join(map(str, PYTHON)),
        "g++": "g++ -O2 -c regex.cpp -o /dev/null",
        "make": "make -s -j8",
        "threads": "xz -T32 --block-size=64KiB -c text",
    }


def repeated(command, samples):
    cores = os.cpu_count()
    times = math.ceil(1.5 * samples / RATE / cores / min(measure("sh", "-c", command).cpu for _ in range(2)))
    loop = f"for i in $(seq {times}); do {command}; done >/dev/null & "
    return ["/usr/bin/time", "-f", "%U %S", "-o", "inner", "sh", "-c", loop * cores + "wait"]


def recorder_cost(recorder, command, output):
    """Microseconds of the recorder's own CPU time, and bytes, for each sample; and the report."""
    total = measure(*recorder, "--", *command).cpu
    result = report(output)
    own = total - sum(map(float, pathlib.Path("inner").read_text().split()))
    return own * 1e6 / result["samples"], os.path.getsize(output) / result["samples"], result
