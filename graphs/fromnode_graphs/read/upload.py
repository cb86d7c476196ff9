"""One upload as models: the way in to the reader."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.kinds import EXPORTED, PROGRAM
from fromnode_graphs.read import archive, lookalikes
from fromnode_graphs.read import recording as bundle
from fromnode_graphs.read.etrecord import join_record, read_methods, read_record
from fromnode_graphs.read.etrecord_instructions import noted_instructions
from fromnode_graphs.read.pt2 import wire
from fromnode_graphs.read.pt2.program import read_program
from fromnode_graphs.read.pte import joined
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.proof import join_recording
from fromnode_graphs.read.recording import Reach
from fromnode_graphs.schema.model import Bundle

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
    read_part: Callable[[Reach], Bundle] | None = None
    """Of a recording, which can be large."""


def _read_exported(text: bytes) -> Bundle:
    return Bundle(titles={EXPORTED: "Exported"}, graphs=[read_program(wire.parse_program(text), EXPORTED)])


def _read_recorded(method: str, edge: bytes, *beside: bytes | None) -> Bundle:
    exported, graph_id = beside[:2] if method == "forward" else (None, None)
    return read_record(edge, exported, graph_id, method, noted_instructions(*beside[2:]).get(method))


def _methods_of_records(entries: list[archive.Entry]) -> dict[str, dict[str, Callable[[], Bundle]]]:
    """What reads each method, by the folder of its ETRecord. `forward` comes first."""
    by_path = {entry.path: entry.content for entry in entries}
    records: dict[str, dict[str, Callable[[], Bundle]]] = {}
    for entry in sorted(entries, key=lambda it: it.role != f"{archive.RECORDED_EDGE}/forward"):
        if entry.role.startswith(archive.RECORDED_EDGE):
            folder, method = entry.path.removesuffix(entry.role), entry.role.partition("/")[2] or "forward"
            beside = [by_path.get(folder + name) for name in _RECORDED_BESIDE]
            records.setdefault(folder, {})[method] = functools.partial(_read_recorded, method, entry.content, *beside)
    return records


def _members(entries: list[archive.Entry]) -> Iterator[Member]:
    for number, (folder, methods) in enumerate(_methods_of_records(entries).items()):
        first = next(at for at, it in enumerate(entries) if it.path.startswith(folder + archive.RECORDED_EDGE))
        model_id = archive.content_id(entries, first if len(methods) == 1 else -2 - number)
        yield Member(
            model_id, folder.partition("/")[0] or next(iter(methods)), functools.partial(read_methods, methods)
        )
    for index, entry in enumerate(entries):
        if entry.role in (*_RECORDED_BESIDE, *joined.ENTRIES) or entry.role.startswith(archive.RECORDED_EDGE):
            continue
        model_id = archive.content_id(entries, index)
        folder = entry.path.removesuffix(entry.role)
        if entry.role == bundle.ENTRY:
            read = functools.partial(bundle.read_bundle, entry.content)
            yield Member(model_id, folder.partition("/")[0], read, read_part=read)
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
    records = _methods_of_records(entries)
    if len(records) == 1 and all(it.path.startswith((*records,)) or it.role in joined.ENTRIES for it in entries):
        return Member(model_id, "", lambda: join_record(next(iter(records.values())), shipped))
    if len(sources) > 1:
        raise BadInputError("These files hold several models beside the .pte; give only the one it was made from.")
    (source,) = sources
    if source.program:
        program = shipped.packed_with(source.program)
        return Member(model_id, "", lambda: joined.beside_exported(source.read(), shipped), program, (PROGRAM,))
    part = source.read_part
    read_part = (lambda _: join_recording(part(Reach.STAGES), shipped)) if part else None
    return Member(model_id, "", lambda: join_recording(source.read(), shipped), read_part=read_part)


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
