"""Softmax over the last dimension, between two transposes"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, value


def _on_the_last(x: torch.Tensor, dim: int, *_: Any) -> torch.Tensor:
    return x.transpose(dim, -1).softmax(-1).transpose(dim, -1)


def layouts(node: torch.fx.Node) -> Rewrite | None:
    if (
        node.target not in (aten.softmax.int, aten._softmax.default)
        or node.kwargs
        or not all(map(is_float, (node, node.args[0])))
    ):
        return None
    return None if node.args[1] in (-1, value(node).dim() - 1) else _on_the_last
