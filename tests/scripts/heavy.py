"""One heavy layer among light ones of its kind, and a second method with a loop: heavy.py OUT.pte"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch._higher_order_ops import map as for_each


class Heavy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = torch.nn.Conv2d(3, 32, 1)
        self.wide = torch.nn.Conv2d(32, 32, 11, padding=5)
        self.thin = torch.nn.Conv2d(32, 8, 1)
        self.head = torch.nn.Linear(64, 4)

    def forward(self, image):
        x = self.stem(image)
        x = self.wide(x)
        x = x.relu()
        x = self.thin(x)
        x = x.sigmoid()
        x = x.erf()
        return self.head(x)


class Loop(torch.nn.Module):
    def forward(self, rows):
        def each(row):
            return row.atan()

        rows = for_each(each, rows)
        return rows.cumsum(1)


torch.manual_seed(0)
programs = {
    "forward": torch.export.export(Heavy().eval(), (torch.rand(1, 3, 64, 64),)),
    "loop": torch.export.export(Loop(), (torch.rand(3, 4096),)),
}
edge = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()], generate_etrecord=True)
shipped = edge.to_executorch()
Path(sys.argv[1]).write_bytes(shipped.buffer)
shipped.get_etrecord().save(str(Path(sys.argv[1]).with_suffix(".etrecord")))
