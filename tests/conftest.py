import pytest
from playwright.sync_api import sync_playwright

pytest.register_assert_rewrite("tests.support")

from tests.support.browser import launch  # noqa: E402
from tests.support.server import Server  # noqa: E402


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--workers", 1) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_page(browser):
    """Opens pages that share nothing, as a colleague's would. An error in any console fails the test."""
    errors, contexts = [], []

    def note(message):
        # Chromium logs each 4xx, which tests of bad input ask for.
        if message.type == "error" and "status of 4" not in message.text:
            errors.append(message.text)

    def open_page(**options):
        options = {"viewport": {"width": 1440, "height": 900}} | options
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack))
        return page

    open_page.errors = errors
    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()
