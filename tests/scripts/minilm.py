"""MiniLM with int8 layers and a dynamic length, for XNNPACK: minilm.py OUT.pte [--small] [--int8-embedding]"""

import importlib
import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from torchao.quantization import IntxWeightOnlyConfig, PerAxis, quantize_
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from transformers import BertConfig, BertModel


class Encoder(torch.nn.Module):
    def __init__(self, bert):
        super().__init__()
        self.bert = bert

    def forward(self, tokens, mask):
        hidden = self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state
        weights = mask.unsqueeze(-1).float()
        return (hidden * weights).sum(1) / weights.sum(1)


torch.manual_seed(0)
if "--small" in sys.argv:
    sizes = {"vocab_size": 8000, "hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    bert = BertModel(BertConfig(num_hidden_layers=1, **sizes), add_pooling_layer=False)
else:
    bert = BertModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False)
shrink = "--int8-embedding" in sys.argv
if shrink:
    for library in ("executorch.extension.pybindings.portable_lib", "executorch.kernels.quantized"):
        importlib.import_module(library)
    bert.embeddings.word_embeddings.padding_idx = None
    quantize_(
        bert, IntxWeightOnlyConfig(torch.int8, PerAxis(0)), lambda module, _: isinstance(module, torch.nn.Embedding)
    )
inputs = torch.randint(1000, 2000, (1, 16)), torch.ones(1, 16, dtype=torch.long)
seq = torch.export.Dim("seq", min=2, max=256)
shapes = {1: seq}, {1: seq}

program = torch.export.export(Encoder(bert).eval(), inputs, dynamic_shapes=shapes)
config = get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
quantizer = XNNPACKQuantizer().set_operator_type(torch.ops.aten.linear.default, config)
# Its default turns every scalar into a float tensor, also those that are added to indexes.
quantizer.transform_for_annotation = lambda module: module
observed = prepare_pt2e(program.module(), quantizer)
observed(*inputs)
program = torch.export.export(convert_pt2e(observed), inputs, dynamic_shapes=shapes)
edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
Path(sys.argv[1]).write_bytes(edge.to_executorch(ExecutorchBackendConfig(do_quant_fusion_and_const_prop=shrink)).buffer)
