"""One upload as models: the way in to the reader."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.kinds import EXPORTED
from fromnode_graphs.read import archive, wire
from fromnode_graphs.read.program import read_program
from fromnode_graphs.schema import Graph


@dataclass(frozen=True)
class Contents:
    graphs: list[Graph]
    titles: dict[str, str]
    program: bytes | None
    """The serialized program that a worker can make further stages from."""


@dataclass(frozen=True)
class Member:
    """One model of an upload. Its id is known before it is read, so a repeated upload costs little."""

    id: str
    label: str
    entry: archive.Entry

    def read(self) -> Contents:
        graph = read_program(wire.parse_program(self.entry.content), EXPORTED)
        return Contents([graph], {EXPORTED: "Exported"}, self.entry.content)


def _label(entry: archive.Entry) -> str:
    name = PurePosixPath(entry.role).stem
    folder = entry.path.removesuffix(entry.role).partition("/")[0]
    return folder if folder and name in ("model", "serialized_exported_program") else name


def find_members(file: IO[bytes]) -> list[Member]:
    entries = archive.read_entries(file)
    if len(entries) > limits.MODELS_PER_ARCHIVE:
        raise TooLargeError(f"The archive holds more than {limits.MODELS_PER_ARCHIVE} models; upload fewer at a time.")
    return [Member(archive.content_id(entries, index), _label(entry), entry) for index, entry in enumerate(entries)]
