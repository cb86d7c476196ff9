"""Debug handles: nodes that share a greatest ancestor share a handle."""

from collections import defaultdict
from collections.abc import Hashable

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema.graph import Graph, Link, Node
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
    # A graph that has handles of its own keeps them.
    carried = {
        node.id: node.debug_handle or handles.get(ancestor, REMOVED) for node, ancestor in _ops_with_ancestor(earlier)
    }
    # The ops of an inlined region are not removed: they live on under the handle of the region's node.
    traced = {""} | {split_id(node_id)[0] for node_id, handle in carried.items() if handle}
    return {node_id: handle for node_id, handle in carried.items() if split_id(node_id)[0] in traced}


def _is_named(ancestor: Hashable) -> bool:
    """A chain can end in an entry that has no node. All such entries look alike, whatever they stood for."""
    return isinstance(ancestor, tuple) and bool(ancestor[0]) and ancestor[1] != -1


def _handles_are_shared(earlier: Graph, later: Graph, known: list[Link]) -> bool:
    """Every lowering counts from 1, so equal handles mean something only if linked nodes agree on theirs."""
    before, after = ({node.id: node.debug_handle for node in graph.nodes} for graph in (earlier, later))
    agree = [after[link.node] == before[link.origin] for link in known if after[link.node] and before[link.origin]]
    return bool(agree) and all(agree)


def find_handle_links(earlier: Graph, later: Graph, known: list[Link]) -> list[Link]:
    """Links for the ops that `known` leaves out, where just one earlier op has their chain's root or their handle."""
    linked = {link.node for link in known}
    by_root, by_handle = defaultdict(list), defaultdict(list)
    for node, ancestor in _ops_with_ancestor(earlier):
        if node.target != GETITEM and node.op != "get_attr":
            by_handle[node.debug_handle].append(node)
            if _is_named(ancestor):
                by_root[ancestor].append(node)
    links = []
    unlinked = [(node, root) for node, root in _ops_with_ancestor(later) if node.debug_handle and node.id not in linked]
    for node, ancestor in unlinked:
        match by_root[ancestor]:
            case [origin] if origin.debug_handle in (None, node.debug_handle):
                links.append(Link(node=node.id, origin=origin.id, evidence="handle" if origin.debug_handle else "root"))
    if _handles_are_shared(earlier, later, known + links):
        for node, ancestor in unlinked:
            match by_handle[node.debug_handle]:
                case [origin] if not by_root[ancestor]:
                    links.append(Link(node=node.id, origin=origin.id, evidence="handle"))
    return links
