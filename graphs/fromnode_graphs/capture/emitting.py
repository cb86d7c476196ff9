"""What the recipes that end in `to_executorch` share."""

import importlib
from typing import Any

from fromnode_graphs.capture.live import nodes_by_id


def load_out_variants(program: Any) -> None:
    targets = (str(node.target) for node in nodes_by_id(program.graph_module).values())
    if any(target.startswith(("quantized_decomposed.", "torchao.")) for target in targets):
        # The second holds the out variants of these ops, and needs the first.
        for library in ("executorch.extension.pybindings.portable_lib", "executorch.kernels.quantized"):
            importlib.import_module(library)


def dynamic_size_notices(program: Any) -> list[str]:
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    sizes = [size.node for value in values for size in getattr(value, "shape", ()) if not isinstance(size, int)]
    if not sizes:
        return []
    notices = ["A dynamic size is planned at its upper bound, or at the example's size if it has none."]
    for symbol, declared in program.range_constraints.items():
        if (now := sizes[0].shape_env.var_to_range.get(symbol, declared)).upper < declared.upper:
            notices.append(
                f"Lowering limited the size {symbol} to {now.upper}, as torch can when it traces a convolution. "
                "A live program sometimes escapes that; record your own pipeline for the figure that ships."
            )
    return notices
