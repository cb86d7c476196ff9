"""Models as callers get them: with what their jobs wait for, and without what is not the caller's to know."""

from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import StageQueue
from fromnode.jobs.waiting import explain_waits
from fromnode.storage.store import Store
from fromnode_graphs.schema import Model


class Answers:
    def __init__(self, store: Store, queue: StageQueue, pool: WorkerPool, *, guarded: bool) -> None:
        self._store = store
        self._queue = queue
        self._pool = pool
        self._guarded = guarded

    def explain(self, models: list[Model]) -> list[Model]:
        explain_waits(models, self._store, self._queue, self._pool)
        return models

    def describe(self, model: Model, share_key: str | None = None) -> Model:
        """A model as one caller may see it. A link's holder learns of no other model."""
        self.explain([model])
        if share_key:
            return model.model_copy(
                update={"id": share_key, "access": "reader", "siblings": [], "available": [], "files": None}
            )
        return model.model_copy(update={"access": "member" if self._guarded else "open"})
