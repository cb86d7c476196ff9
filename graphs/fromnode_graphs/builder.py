"""Collects nodes into a Graph, storing each repeated value, module, frame and chain entry once."""

import re
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Frame, Graph, Module, Node, Role, Source, Value
from fromnode_graphs.sources.paths import in_package
from fromnode_graphs.targets import short_target

LIFTED_SCALAR = "_lifted_tensor_constant"

Row = TypeVar("Row")
ModuleStack = tuple[tuple[str, str], ...]

_ANY_FIELDS: set[str] = set()
# Lowering makes each inner tensor of a subclass weight NAME a weight `parametrizations.NAME.originalN`.
_INNER_TENSOR = re.compile(r"(?<![^.:])parametrizations\.([^.]+)\.original\d+$")
_FRAME = re.compile(r'\s*File "(.*)", line (\d{1,9}), in (.*)')
_INTERNAL_FILE = re.compile(r"^<(eval_with_key|lambda|frozen)|(^|[/\\])(torch|torchao|executorch[/\\]exir)[/\\]")


class Site(NamedTuple):
    """The fields of a `Frame`, in a form that can be a key."""

    file: str
    line: int
    function: str
    code: str
    internal: bool
    library: bool | None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    indent: int | None = None


def _lean(row: Row) -> Row:
    """pydantic notes in each object which fields were given. Nothing here asks, and that set is a third of a row."""
    if isinstance(row, Document):
        object.__setattr__(row, "__pydantic_fields_set__", _ANY_FIELDS)
    return row


class _Table(Generic[Row]):
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._indexes: dict[Hashable, int] = {}

    def index(self, key: Hashable, make: Callable[[], Row]) -> int:
        found = self._indexes.get(key)
        if found is None:
            row = _lean(make())
            found = self._indexes[key] = len(self.rows)
            self.rows.append(row)
        return found


# What torch writes for a node that a pass has added, and before each module until export is done.
_NO_MODULE = "_empty_nn_module_stack_from_metadata_hook"
_EXPORT_ROOT = re.compile(r"^_export_root(\.|$)")


def is_internal(file: str) -> bool:
    # A user's own folder may be called "torch": only what lies in an installed package is the library's.
    installed = re.split(r"(?:site|dist)-packages[/\\]", file)
    return bool(_INTERNAL_FILE.match(installed[-1]))


def too_many_nodes() -> TooLargeError:
    return TooLargeError(f"The graph has more than {limits.NODES:,} nodes; export a part of the model instead.")


def split_id(node_id: str) -> tuple[str, str]:
    """The subgraph prefix of a node id, with its slash, and the node's name."""
    body, slash, name = node_id.rpartition("/")
    return body + slash, name


class GraphBuilder:
    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.nodes: list[Node] = []
        self.notices: list[str] = []
        self._values = _Table[Value]()
        self._modules = _Table[Module]()
        self._frames = _Table[Frame]()
        self._stacks = _Table[list[int]]()
        self._sources = _Table[Source]()
        self._scopes: dict[ModuleStack, int | None] = {}

    def restart(self, stage: str) -> None:
        """Begins another graph on the same tables."""
        self.stage, self.nodes = stage, []

    def add(self, node: Node) -> None:
        if len(self.nodes) >= limits.NODES:
            raise too_many_nodes()
        self.nodes.append(_lean(node))

    def notice(self, sentence: str) -> None:
        if sentence not in self.notices and len(self.notices) < 20:
            self.notices.append(sentence)

    def tensor(
        self,
        dtype: str,
        shape: tuple[str, ...],
        device: str,
        dim_order: tuple[int, ...] | None = None,
        bounded: bool = False,
    ) -> int:
        def make() -> Value:
            order = list(dim_order) if dim_order else None
            return Value(dtype=dtype, shape=list(shape), device=device, dim_order=order, bounded=bounded or None)

        return self._values.index((dtype, shape, device, dim_order, bounded), make)

    def scalar(self, dtype: str, expression: str) -> int:
        return self._values.index((dtype, expression), lambda: Value(dtype=dtype, expression=expression))

    def scope(self, stack: ModuleStack) -> int | None:
        """The innermost module of a stack of (path, class) pairs. The root module has the path ''."""
        if stack not in self._scopes:
            scope = None
            for path, kind in stack[: limits.MODULE_NESTING]:
                if path != _NO_MODULE:
                    scope = self._module(_EXPORT_ROOT.sub("", path), kind, scope)
            self._scopes[stack] = scope
        return self._scopes[stack]

    def _module(self, path: str, kind: str, parent: int | None) -> int:
        return self._modules.index((path, parent), lambda: Module(path=path, type=kind, parent=parent))

    def module_path(self, scope: int | None) -> str:
        return "" if scope is None else self._modules.rows[scope].path

    def stack(self, trace: str | None) -> int | None:
        return self._stacks.index(trace, lambda: self._parse_trace(trace)) if trace else None

    def seen_stack(self, sites: tuple[Site, ...]) -> int:
        return self._stacks.index(sites, lambda: [*map(self._site, sites)])

    def _site(self, site: Site) -> int:
        return self._frames.index(site, lambda: Frame(**site._asdict()))

    def _parse_trace(self, trace: str) -> list[int]:
        lines = [*trace.split("\n"), ""]
        return [
            self._frame(line, "" if following.lstrip().startswith('File "') else following)
            for line, following in pairwise(lines)
            if _FRAME.match(line)
        ]

    def _frame(self, heading: str, code: str) -> int:
        def parse() -> Frame:
            match = _FRAME.match(heading)
            assert match
            file, line, function = match.groups()
            internal = is_internal(file)
            library = (bool(in_package(file)) and not internal) or None
            return Frame(**Site(file, int(line), function.strip(), code.strip(), internal, library)._asdict())

        return self._frames.index((heading.strip(), code), parse)

    def source(
        self,
        name: str,
        target: str,
        graph_id: int,
        pass_name: str,
        action: Sequence[str],
        parents: Sequence[int],
        place: tuple[str, str] | None = None,
    ) -> int:
        """A chain entry. `place` is the stage and node id that it names, where that is known."""
        stage, node = place or (None, None)
        return self._sources.index(
            (name, target, graph_id, pass_name, tuple(action), tuple(parents), place),
            lambda: Source(
                name=name,
                target=short_target(target),
                graph_id=graph_id,
                pass_name=pass_name,
                action=list(action),
                parents=list(parents),
                stage=stage,
                node=node,
            ),
        )

    def build(self) -> Graph:
        return Graph(
            stage=self.stage,
            nodes=self.nodes,
            values=self._values.rows,
            modules=self._modules.rows,
            frames=self._frames.rows,
            stacks=self._stacks.rows,
            sources=self._sources.rows,
            notices=self.notices,
        )


def add_stack(graph: Graph, frames: Sequence[Frame]) -> int:
    """To a graph that is already built."""
    graph.stacks.append([*range(len(graph.frames), len(graph.frames) + len(frames))])
    graph.frames += frames
    return len(graph.stacks) - 1


def outer_weight(name: str) -> str:
    """The name of the weight that this one was unpacked from, or else its own."""
    count = 1
    while count:
        name, count = _INNER_TENSOR.subn(r"\1", name)
    return name


def state_placement(role: Role, qualified_name: str) -> tuple[Role, str, str]:
    """The role and signature key of a parameter, buffer or constant, and the path of the module that owns it."""
    # ExecuTorch files the scalars that it lifts as buffers.
    role = "constant" if qualified_name.startswith(LIFTED_SCALAR) else role
    return role, f"{role}:{qualified_name}", outer_weight(qualified_name).rpartition(".")[0]


def bind_operands(placeholders: Sequence[Node], operands: Sequence[str | None]) -> None:
    """Joins a subgraph's inputs to what its caller passes: the arguments after the last subgraph, flattened."""
    if len(placeholders) == len(operands):
        for placeholder, operand in zip(placeholders, operands, strict=True):
            if operand and not placeholder.bound:
                placeholder.bound = [operand]
