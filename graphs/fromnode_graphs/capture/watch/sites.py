"""Sees the code that is running as each node is made. torch keeps only the frames that are named `forward`."""

import dataclasses
import functools
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

import torch
from torch.fx import traceback

from fromnode_graphs.builder import Site
from fromnode_graphs.capture.live import SEEN_AT, SeenAt, seen_at
from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.watch.features import Feature, needed_for
from fromnode_graphs.capture.watch.stacks import is_users, positions_of, site_of

_GENERATED = "<eval_with_key>"
_ASSIGNED = re.compile(r"\s*(\w+)\b")
_TRACE = torch.fx.Tracer.trace.__code__
_RUN_NODE = torch.fx.Interpreter.run_node.__code__


@functools.cache
def _is_shown(file: str, function: str) -> bool:
    """Of torch's own frames only the layers count: in a bare `Sequential` they are all that there is."""
    if file == "<string>":
        # make_fx calls what it traces through a lambda that it has evaluated.
        return function != "<lambda>"
    return is_users(file) or (function == "forward" and "/torch/nn/modules/" in file.replace("\\", "/"))


class _Sites:
    def __init__(self) -> None:
        # Code objects of two files can be equal, so each is known by its address, and kept.
        self._running: dict[tuple[int, int], tuple[CodeType, Site]] = {}
        self._by_line: weakref.WeakKeyDictionary[Any, tuple[str, list[SeenAt | None]]] = weakref.WeakKeyDictionary()

    def _of_frame(self, frame: FrameType) -> Site:
        code, at = frame.f_code, frame.f_lasti
        if (id(code), at) not in self._running:
            self._running[id(code), at] = code, site_of(code.co_filename, code.co_qualname, positions_of(frame))
        return self._running[id(code), at][1]

    def _in_generated(self, module: Any, line: int) -> SeenAt | None:
        """Each line of a graph's code begins with the name of its node."""
        if not isinstance(module, torch.fx.GraphModule):
            return None
        if module not in self._by_line or self._by_line[module][0] is not module.code:
            seen = {node.name: seen_at(node) for node in module.graph.nodes}
            names = map(_ASSIGNED.match, module.code.split("\n"))
            self._by_line[module] = module.code, [seen.get(name[1]) if name else None for name in names]
        lines = self._by_line[module][1]
        return lines[line - 1] if line <= len(lines) else None

    def _read_by_dynamo(self, reading: Any) -> Iterator[Site | SeenAt | None]:
        from torch._dynamo.code_context import code_context

        while reading:
            code, positions = reading.f_code, reading.current_instruction.positions
            if code.co_filename.startswith(_GENERATED):
                module = code_context.get_context(code).get("orig_graphmodule", lambda: None)()
                yield self._in_generated(module, reading.lineno)
            elif _is_shown(code.co_filename, code.co_name):
                is_known = positions and positions.lineno is not None
                known = tuple(positions) if is_known else (reading.lineno, None, None, None)
                yield site_of(code.co_filename, code.co_qualname, known)
            reading = getattr(reading, "parent", None)

    def _in_python(self, frame: FrameType | None) -> tuple[list[Site | SeenAt | None], int]:
        """And how many of them lie inside the outermost trace."""
        found: list[Site | SeenAt | None] = []
        traced = 0
        while frame:
            code = frame.f_code
            if code is _RUN_NODE:
                found.append(seen_at(frame.f_locals["n"]))
            elif code is _TRACE:
                traced = len(found)
            elif _is_shown(code.co_filename, code.co_name):
                found.append(self._of_frame(frame))
            elif code.co_filename.startswith(_GENERATED):
                found.append(self._in_generated(frame.f_locals.get("self"), frame.f_lineno))
            frame = frame.f_back
        return found, traced

    def of(self, tracer: Any, node: torch.fx.Node, frame: FrameType) -> SeenAt | None:
        """Each walk gives, innermost first, a site for a frame, and what is known of a node that is being run again."""
        if replayed := traceback.get_current_replay_node():
            return seen_at(replayed)
        found, traced = self._in_python(frame)
        outside, is_dynamo = found[traced:], hasattr(tracer, "output_graph")
        if is_dynamo:
            # It never runs the model. Its graph is traced again, and then gets the frames that are around it.
            found = list(self._read_by_dynamo(tracer.output_graph.current_tx))
            traced = len(found)
        exported_at = next((it for it in outside if isinstance(it, Site) and not it.library and not it.internal), None)
        again = next((at for at, it in enumerate(found) if not isinstance(it, Site)), None)
        around = tuple(it for it in reversed(found[again or 0 : traced]) if isinstance(it, Site))
        # Dynamo writes its stack trace only after this.
        has_trace = any(not it.internal for it in around) if is_dynamo else bool(node.meta.get("stack_trace"))
        if again is None:
            return SeenAt(around, exported_at, has_trace) if around or is_dynamo else None
        earlier = found[again]
        if not isinstance(earlier, SeenAt):
            return None
        return SeenAt(around + earlier.sites, exported_at, has_trace) if around else earlier


def _converts(node: torch.fx.Node) -> bool:
    return getattr(node.target, "namespace", None) == "quantized_decomposed"


def _begins_a_pair(node: torch.fx.Node) -> bool:
    return not any(map(_converts, node.all_input_nodes)) and all(map(_converts, node.users))


def _converts_what_no_op_made(node: torch.fx.Node) -> bool:
    while _converts(node) and node.all_input_nodes:
        node = node.all_input_nodes[0]
    return node.op in ("placeholder", "get_attr")


def hand_on_sites(before: Sequence[torch.fx.Node], after: Sequence[torch.fx.Node]) -> None:
    """To the nodes that a pass has made without tracing.

    One that holds another's very stack trace stands for the same code. One that quantizes an input, a weight or the
    result of an op that stays in float has no code of its own, and is there for the op that it feeds.
    """
    if not (lacking := [node for node in after if node.op == "call_function" and SEEN_AT not in node.meta]):
        return
    by_trace = defaultdict(set)
    for node in (*before, *after):
        if (trace := node.meta.get("stack_trace")) and (seen := seen_at(node)):
            by_trace[id(trace)].add(seen)
    for node in reversed(lacking):
        if trace := node.meta.get("stack_trace"):
            found = by_trace[id(trace)]
        elif _converts(node) and (_begins_a_pair(node) or _converts_what_no_op_made(node)):
            found = {dataclasses.replace(it, has_trace=False) for it in map(seen_at, node.users) if it}
        else:
            continue
        if len(found) == 1:
            node.meta[SEEN_AT] = next(iter(found))


def noting_sites(is_watched: Callable[[], bool]) -> Patch:
    original, sites = torch.fx.proxy.TracerBase.create_node, _Sites()

    @functools.wraps(original)
    def create_node(tracer: Any, *args: Any, **kwargs: Any) -> torch.fx.Node:
        node = original(tracer, *args, **kwargs)
        # A scalar that becomes a constant gets the stack trace of its op, and so does a branch's body.
        if (node.op.startswith("call_") or (node.op == "get_attr" and "stack_trace" in node.meta)) and is_watched():
            with needed_for(Feature.SITES):
                if seen := sites.of(tracer, node, sys._getframe()):
                    node.meta[SEEN_AT] = seen
        return node

    return replaced(torch.fx.proxy.TracerBase, "create_node", create_node)
