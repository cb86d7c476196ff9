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


def _input_sizes(program: Any) -> list[Any]:
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    return [size.node for value in values for size in getattr(value, "shape", ()) if not isinstance(size, int)]


def limited_sizes(program: Any) -> list[str]:
    """Each dynamic size whose upper bound has fallen since the export, as `s27 to 15`."""
    sizes = _input_sizes(program)
    ranges = sizes[0].shape_env.var_to_range if sizes else {}
    return [
        f"{symbol} to {ranges[symbol].upper}"
        for symbol, declared in program.range_constraints.items()
        if ranges.get(symbol, declared).upper < declared.upper
    ]


def dynamic_size_notices(program: Any) -> list[str]:
    if not _input_sizes(program):
        return []
    return [
        "A dynamic size is planned at its upper bound, or at the example's size if it has none.",
        *(
            f"Lowering limited the size {limit}, as torch can when it traces a convolution, "
            "so the program takes no larger input."
            for limit in limited_sizes(program)
        ),
    ]
