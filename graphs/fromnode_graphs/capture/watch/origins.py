"""What a pass was seen to make each node from."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

Node = torch.fx.Node


class Seen(NamedTuple):
    """A live node, as it was before the pass."""

    node: Node
    inputs: list[Node]
    name: str
    target: Any
    args: Any
    kwargs: Any
    has_stack: bool


def _region(start: Node, inputs: Callable[[Node], list[Node]], inside: Callable[[Node], bool]) -> list[Node]:
    region = {start: None}
    pending = [start]
    while pending:
        for node in inputs(pending.pop()):
            if node not in region and inside(node):
                region[node] = None
                pending.append(node)
    return list(region)


def observed_origins(
    before: Mapping[str, Seen], after: Mapping[str, Node], stamps: Mapping[str, str]
) -> dict[str, list[str]]:
    """The ids of each node's origins.

    A stamp in `meta` shows what a node was copied or traced from. A pass that edits the graph in place also shows
    its hand through the users that it rewires: the new node stands for the old ones that it cut out.
    """
    origins = {node_id: [stamp] for node_id, stamp in stamps.items()}
    old_ids = {seen.node: node_id for node_id, seen in before.items()}
    new_ids = {node: node_id for node_id, node in after.items()}

    def is_new_op(node: Node) -> bool:
        return node not in old_ids and node.op.startswith("call_")

    def is_erased_op(node: Node) -> bool:
        return node in old_ids and node not in new_ids and node.op.startswith("call_")

    for user, inputs, *_ in before.values():
        if user not in new_ids or len(inputs) != len(user.all_input_nodes):
            continue
        for old, new in zip(inputs, user.all_input_nodes, strict=True):
            # A node that is still in use was not replaced; something was put after it.
            if not is_new_op(new) or old.users or not old.op.startswith("call_"):
                continue
            cut = _region(old, lambda node: before[old_ids[node]].inputs, is_erased_op)
            put = _region(new, lambda node: node.all_input_nodes, is_new_op)
            # With several on both sides, only the two results are known to match.
            if len(cut) > 1 and len(put) > 1:
                cut, put = [old], [new]
            for node in put:
                known = origins.get(new_ids[node], [])
                origins[new_ids[node]] = list(dict.fromkeys([*(old_ids[gone] for gone in reversed(cut)), *known]))
    return origins
