"""The source lines of a node. This is the one rule: findings, profiles, the API and the page all get theirs here."""

import functools
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from fromnode_graphs.allowance import spend
from fromnode_graphs.schema.document import Span
from fromnode_graphs.schema.graph import Frame, Graph, Link, Node

AnySpan = TypeVar("AnySpan", bound=Span)

# torch gives each size check that it adds this file, and always line 24.
_MADE_UP_FILE = "torch/fx/passes/runtime_assert.py"


def _is_generated(frame: Frame) -> bool:
    return frame.internal and (frame.file.startswith("<") or frame.file == _MADE_UP_FILE)


def frames_of(graph: Graph, node: Node) -> list[Frame]:
    return [] if node.stack is None else [graph.frames[index] for index in graph.stacks[node.stack]]


def is_kept_by_torch(frame: Frame) -> bool:
    """Unless the export is strict, its stack traces hold no other frames."""
    return frame.function.rpartition(".")[2] == "forward"


def may_be_caller(frame: Frame) -> bool:
    """Whether nobody watched, so that the op may have been made in a function that this frame calls."""
    return frame.indent is None and frame.function == "forward"


def _innermost(frames: list[Frame]) -> Frame | None:
    return next(reversed([frame for frame in frames if not frame.internal] or frames), None)


def own_line(graph: Graph, node: Node) -> Frame | None:
    """The innermost frame that the model's author wrote, or else the innermost one in a real file."""
    return _innermost([frame for frame in frames_of(graph, node) if not _is_generated(frame)])


def describe(graph: Graph, node: Node) -> str:
    """A node for use in a sentence: its op, its id and its line."""
    line = own_line(graph, node)
    return f"{node.target} (the node {node.id}{f', {line.file}:{line.line}' if line else ''})"


def _around_both(first: AnySpan, second: AnySpan) -> AnySpan:
    if first.column is None or second.column is None:
        return first if first.column is None else second
    end = max((it.end_line or 0, it.end_column or 0) for it in (first, second))
    return first.model_copy(
        update={"column": min(first.column, second.column), "end_line": end[0], "end_column": end[1]}
    )


def by_line(spans: Iterable[AnySpan]) -> list[AnySpan]:
    """One for each line, which takes in all of the given expressions there."""
    found: dict[tuple[str, int], AnySpan] = {}
    for span in spans:
        if (first := found.setdefault((span.file, span.line), span)).key != span.key:
            found[span.file, span.line] = _around_both(first, span)
    return list(found.values())


class Origin(NamedTuple):
    stage: str
    node: str
    line: Frame
    stack: list[Frame]


@dataclass(frozen=True, eq=False)
class Place:
    """Nodes that have only their own stack share one."""

    stack: list[Frame] = field(default_factory=list)
    """The node's own, without the code that torch generated."""
    origins: list[Origin] = field(default_factory=list)
    """One for each expression of its origins, where its own line is missing or is not the whole story."""
    is_borrowed: bool = False
    """Whether its own stack came with the metadata of a node that is not its origin."""

    @functools.cached_property
    def own(self) -> Frame | None:
        return _innermost(self.stack)

    @functools.cached_property
    def lines(self) -> list[Frame]:
        """Every line that it stands for."""
        return by_line(filter(None, map(_innermost, self.stacks)))

    @property
    def stacks(self) -> list[list[Frame]]:
        return [*([self.stack] if self.own and not self.is_borrowed else []), *(it.stack for it in self.origins)]

    @property
    def lead(self) -> Frame | None:
        """Where only one can be shown: its own, or else the one that all its origins share."""
        return self.lines[0] if (self.own and not self.is_borrowed) or len(self.lines) == 1 else None

    def handed_on(self, stage: str, node: str) -> list[Origin]:
        adds = self.own and not self.is_borrowed and all(it.line.key != self.own.key for it in self.origins)
        return [*([Origin(stage, node, self.own, self.stack)] if self.own and adds else []), *self.origins]


NOWHERE = Place()


class Placed(NamedTuple):
    stage: str
    nodes: dict[str, Place]


def own_places(graph: Graph) -> Callable[[int | None], Place]:
    """By the index of a stack."""

    @functools.cache
    def place(stack: int | None) -> Place:
        frames = (graph.frames[index] for index in ([] if stack is None else graph.stacks[stack]))
        return Place([frame for frame in frames if not _is_generated(frame)])

    return place


def inherit(
    own: Mapping[str, Place], links: Iterable[Link], parent: Placed, borrowed: Container[str]
) -> dict[str, Place]:
    """Adds to each node's own place the lines of its origins."""
    inherited: dict[str, dict[object, Origin]] = {}
    for link in links:
        origins = parent.nodes.get(link.origin, NOWHERE).handed_on(parent.stage, link.origin)
        spend(sum(500 + 20 * len(it.stack) for it in origins))
        for it in origins:
            inherited.setdefault(link.node, {}).setdefault(it.line.key, it)
    places = dict(own)
    for name, found in inherited.items():
        line = own[name].own
        if not line or found.keys() != {line.key}:
            places[name] = Place(own[name].stack, list(found.values()), name in borrowed)
    return places


class Places:
    """Of any stage among these. Each is worked out once, when it is first asked for."""

    def __init__(self, graphs: Iterable[Graph]) -> None:
        self.graphs = {graph.stage: graph for graph in graphs}
        self._known: dict[str, Placed] = {}

    def of(self, stage: str) -> Placed:
        waiting, name = [], stage
        while name in self.graphs and name not in self._known:
            waiting.append(self.graphs[name])
            name = waiting[-1].parent or ""
        for graph in reversed(waiting):
            by_stack, borrowed = own_places(graph), {conflict.node for conflict in graph.conflicts or ()}
            own = {node.id: by_stack(node.stack) for node in graph.nodes}
            nodes = inherit(own, graph.links, self.of(graph.parent or ""), borrowed)
            self._known[graph.stage] = Placed(graph.stage, nodes)
        return self._known.get(stage) or Placed(stage, {})
