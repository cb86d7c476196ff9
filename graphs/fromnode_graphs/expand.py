"""A stored graph with its tables written out, so that each node stands alone."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field

from fromnode_graphs import limits
from fromnode_graphs.provenance.places import Place, Places, frames_of
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import (
    FORMAT,
    ChainEntry,
    Conflict,
    Delegation,
    Frame,
    Graph,
    Kernel,
    Match,
    MemoryPlan,
    NodeFacts,
    Source,
    Value,
)


class OriginLine(Document):
    """The source line of a node's origin."""

    stage: str
    node: str
    line: Frame


def origin_lines(place: Place) -> list[OriginLine]:
    return [OriginLine(stage=it.stage, node=it.node, line=it.line) for it in place.origins]


class NodeSource(ChainEntry):
    from_node: list["NodeSource"]
    cut: bool = Field(description="`from_node` is left out: it stands earlier in this chain, or is too deep.")


class StageNode(NodeFacts):
    outputs: list[Value]
    stack_trace: list[Frame]
    source_line: Frame | None = Field(default=None, description="Its own, or else the one that its origins share.")
    origin_lines: list[OriginLine] | None = Field(default=None, description="Set where they add to its own line.")
    from_node: list[NodeSource]


class Stage(Document):
    format: int = FORMAT
    id: str
    nodes: list[StageNode]
    notices: list[str]
    versions: dict[str, str]
    removed_by: dict[str, str]
    code: str | None = None
    kernels: list[Kernel] | None = None
    plan: MemoryPlan | None = None
    folded: dict[str, str] | None = None
    matches: list[Match] | None = None
    conflicts: list[Conflict] | None = None
    delegation: Delegation | None = None


def _chain(sources: list[Source], indexes: list[int], seen: set[int], depth: int) -> list[NodeSource]:
    chain = []
    for index in indexes:
        source = sources[index]
        # Shared branches would double the output at every level.
        cut = bool(source.parents) and (index in seen or depth >= limits.CHAIN_DEPTH)
        seen.add(index)
        parents = [] if cut else _chain(sources, source.parents, seen, depth + 1)
        chain.append(NodeSource(**vars(source), from_node=parents, cut=cut))
    return chain


def expand(graph: Graph, carried_handles: Mapping[str, int], earlier: Iterable[Graph] = ()) -> Stage:
    """`earlier` holds the stages that it descends from."""
    places = Places([graph, *earlier]).of(graph.stage).nodes
    nodes = []
    for node in graph.nodes:
        facts: dict[str, Any] = vars(node) | {"debug_handle": carried_handles.get(node.id, node.debug_handle)}
        nodes.append(
            StageNode(
                **facts,
                outputs=[graph.values[index] for index in node.values],
                stack_trace=frames_of(graph, node),
                source_line=places[node.id].lead,
                origin_lines=origin_lines(places[node.id]) or None,
                from_node=_chain(graph.sources, node.sources, set(), 1),
            )
        )
    fields: dict[str, Any] = vars(graph) | {"id": graph.stage, "nodes": nodes}
    return Stage(**fields)
