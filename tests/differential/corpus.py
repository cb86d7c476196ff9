"""Programs that nobody here wrote, by name: `SOURCE/MODEL/FORM`. Each builder exports its program afresh."""

import functools

import torch
from torch.export import Dim, export
from torch.utils import _pytree as pytree

from tests.differential import architectures
from tests.support.programs import quantized


class Sample(torch.nn.Module):
    """A function or module on a sample's arguments. Their tensors are the inputs, and the rest is fixed."""

    def __init__(self, function, args, kwargs):
        super().__init__()
        self.function = function
        self.leaves, self.layout = pytree.tree_flatten((args, kwargs))

    def tensors(self):
        return tuple(leaf.detach().clone() for leaf in self.leaves if isinstance(leaf, torch.Tensor))

    def forward(self, *tensors):
        given = iter(tensors)
        leaves = [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in self.leaves]
        args, kwargs = pytree.tree_unflatten(leaves, self.layout)
        return self.function(*args, **kwargs)


def _copied(values):
    return pytree.tree_map_only(torch.Tensor, torch.clone, values)


class Repeated(torch.nn.Module):
    """A sample three times over, as layers are, and then a write to the last result."""

    def __init__(self, sample):
        super().__init__()
        self.sample = sample

    def forward(self, *tensors):
        *results, last = (self.sample(*_copied(tensors)) for _ in range(3))
        return _copied([*results, pytree.tree_map_only(torch.Tensor, torch.Tensor.zero_, last)])


def _exported(sample, form):
    tensors = sample.tensors()
    sizes = (tuple(dict.fromkeys(range(it.dim()), Dim.AUTO) for it in tensors),) if form.endswith("dynamic") else None
    return export((Repeated(sample) if form.startswith("repeated") else sample).eval(), tensors, dynamic_shapes=sizes)


def _fullest(samples, values):
    """The first few samples are mostly scalars and empty tensors."""
    few = [sample for sample, _ in zip(samples, range(8), strict=False)]
    tensors = [[it for it in pytree.tree_leaves(values(sample)) if isinstance(it, torch.Tensor)] for sample in few]
    return few[max(range(len(few)), key=lambda at: sum(min(it.dim(), 3) * bool(it.numel()) for it in tensors[at]))]


def op_sample(info):
    dtype = torch.float32 if torch.float32 in info.supported_dtypes("cpu") else torch.int64
    sample = _fullest(info.sample_inputs_func(info, "cpu", dtype, False), lambda it: (it.input, it.args))
    return Sample(lambda *args, **kwargs: info.op(*args, **kwargs), (sample.input, *sample.args), sample.kwargs)


def module_sample(info):
    samples = info.module_inputs_func(info, device="cpu", dtype=torch.float32, requires_grad=False, training=False)
    sample = _fullest((it for it in samples if it.forward_input), lambda it: it.forward_input.args)
    module = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)
    return Sample(module, sample.forward_input.args, sample.forward_input.kwargs)


def _op(info, form):
    return _exported(op_sample(info), form)


def _module(info, form):
    return _exported(module_sample(info), form)


def _case(case):
    return export(case.model, case.example_args, case.example_kwargs, dynamic_shapes=case.dynamic_shapes, strict=True)


def _architecture(name, form):
    model, inputs, sizes = architectures.build(name)
    if form == "pt2e":
        return quantized(model, *inputs)
    if form == "quantize_":
        from torchao.quantization import Int8DynamicActivationIntxWeightConfig, quantize_
        from torchao.quantization.granularity import PerGroup

        quantize_(
            model, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32))
        )
    # Exported in any other way, transformers' static cache cannot be decomposed.
    is_cached = architectures.ARCHITECTURES[name][0] == "cached"
    with torch.set_grad_enabled(not is_cached):
        return export(model, inputs, dynamic_shapes=sizes if form == "dynamic" else None, strict=is_cached)


def corpus(repeated=False):
    from torch._export.db.examples import all_examples
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    builders = {f"exportdb/{name}/as given": functools.partial(_case, case) for name, case in all_examples().items()}
    for form in ("repeated static", "repeated dynamic") if repeated else ("static", "dynamic"):
        builders |= {f"opinfo/{info.full_name}/{form}": functools.partial(_op, info, form) for info in op_db}
        builders |= {f"moduleinfo/{info.name}/{form}": functools.partial(_module, info, form) for info in module_db}
    forms = {
        "static": architectures.ARCHITECTURES,
        "dynamic": architectures.ARCHITECTURES,
        "pt2e": ("bert", "distilbert", "gpt2", "vit", "resnet", "convnext"),
        "quantize_": ("bert", "opt", "llama", "qwen3", "vit", "mixtral"),
    }
    for form, names in forms.items():
        builders |= {f"transformers/{name}/{form}": functools.partial(_architecture, name, form) for name in names}
    return builders
