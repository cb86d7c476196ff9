"""From a file to a linked stage or to all findings, beside a stock script, on the oldest and the newest pair."""

import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.contenders import Fromnode, NothingDrawnError, PeakMemory
from benchmarks.figures import Target, median, note
from benchmarks.models import model_file

NEWEST_PYTHON = ".venv-newest/bin/python"
SHARES = {
    ("gpt2", "edge"): 0.35,
    ("llama126", "edge"): 0.25,
    ("gpt2-dynamic", "edge"): 0.6,
    ("llama32-dynamic", "edge"): 0.6,
    ("gpt2", "delegated"): 0.5,
    ("gpt2", "program"): 0.6,
}
_ON_NEWEST = [work for work in SHARES if work[1] == "edge"]


def _stock(python: str, name: str, model: str, goal: str) -> int:
    command = [python, "-m", "benchmarks.stock", str(model_file(model)), goal]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as stock:
        memory = PeakMemory(stock.pid)
        seconds, size = stock.communicate()[0].split()
    note(f"{name}, stock (s)", float(seconds))
    note(f"{name}, stock (MiB)", memory.stop())
    return int(size)


def _reach(server: Fromnode, model: str, goal: str) -> int:
    """Every upload gets its edge stage first. The result is a size, as in stock.py."""
    model_id = server.lower(model_file(model))
    route = f"/api/models/{model_id}"
    if goal != "edge":
        server.http.post(f"{route}/stages/{goal}").raise_for_status()
        server.wait_for(model_id, goal)
    if goal == "program":
        return int(server.http.get(f"{route}/report").json()["estimates"][0]["partitions"])
    server.http.get(f"{route}/links", params={"to": goal}).raise_for_status()
    graph = server.http.get(f"{route}/stages/{goal}/graph").json()
    return len(graph["nodes"]) if goal == "edge" else int(graph["delegation"]["partitions"])


def _time(python: str, pair: str, model: str, goal: str) -> None:
    name = f"{pair}{model}, {goal}"
    expected = _stock(python, name, model, goal)
    with Fromnode(python=python) as server:
        server.warm_up()
        start = time.monotonic()
        size = _reach(server, model, goal)
        note(f"{name}, fromnode (s)", time.monotonic() - start)
        note(f"{name}, fromnode (MiB)", server.memory.stop())
    if size != expected:
        raise NothingDrawnError(f"{name}: fromnode makes {size}, but stock makes {expected}")


def run_once() -> None:
    for work in [*SHARES, ("resnet50", "edge"), ("llama32", "edge")]:
        _time(sys.executable, "", *work)


def run_once_on_newest() -> None:
    for work in _ON_NEWEST:
        _time(NEWEST_PYTHON, "newest, ", *work)


def targets() -> Iterator[Target]:
    def share(name: str, unit: str = "s") -> float:
        return median(f"{name}, fromnode ({unit})") / median(f"{name}, stock ({unit})")

    for (model, goal), bound in SHARES.items():
        yield Target(f"{model} to {goal}, share of stock", share(f"{model}, {goal}"), "<=", bound)
    for model, goal in _ON_NEWEST:
        name = f"{model}, {goal}"
        yield Target(f"{model} to {goal} on the newest pair", share(f"newest, {name}"), "<=", share(name) + 0.1)
    growth = median("llama126, edge, fromnode (s)") / median("llama32, edge, fromnode (s)")
    yield Target("Growth from 32 to 126 layers", growth, "<=", 4.5)
    yield Target("Memory of lowering GPT-2, share of stock", share("gpt2, edge", "MiB"), "<=", 0.5)
