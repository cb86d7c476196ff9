"""1-D convolutions as 2-D ones"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float


def _as_2d(
    x: torch.Tensor,
    weight: Any,
    bias: Any = None,
    stride: Any = (1,),
    padding: Any = (0,),
    dilation: Any = (1,),
    groups: int = 1,
) -> torch.Tensor:
    options = (1, *stride), (0, *padding), (1, *dilation), groups
    return torch.conv2d(x.unsqueeze(-2), weight.unsqueeze(-2), bias, *options).squeeze(-2)


def convolutions_1d(node: torch.fx.Node) -> Rewrite | None:
    return _as_2d if node.target is aten.conv1d.default and all(map(is_float, node.args[:2])) else None
