"""Findings, pasted errors, the source pane and stages as text."""

import base64
import functools
import re
from pathlib import Path

import pytest
import torch
from playwright.sync_api import expect

import fromnode
from fromnode.page.assets import STATIC
from fromnode_graphs.read.recording import write_bundle
from tests.scripts import device_errors
from tests.support import programs
from tests.support.archives import sample, save, variant_of
from tests.support.browser import (
    FROZEN_MODEL,
    assert_accessible,
    box,
    choose_file,
    click,
    export,
    in_sight,
    marked,
    open_standalone,
    pane,
    ready,
    settle,
    share,
    visit,
)
from tests.support.dumps import dumped
from tests.support.server import Server


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(64, 64)

    def forward(self, x):
        x = self.project(x)
        return x.erf()  # <b>outside</b>


class Stack(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.h = torch.nn.Embedding(2000, 64), torch.nn.Sequential(*(Block() for _ in range(11)))

    def forward(self, tokens):
        return self.h(self.table(tokens))


@functools.cache
def recording():
    program = torch.export.export(Stack().eval(), (torch.arange(200),))
    with fromnode.record(sources=True) as run:
        partitioners = [device_errors.XnnpackPartitioner()]
        pte = device_errors.to_edge_transform_and_lower(program, partitioner=partitioners).to_executorch().buffer
    return write_bundle(run.bundle()), pte


@pytest.fixture
def stack(server):
    return server.upload(recording()[0])


def source_line(page):
    return pane(page, "source").locator(".row.picked")


def line_is_in_sight(page, text):
    expect(source_line(page)).to_contain_text(text)
    expect(source_line(page)).to_be_in_viewport()


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.get_by_role("searchbox").press("ControlOrMeta+v")


def drop(page, files):
    transfer = page.evaluate_handle(
        """(files) => {
            const data = new DataTransfer();
            for (const [name, text] of Object.entries(files))
                data.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
            return data;
        }""",
        {name: base64.b64encode(content).decode() for name, content in files.items()},
    )
    page.locator("body").dispatch_event("drop", {"dataTransfer": transfer})


def test_finding_selects_its_nodes_line_and_overlay_also_from_a_link_and_a_file(
    page, new_page, server, stack, tmp_path
):
    report = server.get(stack, "/report")
    visit(page, server, stack)
    expect(page.locator(".finding .sentence")).to_contain_text([it["text"] for it in report["findings"]])
    expect(page.locator(".headline")).to_contain_text(f"{report['methods'][0]['partitions']}partitions")
    page.locator('[data-kind="unquantized_weight"] .sentence').first.click()
    line_is_in_sight(page, "self.table(tokens)")
    expect(box(page, "exported", "embedding").locator(".badge")).to_have_text("500 KiB")
    page.locator('[data-kind="partition_break"] .sentence').click()
    settle(page)

    colleague = new_page(color_scheme="dark")
    colleague.goto(share(page))
    for opened in (page, colleague, open_standalone(new_page, export(page, "Standalone HTML"), tmp_path)):
        line_is_in_sight(opened, "x.erf()" + "  # <b>outside</b>" * (opened in (page, colleague)))
        expect(opened.locator(".finding.picked")).to_contain_text("leaves erf outside")
        expect(opened.get_by_label("Overlay")).to_have_value("delegation")
        assert "erf" in marked(opened, "exported", "counterpart")
    assert_accessible(colleague)
    assert all(text in export(page, "View as SVG").decode() for text in ("left outside", "x.erf()"))

    page.go_back()
    line_is_in_sight(page, "self.table(tokens)")
    click(page, "exported", "embedding")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Node")
    page.keyboard.press("Escape")
    page.locator('[data-key="figure size"]').click()
    expect(page.locator(".panel header")).to_contain_text(f"{len(recording()[1]):,} bytes")
    expect(page.get_by_role("table", name="By weight").locator("tbody tr").first).to_contain_text("table.weight")


def test_slowest_line_is_one_click_away_and_the_tabs_fit_a_small_window(page, server):
    files = [("file", (name, dumped(name).read_bytes())) for name in ("heavy.fromnode", "heavy.etdp")]
    page.set_viewport_size({"width": 1024, "height": 768})
    visit(page, server, server.http.post("/api/models", files=files).json()["id"])
    page.get_by_role("button", name="slowest line").click()
    page.keyboard.press("S")
    line_is_in_sight(page, "self.wide(x)")
    page.get_by_role("searchbox").fill("conv")
    tabs = [tab.bounding_box() for tab in page.get_by_role("tab").all()]
    assert (len(tabs), len({tab["y"] for tab in tabs})) == (6, 1)
    assert max(tab["x"] + tab["width"] for tab in tabs) <= 1024


def test_findings_of_a_bare_pt2_fill_in_on_their_own(page, server):
    model = torch.nn.Sequential(Block(), Block()).eval()
    visit(page, server, server.upload(save(torch.export.export(model, (torch.ones(2, 64),)))))
    expect(page.locator('[data-kind="partition_break"]')).to_contain_text("leaves erf outside", timeout=120_000)
    expect(page.locator(".panel")).to_contain_text("Estimates")
    expect(page.locator(".completing")).to_be_hidden()


def test_line_keeps_the_layer_and_search_keeps_to_it(page, server, stack):
    visit(page, server, stack, "node=exported:linear_7")
    line_is_in_sight(page, "self.project(x)")
    expect(page.get_by_role("navigation", name="Call stack")).to_contain_text("h.7.project")
    pane(page, "source").get_by_text("x.erf()").first.click()
    assert in_sight(page, "exported", box(page, "exported", "erf_7"))
    page.keyboard.press("K")
    assert in_sight(page, "exported", box(page, "exported", "linear_7"))
    line = source_line(page).get_attribute("data-line")
    visit(page, server, stack, f"line=test_answers.py:{line}")
    assert "linear" in marked(page, "exported", "picked")

    searches = {"h.1 aten::erf": ["erf_1"], "project 7": ["linear_7", "h.7.project.weight", "h.7.project.bias"]}
    for query, names in searches.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator('[data-section$="in Exported"] .result strong')).to_have_text(names)
    page.keyboard.press("Escape")
    expect(page.locator(".found")).to_have_count(0)


def test_stage_as_text_is_traced_copied_and_in_the_link(page, server, stack):
    visit(page, server, stack, "node=exported:embedding")
    pane(page, "exported").get_by_role("button", name="Text").click()
    page.keyboard.press("T")
    ready(page)
    line = "aten.linear.default(erf_2, p_h_3_project_weight, p_h_3_project_bias) -> linear_3: f32[200, 64]"
    pane(page, "exported").get_by_text(line).click()
    for _ in range(2):
        ready(page)
        line_is_in_sight(page, "self.project(x)")
        expect(pane(page, "program").locator(".counterpart", has_text="FullyConnected")).to_be_in_viewport()
        expect(page.locator(".curves:has(.curve.traced)")).to_have_count(1)
        share(page)
        page.reload()
    pane(page, "exported").get_by_role("button", name="Copy").click()
    expect(page.locator(".toast")).to_contain_text("Text copied")
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert line in copied
    assert len(copied) == len(server.nodes(stack, "exported"))


def test_pasted_log_selects_its_line_and_stays_text(page, server, capfd):
    with fromnode.record(sources=True) as run:
        pte = device_errors.ship("kernel_failed").buffer
    with pytest.raises(RuntimeError) as raised:
        device_errors.run(pte, "kernel_failed")
    log = f"<img src=x> noise\n{capfd.readouterr().err}RuntimeError: {raised.value}\n"
    visit(page, server, server.upload(write_bundle(run.bundle())))
    paste(page, log)
    line_is_in_sight(page, "culprit: kernel_failed")
    expect(page.locator(".finding")).to_contain_text("aten::embedding.out")
    expect(page.locator(".pasted")).to_have_text(log.strip())
    assert marked(page, "exported", "counterpart") == {"embedding_1"}
    assert "noise" not in page.url

    paste(page, "Missing operator: [0] aten::embedding.out")
    expect(page.locator(".finding")).to_contain_text("2 lines could be meant")
    page.locator(".finding-line", has_text="self.words(x)").click()
    assert marked(page, "exported", "counterpart") == {"embedding"}
    paste(page, "nothing\nwent wrong")
    expect(page.locator(".panel")).to_contain_text("No known error")
    page.get_by_role("searchbox").fill(re.search(r"instruction (0:\d+)", log)[1])
    page.keyboard.press("Enter")
    line_is_in_sight(page, "culprit: kernel_failed")


@pytest.mark.usefixtures("server_may_go_away")
def test_pasted_error_is_retried_once_the_server_is_back(new_page, tmp_path):
    with Server(tmp_path, "--workers", 1) as own:
        page = new_page()
        visit(page, own, own.upload(recording()[0]))
        expect(page.locator(".headline")).to_be_visible()
        own.stop()
        paste(page, "Missing operator: [1] aten::erf.out")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        own.start()
        page.get_by_role("button", name="Retry").click()
        line_is_in_sight(page, "x.erf()")


def test_dropped_python_file_is_used_only_if_its_lines_match(page, server):
    visit(page, server, server.lowered(sample("buffers")), "node=exported:mul&source=on")
    line_is_in_sight(page, "return self.total * self.scale")
    expect(pane(page, "source")).to_contain_text("Only these lines were recorded")
    text, sent = Path(programs.__file__).read_bytes(), []
    page.on("request", lambda request: sent.append(request.method))
    drop(page, {"programs.py": b"\n" + text})
    expect(page.get_by_role("alert")).to_contain_text("is not the file that was exported")
    drop(page, {"programs.py": text})
    expect(pane(page, "source").locator(".idle", has_text="def forward").first).to_be_visible()
    line_is_in_sight(page, "return self.total * self.scale")
    expect(page.locator(".toast.error")).to_have_count(0)
    assert "POST" not in sent


def test_python_file_that_is_dropped_with_its_model_is_shown_and_not_sent(page, server):
    model_id, sent = server.lowered(sample("buffers")), []
    page.on("request", lambda request: sent.append(request.method))
    files = {"programs.py": Path(programs.__file__).read_bytes(), "model.pt2": sample("buffers")}
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
    for where in ("the start page", "another model's page"):
        if where == "the start page":
            choose_file(page, server, chosen)
        else:
            visit(page, server, server.upload(dumped("heavy.etrecord").read_bytes()))
            drop(page, files)
        expect(page.locator(".toast")).to_contain_text("Nothing was uploaded")
        expect(pane(page, "source").locator(".idle", has_text="def forward").first).to_be_visible()
        assert model_id in page.url
    assert sent.count("POST") == 2


def test_dead_link_takes_its_file_and_keeps_the_view(page, stalled):
    archive = variant_of(sample("conv"), "dead")
    model_id = stalled.upload(archive)
    stalled.http.delete(f"/api/models/{model_id}")
    page.goto(f"{stalled.url}/m/{model_id}#node=exported:relu")
    page.locator("[type=file]").set_input_files({"name": "a.pt2", "mimeType": "application/zip", "buffer": archive})
    expect(box(page, "exported", "relu")).to_have_class(re.compile("picked"))
    export(page, "Standalone HTML")
    expect(page.locator(".toast")).to_contain_text("lacks what is still being made: Edge")

    visit(page, stalled, FROZEN_MODEL, "depth=0")
    pane(page, "edge").locator('[data-module="proj"] .toggle').dblclick()
    expect(box(page, "edge", "aten_addmm_default")).to_be_visible()
    assert "open=proj" in share(page)
    assert stalled.http.get("/favicon.ico").is_success


def test_breaks_of_the_delegation_tab_are_those_of_the_findings(page, server):
    model = server.upload((STATIC / "examples/minilm-int8-embedding.fromnode").read_bytes())
    visit(page, server, model, "tab=delegation&line=modeling_bert.py:100")
    rows = page.get_by_role("table", name="Lines that break partitions").locator("tbody tr")
    breaks = [it for it in server.get(model, "/report")["findings"] if it["kind"] == "partition_break"]
    assert len(breaks) == 2
    for finding in breaks:
        row = rows.filter(has_text=finding["text"].partition(" leaves ")[0])
        expect(row.locator("td").nth(1)).to_have_text(re.search(r"in (\d+) of", finding["text"])[1])
    expect(pane(page, "source").locator('[data-line="100"] .figure').first).to_have_text("2")
    visit(page, server, model, "line=modeling_bert.py:316")
    expect(pane(page, "source").locator('[data-line="316"] .figure').first).to_have_text(re.compile(r"\(\d+\)"))
    # Only the class of the module around them says "BertIntermediate".
    page.get_by_role("searchbox").fill("BertIntermediate 3 op:linear")
    page.get_by_role("searchbox").press("Enter")
    assert len(marked(page, "exported", "found")) == 1
