"""Finds the ops that lost their provenance or their stack trace, and those whose evidence disagrees."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, GETITEM, is_bookkeeping


class Loss(Document):
    stage: str
    node: str
    target: str
    lost: Literal["provenance", "stack trace"]
    pass_name: str | None = None


class Disagreement(Document):
    stage: str
    node: str
    target: str
    named: str
    """The earlier node whose metadata it carries."""
    origins: list[str]
    """The earlier nodes that it was seen to come from."""
    pass_name: str | None = None


class Findings(Document):
    losses: list[Loss] = Field(default_factory=list)
    conflicts: list[Disagreement] = Field(default_factory=list)


class Checked(Findings):
    """What the user's passes did. What torch and ExecuTorch do in any pipeline stands apart."""

    by_torch: Findings = Field(default_factory=Findings)


def _is_size_arithmetic_or_assert(graph: Graph, node: Node) -> bool:
    if not node.values:
        return "assert" in node.target or "sym_constrain_range" in node.target
    return all(graph.values[index].shape is None for index in node.values)


def _is_torchs_doing(graph: Graph, node: Node, pass_name: str | None) -> bool:
    if graph.user_passes is not None and pass_name:
        return pass_name not in graph.user_passes
    # Nobody watched. A node that still has a chain has lost nothing: the chain leads to a graph that is not here.
    return pass_name is None and bool(node.sources) and node.stack is not None


def check_stage(earlier: Graph, later: Graph, checked: Checked, *, strict: bool = False) -> None:
    """Adds to `checked`. `strict` also counts size arithmetic and asserts, which torch always writes afresh."""
    if later.program:
        # A .pte holds no metadata that it could lose.
        return
    had_stack = {node.id for node in earlier.nodes if node.stack is not None}
    origins: dict[str, list[str]] = {}
    for link in later.links:
        origins.setdefault(link.node, []).append(link.origin)
    nodes = {node.id: node for node in later.nodes}
    for node in later.nodes:
        if node.op != "call_function" or node.target in (GETITEM, DELEGATE) or is_bookkeeping(node.target):
            continue
        about = {"stage": later.stage, "node": node.id, "target": node.target}
        if node.id not in origins:
            loss = Loss(**about, lost="provenance", pass_name=node.created_by)
        elif node.stack is None and not had_stack.isdisjoint(origins[node.id]):
            loss = Loss(**about, lost="stack trace", pass_name=node.stack_lost_by)
        else:
            continue
        if _is_size_arithmetic_or_assert(later, node):
            checked.losses += [loss] if strict else []
        else:
            (checked.by_torch if _is_torchs_doing(later, node, loss.pass_name) else checked).losses.append(loss)
    for conflict in later.conflicts or ():
        node, seen = nodes[conflict.node], origins.get(conflict.node, [])
        # What stands for a partition only repeats the conflicts of the ops inside it.
        if node.op != "call_function" or node.target in (GETITEM, DELEGATE):
            continue
        found = Disagreement(stage=later.stage, target=node.target, origins=seen, **vars(conflict))
        by_torch = _is_torchs_doing(later, node, conflict.pass_name) and bool(conflict.pass_name or seen)
        (checked.by_torch if by_torch else checked).conflicts.append(found)
