"""Copies and expands that change nothing, left out"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import value

_COPIES = (
    "clone",
    "_clone_dim_order",
    "_to_copy",
    "_to_dim_order_copy",
    "expand_copy",
    "alias_copy",
    "view_copy",
    "slice_copy",
)


def _layout(tensor: torch.Tensor) -> str:
    return f"{tensor.dtype} {tensor.shape}"


def _is_channels_last(node: torch.fx.Node) -> bool:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return (
        not (it := value(node)).is_contiguous()
        and it.dim() in formats
        and it.is_contiguous(memory_format=formats[it.dim()])
    )


def needless_copies(program: Any) -> None:
    graph = program.graph
    for node in list(graph.nodes):
        if node.op != "call_function" or "".join(getattr(node.target, "__name__", "").split(".")[1:2]) not in _COPIES:
            continue
        if "view_copy" in node.target.__name__ and node.args[0].target is node.target:
            node.update_arg(0, node.args[0].args[0])
        source = node.args[0]
        # A result, and the new state of a buffer, need memory of their own.
        is_kept = any(it.op == "output" for it in node.users) or any(map(_is_channels_last, (node, source)))
        if not is_kept and _layout(value(node)) == _layout(value(source)):
            node.replace_all_uses_with(source)
            graph.erase_node(node)
    graph.eliminate_dead_code()
    program.graph_module.recompile()
