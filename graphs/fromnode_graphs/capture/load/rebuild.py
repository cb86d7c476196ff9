"""A live ExportedProgram from a file's JSON, without `torch.export.load`, which unpickles and evaluates."""

import functools
import types
import typing
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch._export.serde import schema as serde_schema
from torch._export.serde.serialize import ExportedProgramDeserializer
from torch.fx.traceback import NodeSource

from fromnode_graphs.builder import split_id
from fromnode_graphs.capture.chains import foreign_id
from fromnode_graphs.capture.live import Start, subgraphs
from fromnode_graphs.capture.load.screen import Screen
from fromnode_graphs.capture.load.weights import same_form, split_weights, stand_in_weights
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.kinds import EXPORTED
from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.read.pt2.program import read_program
from fromnode_graphs.schema.graph import Graph, Node


class SavedProgram:
    """An uploaded program. Lowering changes what it is given, so each attempt rebuilds its own copy."""

    def __init__(self, text: bytes) -> None:
        parsed = wire.parse_program(text)
        self.graph = read_program(parsed, EXPORTED)
        self._screen = Screen()
        self._screened = self._screen.program(parsed)

    def rebuild(self, real: Mapping[str, torch.Tensor] | None = None) -> Start:
        """With stand-in weights, unless the `real` ones are given, by qualified name."""
        weights = stand_in_weights(self._screened, self._screen.packings)
        if real is not None:
            if self._screen.custom_ops:
                raise LoweringError(
                    f"The custom op {min(self._screen.custom_ops)} is never run, so nothing is measured."
                )
            weights = {
                name: same_form(like, real, self._screen.aliases.get(name, name)) for name, like in weights.items()
            }
        state, constants = split_weights(self._screened, weights)
        serialized = _as_schema(serde_schema.ExportedProgram, self._screened)
        program = ExportedProgramDeserializer().deserialize(serialized, state, constants, None)
        nodes = {}
        sources = _live_sources(self.graph)
        for live, node in _pair_nodes(program.graph_module, self.graph):
            nodes[node.id] = live
            if node.op not in ("placeholder", "output"):
                live.meta["nn_module_stack"] = _module_stack(self.graph, node.scope)
                if node.sources:
                    live.meta["from_node"] = [sources[index] for index in node.sources]
        notices = []
        if moved := sorted(self._screen.devices - {"cpu"}):
            notices.append(f"Exported on {', '.join(moved)}, and lowered here as if on the CPU.")
        if custom := sorted(self._screen.custom_ops):
            notices.append(
                f"The custom ops {', '.join(custom[:5])}{' and others' if custom[5:] else ''} were lowered through "
                "stand-ins built from their recorded shapes, which have no decompositions."
            )
            if self._screen.has_unknown_writes:
                notices[-1] += (
                    " Whether they also write to an input or an activation is unknown, and no such write is drawn;"
                    " save program.run_decompositions({}) to have it recorded."
                )
        return Start(program, self.graph, nodes, self._screen.aliases, notices)


@functools.cache
def _field_types(kind: Any) -> dict[str, Any]:
    return typing.get_type_hints(kind, vars(serde_schema))


@functools.cache
def _parts(kind: Any) -> tuple[Any, Any]:
    """A list's or dictionary's type of item, or else the class. Of an optional type, those of what it holds."""
    if isinstance(kind, types.UnionType) or typing.get_origin(kind) is typing.Union:
        return _parts(typing.get_args(kind)[0])
    return (typing.get_args(kind)[-1], None) if typing.get_origin(kind) else (None, kind)


def _as_schema(kind: Any, data: Any) -> Any:
    """Screened JSON as torch's dataclasses. torch's own converter looks up the type hints anew for every object."""
    if not isinstance(data, list | dict):
        return data
    item_kind, kind = _parts(kind)
    if isinstance(data, list):
        return [_as_schema(item_kind, item) for item in data]
    if item_kind:
        return {key: _as_schema(item_kind, item) for key, item in data.items()}
    hints = _field_types(kind)
    fields = {name: _as_schema(hints[name], item) for name, item in data.items() if name in hints}
    return getattr(kind, "create", kind)(**fields)


def _pair_nodes(root: torch.fx.GraphModule, graph: Graph) -> Iterator[tuple[torch.fx.Node, Node]]:
    """Pairs loaded nodes with the reader's by position, so that no link rests on two names being equal."""
    by_body = defaultdict(list)
    for node in graph.nodes:
        by_body[split_id(node.id)[0]].append(node)
    for prefix, module in subgraphs(root):
        loaded = list(module.graph.nodes)
        if [live.op for live in loaded] != [node.op for node in by_body[prefix]]:
            raise LoweringError("torch and fromnode read different nodes from this file, so no link could be trusted.")
        yield from zip(loaded, by_body[prefix], strict=True)


def _module_stack(graph: Graph, scope: int | None) -> dict[str, tuple[str, str]]:
    stack = []
    while scope is not None:
        module = graph.modules[scope]
        stack.append((module.path, module.type))
        scope = module.parent
    if not stack or stack[-1][0]:
        # Old writers leave out the root, which torch's verifier insists on.
        stack.append(("", "torch.nn.Module"))
    return {f"L__self__{path}": (path, kind) for path, kind in reversed(stack)}


def _live_sources(graph: Graph) -> list[NodeSource]:
    sources: list[Any] = []
    for source in graph.sources:
        live: Any = NodeSource._from_dict(
            {
                "name": source.name,
                "target": source.target,
                "graph_id": foreign_id(source.graph_id),
                "pass_name": source.pass_name,
                "action": "+".join(source.action),
            }
        )
        live.from_node = [sources[index] for index in source.parents]
        sources.append(live)
    return sources
