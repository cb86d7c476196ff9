"""What a user would write by hand. Prints the seconds after its imports, and the edge graph's size."""

import sys
import time

import torch
import transformers.modeling_outputs  # noqa: F401 - torch's loader needs the classes of the outputs.
from executorch.exir import to_edge

start = time.monotonic()
edge = to_edge(torch.export.load(sys.argv[1])).exported_program()
print(time.monotonic() - start, len(edge.graph.nodes))
