"""Finds the ops that lost their provenance or their stack trace."""

from typing import Literal

from fromnode_graphs.schema import Document, Graph, Node
from fromnode_graphs.targets import DELEGATE, GETITEM


class Loss(Document):
    stage: str
    node: str
    target: str
    lost: Literal["provenance", "stack trace"]
    pass_name: str | None = None


def _makes_a_tensor(graph: Graph, node: Node) -> bool:
    return any(graph.values[index].shape is not None for index in node.values)


def find_losses(earlier: Graph, later: Graph, *, strict: bool = False) -> list[Loss]:
    """Without `strict`, size arithmetic and asserts are let off: torch itself writes those afresh."""
    had_stack = {node.id for node in earlier.nodes if node.stack is not None}
    linked = {link.node for link in later.links}
    should_have_stack = {link.node for link in later.links if link.origin in had_stack}
    losses = []
    for node in later.nodes:
        if node.op != "call_function" or node.target in (GETITEM, DELEGATE):
            continue
        if not strict and node.values and not _makes_a_tensor(later, node):
            continue
        if not strict and not node.values and "assert" in node.target:
            continue
        if node.id not in linked:
            losses.append(
                Loss(stage=later.stage, node=node.id, target=node.target, lost="provenance", pass_name=node.created_by)
            )
        elif node.stack is None and node.id in should_have_stack:
            losses.append(
                Loss(
                    stage=later.stage,
                    node=node.id,
                    target=node.target,
                    lost="stack trace",
                    pass_name=node.stack_lost_by,
                )
            )
    return losses
