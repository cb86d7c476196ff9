"""Matches the nodes of two exports. Names shift when an op is inserted, so ops are aligned module by module."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from itertools import islice

from fromnode_graphs.builder import split_id
from fromnode_graphs.schema.graph import Graph, Match, Node

_REFERENCE = re.compile(r"%\w+")
_SYMBOL = re.compile(r"\b[su]\d+\b")
_MOST_FEEDERS = 256
INPUTS = "inputs"

Look = dict[str, Hashable]


def _look(graph: Graph, node: Node) -> Look:
    values = [graph.values[index] for index in node.values]
    return {
        "op": node.op if node.op != "call_function" else node.target,
        "arguments": tuple((name, _REFERENCE.sub("%", text)) for name, text in node.args),
        "shape": tuple(_SYMBOL.sub("?", str(value.shape)) for value in values),
        "dtype": tuple(value.dtype for value in values),
        "module": node.module,
    }


def _aligned(a: list[Node], b: list[Node], key: Callable[[Node], Hashable]) -> Iterator[tuple[Node, Node]]:
    keys_a, keys_b = [*map(key, a)], [*map(key, b)]
    # Aligning is quadratic, and most of two exports is the same.
    start = next((at for at, (x, y) in enumerate(zip(keys_a, keys_b, strict=False)) if x != y), min(len(a), len(b)))
    ends = zip(reversed(keys_a[start:]), reversed(keys_b[start:]), strict=False)
    end = next((at for at, (x, y) in enumerate(ends) if x != y), min(len(a), len(b)) - start)
    middle = SequenceMatcher(None, keys_a[start : len(a) - end], keys_b[start : len(b) - end], autojunk=len(b) > 5000)
    runs = [(start + x, start + y, size) for x, y, size in middle.get_matching_blocks()]
    for x, y, size in [(0, 0, start), *runs, (len(a) - end, len(b) - end, end)]:
        yield from zip(a[x : x + size], b[y : y + size], strict=True)


class _Wiring:
    """Whether a matched node takes other inputs than before. An op put in or taken out on the way is no such change."""

    def __init__(self, before: Graph, after: Graph, matched: dict[str, Node]) -> None:
        self._was = self._feeders(before, {old.id: old.id for old in matched.values()})
        self._is = self._feeders(after, {node_id: old.id for node_id, old in matched.items()})

    @staticmethod
    def _feeders(graph: Graph, known_as: dict[str, str]) -> dict[str, frozenset[str]]:
        """For each node, itself if it is matched, and else the nearest matched nodes that feed it."""
        found: dict[str, frozenset[str]] = {}
        for node in graph.nodes:
            feeding = (known for name in node.inputs for known in found.get(name, ()))
            found[node.id] = frozenset([known_as[node.id]] if node.id in known_as else islice(feeding, _MOST_FEEDERS))
        return found

    def differs(self, old: Node, new: Node) -> bool:
        if len(old.inputs) != len(new.inputs):
            return True
        pairs = [(self._was.get(was), self._is.get(now)) for was, now in zip(old.inputs, new.inputs, strict=True)]
        return any(was and now and was.isdisjoint(now) for was, now in pairs)


def find_matches(before: Graph, after: Graph) -> list[Match]:
    looks = {id(node): _look(graph, node) for graph in (before, after) for node in graph.nodes}
    matched: dict[str, Node] = {}
    taken: set[str] = set()

    def align(group: Callable[[Node], Hashable], *aspects: str) -> None:
        groups: defaultdict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for side, graph, done in ((0, before, taken), (1, after, matched)):
            for node in graph.nodes:
                if node.id not in done:
                    groups[split_id(node.id)[0], node.signature or group(node)][side].append(node)
        for old_nodes, new_nodes in groups.values():
            for old, new in _aligned(old_nodes, new_nodes, lambda node: tuple(looks[id(node)][it] for it in aspects)):
                matched[new.id] = old
                taken.add(old.id)

    align(lambda node: node.module, "op", "arguments", "shape", "dtype")
    align(lambda node: node.module, "op")
    # What is left may have moved to a renamed module.
    align(lambda _: None, "op", "arguments", "shape", "dtype")
    wiring = _Wiring(before, after, matched)
    return [
        Match(
            node=node.id,
            other=old.id,
            changed=[it for it, value in looks[id(node)].items() if value != looks[id(old)][it]]
            + [INPUTS] * wiring.differs(old, node),
        )
        for node in after.nodes
        if (old := matched.get(node.id))
    ]
