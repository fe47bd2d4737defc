"""Drives the browser through a terminal, and checks what it shows against report."""
import collections
import json
import pathlib
import re
import shlex

import pytest

import makers
from harness import KPROF, SQLITE, build, compile_text, kprof, needs_kernel, printed_phases, record, report
from terminal import BACK, DOWN, ENTER, ESCAPE, LEFT, RIGHT, TAB, UP, Terminal

SHOP = """\
main;load;parse;malloc 30
main;load;parse 10
main;load;read 5
main;query;sort;sort;sort;compare 25
main;query;sort;malloc 15
main;query 5
main;report;printf;malloc 9
main;report;rare 1
"""
FUNCTION_ROW = re.compile(r"^ *([\d.]+)% +([\d.]+)% +([\d,]+) .*?[▸▾] (.+)$", re.M)


def browse(*arguments, **options):
    terminal = Terminal(KPROF, "browse", *arguments, **{"columns": 100, "rows": 40, **options})
    terminal.until("q quit")
    return terminal


def functions(terminal):
    return [(name, own, total) for own, total, _, name in FUNCTION_ROW.findall(terminal.text)]


def branches(terminal, arrow):
    return {name: float(share) for share, name in re.findall(rf"([\d.]+)% .*{arrow} (.+)$", terminal.text, re.M)}


def choose(terminal, name):
    terminal.press(f"/{name}{ENTER}", f"search {name}$")
    assert terminal.chosen.endswith(f" {name}")


def command_of(terminal):
    terminal.press("c", "printed again")
    words = shlex.split(" ".join(terminal.text[terminal.text.index("\nkprof "):].split("\n\n")[0].split("\n")))
    terminal.press(BACK, lambda: "printed again" not in terminal.text)
    return words[1:]


def assert_as_reported(terminal, *arguments):
    """The rows on the screen are the first of report's, with its figures, and the key's command gives them too."""
    shown = functions(terminal)
    assert shown
    for words in [["report", "-s", "image,symbol", *arguments], command_of(terminal)]:
        result = json.loads(kprof(*words, "--children", "--format", "json").stdout)
        expected = [(row["symbol"], row["percent"], row["total_percent"]) for row in result["rows"]]
        for name, own, total in shown:
            assert any(name == symbol and abs(float(own) - a) < 0.0051 and abs(float(total) - b) < 0.0051
                       for symbol, a, b in expected), (name, own, total)
        key = 2 if "▾Total" in terminal.text else 1
        heaviest = sorted((row[key] for row in expected), reverse=True)[:len(shown)]
        assert [float(row[key]) for row in shown] == pytest.approx(heaviest, abs=0.0051)
        assert f"{result['samples']:,} sample" in terminal.lines[2]


@pytest.fixture
def shop():
    pathlib.Path("shop").write_text(SHOP)
    with browse("shop") as terminal:
        yield terminal
        assert terminal.finish() == 0


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "sqlite.kprof"
    record(*SQLITE, flags=["-o", path, "-F", 4000])
    return path


def test_functions_by_self_and_total(shop):
    assert functions(shop)[:3] == [
        ("malloc", "54.00", "54.00"), ("compare", "25.00", "25.00"), ("parse", "10.00", "40.00")]
    shop.press("s", "▾Total")
    assert functions(shop)[0] == ("main", "0.00", "100.00") and ("sort", "0.00", "40.00") in functions(shop)
    assert_as_reported(shop, "shop")


def test_callers_and_callees_open_in_place(shop):
    shop.press(ENTER, "← parse")
    assert branches(shop, "←") == {"parse": 30, "sort": 15, "printf": 9}
    shop.press("j" + RIGHT, "← main")
    assert branches(shop, "←") == {"parse": 30, "load": 30, "main": 30, "sort": 15, "printf": 9}
    shop.press(LEFT, lambda: "← main" not in shop.text)
    shop.press("jo", lambda: shop.chosen.endswith("▸ sort"))
    shop.press(ENTER, "→ compare")
    # Its calls of itself are no callee, and have not been counted twice.
    assert branches(shop, "→") == {"compare": 25, "malloc": 15} and branches(shop, "←")["query"] == 40


def test_light_callers_are_summed_and_open_too():
    pathlib.Path("fan").write_text("".join(f"main;caller{i};leaf {i}\n" for i in range(1, 11)))
    with browse("fan") as terminal:
        terminal.press(ENTER, "5 more callers")
        assert branches(terminal, "←")["5 more callers"] == pytest.approx(100 * 15 / 55, abs=0.01)
        terminal.press(6 * DOWN + ENTER, "caller1$")
        assert len(branches(terminal, "←")) == 10


def test_every_step_is_shown_and_undone(shop):
    screens = [(shop.text, shop.chosen)]
    for keys, then in [("f", "› focus malloc$"), (ENTER, "← parse"), ("jH", "hide parse$"), ("s", "▾Total"),
                       ("/sort\r", "search sort$"), ("x", "exclude sort"), (TAB, r"Total +Self"),
                       ("0", "^shop: samples$")]:
        if keys == "jH":
            shop.press("j")
            screens[-1], keys = (shop.text, shop.chosen), "H"
        shop.press(keys, then)
        screens.append((shop.text, shop.chosen))
    assert "focus malloc › exclude sort › hide parse" in screens[-2][0]
    for earlier in reversed(screens[:-1]):
        shop.press(BACK, lambda: (shop.text, shop.chosen) == earlier)
    shop.press(BACK, "This is the start")


@pytest.mark.parametrize("key, option", [("f", "--focus"), ("x", "--exclude"), ("H", "--hide")])
def test_narrowing_a_real_program_gives_reports_figures(sqlite, key, option):
    with browse(sqlite, columns=160) as terminal:
        assert_as_reported(terminal, sqlite)
        choose(terminal, "sqlite3VdbeExec" if key == "H" else "sqlite3BtreeInsert")
        name = terminal.chosen.split()[-1]
        terminal.press(key + ESCAPE, f"{option[2:]} {name}$")
        terminal.press("g", lambda: "▾Self" in terminal.lines[5] and terminal.chosen == terminal.lines[6].strip())
        assert_as_reported(terminal, sqlite, option, name)


def test_callers_are_those_of_report(sqlite):
    row = report(sqlite, "-s", "image,symbol", "-g", 0)["rows"][0]
    with browse(sqlite, columns=160) as terminal:
        terminal.press(ENTER, "←")
        shown = {name: share for name, share in branches(terminal, "←").items() if "more caller" not in name}
    expected = {each["symbol"]: each["percent"] for each in row["callers"] if each["depth"] == 0}
    assert shown and shown == pytest.approx({name: expected[name] for name in shown}, abs=0.0051)


def test_the_tree_is_reports(sqlite):
    with browse(sqlite, "--view", "tree", columns=200, rows=100) as terminal:
        shown = re.findall(r"^ *([\d.]+)% +(?:([\d.]+)% +)?\S+ +[▸▾]? +(\S+)$", terminal.text, re.M)
        rows = iter(json.loads(kprof(*command_of(terminal), "--format", "json").stdout)["tree"])
    expected = collections.Counter(
        (f"{row['total_percent']:.2f}", f"{row['percent']:.2f}", row["symbol"]) for row in rows)
    assert len(shown) > 10
    assert not collections.Counter((total, own or "0.00", name) for total, own, name in shown) - expected


def boxes(terminal, name):
    """The widths of its boxes, on a terminal without colour."""
    return [len(box) + 1 for box in re.findall(r"▏([^▏░\s]*)", terminal.text) if box.rstrip("_") == name]


def test_the_flame_graph_is_to_scale_and_zooms():
    pathlib.Path("shop").write_text(SHOP)
    with browse("shop", "--view", "flame", env={"NO_COLOR": "1"}) as terminal:
        assert [boxes(terminal, name) for name in ["main", "load", "query", "sort", "malloc"]] == [
            [100], [45], [45], [40], [30, 15, 9]]
        terminal.press("jl", r"^Total 45.00%  Self 5.00%  query")
        terminal.press(ENTER, "zoom query$")
        assert boxes(terminal, "sort") == [89] and not boxes(terminal, "load")
        terminal.press(BACK, lambda: boxes(terminal, "load") == [45])
        terminal.press(f"/malloc{ENTER}", "^1 of 3 places, 54.00% in all")
        terminal.press("n", "^Total 15.00%  Self 15.00%  malloc")
        terminal.press(f"/rare{ENTER}", "^Total 1.00%  Self 1.00%  rare")
        assert "zoom report" in terminal.lines[1] and boxes(terminal, "rare") == [10]


def test_a_search_opens_the_tree_down_to_its_match(shop):
    shop.press(f"2/RARE{ENTER}", "1 of 1 place, 1.00% in all")
    assert re.fullmatch(r"1.00% +1.00% .* rare", shop.chosen)


def test_code_opens_at_the_hot_line_and_goes_to_the_next():
    record(build("lines.c", "lines"))
    function = json.loads(kprof("annotate", "hot", "--format", "json").stdout)["functions"][0]
    hottest = sorted(function["instructions"], key=lambda each: -each["weight"])
    with browse(columns=140) as terminal:
        choose(terminal, "hot")
        terminal.press("a", "Hot line 1 of")
        for rank, instruction in enumerate(hottest[:3], 1):
            terminal.until(f"Hot line {rank} of")
            assert terminal.chosen.split()[0] == str(instruction["samples"]) and instruction["text"] in terminal.chosen
            terminal.press("n")
        terminal.press("s", lambda: "// inlined" in terminal.chosen or "// hottest" in terminal.chosen)
        assert command_of(terminal) == ["annotate", "-i", "kprof.data", "--source", "-s", "hot"]
        terminal.press(2 * BACK, "▾Self")


def test_namesakes_each_get_their_own_code():
    compile_text("a.o", "KEEP static void work(void) { SPIN(0.3); /* first */ }\nvoid a(void) { work(); }", "-c")
    program = compile_text("b", "KEEP static void work(void) { SPIN(0.1); /* other */ }\nvoid a(void);\n"
                           "int main(void) { a(); work(); }", "a.o")
    record(program)
    with browse(columns=140) as terminal:
        terminal.press("a", "first")
        terminal.press(BACK + "ja", "other")
        assert "first" not in terminal.text


def test_code_that_cannot_be_shown_says_why(shop):
    shop.press("a", "cannot annotate malloc")
    shop.press("j", lambda: shop.chosen.endswith("compare"))


def test_a_range_of_the_timeline(phases):
    output = record(phases, "a300", "b300", "c300").stdout
    (_, start, end) = printed_phases(output, "kprof.data")[1]
    typed = f"{start + 0.02:.3f},{end - 0.02:.3f}"
    with browse() as terminal:
        terminal.press(f"r{typed}{ENTER}", r"› [\d.]+–[\d.]+ s")
        assert functions(terminal)[0][0] == "phase_b" and "phase_a" not in terminal.text
        assert_as_reported(terminal, "kprof.data", "--time", typed)
        terminal.press(BACK, "phase_a")
        strip = terminal.lines[4]
        first, last = (function(at for at, sign in enumerate(strip) if "▁" <= sign <= "█") for function in [min, max])
        for keys, only in [(terminal.mouse(last - 15, 4, release_at=last), "phase_c"),
                           (f"r{TAB}HHHHHH{ENTER}", "phase_a")]:
            terminal.press(keys, lambda: "Enter callers" in terminal.text and re.search(r"\[.*\]", terminal.lines[4]))
            assert set(re.findall(r"phase_\w", terminal.text)) == {only}
            chosen = re.search(r"[\d.]+–[\d.]+", terminal.text)[0]
            assert_as_reported(terminal, "kprof.data", "--time", chosen.replace("–", ","))
            terminal.press(BACK, lambda: "[" not in terminal.lines[4])
        terminal.press("r2,1" + ENTER, "FROM must come before TO")
        # With a focus, the strip shows when that function ran.
        choose(terminal, "phase_a")
        terminal.press("f", "focus phase_a")
        assert max(at for at, sign in enumerate(terminal.lines[4]) if "▁" <= sign <= "█") < (first + last) / 2


def test_zooming_to_a_thread_a_process_and_an_image(split, phases):
    record("sh", "-c", f"{split} 0.4 & {phases} a200; wait")
    thread = report("-s", "comm,pid,tid", "-c", "phases")["rows"][0]
    with browse() as terminal:
        terminal.press("t/phases" + ENTER, "search phases")
        assert terminal.chosen.split()[2:] == [str(thread["pid"]), str(thread["tid"]), "phases"]
        terminal.press(ENTER, f"thread {thread['tid']}$")
        assert_as_reported(terminal, "kprof.data", "--tid", thread["tid"])
        terminal.press(BACK + "p", f"process {thread['pid']}$")
        assert_as_reported(terminal, "kprof.data", "--pid", thread["pid"])
        terminal.press("0", "sixty")
        choose(terminal, "thirty")
        terminal.press("d" + ESCAPE, "in split$")
        assert_as_reported(terminal, "kprof.data", "-d", "split")


@needs_kernel
def test_the_kernel_and_other_events():
    record("sh", "-c", "dd if=/dev/zero of=/dev/null count=200000; sleep 0.2", flags=["--off-cpu"])
    with browse(columns=140) as terminal:
        terminal.press("K", "in vmlinux")
        assert_as_reported(terminal, "kprof.data", "-d", "vmlinux,*.ko")
        terminal.press("Ke", r"off-cpu$[\s\S]*Waits for")
        assert re.search(r"% .* sleep .*▸", terminal.text)
        assert_as_reported(terminal, "kprof.data", "-e", "off-cpu", "--waits", "own")
        terminal.press("s", "▾Total")
        assert_as_reported(terminal, "kprof.data", "-e", "off-cpu")


def test_saving_keeps_what_is_shown(phases):
    record(phases, "a200", "b200")
    with browse("--time", "0.1,0.3") as terminal:
        choose(terminal, "phase_a")
        terminal.press("fS\x15kprof.data" + ENTER, "would be overwritten")
        terminal.press("S\x15part" + ENTER, "Saved part")
    saved, expected = report("part"), report("--time", "0.1,0.3", "--focus", "phase_a")
    assert saved["rows"] == expected["rows"] and "a selection" in saved["warnings"][0]
    assert saved["warnings"][1].endswith("--focus phase_a --time 0.1,0.3")
    assert report("part", "--time", "0,0.1")["samples"] == 0


def test_the_command_is_printed_afterwards_and_runs():
    pathlib.Path("it's here").write_text(
        "main;f(int, char*);[x] $HOME 3\nmain;operator,;g 1\nmain;image:a 1\nmain;a, b[0] 2\n")
    for name, samples in [("f", 3), ("[x]", 3), ("operator,", 1), ("image:a", 1), ("b[0", 2)]:
        with browse("it's here") as terminal:
            terminal.press(f"/{name}{ENTER}fc", "printed again")
            assert terminal.finish() == 0
            words = shlex.split(terminal.farewell[terminal.farewell.index("kprof "):])
        assert report(*words[2:])["samples"] == samples


def test_losses_and_warnings_stay_in_sight(trace):
    whole = trace.read_bytes()
    pathlib.Path("cut").write_bytes(whole[:-5])
    with browse("cut", "--exclude", "nothing", "--hide", "nowhere", columns=80, rows=24) as terminal:
        for key in "\t\t\t\t\ta":
            terminal.press(key)
            assert terminal.lines[-3].startswith("! Missing: the input is cut short") and "more)" in terminal.lines[-2]
        terminal.press("w", "no symbol matches 'nowhere'")


def test_counted_calls_without_stacks():
    pathlib.Path("gmon.out").write_bytes(makers.gmon("gnu", "<", "Q"))
    pathlib.Path("listing").write_text(makers.GMON_LISTING)
    with browse("gmon.out", "--binary", "listing") as terminal:
        assert functions(terminal) == [("first", "75.00", "100.00"), ("second", "25.00", "25.00")]
        assert "estimated" in terminal.text
        terminal.press(ENTER, "→ second")
        assert branches(terminal, "→") == {"second": 25}
        terminal.press("r", "the samples have no times")


def test_a_profile_from_standard_input_and_report_tui():
    pathlib.Path("shop").write_text(SHOP)
    with open("shop") as piped, Terminal(KPROF, "report", "--tui", "--children", "-", stdin=piped) as terminal:
        terminal.until("▾Total")
        terminal.press(DOWN + DOWN + UP, lambda: terminal.chosen.endswith("malloc"))
        assert terminal.finish() == 0


def test_a_comparison(split):
    pathlib.Path("slower").mkdir()
    slower = build("split.c", "slower/split", "-DTEN=0.4")
    kprof("diff", "--run", "--repeat", 4, "--save", ".", f"{split} 0.2", f"{slower} 0.2", status=1)
    text = kprof("diff", "old.kprof", "new.kprof", status=1).stdout
    with browse("--diff", "old.kprof", "new.kprof", columns=140) as terminal:
        assert terminal.lines[2] == text.splitlines()[0]
        verdict = next(line for line in text.splitlines() if line.startswith("regression ") and line.endswith("ten"))
        assert terminal.chosen.replace("▸ ", "").split() == verdict.split()
        before, after = re.findall(r"[\d.]+ ms", verdict)[:2]
        terminal.press(ENTER, rf"self, via +{before} +{after} .*← work")
        terminal.press("a", "New side: ten in split")
        terminal.press(BACK + "3/ten" + ENTER, rf"Self {before} → {after}")
        terminal.press("x", "exclude ten")
        assert "regression" not in terminal.lines[2]
        assert command_of(terminal) == ["diff", "old.kprof", "new.kprof", "--exclude", "ten"]
        assert terminal.finish() == 0
    with Terminal(KPROF, "diff", "--tui", "--threshold", "7", "old.kprof", "new.kprof") as terminal:
        terminal.until("q quit")
        assert "--threshold=7" in command_of(terminal) and terminal.finish() == 1


def test_wide_figures_never_overwrite_each_other():
    for name, count in [("old", 3), ("new", 98765432100)]:
        pathlib.Path(name).write_text(f"main;c {count}\n")
    with browse("--diff", "old", "new") as terminal:
        assert re.search(r" 3 +98,765,432,100 +\+98,765,432,097 ", terminal.chosen)


def test_a_step_that_takes_in_namesakes_says_so():
    pathlib.Path("two").write_bytes(makers.pprof({(("work", "a"),): [3], (("work", "b"),): [2], (("rest", "a"),): [1]}))
    with browse("two") as terminal:
        terminal.press("x", "takes in 2 functions, in a, b")


def test_overloads_are_told_apart_and_recursion_is_marked():
    pathlib.Path("names").write_text("main;work(int) 3\nmain;work(double) 2\nmain;fib(int);fib(int) 1\n")
    with browse("names") as terminal:
        assert [name for name, _, _ in functions(terminal)] == ["work(int)", "work(double)", "fib", "main"]
        terminal.press("jj" + ENTER, r"▾ fib \[recursive\]")
        terminal.press("i", r"^fib\(int\)$")
