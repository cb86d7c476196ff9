"""Kernels and delegate calls inside `cond` and `map`, with the weights in a .ptd: branches.py OUT.pte"""

import sys
from pathlib import Path

import torch
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.backend.test.op_partitioner_demo import AddMulPartitionerDemo
from torch._higher_order_ops import map as for_each


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(16, 4)

    def forward(self, tokens):
        def chosen(rows):
            bell = rows.erf()
            return bell + rows

        def otherwise(rows):
            ramp = rows.cumsum(0)
            return ramp.tanh()

        def each(row):
            return row.atan()

        rows = self.table(tokens)
        rows = torch.cond(rows.sum() > 0, chosen, otherwise, (rows,))
        rows = for_each(each, rows)
        return rows.sinh() + rows


torch.manual_seed(0)
program = torch.export.export(Gate().eval(), (torch.arange(3),))
# XNNPACK's partitioner does not look into branches.
edge = to_edge_transform_and_lower(program, partitioner=[AddMulPartitionerDemo()])
shipped = edge.to_executorch(ExecutorchBackendConfig(external_constants=True))
Path(sys.argv[1]).write_bytes(shipped.buffer)
shipped.write_tensor_data_to_file(str(Path(sys.argv[1]).parent))
