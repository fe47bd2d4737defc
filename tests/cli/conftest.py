from collections.abc import Iterator

import pytest
from selenium import webdriver

from browsers import Chromium, Firefox, start_chromium, start_firefox
from page import Page


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[webdriver.Chrome]:
    with start_chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def chromium(browser: webdriver.Chrome) -> Iterator[Chromium]:
    wrapped = Chromium(browser)
    yield wrapped
    wrapped.resize(0)
    wrapped.allow_scripts(True)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Firefox]:
    with start_firefox(tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture
def page(request: pytest.FixtureRequest) -> Iterator[Page]:
    """Every test also shows that the page logs no error and asks for nothing but itself."""
    opened = Page(request.getfixturevalue(getattr(request, "param", "chromium")))
    yield opened
    assert opened.browser.complaints() == []
