"""One small model, recorded all the way to its .pte, beside what ExecuTorch itself says of that run."""

import functools
import io
import operator
from typing import Any, NamedTuple

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools import parse_etrecord
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge_transform_and_lower
from torch import nn

import fromnode
from fromnode_graphs.read.recording import write_bundle


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(8, 4)
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, tokens):
        rows = self.table(tokens)
        wave = self.first(rows).sin()
        with torch.no_grad():
            bell = wave.erf()
            ramp = bell.cumsum(0)
        scaled = torch.ops.aten.mul.Scalar(ramp, 3)
        return self.second(scaled).sort().values.view(2, 6)


class Shipped(NamedTuple):
    recording: bytes
    delegation: Any
    unpacking: int
    arenas: list[int]
    handles: dict[str, int]
    """By op, as the ETRecord has them."""


@functools.cache
def shipped():
    program = torch.export.export(Mixed().eval(), (torch.arange(3),))
    with fromnode.record() as run:
        edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], generate_etrecord=True)
        module = edge.exported_program().graph_module
        delegation = get_delegation_info(module)
        unpacking = sum(node.target is operator.getitem for node in module.graph.nodes)
        final = edge.to_executorch()
    record = io.BytesIO()
    final.get_etrecord().save(record)
    nodes = parse_etrecord(record).edge_dialect_program.graph.nodes
    handles = {node.name: node.meta["debug_handle"] for node in nodes if node.op == "call_function"}
    arenas = final.executorch_program.execution_plan[0].non_const_buffer_sizes
    return Shipped(write_bundle(run.bundle()), delegation, unpacking, arenas, handles)


def handle_table(**milliseconds):
    """A profile of the edge ops of those names, keyed as a device would key it."""
    rows = [f"{shipped().handles[f'aten_{op}_default']},{ms}" for op, ms in milliseconds.items()]
    return "\n".join(["debug_handle,ms", *rows]).encode()
