"""The nodes that a cell names, by their names or by debug handles."""

import re
from collections import defaultdict
from functools import cached_property

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.tables.inspector import listed_names
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, GETITEM

_HANDLES = re.compile(r"[\d\s,;()\[\]]+")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,\s'\u2019]\d{3}")
_ZERO_FRACTION = re.compile(r"\.0+\b|,00?$")


def _computes(node: Node) -> bool:
    return node.op == "call_function" and node.target not in (GETITEM, DELEGATE)


def _bearers(home: Graph, lowered: Graph | None) -> dict[str, list[str]]:
    """The ops of `home` that each handle stands for: the origins of the lowered ops that carry it.

    All ops of a `no_grad` region carry the handle of the region's node, which itself becomes nothing.
    """
    ops = {node.id: node for node in home.nodes if _computes(node)}
    linked: dict[int | None, dict[str, None]] = defaultdict(dict)
    if lowered:
        handles = {node.id: node.debug_handle for node in lowered.nodes if _computes(node)}
        for link in lowered.links:
            if link.origin in ops:
                linked[handles.get(link.node)][link.origin] = None
    carried = defaultdict(list)
    for node in ops.values():
        carried[(lowered.parent_handles if lowered else {}).get(node.id, node.debug_handle)].append(node.id)
    return {str(handle): list(nodes) for handle, nodes in {**carried, **linked}.items() if handle}


def names_in(cell: str) -> list[str]:
    text = cell.strip().lower()
    return listed_names(text) if text.startswith("{") else [text.lstrip("%'")]


def handles_in(cell: str) -> list[str]:
    text = _ZERO_FRACTION.sub("", cell.strip().lstrip("'"))
    return re.findall(r"\d+", text) if _HANDLES.fullmatch(text) else []


class Naming:
    def __init__(self, graphs: list[Graph]) -> None:
        self.graphs = {graph.stage: graph for graph in graphs}
        self._nodes = {graph.stage: {node.id.lower(): node for node in graph.nodes} for graph in graphs}
        self._names = set[str]().union(*self._nodes.values())
        self.handles_are_lost = any(graph.lost_handles for graph in graphs)
        # Several edge ops share a handle, so handles are put on the graph that the first stage with any was made from.
        self._lowered = next((graph for graph in graphs if any(graph.parent_handles.values())), None)
        parent = self._lowered.parent if self._lowered else None
        self.handle_stage = parent if parent in self.graphs else graphs[0].stage

    @cached_property
    def _bearers(self) -> dict[str, list[str]]:
        return {} if self.handles_are_lost else _bearers(self.graphs[self.handle_stage], self._lowered)

    def is_name(self, cell: str) -> bool:
        for name in names_in(cell):
            if name in self._names or (":" in name and name.partition(":")[0] in self.graphs):
                return True
        return False

    def by_name(self, cell: str, stage: str) -> tuple[str, ...]:
        nodes = self._nodes[stage]
        return tuple([node.id for name in names_in(cell) if (node := nodes.get(name.removeprefix(f"{stage}:")))])

    def by_handle(self, cell: str) -> tuple[str, ...]:
        if _GROUPED.fullmatch(cell.strip()) and (whole := re.sub(r"\D", "", cell)) in self._bearers:
            raise BadInputError(
                f"The cell {quoted(cell.strip())} may or may not be the handle {whole}; "
                "write handles as whole numbers with no thousands separator, and a list of them in brackets."
            )
        return tuple(name for handle in handles_in(cell) for name in self._bearers.get(handle.lstrip("0"), ()))

    def place(self, stage: str, node: str) -> tuple[str, str, int] | None:
        """A node's module and source line, if it has a line of its own."""
        graph, found = self.graphs[stage], self._nodes[stage][node.lower()]
        frames = [] if found.stack is None else [graph.frames[at] for at in graph.stacks[found.stack]]
        own = [frame for frame in frames if not frame.internal] or frames
        return (found.module, own[-1].file, own[-1].line) if own else None
