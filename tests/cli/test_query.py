"""--focus, --exclude and --hide in every verb, and the views that answer with callers."""
import json
import pathlib
import re
import resource

import pytest

import makers
from harness import PYTHON, ROOT, SQLITE, build, kprof, record, report, run, stacks, sums
from page import unpacked

SHOP = "main;log;send 1\nmain;reply;send;copy 60\nmain;parse;copy 9\nmain;parse 30\n"


@pytest.fixture(autouse=True)
def shop(scratch):
    pathlib.Path("shop").write_text(SHOP)


def folded(*arguments):
    return kprof("export", *arguments).stdout.splitlines()


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--focus", "send"], ["main;log;send 1", "main;reply;send;copy 60"]),
        (["--focus", "log,parse"], ["main;log;send 1", "main;parse 30", "main;parse;copy 9"]),
        (["--focus", "send", "--focus", "copy"], ["main;reply;send;copy 60"]),
        (["--exclude", "log", "--exclude", "p*"], ["main;reply;send;copy 60"]),
        (["--hide", "send,copy"], ["main;log 1", "main;parse 39", "main;reply 60"]),
        (["--focus", "copy", "--hide", "copy"], ["main;parse 9", "main;reply;send 60"]),
        (["--hide", "copy", "-S", "send"], ["main;log;send 1", "main;reply;send 60"]),
        (["--hide", "main,parse"], ["[hidden] 30", "copy 9", "log;send 1", "reply;send;copy 60"]),
    ],
)
def test_stacks_are_selected_and_rewritten(flags, expected):
    assert folded("shop", *flags) == expected


@pytest.mark.parametrize("view", ["flat", "tree", "apps", "arcs", "gprof"])
@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_every_view_answers_as_it_would_for_the_rewritten_profile(view, form):
    pathlib.Path("by_hand").write_text("main;reply;send 60\n")
    ours, theirs = (
        kprof("report", "--view", view, "--format", form, *arguments).stdout
        for arguments in [["shop", "--focus", "send", "--exclude", "log", "--hide", "copy"], ["by_hand"]]
    )
    after_heading = {"text": "\n\n", "json": '"warnings"', "csv": "\n"}[form]
    assert ours.partition(after_heading)[2] == theirs.partition(after_heading)[2] != ""


@pytest.mark.parametrize("name", ["out.html", "out.svg", "out.kprof", "out.pb.gz"])
def test_every_export_leaves_out_what_was_filtered_and_says_so(name):
    kprof("export", "shop", "--exclude", "log", "--hide", "rep*", "-o", name)
    is_picture = name.endswith(("html", "svg"))
    text = unpacked(pathlib.Path(name).read_text()) if is_picture else json.dumps(report(name, "--children"))
    assert "--exclude log --hide rep*" in text and "parse" in text and "reply" not in text


def test_the_page_of_a_diff_holds_no_name_that_was_filtered():
    text = unpacked(kprof("diff", "shop", "shop", "--exclude", "rep*", "--format", "html").stdout)
    assert '["parse",' in text and "reply" not in text


def test_gmon_export_and_annotate_charge_a_hidden_function_to_its_caller(trace, split):
    kprof("export", trace, "--focus", "sixty", "--hide", "sixty", "-o", "gmon.out")
    assert report("gmon.out", "--binary", split)["rows"][0]["symbol"] == "work"
    (work,) = json.loads(kprof("annotate", "-i", trace, "--hide", "sixty", "--format", "json", "work").stdout)[
        "functions"
    ]
    hottest = max(work["instructions"], key=lambda each: each["samples"])
    assert hottest["text"].endswith("<sixty>") and hottest["samples"] == sums(report(trace), value="samples")["sixty"]


def test_patterns_on_images_and_commands(trace):
    whole = report(trace)["weight"]
    assert (
        report(trace, "--focus", "comm:spl*")["weight"] == whole
        and not report(trace, "--exclude", "comm:split")["rows"]
    )
    assert "libc.so.6" not in sums(report(trace, "--hide", "image:libc*", "--children"), key="image")
    assert sums(report(trace, "--hide", "comm:split"), value="weight") == {"[hidden]": whole}
    assert "image:split" in kprof("report", trace, "--focus", "split").stderr
    pathlib.Path("rust").write_text("main;image::decode 3\nmain 1\n")
    assert report("rust", "--focus", "image::decode")["weight"] == 3
    kprof("report", trace, "--focus", "image:", status=2)


def test_what_a_filter_cannot_see_is_said():
    pathlib.Path("cut").write_text("main;send 7\n[cut];copy 3\n")
    for flags, weight in [(["--focus", "send"], 7), (["--exclude", "send"], 3)]:
        result = report("cut", *flags)
        assert result["weight"] == weight and result["warnings"][0].startswith("3 stacks of samples (30.0% of all)")
    assert report("cut", "--focus", "copy")["warnings"] == [] and folded("cut", "--hide", "*")[0] == "[cut];[hidden] 3"
    assert report("shop", "--hide", "sned")["diagnostics"] == [
        {"cause": "no symbol matches 'sned'", "remedy": "did you mean send?"}
    ]
    assert "60.00% of the whole is in what the functions of -S call" in kprof("report", "shop", "-S", "send").stdout
    assert "--focus" in kprof("report", "shop", "-S", "send", "--children").stderr


def test_a_name_covers_the_pieces_and_copies_of_its_function():
    pathlib.Path("clones").write_text("main;work 1\nmain;work.cold 2\nmain;_ZN3app4pairEi.isra.0 4\nmain;workshop 8\n")
    assert [report("clones", "--focus", name)["weight"] for name in ["work", "work.cold", "app::pair"]] == [3, 2, 4]
    assert [report("clones", "-S", name)["weight"] for name in ["work", "app::pair"]] == [1, 4]
    assert folded("clones", "--hide", "work,app::pair") == ["main 7", "main;workshop 8"]
    pathlib.Path("go").write_text("main;Sum[int,int] 3\nmain;Sum[u8,u8] 4\n")
    assert report("go", "--focus", "Sum[int,int]")["weight"] == 3


def test_calls_of_a_hidden_function_are_not_given_to_its_caller():
    pathlib.Path("gmon.out").write_bytes(makers.gmon("gnu", "<", "Q"))
    pathlib.Path("listing").write_text(makers.GMON_LISTING)
    result = report("gmon.out", "--binary", "listing", "--hide", "second")
    assert [(row["symbol"], row["samples"], row.get("calls")) for row in result["rows"]] == [("first", 40, None)]
    assert "direct caller alone" in kprof("report", "gmon.out", "--binary", "listing", "--focus", "first").stderr


@pytest.mark.parametrize("hidden", ["leaf", "walk", "even,odd", "walk,even,odd,leaf"])
def test_without_stacks_hiding_keeps_the_totals_that_calls_imply(hidden):
    run(build("graph.c", "app", "-pg"))
    flags = ["gmon.out", "--binary", "app", "--children"]
    before, after = (sums(report(*flags, *more), value="total_weight") for more in [[], ["--hide", hidden]])
    assert after == pytest.approx({name: before[name] for name in before.keys() - hidden.split(",")})


def test_annotate_filters_on_inlined_functions():
    record(build("lines.c", "app"), flags=["-F", 3000])
    for option in ["--focus", "--exclude"]:
        flags = ["--inline", option, "scramble"]
        (hot,) = json.loads(kprof("annotate", "--format", "json", *flags, "hot").stdout)["functions"]
        assert any(line["samples"] and "scramble" in json.dumps(line) for line in hot["instructions"]) == (
            option == "--focus"
        )
    assert "Selected: " in kprof("annotate", "--inline", "--focus", "scramble", "hot").stdout


def test_diff_compares_what_is_left():
    pathlib.Path("old").write_text("main;parse;copy 1000\nmain;reply;copy 1000\n")
    pathlib.Path("new").write_text("main;parse;copy 1000\nmain;reply;copy 9000\n")
    kprof("diff", "old", "new", "--focus", "parse")
    kprof("diff", "old", "new", "--exclude", "reply")
    result = json.loads(kprof("diff", "old", "new", "--hide", "copy", "--format", "json", status=1).stdout)
    assert [(row["symbol"], row["verdict"]) for row in result["rows"]] == [
        ("reply", "regression"),
        ("parse", "unchanged"),
    ]


def test_diff_keeps_the_threads_that_a_pattern_needs(trace):
    result = json.loads(kprof("diff", trace, trace, "--focus", "comm:split", "--format", "json").stdout)
    assert sum(row["old"] for row in result["rows"]) == report(trace)["weight"]


@pytest.mark.parametrize("command, hot", [(SQLITE, "sqlite3BtreeInsert"), (PYTHON, "PyObject_Vectorcall")])
def test_the_filters_agree_with_pprof_on_a_real_program(command, hot):
    record(*command, flags=["-F", 3000])
    kprof("export", "-o", "all.pb.gz")
    assert 0 < report("--focus", hot)["weight"] < report()["weight"]
    for ours, theirs in [
        (["--focus", hot], [f"-focus=^{hot}$"]),
        (["--exclude", f"{hot},*alloc*"], [f"-ignore=^{hot}$|alloc"]),
        (["--hide", "0x*,*mem*"], ["-hide=^0x|mem"]),
        (["--focus", hot, "--exclude", "*free*", "--hide", hot], [f"-focus=^{hot}$", "-ignore=free", f"-hide=^{hot}$"]),
    ]:
        filtered = run("go", "tool", "pprof", "-proto", "-symbolize=none", *theirs, "all.pb.gz", text=False).stdout
        pathlib.Path("theirs.pb.gz").write_bytes(filtered)
        # pprof drops a sample whose frames are all hidden, and takes [cut] for a frame like any other.
        assert {stack: count for stack, count in stacks(*ours, count="weight").items() if "[hidden]" not in stack} == {
            stack: count for stack, count in stacks("theirs.pb.gz", count="weight").items() if stack[-1] != "[cut]"
        }


def outline(nodes):
    return [f"{'.' * node['depth']}{node['symbol']} {node['samples']}" for node in nodes]


def row_of(symbol, *arguments):
    return next(row for row in report(*arguments)["rows"] if row["symbol"] == symbol)


def test_callers_account_for_the_total_with_children():
    assert outline(row_of("send", "shop", "--children", "-g")["callers"]) == [
        "reply 60",
        ".main 60",
        "log 1",
        ".main 1",
    ]
    assert outline(row_of("send", "shop", "-g")["callers"]) == ["log 1", ".main 1"]


@pytest.mark.parametrize("view", ["arcs", "gprof"])
def test_a_picked_function_has_all_its_callers_and_callees(view):
    (send,) = report("shop", "--view", view, "-S", "send")["functions"]
    assert send == next(each for each in report("shop", "--view", view)["functions"] if each["symbol"] == "send")
    assert [(arc["symbol"], arc["samples"]) for arc in send["callers"] + send["callees"]] == [
        ("reply", 60),
        ("log", 1),
        ("copy", 60),
    ]
    text = kprof("report", "shop", "--view", view, "-S", "send", "-t", 5).stdout
    assert "reply" in text and "copy" in text and "parse" not in text


def test_picking_functions_leaves_the_rows_of_json_to_the_innermost_frame():
    result = report("shop", "--view", "arcs", "-S", "send")
    assert (result["samples"], result["rows"]) == (1, report("shop", "-S", "send")["rows"])
    assert result["functions_of"] == {"samples": 100, "weight": 100}


def test_the_nearest_caller_of_self_cost_is_never_folded_away():
    pathlib.Path("cycle").write_text("main;g;f;h;f;h;f 90\nmain;g;f;f 10\n")
    assert outline(row_of("f", "cycle", "-g")["callers"]) == [
        "h 90",
        ".f 90",
        "..g 90",
        "...main 90",
        "g 10",
        ".main 10",
    ]
    assert outline(row_of("f", "cycle", "--children", "-g")["callers"]) == ["g 100", ".main 100"]


@pytest.mark.parametrize("key", ["comm", "space"])
def test_rows_that_are_no_functions_keep_their_callers_with_children(key):
    (own,), (total,) = (report("shop", "-g", "-s", key, *flags)["rows"] for flags in [[], ["--children"]])
    assert total["callers"] == own["callers"] != []
    assert outline(report("shop", "-g", "caller", "--children", "-s", key)["rows"][0]["callees"])[0] == "main 100"


def test_order_caller_goes_from_the_roots_or_with_children_to_the_callees(trace):
    words = kprof("report", "-g", "graph,0.5,caller", trace).stdout.split()
    assert (
        words.index("sixty") < words.index("_start") < words.index("main") < words.index("work") < words.index("thirty")
    )
    assert outline(row_of("copy", "shop", "-g", "caller")["paths"]) == [
        "main 69",
        ".reply 60",
        "..send 60",
        "...copy 60",
        ".parse 9",
        "..copy 9",
    ]
    assert outline(row_of("parse", "shop", "--children", "-g", "caller")["callees"]) == ["copy 9"]


def test_other_types_of_call_graph():
    assert re.search(r"├─  86.96%  send\n +│ +100.00%  reply\n", kprof("report", "shop", "-g", "fractal").stdout)
    assert re.search(
        r"├─ +60  copy\n +│ +send\n(.*\n){2} +└─ +9  copy\n", kprof("report", "shop", "-g", "flat,count").stdout
    )
    assert row_of("copy", "shop", "-g", "folded")["stacks"][1] == {
        "stack": "copy;parse;main",
        "samples": 9,
        "weight": 9,
        "percent": 9,
    }
    assert "no use for address" in kprof("report", "shop", "-g", "graph,address").stderr


@pytest.mark.parametrize("order", ["caller", "callee"])
def test_folded_call_graph_has_the_lines_that_perf_prints(order):
    run(
        "perf",
        "record",
        "-N",
        "-o",
        "perf.data",
        "--no-bpf-event",
        "-e",
        "cpu-clock:u",
        "-F",
        499,
        "--call-graph",
        "dwarf",
        build("graph.c", "graph"),
    )
    spec = ["-g", f"folded,3,{order},count"]
    theirs = run("perf", "report", "-i", "perf.data", "--stdio", "--no-inline", "--no-children", *spec).stdout
    lines = [
        {
            tuple(name for name in re.split("[ ;]", line) if not name.startswith("_"))
            for line in re.findall(r"^\d+ \S+$", text, re.M)
        }
        for text in [kprof("report", "perf.data", *spec).stdout, theirs]
    ]
    assert lines[0] == lines[1] and len(lines[0]) >= 6


def test_recursion_cannot_fill_the_screen():
    pathlib.Path("deep").write_text("".join(f"main;{'eval;apply;' * depth}lookup 1\n" for depth in range(1, 300)))
    lines = kprof("report", "deep", "-g", 0).stdout.splitlines()
    assert [line.rpartition("%")[2].strip() for line in lines[4:-1]] == ["apply [recursive]", "eval", "main"]
    assert [node.get("recursive") for node in row_of("lookup", "deep", "-g")["callers"]] == [True, None, None]


def test_json_is_streamed_and_memory_that_runs_out_is_an_error():
    pathlib.Path("many").write_text(
        "".join(
            f"main;{';'.join(f'f{k}_{digit}' for k, digit in enumerate(f'{i:05}'))};leaf 1\n" for i in range(100_000)
        )
    )
    kprof("export", "many", "-o", "many.kprof")

    def within(megabytes, *arguments):
        return kprof(
            *arguments,
            "many.kprof",
            status=None,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2),
        )

    result = within(150, "report", "-g", "--format", "json")
    assert result.returncode == 0 and len(json.loads(result.stdout)["rows"][0]["callers"]) == 211_110
    results = [within(megabytes, "export", "--format", "html") for megabytes in range(32, 64, 4)]
    failures = [result for result in results if result.returncode != 0]
    assert failures and all(result.returncode == 2 and "memory" in result.stderr for result in failures)


def test_the_worked_example_in_the_guide_is_true():
    guide = (ROOT / "docs/reading.md").read_text()
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", guide, re.M)
    pathlib.Path("shop.folded").write_text(steps[0][1])
    assert steps[0][0] == "cat shop.folded" and len(steps) > 4
    for command, shown in steps[1:]:
        assert shown in kprof(*command.split()[1:]).stdout, command
