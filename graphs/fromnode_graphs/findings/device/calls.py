"""Finds what a runtime's message names, an instruction, a kernel or a backend, in whatever the files hold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.etrecord_instructions import bearers_of
from fromnode_graphs.read.pte.emission import body_prefix
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, op_stem


class Place(NamedTuple):
    graph: Graph
    nodes: list[Node]


class Call(NamedTuple):
    """One instruction. An ETRecord knows it only by the edge ops that carry its handles."""

    place: Place
    backend: str | None


def is_kernel(node: Node, kernel: str) -> bool:
    if "::" in node.target:
        return node.target == kernel
    stems = [
        op_stem(node.target),
        *(op_stem(text) for _, text in node.args[:1] if "auto_functionalized" in node.target),
    ]
    return op_stem(kernel) in stems


class Calls:
    def __init__(self, stages: Stages, methods: Sequence[Method], *, is_bare: bool) -> None:
        """Of a bare .pt2 the instructions are not known: the user's lowering need not be fromnode's."""
        self.stages, self.is_bare = stages, is_bare
        self.method_names = [it.name for it in methods if any(graph.method for graph in it.line)]
        self._ends = []
        for method in methods:
            noted = [graph for graph in method.line if graph.noted is not None and not method.program]
            self._ends.append(noted[0] if noted else method.last)
        self._numbered = [] if is_bare else [it for it in self._ends if it.program or it.noted is not None]

    @property
    def knows_instructions(self) -> bool:
        return bool(self._numbered)

    @property
    def knows_all_instructions(self) -> bool:
        return all(graph.program for graph in self._numbered)

    def _calls(self, graph: Graph) -> Iterator[tuple[int, Call]]:
        for node in graph.nodes if graph.program else ():
            if node.instruction is not None:
                yield (
                    node.instruction,
                    Call(Place(graph, [node]), node.args[-1][1] if node.target == DELEGATE and node.args else None),
                )
        bearers = bearers_of(graph) if graph.noted else {}
        for noted in graph.noted or ():
            ops = [op for handle in dict.fromkeys(noted.handles) for op in bearers[handle]]
            yield noted.instruction, Call(Place(graph, ops), noted.backend)

    def numbered(self, number: int) -> list[Call]:
        """One for each method that has such an instruction."""
        return [call for graph in self._numbered for at, call in self._calls(graph) if at == number]

    def of_backend(self, backend: str) -> list[Call]:
        return [call for graph in self._numbered for _, call in self._calls(graph) if call.backend == backend]

    @property
    def backends(self) -> list[str]:
        return sorted({call.backend for graph in self._numbered for _, call in self._calls(graph) if call.backend})

    def ops(self) -> list[Place]:
        """Of each method, the ops that may become kernel calls."""
        places = []
        for graph in self._ends:
            outside = {handle for noted in graph.noted or () if not noted.backend for handle in noted.handles}
            places.append(
                Place(
                    graph,
                    [
                        it
                        for it in undelegated_ops(graph)
                        if graph.noted is None or it.debug_handle in outside or "/" in it.id
                    ],
                )
            )
        return places

    def of_kernel(self, kernel: str) -> list[Place]:
        found = (Place(graph, [node for node in nodes if is_kernel(node, kernel)]) for graph, nodes in self.ops())
        return [place for place in found if place.nodes]

    def inputs(self, position: int | None = None) -> list[Place]:
        found = []
        for graph in self._ends:
            inputs = [node for node in graph.nodes if node.role == "input" and "/" not in node.id]
            found.append(Place(graph, inputs if position is None else inputs[position : position + 1]))
        return [place for place in found if place.nodes]

    def inside(self, call: Call) -> list[Node]:
        """The ops of a delegate call."""
        graph, nodes = call.place
        if not graph.program:
            return nodes
        prefix = body_prefix(nodes[0], {nodes[0].inputs[0]: self.stages.node(graph, nodes[0].inputs[0])})
        return [node for node in graph.nodes if node.id.startswith(prefix) and node.op == "call_function"]
