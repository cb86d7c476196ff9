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


def tiny_llama(layers=2):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, vocab_size=50, use_cache=False, **sizes))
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


class OddNames(nn.Module):
    NAMES = ("a,b", "c;d", "größe")

    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleDict({name: nn.Linear(4, 4) for name in self.NAMES})

    def forward(self, x):
        for part in self.parts.values():
            x = part(x)
        return x


class Keywords(nn.Module):
    def forward(self, batch, *, scale):
        batch["x"].mul_(2)
        return {"sum": batch["x"] + batch["y"] * scale}


@torch.library.custom_op("samples::halve", mutates_args=())
def halve(x: torch.Tensor, dim: int) -> torch.Tensor:
    return x.narrow(dim, 0, x.shape[dim] // 2).clone()


halve.register_fake(lambda x, dim: torch.empty_like(x.narrow(dim, 0, x.shape[dim] // 2).contiguous()))


@torch.library.custom_op("samples::stack_twice", mutates_args=())
def stack_twice(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.cat([x, x]), x.sum()


stack_twice.register_fake(lambda x: (x.new_empty(2 * x.shape[0], 4), x.new_empty(())))
BATCH = ({0: Dim("batch", max=64)},)


def on_meta():
    with torch.device("meta"):
        return export(conv_net().eval(), (torch.ones(2, 3, 8, 8),))


def faked():
    with torch._subclasses.FakeTensorMode():
        model, image = conv_net().eval(), torch.ones(2, 3, 8, 8)
    return export(model, (image,))


def subclass_weights():
    from torchao.quantization import Int8WeightOnlyConfig, quantize_

    model = Then(torch.relu).eval()
    quantize_(model, Int8WeightOnlyConfig())
    return export(model, (X,))


def quantized(model, *example):
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    quantizer = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config())
    observed = prepare_pt2e(export(model, example).module(), quantizer)
    observed(*example)
    return export(convert_pt2e(observed), example)


def in_dtype(dtype):
    return export(Then(torch.relu).to(dtype), (X.to(dtype),))


class Planted(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 4)

    def forward(self, x):
        unsupported = torch.erf(self.first(x))
        return self.second(unsupported)


PROGRAMS = {
    "planted": lambda: export(Planted(), (X,)),
    "train_mode": lambda: export(conv_net().train(), (IMAGE,)),
    "non_core": lambda: then(lambda x: torch.fft.rfft(x).abs()),
    "prims": lambda: then(lambda x: torch.ops.prims.convert_element_type(torch.ops.prims.sin(x), torch.float16)),
    "custom_op": lambda: then(lambda x: halve(halve(x, 1), 0) + halve(x, 0).sum()),
    "custom_op_dynamic": lambda: then(lambda x: stack_twice(x)[0].relu(), dynamic_shapes=BATCH),
    "odd_names": lambda: export(OddNames(), (X,)),
    "keywords": lambda: export(Keywords(), ({"x": X.clone(), "y": X.clone()},), {"scale": 0.5}),
    "meta": on_meta,
    "fake": faked,
    "subclass": subclass_weights,
    "quantized": lambda: quantized(conv_net().eval(), IMAGE),
    "exported_twice": lambda: export(then(F.silu).module(), (X,)),
    "fp16": lambda: in_dtype(torch.float16),
    "bf16": lambda: in_dtype(torch.bfloat16),
    "fp8": lambda: then(lambda x: x.to(torch.float8_e4m3fn).float()),
    "complex": lambda: then(lambda x: torch.view_as_real(torch.complex(x, x).exp())),
    "conv": lambda: export(conv_net().eval(), (IMAGE,)),
    "llama": tiny_llama,
    "llama_layer": lambda: tiny_llama(1),
    "branch": lambda: then(lambda x: torch.cond(x.sum() > 0, lambda y: y.erf(), lambda y: y.relu(), (x,))),
    "nested_cond": lambda: then(nested_cond),
    "cond_in_map": lambda: frozen(cond_in_map),
    "scan": lambda: frozen(lambda x: scan(lambda total, row: (total + row, F.silu(total)), torch.zeros(4), x)),
    "while_loop": lambda: frozen(
        lambda x: while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, F.silu(v)), (torch.tensor(0), x))
    ),
    "regions": lambda: then(regions),
    "dynamic": lambda: then(lambda x: x.reshape(x.shape[0] * 2, 2), dynamic_shapes=BATCH),
    "data_dependent": lambda: then(torch.nonzero),
    "multi_output": lambda: then(lambda x: x.split(1, dim=1)[2]),
    "dataclass_output": lambda: then(Result),
    "buffers": lambda: export(Counter(), (X,)),
    "odd_inputs": lambda: export(OddInputs(), (X, None, 3)),
    "tied": tied,
    "no_ops": lambda: export(nn.Identity(), (X,)),
    "decomposed": lambda: then(F.silu).run_decompositions(),
}
