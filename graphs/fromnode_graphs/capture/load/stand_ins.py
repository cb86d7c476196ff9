"""Ops that stand in for custom ops. They cannot compute; they only return the shapes that the file recorded."""

import itertools
import keyword
import re
import string
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch._export.serde.serialize import _SERIALIZE_TO_TORCH_DTYPE
from torch.utils._sympy import functions
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from fromnode_graphs.capture.op_names import STAND_IN_PREFIX, STANDS_FOR
from fromnode_graphs.errors import LoweringError, quoted
from fromnode_graphs.read.pt2 import arguments, expressions, wire

_TYPES = {
    "as_tensor": "Tensor",
    "as_tensors": "Tensor[]",
    "as_optional_tensors": "Tensor?[]",
    "as_int": "SymInt",
    "as_sym_int": "SymInt",
    "as_ints": "SymInt[]",
    "as_sym_ints": "SymInt[]",
    "as_float": "float",
    "as_floats": "float[]",
    "as_bool": "bool",
    "as_bools": "bool[]",
    "as_string": "str",
    "as_strings": "str[]",
    "as_scalar_type": "ScalarType",
    "as_device": "Device",
    "as_layout": "Layout",
    "as_memory_format": "MemoryFormat",
    "as_none": "Tensor?",
}
_FUNCTIONS = {name: getattr(functions, name) for name in functions.__all__}
# A schema marks each tensor that is written with one letter: half of them for arguments, half for results.
_MOST_ALIASES = 13
# Registered ops last as long as their libraries, and for the life of the process each name keeps one schema.
_libraries: list[torch.library.Library] = []
_defined: dict[str, "_StandIn"] = {}


@dataclass
class _Call:
    inputs: list[wire.TensorMeta]
    constants: list[Any]
    outputs: list[wire.TensorMeta | list[wire.TensorMeta]]


def _constants(values: Any) -> list[Any]:
    return [leaf for leaf in arguments.leaves(values) if type(leaf) in (bool, int, float, str)]


def _dtype(meta: wire.TensorMeta) -> torch.dtype:
    dtype: torch.dtype = _SERIALIZE_TO_TORCH_DTYPE[arguments.torch_dtype_code(meta["dtype"])]
    return dtype


def _fits(recorded: wire.TensorMeta, tensor: torch.Tensor) -> bool:
    sizes = [size if isinstance(size, int) else None for size in tensor.shape]
    return _dtype(recorded) == tensor.dtype and sizes == [size.get("as_int") for size in recorded["sizes"]]


@dataclass
class _StandIn:
    target: str
    schema: str
    calls: list[_Call] = field(default_factory=list)

    def __call__(self, *args: Any) -> Any:
        if self.schema.endswith("-> ()"):
            return None
        tensors = [leaf for leaf in arguments.leaves(args) if isinstance(leaf, torch.Tensor)]
        alike = [
            call for call in self.calls if len(call.inputs) == len(tensors) and all(map(_fits, call.inputs, tensors))
        ]
        alike = [call for call in alike if call.constants == _constants(args)] or alike
        if not alike:
            raise LoweringError(
                f"The custom op {quoted(self.target)} is called with shapes that the file does not record."
            )
        known = {
            expressions.readable(size["as_expr"]["expr_str"]): actual
            for recorded, tensor in zip(alike[0].inputs, tensors, strict=True)
            for size, actual in zip(recorded["sizes"], tensor.shape, strict=True)
            if "as_expr" in size
        }
        results = [
            [_empty(meta, known) for meta in output] if isinstance(output, list) else _empty(output, known)
            for output in alike[0].outputs
        ]
        return results[0] if len(results) == 1 else tuple(results) or None


def _size(size: wire.Symbolic, known: dict[str, Any]) -> Any:
    if "as_expr" not in size:
        return size["as_int"]
    text = expressions.readable(size["as_expr"]["expr_str"])
    if text not in known:
        formula = sympy.sympify(expressions.screened(size["as_expr"]["expr_str"]), locals=dict(_FUNCTIONS))
        if all(str(symbol) in known for symbol in formula.free_symbols):
            values = {symbol: known[str(symbol)] for symbol in formula.free_symbols}
            known[text] = sympy_interp(PythonReferenceAnalysis, values, formula)
        else:
            known[text] = torch.library.get_ctx().new_dynamic_size()
    return known[text]


def _empty(meta: wire.TensorMeta, known: dict[str, Any]) -> torch.Tensor:
    sizes = [_size(size, known) for size in meta["sizes"]]
    dtype = _dtype(meta)
    strides = [stride.get("as_int") for stride in meta["strides"]]
    return torch.empty(sizes, dtype=dtype) if None in strides else torch.empty_strided(sizes, strides, dtype=dtype)  # type: ignore[arg-type]


def _schema(node: wire.Node, written: tuple[str, ...]) -> str | None:
    kinds = [wire.variant(named["arg"])[0] for named in node["inputs"]]
    results = [kind for kind, _ in map(wire.variant, node["outputs"]) if kind != "as_none"]
    names = [named["name"] for named in node["inputs"]]
    if not (set(kinds) <= _TYPES.keys() and set(results) <= {"as_tensor", "as_tensors"}):
        return None
    if not all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in names):
        return None
    aliases = itertools.cycle(string.ascii_lowercase[:_MOST_ALIASES])
    parameters = ", ".join(
        f"Tensor({next(aliases)}!) {name}"
        if name in written[:_MOST_ALIASES] and kind == "as_tensor"
        else f"{_TYPES[kind]} {name}"
        for kind, name in zip(kinds, names, strict=True)
    )
    return f"({parameters}) -> ({', '.join(_TYPES[kind] for kind in results)})"


def _out_variant(schema: str) -> str | None:
    """A program can only be planned if each op has a form that writes its results into given tensors."""
    parameters, _, results = schema[1:-1].partition(") -> (")
    if (
        set(results.split(", ")) != {"Tensor"}
        or results.count("Tensor") > _MOST_ALIASES
        or re.search(r" out\d*\b", parameters)
    ):
        return None
    outs = [f"Tensor({alias}!)" for alias in string.ascii_lowercase[_MOST_ALIASES:][: results.count("Tensor")]]
    given = [*filter(None, [parameters]), "*", *(f"{out} out{at or ''}" for at, out in enumerate(outs))]
    return f"({', '.join(given)}) -> ({', '.join(outs)})"


def _define(target: str, schema: str) -> str:
    """Calls of one op can differ in their argument types, and each form gets an overload of its own."""
    namespace, name, _ = target.split(".")
    for short, stand_in in _defined.items():
        if (stand_in.target, stand_in.schema) == (target, schema):
            return short
    taken = sum(short.startswith(f"{STAND_IN_PREFIX}{namespace}.{name}.") for short in _defined)
    overload = f"{name}.form{taken}" if taken else name
    short = f"{STAND_IN_PREFIX}{namespace}.{overload}" + ("" if taken else ".default")
    library = torch.library.Library(STAND_IN_PREFIX + namespace, "FRAGMENT")
    _libraries.append(library)
    library.define(overload + schema)
    if out_variant := _out_variant(schema):
        library.define(f"{overload}{'_' if taken else '.'}out{out_variant}")
    _defined[short] = _StandIn(target, schema)
    STANDS_FOR[short] = target
    STANDS_FOR[f"{STAND_IN_PREFIX}{namespace}.{overload}{'_' if taken else '.'}out"] = f"{namespace}.{name}.out"
    torch.library.register_fake(f"{STAND_IN_PREFIX}{namespace}::{overload}", _defined[short].__call__, lib=library)
    return short


def stand_in_for(target: str, node: wire.Node, graph: wire.Graph, written: tuple[str, ...]) -> str | None:
    """Registers a stand-in for one call of `namespace.name.overload`. Returns its target, if one can be made."""
    if (schema := _schema(node, written)) is None:
        return None
    short = _define(target, schema)
    recorded = graph["tensor_values"]
    given = [arguments.plain(named["arg"]) for named in node["inputs"]]
    names = [leaf.name for leaf in arguments.leaves(given) if isinstance(leaf, arguments.Ref)]
    results = [result for result in map(arguments.plain, node["outputs"]) if result is not None]
    outputs = [[recorded[ref.name] for ref in it] if isinstance(it, list) else recorded[it.name] for it in results]
    _defined[short].calls.insert(
        0, _Call([recorded[name] for name in names if name in recorded], _constants(given), outputs)
    )
    return f"torch.ops.{short}"
