"""Lineage requests on the 126-layer Llama."""

import random
import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks.contenders import Fromnode
from benchmarks.figures import Target, median, note
from benchmarks.models import model_file

_REQUESTS = 300


def _asker(server: Fromnode) -> Callable[[], float]:
    """Each call asks about the next of a seeded choice of nodes, and gives the milliseconds."""
    route = f"/api/models/{server.lower(model_file('llama126'))}"
    nodes = [node["id"] for node in server.http.get(f"{route}/stages/edge/graph").json()["nodes"]]
    rng = random.Random(0)

    def ask() -> float:
        start = time.monotonic()
        server.http.get(f"{route}/lineage", params={"stage": "edge", "node": rng.choice(nodes)}).raise_for_status()
        return 1000 * (time.monotonic() - start)

    return ask


def _note_percentile(name: str, times: list[float]) -> None:
    note(f"lineage, {name}, 95th percentile (ms)", statistics.quantiles(times, n=20)[-1])


def run(runs: int) -> None:
    with Fromnode() as server:
        ask = _asker(server)
        for _ in range(runs):
            _note_percentile("idle", [ask() for _ in range(_REQUESTS)])
        for _ in range(runs):
            other, times = server.upload(model_file("gpt2")), []
            while server.is_making(other, "edge"):
                times.append(ask())
            _note_percentile("while lowering", times)
            server.http.delete(f"/api/models/{other}")


def targets() -> Iterator[Target]:
    for name, bound in (("idle", 20), ("while lowering", 100)):
        label = f"lineage, {name}, 95th percentile (ms)"
        yield Target(label, median(label), "<=", bound)
