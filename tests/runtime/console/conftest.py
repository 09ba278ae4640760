from contextlib import closing

import pytest

from runtime.console.browser import chromium, tabs
from runtime.console.rig import Driven, Served


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    with tabs(browser, has_touch=True) as open_tab:
        yield open_tab


@pytest.fixture(scope="module")
def _served(profile):
    with closing(Served(profile)) as served:
        yield served


@pytest.fixture
def served(_served):
    return _served.reset()


@pytest.fixture(scope="module")
def _driven(robot):
    with closing(Driven(robot)) as driven:
        yield driven


@pytest.fixture
def driven(_driven):
    return _driven.begin()
