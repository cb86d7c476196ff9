"""The bounds of dynamic sizes, and the names that the user gave them, which a .pt2 does not hold."""

from collections.abc import Iterator
from typing import Any

import torch

from fromnode_graphs.schema.graph import NamedSize


def _symbols(module: torch.fx.GraphModule) -> Iterator[tuple[Any, Any, int | None]]:
    for node in module.graph.find_nodes(op="placeholder"):
        value = node.meta.get("val")
        for size in value.shape if isinstance(value, torch.Tensor) else ():
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                upper = size.node.shape_env.var_to_range[size.node.expr].upper
                yield size.node.expr, size.node.shape_env, int(upper) if upper.is_Integer else None


def upper_bounds(module: torch.fx.GraphModule) -> dict[str, int]:
    return {str(symbol): most for symbol, _, most in _symbols(module) if most is not None}


def named_sizes(module: torch.fx.GraphModule) -> list[NamedSize]:
    found: dict[object, NamedSize] = {}
    for symbol, sizes, most in _symbols(module):
        names = (sizes.source_name_to_debug_name.get(it.name, "") for it in sizes.var_to_sources.get(symbol, ()))
        if name := next(filter(str.isidentifier, names), None):
            found[symbol] = NamedSize(symbol=str(symbol), name=name, most=most)
    return list(found.values())
