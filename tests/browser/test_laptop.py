"""The first screen, costs as a flame graph, the trials, and keeping one's place."""

import re

import pytest
import torch
from playwright.sync_api import expect
from transformers import GPT2Config, GPT2Model

import fromnode
from fromnode.page.assets import STATIC
from fromnode_graphs.findings.text import size_text
from fromnode_graphs.read.recording import write_bundle
from tests.browser.test_answers import drop, paste
from tests.scripts import device_errors
from tests.support.archives import sample, save, variant_of
from tests.support.browser import box, in_sight, marked, open_tab, pane, ready, settle, share, switch, visit
from tests.support.dumps import dumped


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    return page


@pytest.fixture(scope="module")
def minilm(server):
    return server.upload((STATIC / "examples/minilm.fromnode").read_bytes())


def expression(page):
    settle(page)
    return "".join(pane(page, "source").locator(".row.picked mark").all_text_contents())


def test_first_screen_has_the_verdict_and_the_top_finding_with_its_curve_and_expression(page, server, minilm):
    visit(page, server, minilm)
    expect(page.locator("[data-verdict=runs]")).to_be_in_viewport()
    expect(page.locator(".finding").first).to_have_class(re.compile("picked"))
    expect(page.locator(".curve.traced").first).to_be_attached()
    assert in_sight(page, "exported", box(page, "exported", "embedding"))
    assert expression(page) == "self.word_embeddings(input_ids)"
    trail = page.get_by_role("navigation", name="Call stack")
    expect(trail).to_contain_text(re.compile(r"minilm\.py:22.*BertEmbeddings.*bert\.embeddings\.word_embeddings"))
    trail.get_by_role("button", name="minilm.py:22").click()
    expect(pane(page, "source").get_by_text("last_hidden_state")).to_be_in_viewport()


def test_model_without_a_finding_opens_on_an_op_that_lowering_changed(page, server):
    model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Linear(3, 5))
    visit(page, server, server.lowered(save(torch.export.export(model, (torch.ones(2, 3),)))))
    expect(box(page, "exported", "linear")).to_have_class(re.compile("picked"))
    expect(page.locator(".curve.traced")).to_have_count(2)


def test_flame_graph_adds_up_and_a_bar_leads_to_nodes_and_code(page, server, minilm):
    visit(page, server, minilm, "tab=size&by=module")
    bar = page.get_by_role("region", name="Flame graph").get_by_role
    expect(bar("button", name=re.compile("^all "))).to_contain_text(
        size_text(server.get(minilm, "/report")["pte_bytes"])
    )
    bar("button", name=re.compile("^word_embeddings")).click()
    # 30,522 words of 384 floats.
    expect(page.locator(".bar.picked")).to_contain_text("44.7 MiB")
    assert expression(page) == "self.word_embeddings(input_ids)"
    open_tab(page, "Time")
    (method,) = server.get(minilm, f"/profiles/{server.get(minilm)['profiles'][0]}")["methods"]
    assert float(bar("button", name=re.compile("^all ")).text_content().split()[1]) == pytest.approx(
        method["ms"], rel=0.01
    )
    expect(page.get_by_label("Overlay")).to_have_value(re.compile("^profile:"))


@pytest.mark.parametrize(
    ("example", "text"), [("What a change cost", "MiB file"), ("Remedies, tried", "Attention as bmm and softmax")]
)
def test_examples_open_on_a_change_and_a_trial(page, server, example, text):
    page.goto(server.url)
    page.get_by_role("button", name=example).click()
    expect(page.locator(".finding.picked")).to_contain_text(text)
    ready(page)
    assert expression(page).startswith(("self.word_embeddings(", "torch.nn.functional.scaled_dot_product_attention("))


def test_search_finds_what_the_page_prints_and_keeps_what_it_does_not_find(page, server, minilm):
    visit(page, server, minilm)
    results, field = page.locator('[data-section$="in Exported"] .result'), page.get_by_role("searchbox")
    field.fill("layer 4 attention op:scaled")
    expect(results.locator("strong")).to_have_text(["scaled_dot_product_attention_4"])
    field.fill("bert.encoder.layer.0.output.LayerNorm.weight")
    expect(results).to_have_count(1)
    counts = []
    for query in ("handle:14", "debug_handle=14"):
        field.fill(query)
        field.press("Enter")
        counts.append(page.locator(".result").count())
    assert counts[0] == counts[1] > 0
    field.fill("nothing like this")
    field.press("Enter")
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("no ", re.IGNORECASE))
    expect(field).to_have_value("nothing like this")


def test_escape_closes_the_topmost_thing_and_a_key_leads_back_to_the_graph(page, server, minilm):
    visit(page, server, minilm, "node=exported:embedding&search=gelu")
    share(page)
    page.keyboard.press("Escape")
    expect(page.locator(".toast")).to_have_count(0)
    expect(page.get_by_role("searchbox")).to_have_value("gelu")
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("")
    assert marked(page, "exported", "picked") == {"embedding"}
    page.keyboard.press("p")
    page.keyboard.press("g")
    expect(page.locator(".panes")).to_be_focused()
    page.keyboard.press("Escape")
    assert marked(page, "exported", "picked") == set()


def test_line_of_a_split_stays_in_its_block_in_both_panes_also_after_back(page, server):
    model = GPT2Model(GPT2Config(n_layer=10, n_embd=8, n_head=2, vocab_size=50, use_cache=False, return_dict=False))
    model_id = server.lowered(save(torch.export.export(model.eval(), (torch.ones(1, 4, dtype=torch.long),))))
    modules = {
        it: {node["id"]: node["module"] for node in server.nodes(model_id, it).values()} for it in ("exported", "edge")
    }

    def blocks_in_sight():
        return [
            {
                names[it].split(".")[1]
                for it in marked(page, stage, "node:is(.picked, .counterpart)")
                if in_sight(page, stage, box(page, stage, it))
            }
            for stage, names in modules.items()
        ]

    visit(page, server, model_id, "source=on&node=exported:scaled_dot_product_attention_7")
    page.get_by_label("Source file").select_option(label="modeling_gpt2.py")
    pane(page, "source").locator(".row", has_text="self.c_attn(hidden_states).split").locator(".line-number").click()
    assert blocks_in_sight() == [{"7"}, {"7"}]
    for _ in range(4):
        page.keyboard.press("J")
    for _ in range(4):
        page.go_back()
    assert blocks_in_sight() == [{"7"}, {"7"}]


def test_focus_on_a_node_without_a_counterpart_leaves_the_other_pane_its_nodes(page, server, minilm):
    visit(page, server, minilm, "node=exported:dropout")
    switch(page, "Focus")
    settle(page)
    expect(pane(page, "program").locator("[data-node], [data-module]").first).to_be_attached()


def test_two_tables_are_both_read_and_row_numbers_are_no_figure(page, server):
    visit(page, server, server.lowered(variant_of(sample("conv"), "two tables")))
    tables = {"a.csv": b"No.,node,ms,watts\n1,conv2d,7,3\n2,relu,9,4\n", "b.csv": b"Rank,node,bytes\n1,relu,64\n"}
    drop(page, tables)
    expect(box(page, "exported", "relu").locator(".badge")).to_have_text("64")
    page.get_by_label("Overlay").select_option(label="ms (a.csv)")
    page.get_by_label("Figure").select_option("watts")
    expect(box(page, "exported", "relu").locator(".badge")).to_have_text("4")


def test_log_in_a_txt_is_explained_and_a_link_may_end_in_a_slash(page, server, minilm):
    page.goto(f"{server.url}/m/{minilm}/#node=exported:gelu")
    ready(page)
    assert marked(page, "exported", "picked") == {"gelu"}
    drop(page, {"logcat.txt": (STATIC / "examples/minilm.log").read_bytes()})
    expect(page.get_by_role("tabpanel")).to_contain_text("InvalidArgument")
    assert expression(page) == "self.word_embeddings(input_ids)"


def test_input_error_selects_its_line_and_the_next_answer_clears_that(page, server, capfd):
    with fromnode.record(sources=True) as run:
        pte = device_errors.ship("input_dtype").buffer
    with pytest.raises((RuntimeError, ValueError)) as raised:
        device_errors.run(pte, "input_dtype")
    visit(page, server, server.upload(write_bundle(run.bundle())), "tab=changes")
    paste(page, f"{capfd.readouterr().err}{raised.typename}: {raised.value}\n")
    line = pane(page, "source").locator(".row.picked")
    expect(line).to_contain_text("y.sin()")
    paste(page, "an error\nof another program")
    expect(page.get_by_text("No known error")).to_be_visible()
    expect(line).to_have_count(0)


def test_dynamic_tensor_in_a_blob_is_shown_as_a_bound(page, server, minilm):
    visit(page, server, minilm, "node=exported:gelu&rightText=1")
    expect(pane(page, "program").locator(".counterpart", has_text="Gelu")).to_contain_text("≤[1, 256, 1536]")


def test_two_dumps_of_one_name_are_told_apart(page, stalled):
    files = [("file", (name, dumped(name).read_bytes())) for name in ("heavy.etrecord", "heavy.pte")]
    dumps = [("file", ("run.etdp", dumped(name).read_bytes())) for name in ("heavy.etdp", "both.etdp")]
    model = stalled.http.post("/api/models", files=[*files, *dumps]).json()
    visit(page, stalled, model["id"], "tab=profile")
    names = page.get_by_label("Beside it").locator("option", has_text="run.etdp").all_text_contents()
    assert names and all(re.search(r"run\.etdp #\w{4}", it) for it in names)
