"""Graphs and models in the form that is stored, which is also how they pass to and from a capped process."""

import time
from dataclasses import dataclass
from typing import Any

from fromnode.storage.packing import pack, parse, unpack
from fromnode_graphs.allowance import spend, spend_on_json
from fromnode_graphs.programs import stage_states
from fromnode_graphs.schema import Bundle, Graph, Model, StageState
from fromnode_graphs.sources.paths import source_names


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
    paths: dict[str, str] | None = None
    shipped: bytes | None = None

    def record(self, model_id: str, name: str, **fields: Any) -> Model:
        fields |= {"further": list(self.further) or None, "has_sources": bool(self.sources) or None}
        return Model(id=model_id, name=name, created=time.time(), stages=self.states, paths=self.paths, **fields)


def pack_model(
    bundle: Bundle, program: bytes | None, further: tuple[str, ...] = (), shipped: bytes | None = None
) -> PackedModel:
    sources = bundle.sources
    return PackedModel(
        states=stage_states(bundle),
        graphs=[PackedGraph(graph.stage, pack(graph.to_json())) for graph in bundle.graphs],
        numbers=[numbers.to_json() for numbers in bundle.numbers],
        program=None if program is None else pack(program),
        sources=pack(sources.to_json()) if sources and (sources.files or sources.recorded) else None,
        further=further,
        paths=source_names(bundle),
        shipped=shipped and pack(shipped),
        profiles=tuple(profile.to_json() for profile in bundle.profiles or ()),
    )
