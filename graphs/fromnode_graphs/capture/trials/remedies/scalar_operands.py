"""Scalar operands as float tensors"""

import functools
from typing import Any

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float

_WITH_A_NUMBER: dict[str, Rewrite] = {
    "add": lambda x, number: x + float(number),
    "sub": lambda x, number: x - float(number),
    "rsub": lambda x, number: x * -1.0 + float(number),
    "mul": lambda x, number: x * float(number),
    "div": lambda x, number: x / float(number),
}


def _power(x: torch.Tensor, exponent: Any) -> torch.Tensor:
    return functools.reduce(torch.mul, [x] * int(exponent))


def scalar_operands(node: torch.fx.Node) -> Rewrite | None:
    if len(node.args) != 2 or node.kwargs or type(node.args[1]) not in (int, float) or not is_float(node.args[0]):
        return None
    if node.target is aten.pow.Tensor_Scalar:
        return _power if node.args[1] in (3, 4) else None
    name, _, overload = str(node.target).removeprefix("aten.").partition(".")
    # A whole number becomes an integer tensor, which a kernel outside the backend has to convert on every run.
    return _WITH_A_NUMBER.get(name) if overload == "Scalar" or isinstance(node.args[1], int) else None
