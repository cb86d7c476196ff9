"""A server under a memory cap meets hostile input, and the largest of each kind: python -m benchmarks.limits"""

import contextlib
import itertools
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx
import psutil

from fromnode_graphs import limits
from tests.support import large
from tests.support.archives import zipped
from tests.support.server import Server, frozen_worker

SERVER_CAP = 512 * limits.MIB
LLAMA_NODE_BYTES = 1650
MIB = 2**20


@dataclass
class Cost:
    status: int
    """0 if no answer came."""
    seconds: float
    cpu_seconds: float
    peak_mib: float
    """Of the server and its readers together, above what the server had before."""
    kept_mib: float


class Bench:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.missed: list[str] = []
        self._process = psutil.Process(server.process.pid)
        # Only the soft limit, so that a reader can set its own.
        self._process.rlimit(resource.RLIMIT_DATA, (SERVER_CAP, resource.RLIM_INFINITY))

    def memory(self) -> float:
        return self._process.memory_info().rss / MIB

    def _with_readers(self) -> float:
        total = self.memory()
        for child in self._process.children():
            with contextlib.suppress(psutil.Error):
                # Until it has started its own program, a child shows the server's memory.
                if "fromnode.capped.child" in child.cmdline():
                    total += child.memory_info().rss / MIB
        return total

    def cost(self, request: Callable[[], Any]) -> Cost:
        before = peak = self.memory()
        cpu, started = sum(self._process.cpu_times()[:4]), time.monotonic()
        done = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(request)
            answer.add_done_callback(lambda _: done.set())
            while not done.wait(0.02):
                peak = max(peak, self._with_readers())
        seconds, cpu = time.monotonic() - started, sum(self._process.cpu_times()[:4]) - cpu
        time.sleep(0.3)
        status = 0 if isinstance(answer.exception(), httpx.TransportError) else answer.result().status_code
        return Cost(status, seconds, cpu, peak - before, self.memory() - before)

    def report(self, label: str, figures: str, met: bool) -> None:
        print(f"{label}: {figures}: {'met' if met else 'MISSED'}", flush=True)
        if not met:
            self.missed.append(label)

    def row(self, label: str, request: Callable[[], Any], status: int, seconds: float = 300, mb: float = 2600) -> Cost:
        it = self.cost(request)
        figures = f"{it.status} in {it.seconds:.2f} s ({it.cpu_seconds:.2f} s CPU), "
        figures += f"peak +{it.peak_mib:.0f} MiB, kept {it.kept_mib:+.0f} MiB"
        self.report(label, figures, it.status == status and it.seconds <= seconds and it.peak_mib <= mb)
        return it

    def upload(self, label: str, archive: bytes, status: int, seconds: float = 300, mb: float = 2600) -> Cost:
        return self.row(label, lambda: self.server.post(archive), status, seconds, mb)

    def newest(self) -> str:
        return f"/api/models/{self.server.http.get('/api/models?limit=1').json()['models'][0]['id']}"


@contextlib.contextmanager
def fresh() -> Iterator[Bench]:
    # Lowering has limits of its own, so the worker stands still.
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "--workers", 1) as server,
        frozen_worker(server.process),
    ):
        server.upload(large.recorded(large.recording(1, 10)))
        yield Bench(server)
        server.process.kill()


def refusals(bench: Bench) -> None:
    bench.upload("A million empty nodes", large.archive_of(large.program(["{}"] * 10**6)), 422, 1, 200)
    bench.upload("500,002 nodes", large.archive_of(large.program([large.BARE_NODE] * 500_000)), 413, 3, 500)
    bench.upload("A zip around 1 GB of zeros", large.zip_around_zeros(954), 422, 1, 50)


def beside_a_large_graph(bench: Bench) -> None:
    archive = large.archive_of(large.chain(100_000_000 // LLAMA_NODE_BYTES, LLAMA_NODE_BYTES))
    waits = []
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(bench.upload, "A graph of 100 MiB", archive, 201)
        for tag in itertools.takewhile(lambda _: not reading.done(), itertools.count()):
            small, started = large.archive_of(large.chain(20, tag=str(tag))), time.monotonic()
            bench.server.upload(small)
            waits.append(time.monotonic() - started)
            time.sleep(0.2)
    bench.report("  uploads beside it", f"the slowest of {len(waits)} took {max(waits):.2f} s", max(waits) < 0.5)
    bench.report("  its memory", f"{reading.result().kept_mib:+.0f} MiB stay", reading.result().kept_mib < 30)


def table(bench: Bench, label: str, size: float, seconds: float = 300, mb: float = 2600) -> None:
    model_id = bench.server.upload(large.recorded(large.recording(1, 1000)))
    rows = "".join(f"n{at},{at / 7:.4f},{at % 97},{at / 3:.2f}\n" for at in range(1000))
    content = "node,ms,calls,kb\n" + rows * (int(size - 20) // len(rows))
    files = {"file": ("times.csv", content.encode())}
    bench.row(label, lambda: bench.server.http.post(f"/api/models/{model_id}/numbers", files=files), 200, seconds, mb)


def lineage_views(bench: Bench) -> None:
    ids = [bench.server.upload(large.recorded(large.recording(2, 12_000, str(tag)))) for tag in range(6)]
    memory, times = [], []
    for view in range(200):
        started = time.monotonic()
        bench.server.get(ids[view % 6], "/lineage", stage="s1", node=f"n{view * 50}")
        times.append(time.monotonic() - started)
        memory.append(bench.memory())
    figures = (
        f"{memory[11]:.0f} MiB after 12, {memory[-1]:.0f} MiB after 200; median {sorted(times)[100] * 1000:.0f} ms"
    )
    bench.report("200 lineage views of six models", figures, memory[-1] - memory[11] < 10)


def largest_graphs(bench: Bench) -> None:
    get = bench.server.http.get
    count = limits.INFLATED_GRAPH_BYTES // LLAMA_NODE_BYTES - 1
    bench.upload("The most bytes of graph", large.archive_of(large.chain(count, LLAMA_NODE_BYTES)), 201)
    bench.upload("The most nodes", large.archive_of(large.chain(limits.NODES - 2)), 201)
    model = bench.newest()
    bench.row("  as the page reads it", lambda: get(f"{model}/stages/exported/graph"), 200)
    bench.row("  written out", lambda: get(f"{model}/stages/exported"), 200)
    bench.row("  a lineage", lambda: get(f"{model}/lineage?stage=exported&node=n100"), 200)


def largest_others(bench: Bench) -> None:
    stages = limits.RECORDING_BYTES // (len(large.recording(3, 15_000)) - len(large.recording(2, 15_000)))
    bench.upload(f"The largest recording, {stages} stages", large.recorded(large.recording(stages, 15_000)), 201)
    model = bench.newest()
    bench.row("  its links", lambda: bench.server.http.get(f"{model}/links?from=s0&to=s{stages - 1}"), 200)
    entries = dict.fromkeys((f"m/data/weights/weight_{at}" for at in range(limits.ARCHIVE_ENTRIES - 1)), "")
    bench.upload("The most entries", zipped(entries | {"m/models/model.json": large.chain(5)}, 0), 201)
    models = [large.chain(400, LLAMA_NODE_BYTES, str(tag)) for tag in range(limits.MODELS_PER_ARCHIVE)]
    bench.upload("The most models", large.archive_of(*models), 201)


PARTS: dict[str, Callable[[Bench], None]] = {
    "refusals": refusals,
    "beside": beside_a_large_graph,
    "table": lambda bench: table(bench, "A table of 6 MiB", 6 * MIB, 1, 100),
    "lineage": lineage_views,
    "largest-graphs": largest_graphs,
    "largest-others": largest_others,
    "largest-table": lambda bench: table(bench, "The largest table", limits.TABLE_BYTES),
}

if __name__ == "__main__":
    missed = []
    for name in sys.argv[1:] or PARTS:
        with fresh() as running:
            PARTS[name](running)
            missed += running.missed
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
