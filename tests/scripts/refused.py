"""A conv net with ops that a backend refuses, each for another reason: refused.py OUT.pte (--coreml | --vulkan)

OUT.pt2 gets the exported program. OUT.json gets what the partitioner logged, and ExecuTorch's own figures.
"""

import json
import logging
import sys
from logging.handlers import BufferingHandler
from pathlib import Path

import torch
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge_transform_and_lower

if "--coreml" in sys.argv:
    from executorch.backends.apple.coreml.partition import CoreMLPartitioner as Partitioner
else:
    from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner as Partitioner


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(4, 2)

    def forward(self, image):
        maps = self.conv(image).relu()
        bent = maps.acosh()
        mixed = torch.add(bent, maps, alpha=2)
        pooled = mixed.mean((2, 3))
        return self.head(pooled), maps.argmax()


torch.manual_seed(0)
log = BufferingHandler(10_000)
logging.getLogger().addHandler(log)
program = torch.export.export(Net().eval(), (torch.randn(1, 3, 8, 8),))
torch.export.save(program, Path(sys.argv[1]).with_suffix(".pt2"))
edge = to_edge_transform_and_lower(program, partitioner=[Partitioner()])
delegation = get_delegation_info(edge.exported_program().graph_module)
shipped = edge.to_executorch()
(plan,) = shipped.executorch_program.execution_plan
own = {
    "log": [record.getMessage() for record in log.buffer if record.funcName in ("log_skip", "log_once")],
    "partitions": delegation.num_delegated_subgraphs,
    "delegated": delegation.num_delegated_nodes,
    "instructions": len(plan.chains[0].instructions),
    "kernels": sorted(f"{op.name}.{op.overload}" for op in plan.operators),
    "arenas": plan.non_const_buffer_sizes,
}
Path(sys.argv[1]).write_bytes(shipped.buffer)
Path(sys.argv[1]).with_suffix(".json").write_text(json.dumps(own))
