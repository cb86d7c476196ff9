"""The runs of one method, as time for each instruction and for each op inside a partition."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.findings.call_stacks import Calls, CallStacks
from fromnode_graphs.findings.stages import Stages, merged, shared_module
from fromnode_graphs.schema.graph import Node, SourceLine
from fromnode_graphs.schema.profile import BETWEEN, MethodTime, TimedInstruction, TimedOp
from fromnode_graphs.timing import xnnpack
from fromnode_graphs.timing.listing import Instruction, Listing
from fromnode_graphs.timing.runs import DELEGATE_CALL, Call, Run

_IN_PARTITIONS = "Charged to a partition"
_SEVERAL = "Ops of several lines"
_NO_LINE = "Ops with no line"


class Place(NamedTuple):
    nodes: list[str]
    line: SourceLine | None
    module: str
    why_unplaced: str
    calls: Calls


@dataclass
class Piece:
    """Time that no other piece holds."""

    op: str
    group: str
    place: Place
    ticks: Counter[int] = field(default_factory=Counter)
    """By run."""


@dataclass
class _Row:
    instruction: Instruction
    own: Piece
    whole: Counter[int] = field(default_factory=Counter)
    inside: dict[tuple[str, ...], list[Piece]] = field(default_factory=dict)
    """By the names of a call's events, which can change with the sizes of its inputs."""


def _timed_inside(call: Call, instruction: Instruction) -> bool:
    """Other backends log in units of their own, and some log events that overlap."""
    ticks = sum(it.end - it.start for it in call.inner)
    return bool(call.inner) and instruction.op == xnnpack.BACKEND and ticks <= call.event.end - call.event.start


class MethodTiming:
    def __init__(self, stages: Stages, listing: Listing, runs: Sequence[Run], ms_per_tick: float) -> None:
        self._stages, self._listing, self._runs, self._scale = stages, listing, runs, ms_per_tick
        self._call_stacks = CallStacks(stages)
        self._totals = Counter({number: run.event.end - run.event.start for number, run in enumerate(runs)})
        ranked = sorted(range(len(runs)), key=self._totals.__getitem__)
        # Medians do not add up, so every figure is that of the median run, or the mean of the middle two.
        self._middle = ranked[(len(runs) - 1) // 2], ranked[len(runs) // 2]
        self._rows: dict[int, _Row] = {}
        self._between = Counter(self._totals)
        for number, run in enumerate(runs):
            for call in run.calls:
                self._add(number, call)

    def _place(self, nodes: Sequence[Node], bearers: Sequence[Node], why: str = "") -> Place:
        graph = self._listing.graph
        lines = merged(line for node in bearers for line in self._stages.lines(graph, node.id))
        return Place(
            [node.id for node in nodes],
            lines[0] if len(lines) == 1 else None,
            shared_module(node.module for node in nodes),
            why or (_SEVERAL if lines else _NO_LINE),
            self._call_stacks.of((graph, node.id) for node in bearers),
        )

    def _new_row(self, call: Call) -> _Row:
        found = self._listing.instruction(call)
        if found.event != DELEGATE_CALL:
            return _Row(found, Piece(found.op, found.op, self._place(found.nodes, found.nodes)))
        group = f"{found.op}, outside its ops" if _timed_inside(call, found) else found.op
        return _Row(found, Piece(found.op, group, self._place(found.nodes, found.inside, _IN_PARTITIONS)))

    def _inner_pieces(self, row: _Row, call: Call) -> list[Piece]:
        if not _timed_inside(call, row.instruction):
            return []
        names = tuple(it.name for it in call.inner)
        if names not in row.inside:
            order = row.instruction.order or []
            placed = xnnpack.place_events(names, [kinds for _, kinds in order])
            row.inside[names] = []
            for at, name in enumerate(names):
                nodes = [order[placed[at]][0]] if at in placed else []
                place = self._place(nodes, nodes) if nodes else row.own.place._replace(nodes=[])
                row.inside[names].append(Piece(name, f"XNNPACK {xnnpack.event_title(name)}", place))
        return row.inside[names]

    def _add(self, run: int, call: Call) -> None:
        if (row := self._rows.get(call.event.instruction)) is None:
            row = self._rows[call.event.instruction] = self._new_row(call)
        ticks = call.event.end - call.event.start
        row.whole[run] += ticks
        self._between[run] -= ticks
        for piece, event in zip(self._inner_pieces(row, call), call.inner, strict=False) if call.inner else ():
            piece.ticks[run] += event.end - event.start
            ticks -= event.end - event.start
        row.own.ticks[run] += ticks

    def _ms(self, ticks: float) -> float:
        return round(ticks * self._scale, 9)

    def figures(self, ticks: Counter[int]) -> dict[str, Any]:
        """The fields of `Timed`."""
        values = list(ticks.values())
        # A branch that some runs did not take. One zero for each would cost the square of a dump's size.
        missing = len(self._runs) - len(values)
        median = 0 if missing > len(values) else statistics.median(values + [0] * missing)
        typical, least = sum(ticks[run] for run in self._middle) / 2, 0 if missing else min(values)
        found = {"ms": typical, "median_ms": median, "min_ms": least, "max_ms": max(values, default=0)}
        return {name: self._ms(value) for name, value in found.items()}

    def pieces(self) -> Iterator[Piece]:
        for row in self._rows.values():
            yield row.own
            for pieces in row.inside.values():
                yield from pieces

    def sums(self) -> dict[str, dict[Hashable, dict[str, Any]]]:
        """For each table of a profile, the figures of each of its rows."""
        tables: dict[str, defaultdict[Hashable, Counter[int]]] = {
            name: defaultdict(Counter) for name in ("lines", "unplaced", "modules", "ops", "stacks")
        }
        tables["unplaced"][BETWEEN].update(self._between)
        tables["stacks"][(f"({BETWEEN.lower()})",)].update(self._between)
        for piece in self.pieces():
            tables["stacks"][piece.place.calls].update(piece.ticks)
            if line := piece.place.line:
                tables["lines"][line.file, line.line].update(piece.ticks)
            else:
                tables["unplaced"][piece.place.why_unplaced].update(piece.ticks)
            tables["modules"][piece.place.module].update(piece.ticks)
            tables["ops"][piece.group].update(piece.ticks)
        return {name: {key: self.figures(it) for key, it in rows.items()} for name, rows in tables.items()}

    def _described(self, piece: Piece, ticks: Counter[int]) -> dict[str, Any]:
        spend(2000)
        place = piece.place
        where = {"nodes": place.nodes, "line": place.line, "unplaced": None if place.line else place.why_unplaced}
        return {"op": piece.op, "group": piece.group, "module": place.module} | where | self.figures(ticks)

    def _timeline(self, positions: dict[int, tuple[int, int]]) -> Iterator[tuple[int, int, float, float]]:
        run = self._runs[self._middle[0]]
        for call in run.calls:
            row = self._rows[call.event.instruction]
            inner = zip(self._inner_pieces(row, call), call.inner, strict=False)
            for piece, event in ((row.own, call.event), *inner):
                yield *positions[id(piece)], self._ms(event.start - run.event.start), self._ms(event.end - event.start)

    def document(self) -> MethodTime:
        instructions = []
        positions: dict[int, tuple[int, int]] = {}
        for at, (number, row) in enumerate(sorted(self._rows.items())):
            inside = [piece for pieces in row.inside.values() for piece in pieces]
            positions |= {id(piece): (at, inner) for inner, piece in enumerate([row.own, *inside], -1)}
            instructions.append(
                TimedInstruction(
                    instruction=number,
                    delegated=row.instruction.event == DELEGATE_CALL,
                    inside=[TimedOp(**self._described(piece, piece.ticks)) for piece in inside],
                    **self._described(row.own, row.whole),
                )
            )
        return MethodTime(
            name=self._listing.method.name,
            program=self._listing.method.file,
            stage=self._listing.graph.stage,
            runs=len(self._runs),
            instructions=instructions,
            timeline=list(itertools.islice(self._timeline(positions), limits.TIMELINE_SPANS)),
            **self.figures(self._totals),
        )
