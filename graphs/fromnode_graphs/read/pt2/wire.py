"""The shape of a serialized ExportedProgram, wide enough for every writer from torch 2.4 on."""

import re
from typing import Any, NotRequired

from pydantic import ConfigDict, ValidationError, with_config
from typing_extensions import TypedDict

from fromnode_graphs import limits
from fromnode_graphs.builder import too_many_nodes
from fromnode_graphs.errors import BadInputError, TooLargeError, quoted
from fromnode_graphs.read.validation import validate

NEWEST_SCHEMA = 8
# The earliest versions are bare numbers. torch 2.4 writes 5.3.
_EARLY_SCHEMA = re.compile(rb'"schema_version":\s*(\d|\{\s*"major":\s*([0-4]\b|5,\s*"minor":\s*[0-2]\b))')


class Named(TypedDict):
    name: str


class Device(TypedDict):
    type: str
    index: NotRequired[int | None]


class Hint(TypedDict, total=False):
    as_int: int
    as_float: float
    as_bool: bool


class Expression(TypedDict):
    expr_str: str
    hint: NotRequired[Hint | None]


class Symbolic(Hint, total=False):
    as_expr: Expression


class SymbolicArgument(Hint, total=False):
    as_name: str


class TensorMeta(TypedDict):
    dtype: int
    sizes: list[Symbolic]
    strides: list[Symbolic]
    requires_grad: bool
    device: Device
    storage_offset: Symbolic
    layout: int


class OptionalTensor(TypedDict, total=False):
    as_tensor: Named
    as_none: Any


class CustomObject(Named):
    class_fqn: str


class Subgraph(Named):
    graph: "Graph"


class Complex(TypedDict):
    real: float
    imag: float


@with_config(ConfigDict(extra="allow"))
class Argument(TypedDict, total=False):
    """Exactly one key is set. Kinds that a newer torch adds are let through, to be shown as unknown."""

    as_none: Any
    as_tensor: Named
    as_tensors: list[Named]
    as_nested_tensors: list[list[Named]]
    as_optional_tensor: OptionalTensor
    as_optional_tensors: list[OptionalTensor]
    as_int: int
    as_ints: list[int]
    as_int_lists: list[list[int]]
    as_float: float
    as_floats: list[float]
    as_float_lists: list[list[float]]
    as_bool: bool
    as_bools: list[bool]
    as_string: str
    as_strings: list[str]
    as_complex: Complex
    as_sym_int: SymbolicArgument
    as_sym_ints: list[SymbolicArgument]
    as_sym_float: SymbolicArgument
    as_sym_floats: list[SymbolicArgument]
    as_sym_bool: SymbolicArgument
    as_sym_bools: list[SymbolicArgument]
    as_scalar_type: int
    as_memory_format: int
    as_layout: int
    as_device: Device
    as_graph: Subgraph
    as_custom_obj: CustomObject
    as_operator: str
    as_string_to_argument: dict[str, "Argument"]


class NamedArgument(Named):
    arg: Argument
    kind: NotRequired[int | None]


class Node(TypedDict):
    target: str
    inputs: list[NamedArgument]
    outputs: list[Argument]
    metadata: dict[str, str]
    name: NotRequired[str | None]
    is_hop_single_tensor_return: NotRequired[bool | None]


class Graph(TypedDict):
    inputs: list[Argument]
    outputs: list[Argument]
    nodes: list[Node]
    tensor_values: dict[str, TensorMeta]
    sym_int_values: dict[str, Symbolic]
    sym_bool_values: dict[str, Symbolic]
    sym_float_values: NotRequired[dict[str, Symbolic]]
    custom_obj_values: NotRequired[dict[str, CustomObject]]
    is_single_tensor_return: NotRequired[bool]


class SpecArgument(Argument, total=False):
    """A user's input or output holds an Argument; every other spec holds a bare name."""

    name: str
    class_fqn: str


class Spec(TypedDict, total=False):
    arg: SpecArgument
    name: str
    value: Argument
    persistent: bool
    parameter_name: str
    buffer_name: str
    tensor_constant_name: str
    custom_obj_name: str
    user_input_name: str


class Signature(TypedDict):
    input_specs: list[dict[str, Spec]]
    output_specs: list[dict[str, Spec]]


class ModuleCall(TypedDict):
    fqn: str


class GraphModule(TypedDict):
    graph: Graph
    signature: Signature
    module_call_graph: list[ModuleCall]


class Range(TypedDict):
    min_val: int | float | None
    max_val: int | float | None


class SchemaVersion(TypedDict):
    major: int
    minor: int


class Program(TypedDict):
    """Treespecs, guards and custom metadata are left out on purpose: torch would import or run them."""

    graph_module: GraphModule
    range_constraints: dict[str, Range]
    schema_version: SchemaVersion
    torch_version: NotRequired[str]
    verifiers: NotRequired[list[str]]


def too_deep() -> TooLargeError:
    return TooLargeError(
        f"The graph is nested more than {limits.SUBGRAPH_NESTING} levels deep; export its inner part on its own."
    )


def damaged(cause: str) -> BadInputError:
    return BadInputError(f"The graph in this archive is damaged ({cause}); save it again with torch.export.save.")


def parse_program(text: bytes) -> Program:
    # Counted before the parser builds them. Each node has this key, and each graph, which makes an output node.
    if text.count(b'"outputs":') > limits.NODES:
        raise too_many_nodes()
    try:
        return validate(Program, text)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        if "recursion" in first["msg"].lower():
            raise too_deep() from None
        if _EARLY_SCHEMA.search(text):
            raise BadInputError(
                "This file was written by a torch older than 2.4, whose layout fromnode does not read; "
                "export the model again with a newer torch."
            ) from None
        place = ".".join(map(str, first["loc"][-4:]))
        raise damaged(f"{first['msg']} at {quoted(place)}" if place else first["msg"]) from None


def variant(union: Any) -> tuple[str, Any]:
    """The kind and the content of one of the schema's one-key unions."""
    if len(union) != 1:
        raise damaged(f"a value has {len(union)} kinds instead of one")
    ((kind, content),) = union.items()
    return kind, content
