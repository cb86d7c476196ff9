"""Builds the real models that the benchmarks and the large tests use: python -m benchmarks.models [NAME ...]

Each comes from a transformers config with random weights, so nothing is downloaded.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("FROMNODE_MODEL_CACHE", Path(__file__).parent / ".models"))


def _resnet50() -> tuple[Any, Any]:
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    return ResNetForImageClassification(ResNetConfig(num_labels=1000)), torch.randn(1, 3, 224, 224)


def _gpt2() -> tuple[Any, Any]:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config(use_cache=False)), torch.randint(1000, (1, 128))


def _llama(layers: int, hidden: int, vocabulary: int = 1000) -> tuple[Any, Any]:
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig.from_dict(
        {
            "num_hidden_layers": layers,
            "hidden_size": hidden,
            "intermediate_size": hidden * 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "vocab_size": vocabulary,
            "use_cache": False,
        }
    )
    return LlamaForCausalLM(config), torch.randint(1000, (1, 32))


BUILDERS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "resnet50": _resnet50,
    "gpt2": _gpt2,
    "small-weights": lambda: _llama(4, 256, vocabulary=18_000),
    "large-weights": lambda: _llama(4, 256, vocabulary=224_000),
    "llama4": lambda: _llama(4, 256),
    "llama32": lambda: _llama(32, 64),
    "llama126": lambda: _llama(126, 64),
    "gpt2-dynamic": _gpt2,
    "llama4-dynamic": lambda: _llama(4, 256),
    "llama32-dynamic": lambda: _llama(32, 64),
}


def model_file(name: str) -> Path:
    """The path of the named model's .pt2, which is exported on first use."""
    path = CACHE / f"{name}.pt2"
    if not path.exists():
        import torch

        torch.manual_seed(0)
        model, example = BUILDERS[name]()
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"{name}.partial.pt2"
        sizes = ({1: torch.export.Dim("seq", max=512)},) if name.endswith("-dynamic") else None
        torch.export.save(torch.export.export(model.eval(), (example,), dynamic_shapes=sizes), partial)
        partial.rename(path)
    return path


if __name__ == "__main__":
    for wanted in sys.argv[1:] or BUILDERS:
        print(model_file(wanted))
