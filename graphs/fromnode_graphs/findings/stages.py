"""A model's stages, as every kind of finding asks about them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fromnode_graphs.provenance.places import Places, own_line
from fromnode_graphs.schema.answers import Finding, NodeRef
from fromnode_graphs.schema.graph import Frame, Graph, Node, SourceLine

FATAL = 10.0


class Ranked(NamedTuple):
    rank: float
    """FATAL for what keeps the program from running, and else about the share of a cost that it stands for."""
    finding: Finding


def as_lines(frames: Iterable[Frame]) -> list[SourceLine]:
    return list({(it.file, it.line): SourceLine(file=it.file, line=it.line, code=it.code) for it in frames}.values())


class Stages:
    def __init__(self, graphs: Iterable[Graph], read_all: Callable[[], Iterable[Graph]] | None = None) -> None:
        """With `read_all`, `graphs` are only those of instructions, which is all that most questions need."""
        self.graphs = {graph.stage: graph for graph in graphs}
        self._read_all = read_all
        self._nodes: dict[str, dict[str, Node]] = {}
        self._places: Places | None = None
        self._origins: dict[str, defaultdict[str, list[str]]] = {}
        self._users: dict[str, defaultdict[str, list[Node]]] = {}

    def whole(self) -> "Stages":
        if self._read_all:
            self.graphs, self._read_all = {graph.stage: graph for graph in self._read_all()}, None
        return self

    @property
    def are_side_by_side(self) -> bool:
        return any(graph.matches is not None for graph in self.graphs.values())

    def with_ancestors(self, graph: Graph) -> list[Graph]:
        """The stage, and then each that it descends from."""
        line = [graph]
        while parent := self.graphs.get(line[-1].parent or ""):
            line.append(parent)
        return line

    def users(self, graph: Graph, node_id: str) -> list[Node]:
        if graph.stage not in self._users:
            users = self._users[graph.stage] = defaultdict(list)
            for node in graph.nodes:
                for name in node.inputs:
                    users[name].append(node)
        return self._users[graph.stage][node_id]

    def first_origins(self, graph: Graph, node_id: str) -> tuple[Graph, list[Node]]:
        """The first stage of all, and the nodes there that this one comes from."""
        *later, first = self.with_ancestors(graph)
        found = [node_id]
        for stage in later:
            if stage.stage not in self._origins:
                origins = self._origins[stage.stage] = defaultdict(list)
                for link in stage.links:
                    origins[link.node].append(link.origin)
            found = [*dict.fromkeys(origin for name in found for origin in self._origins[stage.stage][name])]
        return first, [self.node(first, name) for name in found]

    def node(self, graph: Graph, node_id: str) -> Node:
        if graph.stage not in self._nodes:
            self._nodes[graph.stage] = {node.id: node for node in graph.nodes}
        return self._nodes[graph.stage][node_id]

    def frames(self, graph: Graph, node_id: str) -> list[Frame]:
        """Every line that a node stands for."""
        # A node of a program has a stack only if all its origins share it, so the other stages need not be read.
        if graph.program and (own := own_line(graph, self.node(graph, node_id))):
            return [own]
        self._places = self._places or Places(self.whole().graphs.values())
        return self._places.of(graph.stage).nodes[node_id].lines

    def finding(self, kind: str, text: str, advice: str | None, graph: Graph, node_ids: Sequence[str]) -> Finding:
        return Finding(
            kind=kind,
            text=text,
            advice=advice,
            lines=as_lines(frame for node_id in node_ids for frame in self.frames(graph, node_id)),
            nodes=[NodeRef(stage=graph.stage, node=node_id) for node_id in node_ids],
            method=graph.method,
        )
