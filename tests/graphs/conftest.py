import gc

import pytest

from fromnode_graphs.capture.shortcuts import quick_setup


@pytest.fixture(scope="module", autouse=True)
def without_idle_work():
    """Neither changes a graph, and together they halve the time of lowering a small program."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 20, 100)
    with quick_setup():
        yield
    gc.set_threshold(*thresholds)
