"""Which nodes of a graph may share memory with a tensor that it writes to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch

Node = torch.fx.Node

_REGIONS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")


def _written(node: Node) -> Iterator[Node]:
    target: Any = node.target
    if isinstance(target, torch._ops.OpOverload):
        if target._schema.is_mutable:
            names = [argument.name for argument in target._schema.arguments]
            given = dict(zip(names, node.args, strict=False)) | node.kwargs
            found: list[Node] = []
            for argument in target._schema.arguments:
                if argument.is_write:
                    torch.fx.map_arg(given.get(argument.name), found.append)
            yield from found
    elif isinstance(target, torch._ops.HigherOrderOperator) and target.name() not in _REGIONS:
        # Control flow also asks which of its operands share memory.
        yield from node.all_input_nodes


def _may_alias(node: Node) -> bool:
    target = node.target
    if isinstance(target, torch._ops.OpOverload):
        return torch.Tag.maybe_aliasing_or_mutating in target.tags or any(
            result.alias_info for result in target._schema.returns
        )
    return node.op == "call_function"


def near_writes(graph: torch.fx.Graph) -> set[Node]:
    """Those nodes, and their users. Schemas can lie, so this is a forecast and no proof."""
    pending = [written for node in graph.nodes for written in _written(node)]
    aliases = defaultdict(list)
    for node in filter(_may_alias, graph.nodes if pending else ()):
        for used in node.all_input_nodes:
            if isinstance(used.meta.get("val"), torch.Tensor | list | tuple) or used.op == "get_attr":
                aliases[node].append(used)
                aliases[used].append(node)
    found: set[Node] = set()
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += aliases[node]
    return found.union(*(node.users for node in found))
