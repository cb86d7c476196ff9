"""Where no digest says that a .pte is the build that a file describes: whether the numbers in the two agree.

Backends fuse, split and drop ops, so only a contradiction counts. Each function gives one as a part of a sentence.
"""

import functools
import json
import math
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path

from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.xnnpack import STANDS_FOR
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import GETITEM, op_stem

Numbers = tuple[float, ...]

_LITERAL = re.compile(r"(?:[\[\], ]|-?(?:inf|\d+(?:\.\d+)?(?:e[+-]\d+)?)|True|False)++")
_WORD = re.compile(r"[^\[\], ]+")
_BOOLEANS = {"True": "1", "False": "0"}
_CLAMPS = ("relu", "hardtanh", "clamp")
# XNNPACK makes these out of other ops, or drops them.
_REWRITTEN = ("xnnpack::Convert", "xnnpack::Copy", "xnnpack::StaticReshape", "xnnpack::Clamp")
_FROM_PATTERNS = ("xnnpack::ScaledDotProductAttention", "xnnpack::StaticResizeBilinear2D")
_COMPARED = {stem for kind, stems in STANDS_FOR.items() if kind not in _REWRITTEN for stem in stems}
_NEVER_DROPPED = {"convolution", "max_pool2d", "avg_pool2d", "sigmoid", "tanh", "gelu", "hardswish", "leaky_relu"}
_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
_IN_CHANNELS_LAST = ("Conv", "Pool", "Resize", "PReLU")
_PACKINGS = {"float32": "<f", "float64": "<d", "int32": "<i", "int64": "<q"}
_CASTS = ("to", "to_dim_order")


def _numbers(text: str | None) -> Numbers | None:
    """None unless the argument is a number or a list of numbers."""
    if text is None or not _LITERAL.fullmatch(text):
        return None
    try:
        return tuple(float(_BOOLEANS.get(word, word)) for word in _WORD.findall(text))
    except ValueError:
        return None


def _equal(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    """A blob holds single precision."""
    return len(ours) == len(theirs) and all(
        a == b or math.isclose(a, b, rel_tol=1e-6) or min(a, b) > 3e38 or max(a, b) < -3e38
        for a, b in zip(ours, theirs, strict=True)
    )


@functools.cache
def _signatures() -> dict[str, list[list[str | None]]]:
    """The name and default of each kernel's arguments. scripts/list_kernels.py writes the file."""
    found: dict[str, list[list[str | None]]] = json.loads(Path(__file__).with_name("signatures.json").read_bytes())
    return found


def kernel_fits(call: Node, op: Node) -> bool:
    """An instruction passes every argument by position. A graph names them, and leaves out those at their default."""
    given = dict(op.args)
    if op_stem(call.target) != op_stem(op.target):
        return True
    for (name, default), (_, text) in zip(_signatures().get(call.target, ()), call.args, strict=False):
        ours, theirs = _numbers(text), _numbers(given.get(name or "", default))
        # One number stands for the same in each dimension.
        if ours and theirs and not any(_equal(ours, it) for it in (theirs, theirs * len(ours))):
            return False
    return True


def _shape(graph: Graph, node: Node) -> list[int] | None:
    shape = graph.values[node.values[0]].shape if node.values else None
    return [*map(int, shape)] if shape and all(it.isdecimal() and len(it) < 20 for it in shape) else None


def _in_order(sizes: Sequence[float], is_last: bool) -> list[float]:
    return [sizes[at] for at in _CHANNELS_LAST] if is_last else list(sizes)


def _windows(op: Mapping[str, Numbers | None], name: str, plain: int) -> list[Sequence[float]]:
    """A 1-D convolution runs as a 2-D one."""
    given = op.get(name) or (plain,)
    return [given] if given[1:] else [given * 2, (given[0], plain), (plain, given[0])]


def _allowed(op: Node, name: str, rank: int, is_last: bool) -> list[Sequence[float]] | None:
    """What a blob's node can hold under a name, if it stands for the op. None where the op does not say.

    `is_last` says that the node works on tensors whose channels come last.
    """
    given = {its: _numbers(text) for its, text in op.args}
    if any(text.count("%") and its in (name, "dim", "dims", "start", "pad") for its, text in op.args):
        return None
    match op_stem(op.target), name:
        case "convolution" | "max_pool2d" | "avg_pool2d", "padding" | "output_padding" | "kernel_size":
            return _windows(given, name, 0)
        case "convolution" | "max_pool2d" | "avg_pool2d", "stride":
            return _windows(given, "stride" if given.get("stride") else "kernel_size", 1)
        case "convolution" | "max_pool2d", "dilation":
            return _windows(given, name, 1)
        case "convolution" | "leaky_relu" | "elu" | "constant_pad_nd", "groups" | "negative_slope" | "alpha" | "value":
            return [given.get(name) or ({"negative_slope": 0.01, "value": 0}.get(name, 1),)]
        case "upsample_bilinear2d", "align_corners":
            return [given.get(name) or (0,)]
        case "permute", "dims" if (dims := given.get("dims")) and all(abs(it) < rank + 1 for it in dims):
            order = [int(it) % rank for it in dims]
            return [_in_order([_CHANNELS_FIRST[it] for it in order], True) if is_last and len(order) == 4 else order]
        case "cat", "dim" if abs(dim := (given.get("dim") or (0,))[0]) <= rank:
            return [(_CHANNELS_FIRST[int(dim) % 4] if is_last else dim % rank,)]
        case "slice", "offsets" if (start := (given.get("start") or (0,))[0]) >= 0:
            dim = (given.get("dim") or (0,))[0]
            return [_in_order([start * (at == dim % rank) for at in range(rank)], is_last)]
        case "constant_pad_nd", "before" | "after" if pad := given.get("pad"):
            return [_in_order([*pad[name == "after" :: 2], *[0] * rank][:rank][::-1], is_last)]
    return None


def _range(op: Node) -> Numbers | None:
    """None where an end is another node's result."""
    given = dict(op.args)
    names, ends = {"relu": ((), (0, math.inf)), "hardtanh": (("min_val", "max_val"), (-1, 1))}.get(
        op_stem(op.target), (("min", "max"), (-math.inf, math.inf))
    )
    if any("%" in given.get(name, "") for name in names):
        return None
    return tuple((_numbers(given.get(name)) or (end,))[0] for name, end in zip(names, ends, strict=False)) or ends


def _said(graph: Graph, node: Node) -> str:
    named = [f"{name}={text}" for name, text in node.args if name and _numbers(text)]
    return f"{node.target}({', '.join(named)}){f' -> {shape}' if (shape := _shape(graph, node)) else ''}"


class _Partition:
    def __init__(self, program: Graph, blob: Iterable[Node], graph: Graph, ops: Iterable[Node]) -> None:
        self._program, self._graph = program, graph
        self._nodes = [it for it in blob if it.target in STANDS_FOR]
        self._ops = {op.id: op for op in ops}
        # XNNPACK turns to channels-last for some kinds of node, and stays there for as long as it can.
        self._may_be_last: set[str] = set()
        has_such_input = any(value.dim_order for value in program.values)
        for node in self._nodes:
            turns = any(word in node.target for word in _IN_CHANNELS_LAST) or not node.debug_handle
            if turns or has_such_input or not self._may_be_last.isdisjoint(node.inputs):
                self._may_be_last.add(node.id)

    def _fits(self, node: Node, op: Node) -> bool:
        if op_stem(op.target) not in STANDS_FOR[node.target]:
            return False
        ours, theirs = _shape(self._program, node), _shape(self._graph, op)
        if ours and theirs and math.prod(ours) != math.prod(theirs):
            return False
        rank = len(self._graph.values[op.values[0]].shape or ()) if op.values else 0
        # A backend can fold a pad into the op that follows it.
        is_padded = any(op_stem(it.target) == "constant_pad_nd" for it in self._before(op, ("quantize",))[1:])
        held = [
            (name, _numbers(text) or ()) for name, text in node.args if name and not (is_padded and name == "padding")
        ]
        orders = [False, True] if rank == 4 and node.id in self._may_be_last else [False]
        # The shapes say in which order it is, unless the two look alike.
        orders = [it for it in orders if ours and theirs and ours == _in_order(theirs, it)] or orders
        return not rank or any(
            all(
                any(_equal(numbers, it) for it in _allowed(op, name, rank, is_last) or [numbers])
                for name, numbers in held
            )
            for is_last in orders
        )

    def _before(self, op: Node, through: Sequence[str]) -> list[Node]:
        """The op, and those that lead to its first operand, up to one that has none of the words in its name."""
        found = [op]
        while len(found) < 8 and (earlier := self._ops.get(next(iter(found[-1].inputs), ""))):
            found.append(earlier)
            if not any(word in earlier.target for word in through):
                break
        return found

    def _parting(self, node: Node | None, op: Node | None) -> tuple[str, str]:
        return _said(self._program, node) if node else "no such op", _said(self._graph, op) if op else "no such op"

    def unequal_op(self, shared: Container[int | None]) -> tuple[str, str] | None:
        nodes, ops = defaultdict(list), defaultdict(list)
        for node in self._nodes:
            nodes[node.debug_handle].append(node)
        for op in self._ops.values():
            ops[op.debug_handle].append(op)
        if stray := next((its[0] for handle, its in nodes.items() if handle and handle not in ops), None):
            return self._parting(stray, None)
        for handle, bearers in ops.items():
            # Of the ops of one decomposition, which share a handle, a backend drops some and adds others.
            alike = {(_said(self._graph, it), *it.inputs[:1] * ("conv" in it.target)): it for it in bearers}.values()
            theirs = [it for it in alike if op_stem(it.target) in _COMPARED]
            ours = {_said(self._program, it): it for it in nodes[handle] if it.target not in _REWRITTEN}.values()
            unmet = [op for op in theirs if not any(self._fits(node, op) for node in ours)]
            for node in ours if unmet else ():
                is_made = node.target in _FROM_PATTERNS and op_stem(unmet[0].target) not in STANDS_FOR[node.target]
                if not is_made and not any(self._fits(node, op) for op in theirs):
                    return self._parting(node, unmet[0])
            lost = [op for op in unmet if op_stem(op.target) in _NEVER_DROPPED]
            if lost and handle and handle not in shared and not nodes[handle]:
                return self._parting(None, lost[0])
        return None

    def unequal_range(self, shared: Container[int | None]) -> tuple[str, str] | None:
        """An activation is a node of its own, or a range on the node before it."""
        ranged = defaultdict(list)
        for node in self._nodes:
            if held := _numbers(dict(node.args).get("range")):
                ranged[node.debug_handle].append((node, held))
        clamps = defaultdict(list)
        for op in (it for it in self._ops.values() if op_stem(it.target) in _CLAMPS):
            between = ("quantize", "batch_norm", "clone", GETITEM, *_CLAMPS)
            handles = {None, *(it.debug_handle for it in self._before(op, between))}
            if op.debug_handle not in shared and not any(ranged.get(handle) for handle in handles):
                return self._parting(None, op)
            for handle in handles:
                clamps[handle].append(op)
        for handle, its in ranged.items():
            ranges = {_range(op) for op in clamps[handle]}
            for node, held in its if handle else ():
                if not any(it is None or _equal(held, it) for it in ranges):
                    return self._parting(node, next(iter(clamps[handle]), None))
        return None


def unequal_blob(
    program: Graph, blob: Sequence[Node], graph: Graph, ops: Iterable[Node], shared: Container[int | None] = ()
) -> tuple[str, str] | None:
    """What the .pte has, and what the graph has. Ops whose handle is among `shared` may lie in another instruction."""
    if not any(node.target in STANDS_FOR for node in blob):
        return None
    partition = _Partition(program, blob, graph, ops)
    return partition.unequal_op(shared) or partition.unequal_range(shared)


def unequal_scalar(
    files: Shipped, program: Graph, first_origins: Callable[[str], Iterable[tuple[str, str | None]]]
) -> tuple[Node, str, str] | None:
    """Lowering turns the 0.5 of `x * 0.5` into a constant, so only the exported graph still says what it was.

    `first_origins` gives the target and the `other` argument of the exported ops that a node comes from.
    """
    assert program.program
    nodes, keys = {it.id: it for it in program.nodes}, {it.node: it.key for it in program.program.stored}
    for node in program.nodes:
        stems = STANDS_FOR.get(node.target) or [op_stem(node.target)]
        operand = nodes[node.inputs[1]] if node.op == "call_function" and node.inputs[1:] else None
        if operand and operand.role == "input" and operand.bound:
            operand = nodes[operand.bound[0]]
        if operand and op_stem(operand.target) in _CASTS and operand.inputs:
            operand = nodes[operand.inputs[0]]
        if not operand or operand.id not in keys or not operand.values:
            continue
        value = program.values[operand.values[0]]
        if value.dtype not in _PACKINGS or value.shape not in ([], ["1"]):
            continue
        written = {(target, text) for target, text in first_origins(node.id) if op_stem(target) in stems}
        if written and all(_is_other(files, keys[operand.id], value.dtype, text) for _, text in written):
            target, text = min(written)
            return node, f"{node.target} with another number", f"{target} with {text}"
    return None


def _is_other(files: Shipped, key: str, dtype: str, text: str | None) -> bool:
    match _numbers(text):
        # Backends replace an infinite mask with a number that they can hold.
        case (number,) if abs(number) < 2**31 and (dtype.startswith("float") or number.is_integer()):
            packed = struct.pack(_PACKINGS[dtype], number if dtype.startswith("float") else int(number))
            return files.pte.holds(key, packed) is False
    return False


def first_origins_in(line: Sequence[Graph]) -> Callable[[str], list[tuple[str, str | None]]]:
    """`line` is a program, and then each stage that it descends from."""
    origins: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in line[:-1]]
    for found, graph in zip(origins, line, strict=False):
        for link in graph.links:
            found[link.node].append(link.origin)
    first = {node.id: node for node in line[-1].nodes}

    def first_origins(node_id: str) -> list[tuple[str, str | None]]:
        reached = {node_id}
        for found in origins:
            reached = {origin for it in reached for origin in found.get(it, ())}
        return [(first[it].target, dict(first[it].args).get("other")) for it in reached if it in first]

    return first_origins
