"""The totals of two builds, and the changes that add up to their difference."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fromnode_graphs.diff.changes import MethodChanges, Row, Timed, share_weights
from fromnode_graphs.diff.costs import outside_ops
from fromnode_graphs.diff.findings import only_in
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method, methods_of
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import counted, listed
from fromnode_graphs.findings.verdict import tried_methods
from fromnode_graphs.pairs.builds import Compared, apart, compared_methods
from fromnode_graphs.schema.answers import Report
from fromnode_graphs.schema.diff import Change, Counts, Diff, Gained, MethodDiff, TimeDifference, Totals
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.profile import MethodTime, Profile
from fromnode_graphs.schema.trials import EXACT_DB, Outcome
from fromnode_graphs.timing.difference import of_dumps

# It writes a new UUID and the time into each file.
_NEVER_THE_SAME = "CoreMLBackend"
_ITS_DRIFT = 64
_OWN_RUNS = (
    "The times in the two recordings were taken apart, so they are not compared; diff --measure takes them in turns."
)
_ESTIMATES = "A .pt2 is not yet a program, so these figures are from lowering it for XNNPACK with the default options."
_NO_PROGRAM = "Only weights and ops are compared, since {} no instructions."
_OTHER_BYTES = "The files' bytes differ all the same, as they do if the weights have other values."


class Times(NamedTuple):
    difference: TimeDifference
    by_op: tuple[MethodTime, MethodTime] | None


Measure = Callable[[tuple[Stages, Stages], Method, Method], Times]
"""Times a method in both builds, or raises why it cannot."""


class _Build(NamedTuple):
    stages: Stages
    report: Report

    def file_bytes(self, method: Method) -> int | None:
        files = {it.name: it.sizes.total for it in self.report.programs or ()}
        return files.get(method.file or "", self.report.sizes.total if self.report.sizes else None)

    def status(self, method: Method) -> Outcome:
        for tried in tried_methods(self.stages, [method]):
            return "fails" if tried.failed else "runs" if tried.is_sound else "untried"
        return "fails" if self.report.verdict.status == "fails" and not self.report.methods[1:] else "untried"


def _worst_output(method: Method | None) -> float | None:
    measured = method and method.last.program and method.last.program.measured
    qualities = [it.quality for it in measured.outputs] if measured else []
    return max(-EXACT_DB, min(EXACT_DB, *qualities)) if qualities else None


def _method_diff(builds: Sequence[_Build], compared: Compared, times: Times | None) -> MethodDiff:
    old, new, matching = compared
    named = new or old
    assert named

    def both(figure: Callable[[_Build, Method], int | None]) -> Counts:
        return figure(builds[0], old) if old else None, figure(builds[1], new) if new else None

    accuracy = _worst_output(old), _worst_output(new)
    return MethodDiff(
        name=named.name,
        program=named.file,
        only_in=None if old and new else "new" if new else "old",
        verdict=(builds[0].status(old) if old else None, builds[1].status(new) if new else None),
        pte_bytes=both(_Build.file_bytes),
        arena_bytes=both(lambda _, it: it.last.plan.bytes_on(host=True) if it.last.plan else None),
        partitions=both(lambda _, it: it.figures().partitions),
        outside_ops=both(lambda _, it: len(outside_ops(it.last)) if it.program else None),
        sqnr_db=None if accuracy == (None, None) else accuracy,
        ms=times.difference.ms if times else None,
        time=times.difference if times else None,
        stages=(matching.old.graph.stage, matching.new.graph.stage) if matching else None,
    )


def _totals(builds: Sequence[_Build], methods: Sequence[MethodDiff]) -> Totals:
    def added(name: str) -> Counts:
        known = ([it for one in methods if (it := getattr(one, name)[at]) is not None] for at in (0, 1))
        old, new = (sum(its) if its else None for its in known)
        return old, new

    old, new = (
        sum(file.sizes.total for file in it.programs) if it.programs else it.sizes.total if it.sizes else None
        for _, it in builds
    )
    times = [it.ms for it in methods if it.ms]
    return Totals(
        pte_bytes=(old, new),
        arena_bytes=added("arena_bytes"),
        partitions=added("partitions"),
        outside_ops=added("outside_ops"),
        ms=(sum(it for it, _ in times), sum(it for _, it in times)) if times else None,
    )


def growth(figures: Counts) -> int | None:
    return None if figures[0] is None or figures[1] is None else figures[1] - figures[0]


def _rest(totals: Totals, changes: Sequence[Change], methods: Sequence[MethodDiff], drift: int) -> Iterator[Change]:
    def left(total: Counts, name: str) -> int:
        return 0 if (whole := growth(total)) is None else whole - sum(getattr(it, name) for it in changes)

    size, peak = left(totals.pte_bytes, "pte_bytes"), left(totals.arena_bytes, "peak_bytes")
    outside = left(totals.outside_ops, "outside_ops")
    ms = totals.ms and totals.ms[1] - totals.ms[0] - sum(it.ms or 0 for it in changes)
    is_timed = bool(ms) and (bool(changes) or any(it.time and not it.time.is_noise for it in methods))
    parts = {
        "instructions, blobs and padding": abs(size) > drift * (not changes),
        "room in the arena that is not in use at its peak": peak,
        "ops of no known origin": outside,
        "time that no one op stands out in": is_timed,
    }
    if names := [name for name, figure in parts.items() if figure]:
        figures: dict[str, Any] = {"pte_bytes": size, "peak_bytes": peak, "outside_ops": outside, "ms": ms}
        text = f"not matched to a line: {'; '.join(names)}"
        yield Change(kind="rest", text=text, module="", modules=[], lines=[], nodes=[], **figures)


def _ranked(rows: Iterable[Row], totals: Totals, op_count: int) -> list[Change]:
    """By the share of the memory, of the ops and of the time. What has only come to lie at the peak, or
    has left it, comes last, unless nothing was edited and the arena went the same way.
    """
    rows = list(rows)
    is_edited = any(it.part.kind for it in rows)
    held = sum(max(it or 0 for it in pair) for pair in (totals.pte_bytes, totals.arena_bytes))
    held = max(held, sum(abs(it.change.pte_bytes) for it in rows), 1)

    def rank(row: Row) -> tuple[bool, float]:
        change = row.change
        time = max(0, abs(change.ms or 0) - row.noise_ms) / max(totals.ms) if totals.ms and max(totals.ms) else 0
        share = (abs(change.pte_bytes) + abs(change.peak_bytes)) / held + abs(change.outside_ops) / op_count + time
        is_a_cause = not is_edited and change.peak_bytes * (growth(totals.arena_bytes) or 0) > 0
        return change.kind == "affected" and not time and not is_a_cause, -share

    return [it.change for it in sorted(rows, key=rank)]


def _gained(old: Iterable[str], new: Iterable[str]) -> Gained:
    before, after = {*old}, {*new}
    return Gained(added=sorted(after - before), removed=sorted(before - after))


def _from_dumps(profiles: Sequence[Profile], old: Method, new: Method) -> Times | None:
    runs = {it.stage: (one.title, it) for one in reversed(profiles) if not one.host for it in one.methods}
    found = [next((runs[it.stage] for it in method.line if it.stage in runs), None) for method in (old, new)]
    if not (found[0] and found[1]):
        return None
    source = f"from {listed([*dict.fromkeys([found[0][0], found[1][0]])])}"
    return Times(of_dumps(found[0][1], found[1][1], source), (found[0][1], found[1][1]))


def _scaled(times: Times) -> tuple[Timed, Timed] | None:
    if not times.by_op:
        return None
    old, new = ((it, total / (it.ms or 1)) for it, total in zip(times.by_op, times.difference.ms, strict=True))
    return old, new


def _summary(diff: Diff) -> str:
    edits = sum(it.kind not in ("rest", "affected") for it in diff.changes)
    turned = diff.verdict[0] != diff.verdict[1] and "fails" in diff.verdict
    lead = f"The {'new build fails' if diff.verdict[1] == 'fails' else 'old build failed'}. " * turned
    if edits:
        return f"{lead}{counted(edits, 'change')}."
    if diff.changes or growth(diff.totals.partitions):
        return f"{lead}The ops are the same, and the costs are not."
    return f"{lead}No change in its ops." if lead or diff.new_findings or diff.gone_findings else "No change."


def _notes(stages: Sequence[Stages], profiles: Sequence[Profile], diff: Diff, are_estimates: bool) -> Iterator[str]:
    programs = [[it.last.program for it in methods_of(one) if it.last.program] for one in stages]
    if not all(programs):
        which = "one build holds" if any(programs) else "the builds hold"
        yield _NO_PROGRAM.format(which)
    elif are_estimates:
        yield _ESTIMATES
    digests = [{it.digest for it in its if _NEVER_THE_SAME not in it.backends} for its in programs]
    if not diff.changes and all(digests) and digests[0] != digests[1] and None not in digests[0] | digests[1]:
        yield _OTHER_BYTES
    timed = [any(it.stage in one.graphs for profile in profiles for it in profile.methods) for one in stages]
    if not diff.totals.ms and any(timed):
        yield _OWN_RUNS if all(it.host for it in profiles) else "Only one build has an ETDump, so no time is compared."


def _versions(stages: Stages) -> Mapping[str, str]:
    return {name: it for graph in stages.graphs.values() for name, it in graph.versions.items()}


def make_diff(
    graphs: Iterable[Graph],
    profiles: Sequence[Profile] = (),
    *,
    read_steps: Callable[[], Iterable[Graph]] | None = None,
    measure: Measure | None = None,
) -> Diff:
    """`graphs` are those of a pair. If they were read without their passes, `read_steps` gives them whole."""
    stages = apart(graphs)
    compared = compared_methods(*stages)
    builds = [_Build(it, make_report(it.graphs.values(), with_stacks=False)) for it in stages]
    share_weights(of_methods := [MethodChanges(stages, it) for it in compared])
    whole = functools.cache(lambda: apart(read_steps()) if read_steps else stages)
    methods, rows, notes = [], [], []
    for pair, changes in zip(compared, of_methods, strict=True):
        times = None
        try:
            if pair.old and pair.new:
                times = measure(stages, pair.old, pair.new) if measure else _from_dumps(profiles, pair.old, pair.new)
        except FromnodeError as error:
            notes.append(str(error))
        if times and (scaled := _scaled(times)):
            changes.add_times(scaled)
        methods.append(_method_diff(builds, pair, times))
        rows += (its := changes.rows(max(times.difference.ms) if times and times.by_op else None))
        changes.name_passes(its, whole)
    totals, reports = _totals(builds, methods), [it.report for it in builds]
    ops = max(sum(node.op == "call_function" for it in methods_of(one) for node in it.last.nodes) for one in stages)
    ranked, versions = _ranked(rows, totals, max(1, ops)), [*map(_versions, stages)]
    programs = [it.program for one in stages for it in one.graphs.values() if it.program]
    drift = _ITS_DRIFT * sum(_NEVER_THE_SAME in it.backends for it in programs)
    have_programs = all(it.libraries is not None for it in reports)
    kernels = [[name for it in one.methods for name in it.kernels or () if have_programs] for one in reports]
    diff = Diff(
        summary="",
        verdict=(reports[0].verdict.status, reports[1].verdict.status),
        totals=totals,
        methods=methods,
        kernels=_gained(*kernels),
        libraries=_gained(*([it.name for it in one.libraries or () if have_programs] for one in reports)),
        versions={name: (versions[0].get(name), versions[1].get(name)) for name in {**versions[0], **versions[1]}},
        changes=[*ranked, *_rest(totals, ranked, methods, drift)],
        new_findings=only_in(reports[1], *builds[0]),
        gone_findings=only_in(reports[0], *builds[1]),
        notes=notes,
    )
    diff.summary = _summary(diff)
    diff.notes += _notes(stages, () if measure else profiles, diff, any(not it.file_bytes for it in programs))
    return diff
