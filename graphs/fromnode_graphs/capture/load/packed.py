"""Weights that are tensor subclasses, as torchao's `quantize_` leaves them. A file holds them only as pickles.

The graph reads their inner tensors with an op of torch's own, which lowering removes by making each inner tensor a
weight. Any subclass with the same inner tensors lowers to the same graph.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.export.custom_ops  # Registers the op.

from fromnode_graphs.errors import LoweringError
from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.targets import short_target

ACCESS = "export.access_subclass_inner_tensor.default"


@dataclass
class Packing:
    """A tensor of the graph, and the tensors that are read from inside it, by attribute."""

    name: str
    inner: dict[str, "Packing"] = field(default_factory=dict)


class Packings:
    def __init__(self, weights: list[str]) -> None:
        self._by_name = {name: Packing(name) for name in weights}

    def __getitem__(self, name: str) -> Packing:
        return self._by_name[name]

    def attribute_read_by(self, node: wire.Node) -> str | None:
        """Notes a read from inside a weight. Gives a plain name for the attribute, whose own is from the file."""
        match short_target(node["target"]) == ACCESS, [named["arg"] for named in node["inputs"]], node["outputs"]:
            case (
                True,
                [{"as_tensor": {"name": outer}}, {"as_string": attribute}],
                [{"as_tensor": {"name": name}}],
            ) if outer in self._by_name and name not in self._by_name:
                inner = self._by_name[outer].inner
                self._by_name[name] = inner.setdefault(attribute, Packing(name))
                return f"inner{list(inner).index(attribute)}"
        return None


class _Packed(torch.Tensor):
    _names: list[str]

    @staticmethod
    def __new__(cls, inner: dict[str, torch.Tensor], form: tuple[Any, Any, torch.dtype]) -> "_Packed":
        shape, strides, dtype = form
        packed = torch.Tensor._make_wrapper_subclass(cls, shape, strides, dtype=dtype)
        vars(packed).update(inner, _names=list(inner))
        return packed

    def __tensor_flatten__(self) -> tuple[list[str], Any]:
        return self._names, self.dtype

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, torch.Tensor], dtype: torch.dtype, shape: Any, strides: Any) -> "_Packed":
        return _Packed(inner, (shape, strides, dtype))

    @classmethod
    def __torch_dispatch__(cls, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> "_Packed":  # type: ignore[override]
        if op not in (torch.ops.aten.detach.default, torch.ops.aten.clone.default, torch.ops.aten.alias.default):
            raise LoweringError(
                f"A weight is a tensor subclass that runs {op} in a way of its own, which only unpickling could "
                "restore; lower the program in Python, inside fromnode.record()."
            )
        packed = args[0]
        inner = {name: op(getattr(packed, name)) for name in packed._names}
        return _Packed(inner, (packed.shape, packed.stride(), packed.dtype))


def packed_weight(packing: Packing, stand_in: Callable[[str], torch.Tensor]) -> torch.Tensor:
    """`stand_in` gives a plain tensor with the form of a tensor of the graph."""
    outer = stand_in(packing.name)
    if not packing.inner:
        return outer
    inner = {f"inner{at}": packed_weight(part, stand_in) for at, part in enumerate(packing.inner.values())}
    return _Packed(inner, (outer.shape, outer.stride(), outer.dtype))
