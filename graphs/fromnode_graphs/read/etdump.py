"""The timed events of an ETDump. Fields are numbered as in devtools/etdump/etdump_schema_flatcc.fbs."""

import itertools
from typing import NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.read.flat import Flat, MalformedError, Record, refusing

HEAD_BYTES = 12

_LONGEST_NAME = 200
_EVENT_BYTES = 400
_WRAP = 2**32


class Event(NamedTuple):
    name: str
    instruction: int
    """Below 0 for an event of the runtime itself, such as loading."""
    is_inner: bool
    """Whether a delegate logged it, inside its call."""
    start: int
    end: int


def is_etdump(head: bytes) -> bool:
    # The runtime puts the size first. flatc, which makes a dump from JSON, may not.
    return b"ED00" in (head[4:8], head[8:12])


def check_size(size: int) -> None:
    if size > limits.DUMP_BYTES:
        raise TooLargeError(f"This ETDump is over {limits.DUMP_BYTES // limits.MIB} MiB; profile fewer runs.")


def _event(record: Record) -> Event:
    name, inner_name, inner_number = record.text(0), record.text(4), record.number(3, "i", -1)
    start, end = record.number(6, "Q"), record.number(7, "Q")
    is_inner = bool(inner_name) or inner_number != -1
    if is_inner:
        name = inner_name or f"event {inner_number}"
    return Event(name[:_LONGEST_NAME], -1 if record.number(1) < 0 else record.number(2, "i", -1), is_inner, start, end)


def _unwrapped(blocks: list[list[Event]]) -> list[list[Event]]:
    """A microcontroller counts ticks in 32 bits, and starts again from 0. An event is logged when it ends."""
    if max((max(it.start, it.end) for block in blocks for it in block), default=0) >= _WRAP:
        if any(it.end < it.start for block in blocks for it in block):
            raise MalformedError
        return blocks
    passed = last = 0
    for block in blocks:
        for at, event in enumerate(block):
            end, length = event.end + passed, (event.end - event.start) % _WRAP
            # A delegate logs its events late, so only a long step back means that the clock has turned.
            if end < last - _WRAP // 2 or (end < last and event.end < event.start):
                end += _WRAP
                passed += _WRAP * (not event.is_inner)
            last = last if event.is_inner else end
            if end != event.end or event.end < event.start:
                block[at] = event._replace(start=end - length, end=end)
    return blocks


def read_blocks(content: bytes) -> list[list[Event]]:
    """The runtime starts a block for each load and each run. Debug events, which describe tensors, are skipped."""
    if not is_etdump(content[:HEAD_BYTES]):
        raise BadInputError("This is not an ETDump; give the file that the runtime's event tracer wrote.")
    start = 4 if content[8:12] == b"ED00" else 0
    if start and len(content) < (needed := 4 + int.from_bytes(content[:4], "little")):
        raise BadInputError(
            f"This ETDump is cut off, at {len(content):,} of {needed:,} bytes; copy it from the device again."
        )
    with refusing("This ETDump is damaged or cut off; copy it from the device again."):
        root = Flat(content).root(start)
        # All are counted before any is read.
        for count in itertools.accumulate((it.count(3) for it in root.children(1)), initial=root.count(1)):
            if count > limits.DUMP_EVENTS:
                raise TooLargeError(f"This ETDump holds more than {limits.DUMP_EVENTS:,} events; profile fewer runs.")
        spend(_EVENT_BYTES * count)
        holders = (block.children(3) for block in root.children(1))
        return _unwrapped([[_event(timed) for it in its if (timed := it.child(0))] for its in holders])
