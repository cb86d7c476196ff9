import pytest
import torch
from playwright.sync_api import expect

from tests.support.archives import edited, nodes_of, sample, save, variant_of
from tests.support.browser import (
    assert_accessible,
    box,
    click,
    expand,
    export,
    in_sight,
    marked,
    open_standalone,
    pane,
    settle,
    switch,
    visit,
)


@pytest.fixture
def page(new_page):
    """Here the cameras glide, as they do for most users."""
    return new_page(reduced_motion="no-preference")


class Chain(torch.nn.Module):
    def forward(self, x):
        for _ in range(2001):
            x = x.sin()
        return x


def test_large_layout_runs_in_a_worker_also_in_a_standalone_file(page, new_page, server, tmp_path):
    visit(page, server, server.lowered(save(torch.export.export(Chain(), (torch.ones(2),)))), "node=exported:sin_2000")
    for opened in (page, open_standalone(new_page, export(page, "Standalone HTML"), tmp_path)):
        assert len(opened.workers) == 1 and in_sight(opened, "exported", box(opened, "exported", "sin_2000"))


def test_only_what_is_near_is_drawn(page, server, llama):
    visit(page, server, llama, "depth=999")
    assert 5 < pane(page, "edge").locator(".node").count() < len(server.nodes(llama, "edge")) / 5


def test_graph_with_no_modules_is_drawn_flat(page, server):
    flat = edited(sample("llama"), lambda program: [n["metadata"].pop("nn_module_stack", 0) for n in nodes_of(program)])
    visit(page, server, server.lowered(flat), "node=exported:linear_14")
    expect(page.locator("[data-module]")).to_have_count(0)
    assert in_sight(page, "exported", box(page, "exported", "linear_14"))


def test_minimap_fit_and_breadcrumbs(page, server, llama):
    visit(page, server, llama, "depth=999&node=exported:linear_7")
    left = pane(page, "exported")
    expect(left.locator(".crumbs button")).to_have_text(["model", "layers.1", "self_attn"])
    left.locator(".crumbs button").first.click()
    assert in_sight(page, "exported", left.locator('[data-module="model"]'))
    strip = left.locator(".minimap").bounding_box()
    page.mouse.click(strip["x"] + 10, strip["y"] + strip["height"] - 2)
    assert in_sight(page, "exported", box(page, "exported", "output"))
    left.get_by_role("button", name="Fit").click()
    expect(left.locator(".minimap")).to_be_hidden()
    expect(left.locator(".sketch")).to_be_visible()


def test_expand_to_a_depth(page, server, llama):
    visit(page, server, llama)
    expand(page, "0")
    expect(pane(page, "exported").locator(".module > .title")).to_have_text(["model"])
    expand(page, "1")
    expect(pane(page, "edge").locator(".module > .title")).to_contain_text(["layers.0", "layers.1"])


@pytest.mark.parametrize("selected", [True, False])
def test_closing_modules_keeps_the_selection_or_the_middle_in_sight(page, server, llama, selected):
    def close_to(module):
        for stage in ("exported", "edge"):
            closed = pane(page, stage).locator(f'.module[data-module="{module}"]')
            expect(closed).to_have_count(1)
            assert in_sight(page, stage, closed)

    for depth, module in (("1", "model.layers.1"), ("0", "model")):
        visit(page, server, llama, "depth=999&node=exported:linear_10")
        if not selected:
            page.keyboard.press("Escape")
        expand(page, depth)
        close_to(module)
    if selected:
        visit(page, server, llama, "depth=999&node=exported:linear_10")
        for module in ("model.layers.1.self_attn", "model.layers.1"):
            page.keyboard.press("c")
            close_to(module)


def test_panes_resize_and_move_in_step(page, server, llama):
    visit(page, server, llama, "depth=999")
    bar = page.get_by_label("Width of the left pane").bounding_box()
    page.mouse.move(bar["x"], 400)
    page.mouse.down()
    page.mouse.move(bar["x"] + 100, 400)
    page.mouse.up()
    assert pane(page, "exported").bounding_box()["width"] == pytest.approx(bar["x"] + 100, abs=2)
    switch(page, "In step")
    page.mouse.move(20, 400)
    for _ in range(12):
        if "layers.1self_attn" not in pane(page, "exported").locator(".crumbs").text_content():
            page.mouse.wheel(0, 700)
            settle(page)
    for stage in ("exported", "edge"):
        expect(pane(page, stage).locator(".crumbs")).to_contain_text("layers.1")


def test_keyboard_walks_along_dataflow_and_across_panes(page, server):
    visit(page, server, server.lowered(sample("tied")), "node=exported:input")
    walk = [
        ("ArrowDown", "exported", "linear"),
        ("ArrowDown", "exported", "linear_1"),
        ("ArrowRight", "edge", "aten_permute_copy_default_1"),
        ("]", "edge", "aten_addmm_default_1"),
        ("ArrowUp", "edge", "aten_addmm_default"),
        ("ArrowLeft", "exported", "linear"),
        ("j", "exported", "linear_1"),
    ]
    for key, stage, node in walk:
        page.keyboard.press(key)
        assert marked(page, stage, "picked") == {node}
    page.keyboard.press("Escape")
    assert marked(page, "exported", "picked") == set()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Go to a counterpart")


def test_search_finds_what_the_api_lists_in_both_panes(page, server, llama):
    nodes = [node for stage in ("exported", "edge") for node in server.nodes(llama, stage).values()]
    line = server.nodes(llama, "exported")["linear"]["source_line"]
    searches = {
        "name:permute_copy": lambda n: "permute_copy" in n["id"],
        "rsqrt": lambda n: "rsqrt" in n["target"],
        "op:aten.mm module:layers.1": lambda n: "aten.mm" in n["target"] and "layers.1" in n["module"],
        f"modeling_llama.py:{line['line']}": lambda n: line in n["stack_trace"],
        "pass:ExportedProgram": lambda n: "ExportedProgram" in str(n["from_node"]),
        "shape:[1, 4, 32]": lambda n: any(v["shape"] == ["1", "4", "32"] for v in n["outputs"]),
        "dtype:int64": lambda n: any(v["dtype"] == "int64" for v in n["outputs"]),
        "handle:5": lambda n: n.get("debug_handle") == 5,
        r"name:/^linear_1\d$/": lambda n: n["id"] in [f"linear_1{digit}" for digit in range(10)],
    }
    visit(page, server, llama, "tab=changes")
    for query, matches in searches.items():
        count = sum(map(matches, nodes))
        assert count, query
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".search output")).to_have_text(f"{count} found")
    for key, node in (("Enter", "linear_10"), ("Enter", "linear_11"), ("Shift+Enter", "linear_10")):
        page.keyboard.press(key)
        assert marked(page, "exported", "picked") == {node}
    expect(page.locator(".search output")).to_have_text("1 of 5")
    page.get_by_role("searchbox").fill("/(/")
    expect(page.locator(".search output")).to_have_text("bad pattern")


def test_several_nodes_or_a_module_are_traced_and_hover_previews(page, server, llama):
    visit(page, server, server.lowered(sample("conv")))
    box(page, "exported", "batch_norm").hover()
    expect(page.locator(".curve.preview")).to_have_count(1)
    click(page, "exported", "conv2d")
    click(page, "exported", "relu", modifiers=["Shift"])
    assert marked(page, "edge", "counterpart") == {"aten_convolution_default", "aten_relu_default"}

    visit(page, server, llama, "depth=1")
    pane(page, "exported").locator('[data-module="model.layers.0"] .title').click()
    expect(pane(page, "edge").locator(".module.counterpart")).to_have_attribute("data-module", "model.layers.0")


def test_focus_hides_all_but_the_lineage(page, server):
    model_id = server.lowered(sample("multi_output"))
    visit(page, server, model_id, "node=exported:getitem_2")
    expect(box(page, "exported", "getitem_1")).to_be_visible()
    switch(page, "Focus")
    assert marked(page, "exported", "node") == {"x", "linear", "split", "getitem_2", "output"}


def test_all_links_are_drawn_between_the_open_modules(page, server, llama):
    visit(page, server, llama, "depth=0")
    switch(page, "All links")
    settle(page)
    expect(page.locator(".curve.all")).to_have_count(pane(page, "exported").locator(".box").count())


def test_source_line_selects_its_nodes_in_both_panes(page, server):
    visit(page, server, server.lowered(sample("buffers")), "tab=source")
    expect(page.locator(".file summary").first).to_contain_text("programs.py")
    page.get_by_role("button", name="return self.total * self.scale").click()
    assert (marked(page, "exported", "picked"), marked(page, "edge", "picked")) == ({"mul"}, {"aten_mul_tensor"})


def test_table_and_overlay_say_what_lowering_did(page, server, llama):
    visit(page, server, llama, "tab=changes")
    rows = page.locator("tbody tr")
    linear = rows.filter(has_text="linear")
    # Seven projections in each of two layers, and the head.
    expect(linear.locator("td")).to_have_text(["linear", "15", "became permute_copy, view_copy, mm"])
    expect(rows.filter(has_text="_assert_tensor_metadata").first).to_contain_text("removed")
    page.get_by_role("button", name="Count", exact=True).click()
    counts = [int(text) for text in rows.locator("td:nth-child(2)").all_inner_texts()]
    assert counts == sorted(counts, reverse=True)
    linear.click()
    page.get_by_role("tab", name="Node").click()
    expect(page.locator(".panel h2")).to_have_text("15 nodes selected")

    visit(page, server, server.lowered(sample("dynamic")))
    page.get_by_label("Overlay").select_option("changes")
    expect(box(page, "exported", "linear").locator(".badge")).to_have_text("decomposed")
    # In a graph, size arithmetic is a chip, which has no badge.
    for stage in ("exported", "edge"):
        pane(page, stage).get_by_role("button", name="Text").click()
    expect(box(page, "exported", "sym_size_int_1").locator(".painted")).to_have_text("removed")
    expect(box(page, "edge", "sym_size").locator(".painted")).to_have_text("created")
    expect(box(page, "edge", "mul").locator(".painted")).to_have_text("")


def test_recent_model_is_renamed_and_deleted(page, server):
    model_id = server.upload(variant_of(sample("tied"), "recent"), "<b>recent.pt2")
    page.goto(server.url)
    page.get_by_label("Rename <b>recent.pt2").click()
    page.get_by_label("New name").fill("better")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="better")).to_have_attribute("href", f"{server.url}/m/{model_id}")
    page.get_by_label("Delete better").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("better")).to_have_count(0)
    assert server.http.get(f"/api/models/{model_id}").status_code == 404


def test_dark_theme_is_accessible(new_page, server, llama):
    page = new_page(color_scheme="dark")
    visit(page, server, llama, "node=edge:aten_mm_default&overlay=changes&search=mm")
    for tab in ("Node", "Source", "Changes"):
        page.get_by_role("tab", name=tab).click()
        assert_accessible(page)
