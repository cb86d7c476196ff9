"""`fromnode run` beside the bare script, and a 1 GB .pte on screen: python -m benchmarks.shipping [run] [pte]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.first_paint import peak_megabytes
from benchmarks.models import CACHE
from tests.support.browser import choose_file, launch
from tests.support.server import Server

SCRIPTS = Path(__file__).parents[1] / "tests/scripts"
RUNS = int(os.environ.get("RUNS", 3))
LARGE_MODEL = """
import sys, torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
blocks = [layer for _ in range(64) for layer in (torch.nn.Linear(2048, 2048), torch.nn.LayerNorm(2048))]
program = torch.export.export(torch.nn.Sequential(*blocks).eval(), (torch.rand(1, 2048),))
with open(sys.argv[1], "wb") as file:
    to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch().write_to_file(file)
"""


def cost(*words: object) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and peak megabytes."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, words)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, words
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def run_beside_bare(folder: Path) -> None:
    for name in os.environ.get("SCRIPTS", "minilm resnet llama").split():
        script = SCRIPTS / f"{name}.py", folder / f"{name}.pte"
        watched = "-m", "fromnode", "run", "--no-browser", "-o", folder / "recording"
        pairs = [(cost(*script), cost(*watched, *script)) for _ in range(RUNS)]
        for at, what in enumerate(("s", "s of CPU", "MB")):
            bare, ours = (statistics.median(pair[side][at] for pair in pairs) for side in (0, 1))
            print(f"{name}: {ours:.1f} {what} beside {bare:.1f}: {ours / bare:.2f} (at most 1.25)", flush=True)


def large_pte(folder: Path) -> None:
    pte = CACHE / "large.pte"
    if not pte.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        cost("-c", LARGE_MODEL, folder / "large.pte")
        (folder / "large.pte").rename(pte)
    runs = []
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for number in range(RUNS):
            with Server(folder / str(number)) as server, browser.new_page() as page:
                choose_file(page, server, pte)
                page.wait_for_function("() => performance.getEntriesByName('painted program').length")
                seconds = page.evaluate("performance.measure('paint', 'dropped', 'painted program').duration") / 1000
                runs.append((seconds, peak_megabytes(psutil.Process(server.process.pid))))
    for label, values in zip(
        ("s to the screen (under 1)", "MB in the server (under 200)"), zip(*runs, strict=True), strict=True
    ):
        print(
            f"{pte.stat().st_size / 1e9:.2f} GB: {statistics.median(values):.2f} {label},",
            f"{min(values):.2f} to {max(values):.2f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=CACHE.parent) as scratch:
        for part in sys.argv[1:] or ("run", "pte"):
            {"run": run_beside_bare, "pte": large_pte}[part](Path(scratch))
