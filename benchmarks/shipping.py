"""The costs of `fromnode run`, a 1 GiB .pte and the commands: python -m benchmarks.shipping [PART ...]"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.first_paint import peak_mebibytes
from benchmarks.models import CACHE
from fromnode.page.assets import STATIC
from tests.support.browser import choose_file, launch
from tests.support.server import Server

SCRIPTS = Path(__file__).parents[1] / "tests/scripts"
RUNS = int(os.environ.get("RUNS", 3))
STAMP = "print(time.time())"
LARGE_MODEL = """
import sys, torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
blocks = [layer for _ in range(64) for layer in (torch.nn.Linear(2048, 2048), torch.nn.LayerNorm(2048))]
program = torch.export.export(torch.nn.Sequential(*blocks).eval(), (torch.rand(1, 2048),))
with open(sys.argv[1], "wb") as file:
    to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch().write_to_file(file)
"""
LLAMA = """
import sys, torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from benchmarks.models import BUILDERS
model, tokens = BUILDERS["llama32"]()
program = torch.export.export(model.eval(), (tokens,))
with open(sys.argv[1], "wb") as file:
    to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch().write_to_file(file)
"""
UNKNOWN_TOKEN = """
import sys, torch
from executorch.runtime import Runtime
Runtime.get().load_program(sys.argv[1]).load_method("forward").execute([torch.full((1, 32), 5000)])
"""


def cost(*words: object) -> tuple[float, float]:
    """Seconds of CPU and peak mebibytes, on the first core."""
    command = ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), sys.executable, *words]
    process = subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, words
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_beside_bare(folder: Path) -> None:
    """The two take turns on one core, since a shared core's speed drifts by more than they differ."""
    for name in os.environ.get("SCRIPTS", "minilm resnet llama").split():
        script, recording = SCRIPTS / f"{name}.py", folder / f"{name}.fromnode"
        watched = "-m", "fromnode", "run", "--no-browser", "--no-trial", "-o", recording
        sides = [(script, folder / "bare.pte"), (*watched, script, folder / "watched.pte")]
        with ThreadPoolExecutor(2) as pool:
            pairs = [[*pool.map(lambda words: cost(*words), sides)] for _ in range(RUNS)]
        for at, what in enumerate(("s of CPU", "MiB")):
            runs = sorted((ours[at] / bare[at], ours[at], bare[at]) for bare, ours in pairs)
            ratio, ours_took, bare_took = runs[len(runs) // 2]
            print(
                f"{name}: {ours_took:.1f} {what} beside {bare_took:.1f}: {ratio:.2f} (at most 1.15),",
                f"{runs[0][0]:.2f} to {runs[-1][0]:.2f}",
                flush=True,
            )
        print(f"{name}: a recording of {recording.stat().st_size / 1024:,.0f} KiB", flush=True)


def trial(folder: Path) -> None:
    """From the script's last line to the end of the command, with the trial run and without."""
    script = folder / "timed.py"
    script.write_text(
        f"import runpy, time\nrunpy.run_path({str(SCRIPTS / 'minilm.py')!r}, run_name='__main__')\n{STAMP}"
    )
    scripts = []
    afterwards: dict[str, list[float]] = {"--no-trial": [], "--trial-seconds=30": []}
    for flag in [*afterwards] * RUNS:
        command = ["-m", "fromnode", "run", "--no-browser", flag, "-o", folder / "m.fromnode", script, folder / "m.pte"]
        started = time.time()
        result = subprocess.run([sys.executable, *map(str, command)], capture_output=True, check=True, text=True)
        assert ("It runs." in result.stderr) != (flag == "--no-trial"), result.stderr
        afterwards[flag].append(time.time() - (ended := float(result.stdout.split()[-1])))
        scripts.append(ended - started)
    without, with_it, own = map(statistics.median, (*afterwards.values(), scripts))
    added = with_it - without
    print(f"the trial adds {added:.1f} s to a script of {own:.1f} s: {added / own:.3f} (at most 0.1)")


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
                runs.append((seconds, peak_mebibytes(psutil.Process(server.process.pid))))
    for label, values in zip(
        ("s to the screen (under 1)", "MiB in the server (under 200)"), zip(*runs, strict=True), strict=True
    ):
        print(
            f"{pte.stat().st_size / 2**20:,.0f} MiB: {statistics.median(values):.2f} {label},",
            f"{min(values):.2f} to {max(values):.2f}",
        )


def llama_recording(folder: Path) -> Path:
    """With its .pte beside it."""
    recording = CACHE / "llama32.fromnode"
    if not recording.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        script = folder / "llama.py"
        script.write_text(f"import sys; sys.path.append({str(SCRIPTS.parents[1])!r}){LLAMA}")
        cost("-m", "fromnode", "run", "--no-browser", "-o", recording, script, recording.with_suffix(".pte"))
    return recording


def timed(what: str, ask: Callable[[], bytes], expected: bytes) -> None:
    seconds = []
    for _ in range(RUNS):
        started = time.monotonic()
        assert expected in ask()
        seconds.append(time.monotonic() - started)
    print(f"{what}: {statistics.median(seconds):.2f} s (under 0.5), {min(seconds):.2f} to {max(seconds):.2f}")


def explain(folder: Path) -> None:
    recording = llama_recording(folder)
    failing = [sys.executable, "-c", UNKNOWN_TOKEN, str(recording.with_suffix(".pte"))]
    log = subprocess.run(failing, capture_output=True, check=False).stderr
    noisy = b"12-25 10:00:00.001  4242  4242 I ActivityManager: nothing to report\n" * 1_500_000 + log
    with Server(folder / "store") as server:
        route = f"/api/models/{server.upload(recording.read_bytes())}/explain"
        command = [sys.executable, "-m", "fromnode", "explain", str(recording), "--json"]
        ways: dict[str, Callable[[], bytes]] = {
            "the server": lambda: server.http.post(route, files={"file": log}).content,
            "the server, in 100 MiB of log": lambda: server.http.post(route, files={"file": noisy}).content,
            "the command": lambda: subprocess.run(command, input=log, capture_output=True, check=True).stdout,
        }
        for way, ask in ways.items():
            timed(f"explain through {way}", ask, b"embed_tokens")


def _printed(command: list[str]) -> bytes:
    return subprocess.check_output(command)


def commands(_folder: Path) -> None:
    recording, log = (STATIC / f"examples/minilm.{it}" for it in ("fromnode", "log"))
    for words in (("explain", recording, log), ("report", recording), ("profile", recording)):
        command = [sys.executable, "-m", "fromnode", *map(str, words)]
        timed(f"{words[0]} on MiniLM", functools.partial(_printed, command), b"modeling_bert.py")


PARTS = {"run": run_beside_bare, "trial": trial, "pte": large_pte, "explain": explain, "commands": commands}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=CACHE.parent) as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
