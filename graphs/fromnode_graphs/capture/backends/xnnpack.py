"""XNNPACK, ExecuTorch's backend for CPUs."""

from typing import Any, Literal

from pydantic import Field

from fromnode_graphs.capture.backend import Backend, BackendOptions


class XnnpackOptions(BackendOptions):
    per_op_mode: bool = Field(default=False, description="Give each op a partition of its own.")
    config_precisions: Literal["all", "fp32", "static_quant", "dynamic_quant"] = Field(
        default="all", description="Take only ops of this precision."
    )

    def arguments(self) -> dict[str, Any]:
        from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType

        precision = None if self.config_precisions == "all" else ConfigPrecisionType[self.config_precisions.upper()]
        return {"per_op_mode": self.per_op_mode, "config_precisions": precision}


BACKEND = Backend(
    name="XNNPACK",
    partitioner="executorch.backends.xnnpack.partition.xnnpack_partitioner:XnnpackPartitioner",
    compiler="executorch.backends.xnnpack.xnnpack_preprocess:XnnpackBackend",
    options=XnnpackOptions(),
)
RECIPE = BACKEND.recipe("delegated", order=30)
