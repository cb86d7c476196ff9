"""Turns the schema's 31 argument kinds into plain values, and those into text."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.targets import short_target

DTYPES = {
    1: "uint8",
    2: "int8",
    3: "int16",
    4: "int32",
    5: "int64",
    6: "float16",
    7: "float32",
    8: "float64",
    9: "complex32",
    10: "complex64",
    11: "complex128",
    12: "bool",
    13: "bfloat16",
    28: "uint16",
    29: "float8_e4m3fn",
    30: "float8_e5m2",
    31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz",
    33: "float8_e8m0fnu",
    34: "uint32",
    35: "uint64",
}
# ExecuTorch's own writer numbers these three otherwise, with codes that torch does not use.
_EXECUTORCH_DTYPES = {14: 28, 15: 30, 16: 29}
_ENUMS = {
    "as_memory_format": {1: "contiguous_format", 2: "channels_last", 3: "channels_last_3d", 4: "preserve_format"},
    "as_layout": {1: "sparse_coo", 2: "sparse_csr", 3: "sparse_csc", 4: "sparse_bsr", 5: "sparse_bsc", 7: "strided"},
}
_PLAIN = {
    *("as_int", "as_ints", "as_int_lists", "as_float", "as_floats", "as_float_lists"),
    *("as_bool", "as_bools", "as_string", "as_strings"),
}


@dataclass(frozen=True, slots=True)
class Ref:
    """An argument that is another node's result."""

    name: str


@dataclass(frozen=True, slots=True)
class Word:
    """An argument that is shown as it is, without quotes."""

    text: str


@dataclass(frozen=True, slots=True)
class UnknownKind:
    kind: str


def torch_dtype_code(code: int) -> int:
    return _EXECUTORCH_DTYPES.get(code, code)


def dtype_name(code: int) -> str:
    return DTYPES.get(torch_dtype_code(code), f"dtype {code}")


def device_name(device: wire.Device) -> str:
    index = device.get("index")
    return device["type"] if index is None else f"{device['type']}:{index}"


def plain(argument: Any) -> Any:
    """A number, string, None, Ref, Word or UnknownKind, or lists and dicts of them."""
    kind, content = wire.variant(argument)
    if kind in ("as_tensor", "as_custom_obj"):
        return Ref(content["name"])
    if kind in _PLAIN:
        return content
    match kind:
        case "as_none":
            return None
        case "as_tensors":
            return [Ref(tensor["name"]) for tensor in content]
        case "as_nested_tensors":
            return [[Ref(tensor["name"]) for tensor in row] for row in content]
        case "as_sym_int" | "as_sym_float" | "as_sym_bool":
            return _symbolic(content)
        case "as_sym_ints" | "as_sym_floats" | "as_sym_bools":
            return [_symbolic(item) for item in content]
        case "as_optional_tensor":
            return plain(content)
        case "as_optional_tensors":
            return [plain(item) for item in content]
        case "as_string_to_argument":
            return {key: plain(item) for key, item in content.items()}
        case "as_complex":
            return complex(content["real"], content["imag"])
        case "as_device":
            return Word(device_name(content))
        case "as_operator":
            return Word(short_target(content))
        case "as_scalar_type":
            return Word(dtype_name(content))
        case "as_memory_format" | "as_layout":
            return Word(_ENUMS[kind].get(content, f"{kind.removeprefix('as_')} {content}"))
    return UnknownKind(kind)


def _symbolic(argument: wire.SymbolicArgument) -> Any:
    kind, content = wire.variant(argument)
    return Ref(content) if kind == "as_name" else content


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def text(value: Any) -> str:
    match value:
        case Ref():
            return "%" + value.name
        case list() | tuple():
            return f"[{', '.join(map(text, value))}]"
        case Word():
            return value.text
        case str():
            return json.dumps(value, ensure_ascii=False)
        case dict():
            return "{" + ", ".join(f"{text(key)}: {text(item)}" for key, item in value.items()) + "}"
        case UnknownKind():
            return f"<{value.kind}>"
    return repr(value)


def operands(arguments: list[Any], last_body: int) -> list[str | None]:
    """What a control-flow op passes to its subgraphs: the node behind each operand, or None for a constant."""
    passed = [leaf for leaf in leaves(arguments[last_body + 1 :]) if not isinstance(leaf, str)]
    return [leaf.name if isinstance(leaf, Ref) else None for leaf in passed]
