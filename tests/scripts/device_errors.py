"""Each model ships, and then fails on the real runtime, on the line marked `culprit`."""

import functools

import torch
from executorch.backends.xnnpack.partition.config.generic_node_configs import SigmoidConfig
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.backend.test.op_partitioner_demo import AddMulPartitionerDemo
from executorch.runtime import Runtime

X, IMAGE = torch.rand(4, 6), torch.rand(1, 3, 4, 4)
CHANNELS_LAST = IMAGE.contiguous(memory_format=torch.channels_last)


class Missing(torch.nn.Module):
    def forward(self, x, y):
        first = x.erf().erf()
        return first, y.erfinv()  # culprit: missing_kernel


class Orders(torch.nn.Module):
    def forward(self, x, y):
        first = x + x
        return first + y  # culprit: mixed_dim_order


class Lookups(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = torch.nn.Embedding(100, 4), torch.nn.Embedding(8, 4)

    def forward(self, x, y):
        words = self.words(x)
        return words + self.places(y)  # culprit: kernel_failed


class Dtypes(torch.nn.Module):
    def forward(self, x, y):
        first = x.cumsum(0)
        return first, y.cumsum(0)  # culprit: unhandled_dtype


class Sizes(torch.nn.Module):
    def forward(self, x, y):
        first = x.sin()
        return first, y.sin()  # culprit: input_size input_dtype


class Ranks(torch.nn.Module):
    def forward(self, x, y):
        first = x.sigmoid()
        return first, y.sigmoid()  # culprit: delegate_init


class AnySigmoid(SigmoidConfig):
    """The stock one refuses seven dimensions from ExecuTorch 1.6 on."""

    def _check_tensor_ranks(self, node):
        return True


class Sums(torch.nn.Module):
    def forward(self, x, y):
        first = (x + x).erf()
        return first + y  # culprit: delegate_failed


class Unlinked(torch.nn.Module):
    def forward(self, x, y):
        first = x - y
        return first + y  # culprit: missing_backend


ROWS = torch.export.Dim("rows", max=8)
INDEXES = torch.arange(3)
CARELESS = functools.partial(XnnpackPartitioner, configs=[AnySigmoid])
# The model, its example inputs, the inputs that it fails on, its partitioner and its dynamic shapes.
CASES = {
    "missing_kernel": (Missing(), (X, X + 1), None, None, None),
    "mixed_dim_order": (Orders(), (IMAGE, CHANNELS_LAST), None, None, None),
    "kernel_failed": (Lookups(), (INDEXES, INDEXES + 1), (INDEXES, INDEXES + 50), None, None),
    "unhandled_dtype": (Dtypes(), (X, X.to(torch.complex64)), None, None, None),
    "input_size": (Sizes(), (X, X + 1), (X, X[:2]), None, None),
    "input_dtype": (Sizes(), (X, X + 1), (X, X.double()), None, None),
    "delegate_init": (Ranks(), (X, X.reshape(1, 2, 1, 2, 1, 2, 3)), None, CARELESS, None),
    "delegate_failed": (Sums(), (X, X), (X, torch.rand(3, 6)), XnnpackPartitioner, ({0: ROWS}, {0: ROWS})),
    "missing_backend": (Unlinked(), (X, X + 1), None, AddMulPartitionerDemo, None),
}


def ship(name):
    model, inputs, _, partitioner, shapes = CASES[name]
    program = torch.export.export(model, tuple(it.clone() for it in inputs), dynamic_shapes=shapes)
    options = {"partitioner": [partitioner()] if partitioner else [], "generate_etrecord": True}
    unchecked = EdgeCompileConfig(_check_ir_validity=False)
    return to_edge_transform_and_lower(program, compile_config=unchecked, **options).to_executorch()


def run(pte, name):
    Runtime.get().load_program(pte).load_method("forward").execute(CASES[name][2] or CASES[name][1])
