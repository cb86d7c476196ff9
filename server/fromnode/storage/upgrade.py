"""Brings the record of a model that an earlier release stored to today's form, as it is read."""

import contextlib
import functools

from fromnode.capped import Capped
from fromnode.errors import DamagedError, StorageError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.stages import Stages
from fromnode.tasks.packed import parse
from fromnode.tasks.stages import files_of, holds_of, programs_of
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.schema import Content, Document, Model


class _Holds(Document):
    stages: dict[str, list[Content]]


class Upgrade:
    """Where a stage cannot be read, the record stays as it is: asking for the graph says what is wrong with it."""

    def __init__(self, blobs: Blobs, stages: Stages, capped: Capped) -> None:
        self._capped = capped
        self._blobs = blobs
        self._stages = stages
        self._holds = functools.lru_cache(maxsize=4096)(self._find_holds)
        self._names = functools.lru_cache(maxsize=1024)(self._find_names)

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
        found = _Holds(stages={it: self._capped.run(holds_of, self._stages.packed(model_id, it)) for it in stages})
        with contextlib.suppress(StorageError):
            self._blobs.put(key, found.to_json())
        return found.stages

    def _find_names(
        self, model_id: str, stages: tuple[str, ...], has_several: bool
    ) -> tuple[dict[str, str], dict[str, str]]:
        graphs = [self._stages.packed(model_id, stage) for stage in stages]
        return files_of(graphs), self._capped.run(programs_of, graphs) if has_several else {}
