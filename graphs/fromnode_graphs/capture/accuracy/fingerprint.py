"""A short name for some tensors that depends on their values, and not on how or when they were saved."""

import hashlib
from collections.abc import Mapping
from typing import Any

import torch

_DIGITS = 16


def fingerprint(values: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for name, value in sorted(values.items()):
        if isinstance(value, torch.Tensor):
            digest.update(repr((name, value.dtype, [*value.shape])).encode())
            # A fresh copy has plain strides, without which a tensor cannot be seen as bytes.
            flat = value.detach().to_dense().clone(memory_format=torch.contiguous_format).reshape(-1)
            digest.update(flat.view(torch.uint8).numpy().data)
        else:
            digest.update(repr((name, value)).encode())
    return digest.hexdigest()[:_DIGITS]
