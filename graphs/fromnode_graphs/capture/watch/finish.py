"""The last step of every stage, however it was made: what the linked graph's own metadata adds to it."""

import functools
from typing import Any

from fromnode_graphs.capture.debug_handles import restore_handles
from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.watch.core_aten import outside_core_aten
from fromnode_graphs.capture.watch.features import Feature, needed_for
from fromnode_graphs.capture.watch.memory_plan import memory_plan
from fromnode_graphs.capture.watch.partitions import link_partitions
from fromnode_graphs.capture.watch.refusals import explain_refusals
from fromnode_graphs.capture.watch.size_names import named_sizes, upper_bounds
from fromnode_graphs.delegation import count_delegation
from fromnode_graphs.provenance import handles
from fromnode_graphs.provenance.module_paths import mend_module_paths
from fromnode_graphs.provenance.replayed import move_to_their_origins_modules
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.targets import MEMORY_ALLOC
from fromnode_graphs.versions import installed, untested_notice


@functools.cache
def _library_versions() -> dict[str, str]:
    return {name: version for name in ("torch", "executorch") if (version := installed(name))}


def _is_edge_op(target: Any) -> bool:
    """Told by name, since the script may not have imported ExecuTorch yet."""
    return any(kind.__name__ == "EdgeOpOverload" for kind in type(target).__mro__)


def finish(graph: Graph, live: Live, parent: Graph | None) -> Graph:
    nodes = nodes_by_id(live.module)
    mend_module_paths(graph, parent)
    link_partitions(graph, nodes)
    explain_refusals(graph, nodes)
    if parent:
        move_to_their_origins_modules(parent, graph)
    if "partitions" in graph.holds():
        graph.delegation = graph.delegation or count_delegation(graph)
    with needed_for(Feature.SIZE_NAMES):
        graph.named_sizes = named_sizes(live.module) or None
        graph.upper_bounds = None if parent else upper_bounds(live.module) or None
    graph.plan = memory_plan(live.module)
    if graph.plan is None and any(map(_is_edge_op, {node.target for node in nodes.values()})):
        graph.outside_core = outside_core_aten(nodes.values(), live.verifier)
    restore_handles(graph, live, nodes)
    for node in graph.nodes:
        if node.target == MEMORY_ALLOC:
            # Drawn as a chip on the op that writes into it.
            node.role = "constant"
    ops = [node for node in graph.nodes if node.op == "call_function"]
    # Where lowering removed every op, no handle shows that it has run.
    if not ops or any(node.debug_handle for node in ops):
        if graph.plan is None and (added := handles.complete_handles(graph)):
            graph.notices.append(
                f"ExecuTorch gives no debug handle to {added} nodes here; they are numbered after its own."
            )
        graph.parent_handles = handles.carry_back(parent, graph) if parent else {}
    graph.versions = dict(_library_versions())
    if notice := untested_notice(graph.versions):
        graph.notices.append(notice)
    return graph
