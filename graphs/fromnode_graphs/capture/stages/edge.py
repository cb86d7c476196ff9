"""The edge stage: ExecuTorch's own `to_edge`."""

from typing import Any

from executorch.exir import to_edge

from fromnode_graphs.capture.lowering import Report, lowered_stage
from fromnode_graphs.capture.rebuild import SavedProgram
from fromnode_graphs.capture.shortcuts import shortcuts
from fromnode_graphs.schema import Graph

KIND = {"title": "Edge", "order": 10, "automatic": True}


def make(saved: SavedProgram, report: Report) -> Graph:
    def lower(program: Any, config: Any) -> Any:
        report("Running to_edge")
        with shortcuts():
            return to_edge(program, compile_config=config)

    return lowered_stage("edge", saved, lower, report)
