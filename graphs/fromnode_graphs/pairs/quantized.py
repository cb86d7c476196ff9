"""Links a PT2E-quantized program to the float program, in another file, that it was made from."""

from collections import defaultdict

from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.schema.graph import Graph, Link, Node
from fromnode_graphs.targets import GETITEM, quantizes

_LEAST_AGREEMENT = 0.9
_LEAST_COVERAGE = 0.5


def is_quantizing(node: Node) -> bool:
    return quantizes(node.target)


def _mark_roots(float_graph: Graph, quantized: Graph) -> bool:
    """A file does not store its own graph id, so the float graph is the one in the chains whose ops it has."""
    ops = {(node.name, node.target) for node in float_graph.nodes if node.op == "call_function" and "/" not in node.id}
    named: defaultdict[int, set[tuple[str, str]]] = defaultdict(set)
    for source in quantized.sources:
        if source.target.startswith("aten."):
            named[source.graph_id].add((source.name, source.target))
    # Entries stand oldest first, so of several graphs that fit equally well the oldest wins.
    fitting = [graph_id for graph_id, entries in named.items() if len(entries & ops) >= _LEAST_AGREEMENT * len(entries)]
    root = max(fitting, key=lambda graph_id: len(named[graph_id] & ops), default=None)
    for source in quantized.sources:
        if source.graph_id == root and (source.name, source.target) in ops:
            source.stage, source.node = float_graph.stage, source.name
    return root is not None


def _shapes(graph: Graph, node: Node) -> list[list[str]]:
    # A symbol's name is not the same in two exports.
    return [[size if size.isdigit() else "?" for size in graph.values[index].shape or ()] for index in node.values]


def _served(
    node: Node,
    nodes: dict[str, Node],
    users: dict[str, list[Node]],
    origins: dict[str, list[str]],
    rooted: dict[str, set[str]],
) -> list[str]:
    """A quantize or dequantize node serves the op before it, if its chain says so, or else the ops that it feeds."""
    before = node
    while before.inputs and (is_quantizing(before) or (before.target == GETITEM and not origins[before.id])):
        before = nodes[before.inputs[0]]
    # The chain of a quantize node often ends at an observer, but that of the dequantize after it does not.
    if any(rooted[it.id].intersection(origins[before.id]) for it in (node, *filter(is_quantizing, users[node.id]))):
        return origins[before.id]
    after = list(users[node.id])
    for user in after:
        if is_quantizing(user) or user.target == GETITEM:
            after += users[user.id]
    return [origin for user in after if user.op == "call_function" for origin in origins[user.id]] or origins[before.id]


def folded_norms(float_graph: Graph, links: list[Link]) -> dict[str, str]:
    """PT2E leaves no record of folding: a batch norm that is gone, after a layer that is not, was folded into it."""
    surviving = {link.origin for link in links}
    nodes = {node.id: node for node in float_graph.nodes}
    folded = {}
    for node in float_graph.nodes:
        layer = nodes[node.inputs[0]] if "batch_norm" in node.target and node.inputs else None
        if (
            layer
            and node.id not in surviving
            and layer.id in surviving
            and layer.target.startswith(("aten.conv", "aten.linear"))
        ):
            folded[node.id] = layer.id
    return folded


def link_quantized(float_graph: Graph, quantized: Graph) -> bool:
    """Links `quantized` in place. False, and no links, unless it was made from `float_graph`."""
    if not any(map(is_quantizing, quantized.nodes)) or not _mark_roots(float_graph, quantized):
        return False
    nodes = {node.id: node for node in quantized.nodes}
    before = {node.id: node for node in float_graph.nodes}
    links = []
    rooted: defaultdict[str, set[str]] = defaultdict(set)
    origins: defaultdict[str, list[str]] = defaultdict(list)
    for link in find_links(float_graph, quantized):
        node, origin = nodes[link.node], before[link.origin]
        rooted[node.id].add(origin.id)
        # Any two conv nets share the name conv2d, so a name must also agree in module and shape.
        if is_quantizing(node) or _shapes(quantized, node) != _shapes(float_graph, origin):
            continue
        if link.evidence == "signature":
            links.append(link)
        elif (node.target, node.module) == (origin.target, origin.module):
            links.append(Link(node=node.id, origin=origin.id, evidence="root"))
            origins[node.id].append(origin.id)
    folded = folded_norms(float_graph, links)
    wanted = [node.id for node in float_graph.nodes if node.target.startswith("aten.") and "/" not in node.id]
    claimed = [node for node in quantized.nodes if node.target.startswith("aten.") and "/" not in node.id]
    if len(origins) + len(folded) < _LEAST_COVERAGE * len(wanted) or len(origins) < _LEAST_AGREEMENT * len(claimed):
        return False

    users: defaultdict[str, list[Node]] = defaultdict(list)
    for node in quantized.nodes:
        for name in node.inputs:
            users[name].append(node)
    for node in quantized.nodes:
        if is_quantizing(node):
            served = dict.fromkeys(_served(node, nodes, users, origins, rooted))
            links += [Link(node=node.id, origin=origin, evidence="serves") for origin in served]
    linked = {link.node for link in links}
    for node in quantized.nodes:
        if node.id not in linked and node.role in ("parameter", "buffer", "constant"):
            node.created_by = "quantization"
    quantized.parent, quantized.links, quantized.folded = float_graph.stage, links, folded
    return True
