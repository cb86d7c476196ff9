"""XNNPACK, ExecuTorch's backend for CPUs."""

from fromnode_graphs.capture.backend import Backend

BACKEND = Backend(
    name="XNNPACK",
    partitioner="executorch.backends.xnnpack.partition.xnnpack_partitioner:XnnpackPartitioner",
    compiler="executorch.backends.xnnpack.xnnpack_preprocess:XnnpackBackend",
)
RECIPE = BACKEND.recipe("delegated", order=30)
