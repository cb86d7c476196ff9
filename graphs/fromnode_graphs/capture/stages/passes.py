"""The edge graph once more, with every pass that changed it as a step."""

from typing import Any

from executorch.exir import to_edge

from fromnode_graphs.capture.hooks import watching
from fromnode_graphs.capture.lowering import Report, complete, lower_somehow
from fromnode_graphs.capture.rebuild import Rebuilt, SavedProgram
from fromnode_graphs.capture.recorder import Line, Recorder
from fromnode_graphs.capture.snapshot import Live
from fromnode_graphs.history import fold
from fromnode_graphs.schema import Graph

KIND = {"title": "Edge, pass by pass", "order": 20, "holds": ["steps"]}


def make(saved: SavedProgram, report: Report) -> Graph:
    def lower(rebuilt: Rebuilt, config: Any) -> Line:
        report("Running to_edge, pass by pass")
        recorder = Recorder(rebuilt.places, rebuilt.aliases)
        line = recorder.begin(saved.graph, Live.of(rebuilt.program), rebuilt.nodes)
        with watching(recorder):
            edge = to_edge(rebuilt.program, compile_config=config).exported_program()
        recorder.before(Live.of(edge))
        return line

    rebuilt, line = lower_somehow(saved, lower, report)
    return complete(saved.graph, fold("passes", saved.graph, line.steps), rebuilt.notices)
