"""Decides what two graphs are to each other."""

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.kinds import EXPORTED
from fromnode_graphs.pairs.matches import INPUTS, find_matches
from fromnode_graphs.pairs.quantized import is_quantizing, link_quantized
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle

QUANTIZED = "quantized"
SECOND = "second"

_LEAST_MATCHED = 0.5


def _named(graph: Graph, stage: str) -> Graph:
    sources = [source.model_copy(update={"stage": None, "node": None}) for source in graph.sources]
    return graph.model_copy(
        update={"stage": stage, "sources": sources, "nodes": [node.model_copy() for node in graph.nodes]}
    )


def _op_ids(graph: Graph) -> set[str]:
    return {node.id for node in graph.nodes if node.op == "call_function"}


def pair_graphs(first: Graph, second: Graph) -> tuple[Bundle, bool]:
    """The two as stages, and whether they changed places: a float program always comes first."""
    quantized = [any(map(is_quantizing, graph.nodes)) for graph in (first, second)]
    if quantized[0] != quantized[1]:
        earlier, later = (second, first) if quantized[0] else (first, second)
        earlier, later = _named(earlier, EXPORTED), _named(later, QUANTIZED)
        if link_quantized(earlier, later):
            return Bundle(titles={EXPORTED: "Float", QUANTIZED: "Quantized"}, graphs=[earlier, later]), quantized[0]

    earlier, later = _named(first, EXPORTED), _named(second, SECOND)
    later.parent, later.matches = EXPORTED, find_matches(earlier, later)
    ops = _op_ids(later)
    # An op that differs in shape and in arguments or module is no sign of one model.
    alike = sum(match.node in ops and len({*match.changed} - {INPUTS}) <= 1 for match in later.matches)
    if alike < _LEAST_MATCHED * min(len(ops), len(_op_ids(earlier))):
        raise BadInputError(
            "These two files are unrelated, since neither was quantized from the other and most of their ops differ; "
            "open each on its own."
        )
    if quantized[0] != quantized[1]:
        later.notices.append("One file is quantized, but no chain in it leads to the other, so nodes are only matched.")
    return Bundle(titles={EXPORTED: "First export", SECOND: "Second export"}, graphs=[earlier, later]), False
