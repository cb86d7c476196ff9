"""What is done in a trial's own process to time two programs: they take turns.

One thread is the rule. Threads wait for each other, so one busy core would make every time noise.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from executorch.extension.pybindings import portable_lib

from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.running import load
from fromnode_graphs.capture.trials.shipment import Shipment

_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 24
_TRACED_RUNS = 7
# After this long, what a first run does for the first time no longer shows.
_SLOW_SECONDS = 0.25


class _Loaded(NamedTuple):
    module: Any
    method: str
    inputs: list[Any]

    def seconds(self) -> float:
        started = time.perf_counter()
        self.module.run_method(self.method, self.inputs, clone_outputs=False)
        return time.perf_counter() - started


def _round(loaded: Sequence[_Loaded], seconds: float) -> list[float]:
    samples, end = [[it.seconds()] for it in loaded], time.perf_counter() + seconds
    while time.perf_counter() < end or (len(samples[0]) < 3 and max(samples)[0] < _SLOW_SECONDS):
        for at in (1, 0) if len(samples[0]) % 2 else (0, 1):
            samples[at].append(loaded[at].seconds())
    # Whatever else the machine does only ever adds time.
    return [1000 * sorted(its)[len(its) // 4] for its in samples]


def rounds_of(
    shipments: Sequence[Shipment], feeds: Sequence[Feed], seconds: float, threads: int
) -> list[tuple[float, float]]:
    """Milliseconds. Both are loaded afresh for each round, since where their memory lies changes their speed."""
    portable_lib._unsafe_reset_threadpool(threads)
    inputs, end = [it.values() for it in feeds], time.perf_counter() + seconds
    rounds: list[tuple[float, float]] = []
    while len(rounds) < _FEWEST_ROUNDS or (len(rounds) < _MOST_ROUNDS and time.perf_counter() < end):
        order = (1, 0) if len(rounds) % 2 else (0, 1)
        found = _round(
            [_Loaded(load(shipments[at]), shipments[at].method, inputs[at]) for at in order], seconds / _MOST_ROUNDS
        )
        rounds.append((found[order[0]], found[order[1]]))
    return rounds


def dumps_of(shipments: Sequence[Shipment], feeds: Sequence[Feed], seconds: float) -> list[bytes] | None:
    """An ETDump of each. None if this runtime was built without a tracer."""
    portable_lib._unsafe_reset_threadpool(1)
    loaded = [
        _Loaded(load(it, traced=True), it.method, feed.values()) for it, feed in zip(shipments, feeds, strict=True)
    ]
    end = time.perf_counter() + seconds
    for number in range(_TRACED_RUNS):
        for it in loaded if number < 2 or time.perf_counter() < end else ():
            it.seconds()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.etdp") for at in range(len(loaded))]
        for it, path in zip(loaded, paths, strict=True):
            if it.module.has_etdump():
                it.module.write_etdump_result_to_file(str(path))
        return [it.read_bytes() for it in paths] if all(map(Path.exists, paths)) else None
