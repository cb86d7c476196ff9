"""Ethos-U, ExecuTorch's backend for Arm's NPUs."""

from typing import Any, Literal

from pydantic import Field

from fromnode_graphs.capture.backend import REPORTER, Backend, BackendOptions


class ArmOptions(BackendOptions):
    target: Literal["u55", "u85"] = Field(default="u55", description="The NPU: ethos-u55-128 or ethos-u85-128.")

    def arguments(self) -> dict[str, Any]:
        from executorch.backends.arm.ethosu import EthosUCompileSpec

        return {"compile_spec": EthosUCompileSpec(f"ethos-{self.target}-128")}


BACKEND = Backend(
    name="Arm Ethos-U",
    partitioner="executorch.backends.arm.ethosu.partitioner:EthosUPartitioner",
    compiler="executorch.backends.arm.ethosu.backend:EthosUBackend",
    refuses_through=REPORTER,
    options=ArmOptions(),
    needs=dict.fromkeys(("ethosu", "tosa_serializer"), "executorch[ethos-u]"),
)
RECIPE = BACKEND.recipe("arm", order=33)
