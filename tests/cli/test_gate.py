"""`kprof gate`, on repositories whose history is known."""
import hashlib
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import xml.etree.ElementTree

import pytest

from harness import KPROF, PROGRAMS, commit, git, kprof, needs_kernel, processes_with, run, wait_until

SHOP = """build = "gcc -O2 -pthread @flags shop.c -o app"
repeat = 6
[benchmarks.parse]
run = "./app"
[benchmarks."serve orders"]
run = "./app threads"
"""
# No verdict of these is looked at, or only that of a sleep.
QUICK = 'repeat = 1\nwarmup = 0\njudge = "memory"\n[benchmarks.quick]\nrun = "sleep 0.01"\n'
SLEEPY = 'repeat = 3\nwarmup = 0\njudge = "elapsed"\nelapsed-threshold = 200\n[benchmarks.nap]\nrun = "sh nap"\n'


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch, scratch):
    for name in ["work", "temporary"]:
        os.mkdir(name)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.chdir("work")
    git("init", "-q", "-b", "main")
    yield
    wait_until(lambda: not list((tmp_path / "temporary").glob("kprof-gate*")))


@pytest.fixture
def shop():
    for name in ["shop.c", "spin.h"]:
        shutil.copy(PROGRAMS / name, name)
    return commit({"flags": "-g", "kprof.toml": SHOP})


def gate(*arguments, status, **options):
    return json.loads(kprof("gate", "--format", "json", *arguments, status=status, **options).stdout)


def result_file(name):
    return pathlib.Path("kprof-gate", name).read_text()


def fingerprint(folder="."):
    files = (path for path in pathlib.Path(folder).rglob("*") if path.is_file() and "kprof-gate" not in path.parts)
    return {path: (hashlib.sha1(path.read_bytes()).digest(), path.stat().st_mtime_ns) for path in files}


def seen_by_builds(command, *arguments, **options):
    """What the command prints in each copy."""
    log = pathlib.Path("../temporary/log").resolve()
    log.write_text("")
    config = log.with_name("kprof.toml")
    config.write_text(f"build = '''echo $({command}) >>{log}'''\n{QUICK}")
    kprof("gate", "--config", config, *arguments, **options)
    return log.read_text().splitlines()


def test_a_slower_function_fails_the_whole_gate_with_a_short_comment(shop):
    slower = commit({"flags": "-DSLOWER -DRENAMED -DINLINED"})
    result = gate(shop, "HEAD", status=1)
    assert (result["verdict"], result["base"], result["new"], result["schema"]) == ("regression", shop, slower, 1)
    parse, serve = result["benchmarks"]
    assert (parse["name"], parse["method"], parse["rows"][0]["symbol"]) == ("parse", "together", "split_words")
    assert serve["name"] == "serve orders" and "first_bad" not in result
    assert json.loads(result_file("result.json")) == result

    comment = result_file("comment.md")
    assert comment.startswith("### Regression in parse:") and shop[:10] in comment and slower[:10] in comment
    assert "| serve orders |" in comment and "main → parse → split_words" in comment
    assert "_start" not in comment and "load_config" not in comment
    cases = xml.etree.ElementTree.fromstring(result_file("junit.xml")).findall(".//testcase")
    assert [case.get("name") for case in cases] == ["parse", "serve orders"]
    assert "split_words" in cases[0].find("failure").text and " ms → " in cases[0].find("failure").text
    assert "serve orders" in result_file("diff.html")
    assert "split_words" in kprof("report", f"kprof-gate/{parse['folder']}/new.kprof").stdout


@needs_kernel
def test_a_sleep_and_a_new_lock_are_named(shop):
    commit({"flags": "-DSLEEPS -DLOCKS"})
    benchmarks = gate(shop, status=1)["benchmarks"]
    assert [each["elapsed"]["verdict"] for each in benchmarks] == ["regression", "regression"]
    assert [(each["waits"][0]["symbol"], each["waits"][0]["cause"]) for each in benchmarks] == [
        ("load_config", "sleep"), ("serve_orders", "lock")]
    assert "load_config now waits" in result_file("comment.md") and "schedule" not in result_file("comment.md")


def test_half_as_much_memory_again_is_caught_unless_the_file_allows_it(shop):
    config = SHOP.partition('[benchmarks."serve')[0].replace("repeat = 6", 'repeat = 3\njudge = ["memory"]')
    commit({"flags": "-DGREEDY", "kprof.toml": config + '[benchmarks.lax]\nrun = "./app"\nmemory-threshold = 80\n'})
    strict, lax = gate(shop, status=1)["benchmarks"]
    assert strict["memory"]["change_percent"] == pytest.approx(50, abs=8)
    assert (strict["verdict"], lax["verdict"]) == ("regression", "unchanged")
    assert gate("--memory-threshold", 80, shop, status=0)["verdict"] == "unchanged"


def test_a_rename_and_an_inlining_pass(shop):
    commit({"flags": "-DRENAMED -DINLINED"})
    rows = gate(shop, status=0)["benchmarks"][0]["rows"]
    assert {row["symbol"] for row in rows if row["verdict"] == "moved"} >= {"split_words", "parse"}


def test_bisect_finds_the_commit_past_a_merge_and_a_broken_build():
    log = pathlib.Path("../log").resolve()
    config = f'build = "git rev-parse HEAD >>{log}; test ! -e broken"\n' + SLEEPY
    base = commit({"nap": "sleep 0.02", "kprof.toml": config})
    commit({"broken": ""})
    os.remove("broken")
    commit({})
    git("checkout", "-qb", "side")
    commit({"other": "1"})
    culprit = commit({"nap": "sleep 0.25"}, "Wait for *it*")
    commit({"other": "2"})
    git("checkout", "-q", "main")
    for number in range(3):
        commit({"notes": str(number)})
    git("merge", "-q", "--no-edit", "side")
    result = gate("--bisect", base, status=1)
    assert (result["first_bad"], result["bisect_remark"]) == (culprit, None)
    assert f"First bad commit: {culprit[:10]} “Wait for \\*it\\*”" in result_file("comment.md")
    built = log.read_text().split()
    assert len(built) == len(set(built)) < 9


def test_bisect_does_not_blame_a_branch_for_lacking_an_improvement():
    commit({"nap": "sleep 0.25", "kprof.toml": SLEEPY})
    git("branch", "side")
    base = commit({"nap": "sleep 0.02"})
    git("checkout", "-q", "side")
    for number in range(3):
        commit({"notes": str(number)})
    git("checkout", "-q", "main")
    git("merge", "-q", "--no-edit", "side")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lost")
    pathlib.Path(".gitmodules").write_text('[submodule "lost"]\npath = lost\nurl = ./missing\n')
    git("add", ".gitmodules")
    git("commit", "-qm", "Add a submodule that can't be had")
    commit({".gitmodules": ""})
    culprit = commit({"nap": "sleep 0.25"})
    assert gate("--bisect", base, status=1)["first_bad"] == culprit


def test_bisect_names_no_commit_without_evidence():
    base = commit({"nap": "sleep 0.02", "kprof.toml": 'build = "test ! -e broken"\n' + SLEEPY})
    assert gate("--bisect", base, status=0)["first_bad"] is None
    pathlib.Path("nap").write_text("sleep 0.25")
    assert "uncommitted" in gate("--bisect", base, status=1)["bisect_remark"]
    broken = commit({"broken": ""})
    os.remove("broken")
    slow = commit({})
    result = gate("--bisect", base, status=1)
    assert result["first_bad"] is None and all(each[:10] in result["bisect_remark"] for each in [broken, slow])
    git("checkout", "-qb", "behind")
    commit({"notes": ""})
    git("checkout", "-q", "main")
    commit({"nap": "sleep 0.02"})
    result = gate("--bisect", "main", "behind", status=1)
    assert result["first_bad"] is None and "improvement" in result["bisect_remark"]


def test_the_working_tree_is_copied_as_it_is_and_never_touched():
    commit({"kept": "a", "changed": "b", "deleted": "c", ".gitignore": "ignored", "deep/file": ""})
    git("tag", "-am", "A release", "v1")
    for name, text in {"changed": "B", "staged": "d", "untracked": "e", "ignored": "f"}.items():
        pathlib.Path(name).write_text(text)
    git("add", "staged")
    os.remove("deleted")
    os.symlink("kept", "link")
    before = fingerprint()
    command = "git describe --dirty; find . -maxdepth 1 -name '[a-z]*' -xtype f | sort | xargs cat; touch kept made"
    hook = {**os.environ, "GIT_DIR": os.path.abspath(".git"), "GIT_INDEX_FILE": os.path.abspath(".git/index")}
    assert seen_by_builds(command, "v1", cwd="deep", env=hook) == ["v1 bca", "v1-dirty Baade"]
    assert fingerprint() == before and "kprof-gate" not in git("status", "--porcelain")
    assert json.loads(pathlib.Path("deep/kprof-gate/result.json").read_text())["uncommitted_changes"]


def test_a_build_remakes_its_products_and_stays_in_its_copy(monkeypatch):
    os.mkdir("inside")
    os.symlink(os.path.abspath("inside"), "link")
    commit({"Makefile": "z%: a%\n\t@cp $< $@\n", "a1": "old", "z1": "old", "a2": "old", "inside/file": ""})
    for name, text in {"a1": "new", "z2": "foreign"}.items():
        pathlib.Path(name).write_text(text)
    os.utime("z1", (0, 0))
    before = fingerprint()
    monkeypatch.setenv("TMPDIR", os.path.abspath("inside"))
    assert seen_by_builds("make -s z1 z2; cat z1 z2; touch link/made", "HEAD") == ["oldold", "newold"]
    assert fingerprint() == before


def test_a_change_that_git_was_told_to_overlook_is_used():
    commit({"file": "old"})
    git("update-index", "--assume-unchanged", "file")
    pathlib.Path("file").write_text("new")
    assert seen_by_builds("cat file", "HEAD") == ["old", "new"]


def test_builds_that_share_their_product_get_no_verdict(split):
    shared = os.path.abspath("../app")
    config = QUICK.replace("sleep 0.01", f"{shared} 0.05")
    commit({"kprof.toml": f'build = "cp {split} {shared}"\n' + config})
    assert f"both revisions ran {shared}" in kprof("gate", "HEAD", status=2).stderr
    commit({"kprof.toml": f'build = "test -e {shared} || cp {split} {shared}"\n' + config})
    os.remove(shared)
    kprof("gate", "HEAD")


def test_files_of_the_user_stay_in_the_folder_of_results():
    commit({"kprof.toml": QUICK, "out/junit.xml": "mine", "out/old.kprof": "mine", "out/quick/old.kprof": "mine"})
    before = fingerprint("out")
    kprof("gate", "-o", "out", "missing", status=2)
    assert fingerprint("out") == before
    for _ in range(2):
        assert gate("-o", "out", "HEAD", "HEAD", status=0)["benchmarks"][0]["folder"] == "quick-2"
    assert [pathlib.Path("out", name).read_text() for name in ["old.kprof", "quick/old.kprof"]] == ["mine", "mine"]


def test_each_revision_has_its_own_submodules():
    for name in ["../inner", "../library"]:
        git("init", "-q", name)
    commit({"file": "inner "}, folder="../inner")
    git("submodule", "add", os.path.abspath("../inner"), "inner", cwd="../library")
    commit({"file": "one"}, folder="../library")
    git("submodule", "add", os.path.abspath("../library"), "vendor/library")
    git("submodule", "update", "--init", "--recursive")
    first = commit({})
    commit({"file": "two"}, folder="vendor/library")
    second = commit({})
    pathlib.Path("vendor/library/file").write_text("dirty")
    command = "cat vendor/library/inner/file vendor/library/file"
    before = fingerprint()
    assert seen_by_builds(command, first) == ["inner one", "inner dirty"] and fingerprint() == before
    git("rm", "-qf", "vendor/library")
    assert seen_by_builds(command, first, second) == ["inner one", "inner two"]

    git("clone", "-q", ".", "../clone")
    allowed = {**os.environ, "GIT_ALLOW_PROTOCOL": "file"}
    assert seen_by_builds(command, first, first, cwd="../clone", env=allowed) == ["inner one", "inner one"]
    assert os.listdir("../clone/vendor/library") == []
    assert "submodule vendor/library" in kprof(
        "gate", "--config", "../temporary/kprof.toml", first, second, cwd="../clone", env=allowed, status=2).stderr


def test_linked_working_trees_and_shallow_clones_work():
    for version in "123":
        commit({"file": version})
    git("worktree", "add", "-q", "../linked", "HEAD~")
    assert seen_by_builds("cat file", "main", cwd="../linked") == ["3", "2"]
    git("clone", "-q", "--depth=2", f"file://{os.getcwd()}", "../shallow")
    assert seen_by_builds("cat file; git rev-list --count HEAD", "HEAD~", cwd="../shallow") == ["21", "32"]
    said = kprof("gate", "--config", "../temporary/kprof.toml", "HEAD~2", cwd="../shallow", status=2).stderr
    assert "the clone is shallow" in said


def test_a_missing_commit_is_told_from_a_failure_of_git():
    commit({"kprof.toml": QUICK})
    assert "has no commit 'missing'" in kprof("gate", "missing", status=2).stderr
    assert "has no commit 'HEAD@{9}'" in kprof("gate", "HEAD@{9}", status=2).stderr
    assert "no upstream configured" in kprof("gate", "@{upstream}", status=2).stderr


def test_a_git_that_dies_is_not_taken_to_have_found_no_history(monkeypatch):
    base = commit({"nap": "sleep 0.02", "kprof.toml": SLEEPY})
    commit({"nap": "sleep 0.25"})
    dying = pathlib.Path("../temporary/git").resolve()
    dying.write_text(f'#!/bin/sh\ncase "$*" in *merge-base*) kill -KILL $$;; esac\nexec {shutil.which("git")} "$@"\n')
    dying.chmod(0o755)
    monkeypatch.setenv("PATH", f"{dying.parent}:{os.environ['PATH']}")
    assert "failed with status 137" in kprof("gate", "--bisect", base, status=2).stderr


def test_a_failed_build_shows_its_output_and_leaves_nothing_of_an_older_run():
    commit({"kprof.toml": QUICK})
    kprof("gate", "HEAD")
    pathlib.Path("kprof-gate/notes.txt").write_text("mine")
    commit({"kprof.toml": "build = '''\necho compiling\nls missing.c\necho never\n'''\n" + QUICK})
    said = kprof("gate", "HEAD~", status=2).stderr
    assert "\n  compiling\n" in said and "missing.c': No such file" in said and "  never" not in said
    assert {path.name for path in pathlib.Path("kprof-gate").glob("[a-z]*")} == {"notes.txt", "failed-build.log"}


def test_a_failing_benchmark_is_named_with_what_it_said():
    lock = os.path.abspath("../lock")
    commit({"kprof.toml": f'[benchmarks.port]\nrun = "flock -n {lock} sleep 0.2 || ! echo in use >&2"\n'})
    said = kprof("gate", "HEAD", status=2).stderr
    assert "benchmark port" in said and "\n  in use" in said and "together = false" in said
    with open("kprof.toml", "a") as config:
        config.write('together = false\nrepeat = 2\njudge = "memory"\n')
    assert gate("HEAD", status=0)["benchmarks"][0]["method"] == "alternating"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_an_interrupted_build_leaves_no_process_and_no_copy(number):
    mark, started = f"2000.{os.getpid()}", os.path.abspath("../started")
    build = f"mkdir -p a/b; chmod 500 a; setsid sleep {mark} & touch {started}; wait"
    commit({"kprof.toml": f'build = "{build}"\n' + QUICK})
    with subprocess.Popen([KPROF, "gate", "HEAD"]) as process:
        wait_until(lambda: os.path.exists(started))
        assert "another gate" in kprof("gate", "HEAD", status=2).stderr
        process.send_signal(number)
    assert process.returncode == (2 if number == signal.SIGINT else -9)
    wait_until(lambda: processes_with(mark) == [])


@pytest.mark.parametrize("text, fault", [
    ('build = "make"\n\nthreshhold = 5\n', "3: threshhold: unknown key; did you mean threshold?"),
    ('[benchmarks.a]\nrun = "x"\nbuild = "y"\n', "3: build: unknown key; it belongs at the top"),
    ('[benchmarks.a]\nrun = "x"\n[benchmark.b]\nrun = "x"\n', "3: benchmark: unknown key; did you mean benchmarks?"),
    ('[benchmarks.a]\nrun = "x"\ntogether = "no"\n', "3: together: the value must be true or false"),
    ('[benchmarks.a]\nrun = "x"\nrepeat = -1\n', "3: repeat: '-1' is not a whole number"),
    ('judge = ["cost", "speed"]\n', "1: judge: 'speed' is not one of"),
    ('\nevent = "bogus"\n', "2: event: "),
    ("repeat = 3\nmax-time = 5\n", "2: max-time: max-time takes the place of repeat"),
    ("\n[benchmarks.a]\nthreshold = 1\n", "2: a: the benchmark has no command"),
    ('[benchmarks]\na = "./app"\n', "2: a: a benchmark is a table"),
    ("\nbuild = make\n", "2: "),
    ('\n[.benchmarks]\n', "2: Error while parsing key"),
    ('\n[benchmarks.café]\nrun = "x"\n', "2: Error while parsing table header: expected ']'"),
    ('build = "make"\n', " has no benchmarks"),
])
def test_a_mistake_in_the_file_is_given_with_its_line(text, fault):
    pathlib.Path("kprof.toml").write_text(text)
    assert fault in kprof("gate", "HEAD", status=2).stderr.partition("kprof.toml")[2]


def test_the_lines_of_the_benchmarks_fit_a_narrow_terminal():
    commit({"kprof.toml": QUICK.replace("repeat = 1", "repeat = 2")})
    screen = run("script", "-qec", f"stty cols 80; {KPROF} gate --color never HEAD 2>/dev/null", "/dev/null").stdout
    assert max(map(len, screen.splitlines())) <= 80 and re.search(r"^unchanged .* quick$", screen, re.M)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_and_odd_names_work(encoding):
    commit({})
    names = ["../<b>|up", "___b__up", "comment.md"]
    text = QUICK.partition("[")[0] + "".join(f'[benchmarks."{name}"]\nrun = "sleep 0.01"\n' for name in names)
    pathlib.Path("kprof.toml").write_text(text, encoding=encoding, newline="\r\n")
    benchmarks = gate("HEAD", status=0)["benchmarks"]
    assert [each["name"] for each in benchmarks] == names and len(list(pathlib.Path().glob("*/*/old.kprof"))) == 3
    assert "<b>" not in result_file("comment.md") + result_file("junit.xml") + result_file("diff.html")


def test_init_writes_a_file_that_works_with_every_default_spelled_out():
    commit({"Makefile": "all:\n\tcp /bin/cat app\n", "input.txt": ""})
    assert "kprof gate --init" in kprof("gate", "HEAD", status=2).stderr
    kprof("gate", "--init")
    assert "exists already" in kprof("gate", "--init", status=2).stderr
    lines = pathlib.Path("kprof.toml").read_text().splitlines()
    spelled_out = (line.removeprefix("# ") if " = " in line else line for line in lines)
    pathlib.Path("kprof.toml").write_text("\n".join(spelled_out))
    result = gate("--repeat", 2, "HEAD", status=None)["benchmarks"][0]
    assert result["limits"] == {"threshold": 5, "min_share": 0.5, "total_threshold": 3} and result["runs"] == [2, 2]
