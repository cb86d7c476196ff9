import base64
import csv
import gzip
import io
import json
import re
import struct
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from fromnode.page.assets import STATIC
from tests.support.archives import edited, nodes_of, sample
from tests.support.browser import (
    FROZEN_MODEL,
    box,
    choose_file,
    click,
    export,
    marked,
    open_standalone,
    pane,
    ready,
    settle,
    share,
    visit,
)

HOMES = ["/home/secret/work", "/Users/secret", "C:\\Users\\secret\\work", "/mnt/disk/home/secret"]


def screen(page):
    settle(page)
    return page.evaluate("""() => [...document.querySelectorAll(".box")].flatMap((box) => {
        const { x, y } = box.getBoundingClientRect();
        return y > 80 && y < 800 ? [[box.dataset.node ?? box.dataset.module, box.className.baseVal, x, y]] : [];
    })""")


def assert_same_screen(first, second):
    assert [entry[:2] for entry in first] == [entry[:2] for entry in second]
    assert [at for entry in first for at in entry[2:]] == pytest.approx([at for e in second for at in e[2:]], abs=2)


def test_link_opens_the_exact_view(page, new_page, server, llama, tmp_path):
    visit(page, server, llama, "node=edge:aten_mm_default_9")
    page.get_by_label("Stage in the left pane").select_option("edge")
    page.get_by_label("Stage in the right pane").select_option("exported")
    page.get_by_label("Overlay").select_option("changes")
    page.get_by_role("searchbox").fill("view")
    settle(page)
    pane(page, "edge").get_by_label("Zoom out").click()
    page.mouse.move(20, 400)
    page.mouse.wheel(0, 230)
    seen = screen(page)
    colleague = new_page()
    colleague.goto(share(page))
    ready(colleague)
    assert_same_screen(seen, screen(colleague))
    expect(colleague.get_by_role("searchbox")).to_have_value("view")

    expect(page.locator(".toast")).to_contain_text("only on this machine")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the standalone file").click()
    assert_same_screen(seen, screen(open_standalone(new_page, download.value.path().read_bytes(), tmp_path)))


@pytest.mark.parametrize("keys", ["", "&leftText=1&rightText=1"])
def test_selection_at_the_top_of_a_large_window_is_in_sight_in_a_small_one(page, new_page, server, llama, keys):
    page.set_viewport_size({"width": 1920, "height": 1400})
    visit(page, server, llama, f"node=edge:aten_mm_default_9{keys}")
    picked = '[data-stage="edge"] .picked[data-node="aten_mm_default_9"]'
    page.locator(picked).hover()
    page.mouse.wheel(0, page.locator(picked).bounding_box()["y"] - 200)
    page.wait_for_function("it => document.querySelector(it).getBoundingClientRect().y < 210", arg=picked)
    colleague = new_page()
    colleague.set_viewport_size({"width": 1280, "height": 640})
    colleague.goto(share(page))
    ready(colleague)
    expect(colleague.locator(picked)).to_be_in_viewport(ratio=0.3)


def test_back_and_forward(page, server):
    visit(page, server, server.lowered(sample("conv")), "tab=changes")
    click(page, "exported", "conv2d")
    click(page, "exported", "relu")
    page.go_back()
    assert marked(page, "exported", "picked") == {"conv2d"}
    page.go_back()
    assert marked(page, "exported", "picked") == set()
    page.go_forward()
    assert marked(page, "edge", "counterpart") == {"aten_convolution_default"}


@pytest.mark.parametrize("reloaded", [False, True])
def test_back_and_forward_between_the_start_page_and_a_model(page, stalled, reloaded):
    choose_file(page, stalled, STATIC / "examples/cond.pt2")
    ready(page)
    if reloaded:
        page.reload()
        ready(page)
    page.go_back()
    expect(page.locator(".drop-zone")).to_be_visible()
    assert page.url == f"{stalled.url}/"
    page.go_forward()
    ready(page)
    assert share(page).startswith(f"{stalled.url}/m/{FROZEN_MODEL}")


def test_stale_link_opens_and_says_what_was_dropped(page, server):
    fragment = "node=edge:gone&node=exported:relu&depth=x&search=%E0%A4&right=nope&v=7"
    visit(page, server, server.lowered(sample("conv")), fragment)
    assert marked(page, "exported", "picked") == {"relu"}
    for part in ("edge:gone", "depth", "search", "version (7)", "stage nope"):
        expect(page.locator(".toast")).to_contain_text(part)


@pytest.fixture(scope="module")
def hostile(server):
    def plant(program):
        for node, home in zip(nodes_of(program), HOMES, strict=True):
            node["metadata"]["stack_trace"] = f'File "{home}/net.py", line 3, in f\n    </script><img src=x>'
        nodes_of(program)[0]["metadata"]["nn_module_stack"] = "L__self__,,Net;k,=1+1 <i>\x07,Conv"

    return server.lowered(edited(sample("conv"), plant), "<img src=x>.pt2")


def test_links_are_exported_as_data(page, server, hostile):
    visit(page, server, hostile)
    wanted = server.links(hostile)
    text = export(page, "Links as CSV").decode("utf-8-sig")
    for rows in (list(csv.DictReader(io.StringIO(text))), json.loads(export(page, "Links as JSON"))["links"]):
        assert [{key: row[key] for key in ("node", "origin", "evidence")} for row in rows] == wanted
        assert "secret" not in str(rows) and {row["source"] for row in rows} >= {f"({n})/net.py:3" for n in (1, 2)}
    assert "'=1+1" in text


def test_view_is_exported_as_a_picture(page, server, hostile):
    visit(page, server, hostile, "node=exported:batch_norm")
    picture = ElementTree.fromstring(export(page, "View as SVG"))
    assert {"Exported", "Edge", "batch_norm", "convolution"} <= {part.text for part in picture.iter()}
    curves = [part for part in picture.iter() if part.get("class") == "curve traced"]
    assert [curve.get("stroke") for curve in curves] == ["rgb(217, 100, 10)"] * 2
    png = export(page, "View as PNG")
    assert struct.unpack(">II", png[16:24]) == tuple(2 * int(picture.get(side)) for side in ("width", "height"))


def test_standalone_file_holds_no_home_and_runs_no_markup(page, new_page, server, hostile, tmp_path):
    visit(page, server, hostile, "node=exported:conv2d")
    html = export(page, "Standalone HTML")
    saved = json.loads(re.search(rb'id="saved">(.*?)</script>', html)[1])
    documents = b"".join(gzip.decompress(base64.b64decode(packed)) for packed in saved["documents"].values())
    assert b"secret" not in documents + html and b"net.py" in documents
    offline = open_standalone(new_page, html, tmp_path)
    expect(offline.locator(".panel")).to_contain_text("</script><img src=x>")
    expect(offline.locator("img")).to_have_count(0)
    click(offline, "edge", "aten_relu_default")
    expect(box(offline, "exported", "relu")).to_have_class(re.compile("counterpart"))
