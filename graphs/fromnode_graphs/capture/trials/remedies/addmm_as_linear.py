"""addmm as linear"""

import torch

from fromnode_graphs.capture.trials.remedies.rewriting import Rewrite, aten, is_float, value


def addmm_as_linear(node: torch.fx.Node) -> Rewrite | None:
    if node.target is not aten.addmm.default or node.kwargs or not all(map(is_float, node.args)):
        return None
    bias, _, weight = node.all_input_nodes if len(node.all_input_nodes) == 3 else (None, None, None)
    if not bias or not weight or weight.op != "placeholder" or tuple(value(bias).shape) != (value(weight).shape[1],):
        return None
    return lambda bias, x, weight: torch.nn.functional.linear(x, weight.t().contiguous(), bias)
