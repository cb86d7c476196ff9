"""A .pte as plain values. The numbers of the fields are those of ExecuTorch's schema/program.fbs."""

import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.builder import too_many_nodes
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.flat import Flat, MalformedError, Record, refusing
from fromnode_graphs.read.pte.excerpt import (
    DAMAGED,
    Excerpt,
    check_whole,
    description_end,
    scalars_of,
    segments_of,
    xnnpack_description,
)

SCALAR_TYPES = {
    0: ("uint8", 1),
    1: ("int8", 1),
    2: ("int16", 2),
    3: ("int32", 4),
    4: ("int64", 8),
    11: ("bool", 1),
    5: ("float16", 2),
    6: ("float32", 4),
    7: ("float64", 8),
    15: ("bfloat16", 2),
    8: ("complex32", 4),
    9: ("complex64", 8),
    10: ("complex128", 16),
    12: ("qint8", 1),
    13: ("quint8", 1),
    14: ("qint32", 4),
    16: ("quint4x2", 1),
    17: ("quint2x4", 1),
    22: ("bits16", 2),
    23: ("float8_e5m2", 1),
    24: ("float8_e4m3fn", 1),
    25: ("float8_e5m2fnuz", 1),
    26: ("float8_e4m3fnuz", 1),
    27: ("uint16", 2),
    28: ("uint32", 4),
    29: ("uint64", 8),
}
"""The name and width of each."""
MOST_DIMENSIONS = 64
_IN_A_PTD = 1

Kind = Literal["kernel", "delegate", "move", "jump", "free"]


class Tensor(NamedTuple):
    dtype: str
    sizes: tuple[int, ...]
    dim_order: tuple[int, ...]
    is_dynamic: bool
    size: int
    """In bytes, at its upper bound."""
    place: tuple[int, int] | None
    """Its arena and offset, if the memory plan has it."""
    data: str | None
    """The key of its stored values. Tensors with one key share their bytes."""
    name: str
    device: str = "cpu"


class Items(NamedTuple):
    """A list of other values, by index. -1 stands for None."""

    indexes: tuple[int, ...]


class Instruction(NamedTuple):
    kind: Kind
    subject: int
    """The operator, the delegate, or where a jump goes."""
    args: tuple[int, ...]
    scratch: tuple[tuple[int, int, int], ...] = ()
    """The arena, offset and size of each piece of memory that a delegate uses during its call."""


class Delegate(NamedTuple):
    backend: str
    key: str
    size: int
    description: bytes | None
    """For XNNPACK, the flatbuffer of its graph."""


class Method(NamedTuple):
    name: str
    values: list[Any]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    instructions: list[Instruction]
    operators: list[str]
    delegates: list[Delegate]
    arenas: tuple[int, ...]
    devices: dict[int, str]
    """For each arena that is not the CPU's."""


@dataclass(frozen=True)
class Pte:
    fingerprint: str
    digest: str | None
    size: int
    description_size: int
    methods: list[Method]
    """`forward` first. Those that only return a constant are left out."""
    named: dict[str, tuple[str, int]]
    """For each name of its named data, the key and size of those bytes."""
    inline: list[range]
    """Where its description holds weights."""
    hashes: dict[str, str]
    """By key, the SHA-256 of the bytes for which that is known: scalars, and data that XNNPACK has named by it."""

    def holds(self, key: str, content: bytes) -> bool | None:
        """Whether these are the bytes under a key. None where that is not known."""
        known = self.hashes.get(key) or _hash_in(key)
        return known == hashlib.sha256(content).hexdigest() if known else None


def _hash_in(name: str) -> str:
    return next(iter(re.findall(r"[0-9a-f]{64}$", name[-64:])), "")


def external_key(name: str) -> str:
    return f"external:{name}"


def _newer(what: str) -> BadInputError:
    return BadInputError(f"This .pte holds {what}, so it is damaged or from a newer ExecuTorch; upgrade fromnode.")


def _place(planned: Record) -> tuple[int, int]:
    return planned.number(0, "I"), planned.number(1, "I") + (planned.number(2, "I") << 32)


def _device(record: Record, field: int) -> str:
    kind = record.number(field, "b")
    return f"{'cuda' if kind == 1 else f'device {kind}'}:{record.number(field + 1, 'b')}" if kind else "cpu"


def _tensor(record: Record) -> Tensor:
    if (code := record.number(0, "b")) not in SCALAR_TYPES:
        raise _newer(f"an unknown dtype ({code})")
    dtype, width = SCALAR_TYPES[code]
    sizes, buffer, planned, extra = record.numbers(2), record.number(5, "I"), record.child(6), record.child(9)
    if len(sizes) > MOST_DIMENSIONS or min(sizes, default=0) < 0 or (size := math.prod(sizes) * width) >= 2**62:
        raise MalformedError
    place = _place(planned) if planned else None
    name, device = (extra.text(1), _device(extra, 3)) if extra else ("", "cpu")
    data = f"{'mutable' if planned else 'constant'}:{buffer}" if buffer else None
    if extra and extra.number(2, "b") == _IN_A_PTD:
        data = external_key(name)
    return Tensor(dtype, sizes, record.numbers(3, "B"), bool(record.number(8, "b")), size, place, data, name, device)


def _value(holder: Record) -> Any:
    kind, record = holder.number(0, "B"), holder.required(1)
    match kind:
        case 1:
            return None
        case 2 | 3 | 4:
            return record.number(0, "q?d"[kind - 2], (0, False, 0.0)[kind - 2])
        case 5:
            return _tensor(record)
        case 6:
            return record.text(0)
        case 7 | 10 | 11:
            return Items(record.numbers(0, "q" if kind == 7 else "i"))
        case 8 | 9:
            return list(record.numbers(0, "d" if kind == 8 else "?"))
    raise _newer(f"an unknown kind of value ({kind})")


def _instruction(holder: Record) -> Instruction:
    kind, record = holder.number(0, "B"), holder.required(1)
    match kind:
        case 1:
            return Instruction("kernel", record.number(0), record.numbers(1))
        case 2:
            scratch = tuple((*_place(it.required(0)), it.number(1, "Q")) for it in record.children(2))
            return Instruction("delegate", record.number(0), record.numbers(1), scratch)
        case 3:
            return Instruction("move", 0, (record.number(0), record.number(1)))
        case 4:
            return Instruction("jump", record.number(1), (record.number(0),))
        case 5:
            return Instruction("free", 0, (record.number(0),))
    raise _newer(f"an unknown kind of instruction ({kind})")


class _Reader:
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self._content = excerpt, excerpt.pieces[0]
        check_whole(self._content, excerpt.size, description_end(self._content, excerpt.size))
        self._root = Flat(self._content).root()
        self._segments = segments_of(self._content, self._root)
        self._blobs = [blob.span(0) for blob in self._root.children(3)]
        self._inline = {buffer.span(0) for buffer in self._root.children(2)}
        self._room = limits.NODES

    def read(self) -> Pte:
        root, segments = self._root, self._segments
        if version := root.number(0, "I"):
            raise _newer(f"the schema version {version}")
        check_whole(self._content, self._excerpt.size, max((segment.stop for segment in segments), default=0))
        methods = [method for method in map(self._method, root.children(1)) if method.inputs or method.instructions]
        if not methods or len({method.name for method in methods}) != len(methods):
            raise MalformedError
        named = {it.text(0): it.number(1, "I") for it in root.children(7)}
        pieces = self._excerpt.pieces
        hashes = {f"segment:{index}": _hash_in(name) for name, index in named.items()} | {
            f"constant:{number}": hashlib.sha256(pieces[at.start]).hexdigest()
            for number, at in scalars_of(root, segments)
            if at and at.start in pieces
        }
        return Pte(
            fingerprint=hashlib.sha256(self._content).hexdigest()[:16],
            digest=self._excerpt.digest,
            size=self._excerpt.size,
            description_size=len(self._content) - sum(map(len, {*self._blobs, *self._inline_constants()})),
            methods=sorted(methods, key=lambda method: (method.name != "forward", method.name)),
            named={name: (f"segment:{index}", len(segments[index])) for name, index in named.items()},
            inline=sorted(self._inline, key=lambda span: span.start),
            hashes=hashes,
        )

    def _inline_constants(self) -> list[range]:
        return [buffer.span(0) for buffer in self._root.children(2)]

    def _method(self, plan: Record) -> Method:
        chains = list(plan.children(5))
        if len(chains) != 1:
            raise _newer(f"a method with {len(chains)} chains")
        self._room -= 1 + chains[0].count(2) + plan.count(2) // limits.VALUES_PER_NODE
        if self._room < 0:
            raise too_many_nodes()
        method = Method(
            name=plan.text(0),
            values=[*map(_value, plan.children(2))],
            inputs=plan.numbers(3),
            outputs=plan.numbers(4),
            instructions=[*map(_instruction, chains[0].children(2))],
            operators=[".".join(filter(None, (it.text(0), it.text(1)))) for it in plan.children(6)],
            delegates=[*map(self._delegate, plan.children(7))],
            arenas=plan.numbers(8, "q"),
            devices={it.number(0): device for it in plan.children(9) if (device := _device(it, 1)) != "cpu"},
        )
        # The first thing that a writer lays down, and so the last in the file: a cut-off one lacks it.
        if container := plan.child(1):
            container.span(0), container.span(1)
        return method

    def _delegate(self, delegate: Record) -> Delegate:
        place = delegate.required(1)
        index, is_inline = place.number(1, "I"), not place.number(0, "b")
        span = self._blobs[index] if is_inline else self._segments[index]
        blob = self._content[span.start : span.stop] if is_inline else self._excerpt.pieces.get(span.start, b"")
        found = xnnpack_description(blob) if span else None
        if is_inline:
            self._inline.add(span[found.stop :] if found else span)
        description = blob[found.start : found.stop] if found else None
        return Delegate(delegate.text(0), f"{'inline' if is_inline else 'segment'}:{index}", len(span), description)


def read_pte(excerpt: Excerpt) -> Pte:
    spend(100 * sum(map(len, excerpt.pieces.values())))
    with refusing(DAMAGED):
        return _Reader(excerpt).read()


def without_inline_weights(excerpt: Excerpt) -> Excerpt:
    """An old .pte, or one that was written without segments, has weights inside its description."""
    content = bytearray(excerpt.pieces[0])
    for span in read_pte(excerpt).inline:
        content[span.start : span.stop] = bytes(len(span))
    return Excerpt(excerpt.size, excerpt.pieces | {0: bytes(content)})


def read_ptd(excerpt: Excerpt) -> dict[str, int]:
    """The size of each named tensor."""
    check_whole(excerpt.pieces[0], excerpt.size, description_end(excerpt.pieces[0], excerpt.size))
    with refusing(DAMAGED):
        root = Flat(excerpt.pieces[0]).root()
        segments = segments_of(excerpt.pieces[0], root)
        check_whole(excerpt.pieces[0], excerpt.size, max((segment.stop for segment in segments), default=0))
        return {it.text(0): len(segments[it.number(1, "I")]) for it in root.children(2)}
