"""The names that the user gave to dynamic sizes. Only a live program has them; a .pt2 does not."""

import torch

from fromnode_graphs.schema.graph import NamedSize


def named_sizes(module: torch.fx.GraphModule) -> list[NamedSize]:
    found: dict[object, NamedSize] = {}
    for node in module.graph.find_nodes(op="placeholder"):
        value = node.meta.get("val")
        for size in value.shape if isinstance(value, torch.Tensor) else ():
            if not isinstance(size, torch.SymInt) or not size.node.expr.is_Symbol:
                continue
            symbol, sizes = size.node.expr, size.node.shape_env
            names = (sizes.source_name_to_debug_name.get(it.name, "") for it in sizes.var_to_sources.get(symbol, ()))
            if name := next(filter(str.isidentifier, names), None):
                upper = sizes.var_to_range[symbol].upper
                found[symbol] = NamedSize(symbol=str(symbol), name=name, most=int(upper) if upper.is_Integer else None)
    return list(found.values())
