"""The panes follow the user: to a line's method, through a change of depth, and into a window of any width."""

import re

import pytest
import torch
from executorch.exir import to_edge
from playwright.sync_api import expect

import fromnode
from fromnode.page.assets import STATIC
from fromnode_graphs.read.recording import write_bundle
from tests.support.browser import assert_accessible, box, expand, in_sight, marked, pane, ready, settle, visit
from tests.support.dumps import dumped

Q, K, V = "linear", "linear_1", "linear_2"


class Repeating(torch.nn.Module):
    def __init__(self, times):
        super().__init__()
        self.times = times

    def forward(self, x):
        x = x[:, :8].repeat(1, self.times)
        return x.erf()


class LargeAtBothEnds(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(Repeating(times) for times in (1200, *[2] * 10, 1000))

    def forward(self, x):
        return [x := layer(x) for layer in self.layers]


@pytest.fixture
def page(new_page):
    """Without axe-core, which other files run on these same screens."""
    return new_page()


@pytest.fixture(scope="module")
def minilm(server):
    return server.upload((STATIC / "examples/minilm.fromnode").read_bytes())


@pytest.fixture(scope="module")
def two_methods(server):
    """A model that no other test adds dumps to, with the profile of both its methods."""
    files = [("file", (name, dumped(name).read_bytes())) for name in ("heavy.etrecord", "heavy.pte", "both.etdp")]
    model = server.http.post("/api/models", files=files).json()
    return model["id"], server.get(model["id"], f"/profiles/{model['profiles'][0]}")


def test_line_of_another_method_opens_that_method_from_a_link_or_the_address_bar(page, server):
    model_id = server.upload(dumped("heavy.fromnode").read_bytes())
    visit(page, server, model_id, "line=heavy.py:36")
    expect(page.get_by_label("Method")).to_have_value("loop")
    expect(page.locator(".both .picked[data-node]")).to_contain_text(["cumsum", "cumsum.out"])
    page.evaluate("location.hash = 'line=heavy.py:26&left=exported-2&right=program-2'")
    expect(page.get_by_label("Method")).to_have_value("forward")
    ready(page)
    assert marked(page, "exported", "picked") == {"erf"}
    expect(page.locator(".toast")).to_have_count(0)
    visit(page, server, model_id, "line=heavy.py:1")
    expect(page.locator(".toast")).to_contain_text("dropped: the line tests/scripts/heavy.py:1")


def test_time_is_ranked_for_the_method_on_screen(page, server, two_methods):
    model_id, profile = two_methods
    visit(page, server, model_id, "tab=profile")
    for method in profile["methods"]:
        page.get_by_label("Method").select_option(method["name"])
        rows = page.locator(f'[data-section="The slowest in {method["name"]}"] tbody tr')
        expect(rows.first).to_be_visible()
        own = [it for it in profile["lines"] if (it["line"] > 30) == (method["name"] == "loop")]
        expect(rows.filter(has_text="heavy.py")).to_contain_text([f"heavy.py:{it['line']}" for it in own])
        expect(rows.filter(has_text="heavy.py")).to_have_count(len(own))
        times = [float(text.lstrip("<")) for text in rows.locator("td:nth-child(2)").all_inner_texts()]
        assert sum(times) == pytest.approx(method["ms"], rel=0.02)


def test_closing_every_module_and_opening_them_again_keeps_the_layer(page, server, minilm):
    for selection in ("line=modeling_bert.py:177&near=exported:linear_24", ""):
        visit(page, server, minilm, f"depth=999&leftCamera=0.85,60,0,linear_24&{selection}")
        for depth in ("0", "3", "999"):
            expand(page, depth)
            settle(page)
        assert in_sight(page, "exported", box(page, "exported", "linear_24")), selection


def test_branches_stand_side_by_side_only_where_they_fit_and_curves_pass_behind_them(page, server, minilm):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, server, minilm, f"node=exported:{Q}")
    expect(pane(page, "exported").get_by_text("seq ≤ 256")).to_be_in_viewport(ratio=1)
    area = pane(page, "exported").bounding_box()
    for drawn in (it.bounding_box() for it in pane(page, "exported").locator(".node > .frame").all()):
        assert area["x"] <= drawn["x"] and drawn["x"] + drawn["width"] <= area["x"] + area["width"]

    page.set_viewport_size({"width": 2200, "height": 900})
    page.wait_for_function(
        "names => new Set(names.map(name => document.querySelector(`[data-node=${name}]`)?.getCTM().f)).size === 1",
        arg=[Q, K, V],
    )
    settle(page)
    # The query's curves run across the key, whose title must look the same without them.
    title = box(page, "exported", K).locator(".title").bounding_box()
    across = title | {"height": title["height"] + 16}
    assert page.locator(".curve").first.bounding_box()["x"] < title["x"]
    drawn = page.screenshot(clip=across)
    page.locator(".curve").evaluate_all("curves => curves.forEach(curve => curve.remove())")
    assert page.screenshot(clip=across) == drawn


def test_a_laptop_shows_a_whole_statement_below_the_graphs(page, server, minilm):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, server, minilm, "line=sdpa_attention.py:183")
    for line in (183, 192):
        expect(pane(page, "source").locator(f'[data-line="{line}"] code')).to_be_in_viewport(ratio=0.99)
    assert in_sight(page, "exported", box(page, "exported", "scaled_dot_product_attention"))
    assert_accessible(page)


def test_finding_of_several_lines_shows_its_first_node_wherever_the_user_was(page, server):
    with fromnode.record() as run:
        to_edge(torch.export.export(LargeAtBothEnds(), (torch.ones(8, 8),))).to_executorch()
    model = server.upload(write_bundle(run.bundle()))
    (finding,) = (it for it in server.get(model, "/report")["findings"] if it["kind"] == "memory_peak")
    first = finding["nodes"][0]
    assert len(finding["lines"]) > 1
    visit(page, server, model, f"node=exported:erf_11&depth=9&right={first['stage']}&tab=findings&source=on")
    page.locator('[data-kind="memory_peak"] .sentence').click()
    settle(page)
    assert in_sight(page, first["stage"], box(page, first["stage"], first["node"]).last)
    expect(pane(page, "source").locator(f'.picked[data-line="{finding["lines"][0]["line"]}"]')).to_be_in_viewport()


def test_node_says_what_it_ends_as_and_the_panel_has_its_own_keys(page, server, minilm):
    visit(page, server, minilm, "node=exported:embedding")
    links = server.links(minilm, "exported", "program")
    ends = page.locator('[data-section="Ends in Program as"]').get_by_role("button")
    (instruction,) = (it["node"] for it in links if it["origin"] == "embedding")
    expect(ends).to_have_text([f"{instruction} embedding.out"])
    ends.click()
    assert marked(page, "program", "picked") == {instruction}

    page.set_viewport_size({"width": 1440, "height": 400})
    page.keyboard.press("p")
    expect(page.get_by_role("tabpanel")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("tabpanel")).not_to_have_js_property("scrollTop", 0)
    expect(page).to_have_url(re.compile(f"node=program:{instruction}&"))
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Findings")
    expect(page.get_by_role("tab", selected=True)).to_be_focused()


def test_search_ranks_the_very_name_first_and_weights_last(page, server, minilm):
    visit(page, server, minilm)
    results = page.locator('[data-section$="in Exported"] .result strong')
    page.get_by_role("searchbox").fill("embedding")
    expect(results.first).to_have_text("embedding")
    are_weights = ["." in name for name in results.all_inner_texts()]
    assert are_weights == sorted(are_weights) and are_weights[-1]


def test_all_links_draws_more_curves_than_it_makes_elements(page, server, minilm):
    visit(page, server, minilm, "depth=999&allLinks=1")
    for stage in ("exported", "program"):
        pane(page, stage).get_by_role("button", name="Fit").click()
    settle(page)
    expect(page.locator(".curve.all")).to_have_count(1)
    assert page.locator(".curve.all").get_attribute("d").count("M") > 400


def test_etrecord_says_how_its_delegation_is_counted(page, server):
    visit(page, server, server.upload(dumped("heavy.etrecord").read_bytes()), "tab=delegation")
    expect(page.locator(".panel")).to_contain_text("An ETRecord holds no partitioned graph")


def test_link_downloads_each_graph_once(page, server, llama):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, server, llama, "node=exported:linear_7")
    assert sorted(url.split("/")[-2] for url in asked if url.endswith("/graph")) == ["edge", "exported"]
