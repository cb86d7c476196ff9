"""The short name of a live op. A stand-in goes by the name of the op that it stands for."""

import functools
from typing import Any

import torch

from fromnode_graphs.targets import short_target

STANDS_FOR: dict[str, str] = {}


def real_target(target: str) -> str:
    return STANDS_FOR.get(target, target)


@functools.lru_cache(maxsize=4096, typed=True)
def _op_name(op: Any) -> str:
    return real_target(short_target(str(op)))


def target_name(target: Any) -> str:
    if isinstance(target, str):
        return target
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order.{target.name()}"
    if isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket) or hasattr(target, "_schema"):
        return _op_name(target)
    return short_target(f"{getattr(target, '__module__', None) or 'torch'}.{getattr(target, '__name__', target)}")
