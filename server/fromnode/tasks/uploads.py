"""The models of an upload, packed."""

from collections.abc import Container
from dataclasses import dataclass
from typing import IO

from fromnode.files import excerpts_archive
from fromnode.tasks.packed import PackedModel, pack_model
from fromnode_graphs.read.archive import RECORDED_EDGE, read_entries
from fromnode_graphs.read.pte.excerpt import PROGRAM_ENTRY
from fromnode_graphs.read.recording import ENTRY
from fromnode_graphs.read.upload import find_members


@dataclass(frozen=True)
class Uploaded:
    """One model of an upload."""

    id: str
    label: str
    has_program: bool
    content: PackedModel | None


def program_ids(file: IO[bytes]) -> set[str]:
    """The ids of the file's models from which stages can be made."""
    return {member.id for member in find_members(file) if member.program}


def is_a_record(file: IO[bytes]) -> bool:
    """Whether it is a recording or an ETRecord, with no .pte."""
    roles = {entry.role for entry in read_entries(file)}
    return PROGRAM_ENTRY not in roles and any(role.startswith((ENTRY, RECORDED_EDGE)) for role in roles)


def read_upload(file: IO[bytes], stored: Container[str]) -> list[Uploaded]:
    """A model whose id is in `stored` is not read, and has no content."""
    return [
        Uploaded(
            it.id,
            it.label,
            it.program is not None,
            None
            if it.id in stored
            else pack_model(it.read(), it.program, it.further, excerpts_archive(it.shipped) if it.shipped else None),
        )
        for it in find_members(file)
    ]
