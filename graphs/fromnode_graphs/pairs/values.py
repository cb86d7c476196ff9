"""Which linked nodes should hold the same value, and where the two first part."""

import math
from collections import defaultdict
from typing import NamedTuple

from fromnode_graphs.pairs.quantized import is_quantizing
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.schema.numbers import Row
from fromnode_graphs.targets import GETITEM

COLUMNS = ["SQNR (dB)", "MSE", "Largest error", "Cosine"]
DROP_DB = 12
# Quantizing to 8 bits costs this much at once, so no fall from above it counts.
CEILING_DB = 40


class Pair(NamedTuple):
    origin: str
    item: int | None = None
    """Which of the origin's several results."""
    read_at: str | None = None
    """The node whose value counts, if not the paired node itself."""


def _stem(node: Node) -> str:
    return "".join(node.target.split(".")[1:2]).removesuffix("_copy").strip("_")


def lowered_pairs(earlier: Graph, later: Graph) -> dict[str, Pair]:
    """Of the nodes that one op became, the one that gives its result."""
    before, nodes = ({node.id: node for node in graph.nodes} for graph in (earlier, later))
    made = defaultdict(list)
    for link in later.links:
        if (
            nodes[link.node].op == before[link.origin].op == "call_function"
            and "empty" not in before[link.origin].target
        ):
            made[link.origin].append(nodes[link.node])
    unpacked = {name for node in earlier.nodes if node.target == GETITEM for name in node.inputs}
    pairs: dict[str, Pair] = {}
    for origin_id, results in made.items():
        origin = before[origin_id]
        wanted = [earlier.values[index].dtype for index in origin.values]
        if origin_id in unpacked:
            last = results[-1].inputs
            pairs |= {
                node.id: Pair(origin_id, node.item) for node in results if node.item is not None and node.inputs == last
            }
            continue
        fitting = [
            node for node in results if [later.values[index].dtype for index in node.values] == wanted and wanted
        ]
        # An op that works in place is followed by nodes that write its result back into the tensor's base.
        if "_." in origin.target:
            fitting = [node for node in fitting if _stem(node) == _stem(origin)]
        elif fitting and fitting[-1] is not results[-1] and results[-1].target != GETITEM:
            fitting = []
        if fitting:
            pairs[fitting[-1].id] = Pair(origin_id)
    return pairs


def quantized_pairs(later: Graph) -> dict[str, Pair]:
    """An op against its float self, or the batch norm that it took in; a dequantize against what it restores."""
    absorbed = {layer: norm for norm, layer in (later.folded or {}).items()}
    nodes = {node.id: node for node in later.nodes}
    floats = {
        link.node: absorbed.get(link.origin, link.origin)
        for link in later.links
        if link.evidence == "root" or nodes[link.node].role == "input"
    }
    for node in later.nodes:
        if is_quantizing(node) and node.inputs and node.inputs[0] in floats and "choose_qparams" not in node.target:
            floats[node.id] = floats[node.inputs[0]]
    origins = defaultdict(list)
    for link in later.links:
        origins[link.node].append(link.origin)
    # An op whose result is quantized is read after the round trip through integers, as torchao reads it.
    restored = {
        nodes[node.inputs[0]].inputs[0]: node.id
        for node in later.nodes
        if node.id in floats
        and "dequantize" in node.target
        and is_quantizing(nodes[node.inputs[0]])
        and origins[node.id] == origins[nodes[node.inputs[0]].inputs[0]]
    }
    return {
        name: Pair(origin, read_at=restored.get(name))
        for name, origin in floats.items()
        if nodes[name].op == "call_function" and (not is_quantizing(nodes[name]) or "dequantize" in nodes[name].target)
    }


def mark_drops(later: Graph, rows: dict[str, Row], ceiling: float = CEILING_DB) -> dict[str, float]:
    """Marks each SQNR that is DROP_DB below its worst input's. NaN and Inf stay marked only where they begin.

    Gives the SQNR of every node. One that was not measured has its worst input's.
    """
    quality: dict[str, float] = {}
    tainted: set[str] = set()
    for node in later.nodes:
        feeding = [*node.inputs, *(node.bound or ())]
        incoming = min((quality.get(name, math.inf) for name in feeding), default=math.inf)
        inherited = not tainted.isdisjoint(feeding)
        row = rows.get(node.id)
        if row is None:
            quality[node.id] = incoming
        else:
            quality[node.id] = math.inf if row.values[0] is None else row.values[0]
            row.drop = quality[node.id] <= min(incoming, ceiling) - DROP_DB or None
        if (row and row.non_finite) or (inherited and not row):
            tainted.add(node.id)
        if row and inherited:
            row.non_finite = None
    return quality
