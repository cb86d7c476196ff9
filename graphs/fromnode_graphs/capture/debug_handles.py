"""Debug handles across emission, which overwrites each op's handle with the number of its instruction."""

from collections.abc import Mapping
from typing import Any

import torch

from fromnode_graphs.capture.live import Live, graphs_in, nodes_by_id
from fromnode_graphs.delegation import partition_prefixes
from fromnode_graphs.schema.graph import Graph

_KEPT = "fromnode_debug_handle"


def keep_handles(programs: Any) -> None:
    """To be called just before `programs` are emitted."""
    for live in graphs_in(programs):
        for node in nodes_by_id(live.module).values():
            node.meta.setdefault(_KEPT, node.meta.get("debug_handle"))


def handle_of(node: torch.fx.Node) -> int | None:
    handle: int | None = node.meta.get(_KEPT, node.meta.get("debug_handle"))
    return handle


def restore_handles(graph: Graph, live: Live, nodes: Mapping[str, torch.fx.Node]) -> None:
    """For a program that was emitted while nobody watched. ExecuTorch's own map leaves out the ops of branches."""
    if graph.plan is None or all(_KEPT in node.meta for node in nodes.values()):
        return
    partitions = tuple(partition_prefixes(graph))
    for node in graph.nodes:
        if node.debug_handle is not None and not node.id.startswith(partitions):
            is_instruction = "/" not in node.id and isinstance(nodes[node.id].target, torch._ops.OpOverload)
            handle = (live.handle_map or {}).get(node.debug_handle) if is_instruction else None
            node.debug_handle = handle if isinstance(handle, int) else None
    graph.notices.append(
        "to_executorch overwrote this graph's debug handles, so some are not shown; "
        "run it inside fromnode.record() to keep them all."
    )
