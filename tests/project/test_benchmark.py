"""The benchmark times only runs that drew a graph."""

import pytest

from benchmarks.contenders import Fromnode, NothingDrawnError
from fromnode.page.assets import STATIC


def test_run_that_draws_nothing_is_refused(browser, tmp_path):
    (tmp_path / "empty.pt2").write_bytes(b"")
    with Fromnode() as viewer:
        assert viewer.draw(browser, STATIC / "examples/cond.pt2")[0] > 0
        with pytest.raises(NothingDrawnError, match="empty"):
            viewer.draw(browser, tmp_path / "empty.pt2")
        viewer.drawn = "(document.documentElement.style.display = 'none', true)"
        with pytest.raises(NothingDrawnError, match="blank"):
            viewer.draw(browser, STATIC / "examples/cond.pt2")
