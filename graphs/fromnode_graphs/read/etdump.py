"""The timed events of an ETDump. Fields are numbered as in devtools/etdump/etdump_schema_flatcc.fbs."""

from typing import NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.read.flat import Flat, MalformedError, Record, refusing

HEAD_BYTES = 12

_LONGEST_NAME = 200
_EVENT_BYTES = 400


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
    if end < start:
        raise MalformedError
    is_inner = bool(inner_name) or inner_number != -1
    if is_inner:
        name = inner_name or f"event {inner_number}"
    return Event(name[:_LONGEST_NAME], -1 if record.number(1) < 0 else record.number(2, "i", -1), is_inner, start, end)


def read_blocks(content: bytes) -> list[list[Event]]:
    """The runtime starts a block for each load and each run. Debug events, which describe tensors, are skipped."""
    if not is_etdump(content[:HEAD_BYTES]):
        raise BadInputError("This is not an ETDump; give the file that the runtime's event tracer wrote.")
    start = 4 if content[8:12] == b"ED00" else 0
    if start and len(content) < (needed := 4 + int.from_bytes(content[:4], "little")):
        raise BadInputError(
            f"This ETDump is cut off, at {len(content):,} of {needed:,} bytes; copy it from the device again."
        )
    blocks, count = [], 0
    with refusing("This ETDump is damaged or cut off; copy it from the device again."):
        for block in Flat(content).root(start).children(1):
            size = 1 + block.count(3)
            if (count := count + size) > limits.DUMP_EVENTS:
                raise TooLargeError(f"This ETDump holds more than {limits.DUMP_EVENTS:,} events; profile fewer runs.")
            spend(_EVENT_BYTES * size)
            blocks.append([_event(timed) for holder in block.children(3) if (timed := holder.child(0))])
    return blocks
