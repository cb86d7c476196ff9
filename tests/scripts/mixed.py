"""Kernels between two partitions, as .pt2, ETRecord and .pte: mixed.py OUT.pte [--portable] [--inline] [--other]"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(8, 16)
        self.first, self.second = torch.nn.Linear(16, 16), torch.nn.Linear(16, 4)

    def forward(self, tokens):
        rows = self.table(tokens)
        hidden = self.first(rows)
        gated = hidden.sigmoid()
        bell = gated.atan() if "--other" in sys.argv else gated.erf()
        ramp = bell.cumsum(0)
        return self.second(ramp)


torch.manual_seed(0)
out = Path(sys.argv[1])
program = torch.export.export(Mixed().eval(), (torch.arange(3),))
torch.export.save(program, out.with_suffix(".pt2"))
partitioners = [] if "--portable" in sys.argv else [XnnpackPartitioner()]
edge = to_edge_transform_and_lower(program, partitioner=partitioners, generate_etrecord=True)
shipped = edge.to_executorch(ExecutorchBackendConfig(extract_delegate_segments="--inline" not in sys.argv))
out.write_bytes(shipped.buffer)
shipped.get_etrecord().save(str(out.with_suffix(".etrecord")))
