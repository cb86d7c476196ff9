"""The graph after the XNNPACK partitioner, with each partition as a subgraph."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
from executorch.exir import to_edge_transform_and_lower
from executorch.exir.backend.backend_details import PreprocessResult

from fromnode_graphs.capture.delegates import explain_refusals
from fromnode_graphs.capture.hooks import replaced
from fromnode_graphs.capture.lowering import Report, lowered_stage
from fromnode_graphs.capture.rebuild import SavedProgram
from fromnode_graphs.schema import Graph

KIND = {"title": "Delegated (XNNPACK)", "order": 30, "holds": ["partitions"]}


@contextlib.contextmanager
def _without_compiling() -> Iterator[None]:
    """The partitions are decided before the backend packs any weights, which here are only stand-ins."""
    with contextlib.ExitStack() as stack:
        nothing = staticmethod(lambda *_: PreprocessResult(processed_bytes=b"", debug_handle_map={}))
        stack.enter_context(replaced(XnnpackBackend, "preprocess", nothing))
        # Copying a program would touch every page of its weights.
        for kind in (torch.Tensor, torch.nn.Parameter):
            stack.enter_context(replaced(kind, "__deepcopy__", lambda tensor, _memo: tensor))
        yield


def make(saved: SavedProgram, report: Report) -> Graph:
    def lower(program: Any, config: Any) -> Any:
        report("Partitioning for XNNPACK")
        with _without_compiling():
            return to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], compile_config=config)

    graph = lowered_stage("delegated", saved, lower, report)
    explain_refusals(graph, "XNNPACK", XnnpackPartitioner().target_partitioner_configs)
    return graph
