"""Whether one build is better than another, and gives the same outputs."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fromnode_graphs.capture.accuracy.run import run
from fromnode_graphs.capture.accuracy.tensors import takes
from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.stopwatch import Stopwatch
from fromnode_graphs.capture.tuning.builds import Build
from fromnode_graphs.capture.tuning.calls import Lowering
from fromnode_graphs.capture.tuning.cases import cases, seeded
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.text import ms_text, size_text
from fromnode_graphs.read.pte.methods import Tensor
from fromnode_graphs.schema.diff import TimeDifference
from fromnode_graphs.schema.trials import EXACT_DB, TriedRemedy

# Float32 rounding, summed over a deep model, stays above this.
ROUNDING_DB = 80
# A quantized model turns such rounding into whole steps, so the runtime and torch differ by this much themselves.
_LEAST_FLOOR_DB, _BELOW_THE_FLOOR_DB = 25, 6
_PROMISING = 0.95
# A phone's runtime takes its fast cores.
_MOST_THREADS = 4
_LEAST_SAVING, _MOST_GROWTH, _FREE_BYTES = 0.1, 0.1, 256 * 1024
# A process also grows by the code that it runs for the first time.
_FREE_MEMORY = 8 * 2**20


def _in_all(times: Sequence[TimeDifference]) -> tuple[float, float]:
    return sum(it.ms[0] for it in times), sum(it.ms[1] for it in times)


class Judge:
    def __init__(
        self,
        stopwatch: Stopwatch,
        original: Build,
        lowering: Lowering,
        feeds: Mapping[str, Sequence[Feed]],
        samples: Mapping[str, Sequence[Sequence[Any]]],
    ) -> None:
        """`samples` are the user's own inputs that no search has used, by method."""
        self._stopwatch, self._original, self._lowering = stopwatch, original, lowering
        self._feeds, self._samples = feeds, samples
        self._accuracies: dict[object, float | None] = {}
        self._memories: dict[object, int] = {}

    def _on_samples(self, method: str) -> list[Feed]:
        first = self._feeds[method][0]
        return [first._replace(examples=it) for it in self._samples.get(method, ())] or [first]

    def _torchs(self, program: Any, feeds: Sequence[Feed]) -> list[list[Any]] | None:
        if all(takes(program, list(it.examples)) for it in feeds):
            with contextlib.suppress(Exception):
                return [run(program, list(it.examples)) for it in feeds]
        return None

    @functools.cached_property
    def _expected(self) -> dict[str, list[list[Any]] | None]:
        return {it: self._torchs(self._lowering.floats[it], self._on_samples(it)) for it in self._feeds}

    def closeness(self, build: Build, method: str, feeds: Sequence[Feed], expected: Any) -> float:
        return float(self._stopwatch.call("outputs", "closeness", build.shipment(method), feeds, expected))

    def accuracy(self, build: Build) -> float | None:
        """Of the worst method, against the float model in torch."""
        if build.pte not in self._accuracies:
            found = [
                self.closeness(build, name, self._on_samples(name), it) for name, it in self._expected.items() if it
            ]
            self._accuracies[build.pte] = min(found) if len(found) == len(self._feeds) else None
        return self._accuracies[build.pte]

    def memory(self, build: Build) -> int:
        """Of the method that takes most. The arena leaves out what a backend allocates, so a process is measured."""
        if build.pte not in self._memories:
            runs = [(build.shipment(name), its[0]) for name, its in self._feeds.items()]
            self._memories[build.pte] = max(self._stopwatch.call("running", "run_once", *it) for it in runs)
        return self._memories[build.pte]

    def _least_agreement(self, method: str) -> float:
        program, feeds = self._lowering.programs[method], self._feeds[method][:1]
        is_quantized = any("quantize" in str(it.target) for it in program.graph.nodes)
        expected = self._torchs(program, feeds) if is_quantized else None
        floor = self.closeness(self._original, method, feeds, expected) if expected else EXACT_DB
        return ROUNDING_DB if floor < _LEAST_FLOOR_DB else min(ROUNDING_DB, floor - _BELOW_THE_FLOOR_DB)

    def _require_telling_outputs(self, build: Build, method: str) -> None:
        """Untrained weights can make the outputs the same for any input, and then comparing them cannot fail."""
        first = self._feeds[method][0]
        feeds = [first, *seeded(first), *self._on_samples(method)[:2]]
        has_tensors = any(isinstance(it, Tensor) for it in first.planned)
        if has_tensors and self._stopwatch.call("outputs", "likeness", build.shipment(method), feeds) >= ROUNDING_DB:
            raise FromnodeError(
                f"its outputs cannot be checked, since {method} gives the same ones for every input tried; "
                "tune with trained weights and --inputs"
            )

    @functools.cached_property
    def _thresholds(self) -> dict[str, float]:
        return {it: self._least_agreement(it) for it in self._feeds}

    def require_same_outputs(self, before: Build, after: Build) -> float:
        """Gives how well they agree at worst."""
        worst = EXACT_DB
        for method, feeds in self._feeds.items():
            its = [*cases(feeds, self._samples.get(method, ()))]
            found = self._stopwatch.call("outputs", "agreement", before.shipment(method), after.shipment(method), its)
            title, db = min(found, key=lambda it: it[1], default=("any input", -EXACT_DB))
            if db < self._thresholds[method]:
                how = "in shape, layout, NaN or Inf" if db == -EXACT_DB else f"by {db:.0f} dB"
                raise FromnodeError(f"its outputs differ on {title}, {how}")
            self._require_telling_outputs(before, method)
            worst = min(worst, db)
        return worst

    def _difference(self, before: Build, after: Build, method: str, seconds: float, threads: int = 1) -> TimeDifference:
        shipments, feeds = [before.shipment(method), after.shipment(method)], [self._feeds[method][0]] * 2
        return self._stopwatch.difference(shipments, feeds, seconds, threads)

    def _time(self, before: Build, after: Build, method: str, seconds: float) -> TimeDifference:
        found = self._difference(before, after, method, seconds)
        # Too few rounds can hide a real gain. The second timing stands alone, so chance is not counted twice.
        is_promising = found.is_noise and found.ms[1] < _PROMISING * found.ms[0]
        return self._difference(before, after, method, 3 * seconds) if is_promising else found

    def measure(self, row: TriedRemedy, before: Build, after: Build, seconds: float) -> list[TimeDifference]:
        """Fills in the figures that take a run, and gives each method's times."""
        times = [self._time(before, after, it, seconds / len(self._feeds)) for it in self._feeds]
        row.ms = _in_all(times)
        row.sqnr_db = self.accuracy(before), self.accuracy(after)
        row.memory_bytes = self.memory(before), self.memory(after)
        return times

    def on_several_threads(self, build: Build, seconds: float) -> str | None:
        """Only for the user to know: a busy core makes such a time too unsteady to decide anything."""
        if (threads := min(_MOST_THREADS, os.cpu_count() or 1)) == 1:
            return None
        times = [self._difference(self._original, build, it, seconds / len(self._feeds), threads) for it in self._feeds]
        old, new = _in_all(times)
        gain = "within the noise" if all(it.is_noise for it in times) else f"{old / new:.2f} times as fast"
        return f"On {threads} threads it went from {ms_text(old)} to {ms_text(new)}, which is {gain}."


def require_weights_in_place(before: Build, after: Build) -> None:
    """Whoever keeps the weights in a .ptd wants to ship or change them apart from the program."""
    was, now = (it.ptd.stat().st_size if it.ptd else 0 for it in (before, after))
    if (moved := min(was - now, after.pte.stat().st_size - before.pte.stat().st_size)) > _FREE_BYTES:
        raise FromnodeError(f"it moves {size_text(moved)} of weights from the .ptd into the .pte")


def _size_gains(row: TriedRemedy, lead: str, *, is_as_fast: bool) -> Iterator[str]:
    """Raises what has grown too much, after `lead`."""
    assert row.memory_bytes
    for what, (was, now) in (("file", row.pte_bytes), ("arena", row.arena_bytes)):
        assert now is not None
        if now - was > max(_FREE_BYTES, _MOST_GROWTH * max(was, row.pte_bytes[0])):
            raise FromnodeError(f"{lead}its {what} is {size_text(now - was)} larger")
        # What leaves the arena may only have moved into a backend's own memory.
        is_real = what == "file" or row.memory_bytes[0] - row.memory_bytes[1] > (was - now) / 2
        if was - now > max(_FREE_BYTES, _LEAST_SAVING * was) and is_real and is_as_fast:
            yield f"the {what} is {size_text(was - now)} smaller"


def gain_of(row: TriedRemedy, times: Sequence[TimeDifference], least_ratio: float = 1) -> str | None:
    """What a measured trial is better in, or None if it makes no difference. Raises what it is worse in."""
    assert row.memory_bytes
    old, new = _in_all(times)
    clear = [it.ms[1] < it.ms[0] for it in times if not it.is_noise]
    if not all(clear):
        raise FromnodeError("it is slower" if new > old else "one of its methods is slower")
    gains = [f"{old / new:.2f} times as fast"] * (bool(clear) and old / new >= least_ratio)
    lead = f"it is {gains[0]}, but " if gains else ""
    gains += _size_gains(row, lead, is_as_fast=new <= old + sum(it.spread_ms for it in times) / 2)
    was, now = row.memory_bytes
    if now - was <= max(_FREE_MEMORY, _MOST_GROWTH * was):
        return ", and ".join(gains) or None
    cost = f"it takes {size_text(now - was)} more memory"
    if not clear or now * new > (was + _FREE_MEMORY) * old:
        raise FromnodeError(lead + cost)
    return f"{', and '.join(gains)}, but {cost}" if gains else None
