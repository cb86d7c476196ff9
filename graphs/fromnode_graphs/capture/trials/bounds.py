"""The smallest and the largest inputs that an exported program was declared to take."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.export.graph_signature import InputKind

from fromnode_graphs.capture.trials.inputs import Bound, Examples, plain_values, shapes_at
from fromnode_graphs.capture.watch.size_names import named_sizes

_MOST_STEPS = 64
_MOST_ALONE = 6


def _sizes(values: list[Any]) -> Iterator[tuple[int, int | None, torch.SymInt]]:
    for position, value in enumerate(values):
        sizes = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
        yield from ((position, dim, size) for dim, size in sizes if isinstance(size, torch.SymInt))


class _Bounds:
    def __init__(self, program: Any, nodes: list[torch.fx.Node]) -> None:
        self._values = [node.meta.get("val") for node in nodes]
        sizes = [it for it in _sizes(self._values) if it[2].node.expr.free_symbols]
        named = {it.symbol: it.name for it in named_sizes(program.graph_module)}
        self._names: dict[Any, tuple[str, Any]] = {}
        """For each symbol, the size by which the user knows it, and what that size equals."""
        self._examples: dict[Any, int] = {}
        self._ranges: dict[Any, Any] = {}
        self._guards: list[Any] = []
        for position, dim, size in sorted(sizes, key=lambda it: not it[2].node.expr.is_Symbol):
            known, expression = size.node.shape_env, size.node.expr
            self._guards = [it.expr for it in known.guards]
            for symbol in expression.free_symbols - self._names.keys():
                place = nodes[position].name + ("" if dim is None else f".shape[{dim}]")
                self._names[symbol] = named.get(str(expression), place), expression
                self._examples[symbol] = int(known.backed_var_to_val[symbol])
                self._ranges[symbol] = program.range_constraints.get(symbol, known.var_to_range[symbol])
        self._guards = [it for it in self._guards if it.free_symbols and it.free_symbols <= self._names.keys()]

    def _allowed(self, sizes: dict[Any, int]) -> bool:
        """Export can have found conditions that no range says, such as that a size is even."""
        return all(guard.subs(sizes) is not False and bool(guard.subs(sizes)) for guard in self._guards)

    def _moved(self, sizes: dict[Any, int], symbol: Any, *, up: bool) -> dict[Any, int]:
        bounds, example = self._ranges[symbol], self._examples[symbol]
        # Without a max, ExecuTorch plans for the example's size.
        end = (int(bounds.upper) if bounds.upper.is_Integer else example) if up else max(1, int(bounds.lower))
        candidates = (sizes | {symbol: it} for it in range(end, example, -1 if up else 1)[:_MOST_STEPS])
        return next(filter(self._allowed, candidates), sizes)

    def _bound(self, sizes: dict[Any, int]) -> Bound:
        moved = [it for it in sizes if sizes[it] != self._examples[it]]
        title = ", ".join(f"{name} = {size.subs(sizes)}" for name, size in map(self._names.__getitem__, moved))
        # Export assumes that a size is at least 2, so without a min nobody has claimed that 1 works.
        is_declared = all(sizes[it] > 1 or self._ranges[it].lower == 1 for it in moved)
        return Bound(title, shapes_at(self._values, sizes), is_declared)

    def all(self) -> list[Bound]:
        """The cheapest first, since they share a time limit."""
        symbols, cases, largest = list(self._names), [], self._examples
        for up in (False, True):
            cases += [self._moved(self._examples, it, up=up) for it in symbols[:_MOST_ALONE]]
        for symbol in symbols:
            largest = self._moved(largest, symbol, up=True)
        return list({bound.title: bound for bound in map(self._bound, [*cases, largest]) if bound.title}.values())


def examples_of(program: Any) -> Examples:
    specs = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    nodes = [node for node, spec in specs if spec.kind == InputKind.USER_INPUT]
    values = plain_values(program.example_inputs) if program.example_inputs is not None else None
    return Examples(values, _Bounds(program, nodes).all())
