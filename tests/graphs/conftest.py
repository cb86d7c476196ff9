import pytest

from fromnode_graphs.capture.shortcuts import quick_setup


@pytest.fixture(scope="module", autouse=True)
def without_idle_work():
    """What this skips changes no graph, and is a large part of the time of lowering a small program."""
    with quick_setup():
        yield
