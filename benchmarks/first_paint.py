"""From the drop of GPT-2 to its exported graph on screen: python -m benchmarks.first_paint"""

import statistics
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.models import model_file
from tests.support.browser import choose_file, launch, ready
from tests.support.server import Server

RUNS = 5
COUNT_UPLOAD = """
const send = window.fetch;
window.fetch = async (url, options) => {
    const response = send(url, options);
    if (options?.body) window.sent = (await new Response(options.body).blob()).size;
    return response;
};
"""


def peak_mebibytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(browser: Browser) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, browser.new_page() as page:
        page.add_init_script(COUNT_UPLOAD)
        choose_file(page, server, model_file("gpt2"))
        ready(page)
        seconds = page.evaluate("performance.measure('paint', 'dropped', 'painted exported').duration") / 1000
        model_id = server.upload(model_file("gpt2").open("rb"))
        server.links(model_id)
        server.nodes(model_id, "edge")
        return seconds, page.evaluate("window.sent") / 2**20, peak_mebibytes(psutil.Process(server.process.pid))


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        runs = [measure(chromium) for _ in range(RUNS)]
    labels = ("drop to exported graph, s (under 1)", "sent, MiB (under 2)", "server's peak memory, MiB (under 200)")
    for label, values in zip(labels, zip(*runs, strict=True), strict=True):
        print(f"{label}: median {statistics.median(values):.3f}, {min(values):.3f} to {max(values):.3f}")
