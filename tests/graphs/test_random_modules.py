"""Seeded random modules: the reader against torch's loader, and the links against the oracle."""

import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tests.support.archives import save
from tests.support.library import lowered
from tests.support.oracle import Stock, assert_links_agree, assert_same_graphs, assert_same_handles
from tests.support.slices import one_in

LAYERS = [lambda: nn.Linear(4, 4), lambda: nn.LayerNorm(4), lambda: nn.BatchNorm1d(4), nn.GELU, nn.Dropout, nn.PReLU]
FUNCTIONS = [
    lambda a, b: a + b,
    lambda a, b: a * 0.5 - b,
    lambda a, b: F.silu(a),
    lambda a, b: torch.cat([a.split(1, dim=1)[2], b[:, 1:]], dim=1),
    lambda a, b: a.max(dim=1, keepdim=True).values + b,
    lambda a, b: a.clone().add_(b),
    lambda a, b: a.to(torch.float32).t().contiguous().t(),
    lambda a, b: a + torch.tensor([1.0, 2, 3, 4]),
    lambda a, b: F.scaled_dot_product_attention(a[None], b[None], b[None])[0],
    lambda a, b: torch.cond(a.sum() > 0, lambda p, q: F.silu(p) + q, lambda p, q: p * q, (a.sin(), b.cos())),
]


class Random(nn.Module):
    """A few steps, each taking any earlier values. Layers may be nested, called twice or never used."""

    def __init__(self, rng, depth):
        super().__init__()
        layers = [Random(rng, depth - 1) if depth and rng.random() < 0.4 else rng.choice(LAYERS)() for _ in range(3)]
        self.layers = nn.ModuleList(layers)
        choices = [*range(3), *range(3), *FUNCTIONS]
        self.steps = [(rng.choice(choices), rng.randint(0, at)) for at in range(rng.randint(2, 6))]

    def forward(self, x):
        values = [x]
        for step, other in self.steps:
            values.append(self.layers[step](values[-1]) if isinstance(step, int) else step(values[-1], values[other]))
        return values[-1]


@pytest.mark.parametrize("seed", one_in(2, range(12)))
def test_random_module_is_read_and_linked_as_stock_does(seed):
    archive = save(torch.export.export(Random(random.Random(seed), 2).eval(), (torch.ones(3, 4),)))
    stock = Stock(archive)
    model = lowered(archive)
    assert_same_graphs(model, stock)
    assert_links_agree(model, stock)
    assert_same_handles(model, stock)
