"""An ETRecord's graphs, as recorded."""

import re
from collections.abc import Callable, Mapping

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.kinds import EXPORTED, PROGRAM
from fromnode_graphs.provenance import handles
from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.provenance.replayed import mend_replayed_views, move_to_their_origins_modules
from fromnode_graphs.read.etrecord_instructions import link_noted, partitions_stage
from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.read.pt2.program import read_program
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.parameters import first_origins_in
from fromnode_graphs.read.pte.proof import not_a_pair, other_scalar
from fromnode_graphs.schema.graph import Graph, Noted
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.stage_names import PROGRAM_TITLE, named_bundle, renamed

PARTITIONS = "delegated"


def _resolve_chains(edge: Graph, exported: Graph, graph_id: int) -> None:
    """Marks the entries that name the exported graph. A record holds the id of the outermost graph only."""
    targets = {node.id: node.target for node in exported.nodes if "/" not in node.id}
    for source in edge.sources:
        if source.graph_id == graph_id and source.name in targets:
            source.stage, source.node = exported.stage, source.name


def read_record(
    edge_text: bytes,
    exported_text: bytes | None,
    graph_id_text: bytes | None,
    method: str | None = None,
    noted: list[Noted] | None = None,
) -> Bundle:
    """`noted` holds the instructions that were emitted from the edge graph."""
    bundle = _read_graphs(edge_text, exported_text, graph_id_text)
    bundle.graphs[-1].noted = noted
    if any(it.backend for it in noted or ()):
        bundle.graphs.append(partitions_stage(bundle.graphs[-1], PARTITIONS))
        bundle.titles[PARTITIONS] = "Delegated"
    for graph in bundle.graphs:
        graph.method = method
    return bundle


def _together(methods: Mapping[str, Bundle]) -> Bundle:
    lines = []
    titles: dict[str, str] = {}
    for number, (method, bundle) in enumerate(methods.items()):
        ids = {graph.stage: f"{graph.stage} of {number}" for graph in bundle.graphs}
        titles |= {ids[graph.stage]: bundle.titles[graph.stage] for graph in bundle.graphs}
        lines.append((method, [renamed(graph, ids, method) for graph in bundle.graphs]))
    return named_bundle(lines, titles)


def read_methods(records: Mapping[str, Callable[[], Bundle]]) -> Bundle:
    """`records` reads each method of one ETRecord."""
    return _together({method: read() for method, read in records.items()})


def join_record(records: dict[str, Callable[[], Bundle]], shipped: Shipped) -> Bundle:
    joined = {}
    for method in shipped.pte.methods:
        if method.name not in records:
            raise not_a_pair("this ETRecord", f"That lacks the method {quoted(method.name)}")
        record = records[method.name]()
        graphs = [graph for graph in record.graphs if graph.stage != PARTITIONS]
        if graphs[-1].noted is None:
            raise BadInputError(
                "This ETRecord was saved before to_executorch, so nothing proves that the .pte came from it; "
                "save get_etrecord() of what to_executorch gives."
            )
        graphs.append(shipped.stage(method, PROGRAM))
        link_noted(graphs[-1], graphs[-2])
        if where := other_scalar(shipped, graphs[-1], first_origins_in(graphs[::-1]), "the record"):
            raise not_a_pair("this ETRecord", where)
        joined[method.name] = Bundle(titles=record.titles | {PROGRAM: PROGRAM_TITLE}, graphs=graphs)
    return _together(joined)


def _read_graphs(edge_text: bytes, exported_text: bytes | None, graph_id_text: bytes | None) -> Bundle:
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
