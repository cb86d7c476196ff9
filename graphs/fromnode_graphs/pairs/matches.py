"""Matches the nodes of two exports. Names and lines shift with every edit, so neither counts."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from fromnode_graphs.pairs.modules import match_modules, module_tree
from fromnode_graphs.provenance.places import own_places
from fromnode_graphs.schema.document import Span
from fromnode_graphs.schema.graph import Graph, Match, Node
from fromnode_graphs.sources.code import without_comments

REFERENCE = re.compile(r"%([\w/]+)")
SYMBOL = re.compile(r"\b[su]\d+\b")
_MOST_FEEDERS = 256
_LONGEST_RUN = 1000
_LEAST_ALIKE = 0.5


class Look(NamedTuple):
    op: str
    arguments: tuple[tuple[str, str], ...]
    shape: tuple[str, ...]
    dtype: tuple[str, ...]


def expression_of(span: Span) -> str:
    """As far as it is on its first line."""
    if span.column is None:
        return without_comments(span.code)
    start, end = (max(0, at - (span.indent or 0)) for at in (span.column, span.end_column or 0))
    return span.code[start : end if span.end_line == span.line else None]


class Export:
    """A graph, with what its nodes are compared by."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.nodes = graph, {node.id: node for node in graph.nodes}
        shapes = [SYMBOL.sub("?", str(it.shape)) for it in graph.values]
        plain = functools.cache(lambda text: SYMBOL.sub("?", REFERENCE.sub("%", text)))
        self.looks = {
            node.id: Look(
                node.target if node.op == "call_function" else node.role or node.op,
                tuple((name, plain(text)) for name, text in node.args),
                tuple(shapes[it] for it in node.values),
                tuple(graph.values[it].dtype for it in node.values),
            )
            for node in graph.nodes
        }
        place = own_places(graph)
        code = functools.cache(lambda stack: "".join(expression_of(it).split()) if (it := place(stack).own) else "")
        self.names = {it.id: (it.signature or "").rpartition(".")[2] or code(it.stack) for it in graph.nodes}
        """What the source calls each: a weight's or an input's name, or an op's expression."""

    def references(self, node: Node) -> list[str]:
        """Unlike its inputs, these hold a node as often as it is taken."""
        by_name = {it.rpartition("/")[2]: it for it in node.inputs}
        found = [by_name.get(it.rpartition("/")[2]) for _, text in node.args for it in REFERENCE.findall(text)]
        return [it for it in found if it] or node.inputs


def _aligned(a: list[Hashable], b: list[Hashable]) -> Iterator[tuple[int, int]]:
    # Aligning is quadratic, and most of two exports is the same.
    start = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    ends = zip(reversed(a[start:]), reversed(b[start:]), strict=False)
    end = next((at for at, (x, y) in enumerate(ends) if x != y), min(len(a), len(b)) - start)
    runs = [(0, 0, start), (len(a) - end, len(b) - end, end)]
    x = y = start
    while x < len(a) - end and y < len(b) - end:
        parts = a[x : min(x + _LONGEST_RUN, len(a) - end)], b[y : min(y + _LONGEST_RUN, len(b) - end)]
        found = [it for it in SequenceMatcher(None, *parts, autojunk=False).get_matching_blocks() if it.size]
        runs += [(x + it.a, y + it.b, it.size) for it in found]
        if max(map(len, parts)) < _LONGEST_RUN:
            break
        reach = (found[-1].a + found[-1].size, found[-1].b + found[-1].size) if found else (0, 0)
        x, y = (x + reach[0], y + reach[1]) if max(reach) > _LONGEST_RUN / 2 else (x + len(parts[0]), y + len(parts[1]))
    return ((x + at, y + at) for x, y, size in runs for at in range(size))


def _feeders(graph: Graph, known_as: dict[str, str]) -> dict[str, frozenset[str]]:
    """For each node, itself if it is matched, and else the nearest matched nodes that feed it."""
    found: dict[str, frozenset[str]] = {}
    for node in graph.nodes:
        feeding = (known for name in node.inputs for known in found.get(name, ()))
        found[node.id] = frozenset([known_as[node.id]] if node.id in known_as else islice(feeding, _MOST_FEEDERS))
    return found


class Matching:
    def __init__(self, old: Graph, new: Graph) -> None:
        self.old, self.new = Export(old), Export(new)
        self.pairs: dict[str, str] = {}
        """For a node of the new graph, that of the old."""
        self.taken: dict[str, str] = {}
        """The other way round."""
        trees = (
            module_tree((it.module, side.looks[it.id], side.looks[it.id].op) for it in side.graph.nodes)
            for side in (self.old, self.new)
        )
        self.modules = match_modules(*trees)
        self._align(lambda side, it: (side.looks[it], side.names[it]))
        self._align(lambda side, it: (side.looks[it].op, side.names[it]))
        self._align(lambda side, it: side.looks[it])
        self._align(lambda side, it: side.looks[it].op)
        # What is left may have moved to another module.
        self._align(lambda side, it: side.looks[it], anywhere=True)
        self._was = _feeders(old, {it: it for it in self.taken})
        self._is = _feeders(new, self.pairs)

    def home(self, node: Node) -> str:
        """The module of a new node, as the old graph calls it. One that has no match there gets a name of its own."""
        return self.modules.get(node.module, f"+{node.module}")

    def _align(self, key: Callable[[Export, str], Hashable], *, anywhere: bool = False) -> None:
        groups: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for node in (it for it in self.old.graph.nodes if it.id not in self.taken):
            groups["" if anywhere else node.module][0].append(node.id)
        for node in (it for it in self.new.graph.nodes if it.id not in self.pairs):
            groups["" if anywhere else self.home(node)][1].append(node.id)
        for old, new in (it for it in groups.values() if all(it)):
            for x, y in _aligned([key(self.old, it) for it in old], [key(self.new, it) for it in new]):
                self.pairs[new[y]], self.taken[old[x]] = old[x], new[y]

    def is_rewired(self, old: Node, new: Node) -> bool:
        """Whether it takes other inputs than before. An op put in or taken out on the way is no such change."""
        before, after = self.old.references(old), self.new.references(new)
        if len(before) != len(after):
            return True
        pairs = [(self._was.get(was), self._is.get(now)) for was, now in zip(before, after, strict=True)]
        return any(was and now and was.isdisjoint(now) for was, now in pairs)

    def _aspects(self, new: Node) -> list[str]:
        old = self.old.nodes[self.pairs[new.id]]
        looks = zip(Look._fields, self.old.looks[old.id], self.new.looks[new.id], strict=True)
        return [name for name, was, now in looks if was != now] + ["module"] * (self.home(new) != old.module)

    @property
    def are_related(self) -> bool:
        """A small model can lose half of its ops to one edit, so its inputs, weights and output count too."""
        alike = sum(self._is_alike(self.new.nodes[it]) for it in self.pairs)
        ops = [sum(it.op == "call_function" for it in side.graph.nodes) for side in (self.old, self.new)]
        has_an_op = any(self.new.nodes[it].op == "call_function" for it in self.pairs) or max(ops) <= 2
        return has_an_op and alike >= _LEAST_ALIKE * min(len(self.old.nodes), len(self.new.nodes))

    def _is_alike(self, new: Node) -> bool:
        aspects = self._aspects(new)
        name = self.new.names[new.id]
        is_named_alike = bool(name) and name == self.old.names[self.pairs[new.id]] and "module" not in aspects
        return len(aspects) <= 1 or is_named_alike

    def matches(self) -> list[Match]:
        return [
            Match(
                node=it.id, other=old, changed=self._aspects(it) + ["inputs"] * self.is_rewired(self.old.nodes[old], it)
            )
            for it in self.new.graph.nodes
            if (old := self.pairs.get(it.id))
        ]
