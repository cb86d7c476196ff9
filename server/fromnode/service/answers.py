"""Models as callers get them: with what their jobs wait for, and without what is not the caller's to know."""

import hashlib
from collections.abc import Sequence

from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import QueueStalledError, StageQueue
from fromnode.storage.store import Store
from fromnode_graphs.schema.model import Access, Model, Models


class Answers:
    def __init__(self, store: Store, queue: StageQueue, pool: WorkerPool, *, guarded: bool) -> None:
        self._store = store
        self._queue = queue
        self._pool = pool
        self._access: Access = "member" if guarded else "open"

    def explain(self, models: list[Model]) -> list[Model]:
        _explain_waits(models, self._store, self._queue, self._pool)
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


def _behind(ahead: int) -> str:
    if not ahead:
        return "It is next in the queue, and waits for a free worker."
    return f"It waits behind {ahead} other {'job' if ahead == 1 else 'jobs'} in the queue."


def _explain_waits(models: Sequence[Model], store: Store, queue: StageQueue, pool: WorkerPool) -> None:
    """Sets `waiting` on each pending job. The queue is asked once, and only if there is one."""
    stages = [(model.id, stage) for model in models for stage in model.stages if stage.status == "pending"]
    measurements = [(it.id, it.measurement) for it in models if it.measurement and it.measurement.status == "pending"]
    # A cancelled job stays in a line until its turn, but keeps nobody waiting.
    wanted = set(store.jobs.listed()) if stages or measurements else set()

    def places(line: list[tuple[str, str]]) -> dict[tuple[str, str], int]:
        return {job: place for place, job in enumerate(dict.fromkeys(job for job in line if job in wanted))}

    try:
        line = places(queue.line()) if stages else {}
        for model_id, stage in stages:
            # One that the queue has lost joins its end at the next sweep.
            stage.waiting = _behind(line.get((model_id, stage.id), len(line)))
    except QueueStalledError as stalled:
        for _, stage in stages:
            stage.waiting = str(stalled)
    line = places(pool.line())
    for model_id, measurement in measurements:
        known = [line[model_id, job] for job in store.jobs.measurements(model_id)[-1:] if (model_id, job) in line]
        elsewhere = "It waits for a free worker on the server that has its files."
        measurement.waiting = _behind(known[0]) if known else elsewhere
