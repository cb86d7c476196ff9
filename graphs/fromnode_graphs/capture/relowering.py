"""Lowers a file's program as the live one would be lowered, and gives no plan that the file does not settle."""

from typing import Any

from fromnode_graphs.capture.emitting import limited_sizes
from fromnode_graphs.capture.live import Start
from fromnode_graphs.capture.load.export_mode import trace_with_gradients
from fromnode_graphs.capture.load.rebuild import SavedProgram
from fromnode_graphs.capture.lowering import follow_recipe
from fromnode_graphs.capture.recipe import Recipe, Report
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.schema import Graph


def lower_saved(recipe: Recipe[Any], saved: SavedProgram, report: Report, *, is_proved: bool) -> Graph:
    """`is_proved` says that the recipe refuses any program but that of a .pte, which then tells how it was exported."""
    latest: Start | None = None

    def without_gradients() -> Start:
        nonlocal latest
        latest = saved.rebuild()
        return latest

    def with_gradients() -> Start:
        start = saved.rebuild()
        trace_with_gradients(start.program)
        return start

    try:
        graph = follow_recipe(recipe, without_gradients, report, weightless=True)
    except LoweringError:
        if is_proved and latest and limited_sizes(latest.program):
            return follow_recipe(recipe, with_gradients, report, weightless=True)
        raise
    if is_proved or not graph.plan or not latest or not (limits := limited_sizes(latest.program)):
        return graph
    other = follow_recipe(recipe, with_gradients, report, weightless=True).plan
    if other and other.arenas != graph.plan.arenas:
        raise LoweringError(
            f"This file does not tell the arena: it is {sum(other.arenas):,} bytes if the model was exported with "
            f"gradients on, and {sum(graph.plan.arenas):,} if under torch.no_grad() or loaded from a file, where "
            f"tracing a convolution limits the size {limits[0]}; record your script with `fromnode run` for its plan."
        )
    return graph
