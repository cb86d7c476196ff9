"""ResNet-50 for one backend: resnet.py OUT.pte [--small] [--coreml | --vulkan]"""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge_transform_and_lower
from transformers import ResNetConfig, ResNetForImageClassification

if "--coreml" in sys.argv:
    from executorch.backends.apple.coreml.partition import CoreMLPartitioner as Partitioner
elif "--vulkan" in sys.argv:
    from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner as Partitioner
else:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner as Partitioner


class Classifier(torch.nn.Module):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, image):
        return self.net(image).logits


torch.manual_seed(0)
if "--small" in sys.argv:
    net = ResNetForImageClassification(ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1]))
else:
    net = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
program = torch.export.export(Classifier(net).eval(), (torch.randn(1, 3, 224, 224),))
edge = to_edge_transform_and_lower(program, partitioner=[Partitioner()])
Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
