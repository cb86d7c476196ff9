"""What the stages of a file hold, for a record that was written before records said so."""

import contextlib
import functools

from fromnode.capped import Capped
from fromnode.errors import DamagedError, StorageError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.derived import holds_of
from fromnode.storage.packing import parse
from fromnode.storage.stages import Stages
from fromnode_graphs.errors import NotFoundError, NotReadyError, TooLargeError
from fromnode_graphs.schema import Content, Document, Model


class _Found(Document):
    stages: dict[str, list[Content]]


class MissingHolds:
    def __init__(self, blobs: Blobs, stages: Stages, capped: Capped) -> None:
        self._capped = capped
        self._blobs = blobs
        self._stages = stages
        self._remembered = functools.lru_cache(maxsize=4096)(self._find)

    def fill_in(self, record: Model) -> None:
        if lacking := [stage for stage in record.stages if stage.holds is None]:
            try:
                found = self._remembered(record.id, tuple(stage.id for stage in lacking))
            except (DamagedError, NotFoundError, NotReadyError, TooLargeError):
                # Asking for the graph says what is wrong with it.
                found = {}
            for stage in lacking:
                stage.holds = list(found.get(stage.id, ()))

    def _find(self, model_id: str, stages: tuple[str, ...]) -> dict[str, list[Content]]:
        # Kept beside the record, since writing the record again could undo a rename or a delete.
        key = layout.key(model_id, layout.HOLDS)
        with contextlib.suppress(DamagedError):
            return parse(_Found, self._blobs.get(key) or b"", "list of contents").stages
        found = _Found(
            stages={stage: self._capped.run(holds_of, self._stages.packed(model_id, stage)) for stage in stages}
        )
        with contextlib.suppress(StorageError):
            self._blobs.put(key, found.to_json())
        return found.stages
