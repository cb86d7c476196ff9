"""Graphs and models in the form that is stored, which is also how they pass to and from a capped process."""

import time
from collections.abc import Container
from dataclasses import dataclass
from typing import IO, Any

from fromnode.storage.packing import pack, parse, unpack
from fromnode_graphs.allowance import spend, spend_on_json
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Bundle, Graph, Model, StageState


@dataclass(frozen=True)
class PackedGraph:
    stage: str
    packed: bytes

    @property
    def size(self) -> int:
        """Of its JSON, as gzip's last four bytes give it."""
        return int.from_bytes(self.packed[-4:], "little")

    def content(self) -> bytes:
        spend(2 * self.size)
        return unpack(self.packed, f"{self.stage} stage")

    def open(self) -> Graph:
        content = self.content()
        spend_on_json(content)
        return parse(Graph, content, f"{self.stage} stage")


@dataclass(frozen=True)
class PackedModel:
    states: list[StageState]
    graphs: list[PackedGraph]
    numbers: list[bytes]
    program: bytes | None
    sources: bytes | None = None
    further: tuple[str, ...] = ()
    profiles: tuple[bytes, ...] = ()

    def record(self, model_id: str, name: str, **fields: Any) -> Model:
        fields |= {"further": list(self.further) or None, "has_sources": bool(self.sources) or None}
        return Model(id=model_id, name=name, created=time.time(), stages=self.states, **fields)


@dataclass(frozen=True)
class Uploaded:
    """One model of an upload."""

    id: str
    label: str
    has_program: bool
    content: PackedModel | None


def pack_model(bundle: Bundle, program: bytes | None, further: tuple[str, ...] = ()) -> PackedModel:
    return PackedModel(
        states=bundle.states(),
        graphs=[PackedGraph(graph.stage, pack(graph.to_json())) for graph in bundle.graphs],
        numbers=[numbers.to_json() for numbers in bundle.numbers],
        program=None if program is None else pack(program),
        sources=pack(bundle.sources.to_json()) if bundle.sources and bundle.sources.files else None,
        further=further,
        profiles=tuple(profile.to_json() for profile in bundle.profiles or ()),
    )


def program_ids(file: IO[bytes]) -> set[str]:
    """The ids of the file's models from which stages can be made."""
    return {member.id for member in find_members(file) if member.program}


def read_upload(file: IO[bytes], stored: Container[str]) -> list[Uploaded]:
    """A model whose id is in `stored` is not read, and has no content."""
    return [
        Uploaded(
            it.id,
            it.label,
            it.program is not None,
            None if it.id in stored else pack_model(it.read(), it.program, it.further),
        )
        for it in find_members(file)
    ]
