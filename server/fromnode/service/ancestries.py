"""The index behind links and lineage, kept for the models that were asked about last."""

import threading

from fromnode.storage.store import Store
from fromnode.tasks.stages import ancestry_of
from fromnode_graphs.limits import MIB
from fromnode_graphs.provenance.lineage import Ancestry

_KEPT_BYTES = 64 * MIB

_Key = tuple[str, float, tuple[str, ...]]


class Ancestries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexing = threading.Lock()
        self._keeping = threading.Lock()
        self._kept: dict[_Key, Ancestry] = {}
        """The one that was used last comes last."""

    def of(self, model_id: str, *needed: str) -> Ancestry:
        """Over every stage that is ready, which the `needed` ones must be."""
        model = self._store.model(model_id)
        ready = tuple(stage.id for stage in model.stages if stage.status == "ready")
        for stage in {*needed} - {*ready}:
            self._store.stages.require_ready(model_id, stage)
        key = model_id, model.created, ready
        if not (ancestry := self._kept.get(key)):
            # Many readers of one link ask at once, and one index will do for all.
            with self._indexing:
                ancestry = self._kept.get(key) or self._store.capped.run(
                    ancestry_of, [self._store.stages.packed(model_id, stage) for stage in ready]
                )
                self._keep(key, ancestry)
        return self._keep(key, ancestry)

    def _keep(self, key: _Key, ancestry: Ancestry) -> Ancestry:
        with self._keeping:
            self._kept.pop(key, None)
            self._kept[key] = ancestry
            while len(self._kept) > 1 and sum(kept.memory for kept in self._kept.values()) > _KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
        return ancestry
