"""What `fromnode diff --measure` does: finds the .pte of each build, and times the two on made-up inputs."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.capture.trials.stopwatch import Stopwatch
from fromnode_graphs.diff.diff import Measure, Times
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.archive import read_entries
from fromnode_graphs.read.pte.excerpt import DATA_ENTRY, HEAD_BYTES, PROGRAM_ENTRY, Excerpt, entry_for
from fromnode_graphs.read.pte.methods import Pte, Tensor, read_pte
from fromnode_graphs.schema.graph import Program

SECONDS = 4.0
_LIMIT = 300


def _role(path: Path) -> str | None:
    with path.open("rb") as file:
        return entry_for(file.read(HEAD_BYTES))


def _data_file(program: Program, pte: Path, given: Sequence[Path]) -> str | None:
    """A .ptd has no digest, so one beside the .pte is known by its size."""
    if not program.external_bytes and not any(it.key.startswith("external:") for it in program.stored):
        return None
    beside = [it for it in pte.parent.glob("*.ptd") if it.stat().st_size == program.external_bytes]
    found = [it for it in given if _role(it) == DATA_ENTRY] or beside
    if len(found) != 1:
        raise FromnodeError(f"{pte.name} needs its one .ptd; add that and the .pte with --old or --new")
    return str(found[0])


def _shipped(method: Method, given: Sequence[Path]) -> tuple[Shipment, Pte]:
    """Among the given files, or beside them under the name that the script wrote. Its digest has to fit."""
    program = method.last.program
    if not program or not program.digest:
        raise FromnodeError("a build has no .pte; add it with --old or --new")
    beside = [it.parent / Path(program.name).name for it in given if program.name]
    for path in (it for it in [*given, *beside] if it.is_file() and _role(it) == PROGRAM_ENTRY):
        with path.open("rb") as file:
            excerpt = Excerpt.parse(read_entries(file)[0].content)
        if excerpt.digest == program.digest:
            data = _data_file(program, path, given)
            return Shipment(str(path), data, method.name, program.kernels, program.backends), read_pte(excerpt)
    raise FromnodeError(f"the .pte of {given[0].name} is not beside it; add it with --old or --new")


def _shared_feeds(planned: Sequence[Sequence[Any]]) -> list[Feed]:
    """Where a size is dynamic, both get the largest that both take."""

    def shape(own: Any, other: Any) -> tuple[int, ...] | None:
        is_alike = isinstance(own, Tensor) and isinstance(other, Tensor) and len(own.sizes) == len(other.sizes)
        return tuple(map(min, own.sizes, other.sizes)) if is_alike and own.is_dynamic else None

    return [
        Feed("", own, [None] * len(own), [shape(it, next(iter(other[at:]), None)) for at, it in enumerate(own)])
        for own, other in (planned, planned[::-1])
    ]


def _measure(
    stopwatch: Stopwatch, given: Sequence[Sequence[Path]], seconds: float, stages: Sequence[Stages], *methods: Method
) -> Times:
    """`given` holds the files of each build."""
    try:
        shipments, ptes = zip(*map(_shipped, methods, given), strict=True)
        for it in shipments:
            stopwatch.require_runnable(it)
        plans = [next(it for it in pte.methods if it.name == one.name) for pte, one in zip(ptes, methods, strict=True)]
        feeds = _shared_feeds([[plan.values[it] for it in plan.inputs] for plan in plans])
        difference = stopwatch.difference(shipments, feeds, seconds)
        difference.source += ", on made-up inputs"
        profiles = stopwatch.profiles(shipments, feeds, [*zip(stages, methods, strict=True)])
    except FromnodeError as error:
        raise FromnodeError(f"{methods[1].label} was not timed, since {error}.") from None
    return Times(difference, (profiles[0].methods[0], profiles[1].methods[0]) if profiles else None)


@contextlib.contextmanager
def measuring(given: Sequence[Sequence[Path]], seconds: float = SECONDS) -> Iterator[Measure]:
    with Runner() as runner:
        runner.start()
        yield functools.partial(_measure, Stopwatch(runner, Limits(_LIMIT + 10 * seconds)), given, seconds)
