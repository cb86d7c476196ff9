"""An ETRecord's graphs, as recorded."""

import re

from fromnode_graphs import handles
from fromnode_graphs.kinds import EXPORTED
from fromnode_graphs.links import find_links
from fromnode_graphs.read import wire
from fromnode_graphs.read.program import read_program
from fromnode_graphs.replayed import mend_replayed_views, move_to_their_origins_modules
from fromnode_graphs.schema import Bundle, Graph


def _resolve_chains(edge: Graph, exported: Graph, graph_id: int) -> None:
    """Marks the entries that name the exported graph. A record holds the id of the outermost graph only."""
    targets = {node.id: node.target for node in exported.nodes if "/" not in node.id}
    for source in edge.sources:
        if source.graph_id == graph_id and source.name in targets:
            source.stage, source.node = exported.stage, source.name


def read_record(edge_text: bytes, exported_text: bytes | None, graph_id_text: bytes | None) -> Bundle:
    edge = read_program(wire.parse_program(edge_text), "edge")
    if exported_text is None:
        edge.notices.append("This record holds no exported program for this method, so there is nothing to link to.")
        return Bundle(titles={"edge": "Edge"}, graphs=[edge])
    exported = read_program(wire.parse_program(exported_text), EXPORTED)
    if graph_id_text and re.fullmatch(rb"\d{1,19}", graph_id_text):
        _resolve_chains(edge, exported, int(graph_id_text))
    edge.parent = EXPORTED
    edge.links = find_links(exported, edge)
    edge.links += handles.find_handle_links(exported, edge, edge.links)
    mend_replayed_views(exported, edge)
    move_to_their_origins_modules(exported, edge)
    edge.parent_handles = handles.carry_back(exported, edge)
    if any("/" in node.id for node in edge.nodes):
        edge.notices.append("A record does not hold the ids of subgraphs, so the ops inside them have no known origin.")
    return Bundle(titles={EXPORTED: "Exported", "edge": "Edge"}, graphs=[exported, edge])
