"""Embeddings in int8, with a scale for each row"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, value

_SMALLEST_TABLE = 16 * 1024


def _in_int8(table: torch.Tensor, indexes: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
    scales = table.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    rows = aten.embedding((table / scales).round().to(torch.int8), indexes)
    return rows.to(torch.float32) * aten.embedding(scales, indexes)  # type: ignore[no-any-return]


def int8_embeddings(node: torch.fx.Node) -> Rewrite | None:
    if node.target is not aten.embedding.default:
        return None
    table = node.all_input_nodes[0]
    return (
        _in_int8 if table.op == "placeholder" and is_float(table) and value(table).numel() >= _SMALLEST_TABLE else None
    )
