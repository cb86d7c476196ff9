"""Debug handles: nodes that share a greatest ancestor share a handle."""

from collections import defaultdict
from collections.abc import Hashable

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema import Graph, Link, Node
from fromnode_graphs.targets import GETITEM

REMOVED = 0


def _greatest_ancestors(graph: Graph) -> list[Hashable]:
    """For each chain entry, the end of its last branch, which is the branch that ExecuTorch follows."""
    ancestors: list[Hashable] = []
    for source in graph.sources:
        if source.parents:
            ancestors.append(ancestors[source.parents[-1]])
        else:
            ancestors.append((source.stage, source.node) if source.node else (source.name, source.graph_id))
    return ancestors


def _ops_with_ancestor(graph: Graph) -> list[tuple[Node, Hashable]]:
    ancestors = _greatest_ancestors(graph)
    return [
        (node, ancestors[node.sources[-1]] if node.sources else (graph.stage, node.id))
        for node in graph.nodes
        if node.op not in ("placeholder", "output")
    ]


def complete_handles(graph: Graph) -> int:
    """Numbers the ops that ExecuTorch skips, such as a while_loop's body, after its own. Returns their count."""
    ops = _ops_with_ancestor(graph)
    handles = {ancestor: node.debug_handle for node, ancestor in ops if node.debug_handle}
    highest = max(handles.values(), default=0)
    missing = [(node, ancestor) for node, ancestor in ops if not node.debug_handle and node.sources]
    for node, ancestor in missing:
        if ancestor not in handles:
            highest += 1
            handles[ancestor] = highest
        node.debug_handle = handles[ancestor]
    return len(missing)


def carry_back(earlier: Graph, later: Graph) -> dict[str, int]:
    """The handle of each op of `earlier`, or REMOVED where nothing in `later` shares its greatest ancestor."""
    handles = {ancestor: node.debug_handle for node, ancestor in _ops_with_ancestor(later) if node.debug_handle}
    carried = {node.id: handles.get(ancestor, REMOVED) for node, ancestor in _ops_with_ancestor(earlier)}
    # The ops of an inlined region are not removed: they live on under the handle of the region's node.
    traced = {""} | {split_id(node_id)[0] for node_id, handle in carried.items() if handle}
    return {node_id: handle for node_id, handle in carried.items() if split_id(node_id)[0] in traced}


def find_handle_links(earlier: Graph, later: Graph, known: list[Link]) -> list[Link]:
    """Links for the ops that `known` leaves out, where exactly one earlier op shares their handle's ancestor."""
    linked = {link.node for link in known}
    bearers = defaultdict(list)
    for node, ancestor in _ops_with_ancestor(earlier):
        if node.target != GETITEM and node.op != "get_attr":
            bearers[ancestor].append(node)
    links = []
    for node, ancestor in _ops_with_ancestor(later):
        candidates = bearers[ancestor]
        if node.debug_handle and node.id not in linked and len(candidates) == 1:
            links.append(Link(node=node.id, origin=candidates[0].id, evidence="handle"))
    return links
