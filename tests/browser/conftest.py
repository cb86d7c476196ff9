import pytest

from tests.support.archives import sample, variant_of
from tests.support.browser import assert_accessible, stalled_server


@pytest.fixture(scope="session")
def llama(server):
    return server.lowered(sample("llama"))


@pytest.fixture(scope="session")
def planted():
    """One model for all the tests that ask for further stages. Only they use it, so each finds its stage on offer."""
    return variant_of(sample("planted"), "browser")


@pytest.fixture
def stalled(tmp_path, new_page):
    with stalled_server(tmp_path / "store") as server:
        yield server
        # The pages outlive it, and may yet ask for their findings.
        new_page.harmless.append("net::ERR_")


@pytest.fixture
def server_may_go_away(browser, new_page):
    """Chromium logs each request that finds no server. The pages are closed first, so that none logs another."""
    yield
    for context in browser.contexts:
        context.close()
    new_page.errors[:] = [error for error in new_page.errors if "net::ERR_" not in error]


KINDS_OF_ELEMENT = """() => [...document.querySelectorAll("body *")].map((element) => {
    const kind = (it) => [it.tagName, it.getAttribute("class"), it.role, ...it.getAttributeNames()].join(" ");
    const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    return [kind(element.parentElement), kind(element), Boolean(element.textContent), isDark].join();
})"""
judged = set()


@pytest.fixture
def page(new_page):
    """Whatever screen a test ends on must also pass axe-core, unless all of its kinds of element already have."""
    opened = new_page()
    yield opened
    if not judged >= (kinds := set(opened.evaluate(KINDS_OF_ELEMENT))):
        assert_accessible(opened)
        judged.update(kinds)
