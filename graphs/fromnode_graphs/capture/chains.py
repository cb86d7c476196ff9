"""Live `from_node` chains as rows of a graph's table, each entry resolved to the node that it names."""

import weakref
from collections.abc import Callable, Container, Mapping
from typing import Any

import torch

from fromnode_graphs.builder import GraphBuilder
from fromnode_graphs.capture.op_names import real_target
from fromnode_graphs.targets import short_target

Place = tuple[str, str]
"""A stage, and the id of a node in it."""
Find = Callable[[int, str], Place | None]


def foreign_id(graph_id: int) -> int:
    """Keeps an address from another process apart from those of this one. It is its own inverse."""
    return graph_id if graph_id == -1 else -graph_id - 2


class Places:
    """Which stage each known live node belongs to. A chain entry names a node by its graph's id and its name."""

    def __init__(self) -> None:
        self._places: dict[int, dict[str, Place]] = {}
        # A graph's id is its address, which a later graph could reuse if this one were freed.
        self._pinned: dict[str, set[torch.fx.Graph]] = {}

    def add(self, stage: str, nodes: Mapping[str, torch.fx.Node]) -> None:
        self._pinned.setdefault(stage, set()).update(node.graph for node in nodes.values())
        for node_id, node in nodes.items():
            self._places.setdefault(id(node.graph), {})[node.name] = stage, node_id

    def unpin(self, stage: str | None = None) -> set[torch.fx.Graph]:
        """Hands over the graphs of one stage, or of all. From now on each is known only for as long as it lives."""
        graphs = {it for one in ([stage] if stage else list(self._pinned)) for it in self._pinned.pop(one, ())}
        for graph in graphs:
            weakref.finalize(graph, self._places.pop, id(graph), None).atexit = False
        return graphs

    def find(self, graph_id: int, name: str) -> Place | None:
        return self._places.get(graph_id, {}).get(name)


class Chains:
    def __init__(self, tables: GraphBuilder, find: Find, left_out: Container[int] = ()) -> None:
        """`left_out` holds the ids of chains that have nothing new to say."""
        self._left_out = left_out
        self.tables = tables
        self._find = find
        # Each row holds its entry, so that no id is used twice.
        self._rows: dict[int, tuple[Any, int]] = {}

    def rows(self, chain: list[Any]) -> list[int]:
        """Visits each entry once, parents first, however the branches are shared."""
        if id(chain) in self._left_out:
            return []
        rows = self._rows
        pending = [entry for entry in chain if id(entry) not in rows]
        while pending:
            entry = pending[-1]
            if unseen := [parent for parent in entry.from_node if id(parent) not in rows]:
                pending += unseen
            else:
                rows[id(entry)] = entry, self._add(pending.pop())
        return [rows[id(entry)][1] for entry in chain]

    def _add(self, entry: Any) -> int:
        graph_id = entry.graph_id
        return self.tables.source(
            entry.name,
            real_target(short_target(entry.target)),
            foreign_id(graph_id) if graph_id < 0 else graph_id,
            entry.pass_name,
            [action.value for action in entry.action],
            [self._rows[id(parent)][1] for parent in entry.from_node],
            self._find(graph_id, entry.name),
        )
