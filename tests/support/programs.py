"""Small programs of the kinds that users export. Each builder returns an ExportedProgram."""

import dataclasses

import torch
from torch import nn
from torch._higher_order_ops import scan, while_loop
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim, export
from torch.nn import functional as F

X = torch.ones(2, 4)
IMAGE = torch.ones(2, 3, 8, 8)


class Then(nn.Module):
    """A linear layer, then a given function."""

    def __init__(self, function):
        super().__init__()
        self.proj = nn.Linear(4, 4)
        self.function = function

    def forward(self, x):
        return self.function(self.proj(x))


def then(function, **options):
    return export(Then(function), (X,), **options)


def frozen(function):
    with torch.no_grad():
        return then(function)


def conv_net():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout())


def nested_cond(x):
    def inner(y):
        return torch.cond(y.mean() > 1, lambda z: F.silu(z), lambda z: z.cos(), (y,))

    return torch.cond(x.sum() > 0, inner, lambda y: y.sin(), (x,))


def cond_in_map(x):
    return map_rows(lambda row: torch.cond(row.sum() > 0, lambda r: F.silu(r), lambda r: r.cos(), (row,)), x)


def regions(x):
    with torch.no_grad():
        y = x.sin()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        return (y @ y.T).float() + 1


def tiny_llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=2, vocab_size=50, use_cache=False, **sizes))
    return export(model.eval(), (torch.zeros(1, 4, dtype=torch.long),))


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2, 4))
        self.register_buffer("scale", torch.ones(4), persistent=False)

    def forward(self, x):
        self.total.add_(x)
        return self.total * self.scale


class OddInputs(nn.Module):
    def forward(self, x, mask, times):
        return x * times, 7, None


@dataclasses.dataclass
class Result:
    logits: torch.Tensor


torch.export.register_dataclass(Result, serialized_type_name="samples.Result")


def tied():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    model[1].weight = model[0].weight
    return export(model, (X,))


PROGRAMS = {
    "conv": lambda: export(conv_net().eval(), (IMAGE,)),
    "llama": tiny_llama,
    "nested_cond": lambda: then(nested_cond),
    "cond_in_map": lambda: frozen(cond_in_map),
    "scan": lambda: frozen(lambda x: scan(lambda total, row: (total + row, F.silu(total)), torch.zeros(4), x)),
    "while_loop": lambda: frozen(
        lambda x: while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, F.silu(v)), (torch.tensor(0), x))
    ),
    "regions": lambda: then(regions),
    "dynamic": lambda: then(lambda x: x.reshape(x.shape[0] * 2, 2), dynamic_shapes=({0: Dim("batch", max=64)},)),
    "data_dependent": lambda: then(torch.nonzero),
    "multi_output": lambda: then(lambda x: x.split(1, dim=1)[2]),
    "dataclass_output": lambda: then(Result),
    "buffers": lambda: export(Counter(), (X,)),
    "odd_inputs": lambda: export(OddInputs(), (X, None, 3)),
    "tied": tied,
    "no_ops": lambda: export(nn.Identity(), (X,)),
    "decomposed": lambda: then(F.silu).run_decompositions(),
}
