"""What each part of a method costs in one build. Every cost goes to exactly one part, so that they add up."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.diff.edits import Part
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.peak import alive_at_peak
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.unaccelerated import is_a_product
from fromnode_graphs.findings.weights import Weight, declared_weights, stored_weights
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.schema.profile import MethodTime
from fromnode_graphs.targets import DELEGATE, op_stem

_MOST_ORIGINS = 16


@dataclass
class Cost:
    weights: Counter[str] = field(default_factory=Counter)
    """Bytes, by dtype."""
    peak_bytes: int = 0
    outside: list[Node] = field(default_factory=list)
    inside: Counter[str] = field(default_factory=Counter)
    """The ops that a backend runs for it."""
    ms: float = 0
    noise_ms: float = 0

    def add(self, other: "Cost") -> None:
        self.weights.update(other.weights)
        self.inside.update(other.inside)
        self.outside += other.outside
        self.peak_bytes += other.peak_bytes
        self.ms += other.ms
        self.noise_ms += other.noise_ms

    @property
    def kernels(self) -> Counter[str]:
        return Counter(op_stem(it.target) for it in self.outside)


def outside_ops(graph: Graph) -> list[Node]:
    return [it for it in undelegated_ops(graph) if "::" in it.target and "executorch_prim::" not in it.target]


class Costs:
    def __init__(self, stages: Stages, method: Method, first: Graph, part_of: Mapping[str, Part]) -> None:
        """`part_of` holds nodes of `first`, which is a stage of the method."""
        self._stages, self._method, self._part_of = stages, method, part_of
        self._line = method.line[: [it.stage for it in method.line].index(first.stage) + 1][::-1]
        self._origins: dict[str, tuple[Node, ...]] = {it.id: (it,) for it in first.nodes if it.id in part_of}
        for graph in self._line[1:]:
            before, self._origins = self._origins, {}
            for link in graph.links:
                if found := before.get(link.origin):
                    self._origins[link.node] = (*self._origins.get(link.node, ()), *found)[:_MOST_ORIGINS]
        self.by_part: defaultdict[Part | None, Cost] = defaultdict(Cost)
        """None stands for what has no known origin."""
        self.owner = functools.cache(self._owner)

    def _owner(self, node_id: str) -> Part | None:
        """Of fused ops, the one that does the work."""
        found = self._origins.get(node_id, ())
        ops = [*filter(is_a_product, found)] or [it for it in found if it.op == "call_function"] or found
        return self._part_of[ops[0].id] if ops else None

    def _first_owner(self, nodes: Iterable[str]) -> Part | None:
        return next(filter(None, map(self.owner, nodes)), None)

    def weights(self) -> Iterable[tuple[Weight, Part | None]]:
        last = self._method.last
        if last.program and last.program.file_bytes:
            found = stored_weights(self._stages, last)
            return ((it, self._first_owner([*(user.id for user in it.users), it.node.id])) for it in found)
        # A program that was never written has no blobs, so it lacks the weights that they would hold.
        return ((it, self._part_of.get(it.node.id)) for it in declared_weights(self._stages, self._line[0]))

    def add_instructions(self) -> None:
        if not (graph := self._method.program):
            return
        for tensor in alive_at_peak(graph.plan) if graph.plan else ():
            self.by_part[self._first_owner([tensor.made_by or tensor.node, tensor.node])].peak_bytes += tensor.size
        for node in outside_ops(graph):
            self.by_part[self.owner(node.id)].outside.append(node)
        outer = {it.id for it in undelegated_ops(graph)}
        for node in graph.nodes:
            if node.op == "call_function" and node.id not in outer and node.target != DELEGATE:
                self.by_part[self.owner(node.id)].inside[op_stem(node.target)] += not node.target.endswith("::blob")

    def add_times(self, times: MethodTime, scale: float) -> None:
        for call in times.instructions:
            for op in call.inside or ([] if call.delegated else [call]):
                cost = self.by_part[self._first_owner(op.nodes)]
                cost.ms += scale * op.ms
                cost.noise_ms += scale * abs(op.ms - (op.min_ms or 0) if times.runs > 1 else op.ms)
