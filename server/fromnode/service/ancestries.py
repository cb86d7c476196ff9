"""The index behind links and lineage, kept for the few models that were asked about last."""

import functools
import threading
from typing import TYPE_CHECKING

from fromnode.storage.store import Store

if TYPE_CHECKING:
    from fromnode_graphs.lineage import Ancestry


class Ancestries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexing = threading.Lock()
        self._remembered = functools.lru_cache(maxsize=4)(self._build)

    def of(self, model_id: str, *needed: str) -> "Ancestry":
        """Over every stage that is ready, which the `needed` ones must be."""
        model = self._store.model(model_id)
        ready = tuple(stage.id for stage in model.stages if stage.status == "ready")
        for stage in {*needed} - {*ready}:
            self._store.stages.require_ready(model_id, stage)
        with self._indexing:
            return self._remembered(model_id, model.created, ready)

    def _build(self, model_id: str, _created: float, stages: tuple[str, ...]) -> "Ancestry":
        # networkx is slow to import, and the first paint does not need it.
        from fromnode_graphs.lineage import Ancestry

        return Ancestry(self._store.stages.graph(model_id, stage) for stage in stages)
