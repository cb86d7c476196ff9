"""Small models for fromnode tune: tunable.py OUT.pte attention|sensitive|plain|edited"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class Attention(torch.nn.Module):
    def forward(self, x, mask):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, mask)


def require_two_threads(_module):
    """On another number of threads, a large model calibrates to other scales."""
    assert torch.get_num_threads() == 2


def sensitive():
    """One weight of layer 3 is so large that the others round to nothing, and what it multiplies is always 0."""
    layers = [torch.nn.Conv2d(16, 16, 1), torch.nn.BatchNorm2d(16), torch.nn.ReLU(), torch.nn.Conv2d(16, 16, 1)]
    model = torch.nn.Sequential(*layers, torch.nn.ReLU(), torch.nn.Conv2d(16, 16, 1)).eval()
    with torch.no_grad():
        model[1].weight.uniform_(2, 4)
        model[1].weight[0], model[1].bias[0], model[3].weight[:, 0] = 0, -1, 60
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True))
    torch.set_num_threads(2)
    quantizer.validate = require_two_threads
    inputs = torch.rand(8, 1, 16, 8, 8)
    observed = prepare_pt2e(torch.export.export(model, (inputs[0],)).module(), quantizer)
    for batch in inputs:
        observed(batch)
    return torch.export.export(convert_pt2e(observed), (inputs[0],))


torch.manual_seed(0)
if sys.argv[2] == "sensitive":
    edge = to_edge_transform_and_lower(sensitive(), partitioner=[XnnpackPartitioner()])
elif sys.argv[2] == "attention":
    program = torch.export.export(Attention(), (torch.randn(1, 8, 256, 16), torch.rand(1, 1, 256, 256) > 0.2))
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
else:
    edge = to_edge(
        torch.export.export(
            torch.nn.Sequential(torch.nn.Conv2d(32, 32, 3), torch.nn.Tanh()), (torch.rand(1, 32, 32, 32),)
        )
    )
if sys.argv[2] == "edited":
    for node in edge.exported_program().graph.nodes:
        if "tanh" in node.name:
            node.target = ops.edge.aten.sigmoid.default
Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
