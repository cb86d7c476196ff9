"""What a method is tried on: the script's examples, and inputs at the bounds of each dynamic size."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch.utils import _pytree as pytree

from fromnode_graphs.read.pte.methods import Tensor

Shape = tuple[int, ...] | int | None
"""Of a tensor; the value of a dynamic integer; or None for an input that stays as it is."""


def _counts_on(example: Any, dim: int, size: int) -> bool:
    is_index = isinstance(example, torch.Tensor) and example.dtype in (torch.int32, torch.int64)
    return is_index and 1 < example.shape[dim] < size and bool((example.diff(dim=dim) == 1).all())


class Feed(NamedTuple):
    """The inputs of one run. They are made only in the process that runs them."""

    title: str
    planned: Sequence[Any]
    """What the .pte says of each input."""
    examples: Sequence[Any]
    """None in place of each that the script did not give."""
    shapes: Sequence[Shape]
    made_up: Literal["values", "sizes"] | None = None
    zeroed: bool = False
    """Whether integers are 0, which is in range as an index and as a position."""
    counting: bool = False
    """Whether integers that count up in the example count from 0 at this size, as real positions would."""

    def values(self) -> list[Any]:
        generator = torch.Generator().manual_seed(0)
        return [self._value(*its, generator) for its in zip(self.planned, self.examples, self.shapes, strict=True)]

    def _value(self, planned: Any, example: Any, shape: Shape, generator: torch.Generator) -> Any:
        if not isinstance(planned, Tensor):
            return shape if isinstance(shape, int) else planned if example is None else example
        dtype = getattr(torch, planned.dtype)
        sizes = shape if isinstance(shape, tuple) else planned.sizes if example is None else tuple(example.shape)
        is_float = dtype.is_floating_point or dtype.is_complex
        if example is None or not example.numel() or (self.zeroed and not is_float):
            value = torch.randn(sizes, generator=generator).to(dtype) if is_float else torch.zeros(sizes, dtype=dtype)
        else:
            value = example
            for dim, size in enumerate(sizes):
                if self.counting and _counts_on(example, dim, size):
                    along = [size if it == dim else 1 for it in range(len(sizes))]
                    value = torch.arange(size, dtype=dtype).reshape(along).expand(sizes)
                elif size != value.shape[dim]:
                    value = value.index_select(dim, torch.arange(size) % value.shape[dim])
        # The runtime copies an input's bytes, and reads them in the order that it planned.
        return value.permute(planned.dim_order).clone(memory_format=torch.contiguous_format).view(sizes)


def _fits(planned: Any, example: Any) -> bool:
    if not isinstance(planned, Tensor):
        return type(example) is type(planned)
    if type(example) is not torch.Tensor or example.is_meta or str(example.dtype) != f"torch.{planned.dtype}":
        return False
    return example.dim() == len(planned.sizes) and (planned.is_dynamic or tuple(example.shape) == planned.sizes)


class Bound(NamedTuple):
    title: str
    shapes: list[Shape]
    is_declared: bool


class Examples(NamedTuple):
    """What an exported program says of its inputs. It holds no weights."""

    values: list[Any] | None
    bounds: list[Bound]

    def feeds(self, planned: Sequence[Any]) -> Iterator[Feed]:
        """A pass can have changed the inputs, as one that quantizes them does."""
        given = self.values if self.values is not None and len(self.values) == len(planned) else [None] * len(planned)
        fitting = [_fits(*pair) for pair in zip(planned, given, strict=True)]
        kept = [it if fits else None for it, fits in zip(given, fitting, strict=True)]
        plain = Feed("the example inputs", planned, kept, [None] * len(planned))
        yield plain if all(fitting) else plain._replace(title="made-up inputs", made_up="values")
        ranks = [len(it.sizes) if isinstance(it, Tensor) else None for it in planned]
        bounds = [it for it in self.bounds if ranks == [len(at) if isinstance(at, tuple) else None for at in it.shapes]]
        for title, shapes, is_declared in bounds:
            yield (feed := plain._replace(title=title, shapes=shapes, made_up="values" if is_declared else "sizes"))
            # Repeated positions never reach the end of a cache.
            sizes = [(it, shape) for it, shape in zip(kept, shapes, strict=True) if isinstance(shape, tuple)]
            if any(_counts_on(it, *size) for it, shape in sizes for size in enumerate(shape)):
                yield feed._replace(title=f"{title} with indexes that count from 0", counting=True)


def plain_values(example_inputs: Any) -> list[Any]:
    leaves = pytree.tree_leaves(example_inputs)
    return [it.detach().cpu() if isinstance(it, torch.Tensor) and not it.is_meta else it for it in leaves]


def shapes_at(values: Sequence[Any], sizes: Mapping[Any, int]) -> list[Shape]:
    """Of placeholders' values, where each symbol has the given size."""

    def concrete(size: Any) -> int:
        return int(size.node.expr.subs(sizes)) if isinstance(size, torch.SymInt) else int(size)

    def shape_of(value: Any) -> Shape:
        if isinstance(value, torch.Tensor):
            return tuple(map(concrete, value.shape))
        return concrete(value) if isinstance(value, torch.SymInt) else None

    return [*map(shape_of, values)]
