"""The queue that needs no service: the server's own workers."""

import functools
import threading

from fromnode.jobs.job import is_pending, make_stage
from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import StageQueue
from fromnode.jobs.runner import Runner
from fromnode.storage.store import Store


class LocalQueue(StageQueue):
    def __init__(self, store: Store, pool: WorkerPool) -> None:
        super().__init__(store)
        self._pool = pool
        self._taken: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def submit(self, model_id: str, stage: str) -> None:
        with self._lock:
            if (model_id, stage) not in self._taken:
                self._taken.add((model_id, stage))
                self._pool.add(model_id, stage, functools.partial(self._make, model_id, stage))

    def _make(self, model_id: str, stage: str, runner: Runner) -> None:
        try:
            make_stage(self._store, runner, model_id, stage, self._pool.closing.is_set)
        finally:
            with self._lock:
                self._taken.discard((model_id, stage))
        # A retry can arrive while a cancelled job is still winding down.
        if is_pending(self._store, model_id, stage):
            self.submit(model_id, stage)

    def line(self) -> list[tuple[str, str]]:
        return self._pool.line()

    def check(self) -> None:
        """There is no service that could be away."""

    def start(self) -> None:
        self._pool.warm_up()

    def close(self) -> None:
        self._pool.close()
