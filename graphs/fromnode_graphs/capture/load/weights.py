"""Stand-in weights: the right shape, strides and dtype, with next to no memory."""

import functools
import mmap
import sys
from collections.abc import Mapping
from typing import Any

import torch
from torch._export.serde.serialize import _SERIALIZE_TO_TORCH_DTYPE

from fromnode_graphs.capture.load.packed import Packings, packed_weight
from fromnode_graphs.errors import LoweringError, quoted
from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.read.pt2.program import STATE_SPECS

_LARGEST_FILLED_BYTES = 2**16
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0


def _untouched_pages(size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)


def _stand_in(forms: dict[str, Any], name: str) -> torch.Tensor:
    meta = forms[name]
    dtype = _SERIALIZE_TO_TORCH_DTYPE[meta["dtype"]]
    sizes, strides = ([size.get("as_int", -1) for size in meta[field]] for field in ("sizes", "strides"))
    if min((*sizes, *strides), default=0) < 0:
        raise LoweringError(f"The weight {quoted(name)} has a symbolic or negative size, so it cannot be rebuilt.")
    count = 1 + sum(max(size - 1, 0) * stride for size, stride in zip(sizes, strides, strict=True))
    if count * dtype.itemsize <= _LARGEST_FILLED_BYTES:
        # Small tensors can be read while tracing: a zero scale or a non-zero index would break it.
        flat = torch.full((count,), 1 if dtype.is_floating_point else 0).to(dtype)
    else:
        # Pages that are never touched cost nothing. Expanded tensors would lose the strides, which decide copies.
        flat = torch.frombuffer(_untouched_pages(count * dtype.itemsize), dtype=dtype)
    return flat.as_strided(sizes, strides)


def stand_in_weights(screened: dict[str, Any], packings: Packings) -> dict[str, torch.Tensor]:
    """A tensor for each parameter, buffer and constant of a screened program, by qualified name."""
    module = screened["graph_module"]
    weights = {}
    for kind, spec in map(wire.variant, module["signature"]["input_specs"]):
        if kind in STATE_SPECS:
            name = spec[STATE_SPECS[kind][1]]
            stand_in = functools.partial(_stand_in, module["graph"]["tensor_values"])
            weights[name] = packed_weight(packings[spec["arg"]["name"]], stand_in)
    return weights


def split_weights(screened: dict[str, Any], weights: dict[str, torch.Tensor]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The state dict and the constants, as an ExportedProgram holds them."""
    module = screened["graph_module"]
    state: dict[str, Any] = {}
    constants: dict[str, Any] = {}
    for kind, spec in map(wire.variant, module["signature"]["input_specs"]):
        if kind == "parameter":
            needs_grad = module["graph"]["tensor_values"][spec["arg"]["name"]]["requires_grad"]
            state[spec["parameter_name"]] = torch.nn.Parameter(weights[spec["parameter_name"]], needs_grad)
        elif kind in STATE_SPECS:
            name = spec[STATE_SPECS[kind][1]]
            (state if spec.get("persistent") else constants)[name] = weights[name]
    return state, constants


def same_form(like: torch.Tensor, real: Mapping[str, torch.Tensor], name: str) -> torch.Tensor:
    tensor = real.get(name)
    if tensor is None or (tensor.shape, tensor.dtype) != (like.shape, like.dtype):
        raise LoweringError(
            f"The file holds no values for the weight {quoted(name)}; export the model with real weights."
        )
    return tensor
