"""3 by 3 convolutions in Winograd's form, which takes fewer multiplications"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, is_static, value

# F(4, 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks": 6 inputs and 3 weights give 4 results.
_OF_INPUTS = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_OF_WEIGHTS = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
_OF_PRODUCTS = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))


def _transformed(matrix: Sequence[Sequence[float]], tiles: torch.Tensor) -> torch.Tensor:
    """Along both of the first two dimensions."""
    once = torch.stack([torch.full((), float(it)) for row in matrix for it in row]).reshape(len(matrix), -1)
    twice = (once[:, None, :, None] * once[None, :, None, :]).reshape(1, len(matrix) ** 2, -1)
    return torch.bmm(twice, tiles.reshape(1, twice.shape[2], -1))


def _in_tiles(x: torch.Tensor, weight: torch.Tensor, bias: Any, result: torch.Size) -> torch.Tensor:
    (batch, outputs, height, width), inputs = result, x.shape[1]
    rows, columns = math.ceil(height / 4), math.ceil(width / 4)
    top, left = (height + 2 - x.shape[2]) // 2, (width + 2 - x.shape[3]) // 2
    x = torch.nn.functional.pad(x, (left, 4 * columns + 4 - left - x.shape[3], top, 4 * rows + 4 - top - x.shape[2]))
    x = x.reshape(batch, inputs, rows + 1, 4, columns + 1, 4).permute(3, 5, 0, 2, 4, 1)
    # A tile is a block of 4 by 4, with two rows and two columns of the blocks after it.
    x = torch.cat([x.narrow(3, 0, rows), x.narrow(3, 1, rows).narrow(0, 0, 2)], 0)
    x = torch.cat([x.narrow(4, 0, columns), x.narrow(4, 1, columns).narrow(1, 0, 2)], 1)
    # The weights are transformed on every run, since they would take four times as much of the file.
    weight = _transformed(_OF_WEIGHTS, weight.permute(2, 3, 1, 0)).reshape(36, inputs, outputs)
    x = _transformed(_OF_PRODUCTS, torch.bmm(_transformed(_OF_INPUTS, x).reshape(36, -1, inputs), weight))
    x = x.reshape(4, 4, batch, rows, columns, outputs).permute(2, 5, 3, 0, 4, 1)
    x = x.reshape(batch, outputs, 4 * rows, 4 * columns).narrow(2, 0, height).narrow(3, 0, width)
    return x if bias is None else x + bias.reshape(-1, 1, 1)


def winograd(node: torch.fx.Node) -> Rewrite | None:
    if node.target not in (aten.conv2d.default, aten.conv2d.padding) or not all(map(is_float, (node, *node.args[:2]))):
        return None
    given: Any = node.normalized_arguments(node.graph.owning_module, normalize_to_only_use_kwargs=True)  # type: ignore[arg-type]
    weight, result = value(node.args[1]).shape, value(node).shape
    is_plain = {*given.kwargs["stride"], *given.kwargs["dilation"], given.kwargs["groups"]} == {1}
    if not is_plain or weight[2:] != (3, 3) or len(result) != 4 or not is_static(*result):
        return None
    (batch, outputs, height, width), inputs = result, weight[1]
    tiles = batch * math.ceil(height / 4) * math.ceil(width / 4)
    products = 36 * (tiles * (inputs * outputs + 36 * inputs + 16 * outputs) + 9 * inputs * outputs)
    # The tiles have to be copied too, which a smaller saving does not pay for.
    if not value(node).is_contiguous() or 2 * products > 9 * inputs * result.numel():
        return None
    return lambda x, weight, bias=None, *_, **__: _in_tiles(x, weight, bias, result)
