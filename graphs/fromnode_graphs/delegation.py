"""How much of a graph is delegated, and which ops keep its partitions apart."""

from collections.abc import Iterator

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema.graph import Delegation, Graph, Node
from fromnode_graphs.targets import DELEGATE, GETITEM, MEMORY_VIEW, is_bookkeeping

_NO_WORK = (GETITEM, "executorch_prim::", "runtime.", "operator.", "aten::sym_", "aten.sym_")


def partition_prefixes(graph: Graph) -> list[str]:
    """The prefix of the node ids in each partition."""
    bodies = {node.id: node.bound for node in graph.nodes if node.role == "body"}
    return [split_id(end)[0] for node in graph.nodes if node.target == DELEGATE for end in bodies[node.inputs[0]] or ()]


def undelegated_ops(graph: Graph) -> Iterator[Node]:
    inside = set(partition_prefixes(graph))
    return (node for node in graph.nodes if node.op == "call_function" and split_id(node.id)[0] not in inside)


def gaps_of(graph: Graph) -> dict[str, int]:
    """For each op that takes from one partition and feeds another, how many partitions run before it.

    Any other op could as well run before or after them all.
    """
    ops = list(undelegated_ops(graph))
    after: set[str] = set()
    for node in ops:
        if node.target == DELEGATE or not after.isdisjoint([*node.inputs, *(node.bound or ())]):
            after.add(node.id)
    before: set[str] = set()
    for node in reversed(ops):
        if node.target == DELEGATE or node.id in before:
            before.update(node.inputs, node.bound or ())
    gaps: dict[str, int] = {}
    passed = 0
    for node in ops:
        if node.target == DELEGATE:
            passed += 1
        elif node.id in after and node.id in before and not node.target.startswith(_NO_WORK):
            gaps |= {} if is_bookkeeping(node.target) else {node.id: passed}
    return gaps


def count_delegation(graph: Graph) -> Delegation:
    """As ExecuTorch's `get_delegation_info` counts."""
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
