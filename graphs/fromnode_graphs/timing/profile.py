"""From an ETDump and the stages of its program to a profile."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from fromnode_graphs import limits
from fromnode_graphs.errors import AmbiguousError, BadInputError, quoted
from fromnode_graphs.findings.call_stacks import CallStacks
from fromnode_graphs.findings.stages import Stages, merged
from fromnode_graphs.findings.text import counted, listed
from fromnode_graphs.read.etdump import read_blocks
from fromnode_graphs.schema.graph import SourceLine
from fromnode_graphs.schema.numbers import Choice, Question
from fromnode_graphs.schema.profile import MethodTime, Profile, TimedGroup, TimedLine, Times
from fromnode_graphs.timing import xnnpack
from fromnode_graphs.timing.listing import Listing, listings_of
from fromnode_graphs.timing.method import MethodTiming
from fromnode_graphs.timing.runs import Run, find_runs, ms_per_tick

_BARE_METAL = ("EthosUBackend", "ArmBackend", "NeutronBackend", "cortex_m", "cadence")
# Reading the clock twice takes longer than this.
_FEWEST_NANOSECONDS = 10


def _runs_by_fit(listings: Sequence[Listing], runs: Sequence[Run]) -> dict[tuple[int, ...], list[Run]]:
    """A dump does not name its methods. The keys are the positions of all that the runs can be of."""
    found = defaultdict(list)
    for number, run in enumerate(runs, 1):
        misfits = [listing.misfit(run) for listing in listings]
        if all(misfits):
            # An ETRecord takes any call in control flow on trust, so only what it knows counts as a likeness.
            likeness = {
                event: sum(call.event.instruction in listing.instructions for call in run.calls[:at])
                for listing, (at, event) in zip(listings, filter(None, misfits), strict=True)
            }
            event = max(likeness, key=likeness.__getitem__)
            raise BadInputError(
                f"This ETDump is of another program: in run {number}, the first event that does not fit is {event}; "
                "give the files of the build that ran."
            )
        found[tuple(at for at, misfit in enumerate(misfits) if misfit is None)].append(run)
    return found


def _choose(fitting: Sequence[Listing], method: str | None) -> Listing:
    """Two methods with the same instructions can take very different times, as a prompt's and one token's do."""
    chosen = [it for it in fitting if it.method.is_called(method)] or fitting
    if chosen[1:]:
        labels = [it.method.label for it in chosen]
        raise AmbiguousError(
            f"The runs in this ETDump fit {listed([*map(quoted, labels)])} alike, and a dump does not name its "
            "methods; say which ran with --method.",
            Question(parameter="method", choices=[Choice(value=it) for it in labels]),
        )
    return chosen[0]


def _require_nanoseconds(listings: Sequence[Listing], runs: Sequence[Run]) -> None:
    """The runtime counts them wherever there is an operating system. On a microcontroller it counts cycles."""
    ops = (instruction.op for listing in listings for instruction in listing.instructions.values())
    shortest = min(filter(None, (call.event.end - call.event.start for run in runs for call in run.calls)), default=0)
    if bare_metal := next((op for op in ops if op.startswith(_BARE_METAL)), None):
        why = f"its program calls {quoted(bare_metal)}, so it ran where the clock counts cycles"
    elif shortest < _FEWEST_NANOSECONDS:
        why = f"an instruction in it takes {counted(shortest, 'tick')}, which cannot be nanoseconds"
    else:
        return
    raise BadInputError(
        f"An ETDump does not say what its clock counts, and {why}; "
        "give us, ms or a rate such as 400MHz, with --ticks or in the page, under Cost."
    )


def _notes(method: MethodTime, has_program: bool) -> Iterator[str]:
    calls = [it for it in method.instructions if it.delegated and not it.line]
    if closed := sorted({it.op for it in calls if not it.inside}):
        yield f"Calls of {listed(closed)} have no events that can be placed, so each is charged to its partition."
    if unmatched := sum(bool(it.inside) and not any(op.nodes for op in it.inside) for it in calls):
        yield (
            f"In {counted(unmatched, 'partition')} of {quoted(method.name)} the events of {xnnpack.BACKEND} cannot be "
            "matched to ops in order, so their time is charged to the partition"
            + ("." if has_program else "; add the .pte, which holds that order.")
        )
    if len(method.timeline) == limits.TIMELINE_SPANS:
        yield f"The timeline of {quoted(method.name)} stops after {limits.TIMELINE_SPANS:,} events."


def _ranked(timings: Sequence[dict[str, dict[Hashable, dict[str, Any]]]], table: str) -> list[tuple[Any, Any]]:
    rows: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
    for sums in timings:
        for key, figures in sums[table].items():
            rows[key].update(figures)
    return sorted(rows.items(), key=lambda row: -row[1]["ms"])


def _times(sums: Sequence[dict[str, dict[Hashable, dict[str, Any]]]], code: dict[tuple[str, int], SourceLine]) -> Times:
    lines = [TimedLine(**vars(code[at]), **figures) for at, figures in _ranked(sums, "lines")]
    tables = ("unplaced", "modules", "ops")
    groups = {it: [TimedGroup(name=name, **figures) for name, figures in _ranked(sums, it)] for it in tables}
    return Times(lines=lines, **groups)


def make_profile(
    stages: Stages,
    dump: bytes,
    title: str,
    *,
    ticks: str | None = None,
    method: str | None = None,
    host: str | None = None,
) -> Profile:
    """`ticks` is ns, us, ms or a clock rate, and is needed unless it can be ns.

    `method` decides where runs fit several methods.
    `host` describes the machine, if that is the one that exported the model and not the device.
    """
    scale, found = ms_per_tick(ticks or "ns"), find_runs(read_blocks(dump))
    if not (listings := listings_of(stages)):
        raise BadInputError(
            "These files hold no instructions to place an ETDump on; add the .pte, "
            "or give a recording or an ETRecord that reaches to_executorch."
        )
    if method and not any(it.method.is_called(method) for it in listings):
        names = listed([quoted(it.method.label) for it in listings])
        raise BadInputError(f"There is no method {quoted(method)}; choose among {names}.")
    notes: list[str] = []
    by_method: defaultdict[str, list[Run]] = defaultdict(list)
    for fitting, runs in _runs_by_fit(listings, found.runs).items():
        listing = _choose([listings[at] for at in fitting], method)
        by_method[listing.method.label] += runs
        # The exporting machine is known to have run only that method.
        if fitting[1:] and not host:
            notes.append(f"Other methods have the same instructions; all such runs count as {quoted(method or '')}.")
    ran = [it for it in listings if it.method.label in by_method]
    if not ticks:
        _require_nanoseconds(ran, found.runs)
    timings = [MethodTiming(stages, it, by_method[it.method.label], scale) for it in ran]
    methods, sums = [it.document() for it in timings], [it.sums() for it in timings]
    notes += [note for it in methods for note in _notes(it, bool(stages.graphs[it.stage].program))]
    if found.unfinished:
        notes.append(f"This leaves out {counted(found.unfinished, 'run')} that did not finish.")
    lines = merged(piece.place.line for it in timings for piece in it.pieces() if piece.place.line)
    code = {(it.file, it.line): it for it in lines}
    by_stack = {calls: figures["ms"] for calls, figures in _ranked(sums, "stacks")}
    for one, its_sums in zip(methods, sums, strict=True) if methods[1:] else ():
        one.times = _times([its_sums], code)
    times = _times(sums, code)
    return Profile(
        **vars(times),
        title=title,
        host=host,
        ticks=ticks or "ns",
        total_ms=sum(it.ms for it in methods),
        unplaced_ms=sum(it.ms for it in times.unplaced),
        load_ms=round(found.load_ticks * scale, 9) or None,
        methods=methods,
        stacks=CallStacks(stages).costs([it.graph for it in ran if it.graph.program], by_stack),
        notes=list(dict.fromkeys(notes)),
    )
