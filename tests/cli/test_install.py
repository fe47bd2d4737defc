import os
import pathlib
import shutil

import pytest

from harness import KPROF, ROOT, run

VERBS = ["record", "report", "annotate", "diff", "export", "session", "info", "list", "doctor"]


def test_installed_copy_is_complete_and_works(split):
    run(
        "meson",
        "install",
        "-C",
        pathlib.Path(KPROF).parents[1],
        "--no-rebuild",
        "--destdir",
        pathlib.Path.cwd() / "root",
    )
    files = {
        path.name: path
        for path in pathlib.Path("root").rglob("*")
        if path.is_file() and path.parent.name != "completions"
    }
    assert {"kprof.1", "kprof-trace.5", "_kprof", "kprof.fish", *(f"kprof-{verb}.1" for verb in VERBS)} <= set(files)
    assert list(pathlib.Path("root").rglob("bash-completion/completions/kprof"))
    run(files["kprof"], "record", "--", split, 0.2)
    for arguments in [["report"], ["annotate"], ["diff", "kprof.data", "kprof.data"], ["export", "--format", "html"]]:
        assert "sixty" in run(files["kprof"], *arguments).stdout


@pytest.mark.parametrize("script", ["try", "test"])
def test_without_apt_the_scripts_say_what_to_install(script):
    for tool in ["dirname", "cat", "fmt"]:
        pathlib.Path(tool).symlink_to(shutil.which(tool))
    said = run(ROOT / "scripts" / script, env={"PATH": os.getcwd()}, status=2).stderr
    assert "no apt" in said and "libdw-dev" in said and "KPROF_HAS_PACKAGES=1" in said
