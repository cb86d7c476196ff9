"""Links the nodes that stand for a partition, which carry no chain, and explains the ops left outside."""

from collections import defaultdict
from collections.abc import Container

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema import Graph, Link
from fromnode_graphs.targets import DELEGATE, GETITEM


def link_delegates(graph: Graph) -> None:
    """A delegate call comes from whatever its ops came from, and each of its results from the op that gives it."""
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
            results[node.id] = [prefix + name.lstrip("%") for name in nodes[output[0]].args[0][1][1:-1].split(", ")]
            found = inside[prefix]
            for end in (*ends[prefix], nodes[output[0]]):
                # Their metadata is a copy of some other node's.
                end.created_by = "to_backend"
        elif node.target == GETITEM and node.inputs and node.inputs[0] in results:
            found = origins[results[node.inputs[0]][int(node.args[1][1])]]
        if not origins[node.id]:
            graph.links += [Link(node=node.id, origin=origin, evidence="observed") for origin in dict.fromkeys(found)]


def explain_refusals(graph: Graph, backend: str, configured: Container[str] | None = None) -> None:
    """Gives each op outside a partition a reason. `configured` holds the ops that the partitioner knows."""
    nodes = {node.id: node for node in graph.nodes}
    partitions = tuple(
        split_id(end)[0] for n in graph.nodes if n.target == DELEGATE for end in nodes[n.inputs[0]].bound or ()
    )
    for node in graph.nodes:
        producer = nodes[node.inputs[0]] if node.target == GETITEM and node.inputs else node
        if node.op != "call_function" or producer.target == DELEGATE or node.id.startswith(partitions):
            node.not_delegated = None
        elif producer is not node:
            node.not_delegated = f"It unpacks {producer.name}, which is not delegated."
        elif node.not_delegated:
            node.not_delegated = f"{backend} refused it: {node.not_delegated.rstrip('.')}."
        elif configured is not None and node.target.partition(".")[2] not in configured:
            node.not_delegated = f"{backend} has no partitioner config for this op."
        else:
            node.not_delegated = f"{backend} left it out and gave no reason."
