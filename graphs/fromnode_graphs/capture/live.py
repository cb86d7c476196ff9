"""Graphs in memory: finding them in the objects that hold them, and walking them."""

import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ExportGraphSignature

from fromnode_graphs.builder import Site
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema.graph import Graph

SEEN_AT = "fromnode_seen_at"


@dataclass(frozen=True)
class SeenAt:
    """The code that was running when a node was made. It stands in `node.meta`, and `stack_trace` stays torch's."""

    sites: tuple[Site, ...]
    """Outermost first."""
    exported_at: Site | None
    has_trace: bool
    """Whether torch gave the node a stack trace too."""

    @property
    def stack(self) -> tuple[Site, ...]:
        """For a model that lies wholly in a library, the user's own frame is the one that exported it."""
        authored = [it for it in self.sites if not it.internal]
        is_foreign = authored and all(it.library for it in authored)
        return (self.exported_at, *self.sites) if is_foreign and self.exported_at else self.sites

    def __deepcopy__(self, _memo: object) -> "SeenAt":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def seen_at(node: torch.fx.Node) -> SeenAt | None:
    """Nothing, if a pass has dropped the node's stack trace: that loss is to be seen."""
    found = node.meta.get(SEEN_AT)
    return found if isinstance(found, SeenAt) and (not found.has_trace or node.meta.get("stack_trace")) else None


class Live(NamedTuple):
    """A graph in memory, with its signature if it is a whole program."""

    module: Any
    signature: ExportGraphSignature | None = None
    handle_map: Mapping[int, Any] | None = None
    """Of a program that was emitted: ExecuTorch's debug handles by instruction."""
    method: str | None = None
    shipped: Any = None
    """Of a program that was emitted: the manager that holds its .pte."""
    program: "weakref.ref[ExportedProgram] | None" = None
    """Weak, so that watching keeps no weights alive."""
    verifier: Any = None
    """Of a whole program: the class that checks it, which knows the ops that its pipeline allows."""

    @classmethod
    def of(cls, program: ExportedProgram) -> "Live":
        return cls(
            program.graph_module, program.graph_signature, program=weakref.ref(program), verifier=program.verifier
        )


@dataclass
class Start:
    """A program to lower, with its document."""

    program: ExportedProgram
    graph: Graph
    nodes: dict[str, torch.fx.Node]
    """The live node for each of the document's ids. Where a file holds no name for a node, the two can differ."""
    aliases: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def graphs_in(value: Any) -> list[Live]:
    """The graphs that a pass takes or gives, whatever they are wrapped in."""
    if isinstance(value, ExportedProgram):
        return [Live.of(value)]
    if isinstance(getattr(value, "graph", None), torch.fx.Graph):
        return [Live(value, None)]
    if hasattr(value, "methods") and callable(getattr(value, "exported_program", None)):
        methods = sorted(value.methods, key=lambda name: (name != "forward", name))
        maps = getattr(value, "debug_handle_map", {})
        shipped = value if maps else None
        return [
            Live.of(value.exported_program(name))._replace(handle_map=maps.get(name), method=name, shipped=shipped)
            for name in methods
        ]
    if isinstance(value, dict):
        return [live._replace(method=str(name)) for name, item in value.items() for live in graphs_in(item)]
    for wrapper in ("exported_program", "graph_module", "method_to_edge_program"):
        if hasattr(value, wrapper):
            return graphs_in(getattr(value, wrapper))
    return []


def graphs_of(title: str, value: Any) -> list[Live]:
    """For a value that the user has named as a stage."""
    if found := graphs_in(value):
        return found
    raise BadInputError(
        f"The stage {title!r} is a {type(value).__name__}, which holds no graph; "
        "pass an ExportedProgram, an EdgeProgramManager or an fx GraphModule."
    )


def attribute(module: torch.nn.Module | None, path: str) -> Any:
    found: Any = module
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def body_of(module: torch.nn.Module, node: torch.fx.Node) -> Live | None:
    """The subgraph that a node stands for: a branch, a partition, or a submodule of an unflattened program."""
    found: Any = attribute(module, str(node.target)) if node.op in ("get_attr", "call_module") else None
    if hasattr(found, "original_module"):
        return Live.of(found.original_module)
    return Live(found) if isinstance(getattr(found, "graph", None), torch.fx.Graph) else None


def subgraphs(root: torch.fx.GraphModule) -> Iterator[tuple[str, torch.fx.GraphModule]]:
    """Every graph under `root`, with the prefix of its node ids."""
    queue = [("", root)]
    for prefix, module in queue:
        yield prefix, module
        holders = (node for node in module.graph.nodes if node.op in ("get_attr", "call_module"))
        bodies = {node.target: body for node in holders if (body := body_of(module, node))}
        queue += [(f"{prefix}{name}/", body.module) for name, body in bodies.items()]


def nodes_by_id(root: torch.fx.GraphModule) -> dict[str, torch.fx.Node]:
    return {prefix + node.name: node for prefix, module in subgraphs(root) for node in module.graph.nodes}
