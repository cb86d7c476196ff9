"""Links the nodes that stand for a partition, which carry no chain."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema.graph import Graph, Link
from fromnode_graphs.targets import DELEGATE


def link_partitions(graph: Graph, live: Mapping[str, Any]) -> None:
    """A delegate call comes from whatever its ops came from, and each of its results from the op that gives it."""
    if not any(node.target == DELEGATE for node in graph.nodes):
        return
    nodes = {node.id: node for node in graph.nodes}
    origins = defaultdict(list)
    inside = defaultdict(list)
    for link in graph.links:
        origins[link.node].append(link.origin)
        if nodes[link.node].op == "call_function":
            inside[split_id(link.node)[0]].append(link.origin)
    ends = defaultdict(list)
    for node in graph.nodes:
        if node.role == "input":
            ends[split_id(node.id)[0]].append(node)
    results: dict[str, list[str]] = {}
    for node in graph.nodes:
        found = []
        if node.target == DELEGATE and (output := nodes[node.inputs[0]].bound):
            prefix = split_id(output[0])[0]
            results[node.id] = [prefix + getattr(result, "name", "") for result in live[output[0]].args[0]]
            found = inside[prefix]
            for end in (*ends[prefix], nodes[output[0]]):
                # Their metadata is a copy of some other node's.
                end.created_by = "to_backend"
        elif node.item is not None and node.inputs and node.inputs[0] in results:
            found = origins[results[node.inputs[0]][node.item]]
        if not origins[node.id]:
            graph.links += [Link(node=node.id, origin=origin, evidence="observed") for origin in dict.fromkeys(found)]
