"""Costs along the stack of calls under which each op was made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Literal, get_args

from fromnode_graphs.allowance import spend
from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.findings.peak import alive_at_peak
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import place_text
from fromnode_graphs.findings.weights import Weight, declared_weights, stored_weights
from fromnode_graphs.provenance.places import may_be_caller
from fromnode_graphs.schema.graph import Frame, Graph, StackCost

Calls = tuple[str, ...]
Cost = Literal["ms", "bytes", "peak_bytes", "outside_ops"]
COSTS: tuple[Cost, ...] = get_args(Cost)

NO_STACK = ("(no known stack)",)
_SEVERAL = "(several calls)"


def _calls(stack: list[Frame]) -> Calls:
    authored = [it for it in stack if not it.internal] or stack
    spend(sum(100 + 2 * len(it.function + it.file) for it in authored))
    # Where nobody watched, all are named `forward`, and the last may only have called what made the op.
    *callers, last = (
        f"{it.function} ({place_text(it) if may_be_caller(it) else PureWindowsPath(it.file).name})" for it in authored
    )
    return *callers, last + " or below" * may_be_caller(authored[-1])


def _shared(found: set[Calls]) -> Calls:
    """What ops under several stacks cost together is the own cost of no function."""
    if len(found) <= 1:
        return next(iter(found), NO_STACK)
    levels = takewhile(lambda level: len({*level}) == 1, zip(*found, strict=False))
    return (*(level[0] for level in levels), _SEVERAL)


class CallStacks:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._of_places: dict[object, set[Calls]] = {}

    def of(self, nodes: Iterable[tuple[Graph, str]]) -> Calls:
        found: set[Calls] = set()
        for graph, node_id in nodes:
            if (place := self._stages.place(graph, node_id)) not in self._of_places:
                self._of_places[place] = {*map(_calls, place.stacks)}
            found |= self._of_places[place]
        return _shared(found)

    def _weights(self, program: Graph) -> list[Weight]:
        if program.program and program.program.file_bytes:
            return stored_weights(self._stages, program)
        # A program that was never written has no blobs, so it lacks the weights that they would hold.
        return declared_weights(self._stages, self._stages.with_ancestors(program)[-1])

    def _of_weights(self, programs: list[Graph]) -> Iterator[tuple[Calls, int]]:
        users: defaultdict[object, list[tuple[Graph, str]]] = defaultdict(list)
        sizes = {}
        for graph in programs:
            file = graph.program and graph.program.file
            for it in self._weights(graph):
                users[file, it.key] += [(it.graph, user.id) for user in it.users]
                sizes[file, it.key] = it.size
        return ((self.of(users[key]), size) for key, size in sizes.items())

    def costs(self, programs: list[Graph], times: Mapping[Calls, float] | None = None) -> list[StackCost]:
        """Of these stages of instructions together, with the milliseconds that a profile gives each stack."""
        alive = [(graph, it) for graph in programs if graph.plan for it in alive_at_peak(graph.plan)]
        outside = [(it, op.id) for it in programs for op in undelegated_ops(it) if "::" in op.target]
        parts: dict[Cost, Iterable[tuple[Calls, float]]] = {
            "ms": (times or {}).items(),
            "bytes": self._of_weights(programs),
            "peak_bytes": ((self.of([(graph, it.made_by or it.node)]), it.size) for graph, it in alive),
            "outside_ops": ((self.of([op]), 1) for op in outside),
        }
        rows: defaultdict[Calls, Counter[str]] = defaultdict(Counter)
        for cost, its in parts.items():
            for calls, amount in its:
                rows[calls].update({cost: amount})
        known = [it for it in COSTS if (times is not None if it == "ms" else programs)]
        return [StackCost(frames=[*calls], **{it: rows[calls][it] for it in known}) for calls in sorted(rows)]


def by_function(stacks: Iterable[StackCost], cost: Cost) -> dict[str, tuple[float, float]]:
    """Each function's own cost, and that of all ops below it too."""
    own: defaultdict[str, float] = defaultdict(float)
    total: defaultdict[str, float] = defaultdict(float)
    for stack in stacks:
        amount = getattr(stack, cost) or 0
        own[stack.frames[-1]] += amount
        for name in dict.fromkeys(stack.frames):
            total[name] += amount
    return {name: (own[name], total[name]) for name in total}
