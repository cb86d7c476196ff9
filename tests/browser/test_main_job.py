"""Drop a file, trace a node, share the link."""

import base64
import io
import zipfile

import pytest
from playwright.sync_api import expect

from benchmarks.models import model_file
from tests.support.archives import sample, unlowerable
from tests.support.browser import box, choose_file, click, in_sight, marked, pane, ready, settle, share, visit
from tests.support.server import Server


def trace_and_share(new_page, server, file, node, origin):
    page = new_page()
    choose_file(page, server, file)
    ready(page)
    page.get_by_role("searchbox").fill(f"name:/^{node}$/")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    click(page, "edge", node)
    assert marked(page, "exported", "counterpart") == {origin}
    assert in_sight(page, "exported", box(page, "exported", origin))
    expect(page.locator(".curve.traced")).to_have_count(1)
    link = share(page)
    assert f"#node=edge:{node}" in link

    colleague = new_page()
    colleague.goto(link)
    ready(colleague)
    assert (marked(colleague, "edge", "picked"), marked(colleague, "exported", "counterpart")) == ({node}, {origin})
    return link


@pytest.mark.parametrize(
    ("name", "node", "origin"),
    [
        ("conv", "aten_convolution_default", "conv2d"),
        ("llama", "aten_embedding_default", "embedding"),
        ("nested_cond", "aten_addmm_default", "linear"),
    ],
)
def test_small_model_is_uploaded_traced_and_shared(new_page, server, name, node, origin):
    trace_and_share(new_page, server, sample(name), node, origin)


@pytest.mark.large
@pytest.mark.parametrize(
    ("name", "node", "origin"),
    [
        ("resnet50", "aten_convolution_default", "conv2d"),
        ("gpt2", "aten_embedding_default", "embedding"),
        ("llama4", "aten_embedding_default", "embedding"),
    ],
)
def test_real_model_is_uploaded_traced_and_shared(new_page, server, name, node, origin):
    trace_and_share(new_page, server, model_file(name), node, origin)


@pytest.mark.usefixtures("server_may_go_away")
def test_link_outlives_the_server_and_progress_shows_meanwhile(new_page, tmp_path):
    with Server(tmp_path, "--workers", 1) as server:
        page = new_page()
        choose_file(page, server, sample("conv"))
        expect(pane(page, "exported")).to_have_attribute("data-state", "ready")
        expect(pane(page, "edge").get_by_role("progressbar")).to_be_visible()
        click(page, "exported", "relu")
        ready(page)
        assert marked(page, "edge", "counterpart") == {"aten_relu_default"}
        link = share(page)
        server.stop()
        server.start()
        colleague = new_page()
        colleague.goto(link)
        ready(colleague)
        assert marked(colleague, "exported", "picked") == {"relu"}


def test_dropped_file_is_sent_without_its_weights(page, server):
    page.goto(server.url)
    archive = sample("conv")
    sent = page.evaluate(
        """async (text) => {
            const sending = new Promise((resolve) => {
                const real = window.fetch;
                window.fetch = (url, init) => (init?.body && resolve(init.body.get("file")), real(url, init));
            });
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "dropped.pt2"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
            return [...new Uint8Array(await (await sending).arrayBuffer())];
        }""",
        base64.b64encode(archive).decode(),
    )
    ready(page)
    assert zipfile.ZipFile(io.BytesIO(bytes(sent))).namelist() == ["archive/models/model.json"]
    assert f"/m/{server.upload(archive)}" in page.url


@pytest.mark.parametrize("title", ["Conv net", "Transformer block", "Control flow"])
def test_bundled_example_is_wholly_traced(page, server, title):
    page.goto(server.url)
    page.get_by_role("button", name=title).click()
    ready(page)
    expect(page.locator(".counts")).to_contain_text("traced")
    expect(page.locator(".counts")).not_to_contain_text("unknown")


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("What to fix first", "one float32 embedding"),
        ("Where the time goes", "modeling_bert.py"),
        ("An error, explained", "self.word_embeddings(input_ids)"),
    ],
)
def test_recorded_example_answers_after_one_click(page, server, title, words):
    page.goto(server.url)
    page.get_by_role("button", name=title).click()
    expect(page.get_by_role("tabpanel")).to_contain_text(words)


def test_panel_describes_the_node_and_its_chain_is_clickable(page, server):
    visit(page, server, server.lowered(sample("multi_output")), "node=edge:aten_addmm_default")
    panel = page.locator(".panel")
    for text in ("aten.addmm.default", "f32[2, 4]", "proj Linear", "Debug handle1", "self.proj(x)", "p_proj_bias"):
        expect(panel).to_contain_text(text)
    assert marked(page, "edge", "upstream") == {"x", "aten_permute_copy_default", "p_proj_weight", "p_proj_bias"}
    greatest = panel.locator(".entry.greatest")
    expect(panel.locator(".entry").first).to_contain_text("decomposed from")
    expect(panel.locator(".raw")).to_contain_text("create by ExportedProgram.module()")
    for text in ("traced from", "aten.linear.default", "greatest ancestor"):
        expect(greatest).to_contain_text(text)
    greatest.get_by_role("button").click()
    assert marked(page, "exported", "picked") == {"linear"}
    expect(page.locator(".curve.traced")).to_have_count(2)


def test_parameter_chip_is_selectable(page, server):
    visit(page, server, server.lowered(sample("conv")))
    click(page, "edge", "p_0_weight")
    assert marked(page, "exported", "counterpart") == {"p_0_weight"}
    expect(page.locator(".panel .evidence")).to_have_text("signature")


@pytest.mark.parametrize(
    ("name", "origin"),
    [
        ("nested_cond", "true_graph_0/true_graph_0/silu"),
        ("cond_in_map", "body_graph_0/true_graph_0/silu"),
        ("scan", "scan_combine_graph_0/silu"),
        ("while_loop", "while_loop_body_graph_0/silu"),
    ],
)
def test_body_of_control_flow_is_drawn_and_traced(page, server, name, origin):
    visit(page, server, server.lowered(sample(name)), f"node=exported:{origin}")
    found = marked(page, "edge", "counterpart")
    assert {node.rpartition("/")[2] for node in found} == {"aten_sigmoid_default", "aten_mul_tensor"}
    assert all(in_sight(page, "edge", box(page, "edge", node)) for node in found)


def test_curve_follows_pan_and_zoom_and_modules_fold(page, server):
    visit(page, server, server.lowered(sample("llama")), "node=exported:linear_7")
    node = box(page, "exported", "linear_7")

    def gap():
        settle(page)
        start = page.locator(".curve.traced").first.evaluate("path => path.getPointAtLength(0).x")
        return abs(start - node.bounding_box()["x"] - node.bounding_box()["width"])

    before = node.bounding_box()
    page.mouse.move(15, 400)
    page.mouse.down()
    page.mouse.move(45, 460)
    page.mouse.up()
    assert gap() < 4
    assert node.bounding_box()["y"] == pytest.approx(before["y"] + 60, abs=1)
    pane(page, "exported").get_by_label("Zoom out").click()
    assert gap() < 4
    assert node.bounding_box()["width"] < before["width"]

    layer = pane(page, "exported").locator('[data-module="model.layers.1"]')
    top = layer.bounding_box()["y"]
    layer.locator(".toggle").click()
    expect(node).to_have_count(0)
    settle(page)
    assert layer.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_failures_are_explained_in_the_page(page, server):
    choose_file(page, server, b"version https://git-lfs.github.com/spec/v1\n")
    expect(page.get_by_role("alert")).to_contain_text("Git LFS pointer")
    choose_file(page, server, unlowerable())
    expect(pane(page, "edge")).to_contain_text("aten.from_file.default", timeout=120_000)
    click(page, "exported", "relu")
    assert "batch_norm" in marked(page, "exported", "upstream")
    page.goto(f"{server.url}/m/{'0' * 24}")
    expect(page.get_by_role("alert")).to_contain_text("no such model")
