"""From a file or a link to a drawn graph, beside Netron and Model Explorer."""

import math
import subprocess
import sys
import time
from collections.abc import Iterator

from playwright.sync_api import Browser

from benchmarks.contenders import Fromnode, ModelExplorer, Netron, NothingDrawnError, Tab, Viewer
from benchmarks.figures import Target, failures, median, note
from benchmarks.models import model_file

MODELS = ("resnet50", "gpt2", "llama32", "llama126")
_BOTH_PANES = """document.querySelectorAll('[data-state="ready"]:has(.box)').length === 2"""
_START_PAGE = "!!document.querySelector('.drop-zone')"


def _time_viewer(kind: type[Viewer], browser: Browser, model: str) -> None:
    name = f"{model}, {kind.name}"
    if name in failures:
        return
    try:
        with kind() as viewer:
            note(f"{name}, drawn, cold (s)", viewer.draw(browser, model_file(model))[1])
            if isinstance(viewer, Fromnode):
                viewer.warm_up()
            note(f"{name}, drawn, warm (s)", viewer.draw(browser, model_file(model))[0])
            note(f"{name}, server's largest process (MiB)", viewer.memory.stop())
    except NothingDrawnError as error:
        failures[name] = str(error)


def _load(browser: Browser, url: str, done: str) -> float:
    """In a fresh profile, with nothing in its cache."""
    with browser.new_page() as page:
        tab = Tab(page)
        tab.watch(done)
        start = time.monotonic()
        page.goto(url, wait_until="commit")
        tab.wait()
        return time.monotonic() - start


def _time_link(browser: Browser) -> None:
    with Fromnode() as server:
        link = f"{server.url}/m/{server.lower(model_file('gpt2'))}#node=edge:aten_addmm_default_4"
        # Only the server is warm after this.
        _load(browser, link, _BOTH_PANES)
        for _ in range(3):
            note("start page (s)", _load(browser, server.url, _START_PAGE))
            note("gpt2, shared link (s)", _load(browser, link, _BOTH_PANES))


def _time_command_and_weights(browser: Browser) -> None:
    start = time.monotonic()
    subprocess.run([sys.executable, "-c", "import torch, os; os._exit(0)"], check=True)
    note("import torch (s)", time.monotonic() - start)
    with browser.new_page() as page:
        tab = Tab(page)
        tab.watch(Fromnode.drawn)
        with Fromnode(str(model_file("gpt2"))) as server:
            page.goto(next(line for line in server.process.stdout if "/m/" in line).strip(), wait_until="commit")
            tab.wait()
            note("gpt2, command to drawn graph (s)", time.monotonic() - server.started)
    with Fromnode() as server:
        for model in ("small-weights", "large-weights", "large-weights", "small-weights"):
            server.warm_up()
            note(f"{model}, drawn (s)", server.draw(browser, model_file(model))[0])


def run_once(browser: Browser) -> None:
    _time_command_and_weights(browser)
    _time_link(browser)
    for model in MODELS:
        for kind in (Fromnode, Netron, ModelExplorer):
            _time_viewer(kind, browser, model)


def targets() -> Iterator[Target]:
    def lead(model: str, peer: type[Viewer]) -> float:
        return median(f"{model}, {peer.name}, drawn, warm (s)") / median(f"{model}, fromnode, drawn, warm (s)")

    leads = [lead("llama126", peer) for peer in (Netron, ModelExplorer) if f"llama126, {peer.name}" not in failures]
    weights = median("large-weights, drawn (s)") / median("small-weights, drawn (s)")
    command = median("gpt2, command to drawn graph (s)") / median("import torch (s)")
    link = median("gpt2, shared link (s)") / median("start page (s)")
    yield Target("GPT-2 drawn, times as fast as Model Explorer", lead("gpt2", ModelExplorer), ">=", 10)
    yield Target("GPT-2 drawn, times as fast as Netron", lead("gpt2", Netron), ">=", 2)
    yield Target("126 layers drawn, times as fast as the faster peer", min(leads, default=math.nan), ">=", 10)
    yield Target("Ten times the weights, time ratio", weights, "<=", 1.1)
    yield Target("Command to drawn graph, share of import torch", command, "<=", 1)
    yield Target("Shared link to GPT-2, times the start page", link, "<=", 1.5)
