"""Brings the documents that an earlier release wrote to today's form. No other code knows that they differed."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from fromnode_graphs.delegation import count_delegation
from fromnode_graphs.schema.graph import Failure, Graph, Node
from fromnode_graphs.schema.profile import BETWEEN, MethodTime, Profile, TimedGroup, TimedLine, Times
from fromnode_graphs.targets import MEMORY_ALLOC, is_bookkeeping

_PACKAGE = "executorch.exir."
_RELAXED = re.compile(r"ExecuTorch refuses this program by default \((.*)\), so it was lowered")


def _with_steps(graph: Graph) -> list[Node]:
    return [*graph.nodes, *(part for step in graph.steps or () for part in step.parts if isinstance(part, Node))]


def upgrade_graphs(graphs: Sequence[Graph]) -> None:
    """The stages of one model, together."""
    has_lost_handles = False
    for graph in graphs:
        for node in _with_steps(graph):
            if is_bookkeeping(target := node.target.removeprefix(_PACKAGE)):
                # A recording through to_executorch once held instruction numbers in place of handles, in every stage.
                has_lost_handles |= target != node.target and not graph.plan
                node.target, node.not_delegated, node.stack_lost_by = target, None, None
                node.role = "constant" if target == MEMORY_ALLOC else node.role
        for notice in filter(None, map(_RELAXED.match, graph.notices)):
            graph.refusal = graph.refusal or Failure(text=notice[1], nodes=[], frames=[])
        if not graph.parent and not graph.upper_bounds:
            graph.upper_bounds = {it.symbol: it.most for it in graph.named_sizes or () if it.most is not None} or None
        if not graph.delegation and not graph.program and "partitions" in graph.holds():
            graph.delegation = count_delegation(graph)
    for graph in graphs if has_lost_handles else ():
        graph.parent_handles, graph.lost_handles = {}, True
        for node in _with_steps(graph):
            node.debug_handle = None


def _times(method: MethodTime) -> Times:
    """Without the spread over the runs, which cannot be had from that of each instruction."""
    tables: dict[str, Counter[Hashable]] = {name: Counter() for name in ("lines", "unplaced", "modules", "ops")}
    tables["unplaced"][BETWEEN] = max(0, method.ms - sum(it.ms for it in method.instructions))  # type: ignore[assignment]
    for call in method.instructions:
        rest = call.model_copy(update={"ms": max(0, call.ms - sum(it.ms for it in call.inside))})
        for op in (rest, *call.inside):
            place = ("lines", (op.line.file, op.line.line, op.line.code)) if op.line else ("unplaced", op.unplaced)
            for table, key in (place, ("modules", op.module), ("ops", op.group)):
                tables[table].update({key: op.ms})
    lines = [TimedLine(file=at[0], line=at[1], code=at[2], ms=ms) for at, ms in tables.pop("lines").most_common()]  # type: ignore[index]
    groups = {name: [TimedGroup(name=str(it), ms=ms) for it, ms in rows.most_common()] for name, rows in tables.items()}
    return Times(lines=lines, **groups)


def upgrade_profile(profile: Profile) -> None:
    for method in profile.methods if profile.methods[1:] else ():
        method.times = method.times or _times(method)
