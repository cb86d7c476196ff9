"""Brings what an earlier release stored to today's form, as it is read. The stored bytes stay as they are."""

import contextlib
import functools
import re
import threading
import zlib
from collections.abc import Callable

from fromnode.capped import Capped
from fromnode.errors import DamagedError, StorageError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.records import Records
from fromnode.tasks.packed import PackedGraph, parse
from fromnode.tasks.stages import files_of, holds_of, programs_of, upgraded_graphs, upgraded_profile
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Content
from fromnode_graphs.schema.model import Model

_KEPT = 16
_NO_VERDICT = re.compile(r"The (worker|server|stored|S3 store) |This stage (took|needed) over ")


def is_a_verdict(error: str) -> bool:
    """Of a job's note that does not say whether the model caused its failure."""
    return not _NO_VERDICT.match(error)


class _Holds(Document):
    stages: dict[str, list[Content]]


class Upgrade:
    """Where a stage cannot be read, the record stays as it is: asking for the graph says what is wrong with it."""

    def __init__(
        self, blobs: Blobs, records: Records, stored: Callable[[str, str], PackedGraph], capped: Capped
    ) -> None:
        """`stored` gives a model's stage as it lies in the store."""
        self._capped = capped
        self._blobs = blobs
        self._records = records
        self._stored = stored
        self._holds = functools.lru_cache(maxsize=4096)(self._find_holds)
        self._names = functools.lru_cache(maxsize=1024)(self._find_names)
        self._graphs = functools.lru_cache(maxsize=_KEPT)(lambda graphs: capped.run(upgraded_graphs, graphs))
        self._profiles = functools.lru_cache(maxsize=_KEPT)(lambda content: capped.run(upgraded_profile, content))
        # A page asks for all stages at once, and one upgrade serves them all.
        self._upgrading = threading.Lock()

    def graph(self, model_id: str, graph: PackedGraph) -> PackedGraph:
        if b'"derived":' in zlib.decompressobj(31).decompress(graph.packed, 64):
            return graph
        together = {}
        for stage in self._records.get(model_id).stages:
            # Only the stages that descend from a damaged one are lost with it.
            if stage.parent is None or stage.parent in together:
                with contextlib.suppress(DamagedError):
                    together[stage.id] = self._stored(model_id, stage.id)
        together[graph.stage] = graph
        with self._upgrading:
            return next(it for it in self._graphs(tuple(together.values())) if it.stage == graph.stage)

    def profile(self, content: bytes) -> bytes:
        return self._profiles(content) if content.count(b'"runs":') > 1 and b'"times":{' not in content else content

    def add_holds(self, record: Model) -> None:
        if lacking := [stage for stage in record.stages if stage.holds is None]:
            found = {}
            with contextlib.suppress(FromnodeError):
                found = self._holds(record.id, tuple(stage.id for stage in lacking))
            for stage in lacking:
                stage.holds = list(found.get(stage.id, ()))

    def add_names(self, record: Model) -> None:
        """Those of its source files and its programs. This reads every stage, so a listing does without."""
        if record.paths is None:
            has_several = sum("instructions" in (stage.holds or ()) for stage in record.stages) > 1
            with contextlib.suppress(FromnodeError):
                record.paths, programs = self._names(record.id, tuple(it.id for it in record.stages), has_several)
                for stage in record.stages:
                    stage.program = programs.get(stage.id)

    def _find_holds(self, model_id: str, stages: tuple[str, ...]) -> dict[str, list[Content]]:
        # Kept beside the record, since writing the record again could undo a rename or a delete.
        key = layout.key(model_id, layout.HOLDS)
        with contextlib.suppress(DamagedError):
            return parse(_Holds, self._blobs.get(key) or b"", "list of contents").stages
        found = _Holds(stages={it: self._capped.run(holds_of, self._stored(model_id, it)) for it in stages})
        with contextlib.suppress(StorageError):
            self._blobs.put(key, found.to_json())
        return found.stages

    def _find_names(
        self, model_id: str, stages: tuple[str, ...], has_several: bool
    ) -> tuple[dict[str, str], dict[str, str]]:
        graphs = [self._stored(model_id, stage) for stage in stages]
        return files_of(graphs), self._capped.run(programs_of, graphs) if has_several else {}
