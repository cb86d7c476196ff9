"""Runs a program node by node, and compares tensors."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

from fromnode_graphs.schema.trials import OutputDistance

Observer = Callable[[torch.fx.Node, Any], None]

_SILENT_DB = -100.0


class _Observed(torch.fx.Interpreter):
    def __init__(self, module: torch.fx.GraphModule, observe: Observer) -> None:
        super().__init__(module)
        self._observe = observe

    def run_node(self, node: torch.fx.Node) -> Any:
        result = super().run_node(node)
        self._observe(node, result)
        return result

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target is torch.ops.higher_order.cond:
            return _Observed(args[1] if args[0] else args[2], self._observe).run(*args[3])
        return super().call_function(target, args, kwargs)


def copied(value: Any) -> Any:
    """A later op may change a tensor in place."""
    return pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), value)


def run(
    program: ExportedProgram, inputs: list[Any], observe: Observer = lambda *_: None, *, zeroed: Iterable[str] = ()
) -> list[Any]:
    """Gives the outputs that the user sees. The buffers named in `zeroed` start from zeros."""
    given = iter(copied(inputs))
    # An effect's token has no name and no content.
    held = {"": torch.empty(0), **program.state_dict, **program.constants}
    held |= {name: torch.zeros_like(held[name]) for name in zeroed}
    values = [
        next(given) if spec.kind == InputKind.USER_INPUT else held[spec.target or ""]
        for spec in program.graph_signature.input_specs
    ]
    # The run may update buffers, which the other program shares.
    values = [value if isinstance(value, torch.nn.Parameter) else copied(value) for value in values]
    torch.manual_seed(0)
    with torch.no_grad():
        results = _Observed(program.graph_module, observe).run(*values, enable_io_processing=False)
    outputs = zip(results, program.graph_signature.output_specs, strict=True)
    return [value for value, spec in outputs if spec.kind == OutputKind.USER_OUTPUT]


def _flat(tensor: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).double().flatten()


def non_finite(tensor: torch.Tensor) -> str | None:
    values = _flat(tensor)
    return "NaN" if values.isnan().any() else "Inf" if values.isinf().any() else None


def strange_values(expected: torch.Tensor, actual: torch.Tensor) -> str | None:
    """NaN or Inf, if `actual` has that where `expected` has something else."""
    a, b = _flat(expected), _flat(actual)
    return "NaN" if (b.isnan() & ~a.isnan()).any() else "Inf" if (b.isinf() & (a != b)).any() else None


def output_distances(expected: list[Any], actual: list[Any]) -> list[OutputDistance]:
    found = []
    # The runtime puts the inputs that a method writes to before its outputs.
    for index, (wanted, got) in enumerate(zip(expected, actual[len(actual) - len(expected) :], strict=True)):
        if isinstance(wanted, torch.Tensor):
            if wanted.shape != got.shape:
                raise ValueError(f"output {index} has the shape {list(got.shape)}, not {list(wanted.shape)}")
            sqnr, _, largest, cosine = distances(wanted, got)
            figures = OutputDistance(output=index, sqnr_db=sqnr, largest_error=largest, cosine=cosine)
            strange = strange_values(wanted, got)
            found.append(OutputDistance(output=index, non_finite=strange) if strange else figures)
    return found


def distances(expected: torch.Tensor, actual: torch.Tensor) -> list[float | None]:
    """SQNR, MSE, largest error and cosine, over the elements that are finite in both. An exact match has no SQNR."""
    a, b = _flat(expected), _flat(actual)
    finite = a.isfinite() & b.isfinite()
    agree = bool(((a == b) | (a.isnan() & b.isnan()))[~finite].all())
    a, b = a[finite], b[finite]
    # torchao's debugger takes the later graph's values as the signal, and the figures should agree with it.
    signal, noise = float(b.square().sum()), float((a - b).square().sum())
    if not agree:
        sqnr: float | None = _SILENT_DB
    else:
        sqnr = None if noise == 0 else 10 * math.log10(signal / noise) if 0 < signal / noise < math.inf else _SILENT_DB
    if not len(a):
        return [sqnr, None, None, None]
    lengths = math.sqrt(signal * float(a.square().sum()))
    figures = [noise / len(a), float((a - b).abs().max()), float(a @ b) / lengths if lengths else math.nan]
    return [sqnr, *(figure if math.isfinite(figure) else None for figure in figures)]
