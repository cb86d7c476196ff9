"""Models of the transformers library, each from a small config, with an input."""

import torch
import transformers

TEXT = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
}
DECODER = TEXT | {"num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
EXPERTS = DECODER | {"num_experts_per_tok": 2, "moe_intermediate_size": 32, "experts_implementation": "batched_mm"}
VISION = {key: TEXT[key] for key in TEXT if key not in ("vocab_size", "max_position_embeddings")}
VISION |= {"image_size": 16, "patch_size": 8}
WAVE = {key: VISION[key] for key in VISION if "_size" not in key or key in TEXT}
WAVE |= {"conv_dim": (16, 16), "conv_stride": (4, 2), "conv_kernel": (8, 3)}
WAVE |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}

ARCHITECTURES = {
    **dict.fromkeys(("bert", "roberta", "mpnet", "deberta-v2", "electra"), ("text", TEXT)),
    "albert": ("text", TEXT | {"embedding_size": 16}),
    "distilbert": ("text", {"vocab_size": 64, "dim": 32, "hidden_dim": 64, "n_layers": 1, "n_heads": 2}),
    "gpt2": ("text", {"vocab_size": 64, "n_embd": 32, "n_layer": 1, "n_head": 2, "use_cache": False}),
    "gpt_neox": ("text", TEXT | {"use_cache": False}),
    "opt": ("text", TEXT | {"ffn_dim": 64, "word_embed_proj_dim": 32, "use_cache": False}),
    **dict.fromkeys(("llama", "qwen2", "qwen3", "gemma", "phi3", "olmo2"), ("cached", DECODER)),
    "mixtral": ("text", EXPERTS | {"num_local_experts": 4, "use_cache": False}),
    "qwen3_moe": ("text", EXPERTS | {"num_experts": 4, "use_cache": False}),
    **dict.fromkeys(("vit", "deit", "dinov2", "beit"), ("image", VISION)),
    "resnet": ("image", {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}),
    "convnext": ("image", {"num_stages": 2, "hidden_sizes": [16, 32], "depths": [1, 1]}),
    "swin": (
        "image",
        {"image_size": 16, "patch_size": 2, "embed_dim": 16, "depths": [2], "num_heads": [2], "window_size": 4},
    ),
    **dict.fromkeys(("wav2vec2", "hubert"), ("wave", WAVE)),
    "audio-spectrogram-transformer": (
        "spectrum",
        VISION | {"num_mel_bins": 16, "max_length": 24, "frequency_stride": 8, "time_stride": 8},
    ),
}


class LastHidden(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x, return_dict=False)[0]


def build(name):
    """The model, its inputs, and their sizes that can be dynamic."""
    kind, sizes = ARCHITECTURES[name]
    config = transformers.AutoConfig.for_model(name, **sizes)
    length = torch.export.Dim.AUTO
    if kind == "cached":
        from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        model.generation_config = transformers.GenerationConfig(
            use_cache=True, cache_implementation="static", cache_config={"batch_size": 1, "max_cache_len": 16}
        )
        inputs = (torch.ones(1, 4, dtype=torch.long), None, torch.arange(4))
        return TorchExportableModuleWithStaticCache(model), inputs, ({1: length}, None, {0: length})
    example = {
        "text": torch.ones(2, 6, dtype=torch.long),
        "image": torch.randn(2, 3, 16, 16),
        "wave": torch.randn(2, 128),
        "spectrum": torch.randn(2, 24, 16),
    }[kind]
    model = LastHidden(transformers.AutoModel.from_config(config)).eval()
    return model, (example,), ({1 if kind == "text" else 0: length},)
