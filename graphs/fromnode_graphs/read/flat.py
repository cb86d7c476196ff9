"""Tables of a flatbuffer that nobody has verified. A field is known by its place in the schema."""

import contextlib
import struct
from collections.abc import Iterator
from typing import Any

from fromnode_graphs.errors import BadInputError

_MOST_FIELDS = 24
_OFFSET = struct.Struct("<I")
_BACK = struct.Struct("<i")


class MalformedError(Exception):
    """The buffer points outside itself, or its parts do not fit together."""


@contextlib.contextmanager
def refusing(sentence: str) -> Iterator[None]:
    try:
        yield
    except (MalformedError, struct.error, IndexError, TypeError):
        # The runtime raises TypeError for an offset that no buffer can have.
        raise BadInputError(sentence) from None


class Flat:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self._layouts: dict[int, list[int]] = {}
        # Many tables can point to one vector, so a small buffer could otherwise take for ever.
        self._allowance = 4 * len(content) + 4096

    def root(self, start: int = 0) -> "Record":
        return self.follow(start)

    def follow(self, at: int) -> "Record":
        at += _OFFSET.unpack_from(self.content, at)[0]
        place = at - _BACK.unpack_from(self.content, at)[0]
        if place not in self._layouts:
            # It imports numpy, which would add a tenth of a second to every start.
            from flatbuffers.table import Table

            table = Table(self.content, at)
            self._layouts[place] = [table.Offset(4 + 2 * field) for field in range(_MOST_FIELDS)]
            self.spend(4)
        return Record(self, at, self._layouts[place])

    def spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise MalformedError


class Record:
    __slots__ = ("_at", "_flat", "_slots")

    def __init__(self, flat: Flat, at: int, slots: list[int]) -> None:
        self._flat, self._at, self._slots = flat, at, slots

    def number(self, field: int, kind: str = "i", default: Any = 0) -> Any:
        """`kind` is a letter of the `struct` module."""
        slot = self._slots[field]
        return struct.unpack_from("<" + kind, self._flat.content, self._at + slot)[0] if slot else default

    def child(self, field: int) -> "Record | None":
        return self._flat.follow(self._at + self._slots[field]) if self._slots[field] else None

    def required(self, field: int) -> "Record":
        if found := self.child(field):
            return found
        raise MalformedError

    def target(self, field: int) -> int:
        """Where a field points to, which need not be in this buffer."""
        if not self._slots[field]:
            raise MalformedError
        at = self._at + self._slots[field]
        return at + int(_OFFSET.unpack_from(self._flat.content, at)[0])

    def span(self, field: int, width: int = 1) -> range:
        """Where a vector's items lie in the buffer."""
        if not self._slots[field]:
            return range(0, 0, width)
        content, at = self._flat.content, self._at + self._slots[field]
        at += _OFFSET.unpack_from(content, at)[0]
        end = at + 4 + width * _OFFSET.unpack_from(content, at)[0]
        if end > len(content):
            raise MalformedError
        self._flat.spend(end - at)
        return range(at + 4, end, width)

    def numbers(self, field: int, kind: str = "i") -> tuple[Any, ...]:
        span = self.span(field, struct.calcsize(kind))
        return struct.unpack_from(f"<{len(span)}{kind}", self._flat.content, span.start)

    def text(self, field: int) -> str:
        span = self.span(field)
        return self._flat.content[span.start : span.stop].decode(errors="replace")

    def children(self, field: int) -> Iterator["Record"]:
        return map(self._flat.follow, self.span(field, 4))

    def count(self, field: int) -> int:
        return len(self.span(field, 4))
