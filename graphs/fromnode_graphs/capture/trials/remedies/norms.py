"""Layer norms and means as linear layers"""

from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, is_static, value


def _mean(x: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
    return torch.nn.functional.linear(x, torch.full((1, x.shape[-1]), 1 / x.shape[-1]))


def _rms_norm(x: torch.Tensor, _shape: Any, weight: Any = None, eps: float | None = None) -> torch.Tensor:
    scaled = x * torch.rsqrt(_mean(x * x) + (torch.finfo(x.dtype).eps if eps is None else eps))
    return scaled if weight is None else scaled * weight


def _layer_norm(x: torch.Tensor, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, *_: Any) -> Any:
    scaled = _rms_norm(x - _mean(x), shape, weight, eps)
    return scaled if bias is None else scaled + bias


_REWRITES: dict[object, Rewrite] = {
    aten.layer_norm.default: _layer_norm,
    aten.rms_norm.default: _rms_norm,
    aten.mean.dim: _mean,
}


def norms(node: torch.fx.Node) -> Rewrite | None:
    rewrite = _REWRITES.get(node.target)
    if not rewrite or not is_float(node.args[0]) or (x := value(node.args[0])).dim() < 2 or not is_static(x.shape[-1]):
        return None
    over: Any = node.args[1]
    if rewrite is _mean:
        is_over_last = over and list(over) in ([-1], [x.dim() - 1])
        return _mean if is_over_last and node.args[2:] == (True,) and not node.kwargs else None
    return rewrite if len(over) == 1 else None
