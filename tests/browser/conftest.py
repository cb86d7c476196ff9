import pytest

from tests.support.archives import sample
from tests.support.browser import assert_accessible


@pytest.fixture(scope="session")
def llama(server):
    return server.lowered(sample("llama"))


@pytest.fixture
def page(new_page):
    """Whatever screen a test ends on must also pass axe-core."""
    opened = new_page()
    yield opened
    assert_accessible(opened)
