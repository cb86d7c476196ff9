"""A live fx graph as a Graph document."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch.export.graph_signature import ExportGraphSignature, InputKind

from fromnode_graphs.builder import LIFTED_SCALAR, GraphBuilder, bind_operands, state_placement
from fromnode_graphs.capture.stand_ins import real_target
from fromnode_graphs.read import arguments
from fromnode_graphs.schema import Graph, Node, Role
from fromnode_graphs.targets import short_target

# Keys of `node.meta` under which watchers leave what they saw.
CREATED_BY = "fromnode_created_by"
REFUSAL = "fromnode_refusal"

_ROLES: dict[InputKind, Role] = {
    InputKind.PARAMETER: "parameter",
    InputKind.BUFFER: "buffer",
    InputKind.CONSTANT_TENSOR: "constant",
    InputKind.CUSTOM_OBJ: "constant",
}
_SCALARS: dict[type, str] = {torch.SymInt: "int", torch.SymBool: "bool", torch.SymFloat: "float"}


class Live(NamedTuple):
    """A graph in memory, with its signature if it is a whole program."""

    module: Any
    signature: ExportGraphSignature | None = None

    @classmethod
    def of(cls, program: torch.export.ExportedProgram) -> "Live":
        return cls(program.graph_module, program.graph_signature)


class Places:
    """Resolves chain entries to the nodes of known stages."""

    def __init__(self) -> None:
        self._places: dict[tuple[int, str], tuple[str, str]] = {}
        # A graph's id is its address, which a later graph could reuse if this one were freed.
        self._pinned: dict[int, torch.fx.Graph] = {}

    def add(self, node: torch.fx.Node, stage: str, node_id: str) -> None:
        self._pinned[id(node.graph)] = node.graph
        self._places[id(node.graph), node.name] = (stage, node_id)

    def find(self, graph_id: int, name: str) -> tuple[str, str] | None:
        return self._places.get((graph_id, name))

    @staticmethod
    def foreign_id(graph_id: int) -> int:
        """Keeps an address from another process apart from those of this one. It is its own inverse."""
        return graph_id if graph_id == -1 else -graph_id - 2


def _attribute(module: torch.nn.Module, path: str) -> Any:
    found: Any = module
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def _body(module: torch.nn.Module, node: torch.fx.Node) -> Live | None:
    """The subgraph that a node stands for: a branch, a partition, or a submodule of an unflattened program."""
    found: Any = _attribute(module, str(node.target)) if node.op in ("get_attr", "call_module") else None
    if hasattr(found, "original_module"):
        return Live.of(found.original_module)
    return Live(found) if isinstance(getattr(found, "graph", None), torch.fx.Graph) else None


def subgraphs(root: torch.fx.GraphModule) -> Iterator[tuple[str, torch.fx.GraphModule]]:
    """Every graph under `root`, with the prefix of its node ids."""
    queue = [("", root)]
    for prefix, module in queue:
        yield prefix, module
        holders = (node for node in module.graph.nodes if node.op in ("get_attr", "call_module"))
        bodies = {node.target: body for node in holders if (body := _body(module, node))}
        queue += [(f"{prefix}{name}/", body.module) for name, body in bodies.items()]


def structure(root: torch.fx.GraphModule) -> list[tuple[Any, ...]]:
    """Equal for two graphs unless a pass changed something. Passes report `modified` whether they did or not."""
    return [
        (
            prefix,
            node.name,
            node.op,
            target_name(node.target),
            _arguments(node),
            "stack_trace" in node.meta and node.op == "call_function",
        )
        for prefix, module in subgraphs(root)
        for node in module.graph.nodes
    ]


def target_name(target: Any) -> str:
    if isinstance(target, str):
        return target
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order.{target.name()}"
    if isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket) or hasattr(target, "_schema"):
        return real_target(short_target(str(target)))
    return short_target(f"{getattr(target, '__module__', None) or 'torch'}.{getattr(target, '__name__', target)}")


def _plain(value: Any) -> Any:
    if isinstance(value, torch.fx.Node):
        return arguments.Ref(value.name)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | float | complex | str):
        return value
    return arguments.Word(target_name(value) if callable(value) else str(value).removeprefix("torch."))


def _arguments(node: torch.fx.Node) -> list[tuple[str, Any]]:
    schema = getattr(node.target, "_schema", None)
    names = [argument.name for argument in schema.arguments] if schema else []
    positional = [(names[index] if index < len(names) else "", _plain(value)) for index, value in enumerate(node.args)]
    return positional + [(name, _plain(value)) for name, value in node.kwargs.items()]


def _bind(body: list[Node], operands: list[str | None], prefix: str) -> None:
    bind_operands([node for node in body if node.role == "input"], [name and prefix + name for name in operands])


def _bind_bodies(caller: torch.fx.Node, args: list[Any], bodies: dict[str, list[Node]], prefix: str) -> None:
    called = {
        position: bodies[str(arg.target)]
        for position, arg in enumerate(caller.args)
        if isinstance(arg, torch.fx.Node) and arg.op == "get_attr" and arg.target in bodies
    }
    for body in called.values():
        _bind(body, arguments.operands(args, max(called)), prefix)


class Snapshot:
    def __init__(
        self, stage: str, places: Places, aliases: Mapping[str, str] | None = None, tables: GraphBuilder | None = None
    ) -> None:
        self._builder = tables or GraphBuilder(stage)
        self._builder.restart(stage)
        self._places = places
        self._aliases = aliases or {}
        self._sources: dict[int, int] = {}
        self.live: dict[str, torch.fx.Node] = {}
        """The fx node behind each node id."""

    def take(self, graph: Live) -> Graph:
        self._graph(graph, "", None)
        return self._builder.build()

    def _graph(self, graph: Live, prefix: str, scope: int | None) -> list[Node]:
        nodes = []
        bodies: dict[str, list[Node]] = {}
        for live in graph.module.graph.nodes:
            args = _arguments(live)
            node = self._node(live, args, prefix, scope)
            if body := _body(graph.module, live):
                if node.target not in bodies:
                    bodies[node.target] = self._graph(body, f"{prefix}{node.target}/", node.scope)
                node.role, node.bound = "body", [bodies[node.target][-1].id]
                if live.op == "call_module":
                    _bind(bodies[node.target], arguments.operands([value for _, value in args], -1), prefix)
            elif live.op == "get_attr":
                self._hold(node, graph.module)
            elif bodies and live.op == "call_function":
                _bind_bodies(live, [value for _, value in args], bodies, prefix)
            nodes.append(node)
            self.live[node.id] = live
            self._builder.add(node)
        self._sign([node for node in nodes if node.op == "placeholder"], graph.signature)
        return nodes

    def _hold(self, node: Node, module: torch.nn.Module) -> None:
        """A module that is not exported reads its weights as attributes."""
        value = _attribute(module, node.target)
        owner, _, name = node.target.rpartition(".")
        if node.target.startswith("_tensor_constant"):
            node.role = "constant"
        elif isinstance(value, torch.Tensor):
            is_buffer = name in getattr(_attribute(module, owner) if owner else module, "_buffers", ())
            role: Role = "parameter" if isinstance(value, torch.nn.Parameter) else "buffer" if is_buffer else "constant"
            node.role, node.signature, node.module = state_placement(role, node.target)
            node.values = node.values or self._values(value)

    def _node(self, live: torch.fx.Node, args: list[tuple[str, Any]], prefix: str, caller_scope: int | None) -> Node:
        meta = live.meta
        # What a placeholder or output says of its module and stack is copied from some other node.
        own: Mapping[str, Any] = {} if live.op in ("placeholder", "output") else meta
        scope = self._scope(own.get("nn_module_stack"))
        if scope is None or (prefix and not self._builder.module_path(scope)):
            scope = caller_scope
        return Node(
            id=prefix + live.name,
            name=live.name,
            op=live.op,  # type: ignore[arg-type]
            target=live.name if live.op == "placeholder" else target_name(live.target),
            inputs=[prefix + used.name for used in live.all_input_nodes],
            args=[(name, arguments.text(value)) for name, value in args],
            module=self._builder.module_path(scope),
            scope=scope,
            stack=self._builder.stack(own.get("stack_trace")),
            values=self._values(meta.get("val", meta.get("example_value"))),
            sources=self._chain(meta.get("from_node") or []),
            debug_handle=own.get("debug_handle"),
            created_by=meta.get(CREATED_BY),
            not_delegated=own.get(REFUSAL),
            signature="output" if live.op == "output" else None,
        )

    def _scope(self, stack: Mapping[str, tuple[str, Any]] | None) -> int | None:
        entries = (stack or {}).values()
        return self._builder.scope(
            tuple((path, kind if isinstance(kind, str) else kind.__qualname__) for path, kind in entries)
        )

    def _sign(self, placeholders: list[Node], signature: ExportGraphSignature | None) -> None:
        specs = signature.input_specs if signature else [None] * len(placeholders)
        position = 0
        for index, (node, spec) in enumerate(zip(placeholders, specs, strict=True)):
            if spec and spec.kind in _ROLES:
                name = self._aliases.get(spec.target or "", spec.target or "")
                node.role, node.signature, node.module = state_placement(_ROLES[spec.kind], name)
                if name.startswith(LIFTED_SCALAR):
                    node.stack = self._builder.stack(self.live[node.id].meta.get("stack_trace"))
            elif spec and spec.kind == InputKind.TOKEN:
                node.role, node.signature = "constant", f"token:{index}"
            else:
                node.role, node.signature = "input", f"input:{position}"
                position += 1

    def _values(self, value: Any) -> list[int]:
        if isinstance(value, torch.Tensor):
            dtype = str(value.dtype).removeprefix("torch.")
            return [self._builder.tensor(dtype, tuple(map(str, value.shape)), str(value.device))]
        if isinstance(value, list | tuple):
            return [index for item in value for index in self._values(item)]
        if isinstance(value, bool | int | float) or type(value) in _SCALARS:
            return [self._builder.scalar(_SCALARS.get(type(value), type(value).__name__), str(value))]
        return []

    def _chain(self, chain: list[Any]) -> list[int]:
        """Visits each entry once, parents first, however the branches are shared."""
        pending = list(chain)
        while pending:
            entry = pending[-1]
            if unseen := [parent for parent in entry.from_node if id(parent) not in self._sources]:
                pending += unseen
                continue
            pending.pop()
            graph_id = entry.graph_id
            self._sources[id(entry)] = self._builder.source(
                entry.name,
                real_target(short_target(entry.target)),
                Places.foreign_id(graph_id) if graph_id < 0 else graph_id,
                entry.pass_name,
                [action.value for action in entry.action],
                [self._sources[id(parent)] for parent in entry.from_node],
                self._places.find(graph_id, entry.name),
            )
        return [self._sources[id(entry)] for entry in chain]
