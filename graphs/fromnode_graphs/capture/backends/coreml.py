"""Core ML, ExecuTorch's backend for Apple's devices."""

from typing import Any

from pydantic import Field

from fromnode_graphs.capture.backend import Backend, BackendOptions

_PARTITIONING = "executorch.backends.apple.coreml.partition.coreml_partitioner"


class CoreMLOptions(BackendOptions):
    lower_full_graph: bool = Field(default=False, description="Fail unless Core ML takes every op.")
    take_over_mutable_buffer: bool = Field(default=True, description="Keep changing buffers as Core ML state.")
    take_over_constant_data: bool = Field(default=True, description="Keep the weights inside the partitions.")

    def arguments(self) -> dict[str, Any]:
        return self.of_backend()


BACKEND = Backend(
    name="Core ML",
    partitioner=f"{_PARTITIONING}:CoreMLPartitioner",
    compiler="executorch.backends.apple.coreml.compiler.coreml_preprocess:CoreMLBackend",
    refuses_through=f"{_PARTITIONING}:_OperatorsSupportedForCoreMLBackend.log_once",
    judges_in=f"{_PARTITIONING}:_OperatorsSupportedForCoreMLBackend.is_node_supported",
    options=CoreMLOptions(),
    needs={"coremltools": "coremltools"},
)
RECIPE = BACKEND.recipe("coreml", order=31)
