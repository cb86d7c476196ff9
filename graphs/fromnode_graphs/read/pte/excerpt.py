"""The parts of a .pte or .ptd that describe it. The page's shell/upload/excerpt.js cuts out the same bytes.

An excerpt is the file's size, and then pieces: each its offset, its length and its bytes. Numbers have 64 bits.
That of a .pte has one piece more, just past the file's end: the CRC-32 of the whole file.
"""

import functools
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.read.flat import Flat, MalformedError, Record, refusing

PROGRAM_ENTRY = "fromnode/program.pte"
DATA_ENTRY = "fromnode/data.ptd"
HEAD_BYTES = 48
DAMAGED = "This .pte or .ptd is damaged or cut off; copy it again, or write it again."

Read = Callable[[int, int], bytes]
"""Gives the bytes of a file, by offset and length."""

_PIECE = struct.Struct("<QQ")
_IN_SEGMENT = 1
_TENSOR = 5
_BUNDLE_HEAD_BYTES = 4096
_MOST_SCALARS = 10_000
# By the code of each dtype that lowering gives to a Python number.
_SCALAR_WIDTHS = {3: 4, 4: 8, 6: 4, 7: 8}


@dataclass(frozen=True)
class Excerpt:
    size: int
    pieces: dict[int, bytes]

    @property
    def digest(self) -> str | None:
        checksum = self.pieces.get(self.size)
        return _digest(self.size, int.from_bytes(checksum[:4], "little")) if checksum else None

    def to_bytes(self) -> bytes:
        pieces = (_PIECE.pack(offset, len(piece)) + piece for offset, piece in sorted(self.pieces.items()))
        return self.size.to_bytes(8, "little") + b"".join(pieces)

    @classmethod
    def parse(cls, content: bytes) -> "Excerpt":
        pieces: dict[int, bytes] = {}
        at = 8
        with refusing(DAMAGED):
            while at < len(content):
                offset, length = _PIECE.unpack_from(content, at)
                at += _PIECE.size + length
                if at > len(content) or len(pieces) > limits.NODES:
                    raise MalformedError
                pieces[offset] = content[at - length : at]
            if 0 not in pieces:
                raise MalformedError
        return cls(int.from_bytes(content[:8], "little"), pieces)


def _checksum(chunks: Iterable[bytes]) -> int:
    """Unlike a cryptographic hash, a browser can take this as fast as it reads the file, on any page."""
    return functools.reduce(lambda so_far, chunk: zlib.crc32(chunk, so_far), chunks, 0)


def _digest(size: int, checksum: int) -> str:
    return f"{size:x}-{checksum:08x}"


def digest_of(size: int, chunks: Iterable[bytes]) -> str:
    return _digest(size, _checksum(chunks))


def entry_for(head: bytes) -> str | None:
    """Under which name an archive holds the excerpt of a file that starts so, if it is a .pte or a .ptd."""
    return {b"ET": PROGRAM_ENTRY, b"FT": DATA_ENTRY}.get(head[4:6]) if head[6:8].isdigit() else None


def bundled_span(read: Read, size: int) -> range | None:
    """Where the .pte lies in a BundledProgram. A writer puts the root table first, and the test cases last."""
    if read(4, 4) != b"BP08":
        return None
    with refusing(DAMAGED):
        start = Flat(read(0, _BUNDLE_HEAD_BYTES)).root().target(2)
        found = range(start + 4, start + 4 + struct.unpack("<I", read(start, 4))[0])
    if found.stop > size:
        raise BadInputError(f"This BundledProgram is cut off, at {size:,} bytes; copy or download it again.")
    return found


def _header_number(head: bytes, at: int) -> int:
    return int.from_bytes(head[at : at + 8], "little")


def description_end(head: bytes, size: int) -> int:
    if head[8:12] == b"FH01":
        return _header_number(head, 16) + _header_number(head, 24)
    # With no header there are no segments.
    return _header_number(head, 16) if head[8:12] == b"eh00" else size


def segments_of(head: bytes, root: Record) -> list[range]:
    """Where in the file each segment lies."""
    is_program = entry_for(head) == PROGRAM_ENTRY
    base = _header_number(head, 24 if is_program else 32)
    found = [(base + it.number(0, "Q"), it.number(1, "Q")) for it in root.children(4 if is_program else 1)]
    if any(start + size >= 2**62 for start, size in found):
        raise MalformedError
    return [range(start, start + size) if size else range(0) for start, size in found]


def xnnpack_description(blob: bytes) -> range | None:
    """Where the flatbuffer lies in an XNNPACK blob, of which the first HEAD_BYTES are enough."""
    if blob[4:8] != b"XH00":
        return None
    offset, size = struct.unpack_from("<II", blob, 10)
    return range(offset, offset + size)


def scalars_of(root: Record, segments: list[range]) -> Iterator[tuple[int, range]]:
    """The number and place of each constant that has no dimensions, such as the 0.5 of `x * 0.5`."""
    constants = root.child(5)
    offsets = constants.numbers(1, "Q") if constants else ()
    for plan in root.children(1) if constants and offsets else ():
        for tensor in (it.required(1) for it in plan.children(2) if it.number(0, "B") == _TENSOR):
            number, width = tensor.number(5, "I"), _SCALAR_WIDTHS.get(tensor.number(0, "b"))
            if constants and 0 < number < len(offsets) and width and not tensor.count(2) and not tensor.child(6):
                yield number, segments[constants.number(0, "I")][offsets[number] :][:width]


def check_whole(head: bytes, size: int, needed: int) -> None:
    kind = "pte" if entry_for(head) == PROGRAM_ENTRY else "ptd"
    if head[4:8] not in (b"ET12", b"FT01"):
        raise BadInputError(
            f"This .{kind} has the schema {head[4:8].decode(errors='replace')!r}, and fromnode reads only ET12 and "
            "FT01; upgrade fromnode, or write the file with ExecuTorch 1."
        )
    if size < needed:
        raise BadInputError(f"This .{kind} is cut off, at {size:,} of {needed:,} bytes; copy or download it again.")


def cut_excerpt(read: Read, size: int, chunks: Iterable[bytes]) -> Excerpt:
    """Holds no weights, unless the file keeps them inside its description. `chunks` are the whole file."""
    head = read(0, HEAD_BYTES)
    end = description_end(head, size)
    check_whole(head, size, end)
    room = limits.PROGRAM_BYTES
    pieces = {}

    def take(offset: int, length: int) -> None:
        nonlocal room
        if (room := room - length) < 0:
            raise TooLargeError(
                f"This file takes over {limits.PROGRAM_BYTES // limits.MIB} MiB to describe its program; "
                "write it with extract_delegate_segments=True, or export a part of the model."
            )
        pieces[offset] = read(offset, length)

    take(0, end)
    with refusing(DAMAGED):
        root = Flat(pieces[0]).root()
        segments = segments_of(head, root)
        if entry_for(head) != PROGRAM_ENTRY:
            return Excerpt(size, pieces)
        for plan in root.children(1):
            for place in (delegate.required(1) for delegate in plan.children(7)):
                blob = segments[place.number(1, "I")] if place.number(0, "b") == _IN_SEGMENT else range(0)
                is_new = blob and blob.start not in pieces and blob.stop <= size
                if is_new and (description := xnnpack_description(read(blob.start, min(HEAD_BYTES, len(blob))))):
                    take(blob.start, min(description.stop, len(blob)))
        for _, scalar in scalars_of(root, segments):
            if scalar and scalar.start not in pieces and scalar.stop <= size and len(pieces) < _MOST_SCALARS:
                take(scalar.start, len(scalar))
    return Excerpt(size, pieces | {size: _checksum(chunks).to_bytes(4, "little")})
