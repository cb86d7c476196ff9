"""A model's stages, as every kind of finding asks about them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from fromnode_graphs.programs import made_from
from fromnode_graphs.provenance.places import Place, Places, by_line, may_be_caller, own_places
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import NodeRef, Span
from fromnode_graphs.schema.graph import Frame, Graph, Node, SourceLine
from fromnode_graphs.targets import DELEGATE

FATAL = 10.0


class Ranked(NamedTuple):
    rank: float
    """FATAL for what keeps the program from running, and else about the share of a cost that it stands for."""
    finding: Finding


def _span(frame: Span) -> dict[str, Any]:
    return {name: getattr(frame, name) for name in Span.model_fields}


def as_lines(frames: Iterable[Frame]) -> list[SourceLine]:
    return [SourceLine(**_span(it)) for it in by_line(frames)]


def shared_module(paths: Iterable[str]) -> str:
    levels = zip(*(path.split(".") for path in paths), strict=False)
    return ".".join(level[0] for level in itertools.takewhile(lambda level: len({*level}) == 1, levels))


def merged(lines: Iterable[SourceLine]) -> list[SourceLine]:
    """One for each line. Of a library's line it keeps the module and the caller that all share."""
    alike = defaultdict(list)
    for line in lines:
        alike[line.file, line.line].append(line)

    def one(its: list[SourceLine]) -> SourceLine:
        callers = by_line(it.caller for it in its if it.caller)
        module = shared_module(it.module or "" for it in its) or None
        shared = {"module": module, "caller": callers[0] if len(callers) == 1 else None}
        return by_line(its)[0].model_copy(update=shared)

    return [one(its) if its[1:] else its[0] for its in alike.values()]


def _line_of(stack: list[Frame], module: str) -> SourceLine:
    authored = [it for it in stack if not it.internal] or stack
    own = authored[-1]
    line = SourceLine(**_span(own), or_below=may_be_caller(own) or None)
    if own.library:
        caller = next((it for it in reversed(authored) if not it.library), None)
        line.module, line.caller = module or None, caller and Span(**_span(caller))
    return line


class Stages:
    def __init__(self, graphs: Iterable[Graph], read_all: Callable[[], Iterable[Graph]] | None = None) -> None:
        """With `read_all`, `graphs` are only those of instructions, which is all that most questions need."""
        self.graphs = {graph.stage: graph for graph in graphs}
        self._read_all = read_all
        self._nodes: dict[str, dict[str, Node]] = {}
        self._places: Places | None = None
        self._own_places: dict[str, Callable[[int | None], Place]] = {}
        self._origins: dict[str, defaultdict[str, list[str]]] = {}
        self._passed_as: dict[str, defaultdict[str, list[str]]] = {}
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
        while parent := self.graphs.get(made_from(line[-1]) or ""):
            line.append(parent)
        return line

    def users(self, graph: Graph, node_id: str) -> list[Node]:
        if graph.stage not in self._users:
            users = self._users[graph.stage] = defaultdict(list)
            for node in graph.nodes:
                for name in node.inputs:
                    users[name].append(node)
        return self._users[graph.stage][node_id]

    def readers(self, graph: Graph, node_id: str) -> list[Node]:
        """Its users, and in place of a delegate call the ops inside that it is passed to, where those are known."""
        if graph.stage not in self._passed_as:
            passed = self._passed_as[graph.stage] = defaultdict(list)
            for node in graph.nodes:
                for name in (node.bound or ()) if node.role == "input" else ():
                    passed[name].append(node.id)
        inside = [user for name in self._passed_as[graph.stage][node_id] for user in self.users(graph, name)]
        return [*(it for it in self.users(graph, node_id) if not inside or it.target != DELEGATE), *inside]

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

    def place(self, graph: Graph, node_id: str) -> Place:
        if graph.stage not in self._own_places:
            self._own_places[graph.stage] = own_places(graph)
        # A node of a program has a stack only if all its origins share it, so the other stages need not be read.
        if graph.program and (own := self._own_places[graph.stage](self.node(graph, node_id).stack)).own:
            return own
        self._places = self._places or Places(self.whole().graphs.values())
        return self._places.of(graph.stage).nodes[node_id]

    def lines(self, graph: Graph, node_id: str) -> list[SourceLine]:
        """Every line that a node stands for."""
        module = self.node(graph, node_id).module
        return merged(_line_of(stack, module) for stack in self.place(graph, node_id).stacks)

    def finding(self, kind: str, text: str, advice: str | None, graph: Graph, node_ids: Sequence[str]) -> Finding:
        return Finding(
            kind=kind,
            text=text,
            advice=advice,
            lines=merged(line for node_id in node_ids for line in self.lines(graph, node_id)),
            nodes=[NodeRef(stage=graph.stage, node=node_id) for node_id in node_ids],
            method=graph.method,
        )
