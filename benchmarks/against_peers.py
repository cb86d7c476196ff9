"""fromnode beside Netron, Model Explorer and a stock script, interleaved in one run: make bench"""

import argparse
import math
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from benchmarks.contenders import Fromnode, ModelExplorer, Netron, NothingDrawnError, PeakMemory, Tab, Viewer
from benchmarks.models import model_file
from fromnode.page.assets import STATIC
from fromnode.storage.weightless import without_weights
from tests.support.browser import launch

MODELS = ("resnet50", "gpt2", "llama32", "llama126")

samples: defaultdict[str, list[float]] = defaultdict(list)
failures: dict[str, str] = {}


def note(name: str, value: float) -> None:
    samples[name].append(value)
    print(f"  {name}: {value:.3f}", file=sys.stderr, flush=True)


def time_viewer(kind: type[Viewer], browser: Browser, model: str) -> None:
    name = f"{model}, {kind.name}"
    try:
        with kind() as viewer:
            note(f"{name}, drawn, cold (s)", viewer.draw(browser, model_file(model))[1])
            if isinstance(viewer, Fromnode):
                warm_up(viewer)
            note(f"{name}, drawn, warm (s)", viewer.draw(browser, model_file(model))[0])
            note(f"{name}, server's largest process (MB)", viewer.memory.stop())
    except NothingDrawnError as error:
        failures[name] = str(error)


def lower(server: Fromnode, path: Path, meanwhile: Callable[[], object] = lambda: time.sleep(0.05)) -> tuple[str, int]:
    """The model's id and its number of edge nodes, once the links have arrived."""
    model = server.http.post("/api/models", files={"file": without_weights(path)}).json()
    route = f"/api/models/{model['id']}"
    while (edge := server.http.get(route).json()["stages"][1])["status"] != "ready":
        if edge["status"] == "failed":
            raise NothingDrawnError(edge["error"])
        meanwhile()
    return model["id"], len({link["node"] for link in server.http.get(f"{route}/links").json()["links"]})


def warm_up(server: Fromnode) -> None:
    server.forget()
    lower(server, STATIC / "examples/conv_net.pt2")


def lineage_percentile(server: Fromnode, model_id: str, busy: bool) -> float:
    nodes = [node["id"] for node in server.http.get(f"/api/models/{model_id}/stages/edge/graph").json()["nodes"]]
    rng = random.Random(0)
    times: list[float] = []

    def ask() -> None:
        start = time.monotonic()
        server.http.get(
            f"/api/models/{model_id}/lineage", params={"stage": "edge", "node": rng.choice(nodes)}
        ).raise_for_status()
        times.append(1000 * (time.monotonic() - start))

    if busy:
        lower(server, model_file("gpt2"), ask)
    while not busy and len(times) < 300:
        ask()
    return statistics.quantiles(times, n=20)[-1]


def time_lowering(browser: Browser, model: str) -> None:
    start = time.monotonic()
    command = [sys.executable, "-m", "benchmarks.stock", str(model_file(model))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as stock:
        memory = PeakMemory(stock.pid)
        seconds, nodes = stock.communicate()[0].split()
    note(f"{model}, stock, lowered, cold (s)", time.monotonic() - start)
    note(f"{model}, stock, lowered, warm (s)", float(seconds))
    note(f"{model}, stock, lowering (MB)", memory.stop())

    with Fromnode() as server:
        lower(server, model_file(model))
        note(f"{model}, fromnode, lowered, cold (s)", time.monotonic() - server.started)
        server.forget()
        start = time.monotonic()
        model_id, linked = lower(server, model_file(model))
        if linked != int(nodes):
            raise NothingDrawnError(f"{linked} nodes are linked, but stock makes {nodes}")
        note(f"{model}, fromnode, lowered, warm (s)", time.monotonic() - start)
        note(f"{model}, fromnode, lowering (MB)", server.memory.stop())
        if model == "gpt2":
            with browser.new_page() as page:
                tab = Tab(page)
                tab.watch("""document.querySelectorAll('[data-state="ready"]:has(.box)').length === 2""")
                start = time.monotonic()
                page.goto(f"{server.url}/m/{model_id}#node=edge:aten_addmm_default_4", wait_until="commit")
                tab.wait()
                note("gpt2, shared link (s)", time.monotonic() - start)
        if model == "llama126":
            note("lineage, 95th percentile (ms)", lineage_percentile(server, model_id, busy=False))
            note("lineage while lowering, 95th percentile (ms)", lineage_percentile(server, model_id, busy=True))


def time_command_and_weights(browser: Browser) -> None:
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
        warm_up(server)
        for model in ("small-weights", "large-weights", "large-weights", "small-weights"):
            warm_up(server)
            note(f"{model}, drawn (s)", server.draw(browser, model_file(model))[0])


def median(name: str) -> float:
    return statistics.median(samples.get(name) or [float("nan")])


def targets() -> list[tuple[str, float, str, float]]:
    def drawn(model: str, who: str) -> float:
        return median(f"{model}, {who}, drawn, warm (s)")

    def lowered(model: str, who: str = "fromnode") -> float:
        return median(f"{model}, {who}, lowered, warm (s)")

    peers = [
        drawn("llama126", peer.name) for peer in (Netron, ModelExplorer) if f"llama126, {peer.name}" not in failures
    ]
    return [
        (
            "GPT-2 drawn, times as fast as Model Explorer",
            drawn("gpt2", "Model Explorer") / drawn("gpt2", "fromnode"),
            ">=",
            10,
        ),
        ("GPT-2 drawn, times as fast as Netron", drawn("gpt2", "Netron") / drawn("gpt2", "fromnode"), ">=", 2),
        (
            "Ten times the weights, time ratio",
            median("large-weights, drawn (s)") / median("small-weights, drawn (s)"),
            "<=",
            1.1,
        ),
        (
            "126 layers drawn, times as fast as the faster peer",
            min(peers, default=float("nan")) / drawn("llama126", "fromnode"),
            ">=",
            10,
        ),
        ("GPT-2 lowered and linked, share of stock", lowered("gpt2") / lowered("gpt2", "stock"), "<=", 0.7),
        (
            "126 layers lowered and linked, share of stock",
            lowered("llama126") / lowered("llama126", "stock"),
            "<=",
            0.5,
        ),
        ("Growth from 32 to 126 layers", lowered("llama126") / lowered("llama32"), "<=", 4.5),
        (
            "Memory of lowering GPT-2, share of stock",
            median("gpt2, fromnode, lowering (MB)") / median("gpt2, stock, lowering (MB)"),
            "<=",
            0.5,
        ),
        (
            "Command to drawn graph, share of import torch",
            median("gpt2, command to drawn graph (s)") / median("import torch (s)"),
            "<=",
            1,
        ),
        ("Lineage, 95th percentile, ms", median("lineage, 95th percentile (ms)"), "<=", 20),
        ("The same while lowering, ms", median("lineage while lowering, 95th percentile (ms)"), "<=", 100),
        ("Shared link to GPT-2, s", median("gpt2, shared link (s)"), "<=", 0.5),
    ]


def report() -> None:
    for name, values in sorted(samples.items()):
        print(f"{name}: {median(name):.3g} ({min(values):.3g} to {max(values):.3g}, n={len(values)})")
    for name, reason in failures.items():
        print(f"{name}: FAILS: {reason}")
    for name, value, sign, bound in targets():
        met = value >= bound if sign == ">=" else value <= bound
        verdict = "not measured" if math.isnan(value) else "met" if met else "MISSED"
        print(f"{name}: {value:.3g}, target {sign} {bound}: {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--llama-runs", type=int, default=3, help="for the two Llamas, which take some ten minutes a run"
    )
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    options: Any = parser.parse_args()
    subprocess.run([sys.executable, "-m", "benchmarks.models"], check=True, capture_output=True)
    with sync_playwright() as playwright:
        browser = launch(
            playwright, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-unsafe-swiftshader"
        )
        for run in range(options.runs):
            time_command_and_weights(browser)
            for model in options.models:
                if not model.startswith("llama") or run < options.llama_runs:
                    for kind in (Fromnode, Netron, ModelExplorer):
                        time_viewer(kind, browser, model)
                    time_lowering(browser, model)
    report()


if __name__ == "__main__":
    main()
