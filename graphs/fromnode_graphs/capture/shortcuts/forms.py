"""What tracing can know of a call. Two calls of one form give results of one form."""

from collections.abc import Hashable
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

_PLAIN = {int, bool, str, type(None), torch.dtype, torch.device, torch.layout, torch.memory_format}
_SYMBOLIC = {torch.SymInt, torch.SymFloat, torch.SymBool}


class UnusualError(Exception):
    """The result of this call may depend on more than its form."""


class UnsoundError(Exception):
    """An earlier shortcut may have been wrong, so the lowering must start again without them."""


class Forms:
    """Numbers each distinct tensor form, since symbolic sizes are slow to compare."""

    def __init__(self, *, symbolic: bool) -> None:
        self._symbolic = symbolic
        self._numbers: dict[Hashable, int] = {}
        # Each entry holds its tensor, so that no id is used twice.
        self._known: dict[int, tuple[torch.Tensor, int]] = {}

    def of_call(self, target: Any, args: Any, kwargs: Any) -> Hashable:
        return id(target), self.of(args), *kwargs, self.of([*kwargs.values()]), torch.is_grad_enabled()

    def of(self, value: Any) -> Hashable:
        kind: Any = type(value)
        if kind in _PLAIN:
            return kind, value
        if known := self._known.get(id(value)):
            return known[1]
        if isinstance(value, list | tuple):
            return tuple(map(self.of, value))
        if kind is float:
            # 0.0 equals -0.0, and NaN nothing.
            return value.hex()  # type: ignore[no-any-return]
        if kind in _SYMBOLIC and self._symbolic and value.node.has_hint():
            return kind, value.node.expr
        number = self._numbers.setdefault(self._of_tensor(value), len(self._numbers))
        self._known[id(value)] = value, number
        return number

    def _of_tensor(self, value: Any) -> Hashable:
        kind: Any = type(value)
        if kind is FunctionalTensor:
            return self.of(torch._from_functional_tensor(value.elem)), self._layout(value)
        if kind is FakeTensor and value.constant is None:
            return self._layout(value), value.fake_device, id(value.fake_mode)
        if kind is torch.Tensor and value.dim() == 0:
            # A scalar that a pass has made a tensor. Its value counts only for a result that is a constant.
            return value.dtype  # type: ignore[no-any-return]
        raise UnusualError

    def is_usual(self, result: Any) -> bool:
        if isinstance(result, list | tuple):
            return all(map(self.is_usual, result))
        try:
            self.of(result)
        except UnusualError:
            return False
        # A plain number may have been read from a constant.
        return result is None or type(result) in (FakeTensor, FunctionalTensor)

    def _layout(self, value: torch.Tensor) -> Hashable:
        if value.layout is not torch.strided or value.is_conj() or value.is_neg():
            raise UnusualError
        return self.of((*value.shape, *value.stride(), value.storage_offset())), value.dtype, value.requires_grad

    def forget(self, values: Any) -> None:
        """For the arguments of a call that may change them."""
        torch.fx.node.map_aggregate(values, lambda value: self._known.pop(id(value), None))

    def same(self, tensor: torch.Tensor, like: torch.Tensor) -> None:
        self._known[id(tensor)] = tensor, self._known[id(like)][1]
