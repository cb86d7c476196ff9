"""XNNPACK, where no backend is used"""

from typing import Any

from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner


def missing_partitioner(arguments: dict[str, Any]) -> str:
    """Gives the function that takes them."""
    arguments["partitioner"] = [XnnpackPartitioner()]
    return "to_edge_transform_and_lower"
