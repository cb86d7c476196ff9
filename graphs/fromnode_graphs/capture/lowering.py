"""Runs a recipe under the watcher, with looser options only when the stricter ones are refused."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

from fromnode_graphs.capture.failures import gist, refusal_of, training_advice
from fromnode_graphs.capture.live import Live, Start
from fromnode_graphs.capture.load.export_mode import trace_with_gradients
from fromnode_graphs.capture.load.rebuild import SavedProgram
from fromnode_graphs.capture.recipe import Recipe, Report
from fromnode_graphs.capture.shortcuts import are_tested, shortcuts
from fromnode_graphs.capture.size_bounds import bounds_kept, limited_sizes
from fromnode_graphs.capture.watch.features import lost_features
from fromnode_graphs.capture.watch.trail import BETWEEN_PASSES
from fromnode_graphs.capture.watch.watcher import Watcher
from fromnode_graphs.errors import FromnodeError, LoweringError
from fromnode_graphs.schema.graph import Graph

WITHOUT_SHORTCUTS = "Trying again without shortcuts"

_log = logging.getLogger(__name__)


def _attempt(recipe: Recipe[Any], options: Any, start: Start, report: Report, weightless: bool) -> Graph:
    watcher = Watcher(keep_steps="steps" in recipe.kind.holds, runs_user_code=False, aliases=start.aliases)
    trail = watcher.begin(start.graph, Live.of(start.program), start.nodes)
    with watcher.watching(), recipe.weightless() if weightless else contextlib.nullcontext():
        lowered = recipe.lower(start.program, options, report)
    report("Linking nodes")
    trail.observe(lowered.live, lowered.made_by or BETWEEN_PASSES)
    graph = trail.as_stage(recipe.kind.id)
    graph.code, graph.kernels = lowered.code, lowered.kernels
    graph.notices[:0] = [*start.notices, *lost_features(), *lowered.notices]
    return lowered.then(graph)


def _quick_attempt(recipe: Recipe[Any], options: Any, start: Start, report: Report) -> Graph | None:
    """None if it fails, so that every refusal that a user sees is stock's own."""
    try:
        with shortcuts(every_step="steps" in recipe.kind.holds):
            return _attempt(recipe, options, start, report, weightless=True)
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 - the stock path is tried next.
        _log.info("Lowering with shortcuts failed", exc_info=True)
        report(WITHOUT_SHORTCUTS)
        return None


def follow_recipe(
    recipe: Recipe[Any], start: Callable[[], Start], report: Report, *, weightless: bool = False
) -> Graph:
    """`start` is called for each attempt. A notice names any check that had to be relaxed."""
    failures: list[Exception] = []
    for options, written in [(recipe.options, ""), *recipe.options.looser()]:
        report("Trying again with looser checks" if failures else "Rebuilding the program")
        fresh = start()
        graph = None
        if weightless and recipe.takes_shortcuts and are_tested():
            graph = _quick_attempt(recipe, options, fresh, report)
            fresh = fresh if graph else start()
        try:
            with contextlib.nullcontext() if weightless else bounds_kept(fresh.program):
                graph = graph or _attempt(recipe, options, fresh, report, weightless)
        except (FromnodeError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            failures.append(error)
            continue
        if failures:
            advice, graph.refusal = training_advice(failures[0]), refusal_of(failures[0], fresh.graph)
            graph.notices.append(
                f"ExecuTorch refuses this program by default ({gist(failures[0], fresh.graph)}), "
                f"so it was lowered with a relaxed check: {written}{f'; {advice}' if advice else ''}."
            )
        return graph
    raise failures[-1]


def lower_saved(recipe: Recipe[Any], saved: SavedProgram, report: Report, *, is_proved: bool) -> Graph:
    """Lowers a file's program as the live one would be lowered, and gives no plan that the file does not settle.

    `is_proved` says that the recipe refuses any program but that of a .pte, which then tells how it was exported.
    """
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
