"""Tuned and stock lowering give one graph."""

import re

import pytest

from fromnode_graphs.capture import shortcuts
from tests.support.files import KINDS, REZIPPED
from tests.support.library import lowered, opened


def without_addresses(graph):
    def chain(index):
        source = graph["sources"][index]
        return source["name"], source["pass_name"], source.get("node"), [chain(parent) for parent in source["parents"]]

    # A weight's chain is that of whichever node used it first in the last trace, and is never read.
    nodes = [
        node | {"sources": [] if "signature" in node else [*map(chain, node["sources"])]} for node in graph["nodes"]
    ]
    # torch numbers the code that it generates in the order in which a process makes it.
    frames = [frame | {"file": re.sub(r"^<eval_with_key>.*", "", frame["file"])} for frame in graph["frames"]]
    return graph | {"nodes": nodes, "sources": None, "frames": frames}


@pytest.mark.skipif(not shortcuts.are_tested(), reason="these library versions take the stock path")
@pytest.mark.parametrize("name", [name for name in KINDS if name not in REZIPPED])
def test_tuned_lowering_agrees_with_stock(name, monkeypatch):
    archive = KINDS[name].make()
    tuned = lowered(archive).stored("edge")
    monkeypatch.setenv("FROMNODE_STOCK_LOWERING", "1")
    assert not shortcuts.are_tested()
    assert without_addresses(tuned) == without_addresses(opened(archive).make("edge").stored("edge"))


def test_other_versions_take_the_stock_path(monkeypatch):
    from executorch.exir.program import _program

    original = _program._generate_edge_program
    monkeypatch.setattr(shortcuts, "TESTED", {("0", "0")})
    with shortcuts.shortcuts():
        assert _program._generate_edge_program is original
