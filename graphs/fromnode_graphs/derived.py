"""Writes into a stage what the library has worked out about its nodes, so that the page only draws it."""

from collections.abc import Iterator

from fromnode_graphs.delegation import gaps_of
from fromnode_graphs.provenance.places import NOWHERE, Place, Placed, Places, inherit, may_be_caller, own_places
from fromnode_graphs.provenance.writes import reads_after_writes
from fromnode_graphs.schema.graph import Derived, Frame, Graph, Link, Node, StoredOrigin, StoredPlace


def _of_steps(graph: Graph, before: Placed) -> Iterator[list[Place]]:
    """For each step, the places of the nodes that it writes out. A node that it keeps has the place that it had."""
    by_stack = own_places(graph)
    for step in graph.steps or ():
        own = {part.id: by_stack(part.stack) for part in step.parts if isinstance(part, Node)}
        # Every link of a step was observed, so a line that none of them leads to came with copied metadata.
        written = inherit(own, (link for link in step.links if link.node in own), before, borrowed=own)
        yield list(written.values())
        names, nodes = list(before.nodes), {}
        for part in step.parts:
            if isinstance(part, Node):
                nodes[part.id] = written[part.id]
            else:
                nodes |= {name: before.nodes[name] for name in names[part[0] : sum(part)]}
        before = Placed(step.id, nodes)


def _untraced(graph: Graph, parent: Graph | None) -> list[str]:
    """An ETRecord says nothing of what is inside a branch, and notes only the ops that have a debug handle."""
    if parent is None or graph.user_passes is not None or graph.matches is not None:
        return []
    reached, linked = {link.origin for link in graph.links}, {link.node for link in graph.links}
    has_strangers = any("/" in it.id and it.op == "call_function" and it.id not in linked for it in graph.nodes)
    unknown = (it for it in parent.nodes if parent.noted or (has_strangers and ("/" in it.id or it.role == "body")))
    return [it.id for it in unknown if it.id not in reached and it.id not in graph.removed_by]


def with_derived(graph: Graph, places: Places) -> Graph:
    frames = list(graph.frames)
    indexes = {(it.key, it.function, it.code): at for at, it in enumerate(frames)}
    rows: dict[Place, int] = {}

    def index(frame: Frame) -> int:
        at = indexes.setdefault((frame.key, frame.function, frame.code), len(frames))
        frames.extend([frame] * (at == len(frames)))
        return at

    def row(place: Place) -> int:
        return rows.setdefault(place, len(rows))

    def stored(place: Place) -> StoredPlace:
        return StoredPlace(
            own=index(place.own) if place.own else None,
            lead=index(place.lead) if place.lead else None,
            or_below=any(map(may_be_caller, place.lines)) or None,
            lines=[*map(index, place.lines)],
            frames=[*map(index, place.stack), *(index(frame) for it in place.origins for frame in it.stack)],
            origins=[StoredOrigin(stage=it.stage, node=it.node, line=index(it.line)) for it in place.origins],
        )

    placed, kernels = places.of(graph.stage), graph.kernels or []
    computes = (Link(node=it.name, origin=name, evidence="observed") for it in kernels for name in it.nodes)
    of_kernels = inherit(dict.fromkeys((it.name for it in kernels), NOWHERE), computes, placed, ())
    derived = Derived(
        of_nodes=[*map(row, placed.nodes.values())],
        of_steps=[[*map(row, step)] for step in _of_steps(graph, places.of(graph.parent or ""))],
        of_kernels=[row(of_kernels[it.name]) for it in kernels],
        places=[*map(stored, rows)],
        gaps=gaps_of(graph),
        untraced=_untraced(graph, places.graphs.get(graph.parent or "")) or None,
        after_writes=reads_after_writes(graph) or None,
    )
    return graph.model_copy(update={"derived": derived, "frames": frames})
