"""Lets a reader find out that its input is large before it has taken the memory.

A reader calls `spend` where a few bytes can become many. Outside `allowance` that does nothing.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_left: ContextVar[list[int] | None] = ContextVar("allowance", default=None)


class Outgrown(BaseException):
    """The work needs more than its allowance. Not an Exception, so that no reader takes it for a fault of the file."""


@contextlib.contextmanager
def allowance(memory: int) -> Iterator[None]:
    token = _left.set([memory])
    try:
        yield
    finally:
        _left.reset(token)


def spend(memory: int) -> None:
    """Declares about how many bytes the next step takes."""
    if (left := _left.get()) is not None:
        left[0] -= memory
        if left[0] < 0:
            raise Outgrown


def spend_on_json(text: bytes) -> None:
    """Parsing costs by the value more than by the byte, and a value can be as short as `1,` or `[]`."""
    if _left.get() is not None:
        spend(len(text) + 150 * sum(map(text.count, (b",", b"[", b"{"))))
