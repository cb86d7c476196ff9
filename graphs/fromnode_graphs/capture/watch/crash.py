"""What an exception says of the graph that it interrupted."""

import re
import traceback
from collections.abc import Iterator, Sequence
from types import FrameType, SimpleNamespace

import torch
from torch._export.verifier import Verifier

from fromnode_graphs.builder import GraphBuilder, add_stack
from fromnode_graphs.capture.failures import told_causes
from fromnode_graphs.capture.live import Live
from fromnode_graphs.capture.watch.stacks import users_frames
from fromnode_graphs.capture.watch.trail import Ground, Trail
from fromnode_graphs.provenance.places import own_line
from fromnode_graphs.schema.graph import Failure, FixedSize, Frame, Graph, Node

FAILURE_NODE = "failure"
_LONGEST_TEXT = 20_000


def causes(error: BaseException | None) -> list[BaseException]:
    """The exception first, and the one that began it all last."""
    found: list[BaseException] = []
    while error is not None and not any(error is it for it in found):
        found.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return found


def _frames(error: BaseException) -> Iterator[FrameType]:
    """Innermost first."""
    for cause in reversed(causes(error)):
        yield from reversed([frame for frame, _ in traceback.walk_tb(cause.__traceback__)])


def _held_nodes(error: BaseException) -> Iterator[torch.fx.Node]:
    """Passes and interpreters alike call the op that they are working on `node` or `n`."""
    for frame in _frames(error):
        for held in map(frame.f_locals.get, ("node", "n")):
            if isinstance(held, torch.fx.Node):
                yield held


def verifier_at_hand(error: BaseException) -> Verifier | None:
    return next((held for frame in _frames(error) if isinstance(held := frame.f_locals.get("self"), Verifier)), None)


def trail_at_hand(error: BaseException, trails: Sequence[Trail]) -> Trail | None:
    """Of several methods that one call works through, the one that the failing code had reached."""
    graphs = (Live(SimpleNamespace(graph=held.graph)) for held in _held_nodes(error))
    return next((trail for live in graphs for trail in trails if trail.leads_to(live)), None)


def node_at_hand(error: BaseException, trail: Trail) -> list[str]:
    for held in _held_nodes(error):
        # The write to a buffer is put in late, and stands for the op whose result it writes.
        if held.target is torch.ops.aten.copy_.default and not trail.stamp_of(held):
            held = held.all_input_nodes[-1]
        # After a loop over the graph, the variable is left with the output.
        if held.op == "call_function" and (found := trail.stamp_of(held)):
            return [found]
    return []


def describe_failure(error: BaseException, during: str | None, fixed: list[tuple[list[str], FixedSize]]) -> Failure:
    """`fixed` holds the sizes that the last export fixed, each with the ways in which torch names it."""
    # A pass manager wraps the error that matters in one of its own, so that comes first.
    text = "".join(line for cause in reversed(told_causes(error)) for line in traceback.format_exception_only(cause))
    stacks = (
        users_frames([*traceback.extract_tb(it.__traceback__), *(getattr(it, "real_stack", None) or ())])
        for it in reversed(causes(error))
    )
    frames, inside = next(filter(None, stacks), []), None
    # This error is raised only after the whole model has run, far from the line that is to blame.
    if violated := re.search(r"Constraints violated \((.*)\)!", text):
        named = violated[1].split(", ")
        blamed = ((size.frames, size.inside) for names, size in fixed if size.frames and {*names} & {*named})
        frames, inside = next(blamed, (frames, None))
    return Failure(text=text[:_LONGEST_TEXT].rstrip(), during=during, nodes=[], frames=frames, inside=inside)


def _unfinished(error: BaseException) -> Live | None:
    for frame in _frames(error):
        if frame.f_globals.get("__name__", "").startswith("torch."):
            if isinstance(tracer := frame.f_locals.get("self"), torch.fx.Tracer) and hasattr(tracer, "graph"):
                return Live(SimpleNamespace(graph=tracer.graph))
            if isinstance(module := frame.f_locals.get("gm"), torch.fx.GraphModule):
                return Live(module)
    return None


def unfinished_export(stage: str, ground: Ground, error: BaseException, frames: list[Frame]) -> Graph:
    """As much as export had traced, and one node more, for the line at which it failed."""
    live = _unfinished(error)
    graph = ground.snapshot(stage, live) if live else GraphBuilder(stage).build()
    at = frames[-1:] and (frames[-1].file, frames[-1].line)
    on_line = [node for node in graph.nodes if (line := own_line(graph, node)) and (line.file, line.line) == at]
    place = {"scope": on_line[-1].scope, "module": on_line[-1].module} if on_line else {"module": ""}
    failure = Node(
        id=FAILURE_NODE,
        name=FAILURE_NODE,
        op="call_function",
        target=type(error).__name__,
        inputs=[node.id for node in on_line[-1:] if "/" not in node.id],
        args=[],
        values=[],
        sources=[],
        stack=add_stack(graph, frames),
        **place,
    )
    graph.nodes = [node for node in graph.nodes if node.id != FAILURE_NODE]
    graph.nodes.insert(graph.nodes.index(on_line[-1]) + 1 if failure.inputs else len(graph.nodes), failure)
    return graph
