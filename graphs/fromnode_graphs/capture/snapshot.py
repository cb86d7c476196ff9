"""A live fx graph as a Graph document."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch.export.graph_signature import ExportGraphSignature, InputKind

from fromnode_graphs.builder import LIFTED_SCALAR, bind_operands, state_placement
from fromnode_graphs.capture.chains import Chains
from fromnode_graphs.capture.debug_handles import handle_of
from fromnode_graphs.capture.live import Live, attribute, body_of, seen_at
from fromnode_graphs.capture.op_names import target_name
from fromnode_graphs.read.pt2 import arguments
from fromnode_graphs.schema.graph import Graph, Node, Role
from fromnode_graphs.targets import DELEGATE

_ROLES: dict[InputKind, Role] = {
    InputKind.PARAMETER: "parameter",
    InputKind.BUFFER: "buffer",
    InputKind.CONSTANT_TENSOR: "constant",
    InputKind.CUSTOM_OBJ: "constant",
}
_SCALARS: dict[type, str] = {torch.SymInt: "int", torch.SymBool: "bool", torch.SymFloat: "float"}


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


def arguments_of(node: torch.fx.Node) -> list[tuple[str, Any]]:
    schema = getattr(node.target, "_schema", None)
    names = [argument.name for argument in schema.arguments] if schema else []
    positional = [(names[index] if index < len(names) else "", _plain(value)) for index, value in enumerate(node.args)]
    return positional + [(name, _plain(value)) for name, value in node.kwargs.items()]


def _bind(body: list[Node], caller: torch.fx.Node, last_body: int, prefix: str) -> None:
    operands = arguments.operands([value for _, value in arguments_of(caller)], last_body)
    bind_operands([node for node in body if node.role == "input"], [name and prefix + name for name in operands])


def _bind_bodies(caller: torch.fx.Node, bodies: dict[str, list[Node]], prefix: str) -> None:
    called = {
        position: bodies[str(arg.target)]
        for position, arg in enumerate(caller.args)
        if isinstance(arg, torch.fx.Node) and arg.op == "get_attr" and arg.target in bodies
    }
    for body in called.values():
        _bind(body, caller, max(called), prefix)


class Outline:
    """Takes only what linking needs, which is cheap enough to do after every pass."""

    def __init__(self, stage: str, chains: Chains, aliases: Mapping[str, str] | None = None) -> None:
        self._chains = chains
        self._builder = chains.tables
        self._builder.restart(stage)
        self._aliases = aliases or {}

    def take(self, graph: Live, earlier: Mapping[torch.fx.Node, Node] | None = None) -> Graph:
        """In a bare graph module weights and inputs look alike, so `earlier` says what each placeholder was."""
        self._graph(graph, "", None, earlier)
        return self._builder.build()

    def _graph(
        self, graph: Live, prefix: str, scope: int | None, earlier: Mapping[torch.fx.Node, Node] | None = None
    ) -> list[Node]:
        nodes = []
        placeholders = []
        bodies: dict[str, list[Node]] = {}
        for live in graph.module.graph.nodes:
            node = self._node(live, prefix, scope)
            if live.op == "call_function":
                if bodies:
                    _bind_bodies(live, bodies, prefix)
            elif live.op == "placeholder":
                placeholders.append((node, live))
            elif body := body_of(graph.module, live):
                if node.target not in bodies:
                    bodies[node.target] = self._graph(body, f"{prefix}{node.target}/", node.scope)
                node.role, node.bound = "body", [bodies[node.target][-1].id]
                if live.op == "call_module":
                    _bind(bodies[node.target], live, -1, prefix)
            elif live.op == "get_attr":
                self._hold(node, graph.module)
            nodes.append(node)
            self._builder.add(node)
        if graph.signature or not earlier:
            self._sign([node for node, _ in placeholders], graph.signature)
        for node, live in placeholders:
            if not graph.signature and earlier and (was := earlier.get(live)):
                node.role, node.signature, node.module = was.role, was.signature, was.module
            if node.signature and node.signature.startswith(f"constant:{LIFTED_SCALAR}"):
                node.stack = self._stack(live)
        return nodes

    def _node(self, live: torch.fx.Node, prefix: str, caller_scope: int | None) -> Node:
        op, name = live.op, live.name
        # What a placeholder or output says of its module and stack is copied from some other node.
        own: Mapping[str, Any] = {} if op in ("placeholder", "output") else live.meta
        return Node(
            id=prefix + name,
            name=name,
            op=op,  # type: ignore[arg-type]
            target=name if op == "placeholder" else target_name(live.target),
            inputs=[prefix + used.name for used in live.all_input_nodes],
            stack=self._stack(live) if own else None,
            sources=self._chains.rows(live.meta.get("from_node") or []),
            signature="output" if op == "output" else None,
            item=index if live.target is operator.getitem and type(index := live.args[1]) is int else None,
            **self._details(live, own, caller_scope, nested=bool(prefix)),
        )

    def _details(
        self, live: torch.fx.Node, own: Mapping[str, Any], caller_scope: int | None, *, nested: bool
    ) -> dict[str, Any]:
        return {"args": [], "module": "", "values": []}

    def _stack(self, live: torch.fx.Node) -> int | None:
        return 0 if live.meta.get("stack_trace") or ((seen := seen_at(live)) and seen.sites) else None

    def _values(self, value: Any) -> list[int]:
        return []

    def _hold(self, node: Node, module: torch.nn.Module) -> None:
        """A module that is not exported reads its weights as attributes."""
        value = attribute(module, node.target)
        owner, _, name = node.target.rpartition(".")
        if node.target.startswith("_tensor_constant"):
            node.role = "constant"
        elif isinstance(value, torch.Tensor):
            is_buffer = name in getattr(attribute(module, owner) if owner else module, "_buffers", ())
            role: Role = "parameter" if isinstance(value, torch.nn.Parameter) else "buffer" if is_buffer else "constant"
            node.role, node.signature, node.module = state_placement(role, node.target)
            node.values = node.values or self._values(value)

    def _sign(self, placeholders: list[Node], signature: ExportGraphSignature | None) -> None:
        specs = signature.input_specs if signature else [None] * len(placeholders)
        position = 0
        for index, (node, spec) in enumerate(zip(placeholders, specs, strict=True)):
            if spec and spec.kind in _ROLES:
                name = self._aliases.get(spec.target or "", spec.target or "")
                node.role, node.signature, node.module = state_placement(_ROLES[spec.kind], name)
            elif spec and spec.kind == InputKind.TOKEN:
                node.role, node.signature = "constant", f"token:{index}"
            else:
                node.role, node.signature = "input", f"input:{position}"
                position += 1


class Snapshot(Outline):
    """Takes all that the page shows."""

    def _details(
        self, live: torch.fx.Node, own: Mapping[str, Any], caller_scope: int | None, *, nested: bool
    ) -> dict[str, Any]:
        scope = self._scope(own.get("nn_module_stack"))
        if scope is None or (nested and not self._builder.module_path(scope)):
            scope = caller_scope
        return {
            "args": [(name, arguments.text(value)) for name, value in arguments_of(live)],
            "module": self._builder.module_path(scope),
            "scope": scope,
            "values": self._values(live.meta.get("val", live.meta.get("example_value"))),
            # A delegate call is given a number that an op inside a partition may have too, and that no ETRecord holds.
            "debug_handle": handle_of(live) if own and target_name(live.target) != DELEGATE else None,
        }

    def _stack(self, live: torch.fx.Node) -> int | None:
        if (seen := seen_at(live)) and seen.sites:
            return self._builder.seen_stack(seen.stack)
        return self._builder.stack(live.meta.get("stack_trace"))

    def _scope(self, stack: Mapping[str, tuple[str, Any]] | None) -> int | None:
        entries = (stack or {}).values()
        return self._builder.scope(
            tuple((path, kind if isinstance(kind, str) else kind.__qualname__) for path, kind in entries)
        )

    def _values(self, value: Any) -> list[int]:
        if isinstance(value, torch.Tensor):
            dtype = str(value.dtype).removeprefix("torch.")
            return [self._builder.tensor(dtype, tuple(map(str, value.shape)), str(value.device))]
        if isinstance(value, list | tuple):
            return [index for item in value for index in self._values(item)]
        if isinstance(value, bool | int | float) or type(value) in _SCALARS:
            return [self._builder.scalar(_SCALARS.get(type(value), type(value).__name__), str(value))]
        return []
