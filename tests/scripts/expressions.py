"""Small models whose ops are made away from `forward`. `MODELS` gives each op's expression as it stands here."""

import contextlib
import functools

import torch
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop


def rotated(x):
    return torch.cat((-x[..., 2:], x[..., :2]), -1)


def shifted(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args) + 1

    return wrapper


class Helpers(torch.nn.Module):
    @shifted
    def forward(self, x):
        größe = [part.erf() for part in (lambda y: y.sin())(rotated(x)).split(2)]
        with torch.no_grad(), contextlib.nullcontext():
            still = größe[0].tanh()
        return (
            torch.stack(größe)
            .exp()
            .mul(still)
        )  # fmt: skip


class Rebound(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.forward = self.fused

    def fused(self, x):
        return x.cos()


def spread(x):
    return x * 2.0


class Mixed(torch.nn.Module):
    """One partition holds the model's own ops and those of a submodule."""

    def __init__(self):
        super().__init__()
        self.inner = torch.nn.Linear(4, 4)

    def forward(self, x):
        return (
            self.inner(x.tanh())
            - spread(x)
        )  # fmt: skip


def positive(y):
    return torch.cond(y.max() > 1, lambda z: z.erf(), lambda z: z.sin(), (y,))


class Branches(torch.nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, positive, lambda y: y.tanh(), (x,))


class Loops(torch.nn.Module):
    def forward(self, x):
        rows = map_rows(lambda row: row.exp(), x)
        _, x = while_loop(lambda n, _: n < 2, lambda n, y: (n + 1, y.cos()), (torch.zeros(()), rows))
        return scan(lambda last, row: (last * row, row.sin()), torch.ones(4), x)[1]


MODELS = {
    Helpers: {
        "neg": "-x[..., 2:]",
        "sin": "y.sin()",
        "erf": "part.erf()",
        "tanh": "größe[0].tanh()",
        "exp": "exp()",
        "mul": "mul(still)",
        "add": "function(*args) + 1",
    },
    Rebound: {"cos": "x.cos()"},
    Branches: {
        "erf": "z.erf()",
        "sin": "z.sin()",
        "tanh": "y.tanh()",
        "max": "y.max()",
        "sum": "x.sum()",
    },
    Loops: {
        "exp": "row.exp()",
        "map_impl": "map_rows(lambda row: row.exp(), x)",
        "lt": "n < 2",
        "cos": "y.cos()",
        "mul": "last * row",
        "sin": "row.sin()",
    },
}
