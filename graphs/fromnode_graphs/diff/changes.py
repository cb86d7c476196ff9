"""The rows of a diff: each part that was edited or costs something else, with repeated layers as one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fromnode_graphs.diff.costs import Cost, Costs
from fromnode_graphs.diff.edits import Edits, Part, op_names, whole_method
from fromnode_graphs.diff.passes import history_of, parting_pass
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages, merged, shared_module
from fromnode_graphs.findings.text import listed, size_text
from fromnode_graphs.findings.unaccelerated import is_a_product
from fromnode_graphs.findings.weights import Weight
from fromnode_graphs.pairs.builds import OLD_FOLDER, Compared
from fromnode_graphs.pairs.matches import Export
from fromnode_graphs.schema.diff import Change
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph, SourceLine
from fromnode_graphs.schema.profile import MethodTime

Timed = tuple[MethodTime, float]
"""With the factor that brings its times to the method's total."""

_NUMBER = re.compile(r"(?<![^.])\d+(?![^.])")
_MOST_FACTS = 3
_MOST_LINES = 12
_LEAST_TIME = 0.01


def plain_line(line: SourceLine) -> SourceLine:
    """Under the name that its own build has for the file."""
    caller = line.caller and line.caller.model_copy(update={"file": line.caller.file.removeprefix(OLD_FOLDER)})
    return line.model_copy(update={"file": line.file.removeprefix(OLD_FOLDER), "caller": caller})


def _names(ops: Counter[str]) -> str:
    return listed([name for name, _ in ops.most_common()])


def _lowering_facts(old: Cost, new: Cost) -> Iterator[str]:
    if {*old.weights} != {*new.weights} and old.weights and new.weights:
        yield f"its weights went from {_names(old.weights)} to {_names(new.weights)}"
    gained, lost = new.kernels - old.kernels, old.kernels - new.kernels
    left, joined = bool(old.inside - new.inside), bool(new.inside - old.inside)
    if gained and lost:
        yield f"{_names(gained)} in place of {_names(lost)} outside the backend"
    elif gained:
        yield f"{_names(gained)} {'left the backend' if left else 'now runs outside the backend'}"
    elif lost:
        yield f"{_names(lost)} {'joined the backend' if joined else 'no longer runs outside the backend'}"
    elif left or joined:
        was, now = _names(old.inside - new.inside), _names(new.inside - old.inside)
        what = (
            f"runs {now} in place of {was}" if was and now else f"also runs {now}" if now else f"no longer runs {was}"
        )
        yield f"the backend {what}"


def _reason(old: Cost, new: Cost) -> str | None:
    ours, theirs, lead = (new, old, "") if len(new.outside) > len(old.outside) else (old, new, "Before: ")
    extra = Counter(it.not_delegated for it in ours.outside) - Counter(it.not_delegated for it in theirs.outside)
    reason = next((it for it, _ in extra.most_common() if it), None)
    return lead + reason if reason and len(new.outside) != len(old.outside) else None


@dataclass(eq=False)
class Row:
    change: Change
    part: Part
    """The first of those that it stands for."""
    noise_ms: float


class MethodChanges:
    def __init__(self, builds: tuple[Stages, Stages], compared: Compared) -> None:
        self._builds, self.methods = builds, (compared.old, compared.new)
        self._firsts: list[Graph | None] = [it.line[-1] if it else None for it in self.methods]
        if compared.matching:
            edits = Edits(compared.matching)
            self._parts, part_of = edits.parts, edits.part_of
            self._firsts = [stages.graphs[it.graph.stage] for stages, it in zip(builds, edits.sides, strict=True)]
        else:
            (only,) = filter(None, self._firsts)
            self._parts = [whole_method(Export(only), bool(compared.new))]
            part_of = (whole := dict.fromkeys((it.id for it in only.nodes), self._parts[0])), whole
        self.costs = [
            Costs(stages, method, first, parts) if method and first else None
            for stages, method, first, parts in zip(builds, self.methods, self._firsts, part_of, strict=True)
        ]

    def add_times(self, times: tuple[Timed, Timed]) -> None:
        for costs, its in zip(self.costs, times, strict=True):
            if costs:
                costs.add_times(*its)

    def _cost(self, at: int, part: Part) -> Cost:
        return costs.by_part[part] if (costs := self.costs[at]) else Cost()

    def _row(self, part: Part, has_times: bool, least_ms: float) -> Row | None:
        old, new = self._cost(0, part), self._cost(1, part)
        size, ms, noise = new.weights.total() - old.weights.total(), new.ms - old.ms, old.noise_ms + new.noise_ms
        both = part.kind not in ("added", "removed") and all(it and it.program for it in self.methods)
        lowering = [*_lowering_facts(old, new)] if both else []
        if not (part.kind or lowering or size or new.peak_bytes != old.peak_bytes or abs(ms) > max(noise, least_ms)):
            return None
        at = int(bool(part.nodes[1]))
        nodes, first, method = part.nodes[at], self._firsts[at], self.methods[at]
        assert first and method
        kind, facts = part.kind or ("lowered" if lowering or size else "affected"), part.facts + lowering
        if kind == "affected":
            alive = f"{'more' if new.peak_bytes > old.peak_bytes else 'less'} of it is alive at the peak"
            facts = [
                f"{op_names(nodes)} is the same, but {alive if new.peak_bytes != old.peak_bytes else 'its time is not'}"
            ]
        elif kind == "lowered":
            stored = f"its weights take {size_text(new.weights.total())} in place of {size_text(old.weights.total())}"
            lead = next(iter(facts), stored).removeprefix(f"{op_names(nodes)} ")
            facts = [f"{op_names(nodes)}{':' * (lead in (*facts, stored))} {lead}", *facts[1:]]
        elif len(part.facts) > _MOST_FACTS:
            facts = [*part.facts[:_MOST_FACTS], f"{len(part.facts) - _MOST_FACTS} more", *lowering]
        lines = merged(line for node in nodes for line in self._builds[at].lines(first, node.id))
        module = shared_module(it.module for it in nodes)
        change = Change(
            kind=kind,
            text="; ".join(facts),
            module=module,
            modules=[module],
            lines=[*map(plain_line, lines[:_MOST_LINES])],
            pte_bytes=size,
            peak_bytes=new.peak_bytes - old.peak_bytes,
            outside_ops=len(new.outside) - len(old.outside),
            ms=ms if has_times else None,
            reason=_reason(old, new),
            method=method.name,
            program=method.file,
            nodes=[
                NodeRef(stage=graph.stage, node=node.id)
                for graph, its in zip(self._firsts, part.nodes, strict=True)
                for node in its
                if graph
            ],
        )
        return Row(change, part, noise)

    def rows(self, total_ms: float | None) -> list[Row]:
        for costs in filter(None, self.costs):
            costs.add_instructions()
            for part in (it for it in self._parts if it.cause and it in costs.by_part):
                costs.by_part[part.cause].add(costs.by_part.pop(part))
        groups: dict[object, Row] = {}
        for part in (it for it in self._parts if not it.cause):
            if row := self._row(part, total_ms is not None, _LEAST_TIME * (total_ms or 0)):
                change = row.change
                places = tuple(it.key for it in change.lines)
                key = change.kind, change.text, _NUMBER.sub("*", change.module), places
                if (first := groups.setdefault(key, row)) is not row:
                    _merge(first, row)
        return list(groups.values())

    def name_passes(self, rows: Sequence[Row], with_steps: Callable[[], tuple[Stages, Stages]]) -> None:
        """`with_steps` is called only if the passes are needed, since they are most of a recording."""
        # With the same source, what moves the peak is the order in which lowering has left the ops.
        is_edited = any(it.kind for it in self._parts)
        moved = [it for it in rows if it.change.kind == "affected" and it.change.peak_bytes and not is_edited]
        wanted = [it for it in rows if it.change.kind == "lowered"] + moved
        landmarks = {it for it in self._parts if moved and any(map(is_a_product, it.nodes[0]))}
        if not wanted or any(not it or it.line[-1].program for it in self.methods):
            return
        lines = (
            [stages.graphs[it.stage] for it in method.line[::-1]]
            for stages, method in zip(with_steps(), self.methods, strict=True)
            if method
        )
        old, new = (
            history_of(line, at, {it.part: it in moved for it in wanted}, landmarks) for at, line in enumerate(lines)
        )
        for row in wanted:
            row.change.parts_at = parting_pass(old, new, row.part)


def _merge(first: Row, other: Row) -> None:
    change, more = first.change, other.change
    change.pte_bytes += more.pte_bytes
    change.peak_bytes += more.peak_bytes
    change.outside_ops += more.outside_ops
    change.ms = None if change.ms is None else change.ms + (more.ms or 0)
    change.nodes += more.nodes
    change.modules += [] if more.module == change.modules[-1] else [more.module]
    parts = zip(change.module.split("."), more.module.split("."), strict=True)
    change.module = ".".join(ours if ours == theirs else "*" for ours, theirs in parts)
    first.noise_ms += other.noise_ms


def share_weights(methods: Sequence[MethodChanges]) -> None:
    """Equal bytes are stored once for a whole program. They count for a part that was not edited, if one has them."""
    for at in (0, 1):
        users: defaultdict[object, list[tuple[Costs, Weight, Part | None]]] = defaultdict(list)
        for one in methods:
            costs, method = one.costs[at], one.methods[at]
            for weight, part in costs.weights() if costs else ():
                assert costs and isinstance(method, Method)
                users[method.file, weight.key].append((costs, weight, part))
        for its in users.values():
            costs, weight, part = min(its, key=lambda it: not it[2] or bool(it[2].kind))
            costs.by_part[part].weights[weight.dtype] += weight.size
