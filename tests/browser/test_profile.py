"""An ETDump in the page."""

import json
import statistics

from playwright.sync_api import expect

from tests.support.browser import box, choose_file, export, marked, open_standalone, ready
from tests.support.dumps import dumped, inspected

DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def drop(page, name, content):
    page.evaluate(DROP, [name, list(content)])


def test_dump_gives_tables_overlay_and_timeline_and_a_second_stands_beside_it(page, new_page, server, tmp_path):
    (events,) = inspected(dumped("heavy.json"))
    runs = events[-1]["ms"]
    convolution = next(it["ms"] for it in events if it["name"].startswith("Convolution"))
    heavy_ms = f"{convolution[runs.index(statistics.median(runs))]:.2f}"
    # With its .pte it is a model that no other test adds dumps to.
    choose_file(page, server, [dumped(name) for name in ("heavy.etdp", "heavy.fromnode", "heavy.pte")])
    ready(page)
    top = page.get_by_role("table", name="Time by line").locator("tbody tr").first
    expect(top).to_contain_text("x = self.wide(x)" + heavy_ms)
    expect(box(page, "exported", "conv2d_1")).to_contain_text(f"{heavy_ms} ms")
    page.locator(".span", has_text="erf").click()
    expect(box(page, "program", "1")).to_be_visible()
    assert marked(page, "exported", "counterpart") == {"erf"}
    page.get_by_role("button", name="Module", exact=True).click()
    page.get_by_role("table", name="Time by module").get_by_role("button", name="wide").click()
    assert marked(page, "exported", "counterpart") == {"conv2d_1"}

    drop(page, "other.csv", dumped("mixed.etdp").read_bytes())
    expect(page.get_by_role("alert")).to_contain_text("of another program")
    drop(page, "<b>second.txt", dumped("both.etdp").read_bytes())
    expect(page.get_by_role("heading", name="in <b>second.txt")).to_contain_text("B: ")
    expect(page.get_by_role("table", name="side by side").get_by_role("row", name="wide")).to_contain_text(heavy_ms)
    expect(page.get_by_role("img", name="Timeline")).to_have_count(3)

    saved = open_standalone(new_page, export(page, "Standalone HTML"), tmp_path)
    with saved.expect_download() as download:
        saved.get_by_role("button", name="Export Chrome trace").click()
    names = [it["name"] for it in json.loads(download.value.path().read_text())["traceEvents"]]
    assert "aten::erf.out at heavy.py:26" in names
    page.get_by_role("button", name="Remove A").click()
    expect(page.get_by_role("img", name="Timeline")).to_have_count(2)
