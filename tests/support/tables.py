"""Models that tables are read against."""

import functools

import torch

from tests.support.archives import save
from tests.support.files import frozen


def profile(name):
    """A file of one real run: `etrecord.bin`, `etdump.etdp` or `inspector.csv`."""
    return frozen("profile-1.6.zip", name)


class NormThenAdd(torch.nn.Module):
    def forward(self, x):
        # Inductor decomposes the norm, and so has an `add` of its own on this line.
        normed = torch.nn.functional.layer_norm(x, (4,))
        shifted = normed + 1
        return shifted.relu().relu()


@functools.cache
def colliding():
    """Its exported nodes are layer_norm, add, relu and relu_1."""
    return save(torch.export.export(NormThenAdd(), (torch.ones(2, 4),)))
