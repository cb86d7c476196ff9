"""The viewer on the 126-layer Llama: python -m benchmarks.viewer"""

import statistics
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.models import CACHE, model_file
from tests.support.browser import launch, pane, settle, visit
from tests.support.server import Server

RUNS = 5
PROBES = (Path(__file__).parent / "viewer.js").read_text()


def _click_milliseconds(page: Page, stage: str, index: int, targets: str = ".node:not(.picked) > .title") -> float:
    area = pane(page, stage).locator(".area").bounding_box()
    boxes = [node.bounding_box() for node in pane(page, stage).locator(targets).all()]
    assert area
    seen = [box for box in boxes if box and area["y"] + 20 < box["y"] < area["y"] + area["height"] - 60]
    seen = [box for box in seen if area["x"] <= box["x"] < area["x"] + area["width"] - 60]
    target = seen[index % len(seen)]
    page.evaluate("() => void (window.highlighted = probes.nextHighlight())")
    page.mouse.click(target["x"] + 3, target["y"] + 5)
    milliseconds = float(page.evaluate("window.highlighted"))
    settle(page)
    return milliseconds


def _first_view(page: Page) -> list[float]:
    first = "stage => performance.measure('first', `arrived ${stage}`, `painted ${stage}`).duration"
    return [max(page.evaluate(first, stage) for stage in ("exported", "edge"))]


def measure_text(page: Page, server: Server, model_id: str) -> dict[str, list[float]]:
    visit(page, server, model_id, "leftText=1&rightText=1&node=edge:aten_mm_default_700")
    page.evaluate(PROBES)
    return {
        "as text: JSON to first view, ms (under 1,000)": _first_view(page),
        "as text: click to highlight, ms (under 100)": [
            _click_milliseconds(page, stage, index, "[data-row]:not(.picked, .counterpart) code")
            for index in range(3)
            for stage in ("edge", "exported")
        ],
        "as text: 95th percentile frame, ms (under 33)": [
            statistics.quantiles(page.evaluate("probes.scroll()"), n=20)[-1]
        ],
    }


def measure(page: Page, server: Server, model_id: str) -> dict[str, list[float]]:
    visit(page, server, model_id)
    found = {"JSON to first view, ms (under 1,000)": _first_view(page)}
    visit(page, server, model_id, "node=edge:aten_mm_default_700")
    page.evaluate(PROBES)
    found["expand everything, both panes, ms (at most 450)"] = [page.evaluate("probes.expandAll()")]
    settle(page)
    found["click to highlight, all expanded, ms (under 100)"] = [
        _click_milliseconds(page, stage, index) for index in range(3) for stage in ("edge", "exported")
    ]
    for label, zooms in (("at full size", 0), ("at the smallest zoom that has text", 4), ("far out", 12)):
        for _ in range(zooms):
            pane(page, "edge").get_by_label("Zoom out").click()
        frames = page.evaluate("probes.pan()")
        found[f"95th percentile frame, panning {label}, ms (under 33)"] = [statistics.quantiles(frames, n=20)[-1]]
    for shape, ratio in page.evaluate("id => probes.growth(id)", model_id).items():
        found[f"layout time for ten times the nodes, {shape} (at most 15)"] = [ratio]
    return found


if __name__ == "__main__":
    with Server(CACHE / "data") as running, sync_playwright() as playwright:
        llama = running.lowered(model_file("llama126").read_bytes(), seconds=900)
        browser = launch(playwright)
        runs = []
        for _ in range(RUNS):
            with browser.new_page(viewport={"width": 1920, "height": 1080}) as opened:
                runs.append(measure(opened, running, llama) | measure_text(opened, running, llama))
    for name in runs[0]:
        values = [value for run in runs for value in run[name]]
        print(f"{name}: median {statistics.median(values):.1f}, {min(values):.1f} to {max(values):.1f}")
