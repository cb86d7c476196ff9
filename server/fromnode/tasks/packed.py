"""Documents in the form that is stored, which is also how they pass to and from a capped process.

Whatever does not read back is named as damaged.
"""

import gzip
import hashlib
import io
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from fromnode.errors import DamagedError
from fromnode_graphs.allowance import spend, spend_on_json
from fromnode_graphs.derived import with_derived
from fromnode_graphs.errors import NotReadyError
from fromnode_graphs.programs import stage_states
from fromnode_graphs.provenance.places import Places
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import FORMAT, Graph
from fromnode_graphs.schema.model import Bundle, Model, StageState
from fromnode_graphs.sources.paths import source_names

Stored = TypeVar("Stored", bound=Document)


def id_of(content: bytes) -> str:
    """Of a table or a profile."""
    return hashlib.sha256(content).hexdigest()[:12]


def pack(content: bytes) -> bytes:
    # gzip's checksum is also how damage is noticed.
    return gzip.compress(content, compresslevel=1, mtime=0)


def _damaged(what: str) -> DamagedError:
    return DamagedError(f"The stored {what} is damaged; upload the file again to repair it.")


def unpack(packed: bytes | None, what: str) -> bytes:
    try:
        if packed:
            return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        pass
    raise _damaged(what)


def verify(packed: bytes | None, what: str) -> bytes:
    """Returns what `unpack` would take, without ever holding what it would make."""
    try:
        if packed:
            with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
                while stream.read(2**18):
                    pass
            return packed
    except (OSError, EOFError, zlib.error):
        pass
    raise _damaged(what)


def parse(kind: type[Stored], content: bytes, what: str) -> Stored:
    try:
        document = kind.model_validate_json(content)
    except ValidationError:
        raise _damaged(what) from None
    if getattr(document, "format", FORMAT) > FORMAT:
        raise NotReadyError(f"The stored {what} was written by a newer fromnode; upgrade this server to open it.")
    return document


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
    profiles: dict[str, bytes] = field(default_factory=dict)
    """By id, which an upgrade does not change."""
    paths: dict[str, str] | None = None
    shipped: bytes | None = None

    def record(self, model_id: str, name: str, **fields: Any) -> Model:
        fields |= {"further": list(self.further) or None, "has_sources": bool(self.sources) or None}
        return Model(id=model_id, name=name, created=time.time(), stages=self.states, paths=self.paths, **fields)


def pack_graphs(graphs: Sequence[Graph]) -> list[PackedGraph]:
    places = Places(graphs)
    return [PackedGraph(graph.stage, pack(with_derived(graph, places).to_json())) for graph in graphs]


def pack_model(
    bundle: Bundle, program: bytes | None, further: tuple[str, ...] = (), shipped: bytes | None = None
) -> PackedModel:
    sources = bundle.sources
    return PackedModel(
        states=stage_states(bundle),
        graphs=pack_graphs(bundle.graphs),
        numbers=[numbers.to_json() for numbers in bundle.numbers],
        program=None if program is None else pack(program),
        sources=pack(sources.to_json()) if sources and (sources.files or sources.recorded) else None,
        further=further,
        paths=source_names(bundle),
        shipped=shipped and pack(shipped),
        profiles={id_of(it): it for it in (profile.to_json() for profile in bundle.profiles or ())},
    )
