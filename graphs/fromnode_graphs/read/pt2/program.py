"""A serialized program as a Graph, with the nodes that torch's loader would make, in the same order."""

from typing import Any

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.builder import GraphBuilder, bind_operands, state_placement, too_many_nodes
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.provenance.module_paths import mend_module_paths
from fromnode_graphs.read.pt2 import arguments, expressions, metadata, wire
from fromnode_graphs.read.pt2.arguments import Ref, UnknownKind
from fromnode_graphs.read.pt2.unnamed_nodes import Namespace, name_for_target
from fromnode_graphs.schema.graph import Graph, Node, Role
from fromnode_graphs.targets import GETITEM, short_target

_NODE_BYTES = 2500

STATE_SPECS: dict[str, tuple[Role, str]] = {
    "parameter": ("parameter", "parameter_name"),
    "buffer": ("buffer", "buffer_name"),
    "tensor_constant": ("constant", "tensor_constant_name"),
    "custom_obj": ("constant", "custom_obj_name"),
}


def read_program(program: wire.Program, stage: str) -> Graph:
    if len(program["graph_module"]["graph"]["nodes"]) >= limits.NODES:
        raise too_many_nodes()
    reader = _ProgramReader(program, GraphBuilder(stage))
    version = program["schema_version"]
    if version["major"] > wire.NEWEST_SCHEMA:
        reader.builder.notice(
            f"This file uses schema {version['major']}.{version['minor']}, which is newer than fromnode knows, "
            "so it is shown as far as it can be read."
        )
    module = program["graph_module"]
    _GraphReader(reader, module["graph"], prefix="", caller_scope=None).read(module["signature"]["input_specs"])
    graph = reader.builder.build()
    mend_module_paths(graph)
    bounds = {name: it.get("max_val") for name, it in program["range_constraints"].items() if name.isidentifier()}
    graph.upper_bounds = {name: most for name, most in bounds.items() if isinstance(most, int) and most < 2**53} or None
    if "torch_version" in program:
        graph.versions = {"torch": program["torch_version"]}
    return graph


def returns_one_value(node: wire.Node) -> bool:
    """Whether a node's result is used directly, rather than through `getitem` nodes."""
    if len(node["outputs"]) != 1 or not isinstance(arguments.plain(node["outputs"][0]), Ref):
        return False
    if not short_target(node["target"]).startswith("higher_order."):
        return True
    single = node.get("is_hop_single_tensor_return")
    # Old writers omit the flag. Their control flow always returns a tuple, and their regions need not.
    return not node["target"].endswith((".cond", ".map_impl", ".while_loop", ".scan")) if single is None else single


class _ProgramReader:
    """What the graphs of one program share."""

    def __init__(self, program: wire.Program, builder: GraphBuilder) -> None:
        self.builder = builder
        self._module_paths = {call["fqn"] for call in program["graph_module"]["module_call_graph"]}
        self._scopes: dict[str, int | None] = {}

    def scope(self, text: str) -> int | None:
        if text not in self._scopes:
            self._scopes[text] = self.builder.scope(metadata.module_stack(text, self._module_paths))
        return self._scopes[text]

    def chain(self, text: str | None) -> list[int]:
        try:
            return metadata.chain(text, self.builder) if text else []
        except metadata.UnreadableChainError:
            self.builder.notice(
                f"Some from_node chains in this file are malformed or over {limits.CHAIN_DEPTH} deep, and are left out."
            )
            return []

    def size(self, size: wire.Symbolic) -> str:
        kind, content = wire.variant(size)
        if kind != "as_expr":
            return str(content)
        try:
            return expressions.readable(content["expr_str"])
        except BadInputError as error:
            self.builder.notice(f"{error} It is shown as '?'.")
            return "?"


class _GraphReader:
    def __init__(self, program: _ProgramReader, graph: wire.Graph, prefix: str, caller_scope: int | None) -> None:
        if prefix.count("/") > limits.SUBGRAPH_NESTING:
            raise wire.too_deep()
        self._program = program
        self._builder = program.builder
        self._graph = graph
        self._prefix = prefix
        self._caller_scope = caller_scope
        self._scalars = {
            name: (dtype, value)
            for dtype, table in (
                ("int", graph["sym_int_values"]),
                ("bool", graph["sym_bool_values"]),
                ("float", graph.get("sym_float_values", {})),
            )
            for name, value in table.items()
        }
        self._names = Namespace([*graph["tensor_values"], *self._scalars])
        self._nodes: dict[str, Node] = {}
        self._bodies: dict[str, _GraphReader] = {}
        self.placeholders: list[Node] = []
        self.output_id = ""

    def read(self, specs: list[dict[str, wire.Spec]]) -> None:
        self._read_inputs(specs)
        for node in self._graph["nodes"]:
            self._read_call(node)
        results = [arguments.plain(output) for output in self._graph["outputs"]]
        name = self._names.fresh("output")
        output = self._add(name, "output", "output", [("", results)], self._place({}), signature="output")
        output.values = [index for used in output.inputs for index in self._nodes[used[len(self._prefix) :]].values]
        self.output_id = output.id

    def _read_inputs(self, specs: list[dict[str, wire.Spec]]) -> None:
        position = 0
        for index, argument in enumerate(self._graph["inputs"]):
            kind, spec = wire.variant(specs[index]) if index < len(specs) else ("user_input", {})
            value = arguments.plain(argument)
            if isinstance(value, Ref):
                name = self._claim(value.name)
            else:
                name = self._names.fresh(spec.get("name") or f"arg{index}")
            constant = [] if isinstance(value, Ref) else [("value", value)]
            node = self._add(name, "placeholder", name, constant, self._place({}), values=self._values(name))
            if kind in STATE_SPECS:
                role, field = STATE_SPECS[kind]
                node.role, node.signature, node.module = state_placement(role, spec.get(field, name))
            elif kind == "token":
                node.role, node.signature = "constant", f"token:{index}"
            else:
                node.role, node.signature = "input", f"input:{position}"
                position += 1
            self.placeholders.append(node)

    def _read_call(self, call: wire.Node) -> None:
        target = short_target(call["target"])
        place = self._place(call["metadata"])
        args = []
        bodies = []
        last_body = 0
        for position, named in enumerate(call["inputs"]):
            if "as_graph" in named["arg"]:
                body, attribute = self._read_body(named["arg"]["as_graph"], place)
                bodies.append(body)
                last_body = position
                args.append((named["name"], Ref(attribute.name)))
            else:
                args.append((named["name"], arguments.plain(named["arg"])))
        results = [arguments.plain(output) for output in call["outputs"]]
        if returns_one_value(call):
            name = self._claim(results[0].name)
            self._add(name, "call_function", target, args, place, values=self._values(name))
        else:
            wish = call.get("name") or name_for_target(target)
            if results == [None]:
                wish, results = f"{name_for_target(target)}_unused", []
            node = self._add(self._names.fresh(wish), "call_function", target, args, place)
            self._unpack(node, results[0] if len(results) == 1 and isinstance(results[0], list) else results, place)
        for body in bodies:
            passed = arguments.operands([value for _, value in args], last_body)
            bind_operands(
                body.placeholders, [self._prefix + name if name and name in self._nodes else None for name in passed]
            )

    def _read_body(self, subgraph: wire.Subgraph, place: dict[str, Any]) -> tuple["_GraphReader", Node]:
        attribute = subgraph["name"]
        if not attribute or "/" in attribute:
            raise wire.damaged(f"a subgraph is named {quoted(attribute)}")
        if attribute not in self._bodies:
            body = _GraphReader(self._program, subgraph["graph"], f"{self._prefix}{attribute}/", place["scope"])
            body.read([])
            self._bodies[attribute] = body
        body = self._bodies[attribute]
        name = self._names.fresh(attribute)
        return body, self._add(name, "get_attr", attribute, [], place, role="body", bound=[body.output_id])

    def _unpack(self, parent: Node, results: list[Any], place: dict[str, Any]) -> None:
        """A file folds `getitem` nodes into their producer's outputs; loading brings them back."""
        for index, result in enumerate(results):
            args = [("", Ref(parent.name)), ("", index)]
            if isinstance(result, Ref):
                name = self._claim(result.name)
                item = self._add(name, "call_function", GETITEM, args, place, item=index, values=self._values(name))
            else:
                name = self._names.fresh("as_none" if result is None else "getitem")
                item = self._add(name, "call_function", GETITEM, args, place, item=index)
                self._unpack(item, result if isinstance(result, list) else [], place)
            parent.values += item.values

    def _claim(self, name: str) -> str:
        if not name or "/" in name or not self._names.claim(name):
            raise wire.damaged(f"the name {quoted(name)} is not valid, or stands twice")
        return name

    def _place(self, meta: dict[str, str]) -> dict[str, Any]:
        """Where a node came from, as fields of a Node."""
        stack = meta.get("nn_module_stack")
        scope = self._program.scope(stack) if stack else self._caller_scope
        handle = meta.get("debug_handle", "")
        return {
            "scope": scope,
            "module": self._builder.module_path(scope),
            "stack": self._builder.stack(meta.get("stack_trace")),
            "sources": self._program.chain(meta.get("from_node")),
            "debug_handle": int(handle) if handle.isdecimal() and len(handle) < 15 else None,
        }

    def _values(self, name: str) -> list[int]:
        if tensor := self._graph["tensor_values"].get(name):
            dtype = arguments.dtype_name(tensor["dtype"])
            shape = tuple(map(self._program.size, tensor["sizes"]))
            return [self._builder.tensor(dtype, shape, arguments.device_name(tensor["device"]))]
        if name in self._scalars:
            dtype, value = self._scalars[name]
            return [self._builder.scalar(dtype, self._program.size(value))]
        return []

    def _add(
        self, name: str, op: Any, target: str, args: list[tuple[str, Any]], place: dict[str, Any], **fields: Any
    ) -> Node:
        inputs: dict[str, None] = {}
        for _, value in args:
            for leaf in arguments.leaves(value):
                if isinstance(leaf, Ref) and leaf.name in self._nodes:
                    inputs[self._nodes[leaf.name].id] = None
                elif isinstance(leaf, Ref):
                    self._builder.notice(
                        f"The value {quoted(leaf.name)} is used, but no node that could be read makes it."
                    )
                elif isinstance(leaf, UnknownKind):
                    self._builder.notice(
                        f"Arguments of the kind {quoted(leaf.kind)} are unknown, so they are not shown."
                    )
        fields.setdefault("values", [])
        node = self._nodes[name] = Node(
            id=self._prefix + name,
            name=name,
            op=op,
            target=target,
            inputs=list(inputs),
            args=[(label, arguments.text(value)) for label, value in args],
            **place,
            **fields,
        )
        # One number in a file can become a node, which repeats the names of its subgraph, module and inputs.
        texts = (node.id, node.module, *node.inputs, *(text for _, text in node.args))
        spend(_NODE_BYTES + 4 * sum(map(len, texts)) + 16 * len(node.sources))
        self._builder.add(node)
        return node
