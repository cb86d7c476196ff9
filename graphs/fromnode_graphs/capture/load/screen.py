"""Writes a program afresh for torch's loader, which trusts its input: only what was checked gets through."""

import keyword
import math
import re
from typing import Any

from torch._export.serde.schema import SCHEMA_VERSION
from torch.utils import _pytree as pytree

from fromnode_graphs.capture.load.operators import allowed_target, is_custom_op
from fromnode_graphs.capture.load.packed import ACCESS, Packings
from fromnode_graphs.capture.load.stand_ins import stand_in_for
from fromnode_graphs.capture.load.writes import KNOWN_WRITES, Uses, functionalized_call
from fromnode_graphs.errors import BadInputError, LoweringError, quoted
from fromnode_graphs.read.pt2 import arguments, expressions, wire
from fromnode_graphs.read.pt2.program import STATE_SPECS, returns_one_value
from fromnode_graphs.targets import short_target

_POSITIONAL = 1
# A derived size such as `2*s0` has a range too, which torch's loader takes for a symbol's. That of `s0` is enough.
_RANGE_KEY = re.compile(r"[a-z]{1,3}\d{1,6}")
_CPU = {"type": "cpu", "index": None}
_STATE_NAME_FIELDS = {field for _, field in STATE_SPECS.values()}
# torch pastes these names between quotes in generated code, and walks them as attribute paths.
_PLAIN_STATE_NAME = re.compile(r"(?!__)[\w,; -]+(\.(?!__)[\w,; -]+)*")


def _identifier(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise LoweringError(f"The name {quoted(name)} is not a Python identifier, so torch cannot have written it.")
    return name


def _bound(value: float | None) -> int | None:
    return int(value) if value is not None and math.isfinite(value) else None


def _no_result(target: str) -> list[dict[str, Any]]:
    """A region that only writes to a buffer is saved with no outputs, and torch's loader then refuses its node."""
    return [{"as_none": True}] if target.startswith("torch.ops.higher_order.") else []


def _flat_treespec(leaf_count: int, *, call: bool) -> str:
    leaves = (0,) * leaf_count
    return pytree.treespec_dumps(pytree.tree_structure((leaves, {}) if call else leaves))


class Screen:
    def __init__(self) -> None:
        self.aliases: dict[str, str] = {}
        """The real name of each parameter or buffer that was given a plainer one."""
        self.devices: set[str] = set()
        self.custom_ops: set[str] = set()
        self.has_unknown_writes = False
        self._is_functional = False
        """Whether the file was decomposed, which spells out each write of a custom op."""
        self._buffers: set[str] = set()
        self._uses: dict[int, Uses] = {}
        self.packings = Packings([])
        self._root: wire.Graph | None = None
        self._symbols: set[str] = set()

    def program(self, program: wire.Program) -> dict[str, Any]:
        module = program["graph_module"]
        inputs = [self._spec(spec) for spec in module["signature"]["input_specs"]]
        self.packings = Packings([it["arg"]["name"] for kind, it in map(wire.variant, inputs) if kind in STATE_SPECS])
        self._buffers = {spec["buffer"]["arg"]["name"] for spec in inputs if "buffer" in spec}
        # torch 2.4 names no verifier, and decomposed every export.
        self._is_functional = "TRAINING" not in program.get("verifiers", ())
        self._root = module["graph"]
        graph = self._graph(self._root)
        outputs = [self._spec(spec) for spec in module["signature"]["output_specs"]]
        if len(inputs) != len(graph["inputs"]):
            raise LoweringError("The signature does not match the graph's inputs; save the program again.")
        user_names = [
            self._input_name(spec, index)
            for index, spec in enumerate(inputs)
            if "user_input" in spec or "constant_input" in spec
        ]
        # Flat trees need none of the author's classes, and leave the graph as it is.
        call = {
            "inputs": [],
            "outputs": [],
            "in_spec": _flat_treespec(len(user_names), call=True),
            "out_spec": _flat_treespec(
                sum("user_output" in spec or "loss_output" in spec for spec in outputs), call=False
            ),
            "forward_arg_names": user_names,
        }
        return {
            "graph_module": {
                "graph": graph,
                "signature": {"input_specs": inputs, "output_specs": outputs},
                "module_call_graph": [{"fqn": "", "signature": call}],
            },
            "opset_version": {},
            "range_constraints": self._ranges(program["range_constraints"]),
            "schema_version": {"major": SCHEMA_VERSION[0], "minor": SCHEMA_VERSION[1]},
            # torch takes a program with effect tokens apart only if it is marked as decomposed.
            "verifiers": ["ATEN" if any("token" in spec for spec in inputs) else "TRAINING"],
        }

    @staticmethod
    def _input_name(spec: dict[str, Any], index: int) -> str:
        _, content = wire.variant(spec)
        value = arguments.plain(content["arg"]) if "arg" in content else None
        return _identifier(value.name if isinstance(value, arguments.Ref) else content.get("name") or f"arg{index}")

    def _ranges(self, ranges: dict[str, wire.Range]) -> dict[str, Any]:
        # A symbol with no recorded range gets the widest that its kind can have.
        unrecorded = {name: {"min_val": 2 if name[0] == "s" else None, "max_val": None} for name in self._symbols}
        return unrecorded | {
            name: {"min_val": _bound(bounds["min_val"]), "max_val": _bound(bounds["max_val"])}
            for name, bounds in ranges.items()
            if _RANGE_KEY.fullmatch(name)
        }

    def _spec(self, spec: dict[str, wire.Spec]) -> dict[str, Any]:
        kind, content = wire.variant(spec)
        if kind == "custom_obj":
            raise LoweringError(
                f"The input {quoted(content.get('custom_obj_name', ''))} is a TorchScript object, "
                "which only unpickling could restore."
            )
        clean = dict(content)
        for field in _STATE_NAME_FIELDS & clean.keys():
            clean[field] = self._state_name(clean[field])
        if "arg" in clean:
            named = "name" in clean["arg"]
            clean["arg"] = {"name": _identifier(clean["arg"]["name"])} if named else self._argument(clean["arg"])
        if "value" in clean:
            clean["value"] = self._argument(clean["value"])
        for field in ("name", "user_input_name"):
            if clean.get(field):
                _identifier(clean[field])
        return {kind: clean}

    def _state_name(self, name: str) -> str:
        if _PLAIN_STATE_NAME.fullmatch(name):
            return name
        alias = "state_" + name.encode().hex()
        self.aliases[alias] = name
        return alias

    def _graph(self, graph: wire.Graph) -> dict[str, Any]:
        return {
            "inputs": [self._argument(argument) for argument in graph["inputs"]],
            "outputs": [self._argument(argument) for argument in graph["outputs"]],
            "nodes": [self._node(node, graph) for node in graph["nodes"]],
            "tensor_values": {_identifier(name): self._tensor(meta) for name, meta in graph["tensor_values"].items()},
            "sym_int_values": self._scalars(graph["sym_int_values"]),
            "sym_bool_values": self._scalars(graph["sym_bool_values"]),
            "sym_float_values": self._scalars(graph.get("sym_float_values", {})),
            "is_single_tensor_return": graph.get("is_single_tensor_return", False),
        }

    def _node(self, node: wire.Node, graph: wire.Graph) -> dict[str, Any]:
        made = [
            leaf.name
            for leaf in arguments.leaves([*map(arguments.plain, node["outputs"])])
            if leaf.__class__ is arguments.Ref
        ]
        name = node.get("name")
        try:
            wrapped = self._wrapped_custom_op(node, graph)
            inputs = wrapped + [self._named_argument(named) for named in node["inputs"][len(wrapped) :]]
            if graph is self._root and (attribute := self.packings.attribute_read_by(node)):
                target, inputs[1]["arg"] = f"torch.ops.{ACCESS}", {"as_string": attribute}
            elif is_custom_op(node["target"]):
                target, inputs = (
                    self._stand_in(node, graph, self._writes(node, graph)),
                    [named | {"kind": _POSITIONAL} for named in inputs],
                )
            else:
                target = self._target(node["target"])
            return {
                "target": target,
                "inputs": inputs,
                "outputs": [self._argument(output) for output in node["outputs"]] or _no_result(target),
                # The rest of the metadata is set on the loaded nodes, from what the reader made of it.
                "metadata": _metadata(node["metadata"]),
                "name": _identifier(name) if name else None,
                "is_hop_single_tensor_return": returns_one_value(node)
                or any("as_tensors" in it for it in node["outputs"]),
            }
        except _RefusedError as refusal:
            raise LoweringError(f"The node {quoted(name or next(iter(made), ''))} {refusal}.") from None

    def _writes(self, node: wire.Node, graph: wire.Graph) -> tuple[str, ...]:
        op = short_target(node["target"])
        if op in KNOWN_WRITES or self._is_functional:
            return KNOWN_WRITES.get(op, ())
        if id(graph) not in self._uses:
            self._uses[id(graph)] = Uses(graph, self._buffers)
        if sign := self._uses[id(graph)].sign_of_a_write(node):
            raise _RefusedError(
                f"calls the custom op {quoted(op)}, which {sign}, and this file does not say what it writes to; "
                "save program.run_decompositions({}), which does, or record your script with `fromnode run`"
            )
        self.has_unknown_writes = True
        return ()

    def _wrapped_custom_op(self, node: wire.Node, graph: wire.Graph) -> list[dict[str, Any]]:
        """The first argument of a node that wraps a custom op which writes in place; of any other node, nothing."""
        op = node["inputs"][0]["arg"].get("as_operator", "") if node["inputs"] else ""
        if short_target(node["target"]) != "higher_order.auto_functionalized_v2" or not is_custom_op(op):
            return []
        call, written = functionalized_call(node)
        return [{"name": "", "arg": {"as_operator": self._stand_in(call, graph, written)}, "kind": _POSITIONAL}]

    def _stand_in(self, node: wire.Node, graph: wire.Graph, written: tuple[str, ...]) -> str:
        op = short_target(node["target"])
        self.custom_ops.add(op)
        if target := stand_in_for(op, node, graph, written):
            return target
        raise _RefusedError(f"calls the custom op {quoted(op)}, whose arguments or results no stand-in can have")

    def _target(self, target: str) -> str:
        if allowed := allowed_target(target):
            return allowed
        raise _RefusedError(f"calls {quoted(short_target(target))}, which is not a tensor op that fromnode may run")

    def _named_argument(self, named: wire.NamedArgument) -> dict[str, Any]:
        if named["name"] and not named["name"].isidentifier():
            raise _RefusedError(f"has an argument named {quoted(named['name'])}, which is not a Python identifier")
        return {"name": named["name"], "arg": self._argument(named["arg"]), "kind": named.get("kind")}

    def _argument(self, argument: Any) -> dict[str, Any]:
        kind, content = wire.variant(argument)
        match kind:
            case "as_none":
                return {kind: True}
            case "as_graph":
                return {kind: {"name": _identifier(content["name"]), "graph": self._graph(content["graph"])}}
            case "as_device":
                return {kind: self._device(content)}
            case "as_scalar_type":
                return {kind: arguments.torch_dtype_code(content)}
            case "as_operator":
                return {kind: self._target(content)}
            case "as_optional_tensor":
                return self._argument(content)
            case "as_optional_tensors":
                return {kind: [self._argument(item) for item in content]}
            case "as_string_to_argument":
                return {kind: {key: self._argument(item) for key, item in content.items()}}
        for leaf in arguments.leaves(arguments.plain(argument)):
            if isinstance(leaf, arguments.UnknownKind) or kind == "as_custom_obj":
                raise _RefusedError(f"has an argument of the kind {quoted(kind)}, which cannot be rebuilt")
            if isinstance(leaf, arguments.Ref):
                _identifier(leaf.name)
        return {kind: content}

    def _device(self, device: wire.Device) -> dict[str, Any]:
        self.devices.add(arguments.device_name(device))
        return _CPU

    def _tensor(self, meta: wire.TensorMeta) -> dict[str, Any]:
        return {
            **meta,
            "dtype": arguments.torch_dtype_code(meta["dtype"]),
            "device": self._device(meta["device"]),
            "sizes": [self._symbolic(size) for size in meta["sizes"]],
            "strides": [self._symbolic(stride) for stride in meta["strides"]],
            "storage_offset": self._symbolic(meta["storage_offset"]),
        }

    def _scalars(self, values: dict[str, wire.Symbolic]) -> dict[str, Any]:
        return {_identifier(name): self._symbolic(value) for name, value in values.items()}

    def _symbolic(self, value: wire.Symbolic) -> Any:
        kind, content = wire.variant(value)
        if kind != "as_expr":
            return value
        try:
            self._symbols.update(re.findall(r"\b[su]\d+\b", content["expr_str"]))
            return {kind: {"expr_str": expressions.screened(content["expr_str"]), "hint": content.get("hint")}}
        except BadInputError as error:
            raise LoweringError(str(error)) from None


def _metadata(saved: dict[str, str]) -> dict[str, str]:
    """Of the custom metadata, only the mark of Arm's quantizer is kept: its partitioner takes no op without it."""
    mark = '"_arm_annotation_info": {"quantized": true}'
    kept: dict[str, str] = {key: saved[key] for key in ("stack_trace", "torch_fn") if key in saved}
    return kept | {"custom": f"{{{mark}}}"} if mark in saved.get("custom", "") else kept


class _RefusedError(LoweringError):
    """Completes the sentence "The node X ..."."""
