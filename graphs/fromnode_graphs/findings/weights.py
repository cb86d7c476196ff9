"""Which weight of the model each stored piece of a .pte is."""

import math
from typing import NamedTuple

from fromnode_graphs.builder import outer_weight
from fromnode_graphs.findings.stages import Stages, merged
from fromnode_graphs.read.pte.methods import SCALAR_TYPES
from fromnode_graphs.schema.graph import Graph, Node, SourceLine

_STATE = ("parameter", "buffer", "constant")
_WIDTHS = dict(SCALAR_TYPES.values())


class Weight(NamedTuple):
    key: str
    size: int
    dtype: str
    graph: Graph
    node: Node
    users: list[Node]
    backend: str | None
    name: str | None
    """What the model calls it, if that is known."""

    @property
    def label(self) -> str:
        if self.name:
            return self.name
        kind = self.node.name.rpartition("_")[0]
        return f"{kind} in {self.module}" if self.module and kind != "value" else self.node.id

    @property
    def module(self) -> str:
        return self.node.module or next((user.module for user in self.users), "")

    @property
    def elements(self) -> int:
        return _count(self.graph, self.node) or 0

    def lines(self, stages: Stages) -> list[SourceLine]:
        return merged(line for user in self.users for line in stages.lines(self.graph, user.id))


def _count(graph: Graph, node: Node) -> int | None:
    shape = graph.values[node.values[0]].shape if node.values else None
    return math.prod(map(int, shape)) if shape is not None and all(map(str.isdecimal, shape)) else None


def _name_of(node: Node) -> str | None:
    return outer_weight(node.signature.partition(":")[2]) if node.signature and node.role in _STATE else None


def _name_in_model(stages: Stages, program: Graph, node: Node, users: list[Node]) -> str | None:
    """Quantizing and packing rename a weight. It is the one of its size that its op took in the first graph."""
    first, origins = stages.first_origins(program, node.id)
    if first is not program and len(origins) == 1 and (name := _name_of(origins[0])):
        return name
    ops = [op for user in users for op in stages.first_origins(program, user.id)[1]] if first is not program else []
    taken = (stages.node(first, name) for op in ops for name in op.inputs)
    alike = {name for it in taken if (name := _name_of(it)) and _count(first, it) == _count(program, node)}
    # Scales are as many as a bias.
    if len(alike) == 1 and not node.name.startswith("scales_"):
        return alike.pop()
    return _name_of(node)


def stored_weights(stages: Stages, program: Graph) -> list[Weight]:
    assert program.program
    weights = []
    for stored in program.program.stored:
        node, users = stages.node(program, stored.node), stages.readers(program, stored.node)
        if stored.kind == "weight" and node.values:
            name = _name_in_model(stages, program, node, users)
            dtype = program.values[node.values[0]].dtype
            weights.append(Weight(stored.key, stored.size, dtype, program, node, users, stored.backend, name))
    return weights


def declared_weights(stages: Stages, graph: Graph) -> list[Weight]:
    """Of a graph that has not been written out: those that some op reads, at the size of their dtype."""
    weights = []
    for node in graph.nodes:
        if (name := _name_of(node)) and (count := _count(graph, node)) and (users := stages.users(graph, node.id)):
            dtype = graph.values[node.values[0]].dtype
            weights.append(Weight(name, count * _WIDTHS.get(dtype, 1), dtype, graph, node, users, None, name))
    return weights
