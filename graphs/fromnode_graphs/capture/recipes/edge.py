"""The edge stage: ExecuTorch's own `to_edge`."""

from typing import Any

from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.kinds import StageKind


def lower(program: Any, options: EdgeOptions, report: Report) -> Lowered:
    from executorch.exir import to_edge

    from fromnode_graphs.capture.live import Live

    report("Running to_edge")
    return Lowered(Live.of(to_edge(program, compile_config=options.config()).exported_program()))


RECIPE = Recipe(StageKind(id="edge", title="Edge", order=10, automatic=True), EdgeOptions(), lower)
