"""How much of a graph is delegated, counted as ExecuTorch's `get_delegation_info` counts it."""

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema import Delegation, Graph
from fromnode_graphs.targets import DELEGATE, GETITEM, MEMORY_VIEW, is_bookkeeping


def partition_prefixes(graph: Graph) -> list[str]:
    """The prefix of the node ids in each partition."""
    bodies = {node.id: node.bound for node in graph.nodes if node.role == "body"}
    return [split_id(end)[0] for node in graph.nodes if node.target == DELEGATE for end in bodies[node.inputs[0]] or ()]


def count_delegation(graph: Graph) -> Delegation:
    prefixes = set(partition_prefixes(graph))
    outermost = {prefix for prefix in prefixes if prefix.count("/") == 1}
    ops = [
        (split_id(node.id)[0], node.target)
        for node in graph.nodes
        if node.op == "call_function"
        and node.target != DELEGATE
        # A view was a copy when the program was partitioned.
        and (node.target == MEMORY_VIEW or not is_bookkeeping(node.target))
    ]
    return Delegation(
        partitions=len(outermost),
        delegated=sum(body in outermost for body, _ in ops),
        outside=sum(not body for body, _ in ops),
        unpacking=ops.count(("", GETITEM)),
        partitions_in_branches=len(prefixes - outermost),
        outside_in_branches=sum(bool(body) and body not in prefixes for body, _ in ops),
    )
