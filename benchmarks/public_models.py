"""Plain export scripts for models that others wrote: public_models.py NAME OUT.pte [LAYERS]

It imports nothing of fromnode's. timm and ultralytics need torchvision, so they have an environment of their own.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower


class First(torch.nn.Module):
    """Gives a transformers model's first output."""

    def __init__(self, model: Any, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def built(name: str, **options: Any) -> tuple[Any, tuple[torch.Tensor, ...]]:
    image, tokens = torch.randn(1, 3, 224, 224), torch.randint(1000, 20000, (1, 128))
    if name in ("resnet18", "mobilenetv3"):
        import timm

        weights = {"resnet18": "resnet18.a1_in1k", "mobilenetv3": "mobilenetv3_small_100.lamb_in1k"}
        return timm.create_model(weights[name], pretrained=True), (image,)
    from transformers import AutoModel, AutoModelForCausalLM

    if name == "dinov2":
        return First(AutoModel.from_pretrained("facebook/dinov2-small", **options), "pixel_values"), (image,)
    if name == "whisper":
        encoder = AutoModel.from_pretrained("openai/whisper-tiny", **options).encoder
        return First(encoder, "input_features"), (torch.randn(1, 80, 3000),)
    if name == "minilm":
        model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", **options)
        return First(model, "input_ids", "attention_mask"), (tokens, torch.ones_like(tokens))
    hub = {"distilgpt2": "distilbert/distilgpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M"}[name]
    model = AutoModelForCausalLM.from_pretrained(hub, dtype=torch.float32, use_cache=False, **options)
    return First(model, "input_ids"), (tokens,)


if __name__ == "__main__":
    torch.manual_seed(0)
    if sys.argv[1] == "yolo11":
        from ultralytics import YOLO

        detector = YOLO("yolo11n.yaml")
        # Without statistics in its batch norms, the untrained model gives the same outputs for every picture.
        torch.optim.swa_utils.update_bn([torch.rand(4, 3, 320, 320)], detector.model)
        folder = detector.export(format="executorch", imgsz=320)
        shutil.move(next(Path(folder).glob("*.pte")), sys.argv[2])
    else:
        model, inputs = built(sys.argv[1], **({"num_hidden_layers": int(sys.argv[3])} if sys.argv[3:] else {}))
        with torch.no_grad():
            program = torch.export.export(model.eval(), inputs)
        edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
        Path(sys.argv[2]).write_bytes(edge.to_executorch().buffer)
