"""Each model fails on the line marked `culprit`, beside a line much like it: crashes.py NAME [--strict]"""

import sys

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.pass_base import ExportPass

library = torch.library.Library("crashes", "DEF")
library.define("soften(Tensor x) -> Tensor")
library.define("soften.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
library.define("sharpen(Tensor x) -> Tensor")
for op in ("soften", "sharpen"):
    library.impl(op, torch.clone, "CompositeExplicitAutograd")


class OutsideCore(torch.nn.Module):
    def forward(self, x, y):
        first = torch.special.erf(x)
        second = torch.special.erfinv(y)  # culprit: outside_core_aten
        return first, second


class NoOutVariant(torch.nn.Module):
    def forward(self, x, y):
        first = torch.ops.crashes.soften(x)
        second = torch.ops.crashes.sharpen(y)  # culprit: missing_out_variant
        return first, torch.ops.crashes.soften(second)


class Guard(torch.nn.Module):
    def forward(self, x, y):
        x = x * 2 if x.shape[0] > 2 else x
        y = y * 2 if y.sum().item() > 2 else y  # culprit: data_dependent
        return x, y


class Fixed(torch.nn.Module):
    def forward(self, x, y):
        y = y.reshape(4, 2, 3)
        x = x.reshape(4, 2, 3)  # culprit: fixed_size
        return x + 1, y


class Mixed(torch.nn.Module):
    def forward(self, x, y):
        first = torch.mm(x.int(), y.int().T)
        second = torch.mm(x.int(), y.long().T)  # culprit: mismatched_dtypes
        return first, second, torch.mm(x, y.T)


class Sines(torch.nn.Module):
    def forward(self, x, y):
        first = x.sin()
        second = y.flatten().sin()  # culprit: crash
        return first, second, x.t().sin()


class NeedsRows(ExportPass):
    def call_operator(self, op, args, kwargs, meta):
        if "sin" in str(op):
            _rows, _columns = args[0].data.shape
        return super().call_operator(op, args, kwargs, meta)


class Kept(torch.nn.Module):
    def forward(self, x, y):
        first = torch.nn.functional.hardswish(x)
        second = torch.nn.functional.hardswish(y.t())  # culprit: not_decomposed
        return first, second


class Fickle(XnnpackPartitioner):
    def partition(self, program):
        result = super().partition(program)
        for node in result.tagged_exported_program.graph.nodes:
            if "hardswish" in node.name and node.meta["val"].shape[0] == 6:
                del node.meta["delegation_tag"]
        return result


def export(model, **options):
    return torch.export.export(model, (torch.rand(4, 6), torch.rand(4, 6)), strict="--strict" in sys.argv, **options)


CRASHES = {
    "outside_core_aten": lambda: to_edge(export(OutsideCore())),
    "missing_out_variant": lambda: to_edge(export(NoOutVariant())).to_executorch(),
    "data_dependent": lambda: export(Guard()),
    "fixed_size": lambda: export(Fixed(), dynamic_shapes=({0: torch.export.Dim("rows")}, {0: torch.export.Dim.AUTO})),
    "mismatched_dtypes": lambda: to_edge(export(Mixed())),
    "crash": lambda: to_edge(export(Sines())).transform([NeedsRows()]),
    "not_decomposed": lambda: to_edge_transform_and_lower(export(Kept()), partitioner=[Fickle()]),
}

if __name__ == "__main__":
    CRASHES[sys.argv[1]]()
