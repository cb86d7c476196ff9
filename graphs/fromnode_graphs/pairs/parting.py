"""Follows a wrong output back to the op at which it went wrong."""

import math
from collections.abc import Sequence

from fromnode_graphs.pairs.quantized import folded_norms, is_quantizing
from fromnode_graphs.pairs.values import DROP_DB, Pair, lowered_pairs, mark_drops, quantized_pairs
from fromnode_graphs.schema.graph import Graph, Link, Node
from fromnode_graphs.schema.numbers import Row
from fromnode_graphs.schema.trials import Parting
from fromnode_graphs.targets import GETITEM


def pairs_along(line: Sequence[Graph], *, quantizing: bool) -> dict[str, Pair]:
    """Which nodes of the last stage should hold the values of which nodes of the first."""
    first, *later = line
    origins = {node.id: [node.id] for node in first.nodes}
    for graph in later:
        before, origins = origins, {node.id: [] for node in graph.nodes}
        for link in graph.links:
            origins[link.node] += before[link.origin]
    targets = {node.id: node.target for node in first.nodes}
    links = [
        Link(node=node.id, origin=origin, evidence="root" if node.target == targets[origin] else "serves")
        for node in line[-1].nodes
        for origin in dict.fromkeys(origins[node.id])
    ]
    joined = line[-1].model_copy(update={"links": links})
    if not quantizing:
        return lowered_pairs(first, joined)
    joined.folded = folded_norms(first, [link for link in links if link.evidence == "root"])
    return quantized_pairs(joined)


def _feeding(node: Node) -> list[str]:
    return [*node.inputs, *(node.bound or ())]


def _unseen_before(graph: Graph, culprit: str, rows: dict[str, Row]) -> list[str]:
    """The op, and those between it and the last values that were seen."""
    reached, ops = {culprit}, []
    for node in reversed(graph.nodes):
        if node.id in reached:
            reached.update(name for name in _feeding(node) if name not in rows)
            gives_tensors = any(graph.values[index].shape is not None for index in node.values)
            if node.op == "call_function" and gives_tensors and not is_quantizing(node) and node.target != GETITEM:
                ops.append(node.id)
    return ops[::-1] or [culprit]


def locate_parting(parting: Parting, graph: Graph, rows: dict[str, Row], ceiling: float) -> None:
    """Takes the largest fall on the worst path to an output, so an error that later heals is not blamed."""
    quality = mark_drops(graph, rows, ceiling)
    nodes = {node.id: node for node in graph.nodes}
    node, largest = graph.nodes[-1], float(DROP_DB)
    while quality[node.id] < ceiling:
        worst = min(_feeding(node), key=quality.__getitem__, default=None)
        incoming = math.inf if worst is None else quality[worst]
        if (fall := min(incoming, ceiling) - quality[node.id]) >= largest:
            largest, parting.nodes = fall, [node.id]
            parting.inputs_db, parting.result_db = None if incoming == math.inf else incoming, quality[node.id]
        if worst is None:
            break
        node = nodes[worst]
    if parting.nodes:
        strange = (rows[parting.nodes[0]].non_finite or "").rpartition(", ")[2]
        parting.non_finite = strange.partition(" ")[0] or None
        parting.nodes = _unseen_before(graph, parting.nodes[0], rows)
    else:
        parting.not_found = f"no one op loses {DROP_DB} dB"
