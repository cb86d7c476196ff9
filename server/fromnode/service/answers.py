"""Models as callers get them: with what their jobs wait for, and without what is not the caller's to know."""

import hashlib

from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import StageQueue
from fromnode.jobs.waiting import explain_waits
from fromnode.storage.store import Store
from fromnode_graphs.schema import Access, Model, Models


class Answers:
    def __init__(self, store: Store, queue: StageQueue, pool: WorkerPool, *, guarded: bool) -> None:
        self._store = store
        self._queue = queue
        self._pool = pool
        self._access: Access = "member" if guarded else "open"

    def explain(self, models: list[Model]) -> list[Model]:
        explain_waits(models, self._store, self._queue, self._pool)
        return models

    def listing(self, models: list[Model]) -> Models:
        listed = [model.model_copy(update={"paths": None}) for model in self.explain(models)]
        return Models(models=listed, access=self._access)

    def describe(self, model: Model, share_key: str | None = None) -> Model:
        """A model as one caller may see it. A link's holder learns of no other model."""
        self.explain([model])
        hidden: dict[str, object] = {
            "id": share_key,
            "access": "reader",
            "siblings": [],
            "available": [],
            "files": None,
            "paths": {name: name for name in (model.paths or {}).values()},
        }
        seen = model.model_copy(update=hidden if share_key else {"access": self._access})
        seen.revision = hashlib.sha256(seen.to_json()).hexdigest()[:16]
        return seen
