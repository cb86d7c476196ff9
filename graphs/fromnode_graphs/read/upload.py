"""One upload as models: the way in to the reader."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.kinds import EXPORTED, PROGRAM
from fromnode_graphs.read import archive, bundle, lookalikes, wire
from fromnode_graphs.read.etrecord import join_record, read_record
from fromnode_graphs.read.program import read_program
from fromnode_graphs.read.recorded import noted_instructions
from fromnode_graphs.read.shipped import joined
from fromnode_graphs.read.shipped.files import Shipped
from fromnode_graphs.read.shipped.proof import join_recording
from fromnode_graphs.schema import Bundle

_RECORDED_BESIDE = ("exported_program", "export_graph_id", "debug_handle_map", "delegate_map")


@dataclass(frozen=True)
class Member:
    """One model of an upload. Its id is known before it is read, so a repeated upload costs little."""

    id: str
    label: str
    read: Callable[[], Bundle]
    program: bytes | None = None
    """The serialized program that a worker can make further stages from."""
    further: tuple[str, ...] = ()
    """The stages that its files call for, beyond those that every upload gets."""
    shipped: Shipped | None = None
    """Of a .pte that came alone, so that its recording can follow."""


def _read_exported(text: bytes) -> Bundle:
    return Bundle(titles={EXPORTED: "Exported"}, graphs=[read_program(wire.parse_program(text), EXPORTED)])


def _read_recorded(method: str, edge: bytes, *beside: bytes | None) -> Bundle:
    exported, graph_id = beside[:2] if method == "forward" else (None, None)
    return read_record(edge, exported, graph_id, method, noted_instructions(*beside[2:]).get(method))


def _members(entries: list[archive.Entry]) -> Iterator[Member]:
    by_path = {entry.path: entry.content for entry in entries}
    # A record's exported program is that of `forward`, so that method comes first.
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1].role != f"{archive.RECORDED_EDGE}/forward"):
        if entry.role in (*_RECORDED_BESIDE, *joined.ENTRIES):
            continue
        model_id = archive.content_id(entries, index)
        folder = entry.path.removesuffix(entry.role)
        if entry.role.startswith(archive.RECORDED_EDGE):
            method = entry.role.partition("/")[2] or "forward"
            beside = [by_path.get(folder + name) for name in _RECORDED_BESIDE]
            yield Member(model_id, method, functools.partial(_read_recorded, method, entry.content, *beside))
        elif entry.role == bundle.ENTRY:
            yield Member(model_id, folder.partition("/")[0], functools.partial(bundle.read_bundle, entry.content))
        elif not archive.GRAPH_ENTRY.search(entry.role):
            yield Member(model_id, entry.role, functools.partial(_read_exported, entry.content), entry.content)
        else:
            name = PurePosixPath(entry.role).stem
            label = folder.partition("/")[0] if folder and name in ("model", "serialized_exported_program") else name
            yield Member(model_id, label, functools.partial(_read_exported, entry.content), entry.content)


def _with_shipped(shipped: Shipped, sources: list[Member], entries: list[archive.Entry]) -> Member:
    """A .pte and whatever came with it are one model."""
    model_id = archive.content_id(entries, -1)
    if not sources:
        return Member(model_id, "", lambda: joined.alone(shipped), shipped=shipped)
    records = {it.path.removesuffix(it.role) for it in entries if it.role.startswith(archive.RECORDED_EDGE)}
    if len(records) == 1 and all(it.path.startswith((*records,)) or it.role in joined.ENTRIES for it in entries):
        return Member(model_id, "", lambda: join_record({it.label: it.read for it in sources}, shipped))
    if len(sources) > 1:
        raise BadInputError("These files hold several models beside the .pte; give only the one it was made from.")
    (source,) = sources
    if source.program:
        program = shipped.packed_with(source.program)
        return Member(model_id, "", lambda: joined.beside_exported(source.read(), shipped), program, (PROGRAM,))
    return Member(model_id, "", lambda: join_recording(source.read(), shipped))


def find_members(file: IO[bytes]) -> list[Member]:
    entries = archive.read_entries(file)
    if sum(entry.role not in _RECORDED_BESIDE for entry in entries) > limits.MODELS_PER_ARCHIVE:
        raise TooLargeError(f"The archive holds more than {limits.MODELS_PER_ARCHIVE} models; upload fewer at a time.")
    members = list(_members(entries))
    if shipped := joined.shipped_among([(entry.role, entry.content) for entry in entries]):
        return [_with_shipped(shipped, members, entries)]
    if members:
        return members
    raise BadInputError(lookalikes.EMPTY_RECORD)
