"""Names the pass that created or removed each node, cheaply enough to run during every lowering."""

from typing import Any

from fromnode_graphs.builder import split_id
from fromnode_graphs.capture.snapshot import CREATED_BY, Live, Places, subgraphs
from fromnode_graphs.schema import Graph

BETWEEN_PASSES = "code between passes"


class Fates:
    def __init__(self, exported: Graph, places: Places) -> None:
        self._places = places
        self._exported = exported
        self._alive = {node.id for node in exported.nodes if node.signature is None}
        self._weights = {
            node.signature.partition(":")[2]: node.id
            for node in exported.nodes
            if node.role == "parameter" and node.signature
        }
        self._removed_by: dict[str, str] = {}
        self._last: tuple[Any, int] | None = None

    def before(self, live: Live) -> None:
        if self._last and self._last != (live.module.graph, len(live.module.graph.nodes)):
            self.after(live, BETWEEN_PASSES)
        self._last = (live.module.graph, len(live.module.graph.nodes))

    def after(self, live: Live, pass_name: str) -> None:
        self._last = (live.module.graph, len(live.module.graph.nodes))
        entries: list[Any] = []
        for _, module in subgraphs(live.module):
            for node in module.graph.nodes:
                # Later passes copy this mark along with the rest of the node's metadata.
                node.meta.setdefault(CREATED_BY, pass_name)
                if node.op != "output" and (node.op != "placeholder" or node.name.startswith("_lifted")):
                    entries += node.meta.get("from_node") or ()
        reached = self._origins(entries)
        gone = [*(self._alive - reached)]
        self._alive &= reached
        if live.signature:
            held = {*live.signature.parameters}
            gone += [self._weights.pop(name) for name in self._weights.keys() - held]
        self._removed_by.update(dict.fromkeys(gone, pass_name))

    def _origins(self, entries: list[Any]) -> set[str]:
        reached, seen = set(), set()
        while entries:
            entry = entries.pop()
            if place := self._places.find(entry.graph_id, entry.name):
                reached.add(place[1])
            elif id(entry) not in seen:
                seen.add(id(entry))
                entries += entry.from_node
        return reached

    def apply(self, graph: Graph) -> Graph:
        """Keeps what was learnt for the nodes that need it: those with no origin, or with no descendant."""
        linked = {link.node for link in graph.links}
        for node in graph.nodes:
            if node.id in linked:
                node.created_by = None
        surviving = {link.origin for link in graph.links}
        bodies = {split_id(name)[0]: pass_name for name, pass_name in self._removed_by.items() if "/" in name}
        for node in self._exported.nodes:
            # A subgraph's inputs and output go with its ops.
            pass_name = self._removed_by.get(node.id) or bodies.get(split_id(node.id)[0])
            if pass_name and node.id not in surviving:
                graph.removed_by[node.id] = pass_name
        return graph
