"""The most sensitive modules, kept in float"""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch
from torchao.quantization.pt2e import quantize_pt2e

from fromnode_graphs.capture.trials.remedies.applying import replace_everywhere

_ACTIVATIONS = ("aten.relu", "aten.hardtanh")


def is_quantized(node: torch.fx.Node, in_float: Sequence[str]) -> bool:
    """A filter for XNNPACKQuantizer. A name that ends in a dot stands for everything below that module too."""
    if node.op != "call_function":
        return True
    # The quantizer takes a layer and its activation together, or neither.
    if any(it in str(node.target) for it in _ACTIVATIONS) and node.all_input_nodes[0].op == "call_function":
        return is_quantized(node.all_input_nodes[0], in_float)
    stack = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    module = (stack[-1] if stack else "").removeprefix("L['self']").removeprefix(".").partition("@")[0]
    return not any(module == it or (it.endswith(".") and f"{module}.".startswith(it)) for it in in_float)


def float_modules(in_float: Sequence[str]) -> contextlib.ExitStack:
    old, patches = quantize_pt2e.prepare_pt2e, contextlib.ExitStack()

    def prepare_pt2e(model: Any, quantizer: Any) -> Any:
        own = quantizer.filter_fn or (lambda _: True)
        quantizer.set_filter_function(lambda node: own(node) and is_quantized(node, in_float))
        return old(model, quantizer)

    replace_everywhere(patches, "prepare_pt2e", old, prepare_pt2e)
    return patches
