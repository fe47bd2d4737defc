import pytest

from harness import build, record


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KPROF_SESSION_DIR", str(tmp_path / "sessions"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture(scope="session")
def split(tmp_path_factory):
    return build("split.c", tmp_path_factory.mktemp("split") / "split")


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    return build("tree.c", tmp_path_factory.mktemp("tree") / "tree")


@pytest.fixture(scope="session")
def phases(tmp_path_factory):
    return build("phases.c", tmp_path_factory.mktemp("phases") / "phases")


@pytest.fixture(scope="session")
def trace(split):
    """A recording of the 60/30/10 program."""
    path = split.with_name("split.kprof")
    record(split, flags=["-o", path])
    return path
