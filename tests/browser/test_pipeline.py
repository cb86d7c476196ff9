import re

import pytest
from playwright.sync_api import expect

import fromnode
from fromnode_graphs.schema.model import Bundle
from tests.support.archives import sample, variant_of
from tests.support.browser import (
    box,
    choose_file,
    click,
    in_sight,
    marked,
    open_standalone,
    open_tab,
    pane,
    ready,
    right_pane,
    share,
    visit,
)
from tests.support.programs import PROGRAMS
from tests.support.records import edge_only_record, etrecord


def right_picks(page):
    ready(page)
    return marked(page, right_pane(page).get_attribute("data-stage"), "node:is(.picked, .counterpart)")


def test_scrubbing_through_the_passes_keeps_the_selection(page, new_page, server):
    visit(
        page,
        server,
        server.lowered(variant_of(sample("tied"), "scrub")),
        "node=edge:aten_permute_copy_default&tab=passes",
    )
    page.get_by_role("button", name="Record the passes").click()
    expect(page.locator(".step").first).to_contain_text("run_decompositions", timeout=120_000)
    page.get_by_role("tab", name="Node").click()
    expect(page.locator(".panel")).to_contain_text("Rewritten byReplaceViewOpsWithViewCopyOpsPass")
    for step, node in (("3", "permute_copy"), ("1", "permute")):
        page.get_by_label("Pass in the right pane").fill(step)
        assert [name.removesuffix("_default") for name in right_picks(page)] == [node]
    colleague = new_page()
    colleague.goto(share(page))
    expect(colleague.locator(".timeline:visible")).to_contain_text("1/4 run_decompositions")
    assert right_picks(colleague) == {"permute"}


def test_partitions_open_and_the_line_that_breaks_them_is_ranked(page, server, planted):
    visit(page, server, server.lowered(planted), "tab=delegation")
    page.get_by_role("button", name="Show Delegated (XNNPACK)").click()
    expect(page.locator(".panel h2")).to_have_text("2 partitions", timeout=120_000)
    row = page.get_by_role("table", name="Lines that break partitions").locator("tbody tr")
    expect(row.locator("td")).to_have_text([re.compile(r"programs.py:\d+unsupported = torch.erf"), "1", "1"])
    row.click()
    assert marked(page, "exported", "counterpart") == {"erf"}
    click(page, "exported", "linear")
    assert "lowered_module_0/aten_linear_default" in marked(page, "delegated", "counterpart")
    pane(page, "delegated").get_by_role("button", name="Fit").click()
    pane(page, "delegated").locator('[data-node="lowered_module_0"] .toggle').click()
    expect(pane(page, "delegated").locator(".module.counterpart")).to_have_count(1)


def test_kernel_marks_its_nodes_and_the_reverse(page, server):
    visit(page, server, server.with_stage(sample("planted"), "inductor"), "left=inductor&right=inductor-code")
    page.locator('.kernel[data-node^="cpp_fused"]').first.click()
    assert "erf" in marked(page, "inductor", "counterpart")
    expect(page.locator('[data-section="Source"]')).to_contain_text(re.compile(r"torch\.erf.*The line of its origin"))
    page.get_by_label("Stage in the left pane").select_option("exported")
    click(page, "exported", "linear")
    expect(page.locator(".kernel.counterpart")).to_contain_text("extern_kernels.addmm")
    expect(page.locator(".curve.traced")).not_to_have_count(0)


@pytest.mark.parametrize("right", ["inductor", "exported"])
def test_handles_are_the_apis_whichever_stage_is_downloaded_first(page, server, right):
    model_id = server.with_stage(sample("planted"), "inductor")
    held = []
    page.route("**/stages/edge/graph", lambda route: held.append(route))
    page.goto(f"{server.url}/m/{model_id}#node=exported:erf&right={right}")
    page.wait_for_function("() => performance.getEntriesByName('arrived inductor').length")
    held[0].continue_()
    handle = server.nodes(model_id, "exported")["erf"]["debug_handle"]
    expect(page.locator(".panel dl").first).to_contain_text(re.compile(f"Debug handle{handle}$"))


def test_stages_get_their_tabs_by_what_they_hold(new_page, server, planted, tmp_path):
    model_id = server.with_stage(planted, "delegated")
    exported, first = (server.get(model_id, f"/stages/{stage}/graph") for stage in ("exported", "delegated"))
    unrefused = [{**node, "not_delegated": None} for node in first["nodes"]]
    plan = {"arenas": [2048], "tensors": []}
    graphs = [exported, first | {"stage": "npu"}, first | {"stage": "dsp", "nodes": unrefused, "plan": plan}]
    bundle = Bundle(titles={graph["stage"]: graph["stage"].upper() for graph in graphs}, graphs=graphs)
    page = open_standalone(new_page, fromnode.Trace(bundle).html().encode(), tmp_path)
    open_tab(page, "Delegation")
    expect(page.locator(".panel header")).to_contain_text("NPU: ")
    expect(page.get_by_role("table", name="Why ops were left out")).to_contain_text("erf")
    page.get_by_label("Stage in the right pane").select_option("dsp")
    expect(page.locator(".panel header")).to_contain_text("DSP: ")
    expect(page.get_by_role("table")).to_have_attribute("aria-label", "Coverage by backend")
    open_tab(page, "Memory")
    expect(page.locator(".panel h2")).to_have_text("2 KiB planned")


def test_etrecord_is_sliced_and_traced(page, server):
    record = etrecord(forward="conv")
    choose_file(page, server, record, "etrecord.bin")
    ready(page)
    assert f"/m/{server.upload(record)}" in page.url
    click(page, "edge", "aten_convolution_default")
    assert marked(page, "exported", "counterpart") == {"conv2d"}
    choose_file(page, server, edge_only_record(), "etrecord.bin")
    expect(page.locator(".notices").first).to_contain_text("no exported program")


def test_recording_opens_as_a_page_with_its_timeline(new_page, tmp_path):
    from executorch.exir import to_edge

    with fromnode.record() as run:
        to_edge(PROGRAMS["conv"]())
    page = open_standalone(new_page, run.html().encode(), tmp_path)
    click(page, "exported", "conv2d")
    assert right_picks(page) == {"aten_convolution_default"}
    page.get_by_label("Pass in the right pane").fill("1")
    assert right_picks(page) == {"convolution"}


def test_link_reveals_its_node_while_other_stages_load(page, server):
    page.set_viewport_size({"width": 1440, "height": 300})
    visit(page, server, server.with_stage(sample("planted"), "inductor"), "node=exported:output")
    assert in_sight(page, "edge", box(page, "edge", "output"))
    expect(pane(page, "edge").locator(".minimap")).to_be_visible()
