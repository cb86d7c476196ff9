import functools

import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from scripts.make_examples import EXAMPLES
from tests.support.archives import edited, nodes_of, save


@functools.cache
def float_and_quantized(name):
    """The float program, the converted module, their input, and both as files."""
    torch.manual_seed(0)
    kind, shape = EXAMPLES[name]
    model, example = kind(), (torch.randn(shape),)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            # Far from the identity, so that comparing the wrong pair shows.
            torch.nn.init.uniform_(norm.weight, 2, 4)
            torch.nn.init.uniform_(norm.bias, -1, 1)
    program = torch.export.export(model.eval(), example)
    float_file = save(program)
    quantizer = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config())
    observed = prepare_pt2e(program.module(), quantizer)
    observed(*example)
    converted = convert_pt2e(observed)
    return program, converted, example, float_file, save(torch.export.export(converted, example))


def files(name="conv_net"):
    return float_and_quantized(name)[3:]


def with_damaged_scale(archive, op, position):
    """Quadruples the scale of the dequantize node that gives one argument of `op`."""

    def damage(program):
        nodes = {node["name"]: node for node in nodes_of(program)}
        nodes[nodes[op]["inputs"][position]["arg"]["as_tensor"]["name"]]["inputs"][1]["arg"]["as_float"] *= 4

    return edited(archive, damage)


def pair(server, first, second):
    return server.http.post(f"/api/models/{server.upload(first)}/pair", json={"other": server.upload(second)})
