"""Splits as slices"""

import itertools
from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, is_static, value

_SPLITS = (aten.split.Tensor, aten.split.sizes, aten.split_with_sizes.default, aten.chunk.default)


def splits(node: torch.fx.Node) -> Rewrite | None:
    if node.target not in (*_SPLITS, aten.unbind.int) or not is_float(node.args[0]):
        return None
    at = 2 if node.target in _SPLITS else 1
    dim: Any = node.args[at] if node.args[at:] else node.kwargs.get("dim", 0)
    if not is_static(*value(node.args[0]).shape):
        return None
    sizes = [it.shape[dim] if node.target in _SPLITS else 1 for it in value(node)]

    def slices(x: torch.Tensor, *_: Any, **__: Any) -> list[torch.Tensor]:
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [aten.slice(x, dim, *ends).reshape(it.shape) for ends, it in zip(bounds, value(node), strict=True)]

    return slices if all(sizes) else None
