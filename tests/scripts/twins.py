"""Pairs of models that differ in one number: python twins.py [KIND SIDE]

Writes KIND-SIDE.pte, .pt2 and .etrecord into the working folder. Without arguments it writes and records them all.
"""

import contextlib
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn


class Net(nn.Module):
    def __init__(self, body, *layers):
        super().__init__()
        self.body, self.layers = body, nn.Sequential(*layers)

    def forward(self, x):
        return self.body(self.layers(x))


def conv(**options):
    return nn.Conv2d(3, 3, 3, **{"padding": 1} | options)


def same(x):
    return x


TWINS = {
    "dilation": lambda b: Net(F.relu, conv(padding=2, dilation=2) if b else conv()),
    "ceiling": lambda b: Net(F.relu6 if b else F.relu, conv()),
    "slope": lambda b: Net(lambda x: F.leaky_relu(x, 0.2 if b else 0.1)),
    "permute": lambda b: Net(lambda x: x.permute((0, 2, 1, 3) if b else (0, 1, 3, 2))),
    "scalar": lambda b: Net(lambda x: x * (0.25 if b else 0.5)),
    "function": lambda b: Net(torch.tanh if b else torch.sigmoid, conv()),
    "width": lambda b: Net(same, nn.Linear(3, 16 if b else 8), nn.Linear(16 if b else 8, 3)),
    "pool": lambda b: Net(same, nn.MaxPool2d(5, 1, 2) if b else nn.MaxPool2d(3, 1, 1)),
    "portable_scalar": lambda b: Net(lambda x: x * (0.25 if b else 0.5)),
    "portable_slope": lambda b: Net(lambda x: F.leaky_relu(x, 0.2 if b else 0.1)),
    "portable_weights": lambda b: Net(same, *[conv(), conv()][b : b + 1]),
}


def ship(kind, side, watching):
    torch.manual_seed(0)
    model, name = TWINS[kind](side == "b").eval(), Path(f"{kind}-{side}")
    with watching as run:
        program = torch.export.export(model, (torch.rand(1, 3, 3, 3),))
        torch.export.save(program, name.with_suffix(".pt2"))
        partitioners = [] if kind.startswith("portable") else [XnnpackPartitioner()]
        final = to_edge_transform_and_lower(program, partitioner=partitioners, generate_etrecord=True).to_executorch()
    name.with_suffix(".pte").write_bytes(final.buffer)
    final.get_etrecord().save(name.with_suffix(".etrecord"))
    if run:
        run.save(name.with_suffix(".fromnode"))


if __name__ == "__main__" and sys.argv[1:]:
    ship(*sys.argv[1:], contextlib.nullcontext())
elif __name__ == "__main__":
    import fromnode

    for kind in TWINS:
        for side in "ab":
            ship(kind, side, fromnode.record())
