"""One method for each way to get wrong numbers, on the line marked `culprit`: wrong_numbers.py OUT.pte

Beside the .pte it saves each method's inputs, and the outputs that the model itself gives for them.
"""

import copy
import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult, ExportPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class Layers(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = torch.nn.Linear(8, 8), torch.nn.Linear(8, width)
        self.third = torch.nn.Linear(width, 8)

    def forward(self, x):
        x = self.first(x).sigmoid()
        x = self.second(x)  # culprit: in_a_pass in_the_backend
        return self.third(x.sigmoid())


class Convolutions(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 1), torch.nn.BatchNorm2d(4), torch.nn.ReLU())
        self.second, self.third = torch.nn.Conv2d(4, FAULTY_BACKEND, 1), torch.nn.Conv2d(FAULTY_BACKEND, 4, 1)

    def forward(self, x):
        x = self.first(x)
        x = self.second(x)  # culprit: in_a_quantized_partition
        return self.third(x)


class Outlier(Layers):
    def __init__(self):
        super().__init__(8)
        self.second.bias.data[0], self.third.weight.data[:, 0] = 1000, 0

    def forward(self, x):
        x = self.first(x)
        x = self.second(x)[:, 1:]  # culprit: in_quantization
        return self.third(torch.nn.functional.pad(x, (1, 0)))


class Counter(torch.nn.Module):
    """`kept` is given its initial value in the .pte, and `lost` is not."""

    def __init__(self, start, op):
        super().__init__()
        self.op = op
        self.register_buffer("kept", torch.full((8,), 2.0))
        self.register_buffer("lost", torch.full((8,), start))

    def forward(self, x):
        x = x * self.kept.add_(1)
        x = x + self.lost.add_(1)  # culprit: in_a_buffer
        return self.op(x)  # culprit: in_a_kernel


class WrongKernel(ExportPass):
    def call_operator(self, op, args, kwargs, meta):
        return super().call_operator(
            ops.edge.aten.erf.default if op == ops.edge.aten.atan.default else op, args, kwargs, meta
        )


# A fault strikes the weights that have so many rows.
FAULTY_PASS, FAULTY_BACKEND = 11, 13


def corrupt(program, rows):
    for weights in (program.state_dict, program.constants):
        for name, weight in weights.items():
            if weight.dim() > 1 and len(weight) == rows:
                flipped = weight.detach().flip(0).contiguous()
                weights[name] = (
                    torch.nn.Parameter(flipped, False) if isinstance(weight, torch.nn.Parameter) else flipped
                )


class Corrupt(ExportedProgramPassBase):
    def call(self, program):
        corrupt(program, FAULTY_PASS)
        return ExportedProgramPassResult(program, True)


def preprocess(program, specs, original=XnnpackBackend.preprocess):
    corrupt(program, FAULTY_BACKEND)
    return original(program, specs)


def exported(model, x, quantize=False):
    program = torch.export.export(model, (x,))
    if not quantize:
        return program
    observed = prepare_pt2e(program.module(), XNNPACKQuantizer().set_global(get_symmetric_quantization_config()))
    observed(x)
    return torch.export.export(convert_pt2e(observed), (x,))


if __name__ == "__main__":
    torch.manual_seed(0)
    XnnpackBackend.preprocess = staticmethod(preprocess)
    rows, image = torch.randn(4, 8), torch.randn(1, 3, 4, 4)
    cases = {
        "sound": (Layers(8), rows),
        "sound_and_quantized": (Layers(8), rows, True),
        "in_a_pass": (Layers(FAULTY_PASS), rows),
        "in_the_backend": (Layers(FAULTY_BACKEND), rows),
        "in_a_quantized_partition": (Convolutions().eval(), image, True),
        "in_quantization": (Outlier(), rows, True),
        "in_a_buffer": (Counter(3.0, torch.erf), rows),
        "in_a_kernel": (Counter(0.0, torch.atan), rows),
    }
    torch.save(
        {name: (x, copy.deepcopy(model)(x).detach()) for name, (model, x, *_) in cases.items()}, f"{sys.argv[1]}.pt"
    )
    programs = {name: exported(*case) for name, case in cases.items()}
    edge = to_edge_transform_and_lower(programs, transform_passes=[Corrupt()], partitioner=[XnnpackPartitioner()])
    config = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["kept"]), WrongKernel()])
    Path(sys.argv[1]).write_bytes(edge.to_executorch(config).buffer)
