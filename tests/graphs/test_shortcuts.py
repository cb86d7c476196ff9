"""Shortcuts reuse what an earlier layer became, so these programs repeat a layer, with what could tell two apart."""

import pytest
import torch
from torch import nn
from torch.export import Dim, export
from torch.nn import functional as F

from fromnode_graphs.capture import shortcuts
from tests.support.archives import save
from tests.support.documents import both_ways
from tests.support.library import members

pytestmark = pytest.mark.skipif(not shortcuts.are_tested(), reason="these library versions take the stock path")


class Layer(nn.Module):
    def __init__(self, body, number):
        super().__init__()
        self.body, self.number, self.linear = body, number, nn.Linear(4, 4)
        self.register_buffer("cache", torch.zeros(2, 8, 4))

    def forward(self, x):
        return self.body(self, x)


def attending(layer, x):
    first, second = F.layer_norm(layer.linear(x), [4]).split(2, dim=-1)
    return F.scaled_dot_product_attention(first, second, x, is_causal=True) * 0.5


def caching(layer, x):
    layer.cache[:, :3] = layer.linear(x).relu()
    x = layer.linear(x)
    x += layer.cache.mean(1, keepdim=True)
    return x


def look_alike(layer, x):
    factor = (1, 1.0, True)[layer.number]
    other = x if layer.number else x.relu()
    return (x.long() * factor).float() + x * other + x.clamp(min=(0.0, -0.0, 0.0)[layer.number])


def writing_through_a_hidden_view(layer, x):
    x = layer.linear(x)
    # The schema of this op does not say that it can give a view.
    torch.einsum("abc->bac", x).mul_(2)
    return x.relu()


def branching(layer, x):
    return torch.cond(x.sum() > 0, torch.add, torch.mul, (x.relu(), x.relu())) + layer.linear(x)


def counting(layer, x):
    return x + layer.linear(x).nonzero().sum()


def stacked(body, *, dynamic=False):
    model = nn.Sequential(*(Layer(body, number) for number in range(3))).eval().requires_grad_(False)
    return export(model, (torch.ones(2, 3, 4),), dynamic_shapes=({1: Dim("seq", max=8)},) if dynamic else None)


@pytest.mark.parametrize(
    ("body", "dynamic", "stage"),
    [
        (attending, False, "passes"),
        (attending, False, "program"),
        (attending, True, "edge"),
        (caching, False, "memory"),
        (look_alike, False, "edge"),
        (branching, False, "edge"),
    ],
)
def test_shortcuts_are_kept_and_change_nothing(body, dynamic, stage):
    assert both_ways(members(save(stacked(body, dynamic=dynamic)))[0].program, stage) == (None, "kept")


@pytest.mark.parametrize("body", [writing_through_a_hidden_view, counting])
def test_shortcuts_are_given_up_where_equal_forms_are_not_enough(body):
    assert both_ways(members(save(stacked(body)))[0].program, "edge") == (None, "given up")


def test_other_versions_take_the_stock_path(monkeypatch):
    original = torch.fx.GraphModule.recompile
    with shortcuts.shortcuts():
        assert torch.fx.GraphModule.recompile is not original
    monkeypatch.setattr(shortcuts, "TESTED", {("0", "0")})
    with shortcuts.shortcuts():
        assert torch.fx.GraphModule.recompile is original
