"""A small Llama with a KV cache and 4-bit weights, as two methods, for XNNPACK: llama.py OUT.pte [--small]"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.examples.models.llama.llama_transformer import construct_transformer
from executorch.examples.models.llama.model_args import ModelArgs
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerGroup, quantize_
from torchao.utils import unwrap_tensor_subclass

torch.manual_seed(0)
layers, width = (1, 64) if "--small" in sys.argv else (4, 256)
lengths = {"max_seq_len": 32, "max_context_len": 32, "max_batch_size": 1}
args = ModelArgs(dim=width, n_layers=layers, n_heads=4, vocab_size=512, use_kv_cache=True, **lengths)
model = construct_transformer(args).eval()
quantize_(model, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32)))
unwrap_tensor_subclass(model)

with torch.no_grad():
    programs = {
        name: torch.export.export(model, (torch.ones(1, length, dtype=torch.long), {"input_pos": torch.arange(length)}))
        for name, length in (("prefill", 8), ("decode", 1))
    }
edge = to_edge_transform_and_lower(
    programs,
    partitioner=[XnnpackPartitioner()],
    constant_methods={"get_max_seq_len": 32},
    compile_config=EdgeCompileConfig(_check_ir_validity=False),
)
Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
