"""Vulkan, ExecuTorch's backend for Android's GPUs."""

from typing import Any

from pydantic import Field

from fromnode_graphs.capture.backend import Backend, BackendOptions

_PARTITIONING = "executorch.backends.vulkan.partitioner.vulkan_partitioner"


class VulkanOptions(BackendOptions):
    require_dynamic_shapes: bool = Field(default=False, description="Take only ops that can be resized.")
    skip_bool_tensors: bool = Field(default=False, description="Leave out ops on tensors of bool.")
    small_texture_limits: bool = Field(default=False, description="Assume a GPU with small textures.")

    def arguments(self) -> dict[str, Any]:
        return {"compile_options": self.of_backend()}


BACKEND = Backend(
    name="Vulkan",
    partitioner=f"{_PARTITIONING}:VulkanPartitioner",
    compiler="executorch.backends.vulkan.vulkan_preprocess:VulkanBackend",
    refuses_through=f"{_PARTITIONING}:VulkanSupportedOperators.log_skip",
    options=VulkanOptions(),
)
RECIPE = BACKEND.recipe("vulkan", order=32)
