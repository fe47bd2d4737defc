"""Keeps --help, the man pages and the completions in step, and the links between the docs alive."""
import functools
import re

import pytest

from harness import KPROF, ROOT, kprof, run

MAN = ROOT / "man"
COMPLETION = ROOT / "completion"
VERBS = ["record", "report", "browse", "top", "stat", "annotate", "diff", "gate", "export", "script", "session",
         "info", "list", "doctor"]
DOCUMENTS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
OPTION = re.compile(r"(?<![\w-])--?[a-zA-Z][a-z-]*")


@functools.cache
def options_of(verb):
    """Each spelling of each option in --help, with the form of its value."""
    found = re.findall(r"^  (?:    )?(-[\w-]+)(?:, (--[\w-]+))?(?: (\S+))?", kprof(verb, "--help").stdout, re.M)
    return {name: value for *names, value in found for name in names if name}


def choices_of(verb):
    choices = {name: set(re.sub(r"\[.*?\]", "", value).split("|"))
               for name, value in options_of(verb).items() if "|" in value}
    if verb == "report":
        choices["--sort"] = set(re.search(r"--sort KEYS [^,]*\s(\w+,\S+)", kprof(verb, "--help").stdout)[1].split(","))
    return choices


def session_actions():
    return set(re.search(r"one of ([\w, ]+)", kprof("session", status=2).stderr)[1].split(", "))


def section(page, title):
    text = re.search(rf"^\.SH {title}\n(.*?)(?=^\.SH |\Z)", (MAN / page).read_text(), re.M | re.S)[1]
    return re.sub(r"\\f[BIR]|\\&", "", text).replace("\\-", "-")


def tags(page, title):
    """The lines that head the entries of a section."""
    return re.findall(r"^\.T[PQ]\n(.*)", section(page, title), re.M)


def bash_offers(*words):
    script = 'source "$0"; COMP_WORDS=(kprof "$@"); COMP_CWORD=$#; _kprof; printf "%s\\n" "${COMPREPLY[@]}"'
    return set(run("bash", "-c", script, COMPLETION / "kprof.bash", *words).stdout.split())


def fish_offers(*words):
    script = "source $argv[1]; complete -C $argv[2]"
    lines = run("fish", "--no-config", "-c", script, COMPLETION / "kprof.fish", " ".join(["kprof", *words])).stdout
    return {line.split("\t")[0] for line in lines.splitlines()}


def zsh_offers(*words):
    """zsh completes only on a terminal, so this reads what the script hands to its completion system."""
    script = """_arguments() { print -rl -- ${@:#-[sS]} }; _describe() { print -rl -- ${${(P)2}%%:*} }
        words=(kprof "$@"); CURRENT=$#words; () { source $1 } $0"""
    specs = run("zsh", "-fc", script, COMPLETION / "_kprof", *words).stdout.splitlines()
    if len(words) == 1:
        return set(specs)
    if words[-1] == "-":
        return {match[1] for spec in specs if (match := re.match(r"\*?(-[\w-]+)", spec))}
    spec = next(spec for spec in specs if spec.startswith(words[1] + "=[" if words[1] else ":"))
    return set(re.search(r"(?::\(|compadd - )([\w -]+)", spec)[1].split())


def test_the_overview_and_the_first_page_list_the_verbs():
    assert re.findall(r"^  (\w+)  ", kprof("--help").stdout, re.M) == VERBS
    assert tags("kprof.1", "VERBS") == VERBS


def test_every_page_is_there_and_installed():
    pages = {"kprof.1", "kprof-trace.5", *(f"kprof-{verb}.1" for verb in VERBS)}
    assert {path.name for path in MAN.glob("*.[1-8]")} == pages
    assert set(re.findall(r"'(.*)'", (MAN / "meson.build").read_text())) == pages


def test_the_generated_parts_are_up_to_date():
    result = run(ROOT / "scripts/generate_manual.py", "--check", KPROF, status=None)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_pages_are_clean_roff():
    assert run("mandoc", "-Tlint", "-Wwarning", *MAN.glob("*.[1-8]"), status=None).stdout == ""


@pytest.mark.parametrize("verb", VERBS)
def test_a_page_has_exactly_the_options_of_its_verb(verb):
    assert set(OPTION.findall(" ".join(tags(f"kprof-{verb}.1", "OPTIONS")))) == set(options_of(verb))


@pytest.mark.parametrize("verb", VERBS)
def test_the_pages_give_every_choice(verb):
    pages = [f"kprof-{verb}.1", "kprof.1", "kprof-record.1", "kprof-report.1"]
    text = "".join(section(page, "OPTIONS") for page in pages)
    entries = re.split(r"^\.TP\n", text, flags=re.M)
    for name, choices in choices_of(verb).items():
        entry = next(entry for entry in entries if f"{name} " in entry.partition("\n")[0])
        assert choices <= set(re.findall(r"\w[\w-]*", entry)), name


def test_the_session_page_has_every_action():
    assert {tag.split()[0] for tag in tags("kprof-session.1", "ACTIONS")} == session_actions()


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers, fish_offers])
class TestCompletion:
    def test_offers_the_verbs(self, offers):
        assert offers("") - {"--help", "--version"} == set(VERBS)

    @pytest.mark.parametrize("verb", VERBS)
    def test_offers_exactly_the_options_and_choices(self, offers, verb):
        assert offers(verb, "-") == set(options_of(verb))
        for name, choices in choices_of(verb).items():
            assert offers(verb, name, "") == choices, name

    def test_offers_the_session_actions(self, offers):
        assert offers("session", "") == session_actions()


def test_bash_follows_values_and_commands():
    assert bash_offers("report", "--format", "=", "j") == {"json"}
    assert bash_offers("report", "-s", "comm,im") == {"comm,image"}
    assert bash_offers("session", "-e", "cycles", ":", "u", "sh") == {"shutdown"}
    assert bash_offers("session", "save", "") == set()
    assert "bash" in bash_offers("record", "-F", "99", "--", "bas")
    assert bash_offers("record", "ls", "--") == set()


def test_examples_use_options_that_exist():
    texts = [path.read_text() for path in DOCUMENTS] + [section(page.name, "EXAMPLES") for page in MAN.glob("*.1")]
    for verb, rest in re.findall(rf"\bkprof ({'|'.join(VERBS)}) ([^`|\n]*)", "\n".join(texts)):
        words = re.sub(r"'.*?'|\$\(.*?\)|(^| )-- .*", " ", rest)
        assert set(re.findall(r"(?<!\S)--?[a-zA-Z][a-z-]*", words)) <= set(options_of(verb)), f"{verb} {rest}"


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_relative_links_resolve(document):
    prose = re.sub(r"```.*?```", "", document.read_text(), flags=re.S)
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = document.parent / name if name else document
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], link
