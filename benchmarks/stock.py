"""What a user would write by hand: python -m benchmarks.stock FILE edge|delegated|program

Prints the seconds after its imports, and a size by which fromnode's result can be checked.
"""

import sys
import time

import torch
import transformers.modeling_outputs  # noqa: F401 - torch's loader needs the classes of the outputs.
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower

path, goal = sys.argv[1:]
start = time.monotonic()
program = torch.export.load(path)
if goal == "edge":
    size = len(to_edge(program).exported_program().graph.nodes)
else:
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    size = sum(
        node.target is torch.ops.higher_order.executorch_call_delegate for node in edge.exported_program().graph.nodes
    )
    if goal == "program":
        assert edge.to_executorch().buffer
print(time.monotonic() - start, size)
