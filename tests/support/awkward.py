"""Small programs that are each awkward in one way. Each builder returns an ExportedProgram."""

import torch
from torch import nn
from torch.export import Dim, export
from torch.nn import functional as F

from tests.support.programs import halve, quantized


@torch.library.custom_op("samples::remember", mutates_args=("slot",))
def remember(slot: torch.Tensor, value: torch.Tensor) -> None:
    slot.copy_(value)


@torch.library.custom_op("samples::exchange", mutates_args=("slot",))
def exchange(slot: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    before = slot.clone()
    slot.copy_(value)
    return before


@exchange.register_fake
def _(slot, value):
    return torch.empty_like(slot)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def applied(function, *args, sizes=None):
    return export(Apply(function), args, dynamic_shapes=sizes and ((sizes,),))


class SliceOfAWrite(nn.Module):
    def forward(self, x, rows):
        table = x.new_zeros(5, 3)
        table[rows, :] = x
        head = table[:-1]
        return head * 2


class WithoutGrad(nn.Module):
    @torch.no_grad()
    def forward(self, x):
        square = x @ x.t()
        return square.cos()


class WithState(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("state", torch.zeros(3))

    def forward(self, x):
        return self.function(self.state, x.sin())


def writes_state(state, x):
    remember(state, x)
    return state + 1


def reads_state(state, x):
    remember(x, state)
    return x + 1


# No file tells these apart by what they write to, until it is decomposed.
CUSTOM_CALLS = {
    "writes_state": writes_state,
    "reads_state": reads_state,
    "writes_state_and_returns": lambda state, x: exchange(state, x) + state,
    "writes_changed_state": lambda state, x: exchange(state.add_(1), x) + state,
    "only_reads_state": lambda state, x: halve(state, 0) + x,
}


def custom_call(name):
    return export(WithState(CUSTOM_CALLS[name]), (torch.ones(3),))


def convolutions(*, gradients):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 3)).eval()
    with torch.set_grad_enabled(gradients):
        return export(model, (torch.ones(2, 3, 8, 8),), dynamic_shapes=({0: Dim("batch", max=64)},))


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        with torch.no_grad():
            self.calls.add_(1)
        return x.sin()


class WriteThenLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.out = nn.Linear(4, 4)

    def forward(self, x):
        table = x.sin()
        rows = table.view(-1, 4)
        table.add_(1)
        return self.out(rows)


class LlamaCache(nn.Module):
    def __init__(self):
        super().__init__()
        import executorch.extension.pybindings.portable_lib  # noqa: I001 - the next needs it first.
        import executorch.extension.llm.custom_ops.custom_ops  # noqa: F401

        self.register_buffer("keys", torch.zeros(1, 8, 2, 4))

    def forward(self, x):
        torch.ops.llama.update_cache(x.sin(), self.keys, 0)
        return self.keys.sum()


def four_bit_weights():
    from torchao.quantization import Int8DynamicActivationIntxWeightConfig, quantize_
    from torchao.quantization.granularity import PerGroup

    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32)).eval()
    quantize_(model, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32)))
    return export(model, (torch.randn(1, 64),))


def hinted(x):
    from torch._higher_order_ops.hints_wrap import hints_wrapper

    return hints_wrapper(lambda y: y.sin().relu(), (x + x,), {}, hints={"outer": True})


def printing(x):
    torch.ops.aten._print("a message from a file")
    return x.sin()


def large_branch(x):
    return torch.cond(x.sum() > 0, lambda y: y.repeat(64, 1).sin()[:4].relu(), lambda y: y.cos(), (x,))


ones = torch.ones
AWKWARD = {
    "view_after_write": lambda: export(SliceOfAWrite(), (ones(4, 3), torch.arange(4))),
    "no_grad": lambda: export(WithoutGrad(), (ones(3, 4),)),
    "region_without_result": lambda: export(Counting(), (ones(3),)),
    "view_before_a_layer": lambda: export(WriteThenLayer(), (ones(8),)),
    "unique": lambda: applied(lambda x: torch.unique(x, return_inverse=True), torch.arange(6)),
    "scalar": lambda: applied(lambda x: x.cumsum(0) * 2, ones(3)),
    **{name: lambda name=name: custom_call(name).run_decompositions({}) for name in CUSTOM_CALLS},
    "llama_cache": lambda: export(LlamaCache(), (ones(1, 1, 2, 4),)),
    "custom_op_size": lambda: applied(lambda x: halve(x, 2) + F.avg_pool1d(x, 2), ones(1, 2, 16), sizes={2: Dim.AUTO}),
    "derived_dim": lambda: applied(
        lambda x: F.avg_pool1d(x, 4) * 2, ones(1, 1, 16), sizes={2: 4 * Dim("h", min=2, max=16)}
    ),
    "size_gets_fixed": lambda: applied(nn.LSTMCell(4, 4), ones(3, 4), sizes={0: Dim("batch", min=2, max=64)}),
    "vmap": lambda: applied(torch.vmap(lambda row: row.dot(row)), ones(3, 4)),
    "jvp": lambda: applied(lambda x, t: torch.func.jvp(torch.sin, (x,), (t,)), ones(3), ones(3)),
    "hints": lambda: applied(hinted, ones(3)),
    "effects": lambda: applied(torch.linalg.inv, torch.eye(3)).run_decompositions(),
    "print": lambda: applied(printing, ones(3)),
    "print_decomposed": lambda: applied(printing, ones(3)).run_decompositions(),
    "no_inputs": lambda: applied(lambda: torch.arange(4).to(torch.float32) * 2),
    "mixed_dtypes": lambda: applied(lambda a, b: torch.mm(a + 1, b), ones(2, 2).int(), ones(2, 2).long()),
    "all_ops_removed": lambda: applied(torch.positive, ones(3)),
    "pt2e": lambda: quantized(nn.Linear(8, 8), torch.randn(2, 8)),
    "int4_weights": four_bit_weights,
    "big_branch": lambda: applied(large_branch, ones(4, 16)),
}
