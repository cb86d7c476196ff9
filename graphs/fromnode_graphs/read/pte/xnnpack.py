"""The graph inside an XNNPACK blob. Fields are numbered as in backends/xnnpack/serialization/schema.fbs."""

from typing import NamedTuple

from fromnode_graphs.read.flat import Flat, MalformedError, Record
from fromnode_graphs.read.pte.methods import MOST_DIMENSIONS

Fields = tuple[tuple[int, ...], tuple[int, ...]]
"""The fields that hold a node's inputs, and its outputs."""

_UNARY: Fields = (0,), (1,)
_BINARY: Fields = (0, 1), (2,)
_CONVOLUTION: Fields = (15, 16, 17), (18,)
_POOLING: Fields = (10,), (11,)

# In the order of the schema's union, each with the stems of the edge ops that it can stand for.
_KINDS: list[tuple[str, Fields, str]] = [
    ("Add", _BINARY, "add"),
    ("FullyConnected", ((0, 1, 2), (3,)), "linear addmm mm"),
    ("Softmax", _UNARY, "softmax"),
    ("Sigmoid", _UNARY, "sigmoid"),
    ("StaticTranspose", ((2,), (3,)), "permute"),
    ("Clamp", _UNARY, "clamp relu hardtanh"),
    ("Conv2d", _CONVOLUTION, "convolution"),
    ("Div", _BINARY, "div"),
    ("StaticResizeBilinear2D", ((2,), (3,)), "upsample_bilinear2d"),
    ("StaticConstantPad", ((3,), (4,)), "constant_pad_nd"),
    ("AvgPooling2d", _POOLING, "avg_pool2d"),
    ("Minimum", _BINARY, "minimum"),
    ("DepthwiseConv2d", _CONVOLUTION, "convolution"),
    ("MaxPooling2d", _POOLING, "max_pool2d"),
    ("Multiply", _BINARY, "mul"),
    ("Subtract", _BINARY, "sub"),
    ("Floor", _UNARY, "floor"),
    ("Convert", _UNARY, "quantize_per_tensor dequantize_per_tensor quantize_affine"),
    ("GlobalAvgPooling2d", _UNARY, "mean"),
    ("StaticReshape", ((2,), (3,)), "view squeeze unsqueeze"),
    ("ArgMaxPooling2d", ((6,), (7, 8)), "max"),
    ("SquareRoot", _UNARY, "sqrt"),
    ("Ceiling", _UNARY, "ceil"),
    ("Hardswish", _UNARY, "hardswish"),
    ("LeakyReLU", ((1,), (2,)), "leaky_relu"),
    ("Maximum", _BINARY, "maximum"),
    ("Negate", _UNARY, "neg"),
    ("Square", _UNARY, "pow"),
    ("ELU", ((1,), (2,)), "elu"),
    ("Abs", _UNARY, "abs"),
    ("PReLU", _BINARY, "prelu"),
    ("Concatenate2", ((1, 2), (5,)), "cat"),
    ("Concatenate3", ((1, 2, 3), (5,)), "cat"),
    ("Concatenate4", ((1, 2, 3, 4), (5,)), "cat"),
    ("StaticSlice", ((3,), (4,)), "slice"),
    ("ScaledDotProductAttention", ((0, 1, 2, 3, 4), (5,)), "scaled_dot_product_attention"),
    ("BatchMatrixMultiply", _BINARY, "bmm"),
    ("Concatenate5", ((1, 2, 3, 4, 7), (5,)), "cat"),
    ("ConvTranspose2d", _CONVOLUTION, "convolution"),
    ("ReciprocalSquareRoot", _UNARY, "rsqrt"),
    ("Log", _UNARY, "log"),
    ("Gelu", _UNARY, "gelu"),
    ("Tanh", _UNARY, "tanh"),
    ("Exp", _UNARY, "exp"),
    ("Sin", _UNARY, "sin"),
    ("Copy", _UNARY, "clone"),
    ("Cos", _UNARY, "cos"),
    ("ApproxGelu", _UNARY, "gelu"),
]
STANDS_FOR = {f"xnnpack::{name}": stems.split() for name, _, stems in _KINDS}

_DTYPES = (
    *("invalid", "float32", "float16", "qint8", "quint8", "qint32", "qcint8", "qcint32", "qcint4", "qdint8"),
    *("qbint4", "qpint8", "int32", "pfloat32", "bfloat16"),
)
_NO_HANDLE = 65535
_ALIGN_CORNERS = 8
_QUANTIZED_VALUE = 2
# For per-channel and per-group quantization: the field that names the scales' data, and their dtype.
_SCALES = {1: (2, "float32"), 4: (4, "bfloat16")}


class Data(NamedTuple):
    name: str
    """Of the named data that holds it, or "" if the blob does."""
    size: int


class BlobValue(NamedTuple):
    dtype: str
    sizes: tuple[int, ...]
    argument: int
    """Its place among the arguments of the delegate call, if it is an input or an output."""
    data: Data | None
    scales: tuple[Data, str] | None


class BlobNode(NamedTuple):
    target: str
    handle: int | None
    inputs: list[int]
    outputs: list[int]
    parameters: list[tuple[str, str]]
    """The name and text of each, named as the op's own arguments are where it has the like."""


class Blob(NamedTuple):
    nodes: list[BlobNode]
    values: dict[int, BlobValue]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def _single(record: Record, field: int) -> float:
    return float(f"{record.number(field, 'f'):.7g}")


def _parameters(kind: str, record: Record) -> dict[str, object]:
    def pairs(**fields: tuple[int, int]) -> dict[str, object]:
        return {name: [record.number(field, "I") for field in both] for name, both in fields.items()}

    def listed(field: int) -> list[int]:
        return list(record.numbers(field, "I")[:MOST_DIMENSIONS])

    match kind:
        case "Conv2d" | "DepthwiseConv2d" | "ConvTranspose2d":
            more = pairs(output_padding=(13, 14)) if "Transpose" in kind else {}
            return pairs(stride=(6, 7), padding=(0, 3), dilation=(8, 9)) | more | {"groups": record.number(12, "I")}
        case "MaxPooling2d":
            return pairs(kernel_size=(4, 5), stride=(6, 7), padding=(0, 3), dilation=(8, 9))
        case "AvgPooling2d":
            return pairs(kernel_size=(4, 5), stride=(6, 7), padding=(0, 3))
        case "StaticTranspose":
            return {"dims": listed(1)}
        case "StaticSlice":
            return {"offsets": listed(1)}
        case "StaticConstantPad":
            return {"before": listed(0), "after": listed(1), "value": _single(record, 2)}
        case "StaticResizeBilinear2D":
            return {"align_corners": bool(record.number(4, "I") & _ALIGN_CORNERS)}
        case "LeakyReLU":
            return {"negative_slope": _single(record, 0)}
        case "ELU":
            return {"alpha": _single(record, 0)}
    return {"dim": record.number(0, "I")} if kind.startswith("Concatenate") else {}


def _node(holder: Record) -> BlobNode:
    kind, record, handle = holder.number(0, "B"), holder.required(1), holder.number(2, "I")
    name, fields, _ = _KINDS[kind - 1] if 0 < kind <= len(_KINDS) else (f"Kind{kind}", ((), ()), "")
    inputs, outputs = ([record.number(field, "I") for field in side] for side in fields)
    parameters = _parameters(name, record)
    if ends := holder.child(3):
        parameters["range"] = [_single(ends, 0), _single(ends, 1)]
    shown = [(its, repr(value)) for its, value in parameters.items()]
    return BlobNode(f"xnnpack::{name}", None if handle in (0, _NO_HANDLE) else handle, inputs, outputs, shown)


def _value(holder: Record, data: list[Data]) -> tuple[int, BlobValue]:
    record, scales = holder.required(1), None
    if holder.number(0, "B") == _QUANTIZED_VALUE:
        field, dtype = _SCALES.get(record.number(1, "B"), (0, ""))
        if dtype and (index := record.required(2).number(field, "I")):
            scales = data[index], dtype
        record = record.required(0)
    code, sizes, index = record.number(0, "H"), record.numbers(2, "I"), record.number(3, "I")
    if len(sizes) > MOST_DIMENSIONS:
        raise MalformedError
    dtype = _DTYPES[code] if code < len(_DTYPES) else f"dtype {code}"
    return record.number(6, "I"), BlobValue(dtype, sizes, record.number(4, "I"), data[index] if index else None, scales)


def read_blob(description: bytes) -> Blob:
    root = Flat(description).root()
    data = [Data(it.text(2), it.number(1, "Q")) for it in root.children(8)]
    values = dict(_value(holder, data) for holder in root.children(2))
    blob = Blob([*map(_node, root.children(1))], values, root.numbers(4, "I"), root.numbers(5, "I"))
    if not values.keys() >= {*blob.inputs, *blob.outputs} or any(it.size >= 2**62 for it in data):
        raise MalformedError
    return blob
