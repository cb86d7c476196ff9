"""Puts other ops in the place of a node."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch.fx.experimental.proxy_tensor import make_fx

aten = torch.ops.aten
Rewrite = Callable[..., Any]
"""Takes the arguments of an op, and gives its result."""


def value(node: Any) -> Any:
    return node.meta.get("val") if isinstance(node, torch.fx.Node) else node


def is_float(node: Any) -> bool:
    """Whether it is float32, and not part of a quantized pattern that the backend has to find whole."""
    if not isinstance(value(node), torch.Tensor) or value(node).dtype != torch.float32:
        return False
    return not any("quantize" in str(it.target) for it in (node, *node.users))


def is_static(*sizes: Any) -> bool:
    return all(isinstance(it, int) for it in sizes)


def _replace(node: torch.fx.Node, rewrite: Rewrite) -> None:
    inputs = node.all_input_nodes

    def call(*values: Any) -> Any:
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), dict(zip(inputs, values, strict=True)).__getitem__)
        return rewrite(*args, **kwargs)

    with torch.no_grad():
        fresh = [it.detach() if isinstance(it, torch.Tensor) else it for it in map(value, inputs)]
        traced = make_fx(call, tracing_mode="symbolic", pre_dispatch=True)(*fresh).graph
    traced.eliminate_dead_code()
    copies = dict(zip(traced.find_nodes(op="placeholder"), inputs, strict=True))
    with node.graph.inserting_before(node):
        result = node.graph.graph_copy(traced, copies)
    for new in set(copies.values()).difference(inputs):
        new.meta = {**node.meta, "val": new.meta.get("val")}
    if isinstance(result, torch.fx.Node):
        node.replace_all_uses_with(result)
    else:
        for item in list(node.users):
            item.replace_all_uses_with(cast(Any, result)[item.args[1]])
            node.graph.erase_node(item)
    node.graph.erase_node(node)


def _merge_repeats(graph: torch.fx.Graph, old: set[torch.fx.Node]) -> None:
    """What each layer would work out from the same mask is worked out once."""
    seen: dict[str, torch.fx.Node] = {}
    for node in [it for it in graph.nodes if it not in old]:
        first = seen.setdefault(repr((node.target, node.args, node.kwargs)), node)
        if first is not node and all(it.op != "output" for it in node.users):
            node.replace_all_uses_with(first)
            graph.erase_node(node)


def rewrite_ops(program: Any, rule: Callable[[torch.fx.Node], Rewrite | None]) -> None:
    old = set(program.graph.nodes)
    with program.graph_module._set_replace_hook(program.graph_signature.get_replace_hook()):
        for node in [it for it in program.graph.nodes if it.op == "call_function"]:
            if rewrite := rule(node):
                _replace(node, rewrite)
    _merge_repeats(program.graph, old)
    # A new result can have other strides than the old, which a view would not take.
    for node in [it for it in program.graph.nodes if it.target in (aten.view.default, aten._unsafe_view.default)]:
        node.target = aten.reshape.default
    program.graph_module.recompile()
