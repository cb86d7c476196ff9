"""Divides the ops of a method in two builds into parts that stand for each other, and says what was edited in each."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fromnode_graphs.findings.text import listed, value_text
from fromnode_graphs.pairs.matches import SYMBOL, Export, Matching
from fromnode_graphs.schema.graph import Node
from fromnode_graphs.targets import DELEGATE, GETITEM, op_stem

Kind = Literal["added", "removed", "replaced", "changed"]
_STATE = ("parameter", "buffer", "constant")
_LONGEST_ARGUMENT = 60


@dataclass(eq=False)
class Part:
    """One op in both builds, or a run of ops that only one has, with whatever stands in its place in the other."""

    nodes: tuple[list[Node], list[Node]]
    kind: Kind | None = None
    facts: list[str] = field(default_factory=list)
    cause: "Part | None" = None
    """The edit upstream that gave it other sizes, if that is all that happened to it."""


def _is_state(node: Node) -> bool:
    return node.role in _STATE and node.op != "call_function"


def _is_minor(node: Node) -> bool:
    """Whether it is only there for another node."""
    return (
        _is_state(node)
        or node.role == "body"
        or node.target == GETITEM
        or ("/" in node.id and node.op != "call_function")
    )


def op_names(nodes: list[Node]) -> str:
    names = [op_stem(it.target) or it.target for it in nodes if it.op == "call_function" and not _is_minor(it)]
    known = [it for it in names if not it.startswith(("assert", "sym_"))] or names
    others = [f"the input {it.name}" if it.role == "input" else it.name for it in nodes]
    return listed([*dict.fromkeys(known or others)])


def _short(text: str) -> str:
    text = text.replace("%", "")
    return text if len(text) <= _LONGEST_ARGUMENT else f"{text[: _LONGEST_ARGUMENT - 1]}…"


def _values(side: Export, node: Node) -> str:
    names = {it.symbol: it.name for it in side.graph.named_sizes or ()}
    text = ", ".join(value_text(side.graph.values[it]) for it in node.values) or "nothing"
    return SYMBOL.sub(lambda it: names.get(it[0], it[0]), text)


def _bounds(side: Export, node: Node) -> list[tuple[str, int | None]]:
    """Each dynamic size in its results, by the user's name, with its upper bound."""
    graph = side.graph
    sizes = (
        size for it in node.values for size in (*(graph.values[it].shape or ()), graph.values[it].expression or "")
    )
    symbols = [symbol for size in sizes if not size.isdecimal() for symbol in SYMBOL.findall(size)]
    names = {it.symbol: it.name for it in graph.named_sizes or ()} if symbols else {}
    return [(names.get(it, "a dynamic size"), (graph.upper_bounds or {}).get(it)) for it in symbols]


class Edits:
    def __init__(self, matching: Matching) -> None:
        self._matching, self.sides = matching, (matching.old, matching.new)
        self.part_of: tuple[dict[str, Part], dict[str, Part]] = {}, {}
        self.parts: list[Part] = []
        for node in (it for it in matching.new.graph.nodes if it.id in matching.pairs and not _is_minor(it)):
            self._add(Part(([matching.old.nodes[matching.pairs[node.id]]], [node])))
        self._add_unmatched()
        for at in (0, 1):
            self._add_minor(at)
        self._resized: dict[str, Part] = {}
        """For a new node whose results have other sizes than before, the edit that did that."""
        for node in matching.new.graph.nodes:
            if part := self.part_of[1].get(node.id):
                self._describe(part, node)

    def _add(self, part: Part) -> None:
        self.parts.append(part)
        for known, nodes in zip(self.part_of, part.nodes, strict=True):
            known |= dict.fromkeys((it.id for it in nodes), part)

    def _add_unmatched(self) -> None:
        """Runs of one module that follow the same matched op stand in each other's place."""
        matching = self._matching
        runs: defaultdict[tuple[str, str | None], tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for at, side in enumerate(self.sides):
            last: dict[str, str] = {}
            for node in (it for it in side.graph.nodes if not _is_minor(it)):
                home = matching.home(node) if at else node.module
                if twin := matching.pairs.get(node.id) if at else node.id in matching.taken and node.id:
                    last[home] = twin
                else:
                    runs[self._whole_layer(at, node) or (home, last.get(home))][at].append(node)
        for old, new in self._joined(runs):
            names = op_names(old), op_names(new)
            if old and new:
                self._add(Part((old, new), "replaced", [f"{names[0]} became {names[1]}"]))
            else:
                self._add(
                    Part(
                        (old, new),
                        "added" if new else "removed",
                        [f"{'added' if new else 'removed'} {names[bool(new)]}"],
                    )
                )

    def _whole_layer(self, at: int, node: Node) -> tuple[str, None] | None:
        """The outermost module around a node that the other build lacks altogether."""
        known = self._matching.modules if at else self._old_modules
        path, found = node.module, None
        while path not in known:
            path, found = path.rpartition(".")[0], (f"{'-+'[at]}{path}", None)
        return found

    @functools.cached_property
    def _old_modules(self) -> set[str]:
        return {*self._matching.modules.values()}

    @staticmethod
    def _joined(
        runs: dict[tuple[str, str | None], tuple[list[Node], list[Node]]],
    ) -> Iterator[tuple[list[Node], list[Node]]]:
        """A function that was rewritten shares some ops with its old self by chance, which split it into runs."""
        by_module = defaultdict(list)
        for (module, _), run in runs.items():
            by_module[module].append(run)
        for its in by_module.values():
            if sum(bool(old) != bool(new) for old, new in its) and all(map(any, zip(*its, strict=True))):
                yield [it for old, _ in its for it in old], [it for _, new in its for it in new]
            else:
                yield from its

    def _add_minor(self, at: int) -> None:
        """A weight belongs to the first op that takes it, and a `getitem` to the op that it unpacks."""
        known, nodes = self.part_of[at], self.sides[at].graph.nodes
        for node in nodes:
            if node.target == GETITEM and node.inputs and node.inputs[0] in known:
                known[node.id] = known[node.inputs[0]]
        for node in nodes:
            for name in node.inputs if node.id in known else ():
                known.setdefault(name, known[node.id])

    def _state_facts(self, old: Node, new: Node) -> Iterator[str]:
        before, after = (
            [side.nodes[it] for it in node.inputs if _is_state(side.nodes[it])]
            for side, node in zip(self.sides, (old, new), strict=True)
        )
        for was, now in zip(before, after, strict=False) if len(before) == len(after) else ():
            texts = _values(self.sides[0], was), _values(self.sides[1], now)
            if texts[0] != texts[1]:
                name = (now.signature or "").rpartition(":")[2].rpartition(".")[2] or "a weight"
                yield f"{name} went from {texts[0]} to {texts[1]}"

    def _argument_facts(self, old: Node, new: Node) -> Iterator[str]:
        looks = dict(self.sides[0].looks[old.id].arguments), dict(self.sides[1].looks[new.id].arguments)
        texts = dict(old.args), dict(new.args)
        names = [it for it in looks[0] | looks[1] if looks[0].get(it) != looks[1].get(it)]
        if not names and self._matching.is_rewired(old, new):
            names = [it for it in texts[1] if "%" in texts[1][it] and texts[0].get(it) != texts[1][it]]
            yield from ["it takes other inputs"] * (not names)
        for name in names:
            was, now = (_short(it.get(name, "its default")) for it in texts)
            yield f"{name} went from {was} to {now}" if name else "it takes other inputs"

    def _describe(self, part: Part, new: Node) -> None:
        matching = self._matching
        cause = next((self._resized[it] for it in new.inputs if it in self._resized), None)
        if part.kind in ("added", "replaced") or _is_minor(new):
            if part.kind or cause:
                self._resized[new.id] = cause or part
            return
        if not (twin := matching.pairs.get(new.id)):
            return
        old = matching.old.nodes[twin]
        was, now = matching.old.looks[twin], matching.new.looks[new.id]
        bounds = zip(_bounds(matching.old, old), _bounds(matching.new, new), strict=False)
        moved = {name: (before, after) for (_, before), (name, after) in bounds if before != after}
        is_resized = bool(moved) or (was.shape, was.dtype) != (now.shape, now.dtype)
        # A call of a partition changes with everything around it, and its ops say how.
        facts = [] if new.target == DELEGATE else [*self._state_facts(old, new)]
        is_same_code = matching.old.names[twin] == matching.new.names[new.id]
        follows = cause and is_resized and is_same_code and not matching.is_rewired(old, new)
        if not follows and new.target != DELEGATE:
            facts += self._argument_facts(old, new)
        if not facts and is_resized and not cause and new.target != DELEGATE:
            facts = [f"the bound of {it} went from {a or 'none'} to {b or 'none'}" for it, (a, b) in moved.items()]
            facts = facts or [f"went from {_values(matching.old, old)} to {_values(matching.new, new)}"]
        if facts:
            part.kind, part.facts = "changed", [f"{op_names([new])}: {facts[0]}", *facts[1:]]
        elif is_resized:
            part.cause = cause
        if is_resized:
            self._resized[new.id] = part.cause or part


def whole_method(side: Export, at: int) -> Part:
    """Of one that only the old build has, or only the new."""
    nodes = [it for it in side.graph.nodes if not _is_minor(it)]
    return Part(
        ([], nodes) if at else (nodes, []),
        "added" if at else "removed",
        [f"{'added' if at else 'removed'} this method"],
    )
