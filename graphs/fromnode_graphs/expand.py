"""A stored graph with its tables written out, so that each node stands alone."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field

from fromnode_graphs import limits
from fromnode_graphs.provenance.handles import lost_its_handles
from fromnode_graphs.provenance.places import OriginLine, best_line, frames_of, origin_lines
from fromnode_graphs.provenance.places import source_line as source_line
from fromnode_graphs.schema import (
    FORMAT,
    ChainEntry,
    Conflict,
    Delegation,
    Document,
    Frame,
    Graph,
    Kernel,
    Match,
    MemoryPlan,
    NodeFacts,
    Source,
    Value,
)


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
    is_numbered_wrongly = lost_its_handles(graph)
    theirs = origin_lines(graph, earlier)
    nodes = []
    for node in graph.nodes:
        handle = None if is_numbered_wrongly else carried_handles.get(node.id, node.debug_handle)
        facts: dict[str, Any] = vars(node) | {"debug_handle": handle}
        nodes.append(
            StageNode(
                **facts,
                outputs=[graph.values[index] for index in node.values],
                stack_trace=frames_of(graph, node),
                source_line=best_line(graph, node, theirs.get(node.id, [])),
                origin_lines=theirs.get(node.id),
                from_node=_chain(graph.sources, node.sources, set(), 1),
            )
        )
    fields: dict[str, Any] = vars(graph) | {"id": graph.stage, "nodes": nodes}
    return Stage(**fields)
