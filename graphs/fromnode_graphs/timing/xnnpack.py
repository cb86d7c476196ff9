"""Which op each of XNNPACK's events times. An event has only a name, so order and kind are all the evidence."""

import itertools
import re
from collections.abc import Callable, Sequence

from fromnode_graphs.read.pte.xnnpack import STANDS_FOR
from fromnode_graphs.targets import op_stem

BACKEND = "XnnpackBackend"

Kinds = frozenset[str]
"""The kinds of event that one op can run as."""

# Where the runtime's name for a node is not the schema's, or it has several.
_RUNS_AS = {
    "FullyConnected": "fullyconnected dynamicfullyconnected",
    "BatchMatrixMultiply": "batchmatrixmultiply fullyconnected",
    "Conv2d": "convolution fullyconnected",
    "DepthwiseConv2d": "convolution",
    "ConvTranspose2d": "deconvolution",
    "StaticTranspose": "transpose",
    "StaticReshape": "staticreshape copy",
    "StaticSlice": "slice",
    "StaticConstantPad": "constantpad",
    "StaticResizeBilinear2D": "resizebilinear",
    "AvgPooling2d": "averagepooling",
    "MaxPooling2d": "maxpooling",
    "ArgMaxPooling2d": "argmaxpooling",
    "GlobalAvgPooling2d": "mean globalaveragepooling",
    "Multiply": "multiply square",
    "Div": "divide",
    "Gelu": "gelu approxgelu",
    "Sin": "sine",
    "Cos": "cosine",
    **{f"Concatenate{count}": "copy" for count in range(2, 6)},
}
# The runtime adds, drops and fuses these as it likes.
_LOOSE = frozenset({"convert", "clamp", "copy", "transpose", "staticreshape", "constantpad", "packlh"})
# Between two converts, it turns any of these into a lookup table, whose event is named "Invalid Unary Op".
_TABULATED = {
    *("Sigmoid", "Tanh", "Gelu", "ELU", "Hardswish", "LeakyReLU", "Exp", "Log", "Sin", "Cos", "Abs", "Negate"),
    *("Square", "SquareRoot", "ReciprocalSquareRoot", "Floor", "Ceiling", "ApproxGelu"),
}
_QUANTIZED, _FLOAT = "with quantized weights", "with float weights"
# It neither invents nor drops one of these.
_PRODUCTS = frozenset(
    {"fullyconnected", "dynamicfullyconnected", "batchmatrixmultiply", "convolution", "deconvolution"}
)


def event_title(name: str) -> str:
    """`Convolution` for `Convolution (NHWC, F32) IGEMM #1`."""
    return name.partition(" #")[0].partition(" (")[0]


def _kind(name: str) -> str:
    return event_title(name).replace(" ", "").lower()


def node_kinds(target: str, weight_dtype: str | None = None) -> Kinds:
    name = target.removeprefix("xnnpack::")
    kinds = {*_RUNS_AS.get(name, name.lower()).split(), *["invalidunaryop"] * (name in _TABULATED)}
    if weight_dtype and kinds & _PRODUCTS and name != "BatchMatrixMultiply":
        kinds.add(_QUANTIZED if weight_dtype.startswith("q") else _FLOAT)
    return frozenset(kinds)


def _is_ruled_out(name: str, kinds: Kinds) -> bool:
    """A product's event names its types, as in `Fully Connected (NC, QS8, QC8W)`."""
    is_quantized = re.search(r"\bQ[A-Z]\d", name)
    return _kind(name) not in kinds or ("(" in name and (_FLOAT if is_quantized else _QUANTIZED) in kinds)


def edge_kinds(target: str) -> Kinds:
    """Empty for an op that XNNPACK folds away or may move, whose place in a partition proves nothing."""
    stem = op_stem(target)
    return frozenset(kind for node, stems in STANDS_FOR.items() if stem in stems for kind in node_kinds(node)) - _LOOSE


def first_misfit(names: Sequence[str], ops: Sequence[Kinds]) -> str | None:
    """What shows that the events are of another partition: the name of one, or "" if some are missing."""
    # Attention runs as several products, and a kind from a newer schema as anything.
    if any(kind.startswith(("scaleddot", "kind")) for kinds in ops for kind in kinds):
        return None
    products = iter([kinds for kinds in ops if kinds & _PRODUCTS])
    for name in names:
        if _kind(name) in _PRODUCTS and _is_ruled_out(name, next(products, frozenset())):
            return name
    return "" if next(products, None) else None


def _earliest(few: Sequence[int], many: Sequence[int], agreeing: Callable[[int, int], bool]) -> set[tuple[int, int]]:
    """Each of `few` with the first of `many` that it can be, in order. Empty unless all find one."""
    rest, pairs = iter(many), set()
    for one in few:
        if (other := next((it for it in rest if agreeing(one, it)), None)) is None:
            return set()
        pairs.add((one, other))
    return pairs


def _certain(few: Sequence[int], many: Sequence[int], agreeing: Callable[[int, int], bool]) -> set[tuple[int, int]]:
    """What is the same from either end is the same in every way of pairing them."""
    return _earliest(few, many, agreeing) & _earliest(few[::-1], many[::-1], agreeing)


def place_events(names: Sequence[str], ops: Sequence[Kinds]) -> dict[int, int]:
    """For each event that can be only one op, by position, that op's position."""
    kinds = [*map(_kind, names)]
    firm_events = [at for at, kind in enumerate(kinds) if kind not in _LOOSE]
    firm_ops = [at for at, op in enumerate(ops) if not op <= _LOOSE]
    if len(firm_events) != len(firm_ops):
        return {}
    placed = dict(zip(firm_events, firm_ops, strict=True))
    if any(kinds[event] not in ops[op] for event, op in placed.items()):
        return {}
    fences = [(-1, -1), *placed.items(), (len(kinds), len(ops))]
    for (event, op), (next_event, next_op) in itertools.pairwise(fences):
        events, between = range(event + 1, next_event), range(op + 1, next_op)
        if len(events) <= len(between):
            placed |= dict(_certain(events, between, lambda a, b: kinds[a] in ops[b]))
        else:
            placed |= {b: a for a, b in _certain(between, events, lambda a, b: kinds[b] in ops[a])}
    return placed
