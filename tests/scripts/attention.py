"""A small Llama from transformers, for XNNPACK: attention.py OUT.pte eager|sdpa [LAYERS]"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
layers = int(sys.argv[3]) if sys.argv[3:] else 2
config = LlamaConfig(
    num_hidden_layers=layers, vocab_size=1000, use_cache=False, attn_implementation=sys.argv[2], **sizes
)
with torch.no_grad():
    program = torch.export.export(LlamaForCausalLM(config).eval(), (torch.zeros(1, 64, dtype=torch.long),))
edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
