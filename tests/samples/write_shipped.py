"""Wrote recording-1-shipped.fromnode, under fromnode 0.1.0: python write_shipped.py OUT

It prints ExecuTorch's partitions, delegated ops and ops left outside.
"""

import re
import sys
import zipfile

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge_transform_and_lower

import fromnode


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proj = torch.nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            bell = x.erf()
        return self.proj(bell.view(2, 4).cumsum(0))


program = torch.export.export(Model(), (torch.ones(8),))
with fromnode.record() as run:
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    info = get_delegation_info(edge.exported_program().graph_module)
    edge.to_executorch()
print(info.num_delegated_subgraphs, info.num_delegated_nodes, info.num_non_delegated_nodes)
with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED) as archive:
    stages = re.sub(rb'(?<=")/[^" ]*/(?=site-packages/|write_shipped)', b"", run.bundle().to_json())
    archive.writestr("fromnode/stages.json", stages)
