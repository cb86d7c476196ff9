"""The tensors that are alive when the most memory is in use."""

import itertools
from collections import Counter
from collections.abc import Iterator

from fromnode_graphs.findings.stages import Ranked, Stages
from fromnode_graphs.findings.text import counted, size_text
from fromnode_graphs.schema.graph import Graph, MemoryPlan, PlannedTensor

_LEAST_BYTES = 256 * 1024
_LEAST_SHARE = 0.05
_NAMED_SHARE = 0.75
_MOST_NAMED = 5


def alive_at_peak(plan: MemoryPlan) -> list[PlannedTensor]:
    """Of those on the CPU, largest first."""
    tensors = [it for it in plan.tensors if not plan.devices or plan.devices[it.arena : it.arena + 1] == ["cpu"]]
    spans = [(it, it.alive or [it.start, it.end]) for it in tensors if it.alive or "/" not in it.node]
    change: Counter[int] = Counter()
    for tensor, (start, end) in spans:
        change[start] += tensor.size
        change[end + 1] -= tensor.size
    steps = sorted(change)
    _, peak = max(
        zip(itertools.accumulate(map(change.__getitem__, steps)), steps, strict=True),
        key=lambda it: it[0],
        default=(0, 0),
    )
    return sorted((tensor for tensor, (start, end) in spans if start <= peak <= end), key=lambda tensor: -tensor.size)


def _largest(alive: list[PlannedTensor]) -> list[PlannedTensor]:
    peak = sum(tensor.size for tensor in alive)
    before = itertools.accumulate((tensor.size for tensor in alive), initial=0)
    return [it for it, size in zip(alive[:_MOST_NAMED], before, strict=False) if size < _NAMED_SHARE * peak]


def makers_of_the_peak(plan: MemoryPlan) -> list[str]:
    return [*dict.fromkeys(it.made_by or it.node for it in _largest(alive_at_peak(plan)))]


def memory_peak(stages: Stages, graph: Graph, weight_bytes: int) -> Iterator[Ranked]:
    plan = graph.plan
    if (
        not plan
        or (arena := plan.bytes_on(host=True)) < max(_LEAST_BYTES, _LEAST_SHARE * weight_bytes)
        or not (alive := alive_at_peak(plan))
    ):
        return
    peak, named = sum(tensor.size for tensor in alive), _largest(alive)
    text = (
        f"The arena is {size_text(arena)}. At its peak {size_text(peak)} are in use, "
        f"{size_text(sum(it.size for it in named))} of them by {counted(len(named), 'tensor')}."
    )
    values = (graph.values[index] for it in named for index in stages.node(graph, it.node).values)
    advice = (
        "A dynamic size is planned at its upper bound; lower the max of its Dim, if no input is that large."
        if any(it.bounded for it in values)
        else None
    )
    nodes = makers_of_the_peak(plan)
    yield Ranked(0.5 * arena / (arena + weight_bytes), stages.finding("memory_peak", text, advice, graph, nodes))
