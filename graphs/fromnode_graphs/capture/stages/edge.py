"""The edge stage: ExecuTorch's own `to_edge`."""

from typing import Any

from executorch.exir import to_edge

from fromnode_graphs.capture.lowering import Report, attach, lower_somehow
from fromnode_graphs.capture.rebuild import Rebuilt, SavedProgram
from fromnode_graphs.capture.snapshot import Snapshot
from fromnode_graphs.schema import Graph

KIND = {"title": "Edge", "order": 10, "automatic": True}


def make(saved: SavedProgram, report: Report) -> Graph:
    def lower(rebuilt: Rebuilt, config: Any) -> Any:
        report("Running to_edge")
        return to_edge(rebuilt.program, compile_config=config).exported_program()

    rebuilt, edge = lower_somehow(saved, lower, report)
    report("Linking nodes")
    graph = Snapshot("edge", rebuilt.places, rebuilt.aliases).take(edge.graph_module, edge.graph_signature)
    return attach(saved.graph, graph, rebuilt.notices)
