"""Decides what two models are to each other."""

from fromnode_graphs.kinds import EXPORTED
from fromnode_graphs.pairs.builds import add_matches, side_by_side
from fromnode_graphs.pairs.quantized import is_quantizing, link_quantized
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle

QUANTIZED = "quantized"


def _named(graph: Graph, stage: str) -> Graph:
    sources = [source.model_copy(update={"stage": None, "node": None}) for source in graph.sources]
    return graph.model_copy(
        update={"stage": stage, "sources": sources, "nodes": [node.model_copy() for node in graph.nodes]}
    )


def pair_models(first: Bundle, second: Bundle, *, as_builds: bool = False) -> tuple[Bundle, bool]:
    """The two as one, and whether they changed places: a float program comes before the one quantized from it."""
    graphs = [first.graphs[0], second.graphs[0]]
    quantized = [any(map(is_quantizing, graph.nodes)) for graph in graphs]
    if quantized[0] != quantized[1] and not as_builds:
        earlier, later = _named(graphs[quantized[0]], EXPORTED), _named(graphs[quantized[1]], QUANTIZED)
        if link_quantized(earlier, later):
            return Bundle(titles={EXPORTED: "Float", QUANTIZED: "Quantized"}, graphs=[earlier, later]), quantized[0]
    add_matches(pair := side_by_side(first, second))
    return pair, False
