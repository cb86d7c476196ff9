"""A model whose ops are made in helpers and in an installed library: helpers.py OUT.pte"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.examples.models.llama.norm import RMSNorm
from executorch.exir import to_edge_transform_and_lower


def bent(x):
    return x.sin() * (x + 1).erf()


class Segments(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head, self.norm = torch.nn.Conv2d(3, 4, 3, padding=1), torch.nn.Conv2d(4, 21, 1), RMSNorm(64)

    def forward(self, x):
        x = self.norm(bent(self.stem(x)))
        logits = self.head(x)
        return logits.argmax(1)


if __name__ == "__main__":
    program = torch.export.export(Segments().eval(), (torch.rand(1, 3, 64, 64),))
    torch.export.save(program, Path(sys.argv[1]).with_suffix(".pt2"))
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
