"""Finds the pass at which two builds first treat the same source differently."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from fromnode_graphs.diff.edits import Part
from fromnode_graphs.findings.unaccelerated import is_a_product
from fromnode_graphs.schema.graph import Graph, Link, Node
from fromnode_graphs.targets import DELEGATE, GETITEM, is_bookkeeping, quantizes

_PARTITIONER = "the partitioner"
_EMITTER = "the backend's compiler or the emitter"


class State(NamedTuple):
    """What a part had become after a pass."""

    number: int
    pass_name: str
    ops: tuple[object, ...]


class History(NamedTuple):
    passes: list[str]
    states: dict[Part, list[State]]
    """Each differs from the one before it."""


def _graphs(line: Sequence[Graph]) -> Iterator[tuple[str, Graph, list[Node], list[Link], set[str]]]:
    """After each pass: its name, its stage, the nodes, the links of those that it wrote, and which those are."""
    for graph in line[1:]:
        nodes: list[Node] = []
        for step in graph.steps or ():
            before, nodes = nodes, []
            written = {it.id for it in step.parts if isinstance(it, Node)}
            for part in step.parts:
                nodes += [part] if isinstance(part, Node) else before[part[0] : sum(part)]
            yield _PARTITIONER if step.title == "to_backend" else step.title, graph, nodes, step.links, written
        if not graph.steps and (
            graph.program or any(it.target == DELEGATE for it in graph.nodes) or graph.user_passes is None
        ):
            name = _EMITTER if graph.program else ""
            yield name, graph, graph.nodes, graph.links, {it.id for it in graph.nodes}


def _ops(
    graph: Graph, nodes: list[Node], owners: Mapping[str, Collection[Part]], landmarks: Set[Part]
) -> dict[Part, list[tuple[object, int]]]:
    """Each with the number of landmarks that come before it."""
    found: dict[Part, list[tuple[object, int]]] = defaultdict(list)
    passed: set[Part] = set()
    quantizing = {it.id for it in nodes if it.op == "call_function" and quantizes(it.target)}
    for node in (it for it in nodes if it.id in owners and it.op == "call_function"):
        for part in () if node.target in (GETITEM, DELEGATE) or is_bookkeeping(node.target) else owners[node.id]:
            look = (
                node.target,
                node.id.count("/"),
                quantizing.isdisjoint(node.inputs),
                *(graph.values[it].dtype for it in node.values),
            )
            found[part].append((look, len(passed)))
            passed.update([part] if part in landmarks and is_a_product(node) else ())
    return found


def history_of(line: Sequence[Graph], at: int, parts: Mapping[Part, bool], landmarks: Set[Part]) -> History:
    """`line` begins with the stage that was matched, in the old build if `at` is 0.

    `parts` says of each whether its place among the landmarks counts too.
    """
    owners: dict[str, Collection[Part]] = {node.id: [it] for it in (*parts, *landmarks) for node in it.nodes[at]}
    history = History([], {it: [] for it in parts})

    def note(name: str, graph: Graph, nodes: list[Node]) -> None:
        found = _ops(graph, nodes, owners, landmarks)
        for part, states in history.states.items():
            ops = tuple(sorted(((look, place * parts[part]) for look, place in found.get(part, ())), key=str))
            states += [State(len(history.passes), name, ops)] * (not states or states[-1].ops != ops)
        history.passes.append(name)

    note("", line[0], line[0].nodes)
    for name, graph, nodes, links, written in _graphs(line):
        made: defaultdict[str, set[Part]] = defaultdict(set)
        for link in (it for it in links if it.origin in owners):
            made[link.node].update(owners[link.origin])
        owners = {it: parts for it, parts in owners.items() if it not in written} | made
        note(name, graph, nodes)
    return history


def parting_pass(old: History, new: History, part: Part) -> str | None:
    """The one after the last state that the two have in common."""
    before, after = old.states[part], new.states[part]
    shared = [(x, y) for x, was in enumerate(before) for y, now in enumerate(after) if was.ops == now.ops]
    if not shared:
        return None
    x, y = max(shared, key=sum)
    following = [*before[x + 1 : x + 2], *after[y + 1 : y + 2]]
    if not following[1:]:
        return next((it.pass_name for it in following), None) or None
    was, now = following
    # If the old build's next pass is still to come in the new one, the new one's came first.
    is_new_first = was.pass_name in new.passes[now.number + 1 :] or now.pass_name not in old.passes[was.number + 1 :]
    return (now if is_new_first else was).pass_name or None
