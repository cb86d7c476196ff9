"""Stages from programs whose passes were not watched, linked by what their nodes still carry."""

from collections import Counter
from collections.abc import Mapping

import torch

from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.watch.finish import finish
from fromnode_graphs.capture.watch.trail import Ground, Nodes
from fromnode_graphs.provenance import handles
from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.provenance.replayed import mend_replayed_views
from fromnode_graphs.schema.graph import Graph


def _copies(earlier: Nodes, later: Nodes) -> dict[str, list[str]]:
    """`node_copy` leaves no chain, but its copy holds the very same fake tensor as the original."""

    def key(node: torch.fx.Node) -> tuple[int, str] | None:
        value = node.meta.get("val")
        return (
            (id(value), str(node.target))
            if node.op == "call_function"
            and (isinstance(value, torch.Tensor) or (isinstance(value, tuple | list) and value))
            else None
        )

    counts = Counter(map(key, earlier.values()))
    originals = {key(node): node_id for node_id, node in earlier.items() if key(node) and counts[key(node)] == 1}
    return {node_id: [originals[key(node)]] for node_id, node in later.items() if key(node) in originals}


def _link_to_nearest(graph: Graph, nodes: Nodes, shown: list[tuple[Graph, Nodes]]) -> Graph | None:
    """The parent is the stage that explains the most ops. Signatures alone would join unrelated programs."""
    best, parent = 0, None
    for earlier, earlier_nodes in shown:
        links = find_links(earlier, graph, _copies(earlier_nodes, nodes))
        links += handles.find_handle_links(earlier, graph, links)
        explained = len({link.node for link in links if link.evidence != "signature"})
        if explained and explained >= best:
            best, parent = explained, earlier
            graph.parent, graph.links = earlier.stage, links
    if parent:
        mend_replayed_views(parent, graph)
    return parent


def link_afterwards(stages: Mapping[str, Live]) -> list[Graph]:
    """Each is linked to the earlier one that it was made from."""
    ground = Ground(keep_steps=False, aliases={})
    shown: list[tuple[Graph, Nodes]] = []
    for stage, live in stages.items():
        graph, nodes = ground.snapshot(stage, live), nodes_by_id(live.module)
        shown.append((finish(graph, live, _link_to_nearest(graph, nodes, shown)), nodes))
        ground.stages.add(stage, nodes)
    return [graph for graph, _ in shown]
