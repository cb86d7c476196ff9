"""An overlay or a panel says of a node only what is known of that very node."""

import csv
import functools
import io

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from playwright.sync_api import expect
from torch import nn

import fromnode
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.read.recording import write_bundle
from tests.support.browser import box, export, visit


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls.add_(1)
        x = x.erf()
        x[:, 0] = 0.25
        return self.layer(x)


class Forked(nn.Module):
    """One partition with a large and a small result."""

    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Linear(8, 1024), nn.Linear(8, 2)

    def forward(self, x):
        x = x.sigmoid()
        large = self.wide(x)
        small = self.narrow(x)
        return large, small


def lowered(program):
    return to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()


@functools.cache
def counting_program():
    return torch.export.export(Counting(), (torch.rand(4, 8),))


@pytest.fixture(scope="module")
def counting(server):
    torch.export.save(counting_program(), file := io.BytesIO())
    return server.with_stage(file.getvalue(), "program")


def badges(page, stage, *nodes):
    return ["".join(box(page, stage, node).locator(".badge").all_text_contents()) for node in nodes]


def test_op_of_another_lowering_is_not_called_outside_for_its_kin(page, server, counting):
    kernels = {it.name for it in lowered(counting_program()).executorch_program.execution_plan[0].operators}
    assert {"aten::erf", "aten::copy_"} <= kernels and "aten::add" not in kernels
    visit(page, server, counting, "left=edge&right=program&overlay=delegation&node=edge:aten_add_tensor")
    assert badges(page, "edge", "aten_add_tensor", "aten_erf_default") == ["unknown", "outside"]
    expect(page.locator('[data-section="Same origin in Program"]')).to_contain_text("each made from Exported")
    rows = csv.DictReader(io.StringIO(export(page, "Links as CSV").decode("utf-8-sig")))
    assert {row["evidence"].partition("+")[0] for row in rows if row["origin"]} == {"same_origin"}
    visit(page, server, counting, "right=program&overlay=delegation")
    assert badges(page, "exported", "add_", "erf", "linear") == ["partly outside", "outside", ""]


def test_weight_in_a_blob_is_packed_and_not_removed(page, server, counting):
    visit(page, server, counting, "right=program&node=exported:p_layer_weight")
    fate = page.locator('[data-section="Became in Program"]')
    expect(fate).to_contain_text("Packed.")
    expect(fate.get_by_role("button")).to_have_text(["linear"])
    page.get_by_role("tab", name="Changes").click()
    expect(page.get_by_role("table", name="What lowering did")).not_to_contain_text("parameter")


def test_reader_of_a_tensor_stands_below_a_write_through_its_view(page, server, counting):
    visit(page, server, counting, "node=exported:fill_")
    write, reader = (box(page, "exported", node).bounding_box() for node in ("fill_", "linear"))
    assert reader["y"] > write["y"] + write["height"]
    expect(page.locator(".panel")).to_contain_text("Writes in place to what these read")


def test_result_of_a_partition_is_charged_to_the_op_that_writes_it(page, server):
    with fromnode.record() as run:
        lowered(torch.export.export(Forked(), (torch.rand(64, 8),)))
    bundle = run.bundle()
    report = make_report(bundle.graphs)
    (peak,) = (it for it in report.findings if it.kind == "memory_peak")
    assert (report.methods[0].partitions, [it.code for it in peak.lines]) == (1, ["large = self.wide(x)"])
    visit(page, server, server.upload(write_bundle(bundle)), "tab=memory&overlay=memory")
    assert badges(page, "exported", "sigmoid", "linear", "linear_1") == ["", "at the peak", "at the peak"]
    largest = page.get_by_role("table", name="Largest tensors").locator("tbody tr").first
    expect(largest).to_contain_text("FullyConnected in 0 XnnpackBackendf32[64, 1024]")


def test_sound_method_does_not_hide_that_another_cannot_load(page, server):
    class Unlisted(nn.Module):
        def forward(self, x):
            return x.erfinv()

    with fromnode.record() as run:
        models = {"decode": nn.ReLU(), "encode": Unlisted()}
        programs = {name: torch.export.export(model, (torch.ones(2),)) for name, model in models.items()}
        to_edge(programs, compile_config=EdgeCompileConfig(_check_ir_validity=False)).to_executorch()
    visit(page, server, server.upload(write_bundle(run.bundle())))
    expect(page.get_by_label("Method", exact=True)).to_have_value("encode")
    page.get_by_label("Method", exact=True).select_option("decode")
    expect(page.get_by_role("heading", name="Nothing to fix")).to_have_text("Nothing to fix in decode")
    others = page.locator('[data-section="In other methods"]')
    others.get_by_role("button", name="Will not run, in encode").click()
    expect(page.get_by_label("Method", exact=True)).to_have_value("encode")
    expect(page.locator('[data-kind="missing_kernel"]')).to_contain_text("aten::erfinv.out")
    expect(others).to_have_count(0)
