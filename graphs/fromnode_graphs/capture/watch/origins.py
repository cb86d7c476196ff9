"""What a pass was seen to make each node from."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from fromnode_graphs.capture.live import attribute
from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.schema.graph import Conflict, Graph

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
    chain: Any
    constant: torch.Tensor | None


class Observation(NamedTuple):
    origins: dict[str, list[str]]
    misnamed: dict[str, str]
    """For a node that was seen to take the place of some: the other node whose metadata it carries."""
    constants: set[str]
    """The nodes that hold the very tensor that their origin held."""


def constant_of(node: Node) -> torch.Tensor | None:
    """The tensor that a pass made of a scalar. Each re-trace gives it a new node, with its first user's metadata."""
    if node.op != "get_attr" or not str(node.target).startswith("_tensor_constant"):
        return None
    held: torch.Tensor | None = attribute(node.graph.owning_module, str(node.target))
    return held


def _region(start: Node, inputs: Callable[[Node], list[Node]], inside: Callable[[Node], bool]) -> list[Node]:
    region = {start: None}
    pending = [start]
    while pending:
        for node in inputs(pending.pop()):
            if node not in region and inside(node):
                region[node] = None
                pending.append(node)
    return list(region)


def _replacements(
    before: Mapping[str, Seen], old_ids: Mapping[Node, str], new_ids: Mapping[Node, str]
) -> Iterator[tuple[Node, list[Node]]]:
    """A pass that edits a graph in place rewires users, which shows its hand: new nodes replace cut ones."""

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
            yield from [(new, [old])] if len(cut) > 1 and len(put) > 1 else ((node, cut[::-1]) for node in put)


def observe_origins(before: Mapping[str, Seen], after: Mapping[str, Node], stamps: Mapping[str, str]) -> Observation:
    """`stamps` says whose metadata each node carries. What was seen to happen counts for more."""
    old_ids = {seen.node: node_id for node_id, seen in before.items()}
    new_ids = {node: node_id for node_id, node in after.items()}
    origins = {node_id: [stamp] for node_id, stamp in stamps.items()}
    constants = {id(seen.constant): node_id for node_id, seen in before.items() if seen.constant is not None}
    same_tensor = set()
    seen_as: dict[str, dict[str, None]] = {}
    for node_id, node in after.items():
        if node in old_ids:
            seen_as[node_id] = {old_ids[node]: None}
        elif constants and (was := constants.get(id(constant_of(node)))):
            origins[node_id] = [was]
            same_tensor.add(node_id)
    for node, cut in _replacements(before, old_ids, new_ids):
        seen_as.setdefault(new_ids[node], {}).update(dict.fromkeys(old_ids[gone] for gone in cut))
    misnamed = {}
    for node_id, found in seen_as.items():
        stamp = stamps.get(node_id)
        origins[node_id] = [*found]
        if stamp is None or stamp in found:
            continue
        # An observer stands for no op, and an op that was itself cut out may be part of the same replacement.
        if before[stamp].node in new_ids and all(before[old].node.op == "call_function" for old in found):
            misnamed[node_id] = stamp
        else:
            origins[node_id].append(stamp)
    return Observation(origins, misnamed, same_tensor)


def link_step(earlier: Graph, later: Graph, nodes: Mapping[str, Node], seen: Observation) -> None:
    """Links the graphs before and after one pass. A chain that goes against what was seen becomes a conflict."""
    conflicts = dict.fromkeys(seen.misnamed.items())
    for link in find_links(earlier, later, seen.origins):
        if link.evidence != "from_node" or link.origin in seen.origins.get(link.node, [link.origin]):
            later.links.append(link)
        elif link.node in seen.misnamed or nodes[link.node].meta.get("is_functional_regenerated"):
            conflicts[link.node, link.origin] = None
        elif link.node not in seen.constants:
            later.links.append(link)
    later.conflicts = [Conflict(node=node_id, named=named) for node_id, named in conflicts]
