"""The short name of a live op. A stand-in goes by the name of the op that it stands for."""

import functools
import re
from typing import Any

import torch

from fromnode_graphs.targets import short_target

STAND_IN_PREFIX = "standin_"
STANDS_FOR: dict[str, str] = {}


def real_target(target: str) -> str:
    return STANDS_FOR.get(target, target)


def without_stand_ins(text: str) -> str:
    """An error's text, with the name of each stand-in changed back."""
    return re.sub(rf"{STAND_IN_PREFIX}(\w+(?:\.|::)\w+)(?:\.form\d+)?", r"\1", text)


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
