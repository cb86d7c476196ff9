"""Attention as bmm and softmax"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_static, value


def _mask_parts(mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """What is added to the scores, and 0 for each row that is wholly masked, where plain softmax would give NaN."""
    lowest = torch.finfo(torch.float32).min
    if mask.dtype == torch.bool:
        allowed = mask.to(torch.float32)
        return (allowed - 1.0) * -lowest, allowed.amax(-1, keepdim=True)
    return mask.clamp(min=lowest), (mask.amax(-1, keepdim=True) >= lowest).to(torch.float32)


def _plain_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    values: torch.Tensor,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    batch, heads, rows, width = query.shape
    groups, columns = key.shape[1], key.shape[2]
    # The heads that share their keys stand below each other, so no key is copied.
    stacked = (query * (width**-0.5 if scale is None else scale)).reshape(batch * groups, heads // groups * rows, width)
    scores = torch.bmm(stacked, key.reshape(batch * groups, columns, width).permute(0, 2, 1))
    kept = None
    if is_causal:
        attn_mask = torch.arange(columns).unsqueeze(0) <= torch.arange(rows).unsqueeze(1)
    if attn_mask is not None:
        added, kept = _mask_parts(attn_mask)
        scores = (scores.reshape(batch, heads, rows, columns) + added).reshape(scores.shape)
    result = torch.bmm(scores.softmax(-1), values.reshape(batch * groups, columns, values.shape[3]))
    result = result.reshape(batch, heads, rows, values.shape[3])
    return result if kept is None or is_causal else result * kept


def attention(node: torch.fx.Node) -> Rewrite | None:
    if node.target is not aten.scaled_dot_product_attention.default:
        return None
    query, key, values = map(value, node.args[:3])
    dropout = node.args[4] if node.args[4:] else node.kwargs.get("dropout_p")
    if dropout or query.dtype != torch.float32 or {query.dim(), key.dim(), values.dim()} != {4}:
        return None
    if not is_static(query.shape[1], query.shape[3], key.shape[1]) or key.shape[1] != values.shape[1]:
        return None
    return _plain_attention if len({str(it.shape[0]) for it in (query, key, values)}) == 1 else None
