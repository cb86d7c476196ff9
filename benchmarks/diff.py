"""How quickly two builds are compared, and how far its times can be believed: python -m benchmarks.diff [PART ...]"""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.models import CACHE

SCRIPTS = Path(__file__).parents[1] / "tests/scripts"
TRIES = 20
LAYERS = """
import sys, torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
for count in (10, 11):
    layers = torch.nn.Sequential(*(it for _ in range(count) for it in (torch.nn.Linear(256, 256), torch.nn.ReLU())))
    program = torch.export.export(layers.eval(), (torch.rand(128, 256),))
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    open(f"{sys.argv[1]}/layers{count}.pte", "wb").write(edge.to_executorch().buffer)
"""


def recording(attention: str, layers: int) -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / f"{attention}{layers}.fromnode"
    if not path.exists():
        words = [
            "run",
            "--no-browser",
            "-o",
            path,
            SCRIPTS / "attention.py",
            path.with_suffix(".pte"),
            attention,
            layers,
        ]
        subprocess.run([sys.executable, "-m", "fromnode", *map(str, words)], check=True, capture_output=True)
    return path


def speed() -> None:
    """The whole command, on a Llama with eager attention and with SDPA, so that every layer differs."""
    for layers in (8, 32):
        command = [sys.executable, "-m", "fromnode", "diff", *(str(recording(it, layers)) for it in ("eager", "sdpa"))]
        seconds = []
        for _ in range(7):
            started = time.monotonic()
            assert b"scaled_dot_product_attention" in subprocess.check_output(command)
            seconds.append(time.monotonic() - started)
        print(
            f"{layers} layers: {statistics.median(seconds):.2f} s, {min(seconds):.2f} to {max(seconds):.2f}", flush=True
        )


@contextlib.contextmanager
def a_busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def noise() -> None:
    """Eleven equal layers in place of ten are the planted tenth."""
    from fromnode.local import Local
    from fromnode_graphs.capture.trials.two_files import measuring

    ten, eleven = CACHE / "layers10.pte", CACHE / "layers11.pte"
    if not eleven.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, "-c", LAYERS, str(CACHE)], check=True, capture_output=True)
    for load, surroundings in (("", contextlib.nullcontext), (", with a busy core", a_busy_core)):
        for what, other in (("against itself", ten), ("with a tenth more work", eleven)):
            with surroundings(), measuring([[ten], [other]]) as measure:
                times = [it for _ in range(TRIES) if (it := Local([ten]).diff(Local([other]), measure).methods[0].time)]
            shares = [it.ms[1] / it.ms[0] - 1 for it in times]
            found = sum(not it.is_noise for it in times)
            print(
                f"{what}{load}: a difference in {found} of {len(times)}, {min(shares):+.1%} to {max(shares):+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    for part in [it for it in (speed, noise) if it.__name__ in sys.argv[1:]] or (speed, noise):
        part()
