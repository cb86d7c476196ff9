"""Lineage requests on the 126-layer Llama, beside version 0.1.0."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from benchmarks.contenders import PEERS, Fromnode
from benchmarks.figures import Target, median, note
from benchmarks.models import model_file

_RELEASED = "4d265d5"
_REQUESTS = 300


def _released_code() -> str:
    home = PEERS / "released"
    home.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(["git", "archive", _RELEASED], check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x", "-C", home], input=archive, check=True)
    return f"{home / 'server'}:{home / 'graphs'}"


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
    with Fromnode() as server, Fromnode(path=_released_code()) as released:
        askers = {"today": _asker(server), "released": _asker(released)}
        for _ in range(runs):
            for name, ask in askers.items():
                _note_percentile(name, [ask() for _ in range(_REQUESTS)])
        for _ in range(runs):
            other, times = server.upload(model_file("gpt2")), []
            while server.is_making(other, "edge"):
                times.append(askers["today"]())
            _note_percentile("while lowering", times)
            server.http.delete(f"/api/models/{other}")


def targets() -> Iterator[Target]:
    today, released, busy = (
        median(f"lineage, {it}, 95th percentile (ms)") for it in ("today", "released", "while lowering")
    )
    yield Target("Lineage, 95th percentile, share of version 0.1.0", today / released, "<=", 0.5)
    yield Target("The same while lowering, ms", busy, "<=", 100)
