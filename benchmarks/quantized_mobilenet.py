"""timm's MobileNetV3-small in static int8: quantized_mobilenet.py OUT.pte, or --inputs OUT.npz for fromnode tune.

The pictures are crops of the photographs that come with ultralytics and matplotlib. Calibration uses other crops.
"""

import importlib.util
import random
import sys
from pathlib import Path

import numpy
import timm
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from PIL import Image
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def pictures(count: int, seed: int) -> torch.Tensor:
    specs = filter(None, map(importlib.util.find_spec, ("ultralytics", "matplotlib")))
    files = sorted(file for it in specs for file in Path(it.origin or "").parent.rglob("*.jpg"))
    crop = timm.data.create_transform(224, is_training=True, scale=(0.1, 1.0), color_jitter=0)
    torch.manual_seed(seed)
    random.seed(seed)
    return torch.stack([crop(Image.open(files[at % len(files)]).convert("RGB")) for at in range(count)])


if sys.argv[1] == "--inputs":
    numpy.savez(sys.argv[2], pictures(40, seed=1).numpy())
else:
    calibration = pictures(32, seed=0).split(1)
    model = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval()
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True))
    observed = prepare_pt2e(torch.export.export(model, calibration[:1]).module(), quantizer)
    with torch.no_grad():
        for picture in calibration:
            observed(picture)
    program = torch.export.export(convert_pt2e(observed), calibration[:1])
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
