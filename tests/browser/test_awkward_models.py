"""What the page says of programs on which the plain reading of the metadata is wrong."""

import functools
import re

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge, to_edge_transform_and_lower
from playwright.sync_api import expect

import fromnode
from fromnode_graphs.read.recording import write_bundle
from tests.support.awkward import AWKWARD, applied
from tests.support.browser import box, marked, open_tab, visit
from tests.support.files import SAMPLES
from tests.support.passes import Fuse, borrows_metadata, forgets_in_place
from tests.support.shipped import handle_table, shipped


class TwoLines(torch.nn.Module):
    def forward(self, x):
        gate = x.sigmoid()
        return gate.tanh()


def section(page, title):
    return page.locator(f'[data-section="{title}"]')


def cells(page, table):
    rows = page.get_by_role("table", name=table).locator("tbody tr")
    expect(rows.first).to_be_visible()
    return [row.locator("td").all_inner_texts() for row in rows.all()]


@functools.cache
def through(*passes):
    program = torch.export.export(TwoLines(), (torch.ones(2),))
    with fromnode.record() as run:
        to_edge(program).transform(list(passes))
    return run.bundle()


def upload(server, bundle):
    return server.upload(write_bundle(bundle), "run.fromnode")


def test_borrowed_metadata_is_called_out_on_every_end_and_only_from_its_pass_on(page, server):
    bundle = through(borrows_metadata)
    model_id, (*_, before, after) = upload(server, bundle), bundle.graphs[1].steps
    told = "{} carries the metadata of {}, but was seen to come from {}. It got that metadata in borrows_metadata."
    cos = "aten_cos_default"
    for node, words in (
        ("exported:sigmoid", (f"{cos} in Final", "this node", "tanh")),
        ("exported:tanh", (f"{cos} in Final", "sigmoid", "this node")),
        (f"{after.id}:{cos}", ("This node", "sigmoid", "tanh")),
        (f"final:{cos}", ("This node", "sigmoid", "tanh")),
    ):
        visit(page, server, model_id, f"node={node}")
        expect(section(page, "The evidence disagrees")).to_contain_text(told.format(*words))
    expect(page.locator(".entry", has_text="not its origin").get_by_role("button")).to_have_text("sigmoid")
    expect(page.locator(".entry.greatest")).to_have_count(0)
    expect(section(page, "Source").locator(".frame:visible")).to_contain_text(
        ["gate.tanh()The line of its origin tanh", "x.sigmoid()Came with the metadata of sigmoid"]
    )
    visit(page, server, model_id, f"right={before.id}&node={before.id}:aten_tanh_default")
    expect(page.locator(".entry.greatest")).to_contain_text("tanh")
    expect(section(page, "The evidence disagrees")).to_have_count(0)


def test_view_after_a_write_is_linked_by_its_stack(page, server):
    program = AWKWARD["view_after_write"]()
    bundle = fromnode.show(program, to_edge(program), browser=False).bundle()
    visit(page, server, upload(server, bundle), f"node=edge:{bundle.graphs[1].conflicts[0].node}")
    expect(section(page, "The evidence disagrees")).to_contain_text("chain of mul, but the stack trace of slice_1.")
    expect(section(page, "Came from Exported")).to_contain_text("stack: The later node has the stack trace")


def test_getitem_that_torch_wrote_afresh_says_what_it_unpacks(page, server):
    bundle = fromnode.show(AWKWARD["unique"](), browser=False).bundle()
    link = next(link for link in bundle.graphs[1].links if link.evidence == "unpacks")
    visit(page, server, upload(server, bundle), f"node=edge:{link.node}")
    expect(section(page, "Came from Exported")).to_contain_text(re.compile("_unique2.*unpacks: torch wrote"))


def test_wiped_node_shows_its_origins_line_and_claims_no_chain(page, server):
    bundle = through(forgets_in_place)
    model_id, last = upload(server, bundle), bundle.graphs[1].steps[-1].id
    visit(page, server, model_id, f"right={last}&node={last}:aten_cos_default")
    expect(section(page, "from_node")).to_contain_text("no from_node chain of its own")
    expect(section(page, "Came from Exported")).to_contain_text(re.compile(r"Through aten_tanh.*link isfrom_node"))
    expect(section(page, "Source")).to_contain_text("return gate.tanh()The line of its origin aten_tanh_default")
    line = TwoLines.forward.__code__.co_firstlineno + 2
    visit(page, server, model_id, f"tab=source&search=test_awkward_models.py:{line}")
    assert marked(page, "final", "found") == {"aten_cos_default"}
    page.locator("button.line", has_text="gate.tanh()").click()
    assert marked(page, "final", "picked") == {"aten_cos_default"}


def test_fused_op_shows_both_lines(page, server):
    visit(page, server, upload(server, through(Fuse())), "node=final:aten_exp_default")
    expect(section(page, "Source").locator(".frame:visible")).to_contain_text(
        ["gate.tanh()The line of its origin tanh", "x.sigmoid()The line of its origin sigmoid"]
    )


@pytest.fixture(scope="module")
def shipped_id(server):
    return server.upload(shipped().recording, "shipped.fromnode")


def test_region_is_inlined_and_its_ops_keep_their_lines(page, server, shipped_id):
    exported = server.nodes(shipped_id, "exported")
    (region,) = (name for name, node in exported.items() if "wrap_with_set_grad" in node["target"])
    visit(page, server, shipped_id, f"right=final&node=exported:{region}")
    expect(section(page, "Became in Final")).to_contain_text(re.compile("Inlined.*aten_erf.*aten_cumsum"))
    page.get_by_role("tab", name="Changes").click()
    outcomes = {op: outcome for op, _, outcome in cells(page, "What lowering did")}
    assert outcomes["wrap_with_set_grad_enabled"] == "inlined as the ops of its body"
    assert [outcomes[op].strip() for op in ("erf", "cumsum", "sin")] == ["kept"] * 3
    page.get_by_role("tab", name="Source").click()
    expect(page.locator(".panel")).not_to_contain_text("eval_with_key")
    page.locator("button.line", has_text="bell.cumsum(0)").click()
    assert marked(page, "final", "picked") == {"aten_cumsum_default"}


def test_delegation_figures_are_executorchs_also_after_to_executorch(page, server, shipped_id):
    theirs = shipped().delegation
    visit(page, server, shipped_id, "tab=delegation")
    expect(page.locator(".panel h2")).to_have_text(f"{theirs.num_delegated_subgraphs} partitions")
    header = page.locator(".panel header")
    expect(header).to_contain_text(
        f": {theirs.num_delegated_nodes} ops delegated, {theirs.num_non_delegated_nodes} left outside"
    )
    expect(header).to_contain_text(f"get_delegation_info. Of those outside, {shipped().unpacking} only unpack")
    ops = [row[0] for row in cells(page, "Why ops were left out")]
    assert "mul.Scalar_out" in ops and not [op for op in ops if re.search("memory|alloc|exir", op)]
    assert any("bell = wave.erf()" in row[0] for row in cells(page, "Lines that break partitions"))
    open_tab(page, "Memory")
    expect(header).to_contain_text(f"{sum(shipped().arenas):,} bytes")
    open_tab(page, "Numbers")
    expect(section(page, "Your own numbers")).to_be_visible()
    expect(section(page, "Measure accuracy")).to_have_count(0)


def test_time_of_a_region_reaches_its_edge_ops_and_their_lines(page, server, shipped_id):
    table = {"name": "t.csv", "mimeType": "text/csv", "buffer": handle_table(embedding=70, erf=30)}
    visit(page, server, shipped_id, "right=final&tab=numbers&source=off")
    page.get_by_label("A CSV or JSON").set_input_files(table)
    for op, time in (("embedding", "70"), ("erf", "15"), ("cumsum", "15")):
        expect(box(page, "final", f"aten_{op}_default").locator(".badge")).to_have_text(time)
    expect(page.locator(".panel")).to_contain_text("shared evenly")
    assert [row[1] for row in cells(page, "By source line")] == ["70", "15", "15"]
    page.get_by_role("button", name="Remove these numbers").click()


def test_older_recording_through_to_executorch_shows_no_wrong_op_or_figure(page, server):
    model_id = server.upload((SAMPLES / "recording-1-shipped.fromnode").read_bytes(), "old.fromnode")
    visit(page, server, model_id, "tab=delegation&depth=9")
    expect(box(page, "final", "aten_erf_default")).to_be_visible()
    expect(page.locator(".workspace")).not_to_contain_text("exir")
    # What write_shipped.py printed.
    expect(page.locator(".panel header")).to_contain_text("2 ops delegated, 4 left outside")
    expect(page.locator(".panel header")).to_contain_text("Counted after to_executorch")
    assert sorted(row[0] for row in cells(page, "Why ops were left out")) == ["cumsum.out", "erf.out"]
    visit(page, server, model_id, "node=final:aten_erf_default")
    expect(section(page, "Source")).to_be_visible()
    expect(page.locator(".panel")).not_to_contain_text("Debug handle")


def test_peak_and_largest_tensors_include_branches(page, server):
    program = AWKWARD["big_branch"]()
    with fromnode.record() as run:
        to_edge(program).to_executorch()
    bundle = run.bundle()
    visit(page, server, upload(server, bundle), "right=final&tab=memory")
    size = f"{torch.ones(4, 16).repeat(64, 1).nbytes // 1024} KiB"
    for table in ("Alive at the peak", "Largest tensors"):
        found = sorted((re.search("/aten_([a-z]+)", node)[1], it) for node, it in cells(page, table)[:2])
        assert found == [("repeat", size), ("sin", size)]
    expect(page.locator('.tensor.peak[data-tensor$="/aten_repeat_default"]')).to_be_visible()

    # An older plan has no clock for the whole program.
    for tensor in bundle.graphs[1].plan.tensors:
        tensor.alive = None
    visit(page, server, upload(server, bundle), "right=final&tab=memory")
    expect(page.locator(".panel")).to_contain_text("Alive at the peak outside control flow")
    assert cells(page, "Largest tensors")[0][1] == size


def test_ops_in_branches_are_mentioned(page, server):
    def either(x):
        return torch.cond(x.sum() > 0, lambda y: torch.ops.aten.mul.Scalar(y.sigmoid(), 2), lambda y: y.erf(), (x,))

    program = applied(either, torch.ones(2))
    with fromnode.record() as run:
        root = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).exported_program().graph_module
    targets = [
        str(node.target)
        for name, branch in root.named_children()
        if name.startswith("submodule")
        for node in branch.graph.nodes
        if node.op == "call_function"
    ]
    theirs = get_delegation_info(root)
    visit(page, server, upload(server, run.bundle()), "tab=delegation")
    header = page.locator(".panel header")
    expect(header).to_contain_text(f"{theirs.num_delegated_nodes} ops delegated, {theirs.num_non_delegated_nodes} left")
    expect(header).to_contain_text(f"which hold {len(targets)} ops left outside")
    assert {"mul.Scalar", "erf"} < {row[0] for row in cells(page, "Why ops were left out")}
