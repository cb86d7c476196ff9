"""The graph shows the model's shape, in the user's words."""

import functools
from collections import OrderedDict

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from playwright.sync_api import expect
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import fromnode
from fromnode.page.assets import STATIC
from fromnode_graphs.read.recording import write_bundle
from tests.support.archives import sample
from tests.support.browser import box, click, marked, pane, settle, visit


class Layer(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(16, 16) for _ in range(3))
        self.activation = activation

    def forward(self, x):
        q, k, v = (project(x).view(x.shape[0], 2, 8) for project in (self.query, self.key, self.value))
        return self.activation(torch.addcmul(q, k, v).flatten(1))


@functools.cache
def quantized_layers():
    model = nn.Sequential(*(Layer(torch.sin if at == 2 else torch.cos) for at in range(4)))
    x, shapes = torch.rand(4, 16), ({0: torch.export.Dim("seq", max=256)},)
    quantizer = XNNPACKQuantizer().set_operator_type(torch.ops.aten.linear.default, get_symmetric_quantization_config())
    with fromnode.record() as run:
        observed = prepare_pt2e(torch.export.export(model, (x,), dynamic_shapes=shapes).module(), quantizer)
        observed(x)
        torch.export.export(convert_pt2e(observed), (x,), dynamic_shapes=shapes)
    return run.bundle()


def test_branches_stand_side_by_side_with_their_helpers_folded_and_their_sizes_named(page, server):
    bundle = quantized_layers()
    page.set_viewport_size({"width": 1920, "height": 900})
    visit(page, server, server.upload(write_bundle(bundle)), "depth=999&source=off")
    for graph in bundle.graphs:
        q, k, v = (box(page, graph.stage, name).bounding_box() for name in ("linear", "linear_1", "linear_2"))
        assert q["y"] == k["y"] == v["y"] and q["x"] < k["x"] < v["x"]
        expect(box(page, graph.stage, "linear")).to_contain_text("f32[seq, 16]")
        expect(pane(page, graph.stage)).to_contain_text("seq ≤ 256")
        expect(pane(page, graph.stage).locator('[data-module="0"]')).to_have_count(1)
        assert not [it.path for it in graph.modules if it.path.startswith("_")]
    expect(box(page, "exported", "linear")).to_contain_text(f"weight {16 * 16 * 4 // 1024} KiB")
    expect(box(page, "final", "linear")).to_contain_text(f"dq weight {16 * 16} B")
    expect(pane(page, "final").locator(".node > .title", has_text="quantize")).to_have_count(0)
    chip = box(page, "final", "linear").locator(".chip", has_text="dequantize").first.get_attribute("data-node")
    click(page, "final", chip)
    assert marked(page, "final", "picked") == {chip}


def test_identical_layers_say_so_and_the_other_stands_out(page, server):
    visit(page, server, server.upload(write_bundle(quantized_layers())), "depth=0")
    details = pane(page, "final").locator(".module > .detail").all_text_contents()
    assert [text.partition(", ")[2] for text in details[:4]] == ["", "like 0", "unlike the others", "like 0"]


def test_line_and_size_overlay_mark_no_other_op_of_the_partition(page, server):
    example = server.upload((STATIC / "examples/minilm.fromnode").read_bytes())
    visit(page, server, example, "left=exported&right=program&depth=999&line=modeling_bert.py:179&overlay=size")
    ops = marked(page, "exported", "picked") | marked(page, "exported", "counterpart")
    assert {"linear_2", "view_2"} <= ops and not {"linear", "linear_1"} & ops
    expect(box(page, "exported", "linear_2").locator(".badge")).to_have_count(1)
    expect(box(page, "exported", "view_2").locator(".badge")).to_have_count(0)


def test_weight_that_a_batch_norm_was_folded_into_is_shown_once(page, server):
    model = nn.Sequential(OrderedDict(conv=nn.Conv2d(3, 4, 3), norm=nn.BatchNorm2d(4))).eval()
    program = torch.export.export(model, (torch.rand(1, 3, 8, 8),))
    with fromnode.record() as run:
        to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()
    visit(page, server, server.upload(write_bundle(run.bundle())), "overlay=size")
    expect(box(page, "exported", "conv2d").locator(".badge")).to_have_text(
        f"{4 * (model.conv.weight.numel() + model.conv.bias.numel())} B"
    )
    expect(box(page, "exported", "batch_norm").locator(".badge")).to_have_count(0)


def test_branch_closes_in_both_panes(page, server):
    visit(page, server, server.lowered(sample("nested_cond")))
    pane(page, "exported").locator('[data-module^="exported:"] .toggle').first.click()
    settle(page)
    for stage in ("exported", "edge"):
        expect(pane(page, stage).locator(f'.module[data-module^="{stage}:"]')).to_have_count(1)
